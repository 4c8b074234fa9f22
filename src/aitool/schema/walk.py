"""Walking JSON Schemas, and following the model's `#/$defs/NAME` references."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

Schema = dict[str, Any]

DEFS = "#/$defs/"
"""Names after this prefix hold only letters, digits, `_`, `-` and `.`, so they need no escaping."""

HOLDS_SCHEMA = frozenset(
    {
        *("items", "additionalItems", "unevaluatedItems", "contains", "contentSchema"),
        *("additionalProperties", "unevaluatedProperties", "propertyNames"),
        *("not", "if", "then", "else"),
    }
)
HOLDS_LIST = frozenset({"allOf", "anyOf", "oneOf", "prefixItems"})
HOLDS_MAP = frozenset({"properties", "patternProperties", "dependentSchemas", "$defs"})
HOLDERS = HOLDS_SCHEMA | HOLDS_LIST | HOLDS_MAP

JSON_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_TYPES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    list: "array",
    dict: "object",
}


def type_of(value: Any) -> str:
    """Return the JSON Schema type of a JSON value."""
    return "number" if isinstance(value, float) else _TYPES.get(type(value), "null")


def types_of(schema: Schema) -> list[str]:
    """Return the types that `schema` names."""
    kind = schema.get("type", [])
    return [kind] if isinstance(kind, str) else list(kind)


def parts_of(
    schemas: Iterable[Any],
    definitions: Mapping[str, Schema],
    through: Iterable[str] = ("allOf", "anyOf", "oneOf"),
) -> list[Schema]:
    """List `schemas` and all that they reach by `$ref` and the keywords `through`, each once."""
    found: dict[int, Schema] = {}
    pending = list(schemas)
    for part in pending:
        if isinstance(part, dict) and id(part) not in found:
            found[id(part)] = part
            if "$ref" in part:
                pending.append(definitions[part["$ref"].removeprefix(DEFS)])
            for keyword in through:
                if keyword in part:
                    pending += part[keyword]
    return list(found.values())


def subschemas(schema: Schema) -> list[tuple[tuple[str | int, ...], Schema]]:
    """List the schemas directly inside `schema`, each with the keys that lead to it."""
    found: list[tuple[tuple[str | int, ...], Schema]] = []
    if HOLDERS.isdisjoint(schema):
        return found
    for keyword, value in schema.items():
        if keyword in HOLDS_SCHEMA and isinstance(value, dict):
            found.append(((keyword,), value))
        elif keyword in HOLDS_MAP and isinstance(value, dict):
            found += [((keyword, k), s) for k, s in value.items() if isinstance(s, dict)]
        elif keyword in HOLDS_LIST and isinstance(value, list):
            found += [((keyword, i), s) for i, s in enumerate(value) if isinstance(s, dict)]
    return found


def inner_schemas(schema: Schema) -> list[Schema]:
    """List the schemas directly inside `schema`. Most have none."""
    return [] if HOLDERS.isdisjoint(schema) else [inner for _, inner in subschemas(schema)]


def map_subschemas(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """Copy `schema` with `change` applied to each schema directly inside it."""
    result = dict(schema)
    for keys, inner in subschemas(schema):
        name = str(keys[0])
        if len(keys) == 1:
            result[name] = change(inner)
            continue
        if result[name] is schema[name]:
            result[name] = schema[name].copy()
        result[name][keys[1]] = change(inner)
    return result


def undeclared_keys(schema: Schema, value: Mapping[str, Any]) -> list[str]:
    """List the keys of `value` that `schema` does not declare, by name or by pattern."""
    unlisted = (key for key in value if key not in schema.get("properties", {}))
    patterns = schema.get("patternProperties", {})
    return [key for key in unlisted if not any(re.search(p, key) for p in patterns)]


def follow(schema: Schema, definitions: Mapping[str, Schema]) -> Schema:
    """Replace a `$ref` at the top of `schema` with its target. Sibling keywords win."""
    seen = set()
    while "$ref" in schema:
        siblings = dict(schema)
        name = siblings.pop("$ref").removeprefix(DEFS)
        schema = siblings if name in seen else definitions[name] | siblings
        seen.add(name)
    return schema


def with_definitions(schema: Schema, definitions: Mapping[str, Schema]) -> Schema:
    """Add a `$defs` with everything that `schema` refers to, directly or indirectly."""
    needed: dict[str, Schema] = {}
    pending = [schema]
    while pending:
        current = pending.pop()
        if "$ref" in current and (name := current["$ref"].removeprefix(DEFS)) not in needed:
            needed[name] = definitions[name]
            pending.append(needed[name])
        pending += inner_schemas(current)
    return schema | {"$defs": needed} if needed else schema


def type_name(
    schema: Schema, definitions: Mapping[str, Schema], depth: int = 0, *, show_choices: bool = True
) -> str:
    """Describe the type briefly, as in `string`, `array of integer`, `asc | desc`."""
    schema = follow(schema, definitions)
    if show_choices and 0 < len(choices := schema.get("enum", ())) <= 6:
        return " | ".join(c if isinstance(c, str) and c else json.dumps(c) for c in choices)
    kind = schema.get("type", "object" if "properties" in schema else None)
    if kind and not (kind == "array" and "items" in schema and depth < 2):
        return kind if isinstance(kind, str) else " | ".join(kind)
    inner = partial(type_name, definitions=definitions, depth=depth + 1, show_choices=show_choices)
    if kind:
        return f"array of {inner(schema['items'])}"
    branches = schema.get("oneOf") or schema.get("anyOf") or schema.get("allOf", [])[:1]
    if not branches or depth >= 2:
        return "any"
    return " | ".join(dict.fromkeys(map(inner, branches)))
