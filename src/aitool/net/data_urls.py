"""Files inside JSON: data: URLs, which may carry a name, and plain base64."""

import re
from base64 import b64decode, b64encode
from urllib.parse import quote, unquote, unquote_to_bytes

from aitool import lazy

_HEAD = lazy.regex(r"data:([^,]{0,2000}),", re.IGNORECASE)
_MEDIA_TYPE = lazy.regex(r"[\w.+-]+/[\w.+-]+", re.ASCII)
_TO_STANDARD = str.maketrans("-_", "+/", "\r\n")


def data_url(content: bytes, media_type: str, name: str = "") -> str:
    named = f";name={quote(name, safe='', errors='replace')}" if name else ""
    return f"data:{media_type}{named};base64,{b64encode(content).decode()}"


def is_data_url(text: str) -> bool:
    return _HEAD.match(text) is not None


def decode_file(text: str) -> tuple[bytes, str, str]:
    """Return the content, name and media type of a data: URL or of base64. Raises ValueError.

    A name or media type that is missing or invalid is empty.
    """
    if not (head := _HEAD.match(text)):
        return _from_base64(text), "", ""
    media_type, *options = (option.strip() for option in head[1].split(";"))
    named = {key.lower(): value for key, _, value in (o.partition("=") for o in options)}
    data = unquote_to_bytes(text[head.end() :])
    content = _from_base64(data.decode("ascii")) if "base64" in named else data
    written = unquote(named.get("name") or named.get("filename", "")).strip('"')
    # A server may use the name as a path, so folders are removed.
    name = re.split(r"[/\\]", written)[-1]
    name = "".join(filter(str.isprintable, name)) if name.strip(".") else ""
    return content, name, media_type if _MEDIA_TYPE.fullmatch(media_type) else ""


def _from_base64(text: str) -> bytes:
    """Decode either alphabet. Spaces and missing padding are errors, as they suggest plain text."""
    standard = text.strip().translate(_TO_STANDARD)
    return b64decode(standard, validate=True)
