"""What a personality remembers from one conversation to the next."""
