"""The user's own slash commands, from `commands/*.md` and from plugins."""

import inspect
from functools import partial

from ethos.agent.plugins import PluginCommand
from ethos.agent.role import split_target
from ethos.errors import EthosError, UsageError
from ethos.events import Shown
from ethos.personality.model import Command
from ethos.session.attachments import mentioned
from ethos.session.commands.forms import Form
from ethos.session.delegating import start_job
from ethos.session.options import Options
from ethos.session.sending import say, with_piped
from ethos.session.session import Session
from ethos.session.setup import fetch_model

_NO_FLAGS = Options()


def custom_forms(session: Session) -> dict[str, Form]:
    """For a script, each also takes `piped` text and the `flags`, from which no command may stray."""
    session.runtime.drop_lapsed_plugins()
    found: dict[str, Command | PluginCommand | EthosError] = {**session.runtime.plugins.commands}
    forms = {}
    for name, one in (found | session.library.commands()).items():
        about = f"broken: {one}" if isinstance(one, EthosError) else one.description
        forms[name] = Form(f"/{name} [ARGUMENTS...]", about, partial(_run, name, one))
    return forms


async def _run(
    name: str,
    command: Command | PluginCommand | EthosError,
    session: Session,
    arguments: str,
    piped: str = "",
    flags: Options = _NO_FLAGS,
) -> str | None:
    """Returns the answer, if the command is one turn."""
    if isinstance(command, EthosError):
        raise command
    if isinstance(command, PluginCommand):
        return await _run_plugin(name, command, _PluginContext(name, session, arguments, piped, flags))
    has_slot = "$ARGUMENTS" in command.prompt
    text = (command.prompt.replace("$ARGUMENTS", arguments) if has_slot else f"{command.prompt}\n\n{arguments}").strip()
    target = _within(flags.personality, command.personality, name)
    keep_model = bool(flags.model) or split_target(target.lower())[0] in ("", session.role.personality.id)
    if command.background:
        if keep_model:
            await fetch_model(session.role.model, session.emit, session.ask, session.options.yes)
        files = await mentioned(text, session.runtime)
        start_job(session, target or session.role.label, with_piped(text, piped), files, keep_model)
        return None
    if not target:
        return await say(session, text, piped)
    with session.borrow(target, keep_model):
        return await say(session, text, piped)


def _within(pinned: str, target: str, name: str) -> str:
    """Who runs the command. A script that chose a personality or a mode gets that one, or an error."""
    (id, mode), (own_id, own_mode) = split_target(pinned.lower()), split_target(target.lower())
    if id and own_id and (own_id != id or (mode and own_mode and own_mode != mode)):
        raise UsageError(f"/{name} is run by {target}, but -p says {pinned}. Leave out -p, or use another command.")
    return pinned if mode and target else target


class _PluginContext:
    def __init__(self, name: str, session: Session, typed: str, piped: str, flags: Options) -> None:
        self.arguments = with_piped(typed, piped)
        self._name, self._session, self._typed, self._piped, self._flags = name, session, typed, piped, flags

    def print(self, text: str) -> None:
        self._session.emit(Shown(str(text)))

    def spawn(self, personality: str, task: str) -> None:
        naming = self._typed if self._piped else task  # The task may hold the piped text, which must attach nothing.
        target = _within(self._flags.personality, personality, self._name)
        start_job(self._session, target, task, naming, keep_model=bool(self._flags.model))


async def _run_plugin(name: str, command: PluginCommand, context: _PluginContext) -> str | None:
    try:
        if inspect.isawaitable(outcome := command.run(context, context.arguments)):
            await outcome
    except EthosError:
        raise
    except (Exception, SystemExit) as error:
        raise EthosError(f"/{name} failed. {type(error).__name__}: {error}") from None
    return None
