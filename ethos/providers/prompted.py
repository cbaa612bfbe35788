"""Tools for a model that has none: they are described in its prompt, and each reply is one JSON object."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from msgspec.structs import replace

from ethos.history.messages import Call, Message, Reply, Result, Text, User
from ethos.patterns import pattern
from ethos.providers.examples import examples
from ethos.providers.request import Request, ToolSpec
from ethos.providers.stream import Json, new_call, whole
from ethos.providers.written_calls import as_call

GUIDE = """\
# Tools
{tools}

Each of your replies is one JSON object: {{"tool": NAME, "arguments": {{...}}}} to use a tool, or
{{"answer": TEXT}} to talk to the user. You know nothing of the user's files until a tool shows them, and nothing is
done until a tool does it. Paths are relative. Answer small talk and common knowledge with no tool.
The conversation opens with {count} made-up exchanges, as examples. None of them happened."""

_NOTICES = pattern(r"(?s)(?:<notice>.*?</notice>(?:\n<outside_text>.*?</outside_text>)?\n\n)+")
_ANSWER = pattern(r'\s*\{\s*"answer"\s*:\s*"')
_ENDED = pattern(r'"\s*(?:}|,\s*"\w+"\s*:)')
_SO_FAR = pattern(r'(?:[^"\\]+|\\[^u]|\\u[dD][89abAB]\w\w(?:\\u\w{4}|(?=[^\\]|\\[^u]))|\\u(?![dD][89abAB])\w{4})*+')


def with_prompted_tools(request: Request) -> Request:
    shown = examples({tool.name for tool in request.tools})
    guide = GUIDE.format(tools="\n".join(map(_describe, request.tools)), count=len(shown))
    answer = _object(answer={"type": "string"})
    return replace(
        request,
        system=f"{request.system}\n\n{guide}".strip(),
        messages=list(_as_json([*chain(*shown), *request.messages])),
        tools=(),
        schema=answer if _is_stuck(request.messages) else {"anyOf": [*map(_call_schema, request.tools), answer]},
    )


def _is_stuck(messages: Sequence[Message]) -> bool:
    """It has just made the same call twice with the same result, and would go on so."""
    match messages[-4:]:
        case [Reply() as first, Result() as before, Reply() as second, Result() as after]:
            calls = [[(call.name, call.arguments) for call in reply.calls] for reply in (first, second)]
            return calls[0] == calls[1] and before.text == after.text
    return False


def read_reply(text: str, cut_short: bool) -> tuple[str, list[Call]] | None:
    """Its answer or its call. None if it has ignored the form."""
    try:
        value = json.loads(text, strict=False)
    except ValueError, RecursionError:
        if start := _ANSWER.match(text):
            said, end = _unescaped(text, start.end())
            # A server that does not enforce the schema lets a bare quotation mark through, which must not end it.
            rest = "" if cut_short or _ENDED.match(text, end) else re.sub(r'"\s*}?\Z', "", text[end:].rstrip())
            return whole(said + _decoded(rest)), []
        named = re.match(r'\s*\{\s*"tool"\s*:\s*"([^"]+)"', text)
        return ("", [new_call(named[1], "{", cut_short)]) if named else None
    if start := _ANSWER.match(text):
        return whole(_unescaped(text, start.end())[0]), []
    call = as_call({"arguments": {}} | value) if isinstance(value, dict) and "tool" in value else None
    return ("", [call]) if call else None


class Answer:
    """Takes the text of an answer out of its JSON as that arrives."""

    def __init__(self) -> None:
        self.text = ""  # What has not been passed on.
        self._inside = self._over = False

    def feed(self, piece: str) -> str | None:
        """None as soon as it is clear that the reply is no JSON object."""
        if self._over:
            return ""
        self.text += piece
        if not self._inside:
            if self.text.strip() and not self.text.lstrip().startswith("{"):
                return None
            if not (start := _ANSWER.match(self.text)):
                self._over = len(self.text) > 200
                return ""
            self.text, self._inside = self.text[start.end() :], True
        said, end = _unescaped(self.text, 0)
        self.text = self.text[end:]
        self._over = self.text.startswith('"')
        return whole(said)


def _unescaped(text: str, start: int) -> tuple[str, int]:
    """As much of a JSON string as is whole, and where that ends."""
    found = _SO_FAR.match(text, start)
    assert found
    return _decoded(found[0]), found.end()


def _decoded(text: str) -> str:
    return re.sub(r"\\(?:u[0-9a-fA-F]{4}|[\"\\/bfnrt])", lambda one: json.loads(f'"{one[0]}"'), text)


def _describe(tool: ToolSpec) -> str:
    required = tool.parameters.get("required", ())
    names = (name if name in required else f"{name}?" for name in tool.parameters.get("properties", ()))
    return f"- {tool.name}({', '.join(names)}): {tool.description}"


def _call_schema(tool: ToolSpec) -> Json:
    # A reference would point to the wrong place from within the larger schema. The tool checks its arguments anyway.
    plain = '"$ref"' not in json.dumps(tool.parameters)
    arguments = {"additionalProperties": False} | tool.parameters if plain else {"type": "object"}
    return _object(tool={"type": "string", "enum": [tool.name]}, arguments=arguments)


def _object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _as_json(messages: Sequence[Message]) -> Iterator[Message]:
    """The past in the form that is asked for, one call to a reply. The sides alternate, as many templates demand."""
    calls: dict[str, Call] = {}
    last: User | None = None
    for message in messages:
        if isinstance(message, Reply) and message.calls:
            calls = {call.id: call for call in message.calls}
            continue
        if isinstance(message, User):
            # A small model answers whatever it reads, so the notices before a request get a turn of their own.
            if not last and (notices := _NOTICES.match(message.text)) and notices.end() < len(message.text):
                yield from (User(notices[0].rstrip()), _reply(answer="Understood."))
                message = User(message.text[notices.end() :], message.images)
            last = User(f"{last.text}\n\n{message.text}", last.images + message.images) if last else message
            continue
        yield from [last] if last else []
        if isinstance(message, Result):
            yield _reply(tool=message.tool, arguments=calls[message.call].arguments)
            last = User(f'<tool_result name="{message.tool}">\n{message.text}\n</tool_result>', message.images)
        else:
            yield _reply(answer=message.text)
            last = None
    yield from [last] if last else []


def _reply(**fields: Any) -> Reply:
    return Reply((Text(json.dumps(fields, ensure_ascii=False)),))
