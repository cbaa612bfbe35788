"""Taking back the last turn: its messages, its notes and its changes to files."""

import os

from ethos.agent.shared import Shared
from ethos.errors import UsageError
from ethos.history.entries import (
    Begin,
    Changed,
    Noted,
    Started,
    Summary,
    Undo,
    last_turn,
    newest,
    outlasts,
)
from ethos.history.messages import Result, User
from ethos.memory.notes import Memory
from ethos.text import one_line


async def undo(shared: Shared) -> list[str]:
    """Returns what was done and what could not be, a line each."""
    log, runtime = shared.log, shared.runtime
    if not (begin := newest(log.live, Begin)):
        raise UsageError("There is nothing to undo.")
    turn = [entry for entry in last_turn(log.live) if not outlasts(entry, begin.id)]
    message = newest(turn, User)
    what = (
        f'"{one_line(message.text, 60)}"' if message else "the compaction" if newest(turn, Summary) else "the last job"
    )
    lines = [f"Took back {what}."]

    changed = [entry for entry in turn if isinstance(entry, Changed)]
    if changes := [change for entry in changed for change in entry.changes]:
        outcome = await runtime.snapshots.restore(changes)
        lines += [
            f"{'Restored' if os.path.lexists(runtime.places.workspace / path) else 'Removed'}: {path}"
            for path in outcome.restored[:20]
        ]
        lines += [f"Restored {len(outcome.restored) - 20:,} more files."] if len(outcome.restored) > 20 else []
        lines += [f"Left alone: {why}" for why in outcome.skipped]
        shared.seen.clear()
    lines += [f"Not covered: {what}" for what in dict.fromkeys(what for entry in changed for what in entry.uncovered)]
    if {entry.call for entry in turn if isinstance(entry, Started)} - {e.call for e in turn if isinstance(e, Result)}:
        lines.append("Not covered: what the call did that was running when Ethos was killed")

    for note in reversed([entry for entry in turn if isinstance(entry, Noted)]):
        reverted = Memory(runtime.places.home / note.path, note.scope).revert(note.added, note.removed)
        verdict = "Memory note taken back" if reverted else "Left alone, as it was edited since"
        lines.append(f"{verdict}: {one_line(note.added or note.removed, 60)}")
    log.append(Undo(begin.id))
    return lines
