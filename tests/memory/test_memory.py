import random
import re
import subprocess
import sys
import time

import pytest

from ethos.errors import EthosError
from ethos.library.library import Library
from ethos.limits import MEMORY_PROMPT_CHARS, TOOL_RESULT_CHARS
from ethos.memory.notes import Memory, digest
from ethos.memory.scopes import Memories
from tests.user_files import ENDS, FORMS, GARDENER, put, saved

DATE = time.strftime(" (%Y-%m-%d)")


@pytest.fixture
def memory(places):
    return Memory(places.home / "MEMORY.md", "global")


def every_page(memory, query):
    pages = [memory.search(query, 29_000)]
    while following := re.match(r'\[Page .*query "(.*)"\.\]\n', pages[-1]):
        pages.append(memory.search(following[1], 29_000))
    assert all(len(page) <= TOOL_RESULT_CHARS for page in pages)
    return "\n".join(pages)


def test_each_scope_has_its_file_under_the_home(places):
    put(places.home / "personalities/Global", GARDENER)
    library = Library(places)
    scopes = Memories(library, places.home, print)
    memories = {id: scopes.of(library.personalities.get(id)) for id in ("coach", "default", "reviewer", "global")}
    assert memories["coach"] is memories["default"]
    assert {(str(one.path.relative_to(places.home)), one.scope) for one in memories.values()} == {
        ("MEMORY.md", "global"),
        ("memory/reviewer/MEMORY.md", "personality:reviewer"),
        ("memory/global/MEMORY.md", "personality:global"),
    }
    assert scopes.of(library.scene("Default").workers[0]) is None


