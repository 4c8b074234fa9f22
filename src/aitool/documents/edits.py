"""Edits a file by position, so that its other comments, quotes and line endings are kept.

Each function returns None where it cannot make the change safely: in text that a placeholder
produced, behind an alias, or on a value that carries an anchor or a tag. No edit removes a comment,
because that may be a value that lacks its quotes.
"""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from aitool import lazy
from aitool.documents.document import Node
from aitool.documents.source import Source, Span
from aitool.documents.writing import block, inline, inline_like

_COMMENT = lazy.regex(r"\s#")
_COMMENT_FOLLOWS = lazy.regex(r"\s*#")


class Edit(NamedTuple):
    source: Source
    span: Span
    text: str


def apply(source: Source, edits: Iterable[Edit]) -> str:
    """Return the new content of the file. An edit that overlaps an earlier one is skipped."""
    pieces, done = [source.bom], 0
    for _, span, text in sorted(edits, key=lambda edit: edit.span):
        if span.start >= done:
            pieces += [source.text[done : span.start], text]
            done = span.end
    return "".join(pieces) + source.text[done:]


def replace_value(node: Node, value: Any) -> Edit | None:
    """Replace a scalar or a flow collection, keeping the style of quotes."""
    if not _is_editable(node) or node.written.style in ("block", "literal"):
        return None
    if node.written.style == "flow" and _COMMENT.search(node.place.text):
        return None
    return _replace(node, node.written.span, value)


def rename_key(node: Node, name: str) -> Edit | None:
    if node.parent is None or not _is_reachable(node) or node.written.key is None:
        return None
    return None if name in node.parent.mapping else _replace(node, node.written.key, name)


def add_entry(mapping: Node, key: str, value: Any) -> Edit | None:
    """Add `key: value` at the end of a mapping, or under a key that has no value yet."""
    if key in mapping.mapping or not isinstance(mapping.value, dict | None):
        return None
    return _add(mapping, {key: value})


def add_item(sequence: Node, value: Any) -> Edit | None:
    """Add `value` at the end of a list, or under a key that has no value yet."""
    return _add(sequence, [value]) if isinstance(sequence.value, list | None) else None


def add_yaml(collection: Node, text: str) -> Edit | None:
    """Add unindented block YAML, comments and placeholders included, to a block collection."""
    if not _is_reachable(collection):
        return None
    source, place = collection.document.source, collection.place
    if collection.written.style == "block":
        indent = _entry_column(collection)
    elif place.text == "" and collection.written.key:
        indent = source.position(collection.key_place.span.start)[1] + 1
    else:
        return None
    end = source.line_span(source.position(place.span.end)[0]).end
    lines = (" " * indent + line if line else "" for line in text.removesuffix("\n").split("\n"))
    return Edit(source, Span(end, end), "".join(source.newline + line for line in lines))


def remove(node: Node) -> Edit | None:
    """Remove an entry or an item that has siblings, with its lines if nothing else is on them."""
    parent = node.parent
    if parent is None or not _is_editable(node) or len(parent.value) < 2:
        return None
    source = node.document.source
    start, end = node.key_place.span.start, node.place.span.end
    if re.search(r"(?:^|\s)&\S|\{\{|\s#", source.text[start:end]):
        return None
    keys = list(parent.value) if isinstance(parent.value, dict) else range(len(parent.value))
    index = keys.index(node.key)  # type: ignore[arg-type]
    if parent.written.style == "block":
        first, last = source.position(start)[0], source.position(end)[0]
        lead = source.text[source.line_starts[first - 1] : start].strip()
        if lead == ("-" if isinstance(node.key, int) else ""):
            rest = source.text[end : source.line_span(last).end]
            if rest.strip():  # The comment stays, on a line of its own.
                indent = len(source.line(first)) - len(source.line(first).lstrip())
                comment = end + len(rest) - len(rest.lstrip())
                return Edit(source, Span(source.line_starts[first - 1] + indent, comment), "")
            after = source.line_starts[last] if last < len(source.line_starts) else len(source.text)
            return Edit(source, Span(source.line_starts[first - 1], after), "")
    if index + 1 < len(keys):
        span = Span(start, parent[keys[index + 1]].key_place.span.start)
        gap = source.text[end : span.end]
    else:
        span = Span(parent[keys[index - 1]].place.span.end, end)
        gap = source.text[span.start : start]
    return Edit(source, span, "") if gap.strip() in ("", ",") else None


def is_blank(node: Node) -> bool:
    """Whether nothing is written after a key: no `null`, and no comment either."""
    source, span = node.place
    return span.start == span.end and not _COMMENT_FOLLOWS.match(source.text, span.end)


def _add(collection: Node, addition: dict[str, Any] | list[Any]) -> Edit | None:
    if not _is_reachable(collection):
        return None
    if collection.written.style != "flow":
        return add_yaml(collection, block(addition)) or replace_value(collection, addition)
    source, span = collection.document.source, collection.place.span
    text = inline(addition, quoted=collection.document.is_json)[1:-1]
    if not collection.value:
        return Edit(source, Span(span.end - 1, span.end - 1), text)
    last = collection.children()[-1]
    if not _is_reachable(last):
        return None
    first_line = source.position(span.start)[0]
    line, column = source.position(last.key_place.span.start)
    gap = " " if line == first_line else source.newline + source.line(line)[: column - 1]
    end = last.place.span.end
    return Edit(source, Span(end, end), "," + (" " if gap.strip() else gap) + text)


def _entry_column(collection: Node) -> int:
    """Return the indentation of the keys or dashes of a block collection."""
    source, place = collection.document.source, collection.place
    properties = re.match(r"(?:[&!]\S*\s+(?:#.*\s+)*)*", place.text)
    return source.position(place.span.start + (properties.end() if properties else 0))[1] - 1


def _replace(node: Node, span: Span, value: Any) -> Edit | None:
    document = node.document
    place = document.place(span)
    old = place.text
    if old != document.text[span.start : span.end]:
        return None
    text = inline_like(value, old, is_json=document.is_json)
    return Edit(place.source, place.span, text if old else " " + text)


def _is_editable(node: Node) -> bool:
    """Whether an edit is safe. It is not if an alias may share the value."""
    owners = (node, node.parent) if node.parent and isinstance(node.key, int) else (node,)
    return _is_reachable(node) and not any(map(_has_anchor_or_tag, owners))


def _has_anchor_or_tag(node: Node) -> bool:
    return node.document.text.startswith(("&", "!"), node.written.span.start)


def _is_reachable(node: Node) -> bool:
    """Whether the node is written where its path says, and not behind an alias or a merge."""
    if not node.exists or node.written.style == "alias":
        return False
    if node.parent is None:
        return True
    outer, inner = node.parent.written.span, node.written.span
    return outer.start <= inner.start <= outer.end and _is_reachable(node.parent)
