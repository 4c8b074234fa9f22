"""Coze: a plugin's OpenAPI document and its manifest. One error rejects a whole document."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from aitool import lazy
from aitool.documents import Node
from aitool.export.auth import Key
from aitool.export.flat_requests import FORM, Sender, declare_result
from aitool.export.formats import Job
from aitool.export.openapi_writer import openapi_document, tool_description
from aitool.export.operation import ExportedOperation
from aitool.export.platform_limits import Platform, build_operations
from aitool.export.review import SourceRemark
from aitool.export.simple_schemas import with_limits_described
from aitool.names import NameRule
from aitool.net.media_types import JSON, is_json, preferred
from aitool.project.openapi.api import Api, Operation
from aitool.project.openapi.methods import success_response
from aitool.schema.openapi30 import KEYWORDS
from aitool.schema.samples import fits
from aitool.schema.walk import Schema, map_subschemas

TITLE = "Coze"
MAX_DESCRIPTION = 600
MAX_SERVER_BYTES = 512
STATUSES = ("200", "default")

# Its HTTP client, resty, drops the body of a GET, HEAD or OPTIONS.
_SENDER = Sender(
    TITLE, (JSON, "application/problem+json", FORM, "application/yaml", "application/x-yaml")
)
# Coze is written in Go, whose expressions have no lookaround, back reference or \u.
_NOT_GO_PATTERN = lazy.regex(r"\(\?<?[=!]|\\[1-9u]|\{\d*,?\d{4,}")
# Its validator also checks values against formats, which the description now states.
_ONLY_IN_DESCRIPTION = ("pattern", "format", "example", "additionalProperties")


def _adapt(op: ExportedOperation, job: Job) -> None:
    _SENDER.flatten(op)
    for name, schema in op.arguments.items():
        schema = with_limits_described(schema, op.remarks.on("argument", name), TITLE)
        op.arguments[name] = _for_go(schema)
    if len(op.description) > MAX_DESCRIPTION:
        problem = f"Coze's form allows a description of at most {MAX_DESCRIPTION} characters"
        op.remarks.on("description").lost("doubtful", problem, "truncates it")
        op.description = op.description[: MAX_DESCRIPTION - 3] + "..."
    if len(op.server.encode()) > MAX_SERVER_BYTES:
        op.leave_out("rejected", f"Coze allows a server URL of at most {MAX_SERVER_BYTES} bytes")
    _adapt_response(op, job)


def _adapt_response(op: ExportedOperation, job: Job) -> None:
    reply_type = preferred(op.binding.reply_types) or JSON
    for status in filter(_is_other_success, op.binding.statuses):
        problem = f"Coze accepts only status 200 as success, but this method returns {status}"
        if "200" in op.binding.statuses:  # Springfox lists a 201 or 204 that is never sent.
            problem = (
                f"Coze accepts only status 200 as success, but this method also lists {status}"
            )
            op.remarks.on("reply").lost("rejected", problem, "keeps only 200", status)
        else:
            op.leave_out("rejected", problem, "reply", status)
    if not (is_json(reply_type) or reply_type == "*/*"):
        op.leave_out("rejected", f"Coze accepts only JSON responses, not {reply_type}", "reply")
    elif (kind := (op.result or {}).get("type", "object")) != "object":
        op.leave_out("rejected", f"Coze needs a JSON object as result, not {kind}", "result")
    elif not op.is_left_out:
        declare_result(op, TITLE, job.server.is_gateway)
    op.result = op.result or {"type": "object", "properties": {}}
    op.binding = replace(op.binding, statuses=("200",), reply_types=(JSON,))


def _is_other_success(status: str) -> bool:
    return status.startswith("2") and status.isdecimal() and status != "200"


def _for_go(schema: Schema) -> Schema:
    kept = {key: value for key, value in schema.items() if key not in _ONLY_IN_DESCRIPTION}
    return map_subschemas(kept, _for_go)


PLATFORM = Platform(TITLE, _adapt, names=NameRule("_", 30), invalid_name="doubtful")


def build(job: Job) -> dict[str, Any]:
    operations = build_operations(job, PLATFORM)
    key = operations[0].key if operations else None
    if key:
        job.notes.append("Put your key into `auth.payload` of the manifest, or into Coze's form.")
    description = tool_description(job.tool)
    manifest = {
        "schema_version": "v1",
        "name_for_model": PLATFORM.names.repair(job.tool.name),
        "name_for_human": job.tool.name,
        "description_for_model": description,
        "description_for_human": description,
        "auth": _auth(key),
        "api": {"type": "openapi"},
        "common_params": {location: [] for location in ("header", "query", "path", "body")},
    }
    document = openapi_document(job.tool, operations, job.fallback_url)
    return {"openapi.json": document, "manifest.json": manifest}


def _auth(key: Key | None) -> dict[str, str]:
    if key is None:
        return {"type": "none"}
    payload = {"location": key.location, "key": key.name, "service_token": key.placeholder}
    return {"type": "service_http", "sub_type": "token/api_key", "payload": json.dumps(payload)}


def review_source(api: Api) -> Iterator[SourceRemark]:
    for key in ("title", "description"):
        if not (text := api.root["info"][key]).text.strip():
            yield SourceRemark(text, "rejected", f"Coze requires `info.{key}`", "fills it in")
    if (second := api.root["servers"][1]).exists:
        yield SourceRemark(second, "rejected", "Coze allows only one server", "keeps the first")
    for operation in api.operations:
        yield from _review_operation(api, operation)
    for schema in api.parts.by_kind["schema"] if api.version != "2.0" else ():
        if not schema["$ref"].exists:  # Keywords beside a reference are ignored.
            yield from _review_schema(schema)


def _review_operation(api: Api, operation: Operation) -> Iterator[SourceRemark]:
    node = operation.node
    if not operation.operation_id:
        problem = "Coze gives an operation without `operationId` a random name"
        yield SourceRemark(node, "hidden", problem, "names it after its path")
    if node["description"].text and not node["summary"].text:
        problem = "Coze shows the model the `summary`, never the `description`"
        yield SourceRemark(node["description"], "hidden", problem, "writes the text into both")
    for status, response in node["responses"].items():
        # Other 2xx codes are reported in `_adapt_response`.
        if not (status in STATUSES or _is_other_success(status) or status.startswith("x-")):
            problem = f"Coze rejects a document that has a response {status}"
            yield SourceRemark(response, "rejected", problem, "keeps only 200")
    if list(node["responses"].mapping) == ["default"]:
        yield SourceRemark(node["responses"], "rejected", "Coze requires a response 200", "adds it")
    bodies = api.resolve(node["requestBody"])["content"]
    for media_type, media in bodies.items():
        if media_type != preferred(bodies.mapping):
            problem = "Coze allows only one media type for a request body"
            yield SourceRemark(media, "rejected", problem, f"keeps {preferred(bodies.mapping)}")
        else:
            yield from _review_object(api, media, "request body")
    replies = success_response(api, operation)["content"]
    for media_type, media in replies.items() if any(map(is_json, replies.mapping)) else ():
        if media_type != JSON:
            problem = f"Coze accepts only {JSON} as a response's media type"
            yield SourceRemark(media, "rejected", problem, f"declares {JSON}")
        else:
            yield from _review_object(api, media, "response")


def _review_object(api: Api, media: Node, what: str) -> Iterator[SourceRemark]:
    schema = api.resolve(media["schema"])
    is_implied = not schema.mapping or not schema.mapping.keys().isdisjoint(("properties", "allOf"))
    if is_implied and not schema["type"].exists:
        problem = f"Coze requires a schema with `type: object` for a {what}"
        yield SourceRemark(schema, "rejected", problem, "adds the type")


def _review_schema(schema: Node) -> Iterator[SourceRemark]:
    for keyword, node in schema.items():
        is_newer = (
            (keyword not in KEYWORDS and not keyword.startswith("x-"))
            or (keyword == "type" and (isinstance(node.value, list) or node.value == "null"))
            or (keyword.startswith("exclusiveM") and not isinstance(node.value, bool))
        )
        if is_newer:
            problem = f"Coze reads only OpenAPI 3.0, where `{keyword}` cannot be written like this"
            yield SourceRemark(node, "rejected", problem, "translates or drops it")
        elif keyword in ("x-global-disable", "x-local-disable") and node.value is True:
            problem = f"Coze hides a field with `{keyword}` from the model"
            yield SourceRemark(node, "advice", problem, "drops the mark, so the field is shown")
        elif keyword == "pattern" and _NOT_GO_PATTERN.search(node.text):
            problem = "Coze does not support the syntax of this pattern"
            yield SourceRemark(node, "doubtful", problem, "moves it into the description")
        elif keyword in ("default", "example") and not _fits_as_written(node.value, schema):
            problem = f"Coze rejects a `{keyword}` that does not match its schema"
            yield SourceRemark(node, "rejected", problem, "drops it")
    if schema["type"].value == "array" and not schema["items"].exists:
        yield SourceRemark(schema["type"], "rejected", "Coze requires `items` here", "adds it")


def _fits_as_written(value: Any, schema: Node) -> bool:
    """Check a value against the type, enum and bounds beside the value."""
    kinds = {"type": str, "enum": list, "minimum": int | float, "maximum": int | float}
    rules = {k: v for k, v in schema.mapping.items() if k in kinds and isinstance(v, kinds[k])}
    is_known = rules.get("type") in ("string", "integer", "number", "boolean", "array", "object")
    return value is None or not is_known or fits(value, rules)
