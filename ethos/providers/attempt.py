"""Sending a request once, and making a Completion of what comes back."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ethos.history.messages import Reply, Usage
from ethos.limits import CHARS_PER_TOKEN
from ethos.providers import anthropic, chat, responses
from ethos.providers.failures import TransientError
from ethos.providers.models import on_this_machine
from ethos.providers.overflow import window_by_numbers
from ethos.providers.presets import dialect
from ethos.providers.probe import Facts
from ethos.providers.request import Allowance, Completion, ContextOverflowError, RejectedError, Request
from ethos.providers.stream import Json, OverlongError, Reader, Show, encode

if TYPE_CHECKING:
    from ethos.providers.connection import Connection

STALL_SECONDS = 120.0
THINKING_FACTOR = 5  # Before its first word a model may be silent for this many times as long,
LOCAL_FACTOR = 15  # and one on the user's own hardware for this many, while it reads the prompt.
NEARLY_ALL = 0.9  # Of an allowance. A reply that ends well short of it met some other limit.

APIS: dict[str, tuple[str, Callable[[Request], Json], Callable[[], Reader]]] = {
    "anthropic": (anthropic.PATH, anthropic.body, anthropic.AnthropicReader),
    "responses": (responses.PATH, responses.body, responses.ResponsesReader),
    "chat": (chat.PATH, chat.body, chat.ChatReader),
}


class Attempt:
    def __init__(self, request: Request, facts: Facts | None, allowance: Allowance | None = None) -> None:
        self._request, self._allowance = request, allowance
        model = request.model
        self._path, make_body, make_reader = APIS[model.api]
        self._body, self._reader = encode(make_body(request)), make_reader()
        self._cut = False
        self._factor = LOCAL_FACTOR if model.provider == "ollama" or on_this_machine(model) else THINKING_FACTOR
        self._holds_calls = dialect(model).holds_calls or "eager_input_streaming" in request.omit
        if allowance:
            self._reader.limit = allowance.reply * CHARS_PER_TOKEN
        if facts and facts.cuts_silently and facts.window and self._tokens() > facts.window:
            raise ContextOverflowError(
                f"The request is longer than the {facts.window:,} tokens that Ollama gives {model.name}. "
                "Restart Ollama with a larger OLLAMA_CONTEXT_LENGTH, or use /compact.",
                facts.window,
            )

    async def run(self, connection: Connection, show: Show, on_waste: Callable[[Usage], None]) -> Completion:
        reader = self._reader
        try:
            await connection.stream(self._path, self._body, reader, show, self._patience)
        except OverlongError:
            self._cut = True
        except RejectedError as error:
            if type(error) is RejectedError and (window := window_by_numbers(error.said, self._tokens())):
                raise ContextOverflowError(str(error), window) from None
            raise
        finally:
            if reader.written and not reader.finished and not self._cut:
                on_waste(self._guess(reader.written / CHARS_PER_TOKEN))
        return self._completion()

    def _completion(self) -> Completion:
        reader, allowance = self._reader, self._allowance
        try:
            if self._cut:
                completion = Completion(reader.words_only(), self._guess(reader.written / CHARS_PER_TOKEN), "length")
            else:
                completion = reader.completion()
        except LookupError, TypeError, AttributeError, ValueError, RecursionError:
            raise TransientError(f"{self._request.model.id} sent a reply that could not be read.") from None
        if completion.usage == Usage():  # The server does not count, but a budget still has to.
            completion = replace(completion, usage=self._guess(len(encode({"reply": completion.reply})) // 4))
        at_the_end = allowance and allowance.all_left and completion.usage.output >= allowance.reply * NEARLY_ALL
        if at_the_end and completion.stop == "length":
            return Completion(reader.words_only(), completion.usage, "budget")
        return completion

    def _patience(self) -> float:
        return STALL_SECONDS * (1 if self._reader.speaking and not self._holds_calls else self._factor)

    def _guess(self, written: float) -> Usage:
        """For when the server does not say what it charges. A guess stays within what was set aside."""
        prompt, reply = self._tokens(), int(written)
        if allowance := self._allowance:
            prompt = allowance.prompt if self._cut else min(prompt, allowance.prompt)
            reply = min(reply, allowance.reply)
        counted = self._reader.usage
        return replace(counted, output=reply, dollars=None) if counted.input else Usage(prompt, reply)

    def _tokens(self) -> int:
        """A rough count of the prompt. The bytes of an image are not text."""
        pictured = (message.images for message in self._request.messages if not isinstance(message, Reply))
        return (len(self._body) - sum(len(image.base64) for images in pictured for image in images)) // 4
