"""Converting inlined schemas to the dialect of OpenAPI 3.0."""

from aitool.schema.remarks import ITEM, Remarks
from aitool.schema.samples import compiles, fits
from aitool.schema.walk import HOLDERS, Schema, types_of

_COUNTS = tuple(
    side + what for side in ("min", "max") for what in ("Length", "Items", "Properties")
)
_EXCLUSIVE = ("exclusiveMinimum", "exclusiveMaximum")
_BOUNDS = (("exclusiveMinimum", "minimum", max), ("exclusiveMaximum", "maximum", min))
_LIMITS = frozenset(
    (*_COUNTS, *_EXCLUSIVE, "multipleOf", "const", "enum", "pattern", "dependentRequired")
)
_UNCHANGED = {
    *("title", "description", "format", "minimum", "maximum", "uniqueItems", "deprecated"),
    *("required", "additionalProperties"),
}
KEYWORDS = frozenset(
    {
        *(*_COUNTS, *_UNCHANGED, "type", "nullable", "enum", "pattern", "multipleOf", "default"),
        *(*_EXCLUSIVE, "items", "properties", "readOnly", "writeOnly"),
        *("allOf", "anyOf", "oneOf", "not", "discriminator", "example", "externalDocs", "xml"),
    }
)
"""The keywords that OpenAPI 3.0 allows in a schema."""


def downgraded(schema: Schema, remarks: Remarks) -> Schema:
    """Convert an inlined schema to OpenAPI 3.0."""
    result = _type_keywords(schema)
    for key, value in schema.items():
        if key in _UNCHANGED:
            result[key] = value
    if not _LIMITS.isdisjoint(schema):
        _add_limits(result, schema, remarks)
    if not HOLDERS.isdisjoint(schema):
        _add_parts(result, schema, remarks)
    if "default" in schema:
        if fits(schema["default"], result):
            result["default"] = schema["default"]
        elif schema["default"] is not None:
            remarks.lost("advice", "its default does not match its schema", "drops it", "default")
    if schema.get("examples") and fits(schema["examples"][0], result):
        result["example"] = schema["examples"][0]
    return result


def _add_limits(result: Schema, schema: Schema, remarks: Remarks) -> None:
    for key in _COUNTS:
        if key in schema and schema[key] >= 0:
            result[key] = schema[key]
    if schema.get("multipleOf", 0) > 0:
        result["multipleOf"] = schema["multipleOf"]
    for exclusive, bound, stricter in _BOUNDS:
        if exclusive in schema:
            result[bound] = stricter(schema[key] for key in (exclusive, bound) if key in schema)
            result |= {exclusive: True} if result[bound] == schema[exclusive] else {}
    if values := [schema["const"]] if "const" in schema else schema.get("enum"):
        result["enum"] = list({repr(value): value for value in values}.values())
    if "pattern" in schema:
        if compiles(schema["pattern"]):
            result["pattern"] = schema["pattern"]
        else:
            remarks.lost(
                "advice", "some validators do not support its pattern", "drops it", "pattern"
            )
    if "dependentRequired" in schema:
        problem = "OpenAPI 3.0 does not support `dependentRequired`"
        remarks.lost("advice", problem, "drops it; the tool still checks it", "dependentRequired")


def _type_keywords(schema: Schema) -> Schema:
    if isinstance(kind := schema.get("type"), str) and kind != "null":
        return {"type": kind}
    kinds = types_of(schema)
    real = [kind for kind in kinds if kind != "null"]
    nullable = {"nullable": True} if "null" in kinds else {}
    if len(real) == 1:
        return {"type": real[0], **nullable}
    if not real:
        return nullable | ({"enum": [None]} if kinds else {})
    branches = [{"type": kind, **({"items": {}} if kind == "array" else {})} for kind in real]
    return {"anyOf": [branch | nullable for branch in branches], **nullable}


def _add_parts(result: Schema, schema: Schema, remarks: Remarks) -> None:
    if "properties" in schema:
        result["properties"] = {
            name: downgraded(inner, remarks.inside(name))
            for name, inner in schema["properties"].items()
        }
    if isinstance(others := schema.get("additionalProperties"), dict):
        result["additionalProperties"] = downgraded(others, remarks.inside("*"))
    if "prefixItems" in schema:
        problem = "OpenAPI 3.0 does not support `prefixItems`"
        remarks.lost("advice", problem, "allows those items in any order", "prefixItems")
        kinds = [*schema["prefixItems"], *filter(None, [schema.get("items")])]
        result["items"] = downgraded({"anyOf": kinds}, remarks.inside(ITEM))
    elif "items" in schema:
        result["items"] = downgraded(schema["items"], remarks.inside(ITEM))
    if "anyOf" in schema:
        result["anyOf"] = [downgraded(branch, remarks) for branch in schema["anyOf"]]
