"""Roo Code modes: a `.roomodes` file, an export, or one mode on its own."""

from pathlib import Path
from typing import Any

from ethos.errors import FileError
from ethos.importer import globs
from ethos.importer.draft import Draft, make_id
from ethos.importer.source_keys import SourceKeys, as_text, is_false, plain
from ethos.importer.toolset import MCP, Effect, Policy, Rule, settle
from ethos.library.settings import Settings
from ethos.personality.model import EDITING_TOOLS, READING_TOOLS

_GROUPS = {
    "read": READING_TOOLS,
    "edit": EDITING_TOOLS,
    "command": ("run_shell", "process"),
    "browser": ("web_fetch",),
    "mcp": (MCP,),
}


def modes(document: Any) -> list[Any]:
    """Empty if the document is something else."""
    if isinstance(document, dict) and "customModes" in (fields := SourceKeys(document)):
        lists = (listed if isinstance(listed, list) else [listed] for listed in fields.each("customModes") if listed)
        return [mode for listed in lists for mode in listed]
    listed = document if isinstance(document, list) else [document]
    return listed if any(isinstance(mode, dict) and "roleDefinition" in SourceKeys(mode) for mode in listed) else []


def read(mode: Any, path: Path, settings: Settings) -> Draft:
    fields = SourceKeys(mode if isinstance(mode, dict) else {})
    slug, name = fields.text("slug"), fields.text("name")
    parts = list(dict.fromkeys(map(as_text, fields.each("roleDefinition", "customInstructions"))))
    rules_files = fields.take("rulesFiles")
    if isinstance(rules_files, list):
        parts += [as_text(file.get("content")) for file in rules_files if isinstance(file, dict)]
    prompt = "\n\n".join(part for part in parts if part.strip())
    if not prompt:
        raise FileError(path, None, f"the mode {slug or name or 'without a slug'} needs a roleDefinition.")
    when, description = fields.text("whenToUse"), fields.text("description")
    policies = [_groups(groups, fields.each("fileRegex")) for groups in fields.each("groups") or [None]]
    toolset = settle(policies, settings.mcp_servers)
    fields.take("source")  # Only says where Roo Code kept it.
    return Draft(
        path,
        "Roo Code mode",
        make_id(slug, name, path.stem),
        name or slug,
        prompt if prompt.endswith("\n") else prompt + "\n",
        toolset,
        description=description or when,
        spawn_description=when if description else "",
        dropped=fields.rest(),
    )


def _groups(groups: Any, stray_patterns: list[Any]) -> Policy:
    """A `fileRegex` that is indented wrongly, or stands beside `groups`, is still meant to limit editing."""
    names: list[str] = []
    patterns: dict[str, list[str]] = {"edit": [as_text(pattern) for pattern in stray_patterns if pattern]}

    def gather(entry: Any, group: str) -> None:
        if isinstance(entry, list):
            inner = plain(entry[0]) if entry and isinstance(entry[0], str) and entry is not groups else group
            for item in entry:
                gather(item, inner)
        elif isinstance(entry, dict):
            for key, value in entry.items():
                if plain(key) == "fileregex":
                    patterns.setdefault(group, []).append(as_text(value))
                elif plain(key) in _GROUPS and not (isinstance(value, str | bool) and is_false(value)):
                    names.append(plain(key))
                    gather(value if isinstance(value, dict | list) else None, plain(key))
        elif entry is not None:
            names.extend(map(plain, str(entry).split(",")))

    gather(groups, "edit")
    rules = []
    for name in dict.fromkeys(names):
        tools = _GROUPS.get(name, ())
        found = {globs.from_regex(pattern) for pattern in patterns.get(name, ())} - {("**",)}
        # Globs cannot say that a path must match two patterns.
        only = next(iter(found)) if len(found) == 1 else None
        rules.append(Rule(tools, Effect.ALLOW, partial=bool(found), globs=only))
    unknown = [name for name in dict.fromkeys(names) if name not in _GROUPS]
    return Policy(Effect.DENY, rules, [f"groups that Ethos lacks: {', '.join(unknown)}"] if unknown else [])
