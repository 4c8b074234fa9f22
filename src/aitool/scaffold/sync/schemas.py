"""Prepares the schemas that code declares: no references, and no secret or computed default."""

import json
from collections.abc import Container
from pathlib import Path
from typing import Any

from aitool.documents import Source, parse
from aitool.invoke.local.environment import setting
from aitool.model import FcFunction
from aitool.project.openapi.references import References
from aitool.project.openapi.schemas import Schemas
from aitool.scaffold.sync.defaults import plain_name
from aitool.schema.inline import Inliner
from aitool.schema.remarks import Remarks
from aitool.schema.shape import Shape
from aitool.schema.walk import Schema, map_subschemas, types_of
from aitool.secrets import Secrets, is_secret_name

_SAMPLES = ("default", "example", "examples")


class ConfiguredValues:
    """The values of a function's environment, and the names whose default its code computes."""

    def __init__(self, function: FcFunction, computed: Container[str] = ()) -> None:
        self._computed = computed
        variables = setting(function, "environmentVariables", default={})
        texts = {name: value for name, value in variables.items() if isinstance(value, str)}
        self._values = set(texts.values()) - {""}
        self.secrets = Secrets()
        self.secrets.add_private(function.private)
        self.secrets.add_private({v: True for name, v in texts.items() if is_secret_name(name)})

    def removed_from(self, schema: Schema, name: str = "") -> Schema:
        """Copy a schema without the defaults and examples that are secret or configured."""
        result = map_subschemas(schema, lambda inner: self.removed_from(inner, name))
        if isinstance(fields := schema.get("properties"), dict):
            result["properties"] = {
                key: self.removed_from(inner, key) if isinstance(inner, dict) else inner
                for key, inner in fields.items()
            }
        own = {key: schema[key] for key in ("type", "format", "enum") if key in schema}
        is_secret = Shape([own], {}, name).is_secret
        for key in _SAMPLES:
            if key in result and (is_secret or self._is_in(result[key])):
                del result[key]
        if plain_name(name) in self._computed:
            result.pop("default", None)
        return result

    def _is_in(self, value: Any) -> bool:
        if isinstance(value, dict):
            return any(
                (is_secret_name(key) and isinstance(inner, str)) or self._is_in(inner)
                for key, inner in value.items()
            )
        if isinstance(value, list):
            return any(map(self._is_in, value))
        return value in self._values or self.secrets.mask(str(value)) != str(value)


def arguments_schema(schema: Schema) -> Schema:
    """Inline the schema of the arguments. An optional one is left out rather than null."""
    result = _inlined(schema, Remarks())
    required = result.get("required", ())
    result["properties"] = {
        name: inner if name in required else _without_null(inner)
        for name, inner in result.get("properties", {}).items()
    }
    return result


def result_schema(schema: Schema) -> Schema:
    return _inlined(schema, Remarks(part="result"))


def _inlined(schema: Schema, remarks: Remarks) -> Schema:
    root = parse(Source(Path("schema.json"), json.dumps(schema))).root
    definitions = Schemas(References(root, Path()))
    convert = definitions.convert_reply if remarks.part == "result" else definitions.convert
    return _tidied(Inliner().inline(convert(root), definitions, remarks))


def _tidied(schema: Schema) -> Schema:
    result = map_subschemas(schema, _tidied)
    if result.get("default", True) is None:
        del result["default"]
    first = [key for key in ("type", "format", "description", "required") if key in result]
    return {key: result[key] for key in (*first, *result)}


def _without_null(schema: Schema) -> Schema:
    result = dict(schema)
    if len(kinds := [kind for kind in types_of(schema) if kind != "null"]) == 1:
        result["type"] = kinds[0]
    for key, null in (("enum", None), ("anyOf", {"type": "null"})):
        if others := [value for value in schema.get(key, ()) if value != null]:
            result[key] = others
    return result
