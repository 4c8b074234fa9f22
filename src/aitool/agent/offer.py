"""The chosen methods of one or more projects, under names that do not clash."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from aitool.agent.api_keys import in_words, key_variables
from aitool.agent.choice import Choice, matching, tagged
from aitool.agent.settings import body_with, missing_setting, pinned_by, split_word
from aitool.agent.toolset import AgentTool, Toolset
from aitool.errors import ArgumentError
from aitool.invoke.targets import Target, Url
from aitool.model import Argument, Method, Tool
from aitool.names import model_names
from aitool.net.json_codec import write_json
from aitool.project.config import CONFIG_FILE
from aitool.project.environment import Variables

MAX_TOOLS = 128
"""Many model APIs and MCP clients refuse a longer list."""
_MAX_BYTES = 100_000
_LISTED_TAGS = 10


class Offer:
    """What chat and serve give to a model, as `tools`. `options` are those of `Toolset`."""

    def __init__(
        self,
        projects: Sequence[Tool],
        target: Target | None = None,
        choice: Choice | None = None,
        **options: Any,
    ) -> None:
        self.projects = projects
        names = _names(projects)
        self.toolsets: list[Toolset] = []
        self.tools: dict[str, AgentTool] = {}
        refusals = []
        has_code = any(project.has_code for project in projects)
        for project, named, own in zip(
            projects, names, _shares(choice or Choice(), projects, names), strict=True
        ):
            # An imported API beside code is called at its own server, wherever the code runs.
            is_imported = has_code and not (project.has_code or isinstance(target, Url))
            try:
                toolset = Toolset(project, None if is_imported else target, choice=own, **options)
            except ArgumentError as error:
                if error.code != "none-read-only":
                    raise
                refusals.append(error)
                continue
            self.toolsets.append(toolset)
            offered = {method.name: name for name, method in named.items()}
            self.tools |= {offered[tool.declared.name]: tool for tool in toolset.tools.values()}
        if refusals and not self.tools:
            raise refusals[0]
        _check_variables(self.toolsets)

    def size_warning(self) -> str:
        """Say how large the list of tools is, if it is too large for a model."""
        tools = self.tools
        listed = [[name, tool.description, tool.parameters] for name, tool in tools.items()]
        size = len(write_json(listed).encode(errors="replace"))
        if len(tools) <= MAX_TOOLS and size <= _MAX_BYTES:
            return ""
        return (
            f"the list of {len(tools):,} tools is {size // 1000:,} KB, about {size // 4000:,},000 "
            f"tokens in each request, which is too large for many models; "
            f"{narrowing_advice(tool.declared for tool in tools.values())}"
        )

    def missing_secrets(self) -> list[str]:
        """Name each setting or key without which calls will fail."""
        found = []
        for toolset in self.toolsets:
            methods = [tool.declared for tool in toolset.tools.values()]
            first: dict[str, tuple[Method, Argument]] = {}
            for method in methods:
                for argument in toolset.presets.missing(method):
                    first.setdefault(toolset.presets.variable(method, argument), (method, argument))
            for variable, (method, argument) in first.items():
                found.append(str(missing_setting(method, argument, variable)))
            for need in key_variables(methods, toolset.target):
                if not any(all(os.environ.get(v, "").strip() for v in names) for names in need):
                    found.append(
                        f"the API of {toolset.project.name} needs a key that is missing "
                        f"(set {in_words(need)} in the environment, and start again)"
                    )
        return found

    def close(self) -> None:
        for toolset in self.toolsets:
            toolset.close()


def narrowing_advice(methods: Iterable[Method]) -> str:
    tags = Counter(tag for method in methods for tag in method.tags).most_common(_LISTED_TAGS)
    by_tag = f", --tag ({', '.join(f'{tag}: {count}' for tag, count in tags)})" if tags else ""
    return f"choose fewer with --method{by_tag} or --read-only, or with `offer` in {CONFIG_FILE}"


def _names(projects: Sequence[Tool]) -> list[dict[str, Method]]:
    """Name each project's methods. A name that several use gets the project as a prefix."""
    pairs = [(project, method) for project in projects for method in project.methods]
    uses = Counter(method.name for _, method in pairs)
    names = model_names(
        replace(method, name=f"{project.name}_{method.name}") if uses[method.name] > 1 else method
        for project, method in pairs
    )
    if len(names) < len(pairs):
        raise ArgumentError(
            "two projects have the same name and a method in common",
            help="leave one out, or rename it",
        )
    in_order = iter(names)
    return [{next(in_order): method for method in project.methods} for project in projects]


def _shares(
    choice: Choice, projects: Sequence[Tool], names: list[dict[str, Method]]
) -> list[Choice]:
    """Split a choice among the projects. A pattern or a tag has to match in only one of them."""
    if len(projects) < 2:
        return [choice] * len(projects)
    everything = {name: method for named in names for name, method in named.items()}
    chosen = matching(everything, choice.methods or (), "--method")
    together = " and ".join(project.name for project in projects)
    tagged(replace(projects[0], name=together, methods=(*everything.values(),)), choice.tags or ())
    shares = []
    for project, named in zip(projects, names, strict=True):
        share = replace(
            choice,
            settings=tuple(
                word for word in choice.settings if _owner(split_word(word)[0], projects) is project
            ),
            values={k: v for k, v in choice.values.items() if _owner(k, projects) is project},
        )
        if choice.methods is not None or choice.tags is not None:
            own_tags = {tag for method in project.methods for tag in method.tags}
            methods = tuple(method.name for name, method in named.items() if name in chosen)
            tags = tuple(tag for tag in choice.tags or () if tag in own_tags)
            share = replace(share, methods=methods, tags=tags)
        shares.append(share)
    return shares


def _owner(key: str, projects: Sequence[Tool]) -> Tool:
    """Find the one project that a setting is for, so that no other project gets its secret."""
    owners = [p for p in projects if any(pinned_by(m, key) or body_with(m, key) for m in p.methods)]
    if len(owners) > 1:
        raise ArgumentError(
            f"cannot set `{key}`: both {owners[0].name} and {owners[1].name} have it",
            help="write METHOD.NAME=VALUE, or set it in each project's .aitool.yaml",
        )
    return (owners or projects)[0]


def _check_variables(toolsets: Sequence[Toolset]) -> None:
    """Refuse to give one variable's value to two projects, unless each has it in its own .env."""
    users: dict[tuple[str, str], Tool] = {}
    for toolset in toolsets:
        project = toolset.project
        for name, text in toolset.presets.variables.items():
            other = users.setdefault((name, text), project)
            if other is not project and not (_is_own(name, other) and _is_own(name, project)):
                raise ArgumentError(
                    f"both {other.name} and {project.name} would get the value of {name}",
                    help="pass --set METHOD.NAME, which reads AITOOL_SET_METHOD_NAME; "
                    "or, for projects with code, move it to each one's own .env",
                )


def _is_own(name: str, project: Tool) -> bool:
    is_foreign = isinstance(project.variables, Variables) and name in project.variables.foreign
    return not (is_foreign or name in os.environ)
