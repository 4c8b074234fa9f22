"""Register the tool's gateway with an agent platform."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from aitool.cli import console
from aitool.cli.model_options import ServerOptions, as_typed
from aitool.cli.options import AccessOption, JsonOption, ProjectOptions, parse_params
from aitool.errors import AitoolError

if TYPE_CHECKING:
    from aitool.dashscope.mcp_services.registration import Registration, RemoteServer

_DONE = {"create": "Created", "update": "Updated", "replace": "Replaced", "none": "No change to"}


def bailian(
    gateway: Annotated[
        str | None,
        Option(metavar="URL", help="Another gateway. Its token is AITOOL_SERVE_TOKEN."),
    ] = None,
    name: Annotated[
        str | None,
        Option("--name", metavar="NAME", help="The service's name. Default: TOOL or TOOL-ENV."),
    ] = None,
    description: Annotated[
        str | None, Option(metavar="TEXT", help="The service's description. Default: the tool's.")
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Replace a service of that name that calls another URL.")
    ] = False,
    timeout: Annotated[
        float,
        Option("--timeout", metavar="SECONDS", min=0, help="How long to wait for an activation."),
    ] = 300,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the request, and send nothing.")
    ] = False,
    as_json: JsonOption = False,
    access: AccessOption = None,
    *,
    source: ProjectOptions,
    dashscope: ServerOptions,
) -> None:
    """Create or update the deployed gateway's MCP service in Bailian (Model Studio).

    It needs DASHSCOPE_API_KEY and a workspace. The exit code is 1 if the service does not work.
    """
    from aitool.dashscope.mcp_services.registration import RegistrationError
    from aitool.dashscope.tasks import backoff

    server = _remote_server(source, access, gateway, name, description)
    if dry_run:
        _show_request(server, dashscope, as_json)
        return
    with dashscope.connect() as client:
        try:
            result = client.register_mcp_service(
                server, force=force, strategy=backoff(timeout=timeout), on_progress=console.note
            )
        except RegistrationError as error:
            if as_json:
                console.out_json(_as_data(server, error.registration, error))
            raise
    if as_json:
        console.out_json(_as_data(server, result))
    else:
        _show(server, result)
    if result.tools is None:
        console.warn("the service is active, but its tools could not be listed; run this again")


def _remote_server(
    source: ProjectOptions,
    access: str | None,
    gateway: str | None,
    name: str | None,
    description: str | None,
) -> "RemoteServer":
    from aitool.dashscope.mcp_services.registration import RemoteServer
    from aitool.export.openapi_writer import tool_description
    from aitool.export.platforms.mcp import server_name
    from aitool.export.server_url import gateway_url
    from aitool.project import Inputs, open_project
    from aitool.project.record import GATEWAY_TOKEN_VARIABLE, deployed_gateway, given_gateway_token

    params = parse_params(source.param)
    inputs = Inputs(params, source.env, as_deployed=gateway is None, access=access)
    project = open_project(source.project or Path(), inputs)
    if gateway is not None:
        url, token = gateway_url(gateway, "--gateway").url, given_gateway_token()
    elif deployed := deployed_gateway(project.root, project.recorded):
        url, token = deployed.url.rstrip("/"), deployed.token
        if given_gateway_token() not in (None, token):
            raise AitoolError(
                f"{GATEWAY_TOKEN_VARIABLE} differs from the token that is stored for {url}",
                help="run `aitool info` to refresh the stored token; "
                "if they still differ, the variable is not this gateway's, so unset it",
            )
    else:
        raise AitoolError(
            "this project has no deployed gateway",
            help="run `aitool deploy --gateway`, or pass the URL of your own as --gateway URL",
        )
    if token is None:
        raise AitoolError(
            "the gateway's token is missing",
            help=f"set {GATEWAY_TOKEN_VARIABLE}; `aitool info --show-token` prints it "
            "in the checkout that deployed the gateway",
        )
    tool = project.tool()
    if name is None:
        name = "-".join(filter(None, (server_name(tool), project.inputs.env)))
    if description is None:
        description = tool_description(tool)
    return RemoteServer(as_typed(name).strip(), as_typed(description).strip(), f"{url}/mcp", token)


def _show_request(server: "RemoteServer", dashscope: ServerOptions, as_json: bool) -> None:
    from dataclasses import replace

    from aitool.dashscope.mcp_services.api import services_url
    from aitool.dashscope.session import api_headers
    from aitool.dashscope.settings import resolve
    from aitool.secrets import MASK

    settings = resolve(
        needs_key=False,
        base_url=dashscope.base_url,
        region=dashscope.dashscope_region,
        workspace=dashscope.workspace,
    )
    url = services_url(settings)
    headers = api_headers(replace(settings, api_key=MASK), url)
    body = replace(server, token=MASK).fields()
    if as_json:
        console.out_json({"method": "POST", "url": url, "headers": headers, "body": body})
    else:
        lines = [f"POST {url}", *(f"{name}: {value}" for name, value in headers.items())]
        console.out("\n".join([*lines, "", json.dumps(body, ensure_ascii=False, indent=2)]))
    console.note(f"Nothing was sent. If `{server.name}` exists, it is updated instead of created.")
    if not settings.api_key:
        console.warn(f"the API key is missing; {settings.key_help}")


def _show(server: "RemoteServer", result: "Registration") -> None:
    service = result.service
    console.out(f"{_DONE[result.action]} the MCP service {server.name} ({service.code})")
    rows = {
        "Gateway": server.url,
        "Tools": ", ".join(result.tools or ()),
        "Endpoint": service.endpoint,
        "Console": service.console_url,
    }
    for label, text in rows.items():
        if text:
            console.out(f"  {label:<9} {text}")


def _as_data(
    server: "RemoteServer", result: "Registration", error: AitoolError | None = None
) -> dict[str, Any]:
    service = result.service
    return {
        "action": result.action,
        "name": server.name,
        "code": service.code,
        "status": service.status,
        "url": server.url,
        "tools": None if result.tools is None else list(result.tools),
        "endpoint": service.endpoint or None,
        "console_url": service.console_url or None,
        "error": error and {"code": error.code, "message": error.message, "help": error.help},
    }


SUBCOMMANDS = (bailian,)
