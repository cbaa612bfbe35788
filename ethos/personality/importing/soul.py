"""A `SOUL.md`, alone or beside `config.yaml` and `toolset.yaml`."""

import re
from pathlib import Path

from msgspec.structs import replace

from ethos.personality.formats import load_yaml, parse_flat, read_text
from ethos.personality.importing import claude_code, globs, markdown
from ethos.personality.importing.draft import Draft, Fields, as_text, choose_model, is_true, make_id
from ethos.personality.importing.toolset import CHANGING_TOOLS, Effect, Layer, Rule, asking, read_only, settle
from ethos.personality.model import EDITING_TOOLS
from ethos.personality.nodes import fold
from ethos.personality.settings import Settings

NAMES = ("soul.md", "ethos.md")
_SETTINGS = ("name", "description", "spawndescription", "model", "memoryscope")
_READING_TOOLS = ("read_file", "list_dir", "find", "grep")


def read(path: Path, settings: Settings) -> Draft:
    draft = markdown.read(read_text(path), path, settings, agent=False)
    beside = {other.name.lower().replace(".yml", ".yaml"): other for other in path.parent.glob("*.[yY]*")}
    config = _config(beside["config.yaml"]) if "config.yaml" in beside else Fields({})
    toolset, unused = draft.toolset, ["modes.yaml"] if "modes.yaml" in beside else []
    if "toolset.yaml" in beside:
        listed = load_yaml(beside["toolset.yaml"])
        fields = Fields(listed if isinstance(listed, dict) else {"tools": listed})
        layers = _limits(fields)
        if "fs_reach" in config:
            layers.append(asking((*_READING_TOOLS, *CHANGING_TOOLS), "fs_reach has no counterpart, so file tools ask"))
        toolset = settle(layers, settings.mcp_servers, shell_writes=is_true(fields.peek("write")))
        unused += fields.rest()
    model, notes = choose_model(config.text("model"), "", settings)
    return replace(
        draft,
        kind="SOUL.md",
        id=make_id(path.parent.name, config.text("name")) if "name" in config else draft.id,
        name=config.text("name") or draft.name,
        toolset=toolset,
        description=config.text("description") or draft.description,
        spawn_description=config.text("spawnDescription"),
        model=model or draft.model,
        # Only a clear "global" shares memory: a misspelt scope must not.
        private_memory=draft.private_memory or fold(config.text("memoryScope")) not in ("", "global"),
        notes=(*draft.notes, *notes),
        dropped=(*draft.dropped, *config.rest(), *unused),
    )


def _config(path: Path) -> Fields:
    """Key by key: the file is flat for some agents and nested for others, and the rest of it may hold API keys."""
    values: dict[str, str] = {}
    for block in re.split(r"(?m)^(?=[^\s#])", read_text(path)):
        if found := re.match(r"""\s*["']?([\w-]+)["']?([\w.-]*)\s*:""", block):
            values.setdefault(found[1], "")
            if re.match(r"model:\s*\n", block):
                values["model"] = "".join(re.findall(r"""(?m)^ +default: *["']?([^\s"']+)""", block)[:1])
            elif fold(found[1]) in _SETTINGS and not found[2]:
                values |= {key: node.text() for key, node in parse_flat(block, path).entries().items()}
    return Fields(values)


def _limits(fields: Fields) -> list[Layer]:
    layers = [
        claude_code.allowed(fields.take("tools") or fields.take("toolset")),
        claude_code.denied(fields.take("disable")),
        claude_code.denied(fields.take("ask"), Effect.ASK),
    ]
    write = fields.take("write")
    if write is not None and fold(as_text(write)) in ("false", "no", "off", ""):
        layers.append(read_only("read-only, as the source is"))
    elif write is not None and not is_true(write):
        paths = [globs.from_glob(line) for line in as_text(write).splitlines()]
        only = [Rule(EDITING_TOOLS, Effect.ALLOW, partial=True, globs=each) for each in paths]
        layers.append(Layer(Effect.ALLOW, [Rule(EDITING_TOOLS, Effect.DENY), *only]))
    return layers
