"""Finds and fills a package's `{{ }}` placeholders as `s init` does: before parsing the YAML.

The result maps positions back to the template, so that errors point at the user's file.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from aitool import lazy
from aitool.documents import Document, DocumentError, Source, Span, parse
from aitool.documents.limits import ADVICE, MAX_BYTES
from aitool.documents.scalars import as_text
from aitool.documents.writing import inline
from aitool.model import Unknown
from aitool.project import expressions
from aitool.project.parameters import Parameters

_TAG = lazy.regex(r"\{\{([^{}]*+(?:(?:\{(?!\{)|\}(?!\}))[^{}]*+)*+)\}\}|<%([^%<]*+)%>")
_KEYWORD = lazy.regex(r"(else\s+if|if|each|set)\s|(else|/if|/each)$")
_SAFE_ANYWHERE = lazy.regex(r"\w[\w./-]*")
_MARKER = lazy.regex(r"aitool0value(\d+)x")


class Tag(NamedTuple):
    span: Span
    keyword: str
    """`if`, `else if`, `else`, `/if`, `each`, `/each`, `set`, `script`, or empty for a value."""
    expression: str


def tags(text: str) -> Iterator[Tag]:
    for match in _TAG.finditer(text):
        span = Span(*match.span())
        if match[1] is None:
            prints = match[2].startswith(("=", "-"))
            yield Tag(span, "" if prints else "script", match[2].lstrip("=-").strip())
            continue
        inside = match[1].strip().lstrip("@#").strip()
        if keyword := _KEYWORD.match(inside):
            yield Tag(span, " ".join(keyword[0].split()), inside[keyword.end() :].strip())
        else:
            yield Tag(span, "", inside)


class Fill(NamedTuple):
    """The text that replaces `span`."""

    span: Span
    text: str
    names: tuple[str, ...] = ()
    """The parameters that it depends on."""
    unknown: Unknown | None = None
    """Set when the real value is unknown, and `text` is only a substitute."""


class Rendered:
    """A filled-in template. `fills` are sorted; `base` is an earlier pass over the same file."""

    def __init__(self, original: str, fills: list[Fill], base: "Rendered | None" = None) -> None:
        self._fills = fills
        self._base = base
        self._starts: list[int] = []
        self._ends: list[int] = []
        pieces, done, length = [], 0, 0
        for fill in fills:
            pieces += [original[done : fill.span.start], fill.text]
            self._starts.append(length + fill.span.start - done)
            length = self._starts[-1] + len(fill.text)
            self._ends.append(length)
            done = fill.span.end
        self.text = "".join(pieces) + original[done:]
        self.doubtful: list[tuple[Span, Unknown]] = []
        """Conditional blocks that were kept because their condition is unknown."""

    def to_source(self, span: Span) -> Span:
        span = self._to_original(span)
        return self._base.to_source(span) if self._base else span

    def fills_in(self, span: Span) -> list[Fill]:
        """List the placeholders that overlap or touch `span`."""
        if self._base:
            return self._base.fills_in(self._to_original(span))
        found = self._fills[
            bisect_left(self._ends, span.start) : bisect_right(self._starts, span.end)
        ]
        start, _ = self._to_original(span)
        blocks = (Fill(s, "", unknown=why) for s, why in self.doubtful if s.start <= start < s.end)
        return [*found, *blocks]

    def _to_original(self, span: Span) -> Span:
        start = self._back(span.start, bisect_right(self._starts, span.start) - 1, 0)
        end = self._back(span.end, bisect_left(self._starts, span.end) - 1, 1)
        return Span(start, max(start, end))

    def _back(self, offset: int, index: int, side: int) -> int:
        if index < 0:
            return offset
        if offset < self._ends[index]:
            return self._fills[index].span[side]
        return self._fills[index].span.end + offset - self._ends[index]


def render(source: Source, parameters: Parameters) -> Rendered | None:
    """Fill in the placeholders, or return None if there are none. User input stays text."""
    if "{{" not in source.text and "<%" not in source.text:
        return None
    renderer = _Renderer(source, parameters)
    rendered = renderer.render()
    if not renderer.deferred:
        return rendered
    return _with_deferred(parse(source, rendered), rendered, renderer.deferred)


@dataclass
class _Block:
    opening: Tag
    outer_shown: bool
    settled: bool = False
    unknown: Unknown | None = None


class _Renderer:
    def __init__(self, source: Source, parameters: Parameters) -> None:
        self._source = source
        self._parameters = parameters
        self._blocks: list[_Block] = []
        self._doubtful: list[tuple[Span, Unknown]] = []
        self._shown = True
        self.deferred: list[Any] = []

    def render(self) -> Rendered:
        fills: list[Fill] = []
        length = 0
        for tag in tags(self._source.text):
            start = tag.span.start if self._shown else fills.pop().span.start
            if tag.keyword or not self._shown:
                self._follow(tag)
                fills.append(Fill(Span(start, tag.span.end), ""))
            else:
                fills.append(self._fill(tag))
            if (length := length + len(fills[-1].text)) > MAX_BYTES:
                cause = f"the placeholders add up to more than {MAX_BYTES >> 20} MB"
                raise DocumentError("over-limit", self._source.place(*tag.span), cause, ADVICE)
        if self._blocks:
            opening = self._blocks[-1].opening
            raise self._unbalanced(opening, f"add {{{{/{opening.keyword}}}}} where it ends")
        rendered = Rendered(self._source.text, fills)
        rendered.doubtful = self._doubtful
        return rendered

    def _follow(self, tag: Tag) -> None:
        if tag.keyword in ("if", "each"):
            self._blocks.append(_Block(tag, self._shown))
        elif tag.keyword in ("", "set", "script"):
            return
        elif not self._blocks:
            raise self._unbalanced(tag, "remove it, or open a block above it")
        block = self._blocks[-1]
        if tag.keyword.startswith("/"):
            self._blocks.pop()
            self._shown = block.outer_shown
            if block.unknown:
                self._doubtful.append((Span(block.opening.span.start, tag.span.end), block.unknown))
        elif block.settled or not block.outer_shown:
            self._shown = False
        else:
            condition = tag.keyword == "else" or self._evaluate(tag)
            if isinstance(condition, Unknown):
                block.unknown = condition
            self._shown = block.settled = expressions.is_truthy(condition)

    def _fill(self, tag: Tag) -> Fill:
        names = tuple(expressions.names_in(tag.expression))
        value = self._evaluate(tag)
        if isinstance(value, Unknown):
            return Fill(tag.span, "_".join(names) or "unknown", names, value)
        text = as_text(value)
        if self._parameters.needs_quoting(names, value) and not (
            isinstance(value, str) and _SAFE_ANYWHERE.fullmatch(text)
        ):
            text = f"aitool0value{len(self.deferred)}x"
            self.deferred.append(value)
        return Fill(tag.span, text, names)

    def _evaluate(self, tag: Tag) -> Any:
        if tag.keyword == "each":
            return expressions.JAVASCRIPT
        return expressions.evaluate(tag.expression, self._parameters)

    def _unbalanced(self, tag: Tag, help: str) -> DocumentError:
        cause = f"this {{{{{tag.keyword}}}}} is unmatched"
        return DocumentError("syntax", self._source.place(*tag.span), cause, help)


def _with_deferred(document: Document, rendered: Rendered, values: list[Any]) -> Rendered:
    """Put in the values that were deferred until after parsing, with the quotes they need."""

    def real(text: str) -> str:
        if whole := _MARKER.fullmatch(text):
            return inline(values[int(whole[1])], quoted=True)
        return inline(_MARKER.sub(lambda m: as_text(values[int(m[1])]), text), quoted=True)

    fills = {}
    for node in document.root.walk():
        if isinstance(node.key, str) and _MARKER.search(node.key) and node.written.key:
            fills[node.written.key] = real(node.key)
        if _MARKER.search(node.text) and node.written.style != "alias":
            span = node.written.span
            anchor = re.match(r"(?:[&!]\S*\s+)*", rendered.text[span.start : span.end])
            fills[span] = (anchor[0] if anchor else "") + real(node.text)
    return Rendered(rendered.text, [Fill(*fill) for fill in sorted(fills.items())], rendered)
