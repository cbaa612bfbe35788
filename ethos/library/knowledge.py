"""Finding the files in a personality's `knowledge/` folder."""

import os
from collections.abc import Iterable
from pathlib import Path

from ethos.errors import attempt
from ethos.formats.text_file import unreadable
from ethos.library.boundary import is_env_file, require_within
from ethos.library.live import Watch
from ethos.text import encodable

KNOWLEDGE_FILES = 1000


def find_knowledge(roots: Iterable[Path], watch: Watch) -> tuple[tuple[tuple[str, Path], ...], list[str]]:
    """The files by name, and what was left out. A higher layer's file takes the place of a lower one's."""
    files: dict[str, Path] = {}
    warnings = []
    for root in roots:
        waiting, entered = [root], set()
        while waiting and len(files) <= KNOWLEDGE_FILES:
            path = waiting.pop()
            if refused := attempt(require_within, path, root.parent):
                warnings.append(str(refused))
            elif path != root and (problem := _why_not(path)):
                warnings.append(problem)
            elif path.is_dir() and (real := os.path.realpath(path)) not in entered:  # A link may lead in a circle.
                entered.add(real)
                if isinstance(names := attempt(watch.names, path), list):
                    waiting += [path / name for name in reversed(names) if not name.startswith("~$")]  # Word's lock.
                else:
                    warnings.append(str(names))
            elif path != root and path.is_file() and not is_env_file(path):
                if str(path) == encodable(str(path)):
                    files[str(path.relative_to(root))] = path
                else:
                    warnings.append(encodable(f"{path} is left out, as its name is not UTF-8. Rename it."))
        if len(files) > KNOWLEDGE_FILES:
            warnings.append(f"{root}: Only the first {KNOWLEDGE_FILES:,} files are used. Remove or join some.")
    return tuple(files.items())[:KNOWLEDGE_FILES], warnings


def _why_not(path: Path) -> str:
    """`is_dir` and `is_file` only say no to what cannot be looked at."""
    try:
        path.stat()
    except OSError as error:
        return encodable(str(unreadable(path, error)))
    return ""
