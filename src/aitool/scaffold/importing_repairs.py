"""Making an imported document valid. Published APIs often have harmless errors."""

import tempfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from aitool.documents import KeyPath, Node, Source, free_documents, parse
from aitool.documents.writing import block
from aitool.errors import AitoolError
from aitool.files import shown
from aitool.lint import Finding, Severity, validate
from aitool.project.openapi.api import Api, Operation
from aitool.project.openapi.bundle import Data, bundle
from aitool.project.openapi.keywords import meant_item_type, meant_type
from aitool.project.openapi.swagger import make_one_type
from aitool.project.openapi.validator import document_faults, is_well_formed

_REPAIRABLE = {
    *("unknown-key", "wrong-type", "invalid-value", "unknown-type"),
    *("default-mismatch", "invalid-pattern"),
}
# Removing one of these would change the call, so an error in it stops the import.
_ESSENTIAL = {
    *("paths", "parameters", "requestBody", "content", "schema", "properties", "items"),
    *("name", "in", "required", "allOf", "anyOf", "oneOf", "$ref", "servers", "url", "security"),
    *("style", "explode"),
}
_HOLD_NAMES = ("properties", "paths", "schemas", "content")
_FATAL = {
    *_REPAIRABLE,
    "missing-key",
    "unquoted-text",
    "path-parameter",
    "duplicate-parameter",
}
_ROUNDS = 4
_MOST_NOTES = 10


class ToolsetDraft(NamedTuple):
    """A version of toolset.yaml."""

    text: str
    is_well_formed: bool
    """Whether it matches OpenAPI's meta-schema."""


def draft_of(toolset: Data) -> ToolsetDraft:
    return ToolsetDraft(block(toolset), is_well_formed(toolset["schema"]))


class InvalidApi(AitoolError):
    """The document has an error that cannot be repaired."""

    def __init__(self, source: Path, cause: str, document: Api, suspects: list[Operation]) -> None:
        super().__init__(
            f"{shown(source)} is not valid OpenAPI: {cause}",
            help=f"`aitool validate {shown(source)}` shows where; correct it there, "
            "or import only other operations, with --operation or --tag",
        )
        self.cause = cause
        self.document = document
        """The document after all other repairs."""
        self.suspects = suspects
        """Its operations that may have the error."""


def repaired(draft: ToolsetDraft, source: Path) -> tuple[str, list[str]]:
    """Return the text of toolset.yaml, and notes. Raises InvalidApi if it stays invalid."""
    text, changes, is_fixed = draft.text, [], False
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "toolset.yaml")
        for attempt in range(1, _ROUNDS + 1):
            free_documents(len(text))
            path.write_text(text, encoding="utf-8", newline="")
            report = validate(path, fix=True, write=False)
            text = next((change.after for change in report.changes), text)
            is_fixed |= bool(report.changes)
            faults = list(filter(_is_fault, report.findings))
            if draft.is_well_formed and not faults:  # Lint has the validator's other rules.
                break
            free_documents(len(text))
            draft, made = _next_draft(Source(path, text), faults, source, attempt == _ROUNDS)
            if not made:
                break
            text = draft.text
            changes += made
    notes = ["applied the fixes of `aitool validate --fix`"] if is_fixed else []
    notes += changes[:_MOST_NOTES]
    if len(changes) > _MOST_NOTES:
        notes.append(f"made {len(changes) - _MOST_NOTES} more such changes")
    if any(finding.rule == "no-server" for finding in report.findings):
        notes.append("the server's URL is unknown: put it in `servers`, or call with --url")
    if errors_left := report.counts[Severity.ERROR]:
        notes.append(f"errors left to fix by hand: {errors_left}; `aitool validate` shows them")
    return text, notes


def _is_fault(finding: Finding) -> bool:
    is_error = finding.severity is Severity.ERROR
    return is_error or finding.code == "not-in-python" or finding.rule == "array-without-items"


def _next_draft(
    draft: Source, faults: list[Finding], source: Path, is_last: bool
) -> tuple[ToolsetDraft, list[str]]:
    """Return the repaired draft and the changes. A draft that stays as it is must be valid."""
    root = parse(draft).root
    # The text is ours, with one key or item to a line; the innermost comes last.
    by_line = dict(_around(root["schema"], sorted(finding.line for finding in faults)))
    if not is_last and (made := list(_repair(by_line, faults))):
        return draft_of(root.value), made
    places = {by_line.get(finding.line, root).path[1:3] for finding in faults}
    api = Api(root["schema"], draft.path.parent)
    for fault, suspects in _validator_faults(api, places):
        errors = (f for f in faults if f.severity is Severity.ERROR and f.rule in _FATAL)
        raise InvalidApi(source, next((error.message for error in errors), fault), api, suspects)
    return ToolsetDraft(draft.text, True), []


