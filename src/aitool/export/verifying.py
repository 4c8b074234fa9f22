"""The last check on each OpenAPI document that an export writes."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

import jsonschema_rs

from aitool.errors import AitoolError
from aitool.project.openapi.api import TEMPLATE
from aitool.schema.meta_schemas import openapi_meta_schema
from aitool.schema.samples import fits
from aitool.schema.walk import Schema, inner_schemas

_LONGEST = 200


def verify(document: dict[str, Any]) -> None:
    """Raise AitoolError unless the document, which has no references, is valid OpenAPI 3.0."""
    for fault in _faults(document):
        raise AitoolError(
            f"the OpenAPI document would not be valid: {fault}",
            help="run `aitool validate` on its source, and correct what that reports",
        )


def _faults(document: dict[str, Any]) -> Iterator[str]:
    meta_schema = openapi_meta_schema("3.0")
    validator = jsonschema_rs.Draft4Validator(meta_schema, validate_formats=False, offline=True)
    try:
        validator.validate(document)
    except jsonschema_rs.ValidationError as error:
        where = "/".join(map(str, error.instance_path))
        yield f"at {where}, {error.message[-_LONGEST:]}"
        return
    except UnicodeError:  # jsonschema-rs cannot read half of a surrogate pair.
        text = json.dumps(document, ensure_ascii=False).encode("utf-8", "replace")
        yield from _faults(json.loads(text))
        return
    # The meta-schema cannot state the remaining rules.
    ids: Counter[str] = Counter()
    for route, item in document["paths"].items():
        for verb, operation in item.items():
            ids[operation["operationId"]] += 1
            yield from (f"at paths/{route}/{verb}, {f}" for f in _in_operation(route, operation))
    yield from (f"the operation id `{name}` is repeated" for name, n in ids.items() if n > 1)


def _in_operation(route: str, operation: dict[str, Any]) -> Iterator[str]:
    parameters = operation.get("parameters", ())
    keys = {(parameter["in"], parameter["name"]) for parameter in parameters}
    if len(keys) < len(parameters):
        yield "a parameter is repeated"
    if {name for location, name in keys if location == "path"} != set(TEMPLATE.findall(route)):
        yield "the path parameters do not match the route"
    owners = [*parameters, operation.get("requestBody", {}), *operation["responses"].values()]
    owners += [media for owner in owners for media in owner.get("content", {}).values()]
    schemas: list[Schema] = [owner["schema"] for owner in owners if "schema" in owner]
    for schema in schemas:
        schemas += inner_schemas(schema)
        if "default" in schema and not fits(schema["default"], schema):
            yield "a default does not match its schema"
