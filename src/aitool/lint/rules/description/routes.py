"""Rules for servers, routes and path parameters."""

import re
from collections.abc import Iterator

from aitool import lazy
from aitool.documents import Node, edits
from aitool.lint.finding import Finding, Severity
from aitool.lint.rule import rule
from aitool.lint.schema_errors.keys import lacks
from aitool.model import DEPLOYED_URL
from aitool.project import Project
from aitool.project.openapi.api import TEMPLATE, Api, Operation, parameter_key
from aitool.project.openapi.base_paths import doubled_base_path
from aitool.project.openapi.methods import server_url
from aitool.project.openapi.references import is_reference
from aitool.spelling import is_slip, same_letters, suggest

# Express writes :id, and Flask <id> or <int:id>.
_FRAMEWORK_VARIABLE = lazy.regex(r"(?<=/):(\w+)(?=/|$)|<(?:\w+:)?(\w+)>")
_ABSOLUTE = lazy.regex(r"(?:https?|wss?)://[^/?#\s]", re.IGNORECASE)
_LOOPBACK = lazy.regex(r"\w+://(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])(?:[:/]|$)")


@rule("route", Severity.ERROR)
def route(api: Api) -> Iterator[Finding]:
    """A route has a variable in a framework's syntax, a stray brace or a space, or is a duplicate.

    `--fix` turns `:id` and `<id>` into `{id}`. A query in a route is a warning.

    Bad:
        # toolset.yaml: schema.paths
        /users/:id: {}
    Good:
        # toolset.yaml: schema.paths
        /users/{id}: {}
    """
    for written, (item, *_) in api.path_items():
        if not (_is_invalid(written) or "?" in written):
            continue
        place = item.key_place
        if (meant := _with_braces(written)) != written:
            message = f"the variables of `{written}` must be in braces"
            yield Finding(place, message, f"write `{meant}`", edits.rename_key(item, meant))
        elif _is_invalid(written):
            message = f"the route `{written}` has a stray brace or a space"
            yield Finding(place, message, "write each variable as {name}, and a space as %20")
        else:
            help = "declare each name under `parameters`, with `in: query`"
            yield Finding(place, f"the route `{written}` has a query", help, None, Severity.WARNING)
    first: dict[tuple[str, str], Operation] = {}
    for operation in api.operations:
        earlier = first.setdefault((operation.verb, TEMPLATE.sub("{}", operation.route)), operation)
        if earlier is not operation:
            message = f"{operation} and {earlier} match the same requests"
            place = api.root["paths"][operation.route].key_place
            yield Finding(place, message, "merge them, or change a fixed part of one")


def _with_braces(route: str) -> str:
    return _FRAMEWORK_VARIABLE.sub(lambda match: f"{{{match[1] or match[2]}}}", route)


def _is_invalid(route: str) -> bool:
    return _with_braces(route) != route or bool(re.search(r"[{}\s]", TEMPLATE.sub("", route)))


@rule("path-parameter", Severity.ERROR)
def path_parameter(api: Api) -> Iterator[Finding]:
    """The variables of a route and its parameters with `in: path` do not match.

    Each variable needs a parameter, and each parameter needs a variable and `required: true`.
    `--fix` adds `required: true`.

    Bad:
        # toolset.yaml: schema.paths./echo.post
        parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    Good:
        # toolset.yaml: schema.paths./echo.post
        parameters: [{name: id, in: query, required: true, schema: {type: string}}]
    """
    variables = {name for route in api.root["paths"].mapping for name in TEMPLATE.findall(route)}
    used = {id(p.value) for operation in api.operations for p in operation.parameters}
    for parameter in api.parts.by_kind["parameter"]:
        if parameter.mapping.get("in") == "path" and not is_reference(parameter.value):
            if id(parameter.value) in used and parameter["name"].text not in variables:
                continue  # Reported below.
            flag, message = parameter["required"], "a parameter in the path must be required"
            if flag.value is False:
                yield Finding(flag, message, "write `true`", edits.replace_value(flag, True))
            elif not flag.exists and lacks(parameter, "required"):
                fix = edits.add_entry(parameter, "required", True)
                yield Finding(parameter["in"], message, "add `required: true`", fix)
    reported = set()
    for operation in api.operations:
        if not _is_invalid(operation.route):
            for subject, finding in _mismatches(api, operation):
                if (operation.route, subject) not in reported:
                    reported.add((operation.route, subject))
                    yield finding


def _mismatches(api: Api, operation: Operation) -> Iterator[tuple[str, Finding]]:
    keyed = {parameter_key(parameter): parameter for parameter in operation.parameters}
    variables = dict.fromkeys(operation.variables)
    missing = [name for name in variables if ("path", name) not in keyed]
    for (location, name), parameter in keyed.items():
        if location == "path" and name not in variables:
            meant = next(
                (m for m in missing if same_letters(name, m)), missing[0] if missing else ""
            )
            missing = [other for other in missing if other != meant]
            help = f"did you mean `{meant}`?" if meant else "add it there, or write `in: query`"
            message = f"the route {operation.route} has no `{{{name}}}`"
            yield name, Finding(parameter["name"], message, help)
    if missing and not _are_readable(api, operation):
        return
    for name in missing:
        if (other := keyed.get(("query", name))) is not None:
            message = f"`{name}` is a variable of the route, but is declared in the query"
            yield name, Finding(other["in"], message, "write `in: path` and `required: true`")
        else:
            place = api.root["paths"][operation.route].key_place
            help = f"add a parameter with `name: {name}`, `in: path` and `required: true`"
            yield name, Finding(place, f"{operation} does not declare `{{{name}}}`", help)


