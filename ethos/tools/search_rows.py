"""The rows that a search finds: what is asked of `search_worker`, and its answer.

An `rg` on PATH is not used: results would depend on whether it is installed, and on its version.
"""

import asyncio
import marshal
import os
import re
import sys
from collections.abc import AsyncGenerator
from functools import partial
from itertools import batched
from pathlib import Path

from msgspec import Struct

from ethos.patterns import pattern
from ethos.sandbox.strays import kill_group
from ethos.threads import in_background

Row = tuple[str, int, str]  # A path from the root, a line number and the line. `find` gives only the first.
PASSED_OVER: Row = "", 0, ""  # Stands for a path that cannot be opened, or a name that is not UTF-8.

_WORKER = str(Path(__file__).with_name("search_worker.py"))
_CHUNK_BYTES = 1 << 16
# A glob's last part, where no class, escape or brace around it can make its slash mean something else.
_LAST_PART = pattern(r"(?:([^\[\\]*)/)?((?:[\w .@+*?-]|\{[\w-]+(?:,[\w-]+)+\})+)")


class Query(Struct, frozen=True):
    root: Path
    glob: str
    regex: str | None
    skip: tuple[str, ...]  # Paths from the root that are not to be entered.


async def search_rows(query: Query) -> AsyncGenerator[Row]:
    """In the order of the walk. Raises `ValueError` for a bad pattern, and `OSError` if the worker fails."""
    pipe = asyncio.subprocess.PIPE
    # Started in the workspace, it would import from there if PYTHONPATH has an empty or relative entry.
    worker = await asyncio.create_subprocess_exec(
        sys.executable, "-P", _WORKER, cwd="/", stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
    )
    assert worker.stdin and worker.stdout and worker.stderr
    try:
        globs = await in_background(partial(glob_regexes, query.glob)) if query.glob else ("", "")
        skipped = ["!/" + re.sub(r"[^\w/]", r"\\\g<0>", path) for path in query.skip]
        worker.stdin.write(marshal.dumps((str(query.root), ["!.git", *skipped], *globs, query.regex)))
        worker.stdin.close()
        rest = b""
        while chunk := await worker.stdout.read(_CHUNK_BYTES):
            fields = (rest + chunk).split(b"\0")
            whole = (len(fields) - 1) // 3 * 3
            rest = b"\0".join(fields[whole:])
            for name, number, line in batched(fields[:whole], 3, strict=True):
                yield name.decode(errors="surrogateescape"), int(number), line.decode()
        if status := await worker.wait():
            reason = (await worker.stderr.read()).decode(errors="replace").strip()
            raise ValueError(reason) if status == os.EX_DATAERR else OSError(reason or f"status {status}")
    finally:
        if worker.returncode != 0:
            kill_group(worker.pid)
        await worker.communicate()


def glob_regexes(glob: str) -> tuple[str, str]:
    """One that a file's name must match, and one for its path from the root. An empty one matches everything.

    The first is only there for speed: it is several times cheaper than the second, and often leaves it nothing to do.
    """
    if not (parts := _LAST_PART.fullmatch(glob)):
        return "", _translated(glob, anywhere=True)
    folder, name = parts.groups()
    return _translated(name, anywhere=False), "" if folder in (None, "**") else _translated(glob, anywhere=True)


def _translated(source: str, *, anywhere: bool) -> str:
    from wcmatch import glob  # noqa: PLC0415 - Slow to import, and not needed before the first glob.

    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.CASE | glob.MATCHBASE * anywhere
    try:
        return "|".join(glob.translate(source, flags=flags)[0]) or "(?!)"
    except Exception as error:  # Its errors, such as for braces that give too many names, have no public class.
        raise ValueError(str(error)) from None
