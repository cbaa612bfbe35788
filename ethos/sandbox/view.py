"""All that a command may read. Working it out takes a walk of PATH, so it is kept until a file behind it changes."""

import os
from pathlib import Path

from msgspec import Struct

from ethos.files import entries
from ethos.masking import is_env_file
from ethos.personality.rights import Access
from ethos.sandbox import settings, toolchains
from ethos.sandbox.paths import MOVED_BY, Repository, in_home, real, small_text, unreadable, user_home, within
from ethos.sandbox.scratch import Scratch, users_downloads
from ethos.sandbox.sight import DEVICES_AND_PROCESSES, Sight, outermost, trail

_VARIABLES = ("HOME", *MOVED_BY.values(), *toolchains.VARIABLES, *settings.VARIABLES)


class View(Struct, frozen=True):
    readable: tuple[Path, ...]  # Real paths, none within another. What is hidden is yet to be taken from them.
    links: dict[Path, str] = {}  # The links outside those that lead into them, with their texts.
    copies: dict[Path, Path] = {}  # Settings files that are hidden, and what stands in for each.
    environment: dict[str, str] = {}  # Leads tools to the copies.
    env_files: tuple[Path, ...] = ()  # At the top of what is open only for a toolchain's sake. They are hidden.


_kept: dict[Scratch, tuple[object, Sight, View]] = {}


def view_for(access: Access, repository: Repository | None, scratch: Scratch) -> View:
    key = (access.home, access.hidden, access.read, access.env, repository, *map(os.environ.get, _VARIABLES))
    if (kept := _kept.get(scratch)) and kept[0] == key and not kept[1].stale():
        return kept[2]
    project = (repository.top, repository.common) if repository else ()
    sight = Sight((access.workspace, *project[1:], scratch.root))
    toolchains.open_system(sight)
    system = set(sight.paths)
    toolchains.open_toolchains(sight)
    beside = [Path(one) for path in sight.paths - system for one in entries(path) if one.name[0] == "."]  # Not go.env.
    for name in users_downloads():
        sight.open(in_home(name))
    found = settings.Settings(sight, scratch, unreadable(access), access.env)
    if repository:
        _open_worktrees(sight, repository.common)
    granted = [path for path in access.read if sight.watch(path) and real(path) == path]
    granted = [path for path in granted if not within(path, DEVICES_AND_PROCESSES)]
    readable = outermost({*sight.paths, *granted, *project, access.workspace, scratch.root})
    # The user knows the home, the workspace and what `read` opens by names that may be links.
    named = [Path(os.path.expanduser("~")), *(Path(entry) for entry in entries(user_home()) if entry.is_symlink())]
    for target, links in map(trail, named):
        if any(within(path, [target]) or within(target, [path]) for path in (access.workspace, user_home(), *granted)):
            sight.links |= links
    links = {link: text for link, text in sight.links.items() if not within(link, readable)}
    env_files = (real(path) for path in beside if is_env_file(path) and path.is_file())
    env_files = (path for path in env_files if not within(path, (*granted, *project, access.workspace)))
    view = View(readable, links, found.copies, found.environment, tuple(env_files))
    _kept[scratch] = key, sight, view
    return view


def system_view() -> View:
    sight = Sight((Path("/"),))
    toolchains.open_system(sight)
    readable = outermost(sight.paths)
    return View(readable, {link: text for link, text in sight.links.items() if not within(link, readable)})


def _open_worktrees(sight: Sight, common: Path) -> None:
    """Only the `.git` file of each, without which `git worktree prune` would take the worktree for deleted."""
    sight.watch(common / "worktrees")
    for entry in entries(common / "worktrees"):
        mark = Path(os.path.normpath(Path(entry, small_text(Path(entry, "gitdir")))))
        if mark.name == ".git" and real(mark.parent / small_text(mark).removeprefix("gitdir: ")) == Path(entry):
            sight.open(mark)
