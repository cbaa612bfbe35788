"""Passing personalities between homes: install, update, export, copy, rename and remove."""
