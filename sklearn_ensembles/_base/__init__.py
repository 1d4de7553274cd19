"""What the estimators made of our trees share."""
