"""Schemas for platforms that support one type for each value and few other keywords."""

import json
from string import ascii_letters, digits
from typing import Any

from aitool.schema.inline import merged
from aitool.schema.remarks import ITEM, Effect, Remarks
from aitool.schema.walk import Schema

_LIMITS = (
    *("enum", "minimum", "maximum", "multipleOf", "pattern"),
    *("minLength", "maxLength", "minItems", "maxItems"),
)
_HINTS = ("format", "default")
_WORD_CHARACTERS = frozenset(ascii_letters + digits + "_")
_LIMITS_AND_HINTS = frozenset((*_LIMITS, *_HINTS))

compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def typed_argument(schema: Schema, remarks: Remarks, title: str, effect: Effect) -> Schema:
    """Narrow a schema to one type at every level. Its values are still valid for the source."""
    was_typed = "type" in schema
    result = _one_branch(schema)
    if "type" not in result:
        result = {"type": "string"} | _without(result, "default", "example", "enum")
    for keyword, kind in (("items", "array"), ("properties", "object"), ("required", "object")):
        if result["type"] != kind:
            result.pop(keyword, None)
    if not was_typed:
        remedy = f"declares it as {result['type']} only"
        remarks.lost(effect, f"{title} needs one `type` for it", remedy)
    if result["type"] == "array":
        result["items"] = typed_argument(result["items"], remarks.inside(ITEM), title, effect)
    elif result["type"] == "object":
        result["properties"] = {
            name: typed_argument(inner, remarks.inside(name), title, effect)
            for name, inner in result.get("properties", {}).items()
        }
    return result


def typed_result(schema: Schema, remarks: Remarks, title: str) -> Schema | None:
    """Keep only the fields that have one type, or return None. A result cannot be narrowed."""
    result = schema
    if "anyOf" in schema or "type" not in schema:
        kinds = {branch.get("type") for branch in _branches(schema) or [schema]}
        result = _one_branch(schema)
        if kinds == {"integer", "number"}:
            result["type"] = "number"
        elif "type" not in schema and (len(kinds) > 1 or None in kinds):
            remarks.lost("hidden", f"{title} keeps only fields of one declared type", "drops it")
            return None
    kept: Schema = {
        key: result[key] for key in ("type", "description", "nullable") if key in result
    }
    if result["type"] == "array":
        items = typed_result(result["items"], remarks.inside(ITEM), title)
        return items and kept | {"items": items}
    if result["type"] != "object":
        return kept
    if not result.get("properties"):
        problem = f"{title} keeps only declared fields, and this object declares none"
        remarks.lost("hidden", problem, "drops it")
    elif result.get("additionalProperties"):
        problem = f"{title} keeps only declared fields"
        remarks.lost("hidden", problem, "drops the other fields", "additionalProperties")
    fields = {
        name: typed
        for name, inner in result.get("properties", {}).items()
        if (typed := typed_result(inner, remarks.inside(name), title))
    }
    return kept | {"properties": fields} if fields else None


def with_limits_described(
    schema: Schema, remarks: Remarks, title: str, *, deep: bool = True
) -> Schema:
    """Repeat the enum, range and other limits in the description, where the model sees them."""
    result = dict(schema)
    if not _LIMITS_AND_HINTS.isdisjoint(schema):
        result = _with_facts(result, remarks, title)
    if (others := schema.get("additionalProperties", False)) is not False:
        kind = f" that fit {compact(others)}" if others not in (True, {}) else ""
        result = with_note(result, f"It may have fields of any name{kind}.")
    if deep and "items" in schema:
        result["items"] = with_limits_described(schema["items"], remarks.inside(ITEM), title)
    if deep and "properties" in schema:
        result["properties"] = {
            name: with_limits_described(inner, remarks.inside(name), title)
            for name, inner in schema["properties"].items()
        }
    return result


