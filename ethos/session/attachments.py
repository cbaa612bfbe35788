"""`@path` in a message."""

import os
import re
from pathlib import Path

from ethos.agent.runtime import Runtime
from ethos.errors import UsageError
from ethos.history.messages import Image, User
from ethos.places import Places

_MENTION = re.compile(r'(?<!\S)@(?:"([^"\n]+)"|(\S+))')
ATTACHMENTS = 20


def attach(text: str, runtime: Runtime, piped: str = "") -> tuple[User, list[str]]:
    """The message with its images, and the text of each file that it names. Piped text attaches nothing."""
    found = (_file(quoted or bare, runtime.places) for quoted, bare in _MENTION.findall(text))
    paths = list(dict.fromkeys(filter(None, found)))
    text = "\n\n".join(part for part in (text, piped) if part.strip())
    if not paths:
        return User(text), []
    if len(paths) > ATTACHMENTS:
        raise UsageError(f"A message can attach {ATTACHMENTS} files, and this one names {len(paths)}.")
    from ethos.tools.files import load

    images: list[Image] = []
    texts = []
    for path in paths:
        # Pasted text can name such a file too, and a memory must not leave its scope this way.
        if runtime.is_private(path):
            raise UsageError(f"{path} is private, so it cannot be attached.")
        output = load(path)
        images += output.images
        texts.append(f"The user attached {path}:\n{output.text}")
    return User(text, tuple(images)), texts


def _file(name: str, places: Places) -> Path | None:
    for candidate in (name, name.rstrip(".,;:!?)'\"")):
        if os.path.isfile(path := places.workspace / os.path.expanduser(candidate.replace("\0", ""))):
            return path.resolve()
    return None
