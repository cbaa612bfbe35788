"""Giving a personality's part of the stored conversations to another id.

The logs themselves change. A table of old names would have to be read by all that compares scopes, and would need
dates to tell the old personality from a later one of its name.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ethos.errors import FileError
from ethos.history.archive import logs
from ethos.history.entries import Active, Begin, Entry, HandedOver, Noted, Setup, Spent, Told, private_scope
from ethos.history.log import decoder, read_stored, rewrite_stored


def ids_with_talk(folder: Path) -> set[str]:
    """Those under whose private scope something was said."""
    scope = re.compile(rb'"scope": ?"personality:([^"]+)"')
    return {id.decode(errors="replace") for _, content in _contents(folder) for id in scope.findall(content)}


def logs_naming(folder: Path, id: str) -> list[Path]:
    return [path for path, content in _contents(folder) if _renamed(id, f"{id}-", content) != content]


def rename_in(paths: Iterable[Path], old: str, new: str) -> None:
    for path in paths:
        rewrite_stored(path, partial(_renamed, old, new))


def _contents(folder: Path) -> Iterator[tuple[Path, bytes]]:
    for path in map(Path, logs(folder)):
        with suppress(FileError):  # What is no conversation can be neither resumed nor recalled.
            yield path, read_stored(path, path.read_bytes())


def _renamed(old: str, new: str, content: bytes) -> bytes:
    lines, word = content.split(b"\n"), old.encode()
    for at, line in enumerate(lines):
        with suppress(ValueError):  # A damaged line stays as it is.
            if word in line and (changed := _entry(entry := decoder.decode(line), old, new)) != entry:
                lines[at] = msgspec.json.encode(changed)
    return b"\n".join(lines)


def _entry(entry: Entry, old: str, new: str) -> Entry:
    def label(text: str) -> str:
        id, slash, mode = text.partition("/")
        return new + slash + mode if id == old else text

    def scope(text: str) -> str:
        return private_scope(new) if text == private_scope(old) else text

    if isinstance(entry, (Active, Told, Spent)):
        return replace(entry, personality=label(entry.personality))
    if isinstance(entry, HandedOver):
        before = replace(entry.before, personality=label(entry.before.personality))
        return replace(entry, before=before, to=label(entry.to))
    if isinstance(entry, Begin):
        return replace(entry, scope=scope(entry.scope), borrowed=label(entry.borrowed))
    if isinstance(entry, Setup):
        return replace(entry, scope=scope(entry.scope))
    if isinstance(entry, Noted) and entry.scope == private_scope(old):
        return replace(entry, scope=private_scope(new), path=f"memory/{new}/MEMORY.md")
    return entry
