"""One look at some files or whole trees: list them, and say what differs from the baseline."""

import os
import stat
import sys
import time
from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from ethos.guarded import Guarded, installation
from ethos.undo import rebuildable
from ethos.undo.baseline import Baseline, Difference, Row
from ethos.undo.intake import Intake
from ethos.undo.store import Stopped, Store
from ethos.undo.versions import (
    REBUILDABLE,
    is_folder,
    label,
    stamp_of,
    unlocked,
)

if TYPE_CHECKING or sys.platform == "linux":
    from ethos.undo.notify import Notifier

TREE_FILES = 500_000
NOTIFIED_AFTER = 300  # Files listed. A notifier takes 15 ms to close, which one short run should not pay.
# Linux does not tell of every change, such as one through mmap, so all is listed again after this long.
TRUSTED_SECONDS, TRUSTED_LISTINGS = 5, 100
_KINDS = stat.S_IFREG, stat.S_IFLNK


class TooMany(Exception):
    pass


class Tree:
    """What one process knows, from look to look, about some roots."""

    def __init__(self, roots: Sequence[str]) -> None:
        self.roots = roots
        self.entered = tuple(f"{folder}/" for folder in installation(roots[0]))  # Guarded, though it can be rebuilt.
        self.notifier: Notifier | None = None
        self.trusted_until, self.listed = 0.0, 0
        self.untold: set[str] = set()  # The folders to list whatever the notifier says.
        self.sizes: dict[str, int] = {}  # Of the stored large files in each folder.

    def close(self) -> None:
        if self.notifier:
            self.notifier.close()


