"""An OpenAPI document as a list of operations, even if it is invalid."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from aitool.documents import Node
from aitool.documents.scalars import as_text
from aitool.model import Method
from aitool.names import NamePool
from aitool.project.openapi.references import References
from aitool.project.openapi.structure import VERBS, Parts

TEMPLATE = re.compile(r"\{([^{}]+)\}")
"""A variable in a route or a server URL."""
_NEED_NAME = ("path", "header", "cookie")
"""OpenAPI allows an empty name, but HTTP cannot send a value under it in these places."""
_FIELDLESS = ({"type": "object"}, {"type": "object", "properties": {}})


@dataclass
class Operation:
    verb: str
    """In upper case."""
    route: str
    node: Node
    path_item: Node
    parameters: list[Node]
    """Resolved. Includes the path's parameters, unless the operation overrides them."""
    name: str = ""
    """Its id or, if that is missing or duplicate, a name made from the route."""

    @cached_property
    def operation_id(self) -> str:
        return name_of(self.node["operationId"]).strip()

    @property
    def variables(self) -> list[str]:
        return TEMPLATE.findall(self.route)

    @property
    def located(self) -> dict[tuple[str, str], Node]:
        """The parameters, keyed by location and name.

        A variable of the route goes in the path, even if it is declared in the query.
        If it is not declared at all, its node is missing.
        """
        declared = {parameter_key(parameter): parameter for parameter in self.parameters}
        in_route = {}
        for name in dict.fromkeys(self.variables):
            key = ("path" if ("path", name) in declared else "query", name)
            in_route["path", name] = declared.pop(key, self.node["parameters"][name])
        return in_route | {key: node for key, node in declared.items() if key[0] != "path"}

    @property
    def has_idle_body(self) -> bool:
        """Whether a GET has an optional body without fields, as Coze's editor writes on each."""
        if self.verb not in ("GET", "HEAD"):
            return False
        body = self.node["requestBody"]
        if body["required"].value or "$ref" in body.mapping:
            return False
        schemas = [media["schema"].value for _, media in body["content"].items()]
        return bool(schemas) and all(schema in _FIELDLESS for schema in schemas)

    def __str__(self) -> str:
        return f"{self.verb} {self.route}"


class Api:
    def __init__(self, root: Node, project_root: Path) -> None:
        self.root = root
        self.project_root = project_root
        self.references = References(root, project_root)
        self.resolve = self.references.resolve
        self.is_complete = False
        """The whole document has passed `check_complete`."""
        self.known_methods: list[Method] = []
        """All methods, once `read_methods` has read them."""
        self.known_parts: Parts | None = None
        """`parts`, if something has asked for them."""

    @cached_property
    def version(self) -> str:
        """`2.0`, `3.0`, `3.1` or `3.2`; the nearest of them for any other version."""
        if self.root["swagger"].exists and not self.root["openapi"].exists:
            return "2.0"
        declared = as_text(self.root["openapi"].value)[:3]
        return declared if declared in ("3.1", "3.2") else "3.0"

    @property
    def parts(self) -> Parts:
        self.known_parts = self.known_parts or Parts([(self.root, "document")], self.references)
        return self.known_parts

    @cached_property
    def operations(self) -> list[Operation]:
        found = []
        for route, items in self.path_items():
            shared = next((item for item in items if item["parameters"].exists), items[-1])
            verbs: dict[str, Node] = {}
            for item in items:
                for verb, node in _verbs(item):
                    verbs.setdefault(verb.upper(), self.resolve(node))
            for verb, node in verbs.items():
                found.append(Operation(verb, route, node, shared, self._parameters(shared, node)))
        _name(found)
        return found

    @property
    def security_schemes(self) -> Node:
        if self.version == "2.0":
            return self.root["securityDefinitions"]
        return self.root["components"]["securitySchemes"]

    def path_items(self) -> Iterator[tuple[str, list[Node]]]:
        """Yield each route with its path item, followed by the item's `$ref` target, if any."""
        for route, written in self.root["paths"].items():
            if not route.startswith("x-"):
                target = self.resolve(written)
                yield route, [written] if target is written else [written, target]

    def _parameters(self, item: Node, operation: Node) -> list[Node]:
        resolved = map(self.resolve, (*item["parameters"], *operation["parameters"]))
        keyed = {parameter_key(p): p for p in resolved if has_name(p)}
        return [p for (location, name), p in keyed.items() if name or location not in _NEED_NAME]


def name_of(node: Node) -> str:
    """Return a name as a string, even if YAML read it as a number."""
    return _as_name(node.value)


def _as_name(value: object) -> str:
    if isinstance(value, str):
        return value
    return as_text(value) if isinstance(value, int | float) else ""


def has_name(parameter: Node) -> bool:
    """Whether a parameter has a `name`, which may be the empty string."""
    return isinstance(parameter.mapping.get("name"), (str, int, float))


def parameter_key(parameter: Node) -> tuple[str, str]:
    """Return a parameter's location and name."""
    written = parameter.mapping
    location = written.get("in")
    return location.lower() if isinstance(location, str) else "", _as_name(written.get("name"))


def _verbs(item: Node) -> Iterator[tuple[str, Node]]:
    for verb in item.mapping:
        if verb.lower() in VERBS:
            yield verb, item[verb]
    yield from item["additionalOperations"].items()


def _name(operations: list[Operation]) -> None:
    ids = Counter(operation.operation_id for operation in operations)
    routes = Counter(operation.route for operation in operations)
    labels = NamePool(taken=(name for name, count in ids.items() if count == 1))
    for operation in operations:
        if operation.operation_id and ids[operation.operation_id] == 1:
            operation.name = operation.operation_id
            continue
        words = re.findall(r"[A-Za-z0-9]+", operation.route)
        name = "_".join(words)
        # A route such as /sendMail names an action already; /scores needs its verb.
        # DashScope reserves `search`.
        is_action = (operation.verb == "POST" or not name.islower()) and name != "search"
        if not (len(words) == 1 and is_action and routes[operation.route] == 1):
            name = "_".join((operation.verb.lower(), *words))
        operation.name = labels.claim(name[:58])
