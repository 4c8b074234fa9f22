"""Parses YAML as js-yaml does, from the C parser's events, in one pass with no recursion.

The C parser implements YAML 1.1. Characters that it would misread are masked with private-use
ones, which keeps every offset, and are restored in the scalars.
"""

import gc
import re
from array import array
from collections.abc import Callable, Iterator, MutableSequence
from typing import Any

from _ruamel_yaml import CParser
from ruamel.yaml import events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from aitool import lazy
from aitool.documents import limits, yaml_errors
from aitool.documents.scalars import MAY_BE_TYPED, as_text, plain_value
from aitool.documents.source import DocumentError, Place, Source, Span, Written

_CORE = "tag:yaml.org,2002:"
_TYPED_TAGS = {_CORE + name for name in ("int", "float", "bool", "null")}
_UNTYPED = ("str", "binary", "timestamp", "map", "seq", "set", "omap", "pairs")
_OTHER_TAGS = {"!", *(_CORE + name for name in _UNTYPED)}
_OPENING = (events.MappingStartEvent, events.SequenceStartEvent)
_CLOSING = (events.MappingEndEvent, events.SequenceEndEvent)
_STYLES = ("plain", "quoted", "literal", "block", "flow", "alias")
_PLAIN, _QUOTED, _LITERAL, _BLOCK, _FLOW, _ALIAS = range(len(_STYLES))
_OF_SCALAR = {"": _PLAIN, "'": _QUOTED, '"': _QUOTED, "|": _LITERAL, ">": _LITERAL}
_MASKED = "\x85\u2028\u2029:?\t\\"
_MASKS = "".join(chr(0x10FF00 + index) for index in range(len(_MASKED)))
_MASK = str.maketrans(_MASKED, _MASKS)
_UNMASK = str.maketrans(_MASKS, _MASKED)
_MASKED_PAIR = lazy.regex(f"{_MASKS[-1]}u(....){_MASKS[-1]}u(....)")
_NOT_LINE_BREAKS = lazy.regex("[\x85\u2028\u2029]")
_INSIDE_WORD = r"""(?<=[^\s"'\]}\[{,])[:?](?![\s,\[\]{}]|$)|(?<=[^\s"'\[{,])\?"""
# An error of the C parser, and the valid text that may have caused it.
_FALSE_ERRORS = (
    ("unexpected ':'", _INSIDE_WORD),
    ("expected ',' or", _INSIDE_WORD),
    ("tab character where an indentation", r"(?<=[|>+-]\n) +\t|(?<=[|>+-]\r\n) +\t"),
    ("invalid Unicode character escape", r"(?i)(?<!\\)\\ud[89ab]\w\w\\ud[c-f]\w\w"),
)
_TABS_ON_EMPTY_LINE = lazy.regex(r"(?m)^[ \t]*\t(?=[ \t]*(?:#|\r?$))")

Mark = tuple[int, int, int]
"""Where a value starts and ends, and the index of its style in `_STYLES`."""
Marks = MutableSequence[int]
"""Several marks, end to end in an array. The parser's events are thirty times as large."""


class _PlainValues(dict[str, Any]):
    """Unquoted scalars by their text. Most repeat, and so are parsed and stored once."""

    def __missing__(self, text: str) -> Any:
        value = self[text] = plain_value(text) if text[:1] in MAY_BE_TYPED else text
        return value


