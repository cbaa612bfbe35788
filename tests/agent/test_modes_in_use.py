"""Modes and scenes as the model and the gate meet them."""

import pytest

from ethos.errors import UsageError
from ethos.events import Answer
from tests.server import call, say

WRITE = call("write_file", path="code.py", content="x")
MODES = """
Build: {prompt: I build.}
Careful: {ask: [write_file]}
Look: {tools: [read_file], prompt: I only look.}
"""


@pytest.fixture
def maker(ethos):
    ethos.personality("maker", "[read_file, write_file, question]", modes=MODES)


def test_the_first_mode_is_the_default_and_they_cycle(ethos, maker):
    session = ethos.session("maker")
    seen = []
    for _ in range(4):
        seen.append(session.role.mode.name)
        session.next_mode()
    assert seen == ["Build", "Careful", "Look", "Build"]


def test_a_mode_sets_the_tools_and_is_announced_once(ethos, maker):
    ethos.chat("1", "/mode look", "2", "3", flags=["-p", "maker"])
    first, second, third = ethos.server.requests
    assert "I build." in first.last_user and "I only look." in second.last_user and "read-only" in second.last_user
    assert (second.tools, third.last_user) == (["read_file"], "3")
    assert first.system == second.system


def test_plan_mode_writes_only_the_plan(ethos):
    ethos.server.script(say(calls=[WRITE, call("write_file", path="docs/plans/a.md", content="Plan.")]))
    ethos.session("engineer/Plan").send()
    assert "engineer/Plan" in ethos.server.requests[-1].results[0]
    assert [path.name for path in ethos.workspace.rglob("*.*")] == ["a.md"]


def test_narrowing_while_a_reply_streams_holds_for_its_calls(ethos, maker):
    session = ethos.session("maker")

    def narrow_then_write(request):
        session.loop.call_soon_threadsafe(session.set_mode, "Look")
        return say(calls=[WRITE], delay=0.05)

    ethos.server.script(narrow_then_write)
    session.send()
    assert not (ethos.workspace / "code.py").exists()
    assert "I only look." in ethos.server.requests[-1].last_user


def test_a_yes_does_not_outlast_a_narrowing(ethos, maker):
    async def narrow_then_agree(approval):
        session.set_mode("Look")
        return True

    ethos.server.script(say(calls=[WRITE]))
    session = ethos.session("maker/Careful", answers=[narrow_then_agree])
    session.send()
    assert not (ethos.workspace / "code.py").exists()


def test_an_approval_shows_the_diff_and_takes_no_with_a_reason_or_always(ethos, maker):
    ethos.server.script(*(say(calls=[call("write_file", path=name, content="new line\n")]) for name in "abc"))
    session = ethos.session("maker/Careful", answers=[Answer(False, "Not there."), Answer(True, always=True)])
    session.send()
    assert len(session.asked) == 2 and "+new line" in session.asked[0].detail
    assert "Not there." in ethos.server.requests[-1].results[0]
    assert sorted(path.name for path in ethos.workspace.iterdir()) == ["b", "c"]


def test_tools_says_on_ask_or_off_and_which_file_decided(ethos, maker):
    rows = {
        line.split()[0]: line.split()[1:] for line in ethos.chat("/tools", flags=["-p", "maker/Careful"]).splitlines()
    }
    folder = ethos.home / "personalities/maker"
    assert rows["read_file"] == ["on", str(folder / "toolset.yaml")]
    assert rows["write_file"] == ["ask", str(folder / "modes.yaml")]
    assert rows["run_shell"] == ["off", str(folder / "toolset.yaml")]


def test_skip_default_prompt_leaves_the_identity_alone(ethos):
    ethos.personality("bare", config="skipDefaultPrompt: true")
    ethos.session("bare").send()
    assert ethos.server.requests[-1].system == "I am the bare."


def test_a_scene_narrows_and_its_interlude_stands_once_where_it_was_entered(ethos, maker):
    ethos.write(
        "scene.d/calm.yaml", "interlude: CALM-DOWN\nprelude: PRELUDE\ntools: [read_file, grep]\nsubagents: false"
    )
    shown = ethos.chat("1", "/scene calm", "2", "3", "/scene default", "4", flags=["-p", "maker"])
    _, entered, later, left = ethos.server.requests
    assert "grep" in shown and entered.tools == ["read_file"]
    assert entered.system.startswith("PRELUDE") and "I am the maker." in entered.system
    assert "CALM-DOWN" in entered.last_user and later.raw.count(b"CALM-DOWN") == 1
    assert "write_file" in left.tools and "PRELUDE" not in left.system


def test_a_scene_with_no_interlude_is_start_only(ethos):
    ethos.write("scene.d/early.yaml", "description: Only first")
    session = ethos.session()
    session.set_scene("early")
    session.send()
    session.set_scene("Default")
    with pytest.raises(UsageError, match="no interlude"):
        session.set_scene("early")
    assert session.role.scene.name == "Default"


def test_hooks_wrap_only_the_messages_made_under_their_scene(ethos):
    hooks = "{{userPrompt: {0}U, assistantPrompt: {0}A, turn: {0}T}}"
    ethos.write(
        "scene.d/wrap.yaml", f"interlude: In.\nbeforeEach: {hooks.format('B_')}\nafterEach: {hooks.format('A_')}"
    )
    ethos.server.script("r1", "REPLY")
    ethos.chat("first", "/scene wrap", "SECOND", "/scene Default", "THIRD")
    raw = ethos.server.requests[-1].raw.decode()
    order = ["B_T", "B_U", "SECOND", "A_U", "B_A", "REPLY", "A_A", "A_T", "THIRD"]
    assert sorted(order, key=raw.index) == order and all(raw.count(mark) == 1 for mark in order)


def test_a_scenes_ranking_reaches_the_question_tool(ethos, maker):
    ethos.write("scene.d/safe.yaml", "ranking: safest first")
    ethos.server.script(say(calls=[call("question", question="Which?", options=["a", "b"])]))
    session = ethos.session("maker", scene="safe", answers=[Answer(True, "b")])
    session.send()
    assert b"safest first" in ethos.server.requests[0].raw
    assert (session.asked[0].options, ethos.server.requests[-1].results) == (("a", "b"), ["b"])


def test_unknown_names_are_explained_and_change_nothing(ethos, maker):
    shown = ethos.chat("/mode Lok", "/scene Advsor", "/persnality", "/spawn nobody x", "Hi", flags=["-p", "maker"])
    assert all(hint in shown for hint in ("Look?", "Advisor?", "/personality?", "nobody"))
    assert "Mode: Build" in ethos.server.requests[-1].last_user
