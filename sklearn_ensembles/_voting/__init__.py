"""A vote or average of members that are each fitted on all rows."""
