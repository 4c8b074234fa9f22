"""What the schemas of a value say about it, across `$ref`, `allOf`, `anyOf` and `oneOf`."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from aitool.schema.walk import Schema, parts_of, type_of, types_of
from aitool.secrets import is_secret_field, is_secret_name

_PASSWORD = {"format": "password"}
_DECIDE_SECRECY = frozenset(
    ("format", "type", "enum", "const", "properties", "additionalProperties", "items")
)


class Shape:
    """Every schema that may apply to one value."""

    def __init__(
        self, schemas: Iterable[Any], definitions: Mapping[str, Schema], name: str = ""
    ) -> None:
        self.name = name
        self._schemas = list(schemas)
        self._definitions = definitions
        self._parts: list[Schema] | None = None

    @property
    def parts(self) -> list[Schema]:
        if self._parts is None:  # Most shapes are asked once, and cached_property takes a lock.
            self._parts = parts_of(self._schemas, self._definitions)
        return self._parts

    def field(self, name: str) -> "Shape":
        """Return the shape of a field, whether or not it is declared."""
        declared, open_parts = self._objects
        shape = Shape(declared.get(name, ()), self._definitions, name)
        for part in open_parts:
            if name not in part.get("properties", ()):
                shape._schemas.append(part["additionalProperties"])
        return shape

    @cached_property
    def fields(self) -> dict[str, "Shape"]:
        """The shapes of the declared fields."""
        return {name: self.field(name) for name in self.field_names}

    @property
    def field_names(self) -> list[str]:
        return list(self._objects[0])

    @cached_property
    def item(self) -> "Shape":
        return self.member(*self._values("items"))

    def item_at(self, index: int) -> "Shape":
        """Return the shape of one item, which `prefixItems` may describe by its position."""
        placed = [items[index] for items in self._prefixes if index < len(items)]
        return self.member(*placed) if placed else self.item

    def member(self, *schemas: Any) -> "Shape":
        """Return the shape of an unnamed value inside this one. It shares this name and secrecy."""
        inherited = [_PASSWORD] if schemas and self.is_password else []
        return Shape([*schemas, *inherited], self._definitions, self.name)

    @property
    def secrecy(self) -> tuple[bool, list[Schema]]:
        """All that decides what is a secret at any depth: its kind of name, and these parts."""
        parts = [part for part in self.parts if not _DECIDE_SECRECY.isdisjoint(part)]
        return is_secret_name(self.name), parts

    @property
    def choices(self) -> list[Any]:
        return self._values("const") + [c for choices in self._values("enum") for c in choices]

    @cached_property
    def kinds(self) -> set[str]:
        """The JSON types that it names or implies. An empty set allows any type."""
        kinds = {type_of(choice) for choice in self.choices}
        for part in self.parts:
            implied = ["object"] if "properties" in part else ["array"] if "items" in part else []
            kinds.update(types_of(part) or implied)
        return kinds

    @cached_property
    def is_password(self) -> bool:
        return "password" in self._values("format")

    @cached_property
    def is_secret(self) -> bool:
        """Whether the value is declared as a secret, or named like one."""
        if self.is_password or not is_secret_name(self.name):
            return self.is_password
        options = {repr(choice) for choice in self.choices if choice is not None}
        return is_secret_field(self.name, self.kinds, len(options))

    @property
    def is_base64(self) -> bool:
        return bool(
            {"byte", "base64"} & {*self._values("format"), *self._values("contentEncoding")}
        )

    @property
    def is_binary(self) -> bool:
        return "binary" in self._values("format")

    @property
    def is_data_url(self) -> bool:
        """Whether it is a file that travels with its name and media type."""
        return "data-url" in self._values("format")

    @cached_property
    def is_file(self) -> bool:
        is_encoded = self.is_base64 or self.is_data_url
        return self.is_binary or bool(self._values("contentMediaType")) or is_encoded

    @cached_property
    def _prefixes(self) -> list[list[Schema]]:
        return self._values("prefixItems")

    @cached_property
    def _objects(self) -> tuple[dict[str, list[Any]], list[Schema]]:
        """The schemas of each declared field, and the parts that describe undeclared fields."""
        declared: dict[str, list[Any]] = {}
        for properties in self._values("properties"):
            for name, schema in properties.items():
                declared.setdefault(name, []).append(schema)
        return declared, [p for p in self.parts if isinstance(p.get("additionalProperties"), dict)]

    def _values(self, keyword: str) -> list[Any]:
        return [part[keyword] for part in self.parts if keyword in part]
