"""The base path of an API: the part of its server URL that comes before every route."""

from typing import NamedTuple

from aitool import lazy
from aitool.documents import Node
from aitool.project.openapi.api import Api
from aitool.project.openapi.methods import server_url

_ORIGIN = lazy.regex(r"^(?:[^/]*//)?[^/]*")


class BasePath(NamedTuple):
    path: str
    """Such as `/mall`, or empty."""
    node: Node
    """The `basePath`, or the `url` of the first server."""


def base_path(api: Api) -> BasePath:
    if api.version == "2.0":
        node = api.root["basePath"]
        return BasePath(path_of(api.root["host"].text + "/" + node.text.lstrip("/")), node)
    server = api.root["servers"][0]
    return BasePath(path_of(server_url(server)), server["url"])


def doubled_base_path(api: Api) -> BasePath | None:
    """Return the base path if every route repeats it, as springfox 2.10 and 3 write them."""
    base = base_path(api)
    routes = [route for route, _ in api.path_items()]
    is_repeated = all(f"{route}/".startswith(f"{base.path}/") for route in routes)
    return base if base.path and routes and is_repeated else None


def path_of(url: str) -> str:
    """Return the path of a URL, which may be relative or have variables, without a final slash."""
    return _ORIGIN.sub("", url).rstrip("/")


def without_path(url: str) -> str:
    return url.rstrip("/").removesuffix(path_of(url))
