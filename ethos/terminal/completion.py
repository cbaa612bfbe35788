"""Completion at the prompt: commands, their arguments, and `@path`."""

import re
from collections.abc import Iterable

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from ethos.session.session import Session
from ethos.text import one_line


def completes(before_cursor: str) -> bool:
    """Whether the cursor is where a menu would help."""
    return bool(re.fullmatch(r"/\S*( \S*)?", before_cursor) or re.search(r"(?<!\S)@\S*$", before_cursor[-300:]))


class ChatCompleter(Completer):
    def __init__(self, session: Session) -> None:
        self._session = session
        self._paths = PathCompleter(get_paths=lambda: [str(session.places.workspace)], expanduser=True)

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        from ethos.session.typed import completions  # noqa: PLC0415 - See Repl._handle.

        if (word := document.get_word_before_cursor(WORD=True)).startswith("@"):
            return self._paths.get_completions(Document(word[1:]), complete_event)
        found = completions(self._session, document.text_before_cursor)
        return [Completion(one.text, -one.replaces, display_meta=one_line(one.about, 60)) for one in found]
