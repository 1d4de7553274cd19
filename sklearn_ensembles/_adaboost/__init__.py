"""AdaBoost: SAMME for classes, and AdaBoost.R2 for regression."""
