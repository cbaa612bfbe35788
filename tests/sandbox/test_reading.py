"""A command reads the system, its project and the user's toolchains, and none of the user's other files."""

import asyncio
import os
import shutil
import sys

import pytest

from ethos.masking import Mask
from ethos.personality.rights import Access
from ethos.sandbox import process, toolchains
from ethos.sandbox.sight import trail
from tests.sandbox.test_sandbox import put


def script(path, text):
    put(path, f"#!/bin/sh\n{text}\n").chmod(0o755)
    return path


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def outputs(box, *steps):
    """In one process, each step's output. A step is a command and the fields of its Access, or a change to make."""

    async def run():
        found = []
        for step in steps:
            if callable(step):
                step()
            else:
                access = Access(box.work, box.home, **{"write": True} | step[1])
                found.append((await process.run(step[0], access, timeout=60)).output)
        return found

    return box.as_user(lambda: asyncio.run(run()))


@pytest.mark.parametrize("write", [True, False])
def test_the_users_other_files_are_hidden_and_the_result_says_how_to_ask(box, write):
    for name in ("user/Documents/tax.txt", "user/.bashrc", "user/other/.env", "user/.cache/app/page", "sibling/x"):
        put(box.root / name, "MARKER")
    put(box.user / "Documents/MARKER.txt", "")
    command = "cat ~/Documents/tax.txt ~/.bashrc ~/other/.env ~/.cache/app/page ../sibling/x; ls ~/Documents; head -1"
    text = box.sh(f"{command} /etc/passwd", write=write).text
    assert "MARKER" not in text and "root:" in text
    assert (
        f"{box.user}/Documents/tax.txt" in text.partition("sandbox hides")[2]
        and "read_file" in text
        and "`read:`" in text
    )
    assert ('access: "host"' in text) == write


def test_a_file_that_is_simply_missing_is_not_blamed_on_the_sandbox(box):
    assert "sandbox" not in box.sh("cat ~/nothing /etc/nothing nothing").text


def test_a_new_file_in_a_hidden_folder_is_explained(box):
    (box.user / "Documents").mkdir()
    assert f"hides {box.user}/Documents" in box.sh("echo x > ~/Documents/new").text


def test_read_opens_more_but_never_what_is_hidden(box):
    notes = put(box.root / "disk/notes/today", "visible").parent
    link(box.user / "Notes", notes)
    for path in (box.user / ".ssh/id", box.home / "MEMORY.md", notes / "private/MEMORY.md"):
        put(path, "MARKER")
    command = "cat ~/Notes/today ~/.ssh/id ~/.ethos/* ~/Notes/private/*; echo x > ~/Notes/today"
    hidden = {"hidden": (notes / "private",)}
    some, wide, none = outputs(
        box,
        (command, {"read": (notes, box.user / ".ssh"), **hidden}),
        (command, {"read": (box.root,), **hidden}),
        (command, hidden),
    )
    assert "visible" in some and "visible" in wide and "visible" not in none
    assert "MARKER" not in some + wide + none and (notes / "today").read_text() == "visible"


def test_toolchains_bring_what_they_need(box, monkeypatch):
    home = box.user
    put(home / "sdk/v1/data", "prefix")
    script(home / "sdk/v1/bin/sdk", "cat ~/sdk/current/data")
    link(home / "sdk/current", "v1")
    put(home / "apps/venv/lib/data", "linked")
    link(home / ".local/bin/linked", script(home / "apps/venv/bin/linked", "cat ~/apps/venv/lib/data"))
    put(home / "js/node_modules/dep/data", "package")
    link(home / ".local/bin/package", script(home / "js/node_modules/cli/cli.js", "cat ~/js/node_modules/dep/data"))
    (home / "lang/bin").mkdir(parents=True)
    shutil.copy("/bin/sh", home / "lang/bin/sh")
    put(home / ".local/bin/interpreted", f"#!{home}/lang/bin/sh\nprintf interpreted").chmod(0o755)
    put(home / ".rustup/settings.toml", "rustup")
    monkeypatch.setenv("JAVA_HOME", str(put(home / "jdk/release", "java").parent))
    monkeypatch.setenv("SSL_CERT_FILE", str(put(home / "Documents/ca.pem", "certificate")))
    monkeypatch.setenv("PATH", f"{home}/sdk/current/bin:{home}/.local/bin:{os.defpath}")
    text = box.ok("sdk && linked && package && interpreted && cat ~/.rustup/* $JAVA_HOME/release $SSL_CERT_FILE")
    assert text == "prefixlinkedpackageinterpretedrustupjavacertificate"


