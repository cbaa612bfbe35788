"""`find` and `grep` where rgapi has no wheel. A script: a JSON request comes in, and one JSON row a line goes out."""

import json
import os
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def _files(root: str, pattern: str, skip: list[str], ignore: bool) -> Iterator[tuple[str, str]]:
    import rignore
    from wcmatch import glob

    if not os.path.isdir(root):
        yield root, os.path.basename(root)
        return
    prefix = os.path.join(root, "")
    skipped = {prefix + path for path in skip}
    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.MATCHBASE | glob.CASE
    wanted = glob.compile(pattern or "*", flags=flags)

    def excluded(path: Path) -> bool:
        return path.name == ".git" or str(path) in skipped

    entries = rignore.walk(
        Path(root), ignore_hidden=False, read_git_ignore=ignore, require_git=False, should_exclude_entry=excluded
    )
    while True:
        try:
            path = str(next(entries))
        except StopIteration:
            return
        except (OSError, ValueError):  # A folder that cannot be opened, or a name that is not UTF-8.
            continue
        name = path.removeprefix(prefix)
        if wanted.match(name) and (os.path.islink(path) or os.path.isfile(path)):
            yield path, name


def _matches(path: str, regex: re.Pattern[str]) -> Iterator[tuple[int, str]]:
    with (
        suppress(OSError),
        open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW), encoding="utf-8-sig", errors="replace", newline="\n") as file,
    ):
        for number, line in enumerate(file, 1):
            if "\0" in line:
                return
            if regex.search(line := line.rstrip("\r\n")):
                yield number, line


def main() -> None:
    signal.alarm(300)  # In case Ethos is killed before it can kill this.
    root, pattern, expression, skip, ignore, width = json.load(sys.stdin)
    regex = None if expression is None else re.compile(expression)
    for path, name in _files(root, pattern, skip, ignore):
        for number, line in _matches(path, regex) if regex else [(0, "")]:
            print(json.dumps([name, number, line[:width]]), flush=True)


if __name__ == "__main__":
    try:
        main()
    except Exception as error:
        sys.exit(str(error))
