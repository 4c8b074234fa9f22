"""Chooses each method's route for a target. The account and triggers are looked up once."""

import math
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import httpx

from aitool.errors import AitoolError, ProjectError
from aitool.invoke.errors import CredentialsError
from aitool.invoke.fc.account import find_account
from aitool.invoke.fc.api import FunctionApi
from aitool.invoke.fc.credentials import Account, Credentials
from aitool.invoke.fc.keyring import Keyring
from aitool.invoke.fc.triggers import assumed_trigger, find_trigger, read_trigger
from aitool.invoke.gateway_contract import gateway_root
from aitool.invoke.request.auth import TOKEN_VARIABLE, bearer, read_secret, scheme_auth
from aitool.invoke.request.parts import PreparedRequest, RequestParts
from aitool.invoke.result import Result
from aitool.invoke.routes import LOCAL_URL, EventUrlRoute, HttpRoute, InvokeRoute, LocalRoute, Route
from aitool.invoke.targets import BareFunction, Deployed, Local, Target, Url
from aitool.model import DEPLOYED_URL, FcFunction, HttpBinding, Method, Tool
from aitool.net.flow import Flow, Step
from aitool.net.urls import is_loopback, parse_url
from aitool.project.environment import check_values
from aitool.project.triggers import HttpTrigger
from aitool.secrets import MASK, Secrets

if TYPE_CHECKING:
    from aitool.invoke.local import LocalRuntime

_LOOKUP_POLLS, _POLL_SECONDS = 250, 0.02


