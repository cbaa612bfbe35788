"""The budget is hard: on every API, whatever the server does and however many requests are under way."""

import random

import pytest

from ethos.agent.prompt_size import most_tokens
from ethos.errors import EthosError, LimitError
from ethos.history.entries import Begin, Spent
from ethos.history.messages import Usage, User
from ethos.providers import client
from ethos.providers.request import Model, Request
from ethos.providers.stream import openai_usage
from tests.conversations import does, is_summary, resume
from tests.harness import APIS
from tests.server import call, fail, say

OPUS = "claude-opus-4-8"
CAPS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
LONG = "word " * 80_000

every_api = pytest.mark.parametrize("api", APIS)


def caps(request):
    return {name: request.body[name] for name in CAPS if name in request.body}


def obeying(request, tokens=96_000, calls=()):
    """A reply that is mostly unseen reasoning and stops at the cap, to a prompt that is all written to the cache."""
    written = min([tokens, *caps(request).values()])
    usage = {"output": written, "cache_write": request.tokens}
    return say("Some.", calls=list(calls), usage=usage, stop="length" if written < tokens else "done")


def spent(session):
    return session.shared.ledger.total.dollars


@every_api
def test_a_very_long_reply_is_capped_to_what_is_left(ethos, api):
    ethos.server.script(lambda request: obeying(request, calls=[call("write_file", path="a", content="x")]))
    session = ethos.session(model=f"{api}/{OPUS}", budget=0.1)
    with pytest.raises(LimitError, match=r"cut off at the budget of \$0.1"):
        session.send()
    assert 0.07 < spent(session) <= 0.1 and not (ethos.workspace / "a").exists()
    assert list(caps(ethos.server.requests[0])) == ["max_output_tokens" if api == "responses" else "max_tokens"]


@every_api
@pytest.mark.parametrize(
    "reply",
    [
        say(LONG, chunks=400),
        say("I will write.", calls=[call("write_file", path="a", content="x"), call("grep", pattern=LONG)]),
        say("Thought.", reasoning=LONG),
    ],
    ids=["text", "call", "reasoning"],
)
def test_a_server_that_ignores_the_cap_is_cut_off(ethos, api, reply):
    ethos.server.script(reply)
    session = ethos.session(model=f"{api}/{OPUS}", budget=0.1)
    with pytest.raises(LimitError, match="cut off at the budget"):
        session.send()
    assert spent(session) <= 0.1 and not (ethos.workspace / "a").exists()
    session = resume(ethos, session, budget=1)
    assert session.send() == "ok" and b"did not run" in ethos.server.requests[1].raw


def test_a_cut_reply_is_shown_and_the_run_exits_with_3(ethos):
    ethos.server.script(say(LONG, chunks=400))
    done = ethos.run("run", "--model", f"anthropic/{OPUS}", "--budget", "0.10", "Go.")
    assert done.returncode == 3 and "budget of $0.1" in done.stderr and 1000 < len(done.stdout) < 15_000


def test_a_sub_agents_cut_reply_ends_the_whole_turn(ethos):
    ethos.personality("boss", "tools: [spawn]\nspawn: [dear]")
    ethos.personality("dear", config=f"model: chat/{OPUS}")
    ethos.server.script(does("spawn", personality="dear", task="Look."), obeying)
    with pytest.raises(LimitError, match="cut off at the budget"):
        ethos.session("boss", budget=0.1).send()
    assert len(ethos.server.requests) == 2


def test_a_cut_summary_names_the_budget(ethos):
    session = ethos.session(model=f"chat/{OPUS}", budget=0.2)
    session.send()
    ethos.server.script(obeying)
    with pytest.raises(LimitError, match="cut off at the budget"):
        session.type("/compact")
    assert is_summary(ethos.server.requests[1]) and spent(session) <= 0.2


@pytest.mark.parametrize(
    ("model", "budget", "expected"),
    [
        (f"chat/{OPUS}", None, {}),
        (f"chat/{OPUS}", 5, {}),
        (f"responses/{OPUS}", 5, {}),
        (f"anthropic/{OPUS}", 5, {"max_tokens": 64_000}),
        (f"chat/{OPUS}", 2.5, {"max_tokens": 64_000}),
        ("chat/gpt-4o", 0.5, {}),
        ("chat/gpt-6.2-sol", 1, {"max_completion_tokens": 64_000}),
        ("chat/free", 0.01, {}),
    ],
)
def test_a_cap_is_sent_only_if_needed_and_within_the_models_limit(ethos, model, budget, expected):
    ethos.session(model=model, budget=budget).send()
    assert caps(ethos.server.requests[0]) == expected


