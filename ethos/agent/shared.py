"""What all the agents of one conversation share."""

from pathlib import Path

from ethos.agent.approvals import Approvals
from ethos.agent.runtime import Runtime
from ethos.agent.spending import Ledger
from ethos.files import Stamp
from ethos.history.entries import Active, Begin, Filled, Notice, newest, waiting_mail
from ethos.history.log import Log
from ethos.providers.request import Model
from ethos.undo.writers import Writers


class Conversation:
    def __init__(self, runtime: Runtime, log: Log, approvals: Approvals, active: Active) -> None:
        self.runtime = runtime
        self.log = log
        self.approvals = approvals
        self.active = active
        self.ledger = Ledger(log)
        self.writers = Writers()
        self.seen: dict[Path, Stamp] = {}
        self.learned_windows: dict[str, int] = {}  # By model id, from a server's overflow errors.

    def fullness(self, model: Model) -> tuple[int, int | None]:
        """The tokens in use, and this model's window if it is known. Read from the log, so undo and resume hold."""
        filled = newest(self.log.live, Filled) or Filled(model.id, 0)
        return filled.tokens, (filled.window if filled.model == model.id else None) or model.context_window


def begin_turn(log: Log) -> bool:
    """Start a turn and deliver the mail. Returns whether any of it came by way of the web or MCP."""
    mail = waiting_mail(log.live)
    log.append(Begin(), *(Notice(letter.text) for letter in mail))
    return any(letter.outside for letter in mail)
