"""The one parser for URLs that users type. It needs no HTTP library, so it loads quickly."""

import ipaddress
from functools import lru_cache
from urllib.parse import SplitResult, urlsplit

from aitool import lazy
from aitool.errors import AitoolError
from aitool.secrets import find_secret

_HOST = lazy.regex(r"[\w:-]{1,63}(\.[\w-]{1,63})*\.?")
_NOT_IN_BASE_URL = lazy.regex(r"[\s?#{}<>\\]")


def parse_url(text: str, origin: str) -> str:
    """Check an HTTP URL and complete its scheme: `http` for this machine, otherwise `https`.

    `origin` names the option or setting in errors, which never quote the URL.
    """
    url = text.strip()
    if "://" not in url:
        url = f"{'http' if is_loopback(host_of(f'//{url}')) else 'https'}://{url}"
    if (parts := _split(url)) is None:
        help = "write it as https://host/path or http://localhost:9000"
        raise AitoolError(f"{origin} is not a valid HTTP URL", help=help, code="invalid-url")
    if "@" in parts.netloc:
        message = f"{origin} contains a user name or password, which would not be sent"
        help = "remove it; secrets come from the environment"
        raise AitoolError(message, help=help, code="invalid-url")
    return parts.scheme + url[len(parts.scheme) :].partition("#")[0]


def parse_base_url(text: str, origin: str) -> str:
    """Like `parse_url`, for a URL that paths are added to. It has no slash at its end."""
    url = parse_url(text, origin)
    if "#" in text or not is_base_url(url):
        message = f"{origin} must be a URL without a key, query, fragment or space"
        raise AitoolError(message, help="write it as https://host/path", code="invalid-url")
    return url.rstrip("/")


def is_base_url(url: str) -> bool:
    """Whether `url` is absolute, holds no secret, and can have a path added to it."""
    parts = _split(url)
    return not (
        parts is None or "@" in parts.netloc or _NOT_IN_BASE_URL.search(url) or find_secret(url)
    )


def host_of(url: str) -> str:
    """Return the host in lower case, or an empty string if there is none."""
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


@lru_cache(maxsize=16)  # A server asks for each request.
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _split(url: str) -> SplitResult | None:
    try:
        parts = urlsplit(url)
        host = parts.hostname or ""
        host = host if host.isascii() else host.encode("idna").decode()
        is_valid = parts.scheme in ("http", "https") and parts.port != 0 and url.isprintable()
    except ValueError:
        return None
    return parts if is_valid and len(host) < 255 and _HOST.fullmatch(host) else None