class Look:
    def __init__(self, store: Store, baseline: Baseline, exclude: Collection[str], stop: Event) -> None:
        self.gaps: list[str] = []  # What it could not store. Each can follow the words "undo cannot cover".
        self._new: dict[str, os.stat_result] = {}  # Each path that is not as the baseline has it.
        self._baseline, self._exclude, self._stop = baseline, exclude, stop
        self._rows: dict[str, Row] = {}
        self._intake = Intake(store, self._rows, stop)
        self._unread = self._intake.unread
        self._tops: list[str] = []
        self._count = 0
        self._guarded: Guarded | None = None
        self._unlocked = ExitStack()

    def at_files(self, paths: Sequence[str]) -> list[Difference]:
        for path in paths:
            self._single(path)
        self._read(0, "")
        return self._baseline.replace(self._rows)

    def at_tree(self, tree: Tree, tops: Sequence[str] = ()) -> list[Difference]:
        """`tops` are the repositories that the roots lie in."""
        news = tree.notifier.news() if tree.notifier else None
        self._tops += tops
        with self._unlocked:
            if news is None or time.monotonic() > tree.trusted_until or not self._list_changed(tree, news):
                self._list_all(tree)
            self._read(sum(tree.sizes.values()), tree.roots[0])
        for folder in self._intake.with_large:
            tree.sizes[folder] = sum(size for _, _, size in self._rows[folder].values())
        tree.untold |= {path.rpartition("/")[0] for path in self._intake.left_out}
        differences = self._baseline.replace(self._rows)
        for path, before, after in differences:
            if before and is_folder(before) and not is_folder(after):
                tree.sizes.pop(path, None)
                tree.untold.discard(path)
        return differences

    def changed_at(self, path: str) -> int:
        return status.st_ctime_ns if (status := self._new.get(path)) else 0

    def _read(self, stored_bytes: int, root: str) -> None:
        self._new |= self._unread
        self._intake.take(stored_bytes, dict.fromkeys(self._tops))
        self.gaps = self._intake.gaps(root)

    def _list_all(self, tree: Tree) -> None:
        began, tree.untold, tree.sizes, self._count = time.monotonic(), set(), {}, 0
        for root in tree.roots:
            if is_folder(self._single(root)):
                self._list(tree, root, deep=True)
        tree.trusted_until = (now := time.monotonic()) + max((now - began) * TRUSTED_LISTINGS, TRUSTED_SECONDS)

    def _list_changed(self, tree: Tree, news: dict[str, bool]) -> bool:
        """False if that is not enough."""
        if not all(is_folder(self._single(root)) and not news.get(root) for root in tree.roots):
            return False
        for folder in sorted(news.keys() | tree.untold):
            if folder not in self._rows and self._is_reached(tree, folder):
                self._list(tree, folder, deep=news.get(folder, False))
        # Linux tells of a write only in the folder through which it came.
        return not any(_is_shared(status) for status in self._unread.values())

    def _is_reached(self, tree: Tree, folder: str) -> bool:
        while folder not in tree.roots:
            folder, _, name = folder.rpartition("/")
            row = self._rows[folder] if folder in self._rows else self._baseline[folder]
            if not folder or name not in row or not is_folder(row[name][1]):
                return False
        return True

    def _single(self, path: str) -> str:
        folder, _, name = path.rpartition("/")
        row = self._rows.setdefault(folder, dict(old := self._baseline[folder]))
        row.pop(name, None)
        with suppress(FileNotFoundError, NotADirectoryError):
            if stat.S_ISDIR((status := os.lstat(path)).st_mode):
                row[name] = 0, label(status.st_mode), 0
            else:
                self._file(folder, name, status, old, row)
        return row[name][1] if name in row else ""

    def _list(self, tree: Tree, top: str, deep: bool) -> None:
        waiting = [top]
        while waiting:
            if self._stop.is_set():
                raise Stopped
            if (listing := self._listing(tree, folder := waiting.pop())) is None:
                continue
            old, row = self._baseline[folder], Row()
            for name, status in listing:
                if not stat.S_ISDIR(status.st_mode):
                    self._file(folder, name, status, old, row)
                    if status.st_nlink > 1 and _is_shared(status):
                        tree.untold.add(folder)
                elif (path := f"{folder}/{name}") not in self._exclude:
                    known = name in old and is_folder(old[name][1])
                    if self._is_left_out(tree, path, name, known):
                        row[name] = 0, REBUILDABLE, 0
                    else:
                        row[name] = 0, label(status.st_mode), 0
                        waiting += [path] if deep or not known else []
                        self._new |= {} if known else {path: status}
            self._rows[folder] = row
            self._tops += [folder] if ".git" in row else []
            tree.sizes[folder] = sum(size for _, _, size in row.values())
            if (count := self._count + len(row)) > TREE_FILES:
                raise TooMany
            self._count, tree.listed = count, tree.listed + len(row)

    def _is_left_out(self, tree: Tree, folder: str, name: str, known: bool) -> bool:
        # A mark must not make undo forget what is already in a folder.
        if f"{folder}/".startswith(tree.entered) or not (
            rebuildable.has_its_name(folder, name)
            or (not (known and self._baseline[folder]) and rebuildable.is_marked(folder))
        ):
            return False
        self._guarded = self._guarded or Guarded(Path(tree.roots[0]))
        return not self._guarded.needs_watching(folder)

    def _listing(self, tree: Tree, folder: str) -> list[tuple[str, os.stat_result]] | None:
        if not tree.notifier and tree.listed > NOTIFIED_AFTER and sys.platform == "linux":
            with suppress(OSError):
                tree.notifier = Notifier()
        try:
            status = os.lstat(folder)
            if status.st_mode & 0o500 != 0o500:
                self._unlocked.enter_context(unlocked(folder, status, 0o500))
            told = tree.notifier and tree.notifier.watch(folder, status.st_dev)
            tree.untold.discard(folder) if told else tree.untold.add(folder)
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        except OSError:  # Gone since, or another user's, in which case no command can change what it holds.
            return None
        listing = []
        try:
            for entry in os.scandir(descriptor):
                try:  # noqa: SIM105 - This runs for every file.
                    listing.append((entry.name, entry.stat(follow_symlinks=False)))
                except FileNotFoundError, PermissionError:
                    pass
        finally:
            os.close(descriptor)
        return listing

    def _file(self, folder: str, name: str, status: os.stat_result, old: Row, row: Row) -> None:
        if (entry := old.get(name)) and entry[0] == stamp_of(status):
            row[name] = entry
        elif stat.S_IFMT(status.st_mode) in _KINDS and (path := f"{folder}/{name}") not in self._exclude:
            self._unread[path] = status


def _is_shared(status: os.stat_result) -> bool:
    """Whether it can be written under another name."""
    return status.st_nlink > 1 and bool(status.st_mode & 0o222)
