"""The user's MCP servers, and their tools as Ethos tools."""

import asyncio
import re
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zlib import crc32

import msgspec

from ethos.history.messages import Image
from ethos.library.mcp_settings import McpServer
from ethos.masking import Mask
from ethos.personality.model import BUILTIN_TOOLS, HAND_OVER
from ethos.providers.request import ToolSpec
from ethos.tools.base import Action, Arguments, Context, Output, Tool, ToolError
from ethos.tools.mcp_connection import Connection
from ethos.tools.reading import IMAGE_BYTES, image_type

if TYPE_CHECKING:
    from mcp import types

NAME_CHARS = 64
WAIT_SECONDS = 10.0  # How long from its start a server may hold up a turn.


class McpServers:
    """One connection for each server, shared by all agents of a conversation."""

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self.tools: dict[str, Tool] = {}
        self._connections: dict[str, Connection] = {}
        self._unreported: dict[str, Connection] = {}
        self._lives: set[asyncio.Task[None]] = set()

    async def start(self, servers: Mapping[str, McpServer], mask: Mask) -> list[str]:
        """Have these servers running, and leave others as they are. Warns of each that is late or newly failed."""
        for name, settings in servers.items():
            if name not in self._connections or self._connections[name].settings != settings:
                self._unreported[name] = self._connect(name, settings, mask)
        warnings = []
        for name in servers:
            while connection := self._unreported.get(name):
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(connection.began + WAIT_SECONDS):
                        await connection.settled.wait()
                if not connection.settled.is_set():
                    warnings.append(f"The MCP server {name} is still starting. Its tools come on a later turn.")
                    break
                if self._unreported.get(name) is connection:
                    del self._unreported[name]
                    self._list_tools()
                    warnings += [connection.problem] if connection.problem else []
        return warnings

    async def aclose(self) -> None:
        for connection in self._connections.values():
            connection.stop()
        self.tools, self._connections, self._unreported = {}, {}, {}
        if self._lives:
            await asyncio.wait(self._lives)

    def _connect(self, name: str, settings: McpServer, mask: Mask) -> Connection:
        connection = Connection(name, settings, mask, self._workspace)
        if old := self._connections.get(name):
            old.stop()
            if old.settings == settings:  # The tool list of a request must not change because a server crashed.
                connection.offered = old.offered
        self._connections[name] = connection
        self._lives.add(connection.life)
        connection.life.add_done_callback(self._lives.discard)
        return connection

    def _list_tools(self) -> None:
        tools: dict[str, Tool] = {}
        for server, connection in sorted(self._connections.items()):
            for offer in sorted(connection.offered, key=lambda offer: offer.name):
                name = re.sub(r"[^A-Za-z0-9_-]", "_", f"{server}_{offer.name}")
                if len(name) > NAME_CHARS or name in (*BUILTIN_TOOLS, HAND_OVER) or name in tools:
                    name = f"{name[: NAME_CHARS - 9]}_{crc32(ascii((server, offer.name)).encode()):08x}"
                tools[name] = self._tool(name, server, offer)
        self.tools = tools

    def _tool(self, name: str, server: str, offer: "types.Tool") -> Tool:
        writes = not (offer.annotations and offer.annotations.read_only_hint)
        settings = self._connections[server].settings

        async def prepare(_: Context, arguments: Arguments) -> Action:
            return Action(partial(call, arguments), changes=None if writes else ())

        async def call(arguments: Arguments) -> Output:
            connection = self._connections.get(server)
            if not connection or connection.settings != settings:
                raise ToolError(f"The MCP server {server} was stopped or replaced during this turn.")
            if connection.ended:
                connection = self._connect(server, settings, connection.mask)
            return _output(await connection.call(offer.name, arguments))

        spec = ToolSpec(name, offer.description or offer.title or offer.name, _schema(offer.input_schema))
        return Tool(spec, prepare, writes=writes, asks=writes, outside=True)


def _schema(schema: dict[str, Any]) -> dict[str, Any]:
    """The APIs want a plain object at the top, so alternatives are merged. The server still checks the arguments."""
    alternatives = ("anyOf", "oneOf", "allOf")
    properties: dict[str, Any] = {}
    for part in [*(part for key in alternatives for part in schema.get(key) or ()), schema]:
        if isinstance(part, dict) and isinstance(part.get("properties"), dict):
            properties |= part["properties"]
    kept = {key: value for key, value in schema.items() if key not in (*alternatives, "not", "enum", "$schema")}
    return kept | {"type": "object", "properties": properties}


def _output(result: "types.CallToolResult") -> Output:
    texts, images = [], []
    for block in result.content:
        if block.type == "text":
            texts.append(block.text)
        elif block.type == "image" and (image := _image(block.data)):
            images.append(image)
        elif block.type == "resource_link":
            texts.append(f"{block.name}: {block.uri}")
        elif block.type == "resource" and hasattr(block.resource, "text"):
            texts.append(block.resource.text)
        else:
            texts.append(f"[Left out: {block.type} content of a type or size that cannot be passed on.]")
    if not texts and result.structured_content is not None:
        texts.append(msgspec.json.encode(result.structured_content).decode())
    return Output("\n".join(texts) or ("[Image]" if images else ""), images=tuple(images), failed=result.is_error)


def _image(encoded: str) -> Image | None:
    """None for an image that an API would refuse, in this request and in every later one."""
    try:
        data = b64decode(encoded)
    except ValueError:
        return None
    media_type = image_type(data)
    return Image(media_type, b64encode(data).decode()) if media_type and len(data) <= IMAGE_BYTES else None
