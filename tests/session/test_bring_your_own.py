"""What users already have, through the installed command: personas, MCP servers, skills, images and their shell."""

import base64
import os
import sys

import pytest

from tests.examples import ROOT, examples_of
from tests.harness import APIS
from tests.server import call, fail, say
from tests.user_files import put

SERVER = str(ROOT / "tests/mcp_server.py")
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


def test_an_imported_agent_passes_the_check_and_speaks(ethos):
    ethos.file("agents/scout.md", "---\nname: scout\ndescription: Looks around\ntools: Read, Grep\n---\nYou scout.\n")
    assert ethos.run("personality", "import", "agents").returncode == 0
    checked = ethos.run("personality", "check", "scout")
    assert (checked.returncode, checked.stdout) == (0, "scout: ok\n")
    assert ethos.run("run", "-p", "scout", "Hi.").stdout == "ok\n"
    (request,) = ethos.server.requests
    assert "You scout." in request.system and request.tools == ["read_file", "grep"]


@pytest.fixture
def lab(ethos):
    ethos.configure(mcpServers={"lab": {"command": sys.executable, "args": [SERVER], "env": {"COLOUR": "teal"}}})
    ethos.personality("tech", "{tools: [lab_file, 'lab_p*', 'lab_d*'], write: true}", modes="Do: {}\nLook: {write: no}")


def test_mcp_tools_go_through_the_toolset_and_the_gate(ethos, lab):
    both = say(calls=[call("lab_file", name="COLOUR"), call("lab_pid")])
    ethos.server.script(both, "ok", both, "ok")
    ethos.chat("Go.", "/mode Look", "Go.", flags=("-p", "tech"))
    first, *_, last = ethos.server.requests
    assert first.tools == ["lab_die", "lab_file", "lab_pid"] and last.tools == ["lab_file"]
    read, asked, read_again, forbidden = last.results
    assert read == read_again == "teal"
    assert "asks before lab_pid" in asked and "not allowed in tech/Look" in forbidden


def test_a_server_that_dies_fails_one_call_and_none_outlives_the_chat(ethos, lab):
    ethos.server.script(say(calls=[call("lab_die")]), "It died.", say(calls=[call("lab_pid")]), "It is back.")
    assert "It is back." in ethos.chat("Go.", "Again.", flags=("-p", "tech", "--yes"))
    died, pid = ethos.server.requests[-1].results
    assert "lab" in died
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid), 0)


def test_a_server_starts_only_for_a_personality_that_can_use_it(ethos):
    started = ethos.workspace / "started"
    ethos.configure(mcpServers={"lab": {"command": "touch", "args": [str(started)]}})
    ethos.server.respond = lambda _: f"started: {started.exists()}"
    before, _, after = ethos.chat("Hi.", "/personality default", "Hi.", flags=("-p", "coach")).partition("False")
    assert "lab" not in before and "lab" in after and "started: True" in after


def test_skills_reach_only_a_personality_that_has_the_tool(ethos):
    put(ethos.home, examples_of("skills.md"))
    ethos.write("personalities/engineer/skills/bisect/SKILL.md", "---\ndescription: Use to find a commit\n---\nHalve.")
    loads = [call("skill", name="release-notes"), call("skill", name="release-notes/template.md")]
    ethos.server.script("ok", "ok", say(calls=loads))
    ethos.chat("Hi.", "/personality engineer", "Hi.", "/personality researcher", "Notes.", flags=("-p", "coach"))
    coach, engineer, researcher, loaded = ethos.server.requests
    assert "release-notes" not in coach.system
    assert "Use to find a commit" in engineer.system and "bisect" not in researcher.system
    assert "notes for a release" in researcher.system and b"breaking changes first" not in researcher.raw
    assert "breaking changes first" in loaded.results[0] and "## Fixed" in loaded.results[1]


@pytest.mark.parametrize("api", APIS)
def test_images_reach_the_model(ethos, api):
    (ethos.workspace / "shot.png").write_bytes(base64.b64decode(PNG))
    ethos.server.script(say(calls=[call("read_file", path="shot.png")]))
    ethos.chat("What is in @shot.png?", flags=("--model", f"{api}/m"))
    assert [request.raw.count(PNG.encode()) for request in ethos.server.requests] == [1, 2]
    assert ethos.server.requests[-1].raw.count(b"image/png") >= 2


def test_a_model_that_takes_no_images_gets_a_note(ethos):
    (ethos.workspace / "shot.png").write_bytes(base64.b64decode(PNG))
    ethos.server.script(fail(400, "This model does not support image input."), "I cannot see it.")
    assert "I cannot see it." in ethos.chat("What is in @shot.png?")
    last = ethos.server.requests[-1]
    assert "does not take images" in last.last_user and PNG.encode() not in last.raw


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("pe", ["personality"]),
        ("personality te", ["test"]),
        ("personality test co", ["coach", "cook"]),
        ("-p engineer/", ["engineer/Execute", "engineer/Plan"]),
        ("run --scene or", ["Orchestrator"]),
        ("--sc", ["--scene"]),
    ],
)
def test_the_shell_completes(ethos, typed, offered):
    ethos.personality("cook")
    asked = {"_ETHOS_COMPLETE": "bash_complete", "COMP_WORDS": f"ethos {typed}", "COMP_CWORD": str(len(typed.split()))}
    assert ethos.run(env=os.environ | asked).stdout.split() == [f"plain,{word}" for word in offered]


def test_an_image_that_the_server_refuses_does_not_end_the_conversation(ethos):
    (ethos.workspace / "tall.png").write_bytes(base64.b64decode(PNG))
    ethos.server.script(say(calls=[call("read_file", path="tall.png")]))
    too_tall = fail(400, "At least one of the image dimensions exceed max allowed size: 8000 pixels")
    ethos.server.respond = lambda request: too_tall if PNG.encode() in request.raw else "ok"
    session = ethos.session(model="anthropic/m")
    assert (session.send(), session.send()) == ("ok", "ok")


def test_a_turn_goes_on_without_a_server_that_hangs_at_its_start(ethos, monkeypatch):
    monkeypatch.setattr("ethos.tools.mcp.WAIT_SECONDS", 0.1)
    ethos.configure(mcpServers={"slow": {"command": "sleep", "args": ["60"]}})
    session = ethos.session()
    assert session.send() == "ok" and "slow is still starting" in session.said
