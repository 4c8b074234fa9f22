"""The HTTP server: a POST for each method, /openapi.json, /healthz, and MCP at /mcp."""

import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import lru_cache
from typing import Any

import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from aitool.errors import AitoolError
from aitool.invoke.gateway_contract import RESULT_KEY, TEXT_SUFFIX, WRAPPED_HEADER
from aitool.model import HttpBinding, Method
from aitool.net.json_codec import read_json, write_json
from aitool.serve.access import Access, Refusal
from aitool.serve.mcp_server import BODY_KEY, mcp_server
from aitool.serve.service import Service, as_object

_ERROR_HEADERS = {
    401: {"www-authenticate": "Bearer"},
    405: {"allow": "POST"},
    503: {"retry-after": "1"},
}
_OWN_HEADERS = {
    *("host", "user-agent", "authorization", "accept", "accept-encoding"),
    *("content-type", "content-length"),
}
"""A request to a gateway has these, whatever its method declares."""
_MAX_CONNECTIONS = 2048
_GRACE_SECONDS = 10
_IDLE_SECONDS = 15 * 60
"""Longer than proxies keep a connection, so that none sends a call on one that is closing."""


class Gateway:
    """The ASGI application. `document` builds the OpenAPI document when it is first requested."""

    def __init__(
        self,
        service: Service,
        access: Access,
        max_body: int,
        document: Callable[[], dict[str, Any]],
    ) -> None:
        self._service = service
        self._access = access
        self._max_body = max_body
        self._document = lru_cache(1)(lambda _offer: document())  # A reload makes a new offer.
        self._mcp = StreamableHTTPSessionManager(
            mcp_server(service),
            json_response=True,
            stateless=True,
            max_request_body_size=max_body,
            json_cancel_on_disconnect=True,
        )

    def serve(self, on_ready: Callable[[str], None]) -> None:
        """Listen until SIGINT or SIGTERM. `on_ready` gets the URL."""
        access = self._access

        @asynccontextmanager
        async def lifespan(_: object) -> AsyncIterator[None]:
            async with self._service.running(), self._mcp.run():
                host = f"[{access.host}]" if ":" in access.host else access.host
                on_ready(f"http://{host}:{listener.getsockname()[1]}")
                yield

        app: ASGIApp = Router(default=self, lifespan=lifespan, redirect_slashes=False)
        if access.allows_browsers:
            app = CORSMiddleware(app, access.origins, ["GET", "POST"], ["*"])
        config = uvicorn.Config(
            app,
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ws="none",
            workers=1,
            limit_concurrency=_MAX_CONNECTIONS,
            timeout_keep_alive=_IDLE_SECONDS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        with _listen(access) as listener:
            uvicorn.Server(config).run([listener])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._route(Request(scope, receive))
        except Refusal as refusal:
            error = {"error": {"type": refusal.kind, "message": str(refusal)}}
            wait = {"retry-after": refusal.retry_after} if refusal.retry_after else None
            response = _json(error, refusal.status, wait or _ERROR_HEADERS.get(refusal.status))
        except ClientDisconnect:
            response = Response(status_code=400)
        await response(scope, receive, send)

    async def _route(self, request: Request) -> ASGIApp:
        path = request.scope["path"].removesuffix("/")
        is_get = request.method in ("GET", "HEAD")
        if path == "/healthz" and is_get:
            return _json({"status": "ok"})
        headers = dict(request.headers.items())
        self._access.check(headers)
        body = await self._read_body(request)
        if path == "/openapi.json" and is_get:
            server = self._access.url_at(headers["host"])
            return _json(self._document(self._service.offer) | {"servers": [{"url": server}]})
        if path == "/mcp":
            return _with_body(self._mcp.handle_request, body)
        if not path:
            raise Refusal(404, "unknown_method", "see /openapi.json, or use MCP at /mcp")
        tool = self._service.tool(path[1:].removesuffix(TEXT_SUFFIX))
        if request.method != "POST":
            raise Refusal(405, "wrong_verb", "send a POST request with a JSON object")
        if request.scope["query_string"] or _has_header_arguments(request, tool.declared):
            message = (
                "a query string or a header is not read as an argument; send all arguments in the "
                "body, as a JSON object, or give `aitool invoke --url` this server's /mcp URL"
            )
            raise Refusal(400, "bad_arguments", message)
        result = await self._service.call(tool, _arguments(body))
        needed = result.raw.needed_headers
        passed = {
            name: text for name, text in needed.items() if text.isascii() and text.isprintable()
        }
        if path.endswith(TEXT_SUFFIX) and path != TEXT_SUFFIX:
            return _json({RESULT_KEY: result.readable().text}, 200, passed)
        value, is_wrapped = as_object(tool, result)
        return _json(value, 200, passed | ({WRAPPED_HEADER: RESULT_KEY} if is_wrapped else {}))

    async def _read_body(self, request: Request) -> bytes:
        body = bytearray()
        self._check_size(int(request.headers.get("content-length", 0)))
        async for chunk in request.stream():
            body += chunk
            self._check_size(len(body))
        return bytes(body)

    def _check_size(self, size: int) -> None:
        if size > self._max_body:
            message = f"the request body is larger than {self._max_body:,} bytes; see --max-body"
            raise Refusal(413, "too_large", message)


def _json(value: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    body = write_json(value).encode("utf-8", "replace")
    return Response(body, status, headers, "application/json")


def _has_header_arguments(request: Request, method: Method) -> bool:
    """Whether aitool took this server for the API. Another client's headers may be a proxy's."""
    if not request.headers.get("user-agent", "").startswith("aitool/"):
        return False
    parameters = method.binding.parameters if isinstance(method.binding, HttpBinding) else ()
    return any(
        p.name in (request.headers if p.location == "header" else request.cookies)
        for p in parameters
        if p.location in ("header", "cookie") and p.name.lower() not in _OWN_HEADERS
    )


def _arguments(body: bytes) -> dict[str, Any]:
    try:
        arguments = read_json(body.decode("utf-8-sig").strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise Refusal(400, "bad_arguments", f"the body is not JSON in UTF-8: {error}") from None
    if not isinstance(arguments, dict):
        raise Refusal(400, "bad_arguments", "the body must be a JSON object of arguments")
    return arguments


def _with_body(app: ASGIApp, body: bytes) -> ASGIApp:
    """Wrap `app` so that it receives a body that has already been read."""

    def run(scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        unread = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return app({**scope, BODY_KEY: body}, replay, send)

    return run


def _listen(access: Access) -> socket.socket:
    family = socket.AF_INET6 if ":" in access.host else socket.AF_INET
    try:
        listener = socket.create_server((access.host, access.port), family=family, backlog=1024)
    except (OSError, TypeError) as error:
        cause = str(error).partition(" (while")[0]
        raise AitoolError(
            f"cannot listen on {access.host} port {access.port}: {cause}",
            help="choose another with --host or --port; --port 0 picks a free port",
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
