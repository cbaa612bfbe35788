"""Modes as a list, exceptions to `ask`, and workers under `disable`."""

import pytest

from ethos.errors import FileError
from ethos.personality.model import BUILTIN_TOOLS
from ethos.personality.rights import Rights, grant, narrow
from tests.library.test_scenes import ids, needs_kdl
from tests.user_files import GARDENER, put

LISTED = """\
- name: Survey
  prompt: Tip #1 is to look.
  tools: [read]
- name: Dig
  tool_options: {spawn: {personalities: [reviewer]}}
"""


def gardener(library, files):
    put(library.places.home / "personalities/gardener", GARDENER | files)
    return library.personalities.get("gardener")


def scene(library, name, text):
    put(library.places.home / "scene.d", {name: text})
    return library.scene(name.partition(".")[0])


@pytest.mark.parametrize("text", [LISTED, f"modes:\n{LISTED}"])
def test_modes_may_be_a_list(library, text):
    survey, dig = gardener(library, {"modes.yaml": text}).modes
    assert (survey.name, survey.prompt, survey.tools) == ("Survey", "Tip #1 is to look.", ("read_file",))
    assert (dig.name, dig.spawn) == ("Dig", ("reviewer",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- name: Dig\n- tools: [read]", ":2: A mode in a list needs a name"),
        ("- name:\xa0Dig\n  tools: [read]", ":1: Replace the non-breaking space"),
        ("- name: Dig\n\ttools: [read]", ":2: .*not tabs"),
        ("- name: Dig\n- name: Dig", ":2: There are two modes named Dig"),
        ("- name: Dig\n  tools: [bash]", ":2: Mode Dig asks for run_shell"),
        ("- name: Dig\n  spawn: []\n  toolOptions: {spawn: {}}", ":3: spawn is set twice"),
        ("- name: Dig\n  ask: all except read", ":2: Only a scene's ask takes exceptions"),
    ],
)
def test_a_mistake_in_a_listed_mode_has_its_line(library, text, message):
    with pytest.raises(FileError, match=message):
        gardener(library, {"modes.yaml": text})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("wary.yaml", "ask: find, all except read, grep, f*"),
        pytest.param(
            "wary.kdl",
            'scene { tools { ask-all; tool "read" "grep" "f*" { ask #false }; tool "find" { ask #true } } }',
            marks=needs_kdl,
        ),
    ],
)
def test_exceptions_lift_no_other_ask(library, name, text):
    own = gardener(library, {"toolset.yaml": "tools: [read, grep, find, bash]\nask: [grep]"}).toolset
    rights = narrow(grant(own, BUILTIN_TOOLS), scene(library, name, text).mode)
    assert [tool for tool in rights.tools if not rights.asks(tool)] == ["read_file"]
    assert Rights(("web_fetch",), rights.ask).asks("web_fetch")  # As for a sub-agent with tools of its own.


@needs_kdl
def test_a_worker_is_disabled_like_a_tool(library):
    found = scene(library, "calm.kdl", 'scene { tools { tool "edit_files" "bash" { disabled #true } } }')
    assert (ids(found), found.mode.disable) == (("explore_workspace", "run_tests"), ("run_shell",))


@needs_kdl
def test_a_space_after_the_opening_quotes_is_forgiven(library):
    assert scene(library, "calm.kdl", 'scene {\ninterlude """ \nSlow.\n""" \n}').interlude == "Slow."


def test_disabling_a_worker_gives_back_no_tool(library):
    before = library.scene("Advisor").mode
    after = scene(library, "advisor.yaml", "disable: [explore_workspace]")
    assert (ids(after), after.mode.disable, after.mode.tools) == ((), before.disable, before.tools)
