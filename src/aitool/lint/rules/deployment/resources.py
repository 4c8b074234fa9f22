"""Rules for s.yaml as a whole: its edition, resources, base file, templates and variables."""

import os
import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from aitool import lazy
from aitool.documents import edits
from aitool.lint.finding import Finding, Severity
from aitool.lint.rule import DeploymentFile, check, declare, is_current, rule
from aitool.lint.rules.fields import UNKNOWN_KEY
from aitool.lint.rules.files import as_finding
from aitool.lint.schema_errors.bundled import bundled_schema, check_against
from aitool.lint.schema_errors.keywords import number_as_text
from aitool.lint.wording import quote
from aitool.project import Project
from aitool.project.s_commands import S_COMMANDS
from aitool.project.variables import place_of
from aitool.spelling import closest, is_slip, suggest

_OLDER_COMPONENTS = {
    *("fc", "fc-api", "fc-domain", "fc-deploy", "fc-layer", "domain", "oss", "cdn", "nas"),
    *("website", "ram", "sls", "vpc"),
}
_OUTPUT = lazy.regex(r"\$\{\s*resources\.([^.{}]+)\.(?:output|info)\.[^{}]*\}")
_ALMOST_A_VARIABLE = lazy.regex(
    r"(?:(?<![${])\{|\$\(?)(?:vars\.|this\.(?:name|props)|resources\.|env\(|config\()"
    r"|\$\{(?:vars|this|resources|env|config)\b[^}]{0,200}$"
)

declare(
    "unresolved-variable",
    Severity.ERROR,
    """`s` cannot resolve a ${...}, and stops.

    A path cannot have brackets, operators or a trailing space. `this` and `resources` exist only
    inside a resource. A shell variable is written $NAME or ${env('NAME')}.

    Bad:
        # s.yaml: resources.demo.props
        region: ${vars.regoin}
    Good:
        # s.yaml: resources.demo.props
        region: ${vars.region}
    """,
)
declare(
    "unset-variable",
    Severity.NOTE,
    """`env()` names a variable that is not set here, so its uses were not checked.

    If it is unset or empty, every `s` command fails.

    Bad:
        # s.yaml: resources.demo.props
        description: ${env('DEMO_NOTE')}
    Good:
        # s.yaml: resources.demo.props
        description: ${env('DEMO_NOTE', 'A demo')}
    """,
)
CYCLE = declare(
    "variable-cycle",
    Severity.ERROR,
    """Variables, or the outputs of resources, depend on each other in a cycle.

    Bad:
        # s.yaml: vars
        first: ${vars.second}
        second: ${vars.first}
    Good:
        # s.yaml: vars
        first: ${vars.second}
        second: hello
    """,
)


@rule("edition", Severity.ERROR)
def edition(project: Project) -> Iterator[Finding]:
    """`edition` is not exactly 3.0.0, so `s` does not read the file correctly.

    `s verify` passes such a file. A file with `services` belongs to Serverless Devs 2: it gets a
    warning, and is not checked further.

    Bad:
        # s.yaml:
        edition: 3.0
    Good:
        # s.yaml:
        edition: 3.0.0
    """
    if not (deployment := project.deployment):
        return
    settings, root = deployment.settings, deployment.document.root
    found = settings["edition"]
    if not is_current(deployment):
        message = (
            "this file is for an older edition of Serverless Devs, which aitool does not check"
        )
        help = "convert it with `s cli fc3 s2tos3`"
        yield Finding(found.node, message, help, level=Severity.WARNING)
    elif not found.node.exists:
        if not any(is_slip(key, "edition") for key in root.mapping):
            yield Finding(root, "the file has no `edition`", "add `edition: 3.0.0` at the top")
    elif found.is_known and found.value != "3.0.0":
        fix = edits.replace_value(found.node, "3.0.0") if settings["resources"].is_set else None
        yield Finding(found, "`edition` must be exactly 3.0.0", "write `edition: 3.0.0`", fix)


@check
def top_level_keys(file: DeploymentFile) -> Iterator[Finding]:
    settings = file.deployment.settings
    if settings.is_set:
        top_level = {setting.node.key_place for _, setting in settings.items()}
        for finding in check_against(settings, "s", "file"):
            if _is_property(finding) and finding.at not in top_level:
                finding = finding._replace(help="indent it under `props`", level=Severity.ERROR)
            yield finding
    yield from map(as_finding, file.deployment.problems)
    for props in file.deployment.props.values():
        yield from (number_as_text(s) for s in props.walk() if s.text and s.origin.is_date)


def _is_property(finding: Finding) -> bool:
    """Whether the finding is about an unknown key that would be valid under `props`."""
    props = bundled_schema("s")["definitions"]["fc3"]["properties"]
    return finding.rule == UNKNOWN_KEY and not finding.fix and finding.place.text in props


