"""Options that several commands share, and what they turn into."""

import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from aitool.cli import console
from aitool.errors import AitoolError

if TYPE_CHECKING:
    from aitool.invoke.targets import Target
    from aitool.model import Tool
    from aitool.project import Project

ProjectOption = Annotated[
    Path | None,
    Option("-C", "--project", metavar="DIR", help="The project; by default the current one."),
]
ParamOption = Annotated[
    list[str] | None,
    Option("--param", metavar="NAME=VALUE", help="Fill a {{ NAME }} of s.yaml. Can be repeated."),
]
EnvOption = Annotated[
    str | None, Option("--env", metavar="NAME", help="An environment of env.yaml, as for `s`.")
]
JsonOption = Annotated[bool, Option("--json", help="Print the result as JSON.")]
LanguageOption = Annotated[
    str | None, Option("--language", metavar="CODE", help="Descriptions in this language: en, zh.")
]
SetOption = Annotated[
    list[str] | None,
    Option(
        "--set", metavar="[METHOD.]NAME=VALUE", help="Set a setting or secret. Can be repeated."
    ),
]

AccessOption = Annotated[
    str | None, Option("-a", "--access", metavar="ALIAS", help="A credential alias of `s`.")
]
EndpointOption = Annotated[
    str | None, Option("--endpoint", metavar="URL", help="The FC API endpoint.")
]
SignOption = Annotated[
    bool, Option("--sign", help="Sign requests to --url, if its trigger requires it.")
]
CallTimeoutOption = Annotated[
    float | None,
    Option("--timeout", metavar="SECONDS", help="Default: longer than the function's timeout."),
]
YesOption = Annotated[bool, Option("-y", "--yes", help="Do not ask for confirmation.")]


class OptionGroup:
    """A dataclass of options. A command takes it as one parameter, which `with_groups` expands."""


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each `OptionGroup` parameter as options of `command`.

    A path gets its `~` expanded, which cmd.exe, quotes and `--option=~/x` prevent in the shell.
    """
    groups: dict[str, Any] = {}
    parameters: list[Parameter] = []
    for name, parameter in signature(command).parameters.items():
        kind = parameter.annotation
        if isinstance(kind, type) and issubclass(kind, OptionGroup):
            groups[name] = kind
        parameters += signature(kind).parameters.values() if name in groups else [parameter]

    @wraps(command)
    def run(**values: Any) -> None:
        values = {name: _with_home(value) for name, value in values.items()}
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values)

    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.__signature__ = Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])  # type: ignore[attr-defined]
    return run


def _with_home(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_with_home, value))
    is_in_home = isinstance(value, Path) and value.parts[:1] == ("~",)
    return Path(os.path.expanduser(value)) if is_in_home else value


@dataclass
class ProjectOptions(OptionGroup):
    project: ProjectOption = None
    param: ParamOption = None
    env: EnvOption = None

    def load(self, target: "Target | None" = None) -> "Tool":
        """Load the tool, as it is deployed where `target` points."""
        return self.read(target).tool()

    def read(self, target: "Target | None" = None) -> "Project":
        from aitool.project import Inputs, open_project

        inputs = Inputs(parse_params(self.param), self.env, as_deployed=True)
        if target is not None:
            from aitool.invoke.targets import Deployed

            inputs.runs_elsewhere = not isinstance(target, Deployed)
            inputs.access = target.access if isinstance(target, Deployed) else None
        if inputs.access:
            from aitool.invoke.fc.account import known_account_id

            inputs.account = known_account_id(inputs.access)
        return open_project(self.project or Path(), inputs)


@dataclass
class TargetOptions(OptionGroup):
    local: Annotated[bool, Option("--local", help="Run the tool's code on this machine.")] = False
    url: Annotated[
        str | None, Option("--url", metavar="URL", help="Call a server that already runs the tool.")
    ] = None
    access: AccessOption = None
    region: Annotated[
        str | None, Option(metavar="ID", help="The FC region, instead of s.yaml's.")
    ] = None
    qualifier: Annotated[
        str | None, Option(metavar="NAME", help="A function version or alias.")
    ] = None
    endpoint: EndpointOption = None

    def choose(self) -> "Target":
        from aitool.invoke.targets import Deployed, Local, Url

        deployed = self.access, self.region, self.qualifier, self.endpoint
        given = [f"--{name}" for name, value in vars(self).items() if value not in (None, False)]
        if (self.local or self.url is not None) and len(given) > 1:
            message = f"{given[0]} cannot be combined with {given[1]}"
            raise AitoolError(message, help="they choose different targets; remove one of them")
        if self.local:
            return Local(on_progress=console.show_status)
        return Deployed(*deployed) if self.url is None else Url(self.url)


def parse_params(pairs: list[str] | None) -> dict[str, str]:
    params = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not (name and equals):
            raise AitoolError("--param takes NAME=VALUE", help="as in --param region=cn-beijing")
        params[name] = value
    return params
