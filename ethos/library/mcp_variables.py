"""`${VAR}` in a server's settings. One walk both expands them and lists them for trust, so the two cannot differ."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from ethos.library.mcp_settings import McpServer

# Takes a variable's name, whether it has a default, and the keys or flags that it is given to. None means unset.
Lookup = Callable[[str, bool, tuple[str, ...]], str | None]

_VARIABLE = r"(\$?)\$\{(env:|input:)?((?<=input:)[\w.-]+|[A-Za-z_]\w*|/)(?::-((?:[^{}]|\{[^{}]*\})*))?\}"
_INTERPRETER = r"(?:ba|da|z|k|a|fi)?sh|node|bun|python[\d.]*|perl|ruby"
_SCRIPT_FLAG = r"-[a-z]*[ce]|--eval"


def expand(server: McpServer, workspace: Path, lookup: Lookup) -> McpServer:
    def filled(text: str, key: str = "") -> str:
        return fill(text, workspace, lookup, key)

    if server.literal:
        return server
    words = (server.command, *server.args)
    return replace(
        server,
        command=filled(server.command),
        args=tuple(
            fill(word, workspace, lookup, words[at], _script_follows(words[: at + 1]))
            for at, word in enumerate(server.args)
        ),
        env={name: filled(value, name) for name, value in server.env.items()},
        url=filled(server.url),
        headers={name: filled(value, name) for name, value in server.headers.items()},
        cwd=filled(server.cwd),
        env_file=filled(server.env_file),
    )


def variables(server: McpServer) -> tuple[str, ...]:
    """All that `expand` could look up."""
    names: dict[str, None] = {}
    expand(server, Path(), lambda name, *_: names.setdefault(name))
    return tuple(names)


def fill(text: str, workspace: Path, lookup: Lookup, key: str = "", script: bool = False) -> str:
    """A value is never expanded in its turn. In a script, a plain `${VAR}` is the interpreter's own."""
    places = {
        "workspaceFolder": str(workspace),
        "workspaceRoot": str(workspace),
        "workspaceFolderBasename": workspace.name,
        "userHome": os.path.expanduser("~"),
        "pathSeparator": os.sep,
        "/": os.sep,
    }

    def value(found: re.Match[str]) -> str:
        escaped, kind, name, default = found.groups()
        if script and (escaped or not (kind or name in places)):
            return found[0]
        if escaped:
            return found[0][1:]
        if not kind and name in places:
            return places[name]
        lead = re.split(r"[\s&?]", text[: found.start()].rstrip("=: "))[-1]  # As in `--token=` or `Bearer `.
        given = lookup(name, default is not None, (key, lead))
        return given or fill(default or "", workspace, lookup, key)

    return re.sub(_VARIABLE, value, text) if "${" in text else text


def _script_follows(words: Sequence[str]) -> bool:
    """As after `sh -c`."""
    *before, flag = words
    named = (os.path.basename(word) for word in before)
    return bool(re.fullmatch(_SCRIPT_FLAG, flag)) and any(re.fullmatch(_INTERPRETER, name) for name in named)
