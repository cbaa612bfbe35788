"""Sending what the user typed as a message."""

from collections.abc import Sequence

from ethos.session.attachments import Attachment, Embedded, mentioned
from ethos.session.session import Session
from ethos.session.setup import fetch_model, offer_trust


async def say(session: Session, typed: str, piped: str = "", embedded: Sequence[Embedded] = ()) -> str:
    """Piped text is other people's, so it attaches nothing."""
    await offer_trust(session.runtime, session.emit, session.ask)
    await fetch_model(session.role.model, session.emit, session.ask, session.options.yes)
    files: list[Attachment] = [*await mentioned(typed, session.runtime), *embedded]
    return await session.send(with_piped(typed, piped), files, typed if piped.strip() else None)


def with_piped(typed: str, piped: str) -> str:
    return "\n\n".join(part for part in (typed, piped) if part.strip())
