"""Where the versions of files are kept: small ones in a database, and large ones as files beside it.

All of a user's Ethos processes share it. Its write lock is also what makes them take turns to look at a workspace.
"""

import fcntl
import os
import shutil
import sqlite3
import stat
import sys
import time
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from ethos.files import private_folder
from ethos.undo.git import Git
from ethos.undo.versions import digest_of, hash_content, hash_file, mode_of, stamp_of

SMALL_BYTES = 256 * 1024
PATIENCE_SECONDS = 30  # For another process, which may be suspended in the middle of a look.
_FICLONE = 0x40049409

_SCHEMA = """
pragma auto_vacuum = incremental; pragma journal_mode = wal; pragma synchronous = normal;
create table if not exists contents (digest text primary key, size integer, used integer, content blob);
create table if not exists packs (name text primary key, digest text);
create table if not exists commits (id text primary key, time integer);
create table if not exists folders (serial integer primary key autoincrement, path blob unique, entries blob);
create table if not exists roots (path blob primary key, used integer);
create table if not exists runs (id text primary key, process text, owner text, paths blob, deep int, since int);
create table if not exists changes (serial integer primary key autoincrement, owner text, time integer, record blob);
create index if not exists changes_by_owner on changes (owner, serial);
"""


class Stopped(Exception):
    """Whoever was waiting for the work has gone."""


class Store:
    """One connection, for one thread at a time."""

    def __init__(self, folder: Path, workspace: Path) -> None:
        self.folder, self.git = private_folder(folder), Git(folder / "git", workspace)
        self.added = 0  # Bytes, since the last pruning.
        self._large = private_folder(folder / "large")
        self._fetched: dict[str, bytes] = {}
        try:
            self.db = self._connect()
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError:
            self.discard()
            self.db = self._connect()

    def discard(self) -> None:
        """For a damaged database, which would otherwise fail for good."""
        for file in self.folder.glob("store.db*"):
            file.unlink(missing_ok=True)

    @contextmanager
    def writing(self, stop: Event) -> Iterator[None]:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.db.in_transaction:
            if stop.is_set():
                raise Stopped
            try:
                self.db.execute("begin immediate")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                if time.monotonic() > deadline:
                    raise TimeoutError("another Ethos has held it for too long") from None
        with self.db:
            yield

    def keep(self, content: bytes) -> str:
        self._note(digest := hash_content(content), len(content), content)
        return digest

    def keep_large(self, file: int) -> str:
        before, digest = os.fstat(file), hash_file(file)
        if not (self._large / digest).exists():
            copy = os.open(draft := self._large / "draft", os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o600)
            try:
                clone(file, copy)
                digest = digest if stamp_of(os.fstat(file)) == stamp_of(before) else hash_file(copy)
                draft.rename(self._large / digest)
            finally:
                os.close(copy)
                draft.unlink(missing_ok=True)
        self._note(digest, before.st_size, None)
        return digest

    def touch(self, digests: Collection[str]) -> None:
        now = int(time.time())
        self.db.executemany("update contents set used = ? where digest = ?", ((now, digest) for digest in digests))

    def fetch(self, versions: Collection[str]) -> None:
        """Take those that only git's packs hold out of them in one go, for the reading that follows."""
        wanted = [digest for digest in set(map(digest_of, versions)) if digest.isalnum() and not self._has(digest)]
        if wanted and self.db.execute("select 1 from packs").fetchone():
            with self.packs() as objects:
                self._fetched = self.git.blobs(objects, wanted)

    def size(self, version: str) -> int | None:
        """None if it is not stored."""
        row = self.db.execute("select size from contents where digest = ?", [digest_of(version)]).fetchone()
        return int(row[0]) if row else None if (content := self.read(version)) is None else len(content)

    def read(self, version: str) -> bytes | None:
        """None if it is not stored, or not whole."""
        digest = digest_of(version)
        if row := self.db.execute("select content from contents where digest = ?", [digest]).fetchone():
            with suppress(FileNotFoundError):
                content: bytes = (self._large / digest).read_bytes() if row[0] is None else row[0]
                return content if hash_content(content) == digest else None
        return self._fetched[digest] if digest in self._fetched else self._of_format_1(digest)

    def write_out(self, version: str, path: str) -> bool:
        """Make a new file or link of that version. False if it is not stored, or not whole."""
        mode, large = mode_of(version), self._large / digest_of(version)
        content = None if large.is_file() else self.read(version)
        if content is None and not large.is_file():
            return False
        if stat.S_ISLNK(mode):
            os.symlink(content or b"", path)
            return True
        with open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600), "r+b") as file:
            if content is None:
                with large.open("rb") as source:
                    clone(source.fileno(), file.fileno())
            else:
                file.write(content)
                file.flush()
            os.fchmod(file.fileno(), stat.S_IMODE(mode))
            return content is not None or hash_file(file.fileno()) == large.name

    @contextmanager
    def packs(self) -> Iterator[str]:
        """A folder of git objects, with the stored copies of the packs that clean files are left to."""
        with TemporaryDirectory(dir=self.folder, prefix="packs-") as objects:
            (folder := Path(objects, "pack")).mkdir()
            for name, digest in self.db.execute("select name, digest from packs").fetchall():
                if (self._large / digest).exists():
                    (folder / name).symlink_to(self._large / digest)
                else:
                    self.write_out(f"100600:{digest}", str(folder / name))
            yield objects

    def _connect(self) -> sqlite3.Connection:
        if not (path := self.folder / "store.db").exists():  # Closing an open one would drop this process's locks.
            path.touch(0o600)
        db = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
        db.executescript(f"{_SCHEMA} pragma busy_timeout = 100;")
        return db

    def _note(self, digest: str, size: int, content: bytes | None) -> None:
        self.added += size
        self.db.execute(
            "insert into contents values (?, ?, ?, ?) on conflict do update set used = excluded.used",
            (digest, size, int(time.time()), content),
        )

    def _has(self, digest: str) -> bool:
        return bool(self.db.execute("select 1 from contents where digest = ?", [digest]).fetchone())

    def _of_format_1(self, digest: str) -> bytes | None:
        """That kept git's loose objects, in a folder for each workspace."""
        for path in self.folder.glob(f"*/objects/{digest[:2]}/{digest[2:]}") if digest.isalnum() else ():
            with suppress(zlib.error):
                return zlib.decompress(path.read_bytes()).partition(b"\0")[2]
        return None


def clone(source: int, target: int) -> None:
    """Copy into an empty file. Where the file system can, the two share their blocks until one changes."""
    if sys.platform == "linux":
        with suppress(OSError):
            fcntl.ioctl(target, _FICLONE, source)
            return
    with open(source, "rb", closefd=False) as old, open(target, "wb", closefd=False) as new:
        old.seek(0)
        shutil.copyfileobj(old, new, 1 << 20)
