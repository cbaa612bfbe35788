"""A MEMORY.md: a list of notes that several processes and the user's editor may all be changing."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from hashlib import sha256
from pathlib import Path
from unicodedata import normalize

from msgspec import Struct

from ethos.decoding import Encoding, decode, encoding_of, first_undecoded, legible, line_end, objection, plain_lines
from ethos.errors import EthosError
from ethos.files import locked_folder, write_atomically
from ethos.formats.text_file import refuse_binary, unreadable
from ethos.library.live import Cache, Watch
from ethos.limits import MEMORY_PROMPT_CHARS
from ethos.patterns import pattern
from ethos.text import encodable, one_line

NOTE_CHARS = 8_000
_NOTE_START = pattern(r"(?<![^\r\n])(?=\S)")  # A note is a line and the indented or blank lines under it.
_DATED = pattern(r" \((\d{4}-\d\d-\d\d)(, pinned)?\)(?=\s*\Z)")
# By hand, it may stand anywhere in the note. `/forget` may have put its mark in the date.
_PINNED = pattern(r"(?i)[(\[](?:(?:[\d-]|\[forgotten\])+, *)?pinned[)\]]")


class Edit(Struct, frozen=True):
    before: str  # Digests of the whole file.
    after: str
    added: str
    removed: str


def digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:16]


def undated(note: str) -> str:
    return _DATED.sub(lambda found: " (pinned)" if found[2] else "", note)


class Memory:
    def __init__(self, path: Path, scope: str) -> None:
        self.path = path
        self.scope = scope
        self._cache = Cache()

    def read(self) -> str:
        return self._cache.get("text", self._read)

    def for_prompt(self) -> str:
        """The pinned notes and the newest that fit, after a line that counts the others."""
        text = self.read()
        return self._cache.get("prompt", lambda _: _newest(text), text)

    def notes(self) -> list[str]:
        return _notes(self.read())

    def search(self, query: str, page_chars: int) -> str:
        """The notes that match, the best first. With no query, all of them, and the newest page first."""
        from ethos.memory.words import ranked  # noqa: PLC0415  # SQLite stays off the way to the first prompt.

        paging = re.search(r"\bpage:\s*(\d{1,9})\s*$", query)
        query, page = (query[: paging.start()], max(int(paging[1]), 1)) if paging else (query, 1)
        if not (notes := self.notes()):
            return "The memory is empty."
        found, wanted = notes, query.strip().casefold()
        if wanted:  # Part of a word, or a sign, is not in the index.
            found = ranked(notes, query) or [note for note in reversed(notes) if wanted in note.casefold()]
        if not found:
            return f"None of the {len(notes):,} notes matches. Leave out the query to read them all."
        pages = _best_pages(found, page_chars) if wanted else _pages("".join(found), page_chars)
        if page > len(pages):
            return f"The last page is {len(pages)}."
        if page == len(pages):
            return pages[-1].rstrip()
        following = f"{one_line(query, 500)} page:{page + 1}".strip()
        return f'[Page {page} of {len(pages)}. For more notes, use the query "{following}".]\n{pages[page - 1]}'

    def write(self, content: str, replaces: str = "", pin: bool | None = None) -> Edit:
        """Add a note, or put it in place of the one that holds `replaces`. With no content, that one is removed.

        A note that is there already is not added again. With no `pin`, a corrected note keeps the one it had.
        """
        if len(content) > NOTE_CHARS:
            raise EthosError(f"A note holds at most {NOTE_CHARS:,} characters. Shorten it, or write several.")
        note = _as_note(content)
        if not note and not replaces.strip():
            raise EthosError("The note is empty. Give content, or name a note to remove in `replaces`.")
        with self._locked():
            while True:
                old, text = self._load()
                encoding, end = encoding_of(old), line_end(text)
                index, added = _placed(_split(_shown(text)), note, replaces, pin)
                if index is None and not added:
                    return Edit(same := digest(_shown(text)), same, "", "")
                if index is not None:
                    notes = _split(text)
                    removed, notes[index] = _shown(notes[index]), added.replace("\n", end)
                    new = "".join(notes)
                else:
                    removed, new = "", _ended(text, end) + added.replace("\n", end)
                # Undo has to be able to write the removed note again.
                if why := objection(encoding, text, added + removed):
                    raise EthosError(f"{self.path} was not changed. {why} Ask the user to save it as UTF-8.")
                if removed:
                    done = self._replace(old, encoding.encode(new))
                else:
                    done = self._append(encoding.encode(new[len(text) :], start=False))
                if done:
                    return Edit(digest(_shown(text)), digest(_shown(new)), added, removed)

    def revert(self, added: str, removed: str) -> bool:
        """Take back one write and nothing else. False if its note, or the file's encoding, has changed too much."""
        with self._locked():
            while True:
                old, text = self._load()
                encoding, end, notes = encoding_of(old), line_end(text), _split(text)
                if objection(encoding, text, removed):
                    return False
                if added:
                    places = [index for index, note in enumerate(notes) if _shown(note).strip() == added.strip()]
                    if not places:
                        return False
                    notes[places[-1]] = _ended(removed.replace("\n", end), end)
                elif all(_shown(note).strip() != removed.strip() for note in notes):
                    notes = [_ended(text, end), removed.replace("\n", end)]
                if self._replace(old, encoding.encode("".join(notes))):
                    return True

    def rewrite(self, change: Callable[[str], str]) -> None:
        """Change the file's exact text, in its own encoding."""
        with self._locked():
            while True:
                old, text = self._load()
                if (new := change(text)) == text or self._replace(old, encoding_of(old).encode(new)):
                    return

    def absorb(self, path: Path) -> bool:
        """Move another file's notes to the end of these, and delete it. False if another process just did."""
        other = Memory(path, self.scope)
        if not os.access(path.parent, os.W_OK):  # A copy that stayed would bring back each note that is removed.
            raise EthosError("Its folder is read-only. Move the file yourself.")
        # An older Ethos may still be writing there. One folder cannot be locked twice.
        shared = path.resolve().parent == self.path.resolve().parent
        with self._locked(), nullcontext() if shared else other._locked():
            if not path.exists():
                return False
            write_atomically(self.path, self._joined(other) if self._bytes() else other._bytes(), sync=True)
            path.unlink()
        return True

    def _joined(self, other: Memory) -> bytes:
        """In this file's encoding and line ends, unless only UTF-8 can carry the other's undecodable bytes."""
        (content, text), (other_content, more) = self._load(), other._load()
        for path, raw, decoded in ((self.path, content, text), (other.path, other_content, more)):
            if why := objection(encoding_of(raw), decoded, ""):
                raise EthosError(f"{path}: {why} Save it as UTF-8.")
        end = line_end(text)
        more = plain_lines(more).replace("\n", end)
        if f"{end}{text}".endswith(f"{end}{more}"):  # A move was cut short before it deleted the file.
            return content
        encoding = encoding_of(content) if first_undecoded(more) is None else Encoding("utf-8", marked=False)
        return encoding.encode(_ended(text, end) + more)

    def _read(self, watch: Watch) -> str:
        watch.see(self.path)
        return _shown(self._load()[1])

    def _load(self) -> tuple[bytes, str]:
        """With the exact text, so that the notes that are not touched stay as they were saved."""
        content = self._bytes()
        refuse_binary(self.path, text := decode(content))
        return content, text

    def _bytes(self) -> bytes:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""
        except OSError as error:
            raise unreadable(self.path, error) from None

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            with locked_folder(self.path.resolve().parent):
                yield
        except OSError as error:
            raise EthosError(f"The memory {self.path} could not be written: {error.strerror}.") from None

    # An editor takes no lock, so both ways of writing check for one and say whether to try again.

    def _append(self, addition: bytes) -> bool:
        """Appending cannot overwrite an edit, as replacing the file could."""
        with open(os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab", buffering=0) as file:
            written = file.write(addition)
            if written < len(addition):
                file.truncate(file.tell() - written)
                raise OSError(0, "the disk is full")
            return os.fstat(file.fileno()).st_nlink > 0 or addition in self._bytes()

    def _replace(self, old: bytes, new: bytes) -> bool:
        with open(os.open(self.path, os.O_RDONLY | os.O_CREAT, 0o600), "rb") as file:
            if file.read() != old:
                return False
            write_atomically(self.path, new)
            if late := file.read():  # Appended by hand to the file that has just been replaced.
                self._append(late)
        return True


def _shown(text: str) -> str:
    return plain_lines(legible(text))


def _ended(text: str, end: str) -> str:
    return text if not text or text.endswith(("\n", "\r")) else text + end


def _notes(text: str) -> list[str]:
    return [note for note in _split(text) if note.strip()]


def _split(text: str) -> list[str]:
    return _NOTE_START.split(text)


def _as_note(content: str) -> str:
    lines = encodable(content).strip().removeprefix("- ").splitlines()
    return "- " + "\n  ".join(line.rstrip() for line in lines if line.strip()) + "\n" if lines else ""


def _gist(note: str, stamped: bool = True) -> str:
    """What a note says, without its date, its pin or its layout."""
    words = normalize("NFC", _PINNED.sub("", _DATED.sub("", note) if stamped else note)).casefold().split()
    return " ".join(words).removeprefix("- ")


def _placed(notes: list[str], note: str, replaces: str, pin: bool | None) -> tuple[int | None, str]:
    """Which note goes, if any, and what is written."""
    index, today = _only_match(notes, replaces) if replaces.strip() else None, time.strftime("%Y-%m-%d")
    if _has_own_date(note, notes, index, today):
        note = f"{note.rstrip()} ({today})\n"
    gist = _gist(note)
    twin = next((at for at, other in enumerate(notes) if at != index and gist and _gist(other) == gist), None)
    if twin is not None:
        if index is not None or pin is None or pin == bool(_PINNED.search(notes[twin])):
            return index, ""
        index = twin
    if pin is None:
        pin = index is not None and bool(_PINNED.search(notes[index]))
    return index, note and f"{_DATED.sub('', note).rstrip()} ({today}{', pinned' * pin})\n"


def _has_own_date(note: str, notes: list[str], replaced: int | None, today: str) -> bool:
    """Whether it ends in a date that is part of the fact, as an appointment's is, and not a copy of a stamp."""
    if not (found := _DATED.search(note)) or found[2] or found[1] == today:
        return False
    gist, stamps = _gist(note), enumerate(map(_DATED.search, notes))
    return not any(at == replaced or _gist(notes[at]) == gist for at, stamp in stamps if stamp and stamp[1] == found[1])


def _only_match(notes: list[str], wanted: str) -> int:
    gists = [_gist(note) for note in notes]
    dated = _gist(wanted, stamped=False)  # The date that it ends in may be the note's own, and no stamp.
    wanted = dated if dated and any(dated in text for text in gists) else _gist(wanted) or wanted
    found = {index: text for index, text in enumerate(gists) if wanted in text}
    # The whole text of a note names it, even if a longer note contains it or the same note is there twice.
    if exact := [index for index, text in found.items() if text == wanted]:
        return exact[-1]
    if not found:
        raise EthosError("No note holds the text in `replaces`. Quote part of one exactly, or leave it out to add one.")
    if len(found) > 1:
        shown = "\n".join(one_line(notes[index]) for index in list(found)[:5])
        raise EthosError(f"{len(found):,} notes hold the text in `replaces`. Quote more of the one you mean:\n{shown}")
    return next(iter(found))


def _tail(text: str, end: int, size: int) -> int:
    """Where the notes start that fit in `size` characters before `end`. One that is too long alone is cut."""
    if end <= size:
        return 0
    start = _NOTE_START.search(text, end - size, end)
    return start.start() if start else end - size


def _pages(text: str, size: int) -> list[str]:
    pages, end = [], len(text)
    while end:
        start = _tail(text, end, size)
        pages.append(text[start:end])
        end = start
    return pages


def _best_pages(notes: list[str], size: int) -> list[str]:
    pages = [""]
    for note in notes:
        whole = _ended(note, "\n")
        for piece in (whole[start : start + size] for start in range(0, len(whole), size)):
            pages += [""] * (len(pages[-1]) + len(piece) > size)
            pages[-1] += piece
    return pages


def _newest(text: str) -> str:
    if len(text) <= MEMORY_PROMPT_CHARS:
        return text.strip()
    notes = _notes(text)
    pinned = "".join(_ended(note, "\n") for note in notes if _PINNED.search(note))
    rest = "".join(note for note in notes if not _PINNED.search(note))
    cut = _tail(pinned, len(pinned), MEMORY_PROMPT_CHARS)
    start = _tail(rest, len(rest), MEMORY_PROMPT_CHARS - len(pinned) + cut)
    older = len(_notes(rest[:start])) + len(_notes(pinned[:cut]))
    too = ", pinned ones among them," if cut else ""
    shown = (pinned[cut:] + rest[start:]).rstrip()
    return f"[{older:,} older notes{too} are not shown here. memory_read finds them.]\n{shown}"