class YamlReader:
    """Reads one document. Errors that do not stop parsing are collected in `problems`."""

    def __init__(self, text: str, place: Callable[[Span], Place]) -> None:
        self._text = text
        self._place = place
        self.layout = YamlLayout(text)
        self.problems: list[DocumentError] = []

    def read(self) -> Any:
        text = mask_line_breaks(self._text)
        collecting = gc.isenabled()
        gc.disable()  # Nothing built here is garbage, and collecting doubles the time.
        try:
            while True:
                try:
                    return self._read_stream(text)
                except MarkedYAMLError as error:
                    parser_error = f"{error.context or ''} {error.problem}".strip()
                    before, text = text, mask_false_error(text, parser_error)
                    if text == before:
                        raise self._syntax_error(error, parser_error) from None
                except ReaderError as error:
                    raise self._control_character(text, error.position) from None
        finally:
            if collecting:
                gc.enable()

    def _read_stream(self, text: str) -> Any:
        self.layout = YamlLayout(self._text)
        self.problems = []
        next_event = CParser(text).get_event
        next_event()
        if type(next_event()) is events.StreamEndEvent:
            return None
        data = self._read_value(iter(next_event, None), masked=text != self._text)
        next_event()
        if type(second := next_event()) is events.DocumentStartEvent:
            cause = "a second YAML document starts here, and `s` allows only one"
            help = "remove the `---`, and merge or move what follows it"
            self.problems.append(self._error("second-document", _mark(second), cause, help))
        return data

    def _read_value(self, stream: Iterator[Any], masked: bool) -> Any:
        # This is the hot loop of every command, so it uses local variables only.
        scalar_event, plain, entries = events.ScalarEvent, _PlainValues(), self.layout.entries
        values: list[Any] = []
        marks: list[int] = []
        open_collections: list[tuple[list[Any], list[int], int, Any]] = []
        anchors: dict[str, tuple[Any, int] | None] = {}
        count, most = 0, limits.MAX_VALUES
        for event in stream:
            kind = type(event)
            if kind is scalar_event:
                value, style = event.value, event.style
                if masked:
                    value = unmask(value, style)
                if event.ctag is not None:
                    value = self._tagged(event, value)
                elif not style:
                    value = plain[value]
                if event.anchor is not None:
                    anchors[event.anchor] = (value, 1)
                marks += (event.start_mark.index, event.end_mark.index, _OF_SCALAR[style])
                count += 1
            elif kind in _OPENING:
                if len(open_collections) >= limits.MAX_DEPTH:
                    raise self._error("over-limit", _mark(event), limits.TOO_DEEP, limits.ADVICE)
                if event.ctag is not None:
                    self._tagged(event, "")
                if event.anchor is not None:
                    anchors[event.anchor] = None
                open_collections.append((values, marks, count, event))
                values, marks = [], []
                continue
            elif kind in _CLOSING:
                value = self._mapping(values, marks) if kind is _CLOSING[0] else values
                entries[id(value)] = (value, values, array("i", marks))
                closing, inner = event, marks
                values, marks, count_before, event = open_collections.pop()
                if event.flow_style:
                    marks += (event.start_mark.index, closing.end_mark.index, _FLOW)
                else:  # It ends before any comments that follow it.
                    marks += (event.start_mark.index, inner[-2], _BLOCK)
                count += 1
                if event.anchor is not None:
                    anchors[event.anchor] = (value, count - count_before)
            else:
                value, size = self._aliased(event, anchors)
                marks += _mark(event, _ALIAS)
                count += size
            if count > most:
                raise self._error("over-limit", _mark(event), limits.TOO_MANY, limits.ADVICE)
            if not open_collections:
                break
            values.append(value)
        self.layout.top = _mark_at(marks, 0)
        if anchors and (excess := limits.excess(value)):
            raise self._error("over-limit", _mark(event), excess, limits.ADVICE)
        return value

    def _mapping(self, values: list[Any], marks: Marks) -> dict[str, Any]:
        mapping = {}
        pairs = iter(values)
        for key in pairs:
            mapping[key if type(key) is str else as_text(key)] = next(pairs)
        if len(mapping) * 2 != len(values):
            self._report_duplicates(values, marks)
        if "<<" in mapping:
            return self._merged(mapping, _mark_at(marks, values[::2].index("<<") * 2))
        return mapping

    def _report_duplicates(self, values: list[Any], marks: Marks) -> None:
        first: dict[str, Mark] = {}
        for index in range(0, len(values), 2):
            key, mark = as_text(values[index]), _mark_at(marks, index)
            if first.setdefault(key, mark) is mark:
                continue
            earlier = self._place(Span(*first[key][:2]))
            line, _ = earlier.source.position(earlier.span.start)
            cause = f"`{key}` is already a key of this mapping, on line {line}"
            help = "remove or rename one of them; `s` rejects duplicate keys"
            self.problems.append(self._error("duplicate-key", mark, cause, help))

    def _merged(self, mapping: dict[str, Any], mark: Mark) -> dict[str, Any]:
        if mark[2] != _PLAIN:
            return mapping
        merged = mapping.pop("<<")
        bases = merged if isinstance(merged, list) else [merged]
        if not all(isinstance(base, dict) for base in bases):
            cause, help = "`<<` can only merge mappings", "write `<<: *anchor`"
            raise self._error("syntax", mark, cause, help)
        result: dict[str, Any] = {}
        for base in bases:
            result.update({key: value for key, value in base.items() if key not in result})
        result.update(mapping)
        self.layout.bases[id(result)] = bases
        return result

    def _tagged(self, event: Any, text: str) -> Any:
        if event.tag in _TYPED_TAGS:
            return plain_value(text)
        if event.tag not in _OTHER_TAGS:
            cause = "a value that starts with `!` is read as a tag, and this one is unknown"
            raise self._error("syntax", _mark(event), cause, "put the value in quotes")
        return text

    def _aliased(self, event: Any, anchors: dict[str, tuple[Any, int] | None]) -> tuple[Any, int]:
        if event.anchor not in anchors:
            cause = "a value that starts with `*` is read as an alias, and this one has no anchor"
            raise self._error(
                "syntax", _mark(event), cause, "put it in quotes, or define the anchor above"
            )
        if (target := anchors[event.anchor]) is None:
            cause = "this alias is inside its own anchor, so the value is infinite"
            raise self._error("syntax", _mark(event), cause, "use `$ref` for a recursive schema")
        return target

    def _error(self, kind: str, mark: Mark, cause: str, help: str) -> DocumentError:
        return DocumentError(kind, self._place(Span(*mark[:2])), cause, help)

    def _syntax_error(self, error: Any, parser_error: str) -> DocumentError:
        mark = (
            error.context_mark if yaml_errors.starts_earlier(parser_error) else error.problem_mark
        )
        offset = min(mark.index, len(self._text.rstrip()))
        parsed = Source(self._place(Span(0, 0)).source.path, self._text)
        number, _ = parsed.position(offset)
        above = parsed.line(number - 1) if number > 1 else ""
        if "mapping values" in parser_error and yaml_errors.is_broken_key(above):
            number -= 1
            offset = parsed.line_span(number).end - len(above.lstrip(" -"))
        cause, help = yaml_errors.explain(parser_error, parsed.line(number))
        return DocumentError("syntax", self._place(Span(offset, offset + 1)), cause, help)

    def _control_character(self, text: str, byte_offset: int) -> DocumentError:
        offset = len(text.encode("utf-8")[:byte_offset].decode("utf-8", "ignore"))
        cause = f"the control character U+{ord(text[offset]):04X} is not allowed in YAML"
        help = "remove it, and save the file as UTF-8"
        return DocumentError("syntax", self._place(Span(offset, offset + 1)), cause, help)


