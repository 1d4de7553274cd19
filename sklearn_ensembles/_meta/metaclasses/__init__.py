"""A router among groups of classes that get confused, and a specialist for each group."""
