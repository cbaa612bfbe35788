"""Where symlinks carry the home's files, so that the tools can keep away from those places too."""

import os
from collections.abc import Iterator
from pathlib import Path

from ethos.errors import EthosError, attempt
from ethos.library.live import Watch

# What the model may read if it lies outside the home, and how many levels down files are loaded from it.
_DEPTHS = {"personalities": 2, "scene.d": 1, "commands": 1, "plugins": 1, "skills": 2}


def linked(root: Path, watch: Watch) -> tuple[list[Path], list[Path]]:
    """The targets of all links under a layer's root, and those of them that are private."""
    targets, private = [], []
    for entry in _entries(str(root), watch):
        if entry.is_symlink():
            targets.append(_target(entry.path, watch))
            if entry.name not in (*_DEPTHS, "AGENTS.md"):
                private.append(targets[-1])
        if entry.name == "memory":
            private += [_target(path, watch) for path in _links(entry.path, 2, watch)]
        if entry.name in _DEPTHS:
            for path in _links(entry.path, _DEPTHS[entry.name], watch):
                if entry.name != "personalities" or os.path.basename(path) != "MEMORY.md":
                    targets.append(_target(path, watch))
                elif (notes := _target(path, watch)).is_file():  # They have yet to be moved out of this folder.
                    private.append(notes)
    return targets, private


def linked_skills(root: Path, watch: Watch) -> list[Path]:
    """The real path of the root's skills folder, and the targets of the links in it."""
    folder = str(root / "skills")
    return [_target(path, watch) for path in (folder, *_links(folder, _DEPTHS["skills"], watch))]


def _links(folder: str, depth: int, watch: Watch) -> Iterator[str]:
    """With them comes a personality's plain MEMORY.md, as its folder may lie outside the home."""
    of_personality = os.path.basename(os.path.dirname(folder)) == "personalities"
    for entry in _entries(folder, watch):
        if entry.is_symlink() or (entry.name == "MEMORY.md" and of_personality):
            yield entry.path
        if depth > 1:
            yield from _links(entry.path, depth - 1, watch)
        elif entry.name == "skills" and of_personality:
            yield from _links(entry.path, _DEPTHS["skills"], watch)


def _entries(folder: str, watch: Watch) -> list[os.DirEntry[str]]:
    entries = attempt(watch.entries, folder)
    return [] if isinstance(entries, EthosError) else entries


def _target(path: str, watch: Watch) -> Path:
    watch.see(path)
    return Path(os.path.realpath(path))
