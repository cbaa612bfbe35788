"""The tools that find files by name and by content."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import aclosing, suppress
from functools import partial
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path

from ethos.decoding import decoding, legible
from ethos.masking import Mask
from ethos.personality.rights import Access
from ethos.sandbox.paths import real
from ethos.text import fitting
from ethos.threads import in_background
from ethos.tools.base import Action, Context, ToolError, tool
from ethos.tools.misses import require_present
from ethos.tools.paths import Secrets, explained, label, open_file, readable
from ethos.tools.search_rows import Query, Row, search_rows

FIND_RESULTS = 500
GREP_RESULTS = 200
CONTEXT_LINES = 100
LINE_CHARS = 300
SEARCH_SECONDS = 30.0


@tool()
async def find(context: Context, pattern: str, path: str = "") -> Action:
    """Find files by glob, such as *.py or src/**/test_*. Skips ignored files."""
    target = readable(context, path)
    return target.action(partial(_search, context, target.path, pattern, None, FIND_RESULTS))


@tool()
async def grep(caller: Context, pattern: str, path: str = "", glob: str = "", context: int = 0) -> Action:
    """Search file contents by regex; (?i) ignores case. context adds lines around each match. Skips ignored files."""
    if glob.startswith("!"):
        raise ToolError("glob names the files to search; it cannot leave files out.")
    if not 0 <= context <= CONTEXT_LINES:
        raise ToolError(f"context is a number of lines from 0 to {CONTEXT_LINES}. For more, use read_file.")
    target = readable(caller, path)
    return target.action(partial(_search, caller, target.path, glob, pattern, GREP_RESULTS, context))


async def _search(context: Context, root: Path, glob: str, regex: str | None, most: int, reach: int = 0) -> str:
    if real(root) != root:  # The walk follows a link at the root.
        raise ToolError(f"{root} has just become a link. Try again.")
    secrets, mask = Secrets(context.access), context.access.mask
    require_present(context.access, root)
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
                found.append((label(context.access, file), number, _shortened(line, mask)))
                if len(found) > most:
                    break
    except TimeoutError:
        note = f"[Stopped after {SEARCH_SECONDS:g} seconds. Narrow the path or simplify the pattern.]"
    except ValueError as error:
        raise ToolError(f"Bad pattern: {error}") from None
    except OSError as error:
        raise ToolError(f"The search failed: {error}.") from None
    found.sort()
    lines = [name if regex is None else f"{name}:{number}:{line}" for name, number, line in found[:most]]
    if reach:
        lines = await in_background(partial(_in_context, context.access, found[:most], reach))
    room = await context.room(sum(map(len, lines)))
    if (fit := fitting(lines, room)) < len(found):
        note = f"[Cut after {fit} results. Narrow the pattern or the path{', or ask for less context' * bool(reach)}.]"
    if reach and lines and not fit:  # The match itself matters more than what is around it.
        name, number, line = found[0]
        return f"{name}:{number}:{line}\n[The context does not fit, and later results are left out. Ask for less.]"
    return "\n".join([*lines[:fit], note]).strip("\n") or "No matches."


def _in_context(access: Access, found: list[Row], reach: int) -> list[str]:
    """One text a match, as grep prints them: `-` in place of `:` on the lines around it, and `--` at a gap."""
    texts: list[str] = []
    for name, rows in groupby(found, key=itemgetter(0)):
        matches = {number: line for _, number, line in rows}
        around, last = _lines_around(access.workspace / name, list(matches), reach), -1
        for number, match in matches.items():
            # Each line is given once, so those after a match stop at the next match.
            first = max(number - reach, last + 1, 1)
            lines = ["--"] if texts and first > last + 1 else []
            for at in range(first, number + reach + 1):
                if at > number and at in matches:
                    break
                if at == number:
                    lines.append(f"{name}:{at}:{match}")
                elif at in around:
                    lines.append(f"{name}-{at}-{_shortened(around[at], access.mask)}")
                last = at
            texts.append("\n".join(lines))
    return texts


def _lines_around(file: Path, numbers: Sequence[int], reach: int) -> dict[int, str]:
    """They are read after the search, for the matches that are shown. A file that has just gone has none."""
    wanted = {near for number in numbers for near in range(number - reach, number + reach + 1)}.difference(numbers)
    with suppress(OSError, ToolError), open_file(file) as raw, decoding(raw) as text:
        lines = enumerate(islice(text, max(numbers) + reach), 1)
        return {number: legible(line).rstrip("\r\n") for number, line in lines if number in wanted}
    return {}


def _shortened(line: str, mask: Mask) -> str:
    if len(line) > LINE_CHARS:  # Masked first, or the cut could leave a part of a value.
        line = mask.hide(line)
    return line if len(line) <= LINE_CHARS else line[:LINE_CHARS] + "…"
