"""The marks at the start of a line: quotes, indents, bullets, numbers, boxes and heading levels."""

import re
from typing import NamedTuple

from ethos.terminal.spans import Line, merged

# A quote needs its space, so that `>= 3` and Python's `>>>` stay as they are.
QUOTE = r"[ \t]*>>?(?: |$)"
_MARK = re.compile(rf"(?P<quote>{QUOTE})|[ \t]*(?P<item>[-*+]|[0-9]{{1,9}}[.)])[ \t]+(?=\S)(?P<box>\[[ xX]\] )?")
_INDENT = re.compile(r"[ \t]*")
_HEADING = re.compile(r"(#{1,6}) +(?=\S)")
_HEADING_STYLES = {1: "1;4", 2: "1"}
_DEEPEST = 12


class Margin(NamedTuple):
    """The author's own indents and numbers are kept, so a line can be drawn without knowing the list around it."""

    source: str
    first: Line
    hanging: Line
    quotes: int
    is_item: bool
    heading: str  # The style of the text, if it is a heading.


def split_margin(line: str, styled: bool) -> tuple[Margin, str]:
    first: Line = []
    hanging: Line = []
    end = quotes = 0
    is_item = False
    while len(first) < _DEEPEST and (mark := _MARK.match(line, end)):
        end = mark.end()
        text = mark[0].expandtabs(4)
        if mark["quote"]:
            quotes += 1
            first.append(("2", text.replace(">", "│")) if styled else ("", text))
            hanging.append(first[-1])
        else:
            is_item = True
            # A plus stays, as it may be half of a diff or of pros and cons.
            first.append(("", text.replace(mark["item"], "•") if styled and mark["item"] in "-*" else text))
            hanging.append(("", " " * len(text)))
    if indent := _INDENT.match(line, end):
        end = indent.end()
        first.append(("", indent[0].expandtabs(4)))
        hanging.append(first[-1])
    style = ""
    if heading := _HEADING.match(line, end):
        end = heading.end()
        style = _HEADING_STYLES.get(len(heading[1]), "1;3")
        if not styled:
            first.append(("", heading[0]))
    return Margin(line[:end], merged(first), merged(hanging), quotes, is_item, style), line[end:]
