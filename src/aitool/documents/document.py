"""A parsed file, and nodes that know where in the file their values are."""

import gc
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

from aitool import lazy
from aitool.documents.json_reader import JsonReader
from aitool.documents.scalars import is_date
from aitool.documents.source import DocumentError, Layout, Place, Source, Span, Written, read_source

KeyPath = tuple[str | int, ...]

_LOOKS_LIKE_JSON = lazy.regex(r'\s*\{\s*"')
_LARGE = 500_000
"""Characters of text from which a garbage collection frees more than it costs."""
_DERIVED = Written(Span(0, 0), None, "derived")
"""The position of data that was derived from a document, and so is not in the file."""


class Rendering(Protocol):
    """The text that a template produced, with a mapping back to the template."""

    @property
    def text(self) -> str: ...

    def to_source(self, span: Span) -> Span: ...


class Document:
    """A parsed file. `problems` lists errors that `s` rejects but that do not stop parsing."""

    def __init__(self, source: Source, rendering: Rendering | None, as_json: bool) -> None:
        self.source = source
        self.rendering = rendering
        self.is_json = as_json
        self.text = rendering.text if rendering else source.text
        if as_json:
            reader: Any = JsonReader(self.text, self.place)
        else:
            from aitool.documents.yaml_reader import YamlReader  # JSON does not need this import.

            reader = YamlReader(self.text, self.place)
        self.data: Any = reader.read()
        self.problems: list[DocumentError] = reader.problems
        self.layout: Layout = reader.layout
        self.root = Node(self, None, "", self.data)

    @property
    def path(self) -> Path:
        return self.source.path

    def place(self, span: Span) -> Place:
        """Map a span of the parsed text to its place in the file."""
        return Place(self.source, self.rendering.to_source(span) if self.rendering else span)


class Node:
    """A value and its place. Indexing never fails: a missing key gives the value None."""

    __slots__ = ("_written", "document", "exists", "key", "parent", "value")

    def __init__(
        self,
        document: Document,
        parent: "Node | None",
        key: str | int,
        value: Any,
        exists: bool = True,
    ) -> None:
        self.document = document
        self.parent = parent
        self.key = key
        self.value = value
        self.exists = exists
        self._written: Written | None = None

    def __getitem__(self, key: str | int) -> "Node":
        value = self.value
        if isinstance(value, dict) and key in value:
            return Node(self.document, self, key, value[key])
        if isinstance(value, list) and isinstance(key, int) and 0 <= key < len(value):
            return Node(self.document, self, key, value[key])
        return Node(self.document, self, key, None, exists=False)

    def __iter__(self) -> Iterator["Node"]:
        """Yield the items of a list, or nothing for any other value."""
        if isinstance(self.value, list):
            for index, item in enumerate(self.value):
                yield Node(self.document, self, index, item)

    def children(self) -> "list[Node]":
        """List the items of a list, or the values of a mapping."""
        return [*self, *(child for _, child in self.items())]

    def items(self) -> Iterator[tuple[str, "Node"]]:
        """Yield the entries of a mapping, or nothing for any other value."""
        for key, value in self.mapping.items():
            yield key, Node(self.document, self, key, value)

    def at(self, path: KeyPath) -> "Node":
        node = self
        for key in path:
            node = node[key]
        return node

    def walk(self) -> Iterator["Node"]:
        """Yield this node and its descendants, in file order."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            if isinstance(node.value, list):
                pending += reversed([*node])
            elif isinstance(node.value, dict):
                pending += reversed([child for _, child in node.items()])

    @property
    def mapping(self) -> dict[str, Any]:
        """The value if it is a mapping, else an empty one."""
        return self.value if isinstance(self.value, dict) else {}

    @property
    def text(self) -> str:
        """The value if it is a string, else an empty one."""
        return self.value if isinstance(self.value, str) else ""

    @property
    def path(self) -> KeyPath:
        return () if self.parent is None else (*self.parent.path, self.key)

    @property
    def written(self) -> Written:
        """Its span and style in the parsed text. A missing value is at its parent's key."""
        if self._written is None:
            layout = self.document.layout
            if self.parent is None:
                self._written = layout.root() if self.value is self.document.data else _DERIVED
            else:
                outer = self.parent.written
                is_written = self.exists and outer.style != _DERIVED.style
                found = layout.child(self.parent.value, outer, self.key) if is_written else None
                self._written = found or Written(outer.key or outer.span, None, outer.style)
        return self._written

    @property
    def place(self) -> Place:
        """Where the value is written."""
        return self.document.place(self.written.span)

    @property
    def key_place(self) -> Place:
        """Where its key is written, or the value if it has no key."""
        return self.document.place(self.written.key or self.written.span)

    @property
    def is_date(self) -> bool:
        """Whether `s` reads this text as a date."""
        return is_date(self.text) and self.written.style == "plain"


def parse(source: Source, rendering: Rendering | None = None) -> Document:
    """Parse YAML or JSON. Raises DocumentError if the text cannot be parsed."""
    if source.path.suffix.lower() == ".json":
        return Document(source, rendering, as_json=True)
    if _LOOKS_LIKE_JSON.match(source.text):
        try:
            return Document(source, rendering, as_json=True)
        except DocumentError:
            pass  # YAML's flow style starts the same way.
    return Document(source, rendering, as_json=False)


def read(path: Path) -> Document:
    """Read and parse a file. YAML must be UTF-8, because `s` reads nothing else."""
    return parse(read_source(path, as_json=path.suffix.lower() not in (".yaml", ".yml")))


def free_documents(characters: int) -> None:
    """Free unused documents of this size now, before more are read. Their nodes form cycles."""
    if characters > _LARGE:
        gc.collect()
