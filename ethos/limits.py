"""The limits that bound a conversation. docs/limits.md states them."""

IDENTITY_BYTES = 256 * 1024
DATA_FILE_BYTES = 1024 * 1024
MEMORY_PROMPT_CHARS = 32_000
TOOL_RESULT_CHARS = 30_000
SAVED_CHARS = 10_000_000  # Of a result that was cut.
SAVED_BYTES = 200 * 1024 * 1024  # All such results of one memory scope. The oldest go first.
PROCESSES = 16  # In the background at once.
UNREAD_CHARS = 2_000_000  # Of one background process.
STEPS_PER_TURN = 1000  # For a turn and all its sub-agents together.
REPEATS_TOLD = 3  # Steps running with the same calls and the same results.
REPEATS_STOPPED = 6
POLLING_SECONDS = 5  # A step whose calls waited longer is no repeat.
SHORTEST_REPLY = 1000  # Tokens. A request is not sent unless the budget pays for this much reply.
SPAWN_DEPTH = 2
SPAWNS_PER_TURN = 32
KEPT_TURNS = 3  # The most that a compaction leaves whole.
CHARS_PER_TOKEN = 3.5  # For estimates, until a server has counted.
