"""Going back, going elsewhere, and looking at a conversation."""

import asyncio
import re

import pytest

from ethos.errors import EthosError, UsageError
from ethos.events import Answer, Drafted, Resumed
from ethos.session import attachments
from ethos.session.waiting import Typed
from tests.conversations import does, extends, is_summary, logs
from tests.harness import APIS
from tests.server import fail, say


def drafts(session):
    return [event.text for event in session.events if isinstance(event, Drafted)]


def test_a_fork_goes_its_own_way_and_the_original_can_be_resumed(ethos):
    session = ethos.session()
    session.send("Shared")
    original = session.log.id
    session.type("/fork")
    session.type("/personality reviewer")
    session.send("Only in the fork")
    session.type(f"/resume {original}")
    session.send("Back")
    first, forked, back = ethos.server.requests
    assert b"Shared" in forked.raw and b"Only in the fork" not in back.raw and extends(back, first)
    assert session.role.label == "default" and session.log.id == original and len(logs(ethos)) == 2


def test_a_fork_can_undo_what_came_before_it(ethos):
    ethos.server.script(does("write_file", path="a.txt", content="x"))
    session = ethos.session("engineer")
    session.send()
    session.type("/fork")
    session.type("/undo")
    assert not (ethos.workspace / "a.txt").exists()


def test_resume_offers_the_others_and_backing_out_changes_nothing(ethos):
    async def first(pick):
        return Answer(True, pick.choices[0].value)

    session = ethos.session(answers=[Answer(False), first])
    session.send("Old talk")
    session.type("/clear")
    session.send("New talk")
    new = session.log.id
    session.type("/resume")
    assert session.log.id == new and ["Old talk" in one.label for one in session.asked[0].choices] == [True]
    session.type("/resume")
    assert [event.said for event in session.events if isinstance(event, Resumed)] == [
        ((True, "Old talk"), (False, "ok"))
    ]


def test_a_conversation_that_cannot_be_resumed_leaves_this_one_as_it_was(ethos):
    ethos.personality("poet")
    session = ethos.session("poet")
    session.send("Old")
    old = session.log.id
    session.type("/new")
    session.type("/personality default")
    session.send("New")
    ethos.write("personalities/poet/toolset.yaml", "tools: [")
    with pytest.raises(UsageError, match=r"toolset\.yaml"):
        session.type(f"/resume {old}")
    session.send("Still")
    assert b"New" in ethos.server.requests[-1].raw
    ethos.personality("poet")
    session.type(f"/resume {old}")
    assert session.log.id == old


def test_rewind_undoes_files_and_gives_the_message_back(ethos):
    ethos.server.script("One.", does("write_file", path="a.txt", content="x"))
    session = ethos.session("engineer", answers=[Answer(True, "2")])
    for text in ("First", "Second", "Third"):
        session.send(text)
    session.type("/rewind")
    assert [choice.label for choice in session.asked[0].choices] == ["Third", "Second", "First"]
    assert drafts(session) == ["Second"] and not (ethos.workspace / "a.txt").exists()
    session.type("/redo")
    assert (ethos.workspace / "a.txt").exists()


def test_retry_sends_the_same_message_under_the_edited_identity(ethos):
    ethos.personality("poet")
    ethos.file("a.txt", "ATTACHED")
    ethos.server.script("FIRST TRY")
    session = ethos.session("poet")
    session.type("On @a.txt")
    ethos.personality("poet", identity="I rhyme.")
    session.type("/retry")
    first, again = ethos.server.requests
    assert again.last_user == first.last_user and "I rhyme." in again.system and b"FIRST TRY" not in again.raw


def test_retry_attaches_nothing_that_was_only_named(ethos):
    ethos.file("a.txt", "ATTACHED")
    session = ethos.session()
    session.send("Piped text that names @a.txt")
    session.type("/retry")
    assert b"ATTACHED" not in ethos.server.requests[-1].raw


def test_a_retry_that_fails_keeps_the_message(ethos):
    ethos.server.script("One.", "Two.", fail(401))
    session = ethos.session()
    session.send("First")
    session.send("Second")
    with pytest.raises(EthosError):
        session.type("/retry")
    session.send("Third")
    assert drafts(session) == ["Second"] and b"Second" not in ethos.server.requests[-1].raw


