"""Which routes of an application are methods, and which of them have moved."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache
from typing import Any

from aitool.project.openapi.structure import VERBS
from aitool.scaffold.rewriting import NewName

Data = dict[str, Any]

LEFT_OUT = "x-left-out"
"""In the document, the application's operations that are not methods, such as `DELETE /users`."""
_OFFERED_TAGS = "x-offered-tags"


def operations_in(document: Data) -> Iterator[tuple[str, str, Data]]:
    """Yield the route, the verb and the data of each operation."""
    for route, item in (document.get("paths") or {}).items():
        for verb, operation in item.items() if isinstance(item, dict) else ():
            if verb in VERBS and isinstance(operation, dict):
                yield route, verb, operation


def recorded_choice(left_out: list[str], tags: Collection[str]) -> Data:
    """Return the keys with which a document remembers that only some routes were chosen."""
    return ({_OFFERED_TAGS: list(tags)} if tags else {}) | {LEFT_OUT: left_out}


class RouteChoice:
    """The choice that a document records. Once there is one, a new route must be asked for."""

    def __init__(self, document: Data, served: Data) -> None:
        self._exists = LEFT_OUT in document or _OFFERED_TAGS in document
        self._tags = set(_listed(document.get(_OFFERED_TAGS)))
        self._left_out = {_key(entry): entry for entry in _listed(document.get(LEFT_OUT))}
        known = {_key(f"{verb} {route}") for route, verb, _ in operations_in(served)}
        self.unmatched = [entry for key, entry in self._left_out.items() if key not in known]

    def leaves_out(self, route: str, verb: str) -> bool:
        return _key(f"{verb} {route}") in self._left_out

    def adds(self, operation: Data) -> bool:
        # While a hidden route is missing, a new one may be the same route in another place.
        is_tagged = not (self.unmatched or self._tags.isdisjoint(operation.get("tags") or ()))
        return is_tagged or not self._exists


def with_moves(old: Data, served: Data, chosen: Collection[str], choice: RouteChoice) -> Data:
    """Copy `old`, with each operation whose route has changed under its new route."""
    olds, news = ({(r, verb): o for r, verb, o in operations_in(d)} for d in (old, served))
    added = [key for key in news if key not in olds and not choice.leaves_out(*key)]
    pairs = [
        (route, verb, target)
        for (route, verb), operation in olds.items()
        if (route, verb) not in news and (not chosen or operation.get("operationId") in chosen)
        for target, other_verb in added
        if verb == other_verb and _has_moved(route, operation, target, news[target, verb], choice)
    ]
    uses = Counter((end, verb) for route, verb, target in pairs for end in (route, target))
    paths = dict(old.get("paths") or {})
    for route, verb, target in pairs:
        if uses[route, verb] == uses[target, verb] == 1:
            rest = {key: value for key, value in paths[route].items() if key != verb}
            if target not in paths:
                # If no operation stays, the route is renamed in place and keeps its comments.
                stays = route in served["paths"]
                is_taken = any(getattr(key, "old", None) == route for key in paths)
                key = target if stays or is_taken or chosen else NewName(target, route)
                paths[key] = {name: value for name, value in rest.items() if name not in VERBS}
            paths[target] = paths[target] | {verb: olds[route, verb]}
            paths[route] = rest
            if rest.keys().isdisjoint(VERBS):
                del paths[route]
    return old | {"paths": paths}


def _has_moved(route: str, old: Data, target: str, new: Data, choice: RouteChoice) -> bool:
    before, after = _key(route), _key(target)
    is_alike = old.get("summary") == new.get("summary") and bool(old.get("summary"))
    is_alike = is_alike and _last_word(before) == _last_word(after)
    if not (is_alike or before == after or old.get("operationId") == new["operationId"]):
        return False
    # A new tag, such as `admin`, may be meant to hide it.
    return choice.adds(new) or set(new.get("tags") or ()) <= set(old.get("tags") or ())


def _last_word(route: str) -> list[str]:
    return re.findall(r"\w+", route)[-1:]


@cache
def _key(entry: str) -> str:
    """Write `VERB /route` in one way, and without the names of its parameters."""
    verb, slash, route = entry.partition("/")
    return verb.strip().upper() + slash + re.sub(r"\{[^{}]*\}", "{}", route.strip())


def _listed(value: Any) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list) else [value]) if item]
