"""Decides what each line of the source is, and hands it to prose, a table or a fence."""

import re
from collections.abc import Callable

from ethos.terminal.markdown.fence import Fence, opens_fence
from ethos.terminal.markdown.margin import Margin, split_margin
from ethos.terminal.markdown.prose import Prose
from ethos.terminal.markdown.table import Table, is_divider
from ethos.terminal.spans import Line, line_width, merged

_RULE = re.compile(r" {0,3}([-*_])(?: *\1){2,} *")
_ONLY_MARKS = re.compile(r"[-*_#> \t]*")
# Past this length, a line that only has a pipe somewhere in it is prose and not the head of a table.
_LONGEST_DOUBT = 300


class Blocks:
    def __init__(self, columns: Callable[[], int], styled: bool) -> None:
        self._columns, self._styled = columns, styled
        self._prose: Prose | None = None
        self._fence: Fence | None = None
        self._table: Table | None = None
        # A line with a pipe waits for the next one, which tells whether it heads a table.
        self._header: tuple[Margin, str] | None = None
        # Blank lines wait for text, so that a reply neither starts nor ends with one.
        self._gap: list[Line] = []
        self._started = False
        self._in_list = False

    def needs_more(self, start: str) -> bool:
        """Whether a line that starts like this cannot be drawn yet."""
        if self._prose:
            return False
        if self._fence:
            return True
        margin, text = split_margin(start, self._styled)
        if not text or text[0] == "|" or opens_fence(text) or self._is_indented_code(margin):
            return True
        if self._table and not self._table.has_edge:
            return True
        return len(start) < _LONGEST_DOUBT and ("|" in text or bool(_ONLY_MARKS.fullmatch(text)))

    def extend_line(self, piece: str) -> list[Line]:
        """Take a piece of a line that is known to be prose."""
        if self._prose:
            return self._prose.add(piece)
        margin, text = split_margin(piece, self._styled)
        lines = self._end_table() + self._begin(margin)
        self._prose = Prose(margin, self._columns, self._styled)
        return lines + self._prose.add(text)

    def end_line(self, line: str) -> list[Line]:
        """Take a whole line, or the rest of one that `extend_line` began."""
        if prose := self._prose:
            self._prose = None
            return prose.finish(line)
        if (fence := self._fence) and fence.holds(line):
            drawn = fence.add(line)
            self._fence = None if fence.closed else fence
            return [drawn]
        self._fence = None
        margin, text = split_margin(line, self._styled)
        if self._table and self._table.holds(margin, text):
            self._table.add(text)
            return []
        if self._header and is_divider(line.lstrip("> \t")):
            self._table, self._header = Table(*self._header, line.lstrip("> \t"), self._styled), None
            return []
        lines = self._end_table()
        if not line.strip():
            self._gap = [[]] if self._started else []
            return lines
        return lines + self._begin(margin) + self._whole_line(margin, text)

    def close(self, rest: str) -> list[Line]:
        lines = self.end_line(rest) if rest or self._prose else []
        return lines + self._end_table()

    def preview(self, unread: str, rows: int) -> list[Line]:
        """At least the last rows of what is held, and of the start of a line. It changes nothing."""
        characters = rows * self._columns()
        if self._prose:
            return self._prose.preview(unread, characters)
        if self._fence:
            return [self._fence.preview(unread)] if unread else []
        margin, text = split_margin(unread, self._styled)
        lines = list(self._gap) if unread else []
        if self._table:
            is_row = self._table.holds(margin, text)
            lines += self._table.preview(text if is_row else "", rows, self._columns())
            if is_row:
                return lines
        elif self._header:
            lines += self._wrapped(self._header[0], self._header[1][-characters:])
        return lines + self._wrapped(margin, text) if unread else lines

    def _begin(self, margin: Margin) -> list[Line]:
        if not margin.source.startswith((" ", "\t")) or margin.is_item:
            self._in_list = margin.is_item
        gap, self._gap, self._started = self._gap, [], True
        return gap

    def _whole_line(self, margin: Margin, text: str) -> list[Line]:
        line = margin.source + text
        if not margin.heading and opens_fence(text):
            self._fence = Fence(margin, text, self._styled)
            return [merged([*(margin.first if margin.is_item else []), ("2", text.expandtabs(4))])]
        if self._is_indented_code(margin):
            return [[("", line)]]
        if _RULE.fullmatch(line):
            return [[("2", "─" * self._columns() if self._styled else line)]]
        if self._styled and _RULE.fullmatch(text):
            return [[*margin.first, ("2", "─" * max(self._columns() - line_width(margin.first), 3))]]
        if "|" in text and not margin.heading and not margin.is_item:
            self._header = margin, text
            return []
        return self._wrapped(margin, text)

    def _is_indented_code(self, margin: Margin) -> bool:
        return margin.source.startswith(("    ", "\t")) and not (self._in_list or margin.is_item)

    def _end_table(self) -> list[Line]:
        table, header = self._table, self._header
        self._table = self._header = None
        if table:
            return table.draw(self._columns())
        return self._wrapped(*header) if header else []

    def _wrapped(self, margin: Margin, text: str) -> list[Line]:
        return Prose(margin, self._columns, self._styled).finish(text)
