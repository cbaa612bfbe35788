"""A server's schema in the part of JSON Schema 2020-12 that every API takes. One bad tool would fail every request.

What cannot be said there is loosened, never tightened: the server still checks the arguments.
"""

import re
from typing import Any
from urllib.parse import unquote
from zlib import crc32

Json = dict[str, Any]

DEPTH = 24
INLINED = 200  # References that are written out. A few that refer to each other could come to millions.
_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
_OF_VALUE = {dict: "object", list: "array", str: "string", float: "number", int: "integer", bool: "boolean"}
_OTHER_NAMES = {kind.__name__: name for kind, name in _OF_VALUE.items()}  # Servers in Python write "str".
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems")
_BOUNDS = {"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"}
_IMPLIED = {"properties": "object", "additionalProperties": "object", "items": "array", "pattern": "string"}


def as_object(given: Any) -> Json:
    """The least repair with which the SDK takes it."""
    schema = given if isinstance(given, dict) else {}
    fields = {name: field for name, field in _typed(schema, "properties", dict).items() if field is not False}
    return schema | {
        "type": "object",
        "properties": {name: _as_schema(field) for name, field in fields.items()},
        "required": [name for name in _typed(schema, "required", list) if isinstance(name, str)],
    }


def _as_schema(given: Any) -> Json:
    return given if isinstance(given, dict) else {"type": given} if isinstance(given, str) else {}


def portable(schema: Json) -> tuple[Json, dict[str, str]]:
    """Also the server's own name for each parameter that had to be renamed."""
    root = _Cleaner(schema).clean(schema, ("#",), 0)
    # The APIs want a plain object at the top.
    properties, required = _flattened(root)
    names: dict[str, str] = {}
    for own in properties:
        if (name := re.sub(r"[^A-Za-z0-9_.-]", "_", own)[:64] or "_") != own and name in (*properties, *names.values()):
            name = f"{name[:55]}_{crc32(ascii(own).encode()):08x}"
        names[own] = name
    plain: Json = {key: root[key] for key in ("description", "additionalProperties") if key in root}
    plain |= {"type": "object", "properties": {names[own]: field for own, field in properties.items()}}
    plain |= {"required": [names[own] for own in required]} if required else {}
    return plain, {name: own for own, name in names.items() if name != own}


def _flattened(schema: Json) -> tuple[Json, list[str]]:
    """The properties of all its alternatives, and those that each of them requires."""
    parts = [_flattened(part) for part in schema.get("anyOf", ())]
    choices: dict[str, list[Json]] = {}
    for fields, _ in parts:
        for name, field in fields.items():
            choices.setdefault(name, []).append(field)
    properties = {name: _either(fields) for name, fields in choices.items()} | schema.get("properties", {})
    common = [name for name in choices if all(name in required for _, required in parts)]
    return properties, list(dict.fromkeys([*schema.get("required", ()), *common]))


def _either(choices: list[Json]) -> Json:
    distinct = [choice for at, choice in enumerate(choices) if choice not in choices[:at]]
    return {} if not distinct or {} in distinct else distinct[0] if len(distinct) == 1 else {"anyOf": distinct}


