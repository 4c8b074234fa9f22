"""Imports an existing API as a tool that has metadata only."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from aitool.documents import DocumentError, Node, free_documents, read
from aitool.errors import AitoolError
from aitool.files import shown
from aitool.names import FUNCTION_NAMES, NamePool
from aitool.net.urls import is_base_url
from aitool.phrases import first_few
from aitool.project.description import Description
from aitool.project.openapi.api import Api, Operation, name_of, parameter_key
from aitool.project.openapi.bundle import Data, bundle
from aitool.project.openapi.load_errors import check_complete
from aitool.project.openapi.swagger import to_openapi
from aitool.project.openapi.validator import document_faults
from aitool.scaffold.importing_repairs import InvalidApi, ToolsetDraft, draft_of, repaired
from aitool.scaffold.importing_servers import set_servers
from aitool.scaffold.package import write_package
from aitool.spelling import suggest

_LONGEST_DESCRIPTION = 200


@dataclass
class Imported:
    methods: list[str]
    notes: list[str]
    """What was changed or left out, and what remains to do."""
    left_out: dict[str, str]
    """The reason for each operation that could not be repaired."""


def import_openapi(
    source: Path,
    folder: Path,
    *,
    name: str | None = None,
    description: str | None = None,
    operations: Collection[str] = (),
    tags: Collection[str] = (),
    server: str | None = None,
) -> Imported:
    """Write a package for `source`: all its operations, or those of `operations` and `tags`.

    An operation that cannot be repaired is left out, unless `operations` names it.
    """
    if server is not None and not is_base_url(server):
        help = "give it as https://HOST/PATH, with no password or query"
        raise AitoolError("--server is not a valid base URL", help=help)
    if source.parts[:1] in (("http:",), ("https:",)):
        help = "download the document, and give the path of the file"
        raise AitoolError("--from-openapi takes a file, not a URL", help=help)
    name = name or Path(os.path.abspath(folder)).name

    def draft_without(suspects: Collection[str]) -> tuple[ToolsetDraft, str, Imported]:
        """Read the source anew, so that its memory is free while the draft is checked."""
        api = _read_api(Path(os.path.abspath(source)))
        chosen = _chosen(api, operations, tags)
        info = {"title": name, "version": "v1"} | api.root["info"].mapping
        about = description or _first_sentences(api) or str(info["title"] or name)
        job = _Import(api, source, chosen, operations, server, info, name, about)
        if not (operations or tags):
            job.leave_out_broken_routes()
        draft, notes = job.draft_without(suspects)
        return draft, about, Imported([job.names[id(o)] for o in job.chosen], notes, job.left_out)

    draft, about, result = draft_without(())
    try:
        text, repairs = repaired(draft, source)
        suspects = None
    except InvalidApi as error:
        suspects = _invalid_ids(error)
    if suspects is not None:
        free_documents(len(draft.text))
        draft, about, result = draft_without(suspects)
        text, repairs = repaired(draft, source)
    write_package(folder, name=name, description=about, files={"src/toolset.yaml": text})
    result.notes += repairs
    result.notes += (f"left out {label}: {cause}" for label, cause in result.left_out.items())
    return result


def _invalid_ids(error: InvalidApi) -> set[str]:
    """Return the ids of the operations that cause `error`, or raise it if none has to."""
    if _is_invalid(error.document, []):
        raise error
    culprits = _culprits(error.suspects, partial(_is_invalid, error.document))
    return {operation.operation_id for operation in culprits}


@dataclass
class _Import:
    """Builds toolset.yaml, without the operations that cannot be repaired."""

    api: Api
    source: Path
    chosen: list[Operation]
    named: Collection[str]
    server: str | None
    info: Data
    name: str
    description: str

    def __post_init__(self) -> None:
        self.names = dict(zip(map(id, self.chosen), _valid_names(self.chosen), strict=True))
        self.left_out: dict[str, str] = {}

    def leave_out_broken_routes(self) -> None:
        """Leave out each route with an error outside its operations, such as a misspelt verb."""
        api = self.api
        if not (error := _load_error(api, None)):
            return
        if not api.operations:
            raise error
        for route, items in api.path_items():
            paths = {route: items[0].value}
            alone = Api(Node(api.root.document, None, "", {"paths": paths}), api.project_root)
            alone.references, alone.resolve = api.references, api.resolve
            alone.operations = []
            if error := _load_error(alone, None):
                self.left_out[route] = error.cause
                for operation in [o for o in self.chosen if o.route == route]:
                    self._leave_out(operation, error, error.cause)

    def draft_without(self, suspects: Collection[str]) -> tuple[ToolsetDraft, list[str]]:
        """Leave out the operations that do not load, and the `suspects` that stay invalid."""
        if not suspects:
            with suppress(DocumentError):  # Usually all load, so nothing has to be searched.
                check_complete(self.api, self.chosen)
                return self._draft(self.chosen)
        for operation in _culprits(self.chosen, lambda some: bool(_load_error(self.api, some))):
            if error := _load_error(self.api, [operation]):
                self._leave_out(operation, error, error.cause)
        for operation in [o for o in self.chosen if self.names[id(o)] in suspects]:
            try:
                repaired(self._draft([operation])[0], self.source)
            except InvalidApi as invalid:
                self._leave_out(operation, invalid, invalid.cause)
        return self._draft(self.chosen)

    def _leave_out(self, operation: Operation, error: AitoolError, cause: str) -> None:
        is_named = operation.name in self.named or operation.operation_id in self.named
        if is_named or len(self.chosen) == 1:
            raise error
        self.chosen = [other for other in self.chosen if other is not operation]
        self.left_out[f"`{operation.name}` ({operation})"] = cause

    def _draft(self, operations: list[Operation]) -> tuple[ToolsetDraft, list[str]]:
        names = [self.names[id(operation)] for operation in operations]
        notes = list(_notes(self.api, operations, names, self.server))
        document = _document(self.api, operations, names, notes) | {"info": dict(self.info)}
        notes += set_servers(document, self.api, self.server)
        first = [key for key in ("openapi", "info", "servers") if key in document]
        document = {key: document[key] for key in (*first, *document) if document[key] != []}
        toolset = {"name": self.name, "description": self.description, "schema": document}
        return draft_of(toolset), notes


def _culprits(
    operations: list[Operation], fails: Callable[[list[Operation]], bool]
) -> list[Operation]:
    """Find the operations that fail a check by halving, since most pass and a check is slow."""
    if not (operations and fails(operations)):
        return []
    if not (half := len(operations) // 2):
        return operations
    return _culprits(operations[:half], fails) + _culprits(operations[half:], fails)


def _load_error(api: Api, operations: list[Operation] | None) -> DocumentError | None:
    try:
        check_complete(api, operations)
        bundle(api, operations or ())
    except DocumentError as error:
        return error
    return None


def _is_invalid(api: Api, operations: list[Operation]) -> bool:
    return any(document_faults(bundle(api, operations)))


def _read_api(source: Path) -> Api:
    document = read(source)
    for problem in document.problems:
        raise problem
    # References may reach the whole repository that the file is in, and no further.
    root = next((f for f in source.parents if (f / ".git").exists()), source.parent)
    if (api := Description(document, root).api) is None:
        help = "it needs `openapi: 3.0.x`, `openapi: 3.1.x` or `swagger: '2.0'` at the top"
        raise AitoolError(f"{shown(source)} is not an OpenAPI document", help=help)
    return api


def _chosen(api: Api, ids: Collection[str], tags: Collection[str]) -> list[Operation]:
    by_id: dict[str, set[int]] = {}
    by_tag: dict[str, set[int]] = {}
    for index, operation in enumerate(api.operations):
        for id in dict.fromkeys((operation.operation_id or operation.name, operation.name)):
            by_id.setdefault(id, set()).add(index)
        for tag in operation.node["tags"]:
            by_tag.setdefault(name_of(tag), set()).add(index)
    indexes: set[int] = set()
    for what, wanted, known in (("operation", ids, by_id), ("tag", tags, by_tag)):
        for word in wanted:
            if word not in known:
                message = f"{shown(api.root.document.path)} has no {what} `{word}`"
                raise AitoolError(message, help=suggest(word, known))
            indexes |= known[word]
    return [api.operations[index] for index in sorted(indexes)] or api.operations


def _valid_names(operations: list[Operation]) -> list[str]:
    valid = {operation.name for operation in operations if FUNCTION_NAMES.allows(operation.name)}
    labels = NamePool(valid)

    def renamed(operation: Operation) -> str:
        words = re.findall(r"[A-Za-z0-9]+", f"{operation.verb.lower()} {operation.route}")
        name = FUNCTION_NAMES.repair(
            operation.name if operation.name.isascii() else "_".join(words)
        )
        claimed = labels.claim(name)
        return claimed if FUNCTION_NAMES.allows(claimed) else FUNCTION_NAMES.repair(claimed)

    return [o.name if o.name in valid else renamed(o) for o in operations]


def _document(api: Api, chosen: list[Operation], names: list[str], notes: list[str]) -> Data:
    broken: list[str] = []
    # Its objects are copies, but it shares other values, such as servers, with its source.
    document = bundle(api, chosen, broken)
    if targets := [f"`{target}`" for target in dict.fromkeys(broken)]:
        notes.append(f"dropped broken references in responses or examples: {first_few(targets)}")
    if api.version == "2.0":
        document = to_openapi(_without_tab_lists(document))
    document.pop("jsonSchemaDialect", None)
    for operation, name in zip(chosen, names, strict=True):
        item = document["paths"][operation.route]
        owner, key = item, operation.verb.lower()
        if key not in item:
            owner, key = item["additionalOperations"], operation.verb
        written = owner[key] = {"operationId": name} | (owner[key] or {}) | {"operationId": name}
        if not written.get("responses"):
            written["responses"] = {"default": {"description": "The response."}}
        _declare_variables(operation, written)
        _drop_repeated_parameters(operation, written, notes)
    if isinstance(document.get("tags"), list):
        used = {name_of(tag) for operation in chosen for tag in operation.node["tags"]}
        declared_tags = {name_of(tag["name"]): tag.value for tag in api.root["tags"]}
        if api.version != "3.2":  # There, a tag may be the parent of a used one.
            document["tags"] = [tag for name, tag in declared_tags.items() if name in used]
    return document


def _drop_repeated_parameters(operation: Operation, written: Data, notes: list[str]) -> None:
    """Keep the last of several parameters with one name and location, as a call does."""
    listed = written.get("parameters") or []
    kept = {str((p.get("$ref"), p.get("in"), p.get("name"))): p for p in listed}
    if len(kept) < len(listed):
        written["parameters"] = list(kept.values())
        notes.append(f"kept the last of each repeated parameter of {operation}")


def _without_tab_lists(swagger: Data) -> Data:
    """Turn each `tsv` list into a string, because OpenAPI 3 has no such style."""
    items = swagger["paths"].values()
    for owner in (*items, *(inner for item in items for inner in item.values())):
        for parameter in owner.get("parameters") or () if isinstance(owner, dict) else ():
            if parameter.get("collectionFormat") == "tsv":
                for key in parameter.keys() - {"name", "in", "required", "description"}:
                    del parameter[key]
                words = f"{parameter.get('description', '')} Values separated by tabs."
                parameter.update(type="string", description=words.strip())
    return swagger


def _declare_variables(operation: Operation, written: Data) -> None:
    """Declare in the path each route variable that is undeclared or in the query."""
    for (location, name), node in operation.located.items():
        if location == "path" and parameter_key(node)[0] != "path":
            listed = written.get("parameters") or []
            kept = [p for p in listed if (p.get("in"), p.get("name")) != ("query", name)]
            old: Data = next((p for p in listed if p not in kept), {})
            added = {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
            added |= {key: old[key] for key in ("description", "schema") if key in old}
            written["parameters"] = [*kept, added]


def _first_sentences(api: Api) -> str:
    paragraph = " ".join(api.root["info"]["description"].text.strip().split("\n\n")[0].split())
    if len(paragraph) > _LONGEST_DESCRIPTION:
        whole = re.match(r".*(\.(?= )|。)", paragraph[:_LONGEST_DESCRIPTION])
        paragraph = whole[0] if whole else ""
    return paragraph if paragraph.isprintable() and not paragraph.startswith(("#", "<")) else ""


def _notes(
    api: Api, chosen: list[Operation], names: list[str], server: str | None
) -> Iterator[str]:
    if api.version == "2.0":
        yield "converted from Swagger 2.0 to OpenAPI 3.0"
        if api.root["host"].text and not (server or api.root["schemes"].value):
            yield "the document has no `schemes`, so `servers` uses https"
    pairs = zip(chosen, names, strict=True)
    if renamed := [f"{o} is `{name}`" for o, name in pairs if name != o.operation_id]:
        yield f"replaced missing, duplicate or invalid operation ids: {first_few(renamed)}"
    if api.root["webhooks"].value or any(o.node["callbacks"].value for o in chosen):
        yield "left out webhooks and callbacks, which an agent cannot call"
    if not chosen:
        yield "the document has no operations, so the tool has no methods"
