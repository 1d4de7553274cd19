"""Fitted trees as flat arrays: the one format that every estimator stores and predicts from."""
