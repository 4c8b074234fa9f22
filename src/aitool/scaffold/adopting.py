"""Makes a spec-2 project of an existing web application, whose code stays as it is."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from aitool.documents import read
from aitool.documents.writing import block
from aitool.errors import AitoolError
from aitool.files import shown
from aitool.invoke.local.process import Log
from aitool.model import DEPLOYED_URL, FcFunction
from aitool.project.environment import Variables
from aitool.project.openapi.base_paths import path_of
from aitool.project.openapi.methods import server_url
from aitool.project.triggers import TRIGGER_VERBS
from aitool.scaffold import code
from aitool.scaffold.applications import WebApplication, find_application
from aitool.scaffold.importing import import_openapi
from aitool.scaffold.names import checked_text
from aitool.scaffold.package import DESCRIPTION, web_deployment, write_package
from aitool.scaffold.sync.defaults import computed_defaults
from aitool.scaffold.sync.operations import Application
from aitool.scaffold.sync.reading import CodeReader
from aitool.scaffold.sync.routes import operations_in, recorded_choice
from aitool.scaffold.sync.schemas import ConfiguredValues
from aitool.scaffold.templates import render_file
from aitool.secrets import is_secret_name
from aitool.spelling import suggest


def adopt(
    given: str,
    folder: Path,
    *,
    name: str | None = None,
    description: str | None = None,
    author: str | None = None,
    openapi: Path | None = None,
    operations: Collection[str] = (),
    tags: Collection[str] = (),
    log: Log | None = None,
) -> tuple[list[str], list[str]]:
    """Copy the application into a new package. Returns its methods, and notes for the user."""
    folder = Path(os.path.abspath(folder))
    name = checked_text(folder.name if name is None else name, "name", one_line=True)
    app = find_application(given, folder)
    if "toolset.yaml" in app.files:
        raise AitoolError(
            f"{shown(app.root)} already has a toolset.yaml",
            help="rename it, and give it with --from-openapi if it describes the application",
        )
    dotenv = _dotenv_values(app)
    with TemporaryDirectory() as scratch:
        if openapi:
            api = _imported(app, openapi, Path(scratch, "tool"), operations, tags)
        else:
            api = _from_application(app, dotenv, Path(scratch, app.root.name or "application"), log)
            api = _selected(api, operations, tags)
    description = description or str(api["info"].get("description", "")).partition("\n\n")[0]
    description = " ".join(description.split()) or DESCRIPTION
    toolset = {"name": name, "description": description, "author": author or name, "schema": api}
    variables = app.variables | {key: f"${{env('{key}')}}" for key in dotenv}
    server = code.WebServer(app.command, app.port, variables, TRIGGER_VERBS)
    files = web_deployment(name, code.LANGUAGES[app.language], server)
    files["code/toolset.yaml"] = block(toolset)
    files["code/.fcignore"] = render_file("function/.fcignore")
    methods = [operation["operationId"] for _, _, operation in operations_in(api)]
    write_package(
        folder,
        name=name,
        description=description,
        files={f"src/{path}": content for path, content in files.items()},
        author=author,
        spec=2,
        application={f"src/code/{path}": content for path, content in app.files.items()},
    )
    if dotenv:
        app.notes.append(f"s.yaml reads {', '.join(dotenv)}; copy .env to {shown(folder)}")
    return methods, app.notes


def _dotenv_values(app: WebApplication) -> dict[str, str]:
    """Return the variables of the application's `.env` that its code mentions. Note the rest."""
    variables = Variables()
    variables.add_files([app.root])
    code = b"\n".join(c for name, c in app.files.items() if re.search(r"\.(py|[cm]?js)$", name))
    text = code.decode("utf-8", "replace").upper()
    words = set(re.findall(r"\w+", text))
    # Settings classes put a prefix before a field's name, and join nested names with `__`.
    prefixes = {"", *re.findall(r"""["'](\w+_)["']""", text)}

    def is_mentioned(name: str) -> bool:
        rests = (name.removeprefix(prefix) for prefix in prefixes)
        return any(rest in words or words.issuperset(rest.split("__")) for rest in rests)

    names = [name for name in variables.added if name not in ("PATH", *app.variables)]
    found = {name: variables[name] for name in names if is_mentioned(name.upper())}
    if others := [name for name in names if name not in found]:
        app.notes.append(
            f"the code does not mention {', '.join(others)} of .env; "
            "add those that it needs to environmentVariables in src/s.yaml"
        )
    return found


def _from_application(
    app: WebApplication, dotenv: dict[str, str], copy: Path, log: Log | None
) -> dict[str, Any]:
    for name, content in app.files.items():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).write_bytes(content)
    props = {
        "runtime": code.WEB_RUNTIME,
        "customRuntimeConfig": {"command": app.command, "port": app.port},
        "environmentVariables": app.variables | dotenv,
    }
    private = {value: is_secret_name(name) for name, value in dotenv.items()}
    function = FcFunction(copy.name, props, copy, private=private)
    try:
        served = CodeReader({}, log).application(function)
    except AitoolError as error:
        message = error.message.replace(str(copy), str(app.root))
        help = "check that it starts, with its dependencies listed and its variables in its .env"
        raise AitoolError(message, help=help) from None
    if served is None:
        raise AitoolError(
            f"the application in {shown(app.root)} does not write an OpenAPI document",
            help="describe it in a file, and add --from-openapi FILE",
        )
    application = Application(served, ConfiguredValues(function, computed_defaults(function)))
    empty = {
        "openapi": served["openapi"],
        "info": {"title": copy.name, "version": "0.0.1"} | served.get("info", {}),
        "servers": [{"url": DEPLOYED_URL}],
    }
    return application.merged_into(empty, (), lambda value: value)[0]


def _selected(api: dict[str, Any], ids: Collection[str], tags: Collection[str]) -> dict[str, Any]:
    """Leave out the operations that were not chosen, and record them for `sync`."""
    found = list(operations_in(api))
    known_ids = [operation["operationId"] for _, _, operation in found]
    known_tags = [tag for _, _, operation in found for tag in operation.get("tags", ())]
    for what, wanted, known in (("operation", ids, known_ids), ("tag", tags, known_tags)):
        for word in wanted:
            if word not in known:
                message = f"the application has no {what} `{word}`"
                raise AitoolError(message, help=suggest(word, dict.fromkeys(known)))
    left_out = [
        f"{verb.upper()} {route}"
        for route, verb, operation in found
        if operation["operationId"] not in ids and set(tags).isdisjoint(operation.get("tags", ()))
    ]
    if not (ids or tags):
        return api
    application = Application(api, ConfiguredValues(FcFunction("", {})))
    return application.merged_into(api | recorded_choice(left_out, tags), (), lambda value: value)[
        0
    ]


def _imported(
    app: WebApplication, source: Path, scratch: Path, ids: Collection[str], tags: Collection[str]
) -> dict[str, Any]:
    """Import a document, and point it at the function. Only a server's base path is kept."""
    app.notes += import_openapi(source, scratch, operations=ids, tags=tags).notes
    root = read(scratch / "src/toolset.yaml").root["schema"]
    api = root.mapping
    owners = [root, *(item for _, item in root["paths"].items())]
    owners += [root["paths"][route][verb] for route, verb, _ in operations_in(api)]
    for owner in owners:
        if owner is root or owner["servers"].exists:
            base = path_of(server_url(owner["servers"][0]))
            owner.value["servers"] = [{"url": DEPLOYED_URL + base}]
    choice = recorded_choice([], tags) if ids or tags else {}
    return {key: api[key] for key in ("openapi", "info", "servers", *api)} | choice
