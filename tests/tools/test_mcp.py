"""MCP servers as real processes."""

import asyncio
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ethos.library.settings import McpServer
from ethos.tools import mcp_connection
from ethos.tools.base import ToolError
from ethos.tools.mcp import McpServers, _schema
from tests.examples import ROOT
from tests.tool_context import ToolContext

SCRIPT = str(ROOT / "tests/mcp_server.py")
SERVER = McpServer(sys.executable, (SCRIPT,))
NOTHING = frozenset()


@pytest.fixture
def run(places):
    """Runs a scenario, which gets the servers and a way to call their tools, and then closes them."""

    async def main(scenario):
        servers = McpServers()
        try:
            return await scenario(servers, lambda tool, /, **given: agent.acall(servers.tools[tool], **given))
        finally:
            await servers.aclose()

    agent = ToolContext(places)
    return lambda scenario: asyncio.run(main(scenario))


def assert_gone(*pids):
    for pid in pids:
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)


def test_a_server_gives_valid_tools_and_gets_no_provider_key(run, places, monkeypatch, capfd):
    monkeypatch.setenv("LAB_KEY", "secret")
    monkeypatch.setenv("PLAIN", "kept")

    async def scenario(servers, call):
        settings = McpServer(sys.executable, (SCRIPT,), env={"OWN": "given"})
        assert await servers.start({"read": settings}, frozenset({"LAB_KEY"})) == []
        assert all(re.fullmatch(r"read_[\w-]{1,59}", name, re.ASCII) for name in servers.tools)
        assert "read_file" not in servers.tools
        variable, long = (next(name for name in servers.tools if part in name) for part in ("file", "long"))
        values = [(await call(variable, name=name)).text for name in ("LAB_KEY", "PLAIN", "OWN")]
        assert values == ["unset", "kept", "given"]
        for name, writes in [(variable, False), ("read_pid", True)]:
            tool = servers.tools[name]
            assert (tool.writes, tool.asks, tool.outside) == (writes, writes, True)
            assert (await tool.review(ToolContext(places), {})).changes == (None if writes else ())
        picture = await call("read_take_picture")
        assert [image.media_type for image in picture.images] == ["image/gif"] and "Left out" in picture.text
        assert (await call(long)).failed

    run(scenario)
    assert capfd.readouterr() == ("", "")


def test_a_server_starts_once_and_again_only_when_its_settings_change(run):
    async def scenario(servers, call):
        impatient, *others = (asyncio.create_task(servers.start({"s": SERVER}, NOTHING)) for _ in range(3))
        await asyncio.sleep(0)
        impatient.cancel()
        assert await asyncio.gather(*others) == [[], []]
        first, tools = (await call("s_pid")).text, servers.tools
        await servers.start({"s": SERVER}, NOTHING)
        assert (await call("s_pid")).text == first and servers.tools is tools
        await servers.start({"s": McpServer(sys.executable, (SCRIPT, "again"))}, NOTHING)
        return first, (await call("s_pid")).text

    first, second = run(scenario)
    assert first != second
    assert_gone(first, second)


def test_a_server_that_dies_or_hangs_fails_one_call_and_is_started_again(run, monkeypatch):
    async def scenario(servers, call):
        await servers.start({"s": SERVER}, NOTHING)
        with pytest.raises(ToolError, match="s failed"):
            await call("s_die")
        hung = (await call("s_pid")).text
        with monkeypatch.context() as patch, pytest.raises(ToolError, match="no answer"):
            patch.setattr(mcp_connection, "CALL_SECONDS", 0.1)
            await call("s_hang")
        return hung, (await call("s_pid")).text

    hung, last = run(scenario)
    assert hung != last
    assert_gone(hung, last)


def test_a_failed_start_is_explained_once(run, monkeypatch, capfd):
    monkeypatch.setattr(mcp_connection, "START_SECONDS", 1)
    broken = {
        "missing": McpServer("./no-such-program"),
        "angry": McpServer("sh", ("-c", "echo not json; echo token needed >&2")),
        "silent": McpServer("sh", ("-c", "echo $$ > pid; cat > /dev/null")),
    }

    async def scenario(servers, call):
        return await servers.start(broken, NOTHING), await servers.start(broken, NOTHING), servers.tools

    (missing, angry, silent), again, tools = run(scenario)
    assert "no-such-program" in missing and "token needed" in angry and "no answer in 1 seconds" in silent
    assert (again, tools, capfd.readouterr().err) == ([], {}, "")
    assert_gone(Path("pid").read_text())


def test_closing_ends_a_server_that_is_still_starting(run):
    async def scenario(servers, call):
        slow = McpServer("sh", ("-c", "echo $$ > draft; mv draft pid; cat > /dev/null"))
        starting = asyncio.create_task(servers.start({"s": slow}, NOTHING))
        while not Path("pid").exists():
            await asyncio.sleep(0.01)
        await servers.aclose()
        return await starting

    assert run(scenario) == []
    assert_gone(Path("pid").read_text())


def test_a_server_over_http_gets_its_headers_and_may_go_away(run):
    async def scenario(servers, call):
        settings = McpServer(url=f"http://127.0.0.1:{int(process.stdout.readline())}/mcp", headers={"x-team": "red"})
        assert await servers.start({"s": settings}, NOTHING) == []
        assert (await call("s_header", name="x-team")).text == "red"
        with pytest.raises(ToolError, match="s failed"):
            await call("s_die")
        with pytest.raises(ToolError, match="s is not running"):
            await call("s_pid")

    with subprocess.Popen([sys.executable, SCRIPT, "http"], stdout=subprocess.PIPE) as process:
        try:
            run(scenario)
        finally:
            process.kill()


def test_a_schema_becomes_a_plain_object():
    either = {"oneOf": [{"properties": {"a": {"type": "string"}}}, {"properties": {"b": {"type": "integer"}}}]}
    assert _schema(either) == {"type": "object", "properties": {"a": {"type": "string"}, "b": {"type": "integer"}}}
