"""`aitool serve`"""

import os
import signal
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from aitool.cli import console
from aitool.cli.choice_options import ChoiceOptions, ProjectsOption
from aitool.cli.options import (
    EnvOption,
    LanguageOption,
    ParamOption,
    ProjectOptions,
    TargetOptions,
)
from aitool.errors import AitoolError

if TYPE_CHECKING:
    from aitool.model import Tool

_HOST, _PORT = "127.0.0.1", 8000


def command(
    stdio: Annotated[
        bool, Option("--stdio", help="Serve MCP on standard input and output, without a port.")
    ] = False,
    host: Annotated[
        str,
        Option(
            metavar="ADDRESS",
            help="Where to listen. A non-loopback address needs AITOOL_SERVE_TOKEN.",
        ),
    ] = _HOST,
    port: Annotated[
        int, Option(metavar="NUMBER", min=0, max=65535, help="The port; 0 picks a free one.")
    ] = _PORT,
    public_url: Annotated[
        str | None, Option(metavar="URL", help="The URL that callers use, behind a proxy.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None,
        Option(metavar="URL", help="An origin that browsers may call from. Can be repeated."),
    ] = None,
    max_body: Annotated[
        int, Option(metavar="MB", min=1, max=256, help="The maximum request size.")
    ] = 4,
    timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="The timeout for each call.")
    ] = None,
    max_result: Annotated[
        int,
        Option(metavar="CHARS", min=0, help="Cut longer results for MCP clients; 0 cuts none."),
    ] = 100_000,
    language: LanguageOption = None,
    project: ProjectsOption = None,
    param: ParamOption = None,
    env: EnvOption = None,
    *,
    choice: ChoiceOptions,
    target: TargetOptions,
) -> None:
    """Serve the methods as an OpenAPI service and as an MCP server."""
    if not all(map(find_spec, ("mcp", "starlette", "uvicorn"))):
        from aitool.installation import install_command

        raise AitoolError(
            "`aitool serve` needs the extra `serve`, which is not installed",
            help=install_command("serve"),
        )
    if stdio and ((host, port) != (_HOST, _PORT) or public_url or allow_origin):
        raise AitoolError(
            "--stdio opens no port, so the HTTP options do not apply",
            help="remove --stdio, or remove --host, --port, --public-url and --allow-origin",
        )
    from aitool.serve.startup import starting_up

    with starting_up():
        from aitool.agent.watcher import Watcher
        from aitool.project.record import GATEWAY_TOKEN_VARIABLE
        from aitool.serve.access import Access
        from aitool.serve.service import Service

        chosen = target.choose()
        sources = [ProjectOptions(folder, param, env) for folder in project or [Path()]]
        watcher = Watcher(lambda: [source.read(chosen) for source in sources], console.note)
        service = Service(
            watcher.load(),
            chosen,
            choice=choice.choose(),
            language=language,
            timeout=timeout,
            log=console.note,
            max_result=max_result,
            watcher=watcher if target.local else None,
        )
        problems = *service.offer.missing_secrets(), service.offer.size_warning()
        for problem in filter(None, problems):
            console.warn(problem)
        if stdio:
            from aitool.serve.stdio import serve_stdio
        else:
            token = os.environ.get(GATEWAY_TOKEN_VARIABLE, "").strip() or None
            _check_dotenv(service.offer.projects, GATEWAY_TOKEN_VARIABLE)
            rules = Access(host, port, token, public_url, allow_origin or ())
            from aitool.serve.gateway import Gateway

    if stdio:
        # A client may never read the rest of the output. Local functions exit with this process.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        serve_stdio(service)
        return

    def document() -> dict[str, Any]:
        from aitool.export.gateway import gateway_document

        return gateway_document(service.project, "/", language=language, secured=token is not None)

    def announce(address: str) -> None:
        console.note(f"Serving {service.project.name} at {address} until Ctrl-C", "bold")
        base = rules.public_url or address
        console.note(f"  OpenAPI  {base}/openapi.json\n  MCP      {base}/mcp")

    Gateway(service, rules, max_body * 1024**2, document).serve(announce)


def _check_dotenv(projects: Iterable["Tool"], variable: str) -> None:
    """Refuse to start open when the user has written a token where it is not read."""
    if variable not in os.environ and any(p.variables.get(variable) for p in projects):
        raise AitoolError(
            f"{variable} is in .env, but the server reads its token only from the environment",
            help=f"set {variable} in the shell, or remove it from .env to serve without a token",
        )
