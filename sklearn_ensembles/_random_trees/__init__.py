"""Trees that need no y: the isolation forest and the embedding."""
