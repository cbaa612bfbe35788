"""The slash commands by name: built in, from `commands/*.md`, and from plugins."""

import inspect
from collections.abc import Awaitable, Callable

from ethos.agent.plugins import PluginCommand
from ethos.errors import EthosError, UsageError, suggest
from ethos.personality.model import Command
from ethos.session import listings
from ethos.session.session import Session
from ethos.session.typed import Chat
from ethos.terminal import delegating, housekeeping, switching

KEYS = """\
@path attaches a file, and !command runs one.
Shift+Tab changes mode. Alt+Enter, or \\ then Enter, adds a line. Ctrl-C stops a turn. Ctrl-D leaves."""


async def show_help(chat: Chat, _: str) -> None:
    rows = [(f"{name} {BUILTIN.get(name[1:], ('',))[0]}", about) for name, about in descriptions(chat.session).items()]
    chat.show([*listings.table(rows), "", KEYS])


async def leave(chat: Chat, _: str) -> None:
    chat.done = True


BUILTIN: dict[str, tuple[str, str, Callable[[Chat, str], Awaitable[None]]]] = {
    "personality": ("[list | ID[/MODE] [--fresh]]", "Switch identity, tools, memory and model", switching.personality),
    "mode": ("[NAME]", "Change mode", switching.mode),
    "scene": ("[NAME]", "Lay a scene over the personality", switching.scene),
    "model": ("[MODEL]", "Show or change the model", switching.model),
    "tools": ("", "Show each tool, and which file decided", housekeeping.tools),
    "memory": ("[edit]", "Show the active memory, or edit it", housekeeping.memory),
    "new": ("", "Start a new conversation", housekeeping.new),
    "reload": ("", "Load the plugins again", housekeeping.reload),
    "spawn": ("ID TASK", "Start a job in the background", delegating.spawn),
    "jobs": ("[N | stop N | wait]", "List jobs, show one, stop one or wait for all", delegating.jobs),
    "panel": ("ID,ID QUESTION", "Ask several personalities at once", delegating.panel),
    "undo": ("", "Take back the last turn, files included", housekeeping.undo),
    "compact": ("[FOCUS]", "Summarise the older turns", housekeeping.compact),
    "usage": ("", "Show tokens and cost", housekeeping.usage),
    "help": ("", "Show this", show_help),
    "exit": ("", "Leave", leave),
}


def descriptions(session: Session) -> dict[str, str]:
    found = {name: about for name, (_, about, _) in BUILTIN.items()}
    for name, command in _added(session).items():
        if name in found:
            found[name] += f" (your own /{name} needs another name)"
        else:
            found[name] = f"broken: {command}" if isinstance(command, EthosError) else command.description
    return {f"/{name}": about for name, about in found.items()}


async def run_command(chat: Chat, name: str, arguments: str) -> None:
    if builtin := BUILTIN.get("exit" if name == "quit" else name):
        return await builtin[2](chat, arguments)
    match _added(chat.session).get(name):
        case None:
            raise UsageError(f"There is no command /{name}.{suggest(f'/{name}', descriptions(chat.session))}")
        case EthosError() as error:
            raise error
        case Command() as command:
            await _run_prompt(chat, command, arguments)
        case PluginCommand() as command:
            await _run_plugin(chat, name, command, arguments)
    return None


def _added(session: Session) -> dict[str, Command | PluginCommand | EthosError]:
    session.runtime.drop_lapsed_plugins()
    return {**session.runtime.plugins.commands, **session.library.commands()}


async def _run_prompt(chat: Chat, command: Command, arguments: str) -> None:
    session = chat.session
    has_slot = "$ARGUMENTS" in command.prompt
    text = (command.prompt.replace("$ARGUMENTS", arguments) if has_slot else f"{command.prompt}\n\n{arguments}").strip()
    if command.background:
        delegating.start(chat, command.personality or session.role.label, text)
    elif command.personality:
        with session.borrow(command.personality):
            await chat.send(text)
    else:
        await chat.send(text)


async def _run_plugin(chat: Chat, name: str, command: PluginCommand, arguments: str) -> None:
    try:
        if inspect.isawaitable(outcome := command.run(_PluginContext(chat), arguments)):
            await outcome
    except EthosError:
        raise
    except (Exception, SystemExit) as error:
        raise EthosError(f"/{name} failed. {type(error).__name__}: {error}") from None


class _PluginContext:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat

    def print(self, text: str) -> None:
        self._chat.screen.line(str(text))

    def spawn(self, personality: str, task: str) -> None:
        delegating.start(self._chat, personality, task)
