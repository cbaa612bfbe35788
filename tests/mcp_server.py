"""A small MCP server. With the argument `http` it prints its port and serves there; else it speaks on stdio."""

import asyncio
import os
import socket
import sys

import uvicorn
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("test")


@server.tool(name="file", annotations=ToolAnnotations(read_only_hint=True))
def variable(name: str) -> str:
    """Read a variable."""
    print("noise", file=sys.stderr)
    return os.environ.get(name, "unset")


@server.tool()
def pid() -> int:
    return os.getpid()


@server.tool()
def header(name: str, context: Context) -> str:
    return context.headers[name]


@server.tool(name="take.picture")
def picture() -> list[Image]:
    return [Image(data=b"GIF89a", format="png"), Image(data=b"<svg/>", format="svg+xml")]


@server.tool(name="long" * 20)
def fail() -> str:
    raise ValueError("no")


@server.tool()
def die() -> str:
    os._exit(1)


@server.tool()
async def hang() -> str:
    return await asyncio.Future()


if __name__ == "__main__":
    if sys.argv[1:] == ["http"]:
        listener = socket.create_server(("127.0.0.1", 0))
        print(listener.getsockname()[1], flush=True)
        uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="critical")).run([listener])
    else:
        server.run()
