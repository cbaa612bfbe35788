"""The search that defines what `find` and `grep` mean, and that runs wherever Python does.

A script, so that it can be killed in the middle of a match: a JSON request comes in, and one JSON row a line goes out.
The regular expressions are Rust's `regex` crate, as in ripgrep. pydantic-core has it, and has wheels everywhere.
"""

import json
import os
import re
import signal
import sys
from collections.abc import Callable, Iterator
from itertools import compress, count, islice
from pathlib import Path

import rignore
from pydantic_core import SchemaError, SchemaValidator, core_schema
from wcmatch import glob

from ethos.decoding import decoding, legible

BLOCK_CHARS = 1 << 16
ROWS_A_FILE = 1000  # More than a result can show.

Matcher = Callable[[str], bool]


def matcher(regex: str) -> Matcher:
    """Raises `ValueError` for what is not in the dialect."""
    try:
        # First as it was written, so that the error quotes nothing else. The flags let a bare CR end a line too.
        for pattern in (regex, f"(?mR){regex}"):
            validator = SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
    except SchemaError as error:
        raise ValueError(str(error).partition("SchemaError: ")[2] or str(error)) from None
    return validator.isinstance_python


def _files(root: str, pattern: str, skip: list[str], ignore: bool) -> Iterator[tuple[str, str]]:
    if not os.path.isdir(root):
        yield root, os.path.basename(root)
        return
    prefix = os.path.join(root, "")
    skipped = ["!/" + re.sub(r"[^\w/]", r"\\\g<0>", path) for path in skip]
    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.MATCHBASE | glob.CASE
    wanted = glob.compile(pattern or "*", flags=flags)
    entries = rignore.walk(
        Path(root),
        ignore_hidden=False,
        read_ignore_files=ignore,
        read_git_ignore=ignore,
        read_global_git_ignore=ignore,
        read_git_exclude=ignore,
        require_git=False,
        additional_ignore_paths=[".rgignore"] if ignore else [],
        overrides=["!.git", *skipped],
    )
    while True:
        try:
            path = str(next(entries))
        except StopIteration:
            return
        except OSError, ValueError:  # A folder that cannot be opened, or a name that is not UTF-8.
            yield "", ""
            continue
        name = path.removeprefix(prefix)
        if wanted.match(name) and (os.path.isfile(path) or os.path.islink(path)):
            yield path, name


def _lines(path: str, matches: Matcher, width: int) -> list[tuple[int, str]]:
    """Nothing from a binary file, which is one with a NUL."""
    found: list[tuple[int, str]] = []
    first = 1
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW), "rb") as raw, decoding(raw) as file:
            while block := file.read(BLOCK_CHARS):
                if "\0" in block or "\0" in (rest := file.readline()):
                    return []
                lines = legible(block + rest).replace("\r\n", "\n").removesuffix("\n").split("\n")
                hits = islice(compress(count(), map(matches, lines)), ROWS_A_FILE - len(found))
                found += [(first + hit, lines[hit].rstrip("\r")[:width]) for hit in hits]
                first += len(lines)
    except OSError:
        return []
    return found


def main() -> None:
    signal.alarm(300)  # In case Ethos is killed before it can kill this.
    root, pattern, regex, skip, ignore, width = json.load(sys.stdin)
    matches = None if regex is None else matcher(regex)
    for path, name in _files(root, pattern, skip, ignore):
        for number, line in _lines(path, matches, width) if matches and path else [(0, "")]:
            print(json.dumps([name, number, line]), flush=True)


if __name__ == "__main__":
    try:
        main()
    except Exception as error:
        sys.exit(str(error))
