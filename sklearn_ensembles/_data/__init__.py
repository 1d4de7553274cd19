"""From the user's X, y and side columns to a checked dataset, its validation rows and its bins."""
