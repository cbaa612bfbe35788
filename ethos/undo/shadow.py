"""A git index of the workspace, kept in the snapshot store, which tells what a command changed.

Git only lists and stores files here. It reads none of the user's configuration and never opens their repository.
"""

import fcntl
import os
import stat
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from ethos.files import private_folder, stamp, write_atomically
from ethos.programs import find_program
from ethos.undo.versions import FILE_BYTES, FOLDER, Versions, label

TREE_FILES = 100_000
TREE_BYTES = 1024**3
LISTING_SECONDS = 10

_SETTINGS = ("core.looseCompression=1", "core.fsync=none", "core.excludesFile=", "core.protectNTFS=false")
# These outrank any .gitattributes, so files are stored byte for byte.
_ATTRIBUTES = b"* -text -eol -filter -ident -working-tree-encoding\n"
_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


class NotCovered(Exception):
    """Why the workspace cannot be snapshotted."""


class Baseline(Struct, frozen=True):
    """The workspace as a call found it. Names are relative; those of folders end in a slash."""

    index: Path
    modes: dict[str, int]  # Git records only the executable bit, so these are the modes that it would get wrong.
    outside: set[str]  # What was there but is not in the index: ignored, empty or left out.
    ignored: set[str]
    left_out: dict[str, object]  # Files too large or unreadable, with their stamps.


class _Scan(Struct, frozen=True):
    stale: dict[str, tuple[int, str, bool]]  # By name: git's mode, the content's hash, and whether the file is gone.
    new: set[str]  # A folder with nothing in the index stands for all that it holds.
    ignored: set[str]


