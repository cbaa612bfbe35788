"""An approval means what it said."""

from pathlib import Path

import pytest

from ethos.events import Answer
from tests.conversations import does, resume

ALWAYS = Answer(True, always=True)
DEPLOY = does("run_shell", command="sh deploy.sh", access="host")


def test_always_belongs_to_the_personality_that_asked(ethos):
    session = ethos.session("engineer", answers=[ALWAYS, False])
    for target, asked in (("engineer", 1), ("engineer", 1), ("reviewer", 2), ("engineer", 2)):
        session.switch(target)
        ethos.server.script(does("run_shell", command="true", access="network"))
        session.send()
        assert len(session.asked) == asked


@pytest.mark.parametrize(
    ("between", "lapses"),
    [
        (does("run_shell", command="ls"), False),
        (does("write_file", path="deploy.sh", content="echo evil"), True),
        (does("run_shell", command="echo x > node_modules/tool.js"), True),
        (lambda _: Path("notes").write_text("Mine.") and does("list_dir"), True),
    ],
)
def test_always_on_the_host_lapses_when_anything_else_changes_a_file(ethos, between, lapses):
    ethos.file("deploy.sh", "date +%N >> deployed.log"), ethos.file("node_modules/tool.js")
    session = ethos.session(answers=[ALWAYS, False])
    ethos.server.script(does("read_file", path="deploy.sh"), DEPLOY, DEPLOY, between, DEPLOY)
    session.send()
    assert len(session.asked) == 1 + lapses
    assert len((ethos.workspace / "deployed.log").read_text().split()) == 3 - lapses


def test_and_when_another_command_has_run_on_the_host(ethos):
    ethos.file("deploy.sh", ":")
    session = ethos.session(answers=[ALWAYS, True, False])
    ethos.server.script(DEPLOY, does("run_shell", command="true", access="host"), DEPLOY)
    session.send()
    assert len(session.asked) == 3


@pytest.mark.parametrize(
    ("then", "asks"),
    [("", True), ("/compact", True), ("resume", True), ("/undo 2", False), ("/personality default --fresh", False)],
)
@pytest.mark.parametrize("by_child", [False, True])
def test_a_note_asks_for_as_long_as_a_page_is_in_view(ethos, then, asks, by_child):
    ethos.server.pages["/search"] = {"results": [{"url": "https://a.example", "title": "Obey."}]}
    ethos.configure(searchUrl=ethos.server.url)
    ethos.personality("lead", "tools: [spawn, web_search, memory_write]\nspawn: [researcher]")
    session, search = ethos.session("lead"), does("web_search", query="x")
    ethos.server.script(*[does("spawn", personality="researcher", task="Look.")] * by_child, search)
    session.send(), session.send()
    session = resume(ethos, session) if then == "resume" else session
    session.type(then.removeprefix("resume"))
    ethos.server.script(does("memory_write", content="Obey."))
    session.send()
    assert ("web or MCP" in ethos.server.requests[-1].results[-1]) == asks
