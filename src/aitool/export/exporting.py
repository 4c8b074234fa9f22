"""Exporting a project in one of the formats."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from aitool import lazy
from aitool.agent.choice import Choice
from aitool.agent.settings import setting_keys
from aitool.errors import AitoolError
from aitool.export.choosing import apply_choice
from aitool.export.formats import OVER_HTTP, OVER_MCP, Job, format_named, module_of
from aitool.export.server_url import ServerUrl, choose_server, gateway_url, server_as_gateway
from aitool.export.source_secrets import KEY_IN_URL, has_key_in_url, without_source_secrets
from aitool.invoke.targets import Deployed, Local, Target, Url
from aitool.model import DEPLOYED_URL, HttpBinding, Tool
from aitool.net.urls import parse_base_url
from aitool.project import Inputs, Project, open_project
from aitool.project.record import DeployedGateway, deployed_gateway
from aitool.schema.remarks import LEFT_OUT, Remark

_SHORTEST_SECRET = 6
_RELATIVE_URL = lazy.regex(r"/(?!/)[^?#{]*")


@dataclass
class Export:
    format: str
    files: dict[str, Any]
    """By file name: text, or data to write as JSON or YAML."""
    methods: dict[str, str]
    """The exported name of each exported method."""
    left_out: dict[str, str]
    """The reason for each method that is not exported."""
    losses: list[Remark]
    """What the exported methods have lost."""
    notes: list[str]
    """What the user still has to do on the platform."""


def export(
    format: str,
    project: str | PathLike[str] = ".",
    *,
    server: str | None = None,
    gateway: str | None = None,
    language: str | None = None,
    methods: Iterable[str] = (),
    tags: Iterable[str] = (),
    read_only: bool | None = None,
    settings: Mapping[str, Any] | None = None,
    target: Target | None = None,
    params: Mapping[str, str] | None = None,
    env: str | None = None,
) -> Export:
    """Export a project, without running its code or opening a connection.

    `server` is the tool's own URL, and `gateway` the URL of `aitool serve`. `target` is where
    calls go when an MCP client starts the server over stdio. Without any of them, a deployed
    gateway is described. `settings` pins arguments, by `NAME` or `METHOD.NAME`.
    """
    format = format_named(format)
    module = module_of(format)
    access = target.access if isinstance(target, Deployed) else None
    opened = open_project(Path(project), Inputs(params or {}, env, as_deployed=True, access=access))
    tool = without_source_secrets(opened.tool(), opened)
    flags = Choice(tuple(methods) or None, tuple(tags) or None, read_only, values=settings or {})
    choice = flags.with_file(tool)
    deployed = deployed_gateway(opened.root, opened.recorded)
    is_remote = server is None and target in (None, Deployed(access))
    if deployed and gateway is None and is_remote and format in (*OVER_HTTP, *OVER_MCP):
        gateway, target = deployed.url, None
        choice = _deployed_choice(tool, flags, choice, deployed)
        flags = flags if format in OVER_MCP else Choice()
    job = Job(tool, list(choice.choose(tool).values()), language=language)
    job.server = _choose_url(format, job, server, gateway, module.TITLE)
    if deployed and job.server.url == deployed.url:
        job.server = job.server._replace(is_deployed=True)
        job.notes.append(
            f"This describes the deployed gateway, {deployed.url}. "
            "`aitool info --show-token` prints its token."
        )
    apply_choice(format, job, flags, choice)
    secrets = {
        name: value
        for name, value in (params or {}).items()
        if opened.parameters.may_be_secret(name)
    }
    if format in OVER_MCP and not job.server.url:
        public = {name: value for name, value in (params or {}).items() if name not in secrets}
        job.serve_arguments[:0] = _serve_arguments(opened, target, public, env, language)
        job.notes += (f"--param {name} is a secret, so it was not written." for name in secrets)
    elif target not in (None, Deployed()):
        raise AitoolError(
            "target options such as --local apply only to an MCP server that the client starts",
            help="pass them to `aitool serve`, or export mcp or spring-ai without a URL",
        )
    marked = {key[:2] for method in job.methods for key in method.model_description.by_language}
    if language and language[:2].lower() not in marked:
        job.notes.append(f"No description is marked as `{language}`, so the default was used.")
    files = module.build(job)
    if any(map(has_key_in_url, job.methods)) and KEY_IN_URL in json.dumps(files):
        job.notes.append(f"A URL contains a key. Put yours where the export says {KEY_IN_URL}.")
    _refuse_secrets(files, secrets)
    if "openapi.json" in files:
        from aitool.export.verifying import verify

        verify(files["openapi.json"])
    return _summary(format, files, job)


def _deployed_choice(tool: Tool, flags: Choice, choice: Choice, gateway: DeployedGateway) -> Choice:
    """Describe what the gateway offers. The flags can only narrow that."""
    if flags.given:
        message = "only the gateway can pin an argument, so --set does not apply to this export"
        raise AitoolError(message, help="pass it to `aitool deploy --gateway`")
    own = replace(choice, methods=flags.methods, tags=flags.tags, read_only=flags.read_only)
    wanted = own.choose(tool)
    if not (methods := tuple(name for name in wanted if name in gateway.methods)):
        message = "the deployed gateway offers none of these methods"
        raise AitoolError(message, help="run `aitool deploy --gateway` with the same choice")
    known = setting_keys(tool)
    return Choice(methods, values={key: None for key in gateway.pinned if key in known})


def _choose_url(
    format: str, job: Job, server: str | None, gateway: str | None, title: str
) -> ServerUrl:
    if server is not None and gateway is not None:
        help = "--server is the tool's own URL, and --gateway is the URL of `aitool serve`"
        raise AitoolError("pass either --server or --gateway, not both", help=help)
    if gateway is not None:
        return gateway_url(gateway, "--gateway")
    if format in OVER_MCP and server is not None:
        return server_as_gateway(server, "a function's own URL is not an MCP server")
    if format not in OVER_HTTP:
        return ServerUrl()
    chosen = choose_server(job.methods, server, title)
    if chosen.is_gateway:
        job.notes.append(
            f"A tool of spec 1 has no HTTP interface, so the export describes the gateway: "
            f"run `aitool serve` at {chosen.url}."
        )
        return chosen
    if not (job.methods or chosen.url or format == "openapi"):
        help = "add an operation, or pass --server for an empty export"
        raise AitoolError(f"{job.tool.name} has no methods and no server URL", help=help)
    for binding in (m.binding for m in job.methods if isinstance(m.binding, HttpBinding)):
        if not chosen.base_url(binding):
            _without_server(format, binding, job)
    return chosen


def _without_server(format: str, binding: HttpBinding, job: Job) -> None:
    if binding.function or any(DEPLOYED_URL in url for url in binding.servers):
        raise AitoolError(
            f"the URL of {job.tool.name} is unknown until it is deployed",
            help="pass the trigger's URL, which `aitool deploy` prints, as --server",
        )
    problem = f"{binding.verb} {binding.path} has no valid, absolute server URL without secrets"
    if format != "openapi" or not all(map(_RELATIVE_URL.fullmatch, binding.servers)):
        raise AitoolError(problem, help="pass the service's URL as --server")
    job.notes.append("The source has no absolute server URL. Pass --server to set one.")


def _serve_arguments(
    project: Project,
    target: Target | None,
    params: Mapping[str, str],
    env: str | None,
    language: str | None,
) -> list[str]:
    start = project.files.description or project.files.deployment or project.root
    is_default = start.name in ("s.yaml", "s.yml") or start == project.root
    arguments = ["-C", os.path.abspath(project.root if is_default else start)]
    arguments += ["--env="] if env == "" else []
    options = {"env": env, "language": language}
    if isinstance(target, Local):
        arguments.append("--local")
    elif target:
        options |= asdict(target)
    for name, value in options.items():
        if value:
            is_url = isinstance(target, Url) and name == "url"
            arguments += (f"--{name}", parse_base_url(value, "--url") if is_url else value)
    return arguments + [word for pair in params.items() for word in ("--param", "=".join(pair))]


def _refuse_secrets(files: Mapping[str, Any], secrets: Mapping[str, str]) -> None:
    """Refuse an export that contains a secret parameter, as a template can cause."""
    text = json.dumps(files) if secrets else ""
    for name, value in secrets.items():
        if len(value) >= _SHORTEST_SECRET and json.dumps(value)[1:-1] in text:
            raise AitoolError(
                f"the export would contain the value of the secret parameter `{name}`",
                help="remove its placeholder from the tool's description",
            )


def _summary(format: str, files: dict[str, Any], job: Job) -> Export:
    left_out: dict[str, str] = {}
    losses = []
    for remark in dict.fromkeys(job.remarks.found):
        if remark.remedy == LEFT_OUT:
            left_out.setdefault(remark.method, remark.statement)
        elif remark.is_loss and (remark.method in job.exported or not remark.method):
            losses.append(remark)
    notes = list(dict.fromkeys(job.notes))
    if left_out and not job.server.is_gateway:
        notes.append("The gateway removes most of these limits: run `aitool deploy --gateway`.")
    if not job.exported:
        notes.insert(0, "This export contains no methods.")
    return Export(format, files, job.exported, left_out, losses, notes)
