"""Keeping outside text from passing for the tags in which Ethos itself speaks to a model."""

import re
from functools import lru_cache
from typing import Any

_GAP = r"[\s\u200b-\u200f\u2060\ufeff]{0,20}"
_OPENING = rf"([<\uff1c]{_GAP}/?{_GAP})"
_TAG = r"((?:quoted-){0,100}(?:notice|outside_text|tool_result)\b)"
_BARE = re.compile(_OPENING + _TAG, re.IGNORECASE)
_QUOTED = re.compile(f"{_OPENING}quoted-{_TAG}", re.IGNORECASE)


def notice(text: str, quoted: str = "") -> str:
    own = f"<notice>{quote(text)}</notice>"
    return f"{own}\n<outside_text>\n{quote(quoted)}\n</outside_text>" if quoted else own


@lru_cache(maxsize=16_384)  # Every request passes all of the conversation through here.
def quote(text: str) -> str:
    """`<notice>` becomes `<quoted-notice>`."""
    return _BARE.sub(r"\1quoted-\2", text)


def unquote(value: Any) -> Any:
    """The reverse, for a call's arguments: a file that is read and written back must not change on the way."""
    if isinstance(value, dict):
        return {key: unquote(item) for key, item in value.items()}
    if isinstance(value, list):
        return [unquote(item) for item in value]
    return _QUOTED.sub(r"\1\2", value) if isinstance(value, str) else value
