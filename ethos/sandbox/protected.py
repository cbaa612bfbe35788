"""What a tool may read and not write."""

import os
from collections.abc import Iterable
from pathlib import Path

from ethos.personality.rights import Access
from ethos.sandbox.paths import git_setting, real, repository, user_home

# What makes git run a program. `commondir` would send git to another folder for all of these.
_GIT_RULES = ("hooks", "config", "config.worktree", "commondir")


def unwritable(access: Access) -> tuple[Path, ...]:
    """Paths that may be read but not written, with all below them. They need not exist."""
    return _with_targets([*rule_files(access), *(access.workspace / ".git" / name for name in _GIT_RULES)])


def rule_files(access: Access) -> tuple[Path, ...]:
    """`unwritable`, less the files of a repository that is not there yet: a command may run `git init`."""
    user = user_home()
    paths = [*access.protected, access.workspace / ".ethos", user / ".gitconfig", user / ".config/git"]
    if found := repository(access.workspace):
        others = [*found.common.glob("worktrees/*"), *_submodules(found.common)]
        paths += [folder / name for folder in (found.common, *others) for name in _GIT_RULES]
        if found.common != found.top / ".git":
            paths.append(found.top / ".git")
        if hooks := git_setting(found.common, "hooksPath"):
            paths.append(found.top / os.path.expanduser(hooks))
    return _with_targets(paths)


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
