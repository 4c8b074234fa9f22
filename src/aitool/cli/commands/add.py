"""`aitool add`: add a method to a project."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, prompt

from aitool.cli import console
from aitool.cli.commands.init import Runtime, YesOption
from aitool.cli.options import JsonOption, ProjectOption
from aitool.errors import AitoolError
from aitool.files import shown

_FORM = "NAME[:TYPE][=TEXT]"


def command(
    method: Annotated[
        str | None,
        Argument(metavar="METHOD", help="Its name, such as get_weather.", show_default=False),
    ] = None,
    description: Annotated[
        str | None,
        Option(
            "--description", metavar="TEXT", help="What it does, and when a model should use it."
        ),
    ] = None,
    required: Annotated[
        list[str] | None,
        Option(
            "--arg",
            metavar=_FORM,
            help="A required argument. TYPE is string (the default), integer, number, boolean, "
            "date, file, object, choices such as asc|desc, or a list such as string[]. Repeatable.",
        ),
    ] = None,
    optional: Annotated[
        list[str] | None,
        Option("--optional", metavar=_FORM, help="An optional argument. Repeatable."),
    ] = None,
    runtime: Annotated[
        Runtime | None,
        Option("--runtime", help="The language (spec 1). Default: that of the other methods."),
    ] = None,
    project: ProjectOption = None,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Add a method: its description, its code and its s.yaml entry."""
    from aitool.scaffold.new_method import add_method, project_for
    from aitool.scaffold.sketch import sketch

    interactive = console.is_interactive() and not yes
    if method is None and not interactive:
        raise AitoolError(
            "missing argument METHOD", help="give a name, as in `aitool add get_weather`"
        )
    name: str = prompt("Method", err=True).strip() if method is None else method
    if interactive and description is None:
        # Any mistake shows before the user writes a description.
        sketch(name, None, required or (), optional or ())
        project_for(project or Path(), name)
        description = prompt("What it does", default="", show_default=False, err=True) or None
    new = sketch(name, description, required or (), optional or ())
    added = add_method(project or Path(), new, runtime)

    created, edited = ([shown(path) for path in paths] for paths in (added.created, added.edited))
    if as_json:
        console.out_json(
            {"method": name, "created": created, "edited": edited, "notes": added.notes}
        )
        return
    console.out(f"Added {name}.")
    for verb, paths in (("created", created), ("edited ", edited)):
        for path in paths:
            console.out(f"  {verb} {path}")
    for note in added.notes:
        console.warn(note)
