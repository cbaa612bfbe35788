"""The tools that read, list, write and edit files."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from ethos.files import stamp
from ethos.sandbox.paths import real
from ethos.tools import edits
from ethos.tools.base import Context, Output, Review, ToolError, tool
from ethos.tools.paths import (
    explained,
    label,
    open_file,
    open_folder,
    readable,
    replace_file,
    review_reading,
    review_writing,
    writable,
)
from ethos.tools.reading import PAGE_LINES, read_page, require_text

EDIT_BYTES = 10 * 1024 * 1024
LIST_ENTRIES = 1000

Rewrite = Callable[[Path, bytes | None], bytes]  # From a file and its content, if it has any, to its new content.


def load(path: Path) -> Output:
    """A file that the user attached, as text or as an image. It is the user's choice, so access is not checked."""
    return read_page(real(path))


async def _review_read(context: Context, path: str, **_: object) -> Review:
    return review_reading(context, path)


@tool(review=_review_read)
async def read_file(context: Context, path: str, offset: int = 0, limit: int = 0) -> Output:
    """Read a text file or an image. offset is the first line, from 1; limit counts lines."""
    target = readable(context, path)
    if offset < 0 or limit < 0:
        raise ToolError("offset and limit cannot be negative. The first line is 1.")
    version = stamp(target)
    page = target, offset or 1, limit or PAGE_LINES
    # A thread costs more than reading one page, but the way to a far line can be long.
    output = await asyncio.to_thread(read_page, *page) if offset > 1 else read_page(*page)
    context.seen[target] = version
    return output


@tool(review=_review_read)
async def list_dir(context: Context, path: str = "") -> str:
    """List a folder."""
    names = await asyncio.to_thread(_names, readable(context, path))
    if len(names) > LIST_ENTRIES:
        names[LIST_ENTRIES:] = [f"[{len(names) - LIST_ENTRIES:,} more left out. Use find with a pattern.]"]
    return "\n".join(names) or "[The folder is empty.]"


def _names(target: Path) -> list[str]:
    with explained(target), open_folder(target) as folder:
        descriptor = os.open(".", os.O_RDONLY, dir_fd=folder)
        try:
            with os.scandir(descriptor) as entries:
                return sorted(one.name + ("@" if one.is_symlink() else "/" if one.is_dir() else "") for one in entries)
        finally:
            os.close(descriptor)


async def _review_write(context: Context, path: str, content: str) -> Review:
    return _preview(context, path, _whole(content))


@tool(review=_review_write)
async def write_file(context: Context, path: str, content: str) -> Output:
    """Create or overwrite a file, making its folders."""
    return _apply(context, path, _whole(content))


async def _review_edit(context: Context, path: str, old_text: str, new_text: str, all: bool) -> Review:
    return _preview(context, path, _part(old_text, new_text, all))


@tool(review=_review_edit)
async def edit_file(context: Context, path: str, old_text: str, new_text: str, all: bool = False) -> Output:
    """Replace exact text in a file. old_text must match once, unless all is true."""
    return _apply(context, path, _part(old_text, new_text, all))


def _whole(content: str) -> Rewrite:
    return lambda _, before: edits.rewritten(before or b"", content)


def _part(old_text: str, new_text: str, everywhere: bool) -> Rewrite:
    def rewrite(target: Path, before: bytes | None) -> bytes:
        if before is None:
            raise ToolError(f"{target} does not exist. Use write_file to create it.")
        require_text(target, before)
        return edits.replaced(before, old_text, new_text, everywhere, EDIT_BYTES)

    return rewrite


def _preview(context: Context, path: str, rewrite: Rewrite) -> Review:
    target, review = review_writing(context, path)
    detail = edits.diff(label(context.access, target), *_versions(context, target, rewrite))
    return replace(review, detail=detail, changes=(target,))


def _apply(context: Context, path: str, rewrite: Rewrite) -> Output:
    """Not async, so no other call can come between the reading and the writing."""
    target = writable(context, path)
    name = label(context.access, target)
    before, after = _versions(context, target, rewrite)
    if before == after:
        return Output(f"{name} already has this content.")
    with explained(target):
        replace_file(target, after)
    context.seen[target] = stamp(target)
    return Output(f"{'Created' if before is None else 'Changed'} {name}.", shown=edits.diff(name, before, after))


def _versions(context: Context, target: Path, rewrite: Rewrite) -> tuple[bytes | None, bytes]:
    """The file as it is and as it would be."""
    with explained(target):
        try:
            with open_file(target) as file:
                before = file.read(EDIT_BYTES + 1)
        except FileNotFoundError:
            before = None
    if before is not None:
        edits.require_size(len(before), EDIT_BYTES)
        if target in context.seen and context.seen[target] != stamp(target):
            raise ToolError(f"{target} changed since you last read it. Read it again first.")
        if not os.access(target, os.W_OK):
            raise ToolError(f"{target} is marked read-only. Ask the user before changing that.")
    after = rewrite(target, before)
    edits.require_size(len(after), EDIT_BYTES)
    return before, after
