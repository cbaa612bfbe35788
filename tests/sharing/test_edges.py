"""Updates that widen only a mode, ids with a past, killed renames, and exports over a folder."""

import os
from itertools import count

import pytest

from ethos.errors import EthosError, attempt
from ethos.library.library import Library
from ethos.sharing import trees
from ethos.sharing.export import export
from tests.conversations import does
from tests.sharing.test_sharing import MEMORY, PRIVATE, do, offer, recalled

LOOK, SEEK, RUN = "Look: {tools: [read_file]}\n", "Seek: {tools: [grep]}\n", "Run: {tools: [run_shell]}\n"


@pytest.mark.parametrize(
    ("before", "after", "wider"),
    [
        (LOOK + SEEK, LOOK + "Seek: {tools: [grep, run_shell]}", True),
        (LOOK, LOOK + RUN, True),
        (LOOK + RUN, RUN, True),
        (RUN + LOOK, RUN, False),  # A conversation in the removed mode stops, and does not fall back.
        (LOOK + RUN, LOOK + RUN + "Peek: {tools: [read_file]}", False),
        (LOOK + "All: {tools: [read_file, grep]}", LOOK, False),
    ],
)
def test_a_change_of_modes_alone_can_be_wider(ethos, before, after, wider):
    ethos.file("sage/modes.yaml", before)
    do(ethos, "install", offer(ethos, "[read_file, grep, run_shell]"), "--yes")
    ethos.file("sage/modes.yaml", after)
    assert ("Wider: " in do(ethos, "update", "sage", "--yes", code=int(wider))) == wider


def test_an_alias_is_judged_by_the_provider_that_it_leads_to(ethos):
    ethos.configure(models={"near": "anthropic/a", "next": "anthropic/b", "far": "openai/c"})
    do(ethos, "install", offer(ethos, config="model: near"), "--yes")
    offer(ethos, config="model: next")
    do(ethos, "update", "--yes")
    offer(ethos, config="model: far")
    assert "another provider" in do(ethos, "update", "--yes", code=1)


def test_neither_new_nor_import_inherits_the_talk_of_a_source(ethos):
    do(ethos, "install", offer(ethos, MEMORY), "--yes")
    ethos.server.script("Fine.")
    session = ethos.session("sage")
    session.send("I live in Ghent.")
    session.close()
    do(ethos, "remove", "sage", "--yes")
    assert "remove sage --memory" in do(ethos, "new", "Sage", code=2)
    (ethos.home / "installed/sage.json").unlink()
    do(ethos, "import", ethos.file("stranger/sage/SOUL.md", "I am another."))
    assert not (ethos.home / "personalities/sage").exists()
    assert "an earlier sage" in do(ethos, "new", "sage")


def test_a_new_personality_has_no_source(ethos):
    do(ethos, "install", offer(ethos), "--yes")
    do(ethos, "remove", "sage", "--yes")
    do(ethos, "new", "sage")
    assert "Nothing is installed" in do(ethos, "update")


def test_a_killed_rename_is_finished_with_the_notes_made_since(ethos):
    ethos.personality("sage", MEMORY, PRIVATE)
    notes = ethos.write("memory/owl/MEMORY.md", "- Figs\n")
    ethos.write("memory/sage/MEMORY.md", "- Plums\n")
    for _ in ("before the folder moved", "after it"):
        marker = ethos.write("installed/owl.renaming", "sage")
        do(ethos, "rename", "sage", "owl")
        assert notes.read_text() == "- Figs\n- Plums\n" and not marker.exists()


def test_forget_reaches_what_was_said_before_a_rename(ethos):
    ethos.personality("sage", MEMORY, PRIVATE)
    ethos.server.script(does("memory_write", content="Lives in Ghent"), "Fine.")
    session = ethos.session("sage")
    session.send("I live in Ghent.")
    session.close()
    assert "Ghent" in recalled(ethos, "sage", "live")
    do(ethos, "rename", "sage", "owl")
    done = ethos.run("chat", "-p", "owl", "--yes", input="/forget Ghent\n")
    assert "Ghent" not in (ethos.home / "memory/owl/MEMORY.md").read_text(), done.stdout + done.stderr
    assert "Ghent" not in recalled(ethos, "owl", "live")


def test_a_memory_that_links_into_the_folder_is_not_lost(ethos):
    ethos.personality("sage", MEMORY, PRIVATE)
    (ethos.home / "MEMORY.md").symlink_to(notes := ethos.write("personalities/sage/notes.md", "- Plums\n"))
    do(ethos, "remove", "sage", "--yes", code=1)
    do(ethos, "rename", "sage", "owl", code=1)
    assert notes.exists()


def test_an_export_replaces_only_what_an_export_can_hold(ethos):
    ethos.personality("sage", MEMORY, PRIVATE)
    do(ethos, "export", "sage", "out")
    stale, own = ethos.file("out/knowledge/old.md", "x"), ethos.file("out/skills/prune/.env", "x")
    do(ethos, "export", "sage", "out", "--force")
    assert own.exists() and not stale.parent.exists()


def test_an_export_that_fails_at_any_step_leaves_the_folder_as_it_was(ethos, monkeypatch):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in out.rglob("*")}

    def failing(real):
        def step(*arguments, **options):
            if next(steps) == doomed:
                raise OSError(28, "No space left on device")
            return real(*arguments, **options)

        return step

    ethos.personality("sage", MEMORY, PRIVATE)
    ethos.write("personalities/sage/knowledge/new.md", "New")
    for name in ("ETHOS.md", "config.yaml", "README.md", "knowledge/.keep", "knowledge/old.md", "skills/a/SKILL.md"):
        ethos.file(f"out/{name}", "Old")
    out = ethos.workspace / "out"
    before = contents()
    for doomed in count():  # noqa: B007
        steps = count()
        with monkeypatch.context() as patch:
            patch.setattr(os, "rename", failing(os.rename))
            patch.setattr(trees, "mode_of", failing(trees.mode_of))
            outcome = attempt(export, Library(ethos.places), "sage", out, True)
        if not isinstance(outcome, EthosError):
            break
        assert "No space left" in str(outcome) and contents() == before
    kept = {path.relative_to(out).as_posix() for path in contents()} - {"knowledge"}
    assert kept == {"ETHOS.md", "config.yaml", "toolset.yaml", "README.md", "knowledge/.keep", "knowledge/new.md"}


@pytest.mark.parametrize(
    ("before", "after", "pattern"),
    [
        ("[read_file]", "tools: all", "*"),
        ("[read_file]", "[read_file, web_*]", "web_*"),
        ("{tools: all, disable: [web_*]}", "tools: all", "web_*"),
        ("{tools: all, ask: [web_*]}", "tools: all", "web_*"),
    ],
)
def test_a_wider_pattern_is_reported_once(ethos, before, after, pattern):
    do(ethos, "install", offer(ethos, before), "--yes")
    ethos.file("sage/toolset.yaml", after)
    wider = [line for line in do(ethos, "update", "sage", "--yes", code=1).splitlines() if line.startswith("Wider: ")]
    (line,) = (line for line in wider if pattern in line)
    assert "web_fetch" in line and line.endswith(f"any that match {pattern}")


def test_an_export_does_not_take_the_place_of_a_link_that_leads_nowhere(ethos):
    (link := ethos.places.workspace / "loop").symlink_to("loop")
    assert "there already" in ethos.run("personality", "export", "default", "loop").stderr and link.is_symlink()
