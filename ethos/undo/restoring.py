"""Taking one turn's changes back, or making them again. It destroys nothing, and can be run again to finish."""

import os
import shutil
import stat
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from tempfile import mkdtemp
from threading import Event
from zlib import crc32

from ethos.files import private_folder
from ethos.history.messages import Change
from ethos.undo import rebuildable
from ethos.undo.repositories import GitFolder, Moved, by_git_folder
from ethos.undo.store import Stopped, Store
from ethos.undo.versions import (
    REBUILDABLE,
    UNSTORED,
    Span,
    digest_of,
    hash_content,
    hash_file,
    inside,
    is_folder,
    label,
    mode_of,
    open_plain,
    spans,
    unlocked,
    unstored,
)

History = dict[str, list[Span]]


class Restoration:
    def __init__(self, store: Store, workspace: Path, undone: Path, stop: Event) -> None:
        self.done: dict[str, str] = {}  # By path, the version that it was given.
        self.left_alone: dict[str, str] = {}  # By path, why.
        self.untouched: set[str] = set()  # Those, and all in a git folder that was left alone.
        self.failed: dict[str, str] = {}
        self.repositories: dict[str, list[str] | None] = {}  # For each git folder, what to say of it, if anything.
        self.rebuildable: list[str] = []  # The folders that were neither removed nor brought back.
        self.kept_in = ""  # The folder with all that was displaced.
        self._store, self._workspace, self._undone, self._stop = store, str(workspace), undone, stop
        self._opened = ExitStack()
        self._real: set[str] = set()
        self._kept_folders: dict[tuple[str, ...], str] = {}

    def back(self, changes: Sequence[Change], doubtful: Sequence[Change]) -> None:
        history, others = spans(changes), spans(doubtful)
        self._store.fetch([its[0][0] for its in others.values()])
        self._restore(history, others, backwards=True)
        for path in by_git_folder(history)[""]:
            if len(history[path]) > 1 and path in self.done:
                self.left_alone[path] = "it is back only as far as an edit from elsewhere"
                self._keep_earlier(path, history[path][0][0])
        for path, [(before, after), *_] in others.items():
            if path not in self.done:
                self._keep_earlier(path, before)
                if REBUILDABLE not in (before, after) and (digest_of(before or after) or path.endswith("/.git")):
                    top, git, _ = path.partition("/.git/")
                    self.left_alone.setdefault(f"{top}/.git" if git else path, "it may be someone else's doing")

    def again(self, changes: Sequence[Change], untouched: Collection[str]) -> None:
        self._restore({path: its for path, its in spans(changes).items() if path not in untouched}, {}, backwards=False)

    def set_aside(self, changes: Sequence[Change]) -> None:
        """Copy each file's first version to `kept_in`, and leave the workspace as it is."""
        history = spans(changes)
        first = {path: history[path][0][0] for path in by_git_folder(history)[""]}
        self._store.fetch(first.values())
        for path, version in first.items():
            if version != history[path][-1][1]:
                self._make_folder()  # Even if all the files are new, so that a script can count on it.
                with self._step(path):
                    if digest_of(version) and self._store.size(version) is None:
                        self.left_alone[path] = "it is not stored"
                    elif digest_of(version):
                        self._store.write_out(version, self._place_for(path))

    def _restore(self, history: History, others: History, backwards: bool) -> None:
        self._store.fetch([version for its in history.values() for span in its for version in span])
        steps: dict[str, Span] = {}
        with self._opened:
            for folder, paths in by_git_folder(history).items():
                # In a git folder, an interruption either means nothing or stops all of it.
                own = {path: (history[path][0 if folder else -1][0], history[path][-1][1]) for path in paths}
                own = {path: (after, before) if backwards else (before, after) for path, (before, after) in own.items()}
                gaps = {path: [(one[1], other[0]) for one, other in pairwise(history[path])] for path in paths}
                gaps |= {path: its for path, its in others.items() if inside(path, folder)}
                steps |= self._plan_git(folder, own, gaps) if folder else own
            self._take(steps)

    def _plan_git(self, folder: str, own: dict[str, Span], gaps: History) -> dict[str, Span]:
        start = len(folder) + 1
        with self._store.writing(self._stop):
            named = {path[start:]: step for path, step in own.items()}
            git = GitFolder(self._store, folder, named, self._stored, self._workspace)
            steps = git.objects()
            self.repositories[folder] = [] if steps or git.matters() else None
            try:
                steps |= git.state({path[start:]: its for path, its in gaps.items()})
                self.repositories[folder] = git.remarks() or self.repositories[folder]
            except Moved as why:
                self.untouched |= own.keys()
                if git.matters():
                    self.left_alone[folder] = f"{why}, so its refs, HEAD and index all stay"
                    for name, (left, to) in named.items():
                        if left != to and name not in steps:
                            self._keep_earlier(f"{folder}/{name}", to)
        return {f"{folder}/{name}".rstrip("/"): step for name, step in steps.items()}

    def _move_unstored(self, steps: dict[str, Span]) -> None:
        """A file that was too large to store, and was only renamed, is the one copy."""
        sources = {left: path for path, (left, _) in steps.items() if digest_of(left).startswith(UNSTORED)}
        for path, (_, to) in steps.items():
            if (source := sources.get(to, path)) != path:
                with self._step(path):
                    if self._now(source, to) == to and not self._now(path) and self._is_real(os.path.dirname(path)):
                        os.makedirs(os.path.dirname(path), exist_ok=True)
                        os.rename(source, path)
                        self.done |= {source: "", path: to}
                        steps[source] = "", steps[source][1]

    def _take(self, steps: dict[str, Span]) -> None:
        due: dict[str, Span] = {}
        self._move_unstored(steps)
        for path, (left, to) in sorted(steps.items()):
            if REBUILDABLE in (left, to) and not digest_of(to):
                self.rebuildable += [path] if left != to else []
            elif left != to:
                with self._step(path):
                    self._judge(path, left, to, due)
        # What must go goes first, from the inside out, since it may stand where something else is wanted.
        for path, (now, to) in reversed(due.items()):
            if now and (not to or is_folder(now) != is_folder(to)):
                with self._step(path):
                    due[path] = ("", to) if self._remove(path, now, to) else (now, now)
        for path, (now, to) in due.items():
            if to and now != to and path not in self.failed:
                with self._step(path):
                    self._put(path, now, to)
        self._opened.close()
        for path, (now, to) in reversed(due.items()):
            if is_folder(to) and now != to and path in self.done:
                with self._step(path):
                    os.chmod(path, stat.S_IMODE(mode_of(to)))

    def _judge(self, path: str, left: str, to: str, due: dict[str, Span]) -> None:
        now = self._now(path, left or to)
        if now == to:
            with suppress(OSError):
                os.unlink(_draft(path))
            return
        # An earlier attempt may have got as far as removing it, or making a folder.
        halfway = (not now and is_folder(left) != is_folder(to)) or (
            is_folder(now) and (is_folder(left) != is_folder(to) or left == REBUILDABLE)
        )
        special = now and stat.S_IFMT(mode_of(now)) == stat.S_IFIFO  # A look passes those over.
        if now != left and not halfway and not special:
            self._leave(path, "it has changed since", to)
        elif digest_of(to) and digest_of(to) != digest_of(now) and self._store.size(to) is None:
            self._leave(path, "its earlier version is not stored", "")
        else:
            due[path] = now, to

    def _remove(self, path: str, now: str, to: str) -> bool:
        self._open_up(os.path.dirname(path))
        if is_folder(now):
            self._open_up(path)
            rest = [(f"{path}/{name}", name) for name in os.listdir(path)]
            if (
                rebuildable.has_its_name(path, os.path.basename(path))
                or rebuildable.is_marked(path)
                or (rest and all(rebuildable.has_its_name(*one) or rebuildable.is_marked(one[0]) for one in rest))
            ):
                for inner, _ in rest:
                    shutil.move(inner, self._place_for(inner))
                    self.done[inner] = ""
            elif rest:
                if to:
                    self._leave(path, "it holds newer files", to)
                return False
            os.rmdir(path)
        else:
            self._displace(path)
            os.unlink(path)
        self.done[path] = ""
        return True

    def _put(self, path: str, now: str, to: str) -> None:
        if not self._is_real(folder := os.path.dirname(path)) or (
            os.path.lexists(folder) and not os.path.isdir(folder)
        ):
            return self._leave(path, "its folder has become something else", to)
        os.makedirs(folder, exist_ok=True)
        self._open_up(folder)
        if is_folder(to):
            os.makedirs(path, 0o700, exist_ok=True)
        elif now and digest_of(now) == digest_of(to) and stat.S_ISREG(mode_of(now)) and stat.S_ISREG(mode_of(to)):
            os.chmod(path, stat.S_IMODE(mode_of(to)))
        else:
            draft = _draft(path)
            try:
                with suppress(FileNotFoundError):
                    os.unlink(draft)
                if not self._store.write_out(to, draft):
                    return self._leave(path, "its earlier version is not stored", "")
                with suppress(PermissionError):  # Only root may give a file away.
                    owner = os.lstat(path if now else folder)
                    if owner.st_uid != os.geteuid():
                        os.lchown(draft, owner.st_uid, owner.st_gid)
                if os.path.lexists(path):
                    self._displace(path)
                os.replace(draft, path)
            finally:
                with suppress(OSError):
                    os.unlink(draft)
        self.done[path] = to
        return None

    def _now(self, path: str, expected: str = "") -> str:
        if not self._is_real(os.path.dirname(path)):
            return ""
        try:
            status = os.lstat(path)
        except FileNotFoundError, NotADirectoryError:
            return ""
        if stat.S_ISDIR(status.st_mode):
            self._open_up(path, stat.S_IRUSR | stat.S_IXUSR)
            return label(status.st_mode)
        if stat.S_ISLNK(status.st_mode):
            return label(status.st_mode, hash_content(os.fsencode(os.readlink(path))))
        if not stat.S_ISREG(status.st_mode) or digest_of(expected).startswith(UNSTORED):
            return unstored(status)
        with unlocked(path, status, stat.S_IRUSR), open(open_plain(path), "rb") as file:
            return label(status.st_mode, hash_file(file.fileno()))

    def _stored(self, path: str) -> str:
        """The version now, with its content in the store."""
        version = self._now(path)
        if digest_of(version).isalnum() and stat.S_ISREG(mode_of(version)) and self._store.size(version) is None:
            self._store.keep(Path(path).read_bytes())
        return version

    def _is_real(self, folder: str) -> bool:
        """A link that has taken a folder's place must not lead a restoration elsewhere."""
        if folder not in self._real and os.path.realpath(folder) == folder:
            self._real.add(folder)
        return folder in self._real

    def _open_up(self, folder: str, rights: int = stat.S_IRWXU) -> None:
        """For as long as this takes, since a command may have left it read-only."""
        self._opened.enter_context(unlocked(folder, os.lstat(folder), rights))

    def _displace(self, path: str) -> None:
        """A hard link also catches what a program that has the file open writes later."""
        kept = self._place_for(path)
        with suppress(OSError):
            if os.lstat(path).st_nlink == 1:
                return os.link(path, kept, follow_symlinks=False)
        with unlocked(path, os.lstat(path), stat.S_IRUSR):
            shutil.copy2(path, kept, follow_symlinks=False)
        return None

    def _leave(self, path: str, why: str, wanted: str) -> None:
        self.left_alone[path] = why
        self.untouched.add(path)
        self._keep_earlier(path, wanted)

    def _keep_earlier(self, path: str, version: str) -> None:
        if digest_of(version).isalnum() and self._store.size(version) is not None:
            self._store.write_out(version, self._place_for(path, "not-restored"))
        elif is_folder(version) and not os.path.lexists(path):
            self._place_for(f"{path}/.", "not-restored")  # Which makes the folder.

    def _make_folder(self) -> None:
        if not self.kept_in:
            self.kept_in = mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=private_folder(self._undone))

    def _place_for(self, path: str, *within: str) -> str:
        self._make_folder()
        *folders, name = path.removeprefix(self._workspace + "/").split("/")
        place = self._folder_for((*within, *folders))
        name = name if len(os.fsencode(name)) < 250 else name[-60:]
        while os.path.lexists(f"{place}/{name}"):
            name += "~"
        return f"{place}/{name}"

    def _folder_for(self, folders: tuple[str, ...]) -> str:
        if folders not in self._kept_folders:
            place = Path(self.kept_in)
            for folder in folders:
                place /= folder or "outside"
                while place.is_symlink() or (place.exists() and not place.is_dir()):
                    place = place.with_name(f"{place.name}~")
                place.mkdir(0o700, exist_ok=True)
            self._kept_folders[folders] = str(place)
        return self._kept_folders[folders]

    @contextmanager
    def _step(self, path: str) -> Iterator[None]:
        if self._stop.is_set():
            raise Stopped
        try:
            yield
        except OSError as error:
            self.failed[path] = error.strerror or str(error)


def _draft(path: str) -> str:
    """Always the same for a path, so that the next attempt clears away what a killed one left."""
    return f"{os.path.dirname(path)}/.ethos-{crc32(os.fsencode(path)):08x}.tmp"
