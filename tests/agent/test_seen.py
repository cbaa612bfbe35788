"""A write never replaces a version that the model has not seen."""

import time

import pytest

from tests.conversations import does, resume

WAYS = {
    "read": ("Look.", does("read_file", path="a.txt")),
    "attached": ("Look at @a.txt",),
    "grep": ("Look.", does("grep", pattern="one")),
    "shell": ("Look.", does("run_shell", command="cat *.txt")),
    "written": ("Write.", does("write_file", path="a.txt", content="one\nmodel\n")),
}


def overwrite(ethos, session, *first):
    ethos.server.script(*first, does("write_file", path="a.txt", content="new\n"))
    session.send()
    return ethos.server.requests[-1].results[-1]


def look(ethos, way):
    file, session = ethos.file("a.txt", "one\n"), ethos.session()
    ethos.server.script(*WAYS[way][1:])
    session.type(WAYS[way][0])
    return file, session


@pytest.mark.parametrize("between", ["", "resume", "/compact", "/undo"])
@pytest.mark.parametrize("way", WAYS)
def test_an_edit_since_is_not_overwritten(ethos, way, between):
    file, session = look(ethos, way)
    session.send("Another turn.")
    if between == "resume":
        session = resume(ethos, session)
    session.type(between.removeprefix("resume"))
    time.sleep(0.02)  # File times move in ticks.
    file.write_text("one\nmine\n")
    assert "changed since" in overwrite(ethos, session) and "mine" in file.read_text()
    assert overwrite(ethos, session, does("read_file", path="a.txt")) == "Changed a.txt."


@pytest.mark.parametrize("way", WAYS)
def test_a_file_that_is_as_it_was_seen_is_overwritten(ethos, way):
    _, session = look(ethos, way)
    assert overwrite(ethos, resume(ethos, session)) == "Changed a.txt."


def test_neither_an_undone_write_nor_the_models_own_new_file_is_in_the_way(ethos):
    _, session = look(ethos, "read")
    overwrite(ethos, session), session.type("/undo")
    assert overwrite(ethos, session) == "Changed a.txt."
    ethos.server.script(does("run_shell", command="echo made > b"), does("write_file", path="b", content="x"))
    session.send()
    assert ethos.server.requests[-1].results[-1] == "Changed b."


def test_a_command_counts_as_reading_only_if_it_showed_all(ethos):
    file, session = look(ethos, "read")
    file.write_text("one\nmine\n")
    assert "changed since" in overwrite(ethos, session, does("run_shell", command="head -1 a.txt"))
    assert overwrite(ethos, session, does("run_shell", command="cat a.txt")) == "Changed a.txt."


@pytest.mark.parametrize(
    "touch",
    [does("edit_file", path="a.txt", old_text="one", new_text="1"), does("run_shell", command="sed -i s/one/1/ a.txt")],
)
def test_changing_a_file_does_not_count_as_reading_it(ethos, touch):
    file, session = look(ethos, "shell")
    time.sleep(0.02)
    file.write_text("one\nmine\n")
    assert "changed since" in overwrite(ethos, session, touch)
    assert file.read_text() == "1\nmine\n"
