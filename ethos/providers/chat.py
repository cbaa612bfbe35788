"""Chat Completions, as Ollama, llama.cpp, vLLM, OpenRouter and others speak it."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import msgspec
from msgspec import Struct

from ethos.history.growing import growing
from ethos.history.messages import Image, Message, Reasoning, Reply, Result, Text, User
from ethos.providers.presets import dialect
from ethos.providers.request import Request
from ethos.providers.stream import Json, Part, Reader, Stop, StreamError, as_text, data_url, openai_usage, whole

PATH = "/chat/completions"
SIGNATURES = "extra_content of calls"  # In a Reasoning item: what came with each call, by the call's id.

_STOPS: dict[str, Stop] = {"length": "length", "content_filter": "refusal"}


def body(request: Request) -> Json:
    model, quirks = request.model, dialect(request.model)
    head: Json = {"model": model.name, "stream": True}
    if "stream_options" not in request.omit:
        head["stream_options"] = {"include_usage": True}
    # Other servers cache by themselves, and some refuse a field that they do not know.
    if quirks.cache_key and request.cache_key:
        head["prompt_cache_key"] = request.cache_key[:64]
    if model.name.startswith(quirks.cache_control) and "cache_control" not in request.omit:
        head["cache_control"] = {"type": "ephemeral"}
    if request.max_output:
        head["max_completion_tokens" if request.newer_cap else "max_tokens"] = request.max_output
    if model.effort:
        head["reasoning_effort"] = model.effort
    if request.schema:
        head["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": request.schema}}
    if request.tools:
        head["tools"] = [{"type": "function", "function": msgspec.structs.asdict(tool)} for tool in request.tools]
    messages: list[Json] = [{"role": "system", "content": request.system}] if request.system.strip() else []
    messages += _messages(request.messages)
    return head | {"messages": list(_with_replies(messages)) if request.reply_to_results else messages}


@growing
def _messages(history: Sequence[Message]) -> list[Json]:
    messages: list[Json] = []
    for _, run in groupby(history, type):
        images: tuple[Image, ...] = ()
        for message in run:
            if isinstance(message, Result):
                messages.append({"role": "tool", "tool_call_id": message.call, "content": message.text})
                images += message.images
            else:
                messages.append(_user(message) if isinstance(message, User) else _assistant(message))
        if images:  # A tool message holds only text, and nothing may come between two of them.
            messages.append(_user(User("The images from the tool results above:", images)))
    return messages


def _with_replies(messages: list[Json]) -> Iterator[Json]:
    role = ""
    for message in messages:
        if role == "tool" and message["role"] == "user":
            yield {"role": "assistant", "content": "[No reply.]"}
        role = message["role"]
        yield message


def _user(message: User) -> Json:
    if not message.images:
        return {"role": "user", "content": message.text}
    pictures = ({"type": "image_url", "image_url": {"url": data_url(image)}} for image in message.images)
    return {"role": "user", "content": [{"type": "text", "text": message.text}, *pictures]}


def _assistant(reply: Reply) -> Json:
    message: Json = {"role": "assistant", "content": reply.text or None}
    for part in reply.parts:
        if isinstance(part, Reasoning) and "type" not in part.item:  # Which a gateway wrote on its Responses API.
            message |= part.item
    signatures = message.pop(SIGNATURES, {})
    if calls := reply.calls:
        message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": as_text(call.arguments)}}
            | ({"extra_content": signatures[call.id]} if call.id in signatures else {})
            for call in calls
        ]
    return message


class _Draft(Struct):
    """A call that is still arriving."""

    index: int | None
    id: str | None
    name: str = ""
    pieces: list[str] = []
    extra: Json = {}

    def is_complete(self) -> bool:
        last = next((piece for piece in reversed(self.pieces) if piece.strip()), "")
        if not last.rstrip().endswith("}"):
            return False
        try:
            msgspec.json.decode(whole("".join(self.pieces)), type=msgspec.Raw)
        except ValueError, RecursionError:
            return False
        return True


class ChatReader(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._text: list[str] = []
        self._thoughts: dict[str, list[str]] = {}  # By the name of the field that this server uses.
        self._details: list[Json] = []
        self._drafts: list[_Draft] = []
        self._extra: Json = {}

    def done(self) -> None:
        self.finished |= bool(self.progress)  # Some gateways never send a `finish_reason`.

    def take(self, event: Json) -> None:
        if usage := event.get("usage"):
            self.usage = openai_usage(usage, "prompt_tokens", "completion_tokens")
        for choice in event.get("choices") or ():
            delta = choice.get("delta") or {}
            if type(text := delta.get("content")) is list:
                text = self._take_list(text)
            if text:
                self._text.append(text)
                self.say(text)
                self.progress += 1
            if len(delta) > 1 or not text:
                self._take_rest(delta)
            if reason := choice.get("finish_reason"):
                if reason == "error":
                    raise StreamError(choice)
                self.finished = True
                self.stop = _STOPS.get(reason, self.stop)

    def _take_list(self, pieces: list[Json]) -> str:
        """Mistral's content. Returns the text. The thinking is only shown, as it need not go back."""
        for piece in pieces:
            if thinking := piece.get("thinking"):
                thought = thinking if isinstance(thinking, str) else "".join(part.get("text", "") for part in thinking)
                self.fresh_thoughts.append(thought)
                self.count(thought)
        return "".join(piece.get("text") or "" for piece in pieces)

    def _take_rest(self, delta: Json) -> None:
        if refusal := delta.get("refusal"):
            self._text.append(refusal)
            self.say(refusal)
            self.stop = "refusal"
        for field in ("reasoning_content", "reasoning"):
            if thought := delta.get(field):
                self._thoughts.setdefault(field, []).append(thought)
        if thought := delta.get("reasoning_content") or delta.get("reasoning"):  # Some servers send both.
            self.fresh_thoughts.append(thought)
            self.count(thought)
        for detail in delta.get("reasoning_details") or ():
            self._details.append(detail)
            if not thought:
                self.count(detail.get("text") or detail.get("summary") or "")
        self._extra = delta.get("extra_content") or self._extra
        for fragment in delta.get("tool_calls") or ():
            self._take_fragment(fragment)
        self.progress += any(value for field, value in delta.items() if field != "role")

    def _take_fragment(self, fragment: Json) -> None:
        """Servers leave out, repeat or renew each of index, id and name, so no one of them marks a new call."""
        function = fragment.get("function") or {}
        index, id = fragment.get("index"), fragment.get("id") or None
        name, piece = function.get("name") or "", as_text(function.get("arguments"))
        in_place = [draft for draft in self._drafts if index is None or draft.index == index]
        draft = next((draft for draft in reversed(in_place) if id and draft.id == id), None)
        draft = draft or (in_place[-1] if in_place else None)
        if draft is None and not name and not id and self._drafts:
            draft = self._drafts[-1]  # This server counts fragments, not calls.
        if draft is None or _starts_another(draft, id, name, piece):
            draft = _Draft(index, id)
            self._drafts.append(draft)
        draft.extra = fragment.get("extra_content") or draft.extra
        if name != draft.name:
            draft.name += name
        if piece:
            draft.pieces.append(piece)
            self.count(piece)
        self.speaking = True

    def parts(self) -> Iterator[Part]:
        thoughts: Json = {field: "".join(pieces) for field, pieces in self._thoughts.items()}
        if self._details:
            thoughts["reasoning_details"] = list(_join_details(self._details))
        calls = [self.call(draft.name, "".join(draft.pieces)) for draft in self._drafts]
        if signatures := {call.id: draft.extra for call, draft in zip(calls, self._drafts, strict=True) if draft.extra}:
            thoughts[SIGNATURES] = signatures
        if self._extra:
            thoughts["extra_content"] = self._extra
        if thoughts:
            yield Reasoning(thoughts)
        yield Text("".join(self._text))
        yield from calls


def _starts_another(draft: _Draft, id: str | None, name: str, piece: str) -> bool:
    if not name or not draft.name:
        return False
    same_id = id is not None and id == draft.id
    if name != draft.name:
        # A name can come in pieces too, but only before the arguments and with no id of its own.
        return bool(draft.pieces) or (not same_id and (id is not None or draft.id is None or bool(piece)))
    if draft.is_complete():
        return True
    return id is not None and not same_id and (not piece or (bool(draft.pieces) and piece.lstrip().startswith("{")))


def _join_details(fragments: list[Json]) -> Iterator[Json]:
    """OpenRouter streams signed reasoning in fragments, and wants whole blocks back."""
    for (kind, _), run in groupby(fragments, lambda fragment: (fragment.get("type"), fragment.get("index"))):
        group = list(run)
        if field := {"reasoning.text": "text", "reasoning.summary": "summary"}.get(kind or ""):
            block = {name: value for fragment in group for name, value in fragment.items() if value not in (None, "")}
            yield block | {field: "".join(fragment.get(field) or "" for fragment in group)}
        else:
            yield from group
