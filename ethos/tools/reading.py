"""Turning a file into what a model reads: one page of its text, or an image."""

import os
import re
from binascii import b2a_base64
from pathlib import Path
from typing import BinaryIO

from ethos.history.messages import Image
from ethos.tools.base import Output, ToolError
from ethos.tools.paths import explained, open_file

PAGE_LINES = 2000
IMAGE_BYTES = 3_750_000  # 5 MB in base64, the most that every API takes.

_IMAGE = rb"(?s)(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)"


def read_page(target: Path, room: int, offset: int = 1, limit: int = PAGE_LINES, resume: str = "offset=") -> Output:
    """Up to `room` bytes of the resolved path's text from line `offset` on, or its image.

    If more follows, a note says to call again with `resume` and the next line's number.
    """
    with explained(target), open_file(target) as file:
        size = os.fstat(file.fileno()).st_size
        start = file.read(8192)
        file.seek(0)
        if media_type := image_type(start):
            if size > IMAGE_BYTES:
                raise ToolError(f"{target} has {size:,} bytes; an image may have {IMAGE_BYTES:,}. Scale it down.")
            image = Image(media_type, b2a_base64(file.read(IMAGE_BYTES), newline=False).decode())
            return Output(f"[{target.name}: {media_type}, {size:,} bytes]", images=(image,))
        require_text(target, start)
        _skip_lines(file, offset - 1)
        data = file.read(room + 1)
    if not data and offset > 1:
        raise ToolError(f"{target} has fewer than {offset:,} lines. Use a smaller offset.")
    page, note = _first_lines(data, room, offset, limit, resume)
    return Output(page.decode("utf-8-sig", "replace").replace("\r\n", "\n") + note or "[The file is empty.]")


def image_type(start: bytes) -> str:
    """The media type by the first bytes, since an API refuses an image whose type is misnamed. Else ""."""
    found = re.match(_IMAGE, start)
    return f"image/{found.lastgroup}" if found else ""


def require_text(target: Path, content: bytes) -> None:
    if b"\0" in content[:8192]:
        raise ToolError(f"{target} is binary or UTF-16, not UTF-8 text. Convert it first.")


def _skip_lines(file: BinaryIO, count: int) -> None:
    while count and (chunk := file.read(1 << 20)):
        if (found := chunk.count(b"\n")) >= count:
            file.seek(-len(chunk.split(b"\n", count)[-1]), os.SEEK_CUR)
            return
        count -= found


def _first_lines(data: bytes, room: int, offset: int, limit: int, resume: str) -> tuple[bytes, str]:
    """The whole lines that fit on a page, and a note if more follow."""
    *lines, rest = data.split(b"\n", min(limit, room))
    if len(data) <= room and (len(lines) < limit or not rest):
        return data, ""
    if not lines:
        return data, f"\n[Line {offset} is cut here. The next line, if any, is at {resume}{offset + 1}.]"
    after = offset + len(lines)
    return data[: len(data) - len(rest)], f"[Lines {offset}-{after - 1}. Continue with {resume}{after}.]"
