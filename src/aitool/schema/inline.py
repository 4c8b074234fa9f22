"""Inlining `$ref` and merging `allOf`, with a limit on how much references may add."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from aitool.schema.patterns import javascript_pattern
from aitool.schema.redact import without_secrets
from aitool.schema.remarks import ITEM, Remark, Remarks
from aitool.schema.shape import Shape
from aitool.schema.walk import (
    DEFS,
    HOLDERS,
    Schema,
    follow,
    inner_schemas,
    parts_of,
    type_of,
    types_of,
)

MAX_ADDED = 50_000
"""Characters of JSON that references may add to one method's arguments, or to its result."""
MAX_ADDED_WHEN_LARGE = 10_000
"""The same limit in a tool of more than `LARGE` methods."""
LARGE = 50
MAX_ADDED_IN_ALL = 10_000_000
MAX_LEVELS = 20

_as_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode

# These are dropped: they declare no field, and can become stricter when their parts are truncated.
_CONDITIONS = {
    *("not", "if", "then", "else", "dependentSchemas", "contains", "minContains", "maxContains"),
    *("propertyNames", "unevaluatedProperties", "unevaluatedItems", "additionalItems"),
    "contentSchema",
}
_STRICTER = {
    **dict.fromkeys(("minimum", "exclusiveMinimum", "minLength", "minItems"), max),
    **dict.fromkeys(("maximum", "exclusiveMaximum", "maxLength", "maxItems"), min),
}


class UnstatedItems(dict[str, Any]):
    """The empty `items` of an array whose source has none."""


class _Walk(NamedTuple):
    definitions: Mapping[str, Schema]
    steps: int
    """How many references may be followed, one inside the other."""
    met: list[str]
    """The name of each reference that was met so far."""
    above: tuple[str, ...] = ()
    """The references that are being followed."""
    level: int = 0


class _Inlined(NamedTuple):
    """A definition as it was inlined in a result, for its next use in the same circumstances."""

    schema: Schema
    met: set[str]
    remarks: list[Remark]
    depth: int
    """The number of fields that led to it."""
    parts: list[Schema]
    """Kept because an id is unique only while its object lives."""


