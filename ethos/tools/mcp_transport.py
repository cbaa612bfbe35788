"""Reaching a server: over stdio, streamable HTTP or the older SSE. It loads the SDK, so it is imported late."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import Any, TextIO

import httpx2
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.session import MessageHandlerFnT
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from ethos.hosts import route_to
from ethos.library.mcp_settings import McpServer
from ethos.tools.mcp_schema import Json, as_object

_OTHER_TRANSPORT = (400, 404, 405, 406)  # What a server answers to the transport that it does not speak.

# Without a handler, what the SDK logs would reach the terminal as tracebacks.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


async def _lenient(message: Any, call_next: Callable[[Any], Awaitable[Json]]) -> Json:
    """The SDK would refuse the whole list for one tool's sloppy schema."""
    result = await call_next(message)
    for tool in result.get("tools") or () if message.method == "tools/list" else ():
        tool["inputSchema"] = as_object(tool.get("inputSchema"))
        tool.pop("outputSchema", None)  # Results are not checked.
    return result


class Transport:
    def __init__(self, server: McpServer, on_message: MessageHandlerFnT) -> None:
        self._server, self._on_message = server, on_message
        self._sse = False
        self.status = 0  # That of the last HTTP response, which the SDK's errors leave out.

    async def open(self, stack: AsyncExitStack, environment: dict[str, str], errors: TextIO) -> Client:
        server = self._server
        if not server.url:
            command = StdioServerParameters(
                command=server.command, args=list(server.args), env=environment | server.env, cwd=server.cwd
            )
            return await self._enter(stack, stdio_client(command, errors))
        # `type` is often absent, or left over from before the server moved to its /mcp address.
        sse = server.sse and not server.url.rstrip("/").endswith("/mcp")
        try:
            return await self._over_http(stack, sse)
        except Exception as error:
            if (status := self.status) not in _OTHER_TRANSPORT:
                raise
            first = error
        try:
            return await self._over_http(stack, not sse)
        except Exception:
            if self.status not in _OTHER_TRANSPORT:
                raise
            self.status = status
            raise first from None

    async def _over_http(self, stack: AsyncExitStack, sse: bool) -> Client:
        url, self._sse = self._server.url, sse
        if sse:
            return await self._enter(stack, sse_client(url, httpx_client_factory=self._http, max_sse_event_size=None))
        http = await stack.enter_async_context(self._http())
        return await self._enter(stack, streamable_http_client(url, http_client=http, max_sse_event_size=None))

    async def _enter(self, stack: AsyncExitStack, streams: Any) -> Client:
        client = Client(
            streams, validate_tool_results=False, message_handler=self._on_message, cache=None, middleware=[_lenient]
        )
        return await stack.enter_async_context(client)

    def _http(self, *_: object, **__: object) -> httpx2.AsyncClient:
        """With no timeout: a stream of notifications may be silent for hours, and each call has its own deadline."""
        return httpx2.AsyncClient(
            headers=self._server.headers,
            timeout=None,
            event_hooks={"response": [self._note]},
            **route_to(self._server.url),
        )

    async def _note(self, response: httpx2.Response) -> None:
        # Over streamable HTTP, a server that works may refuse a GET or a DELETE.
        if self._sse or response.request.method == "POST":
            self.status = response.status_code
