"""One run of one MCP server, from its start to its end."""

import asyncio
import logging
import os
from contextlib import AsyncExitStack
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, TextIO

import httpx2

from ethos.library.mcp_settings import McpServer
from ethos.masking import Mask
from ethos.text import one_line
from ethos.threads import in_background
from ethos.tools.base import Arguments, ToolError

if TYPE_CHECKING:
    from mcp import Client, types

START_SECONDS = 30.0
CALL_SECONDS = 120.0


class Connection:
    """The SDK must be entered and left in one task, so each connection has its own, which outlives any caller."""

    def __init__(self, name: str, settings: McpServer, mask: Mask, workspace: Path) -> None:
        self.name, self.settings, self.mask, self._workspace = name, settings, mask, workspace
        self.offered: list[types.Tool] = []
        self.problem = ""
        self.began = asyncio.get_running_loop().time()
        self.ended = False
        self.settled = asyncio.Event()  # It has started, or never will.
        self._client: Client | None = None
        self._errors: TextIO | None = None
        self._deadline: asyncio.Timeout | None = None
        self.life = asyncio.create_task(self._live())

    def stop(self) -> None:
        """Begin to shut down. Only once: a second cancellation would cut short the SDK's killing of the process."""
        if not self.ended and not (self._deadline and self._deadline.expired()):
            self.life.cancel()
        self.ended = True
        self.settled.set()

    async def call(self, tool: str, arguments: Arguments) -> "types.CallToolResult":
        await self.settled.wait()
        if self.ended or not self._client:
            raise ToolError(self.problem or f"The MCP server {self.name} has stopped.")
        from mcp import MCPError, types  # noqa: PLC0415 - See _import_sdk.

        try:
            async with asyncio.timeout(CALL_SECONDS):
                return await self._client.call_tool(tool, arguments)
        except TimeoutError:
            problem = f"gave no answer in {CALL_SECONDS:g} seconds"
        except Exception as error:  # The SDK passes on whatever its transports and validators raise.
            # Over HTTP, a lost session arrives as an ordinary error, and a new one is cheap.
            if isinstance(error, MCPError) and error.code != types.CONNECTION_CLOSED and not self.settings.url:
                raise ToolError(f"The MCP server {self.name} answered: {error}") from None
            problem = f"failed: {self._explain(error)}"
        self.stop()
        raise ToolError(
            f"The MCP server {self.name} {problem}. The call may have taken effect. The next one starts it again."
        )

    async def _live(self) -> None:
        with TemporaryFile("a+") as self._errors:
            try:
                await in_background(_import_sdk)
                async with asyncio.timeout(START_SECONDS) as self._deadline, AsyncExitStack() as stack:
                    self._client = await self._open(stack, self._errors)
                    self.offered = await _list_tools(self._client)
                    self._deadline.reschedule(None)
                    self.settled.set()
                    await asyncio.Future()
            except Exception as error:
                self.problem = f"The MCP server {self.name} is not running: {self._explain(error)}. Check mcpServers."
            finally:
                self.ended = True
                self.settled.set()

    async def _open(self, stack: AsyncExitStack, errors: TextIO) -> "Client":
        from mcp import Client, StdioServerParameters, stdio_client  # noqa: PLC0415
        from mcp.client.streamable_http import streamable_http_client  # noqa: PLC0415

        settings = self.settings
        if settings.url:
            http = await stack.enter_async_context(httpx2.AsyncClient(headers=settings.headers, timeout=CALL_SECONDS))
            transport = streamable_http_client(settings.url, http_client=http, max_sse_event_size=None)
        else:
            env = self.mask.environment() | settings.env
            command = StdioServerParameters(
                command=settings.command, args=list(settings.args), env=env, cwd=self._workspace
            )
            transport = stdio_client(command, errors)
        return await stack.enter_async_context(Client(transport, validate_tool_results=False))

    def _explain(self, error: BaseException) -> str:
        """The cause, with the last that the server wrote to its standard error."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        cause = f"no answer in {START_SECONDS:g} seconds" if isinstance(error, TimeoutError) else str(error)
        said = ""
        if self._errors and not self._errors.closed:
            log = self._errors.fileno()
            said = os.pread(log, 6000, max(os.fstat(log).st_size - 6000, 0)).decode(errors="replace").strip()
        cause, said = self.mask.hide(cause), self.mask.hide(said)[-600:]
        return one_line(cause or type(error).__name__, 300) + (f" (it said: {one_line(said, 600)})" if said else "")


async def _list_tools(client: "Client") -> "list[types.Tool]":
    if client.server_capabilities.tools is None:
        return []
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools


@cache
def _import_sdk() -> None:
    """Takes most of a second, so it runs in a thread."""
    import mcp.client.streamable_http  # noqa: F401, PLC0415

    # Without a handler, what the SDK logs would reach the terminal as tracebacks.
    for name in ("mcp", "client"):
        logging.getLogger(name).addHandler(logging.NullHandler())
