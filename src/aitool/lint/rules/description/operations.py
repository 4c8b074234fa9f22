"""Rules for operations: their names, bodies, responses and security."""

import re
from collections.abc import Iterator

from aitool import lazy
from aitool.documents import Node, edits
from aitool.lint.finding import Finding, Severity
from aitool.lint.rule import rule
from aitool.lint.schema_errors.keys import lacks
from aitool.lint.wording import literal
from aitool.names import FUNCTION_NAMES
from aitool.net.media_types import BYTES, FORMS, essence
from aitool.project.description import Description
from aitool.project.openapi.api import Api, Operation, parameter_key
from aitool.project.openapi.methods import IGNORED_HEADERS
from aitool.spelling import closest, is_slip, same_letters

_COMMON_TYPES = ("application/json", *FORMS, "text/plain", BYTES)
_LOOK_ALIKES = ("application/jsonl", "application/json5", "application/bson", "application/jsonp")
_MEDIA_TYPE = lazy.regex(r"[\w*.+-]+/[\w*.+!#$&^-]+(\s*,.*)?", re.ASCII)


@rule("no-methods", Severity.WARNING)
def no_methods(api: Api) -> Iterator[Finding]:
    """An OpenAPI document has no operation under `paths`, so there is nothing to call.

    Bad:
        # toolset.yaml: schema.paths
        /echo: null
    Good:
        # toolset.yaml: schema.paths
        /ping: null
    """
    paths = api.root["paths"]
    has_other_parts = api.version > "3.0" and {"webhooks", "components"} & api.root.mapping.keys()
    if paths.value == {} or (has_other_parts and lacks(api.root, "paths")):
        yield Finding(paths, "the document has no operation", "describe one under `paths`")


@rule("body-on-get", Severity.ERROR)
def body_on_get(api: Api) -> Iterator[Finding]:
    """A GET or HEAD operation has a request body.

    Some clients send it, some move it into the query, and some drop it. There is no automatic fix,
    because it depends on what the code expects. An optional body without fields is a note.

    Bad:
        # toolset.yaml: schema.paths./find.get
        requestBody: {required: true, content: {application/json: {schema: {type: object}}}}
    Good:
        # toolset.yaml: schema.paths./find.post
        requestBody: {required: true, content: {application/json: {schema: {type: object}}}}
    """
    help = "decide which the code expects: make it a POST, or move the fields to query `parameters`"
    for operation in api.operations:
        if operation.has_idle_body:
            body, message = operation.node["requestBody"], f"{operation} has a body without fields"
            yield Finding(body, message, "remove it; it is never sent", level=Severity.NOTE)
        elif operation.verb in ("GET", "HEAD"):
            bodies = [operation.node["requestBody"]]
            if api.version == "2.0":
                bodies = [
                    p["in"] for p in operation.parameters if p["in"].text in ("body", "formData")
                ]
            for body in [body for body in bodies if body.value][:1]:
                yield Finding(body, f"{operation} has a request body", help)


@rule("no-success-response", Severity.WARNING)
def no_success_response(api: Api) -> Iterator[Finding]:
    """An operation describes only error responses, so nothing says what it returns.

    Bad:
        # toolset.yaml: schema.paths./echo.post.responses
        "200": null
        "404": {description: No such text.}
    Good:
        # toolset.yaml: schema.paths./echo.post.responses
        "404": {description: No such text.}
    """
    for operation in api.operations:
        responses = operation.node["responses"]
        if responses.mapping and all(re.fullmatch(r"[45]..", code) for code in responses.mapping):
            yield Finding(
                responses, f"{operation} has no successful response", "add a 200 response"
            )


@rule("media-type", Severity.ERROR)
def media_type(api: Api) -> Iterator[Finding]:
    """A key of `content` is misspelled or is not a media type, so the body is sent incorrectly.

    Bad:
        # toolset.yaml: schema.paths./echo.post.requestBody.content
        aplication/json: {}
    Good:
        # toolset.yaml: schema.paths./echo.post.requestBody.content
        application/json: {}
    """
    for node in api.parts.by_kind["media type"]:
        name = essence(written := str(node.key))
        if name in _COMMON_TYPES or name in _LOOK_ALIKES or not node.parent:
            continue
        if node.parent.key != "content" or written in ("schema", "$ref"):
            continue  # The schema check reports where these belong.
        meant = next((common for common in _COMMON_TYPES if is_slip(name, common)), None)
        if meant or not _MEDIA_TYPE.fullmatch(name):
            help = f"did you mean `{meant or 'application/json'}`?"
            fix = edits.rename_key(node, meant) if meant and ";" not in written else None
            yield Finding(node.key_place, f"`{written}` is not a valid media type", help, fix)


@rule("ignored-header", Severity.NOTE)
def ignored_header(api: Api) -> Iterator[Finding]:
    """A parameter describes Accept, Content-Type or Authorization, which OpenAPI 3 ignores.

    It does not become an argument. aitool takes the first two from `content`, and treats the third
    as a security scheme.

    Bad:
        # toolset.yaml: schema.paths./echo.post
        parameters: [{name: Content-Type, in: header, schema: {type: string}}]
    Good:
        # toolset.yaml: schema.paths./echo.post
        parameters: []
    """
    for parameter in api.parts.by_kind["parameter"] if api.version != "2.0" else ():
        location, name = parameter_key(parameter)
        if location == "header" and name.lower() in IGNORED_HEADERS:
            is_key = name.lower() == "authorization"
            help = "declare a security scheme instead" if is_key else "remove it; `content` sets it"
            yield Finding(parameter["name"], f"the header {name} cannot be an argument", help)


