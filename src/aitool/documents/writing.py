"""Writes YAML that both `s` and YAML 1.1 parsers read back unchanged."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from aitool import lazy
from aitool.documents.scalars import as_text

_SAFE_UNQUOTED = lazy.regex(r"(?:[^\W\d]|/|\$ref$)[\w./ ()+，。、：；-]*(?<! )")
_WORDS_WITH_MEANING = {"true", "false", "null", "yes", "no", "on", "off", "y", "n"}
_NEEDS_ESCAPE = lazy.regex("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff\ud800-\udfff]")


def inline(value: Any, *, quoted: bool = False) -> str:
    """Write `value` on one line, valid in any context. With `quoted`, it is also JSON."""
    if isinstance(value, str):
        if not quoted and _is_safe_unquoted(value):
            return value
        text = json.dumps(value, ensure_ascii=False)
        return _NEEDS_ESCAPE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    if isinstance(value, dict):
        pairs = (
            f"{inline(k, quoted=quoted)}: {inline(v, quoted=quoted)}" for k, v in value.items()
        )
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(inline(item, quoted=quoted) for item in value) + "]"
    if isinstance(value, float):
        if not math.isfinite(value):
            return str(value).replace("inf", ".inf").replace("nan", ".nan")
        return re.sub(r"^(-?\d)e", r"\1.0e", repr(value))  # YAML 1.1 needs the dot.
    return as_text(value)


def inline_like(value: Any, old: str, *, is_json: bool) -> str:
    """Write `value` on one line, with the kind of quotes that the text `old` has."""
    if isinstance(value, str) and old.startswith("'") and value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    return inline(value, quoted=is_json or old.startswith('"'))


def block(value: Any, step: int = 2) -> str:
    """Write `value` in block style, with a final newline."""
    return "".join(f"{line}\n" for line in _lines(value, " " * step))


def _lines(value: Any, step: str) -> Iterator[str]:
    if not _is_nested(value):
        yield inline(value)
    elif isinstance(value, dict):
        for key, inner in value.items():
            if _is_nested(inner):
                yield f"{inline(key)}:"
                yield from (step + line for line in _lines(inner, step))
            else:
                yield f"{inline(key)}: {inline(inner)}"
    else:
        for item in value:
            for index, line in enumerate(_lines(item, step)):
                yield ("  " if index else "- ") + line


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict | list) and bool(value)


def _is_safe_unquoted(text: str) -> bool:
    return bool(_SAFE_UNQUOTED.fullmatch(text)) and text.lower() not in _WORDS_WITH_MEANING
