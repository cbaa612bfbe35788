"""Files read the same and stay whole, however they were saved."""

import random
import re

import pytest

from ethos.decoding import UNDECODED_NOTE
from ethos.diffs import diff
from tests.user_files import ENDS, FORMS, saved

DESSERT = "// crème brûlée\nint x = 1;\n".encode("cp1252")


@pytest.mark.parametrize("end", ENDS)
@pytest.mark.parametrize("form", FORMS)
def test_every_tool_does_to_a_file_what_it_does_to_its_plain_twin(agent, file, form, end):
    chance = random.Random(f"{form}{end}")

    def words():
        # In UTF-16, the bytes of U+0A0D look like a line end.
        return "".join(chance.choices("ab \n\né\u0a0d😀\ufffd\u2028\f", k=chance.randrange(12)))

    for _ in range(5):
        old, new = f"<{words()}>", f"[{words()}]"
        text = f"first\n{words()}{old}{words()}\nlast{words()}"
        file.write_bytes(saved(text, form, end))
        assert agent.read("a.txt") == text
        assert agent.read("a.txt", offset=2) == text.removeprefix("first\n")
        agent.ok("edit_file", path="a.txt", old_text=old, new_text=new)
        assert file.read_bytes() == saved(text.replace(old, new), form, end)
        twin = diff("a.txt", text.encode(), text.replace(old, new).encode())
        assert agent.shown.replace("\r", "") == twin
        agent.ok("write_file", path="a.txt", content=(text := words() + text + words()))
        assert file.read_bytes() == saved(text, form, end)


@pytest.mark.parametrize(("form", "end"), [("utf-16-le", "\r\n"), ("utf-16-be", "\n"), ("utf-8-sig", "\r")])
def test_the_pages_of_a_long_log_join_up(agent, file, form, end):
    whole = "".join(f"{number} {'日😀' * 30}\n" for number in range(500))
    file.write_bytes(saved(whole, form, end))
    pages, offset = [], 1
    while offset:
        page, *rest = re.split(r"\[Lines .*offset=(\d+)\.\]$", agent.read("a.txt", offset=offset))
        pages.append(page)
        offset = rest and int(rest[0])
    assert len(pages) > 1 and "".join(pages) == whole


def test_a_log_from_powershell_is_found_attached_and_edited(ethos, agent, places):
    (log := places.workspace / "out.log").write_bytes(saved("ok\nFehler: größe\n", "utf-16-le", "\r\n"))
    assert agent.ok("grep", pattern="größe$") == "out.log:2:Fehler: größe"
    agent.ok("edit_file", path="out.log", old_text="ok", new_text="très\nbien")
    assert log.read_bytes() == saved("très\nbien\nFehler: größe\n", "utf-16-le", "\r\n")
    ethos.session().type("See @out.log")
    assert "très\nbien\nFehler" in ethos.server.requests[-1].last_user


@pytest.mark.parametrize(
    ("old", "new"), [("x = 1", "x = 2"), ("br\ufffdl\ufffde\nint x = 1", "br\ufffdl\ufffde\nint x = 2")]
)
@pytest.mark.parametrize("end", ENDS)
def test_an_ascii_edit_of_an_unknown_encoding_keeps_every_other_byte(agent, file, old, new, end):
    file.write_bytes(before := DESSERT.replace(b"\n", end.encode()))
    assert agent.read("a.txt") == f"{UNDECODED_NOTE}\n// cr\ufffdme br\ufffdl\ufffde\nint x = 1;\n"
    agent.ok("edit_file", path="a.txt", old_text=old, new_text=new)
    assert file.read_bytes() == before.replace(b"1", b"2")


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("write_file", {"content": "// cr\ufffdme br\ufffdl\ufffde\nint x = 2;\n"}, "U+FFFD"),
        ("write_file", {"content": "// crème brûlée\nint x = 2;\n"}, "mix"),
        ("edit_file", {"old_text": "1;", "new_text": "1; // café"}, "mix"),
        ("edit_file", {"old_text": "// cr\ufffdme", "new_text": "/* cr\ufffdme */"}, "U+FFFD"),
    ],
)
def test_a_write_that_would_damage_an_unknown_encoding_is_refused(agent, file, tool, arguments, cause):
    file.write_bytes(DESSERT)
    refusal = agent.fails(tool, path="a.txt", **arguments)
    assert all(words in refusal for words in ("Line 1 is not valid UTF-8", cause, "only ASCII", "iconv"))
    assert file.read_bytes() == DESSERT


@pytest.mark.parametrize("damage", [b"x", b"\x00\xd8a\x00"], ids=["odd byte", "half a pair"])
def test_broken_utf16_is_read_but_not_written(agent, file, damage):
    file.write_bytes(before := saved("one\n", "utf-16-le") + damage)
    assert agent.read("a.txt").startswith(f"{UNDECODED_NOTE}\none\n\ufffd")
    assert "Line 2 is not valid UTF-16LE" in agent.fails("edit_file", path="a.txt", old_text="one", new_text="two")
    assert file.read_bytes() == before


def test_overwriting_keeps_each_of_mixed_line_ends(agent, file):
    file.write_bytes(b"a\r\nb\nc\r\nd\r\n")
    agent.ok("write_file", path="a.txt", content="new\na\nb\nC\nd\n")
    assert file.read_bytes() == b"new\r\na\r\nb\nC\r\nd\r\n"


def test_a_diff_names_a_change_of_encoding():
    assert diff("f", saved("a\n", "utf-16-le"), b"a\n") == "--- f\n+++ f\n\\ Was UTF-16LE with a BOM, is UTF-8"
