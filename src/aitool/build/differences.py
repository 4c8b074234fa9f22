"""How a deployed function differs from s.yaml. Settings are named, and no value is shown."""

from collections.abc import Callable, Iterator
from typing import Any

from aitool.build.cloud import LiveFunction
from aitool.build.stamp import without_stamp
from aitool.documents.scalars import as_text
from aitool.project.settings import Setting
from aitool.project.triggers import json_object

VARIABLES = "environmentVariables"
# What fc3 sends for a prop that is left out.
_DEFAULTS = {"description": "", "internetAccess": True, "memorySize": 512, "timeout": 3}
_COMPARED = ("runtime", "handler", "cpu", "diskSize", "instanceConcurrency", *_DEFAULTS)
_NESTED = ("customRuntimeConfig", "logConfig", "vpcConfig", "nasConfig", "ossMountConfig")
# fc3 empties these if they are left out. Each has a field that shows whether it is in use.
_EMPTIED = {
    "vpcConfig": "vpcId",
    "nasConfig": "mountPoints",
    "ossMountConfig": "mountPoints",
    "tracingConfig": "type",
}


def essential_differences(
    props: Setting, live: LiveFunction, is_known: Callable[[Setting], bool]
) -> Iterator[str]:
    """Compare what Function Compute stores exactly as it is sent, so a deploy can be checked."""
    config = {**live.config, "description": without_stamp(live.config.get("description") or "")}
    for key in _COMPARED:
        wanted = props[key].value if props[key].is_set else _DEFAULTS.get(key)
        if is_known(props[key]) and not _agrees(wanted, config.get(key, wanted)):
            yield key
    if not props[VARIABLES].is_known:
        return
    deployed = json_object(config.get(VARIABLES))
    for name, setting in props[VARIABLES].items():
        if name not in deployed and setting.value != "":
            yield f"{VARIABLES}.{name} (added)"
        elif is_known(setting) and as_text(setting.value) != deployed.get(name, ""):
            yield f"{VARIABLES}.{name}"
    yield from (f"{VARIABLES}.{n} (removed)" for n in deployed if not props[VARIABLES][n].is_set)
    names = [json_object(trigger).get("triggerName") for trigger in live.triggers]
    for trigger in props["triggers"]:
        if (name := trigger["triggerName"].text) and name not in names:
            yield f"trigger {name} (added)"


def differences(
    props: Setting, live: LiveFunction, is_known: Callable[[Setting], bool]
) -> Iterator[str]:
    """List what a deploy would change, also where the change was made in the console."""
    yield from essential_differences(props, live, is_known)
    for key in _NESTED:
        if props[key].children and not _contains(props[key], live.config.get(key), is_known):
            yield key
    for key, field in _EMPTIED.items():
        is_implied = key == "vpcConfig" and props["nasConfig"].text  # `auto` also sets up a VPC.
        if json_object(live.config.get(key)).get(field) and not (props[key].is_set or is_implied):
            yield f"{key} (removed)"
    if live.config.get("role") and not (props["role"].is_set or props["ossMountConfig"].is_set):
        yield "role (removed)"
    layers = [json_object(layer).get("arn") for layer in live.config.get("layers") or ()]
    if not (_contains(props["layers"], layers, is_known) if props["layers"].is_set else not layers):
        yield "layers"
    deployed = {json_object(t).get("triggerName"): json_object(t) for t in live.triggers}
    for trigger in props["triggers"]:
        if other := deployed.get(name := trigger["triggerName"].text):
            config = json_object(other.get("triggerConfig"))
            if not _contains(trigger["triggerConfig"], config, is_known):
                yield f"trigger {name}"


def extra_triggers(props: Setting, live: LiveFunction) -> list[str]:
    """Name the triggers that s.yaml does not have. No deploy deletes them."""
    names = [trigger["triggerName"] for trigger in props["triggers"]]
    if not all(setting.is_known for setting in (props["triggers"], *names)):
        return []
    deployed = {str(json_object(trigger).get("triggerName")) for trigger in live.triggers}
    return sorted(deployed - {as_text(name.value) for name in names})


def _contains(wanted: Setting, deployed: Any, is_known: Callable[[Setting], bool]) -> bool:
    """Whether all of `wanted` is deployed. The service adds defaults of its own."""
    if isinstance(wanted.children, dict):
        fields = json_object(deployed)
        return all(_contains(child, fields.get(key), is_known) for key, child in wanted.items())
    if isinstance(wanted.children, list):
        items = deployed if isinstance(deployed, list) else []
        pairs = zip(wanted, items, strict=False)
        return len(items) == len(wanted.children) and all(_contains(*p, is_known) for p in pairs)
    is_chosen_later = wanted.text.lower() == "auto" or not is_known(wanted)
    return is_chosen_later or _agrees(wanted.value, deployed)


def _agrees(wanted: Any, deployed: Any) -> bool:
    if wanted is None or not (wanted or deployed):
        return True
    if isinstance(wanted, float) and isinstance(deployed, int | float):
        return abs(wanted - deployed) < 1e-4  # The service stores 32-bit numbers.
    return deployed is not None and as_text(wanted) == as_text(deployed)
