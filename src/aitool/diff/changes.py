"""Finds the changes between two lists of method contracts."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from aitool.diff.contract import MethodContract
from aitool.diff.report import LEVELS, ToolChange
from aitool.files import shown
from aitool.project.openapi.source_map import MethodPart, Origin, SourceMap
from aitool.schema.compare import Comparer, Level
from aitool.schema.remarks import field_name
from aitool.schema.validate import compile_schema
from aitool.schema.walk import Schema, with_definitions
from aitool.secrets import masked

_METHOD = MethodPart("name")
_ROLES = {"argument": "an argument for the model", "setting": "a setting", "secret": "a secret"}


class _Found(NamedTuple):
    level: Level
    kind: str
    message: str
    spot: MethodPart = _METHOD


def find_changes(
    old: Iterable[MethodContract], new: Iterable[MethodContract], origins: Mapping[str, Origin]
) -> list[ToolChange]:
    before, after = ({contract.name: contract for contract in side} for side in (old, new))
    comparers: dict[tuple[int, int], Comparer] = {}
    source_map = SourceMap()
    shown_once = cache(shown)
    changes = []
    for name in before | after:
        if name not in after:
            found = [_Found("breaking", "removed", "the method was removed")]
        elif name not in before:
            found = [_Found("harmless", "added", "the method was added")]
        else:
            was, now = before[name], after[name]
            if (key := (id(was.definitions), id(now.definitions))) not in comparers:
                comparers[key] = Comparer(was.definitions, now.definitions)
            found = [*_of_method(was, now), *_of_arguments(was, now, comparers[key])]
            found += _of_results(was, now, comparers[key])
        for level, kind, message, spot in dict.fromkeys(found):
            path = line = None
            if name in after and name in origins:
                place = source_map.find(origins[name], spot).key_place
                path = shown_once(place.source.path)
                line = place.source.position(place.span.start)[0]
            part = spot.part if spot.part in ("argument", "result") else "method"
            field = masked(field_name(spot.fields))
            changes.append(ToolChange(level, name, part, field, kind, masked(message), path, line))
    return sorted(changes, key=lambda change: LEVELS.index(change.level))


def _of_method(old: MethodContract, new: MethodContract) -> Iterator[_Found]:
    for aspect, was in old.facts.items():
        if (now := new.facts.get(aspect, was)) != was:
            is_opened = (aspect, now) == ("trigger authentication", "anonymous")
            message = f"the {aspect} changed from {was} to {now}"
            yield _Found("harmless" if is_opened else "breaking", _kind(aspect), message)
    for aspect in (aspect for aspect in old.offers if aspect in new.offers):
        had, has = old.offers[aspect], new.offers[aspect]
        for lost in (entry for entry in had if entry not in has):
            yield _Found("breaking", _kind(aspect), f"a {aspect} was removed: {lost}")
        for gained in (entry for entry in has if entry not in had):
            yield _Found("harmless", _kind(aspect), f"a {aspect} was added: {gained}")
    if sorted(old.security) != sorted(new.security):
        still_works = all(any({*now} <= {*was} for now in new.security) for was in old.security)
        message = f"the security changed from {_needs(old.security)} to {_needs(new.security)}"
        yield _Found("harmless" if still_works else "breaking", "security", message)
    if set(old.tags) != set(new.tags):
        yield _Found("harmless", "tags", f"the tags changed to: {', '.join(new.tags) or 'none'}")
    if old.texts != new.texts:
        message = "the method has a new description"
        yield _Found("description", "description", message, MethodPart("description"))


def _of_arguments(old: MethodContract, new: MethodContract, comparer: Comparer) -> Iterator[_Found]:
    def about(level: Level, kind: str, message: str, *path: str) -> _Found:
        known = (new.arguments.get(path[0]) or old.arguments.get(path[0])) if path else None
        noun = "setting" if known and known["role"] != "argument" else "argument"
        subject = f"{noun} `{field_name(path)}`" if path else "the method"
        return _Found(level, kind, f"{subject} {message}", MethodPart("argument", path, kind))

    for change in comparer.differences(old.input, new.input, is_result=False):
        yield about(change.level, change.keyword, change.message, *change.path)
    # Spec 1's defaults are filled in before the check, so a wrong one fails calls without it.
    for name, schema in new.input["properties"].items():
        is_filled = "default" in schema and new.arguments[name]["place"] is None
        is_changed = schema != old.input["properties"].get(name)
        if is_filled and is_changed and not _allows(schema, schema["default"], new):
            yield about("breaking", "default", "has a default that is not valid", name)
    for name, was in old.arguments.items():
        now = new.arguments.get(name, was)
        if was["place"] and now["place"] and was["place"] != now["place"]:
            yield about(
                "breaking", "location", f"moved from {was['place']} to {now['place']}", name
            )
        if was["role"] != now["role"]:
            # A model can no longer fill it, or now has to fill what a person gave.
            is_needed = now["role"] == "argument" and name in new.input["required"]
            level: Level = "breaking" if was["role"] == "argument" or is_needed else "harmless"
            message = f"changed from {_ROLES[was['role']]} to {_ROLES[now['role']]}"
            yield about(level, "setting", message, name)
        if was["texts"] != now["texts"]:
            yield about("description", "description", "has a new description", name)


def _of_results(old: MethodContract, new: MethodContract, comparer: Comparer) -> Iterator[_Found]:
    """Compare each response with the one that callers have learnt to expect for its status."""
    known, declared = old.outputs, old.offers.get("success status", ())
    for index, (status, schema) in enumerate(new.outputs.items()):
        # A snapshot may know a status without its schema.
        if not index or status in known or status not in declared:
            noun = f"{status} result" if index else "result"
            yield from _of_result(known.get(status, old.output), schema, noun, comparer)


def _of_result(
    old: Schema | None, new: Schema | None, noun: str, comparer: Comparer
) -> Iterator[_Found]:
    if old is not None and new is not None:
        for level, kind, message, path in comparer.differences(old, new, is_result=True):
            subject = f"{noun} field `{field_name(path)}`" if path else f"the {noun}"
            yield _Found(level, kind, f"{subject} {message}", MethodPart("result", path, kind))
    elif old is not None:
        yield _Found(
            "breaking", "removed", f"the {noun} no longer has a schema", MethodPart("result")
        )
    elif new is not None:
        yield _Found("harmless", "added", f"the {noun} now has a schema", MethodPart("result"))


def _allows(schema: Schema, value: object, method: MethodContract) -> bool:
    try:
        return compile_schema(with_definitions(schema, method.definitions)).is_valid(value)
    except ValueError:
        return False


def _kind(aspect: str) -> str:
    return aspect.replace(" ", "-")


def _needs(security: list[list[str]]) -> str:
    return " or ".join(" and ".join(needs) or "none" for needs in security)
