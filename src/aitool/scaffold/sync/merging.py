"""Merges a schema from code into the one in a description, which keeps what code cannot say."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from difflib import SequenceMatcher
from typing import Any

from aitool.names import words_of
from aitool.scaffold.rewriting import NewName, same
from aitool.scaffold.starter_texts import is_starter
from aitool.schema.walk import HOLDERS, Schema

Resolve = Callable[[Any], Any]
"""Follows `$ref`, and returns any other value as it is."""

_SHAPE = {
    *(HOLDERS - {"$defs"}),
    *("$ref", "type", "nullable", "enum", "const", "required", "discriminator"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "pattern"),
    *("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"),
    *("uniqueItems", "minContains", "maxContains", "dependentRequired"),
    *("contentMediaType", "contentEncoding"),
}
_FORMATS_OF_TYPES = ("date", "date-time", "time", "uuid", "data-url", "binary")
_SIMILAR = 0.6


class Fallback(str):
    """A text that a framework made up. It is written only where there is none."""


def same_words(one: Any, other: Any) -> bool:
    """Whether two texts differ only in spaces and line breaks."""
    are_texts = isinstance(one, str) and isinstance(other, str)
    return are_texts and "".join(one.split()) == "".join(other.split())


def merged_value(old: Any, new: Any) -> Any:
    return old if old and (isinstance(new, Fallback) or same_words(old, new)) else new


def says_nothing(schema: Schema) -> bool:
    """Whether the schema allows any value, as that of a parameter without a hint does."""
    return _SHAPE.isdisjoint(schema)


def is_file(schema: Schema) -> bool:
    return schema.get("format") == "data-url"


def is_bare_object(schema: Schema) -> bool:
    shape = {key: schema[key] for key in schema.keys() & _SHAPE if schema[key] is not True}
    return shape == {"type": "object"}


def merged_schema(
    old: Any, new: Any, resolve: Resolve = lambda value: value, decided: Collection[str] = ()
) -> Any:
    """Merge two schemas. The code decides their shape, and also the keywords `decided`."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    if "$ref" in old and "$ref" not in new:
        # The target may have other users, so a schema that differs is written in place.
        target = resolve(old)
        whole = {k: v for k, v in (*(target or {}).items(), *old.items()) if k != "$ref"}
        result = merged_schema(whole, new, resolve, decided)
        return old if same(result, whole) else result
    if says_nothing(new) or (is_bare_object(new) and old.get("type") == "object"):
        result = dict(old)
    else:
        result = {key: old[key] for key in old if key in new or _is_persons(key, old, new, decided)}
    for key, value in new.items():
        result[key] = _merged_keyword(key, old.get(key), value, resolve, decided)
    return {key: result[key] for key in (*new, *result)}


def _is_persons(key: str, old: Schema, new: Schema, decided: Collection[str]) -> bool:
    if key in decided and old[key] != "password":  # That format keeps a value out of logs.
        return False
    if key == "format":
        return old[key] not in _FORMATS_OF_TYPES and old.get("type") == new.get("type")
    return key not in _SHAPE and key != "default"


def _merged_keyword(
    key: str, old: Any, new: Any, resolve: Resolve, decided: Collection[str]
) -> Any:
    if key in ("items", "additionalProperties"):
        return merged_schema(old, new, resolve, decided)
    if key == "properties" and isinstance(old, dict):
        olds = {name: inner for name, inner in old.items() if isinstance(inner, dict)}
        return {
            name: merged_schema(old.get(getattr(name, "old", name)), new[name], resolve, decided)
            for name in with_renames(olds, new)
        }
    if isinstance(old, list) and isinstance(new, list):
        if key in ("enum", "required", "type"):
            return in_old_order(old, new)
        if key in ("anyOf", "oneOf", "allOf", "prefixItems") and len(old) == len(new):
            return [merged_schema(a, b, resolve, decided) for a, b in zip(old, new, strict=True)]
    return merged_value(old, new) if key in ("description", "title") else new


def in_old_order(old: Iterable[Any], new: Iterable[Any]) -> list[Any]:
    """Order `new` so that the values that were already there do not move."""
    wanted = list(new)
    places = {json.dumps(value): index for index, value in enumerate(old)}

    def place(value: Any) -> int:
        return places.get(json.dumps(getattr(value, "old", value)), -1)

    kept = iter(sorted((value for value in wanted if place(value) >= 0), key=place))
    return [next(kept) if place(value) >= 0 else value for value in wanted]


def with_renames(old: Mapping[str, Schema], new: Mapping[str, Schema]) -> list[str]:
    """List the names of `new`, marking each one that seems to replace a name of `old`."""
    gone = {name: index for index, name in enumerate(old) if name not in new}
    names: list[str] = []
    for index, (name, schema) in enumerate(new.items()):
        text = schema.get("description")
        for other, position in gone.items() if name not in old else ():
            before = old[other].get("description")
            if is_starter(before, other) and before != text:
                continue
            is_in_place = position == index and old[other].get("type") == schema.get("type")
            is_alike = _is_same_name(name, other) or _is_similar(text, before)
            if same_words(before, text) or (is_in_place and is_alike):
                del gone[other]
                name = NewName(name, other)
                break
        names.append(name)
    return names


def _is_same_name(one: str, other: str) -> bool:
    """Whether one name only adds words. `min_price` looks like `max_price`, but is not the same."""
    short, long = sorted(
        ({w.removesuffix("s") for w in words_of(n)} for n in (one, other)), key=len
    )
    return bool(short) and short <= long


def _is_similar(one: Any, other: Any) -> bool:
    if not (one and other):
        return False
    return SequenceMatcher(None, str(one)[:500], str(other)[:500]).ratio() >= _SIMILAR
