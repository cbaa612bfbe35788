"""Finding things on disk: layers, live files, trust and settings."""
