"""Classifiers in sequence, where the first confident stage decides a row."""
