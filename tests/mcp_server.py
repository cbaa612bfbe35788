"""A small MCP server. Given `http` or `sse` it prints its port and serves; else it speaks on stdio."""

import asyncio
import io
import os
import socket
import sys

import uvicorn
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.types import ToolAnnotations
from PIL import Image as Pillow
from starlette.responses import Response

server = MCPServer("test", instructions=os.environ.get("INSTRUCTIONS"))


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


@server.tool()
def banner() -> Image:
    Pillow.new("L", (9000, 90)).save(data := io.BytesIO(), "PNG")
    return Image(data=data.getvalue(), format="png")


@server.tool(name="long" * 20)
def fail() -> str:
    raise ValueError("no")


@server.tool()
def die() -> str:
    os._exit(1)


@server.tool()
async def hang() -> str:
    return await asyncio.Future()


@server.tool()
async def work(steps: int, context: Context) -> str:
    for step in range(steps):
        await context.report_progress(step + 1, steps, "sorting")
        await asyncio.sleep(0.2)
    return "sorted"


@server.tool()
async def grow(context: Context) -> str:
    server.add_tool(lambda: "here", name="new")
    await context.notify_tools_changed()
    return "grown"


def guarded(app):
    """With TOKEN set, it wants that as a bearer token. With LISTEN_DELAY, it is slow to take a subscription."""

    async def check(scope, receive, send):
        token = os.environ.get("TOKEN")
        refused = (
            token and scope["type"] == "http" and (b"authorization", f"Bearer {token}".encode()) not in scope["headers"]
        )
        if (b"mcp-method", b"subscriptions/listen") in scope.get("headers", ()):
            await asyncio.sleep(float(os.environ.get("LISTEN_DELAY", 0)))
        await (Response(status_code=401) if refused else app)(scope, receive, send)

    return check


if __name__ == "__main__":
    if sys.argv[1:] in (["http"], ["sse"]):
        listener = socket.create_server(("127.0.0.1", 0))
        print(listener.getsockname()[1], flush=True)
        app = server.sse_app() if sys.argv[1] == "sse" else server.streamable_http_app()
        uvicorn.Server(uvicorn.Config(guarded(app), log_level="critical")).run([listener])
    else:
        server.run()
