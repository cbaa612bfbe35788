import pytest

from ethos.errors import FileError
from ethos.formats.front_matter import front_matter
from ethos.formats.yaml import load_yaml, parse_yaml


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Tip #1 is mulch.", "Tip #1 is mulch."),
        ("Tip #1: mulch. Tip #2: wait. # for now", "Tip #1: mulch. Tip #2: wait."),
        ("Tip #1 is\n  mulch, and #2\n  is time.", "Tip #1 is mulch, and #2 is time."),
        ("\n  Tip #1: mulch.", "Tip #1: mulch."),
        ("#1 is mulch", "#1 is mulch"),
        ("Mulch.\n  #an old line", "Mulch."),
        ('"Mulch." #why', "Mulch."),
        ("| #why\n  prompt: a #1: b\n  # Heading", "prompt: a #1: b\n# Heading"),
    ],
)
def test_a_hash_in_a_prompt_is_text(written, meant):
    text = f"prompt: {written}\nwrite: false #why\n"
    entries = parse_yaml(text, "a.yaml").entries()
    assert (entries["prompt"].text(), entries["write"].flag()) == (meant, False)
    assert load_yaml(text, "a.yaml")["prompt"].strip() == meant


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("- prompt: Go #1\n  ask: all #why\n", [{"prompt": "Go #1", "ask": "all"}]),
        (
            "turns:\n- Bed #1\n- prompt: Bed #2\n  calls:\n  - grep #why\n- Bed #3: dig\ncalls:\n- find #why\n",
            {"turns": ["Bed #1", {"prompt": "Bed #2", "calls": ["grep"]}, "Bed #3: dig"], "calls": ["find"]},
        ),
        ("prompt:\n  ask: all #why\n", {"prompt": {"ask": "all"}}),
        ("a: {\n  prompt: Go, #why\n  ask: all\n}", {"a": {"prompt": "Go", "ask": "all"}}),
    ],
)
def test_other_comments_stay_comments(text, data):
    assert load_yaml(text, "a.yaml") == data


def test_front_matter_keeps_a_hash_too():
    assert front_matter("---\ndescription: Waters bed #4\n---\n", "SKILL.md")[0] == {"description": "Waters bed #4"}


def test_a_later_mistake_keeps_its_line():
    with pytest.raises(FileError, match=":3: ask is set twice"):
        parse_yaml("prompt: Tip #1\nask: a\nask: b\n", "a.yaml")
