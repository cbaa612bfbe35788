"""Commands that run on in the background: their state, their output, and who may use them."""

import asyncio
from collections.abc import Callable

from ethos.history.messages import Change
from ethos.limits import TOOL_RESULT_CHARS, UNREAD_CHARS
from ethos.personality.rights import Rights, shell_exceeds, shell_reads_more
from ethos.sandbox.output import Ends
from ethos.sandbox.policy import Address
from ethos.sandbox.ports import listening
from ethos.sandbox.process import Finished, Running

KEPT_ENDED = 16  # Processes whose output can still be read.


class Process:
    def __init__(self, number: int, command: str, rights: Rights, scope: str, online: bool) -> None:
        self.number, self.title, self.command = number, f"process {number}", command
        self.rights, self.scope, self.online = rights, scope, online  # The first two are its starter's.
        self.shell = Running()
        self.who = self.label = ""  # The agent that started it, and that one's personality and mode.
        self.chosen: object = None  # What the user had chosen then.
        self.work: asyncio.Future[None] = asyncio.Future()  # Done once all that it left is dealt with.
        self.halted: asyncio.Future[str] = asyncio.Future()  # Why it is to stop.
        self.finished: Finished | None = None  # If it ended by itself.
        self.news = ""  # How it ended, as a sentence.
        self.untold: set[str] = set()  # The agents that have yet to hear of that.
        self.follower: Callable[[str], None] | None = None  # A call that waits for it, and shows its output.
        self.answers: dict[Change, bool] = {}  # Whether the user owned these changes to guarded files while it ran.
        self.output, self._unread = Ends(TOOL_RESULT_CHARS), Ends(UNREAD_CHARS)

    @property
    def running(self) -> bool:
        return not self.work.done()

    @property
    def state(self) -> str:
        if self.running:
            ports = ", ".join(dict.fromkeys(str(port) for _, port in self.addresses()))
            return f"running on port {ports}" if ports else "running"
        return f"exit code {self.finished.exit_code}" if self.finished else "stopped"

    def addresses(self) -> list[Address]:
        serves = self.online and self.running and self.shell.session
        return listening(self.shell.session, self.shell.mark) if serves else []

    def add(self, masked: str) -> None:
        self.output.add(masked)
        self._unread.add(masked)
        if self.follower:
            self.follower(masked)

    def read(self) -> str:
        """What it has printed since the last read."""
        unread, self._unread = self._unread, Ends(UNREAD_CHARS)
        return unread.text()

    def halt(self, why: str) -> None:
        if not self.halted.done():
            self.halted.set_result(why)

    async def stop(self, why: str) -> None:
        self.halt(why)
        await asyncio.wait([self.work])

    def shows(self, rights: Rights, scope: str) -> bool:
        """Whether an agent may read its output."""
        return scope == self.scope and not shell_reads_more(self.rights, rights)

    def serves(self, rights: Rights, scope: str) -> bool:
        """Whether an agent may send it requests or stop it. Through a server, it could do all that the server may."""
        return scope == self.scope and not shell_exceeds(self.rights, rights)


class Processes(list[Process]):
    def __init__(self) -> None:
        self.closing: asyncio.Event = asyncio.Event()
        self.asking = asyncio.Lock()  # All notice the same change, and the first to ask does so for the rest.
        self.taking_back = asyncio.Lock()  # A lock of its own, as this must never wait for an answer.

    @property
    def running(self) -> list[Process]:
        return [one for one in self if one.running]

    def add(self, process: Process) -> None:
        for old in [one for one in self if not one.running][:-KEPT_ENDED]:
            self.remove(old)
        self.append(process)

    async def aclose(self) -> None:
        self.closing.set()
        await asyncio.gather(*(one.stop("Ethos ended") for one in self.running))
