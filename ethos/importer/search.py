"""Finding the personas among files and folders, and handing each to the reader for its format."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from ethos.decoding import decode
from ethos.errors import EthosError, FileError
from ethos.formats import lenient
from ethos.formats.text_file import read_bytes, read_text
from ethos.importer import markdown, roo, soul, strays
from ethos.importer.description import first_sentence
from ethos.importer.draft import Draft
from ethos.library.boundary import is_env_file, leads_out, require_within, secret_link
from ethos.library.settings import Settings
from ethos.limits import DATA_FILE_BYTES, IDENTITY_BYTES
from ethos.personality.rights import Access
from ethos.places import Places
from ethos.sandbox.paths import real, unreadable, within

MODES_FILE_BYTES = 16 * 1024 * 1024  # One file can hold hundreds of prompts.

_DATA = (".yaml", ".yml", ".json", "roomodes", ".kilocodemodes")
_ROO_KEYS = re.compile(r"""(?:role_?definition|custom_?modes)["']?\s*:""", re.IGNORECASE)
_UNSEARCHED = {".git", ".hg", ".venv", "venv", "node_modules", "site-packages", "__pycache__"}


class Found(msgspec.Struct):
    drafts: list[Draft] = []
    problems: list[str] = []  # One for each persona that cannot be imported.
    skipped: int = 0
    strays: list[str] = []  # Skipped Markdown that could have been a prompt.
    linked_folders: list[str] = []  # Those that lead out of what was searched.


def gather(paths: Iterable[Path], settings: Settings, places: Places) -> Found:
    found, seen, unused = Found(), set(), set()
    for given in paths:
        top = Path(os.path.normpath(places.workspace / given))
        check = partial(_check_link, top, places)
        first = len(found.drafts)
        for path, aside in _files(top, places.home, found):
            if path in seen:
                continue
            seen.add(path)
            before = len(found.drafts) + len(found.problems)
            try:
                _read(path, top, aside, settings, found, check)
            except EthosError as error:
                found.problems.append(str(error))
            if before == len(found.drafts) + len(found.problems):
                unused.add(path)
        passed_over = {draft.source for draft in strays.among(found.drafts[first:], top)}
        found.drafts[first:] = [draft for draft in found.drafts[first:] if draft.source not in passed_over]
        found.strays += sorted(str(path.relative_to(top)) for path in passed_over)
        unused |= passed_over
    found.skipped = len(unused.difference(*(draft.companions for draft in found.drafts)))
    return found


def _check_link(top: Path, places: Places, path: Path) -> None:
    """A file that the user named may be a link of their own, unless it lies in the workspace."""
    if not path.is_symlink():
        return
    target, folder = real(path), top if top.is_dir() else top.parent
    private = unreadable(Access(places.workspace, places.home, write=False))
    if is_env_file(target) or within(target, [root for root in private if not real(path.parent).is_relative_to(root)]):
        raise secret_link(path)
    if path != top:
        require_within(path, folder, "If you want it, import it from there.")
    elif leads_out(path, places.workspace):
        require_within(path, places.workspace, "If you want it, import it from there.")


def _files(top: Path, home: Path, found: Found) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether it lies in a folder that is meant for other things."""

    def report(error: OSError) -> None:
        found.problems.append(f"{error.filename}: {error.strerror}.")

    if os.path.exists(top) and not os.path.isdir(top):
        yield top, False
        return
    for where, folders, names in os.walk(top, onerror=report):
        folder = Path(where)
        folders[:] = sorted(name for name in folders if _is_searched(folder / name, home))
        links = (folder / name for name in folders if os.path.islink(folder / name))
        found.linked_folders += [str(link) for link in links if not real(link).is_relative_to(real(top))]
        aside = not strays.ASIDE.isdisjoint(folder.parts[len(top.parts) :]) or "SKILL.md" in names or _has_soul(names)
        yield from ((folder / name, aside) for name in sorted(names))


def _is_searched(folder: Path, home: Path) -> bool:
    if folder.name in ("command", "commands") and not re.search(r"(claude|opencode)/agents?/", folder.as_posix()):
        return False
    if folder.name in _UNSEARCHED or folder == home:
        return False
    return not os.path.exists(folder / "SKILL.md") or _has_soul(path.name for path in folder.glob("*"))


def _has_soul(names: Iterable[str]) -> bool:
    return any(name.lower() in soul.NAMES for name in names)


def _read(path: Path, top: Path, aside: bool, settings: Settings, found: Found, check: Callable[[Path], None]) -> None:
    name, named = path.name.lower(), path == top
    if name.startswith("._") or not os.path.isfile(path):  # macOS leaves `._` files in archives.
        return
    if named or name.endswith((*_DATA, *strays.PROSE)):
        check(path)
    if name.endswith(_DATA):
        for mode in _modes(path):
            try:
                found.drafts.append(_finished(roo.read(mode, path, settings)))
            except EthosError as error:
                found.problems.append(str(error))
    elif name in soul.NAMES:
        found.drafts.append(_finished(soul.read(path, named, settings, check)))
    elif name.endswith(strays.PROSE) or (named and path.suffix.lower() in ("", ".txt")):
        unlikely = strays.PAPERWORK.fullmatch(path.stem) or (
            not named and (aside or strays.WELL_KNOWN.fullmatch(path.stem))
        )
        if (
            (name == "skill.md" and not named)
            or name == "readme.md"
            or (unlikely and "---" not in decode(read_bytes(path, 32))[:16])
        ):
            return
        draft = markdown.read(read_text(path), path, settings)
        if aside and strays.is_page(draft, top):
            return
        if draft.kind != markdown.PLAIN or (not unlikely and (named or draft.prompt.strip())):
            found.drafts.append(_finished(draft))


def _modes(path: Path) -> list[Any]:
    """Most YAML and JSON in a folder is something else, and is neither parsed nor complained about."""
    if not path.name.endswith("modes") and not _ROO_KEYS.search(decode(read_bytes(path, DATA_FILE_BYTES))):
        return []
    documents = lenient.documents(read_text(path, MODES_FILE_BYTES), path)
    return [mode for document in documents for mode in roo.modes(document)]


def _finished(draft: Draft) -> Draft:
    if not draft.prompt.strip():
        raise FileError(draft.source, None, "there is no prompt in it.")
    if len(draft.prompt.encode(errors="replace")) > IDENTITY_BYTES:
        raise FileError(
            draft.source, None, f"the prompt of {draft.id} is over {IDENTITY_BYTES // 1024} KB. Shorten it."
        )
    return draft if draft.description else replace(draft, description=first_sentence(draft.prompt))
