"""What fills the window, part by part."""

import sys
from collections import Counter

import msgspec

from ethos.agent.briefing import brief
from ethos.agent.turn import Turn, rehearsal
from ethos.history.entries import Notice, Summary, after, newest
from ethos.history.messages import Reply, Result, User
from ethos.history.view import estimate
from ethos.session import listings
from ethos.session.session import Session
from ethos.text import encodable


async def account(session: Session) -> str:
    session.refresh()
    turn = rehearsal(session.shared, session.role)
    brief(turn)
    await turn.window.find(sys.maxsize)
    parts, window = _parts(turn), turn.window.tokens
    rows = [*parts.items(), ("total", parts.total()), *([("free", max(window - parts.total(), 0))] if window else [])]
    table = [(name, f"{tokens:>9,}", f"{tokens / (window or parts.total()):>5.0%}") for name, tokens in rows]
    size = f"The window holds {window:,} tokens." if window else "The size of the window is unknown."
    count = f" The server last counted {turn.window.used:,}." if turn.window.used else ""
    return f"{listings.table([('PART', '   TOKENS', 'SHARE'), *table])}\nThese are estimates. {size}{count}"


def _parts(turn: Turn) -> Counter[str]:
    parts, composed, live = Counter[str](), turn.composed, turn.log.live
    for section in composed.sections:
        parts["/".join(section.source.split("/")[-2:])] += _tokens(section.text)
    if composed.tools:
        parts[f"tools ({len(composed.tools)})"] = _tokens(msgspec.json.encode(composed.tools).decode())
    if summary := newest(live, Summary):
        parts["summary of earlier turns"] = _tokens(summary.text)
    for entry in live[after(live, summary.through) if summary else 0 :]:
        if name := f"results of {entry.tool}" if type(entry) is Result else _NAMES.get(type(entry)):
            parts[name] += estimate([entry])
    return parts


def _tokens(text: str) -> int:
    return estimate([User(encodable(text))])


_NAMES: dict[type, str] = {User: "your messages", Reply: "replies and calls", Notice: "attachments and notices"}
