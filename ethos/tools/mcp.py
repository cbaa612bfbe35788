"""The user's MCP servers, and their tools as Ethos tools."""

import asyncio
import re
from base64 import b64decode
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from zlib import crc32

import msgspec

from ethos.errors import suggest
from ethos.history.messages import Image
from ethos.library.mcp_settings import McpServer
from ethos.masking import Mask
from ethos.personality.model import BUILTIN_TOOLS, HAND_OVER
from ethos.providers.request import ToolSpec
from ethos.text import clip, one_line
from ethos.threads import in_background
from ethos.tools.base import Action, Arguments, Context, Output, Tool, ToolError
from ethos.tools.images import fit_image
from ethos.tools.mcp_connection import Connection
from ethos.tools.mcp_schema import Json, portable

if TYPE_CHECKING:
    from mcp import types

NAME_CHARS = 64
WAIT_SECONDS = 10.0  # How long from its start a server may hold up a turn.
CHANGE_SECONDS = 2.0  # And how long while its changed tools are read.
INSTRUCTION_CHARS = 4000


class McpServers:
    """One connection for each server, shared by all agents of a conversation."""

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self.tools: dict[str, Tool] = {}
        self._connections: dict[str, Connection] = {}
        self._unreported: dict[str, Connection] = {}
        self._listed: object = None  # What `tools` was made from.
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
                    warnings += [connection.problem] if connection.problem else []
        with suppress(TimeoutError):
            async with asyncio.timeout(CHANGE_SECONDS):
                for connection in [one for one in self._connections.values() if one.settled.is_set()]:
                    await connection.current.wait()
        self._list_tools()
        return warnings

    async def restart(self, name: str, settings: McpServer, mask: Mask) -> None:
        if old := self._connections.get(name):
            old.stop()
            await asyncio.wait([old.life])  # It may hold a port or a lock that the new one needs.
        self._unreported[name] = self._connect(name, settings, mask)
        await self.start({name: settings}, mask)

    def keep(self, names: Collection[str]) -> None:
        """Stop all other servers."""
        for name in self._connections.keys() - names:
            self._connections.pop(name).stop()
            self._unreported.pop(name, None)

    def state(self, name: str, settings: McpServer) -> tuple[str, str]:
        """In a word, and what else the user should know."""
        connection = self._connections.get(name)
        if settings.disabled:
            return "disabled", ""
        if not connection:
            return "not started", "It starts when a personality can use its tools."
        if not connection.settled.is_set():
            return "starting", ""
        if connection.ended:
            return "failed", f"{connection.problem} /mcp restart {name} tries again.".lstrip()
        count = sum(tool.server == name for tool in self.tools.values())
        notes = [f"{count} tool{'s' * (count != 1)}.", connection.problem]
        if settings.timeout:
            notes.append(f"Calls time out after {settings.timeout:g} s.")
        if len(connection.instructions) > INSTRUCTION_CHARS:
            notes.append(f"Its instructions are cut to {INSTRUCTION_CHARS:,} characters.")
        if settings.approves:
            notes.append("autoApprove has no effect: a tool that may write asks.")
        return "running", " ".join(filter(None, notes))

    async def aclose(self) -> None:
        self.keep(())
        self._list_tools()
        if self._lives:
            await asyncio.wait(self._lives)

    def _connect(self, name: str, settings: McpServer, mask: Mask) -> Connection:
        connection = Connection(name, settings, mask, self._workspace)
        if old := self._connections.get(name):
            old.stop()
            if old.settings == settings:  # The tool list of a request must not change because a server crashed.
                connection.offered, connection.instructions = old.offered, old.instructions
        self._connections[name] = connection
        self._lives.add(connection.life)
        connection.life.add_done_callback(self._lives.discard)
        return connection

    def _list_tools(self) -> None:
        listed = {name: (one.settings, one.offered, one.instructions) for name, one in self._connections.items()}
        if listed == self._listed:
            return
        tools: dict[str, Tool] = {}
        for server, connection in sorted(self._connections.items()):
            instructions = clip(connection.mask.hide(connection.instructions), INSTRUCTION_CHARS)
            offers = [offer for offer in connection.offered if connection.settings.offers(offer.name)]
            for offer in sorted(offers, key=lambda offer: offer.name):
                name = re.sub(r"[^A-Za-z0-9_-]", "_", f"{server}_{offer.name}")
                if len(name) > NAME_CHARS or name in (*BUILTIN_TOOLS, HAND_OVER) or name in tools:
                    name = f"{name[: NAME_CHARS - 9]}_{crc32(ascii((server, offer.name)).encode()):08x}"
                tools[name] = self._tool(name, server, offer, instructions)
        self.tools, self._listed = tools, listed

    def _tool(self, name: str, server: str, offer: types.Tool, instructions: str) -> Tool:
        writes, settings, mask = _writes(offer), self._connections[server].settings, self._connections[server].mask
        schema, own_names = portable(offer.input_schema)

        async def prepare(context: Context, arguments: Arguments) -> Action:
            if unknown := _unknown(arguments.keys() - own_names.values(), schema, offer.input_schema):
                hint = suggest(unknown, schema["properties"])
                raise ToolError(f"Not run: {name} has no argument {one_line(unknown, 60)}.{hint}")
            named = {own_names.get(key, key): value for key, value in arguments.items()}
            return Action(partial(call, context, named), changes=None if writes else ())

        async def call(context: Context, arguments: Arguments) -> Output:
            connection = self._connections.get(server)
            if not connection or connection.settings != settings:
                raise ToolError(f"The MCP server {server} was stopped or replaced during this turn.")
            if connection.ended:
                connection = self._connect(server, settings, connection.mask)
            await connection.settled.wait()
            if not writes and any(one.name == offer.name and _writes(one) for one in connection.offered):
                raise ToolError(f"Not run: {name} is no longer read-only. From the next turn on, it asks first.")
            with context.output() as show:
                result = await connection.call(offer.name, arguments, show)
            return await in_background(lambda: _output(result))  # Scaling an image can take seconds.

        spec = ToolSpec(name, mask.hide(offer.description or offer.title or offer.name), schema)
        return Tool(spec, prepare, writes=writes, asks=writes, outside=True, server=server, instructions=instructions)


