"""Cascades: a row leaves at the first stage that is sure of it."""
