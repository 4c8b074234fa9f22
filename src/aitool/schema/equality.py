"""Whether two schemas are written alike, whatever their definitions are named."""

from collections import defaultdict
from collections.abc import Mapping, Set
from typing import Any

from aitool.schema.alternatives import value_key
from aitool.schema.walk import DEFS, HOLDS_LIST, HOLDS_MAP, HOLDS_SCHEMA, Schema

_Pair = tuple[Schema, Schema]


class Equality:
    """Compares schemas of two documents. Each pair is looked at once, also in a cycle."""

    def __init__(
        self, left: Mapping[str, Schema], right: Mapping[str, Schema], ignored: Set[str] = set()
    ) -> None:
        self._left, self._right, self._ignored = left, right, ignored
        self._equal: dict[tuple[int, int], bool] = {}
        self._kept: list[_Pair] = []  # An id is unique only while its object lives.

    def holds(self, left: Schema, right: Schema) -> bool:
        root = id(left), id(right)
        if root in self._equal:
            return self._equal[root]
        self._kept.append((left, right))
        self._equal[root] = True
        pending, unequal = [(left, right)], []
        users = defaultdict(list)
        for pair in pending:
            key = id(pair[0]), id(pair[1])
            if (inner := self._inner_pairs(*pair)) is None:
                unequal.append(key)
            for child in inner or ():
                users[child_key := (id(child[0]), id(child[1]))].append(key)
                if child_key not in self._equal:
                    self._equal[child_key] = True
                    pending.append(child)
                elif not self._equal[child_key]:
                    unequal.append(key)
        for key in unequal:
            if self._equal[key]:
                self._equal[key] = False
                unequal += users[key]
        return self._equal[root]

    def _inner_pairs(self, left: Schema, right: Schema) -> list[_Pair] | None:
        """Pair the schemas inside. Returns None if the two differ at this level."""
        if (keywords := left.keys() - self._ignored) != right.keys() - self._ignored:
            return None
        pairs: list[Any] = []
        for keyword in keywords:
            a, b = left[keyword], right[keyword]
            if keyword == "$ref":
                pairs.append((self._left[a.removeprefix(DEFS)], self._right[b.removeprefix(DEFS)]))
            elif keyword in HOLDS_SCHEMA and isinstance(a, dict) and isinstance(b, dict):
                pairs.append((a, b))
            elif keyword in HOLDS_LIST and len(a) == len(b):
                pairs += zip(a, b, strict=True)
            elif keyword in HOLDS_MAP and a.keys() == b.keys():
                pairs += ((a[name], b[name]) for name in a)
            elif a != b or not _is_same_kind(a, b):
                return None
        return pairs


def _is_same_kind(a: Any, b: Any) -> bool:
    """Whether values that Python finds equal are equal in JSON, where 1 is not true."""
    return isinstance(a, str) or repr(a) == repr(b) or value_key(a) == value_key(b)
