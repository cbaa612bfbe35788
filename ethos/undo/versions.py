"""Stored versions of files. They are git's loose objects, so git can add them in bulk, yet none is needed to use them.

A version's label is its mode and the hash of its content, FOLDER for a folder, and "" for no file.
"""

import os
import stat
import time
import zlib
from contextlib import suppress
from hashlib import sha1
from pathlib import Path

from ethos.files import private_folder, write_atomically

FILE_BYTES = 32 * 1024**2
HISTORY_BYTES = 512 * 1024**2
KEEP_DAYS = 14
FOLDER = "folder"
DAY = 24 * 3600


def label(mode: int, digest: str) -> str:
    return f"{stat.S_IFLNK if stat.S_ISLNK(mode) else mode:o}:{digest}"


class Versions:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.added = 0  # Bytes stored since the last pruning.

    def look(self, path: Path, keep: bool = False) -> str | None:
        """The label of what is at the path, stored if `keep`. None if it is too large, unreadable or no plain file."""
        try:
            status = path.lstat()
            if stat.S_ISDIR(status.st_mode):
                return FOLDER
            if stat.S_ISLNK(status.st_mode):
                content = os.fsencode(os.readlink(path))
            elif stat.S_ISREG(status.st_mode) and status.st_size <= FILE_BYTES:
                content = path.read_bytes()
            else:
                return None
        except (FileNotFoundError, NotADirectoryError):
            return ""
        except OSError:
            return None
        blob = b"blob %d\0" % len(content) + content
        version = label(status.st_mode, sha1(blob, usedforsecurity=False).hexdigest())
        if keep and not self.touch(version):
            private_folder(self._object(version).parent)
            write_atomically(self._object(version), zlib.compress(blob, 1))
            self.added += len(blob)
        return version

    def touch(self, version: str) -> bool:
        """Mark a version as just used. False if it is not stored."""
        try:
            os.utime(self._object(version))
        except FileNotFoundError:
            return False
        return True

    def put(self, path: Path, version: str) -> None:
        """Make the path hold that version. Raises OSError, with the path as it was, if that cannot be done."""
        if not version:
            return path.rmdir() if self.look(path) == FOLDER else path.unlink()
        try:
            content = zlib.decompress(self._object(version).read_bytes()).partition(b"\0")[2]
        except (FileNotFoundError, zlib.error):
            raise OSError(0, "its earlier version is no longer stored") from None
        mode = int(version.partition(":")[0], 8)
        if self.look(path) == FOLDER:
            path.rmdir()
        path.parent.mkdir(parents=True, exist_ok=True)
        if stat.S_ISLNK(mode) or path.is_symlink():
            path.unlink(missing_ok=True)
        if stat.S_ISLNK(mode):
            return path.symlink_to(os.fsdecode(content))
        write_atomically(path, content)
        return path.chmod(stat.S_IMODE(mode))

    def prune(self, needed: set[str]) -> None:
        """Besides the `needed` hashes, keep the newest versions, within KEEP_DAYS and HISTORY_BYTES."""
        oldest = time.time() - KEEP_DAYS * DAY
        spare = [path for path in self.folder.glob("objects/??/*") if path.parent.name + path.name not in needed]
        dated = []
        for path in (*spare, *self.folder.glob("watch-*")):
            with suppress(FileNotFoundError):
                status = path.stat()
                dated.append((status.st_ctime if path.parent == self.folder else status.st_mtime, status.st_size, path))
        total = 0
        for used, size, path in sorted(dated, reverse=True):
            total += size
            if used < oldest or total > HISTORY_BYTES:
                path.unlink(missing_ok=True)
        self.added = 0

    def _object(self, version: str) -> Path:
        digest = version.partition(":")[2]
        return self.folder / "objects" / digest[:2] / digest[2:]
