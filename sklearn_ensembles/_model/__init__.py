"""A fitted model as one value, which prediction, explanation, export and saving all read."""
