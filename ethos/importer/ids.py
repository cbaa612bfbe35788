"""The ids that a persona can take when another has its own."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, count
from pathlib import Path

from ethos.importer.draft import make_id
from ethos.importer.strays import PERSONA_FOLDER
from ethos.personality.model import BUILTIN_WORKERS
from ethos.places import BUILTIN_PERSONALITIES

_NAME_BYTES = 255
_SAY_NOTHING = {"claude", "opencode", "roo", "github", "config", "plugins", "categories", "src", "soul", "roomodes"}


def reserved_ids() -> frozenset[str]:
    """A folder with a built-in's id would extend it. `list` is a word of `/personality`."""
    return frozenset((*(folder.name for folder in BUILTIN_PERSONALITIES.glob("*")), *BUILTIN_WORKERS, "list"))


def choices(wishes: Sequence[str], sources: Sequence[Path]) -> Iterator[Iterator[str]]:
    """For each source its ids, the best first and without end."""
    rivals = defaultdict(list)
    for wish, source in zip(wishes, sources, strict=True):
        rivals[wish].append(source)
    shared = {wish: len(Path(os.path.commonpath(paths)).parts) for wish, paths in rivals.items()}
    numbers = {wish: count(2) for wish in rivals}  # One for all rivals, or each would count from the start.
    for wish, source in zip(wishes, sources, strict=True):
        yield _choices(wish, source, shared[wish], numbers[wish])


def stems(id: str) -> set[str]:
    """Each id that this one could have been made from, itself included."""
    return set(accumulate(id.split("-"), "{}-{}".format))


def _choices(wish: str, source: Path, shared: int, numbers: Iterator[int]) -> Iterator[str]:
    """What tells the source from its rivals comes first: the part of its path after the `shared` ones."""
    yield wish
    folders = source.parent.parts
    own_file = [source.stem] if shared < len(source.parts) else []
    for name in (*reversed(folders[shared:]), *own_file, *reversed(folders[1:shared][-3:])):
        words = [word for word in re.split(r"[-_.]", make_id(name)) if _says_something(word, wish)]
        ids = (f"{wish}-{ending}" for ending in (*words, "-".join(words)) if ending)
        yield from (id for id in ids if len(os.fsencode(id)) <= _NAME_BYTES)
    for number in numbers:
        yield f"{wish}-{number}"


def _says_something(word: str, wish: str) -> bool:
    return not (word.isdigit() or word in _SAY_NOTHING or word in wish.split("-") or PERSONA_FOLDER.fullmatch(word))
