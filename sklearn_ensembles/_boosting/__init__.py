"""Gradient boosting, of our trees or of any regressor."""
