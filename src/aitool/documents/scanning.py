"""Finds the values of YAML or JSON text, and the keys above them, even if it does not parse."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from aitool import lazy
from aitool.documents.source import Source, Span

QUOTED = r""""(?:[^"\\\r\n]|\\.)*+"|'(?:[^'\r\n]|'')*+'"""
_LEAD = lazy.regex(r"\s*+(?:-(?:\s++|$))*+")
_NAME = rf"(?:{QUOTED}|[\w$/<][\w$/<>{{}}.*+@-]*+)"
_KEY = lazy.regex(rf"(?:&[\w-]+ +)?({_NAME})\s*(?::(?=\s|$)|：)\s*")
_FLOW_KEY = lazy.regex(rf"({QUOTED}|[\w$/<][\w$/<.+-]*+(?!:\S))\s*[:：]\s*")
_FLOW_VALUE = lazy.regex(rf"(?:{QUOTED})?(?:\$\{{[^{{}}]*\}}|\{{\{{[^{{}}]*\}}\}}|[^,\[\]{{}}])*+")
_BEFORE_COMMENT = lazy.regex(rf"(?:{QUOTED})?.*?(?=\s#|$)")
_OPENING = lazy.regex(r"(?:&[\w-]+\s+)?(?=\[|\{(?!\{))")
_NO_VALUE = lazy.regex(r"(?:&[\w-]+|---|[|>][+-]?\d?)\s*(?=#|$)")
_DEEPEST = 200


class Entry:
    """A key of a mapping, or an item of a list, which has no key."""

    __slots__ = ("column", "fields", "has_text", "key", "parent")

    def __init__(self, key: str, parent: "Entry | None", column: int = -1) -> None:
        self.key = key
        self.parent = parent
        self.column = column
        self.has_text = False
        """A scalar starts on its line, so the lines below it continue that scalar."""
        self.fields: dict[str, str] = parent.fields if parent and key == "schema" else {}
        """The scalars directly inside it, by key. A parameter and its `schema` share them."""

    def lineage(self) -> Iterator["Entry"]:
        """Yield this entry and then those around it."""
        entry: Entry | None = self
        while entry:
            yield entry
            entry = entry.parent

    @property
    def keys(self) -> list[str]:
        return [entry.key for entry in self.lineage() if entry.key][::-1]


class Value(NamedTuple):
    """Text on one line that is neither a key nor punctuation."""

    span: Span
    entry: Entry
    is_loose: bool = False
    """It is a comment, or stands where a key was expected."""


def values_on(source: Source, numbers: Iterable[int], margin: int) -> dict[int, list[Value]]:
    """Find the values on these lines, given the keys up to `margin` lines away from them."""
    runs: list[list[int]] = []
    for number in sorted(set(numbers)):
        if not runs or number - runs[-1][-1] > 2 * margin:
            runs.append([])
        runs[-1].append(number)
    return {n: found for run in runs for n, found in _ValueScan(source, run, margin).values.items()}


