"""Parses JSON. Positions are found later, by scanning only the parts that are needed."""

import json
import re
from collections.abc import Callable
from typing import Any

from aitool import lazy
from aitool.documents import limits
from aitool.documents.source import DocumentError, Place, Span, Written

_BETWEEN_VALUES = lazy.regex(r"[\s,:]*")
_ESCAPE = lazy.regex(r"(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.")
_next_value = json.JSONDecoder().raw_decode


class JsonReader:
    """Reads one document. Errors that do not stop parsing are collected in `problems`."""

    def __init__(self, text: str, place: Callable[[Span], Place]) -> None:
        self._text = text
        self._place = place
        self.layout = JsonLayout(text)
        self.problems: list[DocumentError] = []
        self._has_duplicates = False

    def read(self) -> Any:
        try:
            data = json.loads(
                self._text, object_pairs_hook=self._mapping, parse_constant=self._reject_constant
            )
            excess = limits.excess(data)
        except json.JSONDecodeError as error:
            place = self._place(Span(error.pos, error.pos + 1))
            cause = f"this is not valid JSON: {error.msg}"
            help = "use double quotes, and remove comments and trailing commas"
            raise DocumentError("syntax", place, cause, help) from None
        except RecursionError:
            excess = limits.TOO_DEEP
        except ValueError:
            excess = "a number has thousands of digits"
        if excess:
            raise DocumentError("over-limit", self._place(Span(0, 1)), excess, limits.ADVICE)
        if "\\ud" in self._text or "\\uD" in self._text:
            self._reject_lone_surrogates()
        if self._has_duplicates:
            self._report_duplicates()
        return data

    def _reject_constant(self, constant: str) -> None:
        found = re.search(rf"[:,\[]\s*({constant})", self._text)
        offset = found.start(1) if found else 0
        raise json.JSONDecodeError(f"{constant} is not a JSON value", self._text, offset)

    def _reject_lone_surrogates(self) -> None:
        for escape in _ESCAPE.finditer(self._text):
            if escape[1]:
                cause = "this escape is half of a surrogate pair, so it is not a valid character"
                place = self._place(Span(*escape.span()))
                raise DocumentError("syntax", place, cause, "write the character itself")

    def _mapping(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        mapping = dict(pairs)
        if len(mapping) != len(pairs):
            self._has_duplicates = True
        return mapping

    def _report_duplicates(self) -> None:
        pending = [self.layout.root()]
        while pending:
            seen = set()
            for key, written in self.layout.members(pending.pop()):
                if key in seen and written.key:
                    cause = f"`{key}` is already a key of this object"
                    place, help = self._place(written.key), "remove or rename one of them"
                    self.problems.append(DocumentError("duplicate-key", place, cause, help))
                seen.add(key)
                if written.style == "flow":
                    pending.append(written)


class JsonLayout:
    def __init__(self, text: str) -> None:
        self._text = text
        self._members: dict[int, dict[str | int, Written]] = {}
        self._root = self._written(Span(self._skip(0), len(text.rstrip())), None)

    def root(self) -> Written:
        return self._root

    def child(self, container: Any, at: Written, key: str | int) -> Written | None:
        if at.span.start not in self._members:
            self._members[at.span.start] = dict(self.members(at))
        return self._members[at.span.start].get(key)

    def members(self, at: Written) -> list[tuple[str | int, Written]]:
        found: list[tuple[str | int, Written]] = []
        start = self._skip(at.span.start + 1)
        while start < at.span.end - 1:
            key, key_span = len(found), None
            if self._text[at.span.start] == "{":
                key, end = _next_value(self._text, start)
                key_span, start = Span(start, end), self._skip(end)
            _, end = _next_value(self._text, start)
            found.append((key, self._written(Span(start, end), key_span)))
            start = self._skip(end)
        return found

    def _written(self, span: Span, key: Span | None) -> Written:
        first = self._text[span.start : span.start + 1]
        return Written(span, key, {"{": "flow", "[": "flow", '"': "quoted"}.get(first, "plain"))

    def _skip(self, offset: int) -> int:
        match = _BETWEEN_VALUES.match(self._text, offset)
        return match.end() if match else offset
