"""The structure of an OpenAPI or Swagger document: which kind of object belongs where."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from aitool.documents import DocumentError, Node
from aitool.project.openapi.references import References, is_reference
from aitool.schema.walk import HOLDS_LIST, HOLDS_MAP, HOLDS_SCHEMA

Shape = Literal["one", "list", "map"]

VERBS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
SECTIONS = {
    "schemas": "schema",
    "responses": "response",
    "parameters": "parameter",
    "examples": "example",
    "requestBodies": "request body",
    "headers": "header",
    "securitySchemes": "security scheme",
    "links": "link",
    "callbacks": "callback",
    "pathItems": "path",
    "mediaTypes": "media type",
}
"""The kind that each section of `components` holds."""

_CONTENT: dict[str, tuple[Shape, str]] = {"content": ("map", "media type")}
_VALUE: dict[str, tuple[Shape, str]] = {"schema": ("one", "schema"), "examples": ("map", "example")}
CHILDREN: dict[str, dict[str, tuple[Shape, str]]] = {
    "document": {
        "paths": ("map", "path"),
        "webhooks": ("map", "path"),
        "components": ("one", "components"),
        "definitions": ("map", "schema"),
        "parameters": ("map", "parameter"),
        "responses": ("map", "response"),
        "securityDefinitions": ("map", "security scheme"),
    },
    "components": {section: ("map", kind) for section, kind in SECTIONS.items()},
    "path": {
        **dict.fromkeys(VERBS, ("one", "operation")),
        "additionalOperations": ("map", "operation"),
        "parameters": ("list", "parameter"),
    },
    "operation": {
        "parameters": ("list", "parameter"),
        "requestBody": ("one", "request body"),
        "responses": ("map", "response"),
        "callbacks": ("map", "callback"),
    },
    "parameter": _VALUE | _CONTENT,
    "header": _VALUE | _CONTENT,
    "request body": _CONTENT,
    "media type": _VALUE | {"itemSchema": ("one", "schema"), "encoding": ("map", "encoding")},
    "encoding": {"headers": ("map", "header")},
    "response": {
        **_CONTENT,
        "schema": ("one", "schema"),
        "headers": ("map", "header"),
        "links": ("map", "link"),
    },
    "schema": {
        **dict.fromkeys(HOLDS_SCHEMA, ("one", "schema")),
        **dict.fromkeys(HOLDS_LIST, ("list", "schema")),
        **dict.fromkeys((*HOLDS_MAP, "definitions"), ("map", "schema")),
    },
    **{kind: {} for kind in ("example", "link", "security scheme", "callback")},
}
_KEYS = {kind: frozenset(table) for kind, table in CHILDREN.items()}
_TAKE_EXTENSIONS = {("document", "paths"), ("operation", "responses")}


def children(node: Node, kind: str) -> list[tuple[Node, str]]:
    """List the objects directly inside `node`, valid or not, each with its kind."""
    if kind == "callback" and not is_reference(node.value):
        return [(item, "path") for key, item in node.items() if not key.startswith("x-")]
    found = []
    table, document = CHILDREN[kind], node.document
    for key, value in node.mapping.items():
        if key not in table:
            continue
        shape, inner = table[key]
        child = Node(document, node, key, value)
        if shape == "one":
            found.append((child, inner))
        elif shape == "list":
            for item in child:
                found.append((item, inner))
        elif isinstance(value, dict):
            takes_all = (kind, key) not in _TAKE_EXTENSIONS
            for name, entry in value.items():
                if takes_all or not name.startswith("x-"):
                    found.append((Node(document, child, name, entry), inner))
    return found


class Parts:
    """All objects reachable from `starts`, in any file, each listed once."""

    def __init__(self, starts: Iterable[tuple[Node, str]], references: References) -> None:
        self.by_kind: defaultdict[str, list[Node]] = defaultdict(list)
        self.broken: list[tuple[Node, DocumentError]] = []
        """Each reference that cannot be resolved, or points to the wrong kind of object."""
        self._references = references
        self._fitting: set[tuple[int, str]] = set()
        self._seen: dict[str, set[int]] = {kind: set() for kind in CHILDREN}
        pending = list(starts)
        for node, kind in pending:
            if isinstance(value := node.value, dict):
                if id(value) in (seen := self._seen[kind]):
                    continue
                seen.add(id(value))
                if not _KEYS[kind].isdisjoint(value) or kind == "callback":
                    pending += children(node, kind)
                if "$ref" in value and is_reference(value) and (target := self._follow(node, kind)):
                    pending.append((target, kind))
            self.by_kind[kind].append(node)

    def is_sound(self, node: Node, kind: str) -> bool:
        """Whether this walk has shown that `node` leads to no broken reference."""
        return not self.broken and id(node.value) in self._seen[kind]

    def _follow(self, holder: Node, kind: str) -> Node | None:
        try:
            target = self._references.target(holder)
            if (id(target), kind) not in self._fitting:
                _check_kind(holder["$ref"], target, kind)
                self._fitting.add((id(target), kind))
            if is_reference(target.value):
                self._references.require(holder)
            return target
        except DocumentError as error:
            self.broken.append((holder, error))
            return None


def _check_kind(reference: Node, target: Node, kind: str) -> None:
    section = target.parent
    found = None
    if section and section.parent and section.parent.key == "components":
        is_top = section.parent.parent is not None and "openapi" in section.parent.parent.mapping
        found = SECTIONS.get(str(section.key)) if is_top else None
    elif section and section.parent and "swagger" in section.parent.mapping:
        found = CHILDREN["document"].get(str(section.key), (None, None))[1]
    elif section and section.key == "parameters" and isinstance(target.key, int):
        found = "parameter"
    if not isinstance(target.value, dict | bool):
        cause = f"`{reference.text}` refers to a plain value, but a {kind} is expected"
    elif found and found != kind:
        cause = f"`{reference.text}` refers to a {found}, but a {kind} is expected"
    else:
        return
    help = "put it under `schema:`" if found == "schema" else f"refer to a {kind}"
    raise DocumentError("dangling-reference", reference.place, cause, help)
