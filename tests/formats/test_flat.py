import random

import pytest
import yaml

from ethos.formats.flat import parse_flat


def flat(text):
    return {key: node.text() for key, node in parse_flat(text, "config.yaml").entries().items()}


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("Rule #1: water, then weed", "Rule #1: water, then weed"),
        ("Plans  # a comment", "Plans"),
        ('"Plans # all"  # a comment', "Plans # all"),
        ("'It''s'", "It's"),
        ('"Less" is more', '"Less" is more'),
        ("[draft] No", "[draft] No"),
        (">\n  one\n  note: two", "one note: two"),
        ("one\n  https://two.example", "one https://two.example"),
    ],
)
def test_a_flat_value_needs_no_quotes(written, value):
    assert flat(f"key: {written}\nnext: 1\n") == {"key": value, "next": "1"}


def test_a_stray_space_does_not_hide_a_flat_key():
    assert flat("a: one\n  b:two\n") == {"a": "one", "b": "two"}


def test_whatever_yaml_writes_for_a_value_reads_back_as_flat():
    chance = random.Random(1)
    for _ in range(300):
        value = "".join(chance.choices("ab :#'\"é-[{|>&*!", k=chance.randint(1, 12))).strip()
        assert flat(yaml.safe_dump({"key": value}, allow_unicode=True)) == {"key": value}
