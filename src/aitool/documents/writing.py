"""Writes YAML that both `s` and YAML 1.1 parsers read back unchanged."""

import json
import math
import re
from functools import lru_cache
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
    lines: list[str] = []
    _add_lines(lines, value, "", "", " " * step)
    return "".join(lines)


def _add_lines(lines: list[str], value: Any, start: str, indent: str, step: str) -> None:
    """The first line begins with `start`, which may hold dashes, and the others with `indent`."""
    if not _is_nested(value):
        lines.append(f"{start}{inline(value)}\n")
    elif isinstance(value, dict):
        for key, inner in value.items():
            if _is_nested(inner):
                lines.append(f"{start}{inline(key)}:\n")
                _add_lines(lines, inner, indent + step, indent + step, step)
            else:
                lines.append(f"{start}{inline(key)}: {inline(inner)}\n")
            start = indent
    else:
        for item in value:
            _add_lines(lines, item, start + "- ", indent + "  ", step)
            start = indent


def _is_nested(value: Any) -> bool:
    return isinstance(value, (dict, list)) and bool(value)


@lru_cache(maxsize=1024)  # Keys and types repeat throughout a document.
def _is_safe_unquoted(text: str) -> bool:
    return bool(_SAFE_UNQUOTED.fullmatch(text)) and text.lower() not in _WORDS_WITH_MEANING
