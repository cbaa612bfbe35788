"""Finding a call that a model wrote into its text, as it does when its server fails to pick calls out."""

import re
from collections.abc import Collection
from typing import Any

import msgspec

from ethos.history.messages import Call
from ethos.providers.stream import new_call

NOT_LAST = "A call that is written as text runs only if it ends the reply, outside any code fence. Make it again."

# Where one may start: a tag, Mistral's mark, the words in which Ethos retells a call, or bare JSON.
OPENERS = ("<tool_call>", "<function=", "[TOOL_CALLS]", "[Called ", '{"name"', '{"type"', '{"tool"')
_CALL = re.compile(
    r"(?s)<tool_call>(?P<tagged>.*?)(?:</tool_call>\s*?(?=\n|<tool_call>|\Z)|\Z)"
    r"|(?P<xml><function=.*?(?:</function>|\Z))"
    r"|\[TOOL_CALLS](?P<marked>.*?)(?=\[TOOL_CALLS]|\Z)"
    r"|\[Called (?P<retold>[\w-]+ with \{[^\n]*})]"
    r'|(?P<bare>\{\s*"(?:name|type|tool)"(?:[^\n]*}[ \t]*(?=\n|\Z)|.*?(?:\n}|\Z)))'
)
_FENCE = re.compile(r"[ \t]*(`{3,}(?!.*`)|~{3,})(.*)")
_ONLY_A_FENCE = re.compile(r"(?s)\s*```\w*\n(.*)\n```\s*")
_PARAMETER = re.compile(r"(?s)<parameter=([^>\n]+)>\n?(.*?)\n?</parameter>")
_NAMED = re.compile(r"(?s)\s*(?:<function=)?([\w.-]+)(?:>|\[ARGS]| with |(?=\{))(.*?)(?:</function>)?\s*")


def split_calls(text: str, tools: Collection[str], cut_short: bool) -> tuple[str, list[Call]]:
    """What is left of the text, and its calls. Those that may not run have a problem, which the model is told."""
    if (fenced := _ONLY_A_FENCE.fullmatch(text)) and (found := _CALL.fullmatch(fenced[1].strip())):
        calls = [call for call in _read(found, tools, cut_short) if call.name in tools]
        return text, [Call(call.id, call.name, {}, NOT_LAST) for call in calls]
    calls, start, end, at, fence = [], 0, 0, 0, ""
    while at < len(text):
        line = text[at : stop if (stop := text.find("\n", at)) >= 0 else len(text)]
        if mark := _FENCE.match(line):
            fence = mark[1] if not fence else "" if mark[1].startswith(fence) and not mark[2].strip() else fence
        elif not fence and (found := _opening(text, at, line)) and (more := _read(found, tools, cut_short)):
            if not calls or text[end : found.start()].strip():
                start, calls = found.start(), [Call(call.id, call.name, {}, NOT_LAST) for call in calls]
            calls += more
            at = end = found.end()
            continue
        at += len(line) + 1
    if text[end:].strip():
        return text, [Call(call.id, call.name, {}, NOT_LAST) for call in calls]
    return text[:start].rstrip() if calls else text, calls


def _opening(text: str, at: int, line: str) -> re.Match[str] | None:
    """A tag may follow a finished sentence. After a colon, a quotation mark or an indent, it is being shown."""
    if found := _CALL.match(text, at + (len(line) - len(line.lstrip(" ")) if not line.startswith("    ") else 0)):
        return found
    before = re.match(r"""[^\s>`"'\u201c][^`"\u201c]*?[.!] ?(?=<tool_call>|\[TOOL_CALLS])""", line)
    return _CALL.match(text, at + before.end()) if before else None


def _read(found: re.Match[str], tools: Collection[str], cut_short: bool) -> list[Call]:
    body = found[found.lastgroup or 0].strip()
    if named := _NAMED.fullmatch(body):
        name, rest = named.groups()
        if found.lastgroup == "retold" or rest.lstrip().startswith("{"):
            return [new_call(name, rest, cut_short)]
        # Each value is text. The gate reads it as JSON where the tool takes no text.
        whole = body.endswith("</function>")
        return [new_call(name, msgspec.json.encode(dict(_PARAMETER.findall(rest))).decode() * whole, not whole)]
    try:
        value: Any = msgspec.json.decode(body)
    except (ValueError, RecursionError):
        name = written[1] if (written := re.search(r'"(?:name|tool)"\s*:\s*"([^"]+)"', body)) else ""
        return [new_call(name, "{", cut_short)] if name and (name in tools or not found["bare"]) else []
    calls = [call for one in (value if isinstance(value, list) else [value]) if (call := as_call(one))]
    return [call for call in calls if call.name in tools or not found["bare"]]


def as_call(value: Any) -> Call | None:
    """An object that has a tool's name, its arguments and little else."""
    if not isinstance(value, dict) or not value.keys() <= {"name", "tool", "arguments", "parameters", "type", "id"}:
        return None
    name, arguments = value.get("name") or value.get("tool"), value.get("arguments", value.get("parameters"))
    if not isinstance(name, str) or arguments is None:
        return None
    return new_call(name, arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode(), False)
