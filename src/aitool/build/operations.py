"""What is done with a deployment that exists: describe it, read its logs, and remove it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from aitool.build.cloud import LiveFunction
from aitool.build.differences import differences, extra_triggers
from aitool.build.gateway.options import GatewayRequest, domain_props, gateway_domain
from aitool.build.ownership import ANOTHER_OWNER
from aitool.build.serverless_devs import Output
from aitool.build.site import Site, SiteFunction, pick
from aitool.build.suffix import find_suffix
from aitool.build.workspace import reserved
from aitool.errors import AitoolError, ArgumentError, ProjectError
from aitool.phrases import first_few
from aitool.project.record import store_gateway_token
from aitool.project.settings import is_evaluated

State = Literal["current", "changed", "unknown", "missing", "orphan", "foreign"]
_TIME = "%Y-%m-%dT%H:%M:%SZ"


@dataclass
class FunctionStatus:
    function: SiteFunction
    live: LiveFunction | None
    state: State
    differences: list[str]
    is_implied: bool = True
    """A command without names means it too. Not so if it may have another owner."""
    in_other_environment: bool = False

    def to_json(self) -> dict[str, Any]:
        return self.function.to_json() | {
            "state": self.state,
            "differences": self.differences,
            "urls": self.live.urls if self.live else [],
            "logging": bool(self.live and self.live.log_config),
        }


def statuses(site: Site) -> list[FunctionStatus]:
    """Describe the gateway, each function of s.yaml, and each orphan that still exists."""
    find_suffix(site)
    functions = [*site.declared, *site.orphans()]
    # It comes first, so that no call arrives while the functions are being removed.
    recorded = site.plan.gateway.address if site.plan.gateway else None
    if gateway := site.gateway or site.foreign_gateway or recorded:
        functions.insert(0, SiteFunction(gateway, is_gateway=True))
    known = {function.resource for function in functions}
    for name in site.deployment.functions.keys() - known:
        raise ProjectError(
            f"the name or region of `{name}` is not known here",
            help="pass the --param values and set the variables that the deploy had",
        )
    found = site.read(functions)
    return [
        _status(site, function, found.get(function.address))
        for function in functions
        if function.address in found or not function.is_orphan
    ]


def _status(site: Site, function: SiteFunction, live: LiveFunction | None) -> FunctionStatus:
    if not live:
        return FunctionStatus(function, None, "missing", [])
    if live.stamp and live.stamp.env != site.plan.env:
        return FunctionStatus(function, live, "foreign", [], in_other_environment=True)
    if function.is_orphan:
        regions = {other.address.region for other in site.declared}
        is_alike = live.stamp and site.ownership.owns(live.stamp)
        is_own = is_alike and function.is_recorded and function.address.region in regions
        return FunctionStatus(function, live, "orphan", [], bool(is_own or function.is_pinned))
    if function.is_gateway and function.address == site.gateway:
        return _gateway_status(site, function, live)
    if function.is_gateway or site.ownership.is_foreign(live.stamp):
        return FunctionStatus(function, live, "foreign", [], is_implied=False)
    props = site.deployment.props[function.resource]
    found = list(differences(props, live, site.is_known))
    if live.stamp:
        stamp = site.source_stamps.of(function.resource)
        found = found or ["other settings"] * (stamp.settings != live.stamp.settings)
        found = ["code"] * (stamp.code != live.stamp.code) + found
    found += (f"trigger {name} (not in s.yaml)" for name in extra_triggers(props, live))
    state: State = "changed" if found else "current" if live.stamp else "unknown"
    return FunctionStatus(function, live, state, found)


def _gateway_status(site: Site, function: SiteFunction, live: LiveFunction) -> FunctionStatus:
    from aitool.build.gateway.design import GatewayDesign

    function.methods = site.plan.gateway.methods if site.plan.gateway else []
    if not live.stamp:
        return FunctionStatus(function, live, "unknown", [])
    try:
        design = GatewayDesign(site, GatewayRequest(), live)
        if design.code_digest != live.stamp.code:
            return FunctionStatus(function, live, "changed", ["its methods, or aitool itself"])
    except AitoolError as error:
        return FunctionStatus(function, live, "changed", [site.secrets.mask(error.message)])
    function.methods = list(design.methods)
    return FunctionStatus(function, live, "current", [])


def choose(found: list[FunctionStatus], names: Sequence[str]) -> list[FunctionStatus]:
    """Return the named functions that exist. Without names, return all of this deployment."""
    pinned = {status.function.resource for status in found if status.function.is_pinned}
    found = [status for status in found if status.live or status.function.resource not in pinned]
    if names:
        functions = pick([status.function for status in found], names)
    else:
        functions = [status.function for status in found if status.is_implied]
    chosen = [status for status in found if status.function in functions and status.live]
    for status in (status for status in chosen if status.state == "foreign"):
        address, stamp = status.function.address, status.live and status.live.stamp
        if stamp and status.in_other_environment:
            raise ProjectError(
                f"{address} belongs to another environment",
                help=f"pass --env={stamp.env or ''} if you mean that one",
            )
        if not _is_named(status.function, names):
            raise ProjectError(
                f"{address} belongs to {ANOTHER_OWNER}",
                help=f"if you mean that function, name it as {address.region}/{address.name}",
            )
    return chosen


def check_whole(chosen: list[FunctionStatus], names: Sequence[str]) -> None:
    """Refuse to remove some of the methods that one function serves."""
    for function in (status.function for status in chosen if not status.function.is_gateway):
        others = [method for method in function.methods if method not in names]
        if 0 < len(others) < len(function.methods) and not _is_named(function, names):
            raise ArgumentError(
                f"{function.address} also serves {first_few(others)}, which would be removed too",
                help="to remove one method, take it out of the project and run `aitool deploy`; "
                f"to remove all of them, name the function: "
                f"{function.address.region}/{function.address.name}",
            )


def _is_named(function: SiteFunction, names: Sequence[str]) -> bool:
    """Whether the function's own name was given, and not only a method or a resource."""
    region, name = function.address
    return f"{region}/{name}" in names or (name in names and name not in function.methods)


