"""Dify: the OpenAPI schema of a custom tool."""

from collections.abc import Iterator
from typing import Any

from aitool.export.flat_requests import FORM, MULTIPART, Sender, is_file
from aitool.export.formats import Job
from aitool.export.openapi_writer import openapi_document
from aitool.export.operation import ExportedOperation
from aitool.export.platform_limits import Platform, build_operations
from aitool.export.review import SourceRemark
from aitool.export.simple_schemas import compact, schema_as_text, with_limits_described, with_note
from aitool.net.media_types import JSON
from aitool.project.openapi.api import Api
from aitool.schema.walk import Schema

TITLE = "Dify"
READ_SECONDS = 60

_AS_TEXT = "Write the JSON as one string."
_USE_MCP = "over MCP (`aitool export mcp`), Dify has no such limit"
_SENDER = Sender(
    TITLE,
    media_types=(JSON, FORM, MULTIPART),
    locations=("path", "query", "header", "cookie"),
    verbs_without_body=(),
    repeats_query=True,
    unsupported="hidden",  # Dify checks nothing on import.
)


def _adapt(op: ExportedOperation, job: Job) -> None:
    op.result = None
    _SENDER.flatten(op)
    files = [name for name in op.fields if is_file(op.arguments[name])]
    if op.media_type == MULTIPART and op.required.isdisjoint(files):
        op.refuse_body("hidden", f"Dify sends {MULTIPART} correctly only with a file in it")
    for name in files if op.media_type != MULTIPART else ():
        op.refuse(name, "hidden", f"Dify can send a binary field only as {MULTIPART}")
    locations = {parameter.argument: parameter.location for parameter in op.binding.parameters}
    for name, schema in list(op.arguments.items()):
        place = locations.get(name, op.media_type)
        if place in ("header", "cookie") and name not in op.required and "default" not in schema:
            op.refuse(name, "hidden", f"Dify sends an optional {place} empty when it is unset")
            continue
        if schema["type"] == "boolean" and place in ("path", "header", "cookie", FORM):
            schema = _boolean_as_text(schema)
        schema = _described(_without_null(schema, op, name), op, name)
        op.arguments[name] = _as_json_text(schema, op, name, job.server.is_gateway)
    function = op.method.binding.function
    if function and (function.timeout or 0) > READ_SECONDS:
        problem = f"it may run for {function.timeout} s; Dify's default timeout is {READ_SECONDS} s"
        op.remarks.lost("advice", problem, "cannot change that")


def _boolean_as_text(flag: Schema) -> Schema:
    """Declare a boolean as text. Outside JSON and the query, Dify would send `True`."""
    result = {"type": "string", "enum": ["true", "false"]}
    result |= {"default": compact(flag["default"])} if flag.get("default") is not None else {}
    return with_note(result | {"description": flag.get("description", "")}, "Write true or false.")


def _without_null(schema: Schema, op: ExportedOperation, name: str) -> Schema:
    if not schema.get("nullable"):
        return schema
    problem = "Dify sends a null as empty text"
    op.remarks.on("argument", name).lost("hidden", problem, f"does not offer null; {_USE_MCP}")
    result = {k: v for k, v in schema.items() if k != "nullable" and v is not None}
    if choices := [choice for choice in result.pop("enum", ()) if choice is not None]:
        result["enum"] = choices
    return result


def _as_json_text(schema: Schema, op: ExportedOperation, name: str, is_gateway: bool) -> Schema:
    """Ask for a list or an object as JSON text, where Dify or the gateway will parse it."""
    remarks = op.remarks.on("argument", name)
    if schema["type"] == "object":
        problem = "Dify sends an object as Python prints it, unless the model writes JSON text"
        remarks.lost("hidden", problem, f"asks for JSON text; {_USE_MCP}")
        return with_note(schema, _AS_TEXT)
    if schema["type"] != "array" or is_file(schema):
        return schema
    problem = "Dify shows the model a list without `items`, which OpenAI's models refuse"
    if not is_gateway:
        remarks.lost("doubtful", problem, f"cannot change that; {_USE_MCP}")
        return schema
    remarks.repaired("doubtful", problem, "declares it as JSON text, which the gateway parses")
    return with_note({"type": "string", "description": schema["description"]}, _AS_TEXT)


def _described(schema: Schema, op: ExportedOperation, name: str) -> Schema:
    """Put the schema into the description, since the model sees only that and the type."""
    remarks = op.remarks.on("argument", name)
    if schema["type"] in ("object", "array") and not is_file(schema):
        inside = "fields" if schema["type"] == "object" else "items"
        if schema.get("properties") or inside == "items":
            problem = f"Dify does not show the model the {inside} of an {schema['type']}"
            remarks.repaired("hidden", problem, "writes them into the description")
        return with_note(schema, schema_as_text(schema))
    if schema["type"] == "integer":
        problem = "Dify shows the model an integer as a number"
        remarks.repaired("advice", problem, "asks for a whole number", "type")
        schema = with_note(schema, "A whole number.")
    return with_limits_described(schema, remarks, TITLE, deep=False)


PLATFORM = Platform(
    TITLE,
    _adapt,
    verbs=("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"),
    invalid_name="doubtful",  # Dify accepts any name, but the model's API does not.
    max_methods=100,
    reads_results=False,
)


def build(job: Job) -> dict[str, Any]:
    operations = build_operations(job, PLATFORM)
    if operations and (key := operations[0].key):
        job.notes.append(f"Set the tool's authorization in Dify to an API key in {key}.")
    return {"openapi.json": openapi_document(job.tool, operations, job.fallback_url)}


def review_source(api: Api) -> Iterator[SourceRemark]:
    for operation in api.operations:
        for parameter in operation.path_item["parameters"]:
            problem = "Dify may not read the parameters of a path, only those of an operation"
            yield SourceRemark(parameter, "hidden", problem, "moves them into each operation")
        for _, media in api.resolve(operation.node["requestBody"])["content"].items():
            if (parts := api.resolve(media["schema"])["allOf"]).exists:
                problem = "Dify may ignore the fields in a body's `allOf`"
                yield SourceRemark(parts, "hidden", problem, "merges the parts")
        if not operation.operation_id and operation.route == "/":
            problem = "Dify calls this operation `<root>_...`, which model APIs refuse"
            yield SourceRemark(operation.node, "doubtful", problem, f"calls it `{operation.name}`")
