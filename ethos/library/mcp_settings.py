"""An entry of `mcpServers`."""

import re

from msgspec import Struct

from ethos.formats.nodes import Node


class McpServer(Struct, frozen=True):
    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    url: str = ""
    headers: dict[str, str] = {}


def read_server(node: Node) -> McpServer:
    # Other programs' settings name the transport under `type`. Here it follows from the other keys.
    fields = node.fields(("command", "args", "env", "url", "headers", "type"))
    if not re.fullmatch(r"[A-Za-z0-9_-]+", node.key):
        raise node.error("An MCP server's name starts those of its tools, so use letters, digits, - and _ only.")
    if bool(fields.text("command")) == bool(fields.text("url")):
        raise node.error(f"The MCP server {node.key} needs either a command or a url.")
    return McpServer(
        command=fields.text("command"),
        args=tuple(item.text() for item in fields["args"].items()) if "args" in fields else (),
        env={name: value.text() for name, value in fields.entries("env").items()},
        url=fields.url("url"),
        headers={name: value.text() for name, value in fields.entries("headers").items()},
    )