def _with_facts(schema: Schema, remarks: Remarks, title: str) -> Schema:
    text, facts, absent = schema.get("description", ""), [], []
    for key in filter(schema.__contains__, (*_LIMITS, *_HINTS)):
        if schema[key] is not None:
            exclusive = f"exclusive{key.title()}"
            facts.append(f"{exclusive if schema.get(exclusive) else key}: {compact(schema[key])}")
        if key not in _HINTS and not _is_mentioned(schema[key], text):
            absent.append(key)
    if absent:
        problem = f"{title} does not show the model its `{'`, `'.join(absent)}`"
        remarks.repaired("hidden", problem, "repeats that in the description", absent[0])
    return with_note(schema, f"({'; '.join(facts)})") if facts else schema


def with_note(schema: Schema, text: str) -> Schema:
    before = schema.get("description", "").strip()
    stop = "." if before[-1:].isalnum() and text[0] != "(" else ""
    return schema | {"description": f"{before}{stop} {text}".strip()}


def schema_as_text(schema: Schema) -> str:
    """Describe the whole schema in text."""
    return f"JSON that fits this schema: {compact(_without(schema, 'description'))}"


def _is_mentioned(limit: Any, description: str) -> bool:
    for value in limit if isinstance(limit, list) else [limit]:
        text = value if isinstance(value, str) else compact(value)
        if value is not None and not _has_word(description, text):
            return False
    return True


def _has_word(description: str, text: str) -> bool:
    """Whether `text` occurs as a whole word. A regular expression for each text would be slow."""
    start = description.find(text)
    while start >= 0:
        end = start + len(text)
        if _WORD_CHARACTERS.isdisjoint(description[start - 1 : start] + description[end : end + 1]):
            return True
        start = description.find(text, start + 1)
    return False


def _branches(schema: Schema) -> list[Schema]:
    nested = (_branches(branch) or [branch] for branch in schema.get("anyOf", ()))
    return [branch for found in nested for branch in found if branch.get("enum") != [None]]


def _one_branch(schema: Schema) -> Schema:
    """Merge the branches of the first type into one schema that allows what any of them does."""
    if "anyOf" not in schema:
        return dict(schema)
    result = _without(schema, "anyOf")
    branches = _branches(schema)
    kind = schema.get("type") or next((b["type"] for b in branches if "type" in b), None)
    alike = [branch for branch in branches if branch.get("type", kind) == kind]
    if not (kind and alike):
        return result
    result = merged(result, _either(alike) | {"type": kind})
    # They may belong to a branch that was dropped.
    return _without(result, "default", "example")


def _either(branches: list[Schema]) -> Schema:
    first = branches[0]
    result = {k: v for k, v in first.items() if all(b.get(k) == v for b in branches)}
    if all("enum" in branch for branch in branches):
        result["enum"] = list({repr(v): v for b in branches for v in b["enum"]}.values())
    if "required" in first and "required" not in result:
        shared = [n for n in first["required"] if all(n in b.get("required", ()) for b in branches)]
        result |= {"required": shared} if shared else {}
    fields: dict[str, list[Schema]] = {}
    for branch in branches:
        for name, inner in branch.get("properties", {}).items():
            fields.setdefault(name, []).append(inner)
    if fields:
        result["properties"] = {name: _any_of(found) for name, found in fields.items()}
    if items := [branch["items"] for branch in branches if "items" in branch]:
        result["items"] = _any_of(items)
    return result


def _any_of(schemas: list[Schema]) -> Schema:
    first = schemas[0]
    if all(schema == first for schema in schemas):
        return first
    is_alike = all(schema.get("type") == first.get("type") for schema in schemas)
    shared = ("description", "type") if is_alike else ("description",)
    return {key: first[key] for key in shared if key in first} | {"anyOf": schemas}


def _without(schema: Schema, *keys: str) -> Schema:
    return {key: value for key, value in schema.items() if key not in keys}
