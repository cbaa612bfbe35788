"""A missed `old_text` or path is answered with the nearest real ones, and line numbers stay out of files."""

import time

import pytest

from ethos.tools.near_lines import nearest_lines
from tests.tools.caller import Caller
from tests.user_files import link, put, saved

SECRET = "mk7Qw2Zr9Lp4Xv8Tn3Bc6Hd1"
SCREENSHOT = "Screenshot 2027-01-04 at 9.41.00\u202fAM.txt"
CODE = "import os\n\ndef greet(name):\n\tif name:\n\t\tprint(\u201chello\u201d)\n\treturn None\n"


def miss(agent, old_text, path="a.txt"):
    return agent.fails("edit_file", path=path, old_text=old_text, new_text="new")


@pytest.mark.parametrize(("form", "end"), [("utf-8", "\n"), ("utf-16-le", "\r\n"), ("utf-8-sig", "\r")])
@pytest.mark.parametrize(
    ("old", "cause", "lines"),
    [
        ('print("hello")', "U+201C", "5\t\t\tprint(\u201chello\u201d)"),
        ("def greet(name):\n    if name:\n", "has tabs", "3\tdef greet(name):\n4\t\tif name:"),
        ("retrun None", "exactly", "6\t\treturn None"),
        ("1\timport os\n2\t\n3\tdef greet(name):", "not part of the file", "1\timport os\n2\t\n3\tdef greet(name):"),
    ],
)
def test_the_nearest_lines_are_quoted_and_nothing_is_changed(agent, file, form, end, old, cause, lines):
    file.write_bytes(before := saved(CODE, form, end))
    assert cause in (refusal := miss(agent, old)) and refusal.endswith(f"are:\n{lines}")
    assert file.read_bytes() == before


def test_a_path_of_any_depth_is_only_missing(agent):
    assert agent.fails("read_file", path="a/" * 1500 + "x").endswith("No such file or directory.")


def test_nothing_is_quoted_when_nothing_is_near(agent, file):
    file.write_text(CODE)
    assert "nearest" not in miss(agent, "class Zebra(Animal):")


def test_a_long_text_is_shown_where_it_goes_wrong_and_a_long_line_around_the_place():
    text = "".join(f"value_{number} = {number}\n" for number in range(500))
    assert "\n401\tvalue_400 = 400\n" in nearest_lines(text, text.replace("= 400", "= 4OO"))
    hint = nearest_lines(f"{'x,' * 50_000}greet('you'){',y' * 50_000}", 'greet("you")')
    assert "greet('you')" in hint and len(hint) < 500


def test_a_large_file_is_answered_quickly():
    text = "".join(f"\tvalue_{number} = compute(\u201c{number}\u201d)\n" for number in range(250_000))
    start = time.process_time()
    assert "\n200001\t" in nearest_lines(text, '    value_200000 = compute("200000")')
    assert time.process_time() - start < 2


def test_a_secret_stays_masked(ethos, agent):
    ethos.file(".env", f"API_TOKEN={SECRET}\n")
    ethos.file("a.txt", f"connect(\u201c{'x' * 380}{SECRET}\u201d)\n")
    assert miss(agent, "API_TOKEN = [secret API_TOKEN]", ".env").endswith("1\tAPI_TOKEN=[secret API_TOKEN]")
    assert SECRET[:5] not in miss(agent, f'connect("{"x" * 380}')


@pytest.mark.parametrize("toolset", [{"tools": ["edit_file"]}, {"ask": ["read_file", "list_dir", "find"]}])
def test_who_may_not_read_or_list_unasked_is_shown_nothing(ethos, file, toolset):
    file.write_text(CODE)
    agent = Caller(ethos, **toolset)
    assert "nearest" not in miss(agent, 'print("hello")') and "Did you mean" not in miss(agent, "x", "aa.txt")


def test_an_edit_outside_the_workspace_shows_nothing_before_its_yes(agent, tmp_path):
    put(tmp_path / "other", {"a.txt": CODE})
    assert "nearest" not in miss(agent, 'print("hello")', "../other/a.txt")
    assert "Did you mean" not in miss(agent, "x", "../other/A.txt") and not agent.asked


def test_line_numbers_are_kept_out_of_a_file(agent, file):
    file.write_text(CODE)
    page = agent.ok("read_file", path="a.txt")
    assert "line numbers" in agent.fails("write_file", path="a.txt", content=page.replace("os", "sys"))
    assert "line numbers" in agent.fails("edit_file", path="a.txt", old_text="import os", new_text="1\timport os\n2\tx")
    assert file.read_text() == CODE
    assert "not part of the file" in agent.ok("write_file", path="copy.txt", content=page)


def test_a_table_with_ids_is_edited_as_any_file(agent, file):
    file.write_text("1\tAda\n2\tBob\n")
    agent.ok("edit_file", path="a.txt", old_text="2\tBob", new_text="2\tBob\n3\tCy")
    assert agent.ok("write_file", path="a.txt", content="1\tAda\n2\tCy\n") == "Changed a.txt."


@pytest.mark.parametrize(
    ("typed", "real"),
    [
        (SCREENSHOT.replace("\u202f", " "), SCREENSHOT),
        ("novle.md", "novel.md"),
        ("novel.txt", "novel.md"),
        ("SRC/App.py", "src/app.py"),
        ("sorc/apps.py", "src/app.py"),
        ("app.py", "src/app.py"),
        ("café.md", "cafe\u0301.md"),
    ],
)
def test_every_file_tool_suggests_the_real_path(ethos, agent, typed, real):
    put(ethos.workspace, dict.fromkeys([SCREENSHOT, "novel.md", "src/app.py", "cafe\u0301.md", "vendor/app.py"], "x"))
    if (ethos.workspace / typed).exists():  # This file system finds it by itself.
        return
    tools = {"read_file": {}, "list_dir": {}, "find": {"pattern": "*"}, "grep": {"pattern": "x"}}
    for refusal in (miss(agent, "x", typed), *(agent.fails(tool, path=typed, **rest) for tool, rest in tools.items())):
        assert f"Did you mean {real}?" in refusal and ("U+202F" in refusal) == (real == SCREENSHOT)


def test_outside_the_workspace_only_another_spelling_of_the_approved_name_is_suggested(ethos, tmp_path):
    desktop = put(tmp_path / "Desktop", {SCREENSHOT: "x", "diary.md": "x"})
    agent = Caller(ethos, True, True)
    assert SCREENSHOT in agent.fails("read_file", path=f"{desktop}/{SCREENSHOT}".replace("\u202f", " "))
    assert "Did you mean" not in agent.fails("read_file", path=f"{desktop}/dairy.md")


def test_nothing_private_or_behind_a_link_is_named(ethos, agent, tmp_path):
    link(ethos.workspace / "keys", put(ethos.home.parent / ".ssh", {"id_rsa": "x"}))
    link(ethos.workspace / "away", put(tmp_path / "other", {"diary.md": "x"}))
    for path in ("key", "key/id_rsa", "id_rsa", "diary.md", "awayy/dairy.md"):
        assert "Did you mean" not in agent.fails("read_file", path=path)
