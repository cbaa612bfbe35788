"""What the three APIs' streams have in common: server-sent events in, one sound Completion out."""

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, Literal

import msgspec

from ethos.history.messages import Call, Image, Reasoning, Reply, Text, Usage
from ethos.providers.request import Completion

Json = dict[str, Any]
Part = Text | Call | Reasoning
Stop = Literal["done", "paused", "length", "refusal"]
Show = Callable[[str, str], None]  # Takes the reasoning and the text that have just arrived.

_ID_LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
_decode = msgspec.json.Decoder().decode


class StreamError(Exception):
    """The server sent an error event, which is this exception's one argument."""


class OverlongError(Exception):
    """The reply has passed the reader's `limit`."""


class Reader(ABC):
    """Builds one reply from the bytes of its stream, which may be cut anywhere."""

    def __init__(self) -> None:
        self.fresh: list[str] = []  # Text that has not been shown yet.
        self.fresh_thoughts: list[str] = []  # The same for reasoning.
        self.progress = 0  # Events that brought something. Keep-alives do not count.
        self.speaking = False  # Text or a call has begun, so the prompt is read and the first thinking is over.
        self.written = 0  # Bytes of text, reasoning and arguments so far.
        self.limit = float("inf")  # On `written`.
        self.finished = False
        self.stop: Stop = "done"
        self.usage = Usage()
        self._line: list[bytes] = []
        self._data: list[bytes] = []

    @abstractmethod
    def take(self, event: Json) -> None: ...

    @abstractmethod
    def parts(self) -> Iterable[Part]: ...

    def done(self) -> None:  # noqa: B027
        """The stream said `[DONE]`."""

    def feed(self, chunk: bytes) -> None:
        self._line.append(chunk)
        if b"\n" not in chunk:
            return
        lines = b"".join(self._line).split(b"\n")
        self._line = [lines.pop()]
        for line in lines:
            if line.startswith(b"data:"):
                self._data.append(line[5:])
            elif self._data and line in (b"", b"\r"):
                data, self._data = b"\n".join(self._data), []
                self._dispatch(data)

    def _dispatch(self, data: bytes) -> None:
        try:
            event = _decode(data)
        except ValueError:
            if data.strip() == b"[DONE]":
                self.done()
            if data.strip() in (b"[DONE]", b""):
                return
            # msgspec refuses half of a surrogate pair, which a server that cuts text by UTF-16 units will send.
            event = json.loads(data.decode(errors="replace"))
        if event.get("error") or event.get("type") == "error":
            raise StreamError(event)
        self.take(event)
        if self.written > self.limit and not self.finished:
            raise OverlongError

    def count(self, piece: str) -> None:
        self.written += len(piece) if piece.isascii() else len(piece.encode(errors="replace"))

    def say(self, text: str) -> None:
        self.fresh.append(text)
        self.count(text)
        self.speaking = True

    def text(self) -> str:
        """All that was said, even if the stream did not reach its end."""
        return "\n\n".join(part.text for part in self.parts() if isinstance(part, Text))

    def words_only(self) -> Reply:
        """What stays of a reply that was stopped. Its calls may be incomplete, or only part of a plan."""
        text = whole(self.text())
        return Reply((Text(text),) if text.strip() else ())

    def call(self, name: str, arguments: str) -> Call:
        return new_call(name, arguments, cut_short=self.stop in ("length", "refusal"))

    def completion(self) -> Completion:
        parts: list[Part] = []
        for part in self.parts():
            if isinstance(part, Reasoning):
                parts.append(Reasoning(_decode(encode(part.item))))
            elif isinstance(part, Call):
                parts.append(part)
            elif part.text.strip():
                parts.append(Text(whole(part.text), part.phase))
        return Completion(Reply(tuple(parts)), self.usage, self.stop)


def new_call(name: str, arguments: str, cut_short: bool) -> Call:
    """A call with an id and a name that every API will take back, whatever this server sent."""
    id = "".join(_ID_LETTERS[byte % len(_ID_LETTERS)] for byte in os.urandom(9))
    name = re.sub(r"[^A-Za-z0-9_-]", "_", name.strip())[:64] or "unnamed"
    try:
        return Call(id, name, msgspec.json.decode(whole(arguments).strip() or ("" if cut_short else "{}"), type=Json))
    except msgspec.ValidationError:
        problem = "The arguments are not a JSON object."
    except (msgspec.DecodeError, RecursionError) as error:
        problem = f"The arguments are not valid JSON ({error})."
    return Call(id, name, {}, "The reply was cut off before the arguments were complete." if cut_short else problem)


def whole(text: str) -> str:
    """The text with the halves of surrogate pairs joined, and lone ones replaced."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def encode(value: Json) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:  # A lone surrogate, as from a file name that is not UTF-8.
        return whole(json.dumps(value, ensure_ascii=False, separators=(",", ":"))).encode()


def as_text(arguments: Any) -> str:
    """Arguments as JSON text. Some servers send an object where the API has a string."""
    return arguments if isinstance(arguments, str) else "" if arguments is None else encode(arguments).decode()


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.base64}"


def openai_usage(usage: Json, prompt: str, output: str) -> Usage:
    """Both of OpenAI's APIs count in this way, under different names."""
    details = usage.get(f"{prompt}_details") or {}
    # Some servers count reasoning in the total alone, and charge for it as output.
    read = int(usage.get(prompt) or 0)
    written = max(int(usage.get(output) or 0), int(usage.get("total_tokens") or 0) - read if read else 0)
    hits = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or usage.get("cached_tokens")
    counts = read, written, hits, details.get("cache_write_tokens")
    read, written, hits, stored = (int(count or 0) for count in counts)
    return Usage(read, written, hits, stored, _cost(usage))


def _cost(usage: Json) -> float | None:
    """What a gateway such as OpenRouter charged. With the user's own key behind it, the maker charges as well."""
    costs = [usage.get("cost")]
    if usage.get("is_byok"):
        costs.append((usage.get("cost_details") or {}).get("upstream_inference_cost"))
    known = [float(cost) for cost in costs if isinstance(cost, int | float) and 0 <= cost < float("inf")]
    return sum(known) if len(known) == len(costs) else None
