"""The chat as a person or a pipe sees it."""
