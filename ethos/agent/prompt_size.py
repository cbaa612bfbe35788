"""The most tokens that a prompt is likely to be charged as. A budget reserves this, not the usual estimate."""

import string
from collections.abc import Sequence

from ethos.history.entries import Entry, Filled, Notice, Setup, last_index, newest
from ethos.history.messages import Reply, Result, User
from ethos.providers.request import Request
from ethos.providers.stream import encode

IMAGE_TOKENS = 5000  # A large image on a model that takes it at full size.
MESSAGE_TOKENS = 20  # Roles, ids and tags around each message.
TOOL_USE_TOKENS = 400  # What a server adds to the system text when there are tools.

_PROSE = (string.ascii_lowercase + " ").encode()


def counted_tokens(live: Sequence[Entry]) -> int:
    """The server's last count, and a generous one for what came after it. 0 if it has not counted this start."""
    if filled := newest(live, Filled, Setup):
        place = last_index(live, Filled)
        if type(live[place - 1]) is Reply:  # After /compact it holds only an estimate.
            return filled.tokens + _entries(live[place:])
    return 0


def most_tokens(request: Request) -> int:
    tools = TOOL_USE_TOKENS + _text(encode({"tools": request.tools})) if request.tools else 0
    return _text(encode({"system": request.system})) + tools + _entries(request.messages)


def _entries(entries: Sequence[Entry]) -> int:
    tokens = 0
    for entry in entries:
        if isinstance(entry, Reply):
            tokens += MESSAGE_TOKENS + _text(encode({"parts": entry.parts}))
        elif isinstance(entry, (User, Result)):
            tokens += MESSAGE_TOKENS + _text(entry.text.encode(errors="replace")) + len(entry.images) * IMAGE_TOKENS
        elif isinstance(entry, Notice):
            tokens += MESSAGE_TOKENS + _text((entry.text + entry.quoted).encode(errors="replace"))
    return tokens


def _text(text: bytes) -> int:
    """Words merge into few tokens. Digits, signs, base64 and rare scripts can take one for each byte."""
    dense = len(text.translate(None, _PROSE))
    return dense + (len(text) - dense) // 3
