"""The automatic ensemble: a portfolio of models on shared folds, with weights."""
