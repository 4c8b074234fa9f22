"""Compares a value with what a case expects: plain values, and matchers such as `$contains`."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from aitool.documents import KeyPath
from aitool.net.data_urls import decode_file
from aitool.net.json_codec import WrittenFloat, write_json
from aitool.phrases import clipped, counted
from aitool.schema.messages import type_words
from aitool.secrets import MASK, is_secret_name, masked

MATCHERS = {
    "$contains": "value",
    "$startsWith": "text",
    "$matches": "pattern",
    "$min": "number",
    "$max": "number",
    "$near": "number",
    "$within": "number",
    "$length": "length",
    "$type": "type",
    "$oneOf": "list",
    "$exactly": "literal",
    "$absent": "true",
    "$any": "true",
    "$file": "file",
    "$sha256": "digest",
}
"""Each matcher, and the kind of value that it takes."""
MISSING: Any = object()
"""Stands for a field that is not there."""

_DEFAULT_TOLERANCE = Decimal("1e-6")
_MAX_MISMATCHES = 20
_LONGEST_VALUE = 200


class Mismatch(NamedTuple):
    """One difference. The two texts are ready to print, with secrets masked."""

    path: KeyPath
    expected: str
    actual: str


class Comparison:
    """Compares values. With `closed`, an object may have only the expected fields.

    `folder` is where `$file` paths start. `body` is the content of the whole value, as it came.
    """

    def __init__(
        self,
        folder: Path,
        mask: Callable[[str], str] = str,
        *,
        closed: bool = False,
        body: bytes | None = None,
    ) -> None:
        self._folder = folder
        self._mask = mask
        self._closed = closed
        self._body = body

    def mismatches(self, expected: Any, actual: Any) -> list[Mismatch]:
        return list(islice(self._compare(expected, actual, ()), _MAX_MISMATCHES))

    def _compare(
        self, expected: Any, actual: Any, path: KeyPath, literal: bool = False
    ) -> Iterator[Mismatch]:
        if isinstance(expected, dict):
            matchers = [] if literal else [key for key in expected if key in MATCHERS]
            for name in matchers:
                if name == "$exactly":
                    yield from self._compare(expected[name], actual, path, literal=True)
                elif mismatch := self._apply(name, expected, actual, path):
                    yield mismatch
            fields = {key: value for key, value in expected.items() if key not in matchers}
            if fields or not matchers:
                yield from self._fields(fields, actual, path, literal)
        elif isinstance(expected, list) and isinstance(actual, list):
            if len(expected) != len(actual):
                wanted, found = (counted(len(items), "item") for items in (expected, actual))
                yield Mismatch(path, wanted, f"{found}: {self._show(actual, path)}")
                return
            for index, pair in enumerate(zip(expected, actual, strict=True)):
                yield from self._compare(*pair, (*path, index), literal)
        elif not _is_same(expected, actual):
            yield self._unequal(expected, actual, path)

    def _fields(
        self, fields: dict[str, Any], actual: Any, path: KeyPath, literal: bool
    ) -> Iterator[Mismatch]:
        if not isinstance(actual, dict):
            yield Mismatch(path, "an object", self._show(actual, path))
            return
        for key, inner in fields.items():
            yield from self._compare(inner, actual.get(key, MISSING), (*path, key), literal)
        for key in actual if literal or self._closed else ():
            if key not in fields:
                yield self._unequal(MISSING, actual[key], (*path, key))

    def _apply(
        self, name: str, matcher: dict[str, Any], actual: Any, path: KeyPath
    ) -> Mismatch | None:
        wanted = matcher[name]
        if self._holds(name, matcher, actual, path):
            return None
        shown, found = self._show(wanted, path), self._show(actual, path)
        if name == "$length" and isinstance(actual, str | bytes | list | dict):
            found = f"a length of {len(actual)}"
        demands = {
            "$contains": f"a value that contains {shown}",
            "$startsWith": f"a value that starts with {shown}",
            "$matches": f"text that matches {shown}",
            "$min": f"at least {shown}",
            "$max": f"at most {shown}",
            "$near": f"{shown} within {_tolerance(matcher):f}",
            "$length": f"a length of {shown}",
            "$type": type_words(wanted) if name == "$type" else "",
            "$oneOf": f"one of {shown}",
            "$absent": "nothing",
            "$file": f"the content of {wanted}",
            "$sha256": f"content with the SHA-256 {shown}",
        }
        return Mismatch(path, demands[name], found)

    def _holds(self, name: str, matcher: dict[str, Any], actual: Any, path: KeyPath) -> bool:
        wanted = matcher[name]
        match name:
            case "$any" | "$within":
                return True
            case "$absent":
                return actual is MISSING
            case "$oneOf":
                return any(self._fits(choice, actual, path) for choice in wanted)
            case "$type":
                return wanted in _types_of(actual)
            case "$length":
                is_sized = isinstance(actual, str | bytes | list | dict)
                return is_sized and self._fits(wanted, len(actual), path)
            case "$contains" if isinstance(actual, list):
                return any(self._fits(wanted, item, (*path, 0)) for item in actual)
            case "$contains" | "$startsWith":
                if not (isinstance(wanted, str) and isinstance(actual, str | bytes)):
                    return False
                part, whole = _as_bytes(wanted), _as_bytes(actual)
                return part in whole if name == "$contains" else whole.startswith(part)
            case "$matches":
                return isinstance(actual, str) and re.search(wanted, actual) is not None
            case "$sha256":
                digests = (_sha256(c) for c in self._contents(actual, path))
                return wanted.lower() in digests
            case "$file":
                content = (self._folder / wanted).read_bytes()
                is_text = isinstance(actual, str) and _plain(content) == _plain(_as_bytes(actual))
                return is_text or content in self._contents(actual, path)
        if not is_number(actual):
            return False
        gap = _decimal(actual) - _decimal(wanted)
        return {"$min": gap >= 0, "$max": gap <= 0, "$near": abs(gap) <= _tolerance(matcher)}[name]

    def _fits(self, expected: Any, actual: Any, path: KeyPath) -> bool:
        return next(self._compare(expected, actual, path), None) is None

    def _contents(self, actual: Any, path: KeyPath) -> Iterator[bytes]:
        """Yield the bytes that a value may stand for. Inside JSON, a file is base64."""
        if not path and self._body is not None:
            yield self._body
        if isinstance(actual, str | bytes):
            yield _as_bytes(actual)
        if isinstance(actual, str):
            with suppress(ValueError):
                yield decode_file(actual)[0]

    def _unequal(self, expected: Any, actual: Any, path: KeyPath) -> Mismatch:
        if isinstance(expected, str) and isinstance(actual, str):
            # Show the part of long texts in which they differ.
            expected, actual = (masked(self._mask(text)) for text in (expected, actual))
            pairs = enumerate(zip(expected, actual, strict=False))
            same = next((i for i, (a, b) in pairs if a != b), min(len(expected), len(actual)))
            if (start := same - _LONGEST_VALUE // 4) > _LONGEST_VALUE // 4:
                expected, actual = f"...{expected[start:]}", f"...{actual[start:]}"
        return Mismatch(path, self._show(expected, path), self._show(actual, path))

    def _show(self, value: Any, path: KeyPath) -> str:
        if value is MISSING:
            return "nothing"
        if isinstance(value, bytes):
            return f"{len(value):,} bytes with the SHA-256 {_sha256(value)}"
        hidden = _without_named_secrets(value, any(map(names_secret, path)))
        text = masked(self._mask(write_json(hidden, default=_describe_file)))
        return clipped(text, _LONGEST_VALUE)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_same(expected: Any, actual: Any) -> bool:
    """Compare as JSON does: 1 equals 1.0, but neither equals true or "1"."""
    if is_number(expected) and is_number(actual):
        return _decimal(expected) == _decimal(actual)
    return type(expected) is type(actual) and bool(expected == actual)


def _decimal(number: float) -> Decimal:
    if isinstance(number, int):
        return Decimal(number)
    return Decimal(number.digits if isinstance(number, WrittenFloat) else repr(number))


def _tolerance(matcher: dict[str, Any]) -> Decimal:
    return _decimal(matcher["$within"]) if "$within" in matcher else _DEFAULT_TOLERANCE


def _types_of(value: Any) -> tuple[str, ...]:
    if is_number(value):
        number = _decimal(value)
        return ("number", "integer") if number == number.to_integral_value() else ("number",)
    names = {str: "string", bool: "boolean", list: "array", dict: "object", type(None): "null"}
    return (names.get(type(value), ""),)


def _as_bytes(value: str | bytes) -> bytes:
    return value if isinstance(value, bytes) else value.encode("utf-8", "surrogatepass")


def _plain(text: bytes) -> bytes:
    """Undo what editors and git do to a text file on Windows."""
    return text.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


def names_secret(key: str | int) -> bool:
    # In data, a bare `key` nearly always belongs to a key-value pair.
    return isinstance(key, str) and key != "key" and is_secret_name(key)


def _without_named_secrets(value: Any, hidden: bool) -> Any:
    if isinstance(value, dict):
        return {k: _without_named_secrets(v, hidden or names_secret(k)) for k, v in value.items()}
    if isinstance(value, list):
        return [_without_named_secrets(item, hidden) for item in value]
    return MASK if hidden and isinstance(value, str) else value


def _describe_file(content: bytes) -> str:
    return f"[{len(content):,} bytes]"


def _sha256(content: bytes) -> str:
    import hashlib  # It loads OpenSSL, which `validate` does not need.

    return hashlib.sha256(content).hexdigest()
