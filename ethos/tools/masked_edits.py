"""Changing a file that holds secrets: the change is made to what the model saw, and the values are put back."""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ethos.decoding import decode, encoding_of
from ethos.masking import MARKS, Mask, is_env_file
from ethos.masking.matching import Span, masked
from ethos.tools.base import ToolError
from ethos.tools.edits import require_fit

Spell = Callable[[str], str]  # Writes the model's text as the content that it is applied to is written.
Rewrite = Callable[[bytes | None, Spell], bytes]  # From a file's content, if it has any, to its new content.

_REFUSAL = (
    "Refused: this would write a mask in the place of a real key or secret. Leave the lines with a mask as they are, "
    "and use edit_file on the text around them. To copy or move a value, use the shell (cp, sed) or ask the user."
)
_CONTROLS = {ord(str(digit)): 0x10 + digit for digit in range(10)}
_CODE = "\x1a[\x10-\x19]+\x1b"


def behind_masks(mask: Mask, file: Path, before: bytes | None, rewrite: Rewrite) -> bytes:
    mask.meet(file)
    text, encoding = decode(before or b""), encoding_of(before or b"")
    if spans := mask.spans(text):
        require_fit(before or b"", text, "")
        seen = masked(text, spans)
        # In control characters, a mark matches only as a whole: renaming a variable must not reach into its mark.
        codes = {mark: f"\x1a{str(at).translate(_CONTROLS)}\x1b" for at, (_, _, mark) in enumerate(spans)}
        marks = {code: mark for mark, code in codes.items()}

        spell = partial(_swapped, MARKS, codes)
        changed = decode(rewrite(encoding.encode(spell(seen)), spell))
        after = encoding.encode(_restored(mask, text, spans, seen, _swapped(_CODE, marks, changed)))
    else:
        after = rewrite(before, str)
    new = decode(after)
    copied = is_env_file(file) and len(re.findall(MARKS, new)) > len(re.findall(MARKS, text))
    if copied or mask.marks_in(new) > mask.marks_in(text) or mask.would_overwrite(text, new):
        raise ToolError(_REFUSAL)
    return after


def _restored(mask: Mask, text: str, spans: list[Span], seen: str, changed: str) -> str:
    """A mark stays wherever it is in doubt which value it stands for."""
    if len(_lines(seen)) != len(_lines(text)):
        raise ToolError(_REFUSAL)
    originals: dict[str, list[str]] = {}
    for shown, real in zip(_lines(seen), _lines(text), strict=True):
        originals.setdefault(shown, []).append(real)
    values: dict[str, set[str]] = {}
    for start, end, mark in spans:
        values.setdefault(mark, set()).add(text[start:end])
    certain = {mark: its.pop() for mark, its in values.items() if len(its) == 1 and mark not in text}
    lines = _lines(changed)
    counts = Counter(lines)
    # Lines that look alike, as those of a private key do, can only be told apart by their order.
    in_order = {shown: iter(real) for shown, real in originals.items() if len(real) == counts[shown]}

    def restore(line: str) -> str:
        if line in in_order:
            return next(in_order[line])
        real = _swapped(MARKS, certain, line)
        # Away from its name, a short value would show.
        return real if real == line or mask.hide(real) == mask.hide(line) else line

    return "".join(map(restore, lines))


def _swapped(pattern: str, table: dict[str, str], text: str) -> str:
    return re.sub(pattern, lambda found: table.get(found[0], found[0]), text)


def _lines(text: str) -> list[str]:
    """The lines, and the breaks between them as items of their own."""
    return re.split(r"([\r\n]+)", text)