def test_export_holds_what_was_said_but_no_note_and_replaces_no_file_unasked(ethos):
    ethos.server.script(does("memory_write", content="PRIVATE"), does("list_dir", path="."), "# Done")
    session = ethos.session()
    session.send("Hello")
    session.type("/export 'my talk.md'")
    assert (ethos.workspace / "my talk.md").read_text().split("\n\n")[1:] == [
        "## You", "Hello", "## default", "- memory_write", "- list_dir `` . ``", "# Done\n",
    ]  # fmt: skip
    with pytest.raises(UsageError, match="exists"):
        session.type("/export my talk.md")
    session.type("/export")
    assert (ethos.workspace / f"ethos-{session.log.id}.md").exists()


def test_context_names_the_parts_and_tells_the_model_nothing(ethos):
    ethos.file("big.txt", "word " * 4000)
    ethos.server.script(does("read_file", path="big.txt"))
    session = ethos.session()
    session.send()
    before = list(session.log.live)
    parts = {
        name: int(n.replace(",", "")) for name, n in re.findall(r"(?m)^(.*?)  +([\d,]+) ", session.type("/context"))
    }
    total, _ = parts.pop("total"), parts.pop("free", 0)
    assert max(parts, key=parts.get) == "results of read_file" and sum(parts.values()) == total
    assert "default/ETHOS.md" in parts and session.log.live == before


@pytest.mark.parametrize("line", ["/copy", "/export", "/fork", "/retry", "/rewind", "/output", "/output x", "/resume"])
def test_with_nothing_to_work_on_each_says_so(ethos, line):
    with pytest.raises(UsageError):
        ethos.session().type(line)


@pytest.mark.parametrize("api", APIS)
def test_a_steering_message_follows_the_results_and_the_request_only_grows(ethos, api):
    ethos.file("a.txt", "ATTACHED")
    ethos.server.script(does("list_dir"), "Done.")
    session = ethos.session(model=f"{api}/m")
    session.waiting.append(Typed("Also @a.txt"))
    session.send()
    first, second = ethos.server.requests
    assert b"Also @a.txt" in second.raw and b"ATTACHED" in second.raw and len(second.results) == 1
    assert api == "anthropic" or extends(second, first)


def test_a_refusal_after_steering_does_not_drop_the_turns_work(ethos):
    ethos.server.script(does("write_file", path="a.txt", content="x"), fail(400))
    session = ethos.session("engineer")
    session.waiting.append(Typed("More"))
    with pytest.raises(EthosError):
        session.send()
    session.type("/undo")
    assert not (ethos.workspace / "a.txt").exists()


def test_a_steering_message_is_not_summarised_before_it_is_read(ethos):
    ethos.providers["chat"]["contextWindow"] = 4000
    ethos.configure()
    ethos.personality("reader", "[list_dir]")
    ethos.server.script(say("word " * 2800, calls=does("list_dir").calls))
    session = ethos.session("reader")
    session.waiting.append(Typed("STEERING"))
    session.send()
    assert any(map(is_summary, ethos.server.requests)) and "STEERING" in ethos.server.requests[-1].last_user
    assert "working on:\nGo." in ethos.server.requests[-1].last_user


def test_retry_does_not_give_a_reviewers_task_to_one_who_may_write(ethos):
    ethos.write("commands/audit.md", "---\npersonality: reviewer\n---\nAudit it.")
    session = ethos.session("engineer")
    label = session.role.label
    for line in ("/audit", "/retry", "/retry"):
        session.type(line)
    first, *again = ethos.server.requests
    assert [one.body["tools"] for one in again] == [first.body["tools"]] * 2 and session.role.label == label


def test_a_message_still_waits_if_the_turn_is_stopped_while_its_files_are_read(ethos, monkeypatch):
    session, reading, attach = ethos.session(), [], attachments.attach

    async def slowly(turn, text, files):
        if text != "Look":
            session.waiting.append(Typed("Look"))
            return await attach(turn, text, files)
        reading.append(text)
        return await asyncio.Future()

    monkeypatch.setattr(attachments, "attach", slowly)
    ethos.server.script(does("list_dir"))
    session.interrupt(lambda: reading)
    assert [one.text for one in session.waiting] == ["Look"]
