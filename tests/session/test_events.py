"""A front end learns of everything through events."""

import pytest

from ethos.events import OutputDelta, ReasoningDelta, Switched, Used
from ethos.history.messages import Usage
from tests.harness import APIS
from tests.server import say


def of_kind(session, kind):
    return [event for event in session.events if isinstance(event, kind)]


@pytest.mark.parametrize("api", APIS)
def test_reasoning_and_usage(ethos, api):
    ethos.server.script(say("Four.", reasoning=True, usage=Usage(30, 7)))
    session = ethos.session(model=f"{api}/m")
    assert session.send() == "Four."
    thought = "".join(event.text for event in of_kind(session, ReasoningDelta))
    assert thought.startswith("signed-") if api == "chat" else thought == "Let me think."
    assert of_kind(session, Used) == [Used(f"{api}/m", Usage(30, 7))]


def test_each_change_of_who_is_active(ethos):
    session = ethos.session()
    for line in (
        "/personality engineer/Plan",
        "/mode Execute",
        "/mode Execute",
        "Hi.",
        "/scene Advisor",
        "/model chat/big",
    ):
        session.type(line)
    assert of_kind(session, Switched) == [
        Switched("engineer", "Plan", "Default", "chat/base"),
        Switched("engineer", "Execute", "Default", "chat/base"),
        Switched("engineer", "Execute", "Advisor", "chat/base"),
        Switched("engineer", "Execute", "Advisor", "chat/big"),
    ]


def test_the_output_of_the_users_own_command_hides_a_key_that_comes_in_two_pieces(ethos, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789abcdef")
    session = ethos.session()
    session.type("!printf 'a sk-01234'; sleep 0.05; printf '56789abcdef s'")
    assert "".join(event.text for event in of_kind(session, OutputDelta)) == "a [provider key] s"
