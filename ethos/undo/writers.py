"""Who is changing files at the moment. A snapshot of the tree sees everyone's changes, and undo must not."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class Writer:
    def __init__(self, owner: object, paths: tuple[Path, ...] | None) -> None:
        self.owner, self.paths = owner, paths
        self.others: set[Path] | None = set()  # What other owners changed meanwhile. None if that could be anything.

    def meet(self, other: "Writer") -> None:
        if self.paths is None and other.owner is not self.owner and self.others is not None:
            self.others = None if other.paths is None else self.others.union(other.paths)


class Writers:
    def __init__(self) -> None:
        self._now: list[Writer] = []

    @contextmanager
    def writing(self, owner: object, paths: tuple[Path, ...] | None = None) -> Iterator[Writer]:
        """An owner is a turn, a job or the user. With no paths, any file may change."""
        writer = Writer(owner, paths)
        for other in self._now:
            writer.meet(other)
            other.meet(writer)
        self._now.append(writer)
        try:
            yield writer
        finally:
            self._now.remove(writer)
