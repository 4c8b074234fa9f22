"""JSON in which numbers keep their digits: `19.90` and 30-digit amounts pass through unchanged."""

import json
import math
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Any, Self, cast

from aitool import lazy

_MARK = os.urandom(12).hex()
_MARKED_NUMBER = lazy.regex(f'"{_MARK}([^"]*)"')
_HUGE_EXPONENT = lazy.regex("[eE][+-]?[0-9]{4}")


class WrittenFloat(float):
    """A float that remembers the digits it was written with."""

    digits: str

    def __new__(cls, digits: str) -> Self:
        number = super().__new__(cls, digits)
        number.digits = str(digits)
        return number


def parse_decimal(digits: str) -> float:
    """Read a JSON number that has a fraction or an exponent. Raises ValueError if not finite."""
    if not math.isfinite(number := float(digits)) or (not number and _HUGE_EXPONENT.search(digits)):
        raise ValueError("NaN and numbers out of range are not allowed")
    # A plain 2.0 is written as `2` in a URL, so it also has to remember its digits.
    return number if repr(number) == digits and not number.is_integer() else WrittenFloat(digits)


def read_json(text: str | bytes, object_pairs_hook: Callable[[Any], Any] | None = None) -> Any:
    """Like `json.loads`, keeping digits and refusing NaN and infinity."""
    return json.loads(text, cls=cast(Any, _decoder), object_pairs_hook=object_pairs_hook)


def write_json(value: Any, *, compact: bool = False, **options: Any) -> str:
    """Like `json.dumps`, keeping digits and non-ASCII text. A `Decimal` is written as a number."""
    with suppress(RecursionError):  # `json` nests deeper, and reports a cycle.
        value = map_decimals(value, _MARK.__add__)
    text = _encoder(compact, **options).encode(value)
    return _MARKED_NUMBER.sub(r"\1", text) if _MARK in text else text


@lru_cache(maxsize=8)
def _decoder(**options: Any) -> json.JSONDecoder:
    """Making a decoder takes longer than reading a short text with it."""
    return json.JSONDecoder(parse_float=parse_decimal, parse_constant=parse_decimal, **options)


@lru_cache(maxsize=16)
def _encoder(compact: bool, **options: Any) -> json.JSONEncoder:
    separators = (",", ":") if compact else None
    defaults: dict[str, Any] = {"ensure_ascii": False, "allow_nan": False, "separators": separators}
    return json.JSONEncoder(**defaults | options)


def map_decimals(value: Any, change: Callable[[str], Any]) -> Any:
    """Copy a JSON value, with `change` applied to the digits of each exact number in it.

    Pass `Decimal` to prepare a value for jsonschema_rs, which refuses a `WrittenFloat`.
    """
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, dict):
        return {key: map_decimals(inner, change) for key, inner in value.items()}
    if isinstance(value, (list, tuple)):
        return [map_decimals(inner, change) for inner in value]
    if isinstance(value, WrittenFloat):
        return change(value.digits)
    return change(str(value)) if isinstance(value, Decimal) and value.is_finite() else value


def strings_in(value: Any) -> Iterator[str]:
    """Yield the strings of a JSON value in order, without its keys."""
    pending = [value]
    while pending:
        if isinstance(item := pending.pop(), str):
            yield item
        elif isinstance(item, dict | list):
            pending += reversed(item.values() if isinstance(item, dict) else item)
