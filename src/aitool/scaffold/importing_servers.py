"""The servers of an imported API, and their base paths."""

from collections.abc import Iterator

from aitool.documents import Node
from aitool.project.openapi.api import Api
from aitool.project.openapi.base_paths import doubled_base_path, path_of, without_path
from aitool.project.openapi.bundle import Data
from aitool.project.openapi.methods import server_url


def set_servers(document: Data, api: Api, server: str | None) -> list[str]:
    """Remove a doubled base path from `document`, and apply --server. Returns notes."""
    notes = []
    owners = list(_owners(Node(api.root.document, None, "", document)))
    if doubled := doubled_base_path(api):
        prefix = doubled.path
        document["paths"] = {r.removeprefix(prefix) or "/": i for r, i in document["paths"].items()}
        for owner in owners:
            if servers := [_ending_with(entry, prefix) for entry in owner["servers"]]:
                owner.value["servers"] = servers
        notes.append(
            f"removed {prefix} from every route, because it is also the base path; "
            f"if the API really needs it twice, add it to `servers` again"
        )
    if server is None:
        return notes
    server = server.rstrip("/")
    paths = [path_of(server_url(owner["servers"][0])) for owner in owners]
    for owner, path in zip(owners, paths, strict=True):
        if server == without_path(server) and (owner is owners[0] or owner["servers"].value):
            owner.value["servers"] = [{"url": server + path}]
        else:
            owner.value.pop("servers", None)
    if own := path_of(server):
        document["servers"] = [{"url": server}]
        if document["paths"] and all(f"{r}/".startswith(f"{own}/") for r in document["paths"]):
            notes.append(f"every route starts with {own}, as --server ends, so calls have it twice")
    elif paths[0]:
        notes.append(f"kept the base path {paths[0]}; give --server a path to replace it")
    return notes


def _ending_with(server: Node, path: str) -> object:
    if server["url"].text and not path_of(server_url(server)).endswith(path):
        return server.mapping | {"url": server["url"].text.rstrip("/") + path}
    return server.value


def _owners(root: Node) -> Iterator[Node]:
    """Yield the document, and each path and operation that has its own servers."""
    yield root
    for _, item in root["paths"].items():
        inner = (node for _, node in (*item.items(), *item["additionalOperations"].items()))
        yield from (node for node in (item, *inner) if node["servers"].exists)
