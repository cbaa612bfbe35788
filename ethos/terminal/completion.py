"""Completion at the prompt: commands, their arguments, and `@path`."""

import re
from collections.abc import AsyncGenerator, Callable, Iterable

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from ethos.session.mentions import begun, mention
from ethos.session.project_files import ProjectFiles
from ethos.session.session import Session
from ethos.text import one_line, printable
from ethos.threads import in_background


def completes(before_cursor: str) -> bool:
    """Whether the cursor is where a menu would help."""
    return bool(re.fullmatch(r"/\S*( \S*)?", before_cursor) or begun(before_cursor))


class ChatCompleter(Completer):
    def __init__(self, session: Session, on_search: Callable[[bool], None]) -> None:
        """`on_search` is told when one begins and ends."""
        self._session, self._on_search, self._files = session, on_search, ProjectFiles(session.places.workspace)

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        return ()  # A prompt asks only the other.

    async def get_completions_async(
        self, document: Document, complete_event: CompleteEvent
    ) -> AsyncGenerator[Completion]:
        self._on_search(True)
        try:
            found = await self._search(document.text_before_cursor)
        finally:
            self._on_search(False)
        for completion in found:
            yield completion

    async def _search(self, before_cursor: str) -> list[Completion]:
        if started := begun(before_cursor):
            written, name = started
            # In a thread, as listing a large project must not hold up the keys.
            paths = await in_background(lambda: self._files.matching(name))
            return [Completion(mention(path), -len(written), display=printable(path)) for path in paths]
        from ethos.session.typed import completions  # noqa: PLC0415 - See Repl._submit.

        found = await completions(self._session, before_cursor)
        return [Completion(one.text, -one.replaces, display_meta=one_line(one.about, 60)) for one in found]