@rule("not-a-variable", Severity.WARNING)
def not_a_variable(file: DeploymentFile) -> Iterator[Finding]:
    """Text looks like a variable, but nothing will expand it.

    Function Compute does not expand $PATH in `environmentVariables` either.

    Bad:
        # s.yaml: resources.demo.props
        description: Runs in {vars.region}
    Good:
        # s.yaml: resources.demo.props
        description: Runs in ${vars.region}
    """
    for node in file.deployment.document.root.walk():
        if typo := _ALMOST_A_VARIABLE.search(node.text):
            help = "write it as ${...}, with the dollar sign and both braces"
            yield Finding(
                place_of(node, typo[0]), "this is not a valid ${...}, so it is not expanded", help
            )
        elif str(node.key).endswith("PATH") and f"${node.key}" in node.text.split(":"):
            help = "write the full value, such as /usr/local/bin:/usr/bin:/bin"
            yield Finding(place_of(node, f"${node.key}"), f"${node.key} is not expanded", help)


@rule("no-resources", Severity.ERROR)
def no_resources(file: DeploymentFile) -> Iterator[Finding]:
    """s.yaml has no `resources`, so `s verify` passes and every real command fails.

    A tool that is metadata only needs no s.yaml.

    Bad:
        # s.yaml
        edition: 3.0.0
        services: {demo: {component: fc3}}
    Good:
        # s.yaml
        edition: 3.0.0
        resources: {demo: {component: fc3}}
    """
    settings = file.deployment.settings
    if settings["resources"].value:
        return
    if (services := settings["services"]).is_set:
        is_converted = all(entry["component"].value == "fc3" for _, entry in services.items())
        fix = edits.rename_key(services.node, "resources") if is_converted else None
        yield Finding(services, "edition 3 has no `services`", "rename it to `resources`", fix)
    elif not any(closest(key, ["resources"]) for key, _ in settings.items() if key != "resources"):
        is_metadata = any(description.api for description in file.project.descriptions)
        help = "add a resource, or delete s.yaml if the tool has no function"
        severity = Severity.NOTE if is_metadata else None
        yield Finding(settings["resources"], "there is nothing to deploy", help, level=severity)


@rule("component", Severity.ERROR)
def component(file: DeploymentFile) -> Iterator[Finding]:
    """A resource's `component` cannot be loaded by `s`, or does not match its props.

    Bad:
        # s.yaml: resources.demo
        component: devsapp/fc3
    Good:
        # s.yaml: resources.demo
        component: fc3
    """
    for _, resource in file.deployment.resources.items():
        setting = resource["component"]
        name = setting.text.partition("@")[0]
        fix = edits.replace_value(setting.node, "fc3") if setting.node.value == name else None
        is_function = all(resource["props"][key].is_set for key in ("functionName", "runtime"))
        if "/" in name and "://" not in name and not os.path.exists(file.deployment.folder / name):
            message = (
                f"{quote(setting)} is not a local path, and a component name cannot have a slash"
            )
            if name.endswith("/fc3") and name[0] not in "./":
                yield Finding(setting, message, "write `fc3`", fix)
            else:
                yield Finding(setting, message, "correct the path, or give only the name")
        elif is_function and name != "fc3" and re.fullmatch(r"(?i)[cf]{2}[-_ ]?v?\d?|f3c", name):
            message = f"these are props of fc3, but the component is {quote(setting)}"
            yield Finding(setting, message, "write `fc3`", fix)


@rule("older-component", Severity.WARNING)
def older_component(file: DeploymentFile) -> Iterator[Finding]:
    """A resource uses a component that was written for an older edition of Serverless Devs.

    Such a component may not load in edition 3, and aitool does not check or call its function.

    Bad:
        # s.yaml: resources.old
        component: fc
        props: {service: {name: shop}, function: {name: api}}
    Good:
        # s.yaml: resources.old
        component: fc3
        props: {region: "${vars.region}", functionName: api}
    """
    for _, resource in file.deployment.resources.items():
        setting = resource["component"]
        name = setting.text.partition("@")[0]
        if name in _OLDER_COMPONENTS and not resource["props"]["functionName"].is_set:
            message = f"the component {quote(setting)} was written for an older edition"
            help = "check that it supports edition 3; for functions and domains, use fc3"
            if name == "fc":
                help = "use fc3; `s cli fc3 s2tos3` converts a file of the older edition"
            yield Finding(setting, message, help)


