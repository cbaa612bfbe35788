"""Reading and writing a user's file, with errors that name it."""

import os
import stat
from pathlib import Path

from ethos.decoding import decode, encoding_of, first_undecoded, is_binary, plain_lines
from ethos.errors import FileError
from ethos.files import private_folder, write_atomically
from ethos.limits import DATA_FILE_BYTES


def read_text(path: Path, limit: int = DATA_FILE_BYTES) -> str:
    """A file of at most `limit` bytes, without its BOM and with plain newlines."""
    content = read_bytes(path, limit + 1)
    if len(content) > limit:
        raise FileError(path, None, f"The file is over the limit of {limit // 1024:,} KB. Shorten it.")
    text = plain_lines(decode(content))
    refuse_binary(path, text)
    if (at := first_undecoded(text)) is not None:
        problem = f"This is not {encoding_of(content).name.upper()} text. Save the file as UTF-8."
        raise FileError(path, text.count("\n", 0, at) + 1, problem)
    return text


def refuse_binary(path: Path, text: str) -> None:
    if is_binary(text):
        problem = "It has a NUL character, so it is damaged or not UTF-8 text. Remove that, or save the file as UTF-8."
        raise FileError(path, text.count("\n", 0, text.index("\0")) + 1, problem)


def read_bytes(path: Path, most: int) -> bytes:
    """The start of a regular file. A pipe or a device, which could block for ever, is refused."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise FileError(path, None, "This should be a plain file.")
        with open(path, "rb") as file:
            return file.read(most)
    except OSError as error:
        raise unreadable(path, error) from None


def unreadable(path: Path | str, error: OSError) -> FileError:
    if isinstance(error, FileNotFoundError) and os.path.islink(path):
        return FileError(path, None, f"It links to {os.readlink(path)}, which is gone. Mend or remove the link.")
    return FileError(path, None, f"It cannot be read: {error.strerror}.")


def write_text(path: Path, text: str) -> Path:
    """Whole or not at all. A new file, and any new folder above it, is for the user's eyes only."""
    try:
        private_folder(path.parent)
        write_atomically(path, text.encode())
    except OSError as error:
        raise unwritable(path, error) from None
    return path


def unwritable(path: Path, error: OSError) -> FileError:
    return FileError(path, None, f"It cannot be written: {error.strerror}.")
