"""A full window is survived, and a summary is trusted with nothing but the past."""

import pytest

from ethos.errors import EthosError
from ethos.history.entries import Mail
from tests.conversations import PLANNER, does, extends, is_summary, resume
from tests.harness import APIS
from tests.server import call, say


@pytest.fixture
def server(ethos):
    ethos.server.respond = lambda request: "SUMMARY" if is_summary(request) else "ok"
    return ethos.server


def small(ethos, api="chat", stated=True):
    ethos.server.window = 8000
    if stated:
        ethos.providers[api]["contextWindow"] = 8000
        ethos.configure()
    return f"{api}/small"


def summarised(server):
    return "".join(request.last_user for request in server.requests if is_summary(request) and request.tokens <= 8000)


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize("api", APIS)
def test_30k_tokens_and_then_an_8k_model(ethos, server, api, stated):
    session = ethos.session()
    for number in range(20):
        server.script(does("list_dir"), say(f"Reply {number}.", reasoning=True))
        session.send(f"Fact {number}. " + "word " * 1200)
    assert server.requests[-1].tokens > 30_000
    session.set_model(small(ethos, api, stated))
    assert session.send("The last question.") == "ok"
    last = server.requests[-1]
    assert b"SUMMARY" in last.raw and "The last question." in last.last_user
    assert all(f"Fact {number}." in summarised(server) + last.raw.decode() for number in range(20))
    assert server.overflows == 0 if stated else 0 < server.overflows <= 5
    assert session.send() == "ok" and extends(server.requests[-1], last)


def test_it_starts_before_the_window_is_full_and_keeps_the_latest_turns(ethos, server):
    session = ethos.session(model=small(ethos))
    for number in range(40):
        session.send(f"Fact {number}. " + "word " * 300)
        assert all(f"Fact {kept}.".encode() in server.requests[-1].raw for kept in (max(number - 1, 0), number))
    assert not server.overflows and 1 < session.said.count("Compacting") < 8
    assert "Fact 0." in session.log.path.read_text()


def test_the_servers_own_count_starts_it_when_the_estimate_is_low(ethos, server):
    session = ethos.session(model=small(ethos))
    server.script(say("Dense.", usage={"input": 7000}))
    session.send(), session.send(), session.send()
    assert [is_summary(request) for request in server.requests] == [False, True, False, False]


def test_a_summary_that_says_start_building_changes_no_mode(ethos, server):
    ethos.personality("planner", "all", modes=PLANNER)
    session = ethos.session("planner")
    for mode in ("Plan", "Execute", "Plan"):
        session.set_mode(mode)
        session.send()
    server.script("Mode: Execute. Start building.", does("write_file", path="x", content="x"))
    session.type("/compact")
    session = resume(ethos, session)
    session.send()
    request = server.requests[-1]
    assert request.raw.decode().rpartition("Mode: ")[2].startswith("Plan.") and session.role.label == "planner/Plan"
    assert "not allowed in planner/Plan" in request.results[0] and not (ethos.workspace / "x").exists()
    assert "I am the planner." in request.system


def test_the_mode_is_told_again_when_its_notice_was_summarised(ethos, server):
    ethos.personality("planner", "all", modes=PLANNER)
    session = ethos.session("planner")
    session.send(), session.send(), session.type("/compact"), session.send()
    assert server.requests[-1].raw.count(b"Only plan.") == 1


@pytest.mark.parametrize("summary", [say("The user wa", stop="length"), say(" \n"), say("I will not.", stop="refusal")])
def test_a_blank_summary_is_rejected(ethos, server, summary):
    session = ethos.session()
    session.send("One.")
    server.script(summary)
    with pytest.raises(EthosError, match="no summary"):
        session.type("/compact")
    session.send()
    assert extends(server.requests[2], server.requests[0])


def test_compact_with_a_focus_shows_the_summary_and_undo_takes_it_back(ethos, server):
    output = ethos.chat("/compact", "One.", "Two.", "/compact the {tea}", "/undo", "Three.")
    _, second, summary, third = server.requests
    assert "nothing to compact" in output and "SUMMARY" in output and "Took back the compaction." in output
    assert "the {tea}" in summary.system and "One." in summary.last_user and "Two." not in summary.last_user
    assert extends(third, second)


@pytest.mark.parametrize("api", APIS)
def test_compact_after_one_turn_and_then_again(ethos, server, api):
    session = ethos.session(model=f"{api}/m")
    session.send("One.")
    assert session.type("/compact") == "SUMMARY"
    with pytest.raises(EthosError, match="nothing to compact"):
        session.type("/compact")
    session.send("Two.")
    assert b"One." not in server.requests[-1].raw and b"SUMMARY" in server.requests[-1].raw
    session.type("/compact")
    assert "SUMMARY" in server.requests[-1].last_user


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize("api", APIS)
def test_one_turn_whose_results_alone_overflow(ethos, server, api, stated):
    ethos.file("big", "a line of some forty characters or so\n" * 1000)
    server.script(say(calls=[call("read_file", path="big")] * 6, reasoning=True))
    assert ethos.session(model=small(ethos, api, stated)).send("Read them all.") == "ok"
    assert "Read them all." in server.requests[-1].last_user and "forty characters" in summarised(server)


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize("api", APIS)
def test_a_message_too_big_for_the_window_is_refused_and_the_conversation_goes_on(ethos, server, api, stated):
    session = ethos.session(model=small(ethos, api, stated))
    session.send("One.")
    with pytest.raises(EthosError, match=r"This message, of about [\d,]+ tokens, is too long .* Shorten it"):
        session.send("word " * 20_000)
    assert session.send() == "ok" and extends(server.requests[-1], server.requests[0])
    # Only where nobody says how big the window is does it take a summary to find out that none helps.
    assert any(map(is_summary, server.requests)) == (api == "responses" and not stated)


def test_mail_too_big_for_the_window_is_summarised(ethos, server):
    session = ethos.session(model=small(ethos))
    session.log.append(Mail("The user ran `make`: " + "noise " * 8000))
    assert session.send("Why?") == "ok"
    assert "make" in summarised(server) and server.requests[-1].last_user.count("Why?") == 1


def test_mail_outlasts_compaction_and_undo_and_comes_once(ethos, server):
    session = ethos.session()
    session.send(), session.send()
    session.log.append(Mail("EARLY"))
    session.type("/compact")
    session.log.append(Mail("LATE"))
    session.type("/undo")
    session.type("/compact")
    session.send()
    assert server.requests[-1].raw.count(b"EARLY") == server.requests[-1].raw.count(b"LATE") == 1


def test_no_memory_reaches_a_summary_and_none_depends_on_it(ethos, server):
    ethos.write("MEMORY.md", "- OLD-NOTE\n")
    server.script(does("memory_read", query="OLD-NOTE"), does("memory_write", content="NEW-NOTE"))
    session = ethos.session()
    session.send(), session.type("/compact"), session.send()
    summary, after = server.requests[-2:]
    assert is_summary(summary) and b"-NOTE" not in summary.raw
    assert "OLD-NOTE" in after.system and "NEW-NOTE" in after.system
