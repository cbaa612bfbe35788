"""What a tool may read and not write."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import astuple

from ethos.guarded import GIT_FILES, Guarded
from ethos.personality.rights import Access
from ethos.sandbox.paths import real, repository, user_home


def unwritable(access: Access) -> tuple[Path, ...]:
    """What the file tools refuse, with all below it. It need not exist."""
    user = user_home()
    return _with_targets([*access.protected, access.workspace / ".ethos", user / ".gitconfig", user / ".config/git"])


def rule_files(access: Access) -> tuple[Path, ...]:
    """What the sandbox holds. Guarded files are reviewed after a command, and held only where nothing can do that."""
    if access.reviewed:
        return _with_targets(access.protected)
    paths, found = list(unwritable(access)), repository(access.workspace)
    if found:
        others = [*found.common.glob("worktrees/*"), *_submodules(found.common)]
        paths += [folder / name for folder in (found.common, *others) for name in ("hooks", *GIT_FILES)]
        paths += [found.top / ".git"] if found.common != found.top / ".git" else []
    return _with_targets([*paths, *Guarded(access.workspace, *(astuple(found) if found else ())).existing()])


def _with_targets(paths: Iterable[Path]) -> tuple[Path, ...]:
    """A symlink counts twice: as the link, which could be replaced, and as what it points to."""
    pairs = ((real(path.parent) / path.name if path.name != ".." else real(path), real(path)) for path in paths)
    return tuple(dict.fromkeys(path for pair in pairs for path in pair))


def _submodules(git_folder: Path) -> list[Path]:
    found = []
    for folder, children, files in os.walk(git_folder / "modules"):
        if "HEAD" in files:
            found.append(Path(folder))
            children[:] = {"modules"}.intersection(children)
    return found
