"""Whether web or MCP content is in an agent's view. A summary of it counts, and so does a sub-agent's report."""

from ethos.agent.turn import Turn
from ethos.history.entries import Outside


def note_outside(turn: Turn | None) -> None:
    while turn:
        if not any(type(entry) is Outside for entry in turn.log.live):
            turn.log.append(Outside())
        turn = turn.parent


def has_outside(turn: Turn | None) -> bool:
    """A sub-agent's task may come from what its parent read."""
    return bool(turn and (any(type(entry) is Outside for entry in turn.log.live) or has_outside(turn.parent)))
