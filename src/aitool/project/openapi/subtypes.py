"""Polymorphic schemas: parents, their children, and the discriminator that tells them apart.

JSON Schema has no inheritance. A parent does not allow for its children's fields, children overlap
in a `oneOf`, and a `oneOf` of children that refer back to their parent never ends.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

from aitool.documents import Node
from aitool.documents.scalars import as_text
from aitool.project.openapi.references import References
from aitool.schema.walk import Schema
from aitool.spelling import same_letters

UNIONS = ("oneOf", "anyOf")
FIRST_NAME = "x-original-name"
"""The name of a schema that had to be renamed. A discriminator still uses that name."""
_OWN_VALUE = ("x-discriminator-value", "x-ms-discriminator-value")


class Subtype(NamedTuple):
    node: Node
    name: str
    """Empty for a branch that is written in place."""
    selector: Schema
    """The keywords that tie it to its values of the discriminator."""


class Hierarchy:
    """The inheritance among the schemas of one document."""

    def __init__(self, references: References) -> None:
        self._references = references
        self._lineages: dict[int, list[Node]] = {}
        self._parents: dict[int, bool] = {}
        self._mappings: dict[int, dict[str, Node]] = {}

    def is_parent(self, node: Node) -> bool:
        """Whether `node` has a discriminator and no union, or a union of its own children."""
        if not (branches := self._branches(node)):
            return bool(_property_name(node))
        if id(node.value) not in self._parents:
            above = (part for branch in branches for part in self._lineage(branch))
            self._parents[id(node.value)] = any(part.value is node.value for part in above)
        return self._parents[id(node.value)]

    def is_member(self, node: Node) -> bool:
        """Whether `node` is a parent, or inherits from one."""
        return any(map(self.is_parent, self._lineage(node)))

    def is_alias(self, node: Node) -> bool:
        """Whether `node` adds nothing to the one schema that it refers to."""
        has_more = not node.mapping.keys().isdisjoint(("properties", "discriminator", *UNIONS))
        if has_more or len(list(node["allOf"])) > 1 or node.mapping.keys() & _OWN_VALUE:
            return False
        mapped = (target for part in self._lineage(node) for target in self._mapping(part).values())
        return all(target.value is not node.value for target in mapped)

    def descendants(self, node: Node) -> list[Node]:
        """List the named schemas that inherit from `node`, if it is a member."""
        return self._below.get(id(node.value), []) if self.is_member(node) else []

    def of_union(self, node: Node) -> list[Subtype]:
        """List what a `oneOf` or `anyOf` stands for. Empty if it is not polymorphic."""
        if not (branches := self._branches(node)):
            return []
        if not (_property_name(node) or any(map(self.is_member, branches))):
            return []
        below = [child for branch in branches for child in self.descendants(branch)]
        return self._subtypes(node, [*branches, *below, *self._mapping(node).values()])

    def of_member(self, node: Node) -> list[Subtype]:
        """List what a reference to a member stands for: its descendants, and itself."""
        return self._subtypes(node, [*self.descendants(node), *self._mapping(node).values(), node])

    def _subtypes(self, owner: Node, listed: list[Node]) -> list[Subtype]:
        nodes = _distinct(listed)
        related = _distinct(part for node in (owner, *nodes) for part in self._lineage(node))
        field = next(filter(None, map(_property_name, related)), "")
        if not field:
            return [Subtype(node, _name(node), {}) for node in nodes]
        mapped: defaultdict[int, list[str]] = defaultdict(list)
        for part in related:
            for value, target in (
                self._mapping(part).items() if _property_name(part) == field else ()
            ):
                mapped[id(target.value)].append(value)
        tags = [self._tag(node, field, mapped, owner) for node in nodes]
        known = list({repr(value): value for tag in tags for value in tag.values}.values())
        found = []
        for node, tag in zip(nodes, tags, strict=True):
            selector: Schema = {}
            if "object" in str(node["type"].value or "object"):
                if (schema := tag.schema(known, bool(mapped) and len(nodes) > 1)) is None:
                    continue
                # The server needs it even where a generator marks it as read-only.
                schema |= {"readOnly": False} if tag.is_read_only else {}
                selector = {"properties": {field: schema}}
                selector |= {} if tag.is_declared else {"required": [field]}
            found.append(Subtype(node, _name(node), selector))
        return found or [Subtype(node, _name(node), {}) for node in nodes]

    def _tag(self, node: Node, field: str, mapped: dict[int, list[str]], owner: Node) -> "_Tag":
        lineage = self._lineage(node)
        declared = [
            part
            for holder in (*lineage, owner)
            for part in self._lineage(holder["properties"][field])
            if part.exists
        ]
        lists = [[p["const"].value] if p["const"].exists else p["enum"].value for p in declared]
        choices = min((c for c in lists if isinstance(c, list) and c), key=len, default=[])
        texts = [*mapped.get(id(node.value), ())]
        texts += (as_text(node[key].value) for key in _OWN_VALUE if node[key].exists)
        if not texts and any(_property_name(part) not in ("", field) for part in lineage):
            # A second discriminator divides one subtype of the first.
            texts = next((mapped[id(p.value)] for p in lineage if id(p.value) in mapped), [])
        is_stated = bool(texts)
        texts = texts or list(filter(None, [_name(node)]))
        values: list[Any] = texts
        if choices:
            values = [c for c in choices if as_text(c) in texts]
            values = values or [
                c for c in choices if any(same_letters(as_text(c), t) for t in texts)
            ]
            values, is_stated = (choices, True) if len(choices) == 1 else (values, is_stated)
        elif any(part["type"].value in ("integer", "number", "boolean") for part in declared):
            values = [value for text in texts for value in _as_scalar(text)]
        words = next((text for part in declared if (text := part["description"].text)), "")
        is_read_only = any(part["readOnly"].value is True for part in declared)
        return _Tag(
            values, is_stated and bool(values), choices, bool(declared), is_read_only, words
        )

    def _lineage(self, node: Node) -> list[Node]:
        """List `node` and all that it includes with `$ref` and `allOf`, nearest first."""
        if "allOf" not in node.mapping and "$ref" not in node.mapping:
            return [node]
        if id(node.value) not in self._lineages:
            self._lineages[id(node.value)] = self._references.parts(node, ("allOf",))
        return self._lineages[id(node.value)]

    def _branches(self, node: Node) -> list[Node]:
        if not (keyword := union_keyword(node)):
            return []
        return [self._references.resolve(branch) for branch in node[keyword]]

    def _mapping(self, node: Node) -> dict[str, Node]:
        """Resolve a discriminator's targets, each of which is a schema's name or a reference."""
        if "discriminator" not in node.mapping:
            return {}
        if id(node.value) not in self._mappings:
            found = self._mappings[id(node.value)] = {}
            for value, written in node["discriminator"]["mapping"].items():
                named = (section[written.text] for section in self._sections)
                target = next((n for n in named if n.exists), self._references.named_by(written))
                if target is not None and (target := self._references.resolve(target)).mapping:
                    found[value] = target
        return self._mappings[id(node.value)]

    @property
    def _sections(self) -> tuple[Node, Node]:
        root = self._references.root
        return root["components"]["schemas"], root["definitions"]

    @cached_property
    def _below(self) -> dict[int, list[Node]]:
        below = defaultdict(list)
        named = (self._references.resolve(n) for s in self._sections for _, n in s.items())
        for node in _distinct(named):
            for part in self._lineage(node)[1:]:
                below[id(part.value)].append(node)
        return dict(below)


class _Tag(NamedTuple):
    """What a document says about the discriminator of one subtype."""

    values: list[Any]
    is_stated: bool
    """False if `values` is only a guess from the schema's name."""
    choices: list[Any]
    is_declared: bool
    is_read_only: bool
    description: str

    def schema(self, known: list[Any], has_mapping: bool) -> Schema | None:
        """Build the discriminator's schema. Returns None if no value is left for this subtype."""
        if self.is_stated or (has_mapping and self.values and not self.choices):
            return {"enum": self.values}
        others = [value for value in known if value not in self.values]
        if self.choices:
            left = [value for value in self.choices if value not in others]
            return {"enum": left} if left else None
        # Without a mapping, generators omit the names that the server really uses, such as `cat`
        # for `Cat`. So a value is refused only if it is another subtype's.
        schema: Schema = {} if self.is_declared else {"type": "string"}
        schema |= {"not": {"enum": others}} if others else {}
        if self.values:
            hint = f"The kind of object, such as {', '.join(map(as_text, known[:20]))}."
            schema |= {"description": f"{self.description} {hint}".strip(), "examples": self.values}
        return schema


def union_keyword(node: Node) -> str:
    written = node.mapping
    for key in UNIONS:
        if key in written and isinstance(written[key], list) and written[key]:
            return key
    return ""


def _property_name(node: Node) -> str:
    """Return the name of the discriminator. Swagger 2.0 writes it as a string."""
    if "discriminator" not in node.mapping:
        return ""
    return node["discriminator"].text or node["discriminator"]["propertyName"].text


def _name(node: Node) -> str:
    if isinstance(node.key, int) or not node.exists:
        return ""
    return node[FIRST_NAME].text or node.key or node.document.path.stem


def _as_scalar(text: str) -> list[Any]:
    return [json.loads(text)] if re.fullmatch(r"true|false|0|-?[1-9][0-9]{0,17}", text) else []


def _distinct(nodes: Iterable[Node]) -> list[Node]:
    return list({id(node.value): node for node in nodes}.values())
