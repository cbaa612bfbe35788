"""Whether a conversation holds turns that have never left this machine."""

from collections.abc import Sequence

from ethos.history.entries import Begin, Entry, Setup
from ethos.history.messages import Reply


def held_here(entries: Sequence[Entry]) -> bool:
    """A remote turn shows that the earlier ones have left only if it has a reply: starting a job sends no history."""
    answered = False
    for entry in reversed(entries):
        if type(entry) is Reply:
            answered = True
        elif type(entry) is Setup and entry.local:
            return True
        elif type(entry) is Begin and (entry.local or answered):
            return entry.local
    return False
