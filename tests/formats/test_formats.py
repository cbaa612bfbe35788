import os
import random

import pytest
import yaml

from ethos.errors import FileError
from ethos.formats.reading import front_matter, load_yaml, parse_flat, parse_yaml, read_text


def flat(text):
    return {key: node.text() for key, node in parse_flat(text, "config.yaml").entries().items()}


def test_text_is_the_same_with_a_bom_and_any_newline(tmp_path):
    for content in (b"a\nb\n", b"\xef\xbb\xbfa\r\nb\r\n", b"a\rb\r"):
        (tmp_path / "f").write_bytes(content)
        assert read_text(tmp_path / "f", 100) == "a\nb\n"


def test_a_file_that_cannot_be_text_is_refused_with_the_cause(tmp_path):
    (tmp_path / "latin").write_bytes(b"ok\ncaf\xe9\n")
    (tmp_path / "long").write_bytes(b"x" * 2049)
    (tmp_path / "gone").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe")
    causes = {"latin": ":2: .*UTF-8", "long": "limit of 2 KB", "gone": "nowhere, which is gone", "pipe": "plain file"}
    for name, cause in causes.items():
        with pytest.raises(FileError, match=cause):
            read_text(tmp_path / name, 2048)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 25))
LADDER = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 300))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("[" * 500_000, "32 levels|nesting depth", id="brackets"),
        pytest.param("- " * 400_000, "32 levels", id="dashes"),
        pytest.param(BOMB, "100,000 values", id="aliases"),
        pytest.param(LADDER, "32 levels", id="nested aliases"),
        ("a: &a [*a]", "100,000 values"),
        ("a: 1\nb: 2\na: 3", ":3: a is set twice"),
        ("a: 1\nb: one: two", ":2: .*colon in quotes"),
        ("a:\n\t- b", ":2: .*not tabs"),
        ("a: [one\nb: 2\nc: 3", ":1: .*brackets"),
        ("a: [*_file]", "starts with \\* in quotes"),
        ("a: !!python/object:os.system x", "tag"),
        ("a: 1\n---\nb: 2", ":3: A second YAML document"),
        ("```yaml\na: 1\n```", ":1: Remove the ``` lines"),
        ("a:\n  b:\xa0c", ":2: Replace the non-breaking space"),
        ("a:\n\xa0\xa0b: c", ":2: Replace the non-breaking space"),
        ("a: {{name}}", "key must be text"),
        ("a: 2024-13-45", "month"),
        ("a: \x00", "Not valid YAML"),
    ],
)
def test_bad_yaml_names_its_cause(tmp_path, text, message):
    (tmp_path / "f.yaml").write_text(text)
    with pytest.raises(FileError, match=message):
        load_yaml(tmp_path / "f.yaml")


def test_anchors_merges_and_document_marks_work(tmp_path):
    text = "---\na: &base {x: 1, y: 2}\nb:\n  <<: *base\n  y: 3\n---\n"
    (tmp_path / "f.yaml").write_text(text)
    assert load_yaml(tmp_path / "f.yaml")["b"] == {"x": 1, "y": 3}
    assert {key: node.text() for key, node in parse_yaml(text, "f").entries()["b"].entries().items()} == {
        "x": "1",
        "y": "3",
    }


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


def test_front_matter_is_optional_but_must_be_whole():
    assert front_matter("Just text.\n", "a.md") == ({}, "Just text.\n")
    assert front_matter("\ufeff---\r\na: 1\r\n---\r\nText", "a.md") == ({"a": 1}, "Text")
    with pytest.raises(FileError, match="never ends"):
        front_matter("---\ntools: Read\nText", "a.md")
    with pytest.raises(FileError, match=":3: tools is set twice"):
        front_matter("---\ntools: Read\ntools: Bash\n---\n", "a.md")


def test_whatever_yaml_writes_for_a_value_reads_back_as_flat():
    chance = random.Random(1)
    for _ in range(300):
        value = "".join(chance.choices("ab :#'\"é-[{|>&*!", k=chance.randint(1, 12))).strip()
        assert flat(yaml.safe_dump({"key": value}, allow_unicode=True)) == {"key": value}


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
