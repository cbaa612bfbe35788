"""What is said in a conversation, in a form that belongs to no provider. These are stored in the log as they stand."""

import re
from typing import Any

from msgspec import Struct

MEMORY_TOOLS = ("memory_read", "memory_write", "recall")  # Their calls and results stay in their memory scope.


class Tagged(Struct, frozen=True, omit_defaults=True, tag=str.lower):
    """Stored as JSON, with its class name in `type`. Renaming a subclass or a field changes the log's format."""


class Record(Tagged, frozen=True, kw_only=True):
    """One line of the log. Records refer to each other by id, which neither undo nor a damaged line can shift."""

    id: int = 0  # Given by the log. Each is higher than all before it.


class Image(Struct, frozen=True):
    media_type: str
    base64: str


class Text(Tagged, frozen=True):
    text: str
    phase: str = ""  # The Responses API labels text as commentary or answer, and wants the label back.


class Call(Tagged, frozen=True):
    id: str  # Unique in the conversation, and nine letters or digits, which every API accepts.
    name: str
    arguments: dict[str, Any]
    problem: str = ""  # Why the arguments could not be read. Such a call is answered, never run.


class Reasoning(Tagged, frozen=True):
    """A provider's own item, sent back unchanged to the model that wrote it and to no other."""

    item: dict[str, Any]


class Usage(Struct, frozen=True, omit_defaults=True):
    """Tokens. `input` counts all of the prompt, including what was read from or written to the cache."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    dollars: float | None = None  # What the server says that it charged.


class User(Record, frozen=True):
    text: str
    images: tuple[Image, ...] = ()
    typed: str | None = None  # The user's own part of the text, if piped input follows it.


class Reply(Record, frozen=True):
    parts: tuple[Text | Call | Reasoning, ...]

    @property
    def text(self) -> str:
        return "\n\n".join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def calls(self) -> list[Call]:
        return [part for part in self.parts if isinstance(part, Call)]


class Result(Record, frozen=True):
    call: str
    tool: str
    text: str
    failed: bool = False
    images: tuple[Image, ...] = ()


Message = User | Reply | Result


class Change(Struct, frozen=True):
    """What became of one path. The two versions are the labels of `undo/versions.py`."""

    path: str  # The log is UTF-8 and a name need not be, so its other bytes are escaped with NUL, which no name holds.
    before: str
    after: str

    @classmethod
    def of(cls, file: str, before: str, after: str) -> Change:
        return cls(re.sub("[\ud800-\udfff]", lambda found: f"\0{ord(found[0]):x}", file), before, after)

    @property
    def file(self) -> str:
        return re.sub("\0(.{4})", lambda found: chr(int(found[1], 16)), self.path) if "\0" in self.path else self.path