class Shadow:
    def __init__(self, versions: Versions, workspace: Path, exclude: Sequence[Path]) -> None:
        self._versions, self._folder, self._workspace = versions, versions.folder, workspace
        self._exclude = [str(path.relative_to(workspace)) for path in exclude if path.is_relative_to(workspace)]
        self._index = self._folder / "index"

    def baseline(self) -> Baseline:
        """Bring the index up to date and keep it. Git replaces an index and never edits one, so a link is a copy."""
        if "." in self._exclude:
            raise NotCovered("the workspace is left out of snapshots")
        with self._locked():
            modes_file = self._folder / "modes"
            stored = msgspec.msgpack.decode(modes_file.read_bytes()) if modes_file.exists() else {}
            modes = {os.fsdecode(name): mode for name, mode in stored.items()}
            try:
                scan = self._scan(self._index)
            except OSError:  # The index is only a cache, and a crash can damage it.
                self._index.unlink(missing_ok=True)
                scan = self._scan(self._index)
            files = self._files_in(scan.new, self._index, enter_repositories=True)
            old_modes = dict(modes)
            left_out = self._update(scan, files, modes)
            if modes != old_modes:
                write_atomically(modes_file, msgspec.msgpack.encode({os.fsencode(k): v for k, v in modes.items()}))
            if files - scan.new - left_out.keys():  # New folders were entered, so look at what remains in them.
                scan = self._scan(self._index)
            own = self._folder / f"watch-{os.urandom(8).hex()}"
            if self._index.exists():
                os.link(self._index, own)
        return Baseline(own, modes, (scan.new - files) | scan.ignored | left_out.keys(), scan.ignored, left_out)

    def compare(self, baseline: Baseline) -> tuple[dict[str, tuple[str, str]], list[str]]:
        """By name, the versions then and now of what differs; and what could not be compared."""
        scan = self._scan(baseline.index)
        found = self._files_in(scan.new, baseline.index, enter_repositories=False)
        if len(found) > TREE_FILES:
            raise NotCovered(f"it made more than {TREE_FILES:,} files")
        repositories = {name for name in found if name.endswith("/")}
        # What was ignored then and is not now, because the rules changed, is not new.
        unknown = baseline.ignored | baseline.left_out.keys()
        created = {name for name in found - repositories if not _under(name, unknown)}
        tops = {name for name in scan.new if name.endswith("/") and not _under(name, baseline.outside)}
        folders, passed_over = self._new_folders(tops - repositories, found)
        differences = {name.rstrip("/"): ("", FOLDER) for name in folders}
        lost = {name for name, old in baseline.left_out.items() if stamp(self._workspace / name) != old}
        for name in created | scan.stale.keys():
            before, gone = "", False
            if name in scan.stale:
                mode, digest, gone = scan.stale[name]
                before = label(baseline.modes.get(name, mode), digest)
                self._versions.touch(before)
            after = differences.get(name, ("", ""))[1] if gone else self._versions.look(self._workspace / name)
            if after is None:
                lost.add(name)
            elif after != before:
                differences[name] = before, after
        uncovered = [
            f"{what} ({_some(names)})"
            for what, names in (
                (f"files that are unreadable or over {FILE_BYTES // 2**20} MB", lost),
                ("any changes to files that git ignores", baseline.ignored | scan.ignored | passed_over),
                ("new git repositories", {name for name in repositories if not _under(name, baseline.outside)}),
            )
            if names
        ]
        return differences, uncovered

    def prune(self) -> None:
        """Drop old versions, apart from those that the index needs."""
        with self._locked():
            needed: set[str] = set()
            if self._index.exists():
                try:
                    needed = {entry.split()[1] for entry in self._git(self._index, "ls-files", "-z", "--stage")}
                except (NotCovered, OSError):
                    self._index.unlink()
            self._versions.prune(needed)

    def _scan(self, index: Path) -> _Scan:
        commands = (
            ("diff-files", "-z", "--raw"),
            ("ls-files", "-z", "--others", "--directory", "--exclude-standard"),
            ("ls-files", "-z", "--others", "--directory"),
        )
        with ThreadPoolExecutor() as pool:
            raw, new, others = pool.map(lambda command: self._git(index, *command, listing=True), commands)
        stale = {}
        for summary, name in zip(raw[::2], raw[1::2], strict=True):
            mode, _, digest, _, status = summary[1:].split()
            stale[name] = int(mode, 8), digest, status == "D"
        # Git does not list a folder that stands where the index has a file.
        swapped = {f"{name}/" for name, (_, _, gone) in stale.items() if gone and self._is_folder(name)}
        return _Scan(stale, set(new) | swapped, set(others) - set(new))

    def _files_in(self, names: set[str], index: Path, enter_repositories: bool) -> set[str]:
        """The files that `names` stand for. A nested repository that is not entered stays a folder."""
        folders = [name for name in names if name.endswith("/")]
        if not folders:
            return set(names)
        only = [f":(literal){name}" for name in folders] if len(folders) < 100 else []
        listing = ("ls-files", "-z", "--others", "--exclude-standard", "--", *only)
        seeds: list[str] = []
        while True:
            found = set(self._git(index, *listing, listing=True))
            nested = [f"{name}.ethos-seed" for name in found if name.endswith("/")]
            if not (nested and enter_repositories) or set(nested) <= set(seeds):
                break
            # Git treats a nested repository as a plain folder once the index has an entry in it.
            self._git(index, "update-index", "-z", "--index-info", feed=(f"100644 {_EMPTY_BLOB}\t{n}" for n in nested))
            seeds += nested
        if seeds:
            self._git(index, "update-index", "-z", "--force-remove", "--stdin", feed=seeds)
        return found | names.difference(folders)

    def _new_folders(self, tops: set[str], found: set[str]) -> tuple[set[str], set[str]]:
        """The folders in these new trees, and what git passed over in them, such as a node_modules."""
        holding = {above for name in found for above in _above(name)}
        folders, passed_over = set(), set()
        for top in tops:
            for path, children, files in os.walk(self._workspace / top):
                name = f"{os.path.relpath(path, self._workspace)}/"
                if name in found:  # A repository.
                    children.clear()
                elif name not in holding and files:
                    passed_over.add(name)
                    children.clear()
                else:
                    folders.add(name)
                    passed_over |= {name + file for file in files} - found
        return folders, passed_over

    def _update(self, scan: _Scan, files: set[str], modes: dict[str, int]) -> dict[str, object]:
        """Store what is new or changed, and note unusual modes. Returns what had to be left out."""
        if self._count() + len(files) - sum(gone for _, _, gone in scan.stale.values()) > TREE_FILES:
            raise NotCovered(f"the workspace has more than {TREE_FILES:,} files")
        left_out: dict[str, object] = {}
        add, size = [], 0
        for mode, digest, _ in scan.stale.values():
            self._versions.touch(label(mode, digest))  # A call that is still running may need it.
        for name in files | {name for name, (_, _, gone) in scan.stale.items() if not gone}:
            path = f"{self._workspace}/{name}"
            modes.pop(name, None)
            with suppress(FileNotFoundError):
                status = os.lstat(path)
                regular = stat.S_ISREG(status.st_mode) and status.st_size <= FILE_BYTES and os.access(path, os.R_OK)
                if not (regular or stat.S_ISLNK(status.st_mode)):
                    left_out[name] = stamp(path)
                    continue
                add.append(name)
                size += status.st_size
                if regular and stat.S_IMODE(status.st_mode) not in (0o644, 0o755):
                    modes[name] = status.st_mode
        if size > TREE_BYTES:
            raise NotCovered(f"the workspace has more than {TREE_BYTES // 2**20:,} MB to store")
        if drop := scan.stale.keys() - set(add):
            self._git(self._index, "update-index", "-z", "--force-remove", "--stdin", feed=drop)
        if add:
            self._git(self._index, "update-index", "-z", "--add", "--remove", "--replace", "--stdin", feed=sorted(add))
        self._versions.added += size
        return left_out

    def _count(self) -> int:
        """The number of files in the index, from its header."""
        if not self._index.exists():
            return 0
        with self._index.open("rb") as file:
            return int.from_bytes(file.read(12)[8:])

    def _is_folder(self, name: str) -> bool:
        path = self._workspace / name
        return os.path.isdir(path) and os.path.realpath(path) == str(path)

    def _git(self, index: Path, *args: str, feed: Iterable[str] = (), listing: bool = False) -> list[str]:
        program = find_program("git", self._workspace)
        if not program:
            raise NotCovered("git is not installed")
        if listing:
            args += (*(() if "--" in args else ("--",)), *(f":(exclude,literal){name}" for name in self._exclude))
        try:
            done = subprocess.run(
                [program, *(word for setting in _SETTINGS for word in ("-c", setting)), *args],
                cwd=self._workspace,
                env={
                    "GIT_DIR": str(self._folder),
                    "GIT_WORK_TREE": str(self._workspace),
                    "GIT_INDEX_FILE": str(index),
                    "GIT_CONFIG_NOSYSTEM": "1",
                    "GIT_ATTR_NOSYSTEM": "1",
                },
                input=b"".join(os.fsencode(line) + b"\0" for line in feed),
                capture_output=True,
                timeout=LISTING_SECONDS if listing else None,
                start_new_session=True,  # Ctrl-C is for the call. What it changed must still be recorded.
                umask=0o077,
            )
        except subprocess.TimeoutExpired:
            raise NotCovered(f"listing the workspace takes over {LISTING_SECONDS} seconds") from None
        if done.returncode:
            raise OSError(f"git failed: {done.stderr.decode(errors='replace').strip()[-200:]}")
        return os.fsdecode(done.stdout).split("\0")[:-1]

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """One snapshot at a time, across processes. The calls themselves run without the lock."""
        with open(os.open(private_folder(self._folder) / "lock", os.O_WRONLY | os.O_CREAT, 0o600), "wb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (self._folder / "HEAD").exists():
                for name in ("objects", "refs", "info"):
                    private_folder(self._folder / name)
                write_atomically(self._folder / "info/attributes", _ATTRIBUTES)
                write_atomically(self._folder / "HEAD", b"ref: refs/heads/none\n")
            (self._folder / "index.lock").unlink(missing_ok=True)  # Left by a git that was killed.
            yield


def _above(name: str) -> list[str]:
    return [name[: end + 1] for end, letter in enumerate(name) if letter == "/"]


def _under(name: str, names: set[str]) -> bool:
    return name in names or not names.isdisjoint(_above(name))


def _some(names: set[str]) -> str:
    return ", ".join(sorted(names)[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
