"""`aitool deploy`"""

import json
import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from aitool.cli import console
from aitool.cli.commands.build import IgnoreOption, check, note_new_suffix
from aitool.cli.commands.diff import change_lines
from aitool.cli.options import JsonOption, YesOption
from aitool.cli.progress import Activity
from aitool.cli.site_options import GatewayOptions, SiteOptions
from aitool.errors import AitoolError
from aitool.files import shown

if TYPE_CHECKING:
    from aitool.build.deploy import Rollout
    from aitool.build.gateway.options import GatewayRequest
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
        bool, Option("--take-over", help="Overwrite functions of another environment or project.")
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
    rollout = None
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
        front = _plan_gateway(site, request, rollout, take_over)
        _show_plan(site, rollout, front)
        if "--debug" in arguments.others:
            console.warn(
                "with --debug, fc3 sends its requests, and the secrets in them, without TLS"
            )
        if is_second := _is_second_copy(site, rollout, front):
            others = ", ".join(entry.choice(True) for entry in plan.other_accounts)
            console.warn(f"`{plan.env}` has been deployed only to another account: {others}")
        is_change = (rollout and rollout.needs_confirmation) or (front and front.settings)
        if rollout and rollout.release.breaking and not arguments.yes:
            console.confirm("Deploy?", "this deploy can break callers", "deployed")
        elif is_second and not arguments.yes:
            console.confirm("Deploy?", f"this deploy creates a second `{plan.env}`", "deployed")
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


def _plan_gateway(
    site: "Site", request: "GatewayRequest", rollout: "Rollout | None", take_over: bool
) -> "GatewayRollout | None":
    """Return what happens to the gateway. None if there is none, or it is left as it is."""
    from aitool.build.ownership import ANOTHER_OWNER

    foreign = site.foreign_gateway
    if not (request.is_explicit or site.gateway or (foreign and (take_over or not rollout))):
        if not rollout:
            raise AitoolError(f"there is no gateway in {site.where}", help="add --gateway")
        if foreign:
            console.warn(
                f"the gateway {foreign} belongs to {ANOTHER_OWNER}, so it stays as it is; "
                f"to make it call these functions, run `{take_over_command(site)}`"
            )
        elif recorded := site.plan.gateway:
            console.warn(f"the gateway {recorded.address} is gone; --gateway creates it again")
            site.plan.record_gateway(None)
        return None
    from aitool.build.gateway.rollout import GatewayRollout

    front = GatewayRollout(site, request, rollout.absent if rollout else (), take_over=take_over)
    if not (rollout and front.has_new_code):
        return front
    behind = [f.address for f in rollout.behind if f.resource in front.design.resources]
    if not behind:
        return front
    # All descriptions come from the source, and the gateway cannot take only some of them.
    cause = f"the source may describe code that is not deployed to {behind[0]}"
    help = f"deploy all functions with `aitool deploy{_flags(site)}`"
    if request.is_explicit or front.is_taken_over or rollout.release.breaking:
        raise AitoolError(f"the gateway must be updated, but {cause}", help=help)
    console.warn(f"the gateway stays as it is, because {cause}; {help}")
    return None


def _is_second_copy(
    site: "Site", rollout: "Rollout | None", front: "GatewayRollout | None"
) -> bool:
    """Whether a forgotten --access may be about to create an environment in a second account."""
    exists = any(c.before for c in rollout.changes) if rollout else front and front.before
    return bool(site.plan.other_accounts and not (site.plan.access or exists))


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


def take_over_command(site: "Site") -> str:
    return f"aitool deploy --take-over{_flags(site)}"


def _flags(site: "Site") -> str:
    plan = site.plan
    file = f" -C {console.shell_word(shown(plan.checked_path))}" if plan.file else ""
    env = f" --env {plan.env}" if plan.env else " --env=" * plan.names_no_env
    access = f" --access {plan.access}" if plan.access else ""
    return file + env + access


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
        console.note(change_lines(rollout.release.breaking))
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
        for name in change.extra_triggers:
            console.warn(
                f"the trigger `{name}` of {change.function.address} is not in s.yaml, but still "
                "works, because a deploy deletes no trigger; delete it in the Function Compute "
                "console, or add it to s.yaml"
            )
    if code:
        console.report(AitoolError(f"`s deploy` failed (exit {code})", help="see its output above"))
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
    if front.before and front.design.policy and (has_new_function or front.is_taken_over):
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
