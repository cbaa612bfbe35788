"""Collecting what a command may read, so that no link and no setting opens more than it was meant to."""

import os
from collections.abc import Iterable
from pathlib import Path

from ethos.files import stamp
from ethos.sandbox.paths import PROC, real, user_home, within

# Folders that hold a bit of everything. A toolchain may lie in one, but is never the whole of it.
_MIXED_IN_HOME = (
    *("Documents", "Desktop", "Downloads", "Pictures", "Dropbox", "OneDrive", "Library", "dotfiles", ".dotfiles"),
    *(".local", ".local/share", ".local/state", ".config", ".cache", "Library/Application Support"),
)
_MIXED = ("/home", "/Users", "/root", "/mnt", "/media", "/Volumes", "/srv", "/data", "/var", "/tmp", "/run")
# Each back end gives a command its own view of these. Settings name /dev/null to mean no file.
DEVICES_AND_PROCESSES = (Path("/dev"), PROC)
_MOST_LINKS = 40  # As in the kernel.


class Sight:
    """Real paths to read, the links that lead to them, and the files that the answer depends on."""

    def __init__(self, own: tuple[Path, ...]) -> None:
        self.own = own  # What commands can write, the workspace first. Nothing there is believed.
        self.paths: set[Path] = set()
        self.links: dict[Path, str] = {}
        self._stamps: dict[str, object] = {}
        self._mixed = {*mixed_folders(), *own[0].parents}

    def stale(self) -> bool:
        return any(stamp(path) != seen for path, seen in self._stamps.items())

    def watch(self, path: Path) -> bool:
        """Whether it exists. The sight is stale once it changes."""
        self._stamps[str(path)] = stamp(str(path))
        return os.path.exists(path)

    def open(self, path: Path) -> Path | None:
        """Its real path, unless it is missing, holds the user's other files, or is where a command says it is."""
        if not (path.is_absolute() and self.watch(path)):
            return None
        target, links = trail(path)
        closed = (*self.own, *DEVICES_AND_PROCESSES)
        if target in self._mixed or any(within(step, closed) for step in (target, *links)):
            return None
        self.paths.add(target)
        self.links |= links
        return target


def mixed_folders() -> set[Path]:
    home = user_home()
    return {home, *home.parents, *(real(home / name) for name in (*_MIXED, *_MIXED_IN_HOME))}


def trail(path: Path) -> tuple[Path, dict[Path, str]]:
    """The real path, and each link on the way to it with that link's text."""
    links: dict[Path, str] = {}
    here, ahead, hops = "/", str(path).split("/")[::-1], 0
    while ahead and hops < _MOST_LINKS:
        step = os.path.normpath(os.path.join(here, ahead.pop()))
        try:
            text = links[Path(step)] = os.readlink(step)
        except OSError:
            here = step
        else:
            here, hops = "/" if text.startswith("/") else here, hops + 1
            ahead += text.split("/")[::-1]
    return Path(here), links


def outermost(found: Iterable[Path]) -> tuple[Path, ...]:
    kept: list[Path] = []
    for path in sorted(found, key=lambda path: path.parts):
        if not within(path, kept[-1:]):
            kept.append(path)
    return tuple(kept)
