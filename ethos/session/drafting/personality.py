"""`ethos personality new ID "a description"`: the model drafts the words and picks tools, and Ethos writes the YAML."""

from collections.abc import Sequence

from msgspec import Struct

from ethos.agent.runtime import Runtime
from ethos.errors import UsageError, suggest
from ethos.events import Emit, nobody
from ethos.history.log import Log
from ethos.library.authoring import free_folder, three_files
from ethos.personality.model import DEFAULT_SCENE, Mode
from ethos.personality.rights import describe_access, grant
from ethos.personality.tool_names import ToolNames
from ethos.session.drafting.asking import TEXT, ask_for_draft, object_of
from ethos.session.options import Options
from ethos.session.session import Session
from ethos.session.setup import NO_MODEL, fetch_model
from ethos.text import one_line

# All that a draft may have, in the words that both the model and the user read. `spawn` needs a list of its own.
OFFERED = {
    "read_file": "read files in the workspace",
    "list_dir": "list folders",
    "find": "find files by name",
    "grep": "search within files",
    "write_file": "create and overwrite files in the workspace",
    "edit_file": "change files in the workspace",
    "run_shell": "run commands",
    "process": "manage commands that run in the background",
    "web_search": "search the web",
    "web_fetch": "fetch web pages",
    "memory_read": "read its notes",
    "memory_write": "keep notes between conversations",
    "recall": "search earlier conversations",
    "question": "ask the user multiple-choice questions",
    "skill": "load skills",
}
DESIGN = """\
You design a personality for a terminal assistant from the user's description, in the description's language.
Give it the fewest tools that fit, and none if it only talks. There are:
{tools}
Answer with one JSON object and nothing else:
{{"name": "the name that is shown",
 "description": "one line on what it is for",
 "identity": "Markdown: a heading, then under 200 words in the first person, with opinions and habits",
 "tools": ["names from the list"],
 "private": true if its notes should be kept from the user's other personalities, else false}}"""
_TOOLS = {"type": "array", "items": {"type": "string", "enum": list(OFFERED)}}
_SCHEMA = object_of(name=TEXT, description=TEXT, identity=TEXT, tools=_TOOLS, private={"type": "boolean"})


class _Draft(Struct, frozen=True):
    name: str
    description: str
    identity: str
    tools: tuple[str, ...]
    private: bool = True


async def draft_personality(
    runtime: Runtime, id: str, description: str, model: str, emit: Emit
) -> tuple[dict[str, str], str]:
    """The three files by name, and the account of them that the user approves. Nothing is written."""
    free_folder(runtime.library, id)
    if not description.strip():
        raise UsageError("The description is empty. Say what the personality is for, or leave it out.")
    if not runtime.has_model(model, "default"):
        raise UsageError(f"{NO_MODEL}\nWithout a description, `new` needs no model.")
    session = Session(runtime, Options("default", DEFAULT_SCENE, model), emit, log=Log(runtime.places.workspace))
    session.require_model()
    await fetch_model(session.role.model, emit, nobody, yes=False)
    system = DESIGN.format(tools="\n".join(f"{name}: {does}" for name, does in OFFERED.items()))
    question = f"Its id: {id}\nThe description: {description}"
    return await ask_for_draft(session.next_turn(), system, question, _SCHEMA, _Draft, _accept)


def _accept(draft: _Draft) -> tuple[dict[str, str], str]:
    for key, text in (("name", draft.name), ("description", draft.description), ("identity", draft.identity)):
        if not text.strip():
            raise UsageError(f"`{key}` is empty.")
    tools = list(dict.fromkeys(map(_tool, draft.tools)))
    identity = "\n".join(draft.identity.splitlines())
    files = three_files(one_line(draft.name, 60), one_line(draft.description, 200), identity, tools, draft.private)
    # Behind a bar, so that the model's words cannot pass for the account of the rights.
    shown = [line for name, text in files.items() for line in (name, *(f"  | {row}" for row in text.splitlines()), "")]
    return files, "\n".join([*shown, *_rights(tools, draft.private)])


def _tool(name: str) -> str:
    if (tool := ToolNames().resolve(name) or "") not in OFFERED:
        raise UsageError(f"'{one_line(name, 40)}' is not one of the tools.{suggest(name[:40], OFFERED)}")
    return tool


def _rights(tools: Sequence[str], private: bool) -> list[str]:
    return [
        "It may:" if tools else "It has no tools, so it can only talk.",
        *(f"  {OFFERED[tool]}" for tool in tools),
        f"Access: {describe_access(grant(Mode(tools=tuple(tools)), list(OFFERED)), ())}",
        "Its memory is its own." if private else "It sees the memory that your other personalities share.",
    ]
