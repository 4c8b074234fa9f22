"""Converts schemas of any OpenAPI version to valid JSON Schema 2020-12."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from threading import RLock

from aitool.documents import Node
from aitool.names import NamePool
from aitool.project.openapi.keywords import or_null, own_keywords
from aitool.project.openapi.references import References, is_reference, target_name
from aitool.project.openapi.subtypes import Hierarchy, Subtype, union_keyword
from aitool.schema.patterns import usable_pattern
from aitool.schema.walk import DEFS, HOLDS_LIST, HOLDS_MAP, HOLDS_SCHEMA, Schema

_HOLDERS = (HOLDS_SCHEMA | HOLDS_LIST | HOLDS_MAP) - {"$defs", "additionalItems"}
_STRUCTURAL = _HOLDERS | {"required"}
_NOTES = ("title", "description", "deprecated", "readOnly", "writeOnly")
_LOCK = RLock()  # Definitions are converted on first use, from any thread.


class Schemas(Mapping[str, Schema]):
    """Converts schemas. As a mapping, it gives their definitions, converted on first use.

    Convert all arguments before any response. A request cannot require a `readOnly` field,
    nor a response a `writeOnly` one, so a definition with such a field is copied for responses.

    A schema in a hierarchy has two definitions: `Pet` is any of its subtypes, and `PetFields` is
    what its children inherit.
    """

    def __init__(self, references: References) -> None:
        self._references = references
        self._hierarchy = Hierarchy(references)
        self._names: dict[tuple[int, bool, bool], str] = {}
        self._labels = NamePool()
        self._sources: dict[str, tuple[Node, bool, bool]] = {}
        self._converted: dict[str, Schema] = {}
        self._users: defaultdict[str, set[str]] = defaultdict(set)
        self._one_way: set[str] = set()
        self._pending: list[str] = []
        self._has_replies = False

    def __getitem__(self, name: str) -> Schema:
        if name not in self._converted:
            with _LOCK:
                self._converted[name] = self._definition(name, *self._sources[name])
        return self._converted[name]

    def __iter__(self) -> Iterator[str]:
        self._convert_pending()
        return iter(self._sources)

    def __len__(self) -> int:
        self._convert_pending()
        return len(self._sources)

    def __bool__(self) -> bool:
        return bool(self._sources)

    def convert(self, node: Node) -> Schema:
        """Convert the schema of an argument. A broken reference allows any value."""
        return self._convert(node, False, "")

    def convert_reply(self, node: Node) -> Schema:
        if not self._has_replies:
            self._has_replies = True
            self._convert_pending()
            pending = list(self._one_way)
            for name in pending:
                pending += self._users[name] - self._one_way
                self._one_way |= self._users[name]
        return self._convert(node, True, "")

    def _convert_pending(self) -> None:
        with _LOCK:
            while self._pending:
                self[self._pending.pop()]

    def _definition(self, name: str, node: Node, is_reply: bool, is_base: bool) -> Schema:
        hierarchy = self._hierarchy
        if is_base:
            return self._convert(node, is_reply, name, True, not hierarchy.is_parent(node))
        if not hierarchy.is_member(node) or hierarchy.is_alias(node):
            return self._convert(node, is_reply, name)
        if union_keyword(node):
            return self._convert(node, is_reply, name, inherits=True)
        subtypes = [self._subtype(s, is_reply, name) for s in hierarchy.of_member(node)]
        schema = subtypes[0] if len(subtypes) == 1 else {"type": "object", "anyOf": subtypes}
        schema |= {k: v for k, v in own_keywords(node.mapping).items() if k in _NOTES}
        return or_null(schema) if _is_nullable(node.mapping) else schema

    def _subtype(self, subtype: Subtype, is_reply: bool, owner: str) -> Schema:
        node, name, selector = subtype
        if name:
            fields = {"$ref": DEFS + self._define(node, is_reply, owner, inherits=True)}
        else:
            fields = self._convert(node, is_reply, owner, self._hierarchy.is_member(node))
        if is_reply:
            selector = {key: value for key, value in selector.items() if key != "required"}
        return {**selector, "allOf": [fields]} if selector else fields

    def _convert(
        self, node: Node, is_reply: bool, owner: str, inherits: bool = False, unites: bool = True
    ) -> Schema:
        """With `inherits`, a parent in `allOf` means its own fields. `unites` keeps the union."""
        if node.value is False:
            return {"not": {}}
        written = node.mapping
        schema = own_keywords(written)
        if not _STRUCTURAL.isdisjoint(written):
            self._add_structure(schema, node, is_reply, owner, inherits, unites)
        if is_reference(written) and self._references.resolve(node).exists:
            target = self._references.target(node)
            if len(target.mapping) == 1:
                target = self._references.resolve(target)  # Skip a chain of bare references.
            reference = {"$ref": DEFS + self._define(target, is_reply, owner, inherits)}
            if _STRUCTURAL.isdisjoint(schema):
                schema |= reference
            else:
                schema["allOf"] = [reference, *schema.get("allOf", ())]
        return or_null(schema) if _is_nullable(written) else schema

    def _add_structure(
        self, schema: Schema, node: Node, is_reply: bool, owner: str, inherits: bool, unites: bool
    ) -> None:
        """Add the schemas inside `node`, and the fields that it requires."""
        subtypes = self._hierarchy.of_union(node)
        if subtypes and unites:
            schema["anyOf"] = [self._subtype(subtype, is_reply, owner) for subtype in subtypes]
        for keyword, value in node.mapping.items():
            if keyword not in _HOLDERS or (subtypes and keyword == union_keyword(node)):
                continue
            if inherits and value is False and keyword.endswith("Properties"):
                continue  # It would forbid the fields of the parent, or of the children.
            inner = node[keyword]
            if keyword in HOLDS_MAP and isinstance(value, dict):
                entries = {name: self._convert(s, is_reply, owner) for name, s in inner.items()}
                is_patterns = keyword == "patternProperties"
                schema[keyword] = _by_usable_pattern(entries) if is_patterns else entries
            elif keyword in HOLDS_SCHEMA and isinstance(value, dict | bool):
                keep = isinstance(value, bool) and keyword.endswith("Properties")
                schema[keyword] = value if keep else self._convert(inner, is_reply, owner)
            elif keyword not in HOLDS_MAP and isinstance(value, list) and value:
                is_part = inherits and keyword == "allOf"
                items = [self._convert(item, is_reply, owner, is_part) for item in inner]
                if keyword in HOLDS_LIST or keyword == "items":
                    schema["prefixItems" if keyword == "items" else keyword] = items
        if required := self._required(node, is_reply, owner):
            schema["required"] = required

    def _define(self, target: Node, is_reply: bool, owner: str, inherits: bool) -> str:
        is_base = inherits and self._hierarchy.is_member(target)
        name = self._names.get((id(target.value), False, is_base))
        if name is None or (is_reply and name in self._one_way):
            key = (id(target.value), is_reply, is_base)
            if key not in self._names:
                suffix = ("Fields" if is_base else "") + ("Reply" if name else "")
                self._names[key] = self._labels.claim(target_name(target, suffix))
                self._sources[self._names[key]] = (target, is_reply, is_base)
                self._pending.append(self._names[key])
            name = self._names[key]
        if not is_reply:
            self._users[name].add(owner)
        return name

    def _required(self, node: Node, is_reply: bool, owner: str) -> list[str]:
        listed = node.mapping.get("required")
        names = [n for n in listed if isinstance(n, str)] if isinstance(listed, list) else []
        if "properties" not in node.mapping:
            return list(dict.fromkeys(names))
        properties = node["properties"]
        # `required: true` on the field itself is invalid, but its meaning is clear.
        for name, inner in properties.mapping.items():
            if isinstance(inner, dict) and inner.get("required") is True:
                names.append(name)
        required = []
        for name in dict.fromkeys(names):
            flags = self._references.resolve(properties[name]).mapping | properties[name].mapping
            if not is_reply and True in (flags.get("readOnly"), flags.get("writeOnly")):
                self._one_way.add(owner)
            if flags.get("writeOnly" if is_reply else "readOnly") is not True:
                required.append(name)
        return required


def _is_nullable(written: Schema) -> bool:
    return written.get("nullable", written.get("x-nullable")) is True


def _by_usable_pattern(entries: dict[str, Schema]) -> dict[str, Schema]:
    """Replace an invalid pattern with one that accepts any key."""
    usable = {usable_pattern(pattern): schema for pattern, schema in entries.items()}
    return {pattern or "": {} if pattern is None else s for pattern, s in usable.items()}
