"""Slash commands from `commands/*.md`, and plugins."""

import pytest

from ethos.agent.runtime import Runtime
from tests.examples import examples_of
from tests.server import call, say
from tests.user_files import put

TOOLS = '''
    from __future__ import annotations

    from pathlib import Path
    from typing import Literal

    from ethos import Plugin

    async def weigh(item: str, unit: Literal["g", "kg"] = "g") -> str:
        """Weigh an item."""
        return f"{item}: {1 / len(item):g} {unit}"

    def register(ethos: Plugin) -> None:
        ethos.tool(weigh, writes=False)

        @ethos.tool(writes=True)
        def stamp(name: str) -> None:
            Path(name).touch()
    '''


def test_the_examples_in_the_docs_work(ethos):
    put(ethos.home, examples_of("extensions.md"))
    ethos.server.script("No faults.", say(calls=[call("count_words", text="a b A", unique=True)]), "Shorter.")
    shown = ethos.chat("/help", "/audit app.py", "/jobs wait", "/shorten a b A", "/jobs wait", "And?")
    for text in ("Looks for security faults", "Has the editor shorten", "job 1 (reviewer)", "Handing it", "Shorter."):
        assert text in shown
    audit, editing, counted, last = ethos.server.requests
    assert "# Reviewer" in audit.system and "Audit app.py for injection" in audit.last_user
    assert "I cut every word" in editing.system and editing.tools == ["read_file", "count_words"]
    assert counted.results == ["2"]
    assert b"No faults." in last.raw and b"Shorter." in last.raw and b"Handing it" not in last.raw


def test_a_command_is_a_prompt_with_its_arguments(ethos):
    ethos.write("commands/twice.md", "Say $ARGUMENTS, then $ARGUMENTS.")
    ethos.write("commands/plain.md", "Explain this.")
    ethos.write("commands/broken.md", "---\npersonalty: coach\n---\nHi.")
    shown = ethos.chat(r"/twice \1 $HOME", "/Plain the tides", "/broken", "/twic")
    first, second = ethos.server.requests
    assert first.last_user.endswith(r"Say \1 $HOME, then \1 $HOME.")
    assert second.last_user.endswith("Explain this.\n\nthe tides")
    assert "broken.md:2" in shown and "Did you mean /twice?" in shown


def test_a_command_borrows_its_personality_for_one_turn(ethos):
    ethos.personality("poet", config="model: responses/verse")
    ethos.write("commands/rhyme.md", "---\npersonality: poet\n---\nRhyme $ARGUMENTS.")
    ethos.chat("/rhyme orange", "Thanks.")
    borrowed, after = ethos.server.requests
    assert (borrowed.model, borrowed.tools) == ("verse", []) and "I am the poet." in borrowed.system
    assert after.model == "base" and "read_file" in after.tools and "I am the poet." not in after.system


def test_plugin_tools_pass_the_gate(ethos):
    ethos.write("plugins/scales.py", TOOLS)
    modes = "Work: {}\nLook: {write: false}\nPlan: {write: ['*.md']}\nCareful: {ask: [stamp]}\nBare: {tools: [weigh]}"
    ethos.personality("clerk", "{tools: [weigh, stamp], write: true}", modes=modes)
    names = ("Work", "Look", "Plan", "Careful", "Bare")
    for name in names:
        ethos.server.script(say(calls=[call("stamp", name=name)]), "ok")
    ethos.chat(*(line for name in names for line in (f"/mode {name}", "Go.")), flags=("-p", "clerk"))
    assert [path.name for path in ethos.workspace.iterdir()] == ["Work"]
    assert ["stamp" in request.tools for request in ethos.server.requests[::2]] == [True, False, False, True, False]
    assert all(result.startswith("Refused") for result in ethos.server.requests[-1].results[1:])


