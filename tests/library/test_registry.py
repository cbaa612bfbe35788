import os
import time
from pathlib import Path

import pytest

from ethos.errors import FileError, UsageError, suggest
from ethos.library import registry
from ethos.library.authoring import editable, scaffold
from ethos.memory.scopes import Memories
from ethos.places import BUILTIN, BUILTIN_PERSONALITIES
from tests.user_files import GARDENER, link, put


@pytest.fixture
def mine(places):
    return places.home / "personalities"


def test_an_edit_applies_even_with_the_same_size_and_mtime(library, mine):
    path = put(mine / "gardener", GARDENER) / "ETHOS.md"
    for word in ("one", "two", "six"):
        before = path.stat()
        path.write_text(word)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert library.personalities.get("gardener").identity == word


def test_nothing_changed_gives_the_same_object(library, mine):
    put(mine / "gardener", GARDENER)
    first, everyone = library.personalities.get("gardener"), library.personalities.all()
    Memories(library, library.places.home, print).of(first).write("A note is no change.")
    assert library.personalities.get("Gardener") is first
    assert library.personalities.all() is everyone


def test_a_turn_reads_nothing_and_looks_at_no_other_personality(library, mine, monkeypatch):
    for number in range(30):
        put(mine / f"other{number}", GARDENER)
    time.sleep(0.03)  # A file from this very tick is read again, to be safe.

    def turn():
        engineer = library.personalities.get("engineer")
        library.settings(), library.scene("Default"), library.skills(engineer), library.instructions()

    seen, stat = [], os.stat
    monkeypatch.setattr(os, "stat", lambda path, **options: seen.append(str(path)) or stat(path, **options))
    turn()
    assert not [path for path in seen if "personalities/other" in path]
    seen.clear()
    with monkeypatch.context() as patch:
        patch.delattr(os, "scandir")
        turn()
    assert 0 < len(seen) < 50


def test_folders_and_links_come_and_go(library, mine, tmp_path):
    assert "gardener" not in library.personalities.ids()
    link(mine / "Gardener", put(tmp_path / "dotfiles", GARDENER))
    assert "gardener" in library.personalities.ids()
    assert library.personalities.get("GARDENER").id == "gardener"
    (mine / "Gardener").unlink()
    with pytest.raises(UsageError, match="There is no personality"):
        library.personalities.get("gardener")


def test_an_id_is_never_a_path(library, places, mine):
    put(places.home / "outside", GARDENER)
    put(mine / "gardener", GARDENER)
    for id in ("../outside", str(places.home / "outside"), "gardener/.", "", ".", "a\0b"):
        with pytest.raises(UsageError, match="There is no personality"):
            library.personalities.get(id)
    with pytest.raises(UsageError, match=r"Did you mean engineer\?"):
        library.personalities.get("enginer")


def test_a_broken_personality_is_listed_and_mends(library, mine):
    put(mine / "gardener", GARDENER | {"config.yaml": "nmae: G"})
    put(mine, {"my agent/ETHOS.md": "Me.", "README.md": "Not a personality.", ".git/HEAD": "Nor this."})
    everyone = library.personalities.all()
    assert [id for id, one in everyone.items() if isinstance(one, FileError)] == ["gardener", "my agent"]
    assert list(everyone) == library.personalities.ids()
    assert library.problems() == [everyone["gardener"], everyone["my agent"]]
    put(mine / "gardener", GARDENER)
    assert library.personalities.get("gardener").name == "Gardener"


def test_an_override_goes_file_by_file_and_key_by_key(library, mine):
    builtin = library.personalities.get("reviewer")
    put(mine / "reviewer", {"ETHOS.md": "I nitpick.", "config.yaml": "model: fast"})
    reviewer = library.personalities.get("reviewer")
    assert (reviewer.identity, reviewer.model, reviewer.origin) == ("I nitpick.", "fast", "user, extends built-in")
    assert (reviewer.name, reviewer.memory_scope, reviewer.toolset) == ("Reviewer", "per-personality", builtin.toolset)
    assert [(path.parent.parent == mine, path.name) for path in reviewer.files] == [
        (False, "config.yaml"),
        (False, "toolset.yaml"),
        (True, "ETHOS.md"),
        (True, "config.yaml"),
    ]


