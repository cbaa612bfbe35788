"""The JSON Schema that a script wants its answer in. Imported only when there is one, as jsonschema is slow to load."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from ethos.errors import FileError
from ethos.text import one_line

_WRAPPER = "value"
_FENCED = re.compile(r"(?s)```[a-zA-Z]*\s(.*?)```")
# From the first bracket to the last, so that no part of broken JSON passes for the whole. "See [1]" is no array.
_IN_PROSE = re.compile(r"(?ms)(?:\{|(?:^|(?<=:))[ \t]*\[).*[}\]]")
_AT_ROOT = ("$schema", "$defs", "definitions")


class Schema:
    def __init__(self, source: Mapping[str, Any] | Path | str) -> None:
        """From the schema itself or its file. Raises before any request if it is bad."""
        self._name = "The schema" if isinstance(source, Mapping) else source
        try:
            text = json.dumps(dict(source)) if isinstance(source, Mapping) else Path(source).expanduser().read_bytes()
            schema = json.loads(text)
            self.text = json.dumps(schema, ensure_ascii=False, allow_nan=False)
            Draft202012Validator.check_schema(_dialect_only(schema))
            kind = validator_for(schema, Draft202012Validator)
            kind.check_schema(schema)
            resource = Resource.from_contents(schema, DRAFT202012)
            _resolve_all(resource, Registry().resolver_with_root(resource))
            self._validator = kind(schema, registry=Registry())  # The default registry would fetch.
            self._validator.is_valid(None)  # Finds a reference that leads only to itself.
        except OSError as error:
            raise FileError(self._name, None, f"It cannot be read: {error.strerror}.") from None
        except json.JSONDecodeError as error:
            raise FileError(self._name, error.lineno, f"This is not JSON: {error.msg}.") from None
        except SchemaError as error:
            raise self._bad(f"at {error.json_path}, {one_line(error.message, 300)}") from None
        except (Unresolvable, RecursionError, TypeError, ValueError) as error:
            raise self._bad(error) from None
        self._wrapped = not isinstance(schema, dict) or schema.get("type") != "object"
        self.for_server: dict[str, Any] = _wrap(schema) if self._wrapped else schema

    def read(self, reply: str, held: bool) -> str:
        """The reply's JSON on one line. The ValueError is for the model. A `held` reply had `for_server` sent."""
        try:
            values = [_parse(reply)]
        except (ValueError, RecursionError) as error:
            raise ValueError(f"it is not one JSON value ({error})") from None
        if held and self._wrapped and isinstance(values[0], dict) and list(values[0]) == [_WRAPPER]:
            values.insert(0, values[0][_WRAPPER])
        try:
            errors = [best_match(self._validator.iter_errors(value)) for value in values]
        except (Unresolvable, RecursionError) as error:
            raise self._bad(error) from None
        if errors[0] and all(errors):
            raise ValueError(f"at {errors[0].json_path}, {one_line(errors[0].message, 500)}")
        return json.dumps(values[errors.index(None)])  # As ASCII, so that it holds nothing for a terminal to act on.

    def _bad(self, why: object) -> FileError:
        if isinstance(why, Unresolvable):
            why = f"the $ref {why.ref} is not within it, and no other is fetched or read. Put it under $defs"
        elif isinstance(why, RecursionError):
            why = "it refers to itself without end"
        return FileError(self._name, None, f"This is no usable JSON Schema: {why}.")


def _dialect_only(schema: Any) -> Any:
    """What must be sound before the schema's own dialect can be looked up."""
    return {"$schema": schema.get("$schema", "")} if isinstance(schema, dict) else schema


def _resolve_all(resource: Resource[Any], resolver: Any) -> None:
    for keyword in ("$ref", "$dynamicRef"):
        if isinstance(resource.contents, dict) and keyword in resource.contents:
            resolver.lookup(resource.contents[keyword])
    for inner in resource.subresources():
        _resolve_all(inner, resolver.in_subresource(inner))


def _parse(reply: str) -> Any:
    try:
        value = json.loads(reply)
    except ValueError:
        if len(found := _FENCED.findall(reply) or _IN_PROSE.findall(reply)) != 1:
            raise
        value = json.loads(found[0])
    json.dumps(value, allow_nan=False)  # Python reads NaN, Infinity and 1e999, which other programs do not.
    return value


def _wrap(schema: Any) -> dict[str, Any]:
    """The APIs take only an object at the root."""
    inner = _repointed(schema) if isinstance(schema, dict) else {}
    root = {key: inner.pop(key) for key in _AT_ROOT if key in inner}
    wrapper = {"type": "object", "properties": {_WRAPPER: inner}, "required": [_WRAPPER], "additionalProperties": False}
    return root | wrapper


def _repointed(node: Any) -> Any:
    if isinstance(node, list):
        return list(map(_repointed, node))
    if not isinstance(node, dict):
        return node
    copy = {key: _repointed(value) for key, value in node.items()}
    if isinstance(ref := copy.get("$ref"), str):
        copy["$ref"] = re.sub(r"^#(?=$|/(?!\$defs/|definitions/))", f"#/properties/{_WRAPPER}", ref)
    return copy
