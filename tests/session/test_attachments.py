"""`@path`: what is attached, what is said when nothing is, and how names are found."""

import os
import random
import subprocess
import threading

import pytest

from ethos.session.mentions import as_mentions, begun, mention, names_in
from ethos.session.project_files import ProjectFiles
from tests.harness import COMMAND


@pytest.mark.parametrize("typed", [r"@my\ notes.txt", '@"my notes.txt"', "@'my notes.txt'", r"See @my\ notes.txt."])
def test_a_name_with_a_space_is_attached(ethos, typed):
    ethos.file("my notes.txt", "NOTES")
    session = ethos.session()
    session.type(typed)
    assert "NOTES" in ethos.server.requests[0].last_user and not session.said


def test_what_is_not_attached_or_is_cut_is_said(ethos):
    ethos.file("novel.md", "line\n" * 5000)
    ethos.file("src/a.py")
    session = ethos.session()
    session.type("Read @novle.md, @src and @novel.md")
    assert session.said.split("\n") == [
        "@novle.md is not attached: there is no such file. Did you mean novel.md?",
        "@src is not attached: it is a folder.",
        "Only the first 2,000 lines of novel.md could be attached. The model can read on by itself.",
    ]


def test_handles_decorators_and_packages_are_no_files(ethos):
    session = ethos.session()
    session.type('Ask @alice about @types/node, @pytest.fixture, @app.get("/a.b") and a@b.com @ once')
    assert not session.said


def test_any_name_comes_back_from_its_mention():
    chance = random.Random(13)
    for _ in range(500):
        name = "".join(chance.choices("ab.é '\"\\()&@\u202f-", k=chance.randint(1, 8)))
        [readings] = names_in(f"See {mention(name)} now")
        assert name in readings and begun(f"See {mention(name)}") == (mention(name), name)


def test_only_a_paste_of_whole_paths_to_files_is_a_drop(ethos):
    one, two = ethos.file("a b.txt"), ethos.file("c.txt")
    assert as_mentions(f"'{one}' {two}") == f"{mention(str(one))} @{two} "
    for text in ("c.txt", f"see {two}", f"{two}.bak", "it's", str(ethos.workspace), ""):
        assert as_mentions(text) == text


def test_names_come_before_folders_and_scattered_letters(ethos):
    for name in ("src/user.py", "user/x.py", "src/superuser.py", "us/e/r.py", "src/u_s_e_r.py", "built/user.o", "z"):
        ethos.file(name)
    ethos.file(".gitignore", "built/")
    files = ProjectFiles(ethos.workspace)
    assert files.matching("User") == [
        "user/", "src/user.py", "src/superuser.py", "user/x.py", "src/u_s_e_r.py", "us/e/r.py",
    ]  # fmt: skip
    assert files.matching("built/") == ["built/user.o"]
    assert files.matching("[^\\]-") == []


def test_run_says_that_it_waits_for_a_silent_pipe(ethos):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([COMMAND, "run", "hi"], text=True, **pipes) as process:
        assert "Waiting for the piped input" in process.stderr.readline()
        assert process.communicate("late")[0] == "ok\n"
    assert ethos.server.requests[0].last_user == "hi\n\nlate"


def test_names_are_looked_up_off_the_event_loop(ethos, monkeypatch):
    threads, isfile = set(), os.path.isfile

    def noting(path):
        threads.update([threading.current_thread()] * str(path).endswith("alice"))
        return isfile(path)

    monkeypatch.setattr(os.path, "isfile", noting)
    ethos.session().type("Thanks, @alice")
    assert threads and threading.current_thread() not in threads