class _Cleaner:
    def __init__(self, root: Json) -> None:
        self._root, self._left = root, INLINED

    def clean(self, given: Any, within: tuple[str, ...], depth: int) -> Json:
        if depth > DEPTH:
            return {}
        given, within = self._joined(_as_schema(given), within, depth)

        def below(part: Any) -> Json:
            return self.clean(part, within, depth + 1)

        schema = _constraints(given)
        kinds = _kinds(given, schema)
        if "object" in kinds:
            fields = _typed(given, "properties", dict)
            schema["properties"] = {name: below(field) for name, field in fields.items() if field is not False}
            # Draft 3 marks the property itself.
            marked = [
                name for name, field in fields.items() if isinstance(field, dict) and field.get("required") is True
            ]
            if required := [name for name in schema["properties"] if name in _typed(given, "required", list) + marked]:
                schema["required"] = required
            if (extra := given.get("additionalProperties")) is not None and "patternProperties" not in given:
                schema["additionalProperties"] = extra is not False and (below(extra) or True)
        if "array" in kinds:
            items = given.get("items")
            listed = _typed(given, "prefixItems", list) + (items if isinstance(items, list) else [items])
            parts = [part for part in (*listed, given.get("additionalItems")) if part not in (None, False)]
            schema["items"] = _either([below(part) for part in parts])
        if choices := [below(part) for key in ("anyOf", "oneOf") for part in _typed(given, key, list)]:
            if depth and (kinds or {} in choices):  # Some APIs refuse a type beside alternatives.
                if "object" in kinds:
                    schema["properties"] = _flattened(schema | {"anyOf": choices})[0]
            else:
                return schema | {"anyOf": choices}
        return schema | ({"type": kinds[0] if len(kinds) == 1 else kinds} if kinds else {})

    def _joined(self, given: Json, within: tuple[str, ...], depth: int) -> tuple[Json, tuple[str, ...]]:
        """With what `$ref` and `allOf` add. A reference back into itself keeps only its type."""
        parts = [part for part in _typed(given, "allOf", list) if isinstance(part, dict)]
        if reference := _typed(given, "$ref", str):
            target, self._left = self._target(reference), self._left - 1
            ends = reference in within or self._left < 0
            parts.insert(0, {"type": target.get("type")} if ends else target)
            within = (*within, reference)
        joined: Json = {}
        inside = [self._joined(part, within, depth + 1) for part in parts] if depth < DEPTH else []
        for part in (*(part for part, _ in inside), given):
            properties = _typed(joined, "properties", dict) | _typed(part, "properties", dict)
            required = _typed(joined, "required", list) + _typed(part, "required", list)
            joined |= part | {"required": required} | ({"properties": properties} if properties else {})
        return joined, tuple(dict.fromkeys((*within, *(one for _, seen in inside for one in seen))))

    def _target(self, reference: str) -> Json:
        node: Any = self._root if reference.partition("/")[0] == "#" else None
        for step in unquote(reference).split("/")[1:]:
            node = {str(at): item for at, item in enumerate(node)} if isinstance(node, list) else node
            node = node.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(node, dict) else None
        return node if isinstance(node, dict) else {}


def _constraints(given: Json) -> Json:
    """The keywords that hold no schema, where they have a value of the right kind."""
    schema = {key: given[key] for key in ("description", "format", "pattern") if _typed(given, key, str)}
    if re.search(r"\(\?[=!<P]|\\[pPk1-9AZ]", schema.get("pattern", "")):  # The APIs' engines differ on these.
        del schema["pattern"]
    schema |= {key: given[key] for key in _COUNTS if type(given.get(key)) is int and given[key] >= 0}
    schema |= {key: given[key] for key in (*_BOUNDS, *_BOUNDS.values()) if type(given.get(key)) in (int, float)}
    for bound, exclusive in _BOUNDS.items():
        if given.get(exclusive) is True and bound in schema:  # Draft 4.
            schema[exclusive] = schema.pop(bound)
    if values := [given["const"]] if "const" in given else _typed(given, "enum", list):
        schema["enum"] = values
    return schema | ({"default": given["default"]} if given.get("default") is not None else {})


def _kinds(given: Json, schema: Json) -> list[str]:
    """The types that it names, or else those that its other keywords imply."""
    written = [str(kind).lower() for kind in _typed(given, "type", list) or [given.get("type")]]
    kinds = [kind for name in written if (kind := _OTHER_NAMES.get(name, name)) in _TYPES]
    kinds = kinds or [_OF_VALUE.get(type(value), "null") for value in schema.get("enum", ())]
    kinds = kinds or [kind for key, kind in (_IMPLIED | {"prefixItems": "array"}).items() if key in given][:1]
    return list(dict.fromkeys(kinds + ["null"] * bool(kinds and given.get("nullable") is True)))


def _typed(schema: Json, key: str, kind: type) -> Any:
    return schema[key] if isinstance(schema.get(key), kind) else kind()