def _validator_faults(api: Api, places: set[KeyPath]) -> Iterator[tuple[str, list[Operation]]]:
    """Yield each fault, with the operations that may have it.

    The validator is slow, so it gets only what is malformed or holds the place of a finding.
    """
    document = api.root.value
    paths = _doubtful_paths(document, places)
    is_outside = any(place[:1] != ("paths",) for place in places)
    if is_outside or not is_well_formed(document | {"paths": {}}):
        yield from ((f, api.operations) for f in document_faults(document | {"paths": paths}))
    elif paths:
        suspects = [operation for operation in api.operations if operation.route in paths]
        yield from ((fault, suspects) for fault in document_faults(bundle(api, suspects)))


def _doubtful_paths(document: Data, places: set[KeyPath]) -> Data:
    head = {key: document[key] for key in ("openapi", "info") if key in document}
    return {
        route: item
        for route, item in document["paths"].items()
        if not places.isdisjoint([(), ("paths",), ("paths", route)])
        or not is_well_formed(head | {"paths": {route: item}})
    }


def _repair(by_line: dict[int, Node], faults: list[Finding]) -> Iterator[str]:
    """Repair the data of the nodes, and yield a note for each change."""
    for finding in faults:
        if (node := by_line.get(finding.line)) is None:
            continue
        where = ".".join(map(str, node.path[1:]))
        if finding.rule == "undefined-required":
            owner = node.parent.parent if node.parent else None
            if owner and node.text and "allOf" in owner.mapping:
                owner.value.setdefault("properties", {}).setdefault(node.text, {})
                yield f"declared `{node.text}`, required at {where}, as a field of any type"
        elif finding.rule == "missing-key" and finding.key == "description":
            node.value["description"] = ""
            yield f"added an empty description to {where}"
        elif node.key in ("type", "const") and node.parent and finding.code == "needs-openapi-3.1":
            if node.key == "type":
                make_one_type(node.parent.value)
            else:
                node.parent.value["enum"] = [node.parent.value.pop("const")]
            yield f"rewrote {where} for OpenAPI 3.0"
        elif node.key == "type" and node.parent and _is_unfinished_array(node, finding):
            kind = meant_item_type(node.text)
            node.parent.value["type"] = "array"
            node.parent.value.setdefault("items", {"type": kind} if kind else {})
            yield f"gave the array at {where.removesuffix('.type')} items of {kind or 'any'} type"
        elif finding.rule in _REPAIRABLE:
            entry = _entry_to_disable(node, finding)
            if entry and entry.parent and entry.key in entry.parent.mapping:
                entry.parent.value[f"x-{entry.key}"] = entry.parent.value.pop(entry.key)
                yield f"renamed {where} to `x-{entry.key}`: {finding.message}"


def _is_unfinished_array(kind: Node, finding: Finding) -> bool:
    """Whether a type is `array` without `items`, or is written as in code: `string[]`."""
    is_about_type = finding.rule in ("array-without-items", "unknown-type")
    return is_about_type and meant_type(kind.text) == "array"


def _around(node: Node, lines: list[int]) -> Iterator[tuple[int, Node]]:
    """Yield the nodes that span one of the sorted `lines`, each with its first line."""
    source = node.document.source
    first, _ = source.position(node.key_place.span.start)
    last, _ = source.position(node.place.span.end)
    if bisect_left(lines, first) < bisect_right(lines, last):
        yield first, node
        for child in node.children():
            yield from _around(child, lines)


def _entry_to_disable(node: Node, finding: Finding) -> Node | None:
    """Return the entry to disable, if disabling it changes no call."""
    while finding.rule == "default-mismatch" and node.key != "default" and node.parent:
        node = node.parent
    while isinstance(node.key, int) and node.parent:
        node = node.parent
    holder = node.parent.key if node.parent else ""
    is_named = holder in _HOLD_NAMES and finding.rule != "default-mismatch"
    if finding.rule == "unknown-key":
        is_meant = finding.key in _ESSENTIAL or finding.code == "misplaced"
        return None if is_meant or holder == "paths" else node
    return None if is_named or node.key in _ESSENTIAL else node
