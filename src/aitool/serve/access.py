"""Who may call: where the server listens, and the checks on Host, Origin and the token."""

import hmac
import re
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from aitool.errors import AitoolError
from aitool.net.urls import host_of, is_loopback, parse_base_url
from aitool.project.record import GATEWAY_TOKEN_VARIABLE

_NEW_TOKEN = 'create one with: python -c "import secrets; print(secrets.token_urlsafe())"'
_HOST_HEADER = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?", re.ASCII)
_PROXY_HEADERS = frozenset({"forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip"})


class Refusal(Exception):
    """A request that gets an HTTP error instead of a result."""

    def __init__(self, status: int, kind: str, message: str, retry_after: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.kind = kind
        self.retry_after = retry_after


class Access:
    """The access rules of one server. `origins` are the web pages that may call it."""

    def __init__(
        self,
        host: str,
        port: int,
        token: str | None,
        public_url: str | None,
        origins: Sequence[str],
    ) -> None:
        self.host, self.port, self.token = host, port, token
        self.allows_browsers = bool(origins)
        if any("*" in origin for origin in origins):
            message = "--allow-origin does not accept a wildcard"
            raise AitoolError(message, help="repeat the option for each origin")
        self.origins = [_origin(parse_base_url(url, "--allow-origin")) for url in origins]
        self.public_url = self._public_host = None
        if public_url is not None:
            self.public_url = parse_base_url(public_url, "--public-url")
            self.origins.append(_origin(self.public_url))
            self._public_host = host_of(self.origins[-1])
        self._is_local = is_loopback(host)
        if token is None and (public_url or not self._is_local):
            raise AitoolError(
                f"a token is required, because other machines can reach "
                f"{public_url or host or 'this server'}",
                help=f"set {GATEWAY_TOKEN_VARIABLE}; {_NEW_TOKEN}",
            )
        if token is not None:
            check_token(token)

    def url_at(self, host: str) -> str:
        """Return the server's URL for a request with this Host header."""
        return self.public_url or f"{self._scheme(host)}://{host}"

    def check(self, headers: Mapping[str, str]) -> None:
        """Refuse a request from a web page, by DNS rebinding, or without the token."""
        host = headers.get("host", "").lower()
        if not self._is_own(host):
            advice = "start the server with --public-url to serve another name"
            raise Refusal(421, "wrong_host", f"this Host header is not allowed; {advice}")
        origin, own = headers.get("origin"), f"{self._scheme(host)}://{host}"
        if origin is not None and origin.lower() not in (own, *self.origins):
            raise Refusal(403, "wrong_origin", "this Origin is not allowed; see --allow-origin")
        if self.token is not None:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            matches = hmac.compare_digest(given.strip().encode(), self.token.encode())
            if not (matches and scheme.lower() == "bearer"):
                advice = "send it as `Authorization: Bearer TOKEN`"
                raise Refusal(401, "unauthorized", f"the token is missing or invalid; {advice}")
        elif not _PROXY_HEADERS.isdisjoint(headers):
            advice = f"start it with {GATEWAY_TOKEN_VARIABLE} set"
            raise Refusal(403, "no_token", f"a server behind a proxy needs a token; {advice}")

    def _scheme(self, host: str) -> str:
        return "http"

    def _is_own(self, host_header: str) -> bool:
        if not (match := _HOST_HEADER.fullmatch(host_header)):
            return False
        name = match[1] or match[2]
        # A server that is open to the network has a token, and cannot know all of its names.
        return not self._is_local or name == self._public_host or is_loopback(name)


def is_host(host_header: str) -> bool:
    return bool(_HOST_HEADER.fullmatch(host_header))


def check_token(token: str) -> None:
    if not re.fullmatch(r"[!-~]{16,}", token):
        message = f"{GATEWAY_TOKEN_VARIABLE} must be 16 or more ASCII characters, without spaces"
        raise AitoolError(message, help=_NEW_TOKEN)


def _origin(url: str) -> str:
    """Return the origin of a URL as a browser sends it: in ASCII, without a default port."""
    parts, host = urlsplit(url), host_of(url).encode("idna").decode()
    is_default = parts.port in (None, 443 if parts.scheme == "https" else 80)
    port = "" if is_default else f":{parts.port}"
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}{port}"
