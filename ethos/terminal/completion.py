"""Completion at the prompt: commands, their arguments, and `@path`."""

import re
from collections.abc import AsyncGenerator, Iterable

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
    def __init__(self, session: Session) -> None:
        self._session, self._files = session, ProjectFiles(session.places.workspace)

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        from ethos.session.typed import completions  # noqa: PLC0415 - See Repl._submit.

        found = completions(self._session, document.text_before_cursor)
        return [Completion(one.text, -one.replaces, display_meta=one_line(one.about, 60)) for one in found]

    async def get_completions_async(
        self, document: Document, complete_event: CompleteEvent
    ) -> AsyncGenerator[Completion]:
        if started := begun(document.text_before_cursor):
            written, name = started
            # In a thread, as listing a large project must not hold up the keys.
            for path in await in_background(lambda: self._files.matching(name)):
                yield Completion(mention(path), -len(written), display=printable(path))
        else:
            for completion in self.get_completions(document, complete_event):
                yield completion
