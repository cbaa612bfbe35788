"""Reading the keys and values of a source, however they are spelled."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from ethos.formats.nodes import fold


class SourceKeys:
    """A source's keys in any case and spelling. What nobody takes is reported as dropped.

    A key can be repeated. One that sets rights is read with `each`, so that the strictest value holds.
    """

    def __init__(self, values: Mapping[Any, Any]) -> None:
        self._values: dict[str, tuple[str, list[Any]]] = {}
        for key, value in values.items():
            self._values.setdefault(_key(key), (str(key), []))[1].append(value)
        self._taken: set[str] = set()

    def __contains__(self, key: str) -> bool:
        return _key(key) in self._values

    def peek(self, key: str) -> Any:
        return self.peek_each(key)[0] if key in self else None

    def peek_each(self, key: str) -> list[Any]:
        return self._values.get(_key(key), (key, []))[1]

    def take(self, key: str) -> Any:
        self._taken.add(_key(key))
        return self.peek(key)

    def each(self, *keys: str) -> list[Any]:
        """Every value under each of these spellings."""
        self._taken.update(map(_key, keys))
        return [value for key in keys for value in self.peek_each(key)]

    def text(self, key: str) -> str:
        return as_text(self.take(key)).strip()

    def rest(self) -> tuple[str, ...]:
        return tuple(written for key, (written, _) in self._values.items() if key not in self._taken)


def plain(word: object) -> str:
    return fold(str(word).strip())


_key = lru_cache(maxsize=1024)(plain)  # The same few keys are looked up in every file.


def as_text(value: object) -> str:
    """Prose that YAML took for a list or a mapping, such as `[draft]`, is still prose."""
    if isinstance(value, list):
        return "\n".join(map(as_text, value))
    if isinstance(value, dict):
        return "\n".join(f"{key}: {as_text(item)}" for key, item in value.items())
    return "" if value is None else str(value)


def is_true(value: object) -> bool:
    return plain(value) in ("true", "yes", "on")


def is_false(value: object) -> bool:
    return plain(as_text(value)) in ("false", "no", "off", "none", "")
