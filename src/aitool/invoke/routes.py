"""The routes to a method: InvokeFunction, HTTP, or a process on this machine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import httpx

from aitool.invoke.fc.api import FunctionApi
from aitool.invoke.fc.credentials import Credentials
from aitool.invoke.fc.signing import sign_for_trigger
from aitool.invoke.gateway_contract import unwrap
from aitool.invoke.request.auth import AuthField
from aitool.invoke.request.parts import PreparedRequest, RequestParts, Server, result_of
from aitool.invoke.result import Result
from aitool.invoke.retry import send
from aitool.model import FcFunction
from aitool.net.flow import Flow, Step

if TYPE_CHECKING:
    from aitool.invoke.local import LocalRuntime

LOCAL_URL = httpx.URL("http://localhost")


class Route(ABC):
    is_platform = False
    """Whether an error status is Function Compute's own, and not the tool's."""
    place = ""
    """Where the method runs, for messages."""
    auth_advice = ""
    signer: Credentials | None = None

    @abstractmethod
    def request(self, parts: RequestParts) -> PreparedRequest:
        """Build the request for one attempt, with its credentials."""

    def deliver(self, parts: RequestParts, timeout: float) -> Flow[Result]:
        return send(
            lambda: self.request(parts), timeout, to_platform=self.is_platform, turn=parts.turn
        )


class InvokeRoute(Route):
    is_platform = True

    def __init__(self, api: FunctionApi, wants_log: bool) -> None:
        self._api = api
        self._headers = {"x-fc-log-type": "Tail"} if wants_log else {}
        self.place = f" (function `{api.name}` {api.place})"
        self.auth_advice = api.auth_advice
        self.signer = api.credentials

    def request(self, parts: RequestParts) -> PreparedRequest:
        is_queued = "x-fc-invocation-type" in parts.headers
        headers = parts.headers if is_queued else self._headers
        return self._api.invocation(parts.body, headers)


class HttpRoute(Route):
    def __init__(
        self, url: httpx.URL, auth_fields: Sequence[AuthField] = (), auth_advice: str = ""
    ) -> None:
        self._server = Server(url)
        self.auth_fields = auth_fields
        self.auth_advice = auth_advice

    def request(self, parts: RequestParts) -> PreparedRequest:
        if self.auth_fields:
            parts = parts.copy()
            for auth in self.auth_fields:
                auth.add_to(parts)
        request = self._server.request(parts)
        if self.signer:
            sign_for_trigger(self.signer, request)
        return request


class EventUrlRoute(HttpRoute):
    """Posts an event to a function's trigger or to the gateway of `aitool serve`."""

    def request(self, parts: RequestParts) -> PreparedRequest:
        parts.headers["content-type"] = "application/json"
        return super().request(parts)

    def deliver(self, parts: RequestParts, timeout: float) -> Flow[Result]:
        return unwrap((yield from super().deliver(parts, timeout)))


class LocalRoute(Route):
    """Runs a method on this machine. `http` is None for a method that takes an event."""

    def __init__(
        self, runtime: Callable[[], "LocalRuntime"], function: FcFunction, http: HttpRoute | None
    ) -> None:
        self._runtime = runtime
        self._function = function
        self._http = http
        self.auth_advice = http.auth_advice if http else ""

    def request(self, parts: RequestParts) -> PreparedRequest:
        if self._http:
            return self._http.request(parts)
        return Server(LOCAL_URL.join("/invoke")).request(parts)

    def deliver(self, parts: RequestParts, timeout: float) -> Flow[Result]:
        if turn := parts.turn:
            yield from turn.wait()
        if self._http:
            request = self.request(parts).for_httpx()
            response = yield Step(
                "offload", lambda: self._runtime().send(self._function, request, turn)
            )
        else:
            response = yield Step(
                "offload", lambda: self._runtime().invoke(self._function, parts.body, turn)
            )
        result = result_of(response, response.content)
        if turn:
            turn.pace.notice(result)
        return result
