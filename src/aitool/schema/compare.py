"""Compares two versions of a schema: does every value of one side still satisfy the other?

The side whose values must fit is the inner one: the old version for arguments, and the new one
for results. Each pair of schemas is a goal, which holds unless a limit is tighter or a goal that
it needs fails. Goals are shared and failures spread upward, so cycles cost nothing extra. What
cannot be shown to hold fails.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple

from aitool.schema.alternatives import (
    KINDS,
    NOTHING,
    Alternative,
    Alternatives,
    TooComplex,
    as_schemas,
    value_key,
)
from aitool.schema.constraints import listed, tightened
from aitool.schema.equality import Equality
from aitool.schema.messages import type_words
from aitool.schema.remarks import ITEM
from aitool.schema.validate import compile_schema
from aitool.schema.walk import Schema, follow, with_definitions

Level = Literal["breaking", "harmless", "description"]

HIDDEN = "x-hidden"
"""Holds the digest of constraints that were removed because they may show a secret."""
OTHER_FIELDS = "*"

_NOTES = frozenset({"title", "description", "examples", "default", "deprecated"})
# Keywords that are compared only for equality, in groups that work together, and their kind.
_OPAQUE = {
    ("not",): None,
    ("if", "then", "else"): None,
    (HIDDEN,): None,
    ("contains", "minContains", "maxContains"): "array",
    ("unevaluatedItems",): "array",
    ("propertyNames",): "object",
    ("dependentSchemas",): "object",
    ("unevaluatedProperties",): "object",
}
_FILE_FORMATS = ("binary", "byte", "base64", "data-url")
# Unions can combine in exponentially many ways, so the work is limited by the schemas' size.
_FREE_WORK, _WORK_PER_SCHEMA = 100_000, 100
_MAX_TAG_DEPTH = 2


class SchemaChange(NamedTuple):
    level: Level
    keyword: str
    """What changed: a keyword, or `added`, `removed`, or `unknown` if it is too complex."""
    message: str
    """Worded to follow the name of the value, as in "is now required"."""
    path: tuple[str, ...] = ()


class Comparer:
    """Compares schemas of an old and a new document. Reuse it, as it remembers its results."""

    def __init__(self, old: Mapping[str, Schema], new: Mapping[str, Schema]) -> None:
        sides = Alternatives(old), Alternatives(new)
        equality = Equality(old, new), Equality(old, new, _NOTES)
        self._fits = {
            (is_old, is_result): _Fit(*sides, *equality, is_old, is_result)
            for is_old in (True, False)
            for is_result in (True, False)
        }

    def differences(self, old: Schema, new: Schema, *, is_result: bool) -> list[SchemaChange]:
        """List what changed. A definition that is used twice is reported for its nearest use."""
        found = self._fits[not is_result, is_result].differences(old, new)
        # What does not fit the other way round has become wider, which harms nobody.
        for other in self._fits[is_result, is_result].differences(old, new):
            if other.level == "breaking" and other.keyword not in ("unknown", "oneOf"):
                found.append(other._replace(level="harmless"))
        first: dict[Any, SchemaChange] = {}
        for each in sorted(found, key=lambda d: d.level != "breaking"):
            is_whole = each.keyword in ("added", "removed", "type")
            first.setdefault((each.path, each.keyword if is_whole else each.message), each)
        return list(first.values())


@dataclass(eq=False, slots=True)
class _Goal:
    found: list[SchemaChange] = field(default_factory=list)
    needs: list[tuple[tuple[str, ...], list["_Goal"]]] = field(default_factory=list)
    """The steps to a value inside, and the goals of which one must hold for it."""
    users: list[tuple["_Goal", list["_Goal"]]] = field(default_factory=list)
    fails: bool = False

    def breaks(self, keyword: str, message: str, *path: str) -> None:
        self.found.append(SchemaChange("breaking", keyword, message, path))


class _Fit:
    """The goals for one direction."""

    def __init__(
        self,
        old: Alternatives,
        new: Alternatives,
        identical: Equality,
        equivalent: Equality,
        inner_is_old: bool,
        is_result: bool,
    ) -> None:
        self._inner_is_old, self._is_result = inner_is_old, is_result
        self._inner, self._outer = self._ordered(old, new)
        self._identical, self._equivalent = identical, equivalent
        self._goals: dict[Any, _Goal] = {}
        self._pending: list[tuple[_Goal, Callable[[_Goal], None]]] = []
        self._work = 0

    def differences(self, old: Schema, new: Schema) -> list[SchemaChange]:
        root = _Goal()
        self._need(root, (), *self._ordered([old], [new]))
        self._solve()
        found: list[SchemaChange] = []
        seen, visits = {root}, [(root, tuple[str, ...]())]
        for goal, path in visits:
            found += (each._replace(path=path + each.path) for each in goal.found)
            for steps, options in goal.needs:
                if (best := min(options, key=_distance) if options[1:] else options[0]) not in seen:
                    seen.add(best)
                    visits.append((best, path + steps))
        return found

    def _ordered(self, first: Any, second: Any) -> tuple[Any, Any]:
        """Turn (old, new) into (inner, outer), or back."""
        return (first, second) if self._inner_is_old else (second, first)

    def _words(self, if_inner_is_old: str, otherwise: str) -> str:
        return if_inner_is_old if self._inner_is_old else otherwise

    def _solve(self) -> None:
        for goal, examine in self._pending:
            try:
                self._spend(1)
                examine(goal)
            except TooComplex:
                goal.breaks("unknown", "changed, and is too complex to compare")
        failed = []
        for goal, _ in self._pending:
            for _, options in goal.needs:
                for option in options:
                    option.users.append((goal, options))
            is_broken = any(each.level == "breaking" for each in goal.found)
            if is_broken or any(all(o.fails for o in options) for _, options in goal.needs):
                failed.append(goal)
        self._pending = []
        for goal in failed:
            if not goal.fails:
                goal.fails = True
                failed += (user for user, options in goal.users if all(o.fails for o in options))

    def _spend(self, work: int) -> None:
        self._work += work
        allowed = _FREE_WORK + _WORK_PER_SCHEMA * (len(self._inner) + len(self._outer))
        if self._work + self._inner.work + self._outer.work > allowed:
            raise TooComplex

    def _new_goal(self, examine: Callable[[_Goal], None]) -> _Goal:
        self._pending.append((goal := _Goal(), examine))
        return goal

    def _need(
        self, goal: _Goal, steps: tuple[str, ...], inner: list[Schema], outer: list[Schema]
    ) -> None:
        self._work += 1
        inner, outer = self._inner.targets(inner), self._outer.targets(outer)
        if not self._are_equal(self._identical, inner, outer):
            key = frozenset(map(id, inner)), frozenset(map(id, outer))
            if key not in self._goals:
                self._goals[key] = self._new_goal(partial(self._examine, inner, outer))
            goal.needs.append((steps, [self._goals[key]]))

    def _are_equal(self, test: Equality, inner: Sequence[Schema], outer: Sequence[Schema]) -> bool:
        return len(inner) == len(outer) and all(map(test.holds, *self._ordered(inner, outer)))

    def _examine(self, inner: list[Schema], outer: list[Schema], goal: _Goal) -> None:
        notes = _notes(inner, self._inner), _notes(outer, self._outer)
        goal.found += _changed_notes(*self._ordered(*notes), is_result=self._is_result)
        try:
            given, allowed = self._inner.of(inner), self._outer.of(outer)
        except TooComplex:
            if self._are_equal(self._equivalent, inner, outer):
                return
            raise
        kinds = [{kind for a in side for kind in a.kinds} for side in (given, allowed)]
        if kinds[0] - kinds[1]:
            before, after = map(_kind_words, self._ordered(*kinds))
            goal.breaks("type", f"changed from {before} to {after}")
        refused = []
        for own in given:
            self._spend(len(allowed))
            shared = [kind for kind in KINDS if kind in own.kinds and kind in kinds[1]]
            if shared and (values := self._refused_values(own, inner, outer)) is not None:
                refused += values
                continue
            for kind in shared:
                self._choose(goal, own, [a for a in allowed if kind in a.kinds], kind)
        if refused:
            goal.breaks("enum", f"can {self._words('no longer', 'now')} be {listed(refused)}")

    def _refused_values(
        self, own: Alternative, inner: list[Schema], outer: list[Schema]
    ) -> list[Any] | None:
        """Try each value, if there is a list of them. Returns None if that is not possible."""
        if own.choices is None and not own.kinds <= {"boolean", "null"}:
            return None
        values = [True, False, None] if own.choices is None else own.choices.values()
        wholes = [
            with_definitions({"allOf": [{}, *schemas]}, side.definitions)
            for schemas, side in ((inner, self._inner), (outer, self._outer))
        ]
        self._spend(len(text := json.dumps(wholes)) // 200)
        if HIDDEN in text:
            return None
        try:
            was, still = (compile_schema(whole).is_valid for whole in wholes)
        except ValueError:
            return None
        return [value for value in values if was(value) and not still(value)]

    def _choose(self, goal: _Goal, own: Alternative, others: list[Alternative], kind: str) -> None:
        """Require `own` to fit one of `others`."""
        if len(others) > 1:
            twins = [a for a in others if self._are_equal(self._identical, own.parts, a.parts)]
            plain = [twin for twin in twins if not twin.rivals]
            others = plain or [a for a in others if not self._are_apart(own, a, {kind})]
        if not others:
            what = self._words("no longer allows", "now allows")
            goal.breaks("anyOf", f"{what} the alternative {self._label(own, kind)}")
        elif len(others) == 1:
            self._match(own, others[0], kind, goal)
        else:
            self._spend(len(others))
            options = [self._new_goal(partial(self._match, own, other, kind)) for other in others]
            goal.needs.append(((), options))

    def _label(self, own: Alternative, kind: str) -> str:
        for name in own.names if kind == "object" else ():
            tags = self._inner.of(own.field(name))
            if len(tags) == 1 and tags[0].choices and len(tags[0].choices) == 1:
                return f"in which `{name}` is {listed(tags[0].choices.values())}"
        names = listed(own.names) if kind == "object" else ""
        return f"with the fields {names}" if names else f"that is {type_words(kind)}"

    def _match(self, own: Alternative, other: Alternative, kind: str, goal: _Goal) -> None:
        for keyword, *texts in tightened(own, other, kind):
            goal.breaks(keyword, _changed(keyword, *self._ordered(*texts)))
        # Without its format, a file would be passed as plain text.
        for name in {*own.all("format")}.intersection(_FILE_FORMATS) - {*other.all("format")}:
            texts = [listed([name]), listed(other.all("format"))]
            goal.breaks("format", _changed("format", *self._ordered(*texts)))
        if other.choices is not None and not (
            own.choices is not None and own.choices.keys() <= other.choices.keys()
        ):
            limited = f"limited to {listed(other.choices.values())}"
            goal.breaks("enum", f"is {self._words('now', 'no longer')} {limited}")
        for keywords, own_kind in _OPAQUE.items():
            if own_kind in (None, kind) and not self._keeps(own, other, keywords):
                what = "its list of values" if HIDDEN in keywords else f"`{keywords[0]}`"
                goal.breaks(keywords[0], f"has a change in {what}, which may matter")
        if not all(self._avoids(own, rival, kind) for rival in other.rivals):
            goal.breaks("oneOf", "may match more than one alternative of `oneOf`")
        if kind == "object":
            self._match_fields(own, other, goal)
            self._match_other_fields(own, other, goal)
        elif kind == "array":
            placed = max(map(len, [(), *own.all("prefixItems"), *other.all("prefixItems")]))
            for index in range(min([placed + 1, *own.all("maxItems")])):
                self._need(goal, (ITEM,), own.item(index), other.item(index))

    def _keeps(self, own: Alternative, other: Alternative, keywords: tuple[str, ...]) -> bool:
        """Whether `own` has each use of these keywords that `other` has."""

        def uses(alternative: Alternative) -> list[Schema]:
            parts = [part for part in alternative.parts if keywords[0] in part]
            if keywords[0].startswith("unevaluated"):
                return parts  # Its meaning depends on all the keywords beside it.
            return [{key: part[key] for key in keywords if key in part} for part in parts]

        return all(
            any(self._are_equal(self._equivalent, [kept], [wanted]) for kept in uses(own))
            for wanted in uses(other)
        )

    def _match_fields(self, own: Alternative, other: Alternative, goal: _Goal) -> None:
        old, new = self._ordered(own, other)
        for name in old.names | new.names:
            is_needed = name in other.required and name not in own.required
            if name not in new.names:
                goal.breaks("removed", "was removed", name)
                continue
            if name not in old.names and is_needed:
                goal.breaks("added", "was added, and is required", name)
                continue
            if name not in old.names:
                if own.may_have(name) and NOTHING in other.field(name):
                    goal.breaks("added", "was added to an object that allowed no others", name)
                    continue
                goal.found.append(SchemaChange("harmless", "added", "was added", (name,)))
            elif is_needed:
                goal.breaks("required", f"is {self._words('now', 'no longer')} required", name)
            if own.may_have(name) and (name in old.names or other.field(name)):
                self._need(goal, (name,), own.field(name), other.field(name))
        for name, needed in (p for rule in other.all("dependentRequired") for p in rule.items()):
            had = (n for rule in own.all("dependentRequired") for n in rule.get(name, ()))
            missing = set(needed) - {name, *own.required, *had}
            for absent in sorted(missing) if own.may_have(name) else ():
                when = f"is {self._words('now', 'no longer')} required with other fields"
                goal.breaks("dependentRequired", when, absent)

    def _match_other_fields(self, own: Alternative, other: Alternative, goal: _Goal) -> None:
        rest = as_schemas(own.all("additionalProperties"))
        patterns = {p: s for found in own.all("patternProperties") for p, s in found.items()}
        for part in other.parts:
            wanted = part.get("patternProperties", {})
            for pattern, schema in wanted.items():
                given = [patterns[pattern]] if pattern in patterns else [] if patterns else rest
                self._need(goal, (OTHER_FIELDS,), given, [schema])
            for schema in as_schemas([part.get("additionalProperties", True)]):
                for given in (rest, *([s] for p, s in patterns.items() if p not in wanted)):
                    if schema != NOTHING:
                        self._need(goal, (OTHER_FIELDS,), given, [schema])
                    elif NOTHING not in given:
                        what = self._words("no longer allows", "now allows")
                        goal.breaks("additionalProperties", f"{what} undeclared fields")

    def _avoids(self, own: Alternative, rival: Schema, kind: str) -> bool:
        """Whether no value of `own` matches another branch of the outer `oneOf`."""
        self._spend(1)
        if all(self._are_apart(own, other, {kind}, 0, True) for other in self._outer.of([rival])):
            return True
        self._spend(len(own.rivals))
        return any(self._are_equal(self._equivalent, [known], [rival]) for known in own.rivals)

    def _are_apart(
        self,
        own: Alternative,
        other: Alternative,
        kinds: Iterable[str] = KINDS,
        depth: int = 0,
        by_absence: bool = False,
    ) -> bool:
        """Whether types, values or a field that tells them apart show that no value is both."""
        if not (shared := own.kinds & other.kinds & set(kinds)):
            return True
        if own.choices is not None and other.choices is not None:
            return own.choices.keys().isdisjoint(other.choices)
        if shared != {"object"} or depth == _MAX_TAG_DEPTH:
            return False
        if by_absence and not all(map(own.may_have, other.required)):
            return True
        for name in own.required | other.required:
            if name in own.names and name in other.names:
                given, allowed = self._inner.of(own.field(name)), self._outer.of(other.field(name))
                self._spend(len(given) * len(allowed) // 4)
                if all(self._are_apart(a, b, KINDS, depth + 1) for a in given for b in allowed):
                    return True
        return False


def _distance(goal: _Goal) -> tuple[bool, int]:
    """Rank the alternatives, so that the closest one explains the change."""
    failing = sum(all(option.fails for option in options) for _, options in goal.needs)
    return goal.fails, 2 * len(goal.found) + failing + len(goal.needs)


def _notes(schemas: list[Schema], side: Alternatives) -> Schema:
    """Merge the top level of `schemas`, with what they reach by `$ref` or one `allOf`."""
    tops = [follow(schema, side.definitions) for schema in schemas]
    parts = [follow(part, side.definitions) for top in tops for part in top.get("allOf", ())]
    return {key: value for part in (*parts, *tops) for key, value in part.items()}


def _changed_notes(old: Schema, new: Schema, *, is_result: bool) -> Iterator[SchemaChange]:
    """Compare the keywords that limit no value."""
    if any(old.get(key) != new.get(key) for key in ("description", "title")):
        yield SchemaChange("description", "description", "has a new description")
    if new.get("deprecated") and not old.get("deprecated"):
        yield SchemaChange("harmless", "deprecated", "is now deprecated")
    absent = "writeOnly" if is_result else "readOnly"
    if new.get(absent) and not old.get(absent):
        yield SchemaChange("breaking", absent, f"is now `{absent}`")
    before, after = ([side["default"]] if "default" in side else [] for side in (old, new))
    if value_key(before) != value_key(after):
        # A call that leaves the value out stays valid, but it may now do something else.
        level: Level = "breaking" if before and not is_result else "harmless"
        yield SchemaChange(level, "default", _changed("default", listed(before), listed(after)))


def _changed(keyword: str, old: str, new: str) -> str:
    if old and new:
        return f"changed its `{keyword}` from {old} to {new}"
    return f"now has `{keyword}` {new}" if new else f"no longer has `{keyword}` {old}"


def _kind_words(kinds: set[str]) -> str:
    if len(kinds) in (0, len(KINDS)):
        return "any value" if kinds else "no value"
    return type_words(k for k in KINDS if k in kinds and not (k == "integer" and "number" in kinds))
