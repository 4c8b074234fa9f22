"""Encodes arguments as a request body: JSON, a form, multipart or raw bytes."""

import mimetypes
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from aitool import lazy
from aitool.errors import ArgumentError
from aitool.invoke.arguments.values import as_base64, as_data_url, as_json, as_word, content_of
from aitool.invoke.request import styles
from aitool.invoke.request.upload import Upload
from aitool.model import HttpBinding, HttpBody, Method
from aitool.net.media_types import BYTES, FORMS, charset_of, essence, is_json
from aitool.schema.shape import Shape

_ESCAPED_NON_ASCII = lazy.regex("(?:%[89A-F][0-9A-F])+")
Part = tuple[str, tuple[str | None, bytes, str | None]]


def body_of(method: Method) -> HttpBody | None:
    return method.binding.body if isinstance(method.binding, HttpBinding) else None


def raw_arguments(method: Method) -> set[str]:
    """Return the arguments that are sent as raw bytes. JSON and URL-encoded forms use base64."""
    body = body_of(method)
    if body is None or is_json(body.media_type) or "urlencoded" in body.media_type:
        return set()
    return {body.whole} if body.whole else set(body.fields)


def with_files_as_text(method: Method, arguments: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments with their raw files as the gateway takes them: inside JSON."""

    def as_text(value: Any, shape: Shape) -> Any:
        if isinstance(value, dict):
            return {name: as_text(inner, shape.field(name)) for name, inner in value.items()}
        if isinstance(value, list | tuple):
            return [as_text(item, shape.item) for item in value]
        is_upload = shape.is_file and not shape.is_base64
        if isinstance(value, str) and is_upload:
            value = value.encode()
        if not isinstance(value, bytes | Path):
            return value
        if is_upload:
            return as_data_url(value)
        return as_base64(value) if shape.is_base64 else content_of(value).decode()

    raw = raw_arguments(method) & arguments.keys()
    return arguments | {name: as_text(arguments[name], method.shape.field(name)) for name in raw}


def encode_body(
    method: Method, binding: HttpBinding, arguments: Mapping[str, Any]
) -> tuple[str, bytes] | None:
    """Return the content type and the content, or None if there is no body."""
    if (body := binding.body) is None:
        return None
    if body.whole is not None:
        if body.whole not in arguments:
            return None
        value = arguments[body.whole]
    else:
        elsewhere = {parameter.argument for parameter in binding.parameters}
        value = {body.fields.get(k, k): v for k, v in arguments.items() if k not in elsewhere}
        if not value and not body.required:
            return None
    media_type = body.media_type
    kind = essence(media_type)
    if is_json(kind):
        content = _encoded(as_json(value), media_type)
        return "application/json" if "*" in kind else media_type, content
    if kind not in FORMS:
        is_file = isinstance(value, bytes | Path)
        content = content_of(value) if is_file else _encoded(as_word(value), media_type)
        return _media_type(media_type, value), content
    if not isinstance(value, dict):
        raise ArgumentError(f"`{body.whole}` is sent as a form, so it must be an object")
    fields = {name: inner for name, inner in value.items() if inner is not None}
    for argument in method.arguments:
        if argument.required and (name := body.fields.get(argument.name)) and not fields.get(name):
            pairs = _form_pairs(_encoding(body, name), name, fields.get(name))
            if name not in fields or (fields[name] in ([], ()) and not any(pairs)):
                raise omitted_error(method, argument.name)
    if kind == "multipart/form-data":
        return _multipart(method, body, fields)
    return media_type, _form(body, fields)


def omitted_error(method: Method, argument: str) -> ArgumentError:
    return ArgumentError(
        f"cannot call `{method.name}`: `{argument}` is required, "
        "but an empty or null value would leave it out of the request",
        help="give it a value",
    )


def _encoded(text: str, media_type: str) -> bytes:
    """Encode text in the charset that the description declares, such as GBK."""
    content, charset = text.encode(), charset_of(media_type)
    try:
        return content if charset == "utf-8" else text.encode(charset)
    except (UnicodeError, LookupError):
        raise ArgumentError(
            f"the arguments cannot be encoded in {charset}, the charset of the request body",
            help="remove the unsupported characters, or correct the description",
        ) from None


def _form(body: HttpBody, fields: dict[str, Any]) -> bytes:
    def in_charset(escaped: re.Match[str]) -> str:
        return quote(_encoded(unquote(escaped[0]), body.media_type), safe="")

    pairs = (pair for k, v in fields.items() for pair in _form_pairs(_encoding(body, k), k, v))
    form = "&".join(map("=".join, pairs))
    is_utf8 = charset_of(body.media_type) == "utf-8"
    return (form if is_utf8 else _ESCAPED_NON_ASCII.sub(in_charset, form)).encode()


def _form_pairs(encoding: Mapping[str, Any], name: str, value: Any) -> Iterator[tuple[str, str]]:
    if not _has_style(encoding) and (isinstance(value, dict) or is_json(_declared(encoding))):
        value = as_json(value)
    style = encoding.get("style", "form")
    escape = styles.escape_unreserved if encoding.get("allowReserved") else styles.escape
    return styles.pairs(name, value, style, encoding.get("explode", style == "form"), escape)


def _multipart(method: Method, body: HttpBody, fields: dict[str, Any]) -> tuple[str, bytes]:
    import httpx  # Checking arguments needs this module, and must start quickly.

    boundary = os.urandom(16).hex()
    content_type = f"multipart/form-data; boundary={boundary}"
    parts = [part for name in fields for part in _parts(method, body, name, fields[name])]
    if not parts:
        return content_type, f"--{boundary}--\r\n".encode()
    request = httpx.Request("POST", "/", files=parts, headers={"content-type": content_type})
    return content_type, request.read()


def _parts(method: Method, body: HttpBody, name: str, value: Any) -> Iterator[Part]:
    encoding = _encoding(body, name)
    declared = _declared(encoding)
    shape = _field_shape(method, body, name)
    shape = shape.item if isinstance(value, list | tuple) else shape
    items = value if isinstance(value, list | tuple) and not is_json(declared) else [value]
    has_files = shape.is_file or any(isinstance(item, bytes | Path) for item in items)
    if _has_style(encoding) and not has_files:
        for key, word in _form_pairs({**encoding, "allowReserved": False}, name, value):
            yield unquote(key), (None, unquote(word).encode(), None)
        return
    is_upload = shape.is_file and not shape.is_base64
    for item in items:
        if isinstance(item, bytes | Path) and shape.is_base64:
            item = as_base64(item)
        if isinstance(item, bytes | Path) or (is_upload and isinstance(item, str)):
            content = item.encode() if isinstance(item, str) else content_of(item)
            filename = item.name if isinstance(item, Path | Upload) and item.name else name
            yield name, (filename, content, _media_type(declared, item))
        elif isinstance(item, dict | list | tuple) or is_json(declared):
            yield name, (None, _encoded(as_json(item), declared), declared or "application/json")
        else:
            yield name, (None, _encoded(as_word(item), declared), declared or None)


def _field_shape(method: Method, body: HttpBody, name: str) -> Shape:
    arguments = method.shape
    if body.whole:
        return arguments.field(body.whole).field(name)
    return arguments.field(next((a for a, field in body.fields.items() if field == name), name))


def _media_type(declared: str, value: Any) -> str:
    """Return the declared type. If that is a range or a list, guess from the file's name."""
    choices = [choice.strip() for choice in declared.split(",")]
    first = choices[0] if choices[0] and "*" not in choices[0] else BYTES
    if first == declared or not isinstance(value, Path | Upload):
        return first
    given = value.media_type if isinstance(value, Upload) else ""
    return given or mimetypes.guess_type(value.name)[0] or first


def _encoding(body: HttpBody, name: str) -> Mapping[str, Any]:
    encoding = body.encoding.get(name)
    return encoding if isinstance(encoding, dict) else {}


def _declared(encoding: Mapping[str, Any]) -> str:
    return " ".join(str(encoding.get("contentType") or "").split())


def _has_style(encoding: Mapping[str, Any]) -> bool:
    return any(key in encoding for key in ("style", "explode", "allowReserved"))
