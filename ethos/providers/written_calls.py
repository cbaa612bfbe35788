"""Finding a call that a model wrote into its text, as it does when its server fails to pick calls out."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any

import msgspec
from msgspec.structs import replace

from ethos.history.messages import Call
from ethos.patterns import pattern
from ethos.providers.stream import new_call

NOT_LAST = (
    "A call that is written as text runs only if it starts a line and ends the reply, outside any code fence. "
    "Make it again."
)
MISSHAPEN = 'A call that is written as text must be JSON of the form {"name": "…", "arguments": {…}}. Make it again.'

# Where one may start, besides bare JSON: a tag, Mistral's or Llama's mark, or the words in which Ethos retells a call.
MARKS = ("<tool_call>", "<function=", "[TOOL_CALLS]", "<|python_tag|>", "[Called ")
START_CHARS = 100  # Enough for the start of any call, up to the end of its tool's name.
_TYPED = r'"type"\s*:\s*"(?:function|tool)'
_CALL = pattern(
    r"(?s)<tool_call>(?=\s*(?:[{\[<]|[\w.-]+(?:\{|\s*<arg_key>|\s*</tool_call>)))"
    r"(?P<tagged>.*?)(?:</tool_call>\s*?(?=\n|<tool_call>|\Z)|\Z)"
    r"|(?P<xml><function=[\w.-]+>(?=\s*(?:[{<]|\Z)).*?(?:</function>|\Z))"
    r"|(?:\[TOOL_CALLS]|<\|python_tag\|>)(?P<marked>.*?)(?=\[TOOL_CALLS]|\Z)"
    r"|\[Called (?P<retold>[\w-]+ with \{[^\n]*})]"
    r'|(?P<bare>\[?\{\s*(?:"name"|"tool"|' + _TYPED + r")(?:[^\n]*}]?[ \t]*(?=\n|\Z)|.*?(?:\n}]?|\Z)))"
)
_FENCE = pattern(r"[ \t]*((?:[-*+]|\d+[.)]) +)?(`{3,}+(?!.*`)|~{3,})(.*)")
_ONLY_A_FENCE = pattern(r"(?s)\s*```\w*\n(.*)\n```\s*")
_PARAMETER = pattern(r"(?s)<parameter=([^<>\n]+)>\n?(.*?)\n?\Z")
_NAMED = pattern(r"(?s)(?:<function=)?([\w.-]+)(?:>|\[ARGS]| with |(?=\{))(.*?)(?:</function>)?")
_BROKEN = pattern(r"""["'](?:name|tool)["']\s*:\s*["']([^"']+)["'](\s*,\s*"(?:arguments|parameters)")?""")
_KEYED = pattern(r"(?s)<arg_key>([^<>]+)</arg_key>\s*<arg_value>(.*)")
# Words up to a tag, with every quotation and code span in them closed.
_LEAD = pattern(r"""(?![\s>'])(?:`[^`]+`|"[^"]*"|\u201c[^\u201d]*\u201d|[^`"\u201c])+?(?=<tool_call>|\[TOOL_CALLS])""")
_SENTENCE_ENDS = (".", "!", "\u3002", "\uff01")


@lru_cache(maxsize=16)
def opener(tools: tuple[str, ...]) -> re.Pattern[str]:
    """Where a call may start. JSON that names no tool is an ordinary answer."""
    named = rf'"(?:name|tool)"\s*:\s*"(?:{"|".join(map(re.escape, tools))})"'
    return re.compile("|".join(map(re.escape, MARKS)) + rf"|\[?\{{\s*(?:{named}|{_TYPED})")


def split_calls(text: str, tools: Collection[str], cut_short: bool) -> tuple[str, list[Call]]:
    """What is left of the text, and its calls. Those that may not run have a problem, which the model is told."""
    if (fenced := _ONLY_A_FENCE.fullmatch(text)) and (found := _CALL.fullmatch(fenced[1].strip())):
        return text, _held_up([call for call in _read(found, tools, cut_short) if call.name in tools])
    earlier: list[Call] = []
    last: list[Call] = []
    start = end = 0
    for found, calls in _written(text, tools, cut_short):
        if not last or text[end : found.start()].strip():
            earlier += last
            start, last = found.start(), []
        last += calls
        end = found.end()
    if not last or text[end:].strip():
        return text, _held_up(earlier + last)
    return text[:start].rstrip(), _held_up(earlier) + last


def _held_up(calls: list[Call]) -> list[Call]:
    return [Call(call.id, call.name, {}, NOT_LAST) for call in calls]


def _written(text: str, tools: Collection[str], cut_short: bool) -> Iterator[tuple[re.Match[str], list[Call]]]:
    """The calls outside code fences and quotations."""
    starts = opener(tuple(tools))
    at = read_to = 0
    fence, quoting = "", False
    while at < len(text):
        line = text[at : stop if (stop := text.find("\n", at)) >= 0 else len(text)]
        if mark := _FENCE.match(line):
            closes = mark[2].startswith(fence) and not mark[1] and not mark[3].strip()
            fence = mark[2] if not fence else "" if closes else fence
        elif not fence:
            # A quotation runs on to the end of its paragraph, as in Markdown.
            quoting = bool(line.strip()) and (quoting or line.lstrip().startswith(">"))
            if not quoting and at >= read_to and starts.search(text, at, at + len(line) + START_CHARS):
                found = _opening(text, at, line)
                if found and (calls := _after(text[at : found.start()], _read(found, tools, cut_short))):
                    yield found, calls
                    at = found.end()
                    continue
                read_to = found.end() if found else read_to  # Each later line would read that far again.
        at += len(line) + 1


def _after(lead: str, calls: list[Call]) -> list[Call]:
    """In mid-sentence, as after a colon, a call may be an example, so it never runs. If the words go on, it is one."""
    if not lead.strip() or lead.rstrip().endswith(_SENTENCE_ENDS):
        return calls
    return _held_up([call for call in calls if not call.problem])


def _opening(text: str, at: int, line: str) -> re.Match[str] | None:
    """A tag may follow other words. Inside quotation marks or after an indent, it is being shown."""
    if found := _CALL.match(text, at + (len(line) - len(line.lstrip(" ")) if not line.startswith("    ") else 0)):
        return found
    before = _LEAD.match(line)
    return _CALL.match(text, at + before.end()) if before else None


def _read(found: re.Match[str], tools: Collection[str], cut_short: bool) -> list[Call]:
    body = found[found.lastgroup or 0].strip()
    name, keyed, rest = body.partition("<arg_key>")  # As GLM writes it.
    if found["tagged"] and re.fullmatch(r"[\w.-]+\s*", name):
        values = dict(pair for part in (keyed + rest).split("</arg_value>")[:-1] for pair in _KEYED.findall(part))
        whole = found[0].rstrip().endswith("</tool_call>")
        return [new_call(name, msgspec.json.encode(values).decode() * whole, not whole)]
    if named := _NAMED.fullmatch(body):
        name, rest = named.groups()
        if found.lastgroup == "retold" or rest.lstrip().startswith("{"):
            return [new_call(name, rest, cut_short)]
        # Each value is text. The gate reads it as JSON where the tool takes no text.
        whole = body.endswith("</function>")
        values = dict(pair for part in rest.split("</parameter>")[:-1] for pair in _PARAMETER.findall(part))
        return [new_call(name, msgspec.json.encode(values).decode() * whole, not whole)]
    try:
        value: Any = msgspec.json.decode(body)
    except ValueError, RecursionError:
        value = None
    listed = [_unwrapped(one, bool(found["bare"])) for one in (value if isinstance(value, list) else [value])]
    if calls := [call for one in listed if (call := as_call(one))]:
        return [call for call in calls if call.name in tools or not found["bare"]]
    broken = _BROKEN.search(body)
    # With no tag around it, only a tool's name and arguments tell a broken call from other text.
    if not broken or (found["bare"] and not (value is None and broken[1] in tools and broken[2])):
        return []
    call = new_call(broken[1], "{", cut_short)
    return [call if cut_short else replace(call, problem=NOT_LAST if "</tool_call>" in body else MISSHAPEN)]


def _unwrapped(value: Any, bare: bool) -> Any:
    """Out of the API's own envelope. Inside a tag, a name alone is a call with no arguments."""
    if isinstance(value, dict) and value.keys() <= {"function", "type", "id"}:
        value = value.get("function")
    return value | {"arguments": {}} if not bare and isinstance(value, dict) and value.keys() == {"name"} else value


def as_call(value: Any) -> Call | None:
    """An object that has a tool's name, its arguments and little else."""
    if not isinstance(value, dict) or not value.keys() <= {"name", "tool", "arguments", "parameters", "type", "id"}:
        return None
    name, arguments = value.get("name") or value.get("tool"), value.get("arguments", value.get("parameters"))
    if not isinstance(name, str) or arguments is None:
        return None
    return new_call(name, arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode(), False)
