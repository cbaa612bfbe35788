"""Writing a message."""

from base64 import b64encode

import pytest

from ethos.terminal.keyboard import _Parser
from tests.terminal.keys import BACKSPACE, CTRL_G, UP, paste


@pytest.mark.parametrize("shift_enter", ["\x1b[13;2u", "\x1b[27;2;13~"])
def test_shift_enter_adds_a_line(ethos, shift_enter):
    terminal = ethos.terminal()
    terminal.enter(f"one{shift_enter}two", then="ok\n")
    assert ethos.server.requests[0].last_user == "one\ntwo"


def test_ctrl_g_opens_the_draft_in_the_editor_and_sends_nothing(ethos):
    terminal = ethos.terminal(env={"EDITOR": "sed -i s/draft/edited/"})
    terminal.type(f"my draft{CTRL_G}")
    terminal.wait_for_prompt(typed="my edited")
    assert not ethos.server.requests


def test_an_editor_that_fails_costs_no_draft(ethos):
    terminal = ethos.terminal(env={"EDITOR": "false"})
    terminal.type(f"my draft{CTRL_G}")
    terminal.wait_for("Set EDITOR")
    terminal.wait_for_prompt(typed="my draft")


def test_a_long_paste_is_one_piece_of_the_line(ethos):
    first, second = ("\n".join(f"{name} {n}" for n in range(50)) for name in ("first", "second"))
    terminal = ethos.terminal(columns=80, rows=24)
    terminal.type(f"See {paste(first)}")
    terminal.wait_for_prompt(typed="See [50 pasted lines]")
    terminal.enter(f"{BACKSPACE}{paste(second)} now", then="ok\n")
    terminal.wait_for_prompt()
    terminal.enter(UP)
    terminal.wait_for(lambda: len(ethos.server.requests) == 2)
    assert [request.last_user for request in ethos.server.requests] == [f"See {second} now"] * 2
    assert "second 49" not in terminal.text and "second 49" in (ethos.home / "history").read_text()


def test_a_file_is_found_from_a_few_letters_and_attached(ethos):
    ethos.file("src/deep/my notes.txt", "NOTES")
    terminal = ethos.terminal(columns=80, rows=24)
    terminal.type("Read @dpnot")
    terminal.wait_for("src/deep/my notes.txt")
    terminal.enter("\t", then="ok\n")
    assert "NOTES" in ethos.server.requests[0].last_user


@pytest.mark.parametrize(
    "spell", [lambda path: str(path).replace(" ", "\\ "), "'{}' ".format, lambda path: path.as_uri()]
)
def test_a_dropped_file_is_attached(ethos, spell):
    file = ethos.file("my notes.txt", "NOTES")
    terminal = ethos.terminal()
    terminal.enter(f"Read {paste(spell(file))}", then="ok\n")
    assert "NOTES" in ethos.server.requests[0].last_user


def test_a_chat_can_start_with_a_message(ethos):
    terminal = ethos.terminal("chat", "Hello there", ready="ok\n")
    terminal.wait_for_prompt()
    assert "default> Hello there" in terminal.lines and ethos.server.requests[0].last_user == "Hello there"
    assert ethos.chat("Second", flags=["First"]) == "ok\nok\n"


def test_copy_reaches_the_terminals_clipboard_and_rewind_the_prompt(ethos):
    ethos.server.script("**Bold** é")
    terminal = ethos.terminal(env={"DISPLAY": "", "WAYLAND_DISPLAY": "", "TMUX": ""})
    terminal.enter("My question", then="Bold é")
    terminal.wait_for_prompt()
    terminal.enter("/copy", then="clipboard")
    assert b"\x1b]52;c;" + b64encode("**Bold** é".encode()) in terminal.raw
    terminal.enter("/rewind", then="1. My question")
    terminal.enter("")
    terminal.wait_for_prompt(typed="My question")


def test_a_paste_that_is_folded_away_is_never_a_command(ethos):
    terminal = ethos.terminal()
    terminal.enter(paste(f"!touch ran # {'x' * 1000}"), then="ok\n")
    assert not (ethos.workspace / "ran").exists()


@pytest.mark.parametrize("size", [1, 2, 5, 7, 1024])
def test_a_paste_is_the_same_however_it_is_read(size):
    keys, typed = [], f"a{paste('one')}{paste('two ' * 500)}b"
    parser = _Parser(keys.append)
    for at in range(0, len(typed), size):
        parser.feed(typed[at : at + size])
    assert [key.data for key in keys] == ["a", "one", "two " * 500, "b"]


def test_other_keys_that_the_terminal_spells_out_leave_no_litter(ethos):
    ctrl_1, shift_space = "\x1b[27;5;49~", "\x1b[32;2u"
    ethos.terminal().enter(f"a{ctrl_1}b{shift_space}c", then="ok\n")
    assert ethos.server.requests[0].last_user == "ab c"


def test_a_paste_that_is_still_arriving_shows_a_sign(ethos):
    text = "é word\n" * 30_000
    terminal = ethos.terminal()
    terminal.type(paste(text)[:-100])
    terminal.wait_for("Reading the paste")
    terminal.type(paste(text)[-100:])
    terminal.wait_for_prompt(typed="[30,000 pasted lines]")
    terminal.wait_for(lambda: "Reading the paste" not in terminal.text)
    terminal.enter("", then="ok\n")
    assert ethos.server.requests[0].last_user.strip() == text.strip()


@pytest.mark.parametrize(
    ("slow", "typed", "offered"),
    [
        ("ethos.session.project_files:ProjectFiles.matching", "@not", "notes.txt"),
        ("ethos.library.registry:FilePersonalityRegistry.all", "/personality eng", "engineer"),
    ],
)
def test_a_slow_completion_shows_a_sign(ethos, slow, typed, offered):
    plugin = f"""
        import pathlib, pkgutil, time
        owner, _, name = {slow!r}.rpartition(".")
        quick = getattr(pkgutil.resolve_name(owner), name)

        def held(*arguments):
            while pathlib.Path("hold").exists():
                time.sleep(0.01)
            return quick(*arguments)

        setattr(pkgutil.resolve_name(owner), name, held)

        def register(ethos): ...
    """
    ethos.write("plugins/slow.py", plugin)
    ethos.file("notes.txt")
    terminal = ethos.terminal()
    hold = ethos.file("hold")
    terminal.type(typed)
    terminal.wait_for("Looking for matches")
    hold.unlink()
    terminal.wait_for(lambda: offered in terminal.text and "Looking for matches" not in terminal.text)
