"""A vote or average of members that are each fitted on a random sample."""
