"""What typed input means: a message, a slash command or a shell command. Every front end passes it in here."""

from collections.abc import Sequence

from msgspec import Struct

from ethos.agent.recording import repository
from ethos.agent.seen import note_peek
from ethos.errors import EthosError
from ethos.events import OutputDelta
from ethos.history.entries import Mail
from ethos.personality.rights import Access
from ethos.sandbox.process import run
from ethos.session.attachments import Embedded
from ethos.session.commands.catalogue import descriptions, forms_of, run_command
from ethos.session.commands.forms import options
from ethos.session.sending import say
from ethos.session.session import Session
from ethos.session.waiting import COMMAND, Typed
from ethos.threads import in_background


class Completion(Struct, frozen=True):
    text: str
    replaces: int  # How many characters before the cursor.
    about: str


async def submit(session: Session, line: str, *, literal: bool = False, embedded: Sequence[Embedded] = ()) -> None:
    """A `literal` line is a message whatever it starts with."""
    if embedded and not Typed(line, literal).is_message:
        session.warn("A command takes no attachments, so they are left out. Name a file with @path.")
    if not literal and (command := COMMAND.match(line)):
        await run_command(session, command[1].lower(), line[command.end() :])
    elif not literal and line.startswith("!"):
        await _run_own(session, line[1:])
    elif line.strip():
        await say(session, line, embedded=embedded)


async def completions(session: Session, line: str) -> list[Completion]:
    """What may follow the start of a command."""
    name, space, text = line.removeprefix("/").partition(" ")
    if not line.startswith("/"):
        return []
    try:
        if space:
            session.runtime.drop_lapsed_plugins()  # Here, so that no plugin is loaded in the thread.
            forms = forms_of(session, name.lower())
            # In a thread, as the arguments may be thousands of personalities.
            found = await in_background(lambda: list(options(forms, session, text.lstrip())))
        else:
            found = [(f"/{known}", about, line) for known, about in descriptions(session).items()]
    except EthosError:
        return []
    return [Completion(one, len(typed), about) for one, about, typed in found if one.lower().startswith(typed.lower())]


async def _run_own(session: Session, command: str) -> None:
    """The user's own command: on the host, with no approval. The model reads of it at its next step."""
    if not command.strip():
        return
    places, mask = session.places, session.mask
    access = Access(places.workspace, places.home, write=True, network=True, sandbox=False, mask=mask)
    note_peek(session.log)
    async with session.runtime.snapshots.watch("", repository(session.shared)):  # So that no job is blamed for it.
        with mask.stream(lambda text: session.emit(OutputDelta("", text))) as show:
            finished = await run(command, access, timeout=None, on_host=True, on_output=show)
    if finished.exit_code:
        session.warn(f"Exit code {finished.exit_code}.")
    ran = f"The user ran `{command}` (exit code {finished.exit_code}):"
    session.log.append(Mail(mask.hide(ran), mask.hide(finished.output)))
