"""`aitool sync`: write descriptions from the code."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from aitool.cli import console
from aitool.cli.options import JsonOption, ProjectOptions, parse_params
from aitool.cli.progress import Activity
from aitool.files import shown

if TYPE_CHECKING:
    from aitool.scaffold.sync.project_sync import Synced


def command(
    source: ProjectOptions,
    methods: Annotated[
        list[str] | None,
        Argument(metavar="[METHOD]...", help="Only these methods.", show_default=False),
    ] = None,
    check: Annotated[
        bool, Option("--check", help="Write nothing, and exit 1 if a description would change.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Write each method's description from its code. This runs the project's code."""
    from aitool.scaffold.sync.project_sync import sync

    path, params = source.project or ".", parse_params(source.param)
    with Activity("loading the code") as activity:
        log = activity.above(console.note)
        found = sync(path, methods or (), params=params, env=source.env, check=check, log=log)
    changed = [synced for synced in found if synced.changes]
    read = [name for synced in found for name in synced.methods]
    skipped = {name: reason for synced in found for name, reason in synced.skipped.items()}
    notes = list(dict.fromkeys(note for synced in found for note in synced.notes))
    if as_json:
        files = [
            {"path": shown(s.document.path), "changes": [c._asdict() for c in s.changes]}
            for s in changed
        ]
        outcome = {"methods": read, "files": files, "written": bool(changed) and not check}
        console.out_json(outcome | {"skipped": skipped, "notes": notes})
    else:
        _print(changed, len(read), skipped, notes, check)
    if check and changed:
        raise Exit(1)


def _print(
    changed: list["Synced"], count: int, skipped: dict[str, str], notes: list[str], check: bool
) -> None:
    from aitool.phrases import first_few

    for synced in changed:
        console.out(f"{'Would update' if check else 'Updated'} {shown(synced.document.path)}")
        for change in synced.changes:
            console.out(f"  {' '.join(str(change).split())}")
    if not changed:
        methods = "1 method matches its" if count == 1 else f"{count} methods match their"
        console.out(f"{methods} code." if count else "No method could be read from code.")
    for reason in dict.fromkeys(skipped.values()):
        names = [name for name in skipped if skipped[name] == reason]
        console.warn(f"skipped {first_few(names)}: {reason}")
    for note in notes:
        console.warn(note)
    if check and changed:
        console.note("Run `aitool sync`, and commit the result.")
