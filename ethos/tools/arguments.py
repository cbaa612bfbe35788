"""Reading a call's arguments as the model meant them, where that cannot change what the call does."""

from typing import Any

import msgspec

REMARKS = ("description", "reason", "explanation")  # Other agents' tools ask for one, and models keep the habit.


def as_meant(arguments: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """Any other unknown argument stays, and so fails: dropping `append` or `dry_run` would do harm."""
    known, takes_any = schema.get("properties") or {}, bool(schema.get("additionalProperties"))
    meant = {}
    for name, value in arguments.items():
        kinds = _kinds(known.get(name), schema)
        if name not in known and not takes_any and (value is None or name in REMARKS):
            continue
        if value is None and kinds and "null" not in kinds:
            continue
        meant[name] = _read(value, known.get(name), schema)
    return meant


def _read(value: Any, field: Any, root: dict[str, Any]) -> Any:
    """With each string, at any depth, read as JSON where no string is taken."""
    if isinstance(value, str) and (kinds := _kinds(field, root)) and "string" not in kinds:
        value = _decoded(value)
    if not isinstance(field, dict):
        return value
    if isinstance(value, list):
        return [_read(item, field.get("items"), root) for item in value]
    if isinstance(value, dict):
        return {name: _read(item, (field.get("properties") or {}).get(name), root) for name, item in value.items()}
    return value


def _decoded(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except ValueError, RecursionError:
        return text


def _kinds(field: Any, root: dict[str, Any], depth: int = 0) -> set[str]:
    """The JSON types that a field takes. Empty if it takes any, or if that is not plain."""
    if not isinstance(field, dict) or depth > 5:
        return set()
    if kind := field.get("type"):
        return set(map(str, kind)) if isinstance(kind, list) else {str(kind)}
    if isinstance(reference := field.get("$ref"), str):
        definitions = root.get("$defs") or root.get("definitions") or {}
        return _kinds(definitions.get(reference.rpartition("/")[2]), root, depth + 1)
    choices = [_kinds(choice, root, depth + 1) for choice in field.get("anyOf") or field.get("oneOf") or ()]
    return set().union(*choices) if all(choices) else set()
