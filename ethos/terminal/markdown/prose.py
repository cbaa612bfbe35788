"""One line of the source, which may be a whole paragraph, made final row by row."""

from collections.abc import Callable

from ethos.terminal.markdown.inline import Inline
from ethos.terminal.markdown.margin import Margin
from ethos.terminal.markdown.wrap import Wrapper
from ethos.terminal.spans import Line

# How much text may wait for a closing mark. Beyond that, the opening mark is shown as it is.
_PATIENCE = 1500


class Prose:
    def __init__(self, margin: Margin, columns: Callable[[], int], styled: bool) -> None:
        self._wrapper = Wrapper(columns, margin.first, margin.hanging)
        self._style, self._styled = margin.heading, styled
        self._held = ""
        self._retry_at = 0

    def add(self, text: str) -> list[Line]:
        held = self._held = self._held + text
        if len(held) < self._retry_at:
            return []
        end = Inline(held).settled(patient=len(held) < _PATIENCE) if self._styled else len(held)
        if not end and len(held) >= _PATIENCE:
            end, spans = len(held), [(self._style, held)]
        else:
            spans = self._spans(held[:end])
        self._held = held[end:]
        # Doubling spares a mark that stays open from being read again at every step.
        self._retry_at = min(2 * len(self._held), _PATIENCE)
        return self._wrapper.add(spans)

    def finish(self, text: str) -> list[Line]:
        return self._wrapper.finish(self._spans(self._held + text))

    def preview(self, unread: str, characters: int) -> list[Line]:
        return self._wrapper.copy(characters).finish(self._spans(self._held + unread))

    def _spans(self, text: str) -> Line:
        return Inline(text).spans(self._style) if self._styled else [("", text)]
