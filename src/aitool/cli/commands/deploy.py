"""`aitool deploy`"""

import json
import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from aitool.cli import console
from aitool.cli.commands.build import IgnoreOption, check, note_new_suffix
from aitool.cli.commands.diff import change_line
from aitool.cli.options import JsonOption, YesOption
from aitool.cli.progress import Activity
from aitool.cli.site_options import GatewayOptions, SiteOptions
from aitool.errors import AitoolError

if TYPE_CHECKING:
    from aitool.build.deploy import Rollout
    from aitool.build.gateway.rollout import GatewayRollout
    from aitool.build.serverless_devs import Output
    from aitool.build.site import Site, SiteFunction


def command(
    words: Annotated[
        list[str] | None,
        Argument(
            metavar="[METHOD]... [-- ARGUMENT...]",
            help="Deploy only these methods. Arguments after -- go to `s deploy`.",
        ),
    ] = None,
    gateway: Annotated[
        bool,
        Option("--gateway", help="Also host the methods for agents, as MCP and OpenAPI."),
    ] = False,
    yes: YesOption = False,
    take_over: Annotated[
        bool, Option("--take-over", help="Overwrite functions of another environment.")
    ] = False,
    ignore: IgnoreOption = None,
    region: Annotated[str | None, Option("--region", hidden=True)] = None,
    as_json: JsonOption = False,
    *,
    hosting: GatewayOptions,
    source: SiteOptions,
) -> None:
    """Build the project, deploy it with `s`, and check that it is there."""
    from aitool.build.arguments import read_arguments
    from aitool.build.deploy import Rollout
    from aitool.build.instance import deployable
    from aitool.build.serverless_devs import find_s
    from aitool.build.suffix import find_suffix

    if region is not None:  # Other commands have it, and the parser would suggest --gateway-region.
        raise AitoolError(
            "deploy has no --region, because s.yaml sets the region of each function",
            help=f"if s.yaml has {{{{ region }}}}, as a new project does, "
            f"pass --param region={console.shell_word(region)}",
        )
    arguments = read_arguments(words or (), source.access, source.env, yes)
    source.access, source.env = arguments.access, arguments.env
    find_s()
    request = hosting.request(gateway)
    site = source.open(as_deployed=False, wants_gateway=gateway)
    plan = site.plan
    check(plan, ignore)
    if find_suffix(site):
        for name in plan.suffixed:
            console.note(f"Using {name}={plan.project.parameters.value(name)}, as deployed before.")
    note_new_suffix(plan)
    rollout = front = None
    with ExitStack() as stack:
        if plan.project.files.deployment:
            build = stack.enter_context(deployable(plan))
            for warning in build.warnings:
                console.warn(warning)
            if arguments.asks_for_help:
                s, _ = site.s(relay(as_json))
                words = ["deploy", *arguments.others]
                raise Exit(s.run(words, build.folder, site.deployment.props))
            checks = "dependencies" not in (ignore or ())
            rollout = Rollout(site, arguments, take_over=take_over, checks_packages=checks)
        elif arguments.methods or arguments.others:
            message = "the project has no functions to name, and no s.yaml to pass arguments for"
            raise AitoolError(message, help="choose what the gateway offers with --method")
        if gateway or site.gateway:
            from aitool.build.gateway.rollout import GatewayRollout

            absent = rollout.absent if rollout else ()
            front = GatewayRollout(site, request, absent, take_over=take_over)
        elif not rollout:
            raise AitoolError(f"there is no gateway in {site.where}", help="add --gateway")
        elif plan.gateway:
            console.warn(f"the gateway {plan.gateway.address} is gone; --gateway creates it again")
            plan.record_gateway(None)
        _show_plan(site, rollout, front)
        if "--debug" in arguments.others:
            console.warn(
                "with --debug, fc3 sends its requests, and the secrets in them, without TLS"
            )
        is_change = (rollout and rollout.needs_confirmation) or (front and front.settings)
        if rollout and rollout.release.breaking and not arguments.yes:
            console.confirm("Deploy?", "this deploy can break callers", "deployed")
        elif is_change and not arguments.yes:
            console.confirm(
                "Deploy?", "this deploy changes the settings of existing functions", "deployed"
            )
        if front:
            with Activity("packaging the gateway") as activity:
                stack.enter_context(front.packaged(activity.above(console.note)))
            for warning in front.design.warnings:
                console.warn(warning)
        code = 0
        if rollout:
            with Activity("deploying") as activity:
                code = rollout.run(build, activity.above(relay(as_json)))
            _show_functions(site, rollout, code)
        has_failed = bool(rollout and any(change.faults for change in rollout.changes))
        if front and (code or has_failed):
            front.faults.append("it was skipped, because a function failed")
        elif front:
            with Activity("deploying the gateway") as activity:
                code = front.run(activity.above(console.note))
    if front:
        _show_gateway(site, front, rollout, code)
    if as_json:
        console.out_json(_result(site, rollout, front))
    raise Exit(code or int(has_failed or bool(front and front.faults)))


