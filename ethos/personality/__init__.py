"""What personalities, modes and scenes mean: the values, their rights, and narrowing."""
