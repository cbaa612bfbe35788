"""The tools that find files by name and by content.

rgapi runs ripgrep's own crates in this process. Where it has no wheel, `search_portable` does the same more slowly.
An `rg` on PATH is not used: PATH often leads into the workspace, where a sandboxed command could plant one.
"""

import asyncio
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

from ethos.sandbox.paths import real
from ethos.tools.base import Action, Context, ToolError, tool
from ethos.tools.paths import Secrets, explained, label, readable

FIND_RESULTS = 500
GREP_RESULTS = 200
LINE_CHARS = 300
SEARCH_SECONDS = 30.0

Row = tuple[str, int, str]  # A path from the root, a line number and the line. `find` gives only the first.


class Query(Struct, frozen=True):
    root: Path
    glob: str
    regex: str | None
    skip: tuple[str, ...]  # Paths from the root that are not to be entered.
    ignore: bool = True  # Whether .gitignore files count.


@tool()
async def find(context: Context, pattern: str, path: str = "") -> Action:
    """Find files by glob, such as *.py or src/**/test_*. Skips ignored files."""
    target = readable(context, path)
    return target.action(partial(_search, context, target.path, pattern, None, FIND_RESULTS))


@tool()
async def grep(context: Context, pattern: str, path: str = "", glob: str = "") -> Action:
    """Search file contents by regex; (?i) ignores case. Skips ignored files."""
    if glob.startswith("!"):
        raise ToolError("glob names the files to search; it cannot leave files out.")
    target = readable(context, path)
    return target.action(partial(_search, context, target.path, glob, pattern, GREP_RESULTS))


async def _search(context: Context, root: Path, glob: str, regex: str | None, most: int) -> str:
    if real(root) != root:  # The engines follow a link at the root.
        raise ToolError(f"{root} has just become a link. Try again.")
    secrets = Secrets(context.access)
    with explained(root):
        os.stat(root)
    if not root.is_dir() and not root.is_file():
        raise ToolError(f"{root} is not an ordinary file.")
    if not os.access(root, os.R_OK):
        raise ToolError(f"{root}: Permission denied.")
    base = root if root.is_dir() else root.parent
    skip = tuple(str(secret.relative_to(root)) for secret in secrets.roots.paths if secret.is_relative_to(root))
    query = Query(root, glob.removeprefix(f"{base}/").removeprefix("./"), regex, skip)
    found: list[Row] = []
    allowed: dict[str, bool] = {}
    room, note = await context.room(0), ""
    try:
        async with asyncio.timeout(SEARCH_SECONDS), aclosing(_rows(query)) as rows:
            async for name, number, line in rows:
                file = base / name
                if name not in allowed:
                    allowed[name] = (real(file) if number else file) not in secrets
                if not allowed[name]:
                    continue
                shown = label(context.access, file)
                line = line if len(line) <= LINE_CHARS else line[:LINE_CHARS] + "…"
                room -= len(shown) + len(line) + 12
                if len(found) == most or room < 0:
                    note = f"[Cut after {len(found)} results. Narrow the pattern or the path.]"
                    break
                found.append((shown, number, line))
    except TimeoutError:
        note = f"[Stopped after {SEARCH_SECONDS:g} seconds. Narrow the path or simplify the pattern.]"
    except ValueError as error:
        raise ToolError(f"Bad pattern: {error}") from None
    lines = [name if regex is None else f"{name}:{number}:{line}" for name, number, line in sorted(found)]
    return "\n".join([*lines, note]).strip("\n") or "No matches."


async def _rows(query: Query) -> AsyncGenerator[Row, None]:
    # Where a rule such as the `*` of a virtual environment hides every file, "no matches" would mislead.
    async with aclosing(_either(Query(query.root, "", None, query.skip))) as files:
        ignore = await anext(files, None) is not None
    async with aclosing(_either(replace(query, ignore=ignore))) as rows:
        async for row in rows:
            yield row


async def _either(query: Query) -> AsyncGenerator[Row, None]:
    given = set()
    if find_spec("rgapi"):
        # rgapi gives up at the first file that it may not open. The other engine goes on, or names a bad pattern.
        with suppress(ValueError):
            async with aclosing(_native(query)) as rows:
                async for row in rows:
                    given.add(row[:2])
                    yield row
            return
    async with aclosing(_portable(query)) as rows:
        async for row in rows:
            if row[:2] not in given:
                yield row


async def _native(query: Query) -> AsyncGenerator[Row, None]:
    rgapi: Any = await asyncio.to_thread(import_module, "rgapi")
    skip = "|".join(re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", path) for path in query.skip)
    options = {
        "hidden": True,
        "ignore": query.ignore,
        "include": query.glob or None,
        "exclude": ".git",
        "skip_dir_re": f"^(?:{skip})$" if skip else None,
    }
    if query.regex is None:
        base = os.path.join(query.root if query.root.is_dir() else query.root.parent, "")
        async with aclosing(rgapi.fda_iter(None, query.root, **options)) as paths:
            async for path in paths:
                yield str(path).removeprefix(base), 0, ""
    else:
        async with aclosing(rgapi.rga_iter(query.regex, query.root, **options)) as rows:
            async for row in rows:
                yield row.path, row.line_number, row.line


async def _portable(query: Query) -> AsyncGenerator[Row, None]:
    """Python's regular expressions cannot be interrupted, so they run in a process that can be killed."""
    import json

    script = str(Path(__file__).with_name("search_portable.py"))
    request = json.dumps([str(query.root), query.glob, query.regex, query.skip, query.ignore, LINE_CHARS + 1])
    pipe = asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-P", script, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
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
