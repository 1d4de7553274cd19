"""Clones, seeds and fits any estimators as members, and aligns their predictions."""
