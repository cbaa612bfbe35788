"""The tools that find files by name and by content."""

import asyncio
import os
from contextlib import aclosing
from functools import partial
from pathlib import Path

from ethos.sandbox.paths import real
from ethos.text import fitting
from ethos.tools.base import Action, Context, ToolError, tool
from ethos.tools.paths import Secrets, explained, label, readable
from ethos.tools.search_engines import Query, Row, search_rows

FIND_RESULTS = 500
GREP_RESULTS = 200
LINE_CHARS = 300
SEARCH_SECONDS = 30.0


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
    secrets, mask = Secrets(context.access), context.access.mask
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
    note = ""
    try:
        async with asyncio.timeout(SEARCH_SECONDS), aclosing(search_rows(query)) as rows:
            async for name, number, line in rows:
                if not name:
                    note = "[Some paths were passed over: they cannot be opened, or their names are not UTF-8.]"
                    continue
                file = base / name
                if name not in allowed:
                    allowed[name] = (real(file) if number else file) not in secrets
                    if allowed[name] and number:
                        mask.meet(file)
                if not allowed[name]:
                    continue
                shown = label(context.access, file)
                if len(line) > LINE_CHARS:  # Masked first, or the cut could leave a part of a value.
                    line = mask.hide(line)
                    line = line if len(line) <= LINE_CHARS else line[:LINE_CHARS] + "…"
                found.append((shown, number, line))
                if len(found) > most:
                    break
    except TimeoutError:
        note = f"[Stopped after {SEARCH_SECONDS:g} seconds. Narrow the path or simplify the pattern.]"
    except ValueError as error:
        raise ToolError(f"Bad pattern: {error}") from None
    lines = [name if regex is None else f"{name}:{number}:{line}" for name, number, line in sorted(found)]
    if (fit := fitting(lines[:most], await context.room(sum(map(len, lines))))) < len(lines):
        note = f"[Cut after {fit} results. Narrow the pattern or the path.]"
    return "\n".join([*lines[:fit], note]).strip("\n") or "No matches."
