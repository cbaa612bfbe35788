"""Values that follow their files: each is built again only when something that it looked at has changed."""

import os
import time
from collections.abc import Callable, Hashable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from msgspec import Struct

from ethos.errors import EthosError, FileError, attempt
from ethos.files import Stamp, stamp
from ethos.formats.text_file import read_text, unreadable
from ethos.limits import DATA_FILE_BYTES

# File times move in ticks, so a file this young could change again and keep its stamp.
_TICK_NS = 20_000_000
_SET_ASIDE = ("~", "#", ".bak", ".orig", ".old", ".off", ".disabled", ".example", ".swp", ".tmp", "__pycache__")


class Watch:
    """Looks at files for one value, and remembers how they were."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self.stamps: dict[str, Stamp] = {}
        self.parts: set[Watch] = set()  # Those of the cached values that this one is made from.
        self.settled = True
        self.checked: dict[Watch, bool] | None = None  # While the cache builds with it: which are unchanged.

    def see(self, path: Path | str) -> Stamp:
        """Call it before reading, so that a change made during the read is noticed next time."""
        seen = self.stamps.setdefault(os.fspath(path), stamp(path))
        if seen and abs(time.time_ns() - seen[1]) < _TICK_NS:
            self.settled = False
        return seen

    def read(self, path: Path, limit: int = DATA_FILE_BYTES) -> str:
        self.see(path)
        return read_text(path, limit)

    def entries(self, folder: Path | str) -> list[os.DirEntry[str]]:
        """A missing folder is empty. One that is there and cannot be read is an error, for it may hold limits."""
        if not self.see(folder):
            self.see(os.path.dirname(folder))  # A dangling link has no stamp, but making one changes its parent's.
        try:
            with os.scandir(folder) as found:
                return list(found)
        except OSError as error:
            absent = isinstance(error, FileNotFoundError) and not os.path.islink(folder)
            if absent or isinstance(error, NotADirectoryError):
                return []
            raise unreadable(folder, error) from None

    def names(self, folder: Path) -> list[str]:
        """What is in a folder, sorted, less hidden files and those that an editor or the user set aside."""
        names = (entry.name for entry in self.entries(folder))
        return sorted(name for name in names if name[0] != "." and not name.lower().endswith(_SET_ASIDE))

    def get[T](self, key: Hashable, build: Callable[[Watch], T], *inputs: object) -> T:
        """Another cached value, whose files become this one's too."""
        return self._cache.get(key, build, *inputs, within=self)


class _Entry(Struct):
    watch: Watch
    inputs: tuple[object, ...]
    value: Any


class Cache:
    def __init__(self) -> None:
        self._entries: dict[Hashable, _Entry] = {}

    def get[T](self, key: Hashable, build: Callable[[Watch], T], *inputs: object, within: Watch | None = None) -> T:
        """The very same object for as long as it would be equal. An error is kept, and raised, in the same way."""
        entry = self._entries.get(key)
        # What a thousand values are all made from is checked once for the lot, and not once for each.
        checked = within.checked if within and within.checked is not None else {}
        if entry is None or entry.inputs != inputs or not _unchanged(entry.watch, checked):
            watch = Watch(self)
            watch.checked = checked
            value = attempt(build, watch)
            watch.checked, checked[watch] = None, True
            entry = _Entry(watch, inputs, entry.value if entry and _same(entry.value, value) else value)
            self._entries[key] = entry
        if within:
            within.parts.add(entry.watch)
        if isinstance(entry.value, EthosError):
            raise entry.value.with_traceback(None)
        result: T = entry.value
        return result


def find_file(folder: Path, names: list[str], wanted: str) -> Path | None:
    """The one of `names` that is `wanted`, in any letter case and with .yml for .yaml."""
    found = [name for name in names if name.lower() in (wanted.lower(), wanted.replace(".yaml", ".yml"))]
    if len(found) > 1:
        raise FileError(folder / found[1], None, f"{found[0]} is in the same folder. Keep one.")
    return folder / found[0] if found else None


def refuse_lookalikes(folder: Path, names: list[str], missing: str) -> None:
    """A misnamed file would be passed over, and the wider one of a lower layer would apply in its place."""
    wanted, _, kind = missing.lower().partition(".")
    for name in names:
        stem, _, suffix = name.lower().strip().partition(".")
        alike = (suffix == "md") == (kind == "md") and get_close_matches(stem, [wanted], cutoff=0.72)
        if (stem == wanted or alike) and not (folder / name).is_dir():
            raise FileError(folder / name, None, f"Ethos does not read this file. Did you mean {missing}?")


def _unchanged(watch: Watch, checked: dict[Watch, bool]) -> bool:
    if watch not in checked:
        own = watch.settled and all(stamp(path) == seen for path, seen in watch.stamps.items())
        checked[watch] = own and all(_unchanged(part, checked) for part in watch.parts)
    return checked[watch]


def _same(old: object, new: object) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return list(old) == list(new) and all(_same(old[key], new[key]) for key in old)
    return str(old) == str(new) if isinstance(old, EthosError) and isinstance(new, EthosError) else old == new
