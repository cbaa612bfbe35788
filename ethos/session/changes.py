"""Showing what turns did to files: `/diff`, and the line after a turn."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from ethos.agent.recording import collect, name_of
from ethos.agent.shared import Shared
from ethos.events import FilesChanged
from ethos.history.entries import changes_in, of_turn
from ethos.history.messages import Change
from ethos.masking import Mask
from ethos.threads import in_background
from ethos.undo.repositories import by_git_folder
from ethos.undo.showing import DIFF_FILE_BYTES, show_change
from ethos.undo.snapshots import FAILURES
from ethos.undo.versions import Span, digest_of, spans

DIFF_CHARS = 2_000_000
COUNTED_FILES, COUNTED_BYTES = 1000, 2 * 1024**2  # Past these, counting lines would hold up the prompt.


async def count_changes(shared: Shared, turn: int) -> FilesChanged | None:
    if not (files := _files(changes_in(of_turn(shared.log.live, turn)))[0]):
        return None

    def count() -> tuple[int | None, int | None]:
        with suppress(*FAILURES), shared.runtime.snapshots.reading() as store:
            versions = [version for _, span in files for version in span if version]
            store.fetch(versions)
            sizes = [size for version in versions if (size := store.size(version) or 0) <= DIFF_FILE_BYTES]
            if sum(sizes) <= COUNTED_BYTES:
                bodies = "".join(show_change(store, "", span, Mask()).partition("\n@@")[2] for _, span in files)
                return bodies.count("\n+"), bodies.count("\n-")
        return None, None

    lines = await in_background(count) if len(files) <= COUNTED_FILES else (None, None)
    return FilesChanged(len(dict(files)), *lines)


async def show_changes(shared: Shared, turns: Sequence[int], mask: Mask) -> str:
    await shared.runtime.snapshots.settle()
    for turn in turns:
        collect(shared, turn)
    entries = of_turn(shared.log.live, turns[0]) if len(turns) == 1 else shared.log.live
    (files, repositories), (doubtful, _) = _files(changes_in(entries)), _files(changes_in(entries, doubtful=True))

    def lines() -> Iterator[str]:
        room, every = DIFF_CHARS, [*files, *doubtful]
        with shared.runtime.snapshots.reading() as store:
            store.fetch([version for _, span in every for version in span])
            for number, (path, span) in enumerate(every):
                if room < 0:
                    yield f"Left out, past {DIFF_CHARS:,} characters: {len(every) - number:,} more files."
                    break
                if number == len(files):
                    yield "The rest may be someone else's doing:"
                yield (shown := show_change(store, name_of(shared, path), span, mask))
                room -= len(shown)

    moved = [f"Git's own state changed in {name_of(shared, one)}." for one in repositories]
    return await in_background(lambda: mask.hide("\n".join([*(lines() if files or doubtful else ()), *moved])))


def _files(changes: Sequence[Change]) -> tuple[list[tuple[str, Span]], list[str]]:
    """The files and links that differ, with no version for what is neither, and the git folders that do."""
    history = spans(changes)
    groups = by_git_folder(history)
    files = [
        (path, (before, after))
        for path in sorted(groups.pop(""))
        for before, after in ([version if digest_of(version) else "" for version in span] for span in history[path])
        if before != after
    ]
    # Any `git status` may rewrite the index.
    moved = {path for path, its in history.items() if its[0][0] != its[-1][1] and not path.endswith("/index")}
    return files, [folder for folder, paths in groups.items() if not moved.isdisjoint(paths)]
