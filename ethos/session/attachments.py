"""`@path` in a message."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from ethos.agent.runtime import Runtime
from ethos.agent.seen import saw
from ethos.agent.turn import Turn
from ethos.errors import EthosError, UsageError
from ethos.events import Steered
from ethos.files import file_size
from ethos.history.entries import Entry, Notice, Seen
from ethos.history.messages import Image, User
from ethos.library.boundary import disguises_secret, leads_out
from ethos.session.waiting import Waiting
from ethos.tools.files import read_version

_MENTION = re.compile(r'(?<!\S)@(?:"([^"\n]+)"|(\S+))')
ATTACHMENTS = 20


def mentioned(text: str, runtime: Runtime) -> list[Path]:
    """The files that typed text names. They are the user's choice, so they may lie outside the workspace."""
    found = (_file(quoted or bare, runtime.places.workspace) for quoted, bare in _MENTION.findall(text))
    paths = list(dict.fromkeys(filter(None, found)))
    if len(paths) > ATTACHMENTS:
        raise UsageError(f"A message can attach {ATTACHMENTS} files, and this one names {len(paths)}.")
    for path in paths:
        _resolved(path, runtime)
    return paths


async def attach(turn: Turn, text: str, files: Sequence[Path]) -> tuple[User, list[Notice | Seen]]:
    """The message with the images among the files, and a notice that quotes the first page of each."""
    images: list[Image] = []
    notices: list[Notice | Seen] = []
    for path in files:
        file = _resolved(path, turn.runtime)
        if leads_out(path, turn.runtime.places.workspace) and not any(
            map(file.is_relative_to, turn.composed.rights.read)
        ):
            raise UsageError(f"A link leads {path} out of the workspace. If you mean that file, attach @{file}")
        turn.mask.meet(file)
        page, content = read_version(file, await turn.window.page_chars(file_size(file)))
        notices += [] if content is None else [saw(file, content)]
        images += page.images
        # By the name that was typed: that of a link's target is outside text.
        notices.append(Notice(turn.mask.hide(f"The user attached {path}:"), turn.mask.hide(page.text)))
    return User(text, tuple(images)), notices


async def steering(turn: Turn, waiting: Waiting) -> list[Entry]:
    """The messages that wait, for the turn's next step. A file that cannot be attached must not end the turn."""
    if not (text := waiting.take_messages()):
        return []
    turn.emit(Steered(text))
    message, notices = User(text), list[Notice | Seen]()
    try:
        message, notices = await attach(turn, text, mentioned(text, turn.runtime))
    except (EthosError, OSError) as error:
        turn.info(f"{error} The message goes without its files.", warning=True)
    return [replace(message, text=turn.mask.hide(text)), *notices]


def _resolved(path: Path, runtime: Runtime) -> Path:
    # Pasted text can name such a file too, and a memory must not leave its scope this way.
    if runtime.is_private(real := path.resolve()):
        raise UsageError(f"{path} is private, so it cannot be attached.")
    if disguises_secret(path):
        raise UsageError(f"{path} is a link to a file of secrets. If you mean that file, attach @{real}")
    return real


def _file(name: str, workspace: Path) -> Path | None:
    for candidate in (name, name.rstrip(".,;:!?)'\"")):
        if os.path.isfile(path := workspace / os.path.expanduser(candidate.replace("\0", ""))):
            return path
    return None
