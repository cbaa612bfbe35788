"""The line above the prompt. Where it does not fit, the least needed parts go first."""

from ethos.session.session import Status
from ethos.terminal.activity import spinner
from ethos.terminal.spans import fold, width
from ethos.text import one_line, printable

Part = tuple[int, str]  # How long it stays, and its text.


def at_rest(status: Status, asking: bool, columns: int) -> str:
    label, *name_and_scene, model, memory = status.who
    parts = [(9, label), *((4, one) for one in name_and_scene), (2, model), (1, memory), *_figures(status, asking)]
    if width(" · ".join(text for stays, text in parts if stays >= 8)) > columns:
        parts[0] = 9, label.rpartition("/")[2]  # The prompt below names the personality too.
    return _fitted(parts, columns)


def at_work(status: Status, asking: bool, doing: str, since: float, columns: int) -> str:
    """The prompt below shows the mode."""
    sign, elapsed = spinner(since)
    parts = [(7, f"{sign} {one_line(doing, 60)}"), (6, elapsed), (4, "Esc or Ctrl-C stops"), *_figures(status, asking)]
    return _fitted(parts, columns)


def _figures(status: Status, asking: bool) -> list[Part]:
    tokens, window = status.tokens, status.window
    parts = [
        (3, (f"context {tokens / window:.0%}" if window else f"context {tokens / 1000:.1f}k") if tokens else ""),
        (8, status.cost),
        (5, f"{status.jobs} running" if status.jobs else ""),
        (7, "waiting for your answer" if asking else ""),
    ]
    return [part for part in parts if part[1]]


def _fitted(parts: list[Part], columns: int) -> str:
    while width(line := printable(" · ".join(text for _, text in parts))) > columns and len(parts) > 1:
        parts.remove(min(parts))
    return fold([("", line)], columns)[0][0][1]