class Inliner:
    """Inlines the schemas of one tool. The result allows every value that the source allows.

    The inlined schemas of results share parts, so copy one before changing it.
    """

    def __init__(self, methods: int = 1, levels: int = MAX_LEVELS) -> None:
        self._limit = MAX_ADDED_WHEN_LARGE if methods > LARGE else MAX_ADDED
        self._left = MAX_ADDED_IN_ALL
        self._levels = levels
        self._measures: dict[int, tuple[int, list[str]]] = {}
        self._results: dict[tuple[object, ...], _Inlined] = {}

    def inline(
        self, schema: Schema, definitions: Mapping[str, Schema], remarks: Remarks | None = None
    ) -> Schema:
        """Inline `schema`, without `readOnly` fields (for remarks on a result, `writeOnly`)."""
        remarks = remarks or Remarks()
        self._limit = min(self._limit, self._left)
        walk = _Walk(definitions, self._steps(schema, definitions), [])
        return self._inlined(schema, Shape([schema], definitions), walk, remarks)

    def _steps(self, schema: Schema, definitions: Mapping[str, Schema]) -> int:
        """Count the levels of references that fit the limit, so the deepest are cut first."""
        level: list[tuple[str, ...]] = [(name,) for name in _references(schema)]
        added = 0
        for steps in range(MAX_LEVELS):
            if not level:
                break
            deeper: list[tuple[str, ...]] = []
            before = added
            for chain in level:
                target = definitions[chain[-1]]
                if id(target) not in self._measures:
                    size = len(_as_json(target))
                    self._measures[id(target)] = size, _references(target)
                size, names = self._measures[id(target)]
                if (added := added + size) > self._limit:
                    return steps
                deeper += ((*chain, name) for name in names if name not in chain)
            level = deeper
            self._left -= added - before
        return MAX_LEVELS

    def _inlined(self, schema: Schema, shape: Shape, walk: _Walk, remarks: Remarks) -> Schema:
        result = without_secrets(schema, shape, remarks)
        if "pattern" in result:
            result = _with_portable_pattern(result, remarks)
        if not _CONDITIONS.isdisjoint(result):
            dropped = next(key for key in result if key in _CONDITIONS)
            problem = f"platforms do not support `{dropped}`"
            remarks.lost("advice", problem, "drops it; the tool still checks it", dropped)
            result = {key: value for key, value in result.items() if key not in _CONDITIONS}
        if "$ref" in result:
            reference = result.pop("$ref")
            target = self._target(reference.removeprefix(DEFS), shape, walk, remarks)
            return merged(self._inlined(result, shape, walk, remarks), target) if result else target
        if not HOLDERS.isdisjoint(result) and inner_schemas(result):
            if walk.level >= self._levels:
                problem = f"it is nested more than {self._levels} levels deep"
                return _truncated(result, problem, remarks)
            deeper = _Walk(walk.definitions, walk.steps, walk.met, walk.above, walk.level + 1)
            self._inline_parts(result, shape, deeper, remarks)
            for part in result.pop("allOf", ()):
                result = merged(result, part)
            result = _simplify_union(result)
        return _typed(result)

    def _target(self, name: str, shape: Shape, walk: _Walk, remarks: Remarks) -> Schema:
        target = walk.definitions[name]
        walk.met.append(name)
        if name in walk.above:
            problem = "its schema is recursive, so it cannot be fully inlined"
        elif len(walk.above) >= walk.steps:
            problem = "its references expand beyond the size limit of an export"
        else:
            inline = self._inlined_once if remarks.part == "result" else self._inlined
            return inline(target, shape, walk._replace(above=(*walk.above, name)), remarks)
        return _truncated(target, problem, remarks)

    def _inlined_once(self, target: Schema, shape: Shape, walk: _Walk, remarks: Remarks) -> Schema:
        """Reuse a definition's inlined form. Many methods of an API return the same things."""
        has_secret_name, parts = shape.secrecy
        steps_left, outer = walk.steps - len(walk.above), walk.above[:-1]
        key = (id(target), walk.above[-1], steps_left, walk.level, has_secret_name, *map(id, parts))
        # A reference back to an outer definition is cut, so that form holds only in its place.
        if (known := self._results.get(key)) and known.met.isdisjoint(outer):
            walk.met.extend(known.met)
            remarks.repeat(known.remarks, known.depth)
            return known.schema
        met_before, found_before = len(walk.met), len(remarks.found)
        schema = self._inlined(target, shape, walk, remarks)
        if (met := set(walk.met[met_before:])).isdisjoint(outer):
            found = remarks.found[found_before:]
            self._results[key] = _Inlined(schema, met, found, len(remarks.fields), [target, *parts])
        return schema

    def _inline_parts(self, schema: Schema, shape: Shape, walk: _Walk, remarks: Remarks) -> None:
        if "properties" in schema:
            unused_mark = "writeOnly" if remarks.part == "result" else "readOnly"
            schema["properties"] = {
                name: self._inlined(inner, shape.field(name), walk, remarks.inside(name))
                for name, inner in schema["properties"].items()
                if not follow(inner, walk.definitions).get(unused_mark)
            }
        for keyword in ("allOf", "anyOf", "oneOf"):
            if keyword in schema:
                schema[keyword] = [self._inlined(s, shape, walk, remarks) for s in schema[keyword]]
        if "prefixItems" in schema:
            schema["prefixItems"] = [
                self._inlined(inner, shape.member(inner), walk, remarks.inside(ITEM))
                for inner in schema["prefixItems"]
            ]
        for keyword, field in (("items", ITEM), ("additionalProperties", "*")):
            if isinstance(inner := schema.get(keyword), dict):
                member = shape.item if keyword == "items" else shape.member(inner)
                schema[keyword] = self._inlined(inner, member, walk, remarks.inside(field))
        if schema.pop("patternProperties", None):
            schema["additionalProperties"] = True
            problem = "platforms do not support `patternProperties`"
            remarks.lost("advice", problem, "allows any other field", "patternProperties")


