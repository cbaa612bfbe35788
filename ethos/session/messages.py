"""Sending what the user typed as a message."""

from ethos.session.attachments import mentioned
from ethos.session.session import Session
from ethos.session.setup import fetch_model, offer_trust


async def say(session: Session, typed: str, piped: str = "") -> str:
    """Piped text is other people's, so it attaches nothing."""
    await offer_trust(session.runtime, session.emit, session.ask)
    await fetch_model(session.role.model, session.emit, session.ask, session.options.yes)
    files = mentioned(typed, session.runtime)
    return await session.send(with_piped(typed, piped), files, typed if piped.strip() else None)


def with_piped(typed: str, piped: str) -> str:
    return "\n\n".join(part for part in (typed, piped) if part.strip())
