"""Converts OpenAPI operations to Methods: their parameters, request bodies and responses."""

import re
from collections.abc import Callable, Mapping, Set
from dataclasses import replace
from typing import Any, NamedTuple, cast

from aitool.documents import Node
from aitool.documents.scalars import as_text
from aitool.model import (
    Argument,
    FcFunction,
    HttpBinding,
    HttpBody,
    HttpParameter,
    Location,
    Method,
    Text,
    success_codes,
)
from aitool.names import unique_name
from aitool.net.media_types import ACCEPT_JSON, BYTES, FORMS, essence, is_json, preferred
from aitool.project.openapi.api import TEMPLATE, Api, Operation, parameter_key
from aitool.project.openapi.load_errors import check_complete
from aitool.project.openapi.schemas import Schemas
from aitool.project.openapi.subtypes import union_keyword
from aitool.schema.redact import without_values
from aitool.schema.walk import Schema, follow, parts_of

IGNORED_HEADERS = ("accept", "content-type", "authorization")
"""OpenAPI says that a parameter cannot describe these."""
_BINARY_TYPES = (BYTES, "application/pdf", "image/", "audio/", "video/")
_STRUCTURE_KEYWORDS = ("properties", "additionalProperties", "items", "allOf", "oneOf", "anyOf")
_WHOLE_OBJECT_KEYWORDS = {
    *("oneOf", "anyOf", "not", "if", "enum", "const", "patternProperties"),
    *("dependentRequired", "dependentSchemas", "minProperties", "maxProperties"),
}


def read_methods(
    api: Api, function: FcFunction | None, only: Callable[[Operation], bool] | None = None
) -> list[Method]:
    """Read all methods, or `only` some. Raises DocumentError if any would lose an argument."""
    if only:
        return _read_methods(api, function, only)
    if not api.known_methods or api.known_methods[0].binding.function is not function:
        api.known_methods = _read_methods(api, function, None)
    return list(map(replace, api.known_methods))  # A project may rename its copy.


def _read_methods(
    api: Api, function: FcFunction | None, only: Callable[[Operation], bool] | None
) -> list[Method]:
    check_complete(api)
    if api.version == "2.0":
        from aitool.project.openapi.swagger import upgraded

        api = upgraded(api)
    schemas = Schemas(api.references)
    operations = list(filter(only, api.operations))
    replies = [success_response(api, operation)["content"] for operation in operations]
    servers = _servers(api.root)
    methods = [
        _method(api, operation, content, servers, schemas, function)
        for operation, content in zip(operations, replies, strict=True)
    ]
    keys = key_names(api)
    for method, operation, content in zip(methods, operations, replies, strict=True):
        _drop_sample_keys(method, keys)
        method.output = _output(api, content, schemas)
        if len(responses := operation.node["responses"].mapping) > 1:
            method.other_outputs = {
                code: _output(
                    api, api.resolve(operation.node["responses"][code])["content"], schemas
                )
                for code in success_codes(responses)[1:]
            }
    return methods


def _output(api: Api, content: Node, schemas: Schemas) -> Schema | None:
    reply_type = preferred(content.mapping) or ""
    output = api.resolve(content[reply_type])["schema"]
    # Springdoc writes */* for JSON, and also for text.
    is_structured = not api.resolve(output).mapping.keys().isdisjoint(_STRUCTURE_KEYWORDS)
    if output.mapping and (is_json(reply_type) or (reply_type == "*/*" and is_structured)):
        return schemas.convert_reply(output)
    return None


def _drop_sample_keys(method: Method, keys: Set[str]) -> None:
    """Drop the default and examples of each session cookie, and of what a security scheme names."""
    binding = cast(HttpBinding, method.binding)
    cookies = (p.name.lower() for p in binding.parameters if p.location == "cookie")
    if keys := keys | {name for name in cookies if "sess" in name or name.endswith("sid")}:
        names = {p.argument: p.name for p in binding.parameters}
        for argument in method.arguments:
            if names.get(argument.name, argument.name).lower() in keys:
                parts = parts_of([argument.schema], method.definitions)
                if any(without_values(part) != part for part in parts):
                    kind = next((part["type"] for part in parts if "type" in part), "string")
                    argument.schema = {"type": kind}


def success_response(api: Api, operation: Operation) -> Node:
    responses = operation.node["responses"]
    codes = success_codes(responses.mapping)
    return api.resolve(responses[codes[0] if codes else "default"])


