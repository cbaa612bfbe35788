"""Personalities, modes, scenes, memory and settings, and the files that they are read from."""
