"""Rules for secrets that would be committed or uploaded."""

import os
from collections.abc import Iterator
from pathlib import Path

from aitool import secrets
from aitool.documents import Document, Node, Source
from aitool.files import shown
from aitool.lint.finding import Finding, Severity
from aitool.lint.rule import rule
from aitool.lint.source.module import text_of
from aitool.lint.wording import is_marked_secret
from aitool.project import Project, discovery
from aitool.project.description import Description
from aitool.project.environment import value_problems
from aitool.project.ignore import shipped_files
from aitool.project.openapi.structure import Parts
from aitool.project.record import WORK_FOLDER

_HIDDEN_FOLDERS = {".git": "the repository's history", WORK_FOLDER: "built files, with parameters"}


@rule("secret-in-yaml", Severity.ERROR)
def secret_in_yaml(project: Project) -> Iterator[Finding]:
    """A key or password is written into a file that gets committed and published.

    It is an error for a key in a well-known format, and a warning if only the name suggests a
    secret. The defaults of arguments and body fields are checked too, also behind a `$ref`.

    Bad:
        # s.yaml: resources.demo.props.environmentVariables
        DB_PASSWORD: h7Kq2mXw9
    Good:
        # s.yaml: resources.demo.props.environmentVariables
        DB_PASSWORD: ${env('DB_PASSWORD')}
    """
    described = {description.document for description in project.descriptions}
    described.update(project.referenced_documents)
    for document in (*project.documents, *project.referenced_documents):
        # Descriptions are large, and their examples are full of fake tokens.
        if document in described:
            yield from (_written(node, is_certain=True) for node in cloud_keys(document))
        else:
            yield from _secrets(document, project)
    for default in secret_defaults(project):
        if not secrets.has_cloud_key(default.text):  # Reported above.
            help = "revoke it, remove the default, and pass the value when the tool is called"
            yield _written(default, is_certain=False)._replace(help=help)


def cloud_keys(document: Document) -> Iterator[Node]:
    """Yield the values that contain a real-looking key of a cloud service."""
    nodes = document.root.walk() if secrets.has_cloud_key(document.text) else ()
    return (node for node in nodes if secrets.has_cloud_key(node.text))


def secret_defaults(project: Project) -> list[Node]:
    """List the real-looking defaults of secret arguments and fields, also those behind a `$ref`."""
    return [node for description in project.descriptions for node in _secret_defaults(description)]


def _secret_defaults(description: Description) -> Iterator[Node]:
    if api := description.api:
        references = api.references
        parameters, schemas = api.parts.by_kind["parameter"], api.parts.by_kind["schema"]
    else:
        references, parameters = description.references, [*description.document.root["parameters"]]
        starts = [(node, "schema") for p in parameters for node in (p, p["input_schema"])]
        schemas = Parts(starts, references).by_kind["schema"]
    defaults = (node.mapping.get("default") for node in (*parameters, *schemas))
    if not any(isinstance(default, str) and secrets.looks_real(default) for default in defaults):
        return  # True of most files, and much quicker than following every field.
    fields = [(p["name"].text, p) for p in parameters]
    fields += (
        f for node in schemas if "properties" in node.mapping for f in node["properties"].items()
    )
    for name, field in fields:
        parts = references.parts(field, ("schema", "input_schema", "allOf", "anyOf", "oneOf"))
        choices = sum(1 for part in parts for key in ("enum", "options") for _ in part[key])
        is_marked = any(map(is_marked_secret, parts))
        for default in (part["default"] for part in parts if "default" in part.mapping):
            is_named = choices < 2 and secrets.is_real_secret(name, default.text)
            if is_named or (is_marked and secrets.looks_real(default.text)):
                yield default


def _secrets(document: Document, project: Project) -> Iterator[Finding]:
    for node in document.root.walk():
        text = str(node.value) if isinstance(node.value, str | int) else ""
        if len(text) < secrets.SHORTEST_REPORTED:
            continue
        default = secrets.secret_default(text) if "env(" in text else None
        text = default or text
        name, is_declared = str(node.key), default is not None
        if name == "default" and node.parent:
            name = str(node.parent.key)
            is_declared |= project.parameters.is_secret(name)
        is_key = secrets.has_real_key(text)
        is_named = secrets.looks_real(text) if is_declared else secrets.is_real_secret(name, text)
        if (is_key or is_named) and "{{" not in node.place.text:
            yield _written(node, is_certain=is_key and "://" not in text)


def _written(node: Node, is_certain: bool) -> Finding:
    return Finding(
        node,
        f"this {'is' if is_certain else 'looks like'} a secret, written into the file",
        "revoke it, and read it at deploy time with ${env('NAME')} in s.yaml",
        level=None if is_certain else Severity.WARNING,
    )


@rule("inexact-value", Severity.ERROR)
def inexact_value(project: Project) -> Iterator[Finding]:
    """A value that s.yaml reads from `.env` would not arrive as it is written.

    `s` cuts an unquoted value at `#`, and expands `$NAME` even inside quotes.

    Bad:
        # src/.env
        DB_PW=Ab3#xY9
        # s.yaml: resources.demo.props.environmentVariables
        DB_PW: ${env('DB_PW')}
    Good:
        # src/.env
        DB_PW='Ab3#xY9'
        # s.yaml: resources.demo.props.environmentVariables
        DB_PW: ${env('DB_PW')}
    """
    for problem in value_problems(project.deployment.variables) if project.deployment else ():
        yield Finding(problem.place, problem.cause, problem.help)


@rule("secret-in-package", Severity.ERROR)
def secret_in_package(project: Project) -> Iterator[Finding]:
    """A `.env`, a private key or `.git` would go into a zip.

    `s` excludes nothing by default, and does not read .gitignore: `s registry publish` reads
    .signore, and `s deploy` the .fcignore in the code folder. Trailing spaces count, and `name/`
    matches only beside the ignore file. It is a warning for a function's own zip, and for `.git`.

    Bad:
        # .env
        KEY=1
        # .signore
        *.log
    Good:
        # .env
        KEY=1
        # .signore
        .env
    """
    for folder in dict.fromkeys(function.code for function in project.functions.values()):
        if folder:
            yield from _uploaded(folder, ".fcignore", "deploy", Severity.WARNING)
    if project.is_package:
        yield from _uploaded(project.root, ".signore", "registry publish", Severity.ERROR)


def _uploaded(
    folder: Path, ignore_name: str, command: str, severity: Severity
) -> Iterator[Finding]:
    for path in shipped_files(folder, ignore_name, skip=_is_dependency_or_output):
        if content := _sensitive(path):
            yield Finding(
                Source(path, "").place(),
                f"`s {command}` would upload {content}",
                f"add a line `{path.name}` to {shown(folder / ignore_name)}",
                level=Severity.WARNING if path.name in _HIDDEN_FOLDERS else severity,
            )


def _is_dependency_or_output(folder_name: str) -> bool:
    return folder_name == "python" or not discovery.is_source(folder_name)


def _sensitive(path: Path) -> str | None:
    name = path.name
    if name in _HIDDEN_FOLDERS:
        return f"{name}, which contains {_HIDDEN_FOLDERS[name]}"
    if secrets.is_secret_file(name) and os.path.isfile(path):
        return f"{name}, a file for secrets"
    if secrets.may_be_key_file(name) and "PRIVATE KEY" in (text_of(path) or ""):
        return f"the private key {name}"
    return None
