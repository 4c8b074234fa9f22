"""Sends requests to the API: headers, interceptors, errors and retries."""

import copy
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import httpx

from aitool import lazy
from aitool.dashscope.errors import (
    AuthenticationError,
    DashScopeError,
    NetworkError,
    ReplyError,
    SettingsError,
    malformed_reply,
    reported_error,
)
from aitool.dashscope.interceptors import Request, RequestInterceptor, Response, ResponseInterceptor
from aitool.dashscope.retries import RequestGroup, Retries, WaitListener
from aitool.dashscope.settings import Settings
from aitool.dashscope.sse import EventReader
from aitool.errors import ArgumentError
from aitool.net.flow import USER_AGENT, Flow, Step, T, Transfer, TransferError
from aitool.net.json_codec import parse_decimal
from aitool.net.retry_after import retry_after_seconds

if TYPE_CHECKING:
    from aitool.dashscope.uploads import UploadCache

# Some servers send a call's arguments as an object, not as text.
_ARGUMENTS_OBJECT = lazy.regex(r'"arguments"\s*:\s*\{')


class ApiSession:
    """The state that the flows of one client share."""

    def __init__(
        self,
        settings: Settings,
        on_request: Sequence[RequestInterceptor],
        on_response: Sequence[ResponseInterceptor],
        uploads: "UploadCache",
        on_wait: WaitListener | None = None,
    ) -> None:
        self.settings = settings
        self.uploads = uploads
        self.multimodal: dict[str, bool] = {}
        """The chat endpoint that each model was found to need."""
        self._on_request = on_request
        self._on_response = on_response
        self._on_wait = on_wait
        self._group: RequestGroup | None = None

    def for_group(self, group: RequestGroup) -> Self:
        """Return a view of this session whose requests wait out a rate limit."""
        view = copy.copy(self)
        view._group = group
        return view

    def native(self, path: str) -> str:
        if self.settings.native_url is None:
            raise SettingsError(
                "tasks, images, uploads and multimodal embeddings need DashScope's native API, "
                f"and {self.settings.compatible_url} is only a compatible server",
                help="use DashScope's own base URL for these",
            )
        return self.settings.native_url + path

    def exchange(self, request: Request, *, repeatable: bool = False) -> Flow[Response]:
        """Send `request` and return its JSON response. `repeatable` means a retry is safe."""

        def attempt(sent: Request, transfer: Transfer) -> Flow[Response]:
            return Response(sent, transfer.response.headers, (yield from self.json_body(transfer)))

        response = yield from self.begin(request, attempt, repeatable=repeatable)
        return (yield from self.intercepted(response))

    def begin(
        self,
        request: Request,
        receive: Callable[[Request, Transfer], Flow[T]],
        *,
        repeatable: bool = False,
    ) -> Flow[T]:
        """Send `request` until `receive` accepts the response, or a retry would be unsafe."""
        for interceptor in self._on_request:
            request = (yield Step("call", partial(interceptor, request))) or request
        headers = api_headers(self.settings, request.url)
        content = None if request.body is None else _encoded(request.body)
        if content and b'"oss://' in content:
            headers["X-DashScope-OssResourceResolve"] = "enable"
        outgoing = self.build(
            request.method, request.url, headers | request.headers, content=content
        )
        return (yield from self.send(outgoing, partial(receive, request), repeatable=repeatable))

    def intercepted(self, response: Response) -> Flow[Response]:
        for interceptor in self._on_response:
            response = (yield Step("call", partial(interceptor, response))) or response
        return response

    def build(self, method: str, url: str, headers: dict[str, str], **body: Any) -> httpx.Request:
        """Build a request without the API key."""
        headers = {"User-Agent": USER_AGENT, "Accept-Encoding": "identity"} | headers
        return httpx.Request(method, url, headers=headers, **body)

    def send(
        self,
        request: httpx.Request,
        receive: Callable[[Transfer], Flow[T]],
        *,
        repeatable: bool,
    ) -> Flow[T]:
        retries = Retries(self.settings.max_retries, repeatable=repeatable, group=self._group)
        while True:
            retry_after = None
            try:
                if self._group:
                    self._group.check()
                with network_errors():
                    transfer = Transfer(request, self.settings.timeout)
                    retry_after = retry_after_seconds((yield from transfer.send()).headers)
                    return (yield from receive(transfer))
            except DashScopeError as error:
                if (seconds := retries.next_pause(error, retry_after)) is None:
                    raise
                yield from self.pause(seconds, error)

    def pause(self, seconds: float, reason: DashScopeError) -> Flow[None]:
        """Wait before another attempt, and tell the listener."""
        with self._group.resting() if self._group else nullcontext():
            if self._on_wait:
                yield Step("call", partial(self._on_wait, seconds, reason))
            yield Step("sleep", seconds)

    def json_body(self, transfer: Transfer) -> Flow[dict[str, Any]]:
        reply = transfer.response
        text = (yield from transfer.read_all()).decode("utf-8-sig", "replace")
        request_id = reply.headers.get("x-request-id", "")
        status = reply.status_code
        if not reply.is_success or text.startswith("id:"):
            # An error may be framed as an event, whatever its content type says.
            for stated, data in EventReader().feed(text.encode() + b"\n\n")[:1]:
                status, text = stated if reply.is_success else status, data
        return self.checked(text, status, request_id)

    def checked(self, text: str, status: int, request_id: str) -> dict[str, Any]:
        """Return the JSON object in `text`, or raise the error that it reports."""
        try:
            keeps_digits = _ARGUMENTS_OBJECT.search(text)
            body = json.loads(text, parse_float=parse_decimal if keeps_digits else None)
        except (ValueError, RecursionError):
            body = None
        if isinstance(body, dict) and not reported_error(body, status):
            return body
        if len(key := self.settings.api_key) >= 8 and key in text:
            return self.checked(text.replace(key, "*" * 7), status, request_id)
        said, is_dashscope = text if body is None else body, self.settings.is_dashscope
        error = reported_error(said, status, request_id, is_dashscope=is_dashscope)
        if isinstance(error, AuthenticationError):
            error.help = self.settings.key_help
        raise error or malformed_reply(ValueError(f"not a JSON object: {text[:100]!r}"), request_id)


def api_headers(settings: Settings, url: str) -> dict[str, str]:
    """Return the headers of every API request, with the key if `url` may have it."""
    headers = {"Content-Type": "application/json"}
    if key := settings.key_for(url):
        headers["Authorization"] = f"Bearer {key}"
    if settings.workspace:
        headers["X-DashScope-WorkSpace"] = settings.workspace
    return headers


@contextmanager
def network_errors() -> Iterator[None]:
    """Turn a failed transfer into this client's errors."""
    try:
        yield
    except TransferError as error:
        if error.code == "too-large":
            raise ReplyError(str(error), help="request less at a time") from None
        if error.code == "invalid-header":
            raise ArgumentError(str(error), help="check the request interceptors") from None
        failure = NetworkError(
            str(error),
            help="check the network, proxy and base URL"
            if error.code == "not-sent"
            else "the request may have run and been billed; DASHSCOPE_TIMEOUT sets the timeout",
        )
        failure.never_sent = error.code == "not-sent"
        raise failure from None


def _encoded(body: dict[str, Any]) -> bytes:
    try:
        text = json.dumps(body, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    except (TypeError, ValueError) as error:
        raise ArgumentError(
            f"an option is not valid JSON: {error}", help="use JSON values"
        ) from error
    # Half a surrogate pair becomes its JSON escape.
    return text.encode("utf-8", "backslashreplace")
