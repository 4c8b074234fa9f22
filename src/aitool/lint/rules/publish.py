"""Rules for publish.yaml: its keys, its parameters, and what the registry checks."""

import re
from collections.abc import Iterator
from functools import lru_cache

import jsonschema_rs

from aitool.documents import DocumentError, Node, Span, edits, parse
from aitool.documents.scalars import as_text, plain_value
from aitool.lint.finding import Finding, Severity
from aitool.lint.rule import Package, check, is_older_package, rule
from aitool.lint.schema_errors.bundled import check_against
from aitool.lint.schema_errors.keywords import number_as_text
from aitool.lint.wording import quote
from aitool.project import Project
from aitool.project.parameters import PYTHON_TYPES, SUFFIX
from aitool.project.placeholders import Fill, Rendered, tags
from aitool.schema.messages import value_words
from aitool.spelling import closest, same_letters, suggest

_TYPES = ("string", "boolean", "secret", "integer", "int", "number", "object", "array")


_STATEMENTS = {
    "Disclaimer": "the limits of your liability",
    "PrivacyStatement": "which personal data the tool collects or passes on",
}


@check
def publish_keys(package: Package) -> Iterator[Finding]:
    yield from check_against(package.root, "publish")
    if package.root["Version"].is_date:
        yield number_as_text(package.root["Version"])


@rule("older-package", Severity.WARNING)
def older_package(project: Project) -> Iterator[Finding]:
    """publish.yaml is in the format of Serverless Devs 2, and is not checked.

    Bad:
        # publish.yaml:
        Edition: null
        Type: Application
    Good:
        # publish.yaml:
        Edition: 3.0.0
        Type: AITool
    """
    if project.publish and is_older_package(project.publish.root):
        message = "`Type: Application` belongs to an older edition, which aitool does not check"
        yield Finding(
            project.publish.root["Type"], message, "write Edition: 3.0.0 and Type: Project"
        )


@rule("legal-statement", Severity.WARNING)
def legal_statement(package: Package) -> Iterator[Finding]:
    """An AITool has no Disclaimer or no PrivacyStatement.

    They tell users and agent operators what the tool does with their data.

    Bad:
        # publish.yaml:
        PrivacyStatement: ""
    Good:
        # publish.yaml:
        PrivacyStatement: The tool keeps no personal data.
    """
    root = package.root
    if root["Type"].value != "AITool":
        return
    for key, content in _STATEMENTS.items():
        is_misspelled = not root[key].exists and closest(key, root.mapping)
        if not is_misspelled and (root[key].value in (None, "") or root[key].text.isspace()):
            at = root[key] if root[key].exists else root["Type"]
            yield Finding(at, f"the tool has no {key}", f"write a `{key}` that states {content}")


@rule("registry-refuses", Severity.ERROR)
def registry_refuses(package: Package) -> Iterator[Finding]:
    """`s registry publish` would reject the package.

    It requires `Service`, `Commands` for a component, and a `src/s.yaml` that parses with all its
    {{if}} branches in place. For an AITool, `aitool build --registry` supplies `Service`.

    Bad:
        # publish.yaml:
        Type: Project
        Service: null
    Good:
        # publish.yaml:
        Type: Project
        Service: {函数计算: {Authorities: [AliyunFCFullAccess]}}
    """
    root, files = package.root, package.project.files
    kind = root["Type"]
    if not root["Service"].exists and kind.value in ("Project", "AITool"):
        help = "add `Service: {函数计算: {Authorities: [AliyunFCFullAccess]}}`"
        severity = Severity.NOTE if kind.value == "AITool" else None
        yield Finding(kind, "the registry requires a `Service`", help, level=severity)
    if kind.value == "Component" and not root["Commands"].exists:
        yield Finding(kind, "the component has no `Commands`", "list its commands under `Commands`")
    if kind.value == "Project" and not (files.deployment or package.project.description_paths):
        yield Finding(kind, "the package has no src/s.yaml", "put the project in src/")
    if files.deployment and files.deployment.parent == files.root and kind.value == "AITool":
        yield Finding(kind, "s.yaml is beside publish.yaml", "move it and the code into src/")
    yield from _with_all_branches(package.project)


def _with_all_branches(project: Project) -> Iterator[Finding]:
    if project.deployment is None or project.deployment.document.problems:
        return
    source = project.deployment.document.source
    found = list(tags(source.text))
    if not any(tag.keyword.startswith("else") for tag in found):
        return
    fills = [Fill(Span(*tag.span), "" if tag.keyword else "value") for tag in found]
    try:
        findings = parse(source, Rendered(source.text, fills)).problems
    except DocumentError:
        return
    for finding in findings:
        message = "the registry reads both {{if}} branches, and finds this key twice"
        help = "set the key once, as in `key: {{ condition ? 'a' : 'b' }}`"
        yield Finding(finding.place, message, help, level=Severity.WARNING)


