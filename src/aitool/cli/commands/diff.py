"""`aitool diff`"""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from aitool.cli import console
from aitool.cli.options import AccessOption, ProjectOptions, parse_params

if TYPE_CHECKING:
    from aitool.diff.report import ToolChange

_HEADINGS = {
    "breaking": ("Breaking changes:", "red"),
    "harmless": ("Harmless changes:", "green"),
    "description": ("Changed descriptions:", "cyan"),
}
_MOST_REPEATS = 3


class DiffFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    GITHUB = "github"


def command(
    baseline: Annotated[
        str | None,
        Argument(
            metavar="[GIT_REF | PATH]", help="The earlier version; by default the last deployment."
        ),
    ] = None,
    output: Annotated[
        DiffFormat, Option("--format", help="How to print the changes.")
    ] = DiffFormat.TEXT,
    access: AccessOption = None,
    *,
    source: ProjectOptions,
) -> None:
    """Show what changed for callers, and fail if a change can break them."""
    from aitool.diff.baselines import compare
    from aitool.phrases import one_line

    params = parse_params(source.param)
    report = compare(baseline, source.project or ".", params=params, env=source.env, access=access)
    if output is DiffFormat.JSON:
        console.out_json(report.to_json())
    elif output is DiffFormat.GITHUB:
        console.out(report.to_github())
    else:
        for level, (heading, style) in _HEADINGS.items():
            if changes := [change for change in report.changes if change.level == level]:
                console.out(heading, style)
                console.out(change_lines(changes))
        console.out(one_line(report.summary))
    raise Exit(1 if report.breaking else 0)


def change_lines(changes: list["ToolChange"]) -> str:
    """List the changes. One that many methods share, through a schema, gets a single line."""
    from dataclasses import replace

    from aitool.phrases import first_few

    groups: dict[object, list[ToolChange]] = {}
    for change in changes:
        is_field = change.part != "method"
        key = (change.message, change.path, change.line) if is_field else change
        groups.setdefault(key, []).append(change)
    lines: list[str] = []
    for group in groups.values():
        if len(group) > _MOST_REPEATS:
            names = first_few([change.method for change in group], _MOST_REPEATS)
            group = [replace(group[0], method=names)]
        lines += map(change_line, group)
    return "\n".join(lines)


def change_line(change: "ToolChange") -> str:
    from aitool.phrases import one_line

    return one_line(f"  - {change}" + (f" ({change.path}:{change.line})" if change.path else ""))