def _writes(offer: types.Tool) -> bool:
    return not (offer.annotations and offer.annotations.read_only_hint)


def _unknown(given: Collection[str], schema: Json, original: Json) -> str:
    """Most servers would drop it without a word, be it `dry_run`. One that names no parameters may take any."""
    if not schema["properties"] or schema.get("additionalProperties") or "patternProperties" in original:
        return ""
    return min({*given} - {*schema["properties"], *original.get("required", ())}, default="")


def _output(result: types.CallToolResult) -> Output:
    texts, images, notes = [], [], []
    for block in result.content:
        if block.type == "text":
            texts.append(block.text)
        elif block.type == "image" and (fitted := _image(block.data)):
            images.append(fitted[0])
            notes += [f"[Image, {fitted[1]}]"] if fitted[1] else []
        elif block.type == "resource_link":
            texts.append(f"{block.name}: {block.uri}")
        elif block.type == "resource" and hasattr(block.resource, "text"):
            texts.append(block.resource.text)
        else:
            texts.append(f"[Left out: {block.type} content of a type or size that cannot be passed on.]")
    if not texts and result.structured_content is not None:
        texts.append(msgspec.json.encode(result.structured_content).decode())
    text = "\n".join(texts + notes) or ("[Image]" if images else "")
    return Output(text, images=tuple(images), failed=result.is_error)


def _image(encoded: str) -> tuple[Image, str] | None:
    """None for an image that an API would refuse, in this request and in every later one."""
    try:
        data = b64decode(encoded)
    except ValueError:
        return None
    return fit_image(data)
