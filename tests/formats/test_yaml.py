import pytest

from ethos.errors import FileError
from ethos.formats.yaml import load_yaml, parse_yaml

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
def test_bad_yaml_names_its_cause(text, message):
    with pytest.raises(FileError, match=message):
        load_yaml(text, "f.yaml")


def test_anchors_merges_and_document_marks_work():
    text = "---\na: &base {x: 1, y: 2}\nb:\n  <<: *base\n  y: 3\n---\n"
    assert load_yaml(text, "f.yaml")["b"] == {"x": 1, "y": 3}
    assert {key: node.text() for key, node in parse_yaml(text, "f").entries()["b"].entries().items()} == {
        "x": "1",
        "y": "3",
    }
