"""What the model drafts for the user to approve: a lesson for `/teach`, or a new personality."""
