"""`/undo` and `/redo`: the messages, the notes and the files of whole turns."""

from collections.abc import Callable, Sequence

from ethos.agent.recording import collect, name_of, repository
from ethos.agent.shared import Shared
from ethos.errors import EthosError, UsageError
from ethos.events import Emit, Shown
from ethos.history.entries import (
    Begin,
    Changed,
    Entry,
    Noted,
    Redo,
    Summary,
    Undo,
    Undoing,
    changes_in,
    newest,
    of_turn,
)
from ethos.history.messages import Change, User
from ethos.text import one_line, some
from ethos.threads import stoppable
from ethos.undo.pruning import KEEP_DAYS
from ethos.undo.restoring import Restoration
from ethos.undo.snapshots import FAILURES
from ethos.undo.versions import inside, is_folder

LISTED = 20  # Of each kind of line.


def turns_of(shared: Shared) -> list[int]:
    return [entry.id for entry in shared.log.live if type(entry) is Begin]


async def undo(shared: Shared, count: int, emit: Emit) -> None:
    """One that was cut short is finished first, and counts as the one that is asked for."""
    log, turns = shared.log, turns_of(shared)
    if not turns:
        raise UsageError("There is nothing to undo.")
    if log.undoing is None:
        if count > len(turns):
            raise UsageError(f"There {'is one turn' if len(turns) == 1 else f'are {len(turns)} turns'} to undo.")
        log.append(Undoing(turns[-count]))
    else:
        emit(Shown("Finishing the undo that was cut short."))
    log.save()
    await shared.runtime.snapshots.settle()
    while log.undoing is not None and (begin := newest(log.live, Begin)):
        emit(Shown("\n".join(await _undo_turn(shared, begin.id))))


async def redo(shared: Shared, emit: Emit) -> None:
    log = shared.log
    if log.undoing is not None:
        raise UsageError("The last undo was cut short. Finish it with /undo first.")
    if not log.undone:
        raise UsageError("There is nothing to redo. It works after /undo, until the next message.")
    for taken, entries in reversed(list(log.undone[-1])):
        emit(Shown("\n".join(await _redo_turn(shared, taken, entries))))


async def _undo_turn(shared: Shared, turn: int) -> list[str]:
    collect(shared, turn)
    entries = of_turn(shared.log.live, turn)
    changes, doubtful = changes_in(entries), changes_in(entries, doubtful=True)
    lines, untouched = list[str](), set[str]()
    if changes or doubtful:
        lines, untouched = await _restore(shared, "undo", lambda files: files.back(changes, doubtful))
    uncovered = dict.fromkeys(what for entry in entries if type(entry) is Changed for what in entry.uncovered)
    lines += [f"Not covered: {what}" for what in uncovered]
    notes = []
    for note in reversed([entry for entry in entries if type(entry) is Noted]):
        if taken := shared.runtime.memories.of_scope(note.scope).revert(note.added, note.removed):
            notes.append(note.id)
        lines.append(_note_line(note, "Memory note taken back" if taken else ""))
    shared.log.append(Undo(turn, tuple(Change.of(path, "", "").path for path in sorted(untouched)), tuple(notes)))
    return [f"Took back {_title(entries)}.", *lines]


async def _redo_turn(shared: Shared, taken: Undo, entries: Sequence[Entry]) -> list[str]:
    lines, untouched = list[str](), {Change(path, "", "").file for path in taken.untouched}
    if changes := changes_in(entries):
        lines, _ = await _restore(shared, "redo", lambda files: files.again(changes, untouched))
    for note in (entry for entry in entries if type(entry) is Noted and entry.id in taken.notes):
        back = shared.runtime.memories.of_scope(note.scope).revert(note.removed, note.added)
        lines.append(_note_line(note, "Memory note brought back" if back else ""))
    shared.log.append(Redo())
    return [f"Brought back {_title(entries)}.", *lines]


async def _restore(shared: Shared, command: str, way: Callable[[Restoration], None]) -> tuple[list[str], set[str]]:
    """Returns the report, and the paths that were left alone."""
    snapshots = shared.runtime.snapshots

    unfinished = f"The {command} is not finished. Mend the cause, and /{command} again."
    try:
        async with snapshots.watch("", repository(shared)):  # Or another process's command would be blamed for it.
            files = await stoppable(lambda stop: snapshots.restore(way, stop))
    except FAILURES as error:
        raise EthosError(f"{error}\n{unfinished}") from None
    lines = _report(shared, files)
    if files.failed:
        raise EthosError("\n".join([*lines, unfinished]))
    return lines, files.untouched


def _report(shared: Shared, files: Restoration) -> list[str]:
    def listed(verb: str, paths: dict[str, str]) -> list[str]:
        rows = [f"{verb}: {name_of(shared, path)}{more}" for path, more in sorted(paths.items())]
        return rows[:LISTED] + ([f"{verb}: {len(rows) - LISTED:,} more."] if len(rows) > LISTED else [])

    # A folder is named only if nothing in it is, and a git folder stands for all that it holds.
    holding = {path.rpartition("/")[0] for path in files.done}
    own = {
        path: version
        for path, version in files.done.items()
        if path not in holding and not any(inside(path, folder) for folder in files.repositories)
    }
    for folder, remarks in files.repositories.items():
        if remarks is not None and any(inside(path, folder) for path in files.done):
            own[folder] = files.done.get(folder, ":")
    lines = listed("Restored", {path: "/" * is_folder(version) for path, version in own.items() if version})
    lines += listed("Removed", {path: "" for path, version in own.items() if not version})
    for folder, remarks in files.repositories.items():
        name = name_of(shared, folder)
        lines += [remark if name == ".git" else f"In {name}, {remark}" for remark in remarks or ()]
    lines += listed("Left alone", {path: f": {why}" for path, why in files.left_alone.items()})
    lines += listed("Failed", {path: f": {why}" for path, why in files.failed.items()})
    if names := [
        name_of(shared, path)
        for path in files.rebuildable
        if path not in files.done and not path.endswith(("cache", "__pycache__"))
    ]:
        lines.append(f"Not covered, as it can be rebuilt: {some(names)}")
    if own and not files.left_alone.keys().isdisjoint(files.repositories):
        lines.append("The files and git's state may no longer agree. /redo reverses an undo.")
    if files.kept_in:
        lines.append(f"The other versions are in {files.kept_in} for {KEEP_DAYS} days.")
    return lines


def _title(entries: Sequence[Entry]) -> str:
    if message := next((entry for entry in entries if type(entry) is User), None):
        return f'"{one_line(message.text, 60)}"'
    return "the compaction" if newest(entries, Summary) else "the last job"


def _note_line(note: Noted, verdict: str) -> str:
    return f"{verdict or 'Left alone, as it was edited since'}: {one_line(note.added or note.removed, 60)}"
