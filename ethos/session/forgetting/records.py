"""Taking a phrase out of one scope's part of a log. Nothing here touches a file."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ethos.history.entries import NO_TURN, Begin, Changed, Entry, Mail, Noted, Notice, Seen, Setup, Summary
from ethos.history.log import decoder, read_entry
from ethos.history.messages import Reasoning, Reply, Result
from ethos.history.view import NO_REPLY
from ethos.sandbox.output import split_note
from ethos.session.forgetting.phrase import Phrase

# The fields that hold words, in whichever record. All others are ids, names, digests and paths, which must stay.
WORDS = frozenset((
    "text", "typed", "quoted", "notice", "memory", "added", "removed", "uncovered",
    "parts", "arguments", "problem", "item",
))  # fmt: skip


class Erased(Struct):
    content: bytes
    records: int = 0  # In how many of this scope's it stood.
    example: str = ""  # The text of one of them.
    in_other_scopes: bool = False
    in_paths: bool = False


def erase_log(content: bytes, phrase: Phrase, scope: str, is_open: bool = False) -> Erased:
    lines, erased = content.split(b"\n"), Erased(content)
    entries = [read_entry(line) for line in lines]
    scopes = _scopes(entries, scope if is_open else None)
    letters = set[int]()
    for at, (line, entry) in enumerate(zip(lines, entries, strict=True)):
        if not phrase.may_be_in(line):
            continue
        erased.in_paths |= any(map(phrase.is_in, _paths(entry)))
        if entry is None:
            lines[at] = phrase.erase(line.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        elif (clean := erase_record(entry, phrase)) != entry:
            lines[at] = msgspec.json.encode(clean)
        if lines[at] == line:
            continue
        # These two repeat what came before them, under whichever scope they were written.
        derived = (type(entry) is Summary and erased.records) or (type(entry) is Notice and entry.mail in letters)
        if scopes[at] != scope and not derived:
            lines[at], erased.in_other_scopes = line, True
            continue
        erased.records += 1
        erased.example = erased.example or next(filter(phrase.is_in, [getattr(entry, "text", "")]), "")
        letters |= {entry.id} if type(entry) is Mail else set()
    if erased.records:
        _unsign(lines, entries, [one == scope for one in scopes])
        erased.content = b"\n".join(lines)
    return erased


def erase_record[S: Struct](record: S, phrase: Phrase) -> S:
    if isinstance(record, Result):
        text, note = split_note(record.text)
        return replace(record, text=phrase.erase(text) + note)
    fields = WORDS.intersection(record.__struct_fields__)
    return replace(record, **{name: _erase(getattr(record, name), phrase) for name in fields})


def _erase(value: Any, phrase: Phrase, nested: bool = False) -> Any:
    if isinstance(value, Struct):
        return erase_record(value, phrase)
    if isinstance(value, dict):  # The outermost keys are a tool's parameters.
        return {phrase.erase(key) if nested else key: _erase(one, phrase, True) for key, one in value.items()}
    if isinstance(value, (list, tuple)):
        return type(value)(_erase(one, phrase, nested) for one in value)
    if type(value) in (int, float) and phrase.is_in(str(value)):
        value = str(value)
    return phrase.erase(value) if isinstance(value, str) else value


def _unsign(lines: list[bytes], entries: Sequence[Entry | None], own: Sequence[bool]) -> None:
    """Reasoning may hold the phrase encrypted, so this scope's goes. That of others is signed over what has changed,
    and stays unsent once no Setup matches a request, however far the conversation is undone."""
    for at, entry in enumerate(entries):
        if type(entry) is Setup and entry.prefix:
            lines[at] = msgspec.json.encode(replace(decoder.decode(lines[at]), prefix=""))
        elif type(entry) is Reply and own[at] and Reasoning in map(type, entry.parts):
            reply = msgspec.json.decode(lines[at], type=Reply)
            parts = tuple(part for part in reply.parts if type(part) is not Reasoning)
            lines[at] = msgspec.json.encode(replace(reply, parts=parts or NO_REPLY.parts))


def _scopes(entries: Sequence[Entry | None], next_turn: str | None) -> list[str | None]:
    """Whose each line is. A damaged one may have changed the scope, so what follows it is nobody's."""
    scopes: list[str | None] = []
    current: str | None = None
    turns, unread = dict[int, str](), list[int]()
    for at, entry in enumerate(entries):
        if isinstance(entry, (Begin, Setup)):
            current = entry.scope
        if type(entry) is Begin:
            turns[entry.id] = entry.scope
            while unread:
                scopes[unread.pop()] = current
        if type(entry) is Noted:
            scopes.append(entry.scope)
        elif isinstance(entry, (Mail, Changed)):
            scopes.append(turns.get(entry.job or NO_TURN, current))
            if type(entry) is Mail and entry.job == NO_TURN:  # `!command` output belongs to the turn that reads it.
                unread.append(at)
        else:
            scopes.append(current)
        current = current if entry else None
    for at in unread if next_turn is not None else ():
        scopes[at] = next_turn
    return scopes


def _paths(entry: Entry | None) -> Iterator[str]:
    if type(entry) is Seen:
        yield entry.path
    elif type(entry) is Changed:
        yield from (change.path for change in (*entry.changes, *entry.doubtful))
