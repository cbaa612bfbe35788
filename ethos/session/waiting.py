"""What the user sends while Ethos is busy. A message reaches the running turn at its next step."""

import re

from msgspec import Struct

COMMAND = re.compile(r"\s*/([\w:.-]+)(?:\s+|$)")  # So a path, such as /etc/hosts, starts a message.


class Typed(Struct, frozen=True):
    text: str
    literal: bool = False  # It is a message whatever it starts with.

    @property
    def is_message(self) -> bool:
        return self.literal or not (COMMAND.match(self.text) or self.text.startswith("!"))


class Waiting(list[Typed]):
    """Oldest first. A message behind a command is meant for what the command leaves active, so it waits with it."""

    def take_messages(self) -> str:
        """Those at the head, as one."""
        texts = []
        while self and self[0].is_message:
            texts.append(self.pop(0).text)
        return "\n\n".join(texts)

    def take(self) -> Typed:
        return Typed(self.take_messages(), literal=True) if self[0].is_message else self.pop(0)
