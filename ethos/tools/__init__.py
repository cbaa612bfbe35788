"""The tools that a model can call: one typed function each."""
