"""Where a platform sends its calls: to the tool itself, or to the gateway in front of it."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

from aitool.errors import AitoolError
from aitool.invoke.gateway_contract import gateway_root
from aitool.model import HttpBinding, Method
from aitool.net.urls import host_of, is_base_url, is_loopback, parse_base_url
from aitool.project.triggers import HttpTrigger, declared_trigger, http_triggers

_FUNCTION_HOSTS = (".fcapp.run", ".fc.aliyuncs.com")
_USE_GATEWAY = (
    "run `aitool deploy --gateway` first; or run `aitool serve` where the platform can reach it, "
    "and pass its URL as --gateway"
)


class ServerUrl(NamedTuple):
    url: str = ""
    """Empty if the description's own servers apply."""
    is_gateway: bool = False
    is_deployed: bool = False
    """It is the gateway of `aitool deploy`, which always has a token."""

    @property
    def needs_token(self) -> bool:
        """Whether the gateway requires a token, as it does on any address except loopback."""
        return self.is_deployed or not is_loopback(host_of(self.url))

    def base_url(self, binding: HttpBinding) -> str:
        """Return the URL that the method's path is added to, or "" if it is unknown."""
        if not self.url:
            url = binding.own_server or ""
        else:
            url = self.url + ("" if urlsplit(self.url).path else binding.base_path)
        return _as_base_url(url)


@lru_cache(maxsize=64)  # Thousands of methods may share one server.
def _as_base_url(url: str) -> str:
    return url.rstrip("/") if is_base_url(url) else ""


class Obstacle(NamedTuple):
    """Why a platform cannot call a method directly."""

    problem: str
    keys: tuple[str | int, ...] = ()
    """The path to the cause, below the function's `triggers`."""


def gateway_url(text: str, option: str) -> ServerUrl:
    """Parse any of the URLs that `aitool serve` prints."""
    return ServerUrl(gateway_root(parse_base_url(text, option)), True)


def choose_server(methods: Iterable[Method], server: str | None, title: str) -> ServerUrl:
    """Choose the server for a platform that sends plain HTTP requests, without --gateway."""
    blocked = [(found, method) for method in methods if (found := find_obstacle(method, title))]
    if not blocked:
        return ServerUrl(parse_base_url(server, "--server") if server is not None else "")
    problem = blocked[0][0].problem
    # A function of spec 1 has no URL, so --server can only mean the gateway.
    if server and not any(isinstance(method.binding, HttpBinding) for _, method in blocked):
        return server_as_gateway(server, problem)
    raise AitoolError(problem, help=_USE_GATEWAY)


def server_as_gateway(server: str, problem: str) -> ServerUrl:
    """Read --server as the gateway's URL. A function's own URL is refused with `problem`."""
    gateway = gateway_url(server, "--server")
    if host_of(gateway.url).endswith(_FUNCTION_HOSTS):
        raise AitoolError(problem, help=_USE_GATEWAY)
    return gateway


def find_obstacle(method: Method, title: str) -> Obstacle | None:
    if not isinstance(method.binding, HttpBinding):
        return Obstacle(f"{title} cannot call a tool of spec 1, which has no HTTP interface")
    triggers = _possible_triggers(method.binding)
    for trigger in triggers:
        config = (trigger.position, "triggerConfig")
        if trigger.auth_type not in ("anonymous", "basic", "bearer", "jwt"):
            problem = (
                f"{title} cannot sign requests, as the trigger's `authType: function` requires"
            )
            return Obstacle(problem, (*config, "authType"))
        if trigger.is_internal:
            problem = f"{title} cannot reach an HTTP trigger that has `disableURLInternet`"
            return Obstacle(problem, (*config, "disableURLInternet"))
        if trigger.auth_type != triggers[0].auth_type:
            problem = "the HTTP triggers differ in `authType`, and none has the qualifier LATEST"
            return Obstacle(problem, (*config, "authType"))
    return None


def trigger_of(binding: HttpBinding) -> HttpTrigger | None:
    """Return the HTTP trigger that an export without obstacles describes."""
    return next(iter(_possible_triggers(binding)), None)


def _possible_triggers(binding: HttpBinding) -> list[HttpTrigger]:
    """Return the default trigger. If there is no default, --server may name any of them."""
    if default := declared_trigger(binding.function):
        return [default]
    return http_triggers(binding.function.props.get("triggers")) if binding.function else []