def _are_readable(api: Api, operation: Operation) -> bool:
    """Whether every parameter is valid. An invalid one may be the one that seems missing."""

    def is_valid(parameter: Node) -> bool:
        known = ("path", "query", "header", "cookie", "body", "formData")
        return bool(parameter["name"].text) and parameter["in"].text in known

    return all(
        all(map(is_valid, map(api.resolve, owner["parameters"])))
        if isinstance(owner["parameters"].value, list)
        else lacks(owner, "parameters")
        for owner in (operation.node, operation.path_item)
    )


@rule("server-url", Severity.ERROR)
def server_url_form(api: Api) -> Iterator[Finding]:
    """A server's URL cannot be called: it has no scheme, or a variable is not defined.

    `<endpoint>` is valid, and stands for wherever the tool is deployed.

    Bad:
        # toolset.yaml: schema
        servers: [{url: api.example.com/v1}]
    Good:
        # toolset.yaml: schema
        servers: [{url: "https://api.example.com/v1"}]
    """
    parts = api.parts.by_kind
    for owner in (api.root, *parts["path"], *parts["operation"]):
        for server in owner["servers"] if "servers" in owner.mapping else ():
            if isinstance(server["url"].value, str):
                yield from _server(server)


def _server(server: Node) -> Iterator[Finding]:
    node, variables = server["url"], server["variables"]
    for _, variable in variables.items():
        choices, default = [choice.text for choice in variable["enum"]], variable["default"]
        if choices and all(choices) and default.text and default.text not in choices:
            yield Finding(
                default, "the default is not one of `enum`", suggest(default.text, choices)
            )
    url = server_url(server)
    if "${" in url or "{{" in url:
        if node.document.rendering is None and "${" in url:
            help = f"write the URL itself, or {DEPLOYED_URL} for wherever the tool is deployed"
            yield Finding(node, "${...} is resolved only in s.yaml", help)
    elif undefined := [name for name in TEMPLATE.findall(url) if name not in variables.mapping]:
        if variables.exists or lacks(server, "variables"):
            help = f"add `{undefined[0]}` to `variables`, with a default"
            yield Finding(node, f"`{{{undefined[0]}}}` in the URL is not defined", help)
    elif (mark := re.search(r"<[^<>]*>", url)) and mark[0] != DEPLOYED_URL:
        corrected = node.text.replace(mark[0], DEPLOYED_URL)
        fix = edits.replace_value(node, corrected) if is_slip(mark[0], DEPLOYED_URL) else None
        help = f"write the real URL, or {DEPLOYED_URL} for wherever the tool is deployed"
        yield Finding(node, f"`{mark[0]}` is never filled in", help, fix)
    elif not (mark or "{" in url or _ABSOLUTE.match(url) or url.startswith(("/", "."))):
        is_relative = re.fullmatch(r"[\w-]*(/.*)?", url) and ":" not in url
        message, help = "the URL does not start with https:// or http://", "write the full URL"
        yield Finding(node, message, help, None, Severity.WARNING if is_relative else None)
    elif re.search(r"\s", url):
        yield Finding(node, "the URL has a space", "remove it, or write %20")


@rule("repeated-base-path", Severity.WARNING)
def repeated_base_path(api: Api) -> Iterator[Finding]:
    """Every route starts with the server's base path, so each call has that path twice.

    springfox 2.10 and 3 write the context path in both places.

    Bad:
        # toolset.yaml: schema
        servers: [{url: "https://api.example.com/echo"}]
    Good:
        # toolset.yaml: schema
        servers: [{url: "https://api.example.com"}]
    """
    if base := doubled_base_path(api):
        message = f"every route repeats the base path, so calls go to {base.path}{base.path}"
        yield Finding(base.node, message, f"remove `{base.path}` here, or from the routes")


@rule("no-server", Severity.WARNING)
def no_server(project: Project) -> Iterator[Finding]:
    """A toolset has neither a function nor a URL that others can reach, so a call needs `--url`.

    Bad:
        # maps/toolset.yaml
        name: maps
        schema: {openapi: 3.0.1, info: {title: Maps, version: v1}, paths: {/a: {get: {}}}}
    Good:
        # maps/toolset.yaml
        name: maps
        schema: {openapi: 3.0.1, servers: [{url: "https://example.com"}]}
    """
    for description in project.descriptions if not project.failures else ():
        api = description.api
        if not api or description.function or not api.operations:
            continue
        if api.version == "2.0":
            if lacks(api.root, "host"):
                yield Finding(api.root, "the document has no `host`", "add the API's host name")
            continue
        if all(o.node["servers"].value or o.path_item["servers"].value for o in api.operations):
            continue
        servers = api.root["servers"]
        url = server_url(servers[0])
        help = "give the API's full URL as the first of `servers`"
        if servers.value == [] or lacks(api.root, "servers"):
            yield Finding(servers, "the document has no `servers`", help)
        elif url.startswith(("/", ".")):
            yield Finding(servers[0]["url"], "the server's URL has no host", help)
        elif project.is_package and _LOOPBACK.match(url):
            yield Finding(servers[0]["url"], "only this machine can reach the server", help)
