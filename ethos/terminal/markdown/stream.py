"""Recuts a reply at places that depend on its text alone, so that how it arrived cannot change how it looks."""

from collections.abc import Callable

from ethos.terminal.markdown.blocks import Blocks
from ethos.terminal.spans import Line, fold, tail

# A line that has not ended is looked at again after this many characters.
_STEP = 80


class MarkdownStream:
    """`columns` is read whenever a line is laid out. Without `styled`, the marks that carry meaning are kept."""

    def __init__(self, columns: Callable[[], int], styled: bool = True) -> None:
        self._columns: Callable[[], int] = lambda: max(columns(), 2)
        self._styled = styled
        self._blocks = Blocks(self._columns, styled)
        self._held: list[str] = []
        self._room = _STEP

    def feed(self, text: str) -> list[Line]:
        """The lines that are now final."""
        if len(text) < self._room and "\n" not in text:
            if text:
                self._held.append(text)
                self._room -= len(text)
            return []
        *ended, rest = text.split("\n")
        lines: list[Line] = []
        for piece in ended:
            lines += self._extend(piece)
            lines += self._blocks.end_line(self._take())
        return lines + self._extend(rest)

    def pending(self, rows: int) -> list[Line]:
        """A provisional drawing of the last rows of what is not final. None is wider than the screen."""
        if rows <= 0:
            return []
        columns = self._columns()
        characters = rows * columns
        unread = "".join(text for _, text in tail([("", text) for text in self._held[-characters:]], characters))
        drawn: list[Line] = []
        for line in reversed(self._blocks.preview(unread, rows)):
            drawn[:0] = fold(tail(line, characters), columns)
            if len(drawn) >= rows:
                break
        return drawn[-rows:]

    def close(self) -> list[Line]:
        """The rest. The stream is then ready for another reply."""
        lines = self._blocks.close(self._take())
        self._blocks = Blocks(self._columns, self._styled)
        return lines

    def _extend(self, text: str) -> list[Line]:
        lines: list[Line] = []
        start = 0
        while len(text) - start >= self._room:
            end = start + self._room
            self._held.append(text[start:end])
            start = end
            piece = self._take()
            if self._blocks.needs_more(piece):
                # Doubling keeps the time linear for a line that must be seen whole.
                self._held, self._room = [piece], len(piece)
            else:
                lines += self._blocks.extend_line(piece)
        if start < len(text):
            self._held.append(text[start:])
            self._room -= len(text) - start
        return lines

    def _take(self) -> str:
        text = "".join(self._held)
        self._held, self._room = [], _STEP
        return text
