"""Checks a method's arguments before a call, and its result after."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any

import jsonschema_rs

from aitool.documents import limits
from aitool.errors import ArgumentError, ProjectError
from aitool.invoke.arguments.explain import Explainer, place_name, usage
from aitool.invoke.arguments.values import as_base64, as_data_url, exact_number
from aitool.invoke.gateway_contract import FILE_KEYS
from aitool.invoke.request.body import raw_arguments
from aitool.invoke.result import Result
from aitool.model import EventBinding, HttpBinding, Method
from aitool.net.json_codec import map_decimals
from aitool.net.media_types import BYTES
from aitool.schema.redact import has_secrets, hide_secrets
from aitool.schema.shape import Shape
from aitool.schema.validate import FaultFinder, KeyPath, compile_schema
from aitool.schema.walk import Schema, follow, with_definitions
from aitool.secrets import Secrets, is_secret_name

_MISMATCH = "the response does not match its declared schema"
_PLACEHOLDER = "file"
"""Replaces bytes during the check, because schemas describe a file as a string."""


class _Expected:
    """One schema of a response. Its explainer is built only when a response does not match."""

    def __init__(
        self,
        schema: Schema,
        definitions: Mapping[str, Schema],
        compile_whole: Callable[[Schema], jsonschema_rs.Validator],
    ) -> None:
        self._schema = schema
        self._definitions = definitions
        self._whole = with_definitions(schema, definitions)
        self._validator = compile_whole(self._whole)

    def faults(self, value: Any) -> list[str]:
        if isinstance(value, bytes):
            return ["it is not JSON"]
        return [] if self._validator.is_valid(value) else self._explainer.explain(value)

    @cached_property
    def _explainer(self) -> Explainer:
        shape = Shape([self._schema], self._definitions)
        return Explainer(FaultFinder(self._whole), shape, noun="field", quotes=False)


class Checker:
    """Compiles one method's schemas, once."""

    def __init__(self, method: Method, secrets: Secrets) -> None:
        self._method = method
        self._secrets = secrets
        self._schema = method.input_schema()
        self._outputs: dict[int, _Expected] = {}
        self._has_secrets = has_secrets(self._schema) or any(a.secret for a in method.arguments)
        self._shape = method.shape
        self._is_event = isinstance(method.binding, EventBinding)
        binding = method.binding
        self._statuses = binding.statuses if isinstance(binding, HttpBinding) else ()
        self._is_download = isinstance(binding, HttpBinding) and BYTES in binding.reply_types
        # An HTTP server applies its own defaults; a spec 1 function expects them filled in.
        self._defaults = {
            argument.name: argument.schema["default"]
            for argument in method.arguments
            if self._is_event and "default" in argument.schema
        }
        self._raw = raw_arguments(method)
        self._input = self._compile(self._schema)

    def arguments(self, given: object) -> dict[str, Any]:
        """Return the arguments to send, or raise an `ArgumentError` that lists the errors."""
        if not isinstance(given, Mapping):
            raise ArgumentError(
                f"the arguments of `{self._method.name}` must be a JSON object",
                help='name each one, as in {"text": "hello"}',
            )
        arguments = {**self._defaults, **given}
        if excess := limits.excess(arguments):
            too_many = f"there are more than {limits.MAX_VALUES:,} values"
            cause = excess if excess is limits.TOO_DEEP else too_many
            raise ArgumentError(f"in the arguments, {cause}", help="send less in one call")
        if self._has_secrets or _names_secret(arguments):
            hide_secrets(arguments, self._shape, self._secrets.add_argument)
        try:
            if self._input.is_valid(arguments):
                return arguments
        except ValueError:
            pass  # A value is not JSON, but it may be a file or an exact number.
        return self._check_with_files(arguments)

    def masked(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return dict(hide_secrets(arguments, self._shape))

    def check_result(self, result: Result) -> None:
        """Set the result's value, and add a warning for each difference from the schema."""
        if self._is_event and result.text is not None:
            # A function's return value has no media type, so `12` may be text or a number.
            result.value = result.json_or_text()
            if not isinstance(result.value, str) and self._result_shape.kinds == {"string"}:
                result.value = result.text
        elif self._is_download and result.content_type == BYTES:
            result.value = result.body
        others = self._method.other_outputs
        schema = others.get(str(result.status), self._method.output)
        if "2XX" in others and str(result.status) not in self._statuses:
            schema = others["2XX"]
        if schema is None or (not result.body and self._may_be_empty(result.status)):
            return
        try:
            if id(schema) not in self._outputs:
                self._outputs[id(schema)] = _Expected(
                    schema, self._method.definitions, self._compile
                )
            faults = self._outputs[id(schema)].faults(result.value)
        except (ProjectError, ValueError) as error:
            result.warnings.append(f"the response could not be checked: {error}")
            return
        result.warnings += (f"{_MISMATCH}: {fault}" for fault in faults)

    def check_file(self, file: Result) -> None:
        """Add a warning if a spec-1 function returned a file, but should return fields."""
        output = follow(self._method.output or {}, self._method.definitions)
        if {*output.get("required", ())} - FILE_KEYS:
            file.warnings.append(f"{_MISMATCH}: it is a file")

    def _may_be_empty(self, status: int) -> bool:
        """Whether this status is declared, or may stand for one that is, and needs no body."""
        return status != 200 and not {str(status), "2XX", "default"}.isdisjoint(self._statuses)

    def _check_with_files(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Check again, allowing files, exact numbers, and null for an omitted argument."""
        given = {k: v for k, v in arguments.items() if v is not None or k not in self._never_null}
        arguments = self._defaults | given
        plain: dict[str, Any] = self._plain(arguments, self._shape, ())
        # For files that are sent unencoded, only the check sees the placeholder.
        raw = (n for n in self._raw & arguments.keys() if not isinstance(plain[n], int))
        arguments = plain | {name: arguments[name] for name in raw}
        plain = map_decimals(plain, Decimal)
        try:
            if self._input.is_valid(plain):
                return arguments
            quotes = not (self._has_secrets or self.masked(plain) != plain)
            explainer = Explainer(self._finder, self._shape, noun="argument", quotes=quotes)
            faults, advice = explainer.explain(plain), usage(self._method)
        except ValueError:
            faults, advice = ["they are not valid JSON"], "encode text as UTF-8"
        listed = f" {faults[0]}" if len(faults) == 1 else "".join(f"\n  - {f}" for f in faults)
        raise ArgumentError(f"cannot call `{self._method.name}`:{listed}", help=advice)

    def _plain(self, value: Any, shape: Shape, path: KeyPath) -> Any:
        if value is None or isinstance(value, str | int):
            return value
        if isinstance(value, float | Decimal):
            try:
                return exact_number(value, shape.kinds)
            except ValueError:
                message = f"cannot call `{self._method.name}`: {place_name(path)} is not finite"
                raise ArgumentError(message, help="use JSON values and finite numbers") from None
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            return {k: self._plain(v, shape.field(k), (*path, k)) for k, v in value.items()}
        if isinstance(value, list | tuple):
            return [self._plain(item, shape.item, (*path, i)) for i, item in enumerate(value)]
        if not isinstance(value, bytes | Path):
            is_key = isinstance(value, dict)
            fault = "has a key that is not a string" if is_key else f"is a {type(value).__name__}"
        elif path[0] in self._raw:
            return _PLACEHOLDER
        elif shape.is_file:
            return as_data_url(value) if shape.is_data_url else as_base64(value)
        else:
            fault = "is not declared as a file"
        raise ArgumentError(
            f"cannot call `{self._method.name}`: {place_name(path)} {fault}",
            help="pass JSON values, and bytes or a Path only for a file",
        )

    @cached_property
    def _finder(self) -> FaultFinder:
        return FaultFinder(self._schema)

    @cached_property
    def _never_null(self) -> set[str | int]:
        """The optional arguments whose schema does not allow null."""
        nulls = dict.fromkeys(a.name for a in self._method.arguments if not a.required)
        return {fault.path[0] for fault in self._finder.find(nulls) if fault.path}

    @cached_property
    def _result_shape(self) -> Shape:
        return Shape([self._method.output], self._method.definitions)

    def _compile(self, schema: Schema) -> jsonschema_rs.Validator:
        try:
            return compile_schema(schema)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            cause = str(error).partition("\n")[0]
            raise ProjectError(
                f"a schema of `{self._method.name}` is not valid: {cause}",
                help="run `aitool validate` to find the place",
            ) from None


def _names_secret(value: dict[Any, Any] | list[Any] | tuple[Any, ...]) -> bool:
    """Whether a key at any depth is named like a secret. An open object declares no such field."""
    if isinstance(value, dict) and any(map(is_secret_name, map(str, value))):
        return True
    for inner in value.values() if isinstance(value, dict) else value:
        if isinstance(inner, (dict, list, tuple)) and _names_secret(inner):
            return True
    return False
