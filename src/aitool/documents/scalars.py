"""What an unquoted scalar means to js-yaml 4, the parser inside `s`."""

import math
import re
from typing import Any

from aitool import lazy

_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **{f"{s}.{inf}": float(f"{s}inf") for s in ("", "+", "-") for inf in ("inf", "Inf", "INF")},
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
}
_BASED = lazy.regex(r"[-+]?0(?:b[01_]*[01]|o[0-7_]*[0-7]|x[0-9a-fA-F_]*[0-9a-fA-F])")
_WHOLE = lazy.regex(r"[-+]?[0-9][0-9_]*(?<!_)")
_DECIMAL = lazy.regex(
    r"(?:[-+]?[0-9][0-9_]*+(?:\.[0-9_]*+)?|\.[0-9_]++)(?:[eE][-+]?[0-9]+)?(?<!_)",
)
_DATE = lazy.regex(
    r"\d{4}-\d\d-\d\d"
    r"|\d{4}-\d\d?-\d\d?(?:[Tt]|[ \t]+)\d\d?:\d\d:\d\d(?:\.\d*)?"
    r"(?:[ \t]*(?:Z|[-+]\d\d?(?::\d\d)?))?",
    re.ASCII,
)
_LONGEST_NUMBER = 300

YES_OR_NO = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
"""What people mean by these words, in any case."""

MAY_BE_TYPED = frozenset({"", *"0123456789+-.~nNtTfF"})
"""First characters that may start a value that is not a string."""


def plain_value(text: str) -> Any:
    """Parse an unquoted scalar. A date stays a string, because the data must be JSON."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] > "9" or len(text) > _LONGEST_NUMBER:
        return text
    digits = text.replace("_", "")
    if _WHOLE.fullmatch(text):
        return int(digits)
    if _BASED.fullmatch(text):
        return int(digits, 0)
    if _DECIMAL.fullmatch(text) and digits.lower().partition("e")[0] != ".":
        number = float(digits)
        # JavaScript has one number type, so 1.0 is an integer.
        return int(number) if number.is_integer() and abs(number) < 2**53 else number
    return text


def is_date(text: str) -> bool:
    return _DATE.fullmatch(text) is not None


def as_text(value: Any) -> str:
    """Convert a value to a string, as JavaScript's `String(value)` does."""
    if isinstance(value, str):
        return value
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, list):
        return ",".join("" if item is None else as_text(item) for item in value)
    if isinstance(value, dict):
        return "[object Object]"
    return {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}.get(str(value), str(value))
