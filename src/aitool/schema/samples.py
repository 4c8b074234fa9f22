"""Checking defaults and examples against their schemas."""

import json
import re
import warnings
from functools import cache, lru_cache
from typing import Any

from aitool.schema.walk import Schema, map_subschemas

_AGREED_FORMATS = {
    *("date", "date-time", "time", "uuid", "email", "ipv4", "ipv6", "regex"),
    *("idn-email", "idn-hostname", "json-pointer", "relative-json-pointer"),
}
_TIME = r"([01]?\d|2[0-3])(:[0-5]?\d){2}"  # Without a zone, as in Draft 3.
_BASE64 = r"([A-Za-z0-9+/]+={0,2})?"
_as_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def format_checks() -> dict[str, Any]:
    """Return the `formats` for a validator. Only formats that all validators agree on count."""
    import jsonschema_rs  # Imported late, because many tools have no default or example.

    known = jsonschema_rs.known_formats(jsonschema_rs.Draft202012)
    return {name: lambda _: True for name in known if name not in _AGREED_FORMATS} | {
        "int32": jsonschema_rs.number_format(lambda number: -(2**31) <= number < 2**31),
        "int64": jsonschema_rs.number_format(lambda number: -(2**63) <= number < 2**63),
        "byte": lambda text: len(text) % 4 == 0 and bool(re.fullmatch(r"[\w+/]*=*", text)),
    }


def fits(value: Any, schema: Schema) -> bool:
    """Check a value against an inlined schema of OpenAPI 3.0, as openapi-spec-validator would.

    That library takes longer to import than most exports take, so it runs only in the tests.
    """
    # jsonschema-rs cannot read half of a surrogate pair.
    return _fits(_as_json([value, schema]).encode("utf-8", "replace"))


@lru_cache(maxsize=1024)  # Inlining repeats a schema at each of its uses.
def _fits(pair: bytes) -> bool:
    import jsonschema_rs

    value, schema = json.loads(pair)
    keywords: dict[str, Any] = {"pattern": _PatternKeyword, "multipleOf": _MultipleOfKeyword}
    try:
        return jsonschema_rs.Draft4Validator(
            _as_draft_4(schema), formats=_python_formats(), keywords=keywords, validate_formats=True
        ).is_valid(value)
    except ValueError:  # The schema is invalid.
        return False


def _as_draft_4(schema: Schema) -> Schema:
    result = map_subschemas(schema, _as_draft_4)
    if result.get("nullable") and "type" in result:
        result["type"] = [result["type"], "null"]
    if "enum" in result:  # Draft 4 refuses equal choices, such as 1 and 1.0.
        choices = result["enum"]
        if not all(isinstance(choice, str) for choice in choices):
            result["allOf"] = [{"anyOf": [{"enum": [choice]} for choice in result.pop("enum")]}]
        else:
            result["enum"] = list(set(choices))
    return result


@lru_cache(maxsize=4096)
def python_error(pattern: str) -> str:
    """Return why Python's `re` rejects a pattern, or an empty string."""
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except re.error as error:
        return error.msg
    except (OverflowError, RecursionError):
        return "it is too large"
    return ""


def compiles(pattern: str) -> bool:
    """Whether validators that are written in Python accept the pattern."""
    return not python_error(pattern)


@cache
def _python_formats() -> dict[str, Any]:
    """Return the format checks, adjusted to what validators in Python accept."""
    import jsonschema_rs

    def check(name: str) -> Any:
        validator = jsonschema_rs.Draft202012Validator({"format": name}, validate_formats=True)
        if name not in ("date", "date-time"):
            return validator.is_valid
        # Python has no year 0 and no leap second.
        return lambda text: validator.is_valid(text) and not re.search("^0000|:60", text)

    return {
        **format_checks(),
        **{name: check(name) for name in _AGREED_FORMATS},
        **dict.fromkeys(("email", "idn-email"), lambda text: "@" in text),
        "time": lambda text: bool(re.fullmatch(_TIME, text)),
        "regex": compiles,
        "byte": lambda text: len(text) % 4 == 0 and bool(re.fullmatch(_BASE64, text)),
    }


class _PatternKeyword:
    """`pattern` in Python's dialect, where `\\w` and `\\d` are not limited to ASCII."""

    def __init__(self, schema: Schema, pattern: str, path: object) -> None:
        self._pattern = pattern

    def validate(self, value: Any) -> None:
        if isinstance(value, str) and not re.search(self._pattern, value):
            raise ValueError("it does not match the pattern")


class _MultipleOfKeyword:
    """`multipleOf` in floating point, where 0.3 is not a multiple of 0.1."""

    def __init__(self, schema: Schema, step: float, path: object) -> None:
        self._step = step

    def validate(self, value: Any) -> None:
        if type(value) in (int, float):
            step = self._step
            if value / step % 1 if isinstance(step, float) else value % step:
                raise ValueError("it is not a multiple")
