"""What counts as a yes from an editor, and what stays secret."""

import json
import subprocess
import sys
from pathlib import Path

import acp
import pytest
from acp import schema

from tests.editor.client import editor
from tests.editor.test_acp import ASKING, SECRET, in_loop
from tests.harness import COMMAND
from tests.server import call, say


def test_a_yes_that_comes_with_an_error_is_a_no(ethos):
    ethos.personality("careful", ASKING)
    ethos.server.script(say(calls=[call("write_file", path="a.txt", content="one")]), "Done.")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([COMMAND, "acp", "-p", "careful"], **pipes) as process:

        def exchange(**message):
            print(json.dumps(message), file=process.stdin, flush=True)
            return next(one for one in map(json.loads, process.stdout) if "id" in one)

        assert exchange(id=0, method="session/list", params={"cursor": "9" * 30})["error"]["code"] == -32602
        opened = exchange(id=1, method="session/new", params={"cwd": str(ethos.workspace), "mcpServers": []})
        prompt = {"sessionId": opened["result"]["sessionId"], "prompt": [{"type": "text", "text": "write"}]}
        asked = exchange(id=2, method="session/prompt", params=prompt)
        yes = {"outcome": {"outcome": "selected", "optionId": "allow"}}
        assert exchange(id=asked["id"], result=yes, error={"code": 1, "message": "No."})["id"] == 2
    assert not (ethos.workspace / "a.txt").exists()


@in_loop
async def test_a_local_conversation_leaves_only_with_a_yes(ethos):
    async with editor() as zed:
        await zed.start(ethos.workspace)
        await zed.say("DIARY")
        await zed.choose("model", "chat/claude-opus-4-5")  # A closed model, so the server must be a relay.
        zed.answers += ["reject", None, "always", "allow"]
        for _ in range(3):
            with pytest.raises(acp.RequestError, match="Nothing was sent"):
                await zed.say("go")
        assert len(ethos.server.requests) == 1
        await zed.say("go")
        assert "DIARY" in str(ethos.server.requests[1].body)


@in_loop
async def test_the_headers_and_address_of_an_editors_server_are_masked(ethos):
    ethos.personality("user", "[kit_*, lost_*, write_file]")
    headers = {
        "Authorization": f"Bearer a{SECRET}"[:-1],
        "X-Api-Key": f"b{SECRET}"[:-2],
        "X-Auth": f"c{SECRET}"[:-3],
        "Cookie": f"sid=d{SECRET}; theme=dark",
        "X-Region": "europe-west1",
    }
    ethos.server.script(say(calls=[call("kit_header", name=name) for name in headers]), "Done.")
    script = Path(__file__).parents[1] / "mcp_server.py"
    with subprocess.Popen([sys.executable, script, "http"], stdout=subprocess.PIPE, text=True) as served:
        try:
            url = f"http://127.0.0.1:{served.stdout.readline().strip()}/mcp"
            given = [schema.HttpHeader(name=name, value=value) for name, value in headers.items()]
            async with editor("-p", "user") as zed:
                kit = schema.HttpMcpServer(name="kit", url=url, headers=given, type="http")
                lost = schema.HttpMcpServer(name="lost", url=f"{url}x?api_key={SECRET[:16]}", headers=[], type="http")
                await zed.start(ethos.workspace, kit, lost)
                zed.answers += ["allow"] * len(headers)
                await zed.say("go")
                await zed.say("/mcp")
        finally:
            served.kill()
    results = str(ethos.server.requests[-1].results)
    assert "europe-west1" in results and SECRET[:12] not in results, results
    assert SECRET[:12] not in str(zed.updates), zed.text()
