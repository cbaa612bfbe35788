"""From the name that a file gives a tool to the tool."""

import re
from fnmatch import fnmatchcase

from msgspec import Struct

from ethos.formats.nodes import fold
from ethos.personality.model import BUILTIN_TOOLS, HAND_OVER

_ALIASES = {
    "read_file": "read",
    "list_dir": "ls",
    "find": "glob",
    "grep": "search_files",
    "write_file": "write",
    "edit_file": "edit patch_file",
    "run_shell": "bash terminal shell",
    "web_fetch": "web_extract",
    "recall": "session_search",
}
# For importing only: in a toolset.yaml, a word such as `task` or `fetch` must not give a tool by accident.
_FOREIGN_ALIASES = {
    "read_file": "view notebook_read",
    "list_dir": "list list_files list_directory",
    "edit_file": "multi_edit patch apply_patch",
    "process": "bash_output kill_shell kill_bash",
    "web_fetch": "fetch",
    "question": "ask_user_question",
    "spawn": "task agent subagent",
}


def _spellings(aliases: dict[str, str]) -> dict[str, str]:
    return {fold(name): tool for tool in BUILTIN_TOOLS for name in (tool, *aliases.get(tool, "").split())}


_SPELLINGS = _spellings(_ALIASES)
IMPORTED_SPELLINGS = _SPELLINGS | _spellings(_FOREIGN_ALIASES)


class ToolNames(Struct, frozen=True):
    """The tools that files may name. An MCP server's are not known until it runs, so its prefix stands for them."""

    added: tuple[str, ...] = ()
    servers: tuple[str, ...] = ()

    @property
    def known(self) -> tuple[str, ...]:
        return (*BUILTIN_TOOLS, HAND_OVER, *self.added)

    def resolve(self, name: str) -> str | None:
        """The real name, or the pattern, that `name` means. None if it can match no tool."""
        if name in self.known:
            return name
        if tool := next((tool for tool in self.added if fold(tool) == fold(name)), _SPELLINGS.get(fold(name))):
            return tool
        for server in self.servers:
            if name.lower().startswith(f"{server.lower()}_"):
                # As the tool is offered: the APIs allow no other characters in a name.
                return server + re.sub(r"[^A-Za-z0-9_*?\[\]!-]", "_", name[len(server) :])
        literal, *rest = re.split(r"[*?\[]", name, maxsplit=1)
        for pattern in (name, name.lower()) if rest else ():
            if any(fnmatchcase(tool, pattern) for tool in self.known):
                return pattern
        return name if rest and any(server.startswith(literal) for server in self.servers) else None