@rule("command-name", Severity.ERROR)
def command_name(project: Project) -> Iterator[Finding]:
    """A resource has the name of a command of `s` or of fc3, such as `deploy`, `list` or `config`.

    `s NAME deploy` cannot deploy it, and a command of fc3 with that name stops working for the
    whole file. It is a warning for a method of tool-spec.yaml that has no resource yet. An
    operation of a toolset may have any name.

    Bad:
        # s.yaml: resources.info
        component: fc3
        props: {region: "${vars.region}", functionName: info}
    Good:
        # s.yaml: resources.get_info
        component: fc3
        props: {region: "${vars.region}", functionName: info}
    """
    deployment = project.deployment
    resources = dict(deployment.resources.items()) if deployment else {}
    for name in S_COMMANDS.intersection(resources):
        message = f"`{name}` is a command of `s`, so it cannot be the name of a resource"
        help = f"rename the resource, for example to `{name}_tool`; `functionName` can stay"
        yield Finding(resources[name].node.key_place, message, help)
    for description in project.descriptions:
        name = description.name.text
        is_unbound = description.kind == "method" and not description.function
        if is_unbound and name in S_COMMANDS and name not in resources:
            message = f"`{name}` is a command of `s`, so no resource can have this method's name"
            help = "rename the method, or give its resource another name"
            yield Finding(description.name, message, help, level=Severity.WARNING)


@rule("ignored-setting", Severity.ERROR)
def ignored_setting(file: DeploymentFile) -> Iterator[Finding]:
    """`s` silently skips a base file, template or environments file that does not exist.

    `access` inside a resource is skipped too: it does not select the credentials.

    Bad:
        # s.yaml: resources.demo
        extend: {name: shared}
    Good:
        # s.yaml:
        template: {shared: {timeout: 30}}
        # s.yaml: resources.demo
        extend: {name: shared}
    """
    deployment = file.deployment
    written, settings = deployment.written, deployment.settings
    if deployment.base_path and not os.path.isfile(deployment.base_path):
        help = "give a path relative to this file"
        yield Finding(
            written["extend"], f"the base file {quote(written['extend'])} does not exist", help
        )
    if deployment.base_path and written["env"].is_set:
        yield Finding(written["env"], "`env` and `extend` cannot be used together", "remove one")
    elif written["env"].text and not os.path.isfile(deployment.environments_path):
        message = f"the environments file {quote(written['env'])} does not exist"
        help = "create it with `s env init`, or remove `env`"
        yield Finding(written["env"], message, help, level=Severity.WARNING)
    templates = [name for name, _ in settings["template"].items()]
    for _, resource in deployment.resources.items():
        name = resource["extend"]["name"]
        if name.text and name.text not in templates and settings["template"].is_known:
            help = suggest(name.text, templates) if templates else "define it under `template`"
            yield Finding(name, f"there is no template {quote(name)}", help)
        if resource["access"].is_set and resource["access"].value != settings["access"].value:
            message = "`access` here does not select the credentials"
            help = "set it at the top of the file"
            yield Finding(resource["access"].node.key_place, message, help, level=Severity.WARNING)


@rule("unknown-resource", Severity.ERROR)
def unknown_resource(file: DeploymentFile) -> Iterator[Finding]:
    """`flow`, or a ${resources.NAME.output...}, names a resource that does not exist.

    `s verify` passes, and the deployment fails.

    Bad:
        # s.yaml:
        flow: {deploy: [[dem]]}
    Good:
        # s.yaml:
        flow: {deploy: [[demo]]}
    """
    deployment = file.deployment
    needs: dict[str, dict[str, Finding]] = {name: {} for name, _ in deployment.resources.items()}
    for _, groups in deployment.settings["flow"].items():
        for name in (name for group in groups for name in group):
            if name.text and name.text not in needs:
                help = suggest(name.text, needs)
                yield Finding(name, f"there is no resource {quote(name)}", help)
    if not any("${resources." in document.text for document in deployment.documents):
        return
    for node in deployment.document.root.walk():
        for use in _OUTPUT.finditer(node.text):
            place, path = place_of(node, use[0]), node.path
            if use[1] not in needs:
                yield Finding(place, f"there is no resource `{use[1]}`", suggest(use[1], needs))
            elif path[0] == "resources" and path[2:3] == ("props",) and path[1] in needs:
                message = f"{path[1]} has a circular dependency on the output of {use[1]}"
                needs[str(path[1])][use[1]] = Finding(place, message, "break the cycle", rule=CYCLE)
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        first, second = error.args[1][:2]
        yield needs[second][first]


@rule("duplicate-function", Severity.ERROR)
def duplicate_function(file: DeploymentFile) -> Iterator[Finding]:
    """Two resources deploy to the same function, so the later one replaces the earlier.

    Bad:
        # s.yaml: resources.other
        component: fc3
        props: {region: "${vars.region}", functionName: demo}
    Good:
        # s.yaml: resources.other
        component: fc3
        props: {region: "${vars.region}", functionName: other}
    """
    owners: dict[tuple[str | None, str | None], str] = {}
    for resource, function in file.deployment.functions.items():
        owner = owners.setdefault((function.region, function.name), resource)
        if function.name and function.region and owner != resource:
            name = file.deployment.props[resource]["functionName"]
            message = f"{resource} has the same functionName and region as {owner}"
            yield Finding(name.node, message, "give each function a different name")
