"""YAML and JSON that were written for other programs: read in spite of small defects, and still bounded.

Scalars stay text, so `007` and `yes` are not changed. A repeated key keeps all its values, for the reader to weigh.
"""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from ethos.errors import FileError
from ethos.formats.nodes import Node
from ethos.formats.yaml import compose_yaml

VALUES = 400_000  # Counted as for YAML_VALUES.

_REFUSED_BY_LIBYAML = re.compile(r"[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\\u[dD][89a-fA-F]")
_STRING_OR_TRAILING_COMMA = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|,(?=\s*+[]}])', re.DOTALL)


class _Tolerant(yaml.BaseLoader):
    """Much slower than libyaml, but it takes control characters and emoji that are escaped as in JSON."""

    NON_PRINTABLE = re.compile("\0")  # type: ignore[misc]


class _Again(str):
    """A repeated key. With a hash of its own, it takes a place of its own in a dict."""

    __hash__ = object.__hash__


def mapping(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in pairs:
        values[_Again(key) if key in values else key] = value
    return values


def yaml_documents(text: str, path: Path) -> list[Any]:
    loader = _Tolerant if _REFUSED_BY_LIBYAML.search(text) else None
    return [_data(node) for node in compose_yaml(text, path, VALUES, loader)]


def documents(text: str, path: Path) -> list[Any]:
    """JSON is tried first, because YAML refuses some of it, such as tabs."""
    strict = _STRING_OR_TRAILING_COMMA.sub(r"\1", text) if re.match(r"\s*[{[]", text) else text
    try:
        document = json.loads(strict, strict=False, object_pairs_hook=mapping)
    except ValueError, RecursionError:
        if re.match(r"\s*/[/*]", text):  # YAML would take the comment for text, and find no data.
            raise FileError(path, 1, "JSON is malformed. Remove the comment.") from None
        return yaml_documents(text, path)
    Node.of(document, str(path))  # For its limit on nesting.
    return [document]


def _data(node: yaml.Node) -> Any:
    if isinstance(node, yaml.ScalarNode):
        if not node.style and node.value in ("", "~", "null", "Null", "NULL"):
            return None
        return node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # Joins an emoji's halves.
    if isinstance(node, yaml.SequenceNode):
        return [_data(item) for item in node.value]
    values = mapping((str(_data(key)), _data(value)) for key, value in node.value)
    merged = values.pop("<<", [])
    for base in merged if isinstance(merged, list) else [merged]:
        if isinstance(base, dict):
            values |= {key: value for key, value in base.items() if key not in values}
    return values
