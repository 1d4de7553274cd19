"""From columns of any layout to tables of bin numbers."""
