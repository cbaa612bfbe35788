"""A server's settings as they are used: with its `envFile` read, its variables expanded and its secrets known."""

import os
import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ethos.errors import EthosError
from ethos.formats.text_file import read_text
from ethos.library.mcp_settings import McpServer
from ethos.library.mcp_variables import Lookup, expand, fill
from ethos.masking import Mask, env_file_variables

_SHORTEST_HIDDEN = 6  # Anything shorter would be found in the ordinary words of a message.


class Launch(Struct, frozen=True):
    server: McpServer
    values: dict[str, str] = {}  # What was expanded, by variable.

    def unexpanded(self, text: str) -> str:
        """For messages. An error may quote an address or a path, and any value in it may be a secret."""
        for name, value in sorted(self.values.items(), key=lambda item: -len(item[1])):
            text = text.replace(value, f"${{{name}}}") if len(value) >= _SHORTEST_HIDDEN else text
        return text


def prepare_launch(written: McpServer, workspace: Path, mask: Mask) -> Launch:
    if written.unseen:
        raise EthosError(f"the project was trusted without its use of {', '.join(written.unseen)}. Run `ethos trust`")
    values: dict[str, str] = {}
    missing: dict[str, None] = {}

    def among(known: dict[str, str]) -> Lookup:
        def lookup(name: str, optional: bool, keys: tuple[str, ...]) -> str | None:
            if name in known:
                values[name] = known[name].strip()
                mask.learn(name, values[name], keys)
                return values[name]
            return None if optional else missing.setdefault(name)

        return lookup

    def require_all() -> None:
        if missing:
            them = "it" if len(missing) == 1 else "them"
            raise EthosError(
                f"no value for {', '.join(missing)}. Set {them} before Ethos starts or in an envFile, "
                "or write $${...} for the text itself"
            )

    from_file: dict[str, str] = {}
    if written.env_file:
        path = workspace / os.path.expanduser(fill(written.env_file, workspace, among(dict(os.environ))))
        require_all()
        if not path.is_file():
            raise EthosError(f"its envFile {written.env_file} is not a file")
        mask.cover([path])
        from_file = env_file_variables(read_text(path))
    outer = dict(os.environ) | from_file
    env = from_file | expand(McpServer(env=written.env, literal=written.literal), workspace, among(outer)).env
    # Settings for mcp-remote name in `args` what they set in `env`.
    server = expand(replace(written, env={}, env_file=""), workspace, among(outer | env))
    require_all()
    if written.url and not re.fullmatch(r"(?i)https?://[^\s/]\S*", server.url):
        raise EthosError(f"{written.url} does not come to a URL that starts with http:// or https://")
    cwd = workspace / os.path.expanduser(server.cwd)
    if written.command and not cwd.is_dir():
        raise EthosError(f"its cwd {written.cwd} is not a folder")
    for name, value in server.headers.items():
        if not (value.isascii() and value.isprintable()):
            raise EthosError(f"its header {name} holds a line break or a character that HTTP does not allow")
    headers = {name: value.strip() for name, value in server.headers.items()}
    command = os.path.expanduser(server.command)
    return Launch(replace(server, command=command, env=env, cwd=str(cwd), headers=headers), values)