def test_no_entry_of_path_opens_the_users_other_files(box, monkeypatch):
    home = box.user
    secrets = [put(home / name, "MARKER") for name in ("diary", "Documents/tax", ".local/share/mail", "other/.env")]
    secrets.append(put(box.root / "sibling/x", "MARKER"))
    folders = [home / "bin", home / "Documents/bin", home / ".local/bin", box.root / "bin"]
    for index, folder in enumerate(folders):
        script(folder / f"tool{index}", "printf ran")
    link(home / "bin/diary", home / "diary")
    link(box.work / "planted", script(home / "other/bin/run", "").parent)
    link(box.work / ".venv/bin/python", home / "other/bin/run")
    put(box.work / ".venv/pyvenv.cfg", f"home = {home}/other/bin")
    entries = [".", "", "~", home, home / "Documents", *folders, box.work / "planted", box.work / ".venv/bin"]
    monkeypatch.setenv("PATH", ":".join(map(str, [*entries, os.defpath])))
    monkeypatch.setenv("JAVA_HOME", str(home))
    text = box.sh(f"tool0; tool1; tool2; tool3; cat {' '.join(map(str, secrets))}").text
    assert "ran" * 4 in text and "MARKER" not in text


def test_a_venv_in_the_workspace_finds_its_python(box):
    put(box.user / "pythons/3.12/lib/python3.12/os.py", "library")
    put(box.user / "pythons/3.12/notes", "MARKER")
    link(box.work / ".venv/bin/python", script(box.user / "pythons/3.12/bin/python3.12", "cat ~/pythons/3.12/lib/*/*"))
    put(box.work / ".venv/pyvenv.cfg", "home = elsewhere")
    text = box.sh(".venv/bin/python; cat ~/pythons/3.12/notes").text
    assert "library" in text and "MARKER" not in text


def test_path_is_walked_again_only_when_it_has_changed(box, monkeypatch):
    (folder := box.user / ".local/bin").mkdir(parents=True)
    tool = script(box.user / "apps/new", "printf new")
    monkeypatch.setenv("PATH", f"{folder}:{os.defpath}")
    walk = toolchains.open_toolchains

    def counted(sight):
        with (box.work / "walks").open("a") as file:
            file.write("x")
        walk(sight)

    monkeypatch.setattr(toolchains, "open_toolchains", counted)
    count = ("cat walks", {})
    assert outputs(box, count, count, lambda: link(folder / "new", tool), ("new", {}), count) == ["x", "x", "new", "xx"]


def test_a_subfolder_sees_its_repository(box):
    put(box.work / "sub/b.txt", "b")
    box.commit()
    assert box.ok("git status --short; cat ../a.txt", workspace=box.work / "sub") == "one"


def test_stash_works_and_pruning_spares_the_users_worktrees(box):
    box.commit()
    box.git("worktree", "add", "-q", box.root / "tree")
    put(box.root / "tree/draft", "MARKER")
    text = box.sh(
        "echo two > a.txt && git stash -q && cat a.txt && git stash pop -q && cat a.txt && git worktree prune"
        " && cat ../tree/draft"
    ).text
    assert text.startswith("one\ntwo\n") and "MARKER" not in text
    assert "draft" in box.git("status", "--short", cwd=box.root / "tree")


def test_each_memory_scope_has_its_own_temporary_files(box):
    write = "for d in $TMPDIR /tmp $XDG_CACHE_HOME $CARGO_HOME; do mkdir -p $d; echo MARKER > $d/note; done"
    read = "cat /tmp/note {$TMPDIR,$XDG_CACHE_HOME,$CARGO_HOME}/note $(cat where)/note"
    _, other, wide, same = outputs(
        box,
        (f"{write}; echo $TMPDIR > where", {"scope": "coach"}),
        (read, {"scope": "engineer"}),
        (read, {"scope": "engineer", "read": (box.root.parent,)}),
        (read, {"scope": "coach"}),
    )
    assert "MARKER" not in other + wide and same.count("MARKER") >= 4


def test_a_trail_names_each_link_and_ends_on_a_loop(tmp_path):
    root = tmp_path.resolve()
    put(root / "deep/real/file", "")
    link(root / "one", "deep/two")
    link(root / "deep/two", root / "deep/real")
    link(root / "loop", "loop")
    assert trail(root / "one/../real/file") == (
        root / "deep/real/file",
        {root / "one": "deep/two", root / "deep/two": str(root / "deep/real")},
    )
    assert trail(root / "loop")[1] == {root / "loop": "loop"}


