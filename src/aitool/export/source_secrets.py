"""Secrets that a description holds outside its schemas: in servers, routes and texts."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from aitool import lazy
from aitool.documents import Node
from aitool.documents.scalars import as_text
from aitool.model import HttpBinding, Method, Text, Tool
from aitool.project import Project
from aitool.project.openapi.api import Api, name_of
from aitool.project.openapi.methods import key_names, server_url
from aitool.secrets import MASK, is_secret_name

KEY_IN_URL = "YOUR-KEY"
"""Stands for a key in a URL, where the usual placeholder is not valid."""
_IN_QUERY = lazy.regex(r"(?<=[?&])([^=&]+)=([^&{}]+)(?=&|$)")
# A plain word, such as `password`, also occurs in a text by chance.
_DISTINCTIVE = lazy.regex(r"(?=.*\d)(?=.*[A-Za-z])\S{8,}")


def without_source_secrets(tool: Tool, project: Project) -> Tool:
    apis = [description.api for description in project.descriptions if description.api]
    keys = {name for api in apis for name in key_names(api)}
    servers = {url: safe for api in apis for url, safe in _safe_servers(api, keys)}
    samples = {sample for api in apis for sample in _samples(api, keys)}
    return replace(tool, methods=tuple(_cleaned(m, servers, keys, samples) for m in tool.methods))


def has_key_in_url(method: Method) -> bool:
    binding = method.binding
    urls = (binding.path, *binding.servers[:1]) if isinstance(binding, HttpBinding) else ()
    return any(KEY_IN_URL in url for url in urls)


def _cleaned(
    method: Method, servers: Mapping[str, str], keys: set[str], samples: set[str]
) -> Method:
    if not isinstance(binding := method.binding, HttpBinding):
        return method

    def in_query(pair: re.Match[str]) -> str:
        return f"{pair[1]}={KEY_IN_URL}" if _is_key(pair[1], keys) else pair[0]

    def masked(text: Text) -> Text:
        versions = dict(text.by_language)
        for sample in sorted(samples, key=len, reverse=True):
            versions = {code: words.replace(sample, MASK) for code, words in versions.items()}
        return Text(versions)

    binding = replace(
        binding,
        path=_IN_QUERY.sub(in_query, binding.path),
        servers=tuple(servers.get(url, url) for url in binding.servers),
    )
    if not samples:
        return replace(method, binding=binding)
    arguments = [
        replace(a, model_description=masked(a.model_description)) for a in method.arguments
    ]
    description = masked(method.model_description)
    return replace(
        method, binding=binding, arguments=tuple(arguments), model_description=description
    )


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
                texts = (as_text(node.value) for node in _given_values(holder))
                yield from filter(_DISTINCTIVE.fullmatch, texts)


def _given_values(holder: Node) -> Iterator[Node]:
    for keyword in ("default", "example", "examples", "x-example"):
        yield from (node for node in holder[keyword].walk() if node.text)


def _is_key(name: str, keys: set[str]) -> bool:
    return is_secret_name(name) or name.lower() in keys
