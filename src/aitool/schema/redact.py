"""The secret policy applied to schemas, and to the values that they describe."""

import sys
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from aitool.schema.remarks import Remarks
from aitool.schema.shape import Shape
from aitool.schema.walk import (
    HOLDS_MAP,
    HOLDS_SCHEMA,
    Schema,
    map_subschemas,
    subschemas,
    with_definitions,
)
from aitool.secrets import MASK, find_secret, is_secret_name, masked

_VALUES = ("default", "examples", "const", "enum")
_VALUE_KEYWORDS = frozenset(_VALUES)
_TEXTS = ("description", "title")
_NUMBERS = (int, float)
_COLLECTIONS = (dict, list)
_HOLDS_INNER_VALUES = HOLDS_SCHEMA | (HOLDS_MAP - {"$defs"}) | {"prefixItems"}
_MAX_VISITS = 100
"""How often `redacted` visits a schema, on average, before it drops every value to be safe."""

# A schema's texts are met again at each of its uses.
_masked = lru_cache(maxsize=4096)(masked)
_find_secret = lru_cache(maxsize=4096)(find_secret)


def without_secrets(schema: Schema, shape: Shape, remarks: Remarks | None = None) -> Schema:
    """Copy the top level of `schema`, which is a part of `shape`, without secrets."""
    return _cleaned(schema, _shows_secret(schema, shape), remarks)


def without_values(schema: Schema, remarks: Remarks | None = None) -> Schema:
    """Copy the schema of a secret without its default, examples and allowed values."""
    if remarks and (given := [key for key in _VALUES if key in schema and key != "examples"]):
        remarks.lost("advice", "its value may be a secret", f"drops `{given[0]}`", given[0])
    return {key: value for key, value in schema.items() if key not in _VALUES}


def redacted(schema: Schema, definitions: Mapping[str, Schema]) -> Schema:
    """Copy a whole schema, with its `$defs`, so that no level of it shows a secret.

    A definition that a secret shares with other fields loses its values for all of them.
    """
    whole = schema if "$defs" in schema else with_definitions(schema, definitions)
    unsafe = _unsafe_parts(whole)

    def clean(part: Schema) -> Schema:
        return _cleaned(map_subschemas(part, clean), id(part) in unsafe)

    return clean(whole)


def has_secrets(schema: Schema) -> bool:
    """Whether this self-contained schema declares a secret at any depth."""
    definitions = schema.get("$defs", {})
    return any(
        part.get("format") == "password"
        or (is_secret_name(name) and Shape([part], definitions, name).is_secret)
        for name, part in _all_parts(schema)
    )


def hide_secrets(
    value: Any, shape: Shape, found: Callable[[str], None] = lambda _: None, hidden: bool = False
) -> Any:
    """Copy `value` with each secret in it masked, and pass each one to `found`."""
    hidden = hidden or shape.is_secret
    if isinstance(value, dict):
        return {k: hide_secrets(v, shape.field(str(k)), found, hidden) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [hide_secrets(item, shape.item, found, hidden) for item in value]
    if hidden and value is not None:
        found(str(value))
        return MASK
    return value


def _cleaned(schema: Schema, is_unsafe: bool, remarks: Remarks | None = None) -> Schema:
    """Copy one level with its texts masked, and without numbers that are not valid JSON."""
    result, drops_values = dict(schema), False
    for keyword, value in schema.items():
        if keyword in _TEXTS:
            result[keyword] = _masked(value)
        elif isinstance(value, _NUMBERS) and not _is_finite(value):
            del result[keyword]
        elif keyword in _VALUE_KEYWORDS:
            drops_values = drops_values or is_unsafe or not _is_harmless(value)
    return without_values(result, remarks) if drops_values else result


def _shows_secret(part: Schema, shape: Shape) -> bool:
    """Whether the values that `part` gives are secrets, going by what `shape` declares."""
    if _VALUE_KEYWORDS.isdisjoint(part):
        return False
    if shape.is_secret:
        return True
    for sample in (part.get("default"), part.get("const"), *part.get("examples", ())):
        if isinstance(sample, _COLLECTIONS) and _has_password(sample, shape):
            return True
    return False


def _unsafe_parts(whole: Schema) -> set[int]:
    """Return the ids of the parts that show a secret in any of their uses."""
    everything = [part for _, part in _all_parts(whole)]
    if not any(map(_may_declare_secret, everything)):
        return set()
    # Unions of recursive schemas can combine in exponentially many ways.
    visits_left = _MAX_VISITS * len(everything)
    unsafe: set[int] = set()
    opened = set()
    pending = [Shape([whole], whole.get("$defs", {}))]
    while pending:
        shape = pending.pop()
        if (visits_left := visits_left - len(shape.parts)) < 0:
            return set(map(id, everything))
        unsafe.update(id(part) for part in shape.parts if _shows_secret(part, shape))
        holders = [part for part in shape.parts if not _HOLDS_INNER_VALUES.isdisjoint(part)]
        key = frozenset(map(id, holders)), is_secret_name(shape.name), shape.is_password
        if holders and key not in opened:
            opened.add(key)
            pending += (*shape.fields.values(), shape.item)
            for (keyword, *_), inner in (found for part in holders for found in subschemas(part)):
                if keyword in _HOLDS_INNER_VALUES and keyword not in ("properties", "items"):
                    pending.append(shape.member(inner))
    return unsafe


def _may_declare_secret(part: Schema) -> bool:
    names = part.get("properties", ())
    return part.get("format") == "password" or any(map(is_secret_name, names))


def _all_parts(schema: Schema) -> list[tuple[str, Schema]]:
    """List every schema inside `schema`, with its name if it is a property."""
    parts = [("", schema)]
    for _, part in parts:
        for keys, inner in subschemas(part):
            parts.append((str(keys[1]) if keys[0] == "properties" else "", inner))
    return parts


def _has_password(value: Any, shape: Shape) -> bool:
    if isinstance(value, dict):
        return any(_has_password(inner, shape.field(name)) for name, inner in value.items())
    if isinstance(value, list):
        return any(_has_password(item, shape.item) for item in value)
    return value is not None and shape.is_password


def _is_harmless(value: Any) -> bool:
    """Whether `value` is valid JSON, without a secret's name or a key of a well-known form."""
    if isinstance(value, dict):
        # In data, a bare `key` nearly always belongs to a key-value pair.
        names = (name for name in value if name != "key")
        return not any(map(is_secret_name, names)) and _is_harmless(list(value.values()))
    if isinstance(value, list):
        return all(map(_is_harmless, value))
    return not _find_secret(value) if isinstance(value, str) else _is_finite(value)


def _is_finite(value: Any) -> bool:
    return not isinstance(value, _NUMBERS) or abs(value) <= sys.float_info.max
