"""An MCP server of 2024, written out, for the SDK would not send such schemas. Any call adds a tool."""

import json
import sys

tools = [
    {"name": "bare", "inputSchema": {}},
    {"name": "odd", "inputSchema": {"properties": {"$filter": {"items": [{"type": "string"}]}}, "required": None}},
]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


for request in map(json.loads, sys.stdin):
    if request["method"] == "initialize":
        about = {"capabilities": {"tools": {"listChanged": True}}, "serverInfo": {"name": "old", "version": "1"}}
        send(id=request["id"], result={"protocolVersion": "2024-11-05", **about})
    elif request["method"] == "tools/list":
        send(id=request["id"], result={"tools": tools})
    elif request["method"] == "tools/call":
        tools.append({"name": "new", "inputSchema": {"type": "object"}})
        send(method="notifications/tools/list_changed")
        send(
            id=request["id"], result={"content": [{"type": "text", "text": json.dumps(request["params"]["arguments"])}]}
        )
    elif "id" in request:
        send(id=request["id"], error={"code": -32601, "message": "Method not found"})
