"""`grep` with `context`."""

import pytest

from tests.user_files import put, saved

SECRET = "mk7Qw2Zr9Lp4Xv8Tn3Bc6Hd1"


@pytest.mark.parametrize(("form", "end"), [("utf-8", "\n"), ("utf-16-le", "\r\n")])
def test_each_line_comes_once_and_gaps_are_marked(ethos, agent, form, end):
    put(ethos.workspace, {"a": saved("X\nX\n3\nX\n5\n6\né\nX", form, end), "b": "1\nX\n\n4\n"})
    expected = "a:1:X a:2:X a-3-3 a:4:X a-5-5 -- a-7-é a:8:X -- b-1-1 b:2:X b-3-"
    assert agent.ok("grep", pattern="X", context=1).split("\n") == expected.split()


def test_the_lines_around_are_masked_and_cut(ethos, agent):
    put(ethos.workspace, {".env": f"API_TOKEN={SECRET}\nneedle\n", "a": f"needle\n{'x' * 290}{SECRET}\n"})
    found = agent.ok("grep", pattern="needle", context=2)
    assert SECRET[:5] not in found and ".env-1-API_TOKEN=[secret API_TOKEN]" in found and found.endswith("…")


def test_too_much_context_is_cut_with_the_way_on(ethos, agent):
    ethos.file("a", ("needle\n" + f"{'x' * 299}\n" * 150) * 100)
    assert agent.ok("grep", pattern="needle", context=5).endswith("or ask for less context.]")
    assert agent.ok("grep", pattern="needle", context=100).startswith("a:1:needle\n[The context does not fit")
    assert "from 0 to 100" in agent.fails("grep", pattern="needle", context=-1)
