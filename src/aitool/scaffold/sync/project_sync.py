"""Finds what the code of a project declares, and updates all its descriptions or none."""

from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial, reduce
from os import PathLike
from pathlib import Path
from typing import Any

from aitool.documents import Document, Node, Source, parse
from aitool.errors import AitoolError, ArgumentError
from aitool.files import shown
from aitool.invoke.local.process import Log
from aitool.model import FcFunction
from aitool.project import Inputs, Project, open_project, placeholders
from aitool.project.description import Description
from aitool.project.function_code import handler_module, served_files
from aitool.project.runtimes import runtime_of
from aitool.scaffold import code
from aitool.scaffold.rewriting import rewritten, same
from aitool.scaffold.sync.changes import Difference, differences, is_handwritten
from aitool.scaffold.sync.defaults import computed_defaults
from aitool.scaffold.sync.method_files import MethodFile
from aitool.scaffold.sync.operations import Application, run_operation, updated_operation
from aitool.scaffold.sync.reading import CodeReader, Declared
from aitool.scaffold.sync.schemas import ConfiguredValues, arguments_schema, result_schema
from aitool.scaffold.transaction import make_changes
from aitool.schema.walk import Schema
from aitool.spelling import suggest

_MAX_READERS = 4


@dataclass
class Synced:
    """The outcome for one description."""

    document: Document
    data: Any
    methods: list[str] = field(default_factory=list)
    """Those that were read from code."""
    skipped: dict[str, str] = field(default_factory=dict)
    """For each other method, the reason."""
    notes: list[str] = field(default_factory=list)
    changes: list[Difference] = field(default_factory=list)


def sync(
    path: str | PathLike[str] = ".",
    methods: Collection[str] = (),
    *,
    params: Mapping[str, str] | None = None,
    env: str | None = None,
    check: bool = False,
    log: Log | None = None,
) -> list[Synced]:
    """Update the descriptions of `methods`, or of all. With `check`, write nothing."""
    project = open_project(Path(path), Inputs(params or {}, env))
    tool = project.tool()
    known = [method.name for method in tool.methods]
    reader = CodeReader(tool.variables, log)
    with ThreadPoolExecutor(_MAX_READERS) as pool:
        try:
            found = list(pool.map(partial(_synced, reader, methods), project.descriptions))
        finally:
            reader.stopped.set()
            pool.shutdown(cancel_futures=True)
    _check_all_were_read(methods, found, known)
    edited = []
    for description, synced in zip(project.descriptions, found, strict=True):
        if description.function and not same(synced.document.data, synced.data):
            edited.append(_edited(project, description.function, synced))
    if edited and not check:
        make_changes({}, edited)
    return found


def _check_all_were_read(methods: Collection[str], found: list[Synced], known: list[str]) -> None:
    for name in methods:
        if any(name in synced.methods for synced in found):
            continue
        for synced in found:
            if name in synced.skipped:
                raise AitoolError(
                    f"cannot sync `{name}`: {synced.skipped[name]}",
                    help="docs/sync.md says what the code must declare; nothing was changed",
                )
        raise ArgumentError(f"the project has no method `{name}`", help=suggest(name, known))


def _edited(project: Project, function: FcFunction, synced: Synced) -> tuple[Source, str]:
    document, secrets = synced.document, ConfiguredValues(function).secrets

    def parse_again(source: Source) -> Document:
        rendering = placeholders.render(source, project.parameters) if document.rendering else None
        return parse(source, rendering)

    text = rewritten(document, synced.data, parse_again, is_handwritten)
    before = set(document.source.text.splitlines())
    if any(secrets.mask_keys(line) != line for line in set(text.splitlines()) - before):
        raise AitoolError(
            f"the code of `{function.resource}` puts a secret into {shown(document.path)}",
            help="remove it from the texts and choices that the code declares; nothing was changed",
        )
    found = differences(document.root, synced.data)
    synced.changes = [change._replace(was=secrets.mask(change.was)) for change in found]
    _note_kept_descriptions(synced)
    return document.source, text


def _note_kept_descriptions(synced: Synced) -> None:
    """Name each operation whose summary changed beside a description that a person wrote."""
    paths = {change.path for change in synced.changes}
    for change in synced.changes:
        *outer, last = change.path
        if last == "summary" and change.was and (*outer, "description") not in paths:
            operation = reduce(lambda node, key: node[key], outer, synced.document.root)
            if operation["description"].text:
                name = operation["operationId"].text or " ".join(outer[-2:])
                synced.notes.append(f"{name}: its summary changed; check its `description`")


