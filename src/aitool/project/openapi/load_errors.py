"""The errors that stop a description from loading, because a method or argument would be lost.

Lint also finds these errors, and describes them in more detail.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from aitool.documents import DocumentError, Node
from aitool.project.openapi.api import Api, Operation, has_name, name_of, parameter_key
from aitool.project.openapi.references import References
from aitool.project.openapi.structure import VERBS, Parts
from aitool.schema.walk import HOLDS_LIST, HOLDS_MAP, HOLDS_SCHEMA
from aitool.spelling import closest

_LOCATIONS = ("path", "query", "header", "cookie", "querystring")
_SWAGGER_LOCATIONS = ("path", "query", "header", "body", "formdata")
_KEYWORDS = {*HOLDS_SCHEMA, *HOLDS_LIST, *HOLDS_MAP, "minProperties", "maxProperties"}
_ADVICE = "correct it; `aitool validate` lists all problems"


def check_complete(api: Api, only: list[Operation] | None = None) -> None:
    """Raise DocumentError for the first such error in `only`, or else in any operation."""
    if api.is_complete:
        return
    expect(api.root, dict)
    reject_misspelt(api.root, "paths")
    expect(api.root["paths"], dict)
    for _, items in api.path_items() if only is None else ():
        api.references.require(items[0])
        for item in items:
            _check_path(api, item)
    inputs = [start for operation in only or api.operations for start in _inputs(api, operation)]
    if api.known_parts:  # Lint has walked the whole document.
        inputs = [start for start in inputs if not api.known_parts.is_sound(*start)]
    reject_broken(inputs, api.references)
    api.is_complete = only is None


def expect(node: Node, kind: type) -> None:
    """Check the type of a value, unless it is missing or empty."""
    if not isinstance(node.value, kind) and node.value not in (None, {}, []):
        wanted = "a list, each item after `- `" if kind is list else "a mapping"
        name = f"`{node.key}`" if isinstance(node.key, str) else "this item"
        raise DocumentError("wrong-type", node.key_place, f"{name} must be {wanted}", _ADVICE)


def reject_misspelt(node: Node, meant: str) -> None:
    for key in node.mapping if meant not in node.mapping else ():
        if stands_for(key, (meant,)):
            cause, help = f"`{key}` is not a valid key here", f"did you mean `{meant}`?"
            raise DocumentError("unknown-key", node[key].key_place, cause, help)


@lru_cache(maxsize=4096)
def stands_for(written: str, keys: tuple[str, ...]) -> bool:
    """Whether a key is one of `keys`, or a misspelling of one. A valid keyword is never one."""
    if written in _KEYWORDS:
        return written in keys
    return not written.startswith("x-") and closest(written, keys, 0.8) is not None


def reject_broken(starts: Iterable[tuple[Node, str]], references: References) -> None:
    for holder, error in Parts(starts, references).broken:
        if holder.parent is None or holder.parent.key != "examples":
            raise error
    for document in references.other_documents:
        for problem in document.problems:
            raise problem


def _check_path(api: Api, item: Node) -> None:
    expect(item, dict)
    for key, node in item.items():
        if key.lower() in VERBS:
            api.references.require(node)
        elif key == "requestBody" or (
            not key.startswith("x-") and node.mapping.keys() & {"operationId", "responses"}
        ):
            cause = f"`{key}` is not an HTTP method, so it is not allowed directly under a route"
            raise DocumentError("unknown-key", node.key_place, cause, _ADVICE)


def _check_parameters(api: Api, owner: Node) -> None:
    reject_misspelt(owner, "parameters")
    if "parameters" not in owner.mapping:
        return
    expect(listed := owner["parameters"], list)
    locations = _SWAGGER_LOCATIONS if api.version == "2.0" else _LOCATIONS
    for written in listed:
        parameter = api.references.require(written)
        if not has_name(parameter):
            cause = "this parameter has no `name`"
            raise DocumentError("missing-key", written.place, cause, _ADVICE)
        if parameter_key(parameter)[0] not in locations:
            cause = "a parameter's `in` must be one of: " + ", ".join(locations[:4])
            raise DocumentError("invalid-value", parameter["in"].key_place, cause, _ADVICE)


def _inputs(api: Api, operation: Operation) -> Iterator[tuple[Node, str]]:
    expect(operation.node, dict)
    _check_parameters(api, operation.path_item)
    _check_parameters(api, operation.node)
    reject_misspelt(operation.node, "requestBody")
    in_path = [p for p in operation.parameters if parameter_key(p)[0] == "path"]
    for parameter in in_path if in_path and len(in_path) > len(operation.variables) else ():
        if (name := name_of(parameter["name"])) not in operation.variables:
            cause = f"the route {operation.route} has no `{{{name}}}`"
            raise DocumentError("path-parameter", parameter["name"].place, cause, _ADVICE)
    yield from ((parameter, "parameter") for parameter in operation.parameters)
    written = operation.node["requestBody"]
    if not written.exists:
        return
    body = api.references.require(written)
    expect(body, dict)
    expect(content := body["content"], dict)
    if body.mapping and not content.exists:
        cause = "the request body has no `content`"
        raise DocumentError("missing-key", written.key_place, cause, _ADVICE)
    for _, media in content.items():
        reject_misspelt(media, "schema")
        schema = api.resolve(media["schema"])
        if api.version <= "3.0":  # Since 3.1, a schema may have any key.
            reject_misspelt(schema, "properties")
        expect(schema["properties"], dict)
    yield written, "request body"
