"""Rules that check defaults and examples against their schemas."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import jsonschema_rs

from aitool.documents import Node, edits
from aitool.lint.finding import Finding, Severity
from aitool.lint.rule import declare
from aitool.lint.rules.files import unquoted_color
from aitool.lint.schema_errors.keywords import explain
from aitool.schema.samples import format_checks
from aitool.schema.walk import DEFS, HOLDS_LIST, Schema, with_definitions

DEFAULT = declare(
    "default-mismatch",
    Severity.ERROR,
    """A default does not match its type, choices or range, so a call that relies on it is wrong.

    `--fix` adds or removes quotes, and removes an empty default.

    Bad:
        # tool-spec.yaml: parameters.0
        type: number
        max: 10
        default: 20
    Good:
        # tool-spec.yaml: parameters.0
        type: number
        max: 10
        default: 5
    """,
)
EXAMPLE = declare(
    "example-mismatch",
    Severity.WARNING,
    """An example does not match its schema. A model copies it, and Coze rejects the document.

    It is a note in a response, which no model sees.

    Bad:
        # toolset.yaml: schema.components.schemas
        Age: {type: integer, example: twelve}
    Good:
        # toolset.yaml: schema.components.schemas
        Age: {type: integer, example: 12}
    """,
)
_EXPLAINED = {
    *("type", "enum", "const", "required", "pattern", "format", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("minLength", "maxLength", "minItems", "maxItems"),
}
_MAX_BRANCHES = 1000


class Sample(NamedTuple):
    written: Node
    schema: Node


class Trial(NamedTuple):
    written: Node
    value: Any
    schema: Schema


def mismatches(
    trials: list[Trial], definitions: Mapping[str, Schema]
) -> Iterator[tuple[Trial, Finding]]:
    """Validate all values with one validator, so that each shared definition is compiled once."""
    if not trials:
        return
    whole = with_definitions({"prefixItems": [trial.schema for trial in trials]}, definitions)
    if "$defs" in whole:
        whole["$defs"] = _without_oversized(whole["$defs"])
    validator = jsonschema_rs.Draft202012Validator(
        whole, formats=format_checks(), validate_formats=True, offline=True
    )
    first: dict[int, Any] = {}
    for error in validator.iter_errors([trial.value for trial in trials]):
        index = int(error.instance_path[0])
        if index not in first or error.kind.name == "type":
            first[index] = error
    for index, error in first.items():
        yield from ((trials[index], p) for p in _explain(trials[index].written, _likeliest(error)))


def _without_oversized(definitions: dict[str, Schema]) -> dict[str, Schema]:
    """Replace each definition that has too many branches, or endless ones, with `{}`."""
    sizes: dict[str, int] = {}

    def size(schema: Schema, depth: int) -> int:
        if depth > 100:
            return _MAX_BRANCHES
        total = 1 + sum(size(s, depth + 1) for key in HOLDS_LIST for s in schema.get(key, ()))
        total += sum(
            size(schema[k], depth + 1) for k in ("not", "if", "then", "else") if k in schema
        )
        if "$ref" in schema:
            name = schema["$ref"].removeprefix(DEFS)
            if name not in sizes:
                sizes[name] = _MAX_BRANCHES
                sizes[name] = size(definitions[name], depth + 1)
            total += sizes[name]
        return min(total, _MAX_BRANCHES)

    return {n: s if size({"$ref": n}, 0) < _MAX_BRANCHES else {} for n, s in definitions.items()}


def _likeliest(error: Any) -> Any:
    """Descend into an `anyOf` or `oneOf` in which only one branch has the value's type."""
    while branches := getattr(error.kind, "context", None):
        fitting = [
            errors
            for errors in branches
            if not any(
                e.kind.name == "type" and e.instance_path == error.instance_path for e in errors
            )
        ]
        if len(fitting) != 1 or not fitting[0]:
            break
        error = fitting[0][0]
    return error


def _explain(written: Node, error: Any) -> Iterator[Finding]:
    is_default = written.key == "default"
    rule, keyword = DEFAULT if is_default else EXAMPLE, error.kind.name
    name = "default" if is_default else "example"
    at = written
    for key in error.instance_path[1:]:
        at = at[str(key) if at.mapping else key]
    if is_default and written.value is None:
        if not unquoted_color(written):  # That has its own finding.
            message = "`default` is empty, and the value cannot be null"
            help = "remove it, or put the value in quotes if it is text"
            fix = edits.remove(written) if edits.is_blank(written) else None
            yield Finding(written, message, help, fix, rule=rule)
    elif keyword == "format" and not is_default:
        return
    elif keyword in _EXPLAINED and at.exists:
        (detail,) = error.kind.as_dict().values()
        schema = {keyword: [detail] if keyword == "required" else detail}
        for finding in explain(keyword, schema, at):
            inside = "" if at is written else f"in the {name}, "
            yield finding._replace(message=inside + finding.message, level=None, rule=rule)
    else:
        message = f"the {name} does not match `{keyword}` of its schema"
        yield Finding(at, message, f"change the {name}, or the schema", rule=rule)
