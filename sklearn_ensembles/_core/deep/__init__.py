"""Grows classic decision trees, where most nodes are tiny and the cost must follow their rows."""