def show_logs(
    site: Site, status: FunctionStatus, since: timedelta | None, filters: list[str], output: Output
) -> int:
    """Print a function's logs through `s logs`. Without `since`, follow them."""
    now = datetime.now(UTC)
    if since is None:
        words = ["--tail"]
    else:
        words = ["--start-time", f"{now - since:{_TIME}}", "--end-time", f"{now:{_TIME}}"]
    return _run_on(site, status, ["logs", *words, *filters], output)


def logging_is_off(function: SiteFunction) -> AitoolError:
    help = (
        f"add `logConfig: auto` to the props of `{function.resource}` in s.yaml, and run "
        "`aitool deploy` (the log service is billed); `aitool invoke --logs` shows one call's log"
    )
    if function.is_gateway:
        help = "run `aitool deploy --gateway --gateway-logs` (the log service is billed)"
    error = AitoolError(f"logging is off for {function.address}", help=help, code="logging-off")
    error.exit_code = 1
    return error


def remove(site: Site, chosen: list[FunctionStatus], output: Output) -> list[SiteFunction]:
    """Remove functions through `s remove`, and return those that still exist."""
    plan, functions = site.plan, [status.function for status in chosen]
    with reserved(plan.project.root, "build"):
        try:
            for status in chosen:
                if _run_on(site, status, ["remove", "-y"], output):
                    break
        finally:
            # fc3 exits with 0 even if it could not remove a function.
            recorded = site.functions_of(plan.last)
            gateway = plan.gateway
            known = [*(f.address for f in functions), *(f.address for f in recorded)]
            left = site.cloud.read([*known, gateway.address] if gateway else known)
            if gateway and gateway.address not in left:
                store_gateway_token(plan.project.root, gateway.url, None)
                gateway = None
            plan.record_what_is_left([f for f in recorded if f.address in left], gateway)
    return [function for function in functions if function.address in left]


def _run_on(site: Site, status: FunctionStatus, words: list[str], output: Output) -> int:
    # fc3 removes the function's routes from its domain. A certificate has no part in that.
    function, props = status.function, {}
    domain = site.deployment.resources[function.resource]["props"]["customDomain"]
    if status.live and function.is_gateway and (name := gateway_domain(status.live)):
        props["customDomain"] = domain_props(name)
    elif domain.is_set and not function.is_orphan:
        kept = {key: domain[key].value for key in ("domainName", "protocol", "route")}
        text = json.dumps({k: v for k, v in kept.items() if v}, default=lambda _: "${")
        props = {} if is_evaluated(text) else {"customDomain": json.loads(text)}
    return site.run_alone(function.address, {"props": props}, words, output)
