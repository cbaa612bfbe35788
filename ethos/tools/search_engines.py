"""The rows that a search finds.

`search_worker` can answer any query. rgapi, where it is installed, is several times faster, and is given the queries
that it reads in the same way. An `rg` on PATH is not used: PATH often leads into the workspace, where a sandboxed
command could plant one.
"""

import asyncio
import json
import os
import re
import sys
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ethos.decoding import decode, is_binary
from ethos.patterns import pattern
from ethos.text import encodable
from ethos.threads import in_background

Row = tuple[str, int, str]  # A path from the root, a line number and the line. `find` gives only the first.
PASSED_OVER: Row = "", 0, ""  # Stands for a folder that cannot be opened, or a name that is not UTF-8.

_WIDTH = 1000  # Of a line from the worker: more than a result shows, and less than a pipe's reader takes.
_HEAD_BYTES = 8192

# rgapi's fancy-regex accepts a repeated repetition (`a++`, `a?{2}`) and the rarer flags, but reads them otherwise.
_READ_DIFFERENTLY = pattern(r"(?:[*+?]|[\d, ]})[*+{]|\(\?(?!i?[:)]|P?<)")
# Its globs differ in `?`, classes, escapes and ranges, and in where `**` and a slash may stand.
_NAME = r"(?!\.\.?(?:/|\Z))(?:[\w .@+-]|\*(?!\*)|\{[\w-]+(?:,[\w-]+)+\})+"
_PLAIN_GLOB = pattern(rf"(?:(?:\*\*|{_NAME})/)*{_NAME}|")


class Query(Struct, frozen=True):
    root: Path
    glob: str
    regex: str | None
    skip: tuple[str, ...]  # Paths from the root that are not to be entered.
    ignore: bool = True  # Whether .gitignore files count.


async def search_rows(query: Query) -> AsyncGenerator[Row]:
    """In no order. Raises `ValueError` for a bad pattern."""
    if query.regex is not None:
        await in_background(partial(_check, query.regex))
    found = False
    async with aclosing(_either(query)) as rows:
        async for row in rows:
            found = True
            yield row
    # Where a rule such as the `*` of a virtual environment hides every file, "no matches" would mislead.
    if not found and await _all_ignored(query):
        async with aclosing(_either(replace(query, ignore=False))) as rows:
            async for row in rows:
                yield row


def _check(regex: str) -> None:
    from ethos.tools.search_worker import matcher  # noqa: PLC0415  pydantic-core and wcmatch would slow start-up.

    matcher(regex)


async def _all_ignored(query: Query) -> bool:
    async with aclosing(_either(Query(query.root, "", None, query.skip))) as files:
        return await anext(files, None) is None


def _suits_rgapi(query: Query) -> bool:
    # It drops a file in which a matching line is not UTF-8, so one that is named outright is never left to it.
    plain = _PLAIN_GLOB.fullmatch(query.glob) and not _READ_DIFFERENTLY.search(query.regex or "")
    return bool(plain) and query.root.is_dir()


async def _either(query: Query) -> AsyncGenerator[Row]:
    given = set()
    if _suits_rgapi(query) and find_spec("rgapi"):
        # rgapi gives up at the first file that it may not open, and at a pattern that names a line break.
        with suppress(ValueError):
            async with aclosing(_rgapi(query)) as rows:
                async for row in rows:
                    given.add(row[:2])
                    yield row
            return
    async with aclosing(_worker(query)) as rows:
        async for row in rows:
            if row[:2] not in given:
                yield row


async def _rgapi(query: Query) -> AsyncGenerator[Row]:
    rgapi: Any = await in_background(partial(import_module, "rgapi"))
    skip = "|".join(re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", path) for path in query.skip)
    options = {
        "hidden": True,
        "ignore": query.ignore,
        "include": query.glob or None,
        "exclude": ".git",
        "skip_dir_re": f"^(?:{skip})$" if skip else None,
    }
    base = os.path.join(query.root, "")
    if query.regex is None:
        async with aclosing(rgapi.fda_iter(None, query.root, **options)) as paths:
            async for path in paths:
                name = str(path).removeprefix(base)
                yield (name, 0, "") if encodable(name) == name else PASSED_OVER
    else:
        is_text: dict[str, bool] = {}
        async with aclosing(rgapi.rga_iter(query.regex, query.root, **options)) as rows:
            async for row in rows:
                if row.path not in is_text:
                    is_text[row.path] = await in_background(partial(_is_text, base + row.path))
                if is_text[row.path]:
                    yield row.path, row.line_number, row.line
                elif "\ufffd" in row.path:
                    yield PASSED_OVER


def _is_text(path: str) -> bool:
    """rgapi also searches some binary files, and those whose names it cannot spell. The worker takes neither."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            return not is_binary(decode(file.read(_HEAD_BYTES)))
    except OSError:
        return False


async def _worker(query: Query) -> AsyncGenerator[Row]:
    script = str(Path(__file__).with_name("search_worker.py"))
    request = json.dumps([str(query.root), query.glob, query.regex, query.skip, query.ignore, _WIDTH])
    pipe = asyncio.subprocess.PIPE
    # Started in the workspace, it would import from there if PYTHONPATH has an empty or relative entry.
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-P", script, cwd="/", stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
    )
    assert child.stdin and child.stdout and child.stderr
    try:
        child.stdin.write(request.encode())
        child.stdin.close()
        async for line in child.stdout:
            yield tuple(json.loads(line))
        if await child.wait():
            raise ValueError((await child.stderr.read()).decode(errors="replace").strip())
    finally:
        if child.returncode is None:
            child.kill()
        await child.communicate()
