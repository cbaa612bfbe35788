"""A conversation that was held on this machine goes to a remote model only with a yes."""

import pytest

from ethos import Agent
from ethos.errors import UsageError
from ethos.history.log import Log
from ethos.providers import models
from ethos.session.opening import Launch, open_session
from ethos.session.options import Options


@pytest.fixture(autouse=True)
def far(ethos, monkeypatch):
    """The one test server, under a name that counts as remote."""
    monkeypatch.setattr(models, "is_loopback", lambda url: "localhost" not in url)
    ethos.providers["far"] = {"api": "chat", "baseUrl": f"{ethos.server.url}/v1".replace("127.0.0.1", "localhost")}
    ethos.configure()
    ethos.personality("cloud", config="model: far/big")
    ethos.write("commands/ask.md", "---\npersonality: cloud\n---\nWell?")


def left(ethos):
    return any(request.model == "big" and b"DIARY" in request.raw for request in ethos.server.requests)


def held(ethos, **options):
    session = ethos.session(**options)
    for _ in range(6):
        session.send("DIARY")
    return session


@pytest.mark.parametrize(
    "lines",
    [
        ("/personality cloud", "Hi"),
        ("/model far/big", "Hi"),
        ("/model far/big", "/compact"),
        ("/model far/big", "/spawn default Task", "/jobs wait", "Hi"),
        ("/panel default,cloud Well?",),
        ("/ask",),
    ],
)
def test_each_way_asks_and_only_until_the_yes(ethos, lines):
    session = held(ethos, answers=[False, True])
    for line in lines[:-1]:
        session.type(line)
    with pytest.raises(UsageError, match="Nothing was sent to far/big"):
        session.type(lines[-1])
    assert not left(ethos)
    session.type(lines[-1])
    assert left(ethos)
    for line in ("/personality default", "/model chat/base", "More", "/personality cloud", "Hi"):
        session.type(line)
    assert len(session.asked) == 2


def test_a_live_edit_with_nobody_to_ask_is_refused_and_yes_answers(ethos):
    alone, agreed = held(ethos), held(ethos, yes=True)
    ethos.configure(model="far/big")
    with pytest.raises(UsageError, match="--yes"):
        alone.send()
    assert not left(ethos)
    agreed.send()
    assert left(ethos)


@pytest.mark.parametrize("line", ["/personality cloud --fresh", "/spawn cloud Task", "/undo 6", "/new"])
def test_what_carries_no_history_does_not_ask(ethos, line):
    session = held(ethos)
    for typed in (line, "/jobs wait", *(() if "spawn" in line else ("/personality cloud", "Hi"))):
        session.type(typed)
    assert ethos.server.requests[-1].model == "big" and not left(ethos)


@pytest.mark.parametrize("line", ["/new", "/personality default --fresh"])
def test_a_yes_ends_with_the_conversation(ethos, line):
    session = held(ethos, answers=[True, True])
    for typed in ("/ask", line, "DIARY", "/ask"):
        session.type(typed)
    assert len(session.asked) == 2


def test_a_yes_outlasts_a_resume(ethos):
    session = held(ethos, answers=[True])
    session.type("/panel cloud Well?")
    path = session.log.path
    session.close()
    ethos.session(log=Log.resume(path)).type("/ask")
    assert ethos.server.requests[-1].model == "big"


@pytest.mark.parametrize("flags", [Options(), Options(model="far/big"), Options("cloud")])
def test_on_resume_only_a_flag_is_the_yes(ethos, flags):
    held(ethos).close()
    ethos.configure(model="far/big")

    async def resume():
        async with open_session(Launch(ethos.places, flags, latest=True), print) as session:
            if flags == Options():
                session.set_model("far/big")
            await session.send("Hi")

    wait = ethos.session().wait
    if flags == Options():
        with pytest.raises(UsageError, match="Nothing was sent"):
            wait(resume())
    else:
        wait(resume())
    assert left(ethos) == (flags != Options())


def test_an_api_switch_is_the_yes(ethos):
    async def talk():
        async with Agent() as agent:
            await agent.run("DIARY")
            agent.switch("cloud")
            await agent.run("Hi")

    ethos.session().wait(talk())
    assert left(ethos)
