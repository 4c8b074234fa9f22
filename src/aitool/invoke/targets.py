"""Where a call goes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from aitool.model import EventBinding, FcFunction, HttpBinding, Method, Tool, Unknown
from aitool.project.environment import environment

if TYPE_CHECKING:
    from aitool.invoke.fc.credentials import CredentialsProvider


@dataclass(frozen=True)
class Deployed:
    """The tool as deployed on Function Compute; for a metadata-only tool, its own servers."""

    access: str | None = None
    region: str | None = None
    qualifier: str | None = None
    endpoint: str | None = None
    credentials: "CredentialsProvider | None" = field(default=None, compare=False, repr=False)
    """Returns the key for each call, in place of the user's settings. It must not block."""


@dataclass(frozen=True)
class Local:
    """The tool's code, in child processes on this machine."""

    debug_port: int | None = None
    """Each function waits for a debugger to attach on this loopback port."""
    debug_prompt: Callable[[str], str | None] | None = field(default=None, repr=False)
    """Gets pdb's prompt, and returns the user's command, or None to quit."""
    on_progress: Callable[[str], None] | None = field(default=None, compare=False, repr=False)
    """Gets the state of a long install, and then empty text when it has ended."""

    @property
    def is_debugging(self) -> bool:
        """If so, a function has one instance and no timeout."""
        return self.debug_port is not None or self.debug_prompt is not None


@dataclass(frozen=True)
class Url:
    """A server that already runs the tool."""

    url: str
    signed: bool = False
    """Sign each request for an HTTP trigger with `authType: function`."""


Target = Deployed | Local | Url


def destination(tool: Tool, method: Method, target: Target) -> list[str | None]:
    """Return the settings that decide where the calls of a method arrive."""
    binding, function = method.binding, method.binding.function
    if isinstance(target, Url):
        return [target.url]
    if function is None:
        return [binding.own_server if isinstance(binding, HttpBinding) else None]
    if isinstance(target, Local):
        return []
    account, region = target.access or tool.access, target.region or function.region
    return [account, region, function.name, target.qualifier, target.endpoint]


class BareFunction(Tool):
    """A tool with one method, named after the function, that takes any object or bytes."""

    def __init__(self, name: str) -> None:
        variables = environment([Path.cwd()])
        props = {"functionName": name, "timeout": Unknown("there is no project")}
        if region := variables.get("ALIBABA_CLOUD_REGION_ID"):
            props["region"] = region
        method = Method(name, EventBinding(FcFunction(name, props)), other_arguments=True)
        super().__init__(name, (method,), Path.cwd(), variables=variables)
