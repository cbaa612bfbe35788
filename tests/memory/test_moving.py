"""Private memory leaves the personality's folder, whole and once."""

import subprocess

import pytest

from ethos.history.entries import Noted
from ethos.memory.moving import move_memory
from ethos.memory.notes import Memory
from tests.harness import COMMAND
from tests.server import call, say
from tests.user_files import FORMS, GARDENER, link, put, saved

OLD, NEW = "personalities/reviewer/MEMORY.md", "memory/reviewer/MEMORY.md"


def move(home):
    return move_memory(home / OLD, Memory(home / NEW, "personality:reviewer"), Memory(home / "MEMORY.md", "global"))


def test_a_folder_in_a_dotfiles_repository_keeps_no_notes(ethos):
    folder = put(ethos.workspace / "dotfiles/gardener", GARDENER | {"MEMORY.md": "- OLD\n"})
    link(ethos.home / "personalities/Gardener", folder)
    ethos.write(OLD, "- UNUSED\n")
    ethos.server.script(say(calls=[call("memory_write", content="NEW")]))
    assert ethos.chat("Hi", "Again", flags=("-p", "gardener")).count("Moved the private memory") == 2
    assert "OLD" in ethos.server.requests[0].system and {path.name for path in folder.iterdir()} == set(GARDENER)
    assert (ethos.home / "memory/gardener/MEMORY.md").read_text().startswith("- OLD\n- NEW (")
    assert (ethos.home / NEW).read_text() == "- UNUSED\n" and (ethos.home / NEW).stat().st_mode & 0o077 == 0


def test_a_link_is_neither_read_nor_written_until_the_user_keeps_it(ethos):
    bashrc = link(ethos.home / OLD, put(ethos.home.parent, {"my bashrc": "MARKER\n"}) / "my bashrc")
    ethos.server.script(say(calls=[call("memory_write", content="NEW")]))
    session = ethos.session("reviewer")
    session.send()
    session.send()
    assert b"MARKER" not in ethos.server.requests[-1].raw and bashrc.read_text() == "MARKER\n"
    _, command = session.said.split("run: ")
    subprocess.run(command, shell=True, check=True)
    assert "link" not in ethos.chat("Hi", flags=("-p", "reviewer"))
    assert "MARKER\n- NEW" in ethos.server.requests[-1].system


@pytest.mark.parametrize("old", FORMS)
@pytest.mark.parametrize("new", FORMS)
def test_notes_are_appended_in_the_encoding_that_is_there(places, old, new):
    put(places.home, {OLD: saved("- Thé\n  vert\n", old), NEW: saved("- Café\n- Crème", new, "\r\n")})
    assert "the end of" in move(places.home) and not (places.home / OLD).exists()
    assert (places.home / NEW).read_bytes() == saved("- Café\n- Crème\n- Thé\n  vert\n", new, "\r\n")


def test_bytes_of_an_unknown_encoding_are_kept(places):
    put(places.home, {OLD: b"- Th\xe9\n", NEW: saved("- Tea\n", "utf-16-le")})
    move(places.home)
    assert (places.home / NEW).read_bytes() == b"- Tea\n- Th\xe9\n"


def test_what_cannot_be_joined_stays_and_is_said(places):
    put(places.home, {OLD: "- Tea\n".encode("utf-16-le"), NEW: "- Coffee\n"})
    assert "NUL" in move(places.home) and (places.home / OLD).exists()
    assert (places.home / NEW).read_text() == "- Coffee\n"


def test_a_move_that_was_cut_short_doubles_nothing(places):
    put(places.home, {OLD: "- Tea\n", NEW: "- Coffee\n- Tea\n"})
    assert move(places.home) and (places.home / NEW).read_text() == "- Coffee\n- Tea\n"


def test_a_memory_that_is_linked_back_is_not_deleted(places):
    link(places.home / NEW, put(places.home, {OLD: "- Tea\n"}) / OLD)
    assert not move(places.home) and (places.home / NEW).read_text() == "- Tea\n"


def test_two_processes_move_each_file_once(ethos):
    put(ethos.home, {f"personalities/p{number}/MEMORY.md": f"- {number}\n" for number in range(100)})
    runs = [subprocess.Popen([COMMAND, "run", "Hi"], stderr=subprocess.PIPE, text=True) for _ in range(2)]
    assert "".join(run.communicate()[1] for run in runs).count("Moved the") == 100
    assert all((ethos.home / f"memory/p{number}/MEMORY.md").read_text() == f"- {number}\n" for number in range(100))


def test_undo_finds_a_note_whose_file_has_moved(ethos):
    session = ethos.session()
    session.send()
    ethos.write(OLD, "- Kept\n- Tea\n")
    session.log.append(Noted(OLD, "personality:reviewer", "- Tea\n", ""))
    assert "note taken back" in session.type("/undo") and (ethos.home / NEW).read_text() == "- Kept\n"
    session.type("/redo")
    assert (ethos.home / NEW).read_text() == "- Kept\n- Tea\n" and not (ethos.home / OLD).exists()


def test_an_import_inherits_nobodys_memory(ethos):
    ethos.write("memory/gardener/MEMORY.md", "- PRIVATE\n")
    put(ethos.workspace / "gardener", GARDENER)
    assert "1 imported" in ethos.run("personality", "import", "gardener").stdout
    [folder] = (ethos.home / "personalities").iterdir()
    assert folder.name.startswith("gardener-")
