"""Puts together the tool calls of a stream, however the server labels their fragments.

DashScope gives each call its own index and id. Other servers number every call 0, send no index,
or leave ids empty or repeat them. A new call then shows in its name, or in where the JSON ends.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from aitool import lazy
from aitool.dashscope.messages import ToolCall

Fragment = tuple[Any, ToolCall]
"""An index, or None, and the part of a call that came with it."""

_JSON_MARKS = lazy.regex(r'\\.?|["{}]', re.DOTALL)


class _Call:
    """A call whose arguments are arriving."""

    def __init__(self) -> None:
        self.id = self.name = ""
        self.pieces: list[str] = []
        self.is_complete = False
        self.is_named_again = False
        """The name came once more after the arguments, which may announce another call."""
        self._depth = 0
        self._in_string = False
        self._escape = ""

    def add(self, part: ToolCall) -> None:
        self.id, self.name = self.id or part.id, self.name or part.name
        self.is_named_again |= self.is_complete and bool(part.name)
        if self.pieces == ["{}"] and part.arguments.startswith("{"):
            self.pieces, self.is_complete = [], False  # It was a placeholder.
        if part.arguments if self.pieces else part.arguments.strip():
            self.pieces.append(part.arguments)
            self._find_end(part.arguments)

    def _find_end(self, text: str) -> None:
        mark = ""
        for mark in _JSON_MARKS.findall(self._escape + text):
            if mark == '"':
                self._in_string = not self._in_string
            elif mark in ("{", "}") and not self._in_string:
                self._depth += 1 if mark == "{" else -1
                self.is_complete |= self._depth == 0
        self._escape = mark if mark == "\\" else ""

    def is_summed_up_by(self, part: ToolCall) -> bool:
        """Whether `part` is this call again in one piece, which must not make it run twice."""
        is_same = (
            self.is_complete and bool(self.id) and (part.id, part.name) == (self.id, self.name)
        )
        return is_same and len(self.pieces) > 1 and part.arguments == "".join(self.pieces)

    def is_followed_by(self, part: ToolCall) -> bool:
        """Whether `part` belongs to a later call."""
        arguments = part.arguments.strip()
        if part.name and self.name and part.name != self.name:
            return True
        has_new_id = bool(part.id) and part.id != self.id
        if self.is_complete:
            is_named = bool(part.name) or self.is_named_again
            return (is_named and arguments.startswith("{")) or (has_new_id and bool(self.id))
        if not (has_new_id and self.id):
            return False
        # Some servers make up a new id for each fragment.
        return arguments[:1] in ("", "{") if part.name else not (part.arguments or self.pieces)


class CallFragments:
    """The calls of a stream in which each event has only what is new."""

    def __init__(self) -> None:
        self._calls: list[_Call] = []
        self._by_index: dict[Any, _Call] = {}
        self._by_id: dict[tuple[Any, str], _Call] = {}
        self._latest: _Call | None = None

    def add(self, fragments: Sequence[Fragment]) -> None:
        """Add the fragments of one event."""
        if len(fragments) > 1 and not any(i is not None or p.id or p.name for i, p in fragments):
            unfinished = [call for call in self._calls if not call.is_complete]
            if len(unfinished) == len(fragments):  # Only their positions tell them apart.
                for call, (_, part) in zip(unfinished, fragments, strict=True):
                    call.add(part)
                return
        for index, part in fragments:
            if any(part):
                self._add(index, part)

    def calls(self) -> list[ToolCall]:
        calls = (ToolCall(call.id, call.name, "".join(call.pieces)) for call in self._calls)
        return [call for call in calls if call.name or call.arguments]

    def _add(self, index: Any, part: ToolCall) -> None:
        call = self._find(index, part)
        if call and call.is_summed_up_by(part):
            return
        if call is None or call.is_followed_by(part):
            earlier, call = call, _Call()
            self._calls.append(call)
            if earlier and earlier.is_named_again and not part.name and part.arguments:
                call.name = earlier.name
        call.add(part)
        self._latest = self._by_index[index] = call
        if call.id:
            self._by_id[index, call.id] = self._by_id[None, call.id] = call

    def _find(self, index: Any, part: ToolCall) -> _Call | None:
        """Return the call that the labels point to."""
        latest = self._latest
        at_index = latest if index is None else self._by_index.get(index)
        if call := self._by_id.get((index, part.id)):
            return call if call.name == (part.name or call.name) else at_index
        if at_index or not latest:
            return at_index
        # A new index without a name: some servers count fragments instead of calls.
        is_more = part.arguments and not part.name and part.id in ("", latest.id)
        return latest if is_more and not latest.is_complete else None


class CallSnapshots:
    """The calls of a stream in which each event repeats the arguments so far."""

    def __init__(self) -> None:
        self._calls: list[ToolCall] = []
        self._places: dict[tuple[Any, int], int] = {}

    def add(self, fragments: Sequence[Fragment]) -> None:
        """Add the calls of one event."""
        seen: Counter[Any] = Counter()
        for index, part in fragments:
            seen[index] += 1
            place = self._places.get((index, seen[index]))
            if place is None or not _extends(part, self._calls[place]):
                self._places[index, seen[index]] = len(self._calls)
                self._calls.append(part)
            else:
                known = self._calls[place]
                self._calls[place] = ToolCall(*(a or b for a, b in zip(part, known, strict=True)))

    def calls(self) -> list[ToolCall]:
        return [call for call in self._calls if any(call)]


def _extends(part: ToolCall, known: ToolCall) -> bool:
    if not part.name:
        return True
    labels = ((part.id, known.id), (part.name, known.name))
    is_same = all(new == old for new, old in labels if new and old)
    return is_same and (not part.arguments or part.arguments.startswith(known.arguments))
