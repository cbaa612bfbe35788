"""Where a phrase stands, and how to remove it from there."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct


class Finding(Struct, frozen=True):
    place: str
    count: int
    unit: str
    example: str
    erase: Callable[[], None]


class Findings(Struct):
    own: list[Finding] = []
    remains: list[str] = []  # The places that `/forget` does not edit.
    logs: list[Path] = []  # The stored conversations among `own`, which no other process may have open.
