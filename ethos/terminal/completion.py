"""Completion at the prompt: commands, their arguments, and `@path`."""

import re
from collections.abc import Iterable

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from ethos.errors import EthosError
from ethos.session.listings import targets
from ethos.session.typed import Chat
from ethos.text import one_line


def completes(before_cursor: str) -> bool:
    """Whether the cursor is where a menu would help."""
    return bool(re.fullmatch(r"/\S*( \S*)?", before_cursor) or re.search(r"(?<!\S)@\S*$", before_cursor[-300:]))


class ChatCompleter(Completer):
    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._paths = PathCompleter(expanduser=True)

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        text, word = document.text_before_cursor, document.get_word_before_cursor(WORD=True)
        if word.startswith("@"):
            return self._paths.get_completions(Document(word[1:]), complete_event)
        if not text.startswith("/") or not completes(text):
            return []
        name, space, argument = text[1:].partition(" ")
        typed = argument.rpartition(",")[2] if space else text
        try:
            options = self._arguments(name.lower()) if space else self._chat.command_help()
        except EthosError:
            return []
        return [
            Completion(option, -len(typed), display_meta=one_line(about, 60))
            for option, about in options.items()
            if option.lower().startswith(typed.lower())
        ]

    def _arguments(self, command: str) -> dict[str, str]:
        session = self._chat.session
        if command in ("personality", "spawn", "panel"):
            return targets(session.library) | ({"list": ""} if command == "personality" else {})
        if command == "mode":
            return {mode.name: mode.description for mode in session.role.personality.modes}
        if command == "scene":
            return dict.fromkeys(session.library.scenes(), "")
        if command == "model":
            return {"deep": "", "balanced": "", "fast": ""} | session.library.settings().models
        return {}
