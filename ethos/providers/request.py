"""What is asked of a model and what comes back, the same on every API."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from ethos.errors import EthosError
from ethos.history.messages import Message, Reply, Usage
from ethos.library.settings import Api, Quirks


class Model(Struct, frozen=True):
    """A model and the way to it. It holds no key, so it is safe to print."""

    provider: str
    name: str
    api: Api
    base_url: str = ""
    effort: str = ""
    context_window: int | None = None  # As the user's settings state it.
    quirks: Quirks = ()  # The same.

    @property
    def id(self) -> str:
        """With no name it stands for its server, as when that is asked for its models."""
        return f"{self.provider}/{self.name}" if self.name else self.provider

    def __str__(self) -> str:
        return f"{self.id}@{self.effort}" if self.effort else self.id


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]


class Request(Struct, frozen=True):
    """The messages are valid as they stand: no blank text, each call answered at once, no foreign reasoning."""

    model: Model
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    cache_key: str = ""
    max_output: int | None = None  # Tokens. None leaves it to the server, where the API allows that.
    newer_cap: bool = False  # On Chat Completions, `max_completion_tokens` takes the place of `max_tokens`.
    schema: dict[str, Any] | None = None  # A JSON Schema to which the server is to hold the reply's text.
    reply_to_results: bool = False  # On Chat Completions, a reply must stand between a result and the user.
    omit: frozenset[str] = frozenset()  # Optional fields of the API that this server refuses.


class Allowance(Struct, frozen=True):
    """The tokens that a budget has set aside for one attempt."""

    prompt: int
    reply: int
    all_left: bool  # The reply could have no more, so one that reaches this length was cut by the budget.


class Completion(Struct, frozen=True):
    reply: Reply
    usage: Usage
    stop: Literal["done", "paused", "length", "refusal", "budget"] = "done"


class ModelError(EthosError):
    """The model gave no whole reply, and trying again at once will not help."""

    said = ""  # The server's own words, if it refused.


class KeyRefusedError(ModelError):
    """The server does not accept the key."""


class RejectedError(ModelError):
    """The server refused what the request holds, so sending it again can never work."""


class ContextOverflowError(RejectedError):
    def __init__(self, message: str, window: int | None = None) -> None:
        super().__init__(message)
        self.window = window


class TooLargeError(ContextOverflowError):
    """The request has too many bytes, which says nothing of the window."""


class ImageError(RejectedError):
    """The model takes images, but not one of these, or not `too_many`."""

    def __init__(self, message: str, too_many: bool) -> None:
        super().__init__(message)
        self.too_many = too_many
