"""Stages in order, where a row leaves at the first one that is sure of it."""
