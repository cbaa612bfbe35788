"""The slash commands that take what was said elsewhere."""

import os
from collections.abc import Iterator

from ethos.errors import UsageError
from ethos.events import Confirmation, Copying, Info
from ethos.files import write_atomically
from ethos.history.entries import Told
from ethos.history.messages import MEMORY_TOOLS, Call, Reply, User
from ethos.history.quoting import unquote
from ethos.history.view import NO_REPLY
from ethos.session.commands.forms import command
from ethos.session.session import Session
from ethos.text import one_line, printable
from ethos.threads import in_background


@command("/copy", "Copy the last answer to the clipboard")
async def copy(session: Session) -> None:
    replies = (entry for entry in reversed(session.log.live) if type(entry) is Reply and _has_text(entry))
    if not (reply := next(replies, None)):
        raise UsageError("There is no answer to copy yet.")
    # A paste into a terminal could act on control characters.
    if not (answer := await session.ask(Copying(printable(unquote(reply.text))))):
        raise UsageError("There is no clipboard here. /export writes a file.")
    session.emit(Info("Copied." if answer.yes else "Sent to your terminal's clipboard. If it has none, use /export."))


@command("/export [PATH...]", "Write the conversation to a Markdown file")
async def export(session: Session, path: str) -> None:
    if path.startswith("-"):
        raise UsageError("/export takes no flags. Use /export [PATH].")
    if not session.last_turn:
        raise UsageError("Nothing has been said yet.")
    name = path.strip("'\"").replace("\\ ", " ").replace("\0", "")
    file = session.places.workspace / os.path.expanduser(name)
    if file.is_dir() or name.endswith("/"):
        file /= f"ethos-{session.log.id}.md"
    if not file.parent.is_dir():
        raise UsageError(f"There is no folder {file.parent}.")
    if os.path.lexists(file):
        if not (answer := await session.ask(Confirmation(f"{file.resolve()} exists. Replace it?"))):
            raise UsageError(f"{file} exists. Choose another name.")
        if not answer.yes:
            return
    text, mask = "\n\n".join(_markdown(session)), session.mask
    write_atomically(file, await in_background(lambda: f"{mask.hide(text)}\n".encode()))
    session.emit(Info(f"Wrote {file}."))


def _markdown(session: Session) -> Iterator[str]:
    """What was said aloud, and a line for each call. Results and notes stay out: other personalities may read this."""
    yield f"# Conversation {session.log.id}"
    who = last = ""
    for entry in session.log.live:
        if type(entry) is Told:
            who = entry.personality
        elif type(entry) is User:
            yield from ("## You", entry.text)
            last = ""
        elif type(entry) is Reply and (entry.calls or _has_text(entry)):
            if last != who:
                yield f"## {(last := who)}"
            if _has_text(entry):
                yield unquote(entry.text).strip()
            if entry.calls:
                yield "\n".join(map(_call_line, entry.calls))


def _call_line(call: Call) -> str:
    first = next((value for value in call.arguments.values() if isinstance(value, str)), "")
    return f"- {call.name}" + (f" `` {one_line(first)} ``" if first and call.name not in MEMORY_TOOLS else "")


def _has_text(reply: Reply) -> bool:
    return bool(reply.text.strip()) and reply.parts != NO_REPLY.parts
