"""Long pastes, folded. Each stands in the prompt as one character, so it moves and is deleted as a whole."""

import re
from bisect import bisect_right
from itertools import accumulate

from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.layout.processors import Processor, Transformation, TransformationInput
from prompt_toolkit.layout.utils import explode_text_fragments

PASTE_LINES, PASTE_CHARS = 10, 1000
DRAFT_LINES, DRAFT_CHARS = 40, 4000  # For what comes back to the prompt to be edited.
_FIRST = 0x10A000  # In a range that Unicode leaves to programs.
_FOLDED = re.compile("[\U0010a000-\U0010fffd]")


class Pastes(Processor):
    def __init__(self) -> None:
        self._texts: dict[str, str] = {}
        self._labels: dict[str, str] = {}  # They outlast the texts, so that no mark is given out twice.

    def fold(self, text: str, lines: int = DRAFT_LINES, characters: int = DRAFT_CHARS) -> str:
        count = text.rstrip("\n").count("\n") + 1
        if count <= lines and len(text) <= characters:
            return text
        mark = chr(_FIRST + len(self._labels))
        self._texts[mark] = text
        self._labels[mark] = f"[{count:,} pasted lines]" if count > 1 else f"[{len(text):,} pasted characters]"
        return mark

    def unfold(self, text: str) -> str:
        return _FOLDED.sub(lambda mark: self._texts.get(mark[0], mark[0]), text)

    def keep_only(self, draft: str) -> None:
        self._texts = {mark: text for mark, text in self._texts.items() if mark in draft}

    def hides_start(self, text: str) -> bool:
        return text.lstrip()[:1] in self._texts

    def apply_transformation(self, transformation_input: TransformationInput) -> Transformation:
        fragments = transformation_input.fragments
        if not any(_FOLDED.search(fragment[1]) for fragment in fragments):
            return Transformation(fragments)
        shown: StyleAndTextTuples = [
            ("underline", self._labels[fragment[1]]) if fragment[1] in self._labels else fragment
            for fragment in explode_text_fragments(fragments)
        ]
        starts = [0, *accumulate(len(fragment[1]) for fragment in shown)]
        return Transformation(shown, lambda at: starts[min(at, len(shown))], lambda at: bisect_right(starts, at) - 1)
