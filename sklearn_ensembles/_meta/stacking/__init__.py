"""A final estimator that learns from the out-of-fold outputs of the members."""
