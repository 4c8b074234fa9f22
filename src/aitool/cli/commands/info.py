"""`aitool info`"""

from typing import Annotated

from typer import Exit, Option

from aitool.cli import console
from aitool.cli.commands.deploy import address_lines, removal_command, take_over_command
from aitool.cli.options import JsonOption
from aitool.cli.site_options import SiteOptions
from aitool.errors import CallError

_STATES = {
    "current": ("matches the source", "green"),
    "changed": ("differs from the source", "yellow"),
    "unknown": ("has the source's settings; its code is unknown until the next deploy", "yellow"),
    "missing": ("is not deployed", "red"),
    "orphan": ("is no longer in s.yaml", "yellow"),
    "foreign": ("belongs to another environment, project, file or set of parameters", "red"),
}


def command(
    check: Annotated[
        bool, Option("--check", help="Exit with 1 unless everything matches the source.")
    ] = False,
    show_token: Annotated[
        bool, Option("--show-token", help="Print only the gateway's token; with --json, add it.")
    ] = False,
    as_json: JsonOption = False,
    *,
    source: SiteOptions,
) -> None:
    """Show the deployed functions, their URLs, and whether each matches the source."""
    from aitool.build.gateway.options import gateway_url, keep_token
    from aitool.build.operations import statuses
    from aitool.project.record import GATEWAY_TOKEN_VARIABLE

    site = source.open(as_deployed=True)
    found = statuses(site)
    gateway = next((status for status in found if status.function.is_gateway), None)
    url = token = ""
    if gateway and gateway.live and gateway.state != "foreign":
        url = gateway_url(gateway.live)
        token = gateway.live.variables.get(GATEWAY_TOKEN_VARIABLE, "")
        keep_token(site.plan, gateway.live)  # Another checkout may have replaced it.
    if (show_token and not token) or not (found or site.plan.project.deployment):
        raise CallError(
            f"there is no gateway{' with a token' if gateway else ''} in {site.where}",
            help="run `aitool deploy --gateway`, or pass the --gateway-region of that deploy",
        )
    if as_json:
        functions = [status.to_json() for status in found if status is not gateway]
        more = {"url": url or None} | ({"token": token} if show_token else {})
        described = gateway and gateway.to_json() | more
        console.out_json(site.to_json() | {"functions": functions, "gateway": described})
    elif show_token:
        console.out(token)
    else:
        console.out(f"In {site.where}:", "bold")
        for status in found:
            words, style = _STATES[status.state]
            detail = f": {', '.join(status.differences)}" if status.differences else ""
            role = ", the gateway," if status is gateway else ""
            console.out(f"{status.function.address}{role} {words}{detail}", style)
            if status.function.methods:
                console.out(f"  methods: {', '.join(status.function.methods)}")
            urls = [f"  url: {own}" for own in status.live.urls] if status.live else []
            for line in address_lines(url) if status is gateway and url else urls:
                console.out(line)
            if status.state == "foreign" and not status.in_other_environment:
                console.out(f"  to make it part of this deployment: {take_over_command(site)}")
            if status.state == "orphan":
                console.out(f"  to remove it: {removal_command(site, status.function)}")
    if check and any(status.state != "current" for status in found):
        raise Exit(1)
