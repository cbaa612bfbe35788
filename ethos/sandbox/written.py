"""The paths that a background process was seen to write."""

import os
import time
from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from ethos.sandbox.process import Running
from ethos.sandbox.strays import open_files

_MOST_PATHS = 200_000
_LAG_SECONDS = 2  # A write is seen before it is made, so the next look may be too early to find it.


class Written:
    def __init__(self, shell: Running, roots: Sequence[Path]) -> None:
        self._shell, self._roots = shell, tuple(os.path.join(root, "") for root in roots)
        self._times: dict[str, float] = {}
        self._fresh: deque[str] = deque(maxlen=_MOST_PATHS)
        shell.on_write = self._add

    def fresh(self) -> Iterator[str]:
        """Each as often as it is written."""
        for _ in range(len(self._fresh)):
            yield self._fresh.popleft()

    def take(self) -> Collection[str]:
        """What it may have changed since the last time. A file counts for as long as it is open."""
        found = self._times.copy()
        for path in self.over(found):
            if self._times[path] == found[path]:
                del self._times[path]
        return found

    def over(self, times: Mapping[str, float]) -> set[str]:
        """Of the paths that were written at those times, the ones that it is done with."""
        due = time.monotonic() - _LAG_SECONDS
        old = {path for path, when in times.items() if when < due}
        return old and old - open_files(self._shell.session, self._shell.mark)

    def _add(self, path: str) -> None:
        if path.startswith(self._roots) and "/node_modules/" not in path:  # An install writes a great many.
            self._fresh.append(path)
            if len(self._times) < _MOST_PATHS:
                self._times[path] = time.monotonic()
