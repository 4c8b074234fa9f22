"""`aitool build`"""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from aitool.cli import console
from aitool.cli.options import AccessOption, JsonOption, ProjectOptions, parse_params
from aitool.errors import AitoolError
from aitool.files import shown

if TYPE_CHECKING:
    from aitool.build.plan import BuildPlan

IgnoreOption = Annotated[
    list[str] | None,
    Option("--ignore", metavar="RULE", help="Skip a validation rule. Can be repeated."),
]


def command(
    registry: Annotated[
        bool, Option("--registry", help="Build a copy for `s registry publish` instead.")
    ] = False,
    access: AccessOption = None,
    ignore: IgnoreOption = None,
    as_json: JsonOption = False,
    *,
    source: ProjectOptions,
) -> None:
    """Validate the project, then build a copy that is ready for `s deploy`."""
    from aitool.project import Inputs, open_project

    if registry:
        from aitool.build.registry import publishable, require_package

        if source.param or source.env:
            raise AitoolError(
                "--registry leaves the placeholders for `s init` to fill",
                help="remove --param and --env",
            )
        package = open_project(source.project or Path(), Inputs())
        require_package(package)
        _validate(package.root, {}, None, ignore)
        build, next_step = publishable(package), "run `s registry publish` in that folder"
    else:
        from aitool.build.instance import deployable
        from aitool.build.plan import BuildPlan, known_account

        inputs = Inputs(parse_params(source.param), source.env, access=access)
        plan = BuildPlan(source.project or Path(), inputs, known_account)
        check(plan, ignore)
        note_new_suffix(plan)
        with deployable(plan, keep_secrets=True) as build:
            next_step = "`aitool deploy` builds and deploys in one step"
        for name, (variable, _) in plan.project.parameters.secret_variables.items():
            build.warnings.append(f"the secret `{name}` is not in the build: `s` reads ${variable}")
        build.warnings.extend(f"{shown(path)} contains a secret" for path in build.with_secrets)
    for warning in build.warnings:
        console.warn(warning)
    if as_json:
        console.out_json({"path": shown(build.folder), "warnings": build.warnings})
    else:
        console.out(shown(build.folder))
        console.note(f"Next: {next_step}.", "dim")


def check(plan: "BuildPlan", ignore: list[str] | None) -> None:
    """Say which parameters are reused, and stop if the project has errors."""
    from aitool.project.environment import check_values
    from aitool.secrets import masked

    for name, value in plan.reused_params.items():
        setting = name if plan.project.parameters.may_be_secret(name) else f"{name}={masked(value)}"
        console.note(f"Using {setting}, as in the last deployment.")
    env = plan.env if plan.project.files.deployment else None  # Otherwise it is only a name.
    _validate(plan.checked_path, plan.params, "" if plan.names_no_env else env, ignore)
    check_values(plan.deployment.variables)


def note_new_suffix(plan: "BuildPlan") -> None:
    for name in plan.suffixed if plan.has_new_suffix else ():
        console.note(f"Chose {name}={plan.project.parameters.value(name)}.")


def _validate(
    path: Path, params: Mapping[str, str], env: str | None, ignore: list[str] | None
) -> None:
    from aitool.lint import Severity, validate
    from aitool.lint.reporters import text

    report = validate(path, params=params, env=env, ignore=ignore or (), nested=False)
    report.findings = [finding for finding in report.findings if finding.severity != Severity.NOTE]
    if report.findings:
        painted = text.render(report, lambda part, style: console.paint(part, style, sys.stderr))
        print(painted, file=sys.stderr)
    if report.has_errors:
        console.note("Nothing was built.")
        raise Exit(1)
