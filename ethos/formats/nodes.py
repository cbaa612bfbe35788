"""A value that knows where it was written, so that whatever is wrong with it can name the file and the line."""

import re
from collections.abc import Iterable, Mapping

from msgspec import Struct

from ethos.errors import FileError, suggest
from ethos.text import one_line

NESTING_DEPTH = 32
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def fold(word: str) -> str:
    """The form in which `memoryScope`, `memory_scope` and `Memory-Scope` are one word."""
    return word.lower().replace("_", "").replace("-", "").replace(" ", "")


class Node(Struct, frozen=True):
    """Scalars stay text until their field says what they are, so `name: No` is a name and not a boolean."""

    value: str | list[Node] | dict[str, Node] | None
    path: str
    line: int | None = None
    key: str = "This file"

    @classmethod
    def of(cls, data: object, source: str, key: str = "The definition", depth: int = 0) -> Node:
        """Plain Python data as if a file had said it."""
        if depth > NESTING_DEPTH:
            raise FileError(source, None, f"Values are nested more than {NESTING_DEPTH} deep.")
        if isinstance(data, Mapping):
            entries = {str(name): cls.of(item, source, str(name), depth + 1) for name, item in data.items()}
            return cls(entries, source, None, key)
        if isinstance(data, list | tuple | set | frozenset):
            return cls([cls.of(item, source, key, depth + 1) for item in data], source, None, key)
        return cls(None if data is None else str(data), source, None, key)

    def holding(self, value: str | list[Node] | dict[str, Node] | None) -> Node:
        return Node(value, self.path, self.line, self.key)

    def error(self, problem: str) -> FileError:
        return FileError(self.path, self.line, problem)

    def text(self) -> str:
        if isinstance(self.value, list | dict):
            raise self.error(f"{self.key} must be text. Put it in quotes if it holds a colon or a bracket.")
        return (self.value or "").strip()

    def as_flag(self) -> bool | None:
        return _FLAGS.get(self.value.strip().lower()) if isinstance(self.value, str) else None

    def flag(self) -> bool:
        if (flag := self.as_flag()) is None:
            raise self.error(f"{self.key} must be true or false.")
        return flag

    def count(self) -> int:
        digits = self.text().replace("_", "")
        if not (digits.isdecimal() and len(digits) < 12 and int(digits) > 0):
            raise self.error(f"{self.key} must be a whole number, 1 or more, in digits only.")
        return int(digits)

    def choice(self, choices: Iterable[str]) -> str:
        known, given = {fold(choice): choice for choice in choices}, self.text()
        if fold(given) not in known:
            given = one_line(given, 60)
            raise self.error(f"{self.key} cannot be '{given}'.{suggest(given, known.values())}")
        return known[fold(given)]

    def items(self) -> list[Node]:
        """A list. One value stands for a list of one, and nothing for an empty one."""
        if isinstance(self.value, dict):
            raise self.error(f"{self.key} must be a list, such as [one, two].")
        return self.value if isinstance(self.value, list) else [self] if self.value else []

    def words(self) -> list[Node]:
        """A list of names, which may also be written `one, two`."""
        return [item.holding(word) for item in self.items() for word in item.text().replace(",", " ").split()]

    def entries(self, most: int | None = None) -> dict[str, Node]:
        """A mapping whose keys the user chooses."""
        if isinstance(self.value, str | list):
            raise self.error(f"{self.key} must hold `key: value` lines. Check the indentation and the colons.")
        if most and len(self.value or ()) > most:
            raise self.error(f"{self.key} is over the limit of {most} entries.")
        return self.value or {}

    def fields(self, keys: Iterable[str]) -> Fields:
        """A mapping with these keys only, in any letter case or spelling, given back under their proper names."""
        known = {fold(key): key for key in keys}
        found = Fields()
        for written, node in self.entries().items():
            if (key := known.get(fold(written))) is None:
                word = one_line(written.partition(":")[0], 40)  # What follows a colon may be an API key.
                raise node.error(f"Unknown key '{word}'.{suggest(word, known.values())}")
            if key in found:
                raise node.error(f"{key} is set twice. Keep one.")
            found[key] = node
        return found


class Fields(dict[str, Node]):
    def text(self, key: str) -> str:
        return self[key].text() if key in self else ""

    def url(self, key: str) -> str:
        """An empty base URL would mean the provider's own server, which the user meant to avoid."""
        if key in self and not re.fullmatch(r"(?i)https?://[^\s/]\S*", self.text(key)):
            raise self[key].error(f"{key} must be a URL that starts with http:// or https://.")
        return self.text(key)

    def flag(self, key: str) -> bool | None:
        return self[key].flag() if key in self else None

    def count(self, key: str) -> int | None:
        return self[key].count() if key in self else None

    def words(self, key: str) -> list[Node]:
        return self[key].words() if key in self else []

    def entries(self, key: str) -> dict[str, Node]:
        return self[key].entries() if key in self else {}

    def is_off(self) -> bool | None:
        """What `disabled` and `enabled` say together. None if neither is there."""
        disabled, enabled = self.flag("disabled"), self.flag("enabled")
        return None if disabled is None and enabled is None else disabled is True or enabled is False
