"""Finding the files in a personality's `knowledge/` folder."""

import os
from collections.abc import Iterable
from pathlib import Path
from stat import S_ISDIR, S_ISREG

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
                continue
            try:
                mode = path.stat().st_mode  # `is_dir` and `is_file` would only say no to what cannot be looked at.
            except OSError as error:
                if path != root:
                    warnings.append(encodable(str(unreadable(path, error))))
                continue
            if S_ISDIR(mode) and (real := os.path.realpath(path)) not in entered:  # A link may lead in a circle.
                entered.add(real)
                if isinstance(names := attempt(watch.names, path), list):
                    waiting += [path / name for name in reversed(names) if not name.startswith("~$")]  # Word's lock.
                else:
                    warnings.append(str(names))
            elif path != root and S_ISREG(mode) and not is_env_file(path):
                if str(path) == encodable(str(path)):
                    files[str(path.relative_to(root))] = path
                else:
                    warnings.append(encodable(f"{path} is left out, as its name is not UTF-8. Rename it."))
        if len(files) > KNOWLEDGE_FILES:
            warnings.append(f"{root}: Only the first {KNOWLEDGE_FILES:,} files are used. Remove or join some.")
    return tuple(files.items())[:KNOWLEDGE_FILES], warnings
