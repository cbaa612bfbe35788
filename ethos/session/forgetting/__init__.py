"""What `/forget` finds and removes: one file for the text, one for logs, and one for the other places."""
