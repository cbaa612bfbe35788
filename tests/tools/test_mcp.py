"""MCP servers as real processes."""

import asyncio
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ethos.tools import mcp_connection
from tests.examples import ROOT
from tests.harness import until
from tests.tools.caller import Caller

SCRIPT = str(ROOT / "tests/mcp_server.py")
SERVER = {"command": sys.executable, "args": [SCRIPT]}


def using(ethos, **servers):
    return Caller(ethos, *[True] * 10, settings={"mcpServers": servers})


def shell(script):
    return {"command": "sh", "args": ["-c", script]}


def start(agent):
    """As before a turn. Returns the warnings."""
    agent.events.clear()
    agent.session.wait(agent.session.start_servers())
    return agent.session.said.splitlines()


def offered(agent):
    return agent.session.runtime.servers.tools


def assert_gone(*pids):
    for pid in pids:
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)


def test_a_server_gives_valid_tools_and_gets_no_provider_key(ethos, monkeypatch, capfd):
    monkeypatch.setenv("LAB_KEY", "secret")
    monkeypatch.setenv("PLAIN", "kept")
    ethos.providers["chat"]["apiKeyEnv"] = "LAB_KEY"
    agent = using(ethos, read=SERVER | {"env": {"OWN": "given"}})
    assert start(agent) == []
    names = list(offered(agent))
    assert all(re.fullmatch(r"read_[\w-]{1,59}", name, re.ASCII) for name in names) and "read_file" not in names
    variable, long = (next(name for name in names if part in name) for part in ("file", "long"))
    assert [agent.ok(variable, name=name) for name in ("LAB_KEY", "PLAIN", "OWN")] == ["unset", "kept", "given"]
    # Only a tool that may write asks, and is watched for undo.
    assert not agent.asked and not (ethos.home / "snapshots").exists()
    agent.ok("read_pid")
    assert [asked.tool for asked in agent.asked] == ["read_pid"] and (ethos.home / "snapshots").exists()
    tools = [offered(agent)[name] for name in (variable, "read_pid")]
    assert [(tool.writes, tool.outside) for tool in tools] == [(False, True), (True, True)]
    picture = agent.call("read_take_picture")
    assert [image.media_type for image in picture.images] == ["image/gif"] and "Left out" in picture.text
    assert agent.call(long).failed
    agent.session.close()
    assert capfd.readouterr() == ("", "")


def test_a_server_starts_in_the_workspace_whatever_the_current_directory_is(ethos, monkeypatch):
    ethos.file("serve", f'#!/bin/sh\npwd -P > started-in\nexec "{sys.executable}" "{SCRIPT}"\n').chmod(0o755)
    monkeypatch.chdir(Path.home())
    agent = using(ethos, s={"command": "./serve"})
    assert start(agent) == [] and agent.ok("s_pid").isdecimal()
    assert (ethos.workspace / "started-in").read_text() == f"{ethos.workspace}\n"


def test_a_server_starts_once_and_again_only_when_its_settings_change(ethos):
    async def start_three_times_at_once():
        impatient, *others = (asyncio.create_task(agent.session.start_servers()) for _ in range(3))
        await asyncio.sleep(0)
        impatient.cancel()
        await asyncio.gather(*others)

    agent = using(ethos, s=SERVER)
    agent.session.wait(start_three_times_at_once())
    assert not agent.session.said
    first, tools = agent.ok("s_pid"), offered(agent)
    start(agent)
    assert agent.ok("s_pid") == first and offered(agent) is tools
    ethos.configure(mcpServers={"s": SERVER | {"args": [SCRIPT, "again"]}})
    start(agent)
    second = agent.ok("s_pid")
    agent.session.close()
    assert first != second
    assert_gone(first, second)


def test_a_server_that_dies_or_hangs_fails_one_call_and_is_started_again(ethos, monkeypatch):
    agent = using(ethos, s=SERVER)
    start(agent)
    assert "s failed" in agent.fails("s_die")
    hung = agent.ok("s_pid")
    with monkeypatch.context() as patch:
        patch.setattr(mcp_connection, "CALL_SECONDS", 0.1)
        assert "no answer" in agent.fails("s_hang")
    last = agent.ok("s_pid")
    agent.session.close()
    assert hung != last
    assert_gone(hung, last)


def test_a_failed_start_is_explained_once(ethos, monkeypatch, capfd):
    monkeypatch.setattr(mcp_connection, "START_SECONDS", 1)
    agent = using(
        ethos,
        angry=shell("echo not json; echo token needed >&2"),
        missing={"command": "./no-such-program"},
        silent=shell("echo $$ > pid; cat > /dev/null"),
    )
    angry, missing, silent = start(agent)
    assert "no-such-program" in missing and "token needed" in angry and "no answer in 1 seconds" in silent
    assert (start(agent), offered(agent)) == ([], {})
    agent.session.close()
    assert capfd.readouterr().err == ""
    assert_gone(Path("pid").read_text())


def test_closing_ends_a_server_that_is_still_starting(ethos):
    async def close_meanwhile():
        starting = asyncio.create_task(agent.session.start_servers())
        await until(Path("pid").exists)
        await agent.session.aclose()
        await starting

    agent = using(ethos, s=shell("echo $$ > draft; mv draft pid; cat > /dev/null"))
    agent.session.wait(close_meanwhile())
    assert not agent.session.said
    assert_gone(Path("pid").read_text())


def test_a_server_over_http_gets_its_headers_and_may_go_away(ethos):
    with subprocess.Popen([sys.executable, SCRIPT, "http"], stdout=subprocess.PIPE) as process:
        try:
            url = f"http://127.0.0.1:{int(process.stdout.readline())}/mcp"
            agent = using(ethos, s={"url": url, "headers": {"x-team": "red"}})
            assert start(agent) == []
            assert agent.ok("s_header", name="x-team") == "red"
            assert "s failed" in agent.fails("s_die")
            assert "s is not running" in agent.fails("s_pid")
        finally:
            process.kill()