@rule("undefined-security-scheme", Severity.ERROR)
def undefined_security_scheme(api: Api) -> Iterator[Finding]:
    """`security` names a scheme that is not defined, so no client knows how to send the key.

    Bad:
        # toolset.yaml: schema
        security: [{token: []}]
    Good:
        # toolset.yaml: schema
        security: [{token: []}]
        components: {securitySchemes: {token: {type: http, scheme: bearer}}}
    """
    schemes = api.security_schemes
    if not _is_readable(schemes):
        return
    reported = set()
    for owner in (api.root, *(operation.node for operation in api.operations)):
        for name, node in (entry for choice in owner["security"] for entry in choice.items()):
            if name not in schemes.mapping and name not in reported:
                meant = closest(name, schemes.mapping)
                reported |= set() if meant else {name}  # One definition fixes all its uses.
                home = (
                    "securityDefinitions" if api.version == "2.0" else "components.securitySchemes"
                )
                yield Finding(
                    node.key_place,
                    f"the security scheme `{name}` is not defined",
                    f"did you mean `{meant}`?" if meant else f"define it under `{home}`",
                    edits.rename_key(node, meant) if meant and same_letters(name, meant) else None,
                )


def _is_readable(node: Node) -> bool:
    """Whether no key on the path to `node` is misspelled."""
    while not node.exists and node.parent and not node.parent.exists:
        node = node.parent
    return node.exists or node.parent is None or lacks(node.parent, str(node.key))


@rule("refused-name", Severity.WARNING)
def refused_name(description: Description) -> Iterator[Finding]:
    """A method has a name that DashScope and OpenAI reject.

    They accept at most 64 ASCII letters, digits, `_` and `-`. aitool gives the model a valid name
    instead, but a platform that reads the file itself may not. DashScope also documents `search` as
    forbidden. An empty name is an error.

    Bad:
        # toolset.yaml: schema.paths./echo.post
        operationId: echo text
    Good:
        # toolset.yaml: schema.paths./echo.post
        operationId: echo_text
    """
    if description.kind == "method" and description.name.value == "":
        yield Finding(
            description.name, "the method's name is empty", "give it one", None, Severity.ERROR
        )
    for node in _names(description):
        if (name := node.text) == "search":
            help = "say what it searches, as in `search_articles`"
            yield Finding(node, "DashScope reserves the name `search`", help)
        elif name.strip() and not FUNCTION_NAMES.allows(name):
            help = f"use {FUNCTION_NAMES}"
            if name.isascii() and len(name) <= FUNCTION_NAMES.length:
                help += f", as in `{FUNCTION_NAMES.repair(name)}`"
            fix = edits.replace_value(node, name.strip()) if name != name.strip() else None
            yield Finding(node, f"model APIs reject the name {literal(name)}", help, fix)


def _names(description: Description) -> list[Node]:
    if description.api:
        return [operation.node["operationId"] for operation in description.api.operations]
    return [description.name] if description.kind == "method" else []


@rule("missing-operation-id", Severity.WARNING)
def missing_operation_id(api: Api) -> Iterator[Finding]:
    """An operation has no `operationId`, which is the name that a model calls.

    aitool derives a name from the route, but each platform derives a different one, and some of
    those are invalid. `--fix` writes aitool's name into the file.

    Bad:
        # toolset.yaml: schema.paths./echo.post
        operationId: null
    Good:
        # toolset.yaml: schema.paths./echo.post
        operationId: echo
    """
    for operation in api.operations:
        node, written = operation.node, operation.node["operationId"]
        help = f"add `operationId: {operation.name}`"
        if isinstance(written.value, str) and not operation.operation_id:
            fix = edits.replace_value(written, operation.name)
            yield Finding(written, f"{operation} has an empty operationId", help, fix)
        elif not written.exists and lacks(node, "operationId"):
            fix = edits.add_entry(node, "operationId", operation.name)
            yield Finding(node, f"{operation} has no operationId", help, fix)


@rule("duplicate-operation-id", Severity.ERROR)
def duplicate_operation_id(api: Api) -> Iterator[Finding]:
    """Two operations have the same `operationId`. Most platforms silently keep only the last.

    aitool names each from its route instead. Where the id is only the tool's own name, `--fix`
    writes those names into the file.

    Bad:
        # toolset.yaml: schema.paths./ping.post
        operationId: echo
    Good:
        # toolset.yaml: schema.paths./ping.post
        operationId: ping
    """
    by_id: dict[str, list[Operation]] = {}
    for operation in api.operations:
        by_id.setdefault(operation.operation_id, []).append(operation)
    by_id.pop("", None)
    tool_names = (api.root["info"]["title"].text, api.root.document.root["name"].text)
    for id, group in by_id.items():
        if len(group) == 1:
            continue
        # A copied id is right for one of them, and only the author knows which.
        is_tool_name = any(same_letters(id, name) for name in tool_names)
        fix = _renaming(group) if is_tool_name else ()
        first = group[0]
        for operation in group[1:]:
            message = f"{operation} has the same operationId, {literal(id)}, as {first}"
            help = f"rename one of them, for example to `{operation.name}`"
            if is_tool_name:
                help = f"give each its own id, such as `{first.name}` and `{operation.name}`"
            yield Finding(operation.node["operationId"], message, help, fix)
            fix = ()  # The first finding carries the fix for all of them.


def _renaming(group: list[Operation]) -> tuple[edits.Edit | None, ...]:
    """Rename each operation, unless they share one text through an alias or a reference."""
    fix = tuple(edits.replace_value(o.node["operationId"], o.name) for o in group)
    return fix if len({(e.source, e.span) for e in fix if e}) == len(fix) else ()
