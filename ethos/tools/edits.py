"""Changing text without touching the bytes around it."""

from bisect import bisect_left
from codecs import BOM_UTF8
from itertools import accumulate

from ethos.diffs import shared_ends
from ethos.tools.base import ToolError


def replaced(content: bytes, old_text: str, new_text: str, everywhere: bool, most_bytes: int) -> bytes:
    """Either line ending matches the other, and new lines end as the line does that they go into."""
    old, new = (text.encode(errors="replace").replace(b"\r\n", b"\n") for text in (old_text, new_text))
    if not old:
        raise ToolError("old_text is empty. Quote the text to replace, or use write_file.")
    if old == new:
        raise ToolError("old_text and new_text are the same, so nothing would change.")
    pieces = content.split(b"\r\n")
    plain = b"\n".join(pieces)
    if (first := plain.find(old)) < 0:
        raise ToolError("old_text is not in the file. Read it again and copy the text exactly, with its indentation.")
    count = plain.count(old)
    if not everywhere and plain.find(old, first + 1) >= 0:
        raise ToolError(
            f"old_text matches {max(count, 2)} times. Quote more of the text around it, or set all to true."
        )
    require_size(len(content) + count * (len(new) - len(old)), most_bytes)
    if len(pieces) == 1:
        return content.replace(old, new)

    # What both texts share stays as it is on disk, which matters where line endings are mixed.
    head, tail = shared_ends(old, new)
    new = new[head : len(new) - tail]
    after_returns = list(accumulate(len(piece) + 1 for piece in pieces[:-1]))
    parts, done, line_end, last_end = [], 0, -1, content.rfind(b"\n")
    while first >= 0:
        start, end = (at + bisect_left(after_returns, at + 1) for at in (first + head, first + len(old) - tail))
        if line_end < start:
            line_end = content.find(b"\n", min(start, last_end))
        parts += [
            content[done:start],
            new.replace(b"\n", b"\r\n") if content[line_end - 1 : line_end] == b"\r" else new,
        ]
        done, first = end, plain.find(old, first + len(old))
    return b"".join([*parts, content[done:]])


def rewritten(content: bytes, text: str) -> bytes:
    """The text with the BOM and the line endings of the content that it replaces, which a model is not shown."""
    new = text.encode(errors="replace")
    if 0 < content.count(b"\r\n") == content.count(b"\n") and b"\r" not in new:
        new = new.replace(b"\n", b"\r\n")
    return BOM_UTF8 + new.removeprefix(BOM_UTF8) if content.startswith(BOM_UTF8) else new


def require_size(size: int, most_bytes: int) -> None:
    if size > most_bytes:
        raise ToolError(f"The file tools change files of up to {most_bytes:,} bytes. Use the shell for this one.")