def test_bad_arguments_and_exceptions_fail_only_that_call_or_command(ethos):
    ethos.write("plugins/scales.py", TOOLS)
    command = """
        def register(ethos):
            @ethos.command("/crash")
            async def crash(context, arguments):
                context.print("before " + arguments)
                raise SystemExit("gone")
        """
    ethos.write("plugins/crash.py", command)
    calls = [call("weigh", item="eggs", unit="kg"), call("weigh", item="eggs", unit="lb"), call("weigh", item="")]
    ethos.server.script(say(calls=calls), "Weighed.")
    shown = ethos.chat("/crash it", "Go.")
    assert "before it" in shown and "/crash failed. SystemExit: gone" in shown and "Weighed." in shown
    good, bad, crashed = ethos.server.requests[-1].results
    assert good == "eggs: 0.25 kg" and "Bad arguments" in bad and "ZeroDivisionError" in crashed


def test_a_personality_may_name_the_tool_of_any_plugin_that_loads(ethos):
    ethos.write(
        "plugins/a.py", "def register(e): e.personality('clerk', 'I weigh.', toolset={'tools': 'all', 'ask': 'weigh'})"
    )
    ethos.write("plugins/z.py", TOOLS)
    runtime = Runtime(ethos.places)
    assert not runtime.plugins.problems and runtime.library.personalities.get("clerk").toolset.ask == ("weigh",)
    ethos.write("plugins/z.py", TOOLS + "    ethos.personality('coach', 'Taken.')")
    runtime.load_plugins()
    assert [str(problem).split("/plugins/")[1][:4] for problem in runtime.plugins.problems] == ["z.py", "a.py"]
    assert not runtime.plugins.tools and "clerk" not in runtime.library.personalities.ids()


@pytest.mark.parametrize(
    ("code", "problem"),
    [
        ("def register(:", "bad.py:1: This plugin was skipped. SyntaxError"),
        ("\nimport no_such_module", "bad.py:2: This plugin was skipped. ModuleNotFoundError"),
        ("raise SystemExit", "SystemExit"),
        ("", "defines no register"),
        ("async def register(e): pass", "cannot be async"),
        ("def register(e):\n @e.tool\n def f(): pass", "writes=False"),
        ("def register(e):\n @e.tool(writes=False)\n def grep(): pass", "cannot be named grep"),
        ("def register(e):\n @e.command\n def f(c, a): pass", '@ethos.command("name"'),
        ("def register(e): e.command('f', print)", '@ethos.command("name"'),
        (
            "def register(e): e.command('f')(print); e.personality('p', 'I', config={'modle': 'x'})",
            "Did you mean model",
        ),
    ],
)
def test_a_plugin_that_fails_is_named_and_adds_nothing(ethos, code, problem):
    put(ethos.home, {"plugins/bad.py": code.encode(), "plugins/scales.py": TOOLS})
    plugins = Runtime(ethos.places).plugins
    assert [problem in str(found) for found in plugins.problems] == [True]
    assert list(plugins.tools) == ["weigh", "stamp"] and not plugins.commands


def test_reload_picks_up_a_mended_plugin(ethos):
    ethos.write("plugins/scales.py", "1 / 0")

    def mend(_):
        ethos.write("plugins/scales.py", TOOLS)
        return "ok"

    ethos.server.script(mend)
    shown = ethos.chat("One.", "Two.", "/reload", "Three.")
    assert shown.count("scales.py:1: This plugin was skipped.") == 1
    assert ["weigh" in request.tools for request in ethos.server.requests] == [False, False, True]


def test_a_return_type_may_exist_for_the_type_checker_alone(ethos):
    put(
        ethos.home,
        {"plugins/price.py": "def price(n: int) -> Decimal: 1\ndef register(e): e.tool(price, writes=False)"},
    )
    plugins = Runtime(ethos.places).plugins
    assert not plugins.problems and plugins.tools["price"].spec.parameters["properties"] == {"n": {"type": "integer"}}
