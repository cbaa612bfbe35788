"""`/forget`."""
