"""The real paths that are most like one that does not exist."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

from ethos.files import entries
from ethos.guarded import DEPENDENCY_FOLDERS
from ethos.sandbox.paths import real, within
from ethos.text import printable
from ethos.tools.lookalikes import folded, unusual

SUGGESTIONS = 3
LIKENESS = 0.8
SEARCHED_ENTRIES = 50_000  # Of the workspace, nearest to its top first.
_COMPARED_NAMES = 5000  # Of one folder, for a typo.
_DEEPEST = 100  # Each part of a path is a level of recursion.

Private = Callable[[Path], bool]


def suggest_path(path: Path, workspace: Path, private: Private, listable: Sequence[Path] = (Path("/"),)) -> str:
    """Words to append to an error about this absolute path: " Did you mean novel.md?", or "".

    Nothing `private` is named. Outside the `listable` folders, only another spelling of the very same name is.
    """
    found = list(islice(_along(path, private, listable), SUGGESTIONS)) if len(path.parts) <= _DEEPEST else []
    if within(workspace, listable) and not any(folded(str(one)) == folded(str(path)) for one in found):
        found = [*islice(_elsewhere(path.name, workspace, private), SUGGESTIONS - bool(found)), *found]
    names = [str(one).removeprefix(f"{workspace}/") for one in dict.fromkeys(found)][:SUGGESTIONS]
    if not names:
        return ""
    choices = printable(" or ".join(names)).replace("\n", "\\n")
    return f" Did you mean {choices}?{unusual('That name', names[0], str(path))}"


def _along(path: Path, private: Private, listable: Sequence[Path]) -> Iterator[Path]:
    """With each part that is missing replaced by a like one."""
    if os.path.lexists(path):
        yield path
        return
    for folder in islice(_along(path.parent, private, listable), SUGGESTIONS):
        if private(real(folder)):
            continue
        names: dict[str, list[str]] = {}
        for entry in entries(folder):
            names.setdefault(folded(entry.name), []).append(entry.name)
        alike = [wanted] if (wanted := folded(path.name)) in names else []
        if not alike and within(real(folder), listable):
            alike = get_close_matches(wanted, islice(names, _COMPARED_NAMES), SUGGESTIONS, LIKENESS)
            alike += sorted(name for name in names if name.rpartition(".")[0] == Path(wanted).stem)
        paths = (folder / name for key in dict.fromkeys(alike) for name in sorted(names[key]))
        yield from (one for one in paths if not private(real(one)))


def _elsewhere(name: str, workspace: Path, private: Private) -> Iterator[Path]:
    """The same name in other folders. No link is followed."""
    wanted, folders, left = folded(name), deque([str(workspace)]), SEARCHED_ENTRIES
    while folders and left > 0:
        found = sorted(entries(folders.popleft()), key=lambda entry: entry.name)
        left -= len(found)
        for entry in found:
            if folded(entry.name) == wanted and not private(real(Path(entry.path))):
                yield Path(entry.path)
            passed_over = entry.name.startswith(".") or entry.name.lower() in DEPENDENCY_FOLDERS
            if entry.is_dir(follow_symlinks=False) and not passed_over:
                folders.append(entry.path)
