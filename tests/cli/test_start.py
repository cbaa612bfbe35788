"""The quick start: what it leaves out, and that nothing else differs for it."""

import signal
import subprocess
import sys

import pytest

from tests.server import call, say

LAZY = sys.version_info >= (3, 15)
NAMES = """
import importlib, pkgutil, sys, types
from ethos import lazy

if sys.argv[1] == "lazy":
    lazy.AT_START.begin()
# These run, or need another system or package.
unwanted = ("__main__", "win32", "windows", "wincon", "conemu", "pyperclip", "contrib")
modules = [importlib.import_module(name) for name in sorted(lazy._PACKAGES)]
for module in modules:
    for found in pkgutil.iter_modules(getattr(module, "__path__", []), f"{module.__name__}."):
        if not any(word in found.name for word in unwanted):
            modules.append(importlib.import_module(found.name))
for module in modules:
    for name in sorted(vars(module)):
        if not name.startswith("__"):
            value = getattr(module, name)
            print(module.__name__, name, value.__name__ if type(value) is types.FunctionType else type(value))
"""
MODULES = """
import sys

def register(ethos):
    loaded = sorted(sys.modules)

    @ethos.command("loaded")
    def show(context, arguments):
        context.print(f"Found: {[name for name in arguments.split() if name in loaded]}")
"""
LATE = """
def register(ethos):
    @ethos.tool(writes=False)
    def late():
        import pygments

        return pygments.__file__
"""
CTRL_C = """
import signal
from ethos.terminal.prompt import Prompt

def register(ethos):
    make = Prompt.__init__
    Prompt.__init__ = lambda *arguments: signal.raise_signal(signal.SIGINT) or make(*arguments)
"""
TRIMMED = """
from prompt_toolkit import PromptSession
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput
from ethos.terminal.toolkit import editing_keys, trim_defaults

trim_defaults()
with create_pipe_input() as keys:
    prompts = [PromptSession(input=keys, output=DummyOutput()) for _ in range(2)]
    print(editing_keys.cache_info().misses)
    for prompt in prompts:
        keys.send_text("one two\\x17three\\x01zero \\r")
        print(prompt.prompt())
print(editing_keys.cache_info().misses, any(one.handler.__module__.endswith(".vi") for one in editing_keys().bindings))
"""
WINDOWS = """
from prompt_toolkit.layout import Layout

def register(ethos):
    @ethos.command("windows")
    def compare(context, arguments):
        layout = context._session.emit.__self__._prompt.app.layout
        remembered, found = list(layout.find_all_windows()), list(Layout.find_all_windows(layout))
        context.print(f"Alike: {len(found) > 1 and remembered == found}")
"""
FORKING = """
import os, subprocess, sys, threading
from pathlib import Path
from ethos.lazy import AT_START

AT_START.begin()
from ethos.sandbox import backend
from ethos.sandbox.policy import Policy
from ethos.sandbox.view import system_view

main, errors = (os.getpid(), threading.get_ident()), os.dup(2)

def watch(event, arguments):
    if event == "import" and (os.getpid(), threading.get_ident()) != main:
        os.write(errors, arguments[0].encode())

sys.addaudithook(watch)
here = Path.cwd()
with backend(here).confine(Policy(here, system_view(), (here,), servers=(("127.0.0.1", 8123),))) as launch:
    argv = [*launch.prefix, "/bin/sh", "-c", "echo Ran."]
    subprocess.run(argv, preexec_fn=launch.enter, pass_fds=launch.files)
"""


def test_every_name_of_a_lazy_package_is_what_it_would_have_been():
    eager, lazy = (
        subprocess.run([sys.executable, "-c", NAMES, how], capture_output=True, text=True, check=True).stdout
        for how in ("eager", "lazy")
    )
    assert "prompt_toolkit prompt prompt" in eager and lazy.split("\n") == eager.split("\n")


def test_a_start_with_no_arguments_loads_no_commands(ethos):
    ethos.write("plugins/modules.py", MODULES)
    terminal = ethos.terminal()
    terminal.enter("/loaded ethos.cli.root ethos.terminal.repl click xml.dom", then="Found")
    assert f"Found: {['ethos.terminal.repl', *([] if LAZY else ['click', 'xml.dom'])]}" in terminal.text


def test_all_prompts_share_editing_keys_that_are_made_late_and_without_those_of_vi():
    done = subprocess.run([sys.executable, "-c", TRIMMED], capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr) == ("0\nzero one three\nzero one three\n1 False\n", "")


def test_the_prompts_remembered_windows_are_still_its_windows_after_a_menu_and_a_search(ethos):
    ethos.write("plugins/windows.py", WINDOWS)
    terminal = ethos.terminal()
    terminal.type("/per")
    terminal.wait_for("Switch identity")
    terminal.type("\x15\x12")
    terminal.wait_for("reverse-i-search")
    terminal.type("\x07")
    terminal.enter("/windows", then="Alike: True")


def test_a_plugins_imports_run_where_they_stand(ethos):
    ethos.write("plugins/bad.py", "import no_such_library\n\ndef register(ethos):\n    pass\n")
    assert "no_such_library" in ethos.terminal().text


@pytest.mark.parametrize("arguments", [(), ("chat",)])
def test_both_ways_into_the_chat_end_alike(ethos, arguments):
    left = ethos.terminal(*arguments)
    left.enter("/exit")
    assert left.exit_code() == 0

    ended = ethos.terminal(*arguments)
    ended.process.kill(signal.SIGTERM)
    assert ended.exit_code() == 130
    ended.wait_for("Interrupted.")

    ethos.write("config.yaml", "model: [")
    assert ethos.terminal(*arguments, ready="Not valid").exit_code() == 2


def test_ctrl_c_while_the_prompt_is_being_made_ends_the_start(ethos):
    ethos.write("plugins/slow.py", CTRL_C)
    assert ethos.terminal(ready="Interrupted.").exit_code() == 130


def test_the_completion_script_is_printed_at_a_terminal_too(ethos):
    assert ethos.terminal(ready="_ethos_completion", env={"_ETHOS_COMPLETE": "zsh_source"}).exit_code() == 0


def test_a_module_that_the_agent_writes_is_not_imported_later_in_the_run(ethos):
    write = call("write_file", path="pygments.py", content="")
    ethos.write("plugins/late.py", LATE)
    ethos.personality("writer", "[write_file, late]")
    ethos.server.script(say(calls=[write]), say(calls=[call("late")]), "Done.")
    subprocess.run([sys.executable, "-m", "ethos", "run", "-p", "writer", "Go."], input=b"", check=True)
    assert (ethos.places.workspace / "pygments.py").exists()
    assert ethos.server.requests[-1].results[-1].endswith("pygments/__init__.py")


def test_a_sandbox_imports_nothing_in_a_forked_child_or_beside_it(sandbox):
    """The child would wait for ever for a module that another thread was importing at the fork."""
    done = subprocess.run([sys.executable, "-c", FORKING], capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr) == ("Ran.\n", "")
