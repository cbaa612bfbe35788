"""In a small window each tool makes its own result fit, so the gate never has to cut a hole in one."""

import re

import pytest

from tests.server import call, say
from tests.tools.caller import Caller

WINDOW = 16_384
LINES = [f"line {number:04} of the text" for number in range(1500)]
TEXT = "".join(f"{line}\n" for line in LINES)


@pytest.fixture(params=["contextWindow", "/props"])
def agent(request, ethos):
    if request.param == "/props":
        ethos.server.pages["/props"] = {"default_generation_settings": {"n_ctx": WINDOW}}
    return Caller(ethos, True, window=WINDOW if request.param == "contextWindow" else None, sandbox=False)


def lines_of(*results):
    for text in results:
        assert len(text) <= WINDOW and "characters left out" not in text
    return re.findall(r"line \d{4} of the text", "\n".join(results))


def follow(read, first, note):
    """Every page, each asked for in the words of the note on the one before."""
    pages = [read(first)]
    while found := re.search(note, pages[-1]):
        pages.append(read(found[1]))
        assert len(pages) < 20
    assert len(pages) > 1
    return pages


def test_a_model_that_follows_the_notes_is_sent_every_line_once(ethos, agent):
    def read_on(request):
        note = re.search(r"Continue with offset=(\d+)", request.results[-1])
        pages.append(request.results[-1])
        return say(calls=[call("read_file", path="a.txt", offset=note[1])]) if note else "Done."

    pages = []
    ethos.file("a.txt", TEXT)
    ethos.server.script(say(calls=[call("read_file", path="a.txt")]))
    ethos.server.respond = read_on
    assert agent.session.send() == "Done."
    assert lines_of(*pages) == LINES


@pytest.mark.parametrize("others", [0, 150])
def test_a_skill_comes_in_pages_without_holes(ethos, agent, others):
    ethos.write("skills/long/SKILL.md", f"---\ndescription: Long\n---\n{TEXT}")
    for number in range(others):
        ethos.write(f"skills/long/a file that goes with it, number {number}", "")
    pages = follow(lambda name: agent.ok("skill", name=name), "long", r"Continue with name=(\S+)\.\]")
    assert lines_of(*pages) == LINES


def test_a_skills_long_list_of_files_is_cut_between_names(ethos, agent):
    ethos.write("skills/wide/SKILL.md", "---\ndescription: Wide\n---\nText.")
    names = [f"wide/{line} {'x' * 100}" for line in LINES[:90]]
    for name in names:
        ethos.write(f"skills/{name}", "")
    *listed, note = agent.ok("skill", name="wide").partition("loads too:\n")[2].split("\n")
    assert listed and listed == names[: len(listed)] and note == "[More are left out.]"


def test_memory_comes_in_pages_without_holes(ethos, agent):
    memory = agent.session.next_turn().memory.path
    ethos.write(memory, "".join(f"- {line}\n" for line in LINES))
    pages = follow(lambda query: agent.ok("memory_read", query=query), "", r'use the query "(.*)"')
    assert lines_of(*reversed(pages)) == LINES


def test_a_listing_is_cut_at_its_end_and_counts_the_rest(ethos, agent):
    for line in LINES:
        ethos.file(line)
    text = agent.ok("list_dir")
    listed = lines_of(text)
    assert listed and listed == LINES[: len(listed)]
    assert text.endswith(f"\n[{len(LINES) - len(listed):,} more left out. Use find with a pattern.]")


def test_matches_are_cut_at_their_end_and_counted(ethos, agent):
    ethos.file("a.txt", TEXT.replace("\n", "x" * 200 + "\n"))
    text = agent.ok("grep", pattern="line")
    found = lines_of(text)
    assert found and found == LINES[: len(found)]
    assert text.endswith(f"\n[Cut after {len(found)} results. Narrow the pattern or the path.]")


@pytest.mark.parametrize("lines", [1000, 1500])
def test_a_commands_output_is_cut_once_and_the_count_is_true(ethos, agent, lines):
    whole = "".join(f"{line}\n" for line in LINES[:lines])
    ethos.file("a.txt", whole)
    text = agent.fails("run_shell", command="cat a.txt; exit 3")
    assert len(text) <= WINDOW
    head, missing, tail = re.split(r"\n\[\.\.\. ([\d,]+) characters left out \.\.\.\]\n", text)
    assert whole.startswith(head)
    assert tail.startswith(whole[len(head) + int(missing.replace(",", "")) :] + "[Exit code 3.]\n[Cut. All of it is")
