"""Ethos: a plain-text terminal agent whose personalities are folders."""

__version__ = "0.1.0"
