"""C headers for vector instructions, and the choice between their variants."""
