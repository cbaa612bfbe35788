"""What all the agents of one conversation share."""

from pathlib import Path

from ethos.agent.approvals import Approvals
from ethos.agent.runtime import Runtime
from ethos.agent.spending import Ledger
from ethos.files import Stamp
from ethos.history.entries import Active, Begin, Mail, Notice, last_turn
from ethos.history.log import Log


class Conversation:
    def __init__(self, runtime: Runtime, log: Log, approvals: Approvals, active: Active) -> None:
        self.runtime = runtime
        self.log = log
        self.approvals = approvals
        self.active = active
        self.ledger = Ledger(log)
        self.seen: dict[Path, Stamp] = {}
        self.learned_windows: dict[str, int] = {}  # By model id, from a server's overflow errors.
        self.fullness: tuple[int, int | None] = (0, None)  # The main agent's last request, and its window, in tokens.


def begin_turn(log: Log) -> bool:
    """Start a turn and deliver the mail. Returns whether any of it came by way of the web or MCP."""
    mail = [entry for entry in last_turn(log.live) if isinstance(entry, Mail)]
    log.append(Begin(), *(Notice(letter.text) for letter in mail))
    return any(letter.outside for letter in mail)
