"""A query to the index, against the scan that `ethos sessions QUERY` makes of the same conversations."""

import random
import time
from collections.abc import Iterator
from functools import partial
from itertools import accumulate
from pathlib import Path

from bench.lab import Lab
from bench.report import US, Row, ratio
from bench.terminal import BenchError
from ethos.history.archive import stored
from ethos.history.entries import Active, Begin, Spent
from ethos.history.log import Log
from ethos.history.messages import Reply, Text, Usage, User
from ethos.memory import recall as recalling
from ethos.memory.notes import Memory

CONVERSATIONS, MESSAGES = 1000, 100
QUERIES = {"a rare word": "w9000", "a question": "what did w3 say about w40 w700 w5000?", "the commonest word": "w0"}


def recall(lab: Lab) -> Iterator[Row]:
    """Both run in this process, so that start-up flatters neither."""
    home = lab.folder()
    _fill(home)
    seeker = recalling.Seeker(home, Memory(home / "MEMORY.md", "global"), {}, True, bool, str, Log(home), 0)

    def search(query: str) -> float:
        started = time.perf_counter()
        if recalling.recall(seeker, query, 4000, lambda *_: None) == recalling.NOTHING:
            raise BenchError(f"Nothing was found for {query}.")
        return time.perf_counter() - started

    def scan() -> float:
        started = time.perf_counter()
        list(stored(home / "sessions", "said nowhere"))
        return time.perf_counter() - started

    search("w0")
    for title, query in QUERIES.items():
        found = lab.race({US: partial(search, query), "a whole scan": scan}, 5)
        yield ratio(f"`recall` of {title} in {CONVERSATIONS * MESSAGES:,} messages", found, 0.25, "a whole scan")


def _fill(home: Path) -> None:
    """Words are as unequally common as a language's."""
    chance, words = random.Random(0), [f"w{rank}" for rank in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for _ in range(CONVERSATIONS):
        log = Log(home, home / "sessions")
        log.append(Active("default"))
        for _ in range(MESSAGES // 2):
            asked, answer = (" ".join(chance.choices(words, cum_weights=weights, k=size)) for size in (12, 36))
            spent = Spent("default", "bench/mock", Usage(99, 32))
            log.append(Begin(int(time.time()), "global"), User(asked), spent, Reply((Text(answer),)))
        log.save()
        log.close()
