"""Prepares a build for one run of `s deploy`, with last_action.cjs as each function's last action.

That plugin gives fc3 what s.yaml cannot: exact secrets, the stamp, and a log configuration to keep.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from aitool.build.stamp import MAX_DESCRIPTION, Stamp
from aitool.build.workspace import write_file
from aitool.documents import DocumentError, read
from aitool.errors import ProjectError
from aitool.project.deployment import Deployment
from aitool.project.environment import default_environment
from aitool.project.settings import is_evaluated
from aitool.project.triggers import json_object

_PLUGIN = Path(__file__).with_name("last_action.cjs")
_HOOK = "pre-deploy"


def check_exact(deployment: Deployment) -> None:
    """Stop if `s` would evaluate a part of a private value, and the plugin cannot prevent it."""
    risky = {n: value for n, value in deployment.variables_read.items() if is_evaluated(value)}
    for name, resource in deployment.resources.items():
        for leaf in deployment.props[name].walk():
            if not (leaf.private and is_evaluated(leaf.text)):
                continue
            is_restored = any(value in leaf.text or leaf.text in value for value in risky.values())
            if name not in deployment.functions or not is_restored:
                raise DocumentError(
                    "syntax",
                    leaf.node.place,
                    "the value contains ${ or <%, which `s` would evaluate",
                    "in the props of an fc3 function, ${env('NAME')} keeps such a value exact; "
                    "anywhere else, encode it as base64",
                )
        for leaf in (*resource["actions"].walk(), *deployment.settings["actions"].walk()):
            for variable in (n for n, value in risky.items() if value in leaf.text):
                raise ProjectError(
                    f"{variable} contains ${{ or <%, which `s` would evaluate in an action",
                    help="give the action the value in another variable, which it reads as $NAME",
                )


def plugin_environment(deployment: Deployment, functions: Mapping[str, Any]) -> dict[str, str]:
    """Return the plugin's settings, and the variables that `s` would evaluate, in escaped form."""
    escapes = {start: f"aitool{os.urandom(8).hex()}" for start in ("${", "<%")}
    escaped = {
        name: value.replace("${", escapes["${"]).replace("<%", escapes["<%"])
        for name, value in deployment.variables_read.items()
    }
    return escaped | _plugin_settings(escapes, functions)


def exact_props(
    resource: str, props: Mapping[str, Any], stamp: Stamp
) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the actions and the variables that give fc3 props which no file contains."""
    functions = {resource: {"stamp": str(stamp), "exactProps": props}}
    return {_HOOK: [{"plugin": str(_PLUGIN)}]}, _plugin_settings({}, functions)


def _plugin_settings(escapes: Mapping[str, str], functions: Mapping[str, Any]) -> dict[str, str]:
    settings = {"escapes": escapes, "functions": functions, "maxDescription": MAX_DESCRIPTION}
    return {"AITOOL_LAST_ACTION": json.dumps(settings)}


@contextmanager
def with_last_action(
    deployment: Deployment, build: Path, resources: list[str], skip_actions: bool
) -> Iterator[None]:
    """Add the action to the built s.yaml until the block ends.

    `s` would skip it too with --skip-actions, so the other actions are emptied instead.
    """
    path = build / deployment.document.path.name
    original, own = path.read_bytes().decode("utf-8"), _data(path)
    base_path = build / own["extend"] if isinstance(own.get("extend"), str) else None
    base = _data(base_path) if base_path and base_path.is_file() else {}
    base_resources = json_object(base.get("resources"))
    own["resources"] = json_object(own.get("resources"))
    has_default = default_environment(deployment.written["name"].text, deployment.variables)
    if has_default and not (deployment.environment_name or base_path):
        # `s` has no flag for no environment. It skips its default if the file is missing.
        own["env"] = "no-environment.yaml"
    if skip_actions:
        own["actions"] = {hook: [] for hook in _actions(base) | _actions(own)}
    for name in dict(deployment.resources.items()) if skip_actions else resources:
        inherited = json_object(base_resources.get(name))
        resource = {"component": inherited.get("component")} | json_object(
            own["resources"].get(name)
        )
        actions = _actions(resource)
        if skip_actions:
            actions = {hook: [] for hook in _actions(inherited) | actions}
        if name in resources:
            # The list of s.yaml replaces that of its base file, and hooks run in their order.
            steps = actions.pop(_HOOK, _actions(inherited).get(_HOOK)) or []
            actions[_HOOK] = [*steps, {"plugin": str(_PLUGIN)}]
        own["resources"][name] = resource | {"actions": actions}
    try:
        write_file(path, json.dumps(own, indent=1, default=str), like=deployment.document.path)
        yield
    finally:
        write_file(path, original, like=deployment.document.path)


def _data(path: Path) -> dict[str, Any]:
    return dict(json_object(read(path).data))


def _actions(owner: Mapping[str, Any]) -> dict[str, Any]:
    return dict(json_object(owner.get("actions")))
