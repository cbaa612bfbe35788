"""Ctrl-C while a tool's work is blocked for ever. The process can only exit by not waiting for it."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

from ethos.tools import files
from tests.harness import PATIENCE, until
from tests.server import call, say
from tests.tools.caller import Caller

LARGE = "first\n" + "line\n" * files.INLINE_BYTES
SCRIPT = """
import os, socket, sys, threading, types
from ethos.cli import main

def block(*_, **__):
    open(os.environ["GATE"]).read()

socket.getaddrinfo = block
{patch}
main()
"""
CASES = {
    "edit": ("import ethos.tools.files as m; m.diff = block", "edit_file", {"old_text": "first", "new_text": "b"}),
    "write": ("import ethos.tools.files as m; m.diff = block", "write_file", {"content": "b"}),
    "look-up": ("", "web_fetch", {"url": "http://site.test/"}),
    "conversion": ("import ethos.tools.web_fetch as m; m.page_text = block", "web_fetch", {}),
    "searxng": ("", "web_search", {"query": "a"}),
    "ddgs": (
        "import ddgs.ddgs as m; engine = types.SimpleNamespace(provider='a', name='a', search=block)\n"
        "m.DDGS._get_engines = lambda *_: [engine]",
        "web_search",
        {"query": "a"},
    ),
    "grep": ("", "grep", {"pattern": "first"}),
}


@pytest.mark.parametrize("case", CASES)
def test_the_command_exits_while_the_work_is_still_blocked(ethos, case):
    patch, tool, arguments = CASES[case]
    file = ethos.file("a.txt", LARGE)
    # Whoever reads this pipe waits until its other end is closed. A search reads it for its name.
    os.mkfifo(gate := ethos.workspace / (".ignore" if tool == "grep" else "../gate"))
    ethos.configure(**{"searchUrl": "http://search.test"} if case == "searxng" else {})
    ethos.personality("tester", "tools: ['*']\nwrite: true")
    ethos.server.pages["/page"] = {}
    defaults = (
        {"url": f"{ethos.server.url}/page"} if tool == "web_fetch" else {"path": "a.txt"} if "file" in tool else {}
    )
    ethos.server.script(say(calls=[call(tool, **defaults | arguments)]))
    command = [sys.executable, "-c", SCRIPT.format(patch=patch), "run", "-p", "tester", "--yes", "Go."]
    held = []

    def blocked():
        with suppress(OSError):  # Until it has a reader.
            held.append(os.open(gate, os.O_WRONLY | os.O_NONBLOCK))
        return held or process.poll() is not None

    environment = os.environ | {"GATE": str(gate)}
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, env=environment) as process:
        try:
            asyncio.run(until(blocked))
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=PATIENCE)[1]
        finally:
            process.kill()
            for descriptor in held:
                os.close(descriptor)
    assert process.returncode == 130 and b"Traceback" not in errors, errors
    assert file.read_text() == LARGE


def test_a_cancelled_edit_does_not_write_when_its_thread_ends(ethos, monkeypatch):
    agent, file, workers, release = Caller(ethos), ethos.file("a.txt", LARGE), [], threading.Event()

    def slow_diff(*_):
        workers.append(threading.current_thread())
        release.wait(PATIENCE)
        return ""

    monkeypatch.setattr(files, "diff", slow_diff)
    ethos.server.script(say(calls=[call("edit_file", path="a.txt", old_text="first", new_text="b")]))
    assert agent.session.interrupt(lambda: workers) is True
    release.set()
    workers[0].join()
    assert agent.read("a.txt", limit=1).startswith("first\n") and file.read_text() == LARGE


def test_a_small_edit_needs_no_thread(ethos, monkeypatch):
    file = ethos.file("a.txt", "first\n")
    monkeypatch.delattr(files, "in_background")
    Caller(ethos).ok("edit_file", path="a.txt", old_text="first", new_text="b", all=True)
    assert file.read_text() == "b\n"


def test_large_edits_made_at_once_all_land(ethos):
    agent, file = Caller(ethos, toolConcurrency=3), ethos.file("a.txt", "xyz" + LARGE)
    ethos.server.script(say(calls=[call("edit_file", path="a.txt", old_text=x, new_text=x.upper()) for x in "xyz"]))
    agent.session.send()
    assert file.read_text() == "XYZ" + LARGE, ethos.server.requests[-1].results