class Router:
    """Finds the route to each method. Safe to share between threads and tasks."""

    def __init__(
        self,
        tool: Tool,
        target: Target,
        secrets: Secrets,
        on_log: Callable[[str], None] | None,
        timeout: float | None,
    ) -> None:
        self._tool = tool
        self._target = target
        self._secrets = secrets
        self._on_log = on_log
        self._timeout = timeout
        self._url = (
            httpx.URL(parse_url(target.url, "--url")) if isinstance(target, Url) else LOCAL_URL
        )
        self._account: Account | None = None
        provider = target.credentials if isinstance(target, Deployed) else None
        self._keyring = Keyring(self._fetch_key, provider, secrets)
        self._triggers: dict[str, HttpTrigger] = {}
        self._lookups: dict[str, FunctionApi] = {}
        self._starting = threading.Lock()
        self._runtime: LocalRuntime | None = None
        self.is_closed = False

    def route(self, method: Method) -> Flow[Route]:
        """Find a route that stays valid, also after its key has expired."""
        route = yield from self._route(method)
        if route.signer is None:
            return route
        return _RenewingRoute(route, self._keyring, lambda: self._route(method))

    def _route(self, method: Method) -> Flow[Route]:
        binding, target = method.binding, self._target
        if isinstance(target, Local):
            if isinstance(binding, HttpBinding) and self._is_imported_beside_code(binding):
                return self._own_server(method, binding)
            return self._local(method)
        if isinstance(target, Url):
            route: Route = yield Step("offload", lambda: self._at_url(method, target))
            return route
        if isinstance(binding, HttpBinding) and binding.function is None:
            return self._own_server(method, binding)
        api = yield Step("offload", lambda: self.api(method))
        if not isinstance(binding, HttpBinding):
            return InvokeRoute(api, self._on_log is not None)
        return self._at_trigger(binding, api, (yield from self._trigger(_function(method), api)))

    def api(self, method: Method) -> FunctionApi:
        if not isinstance(self._target, Deployed):
            raise AitoolError(
                "asynchronous calls need a deployed function", help="remove --local and --url"
            )
        function = _function(method)
        return _RenewingApi(function, self._target, self._keyring, self._secrets)

    def is_gateway_for(self, binding: HttpBinding) -> bool:
        """Whether the URL is a gateway's, which takes an operation's arguments as one object."""
        path, own = self._url.path, binding.base_path
        return gateway_root(path) != path and gateway_root(own) == own

    def close(self) -> None:
        with self._starting:
            self.is_closed = True
            runtime, self._runtime = self._runtime, None
        if runtime:
            runtime.close()

    def _fetch_key(self) -> Credentials:
        try:
            # A client keeps its account, even if the settings change while it runs.
            account = self._account = self._account or find_account(
                self._tool.variables,
                chosen=self._target.access if isinstance(self._target, Deployed) else None,
                written=self._tool.access,
                has_project=not isinstance(self._tool, BareFunction),
            )
        except CredentialsError as error:
            if error.code != "no-credentials":
                raise
            error.help += "; or run the tool without an account, with --local"
            self._missing(error)
            return Credentials(source="", key_id=MASK, secret=MASK)
        return self._key_of(account)

    def _key_of(self, account: Account) -> Credentials:
        from aitool.invoke.fc.sts import fetch_key

        return fetch_key(account, self._secrets)

    def _missing(self, error: AitoolError) -> None:
        raise error

    def _trigger(self, function: FcFunction, api: FunctionApi) -> Flow[HttpTrigger]:
        key = api.name + api.place
        # Concurrent calls share one lookup. They poll, because a lock would block an event loop.
        for _ in range(_LOOKUP_POLLS):
            if key in self._triggers or self._lookups.setdefault(key, api) is api:
                break
            yield Step("sleep", _POLL_SECONDS)
        if key not in self._triggers:
            try:
                self._triggers[key] = yield from find_trigger(api)
            finally:
                self._lookups.pop(key, None)
        return self._triggers[key]

    def _local(self, method: Method) -> Route:
        function, binding = _function(method), method.binding
        check_values(self._tool.variables)
        if self._timeout is not None and self._timeout < (function.timeout or math.inf):
            function = replace(
                function, props={**function.props, "timeout": math.ceil(self._timeout)}
            )
        http = self._http(binding, LOCAL_URL) if isinstance(binding, HttpBinding) else None
        return LocalRoute(self._local_runtime, function, http)

    def _local_runtime(self) -> "LocalRuntime":
        with self._starting:
            if self.is_closed:
                raise closed_error()
            if self._runtime is None:
                from aitool.invoke.local import LocalRuntime

                assert isinstance(self._target, Local)
                self._runtime = LocalRuntime(self._tool, self._target, on_log=self._on_log)
            return self._runtime

    def _at_url(self, method: Method, target: Url) -> Route:
        if isinstance(method.binding, HttpBinding) and not self.is_gateway_for(method.binding):
            route = self._http(method.binding, self._url)
        else:
            route = EventUrlRoute(self._event_url(method))
        if target.signed:
            route.signer = self._keyring.get()
            route.auth_advice = f"the key came from {route.signer.source}"
        elif not route.auth_fields:
            token = read_secret(TOKEN_VARIABLE, self._secrets)
            route.auth_fields = [bearer(token)] if token else []
            route.auth_advice = route.auth_advice or f"put a valid bearer token in {TOKEN_VARIABLE}"
        return route

    def _event_url(self, method: Method) -> httpx.URL:
        """Add the method's name, which the gateway needs. A trigger accepts any path."""
        path = self._url.path
        if (root := gateway_root(path)) != path:
            path = f"{root}/"
        if not path.endswith("/"):
            return self._url
        return self._url.copy_with(path=path + self._tool.alias_of(method))

    def _at_trigger(self, binding: HttpBinding, api: FunctionApi, listed: HttpTrigger) -> Route:
        trigger = read_trigger(listed, api, self._secrets, self._missing)
        route = self._http(binding, trigger.url)
        route.auth_fields = [*route.auth_fields, *trigger.auth_fields]
        route.signer = api.credentials if trigger.is_signed else None
        route.auth_advice = "; ".join(filter(None, (route.auth_advice, trigger.auth_advice)))
        return route

    def _is_imported_beside_code(self, binding: HttpBinding) -> bool:
        """Without any code, --local can only be a mistake, which must not reach a real server."""
        is_own = binding.function or any(DEPLOYED_URL in url for url in binding.servers)
        return bool(self._tool.has_code and binding.own_server and not is_own)

    def _own_server(self, method: Method, binding: HttpBinding) -> Route:
        if isinstance(self._target, Deployed) and self._target != Deployed():
            raise AitoolError(
                f"`{method.name}` has no function, so Function Compute options do not apply",
                help="remove --access, --region, --qualifier and --endpoint",
            )
        if binding.own_server is None:
            raise AitoolError(
                f"`{method.name}` has no function in s.yaml, "
                "and its `servers` have no absolute URL",
                help="pass its URL with --url",
            )
        server = httpx.URL(parse_url(binding.own_server, f"the server of `{method.name}`"))
        auth_fields, advice = scheme_auth(binding, server, self._secrets)
        if binding.security and all(binding.security) and not auth_fields:
            message = f"`{method.name}` needs a secret for {server.host}"
            self._missing(CredentialsError(message, help=advice))
        if auth_fields and server.scheme != "https" and not is_loopback(server.host):
            raise CredentialsError(
                f"`{method.name}` would send a secret to {server.host} unencrypted",
                help="change its server to https; or, to allow http, pass it with --url",
            )
        return HttpRoute(server, auth_fields, auth_advice=advice)

    def _http(self, binding: HttpBinding, url: httpx.URL) -> HttpRoute:
        """Build a route whose secrets are optional, since a proxy in front may add them."""
        auth_fields, advice = scheme_auth(binding, url, self._secrets)
        if url.path == "/":
            url = url.copy_with(path=binding.base_path or "/")
        return HttpRoute(url, auth_fields, auth_advice=advice)


