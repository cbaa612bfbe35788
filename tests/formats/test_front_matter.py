import random

import pytest

from ethos.errors import FileError
from ethos.formats.flat import parse_flat
from ethos.formats.front_matter import front_matter
from ethos.formats.yaml import parse_yaml


def test_front_matter_keeps_a_description_with_colons_and_dialogue():
    text = '---\nname: notes\ndescription: Use late. Example: a release\nuser: "Well?"\nassistant: "Yes."\n'
    header, body = front_matter(text + "tools: [Read, Grep]\nfast: true\n---\nThe body.\n\n---\nMore.\n", "a.md")
    assert header == {
        "name": "notes",
        "description": 'Use late. Example: a release\nuser: "Well?"\nassistant: "Yes."',
        "tools": ["Read", "Grep"],
        "fast": True,
    }
    assert body == "The body.\n\n---\nMore.\n"


def test_front_matter_read_key_by_key_keeps_what_yaml_would_make_of_each_key():
    text = "---\nhint: [a] [b]\ndescription: Fills forms # for now\ncontext: fork\nwhen: Late\nuser: a\nuser: b\n---\n"
    assert front_matter(text, "SKILL.md")[0] == {
        "hint": "[a] [b]",
        "description": "Fills forms",
        "context": "fork",
        "when": "Late\nuser: a\nuser: b",
    }


def test_front_matter_is_optional_but_must_be_whole():
    assert front_matter("Just text.\n", "a.md") == ({}, "Just text.\n")
    assert front_matter("\ufeff---\r\na: 1\r\n---\r\nText", "a.md") == ({"a": 1}, "Text")
    with pytest.raises(FileError, match="never ends"):
        front_matter("---\ntools: Read\nText", "a.md")
    with pytest.raises(FileError, match=":3: tools is set twice"):
        front_matter("---\ntools: Read\ntools: Bash\n---\n", "a.md")


def test_any_text_is_read_or_refused_with_a_file_error():
    chance = random.Random(2)
    pieces = [*":-[]{},#|>'\"?!=\t\n\n ", ": ", "a", "b: ", "&x ", "*x", "<<: ", "---\n", "  ", "0x_", "\x85", "~"]
    refused = 0
    for _ in range(1500):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 14)))
        for parse in (parse_yaml, parse_flat, lambda text, path: front_matter(f"---\n{text}\n---\n", path)):
            try:
                parse(text, "file")
            except FileError as error:
                assert str(error).startswith("file:")
                refused += 1
    assert 0 < refused < 4500
