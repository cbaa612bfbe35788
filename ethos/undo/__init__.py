"""Recording what calls do to files, and taking it back."""
