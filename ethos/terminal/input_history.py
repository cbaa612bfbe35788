"""What ↑ and Ctrl-R bring back, also from earlier days."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from prompt_toolkit.history import FileHistory

from ethos.errors import EthosError
from ethos.files import private_folder
from ethos.session.session import Session
from ethos.terminal.pastes import Pastes

STORED_CHARS = 100_000  # The whole file is read at each start.
_FORGET = re.compile(r"\s*/forget\s", re.IGNORECASE)


class InputHistory(FileHistory):
    def __init__(self, session: Session, pastes: Pastes) -> None:
        self._session, self._pastes = session, pastes
        super().__init__(session.places.home / "history")

    def load_history_strings(self) -> Iterable[str]:
        return map(self._pastes.fold, super().load_history_strings())

    def append_string(self, string: str) -> None:
        if not _FORGET.match(self._pastes.unfold(string)):  # It would keep the very text.
            super().append_string(string)

    def reload(self) -> None:
        self._loaded, self._loaded_strings = False, []

    def store_string(self, string: str) -> None:
        if len(text := self._pastes.unfold(string)) > STORED_CHARS:
            return
        with suppress(OSError, EthosError, UnicodeError):  # Not being able to recall a line must not stop it.
            mask = self._session.mask
            mask.search()
            if not mask.finds(text):
                private_folder(self._session.places.home)
                Path(str(self.filename)).touch(0o600)
                super().store_string(text)