def test_the_other_field_is_used_if_the_server_asks_for_it(ethos):
    ethos.server.script(fail(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."))
    session = ethos.session(model=f"chat/{OPUS}", budget=0.5)
    session.send(), session.send()
    assert [list(caps(one)) for one in ethos.server.requests] == [["max_tokens"], *[["max_completion_tokens"]] * 2]


def test_a_cap_that_is_refused_as_too_high_is_left_out_until_it_is_lower(ethos):
    ethos.server.script(fail(400, "max_tokens is too large. This model supports at most 8192."))
    session = ethos.session(model=f"chat/{OPUS}", budget=2.5)
    session.send(), session.send()
    session.log.append(Spent("default", f"chat/{OPUS}", Usage(), dollars=2.3))
    session.send()
    assert [bool(caps(request)) for request in ethos.server.requests] == [True, False, False, True]


def test_requests_that_wait_for_a_share_are_all_sent(ethos):
    ethos.personality("boss", "tools: [spawn, list_dir]\nspawn: [explore_workspace]\ntoolConcurrency: 8")
    ethos.server.script(say(calls=[call("spawn", personality="explore_workspace", task="Look.")] * 8))
    assert ethos.session("boss", model=f"chat/{OPUS}", budget=0.3).send() == "ok"
    assert ethos.server.requests[-1].results == ["ok"] * 8


def test_a_server_that_charges_more_than_was_set_aside_is_believed_and_reported(ethos):
    ethos.server.script(say("Short.", usage={"output": 96_000}))
    session = ethos.session(model=f"chat/{OPUS}", budget=0.1)
    session.send()
    assert spent(session) > 2.4 and "more than was set aside" in session.said


def test_dense_text_reserves_more_than_prose():
    def tokens(text):
        return most_tokens(Request(Model("chat", "m", "chat"), "", [User(text)]))

    assert tokens("1,2;" * 1000) >= 4000 and tokens("語" * 1000) >= 2000 and tokens("the " * 1000) < 1500


def test_reasoning_that_is_counted_only_in_the_total_is_output():
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 115}
    assert openai_usage(usage, "prompt_tokens", "completion_tokens") == Usage(10, 105)


@pytest.mark.parametrize("seed", range(12))
def test_spending_stays_within_the_budget(ethos, monkeypatch, seed):
    monkeypatch.setattr(client, "BACKOFF_SECONDS", 0)
    chance = random.Random(seed)
    ethos.personality("boss", "tools: [spawn, list_dir]\nspawn: [explore_workspace]\ntoolConcurrency: 4")
    spawns = [call("spawn", personality="explore_workspace", task="Look.")] * 4
    replies = [
        lambda request: obeying(request, chance.randrange(1, 40_000)),
        lambda request: obeying(request, chance.randrange(50, 3000), spawns if "spawn" in request.tools else ()),
        lambda request: obeying(request, 500, [call("list_dir")] if request.tools else ()),
        lambda _: say("word " * chance.randrange(1, 9000), chunks=20),
        lambda _: say("word " * chance.randrange(1, 9000), chunks=20, cut=True),
        lambda _: fail(500),
    ]
    ethos.server.respond = lambda _: chance.choices(replies, (1, 3, 1, 1, 1, 1))[0]
    budget = chance.choice([0.1, 0.3, 1, 3, 5])
    session = ethos.session("boss", model=f"{APIS[seed % 3]}/{OPUS}", budget=budget)
    problem = ""
    for _ in range(200):
        try:
            session.type(chance.choice(["Go.", "Go.", "Go. " * 500, "/compact"]))
        except EthosError as error:
            if "used up" in (problem := str(error)):
                break
    assert "used up" in problem and 0 < spent(session) <= budget


@pytest.mark.parametrize(
    ("name", "remote"),
    [
        *((name, True) for name in ("gemini-2.5-pro", "google/gemini-2.5-pro", "x-ai/grok-4", "openai/gpt-4o")),
        *((name, True) for name in (OPUS, f"us.anthropic.{OPUS}")),
        *((name, False) for name in ("gpt-oss-20b", "openai/gpt-oss-120b", "gemma-3", "qwen-claude-distilled")),
    ],
)
def test_a_model_behind_a_gateway_on_loopback_is_priced_and_remote(ethos, name, remote):
    session = ethos.session(model=f"chat/{name}", budget=1)
    session.send()
    assert (spent(session) > 0) == remote
    assert [entry.local for entry in session.log.live if type(entry) is Begin] == [not remote]


def test_a_gateway_that_is_down_is_a_server_to_start(ethos):
    ethos.server.__exit__()
    with pytest.raises(EthosError, match="Start the server"):
        ethos.session(model="chat/gemini-2.5-pro").send()
