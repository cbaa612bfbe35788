"""The next command's sandbox, set up while the model writes. That is most of the time that a short command takes."""

import asyncio
import os
import select
import subprocess
from collections.abc import Callable, Mapping
from contextlib import suppress

from ethos.programs import shell_program
from ethos.sandbox.policy import Launch
from ethos.sandbox.strays import kill_group

Process = subprocess.Popen[bytes]

DELAY_SECONDS = 0.02  # By then the command's result is on its way to the model.
# It turns into the very process that the command would have been. With no command, it ends.
_WAIT = 'IFS= read -r -d "" command; exec "$0" -c -- "$command" </dev/null'
_READ_AT_START = ("BASH_ENV", "SHELLOPTS", "BASHOPTS", "TMOUT", "command")  # The waiting shell would act on these.


class Spare:
    """It is only a head start: a command's limits are worked out when it comes, and must be exactly the spare's."""

    def __init__(self) -> None:
        self._due: asyncio.TimerHandle | None = None
        self._process: Process | None = None
        self._made_for: object = None

    def prepare(
        self,
        launch: Callable[[], Launch],
        environment: Mapping[str, str],
        start: Callable[[Launch, list[str]], Process],
    ) -> None:
        def make() -> None:
            with suppress(OSError, subprocess.SubprocessError):  # The next command will meet it, and report it.
                if (now := launch()).mounted:
                    shell = shell_program()
                    self._process, self._made_for = start(now, [shell, "-c", _WAIT, shell]), (now, environment)

        self.close()
        if os.path.basename(shell_program()) == "bash" and environment.keys().isdisjoint(_READ_AT_START):
            self._due = asyncio.get_running_loop().call_later(DELAY_SECONDS, make)

    def take(self, launch: Launch, environment: Mapping[str, str], command: str) -> Process | None:
        """The process, now running the command. None if the command needs a sandbox of its own."""
        process, text = self._process, os.fsencode(command) + b"\0"
        # A write of this size is whole or fails, and `read` is sure to pass on printable text as it is.
        plain = len(text) <= select.PIPE_BUF and command.replace("\n", "").replace("\t", "").isprintable()
        if process and process.stdin and plain and self._made_for == (launch, environment) and _is_silent(process):
            with suppress(BrokenPipeError), process.stdin as pipe:
                os.write(pipe.fileno(), text)
                self._process = None
                return process
        self.close()
        return None

    def close(self) -> None:
        if self._due:
            self._due.cancel()
        process, self._process = self._process, None
        if process:
            # The whole group, as bubblewrap's child follows its parent's death only once it is set up.
            with process:
                kill_group(process.pid)


def _is_silent(process: Process) -> bool:
    """Else it has ended, or has given a warning that the command's own shell will give again."""
    assert process.stdout
    (output := select.poll()).register(process.stdout, select.POLLIN)
    return not output.poll(0)
