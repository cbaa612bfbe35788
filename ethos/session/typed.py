"""What a typed line does: a message, a slash command or a shell command. The terminal and the pipe share this."""

import re
from typing import TYPE_CHECKING

from ethos.errors import EthosError
from ethos.history.entries import Mail
from ethos.session.attachments import attach
from ethos.session.opening import fetch_model, offer_trust
from ethos.session.session import Session
from ethos.terminal.screen import Screen

if TYPE_CHECKING:
    from ethos.terminal.dialogs import Dialogs

_COMMAND = re.compile(r"\s*/([\w:.-]+)(?:\s+|$)")  # So a path, such as /etc/hosts, starts a message.


class Chat:
    def __init__(self, session: Session, screen: Screen, dialogs: "Dialogs | None", yes: bool) -> None:
        self.session, self.screen, self.dialogs = session, screen, dialogs
        self.done = False
        self._yes = yes

    async def handle(self, line: str, *, literal: bool = False) -> None:
        """A `literal` line is a message whatever it starts with."""
        if not literal and (command := _COMMAND.match(line)):
            from ethos.terminal.commands import run_command

            await run_command(self, command[1].lower(), line[command.end() :].strip())
        elif not literal and line.startswith("!"):
            await self._shell(line[1:])
        elif line.strip():
            await self.send(line)

    def is_command(self, line: str) -> bool:
        return bool(_COMMAND.match(line)) or line.startswith("!")

    async def send(self, text: str, piped: str = "") -> str:
        """`piped` is added to the message, and is not searched for `@path`."""
        await offer_trust(self.session.runtime, self.screen, self.dialogs)
        await fetch_model(self.session.role.model, self.screen, self.dialogs, self._yes)
        message, attachments = attach(text, self.session.runtime, piped)
        return await self.session.send(message, attachments)

    def command_help(self) -> dict[str, str]:
        from ethos.terminal.commands import descriptions

        return descriptions(self.session)

    def show(self, lines: list[str]) -> None:
        self.screen.line("\n".join(lines))

    def show_error(self, error: EthosError | OSError) -> None:
        self.screen.line(str(error), "error")

    async def _shell(self, command: str) -> None:
        """The user's own command: on the host, with no approval. The model reads of it on the next turn."""
        from ethos.personality.rights import Access
        from ethos.providers.models import scrub, secret_variables, secrets
        from ethos.sandbox.process import run

        if not command.strip():
            return
        places, settings = self.session.runtime.places, self.session.library.settings()
        keys = secrets(settings)
        access = Access(places.workspace, places.home, True, True, False, secret_variables=secret_variables(settings))
        with self.session.conversation.writers.writing(self):
            finished = await run(
                command, access, timeout=None, on_host=True, on_output=lambda text: self.screen.write(scrub(text, keys))
            )
        if finished.exit_code:
            self.screen.line(f"Exit code {finished.exit_code}.", "warning")
        report = f"The user ran `{command}` (exit code {finished.exit_code}):\n{finished.output}"
        self.session.log.append(Mail(scrub(report, keys)))
