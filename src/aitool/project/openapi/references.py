"""Resolves `$ref`s within a file and to other files of the project. Nothing is downloaded."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from urllib.parse import unquote, urljoin

from aitool import lazy
from aitool.documents import Document, DocumentError, Node, read
from aitool.spelling import closest

_REMOTE = lazy.regex(r"[A-Za-z][A-Za-z0-9+.-]+:|//|\\\\")
_TEXT_OR_NONE = (str, type(None))
MAX_PARTS = 200
"""The most nodes that `References.parts` returns."""
_MAX_COMPARISONS = 8_000
"""The most name comparisons spent on suggestions in one document."""


class References:
    """The references of one document. `root` is what `#` means: in a toolset, `schema`."""

    def __init__(self, root: Node, project_root: Path) -> None:
        self.root = root
        self._project_root = project_root
        self._files: dict[Path, Node | DocumentError] = {}
        self._targets: dict[tuple[Document, str], Node] = {}
        self._errors: dict[int, DocumentError] = {}
        self._ends: dict[int, Node | DocumentError] = {}
        self._anchors: dict[Document, dict[str, Node]] = {}
        self._identities: dict[Document, dict[str, Node]] = {}
        self._comparisons = 0

    @property
    def other_documents(self) -> list[Document]:
        """The files that references have led to so far."""
        return [node.document for node in self._files.values() if isinstance(node, Node)]

    def target(self, holder: Node) -> Node:
        """Follow `holder["$ref"]` one step. Raises DocumentError if it cannot be resolved."""
        key = (holder.document, holder.value["$ref"])
        if key not in self._targets:
            if id(holder.value) in self._errors:
                raise self._errors[id(holder.value)].with_traceback(None)
            try:
                self._targets[key] = self._find(holder["$ref"])
            except DocumentError as error:
                self._errors[id(holder.value)] = error
                raise
        return self._targets[key]

    def resolve(self, node: Node) -> Node:
        """Follow a chain of references to its end. A broken chain gives a missing node."""
        if not is_reference(node.value):
            return node
        end = self._end(node)
        return end if isinstance(end, Node) else node["$ref"]["target"]

    def require(self, node: Node) -> Node:
        """Like `resolve`, but a broken chain raises DocumentError."""
        if not is_reference(node.value):
            return node
        if isinstance(end := self._end(node), DocumentError):
            raise end.with_traceback(None)
        return end

    def named_by(self, reference: Node) -> Node | None:
        """Resolve a reference that is not under a `$ref` key. Returns None if it is broken."""
        try:
            return self._find(reference)
        except DocumentError:
            return None

    def parts(
        self,
        node: Node,
        through: Sequence[str] = ("allOf", "anyOf", "oneOf"),
        also: Callable[[Node], Iterable[Node]] = lambda part: (),
    ) -> list[Node]:
        """List `node` and the mappings that it reaches by `$ref` and the keywords in `through`.

        Each is listed once, nearest first, up to `MAX_PARTS`. A keyword may hold one schema or a
        list. `also` returns further neighbours of a part. A broken reference adds nothing.
        """
        parts, seen = [node], {id(node.value)}
        for part in parts:
            near = [self.resolve(part), *also(part)]
            for key in through:
                if key in part.mapping:
                    near += part[key] if isinstance(part.value[key], list) else [part[key]]
            for other in near:
                if len(parts) == MAX_PARTS:
                    return parts
                if other.mapping and id(other.value) not in seen:
                    seen.add(id(other.value))
                    parts.append(other)
        return parts

    def _end(self, node: Node) -> Node | DocumentError:
        if known := self._ends.get(id(node.value)):
            return known
        chain: set[int] = set()
        end: Node | DocumentError = node
        while isinstance(end, Node) and is_reference(end.value):
            if id(end.value) in self._ends:
                end = self._ends[id(end.value)]
            elif id(end.value) in chain:
                end = _dangling(end["$ref"], "it is circular", "point it to a definition")
            else:
                chain.add(id(end.value))
                try:
                    end = self.target(end)
                except DocumentError as error:
                    end = error
        self._ends.update(dict.fromkeys(chain, end))
        return end

    def _find(self, reference: Node) -> Node:
        if not reference.text.strip():
            cause = "`$ref` is empty; without quotes, `#` starts a comment"
            help = "put the reference in quotes"
            raise DocumentError("dangling-reference", reference.key_place, cause, help)
        file, _, pointer = reference.text.partition("#")
        node = self._identified(reference, file) or self._file(reference, file)
        if pointer and not pointer.startswith("/"):
            return self._anchored(reference, node, pointer)
        for key in pointer_keys(pointer):
            is_index = isinstance(node.value, list) and key.isdecimal() and len(key) < 9
            if not (child := node[int(key) if is_index else key]).exists:
                raise _dangling(reference, f"there is no `{key}`", self._advice(node, key))
            node = child
        return node

    def _advice(self, parent: Node, key: str) -> str:
        self._comparisons += len(parent.mapping)
        if self._comparisons < _MAX_COMPARISONS and (meant := closest(key, parent.mapping)):
            return f"did you mean `{meant}`?"
        if parent is self.root and key in ("definitions", "schema"):
            return "a shared schema is at `#/components/schemas/NAME`"
        return "define it, or correct the reference"

    def _anchored(self, reference: Node, root: Node, name: str) -> Node:
        if root.document not in self._anchors:
            anchored = (node for node in root.walk() if "$anchor" in node.mapping)
            self._anchors[root.document] = {node["$anchor"].text: node for node in anchored}
        if name not in self._anchors[root.document]:
            raise _dangling(reference, "it is not a JSON pointer", "start it with `#/`")
        return self._anchors[root.document][name]

    def _identified(self, reference: Node, name: str) -> Node | None:
        """Find the schema of the same file that has the `$id` `name`."""
        if not name:
            return None
        if (document := reference.document) not in self._identities:
            nodes = document.root.walk() if "$id" in document.text else ()
            self._identities[document] = {_base_uri(n): n for n in nodes if n["$id"].text}
        known = self._identities[document]
        return known.get(_joined(_base_uri(reference), name)) if known else None

    def _file(self, reference: Node, name: str) -> Node:
        if _REMOTE.match(name):
            cause = "this is a remote reference, and aitool does not download them"
            help = "copy its target into the project"
            raise DocumentError("remote-reference", reference.place, cause, help)
        own = reference.document
        if not name:
            return self.root if own is self.root.document else own.root
        path = Path(os.path.realpath(own.path.parent / unquote(name).replace("\0", "")))
        if path == Path(os.path.realpath(self.root.document.path)):
            return self.root
        if path not in self._files:
            if not path.is_relative_to(os.path.realpath(self._project_root)):
                raise _dangling(reference, "the file is outside the project", "move it inside")
            if not os.path.isfile(path):
                help = "give a path from this file, or start with `#/` for a place in it"
                raise _dangling(reference, "there is no such file", help)
            try:
                self._files[path] = read(path).root
            except DocumentError as error:
                self._files[path] = error
        if isinstance(found := self._files[path], DocumentError):
            raise found.with_traceback(None)
        return found


def is_reference(value: object) -> bool:
    """Whether `value` has a `$ref`. It may be empty: YAML reads an unquoted `#` as a comment."""
    return isinstance(value, dict) and "$ref" in value and isinstance(value["$ref"], _TEXT_OR_NONE)


def _base_uri(node: Node | None) -> str:
    return "" if node is None else _joined(_base_uri(node.parent), node["$id"].text.rstrip("#"))


def _joined(base: str, reference: str) -> str:
    try:
        return urljoin(base, reference)
    except ValueError:
        return reference


def pointer_keys(pointer: str) -> list[str]:
    return [p.replace("~1", "/").replace("~0", "~") for p in unquote(pointer).split("/")[1:]]


def _dangling(reference: Node, why: str, help: str) -> DocumentError:
    cause = f"`{reference.text}` cannot be resolved: {why}"
    return DocumentError("dangling-reference", reference.place, cause, help)


def target_name(target: Node, suffix: str = "") -> str:
    """Name what a reference points to, in a form that is valid in `$defs` and `components`."""
    written = str(target.key) or target.document.path.stem
    return re.sub(r"[^A-Za-z0-9_.-]", "_", written) + suffix