def _mark(event: Any, style: int = _PLAIN) -> Mark:
    return event.start_mark.index, event.end_mark.index, style


def _mark_at(marks: Marks, index: int) -> Mark:
    start, end, style = marks[index * 3 : index * 3 + 3]
    return start, end, style


class YamlLayout:
    """Finds the positions of values in the marks that the reader kept."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.top: Mark = (0, 0, _PLAIN)
        self.entries: dict[int, tuple[Any, list[Any], Marks]] = {}
        """By id: a collection, its keys and values in turn, and their marks."""
        self.bases: dict[int, list[dict[str, Any]]] = {}
        """By id: what `<<` merged into a mapping."""
        self._key_indexes: dict[int, dict[str, int]] = {}

    def root(self) -> Written:
        return self._written(self.top, None)

    def child(self, container: Any, at: Written, key: str | int) -> Written | None:
        _, values, marks = self.entries[id(container)]
        if isinstance(key, int):
            return self._written(_mark_at(marks, key), None)
        if (indexes := self._key_indexes.get(id(container))) is None:
            indexes = {as_text(values[index]): index for index in range(0, len(values), 2)}
            self._key_indexes[id(container)] = indexes
        if (index := indexes.get(key)) is None:
            owners = (base for base in self.bases.get(id(container), ()) if key in base)
            return next((self.child(base, at, key) for base in owners), None)
        return self._written(_mark_at(marks, index + 1), Span(*_mark_at(marks, index)[:2]))

    def _written(self, mark: Mark, key: Span | None) -> Written:
        start, end, style = mark
        while end > start and self._text[end - 1] in " \t\r\n":
            end -= 1
        return Written(Span(start, end), key, _STYLES[style])


def mask_line_breaks(text: str) -> str:
    """Mask the three characters that are line breaks in YAML 1.1 but not in 1.2."""
    if not any(character in text for character in _MASKED[:3]):
        return text
    return _NOT_LINE_BREAKS.sub(_mask, text)


def mask_false_error(text: str, parser_error: str) -> str:
    """Mask the text that js-yaml accepts but that may have caused `parser_error`."""
    for words, pattern in _FALSE_ERRORS:
        if words in parser_error:
            return re.sub(pattern, _mask, text)
    if "violates indentation" in parser_error or "cannot start any token" in parser_error:
        return _TABS_ON_EMPTY_LINE.sub(lambda match: " " * len(match[0]), text)
    return text


def unmask(scalar: str, style: str) -> str:
    if scalar.isascii():
        return scalar
    if style == '"':
        scalar = _MASKED_PAIR.sub(lambda m: bytes.fromhex(m[1] + m[2]).decode("utf-16-be"), scalar)
    return scalar.translate(_UNMASK)


def _mask(match: re.Match[str]) -> str:
    return match[0].translate(_MASK)
