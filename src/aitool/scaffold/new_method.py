"""Adds a method to a project: a function in spec 1, or an operation in spec 2."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from aitool.documents import DocumentError, Node, read, read_source
from aitool.documents.writing import block, inline
from aitool.errors import AitoolError
from aitool.files import shown
from aitool.model import FcFunction
from aitool.project import Inputs, Project, open_project
from aitool.project.deployment import SHARED_CODE, Deployment
from aitool.project.description import Description
from aitool.project.discovery import is_source
from aitool.project.runtimes import runtime_of
from aitool.project.s_commands import S_COMMANDS
from aitool.project.settings import Setting
from aitool.scaffold import cases, code
from aitool.scaffold.insertion import Insertions
from aitool.scaffold.names import LONGEST_FUNCTION_NAME, LONGEST_SLUG, shortened, slug
from aitool.scaffold.sketch import Sketch
from aitool.scaffold.templates import SCHEMA_FOLDER, with_schemas
from aitool.scaffold.transaction import Plan, make_changes

_RECENT_RUNTIME = re.compile(r"python3\.\d\d|nodejs(?:1[89]|[2-9]\d)")
_NODE = re.compile(r"\b(?:node|nodejs\d*|npm)\b")
_RESERVED_PATHS = ("invoke", "initialize", "pre-stop", "pre-freeze")


class Added(NamedTuple):
    created: list[Path]
    edited: list[Path]
    notes: list[str]
    """Remaining steps and remarks for the user."""


def add_method(start: Path, method: Sketch, runtime: str | None = None) -> Added:
    """Add the description, the code and the s.yaml entry, or change nothing."""
    project = project_for(start, method.name)
    if toolset := _toolset(project, Path(os.path.abspath(start))):
        plan = plan_operation(project, toolset, method, runtime)
    else:
        plan = plan_function(project, method, runtime)
    make_changes(plan.new, plan.edited)
    return Added(list(plan.new), [source.path for source, _ in plan.edited], plan.notes)


def project_for(start: Path, name: str) -> Project:
    """Open the project. Raises unless it can take a new method of this name."""
    project = open_project(start, Inputs())
    for failure in project.failures:
        raise failure
    if project.descriptions:
        project.tool()  # Raises if a description is of no known form.
    _check_name_is_free(project, name)
    return project


def _toolset(project: Project, start: Path) -> Description | None:
    """Choose the toolset for the method. Returns None if it gets its own function."""
    toolsets = [description for description in project.descriptions if description.api]
    if len(toolsets) == len(project.descriptions) == 1:
        return toolsets[0]
    for toolset in toolsets:
        if start == toolset.document.path:
            return toolset
    enclosing = [toolset for toolset in toolsets if start.is_relative_to(toolset.folder)]
    if len(enclosing) == 1:
        return enclosing[0]
    if toolsets and len(toolsets) == len(project.descriptions):
        raise AitoolError(
            f"the project has {len(toolsets)} toolsets",
            help=f"choose one, as in -C {shown(toolsets[0].document.path)}",
        )
    return None


def _check_name_is_free(project: Project, name: str) -> None:
    for description in project.descriptions:
        # A run that was killed may have left the method's folder without its s.yaml entry.
        is_unfinished = description.folder.name == name and not description.function
        if is_unfinished and description.kind == "method":
            continue
        for method in description.methods():
            # Files are named after methods, and most disks ignore case.
            if method.name.lower() == name.lower():
                raise AitoolError(
                    f"{shown(description.document.path)} already has the method `{method.name}`",
                    help="choose another name, or edit that method",
                )


def plan_function(project: Project, method: Sketch, runtime: str | None) -> Plan:
    """Plan a spec-1 method: its folder, and an s.yaml resource like the existing ones."""
    folder, deployment = project.files.source_folder, project.deployment
    if not (deployment or project.publish):
        raise AitoolError(
            "the project is a single method description, with no s.yaml or publish.yaml",
            help="create a project for several methods with `aitool init DIR`",
        )
    # Without s.yaml to name it, a method is found only in what looks like a source folder.
    if method.name.lower() in (SHARED_CODE, "node_modules") or not (
        deployment or is_source(method.name)
    ):
        raise AitoolError(f"the folder name {method.name} is reserved", help="use another name")
    if deployment and method.name in S_COMMANDS:
        raise AitoolError(
            f"`{method.name}` is a command of `s`, and a resource with that name would break it",
            help=f"choose a more specific name, such as {method.name}_item",
        )
    plan = Plan()
    authors = (d.document.root["identity"]["author"].text for d in project.descriptions)
    author = next(filter(None, authors), project.root.name)
    own = code.description(method, author)
    support: dict[str, str] = {}
    if deployment:
        language = code.LANGUAGES[runtime or _usual_language(deployment)]
        caller = folder / SHARED_CODE / language.shared_module
        converts = code.check_types(method, caller, language)
        own |= code.event_function(method, language, converts)
        support = code.shared_code(language) | code.plugin()
        _check_shared_code(deployment, language)
        for path in code.support_modules(language, SHARED_CODE) if caller.exists() else ():
            del support[path]  # Only our own module uses it.
        insertions = Insertions(deployment.document, project.parameters)
        _add_resource(insertions, deployment, method.name, language, has_entry=converts)
        plan.edited.append(insertions.content())
    else:
        plan.notes.append("this tool has no s.yaml, so only the description was added")
    if (folder / SCHEMA_FOLDER).is_dir():
        linked = with_schemas(own, "")
        own = {path: linked.pop(path) for path in own}
        support |= linked
    _check_folder_is_free(project, method.name, own)
    # Keep existing shared files, because the user may have edited them.
    support = {path: text for path, text in support.items() if not os.path.lexists(folder / path)}
    plan.new = {folder / path: text for path, text in (support | own).items()}
    plan.new |= cases.added_case(project, method) if deployment else {}
    return plan


def _check_folder_is_free(project: Project, name: str, own: dict[str, str]) -> None:
    source = project.files.source_folder
    for entry in source.iterdir() if source.is_dir() else ():
        if entry.name.lower() != name.lower():
            continue
        is_ours = entry.is_dir() and all(f"{name}/{inner}" in own for inner in os.listdir(entry))
        if entry.name != name or not is_ours:
            raise AitoolError(f"{shown(entry)} already exists", help="choose another name")


def _check_shared_code(deployment: Deployment, language: code.Language) -> None:
    path = deployment.folder / SHARED_CODE / language.shared_module
    if path.is_file() and not re.search(r"\banswer\b", read_source(path).text):
        raise AitoolError(
            f"{shown(path)} has no function `answer`, which a new method calls",
            help="rename that file; `aitool add` then writes its own",
        )


def _usual_language(deployment: Deployment) -> str:
    languages = Counter(map(_language_of, deployment.functions.values()))
    return "nodejs" if languages["nodejs"] > languages["python"] else "python"


def _language_of(function: FcFunction) -> str | None:
    started_by = f"{function.runtime} {function.props.get('customRuntimeConfig')}"
    if "python" in started_by:
        return "python"
    has_manifest = function.code and (function.code / "package.json").is_file()
    return "nodejs" if has_manifest or _NODE.search(started_by) else None


def _add_resource(
    insertions: Insertions,
    deployment: Deployment,
    name: str,
    language: code.Language,
    has_entry: bool,
) -> None:
    if (taken := deployment.resources[name]).node.exists:
        cause = f"there is already a resource `{name}`"
        raise DocumentError("syntax", taken.node.key_place, cause, "choose another name")
    runtimes = (function.runtime or "" for function in deployment.functions.values())
    alike = (
        r
        for r in runtimes
        if runtime_of(r).language == language.name and _RECENT_RUNTIME.fullmatch(r)
    )
    function_name = _function_name(deployment, name)
    region, runtime = _region(deployment), next(alike, None)
    entry = code.resource(name, 1, language, function_name, region, runtime, has_entry=has_entry)
    root = deployment.document.root
    insertions.add_entry(root["resources"], entry)
    # `s` runs a command that has a flow on the resources of that flow only.
    others = {key for key, _ in deployment.resources.items()}
    for command, stages in root["flow"].items():
        listed = {step.text for stage in stages for step in stage}
        if listed and ("deploy" in command or listed >= others):
            insertions.add_item(stages, [name])


def _region(deployment: Deployment) -> str:
    written = (_as_written(deployment.props[key]["region"]) for key in deployment.functions)
    fallback = "${vars.region}" if deployment.settings["vars"]["region"].is_set else "cn-hangzhou"
    return next(filter(None, written), fallback)


def _function_name(deployment: Deployment, name: str) -> str:
    """Name the function after an existing one whose name ends in its resource key."""
    has_prefix = deployment.settings["vars"]["prefix"].is_set
    tool = slug(deployment.settings["name"].text or deployment.folder.name)
    quote, prefix = "", "${vars.prefix}-" if has_prefix else f"{tool}-"
    # A prefix that comes from a parameter may become longer.
    length = LONGEST_SLUG + 1
    for key, function in deployment.functions.items():
        written = _as_written(deployment.props[key]["functionName"])
        if match := re.fullmatch(rf"""(['"]?)(|.*[-_}}]){re.escape(key)}\1""", written):
            quote, prefix = match.groups()
            now = len(function.name or "") - len(key)
            length = max(now, length) if "{" in prefix else len(prefix)
            break
    ending = shortened(name, LONGEST_FUNCTION_NAME - length - _suffix_length(deployment))
    written = f"{quote}{prefix}{ending}{quote}" if prefix else inline(ending)
    for key in deployment.functions:
        other = deployment.props[key]["functionName"]
        if _as_written(other).strip("'\"") == written.strip("'\""):
            cause = f"`{key}` has the function name that `{name}` would get"
            raise DocumentError("syntax", other.node.place, cause, "choose another name")
    return written


def _suffix_length(deployment: Deployment) -> int:
    """Return the most characters that an environment appends to a function's name."""
    if not deployment.environments_path.is_file():
        return 0
    return max(
        (
            len(f"-{entry['name'].text}")
            for entry in read(deployment.environments_path).root["environments"]
            if "source.functionName" in entry["overlays"]["components"]["fc3"]["functionName"].text
        ),
        default=0,
    )


def _as_written(setting: Setting) -> str:
    """Return a value's YAML text, if it would mean the same in another resource."""
    text = setting.node.place.text if setting.is_set else ""
    return "" if "\n" in text or "this." in text or text.startswith(("&", "!", "*")) else text


def plan_operation(
    project: Project, toolset: Description, method: Sketch, runtime: str | None
) -> Plan:
    """Plan a spec-2 method: its operation, and its code if the server is a scaffold's."""
    plan = Plan()
    route, function = f"/{method.name}", toolset.function
    if function and method.name in _RESERVED_PATHS:
        raise AitoolError(f"{route} is reserved by Function Compute", help="choose another name")
    language = code.server_language(function.code) if function and function.code else None
    if runtime and language and runtime != language.name:
        raise AitoolError(
            f"the methods of this tool share one {language.name} server",
            help="remove --runtime",
        )
    if function and function.code and language:
        converts = code.check_types(method, function.code / language.command[-1], language)
        path, text = code.web_method(method, language, converts)
        plan.new[function.code / path] = text
        plan.new |= cases.added_case(project, method)
    elif function:
        where = shown(function.code) if function.code else f"`{function.resource}`"
        plan.notes.append(f"only the description was added: serve POST {route} in {where}")
    else:
        plan.notes.append(f"this tool has no code: its API must serve POST {route}")
    if function:
        _allow_post(project, function, plan)

    root = toolset.document.root
    api = root["schema"] if toolset.kind == "toolset" else root
    _check_route_is_free(api["paths"], route)
    insertions = Insertions(toolset.document, project.parameters)
    # Python's `-> dict` promises an object. The Node.js code promises nothing.
    is_nodejs = language is not None and language.name == "nodejs"
    item = method.path_item(swagger=api["swagger"].exists, returns_object=not is_nodejs)
    insertions.add_entry(api["paths"], block({route: item}))
    plan.edited.append(insertions.content())
    return plan


def _check_route_is_free(paths: Node, route: str) -> None:
    if paths[route].exists:
        cause = f"the path {route} is already described"
        raise DocumentError("syntax", paths[route].key_place, cause, "choose another name")
    for node in (paths, paths.parent):
        if node and node["$ref"].exists:
            cause, help = "the paths are in another file", "add the operation there by hand"
            raise DocumentError("syntax", node["$ref"].key_place, cause, help)


def _allow_post(project: Project, function: FcFunction, plan: Plan) -> None:
    assert project.deployment
    for trigger in project.deployment.props[function.resource]["triggers"]:
        verbs = trigger["triggerConfig"]["methods"]
        if trigger["triggerType"].text != "http" or not isinstance(verbs.origin.value, list):
            continue
        if "POST" not in verbs.value:
            insertions = Insertions(verbs.origin.document, project.parameters)
            insertions.add_item(verbs.origin, "POST")
            plan.edited.append(insertions.content())
            plan.notes.append(f"the HTTP trigger of `{function.resource}` now allows POST")
            return
