"""Joining the user's edits with the author's."""

from ethos.diffs import changes, lines_of
from ethos.sharing.trees import Files


def merge(base: Files, mine: Files, theirs: Files) -> tuple[Files, list[str]]:
    """The joined files, and the names of those that conflict."""
    merged, conflicts = {}, []
    for name in sorted({*base, *mine, *theirs}):
        was, own, new = base.get(name), mine.get(name), theirs.get(name)
        if own == was:
            own = new
        elif new not in (was, own) and not (own := was and own and new and _by_line(was, own, new)):
            conflicts.append(name)
        if own is not None:
            merged[name] = own
    return merged, conflicts


def _by_line(base: bytes, mine: bytes, theirs: bytes) -> bytes | None:
    if b"\0" in base + mine + theirs:
        return None
    old, *sides = (_lines(content) for content in (base, mine, theirs))
    edits = {
        (start, end, "".join(side[first:last])) for side in sides for start, end, first, last in changes(old, side)
    }
    text, at, previous = "", 0, None
    for start, end, lines in sorted(edits):
        if start < at or (start, end) == previous:
            return None
        text += "".join(old[at:start]) + lines
        at, previous = end, (start, end)
    return (text + "".join(old[at:])).encode(errors="surrogateescape")


def _lines(content: bytes) -> list[str]:
    """The last one gets an end too, or what the other side added would run on from it."""
    text = content.decode(errors="surrogateescape")
    return lines_of(text if text.endswith(("\n", "\r")) else f"{text}\n")
