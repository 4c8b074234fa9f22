"""Converts the keywords of a schema that have no subschemas to JSON Schema 2020-12."""

import math
from collections.abc import Callable
from typing import Any

from aitool.documents.scalars import as_text
from aitool.schema.patterns import usable_pattern
from aitool.schema.walk import JSON_TYPES, Schema, types_of

_TYPE_ALIASES = {
    "string": ("str", "text", "char", "varchar", "date", "datetime", "date-time", "uuid", "file"),
    "integer": ("int", "long", "short", "int32", "int64"),
    "number": ("float", "double", "decimal", "num"),
    "boolean": ("bool",),
    "array": ("list", "arr"),
    "object": ("dict", "map", "obj"),
}
_MEANT = {word: name for name in JSON_TYPES for word in (name, *_TYPE_ALIASES.get(name, ()))}


def meant_type(word: str) -> str | None:
    """Translate a type name from a programming language, such as `int`, to a JSON type."""
    word = word.strip().lower()
    return "array" if word.startswith("array[") or word.endswith("[]") else _MEANT.get(word)


def meant_item_type(word: str) -> str | None:
    """Return the JSON type of the items in `string[]` or `array[string]`."""
    inner = word.strip().lower().removesuffix("[]").removeprefix("array[").removesuffix("]")
    return meant_type(inner) if "[" in word else None


def is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _is(kind: type) -> Callable[[Any], bool]:
    return lambda value: type(value) is kind


def _are_dependencies(value: Any) -> bool:
    return isinstance(value, dict) and all(
        isinstance(names, list) and len({n for n in names if isinstance(n, str)}) == len(names)
        for names in value.values()
    )


_COUNTED = ("Length", "Items", "Properties", "Contains")
_COUNTS = [side + thing for side in ("min", "max") for thing in _COUNTED]
# An invalid value is dropped, so that the result compiles. Lint reports it.
_KEPT: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(("title", "description", "format", "pattern"), _is(str)),
    **dict.fromkeys(("contentMediaType", "contentEncoding"), _is(str)),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), is_number),
    **dict.fromkeys(_COUNTS, lambda value: type(value) is int and 0 <= value < 2**63),
    **dict.fromkeys(("uniqueItems", "readOnly", "writeOnly", "deprecated"), _is(bool)),
    **dict.fromkeys(("const", "default"), lambda value: True),
    "multipleOf": lambda value: is_number(value) and value > 0,
    "enum": lambda value: isinstance(value, list) and bool(value),
    "examples": _is(list),
    "dependentRequired": _are_dependencies,
}


def own_keywords(written: dict[str, Any]) -> Schema:
    schema = _type(written["type"]) if "type" in written else {}
    for keyword, value in written.items():
        if keyword in _KEPT and _KEPT[keyword](value):
            schema[keyword] = value
    if "pattern" in schema and (pattern := usable_pattern(schema.pop("pattern"))):
        schema["pattern"] = pattern
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if exclusive in written and written[exclusive] is True and bound in schema:
            schema[exclusive] = schema.pop(bound)
    if "example" in written:
        schema.setdefault("examples", [written["example"]])
    if "enum" in schema and schema.get("type") == "string":
        # Unquoted numbers in a string enum would otherwise match no value.
        schema["enum"] = [as_text(c) if isinstance(c, int | float) else c for c in schema["enum"]]
    return schema


def or_null(schema: Schema) -> Schema:
    """Make a schema also accept null, as OpenAPI 3.0's `nullable` does."""
    if not schema.keys().isdisjoint(("$ref", "allOf", "anyOf", "oneOf", "const")):
        notes = ("description", "default", "readOnly", "writeOnly")
        outer = {key: schema.pop(key) for key in notes if key in schema}
        return {"anyOf": [schema, {"type": "null"}], **outer}
    if "type" in schema and "null" not in schema["type"]:
        schema["type"] = [*types_of(schema), "null"]
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema


def _type(written: Any) -> Schema:
    if written in JSON_TYPES:
        return {"type": written}
    if written == "file":
        return {"type": "string", "format": "binary"}
    if isinstance(written, str):
        return {"type": name} if (name := meant_type(written)) else {}
    names = [meant_type(as_text(name)) for name in written] if isinstance(written, list) else []
    return {"type": list(dict.fromkeys(names))} if names and all(names) else {}