@rule("parameter-conflict", Severity.ERROR)
def parameter_conflict(package: Package) -> Iterator[Finding]:
    """A parameter contradicts itself, or `required` names one that does not exist.

    Without a terminal `s init` checks neither `enum` nor `pattern`, so an invalid default is
    accepted.

    Bad:
        # publish.yaml: Parameters.properties.region
        default: cn-shanghai
        enum: [cn-hangzhou, cn-beijing]
    Good:
        # publish.yaml: Parameters.properties.region
        default: cn-hangzhou
        enum: [cn-hangzhou, cn-beijing]
    """
    if package.root["Type"].value in ("Component", "Plugin"):
        return  # Their Parameters only document props.
    declared = package.project.parameters.declared
    for listed in package.root["Parameters"]["required"]:
        if listed.text and listed.text not in declared:
            meant = closest(listed.text, declared)
            help = f"did you mean `{meant}`?" if meant else "add it to `properties`, or remove it"
            message = f"{quote(listed)} is required, but is not a parameter"
            yield Finding(listed, message, help, level=Severity.WARNING)
    for name, parameter in declared.items():
        yield from _against_type(name, parameter)
        yield from _against_enum(name, parameter)
        yield from _against_pattern(name, parameter)
        default = parameter["default"]
        typo = re.search(r"\$?\{+[^{}]*suffix[^{}]*\}+", default.text, re.IGNORECASE)
        if typo and typo[0] != SUFFIX:
            corrected = default.text.replace(typo[0], SUFFIX)
            fix = edits.replace_value(default, corrected) if same_letters(typo[0], SUFFIX) else None
            yield Finding(default, f"`s init` does not replace `{typo[0]}`", f"write {SUFFIX}", fix)


def _against_type(name: str, parameter: Node) -> Iterator[Finding]:
    kind, default = parameter["type"], parameter["default"]
    if kind.text and not all(part.strip() in _TYPES for part in kind.text.split("|")):
        message = f"{name} has the unknown type {quote(kind)}, so `s init` does not ask for it"
        yield Finding(kind, message, suggest(kind.text, _TYPES), level=Severity.WARNING)
    value = plain_value(default.text) if default.text else default.value
    if value not in (None, "") and type(value) not in PYTHON_TYPES.get(kind.text, (type(value),)):
        message = f"{name} is of type {kind.text}, but its default is {value_words(value)}"
        yield Finding(default, message, "change the default, or the type")


def _against_enum(name: str, parameter: Node) -> Iterator[Finding]:
    default, choices = parameter["default"], [as_text(item.value) for item in parameter["enum"]]
    if choices and default.value not in (None, "") and as_text(default.value) not in choices:
        message = f"the default of {name}, {quote(default)}, is not in its enum"
        yield Finding(default, message, "add it to the enum, or choose a default from it")


@lru_cache(maxsize=64)
def _matcher(pattern: str) -> jsonschema_rs.Validator:
    return jsonschema_rs.Draft7Validator({"pattern": pattern})


def _against_pattern(name: str, parameter: Node) -> Iterator[Finding]:
    # The web console turns the default of a role into an ARN.
    if not (pattern := parameter["pattern"]).text or parameter["x-role"].exists:
        return
    try:
        matcher = _matcher(pattern.text)
    except ValueError:
        message = f"the pattern of {name} does not look like a valid regular expression"
        yield Finding(pattern, message, "check its brackets and escapes", level=Severity.WARNING)
        return
    for value in (parameter["default"], *parameter["enum"]):
        if value.text and not matcher.is_valid(value.text.replace(SUFFIX, "a1b2", 1)):
            message = f"{quote(value)} does not match the pattern of {name}"
            yield Finding(value, message, "change the value, or the pattern")


@rule("default-not-text", Severity.WARNING)
def default_not_text(package: Package) -> Iterator[Finding]:
    """A non-string default becomes the word `undefined` when `s init` runs without prompts.

    That happens in CI, and with `--parameters`. `--fix` puts a number in quotes.

    Bad:
        # publish.yaml: Parameters.properties.seconds
        default: 60
        # s.yaml: resources.demo.props
        description: "Waits {{ seconds }} seconds"
    Good:
        # publish.yaml: Parameters.properties.seconds
        default: "60"
        # s.yaml: resources.demo.props
        description: "Waits {{ seconds }} seconds"
    """
    project = package.project
    if project.parameters.keeps_types:
        return
    printed = {tag.expression for _, tag in project.placeholders if not tag.keyword}
    for name, parameter in project.parameters.declared.items():
        default = parameter["default"]
        if not isinstance(default.value, int | float):
            continue
        if name in printed or (default.value is True and name in project.placeholder_names):
            message = f"without prompts, `s init` loses the non-string default of {name}"
            if isinstance(default.value, bool):
                yield Finding(default, message, "use a string parameter, and compare it with ==")
            else:
                # 3.10 is 3.1 to `s`, and only its author knows which is meant.
                text = as_text(default.value)
                fix = edits.replace_value(default, text) if text == default.place.text else None
                yield Finding(default, message, "put it in quotes", fix)
