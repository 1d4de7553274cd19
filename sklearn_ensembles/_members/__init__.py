"""Clones, seeds and fits any estimators as members, and lines up what they predict."""
