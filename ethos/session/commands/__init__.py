"""The slash commands. A function under `@command` in one of these files is all that a new one needs."""
