"""Changing several of the user's files together or not at all, and only if they are as they were when read."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from ethos.errors import FileError
from ethos.files import private_folder, write_atomically
from ethos.formats.text_file import read_bytes, unwritable
from ethos.limits import DATA_FILE_BYTES


class Rewrite(Struct, frozen=True):
    path: Path
    before: bytes | None  # None if there is no such file yet.
    after: bytes


def content_of(path: Path, limit: int = DATA_FILE_BYTES) -> bytes | None:
    return read_bytes(path, limit + 1) if os.path.lexists(path) else None


def changed_meanwhile(path: Path) -> FileError:
    return FileError(path, None, "It changed in the meantime, so nothing was written. Run the command again.")


def require_writable(path: Path) -> None:
    """Replacing a file would succeed even if its owner made it read-only."""
    if path.exists() and not os.access(path, os.W_OK):
        raise FileError(path, None, "It is read-only, so nothing was written. Make it writable first.")


def write_together(rewrites: Sequence[Rewrite]) -> None:
    for one in rewrites:
        require_writable(one.path)
        if content_of(one.path, len(one.before or b"")) != one.before:
            raise changed_meanwhile(one.path)
    done: list[Rewrite] = []
    try:
        for one in rewrites:
            _write(one)
            done.append(one)
    except BaseException:
        for one in done:
            with suppress(OSError):
                one.path.unlink() if one.before is None else write_atomically(one.path, one.before)
        raise


def _write(rewrite: Rewrite) -> None:
    try:
        private_folder(rewrite.path.parent)
        write_atomically(rewrite.path, rewrite.after)
    except OSError as error:
        raise unwritable(rewrite.path, error) from None
