"""The slash commands that look after the conversation itself."""

import click

from ethos.errors import EthosError, UsageError
from ethos.files import private_folder
from ethos.session import listings
from ethos.session.opening import offer_trust, report_plugins
from ethos.session.typed import Chat
from ethos.session.undo import undo as undo_turn


async def tools(chat: Chat, _: str) -> None:
    await chat.session.start_servers()
    chat.show(listings.tools(chat.session.agent().turn))


async def memory(chat: Chat, arguments: str) -> None:
    session = chat.session
    session.refresh()
    notes = session.runtime.memories.of(session.role.personality)
    assert notes, "Only workers have no memory, and none can be active."
    if arguments.lower() != "edit":
        chat.screen.line(f"{notes.path} ({session.role.personality.memory_scope}). /memory edit opens it.", "dim")
        return chat.show([notes.for_prompt().strip() or "It is empty."])
    if not chat.dialogs:
        raise UsageError(f"There is no terminal for an editor. The file is {notes.path}.")
    private_folder(notes.path.parent)
    notes.path.touch(0o600)
    with chat.dialogs.keyboard.lent():
        try:
            click.edit(filename=str(notes.path))
        except click.ClickException as error:
            raise EthosError(f"{error.message}. Set EDITOR, or open {notes.path} yourself.") from None
    return None


async def new(chat: Chat, _: str) -> None:
    _require_no_jobs(chat)
    await chat.session.start_over()
    chat.screen.line("A new conversation.", "dim")


async def reload(chat: Chat, _: str) -> None:
    runtime = chat.session.runtime
    runtime.offered_trust = ""
    if not await offer_trust(runtime, chat.screen, chat.dialogs):
        runtime.load_plugins()
        report_plugins(runtime, chat.screen)
    chat.session.refresh()
    chat.screen.line(
        f"Reloaded. Plugins add {len(runtime.plugins.tools)} tools and {len(runtime.plugins.commands)} commands.", "dim"
    )


async def undo(chat: Chat, _: str) -> None:
    _require_no_jobs(chat)
    chat.show(await undo_turn(chat.session.conversation))


async def compact(chat: Chat, focus: str) -> None:
    chat.show([await chat.session.compact(focus)])
    chat.screen.line("That summary now stands for the older turns. /undo brings them back.", "dim")


async def usage(chat: Chat, _: str) -> None:
    ledger = chat.session.conversation.ledger
    rows = [("PERSONALITY", "MODEL", "INPUT", "CACHED", "OUTPUT", "COST")]
    for names, total in [*ledger.by_personality_and_model().items(), (("total", ""), ledger.total)]:
        used = total.usage
        rows.append((*names, f"{used.input:,}", f"{used.cache_read:,}", f"{used.output:,}", str(total)))
    chat.show([*listings.table(rows), *([] if ledger.budget is None else [f"The budget is ${ledger.budget:g}."])])


def _require_no_jobs(chat: Chat) -> None:
    if chat.session.running_jobs:
        raise UsageError("A job is still running. Wait with /jobs wait, or stop it with /jobs stop N.")
