"""Small tools for every layer above the core."""
