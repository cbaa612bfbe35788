"""A server's schemas, as the APIs get them."""

import json

import pytest
from jsonschema import Draft202012Validator

from ethos.tools.mcp_schema import portable

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}


def valid(schema):
    made, _ = portable(schema)
    Draft202012Validator.check_schema(made)
    assert made["type"] == "object" and '"$ref":' not in json.dumps(made)
    return made


@pytest.mark.parametrize(
    ("given", "made"),
    [
        ({"type": "array", "items": [TEXT, WHOLE]}, {"type": "array", "items": {"anyOf": [TEXT, WHOLE]}}),
        ({"prefixItems": [WHOLE, WHOLE], "items": False}, {"type": "array", "items": WHOLE}),
        ({"type": "array"}, {"type": "array", "items": {}}),
        ({"type": "object", "required": ["gone"]}, {"type": "object", "properties": {}}),
        ({"type": "int", "minimum": 0, "exclusiveMinimum": True, "id": "x"}, WHOLE | {"exclusiveMinimum": 0}),
        ({"const": "a"}, TEXT | {"enum": ["a"]}),
        (TEXT | {"nullable": True, "pattern": "(?!x)", "description": None}, {"type": ["string", "null"]}),
        ({"oneOf": [TEXT, {"$ref": "#/definitions/n"}]}, {"anyOf": [TEXT, WHOLE]}),
        ({"allOf": [{"$ref": "#/definitions/n"}], "description": "N"}, WHOLE | {"description": "N"}),
        ({"$ref": "#"}, {"type": "object", "properties": {}}),
        ({"$ref": "other.json"}, {}),
        (True, {}),
    ],
)
def test_a_parameter_becomes_valid(given, made):
    schema = {"type": "object", "properties": {"x": given}, "definitions": {"n": WHOLE}}
    assert valid(schema)["properties"]["x"] == made


def test_alternatives_at_the_top_become_one_object_that_allows_each():
    one = {"properties": {"do": {"const": "a"}, "n": WHOLE | {"required": True}}, "required": ["do"]}
    other = {"properties": {"do": {"const": "b"}}, "required": ["do"]}
    assert valid({"oneOf": [{"$ref": "#/$defs/one"}, other], "$defs": {"one": one}}) == {
        "type": "object",
        "properties": {"do": {"anyOf": [TEXT | {"enum": ["a"]}, TEXT | {"enum": ["b"]}]}, "n": WHOLE},
        "required": ["do"],
    }


def test_references_that_multiply_stay_small():
    levels = {str(n): {"properties": {key: {"$ref": f"#/$defs/{n + 1}"} for key in "abcd"}} for n in range(30)}
    assert len(json.dumps(valid({"$ref": "#/$defs/0", "$defs": levels}))) < 20_000