ATTRIBUTES = """
import os, sys
for name in sys.argv[1:]:
    changes = [
        lambda: os.chmod(name, 0o755), lambda: os.utime(name, (5, 7)), lambda: os.chown(name, -1, os.getgid()),
        lambda: os.chmod(os.open(name, os.O_RDONLY), 0o751), lambda: os.utime(os.open(name, os.O_RDONLY), (5, 9)),
        lambda: os.chmod(f"/proc/self/fd/{os.open(name, os.O_PATH)}", 0o750),
        lambda: os.chmod(os.path.basename(name), 0o710, dir_fd=os.open(os.path.dirname(name), os.O_PATH)),
        lambda: os.setxattr(name, "user.a", b"1"), lambda: os.removexattr(name, "user.a"),
    ]
    for change in changes:
        try:
            change()
            print(end="y")
        except OSError as error:
            print(end="y" if error.errno == 95 else "n")  # Not every file system has extended attributes.
    print()
os.utime("link", (3, 3), follow_symlinks=False)
"""

if sys.platform == "linux":

    def test_permissions_and_times_change_only_where_a_command_may_write(box):
        outside = put(box.user / ".pyenv/version", "")
        link(box.work / "link", outside)
        put(box.work / "change.py", ATTRIBUTES)
        before = outside.stat()
        text = box.ok(f"/usr/bin/python3 change.py ./a.txt {outside} ./link")
        assert text.split() == ["y" * 9, "n" * 9, "n" * 9]
        assert (outside.stat().st_mode, outside.stat().st_mtime) == (before.st_mode, before.st_mtime)
        inside = (box.work / "a.txt").stat()
        assert (inside.st_mode & 0o777, inside.st_mtime, (box.work / "link").lstat().st_mtime) == (0o710, 9, 3)

    def test_without_a_supervisor_landlock_still_runs_and_names_the_gap(places, monkeypatch):
        from ethos.sandbox import landlock

        monkeypatch.setattr(landlock, "_can_supervise", lambda abi: False)
        if (found := landlock.load(places.workspace)) is None:
            pytest.skip("landlock does not work on this machine")
        monkeypatch.setattr(process, "backend", lambda workspace: found)
        put(places.workspace / "a", "").chmod(0o600)
        for write, mode in ((False, 0o600), (True, 0o700)):
            asyncio.run(process.run("chmod 700 a", Access(places.workspace, places.home, write), timeout=20))
            assert (places.workspace / "a").stat().st_mode & 0o777 == mode
        assert "permissions and times" in str(found.gaps)


def test_a_variable_that_was_left_out_is_named(box, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "shop-0123456789")
    monkeypatch.setattr(Mask, "sandbox_environment", lambda *_: {"PATH": os.defpath})
    text = box.sh('test -n "$SHOP_TOKEN"').text
    assert "leaves out SHOP_TOKEN" in text and "`env:`" in text


def test_a_read_only_mode_can_make_a_program_in_its_temporary_folder(box):
    assert box.ok("cd $TMPDIR && echo 'echo ran' > s && chmod +x s && ./s", write=False).startswith("ran")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".npmrc", "//npm.example/:_authToken=MARKER"),
        (".gradle/gradle.properties", "signingKey=MARKER\ngithubPat=ghp_MARKER0123456789abcdefgh"),
    ],
)
def test_a_settings_file_of_nothing_but_secrets(box, name, text):
    put(box.user / name, text)
    assert box.sh(f"cat ~/{name} $TMPDIR/../{name} 2>/dev/null; echo ran").text.strip() == "ran"


def test_a_toolchain_does_not_open_the_secrets_of_another_project(box, monkeypatch):
    for name in ("other/.git/HEAD", "other/notes", "other/.env", "library/.env"):
        put(box.user / name, "MARKER")
    put(box.user / "library/go.env", "code")
    link(box.user / ".local/bin/tool", script(box.user / "other/bin/tool", "echo ran"))
    monkeypatch.setenv("PATH", f"{box.user}/.local/bin:/usr/bin:/bin")
    monkeypatch.setenv("PYTHONPATH", f"{box.user}/library")
    text = box.sh("tool; cat ~/library/go.env ~/other/notes ~/other/.env ~/library/.env").text
    assert text.startswith("ran\ncode") and "MARKER" not in text


def test_a_worktree_that_would_not_last_is_explained(box):
    assert "Put a worktree there" in box.sh("echo git worktree add -b new /tmp/tree").text
    assert "sandbox" not in box.sh("echo git worktree add .worktrees/new").text
