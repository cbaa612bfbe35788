"""Showing a text of any length without holding up the front end."""

import asyncio

from ethos.events import Shown
from ethos.session.session import Session

PIECE_CHARS = 200_000


async def show_long(session: Session, text: str, *, diff: bool = False) -> None:
    """In pieces of whole lines, between which a frame can be drawn and Ctrl-C heard.

    A program gets one event. So does the chat during a turn, whose reply would land between the pieces.
    """
    start = 0
    while session.draws_frames and not session.running and (end := text.find("\n", start + PIECE_CHARS)) >= 0:
        session.emit(Shown(text[start:end].removesuffix("\r"), diff=diff))
        start = end + 1
        await asyncio.sleep(0)
    session.emit(Shown(text[start:], diff=diff))
