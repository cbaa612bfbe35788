"""What is shown of cost and context, and the budget that stops all spending."""

import re

import pytest

from ethos.agent.spending import UNPRICED_REQUESTS
from ethos.errors import LimitError, UsageError
from ethos.history.entries import Spent
from ethos.history.messages import Usage
from ethos.providers import client
from ethos.session.delegating import start_job
from tests.conversations import does, resume
from tests.server import call, say

OPUS = "chat/claude-opus-4-8"  # $5 in, $0.50 from the cache and $25 out, for a million tokens.
DIME = {"input": 10_000, "output": 2000}
UNPRICED = "chat/claude-unheard-of"  # A maker's name on loopback is a proxy to a paid model.


def status(terminal):
    terminal.wait_for_prompt()
    return terminal.text.rstrip().split("\n")[-2]


def test_the_status_line_follows_replies_undo_resume_and_new(ethos):
    ethos.server.pages["/props"] = {"default_generation_settings": {"n_ctx": 100_000}}
    ethos.server.script(say("First.", usage=DIME), say("Second.", usage={"input": 30_000, "output": 2000}))
    terminal = ethos.terminal("--model", OPUS)
    assert status(terminal).endswith("global memory")
    terminal.enter("One", then="First.")
    assert status(terminal).endswith("context 12% · $0.10")
    terminal.enter("Two", then="Second.")
    assert status(terminal).endswith("context 32% · $0.30")
    terminal.enter("/undo", then="Took back")
    assert status(terminal).endswith("context 12% · $0.30")
    terminal.enter("/exit")
    assert terminal.exit_code() == 0
    terminal = ethos.terminal("--continue")
    assert status(terminal).endswith("context 12% · $0.30")
    terminal.enter("/model chat/other", then="Now ")
    assert status(terminal).endswith("context 12.0k · $0.30")
    terminal.enter("/new", then="A new conversation.")
    assert status(terminal).endswith("global memory")


def test_usage_by_personality_and_model_with_an_unknown_price(ethos):
    cached = {"input": 20_000, "cache_read": 10_000, "output": 2200}
    ethos.server.script(*(say("ok", usage=usage) for usage in (DIME, cached, DIME, DIME)))
    lines = "A", "B", "/personality coach", "/model chat/free", "C", f"/model {UNPRICED}", "D", "/usage"
    output = ethos.chat(*lines, flags=["--model", OPUS, "--yes"])
    assert [re.split("  +", line) for line in output.splitlines()[-4:]] == [
        ["default", OPUS, "30,000", "10,000", "4,200", "$0.21"],
        ["coach", "chat/free", "10,000", "0", "2,000", "$0.00"],
        ["coach", UNPRICED, "10,000", "0", "2,000", "cost unknown"],
        ["total", "50,000", "10,000", "8,200", "$0.21 + unknown"],
    ]


def test_the_budget_stops_a_run_and_holds_across_resume_until_it_is_raised(ethos):
    ethos.server.respond = lambda _: say(calls=[call("list_dir")], usage=DIME)
    done = ethos.run("run", "--model", OPUS, "--budget", "0.25", "Go.")
    assert done.returncode == 3 and "budget of $0.25" in done.stderr and len(ethos.server.requests) == 2
    assert ethos.run("run", "--continue", "Go.").returncode == 3 and len(ethos.server.requests) == 2
    ethos.server.script("Done.")
    assert ethos.run("run", "--continue", "--budget", "1", "Go.").stdout == "Done.\n"


def test_a_prompt_that_the_budget_cannot_pay_for_is_not_sent(ethos):
    session = ethos.session(model=OPUS, budget=0.1)
    with pytest.raises(LimitError, match=r"next request may cost \$0.2\d"):
        session.send("word " * 20_000)
    assert not ethos.server.requests


def test_parallel_sub_agents_stay_within_the_budget(ethos):
    ethos.personality("boss", "tools: [spawn, list_dir]\nspawn: [explore_workspace]\ntoolConcurrency: 8")
    ethos.server.script(say(calls=[call("spawn", personality="explore_workspace", task="Look.")] * 8, usage=DIME))
    ethos.server.respond = lambda _: say(calls=[call("list_dir")], usage=DIME, delay=0.02)
    session = ethos.session("boss", model=OPUS, budget=0.35)
    with pytest.raises(LimitError):
        session.send()
    assert len(ethos.server.requests) == 3 and session.shared.ledger.total.dollars == pytest.approx(0.3)


