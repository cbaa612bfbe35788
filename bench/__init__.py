"""Ethos and its peers, timed side by side. docs/performance.md gives the method."""