class DryRouter(Router):
    """A router for dry runs. It reads triggers from s.yaml, and only warns of missing secrets."""

    def __init__(self, tool: Tool, target: Target, secrets: Secrets) -> None:
        super().__init__(tool, target, secrets, on_log=None, timeout=None)
        self.warnings: tuple[str, ...] = ()

    def _missing(self, error: AitoolError) -> None:
        if (warning := f"a real call would fail: {error}") not in self.warnings:
            self.warnings += (warning,)

    def _key_of(self, account: Account) -> Credentials:
        if isinstance(account.key, Credentials | None):
            return super()._key_of(account)
        return Credentials(account.source, MASK, MASK, MASK, account.id, account.region)

    def _trigger(self, function: FcFunction, api: FunctionApi) -> Flow[HttpTrigger]:
        yield from ()
        return assumed_trigger(function, api, self._missing)


class _RenewingRoute(Route):
    """A signed route, which is built again whenever the key has changed."""

    def __init__(self, route: Route, keyring: Keyring, build: Callable[[], Flow[Route]]) -> None:
        self._route = route
        self._keyring = keyring
        self._build = build
        self.is_platform = route.is_platform
        self.place = route.place
        self.auth_advice = route.auth_advice
        self.signer = route.signer

    def request(self, parts: RequestParts) -> PreparedRequest:
        return self._route.request(parts)

    def deliver(self, parts: RequestParts, timeout: float) -> Flow[Result]:
        route = self._route
        if (yield from self._keyring.fresh()) != route.signer:
            route = self._route = yield from self._build()
        return (yield from route.deliver(parts, timeout))


class _RenewingApi(FunctionApi):
    """Takes the current key for each lookup, because the wait for a task may outlast a key."""

    def __init__(
        self, function: FcFunction, target: Deployed, keyring: Keyring, secrets: Secrets
    ) -> None:
        super().__init__(function, target, keyring.get(), secrets)
        self._keyring = keyring

    def look_up(self, action: str, suffix: str, **query: str | None) -> Flow[dict[str, Any]]:
        self.credentials = yield from self._keyring.fresh()
        return (yield from super().look_up(action, suffix, **query))


def closed_error() -> AitoolError:
    return AitoolError("the client is closed", help="create a new client")


def _function(method: Method) -> FcFunction:
    if method.binding.function is None:
        raise ProjectError(
            f"`{method.name}` has no function in s.yaml",
            help="run `aitool validate` to find the cause, or call a running server with --url",
        )
    return method.binding.function
