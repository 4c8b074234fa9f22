"""Keys that are unknown, misplaced or missing in a description file."""

import re
from collections.abc import Iterator

from aitool import lazy
from aitool.documents import Node, edits
from aitool.documents.edits import Edit
from aitool.documents.writing import inline
from aitool.lint.finding import Finding, Severity
from aitool.lint.rules.fields import UNKNOWN_KEY
from aitool.lint.schema_errors.keywords import explain
from aitool.project.openapi.load_errors import stands_for
from aitool.project.openapi.structure import VERBS
from aitool.schema.walk import Schema, undeclared_keys

_OF_A_SCHEMA = {"type", "properties", "items", "enum", "format", "default", "$ref"}
_LOCALE = lazy.regex(r"[a-z]{2}([_-][A-Za-z]+)?")
_SINCE_3_1 = {
    "const": "write `enum` with one value",
    "examples": "write `example` with one value",
    **dict.fromkeys(("prefixItems", "patternProperties", "propertyNames", "$defs", "if"), ""),
    **dict.fromkeys(("contentMediaType", "contentEncoding", "webhooks", "$schema", "$id"), ""),
}
_FROM_SWAGGER = {
    **dict.fromkeys(("host", "basePath", "schemes"), "servers"),
    **dict.fromkeys(("consumes", "produces"), "content"),
    "definitions": "components.schemas",
    "securityDefinitions": "components.securitySchemes",
    "collectionFormat": "style",
}
_SYNONYMS = {"min": "minimum", "max": "maximum", "desc": "description", "body": "requestBody"}
_SYNONYMS |= {"minimum": "min", "maximum": "max", "params": "parameters", "choices": "options"}
_SYNONYMS |= {"arguments": "parameters", "args": "parameters", "inputs": "parameters"}


def misplaced(node: Node, schema: Schema) -> Finding | None:
    """Report keys that belong one level deeper, under `schema` or `content`."""
    known, unknown = schema.get("properties", {}), undeclared_keys(schema, node.mapping)
    if "human" in known and unknown and all(map(_LOCALE.fullmatch, unknown)):
        message, help = f"`{unknown[0]}` belongs under `human` or `llm`", "move it there"
        return Finding(
            node[unknown[0]].key_place, message, help, rule=UNKNOWN_KEY, code="misplaced"
        )
    if "schema" in known and "schema" not in node.mapping and "paths" not in known:
        inner = [key for key in unknown if key in _OF_A_SCHEMA]
        home, fix = "`schema`", _wrapped_type(node["type"]) if unknown == ["type"] else None
    else:
        inner = (
            [key for key in unknown if key == "schema" or "/" in key] if "content" in known else []
        )
        home = "`content`" if inner and "/" in inner[0] else "`content` and a media type"
        fix = None
    if not inner or node.key == "content":
        return None
    message = f"`{inner[0]}` belongs under {home}"
    help = "move it there" + (", together with the keys beside it" if len(unknown) > 1 else "")
    place = node[inner[0]].key_place
    return Finding(place, message, help, fix, Severity.ERROR, UNKNOWN_KEY, code="misplaced")


def unknown_keys(node: Node, schema: Schema, kind: str, version: str) -> Iterator[Finding]:
    """Report unknown keys. OpenAPI forbids them; JSON Schema 2020-12 and our files do not."""
    is_strict = bool(version) and not (kind == "schema" and version > "3.0")
    known = dict(schema.get("properties", {}))
    if kind == "path" and "parameters" in known:
        known = {verb: {} for verb in VERBS if verb != "query"} | known
    for key in undeclared_keys(schema, node.mapping):
        if finding := _common_cause(node[key], known, kind, version):
            yield finding
            known[key] = {}
    for finding in explain("additionalProperties", schema | {"properties": known}, node):
        if is_strict:
            yield finding._replace(level=Severity.ERROR)
        elif finding.key or kind != "schema":
            yield finding


def _common_cause(node: Node, known: Schema, kind: str, version: str) -> Finding | None:
    key, siblings = str(node.key), node.parent.mapping if node.parent else {}
    owner, fix = node.parent.key if node.parent else "", None
    code = meant = ""
    if kind == "document" and owner == "paths":
        message, help = f"the route `{key}` does not start with `/`", f"write `/{key}`"
        fix = edits.rename_key(node, f"/{key}") if re.match(r"[\w.{}/-]+$", key) else None
        if key.lower() in VERBS or key == "$ref":
            message, help, fix = f"expected a route, but found `{key}`", "nest it in a route", None
    elif kind == "operation" and owner == "responses" and key.lower() != "default":
        message, help = f"`{key}` is not a status code", "use a code such as 200, 4XX or default"
        is_range = version > "3" and re.fullmatch(r"[1-5]xx", key, re.IGNORECASE)
        fix = edits.rename_key(node, key.upper()) if is_range else None
    elif (
        kind == "schema"
        and key not in _SYNONYMS
        and "type" in node.mapping
        and _is_object(siblings)
    ):
        message = f"`{key}` is not a schema keyword"
        help = "if it is a field, put it in `properties`"
        meant = "properties"
    elif version == "3.0" and key in _SINCE_3_1:
        message = f"`{key}` needs OpenAPI 3.1, but this file is 3.0"
        help = _SINCE_3_1[key] or "remove it, or write `openapi: 3.1.0`"
        code = "needs-openapi-3.1"
    elif version > "3" and kind != "schema" and key in _FROM_SWAGGER:
        message = f"`{key}` belongs to Swagger 2.0, but this file is OpenAPI {version}"
        meant = _FROM_SWAGGER[key]
        help = f"use `{meant}`"
    elif _SYNONYMS.get(key) in known.keys() - siblings.keys():
        meant = _SYNONYMS[key]
        message, help = f"`{key}` is not a valid key here", f"did you mean `{meant}`?"
    else:
        return None
    return Finding(node.key_place, message, help, fix, Severity.ERROR, UNKNOWN_KEY, code, meant)


def _is_object(schema: Schema) -> bool:
    return schema.get("type") in (None, "object")


def _wrapped_type(node: Node) -> Edit | None:
    """Rewrite `type: string` as `schema: {type: string}`."""
    key, value = edits.rename_key(node, "schema"), edits.replace_value(node, "")
    if (
        not (key and value and node.text)
        or key.source.text[key.span.end : value.span.start].strip() != ":"
    ):
        return None
    text = inline({"type": node.text}, quoted=node.document.is_json)
    return key._replace(span=key.span._replace(end=value.span.end), text=f"{key.text}: {text}")


def lacks(node: Node, *keys: str) -> bool:
    """Whether a mapping has none of `keys`, and no misspelling of one.

    A misspelled key is reported as such, so it must not also be reported as missing.
    """
    if not isinstance(node.value, dict):
        return False
    return not any(stands_for(written, keys) for written in node.value)
