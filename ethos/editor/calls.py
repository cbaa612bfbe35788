"""A tool call as an editor shows it: its kind, its place and its diff."""

import os
import re
from pathlib import Path

from acp import schema

from ethos.events import CallStarted
from ethos.personality.model import EDITING_TOOLS, HAND_OVER
from ethos.text import one_line, printable

Content = (
    schema.ContentToolCallContent
    | schema.FileEditToolCallContent
    | schema.TerminalToolCallContent
    | schema.ToolCallContentSession
)

KINDS: dict[str, schema.ToolKind] = {
    **dict.fromkeys(("read_file", "list_dir", "memory_read", "skill"), "read"),
    **dict.fromkeys(("find", "grep", "recall"), "search"),
    **dict.fromkeys(EDITING_TOOLS, "edit"),
    **dict.fromkeys(("run_shell", "process"), "execute"),
    **dict.fromkeys(("web_search", "web_fetch"), "fetch"),
    HAND_OVER: "switch_mode",
}
_BULKY = ("content", "old_text", "new_text", "plan")


def started(call: CallStarted, workspace: Path) -> schema.ToolCallStart:
    path = place(call, workspace)
    return schema.ToolCallStart(
        tool_call_id=call_id(call.who, call.id),
        title=title(call),
        kind=KINDS.get(call.tool, "other"),
        status="in_progress",
        locations=[schema.ToolCallLocation(path=path)] if path else None,
        raw_input=call.arguments,
    )


def call_id(who: str, id: str) -> str:
    """An id is unique only within one agent's history."""
    return f"{who}:{id}" if who else id


def title(call: CallStarted) -> str:
    words = [value for name, value in call.arguments.items() if isinstance(value, str) and name not in _BULKY]
    return printable(one_line(labelled(call.who, " ".join([call.tool, *words])), 160))


def labelled(who: str, text: str) -> str:
    return f"[{who}] {text}" if who else text


def place(call: CallStarted, workspace: Path) -> str:
    path = call.arguments.get("path")
    if call.tool not in KINDS or not isinstance(path, str) or "\0" in path:
        return ""
    return os.path.normpath(workspace / os.path.expanduser(path))


def changes(call: CallStarted, workspace: Path, diff: str) -> list[Content]:
    """One for each hunk. They are made from the masked diff, as the whole file may hold secrets."""
    if call.tool not in EDITING_TOOLS:
        return []
    path, created = place(call, workspace), diff.startswith("--- /dev/null\n")
    return [
        schema.FileEditToolCallContent(
            path=path, old_text=None if created else _side(hunk, "-"), new_text=_side(hunk, "+")
        )
        for hunk in re.split(r"(?m)^@@ .*\n", f"{diff}\n")[1:]
    ]


def prose(text: str) -> Content:
    return schema.ContentToolCallContent(content=block(text))


def block(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=printable(text))


def fenced(text: str, language: str = "") -> str:
    """Editors draw Markdown, in which outside text could hide a part of itself or load an image."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _side(hunk: str, mark: str) -> str:
    lines = re.findall(rf"(?m)^[ {mark}](.*)\n(\\ No newline)?", hunk)
    return printable("".join(line if unended else f"{line}\n" for line, unended in lines))
