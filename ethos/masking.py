"""Hiding secrets. All that is on its way to a model, a log, the screen or another program passes through here."""

import os
import re
from collections.abc import Callable, Collection

from msgspec import Struct

from ethos.text import Pieces, encodable

KEY_MARK = "[provider key]"
KEY_FRAGMENT = 20  # Longer than the prefix that all of a provider's keys share.
SHORTEST_SECRET = 8  # Anything shorter is a dummy, and hiding it would mangle ordinary text.
SHORTEST_IN_VARIABLE = 12  # A dummy such as lm-studio can stand in PATH.


class Mask(Struct, frozen=True):
    keys: tuple[str, ...] = ()  # Longest first, so that replacing them in order leaves no part of one.
    variables: frozenset[str] = frozenset()

    @classmethod
    def of(cls, variables: frozenset[str], values: frozenset[str] = frozenset()) -> "Mask":
        keys = {value.strip() for value in (*values, *(os.environ.get(name, "") for name in variables))}
        return cls(
            tuple(sorted((key for key in keys if len(key) >= SHORTEST_SECRET), key=len, reverse=True)), variables
        )

    def hide(self, text: str) -> str:
        for key in self.keys:
            text = text.replace(key, KEY_MARK)
            # Output that was cut to size may hold most of a key.
            head, tail = key[:KEY_FRAGMENT], key[-KEY_FRAGMENT:]
            if head in text or tail in text:
                rest = rf"[\w-]{{0,{len(key) - len(head)}}}"
                text = re.sub(f"{re.escape(head)}{rest}|{rest}{re.escape(tail)}", KEY_MARK, text)
        return encodable(text)

    def finds(self, text: str) -> bool:
        return self.hide(text) != encodable(text)

    def stream(self, write: Callable[[str], None]) -> Pieces:
        return Pieces(
            self.hide, lambda text: min((_unfinished(text, key) for key in self.keys), default=len(text)), write
        )

    def would_overwrite(self, before: str, after: str) -> bool:
        """Whether a file's new text has a mask where its old text had a real value."""
        return after.count(KEY_MARK) > before.count(KEY_MARK) and self.finds(before)

    def sandbox_environment(self, allowed: Collection[str], network: bool) -> dict[str, str]:
        return self.environment()

    def environment(self) -> dict[str, str]:
        """The user's environment, less the keys under any name."""
        keys = [key for key in self.keys if len(key) >= SHORTEST_IN_VARIABLE]
        return {
            name: value
            for name, value in os.environ.items()
            if name not in self.variables and not any(key in value for key in keys)
        }


def _unfinished(text: str, key: str) -> int:
    """Where an end of the text starts that could grow into the key. The text's length if there is none."""
    whole = text.rfind(key)
    at = max(len(text) - len(key), whole + len(key) if whole >= 0 else 0)
    while (at := text.find(key[0], at)) >= 0 and not key.startswith(text[at:]):
        at += 1
    return at if at >= 0 else len(text)