def test_a_memory_alone_is_no_override_and_no_personality(library, mine):
    put(mine, {"reviewer/MEMORY.md": "- a note", "gone/MEMORY.md": "- a note"})
    assert library.personalities.get("reviewer").origin == "built-in"
    assert "gone" not in library.personalities.ids()


@pytest.mark.parametrize("name", ["toolset.yaml", "toolset.yml", "Toolset.YAML"])
def test_inherited_modes_are_cut_to_an_overriding_toolset(library, mine, name):
    put(mine / "engineer", {name: "[read_file]"})
    engineer = library.personalities.get("engineer")
    assert engineer.toolset.tools == ("read_file",)
    assert [(mode.name, mode.write) for mode in engineer.modes] == [("Execute", None), ("Plan", False)]


@pytest.mark.parametrize(
    "name",
    [
        "toolset.yaml.txt",
        "toolsets.yaml",
        "tools.yaml",
        "toolset",
        "toolset.json",
        "confg.yml",
        "mode.yaml",
        "ETHOS.txt",
    ],
)
def test_a_misnamed_override_is_an_error_not_the_wider_built_in(library, mine, name):
    put(mine / "engineer", {name: "[read_file]"})
    with pytest.raises(FileError, match=f"{name}: Ethos does not read this file. Did you mean"):
        library.personalities.get("engineer")


@pytest.mark.parametrize(("text", "count"), [("", 2), ("# Plan:", 2), ("{}", 0)])
def test_inherited_modes_go_only_on_purpose(library, mine, text, count):
    put(mine / "engineer", {"modes.yaml": text})
    assert len(library.personalities.get("engineer").modes) == count


def test_notes_and_backups_may_lie_in_the_folder(library, mine):
    put(
        mine / "engineer",
        dict.fromkeys(["notes.md", "models.md", "tests.yaml", "toolset.yaml.bak", "modes.yaml~"], "x"),
    )
    assert library.personalities.get("engineer").toolset.tools == ("*",)


@pytest.mark.parametrize(
    "broken", ["engineer/toolset.yaml", "engineer/config.yml", "engineer/modes.yaml", "engineer", ""]
)
def test_a_dangling_override_is_an_error_not_the_wider_built_in(library, mine, tmp_path, broken):
    library.personalities.get("engineer")
    link(mine / broken, tmp_path / "unmounted")
    with pytest.raises(FileError, match="unmounted, which is gone"):
        library.personalities.get("engineer")


def test_two_toolsets_or_a_folder_in_place_of_one_are_errors(library, mine):
    put(mine, {"engineer/toolset.yaml": "[grep]", "engineer/toolset.yml": "[find]", "coach/toolset.yaml/x": ""})
    assert "Keep one" in str(library.personalities.all()["engineer"])
    assert "plain file" in str(library.personalities.all()["coach"])


def test_a_spawn_list_follows_whom_it_names(library, mine):
    put(mine / "boss", GARDENER | {"toolset.yaml": "tools: [spawn]\nspawn: [gardener]"})
    with pytest.raises(FileError, match="no such personality"):
        library.personalities.get("boss")
    put(mine / "gardener", {"ETHOS.md": "Broken, but there."})
    assert library.personalities.get("boss").toolset.spawn == ("gardener",)


