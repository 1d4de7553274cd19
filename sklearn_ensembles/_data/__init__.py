"""From the user's X, y and side columns to a checked dataset, its held-out rows and its bins."""
