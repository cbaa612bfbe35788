"""The limits that bound a conversation. docs/limits.md states them."""

IDENTITY_BYTES = 256 * 1024
DATA_FILE_BYTES = 1024 * 1024
MEMORY_PROMPT_CHARS = 32_000
TOOL_RESULT_CHARS = 30_000
STEPS_PER_TURN = 200
SPAWN_DEPTH = 2
SPAWNS_PER_TURN = 32
KEPT_TURNS = 3  # The most that a compaction leaves whole.
CHARS_PER_TOKEN = 3.5  # For estimates, until a server has counted.
