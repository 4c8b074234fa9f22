"""`aitool init`: create a project."""

import os
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, prompt

from aitool.cli import console
from aitool.cli.options import JsonOption
from aitool.cli.progress import Activity
from aitool.errors import AitoolError
from aitool.files import shown


class Spec(StrEnum):
    ONE = "1"
    TWO = "2"


class Runtime(StrEnum):
    PYTHON = "python"
    NODEJS = "nodejs"


YesOption = Annotated[bool, Option("-y", "--yes", help="Use the defaults, and do not prompt.")]

_SPECS = "1: a function for each method; 2: one web server, described in OpenAPI"


def command(
    folder: Annotated[
        Path | None, Argument(metavar="DIR", help="Where to create it.", show_default=False)
    ] = None,
    spec: Annotated[Spec | None, Option("--spec", help=f"{_SPECS}. Default: 1.")] = None,
    runtime: Annotated[
        Runtime | None, Option("--runtime", help="The language. Default: python.")
    ] = None,
    name: Annotated[
        str | None, Option("--name", metavar="TEXT", help="Default: the folder's name.")
    ] = None,
    description: Annotated[
        str | None, Option("--description", metavar="TEXT", help="What the tool is for.")
    ] = None,
    author: Annotated[
        str | None, Option("--author", metavar="TEXT", help="Shown in LICENSE and the registry.")
    ] = None,
    from_openapi: Annotated[
        Path | None,
        Option("--from-openapi", metavar="FILE", help="Import an existing API, with no code."),
    ] = None,
    from_app: Annotated[
        str | None,
        Option(
            "--from-app",
            metavar="PATH",
            help="Copy a web application: its folder, file or FILE:VARIABLE. Unless it writes "
            "its own OpenAPI, as FastAPI does, add --from-openapi.",
        ),
    ] = None,
    operation: Annotated[
        list[str] | None,
        Option("--operation", metavar="ID", help="Import only this operation. Repeatable."),
    ] = None,
    tag: Annotated[
        list[str] | None,
        Option("--tag", metavar="TAG", help="Import only operations with this tag. Repeatable."),
    ] = None,
    server: Annotated[
        str | None, Option("--server", metavar="URL", help="The base URL of the imported API.")
    ] = None,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Create a tool with one working method."""
    interactive = console.is_interactive() and not yes
    if from_app is not None and (spec is Spec.ONE or runtime or server):
        raise AitoolError(
            "--from-app creates a spec-2 tool that runs the application itself",
            help="remove --spec, --runtime and --server",
        )
    if from_openapi and from_app is None and (spec is Spec.ONE or runtime or author):
        raise AitoolError(
            "--from-openapi creates a spec-2 tool with no code",
            help="remove --spec, --runtime and --author",
        )
    if not from_openapi and from_app is None and (operation or tag or server):
        raise AitoolError(
            "--operation, --tag and --server need an OpenAPI file",
            help="add --from-openapi FILE",
        )
    if folder is None and not interactive:
        raise AitoolError("missing argument DIR", help="give a folder, as in `aitool init my-tool`")
    folder = folder or Path(prompt("Folder", default="my-tool", err=True)).expanduser()

    if from_app is not None:
        from aitool.scaffold.adopting import adopt

        with Activity("reading the application") as activity:
            methods, notes = adopt(
                from_app,
                folder,
                name=name,
                description=description,
                author=author,
                openapi=from_openapi,
                operations=operation or (),
                tags=tag or (),
                log=activity.above(console.note),
            )
        for note in notes:
            console.warn(note)
        _report(folder, methods, "aitool list", as_json)
        return

    if from_openapi:
        from aitool.scaffold.importing import import_openapi

        imported = import_openapi(
            from_openapi,
            folder,
            name=name,
            description=description,
            operations=operation or (),
            tags=tag or (),
            server=server,
        )
        for note in imported.notes:
            console.warn(note)
        _report(folder, imported.methods, "aitool list", as_json)
        return

    from aitool.scaffold.package import DESCRIPTION, create

    create(
        folder,
        spec=int(spec or _ask(interactive, f"Spec ({_SPECS})", Spec.ONE, list(Spec))),
        runtime=runtime
        or _ask(interactive, "Runtime (python or nodejs)", Runtime.PYTHON, list(Runtime)),
        name=_ask(interactive, "Name", Path(os.path.abspath(folder)).name)
        if name is None
        else name,
        description=_ask(interactive, "Description", DESCRIPTION)
        if description is None
        else description,
        author=author,
    )
    _report(folder, ["echo"], "aitool invoke echo text=hello --local", as_json)


def _ask(interactive: bool, question: str, default: str, choices: Sequence[str] = ()) -> str:
    while interactive:
        answer: str = prompt(question, default=str(default), err=True).strip()
        if not choices or answer in choices:
            return answer
        console.note(f"Answer {' or '.join(choices)}.")
    return default


def _report(folder: Path, methods: list[str], first_try: str, as_json: bool) -> None:
    path = shown(folder)
    if as_json:
        console.out_json({"path": path, "methods": methods})
        return
    what = f"the method {methods[0]}" if len(methods) == 1 else f"{len(methods)} methods"
    console.out(f"Created {'a tool in this folder' if path == '.' else path} with {what}.")
    steps = [f"cd {_quoted(path)}"] if path != "." else []
    console.note("\n  ".join(["Next:", *steps, "aitool validate", first_try]), "dim")


def _quoted(path: str) -> str:
    word = console.shell_word(path)
    return f'"{path}"' if os.name == "nt" and word != path else word  # cmd.exe knows only these.
