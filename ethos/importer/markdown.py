"""A Markdown file: an agent of Claude Code or OpenCode, or a plain prompt.

Many public files mix the two products' keys, so the limits of both always apply.
"""

import re
from pathlib import Path
from typing import Any

from ethos.errors import FileError
from ethos.history.messages import MEMORY_TOOLS
from ethos.importer import agent_header, claude_code, opencode
from ethos.importer.draft import Draft, make_id
from ethos.importer.models import choose_model
from ethos.importer.source_keys import SourceKeys, is_true, plain
from ethos.importer.toolset import Effect, Policy, Rule, settle
from ethos.library.settings import Settings

PLAIN = "prompt"
CLAUDE_CODE = "Claude Code agent"
OPENCODE = "OpenCode agent"
# File names that say what the file is and not who it is.
_GENERIC = ("agent", "prompt", "system", "systemprompt", "persona", "index", "instructions", "soul", "ethos")


def read(text: str, path: Path, settings: Settings, agent: bool = True) -> Draft:
    """Without `agent`, front matter that names no tools gives none."""
    values, body, notes = split(text, path)
    fields = SourceKeys(values)
    kind = _kind(fields, path) if agent or "tools" in fields else PLAIN
    if kind == PLAIN and not any(key in fields for key in ("name", "title", "description", "model")):
        fields, body = SourceKeys({}), text  # Perhaps only a rule across the top of the page.

    policies = [Policy(Effect.DENY)] if kind == PLAIN else limits(fields)
    if not claude_code.has_memory(fields):
        policies.append(Policy(Effect.ALLOW, [Rule(MEMORY_TOOLS, Effect.DENY)]))
    effort = fields.text("effort") or fields.text("reasoningEffort")
    model, remarks = choose_model(fields.text("model"), effort, settings)
    name, description = fields.text("name"), fields.text("description")
    if not body.strip() and kind != PLAIN:
        body = (fields.text("prompt") or description) + "\n"
        notes.append("it has no prompt below its front matter, so the text there is used")
    if kind == OPENCODE:
        fields.take("mode")  # Any personality can be talked to and spawned.
    if is_true(fields.peek("disable")):
        notes.append("it is disabled in its source")

    stem = path.stem.removesuffix(".agent")
    names = (path.parent.name, stem) if plain(stem) in _GENERIC else (stem, path.parent.name)
    return Draft(
        path,
        kind,
        make_id(name, *names),
        name or names[0],
        body,
        settle(policies, settings.mcp_servers, shell_writes=claude_code.shell_writes(policies)),
        description,
        model=model,
        private_memory=claude_code.has_memory(fields),
        notes=(*notes, *remarks),
        dropped=fields.rest(),
    )


def names_tools(text: str, path: Path) -> bool:
    return "tools" in SourceKeys(split(text, path)[0])


def limits(fields: SourceKeys) -> list[Policy]:
    return claude_code.limits(fields) + opencode.limits(fields)


def split(text: str, path: Path) -> tuple[dict[str, Any], str, list[str]]:
    """The keys, the prompt, and what to tell the user."""
    try:
        return *agent_header.split(text, path), []
    except FileError as error:
        problem = str(error).replace(str(path), path.name)
        return {}, text, [f"read as a plain prompt, because of {problem}"]


def _kind(fields: SourceKeys, path: Path) -> str:
    """An agent that names no tools has them all, so it takes more than a title to count as one."""
    described = "description" in fields
    if (
        plain(fields.peek("mode")) in opencode.MODES
        or isinstance(fields.peek("tools"), dict)
        or any(key in fields for key in opencode.PERMISSION_KEYS)
    ):
        return OPENCODE
    if any(key in fields for key in (*claude_code.ALLOW_KEYS, *claude_code.DENY_KEYS, "permissionMode")):
        return CLAUDE_CODE
    if (described and "name" in fields) or re.search("allowed.?tools", str(fields.peek("capabilities")), re.IGNORECASE):
        return CLAUDE_CODE
    if described and re.search(r"opencode/agents?/", path.as_posix()):
        return OPENCODE
    return PLAIN