def test_a_note_is_added_privately_and_says_what_changed(memory):
    assert (memory.read(), memory.for_prompt(), memory.search("", 29_000)) == ("", "", "The memory is empty.")
    edit = memory.write("Likes tea\r\n\r\n- green")
    assert memory.read() == edit.added == f"- Likes tea\n  - green{DATE}\n"
    assert (edit.before, edit.after, edit.removed) == (digest(""), digest(memory.read()), "")
    assert (memory.path.stat().st_mode & 0o777, memory.path.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_replacing_needs_exactly_one_note(memory):
    for note in ("Likes tea", "Likes tea at five", "Has a cat"):
        memory.write(note)
    before = memory.read()
    for content, replaces, message in [
        ("x", "likes", "2 notes"),
        ("x", "dog", "No note"),
        (" ", "", "empty"),
        ("x" * 8001, "", "8,000"),
    ]:
        with pytest.raises(EthosError, match=message):
            memory.write(content, replaces)
    assert memory.read() == before
    assert memory.write("Likes coffee", "likes TEA").removed == f"- Likes tea{DATE}\n"
    memory.write("", "cat")
    assert memory.read() == f"- Likes coffee{DATE}\n- Likes tea at five{DATE}\n"


def test_what_was_written_by_hand_keeps_its_bytes(memory, places):
    put(places.home, {"MEMORY.md": b"\xef\xbb\xbfOld\r\n# Caf\xe9\r\nno newline"})
    memory.write("New", "old")
    edit = memory.write("Last")
    assert (
        memory.path.read_bytes().replace(DATE.encode(), b"")
        == b"\xef\xbb\xbf- New\r\n# Caf\xe9\r\nno newline\r\n- Last\r\n"
    )
    assert edit.after == digest(memory.read())


@pytest.mark.parametrize("end", ENDS)
@pytest.mark.parametrize("form", FORMS)
def test_writes_and_their_undoing_are_the_same_however_the_file_was_saved(memory, places, form, end):
    chance, history, text = random.Random(f"{form}{end}"), [], "# Café\n- n100. tea\n  green\n\n- n101. cat\n"
    put(places.home, {"MEMORY.md": saved(text, form, end), "twin.md": text.encode()})
    twin = Memory(places.home / "twin.md", "global")
    for number in range(15):
        content = f"n{number}." + "".join(chance.choices("\n a\u0a0dé😀", k=5))
        replaces = chance.choice(["", *re.findall(r"n\d+\.", twin.read())[:2]])
        history.append(edit := memory.write(content, replaces))
        assert edit == twin.write(content, replaces) and memory.read() == twin.read()
        assert memory.path.read_bytes() == saved(twin.read(), form, end)
    assert all(memory.revert(edit.added, edit.removed) for edit in reversed(history))
    assert memory.path.read_bytes() == saved(text, form, end)


@pytest.mark.parametrize(
    ("before", "content", "replaces", "cause"),
    [
        (b"- Caf\xe9\n", "Thé", "", "mix"),
        (b"- Caf\xe9\n", "Tea", "Caf", "real bytes"),
        (saved("- Tea\n", "utf-16-le") + b"x", "Cat", "", "not valid UTF-16LE"),
        ("- Tea\n".encode("utf-16-le"), "Cat", "", "not UTF-8"),
    ],
)
def test_a_note_that_would_damage_the_file_is_refused(memory, places, before, content, replaces, cause):
    put(places.home, {"MEMORY.md": before})
    with pytest.raises(EthosError, match=f"{cause}.* as UTF-8"):
        memory.write(content, replaces)
    assert memory.path.read_bytes() == before


def test_undo_does_not_mix_encodings(memory):
    memory.write("Thé")
    edit = memory.write("Tea", "Thé")
    memory.path.write_bytes(b"- Tea\n- Caf\xe9\n")
    assert not memory.revert(edit.added, edit.removed) and memory.path.read_bytes() == b"- Tea\n- Caf\xe9\n"


def test_undo_keeps_other_notes_and_hand_edits(memory):
    memory.write("One")
    replaced, added = memory.write("Uno", "One"), memory.write("Two")
    memory.path.write_text(memory.read().replace("Two", "Two, edited") + "By hand\n")
    assert not memory.revert(added.added, added.removed)
    assert memory.revert(replaced.added, replaced.removed)
    assert memory.read().replace(DATE, "") == "- One\n- Two, edited\nBy hand\n"


def test_any_run_of_writes_can_be_undone(memory):
    chance, history = random.Random(5), []
    for number in range(60):
        before = memory.read()
        content = f"n{number}." + "".join(chance.choices(["\n", "- ", " ", "é", "#", "\r", "\u2028"], k=5))
        edit = memory.write(content, chance.choice(["", "", *re.findall(r"n\d+\.", before)[:2]]))
        assert (edit.before, edit.after) == (digest(before), digest(memory.read()))
        history.append((before, edit))
    for before, edit in reversed(history):
        assert memory.revert(edit.added, edit.removed)
        assert memory.read() == before


def test_a_full_memory_counts_what_it_leaves_out_and_hides_nothing(memory, places):
    notes = [f"- Note <{number}> on roses\n  and more\n" for number in range(10_000)]
    put(places.home, {"MEMORY.md": "".join(notes)})
    remark, shown = memory.for_prompt().split("\n", 1)
    older = int(re.match(r"\[([\d,]+) older notes .*memory_read", remark)[1].replace(",", ""))
    assert shown == "".join(notes[older:]).rstrip()
    assert MEMORY_PROMPT_CHARS - 50 < len(shown) <= MEMORY_PROMPT_CHARS
    for query in ("", "ROSES note"):
        assert sorted(map(int, re.findall(r"<(\d+)>", every_page(memory, query)))) == list(range(10_000))
    assert memory.search("<7> roses", 29_000).split("\n", 1)[1].startswith(notes[7])
    assert memory.search("<7> tulips", 29_000) == notes[7].rstrip()
    assert "None of the 10,000 notes" in memory.search("tulips", 29_000)


def test_one_huge_note_is_reachable_too(memory, places):
    put(places.home, {"MEMORY.md": "z" * 100_000})
    assert len(memory.for_prompt()) < MEMORY_PROMPT_CHARS + 100
    assert every_page(memory, "").count("z") == 100_000


WRITER = """
import sys
from pathlib import Path
from ethos.memory.notes import Memory
memory = Memory(Path(sys.argv[1]), "global")
print(flush=True)
sys.stdin.read()
for number in range(25):
    memory.write(f"draft {sys.argv[2]}.{number}")
    memory.write(f"note {sys.argv[2]}.{number}", f"draft {sys.argv[2]}.{number}")
"""


def test_four_processes_and_a_hand_edit_lose_nothing(memory):
    memory.write("first")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, memory.path, name], **pipes) for name in "abcd"]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    with memory.path.open("a") as file:
        file.write("- by hand\n")
    assert [writer.wait(30) for writer in writers] == [0] * 4
    expected = [f"- note {name}.{number}" for name in "abcd" for number in range(25)]
    assert sorted(memory.read().replace(DATE, "").splitlines()) == sorted(["- first", "- by hand", *expected])


def test_a_memory_that_cannot_be_used_says_why(memory):
    memory.path.mkdir(parents=True)
    for use in (memory.read, lambda: memory.write("x")):
        with pytest.raises(EthosError, match="Is a directory"):
            use()