def relay(as_json: bool) -> "Output":
    """Pass on the output of `s`. With --json, stdout is kept for aitool's own result."""

    def output(line: str, is_result: bool) -> None:
        (console.out if is_result and not as_json else console.note)(line)
        sys.stdout.flush()

    return output


def removal_command(site: "Site", function: "SiteFunction") -> str:
    name = function.address.name
    if any(other.address.name == name for other in site.declared):
        name = f"{function.address.region}/{name}"
    return f"aitool remove {name}{_flags(site)}"


def _flags(site: "Site") -> str:
    env = f" --env {site.plan.env}" if site.plan.env else ""
    access = f" --access {site.plan.access}" if site.plan.access else ""
    return env + access


def address_lines(url: str) -> list[str]:
    return [f"  MCP      {url}/mcp", f"  OpenAPI  {url}/openapi.json"]


def _show_plan(site: "Site", rollout: "Rollout | None", front: "GatewayRollout | None") -> None:
    from aitool.phrases import counted

    if front and front.design.reused:
        console.note(f"The gateway keeps {' '.join(front.design.reused)}, as deployed before.")
    console.note(f"Deploying to {site.where}:", "bold")
    if rollout:
        _show_planned_functions(rollout)
    if front:
        parts = ["code"] * front.has_new_code + front.settings
        detail = f": {', '.join(parts) or 'no change found'}" if front.before else ""
        action = "update" if front.before else "create"
        methods = counted(len(front.function.methods), "method")
        console.note(f"  {action} {front.function.address}, the gateway to {methods}{detail}")


def _show_planned_functions(rollout: "Rollout") -> None:
    for change in rollout.changes:
        parts = ["code"] * change.has_new_code + change.settings
        detail = f": {', '.join(parts) or 'no change found'}" if change.before else ""
        console.note(f"  {change.action} {change.function.address}{detail}")
    for name in rollout.unchecked:
        console.note(f"  deploy the resource `{name}`, which aitool cannot check")
    if rollout.release.breaking:
        console.note("Breaking changes:", "red")
        console.note("\n".join(map(change_line, rollout.release.breaking)))
    for change in rollout.changes:
        if logs := change.kept_logs:
            console.warn(
                f"{change.function.address} logs to {logs['project']}/{logs.get('logstore')}, "
                "but s.yaml has no logConfig. It is kept; "
                "add `logConfig: auto` for `s` to keep it too"
            )


def _show_functions(site: "Site", rollout: "Rollout", code: int) -> None:
    for change in rollout.changes:
        if change.faults:
            cause = ", ".join(change.faults)
            console.report(AitoolError(f"{change.function.address} is not deployed: {cause}"))
        elif change.after:
            # After a failure, only the function itself is known to be as s.yaml says.
            words = "Up to date:" if code else "Deployed"
            console.note(
                " ".join([words, str(change.function.address), *change.after.urls]), "green"
            )
    for function in rollout.orphans:
        console.warn(
            f"{function.address} is no longer in s.yaml, but can still be called; "
            f"remove it with `{removal_command(site, function)}`"
        )


def _show_gateway(
    site: "Site", front: "GatewayRollout", rollout: "Rollout | None", code: int
) -> None:
    address = front.function.address
    if front.faults:
        if said := "\n".join(filter(str.strip, front.said)) if code else "":
            console.note(said)
        help = (
            f"`aitool logs gateway{_flags(site)}` may show why" if front.after and not code else ""
        )
        for fault in front.faults:
            console.report(AitoolError(f"the gateway {address} is not ready: {fault}", help=help))
        return
    console.note(f"{'Deployed' if front.is_needed else 'Up to date:'} {address}", "green")
    console.note("\n".join(address_lines(front.url)))
    console.note(f"  Token    run `aitool info --show-token{_flags(site)}`")
    has_new_function = rollout and any(not change.before for change in rollout.changes)
    if front.before and front.design.policy and has_new_function:
        policy = json.dumps(front.design.policy, separators=(",", ":"))
        console.warn(f"the gateway's role must also allow the new functions, as in {policy}")


def _result(
    site: "Site", rollout: "Rollout | None", front: "GatewayRollout | None"
) -> dict[str, Any]:
    functions = [
        change.function.to_json()
        | {"action": change.action, "deployed": not change.faults}
        | {"urls": change.after.urls if change.after else []}
        for change in (rollout.changes if rollout else ())
    ]
    orphans = [function.to_json() for function in (rollout.orphans if rollout else ())]
    gateway = front.to_json() if front else None
    return site.to_json() | {"functions": functions, "orphans": orphans, "gateway": gateway}