def _references(schema: Schema) -> list[str]:
    parts = [schema]
    for part in parts:
        parts += inner_schemas(part)
    return [part["$ref"].removeprefix(DEFS) for part in parts if "$ref" in part]


def _with_portable_pattern(schema: Schema, remarks: Remarks) -> Schema:
    """One pattern that a client cannot compile may cost it the whole list of tools."""
    if (pattern := javascript_pattern(schema["pattern"])) is not None:
        return schema | {"pattern": pattern}
    problem = "its pattern uses syntax that JavaScript clients may refuse"
    remarks.lost("advice", problem, "drops it; the tool still checks it", "pattern")
    return {key: value for key, value in schema.items() if key != "pattern"}


def _truncated(schema: Schema, problem: str, remarks: Remarks) -> Schema:
    remarks.lost("advice", problem, "keeps only its type")
    kind = schema.get("type", "object" if "properties" in schema else None)
    items: Schema = {"items": {}} if "array" in (kind or "") else {}
    return {"type": kind, **items} if kind else {}


def with_parts_merged(schema: Schema, definitions: Mapping[str, Schema]) -> Schema:
    """Merge the `$ref` and `allOf` at the top of `schema` into it. Deeper levels stay."""
    result: Schema = {}
    for part in parts_of([schema], definitions, through=("allOf",)):
        own = {key: value for key, value in part.items() if key not in ("$ref", "allOf")}
        result = merged(result, own)
    return result


def merged(first: Schema, second: Schema) -> Schema:
    """Merge two inlined schemas. Where they conflict, the first wins."""
    result = second | first
    for key in first.keys() & second.keys():
        one, other = first[key], second[key]
        if key == "properties":
            shared = {name: merged(one[name], other[name]) for name in one if name in other}
            result[key] = one | other | shared
        elif key == "items":
            result[key] = merged(one, other)
        elif key == "required":
            result[key] = list(dict.fromkeys((*one, *other)))
        elif key == "enum":
            allowed = set(map(repr, other))
            result[key] = [value for value in one if repr(value) in allowed] or one
        elif key in _STRICTER:
            result[key] = _STRICTER[key](one, other)
    return result


def _simplify_union(schema: Schema) -> Schema:
    """Turn "X or null" into a type, and `oneOf` into `anyOf`: truncated branches may overlap."""
    if "oneOf" in schema:
        schema.setdefault("anyOf", schema.pop("oneOf"))
    if not (branches := schema.get("anyOf")):
        return schema
    real = [branch for branch in branches if branch.get("type") != "null"]
    if len(real) != 1 or (len(branches) > 1 and ("type" not in real[0] or "anyOf" in real[0])):
        return schema
    result = merged({key: value for key, value in schema.items() if key != "anyOf"}, real[0])
    if len(branches) > 1 and "null" not in types_of(result):
        result["type"] = [*types_of(result), "null"]
        if "const" in result:
            result["enum"] = [result.pop("const")]
        if "enum" in result:
            result["enum"] = [*result["enum"], None]
    return result


def _typed(schema: Schema) -> Schema:
    """Add the type that the keywords imply, and `items` to an array that has none."""
    if "type" not in schema:
        values = [schema["const"]] if "const" in schema else schema.get("enum", ())
        kinds = {
            "" if isinstance(value, dict | list | None) else type_of(value) for value in values
        }
        kinds |= {
            kind for key, kind in (("properties", "object"), ("items", "array")) if key in schema
        }
        if len(kinds) == 1 and "" not in kinds:
            schema = {"type": kinds.pop()} | schema
    if "items" not in schema and "array" in schema.get("type", ()):
        return schema | {"items": UnstatedItems()}
    return schema
