"""What the user and the model said in a conversation, and under which memory scope and to which models."""

from collections.abc import Sequence

from msgspec import Struct

from ethos.history.entries import Begin, Entry, Setup, Summary
from ethos.history.messages import Reply, Result, User


class Said(Struct):
    id: int
    by_user: bool
    text: str
    time: int
    scope: str
    workspace: str  # Empty if it is the one in the log's header.
    local: bool = True  # No remote model has read it.


def talk(entries: Sequence[Entry]) -> list[Said]:
    said: list[Said] = []
    unsent: list[Said] = []  # What the next request carries, and no remote one has.
    turn, scope, local = Begin(), "", True
    handed: int | None = None  # After a hand-over, where the messages start whose reader the log has yet to name.
    for entry in entries:
        if type(entry) is Begin:
            turn, scope, local, handed = entry, entry.scope, entry.local, None
        elif type(entry) is Result and entry.tool == "hand_over" and not entry.failed:
            handed = len(said)
        elif type(entry) is Setup:
            # Older logs do not say here where the model runs, and only a hand-over changes that within a turn.
            scope, local = entry.scope, entry.local or (local and handed is None)
        elif type(entry) is Summary:
            unsent = [one for one in unsent if one.id > entry.through]
        elif type(entry) is User:
            text = entry.text if entry.typed is None else entry.typed
            said.append(Said(entry.id, True, text, turn.time, scope if handed is None else "", turn.workspace))
            unsent.append(said[-1])
        elif type(entry) is Reply:
            for one in said[len(said) if handed is None else handed :]:
                one.scope = scope
            said.append(Said(entry.id, False, entry.text, turn.time, scope, turn.workspace))
            unsent.append(said[-1])
            handed = None
        # A message to a remote model was meant for it. What came before has reached it only once it answers.
        if not local and type(entry) is Reply:
            while unsent:
                unsent.pop().local = False
        elif not local and type(entry) is User and handed is None:
            unsent.pop().local = False
    return [one for one in said if one.text]
