"""`/teach`."""
