"""Media types: their names, and which of several to use."""

from collections.abc import Iterable

JSON = "application/json"
FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")
BYTES = "application/octet-stream"
ACCEPT_JSON = ("*/*", "application/*", "application/*+json")
_WIDER_CHARSETS = {"gb2312": "gb18030", "gbk": "gb18030", "us-ascii": "utf-8", "ascii": "utf-8"}


def essence(media_type: str) -> str:
    """Return the media type without parameters such as `charset`."""
    return media_type.partition(";")[0].strip().lower()


def is_json(media_type: str) -> bool:
    return essence(media_type).endswith(("/json", "+json"))


def preferred(media_types: Iterable[str]) -> str | None:
    """Choose plain JSON, else any JSON, else a form, else the first."""

    def rank(media_type: str) -> tuple[bool, ...]:
        name = essence(media_type)
        return name != JSON, not is_json(name), name not in (*FORMS, *ACCEPT_JSON)

    return min(media_types, key=rank, default=None)


def charset_of(media_type: str) -> str:
    return media_type.lower().partition("charset=")[2].partition(";")[0].strip('" ') or "utf-8"


def response_charset(media_type: str) -> str:
    """Return the charset to decode with. Servers that say gb2312 send GBK, as browsers expect."""
    charset = charset_of(media_type)
    return _WIDER_CHARSETS.get(charset, charset)