class _ValueScan:
    def __init__(self, source: Source, wanted: list[int], margin: int) -> None:
        self.values: dict[int, list[Value]] = {number: [] for number in wanted}
        self._text = source.text
        self._open = [Entry("", None)]
        self._brackets: list[tuple[Entry, str]] = []
        self._in_flow = self._open[0]
        starts = source.line_starts
        number, last = max(wanted[0] - margin, 1), min(wanted[-1] + margin, len(starts))
        stops = [*wanted, last]
        while number <= last:
            self._found = self.values.get(number)
            start, end = source.line_span(number)
            before = self._open[-1]
            self._read_line(start, end)
            entry = self._open[-1]
            number += 1
            opens_block = entry is not before and entry.key not in ("", "schema")
            if opens_block and not (entry.has_text or self._brackets or self._found):
                # What is nested under a key says nothing about the values outside it.
                stop = stops[min(bisect_left(stops, number), len(wanted))]
                limit = source.line_span(stop).end
                if block := _block_under(entry.column).match(self._text, end, limit):
                    number = bisect_left(starts, block.end()) + 1

    def _read_line(self, start: int, end: int) -> None:
        line = self._text[start:end]
        if not (content := line.lstrip()):
            return
        indent, last = len(line) - len(content), self._open[-1]
        if content[0] == "#":
            self._add(start + indent, end, last, is_loose=True)
            return
        if self._brackets and (indent > last.column or content[0] in "]}"):
            self._read_flow(start + indent, end)
            return
        self._brackets.clear()
        if last.has_text and indent > last.column:
            self._add(start + indent, end, last)
            if not _KEY.match(content.lstrip("- ")):
                return
        column = _end_of(_LEAD, line, 0, len(line))
        if is_item := column > indent:
            # A dash may be in the same column as its key.
            while self._open[-1].column >= indent + bool(self._open[-1].key):
                self._open.pop()
            self._enter("", indent)
        if key := _KEY.match(line, column):
            self._enter(key[1].strip("\"'"), column)
            column = key.end()
        elif not is_item and indent <= last.column:
            self._add(start + indent, end, last, is_loose=True)
            return
        self._read_value(start + column, end, is_on_its_line=is_item or bool(key))

    def _enter(self, key: str, column: int) -> None:
        while key and self._open[-1].column >= column:
            self._open.pop()
        del self._open[_DEEPEST:]
        self._open.append(Entry(key, self._open[-1], column))

    def _read_value(self, start: int, end: int, is_on_its_line: bool) -> None:
        entry = self._open[-1]
        if opening := _OPENING.match(self._text, start, end):
            self._in_flow = entry
            self._read_flow(opening.end(), end)
            return
        if mark := _NO_VALUE.match(self._text, start, end):
            entry.has_text, comment = mark[0][0] in "|>", mark.end()
            if mark[0][0] == "&":  # It may be a value that lacks its quotes.
                comment = start
        elif self._text.startswith("#", start, end) or start == end:
            comment = start
        else:
            comment = _end_of(_BEFORE_COMMENT, self._text, start, end)
            entry.has_text = is_on_its_line
            self._add(start, comment, entry)
        self._add(comment, end, entry, is_loose=True)

    def _read_flow(self, at: int, end: int) -> None:
        text = self._text
        while at < end:
            character, entry = text[at], self._in_flow
            if character.isspace():
                at += 1
            elif character == "#" or not (self._brackets or character in "[{"):
                self._add(at, end, entry, is_loose=True)
                return
            elif character in "[{" and not text.startswith("{{", at):
                if len(self._brackets) < _DEEPEST:
                    self._in_flow = Entry("", entry) if self._is_in("[") else entry
                    self._brackets.append((self._in_flow, character))
                at += 1
            elif character in "]},":
                self._in_flow = self._brackets[-1][0]
                if character != ",":
                    self._brackets.pop()
                at += 1
            elif self._brackets and (key := _FLOW_KEY.match(text, at, end)):
                is_expected = entry is self._brackets[-1][0]  # If not, a comma is missing.
                self._in_flow = Entry(key[1].strip("\"'"), entry if is_expected else entry.parent)
                at = key.end()
            else:
                stop = max(_end_of(_FLOW_VALUE, text, at, end), at + 1)
                has_no_key = self._is_in("{") and entry is self._brackets[-1][0]
                self._add(at, stop, entry, is_loose=has_no_key)
                at = stop

    def _is_in(self, bracket: str) -> bool:
        return bool(self._brackets) and self._brackets[-1][1] == bracket

    def _add(self, start: int, end: int, entry: Entry, is_loose: bool = False) -> None:
        written = self._text[start:end]
        if text := written.strip():
            start += len(written) - len(written.lstrip())
            if self._found is not None:
                self._found.append(Value(Span(start, start + len(text)), entry, is_loose))
            if entry.parent and not is_loose:
                entry.parent.fields.setdefault(entry.key, text.strip("\"',"))


@lru_cache(maxsize=_DEEPEST)
def _block_under(column: int) -> re.Pattern[str]:
    """Match the entries under a key in this column, if an entry outside them follows."""
    entry = rf" *(?:- |{_NAME}:(?:\s|$))"
    inside = rf" {{{column}}}(?: |- )"
    lines = rf"(?:(?:{inside}[^\r\n]*+)?\r?\n)++"
    return re.compile(rf"\r?\n(?={inside})(?={entry}){lines}(?!{inside})(?={entry})")


def _end_of(pattern: re.Pattern[str], text: str, start: int, end: int) -> int:
    match = pattern.match(text, start, end)
    return match.end() if match else end
