"""The limits that bound a conversation. docs/limits.md lists these and those of single tools."""

IDENTITY_BYTES = 256 * 1024
DATA_FILE_BYTES = 1024 * 1024
MEMORY_PROMPT_CHARS = 32_000
TOOL_RESULT_CHARS = 30_000
STEPS_PER_TURN = 200
SPAWN_DEPTH = 2
SPAWNS_PER_TURN = 32
