"""Conversations, notes and knowledge, cut into the passages that a search returns."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from msgspec import Struct

from ethos.documents import is_document, read_document
from ethos.formats.text_file import read_text
from ethos.history.entries import Entry
from ethos.history.quoting import unquote
from ethos.history.talk import talk
from ethos.memory.notes import Memory

PASSAGE_CHARS = 700
KNOWLEDGE_BYTES = 16 * 1024 * 1024  # Of one text file.
Hide = Callable[[str], str]


class Circle(Struct, frozen=True, array_like=True):
    """What decides who may find a passage: the file of notes or knowledge that it is in, or where it was said."""

    file: str = ""
    scope: str = ""  # As the log names it.
    workspace: str = ""
    local: bool = False


class Passage(Struct, frozen=True, array_like=True):
    label: str  # Who spoke, or its place in a file.
    text: str
    day: str = ""


class Run(Struct, frozen=True):
    """Passages that follow each other in one circle. Only these lend each other their words."""

    circle: Circle
    passages: list[Passage]
    connected: bool = True  # Notes have nothing to do with their neighbours.


def of_conversation(workspace: str, entries: Sequence[Entry], hide: Hide) -> Iterator[Run]:
    said = talk(entries)
    for circle, group in groupby(said, lambda one: Circle("", one.scope, one.workspace or workspace, one.local)):
        passages = []
        for one in group:
            day = time.strftime("%Y-%m-%d", time.localtime(one.time)) if one.time else ""
            label, text = ("User:", one.text) if one.by_user else ("AI:", unquote(one.text))
            passages += [Passage(label, piece, day) for piece in _pieces(text, hide)]
        yield Run(circle, passages)


def of_notes(memory: Memory, hide: Hide) -> list[Run]:
    notes = (re.sub(r"^[-*]\s", "", note) for note in memory.notes())
    passages = [Passage("-", piece) for note in notes for piece in _pieces(note, hide)]
    return [Run(Circle(str(memory.path)), passages, connected=False)]


def of_knowledge(path: Path, hide: Hide) -> list[Run]:
    """The passages are numbered, so that the model can read on from one."""
    with path.open("rb") as file:
        head = file.read(16)
    if is_document(path, head):
        parts = [(part.label, part.text) for part in read_document(path)]
    else:
        parts = [("", read_text(path, KNOWLEDGE_BYTES))]
    pieces = [(label, piece) for label, text in parts for piece in _pieces(text, hide)]
    passages = [Passage(f"#{at}{label and f', {label}'}:", piece) for at, (label, piece) in enumerate(pieces, 1)]
    return [Run(Circle(str(path)), passages)]


def _pieces(text: str, hide: Hide) -> Iterator[str]:
    """Cut at the largest joint in reach. Half a secret would not be recognised later, so they are hidden first."""
    text, start = hide(text) if len(text) > PASSAGE_CHARS else text, 0
    while start < len(text):
        end = start + PASSAGE_CHARS
        if end < len(text):
            joints = (text.rfind(joint, start + PASSAGE_CHARS // 3, end) for joint in ("\n\n", "\n", ". ", "。", " "))
            end = next((at + 1 for at in joints if at >= 0), end)
        if piece := text[start:end].strip():
            yield piece
        start = end