def test_a_plugin_defines_a_personality_under_the_same_checks(library):
    library.extend(["weather"], [])
    config = {"name": "Sky", "memory_scope": "per-personality", "skipDefaultPrompt": True}
    sky = library.define(
        "Sky", "I look up.", config, {"tools": ["weather", "read"]}, {"Calm": {"write": False}}, "sky.py"
    )
    boss = library.define("boss", "I ask.", {"name": "Boss"}, {"tools": "all", "spawn": ["sky"]}, {}, "sky.py")
    library.extend(["weather"], [sky, boss])
    assert library.personalities.get("sky") is sky
    assert library.personalities.get("boss") is boss
    assert (sky.toolset.tools, sky.skip_default_prompt, sky.modes[0].write) == (("weather", "read_file"), True, False)
    with pytest.raises(FileError, match=r"sky.py: .*Did you mean weather\?"):
        library.define("x", "I.", {"name": "X"}, {"tools": "all", "ask": ["wether"]}, {}, "sky.py")
    with pytest.raises(FileError, match="is taken"):
        library.define("engineer", "I.", {"name": "X"}, {}, {}, "sky.py")
    library.extend([], [boss])
    assert "sky" not in library.personalities.ids()
    assert "no such personality" in str(library.personalities.all()["boss"])


def test_a_new_personality_works_as_it_stands(library, places):
    folder = scaffold(places, "tax-helper")
    created = library.personalities.get("tax-helper")
    assert (created.name, created.warnings, created.folders) == ("Tax Helper", (), (folder,))
    assert {path.stat().st_mode & 0o777 for path in folder.iterdir()} == {0o600}
    assert places.home.stat().st_mode & 0o777 == 0o700
    for id in ("Tax-Helper", "engineer", "../up", "a b", ""):
        with pytest.raises(UsageError, match=r"already|cannot be"):
            scaffold(places, id)


def test_editing_copies_a_built_in_and_reaches_a_broken_one(library, mine):
    identity = library.personalities.get("coach").identity
    assert editable(library, "coach") == mine / "coach/ETHOS.md"
    assert library.personalities.get("coach").identity == identity
    put(mine / "coach", {"ETHOS.md": "Mine.", "config.yaml": "nmae: x"})
    assert editable(library, "coach").read_text() == "Mine."
    with pytest.raises(UsageError, match="There is no personality"):
        editable(library, "nobody")


def test_what_links_carry_out_of_the_home_is_guarded(library, places, mine, tmp_path):
    assert library.guarded()[0] == (BUILTIN, BUILTIN_PERSONALITIES, Path.home() / ".agents/skills")
    assert library.hidden() == ()
    put(mine / "plain", GARDENER)
    library.guarded()
    out = put(
        tmp_path.resolve() / "out",
        {"private": "", "config": "model: x", "modes": "", "scene": "", "plugin": "", "skill/SKILL.md": ""},
    )
    folder = link(mine / "linked", put(out / "linked", GARDENER | {"MEMORY.md": "- Not yet moved"}))
    rules = {
        folder,
        link(folder / "modes.yaml", out / "modes"),
        link(mine / "plain/skills/one", out / "skill"),
        link(places.home / "scene.d/a.yaml", out / "scene"),
        link(places.home / "plugins/a.py", out / "plugin"),
    }
    private = {
        folder / "MEMORY.md",
        link(mine / "plain/MEMORY.md", out / "private"),
        link(places.home / "MEMORY.md", out / "memory"),
        link(places.home / "memory/one/MEMORY.md", out / "one"),
        link(places.home / "memory/two", out / "two"),
        link(places.home / "config.yaml", out / "config"),
        link(places.home / "sessions", out / "sessions"),
    }
    assert rules <= set(library.guarded()[0])
    assert set(library.hidden()) == private


def test_a_missing_id_is_compared_with_a_few_of_many_and_still_gets_its_hint(library, mine, monkeypatch):
    compared = []

    def counting(word, choices):
        compared.append(len(choices))
        return suggest(word, choices)

    monkeypatch.setattr(registry, "suggest", counting)
    for number in range(200):
        typo = f"zelper-{number}" if number % 2 else f"helper-{number}z"
        put(mine / f"helper-{number}", GARDENER | {"toolset.yaml": f"tools: [spawn]\nspawn: [{typo}]"})
    everyone = library.personalities.all()
    hints = [str(everyone[f"helper-{number}"]).rpartition("Did you mean ")[2] for number in range(200)]
    assert hints == [f"helper-{number}?" for number in range(200)]
    assert max(compared) < 60
