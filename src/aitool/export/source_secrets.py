"""Secrets that a description holds outside its schemas: in servers, routes and texts."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

from aitool import lazy
from aitool.documents import Node
from aitool.documents.scalars import as_text
from aitool.model import Argument, HttpBinding, Method, Text, Tool
from aitool.project import Project
from aitool.project.openapi.api import Api, name_of
from aitool.project.openapi.methods import key_names, server_url
from aitool.schema.shape import Shape
from aitool.secrets import MASK, is_secret_name

KEY_IN_URL = "YOUR-KEY"
"""Stands for a key in a URL, where the usual placeholder is not valid."""
_IN_QUERY = lazy.regex(r"(?<=[?&])([^=&]+)=([^&{}]+)(?=&|$)")
# A plain word, such as `password`, also occurs in a text by chance.
_DISTINCTIVE = lazy.regex(r"(?=.*\d)(?=.*[A-Za-z])\S{8,}")
_Described = TypeVar("_Described", Method, Argument)


def without_source_secrets(tool: Tool, project: Project) -> Tool:
    apis = [description.api for description in project.descriptions if description.api]
    keys = {name for api in apis for name in key_names(api)}
    servers = {url: safe for api in apis for url, safe in _safe_servers(api, keys)}
    tool = replace(tool, methods=tuple(_with_safe_url(m, servers, keys) for m in tool.methods))
    given = [sample for api in apis for sample in _samples(api, keys)]
    given += (sample for method in tool.methods for sample in _argument_samples(method))
    samples = set(filter(_DISTINCTIVE.fullmatch, given))
    return _without_samples(tool, samples) if samples else tool


def has_key_in_url(method: Method) -> bool:
    binding = method.binding
    urls = (binding.path, *binding.servers[:1]) if isinstance(binding, HttpBinding) else ()
    return any(KEY_IN_URL in url for url in urls)


def _with_safe_url(method: Method, servers: Mapping[str, str], keys: set[str]) -> Method:
    if not isinstance(binding := method.binding, HttpBinding):
        return method

    def in_query(pair: re.Match[str]) -> str:
        return f"{pair[1]}={KEY_IN_URL}" if _is_key(pair[1], keys) else pair[0]

    binding = replace(
        binding,
        path=_IN_QUERY.sub(in_query, binding.path),
        servers=tuple(servers.get(url, url) for url in binding.servers),
    )
    return replace(method, binding=binding)


def _without_samples(tool: Tool, samples: set[str]) -> Tool:
    """Mask the values of secrets where a description repeats them."""
    pattern = re.compile("|".join(map(re.escape, sorted(samples, key=len, reverse=True))))

    def masked(owner: _Described) -> _Described:
        versions = owner.model_description.by_language
        if not any(map(pattern.search, versions.values())):
            return owner
        text = Text({code: pattern.sub(MASK, words) for code, words in versions.items()})
        return replace(owner, model_description=text)

    methods = (replace(masked(m), arguments=tuple(map(masked, m.arguments))) for m in tool.methods)
    return replace(tool, description=pattern.sub(MASK, tool.description), methods=tuple(methods))


def _safe_servers(api: Api, keys: set[str]) -> Iterator[tuple[str, str]]:
    """Yield each server's URL, and the same without the defaults of its secret variables."""
    owners = (
        node for operation in api.operations for node in (operation.node, operation.path_item)
    )
    for server in (server for owner in (api.root, *owners) for server in owner["servers"]):
        names = (name for name in server["variables"].mapping if _is_key(name, keys))
        if hidden := dict.fromkeys(names, KEY_IN_URL):
            yield server_url(server), server_url(server, hidden)


def _samples(api: Api, keys: set[str]) -> Iterator[str]:
    """Yield the defaults and examples of secret parameters, which a description may repeat."""
    for parameter in (p for operation in api.operations for p in operation.parameters):
        if _is_key(name_of(parameter["name"]), keys):
            for holder in (parameter, api.resolve(parameter["schema"])):
                yield from (as_text(node.value) for node in _given_values(holder))


def _argument_samples(method: Method) -> Iterator[str]:
    """Yield the same for secret arguments, which include the fields of a body."""
    for argument in (a for a in method.arguments if a.secret or is_secret_name(a.name)):
        shape = Shape([argument.schema], method.definitions, argument.name)
        for part in shape.parts if argument.secret or shape.is_secret else ():
            values = (part.get("default"), *part.get("examples", ()), *shape.choices)
            yield from (value for value in values if isinstance(value, str))


def _given_values(holder: Node) -> Iterator[Node]:
    for keyword in ("default", "example", "examples", "x-example"):
        yield from (node for node in holder[keyword].walk() if node.text)


def _is_key(name: str, keys: set[str]) -> bool:
    return is_secret_name(name) or name.lower() in keys
