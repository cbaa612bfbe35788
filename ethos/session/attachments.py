"""`@path` in a message."""

import asyncio
import os
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ethos.agent.runtime import Runtime
from ethos.agent.seen import saw
from ethos.agent.turn import Turn
from ethos.errors import EthosError, UsageError
from ethos.events import Steered
from ethos.history.entries import Entry, Notice, Seen
from ethos.history.messages import Image, User
from ethos.library.boundary import disguises_secret, leads_out
from ethos.patterns import pattern
from ethos.session.mentions import names_in
from ethos.session.waiting import Typed, Waiting
from ethos.text import clip, one_line
from ethos.threads import in_background, stoppable
from ethos.tools.images import fit_image, image_type
from ethos.tools.near_paths import suggest_path
from ethos.tools.reading import read_version, text_size

ATTACHMENTS = 20
REMARKS = 3  # A pasted log or program may be full of words that start with @.
_LIKE_A_FILE = pattern(r"[^(@]*(\.[A-Za-z0-9]{1,4}| [^(@]*)|[~.]*/[^(@]*")  # Unlike @alice, @types/node or @app.get(.
_CUT = pattern(r"\[(?:Lines 1-(\d+)\. Continue with|Line 1 is cut here)[^\n]*\Z")


class Embedded(Struct, frozen=True):
    """Content that a front end hands over itself, such as a selection or an unsaved file."""

    name: str
    content: str | bytes
    path: Path | None = None  # The file that it is from.


Attachment = Path | Embedded


async def mentioned(text: str, runtime: Runtime) -> list[Path]:
    """The files that typed text names. They are the user's choice, so they may lie outside the workspace."""
    if "@" not in text:
        return []
    remarks: list[str] = []
    # In a thread, as a paste may have a million names.
    files = await stoppable(lambda stop: _look_up(text, runtime, remarks.append, stop.is_set))
    for remark in remarks:
        runtime.on_remark(remark)
    return files


def _look_up(text: str, runtime: Runtime, remark: Callable[[str], None], stopped: Callable[[], bool]) -> list[Path]:
    workspace, found, missed = runtime.places.workspace, dict[Path, None](), dict[str, str]()
    for names in names_in(text):
        if stopped():
            return []
        paths = [os.path.join(workspace, os.path.expanduser(name.replace("\0", ""))) for name in names]
        if file := next(filter(os.path.isfile, paths), None):
            found[Path(file)] = None
        elif names[-1] and (_LIKE_A_FILE.fullmatch(names[-1]) or os.path.isdir(paths[-1])):
            missed[names[-1]] = paths[-1]
    if len(found) > ATTACHMENTS:
        raise UsageError(f"A message can attach {ATTACHMENTS} files, and this one names {len(found)}.")
    for path in found:
        _resolved(path, runtime)
    for name, place in islice(missed.items(), REMARKS):
        why = "it is a folder."
        if not os.path.isdir(place):
            why = f"there is no such file.{suggest_path(Path(place), workspace, runtime.is_private)}"
        remark(f"@{one_line(name)} is not attached: {why}")
    return list(found)


def heading(path: Path | str) -> str:
    """By the name that was typed: that of a link's target is outside text."""
    return f"The user attached {path}:"


async def attach(turn: Turn, text: str, files: Sequence[Attachment]) -> tuple[User, list[Notice | Seen]]:
    """The message with the images among the files, and a notice that quotes the first page of each."""
    images: list[Image] = []
    notices: list[Notice | Seen] = []
    for path in map(_on_disk_if_document, files):
        if isinstance(path, Embedded):
            held, notice = await _unpack(turn, path)
            images += held
            notices.append(notice)
            continue
        file = _admitted(turn, path)
        page, content = await stoppable(partial(read_version, file, await turn.window.page_chars(text_size(file))))
        notices += [] if content is None else [saw(file, content)]
        images += page.images
        if cut := _CUT.search(page.text[-200:]):
            part = f"the first {int(cut[1]):,} lines" if cut[1] else "the start"
            more = " The model can read on by itself." * ("read_file" in turn.composed.rights.tools)
            turn.runtime.on_remark(f"Only {part} of {path.name} could be attached.{more}")
        notices.append(Notice(turn.mask.hide(heading(path)), turn.mask.hide(page.text)))
    return User(text, tuple(images)), notices


async def steering(turn: Turn, waiting: Waiting) -> list[Entry]:
    """The messages that wait, for the turn's next step. A file that cannot be attached must not end the turn."""
    if not (text := waiting.take_messages()):
        return []
    turn.emit(Steered(text))
    message, notices = User(text), list[Notice | Seen]()
    try:
        message, notices = await attach(turn, text, await mentioned(text, turn.runtime))
    except (EthosError, OSError) as error:
        turn.info(f"{error} The message goes without its files.", warning=True)
    except asyncio.CancelledError:
        waiting.insert(0, Typed(text, literal=True))  # The model has not got it, so it still waits.
        raise
    return [replace(message, text=turn.mask.hide(text)), *notices]


def _on_disk_if_document(given: Attachment) -> Attachment:
    """Documents, such as PDFs, are read from their files."""
    if isinstance(given, Embedded) and isinstance(given.content, bytes) and not image_type(given.content):
        return given.path or given
    return given


async def _unpack(turn: Turn, given: Embedded) -> tuple[list[Image], Notice]:
    content, title = given.content, turn.mask.hide(heading(given.name))
    file = given.path and _admitted(turn, given.path)
    if isinstance(content, bytes):
        if not (fitted := await in_background(partial(fit_image, content))):
            raise UsageError(f"Ethos cannot read {given.name}. Save it, and attach the file.")
        return [fitted[0]], Notice(title, f"[{', '.join(filter(None, (fitted[0].media_type, fitted[1])))}]")
    if file:
        turn.mask.meet(file, content.encode(errors="replace"))  # An unsaved `.env` holds secrets that no file does.
    text = turn.mask.hide(content)
    if len(text) > (room := await turn.window.page_chars(len(text))):
        turn.runtime.on_remark(f"Only the start and the end of {given.name} could be attached.")
    return [], Notice(title, clip(text, room))


def _admitted(turn: Turn, path: Path) -> Path:
    file = _resolved(path, turn.runtime)
    if leads_out(path, turn.runtime.places.workspace) and not any(map(file.is_relative_to, turn.composed.rights.read)):
        raise UsageError(f"A link leads {path} out of the workspace. If you mean that file, attach @{file}")
    turn.mask.meet(file)
    return file


def _resolved(path: Path, runtime: Runtime) -> Path:
    # Pasted text can name such a file too, and a memory must not leave its scope this way.
    if runtime.is_private(real := path.resolve()):
        raise UsageError(f"{path} is private, so it cannot be attached.")
    if disguises_secret(path):
        raise UsageError(f"{path} is a link to a file of secrets. If you mean that file, attach @{real}")
    return real
