"""One run of one MCP server, from its start to its end."""

import asyncio
import os
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, TextIO

from ethos.errors import EthosError
from ethos.library.mcp_settings import McpServer
from ethos.library.mcp_variables import variables
from ethos.masking import Mask
from ethos.text import one_line
from ethos.threads import in_background
from ethos.tools.base import Arguments, ToolError
from ethos.tools.mcp_launch import Launch, prepare_launch

if TYPE_CHECKING:
    from mcp import Client, types

    from ethos.tools.mcp_transport import Transport

START_SECONDS = 30.0
CALL_SECONDS = 120.0
LISTEN_SECONDS = 1.0  # How long the first reading of the tools waits for the server to agree to tell of changes.
LISTEN_AGAIN_SECONDS = 5.0
RELIST_SECONDS = 0.2  # The least between two readings of the tools, however often a server announces a change.


class Connection:
    """The SDK must be entered and left in one task, so each connection has its own, which outlives any caller."""

    def __init__(self, name: str, settings: McpServer, mask: Mask, workspace: Path) -> None:
        self.name, self.settings, self.mask, self._workspace = name, settings, mask, workspace
        self.offered: list[types.Tool] = []
        self.instructions = ""
        self.problem = ""
        self.began = asyncio.get_running_loop().time()
        self.ended = False
        self.settled = asyncio.Event()  # It has started, or never will.
        self.current = asyncio.Event()  # `offered` has every change that the server has announced.
        self._changed = asyncio.Event()
        self._may_list = asyncio.Event()
        self._start_seconds = max(START_SECONDS, settings.timeout or 0)
        self._launch = Launch(settings)
        self._transport: Transport | None = None
        self._client: Client | None = None
        self._errors: TextIO | None = None
        self._deadline: asyncio.Timeout | None = None
        self.life = asyncio.create_task(self._live())

    def stop(self) -> None:
        """Begin to shut down. Only once: a second cancellation would cut short the SDK's killing of the process."""
        if not self.ended and not (self._deadline and self._deadline.expired()):
            self.life.cancel()
        self._end()

    async def call(self, tool: str, arguments: Arguments, show: Callable[[str], None]) -> types.CallToolResult:
        await self.settled.wait()
        if self.ended or not self._client:
            raise ToolError(self.problem or f"The MCP server {self.name} has stopped.")
        from mcp import MCPError, types  # noqa: PLC0415 - See _live.

        seconds, shown = self.settings.timeout or CALL_SECONDS, ""

        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            nonlocal shown
            with suppress(RuntimeError):  # It may come after the call's end.
                deadline.reschedule(asyncio.get_running_loop().time() + seconds)
                count = f"{progress:g}/{total:g}" if total else "" if message else f"{progress:g}"
                if (line := one_line(self._hide(f"{count} {message or ''}"), 200)) != shown:
                    show(f"{(shown := line)}\n")

        try:
            async with asyncio.timeout(seconds) as deadline:
                return await self._client.call_tool(tool, arguments, progress_callback=on_progress)
        except TimeoutError:
            problem = f"gave no answer in {seconds:g} seconds, which `timeout` in its settings can raise"
        except Exception as error:  # The SDK passes on whatever its transports and validators raise.
            # Over HTTP, a lost session arrives as an ordinary error, and a new one is cheap.
            if isinstance(error, MCPError) and error.code != types.CONNECTION_CLOSED and not self.settings.url:
                raise ToolError(f"The MCP server {self.name} answered: {self._hide(str(error))}") from None
            problem = f"failed: {self._explain(error)}"
        self.problem = f"The MCP server {self.name} {problem}."
        self.stop()
        raise ToolError(f"{self.problem} The call may have taken effect. The next one starts it again.")

    async def _live(self) -> None:
        with TemporaryFile("a+") as self._errors:
            try:
                self._launch = prepare_launch(self.settings, self._workspace, self.mask)
                # The SDK takes most of a second to import.
                module = await in_background(lambda: import_module("ethos.tools.mcp_transport"))
                self._transport = transport = module.Transport(self._launch.server, self._on_message)
                async with asyncio.timeout(self._start_seconds) as self._deadline, AsyncExitStack() as stack:
                    self._client = client = await transport.open(stack, self.mask.environment(), self._errors)
                    stack.callback(asyncio.create_task(self._listen(client)).cancel)
                    stack.callback(asyncio.get_running_loop().call_later(LISTEN_SECONDS, self._may_list.set).cancel)
                    await self._may_list.wait()
                    self.offered, self.instructions = await _list_tools(client), (client.instructions or "").strip()
                    self._deadline.reschedule(None)
                    self.settled.set()
                    await self._follow_changes(client)
            except Exception as error:
                step = "" if isinstance(error, EthosError) or self._refusal() else " Check mcpServers."
                self.problem = f"The MCP server {self.name} is not running: {self._explain(error)}.{step}"
            finally:
                self._end()

    def _end(self) -> None:
        self.ended = True
        self.settled.set()
        self.current.set()

    async def _follow_changes(self, client: Client) -> None:
        while True:
            if not self._changed.is_set():
                self.current.set()
            await self._changed.wait()
            await asyncio.sleep(RELIST_SECONDS)
            self._changed.clear()
            try:
                async with asyncio.timeout(self._start_seconds):
                    self.offered, self.problem = await _list_tools(client), ""
            except Exception as error:
                self.problem = f"The MCP server {self.name} did not list its changed tools: {self._explain(error)}."

    async def _listen(self, client: Client) -> None:
        """A newer server tells of changes only when asked. An older one refuses this, and tells `_on_message`."""
        from mcp.client.subscriptions import SubscriptionLost  # noqa: PLC0415

        with suppress(Exception):
            while (tools := client.server_capabilities.tools) and tools.list_changed:
                with suppress(SubscriptionLost):
                    async with client.listen(tools_list_changed=True) as changes:
                        if self._may_list.is_set():  # A change since the tools were read is not told again.
                            self._note_change()
                        self._may_list.set()
                        async for _ in changes:
                            self._note_change()
                await asyncio.sleep(LISTEN_AGAIN_SECONDS)
                self._note_change()  # The next try may fail too.
        self._may_list.set()

    async def _on_message(self, message: object) -> None:
        if getattr(message, "method", "") == "notifications/tools/list_changed":
            self._note_change()

    def _note_change(self) -> None:
        if not self.ended:
            self.current.clear()
            self._changed.set()

    def _refusal(self) -> str:
        """What to set, if the server turned the credentials down."""
        if not self._transport or (status := self._transport.status) not in (401, 403):
            return ""
        where = f"mcpServers.{self.name}.headers"
        if self.settings.headers:
            names = variables(McpServer(headers=self.settings.headers))
            source = f", and the value of {', '.join(names)}" if names else ""
            headers = ", ".join(self.settings.headers)
            return f"it refused the credentials (HTTP {status}). Check {headers} under {where}{source}"
        return (
            f'it wants credentials (HTTP {status}). Set {where} to {{Authorization: "Bearer ${{TOKEN}}"}}, '
            "with your token in that variable. Ethos cannot sign in with OAuth"
        )

    def _explain(self, error: BaseException) -> str:
        """The cause, with the last that the server wrote to its standard error."""
        if refusal := self._refusal():
            return refusal
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        cause = f"no answer in {self._start_seconds:g} seconds" if isinstance(error, TimeoutError) else str(error)
        if isinstance(error, FileNotFoundError) and (command := self.settings.command):
            step = "its arguments go under args" if " " in command else "install it, or give its full path"
            cause = f"the program {command} was not found; {step}"
        if self._transport and (status := self._transport.status) >= 400:
            # httpx quotes the address, in an encoding that would keep a secret in it from being found.
            cause = f"HTTP {status}" + ("" if "://" in cause else f", {cause}")
        said = ""
        if self._errors and not self._errors.closed:
            log = self._errors.fileno()
            said = os.pread(log, 6000, max(os.fstat(log).st_size - 6000, 0)).decode(errors="replace").strip()
        cause, said = self._hide(cause), self._hide(said)[-600:]
        return one_line(cause or type(error).__name__, 300) + (f" (it said: {one_line(said, 600)})" if said else "")

    def _hide(self, text: str) -> str:
        return self._launch.unexpanded(self.mask.hide(text))


async def _list_tools(client: Client) -> list[types.Tool]:
    if client.server_capabilities.tools is None:
        return []
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools
