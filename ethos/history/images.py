"""Which images to leave out when a server refuses one of them, or so many. The log remembers, so requests only grow."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice

from ethos.history.entries import Entry, LeftOut, Summary, after, last_index, newest
from ethos.history.messages import Reply, Result, User

MOST_GUESSES = 10

Place = tuple[int, int]  # The id of a message, and the position of an image in it.


def ways_to_leave_out(entries: Sequence[Entry], too_many: bool) -> Iterator[LeftOut]:
    """Each is to be tried if the one before it was refused too. The last leaves out every image."""
    before = (newest(entries, LeftOut) or LeftOut((), 0)).images
    sizes = {place: size for place, size in _images(entries) if place not in before}
    answered = entries[at].id if (at := last_index(entries, Reply)) >= 0 else 0
    choices = _oldest(list(sizes)) if too_many else _suspects(sizes, answered)
    return (LeftOut((*before, *choice), min(choice)[0]) for choice in dict.fromkeys(choices) if choice)


def _images(entries: Sequence[Entry]) -> Iterator[tuple[Place, int]]:
    summary = newest(entries, Summary)
    for entry in entries[after(entries, summary.through) if summary else 0 :]:
        if isinstance(entry, (User, Result)):
            yield from (((entry.id, at), len(image.base64)) for at, image in enumerate(entry.images))


def _oldest(places: list[Place]) -> Iterator[tuple[Place, ...]]:
    """Half at a time, since each change costs the cache and the next image should fit too."""
    kept = len(places)
    while kept:
        kept //= 2
        yield tuple(places[: len(places) - kept])


def _suspects(sizes: dict[Place, int], answered: int) -> Iterator[tuple[Place, ...]]:
    """Few servers say which image it was. Likeliest is a large one that no model has taken yet."""
    new = [place for place in sizes if place[0] > answered] or list(sizes)
    new.sort(key=lambda place: -sizes[place])
    yield from islice((some for count in range(1, len(new)) for some in combinations(new, count)), MOST_GUESSES)
    yield tuple(new)
    if old := [place for place in sizes if place not in new]:  # Another model may have taken them.
        yield from ((place,) for place in sorted(old, key=lambda place: -sizes[place])[:MOST_GUESSES])
        yield tuple(sizes)