def _method(
    api: Api,
    operation: Operation,
    replies: Node,
    servers: tuple[str, ...],
    schemas: Schemas,
    function: FcFunction | None,
) -> Method:
    node = operation.node
    arguments, parameters = _parameters(operation, schemas)
    body = None
    if not operation.has_idle_body:
        body = _read_body(
            api, api.resolve(node["requestBody"]), schemas, {a.name for a in arguments}
        )
    summary, details = node["summary"].text.strip(), node["description"].text.strip()
    in_full = details if details.startswith(summary) else f"{summary}\n\n{details}".strip()
    owner = next((n for n in (node, operation.path_item) if n.mapping.get("servers")), None)
    return Method(
        name=operation.name,
        binding=HttpBinding(
            function,
            operation.verb,
            operation.route,
            tuple(parameters),
            body.binding if body else None,
            _servers(owner) if owner else servers,
            _security(api, operation),
            tuple(replies.mapping),
            tuple(code for code in node["responses"].mapping if not code.startswith("x-")),
        ),
        arguments=(*arguments, *(body.arguments if body else ())),
        description=Text({"": summary or details} if in_full else {}),
        model_description=Text({"": in_full} if in_full else {}),
        other_arguments=body.other_arguments if body else False,
        definitions=schemas,
        tags=tuple(tag.text for tag in node["tags"] if tag.text),
        title=Text({"": summary} if summary else {}),
    )


def _parameters(
    operation: Operation, schemas: Schemas
) -> tuple[list[Argument], list[HttpParameter]]:
    located = operation.located
    reserved = {name for _, name in located}
    arguments: dict[str, Argument] = {}
    parameters = []
    for (location, name), node in located.items():
        if location == "header" and name.lower() in IGNORED_HEADERS:
            continue
        argument = unique_name(f"{location}_{name}", reserved) if name in arguments else name
        argument = argument if name else unique_name("query", reserved)
        reserved.add(argument)
        media_type = preferred(node["content"].mapping)
        written = (node["content"][media_type] if media_type else node)["schema"]
        # Without `schema`, the type is next to the name, as in Swagger 2.0.
        beside = schemas.convert(node) if "type" in node.mapping else {"type": "string"}
        schema = schemas.convert(written) if written.exists else beside
        if location == "querystring":  # An object whose fields make up the whole query.
            location, media_type = "query", None
        required = location == "path" or node["required"].value is True
        arguments[argument] = _argument(
            argument, schema, node["description"].text, schemas, required
        )
        style = node["style"].text if node["in"].text == location else ""
        style = style or ("form" if location in ("query", "cookie") else "simple")
        explode = node["explode"].value
        parameters.append(
            HttpParameter(
                argument,
                name,
                cast(Location, location),
                style,
                explode if isinstance(explode, bool) else style == "form",
                node["allowReserved"].value is True,
                media_type,
            )
        )
    return list(arguments.values()), parameters


def _servers(owner: Node) -> tuple[str, ...]:
    return tuple(server_url(server) for server in owner["servers"] if server["url"].text)


def server_url(server: Node, values: Mapping[str, str] | None = None) -> str:
    """Fill in the variables of a server's URL, from `values` or else with their defaults."""

    def default(variable: re.Match[str]) -> str:
        value = (values or {}).get(variable[1], server["variables"][variable[1]]["default"].value)
        return variable[0] if value is None else as_text(value)

    return TEMPLATE.sub(default, server["url"].text.strip())


def key_names(api: Api) -> set[str]:
    """Return, in lower case, the names of the parameters that security schemes describe."""
    schemes = (api.resolve(scheme) for _, scheme in api.security_schemes.items())
    return {s["name"].text.lower() for s in schemes if s["type"].text == "apiKey"}


def _security(api: Api, operation: Operation) -> tuple[Mapping[str, Mapping[str, Any]], ...]:
    own = operation.node["security"]
    alternatives = tuple(
        {name: api.resolve(api.security_schemes[name]).mapping for name in alternative.mapping}
        for alternative in (own if own.exists else api.root["security"])
    )
    for parameter in () if any(alternatives) else operation.parameters:
        location, name = parameter_key(parameter)
        if (location, name.lower()) == ("header", "authorization"):
            # Treat it as a credential, so that a model is never asked for it.
            needed = {"Authorization": {"type": "apiKey", "in": "header", "name": "Authorization"}}
            return (needed,) if parameter["required"].value is True else (needed, {})
    return alternatives


class Body(NamedTuple):
    binding: HttpBody
    arguments: list[Argument]
    other_arguments: Schema | bool


class _Fields(NamedTuple):
    properties: dict[str, Schema]
    required: dict[str, None]
    others: Schema | bool


def _argument(name: str, schema: Schema, text: str, schemas: Schemas, required: bool) -> Argument:
    target = follow(schema, schemas)
    words = text.strip() or target.get("description", "").strip() or target.get("title", "")
    description = Text({"": words} if words else {})
    secret = target.get("format") == "password"
    return Argument(name, schema, required, description, description, secret=secret)


