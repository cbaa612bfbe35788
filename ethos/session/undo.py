"""Taking back the last turn: its messages, its notes and its changes to files."""

import os

from ethos.agent.shared import Conversation
from ethos.errors import UsageError
from ethos.history.entries import (
    Begin,
    Changed,
    Entry,
    Mail,
    Noted,
    Started,
    Summary,
    Undo,
    last_index,
    last_turn,
    newest,
    waiting_mail,
)
from ethos.history.log import Log
from ethos.history.messages import Reply, Result, User
from ethos.memory.notes import Memory
from ethos.text import one_line


async def undo(conversation: Conversation) -> list[str]:
    """Returns what was done and what could not be, a line each."""
    log, runtime = conversation.log, conversation.runtime
    if (begin := last_index(log.live, Begin)) < 0:
        raise UsageError("There is nothing to undo.")
    turn: list[Entry] = []
    of_earlier_jobs: list[Entry] = []
    for entry in last_turn(log.live):
        earlier = isinstance(entry, (Changed, Noted)) and entry.job is not None and entry.job < begin
        (of_earlier_jobs if earlier else turn).append(entry)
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
        conversation.seen.clear()
    lines += [f"Not covered: {what}" for what in dict.fromkeys(what for entry in changed for what in entry.uncovered)]
    if {entry.call for entry in turn if isinstance(entry, Started)} - {e.call for e in turn if isinstance(e, Result)}:
        lines.append("Not covered: what the call did that was running when Ethos was killed")

    for note in reversed([entry for entry in turn if isinstance(entry, Noted)]):
        reverted = Memory(runtime.places.home / note.path, note.scope).revert(note.added, note.removed)
        verdict = "Memory note taken back" if reverted else "Left alone, as it was edited since"
        lines.append(f"{verdict}: {one_line(note.added or note.removed, 60)}")
    # Mail that came since is no part of the turn, unless the turn is the job that it reports on.
    log.append(Undo(), *of_earlier_jobs, *(_new_mail(log) if message or newest(turn, Summary) else ()))
    return lines


def withdraw(log: Log) -> bool:
    """Take back the last message if nothing came of it. Returns whether it did."""
    turn = last_turn(log.live)
    if newest(turn, Reply) or not newest(turn, User):
        return False
    abandon(log)
    return True


def abandon(log: Log) -> None:
    """Drop the last turn, but not what jobs have logged in the meantime."""
    log.append(Undo(), *_new_mail(log), *(e for e in last_turn(log.live) if isinstance(e, (Changed, Noted))))


def _new_mail(log: Log) -> list[Mail]:
    """What waited when the last turn began will wait again once that turn is gone."""
    older = waiting_mail(log.live, last_index(log.live, Begin))
    return [letter for letter in waiting_mail(log.live) if letter not in older]
