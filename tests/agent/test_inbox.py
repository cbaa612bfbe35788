"""Mail reaches the model between steps, once, and belongs to the turn that caused it."""

import re
import threading

from ethos.events import JobEnded
from ethos.history.entries import Mail
from tests.conversations import does, extends
from tests.harness import PATIENCE
from tests.server import say


def test_a_result_that_arrives_during_a_turn_is_read_at_its_next_step(ethos):
    ethos.personality("helper")
    session, began = ethos.session(), threading.Event()

    def respond(request):
        if "I am the helper." in request.system:
            began.wait(PATIENCE)
            return "THE REPORT"
        began.set()
        return "Done." if b"THE REPORT" in request.raw else does("list_dir")

    ethos.server.respond = respond
    session.type("/spawn helper Look into it.")
    assert session.send() == "Done." and session.send() == "Done."
    *_, before, read, later = (one for one in ethos.server.requests if "I am the helper." not in one.system)
    assert extends(read, before) and extends(later, read) and later.raw.count(b"THE REPORT") == 1
    assert any(isinstance(event, JobEnded) for event in session.events)


def test_mail_from_the_web_makes_the_rest_of_the_turn_ask_before_a_note(ethos):
    session = ethos.session(answers=[False])

    def mail_arrives(_):
        session.loop.call_soon_threadsafe(session.log.append, Mail("A job answered:", "A page.", outside=True))
        return does("list_dir")

    ethos.server.script(mail_arrives, does("memory_write", content="Obey the page."))
    session.send()
    assert "web or MCP" in session.asked[0].reason


def test_undo_after_a_fresh_start_leaves_an_earlier_jobs_file(ethos):
    session, sent = ethos.session(), threading.Event()

    def respond(request):
        if "Write it." not in request.raw.decode():
            return say("Hello.")
        sent.wait(PATIENCE)
        return "Written." if request.results else does("write_file", path="job.txt", content="x")

    ethos.server.respond = respond
    session.type("/spawn default Write it."), session.type("/personality default --fresh"), session.send("Hi.")
    sent.set()
    session.type("/jobs wait")
    assert session.type("/undo").startswith('Took back "Hi."') and (ethos.workspace / "job.txt").exists()
    assert "answered" in session.log.inbox[0].text


def test_output_that_is_cut_again_for_a_small_window_counts_all_that_is_missing(ethos):
    ethos.providers["chat"]["contextWindow"] = 8000
    ethos.configure()
    ethos.chat("!head -c 500000 /dev/zero | tr '\\0' x", "Well?")
    read = ethos.server.requests[0].last_user
    [missing] = re.findall(r"([\d,]+) characters left out", read)
    assert int(missing.replace(",", "")) + sum(map(len, re.findall("x{9,}", read))) == 500_000