def _synced(reader: CodeReader, chosen: Collection[str], description: Description) -> Synced:
    synced = Synced(description.document, description.document.data)
    names = [m.name for m in description.methods() if not chosen or m.name in chosen]
    function = description.function
    if function is None or function.code is None or not function.code.is_dir():
        synced.skipped = dict.fromkeys(names, "it has no folder of code in this project")
    elif description.api is None:
        if names:
            _sync_function(reader, description, function, names[0], synced)
    elif description.api.version == "2.0":
        synced.skipped = dict.fromkeys(names, "it is described in Swagger 2.0, not OpenAPI 3")
    elif language := code.server_language(function.code):
        _sync_server(reader, description, function, language, chosen, synced)
    elif not function.is_web or runtime_of(function.runtime).is_container:
        synced.skipped = dict.fromkeys(names, "its function is not a server that can run locally")
    elif served := reader.application(function):
        application = Application(served, ConfiguredValues(function, computed_defaults(function)))
        resolve = partial(_resolved, description)
        api, synced.methods = application.merged_into(description.api.root.mapping, chosen, resolve)
        synced.notes += application.notes
        synced.data = _with_api(description, api)
    else:
        synced.skipped = dict.fromkeys(names, "its server publishes no OpenAPI document")
    return synced


def _sync_function(
    reader: CodeReader, description: Description, function: FcFunction, name: str, synced: Synced
) -> None:
    runtime = runtime_of(function.runtime)
    module = handler_module(function)
    if runtime.language not in code.LANGUAGES or runtime.python == "2.7" or not module:
        synced.skipped[name] = "its function has no Python 3 or Node.js handler"
        return
    declared = reader.methods(function, runtime.language, {name: module})[name]
    if isinstance(declared, str):
        synced.skipped[name] = declared
        return
    file = MethodFile(
        description.document.root, description.references, partial(_resolved, description)
    )
    synced.data = file.updated(*_prepared(declared, function, name, synced))
    synced.methods.append(name)
    if file.outdated:
        synced.notes.append(f"{name}: check the translations of {', '.join(file.outdated)}")
    language = code.LANGUAGES[runtime.language]
    if function.shared_code:
        _note_old_caller(function.shared_code / language.shared_module, language, synced)


def _sync_server(
    reader: CodeReader,
    description: Description,
    function: FcFunction,
    language: code.Language,
    chosen: Collection[str],
    synced: Synced,
) -> None:
    """Sync a scaffold's server, where the file methods/NAME serves POST /NAME."""
    assert description.api and function.code
    api = description.api
    stems = sorted(p.stem for p in served_files(function.code, f".{language.extension}"))
    served = {o.route[1:]: o.name for o in api.operations if o.verb == "POST"}
    names = {stem: served.get(stem, stem) for stem in stems}
    for operation in api.operations:
        if operation.name not in names.values() and (not chosen or operation.name in chosen):
            synced.skipped[operation.name] = f"no file in methods/ serves {operation}"
    modules = {stem: f"methods/{stem}" for stem in stems if not chosen or names[stem] in chosen}
    paths = dict(api.root["paths"].mapping)
    found = reader.methods(function, language.name, modules) if modules else {}
    for stem, declared in found.items():
        name, item = names[stem], paths.get(f"/{stem}") or {}
        if "$ref" in paths or "$ref" in item or "$ref" in (item.get("post") or ()):
            declared = "its operation is behind a `$ref`"
        if isinstance(declared, str):
            synced.skipped[name] = declared
            continue
        text, arguments, result = _prepared(declared, function, name, synced, stem)
        operation_data = updated_operation(
            item.get("post"),
            run_operation(name, text, arguments, result, api.version),
            bool(arguments.get("additionalProperties")),
            partial(_resolved, description),
        )
        paths[f"/{stem}"] = item | {"post": operation_data}
        synced.methods.append(name)
    if synced.methods:
        synced.data = _with_api(description, api.root.mapping | {"paths": paths})
        _note_old_caller(function.code / language.command[-1], language, synced)


def _prepared(
    declared: Declared, function: FcFunction, name: str, synced: Synced, stem: str = ""
) -> tuple[str, Schema, Schema]:
    private = ConfiguredValues(function, computed_defaults(function, stem, with_javascript=True))
    for unknown in declared.unknown_names:
        synced.notes.append(f"{name}: its docstring describes `{unknown}`, which is no parameter")
    arguments = arguments_schema(declared.input)
    if arguments.get("type", "object") != "object" or "anyOf" in arguments:
        raise AitoolError(
            f"cannot describe `{name}`: its `input` is not the schema of one object",
            help="use z.object({...}) or {type: 'object', properties: {...}}; nothing was changed",
        )
    result = result_schema(declared.output)
    return declared.description, private.removed_from(arguments), private.removed_from(result)


def _note_old_caller(caller: Path, language: code.Language, synced: Synced) -> None:
    if caller.is_file() and not code.converts_arguments(caller, language):
        synced.notes.append(
            f"{shown(caller)} passes arguments on as plain JSON, so a date or a file arrives "
            'as text; see "Older projects" in docs/sync.md'
        )


def _with_api(description: Description, api: dict[str, Any]) -> Any:
    return description.document.data | {"schema": api} if description.kind == "toolset" else api


def _resolved(description: Description, value: Any) -> Any:
    return description.references.resolve(Node(description.document, None, "", value)).value