def test_far_from_the_budget_requests_still_run_at_once(ethos):
    ethos.personality("boss", "tools: [spawn, list_dir]\nspawn: [explore_workspace]\ntoolConcurrency: 3")
    ethos.server.script(say(calls=[call("spawn", personality="explore_workspace", task="Look.")] * 3))
    ethos.server.script(*[say(stall=True)] * 3)
    session = ethos.session("boss", model=OPUS, budget=5)
    assert session.interrupt(lambda: len(ethos.server.requests) == 4)
    assert session.send() == "ok"


def test_jobs_and_compaction_draw_on_the_same_budget(ethos):
    ethos.configure(model=OPUS, budget=0.32)
    ethos.personality("helper", "[list_dir]")
    ethos.server.script(say("One.", usage=DIME), say("Summary.", usage=DIME))
    ethos.server.respond = lambda _: say(calls=[call("list_dir")], usage=DIME)
    session = ethos.session()
    session.send(), session.type("/compact")

    async def run_jobs():
        return [await job.work for job in [start_job(session.session, "helper", "Go.") for _ in "ab"]]

    assert all("budget" in str(answer) for answer in session.wait(run_jobs()))
    session = resume(ethos, session)
    for spend in (session.send, lambda: session.type("/compact")):
        with pytest.raises(LimitError):
            spend()
    assert len(ethos.server.requests) == 3


def test_broken_replies_are_paid_for_and_retries_stop_at_the_budget(ethos, monkeypatch):
    monkeypatch.setattr(client, "BACKOFF_SECONDS", 0)
    ethos.server.respond = lambda _: say("word " * 2800, cut=True)
    session = ethos.session(model=OPUS, budget=0.2)
    with pytest.raises(LimitError):
        session.send()
    assert len(ethos.server.requests) == len(session.log.spent) == 2


def test_a_budget_on_a_model_with_no_known_price_is_refused_before_any_connection(ethos):
    done = ethos.run("run", "--model", UNPRICED, "--budget", "1", "word " * 5000)
    assert done.returncode == 2 and "is not known, so a budget cannot be kept" in done.stderr
    session = ethos.session(budget=1)
    with pytest.raises(UsageError, match="not known"):
        session.set_model(UNPRICED)
    assert session.role.model.id == "chat/base" and not ethos.server.connections


def test_a_sub_agent_with_no_known_price_is_refused_too(ethos):
    ethos.personality("boss", "tools: [spawn]\nspawn: [dear]")
    ethos.personality("dear", config=f"model: {UNPRICED}")
    ethos.server.script(does("spawn", personality="dear", task="Look."))
    ethos.session("boss", budget=1).send()
    assert "not known" in ethos.server.requests[1].results[0] and len(ethos.server.requests) == 2


def test_a_price_that_was_logged_is_not_looked_up_again(ethos):
    session = ethos.session()
    session.log.append(Spent("default", OPUS, Usage(1_000_000), dollars=1.5), Spent("default", OPUS, Usage(1_000)))
    assert session.shared.ledger.total.dollars == pytest.approx(1.505)


def test_a_long_run_that_nobody_watches_leaves_little_to_price_on_resume(ethos):
    session = ethos.session(model=OPUS)
    for _ in range(UNPRICED_REQUESTS + 3):
        session.send()
    assert sum(spent.dollars is None for spent in session.log.spent) == UNPRICED_REQUESTS


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
def test_a_call_that_broke_off_is_paid_for(ethos, api, monkeypatch):
    monkeypatch.setattr(client, "BACKOFF_SECONDS", 0)
    ethos.server.script(say(calls=[call("write_file", path="a", content="x" * 40_000)], cut=True))
    session = ethos.session(model=f"{api}/m")
    session.send()
    assert session.shared.ledger.total.usage.output > 10_000 and not (ethos.workspace / "a").exists()
