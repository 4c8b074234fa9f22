"""Bundles operations, and everything that they refer to in any file, into one document."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from aitool.documents import Node
from aitool.names import NamePool
from aitool.project.openapi.api import Api, Operation
from aitool.project.openapi.references import is_reference, target_name
from aitool.project.openapi.structure import CHILDREN, SECTIONS, VERBS, children
from aitool.project.openapi.subtypes import FIRST_NAME, Hierarchy

Data = dict[str, Any]

_SECTION_OF = {kind: section for section, kind in SECTIONS.items()}
# Keys that a caller does not need, or whose content is copied when a reference reaches it.
_LEFT_OUT = {
    "document": set(CHILDREN["document"]),
    "path": {*VERBS, *(verb.upper() for verb in VERBS), "additionalOperations", "$ref"},
    "operation": {"callbacks"},
    "response": {"links"},
    "schema": {"$defs", "definitions", "$id", "$anchor", "$schema"},
}
_STAND_INS: dict[str, Data] = {"schema": {}, "example": {}, "response": {"description": ""}}


def bundle(api: Api, operations: Iterable[Operation], broken: list[str] | None = None) -> Data:
    """Build the document, with shared parts in `components`. Check the inputs first.

    A broken reference in a response or an example is dropped, and added to `broken`.
    """
    return _Bundler(api, [] if broken is None else broken).document(operations)


class _Bundler:
    def __init__(self, api: Api, broken: list[str]) -> None:
        self._api = api
        self._broken = broken
        self._hierarchy = Hierarchy(api.references)
        self._components: dict[str, Data] = {}
        self._names: dict[tuple[int, str], str] = {}
        self._labels: defaultdict[str, NamePool] = defaultdict(NamePool)
        self._pending: list[tuple[Node, str, str]] = []

    def document(self, operations: Iterable[Operation]) -> Data:
        paths: Data = {}
        for operation in operations:
            if operation.route not in paths:
                paths[operation.route] = self._copy(operation.path_item, "path")
            item, key = paths[operation.route], operation.verb.lower()
            if key not in VERBS:
                item, key = item.setdefault("additionalOperations", {}), operation.verb
            item[key] = self._copy(operation.node, "operation")
        for node, kind, name in self._pending:
            copy = self._copy(node, kind)
            self._components.setdefault(_SECTION_OF[kind], {})[name] = copy
            if kind == "schema":
                for child in self._hierarchy.descendants(node):  # Nothing need refer to them.
                    self._share(child, kind)
                if node.key and name != node.key and self._hierarchy.is_member(node):
                    copy.setdefault(FIRST_NAME, node.key)
        for name, scheme in self._api.security_schemes.items():
            schemes = self._components.setdefault("securitySchemes", {})
            schemes[name] = self._api.references.require(scheme).value
        top: Data = self._copy(self._api.root, "document") | {"paths": paths}
        return top | {"components": self._components} if self._components else top

    def _copy(self, node: Node, kind: str) -> Any:
        is_broken = is_reference(node.value) and not self._api.resolve(node).exists
        if is_broken and kind in _STAND_INS:
            self._broken.append(node["$ref"].text)
            return dict(_STAND_INS[kind])
        is_shared = kind == "schema" or (self._api.version != "2.0" and kind in _SECTION_OF)
        if not is_shared and kind != "path":
            node = self._api.references.require(node)
        if kind == "schema" and isinstance(node.value, list):  # Older drafts list `items`.
            return [self._copy(item, kind) for item in node]
        if not isinstance(node.value, dict):
            return node.value
        copy = dict(node.value)
        for key in _LEFT_OUT[kind].intersection(copy) if kind in _LEFT_OUT else ():
            del copy[key]
        parts = children(node, kind)
        if self._api.version == "2.0" and kind in ("parameter", "header"):
            parts += children(node, "schema")  # It is its own schema.
        for child, inner in parts:
            holder = child.parent
            if holder is node:
                if child.key in copy:
                    copy[str(child.key)] = self._copy(child, inner)
            elif holder and holder.key in copy:
                if copy[key := str(holder.key)] is holder.value:
                    copy[key] = holder.value.copy()
                copy[key][child.key] = self._copy(child, inner)
        if is_reference(copy):
            self._api.references.require(node)
            copy["$ref"] = self._share(self._api.references.target(node), kind)
        if (
            kind == "schema"
            and "discriminator" in copy
            and node["discriminator"]["mapping"].mapping
        ):
            mapping = {k: self._mapped(v) for k, v in node["discriminator"]["mapping"].items()}
            copy["discriminator"] = copy["discriminator"] | {"mapping": mapping}
        return copy

    def _mapped(self, choice: Node) -> Any:
        """Rewrite a discriminator's target, which is a reference or a schema name."""
        named = self._api.root["components"]["schemas"][choice.text]
        target = named if named.exists else self._api.references.named_by(choice)
        return self._share(target, "schema") if target else choice.value

    def _share(self, target: Node, kind: str) -> str:
        if (key := (id(target.value), kind)) not in self._names:
            name = self._names[key] = self._labels[kind].claim(target_name(target))
            self._pending.append((target, kind, name))
        return f"#/components/{_SECTION_OF[kind]}/{self._names[key]}"