def _read_body(api: Api, node: Node, schemas: Schemas, taken: Set[str]) -> Body | None:
    """Convert a request body to arguments: one per field if possible, or else a single one."""
    media_type = preferred(node["content"].mapping)
    if media_type is None:
        return None
    media = api.resolve(node["content"][media_type])
    if essence(media_type) in ACCEPT_JSON:
        media_type = "application/json"
    schema = schemas.convert(media["schema"])
    body = HttpBody(media_type, node["required"].value is True, encoding=media["encoding"].mapping)
    has_fields = is_json(media_type) or essence(media_type) in FORMS
    fields = _fields(schema, schemas) if has_fields else None
    if has_fields and fields is None:
        written = api.references.parts(media["schema"], ("allOf",))
        fields = None if any(map(union_keyword, written)) else _fields_of_subtypes(schema, schemas)
    if fields is None:
        body.whole = unique_name("body", taken)
        if not has_fields and follow(schema, schemas).get("type") != "string":
            is_bytes = essence(media_type).startswith(_BINARY_TYPES)
            schema = {"type": "string", "format": "binary"} if is_bytes else {"type": "string"}
        argument = _argument(body.whole, schema, node["description"].text, schemas, body.required)
        return Body(body, [argument], False)
    names: dict[str, str] = {}
    used = {*taken, *fields.properties}
    for field in fields.properties:
        names[field] = unique_name(f"body_{field}", used) if field in taken else field
        used.add(names[field])
    body.fields = {argument: field for field, argument in names.items()}
    needed = tuple(names[field] for field in fields.required if field in names)
    arguments = []
    for field, inner in fields.properties.items():
        required = body.required and field in fields.required
        arguments.append(_argument(names[field], inner, "", schemas, required))
        arguments[-1].required_with = () if body.required else needed
    return Body(body, arguments, fields.others)


def _fields(schema: Schema, definitions: Mapping[str, Schema]) -> _Fields | None:
    """Collect the fields of an object through `allOf`. Returns None for any other schema."""
    properties: dict[str, Schema] = {}
    required: list[str] = []
    others: Schema | bool | None = None
    has_properties = False
    for part in parts_of([schema], definitions, through=("allOf",)):
        if "object" not in part.get("type", "object") or _WHOLE_OBJECT_KEYWORDS & part.keys():
            return None
        required += part.get("required", ())
        others = part.get("additionalProperties", others)
        has_properties |= "properties" in part
        for name, inner in part.get("properties", {}).items():
            properties[name] = _both(properties[name], inner) if name in properties else inner
    if not properties and others is not False and (others is not None or not has_properties):
        return None
    sent = {n: s for n, s in properties.items() if not follow(s, definitions).get("readOnly")}
    # A required name that is never defined must still be possible to send.
    sent |= {name: {} for name in required if name not in properties}
    is_open = others == {} or (others is None and not properties)
    return _Fields(sent, dict.fromkeys(required), is_open or others or False)


def _fields_of_subtypes(schema: Schema, definitions: Mapping[str, Schema]) -> _Fields | None:
    """Collect the fields of a parent and of all its children. A field of only some is optional."""
    parts = parts_of([schema], definitions, through=("allOf",))
    unions = [part["anyOf"] for part in parts if "anyOf" in part]
    if len(unions) != 1:
        return None
    shared = [{k: v for k, v in p.items() if k not in ("$ref", "allOf", "anyOf")} for p in parts]
    subtypes = [s for s in unions[0] if s != {"type": "null"}]
    found = [_fields({"allOf": [*shared, subtype]}, definitions) for subtype in subtypes]
    if not found or len(kinds := [fields for fields in found if fields]) < len(found):
        return None
    tag = next(iter(subtypes[0].get("properties", ())), "")
    uses: dict[str, list[int]] = {}
    for index, fields in enumerate(kinds):
        for name in fields.properties:
            uses.setdefault(name, []).append(index)
    properties = {}
    for name, users in uses.items():
        properties[name] = inner = _either([kinds[i].properties[name] for i in users], name == tag)
        if tag and len(users) < len(kinds):
            selectors = (subtypes[i].get("properties", {}).get(tag, {}) for i in users)
            values = (as_text(v) for s in selectors for v in s.get("enum", s.get("examples", ())))
            need = "Required" if all(name in kinds[i].required for i in users) else "Only"
            words = follow(inner, definitions).get("description", "")
            note = f"({need} if `{tag}` is {' or '.join(values) or 'another kind'}.)"
            properties[name] = inner | {"description": f"{words} {note}".strip()}
    required = {n: None for n in kinds[0].required if all(n in k.required for k in kinds)}
    return _Fields(properties, required, any(fields.others is not False for fields in kinds))


def _either(schemas: list[Schema], is_tag: bool) -> Schema:
    """Allow what any of `schemas` allows."""
    distinct = list({repr(schema): schema for schema in schemas}.values())
    if len(distinct) == 1 or not is_tag:
        return distinct[0] if len(distinct) == 1 else {"anyOf": distinct}
    selectors = [schema.get("allOf", [schema])[0] for schema in distinct]
    result = {k: v for k, v in selectors[0].items() if k in ("type", "description")}
    if all("enum" in selector for selector in selectors):
        result["enum"] = list({repr(v): v for s in selectors for v in s["enum"]}.values())
    return result


def _both(first: Schema, second: Schema) -> Schema:
    shared = first.keys() & second.keys() - {"description", "examples", "readOnly"}
    agree = all(first[key] == second[key] for key in shared)
    return second | first if agree else {"allOf": [first, second]}
