"""How the gateway of `aitool serve` wraps a result. Its server, clients and exports share this."""

import re
from base64 import b64decode, b64encode
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from aitool import lazy
from aitool.invoke.result import Result
from aitool.model import Method
from aitool.net.json_codec import write_json
from aitool.net.media_types import BYTES
from aitool.schema.walk import Schema, follow

RESULT_KEY = "result"
WRAPPED_HEADER = "x-aitool-wrapped"
"""Marks a response whose object the gateway added. Its value is the key of the real result."""
TEXT_SUFFIX = "/text"
"""`POST /<name>/text` answers `{"result": <string>}`, for platforms that drop untyped fields."""
FILE_KEYS = frozenset({RESULT_KEY, "encoding", "type", "name"})
"""The keys of a wrapped file. Only `name` may be missing."""
_MEDIA_TYPE = lazy.regex(r"[\w.+-]+/[\w.+-]+(;[ -~]*)?", re.ASCII)


def gateway_root(url: str) -> str:
    """Remove the path of MCP or of the OpenAPI document from one of a gateway's URLs."""
    return re.sub(r"(?<!/)/(mcp|openapi\.json)$", "", url)


def wraps_result(method: Method) -> bool:
    """Whether the gateway answers `{"result": <value>}` instead of the value itself."""
    output = follow(method.output or {}, method.definitions)
    return not (output.get("type", "object") == "object" and output.get("properties"))


def wrap(value: Any, content_type: str) -> dict[str, Any]:
    """Put a JSON value, text or bytes into an object."""
    if isinstance(value, bytes):
        return {RESULT_KEY: b64encode(value).decode(), "encoding": "base64", "type": content_type}
    return {RESULT_KEY: value}


def wrapped_schema(result: Schema) -> Schema:
    return {"type": "object", "properties": {RESULT_KEY: result}}


def unwrap(result: Result) -> Result:
    """Return the result as the function gave it to the gateway."""
    key = result.headers.get(WRAPPED_HEADER)
    body = result.exact if key else None
    if not (key and isinstance(body, dict) and key in body):
        return result
    kind, content = _content(body[key], body)
    headers = result.headers | {"content-type": kind}
    return Result(result.status, headers, content, needed_headers=result.needed_headers)


def unwrap_file(result: Result) -> Result:
    """Return the file that a spec-1 function put into the same wrapper, or else `result`."""
    body = result.value if b'"base64"' in result.body else None
    if not (isinstance(body, dict) and body.keys() | {"name"} == FILE_KEYS):
        return result
    if not all(isinstance(value, str) for value in body.values()) or body["encoding"] != "base64":
        return result
    try:
        content = b64decode(body[RESULT_KEY], validate=True)
    except ValueError:
        return result
    headers = {"content-type": body["type"] if _MEDIA_TYPE.fullmatch(body["type"]) else BYTES}
    if name := quote(body.get("name", ""), safe="", errors="replace"):
        headers["content-disposition"] = f"attachment; filename*=UTF-8''{name}"
    file = Result(result.status, result.headers | headers, content)
    if headers["content-type"] == BYTES:
        file.value = content
    return file


def _content(value: Any, wrapper: dict[str, Any]) -> tuple[str, bytes]:
    """Return the media type and the bytes that the function gave the gateway."""
    if isinstance(value, str):
        if wrapper.get("encoding") == "base64":
            with suppress(ValueError):
                return str(wrapper.get("type") or BYTES), b64decode(value)
        text = Result(200, {"content-type": "text/plain"}, value.encode(errors="replace"))
        if text.json_or_text() == value:  # Text that would be read as JSON keeps its quotes.
            return "text/plain; charset=utf-8", text.body
    return "application/json", write_json(value).encode(errors="replace")
