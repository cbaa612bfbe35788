"""The files around a `SOUL.md`: `IDENTITY.md`, and those that become its knowledge."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct

from ethos.errors import FileError
from ethos.files import entries
from ethos.formats.text_file import read_text
from ethos.importer import markdown, strays
from ethos.importer.secrets import holds_secret
from ethos.library.knowledge import KNOWLEDGE_FILES
from ethos.text import encodable, megabytes, some

KNOWLEDGE_BYTES = 16 * 1024 * 1024

_TEXT = (*strays.PROSE, ".txt", ".rst", ".csv")
_FOLDERS = ("knowledge", "references", "examples", "lore")
# What the character learnt about its last user. A diary's files are named by their day.
_PRIVATE = re.compile(r"(?i)(users?|memory|memories)([-_. ].*)?|\d{4}-\d\d-\d\d.*")
_NOT_ABOUT_IT = re.compile(r"(?i)soul|ethos|requirements.*|robots|(readme|licen[cs]e|changelog|contributing)[-_].*")
_NAME = re.compile(r"(?im)^[-*+ \t]{0,8}name[* \t]{0,4}[:\uff1a](.*)")


class Companions(Struct):
    identity: str = ""
    knowledge: dict[str, str] = {}  # The text of each file, by its path below `knowledge/`.
    taken: list[Path] = []
    notes: list[str] = []

    @property
    def name(self) -> str:
        """Empty where `IDENTITY.md` is still the template, whose hints are in brackets."""
        found = _NAME.search(self.identity)
        return re.split(r"[(\[<{\uff08]| [-\u2013—] ", found[1])[0].strip("*_`\"' \t")[:100] if found else ""


def read(soul: Path, named: bool, check: Callable[[Path], None]) -> Companions:
    """`check` raises for a link that must not be followed."""
    folder, found, room = soul.parent, Companions(), KNOWLEDGE_BYTES
    paths = list(_files(folder))
    identity = next((path for path in paths if path.parent == folder and path.name.lower() == "identity.md"), None)
    if named and not identity:  # It may lie among the user's own files, as in Downloads.
        paths = [path for path in paths if path.parent == folder and strays.WELL_KNOWN.fullmatch(path.stem)]
    left_out: dict[str, list[str]] = {}
    for path in paths:
        relative = path.relative_to(folder).as_posix()
        name = encodable(relative.removeprefix("knowledge/"))
        try:
            check(path)
            why = _objection(path, folder)
            text = "" if why else read_text(path)
        except FileError as error:
            found.notes.append(str(error).replace(str(path), relative, 1))
            continue
        if path == identity and not why:
            found.identity = text
            found.taken.append(path)
        elif why := why or ("they may hold secrets" if holds_secret(path, text) else ""):
            left_out.setdefault(why, []).append(relative)
        elif len(found.knowledge) >= KNOWLEDGE_FILES or (size := len(text.encode())) > room:
            why = f"an import takes {KNOWLEDGE_FILES:,} files and {megabytes(KNOWLEDGE_BYTES)}"
            left_out.setdefault(why, []).append(relative)
        elif text.strip() and not _is_agent(text, path):
            found.knowledge[name if name not in found.knowledge else encodable(relative)] = text
            found.taken.append(path)
            room -= size
    found.notes += [f"left out, as {why}: {some(names)}" for why, names in left_out.items()]
    return found


def _files(folder: Path) -> Iterator[Path]:
    """A character often lives in a workspace, so only the subfolders that are meant for reading count."""
    for entry in sorted(entries(folder), key=lambda entry: (entry.is_dir(), entry.name)):
        path = Path(entry.path)
        if entry.name.lower() in _FOLDERS and entry.is_dir(follow_symlinks=False):
            yield from _below(path)
        elif path.suffix.lower() in _TEXT and not (entry.is_dir() or _is_about_something_else(path)):
            yield path


def _is_about_something_else(path: Path) -> bool:
    return path.name.startswith(".") or bool(
        strays.PAPERWORK.fullmatch(path.stem) or _NOT_ABOUT_IT.fullmatch(path.stem)
    )


def _below(top: Path) -> Iterator[Path]:
    for where, folders, names in os.walk(top):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if any(name.lower() == "soul.md" for name in names):  # Another character.
            folders.clear()
        else:
            yield from (Path(where, name) for name in sorted(names) if not name.startswith("."))


def _objection(path: Path, folder: Path) -> str:
    """A link is judged by its target too, so that no file gets in under another name."""
    target = Path(os.path.relpath(os.path.realpath(path), os.path.realpath(folder)))
    for each in (path.relative_to(folder), target):
        if any(map(_PRIVATE.fullmatch, each.parts)):
            return "they are about its last user"
        if each.suffix.lower() not in _TEXT or any(re.match(r"\.[^.]", part) for part in each.parts):
            return "only plain documents are imported (copy others to its knowledge/ yourself)"
    return ""


def _is_agent(text: str, path: Path) -> bool:
    """The search imports it as a personality of its own."""
    return text.startswith("---") and markdown.names_tools(text, path)
