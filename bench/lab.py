"""What every measure is given: the server, the programs, and a fair way to compare them."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from statistics import median
from tempfile import mkdtemp

from bench import fixtures, programs
from bench.programs import Program
from bench.server import Server

Figures = dict[str, float]
TREE_FILES = 50_000


class Lab:
    def __init__(self, scratch: Path, commands: Mapping[str, list[str]], rounds: int | None) -> None:
        self.server, self._scratch, self._commands, self._rounds = Server(), scratch, commands, rounds
        self._peers: dict[str, Program] = {}

    def folder(self) -> Path:
        return Path(mkdtemp(dir=self._scratch))

    def ethos(self, api: str = "chat", workspace: Path | None = None) -> Program:
        """In a new home each time."""
        return Program(programs.ethos(self.server.url, api), self.folder(), self.server, workspace)

    def peers(self, *names: str) -> dict[str, Program]:
        """Those of the named peers, or of all, that take part in this run."""
        wanted = [name for name in self._commands if name in names or not names]
        for name in set(wanted) - set(self._peers):
            profile = programs.PEERS[name](self._commands[name], self.server.url)
            self._peers[name] = Program(profile, self.folder(), self.server)
        return {name: self._peers[name] for name in wanted}

    def pi(self, api: str) -> dict[str, Program]:
        """pi on this API, if it takes part in this run."""
        if "pi" not in self._commands:
            return {}
        return {"pi": Program(programs.pi(self._commands["pi"], self.server.url, api), self.folder(), self.server)}

    @cached_property
    def tree(self) -> Path:
        return fixtures.repository(self.folder(), TREE_FILES)

    def compare[T](self, entrants: Mapping[str, T], trial: Callable[[T], Figures], rounds: int) -> dict[str, Figures]:
        """Medians, by figure and then by entrant. Entrants take turns, so that a slow minute slows them all."""
        samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for _ in range(self._rounds or rounds):
            for name, entrant in entrants.items():
                for figure, value in trial(entrant).items():
                    samples[figure][name].append(value)
        return {figure: {name: median(values) for name, values in found.items()} for figure, found in samples.items()}

    def race(self, trials: Mapping[str, Callable[[], float]], rounds: int) -> Figures:
        """`compare`, for trials that give one figure each."""
        return self.compare(trials, lambda trial: {"": trial()}, rounds)[""]
