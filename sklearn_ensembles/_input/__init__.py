"""From the user's X, y and weights to checked arrays, and on to binned features."""
