"""Rules for JSON Schemas: types, limits, choices and patterns."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import cache, lru_cache
from typing import Any

from aitool.documents import Node, edits
from aitool.lint.finding import Finding, Severity
from aitool.lint.rule import declare
from aitool.lint.rules.description.required import Relatives
from aitool.lint.rules.description.values import EXAMPLE, Sample, Trial, mismatches
from aitool.lint.schema_errors.keys import lacks
from aitool.lint.schema_errors.keywords import explain, number_as_text
from aitool.lint.wording import quote
from aitool.project.openapi.keywords import is_number, meant_type
from aitool.project.openapi.references import References
from aitool.project.openapi.schemas import Schemas
from aitool.schema.patterns import usable_pattern
from aitool.schema.samples import python_error
from aitool.schema.walk import JSON_TYPES, type_of
from aitool.spelling import closest, is_slip, same_letters, suggest

UNKNOWN_TYPE = declare(
    "unknown-type",
    Severity.ERROR,
    """A parameter or a schema has a `type` that does not exist. Model APIs reject it.

    `--fix` corrects a typo, and words such as `int`, `str` and `list`.

    Bad:
        # tool-spec.yaml: parameters.0
        type: str
    Good:
        # tool-spec.yaml: parameters.0
        type: string
    """,
)
IGNORED_KEYWORD = declare(
    "ignored-keyword",
    Severity.WARNING,
    """A limit or another keyword has no effect on the schema's type.

    A misspelled `format` is a note.

    Bad:
        # toolset.yaml: schema.components.schemas
        Code: {type: string, maximum: 6}
    Good:
        # toolset.yaml: schema.components.schemas
        Code: {type: string, maxLength: 6}
    """,
)
_FORMATS = ("date", "date-time", "email", "uri", "uuid", "binary", "password", "int32", "int64")
_BOUNDS = {
    "string": ("minLength", "maxLength"),
    "array": ("minItems", "maxItems"),
    "object": ("minProperties", "maxProperties"),
    **dict.fromkeys(("number", "integer"), ("minimum", "maximum")),
}
_OTHER_KEYWORDS = {"string": ("pattern",), "array": ("items",), "object": ("properties",)}
_TYPED = {key for keys in (*_BOUNDS.values(), *_OTHER_KEYWORDS.values()) for key in keys}
IGNORED_BY_TYPE = {
    name: _TYPED - {*_BOUNDS.get(name, ()), *_OTHER_KEYWORDS.get(name, ())}
    for name in JSON_TYPES
    if name != "null"
}
"""For each type, the keywords that apply only to other types."""

# These say more than the JSON type does, so the author must add a `format` or `items`.
_FORMAT_WORDS = ("date", "datetime", "date-time", "uuid", "file")

NO_ITEMS = declare(
    "array-without-items",
    Severity.ERROR,
    """An array does not say what its items are. OpenAI and Coze reject such an argument.

    It is a warning in a response, and in tool-spec.yaml, where Dify has no way to say it.

    Bad:
        # tool-spec.yaml: parameters.0
        type: array
    Good:
        # tool-spec.yaml: parameters.0
        type: array
        items: {type: string}
    """,
)
EMPTY_RANGE = declare(
    "empty-range",
    Severity.ERROR,
    """A lower limit is above the upper one, so no value is valid.

    Bad:
        # toolset.yaml: schema.components.schemas
        Page: {type: integer, minimum: 100, maximum: 1}
    Good:
        # toolset.yaml: schema.components.schemas
        Page: {type: integer, minimum: 1, maximum: 100}
    """,
)
CHOICES = declare(
    "enum-mismatch",
    Severity.ERROR,
    """A choice does not have the declared type, or a `select` has no options.

    A choice listed twice is a warning, except before OpenAPI 3.1. `--fix` adds or removes quotes.

    Bad:
        # toolset.yaml: schema.components.schemas
        Size: {type: integer, enum: ["256", "512"]}
    Good:
        # toolset.yaml: schema.components.schemas
        Size: {type: integer, enum: [256, 512]}
    """,
)
PATTERN = declare(
    "invalid-pattern",
    Severity.ERROR,
    """A `pattern` is not a valid regular expression, or is valid only in JavaScript's lenient mode.

    `--fix` rewrites the second kind. It is a warning for a pattern between slashes, and for a valid
    one that Python's `re` (and so openapi-spec-validator) cannot read.

    Bad:
        # toolset.yaml: schema.components.schemas
        Zip: {type: string, pattern: "^[0-9{6}$"}
    Good:
        # toolset.yaml: schema.components.schemas
        Zip: {type: string, pattern: "^[0-9]{6}$"}
    """,
)
_RANGES = [
    *(
        (low, high)
        for low in ("minimum", "exclusiveMinimum")
        for high in ("maximum", "exclusiveMaximum")
    ),
    *((f"min{what}", f"max{what}") for what in ("Length", "Items", "Properties")),
]
_LIMITS = frozenset({"enum", "pattern", *(low for low, _ in _RANGES)})
_SAMPLES = frozenset({"default", "example", "examples"})
_ITEMS_ELSEWHERE = ("items", "prefixItems", "$ref", "allOf", "anyOf", "oneOf")


def unknown_type(node: Node, version: str) -> Iterator[Finding]:
    allowed = [name for name in JSON_TYPES if name != "null" or version != "3.0"]
    is_list = isinstance(node.value, list)
    if version == "3.0" and (is_list or node.value == "null"):
        what = "a list of types" if is_list else "the type null"
        message = f"{what} needs OpenAPI 3.1, but this file is 3.0"
        help = "write one type, with `nullable: true` if it may be null"
        yield Finding(node, message, help, rule=UNKNOWN_TYPE, code="needs-openapi-3.1")
    elif node.value is None and node.place.text:
        help = "write `nullable: true`" if version == "3.0" else 'put "null" in quotes'
        yield Finding(node, "`type` is empty", help, rule=UNKNOWN_TYPE)
    elif wrong := [item for item in (node if is_list else [node]) if item.value not in allowed]:
        yield invalid_type(wrong[0], allowed)
    else:
        yield Finding(node, "`type` must name each type once", "correct it", rule=UNKNOWN_TYPE)


def invalid_type(node: Node, allowed: Collection[str]) -> Finding:
    word = node.text.lower()
    if node.value is None and isinstance(node.key, int):
        fix = edits.replace_value(node, "null")
        return Finding(
            node.place, "the type null needs quotes", 'write "null"', fix, rule=UNKNOWN_TYPE
        )
    meant = word if word in allowed else meant_type(word)
    is_certain = (
        meant in allowed and (meant == word or word not in _FORMAT_WORDS) and "[" not in word
    )
    if meant not in allowed:
        meant = closest(word, allowed)
        is_certain = meant is not None and is_slip(word, meant)
    help = f"did you mean `{meant}`?" if meant else suggest(word, allowed, most=9)
    if meant == "string" and word in _FORMAT_WORDS:
        format = {"file": "binary", "datetime": "date-time"}.get(word, word)
        help = f"write `type: string` with `format: {format}`"
    message = f"{quote(node)} is not a valid type" if node.text else "`type` must name a type"
    fix = edits.replace_value(node, meant) if is_certain else None
    return Finding(node, message, help, fix, rule=UNKNOWN_TYPE)


def misspelled_format(node: Node) -> Iterator[Finding]:
    """Report a format that is almost a known one. Any other format is allowed."""
    if node.text not in _FORMATS and (meant := _meant_format(node.text)):
        message, help = f"unknown format {quote(node)}", f"did you mean `{meant}`?"
        yield Finding(node, message, help, None, Severity.NOTE, IGNORED_KEYWORD)


@lru_cache(maxsize=1024)
def _meant_format(word: str) -> str | None:
    return next((name for name in _FORMATS if same_letters(word, name)), None)


def ignored_keyword(schema: Node, kind: str) -> Finding:
    """Report only the first such keyword, because the type itself may be wrong."""
    key = next(key for key in schema.mapping if key in IGNORED_BY_TYPE[kind])
    help = "remove it, or change the type"
    if key.startswith(("min", "max")) and kind in _BOUNDS:
        help = f"did you mean `{_BOUNDS[kind][key.startswith('max')]}`?"
    message = f"`{key}` has no effect on the type {kind}"
    return Finding(schema[key].key_place, message, help, rule=IGNORED_KEYWORD)


def check_schemas(
    nodes: list[Node],
    references: References,
    inputs: Callable[[], list[Node]] | None,
    examples: list[Sample],
) -> Iterator[Finding]:
    """Check each schema. `inputs` lists those that a model API receives; method files omit it."""
    relatives = Relatives(nodes, references)
    input_ids = cache(lambda: {id(node.value) for node in (inputs() if inputs else ())})
    samples, invalid = list(examples), set()
    for node in nodes:
        written = node.mapping
        kind = written.get("type")
        if kind == "array" and "items" not in written and _lacks_items(node):
            severity = None if id(written) in input_ids() else Severity.WARNING
            yield no_items(node["type"], severity)
        if type(kind) is str and not written.keys().isdisjoint(IGNORED_BY_TYPE.get(kind, ())):
            yield ignored_keyword(node, kind)
        if "format" in written:
            yield from misspelled_format(node["format"])
        if "required" in written:
            yield from relatives.undefined(node)
        for finding in () if _LIMITS.isdisjoint(written) else _limits(node):
            invalid.add(id(written))
            yield finding
        if not _SAMPLES.isdisjoint(written):
            values = (node["default"], node["example"], *node["examples"])
            samples += (Sample(value, node) for value in values if value.exists)
            if kind == "string" and node["default"].is_date:
                yield number_as_text(node["default"])._replace(level=Severity.WARNING)
    schemas = Schemas(references)
    owners = {id(value): id(schema.value) for value, schema in samples}
    trials = [
        Trial(value, value.value, schemas.convert(schema))
        for value, schema in samples
        if not invalid or id(references.resolve(schema).value) not in invalid
        if value.value is not None or value.key == "default"
    ]
    for trial, finding in mismatches(trials, schemas):
        is_unseen = (
            finding.rule == EXAMPLE and inputs and owners[id(trial.written)] not in input_ids()
        )
        yield finding._replace(level=Severity.NOTE) if is_unseen else finding


def no_items(kind: Node, severity: Severity | None) -> Finding:
    help = "add `items`, such as `items: {type: string}`"
    return Finding(kind, "the array has no `items`", help, None, severity, NO_ITEMS)


def empty_range(low: Node, high: Node) -> Finding:
    message = f"no value satisfies both `{low.key}: {low.value}` and `{high.key}: {high.value}`"
    return Finding(low, message, "swap them, or correct one", rule=EMPTY_RANGE)


def wrong_choices(choices: list[tuple[Node, Any]], kind: Any) -> Iterator[Finding]:
    """Check choices, given with their values. All wrong types are reported as one finding."""
    is_typed = kind in JSON_TYPES and kind != "null"
    wrong = [node for node, value in choices if is_typed and not _is_of_type(value, kind)]
    if wrong and kind == "array":
        message = "`enum` is set on the array instead of on its items"
        yield Finding(wrong[0], message, "put `enum` under `items` only", rule=CHOICES)
        return
    if findings := [finding for node in wrong for finding in explain("type", {"type": kind}, node)]:
        fixes = tuple(f.fix if isinstance(f.fix, edits.Edit) else None for f in findings)
        yield findings[0]._replace(fix=fixes, level=None, rule=CHOICES)
        return
    seen = set()
    for node, value in choices:
        if (key := repr(value)) in seen:
            message, help = f"{quote(node)} is already a choice", "remove or correct the duplicate"
            yield Finding(node, message, help, None, Severity.WARNING, CHOICES)
        seen.add(key)


def _is_of_type(value: Any, kind: str) -> bool:
    found = "integer" if type(value) is float and value.is_integer() else type_of(value)
    return found in (kind, "null") or (found, kind) == ("integer", "number")


def _lacks_items(node: Node) -> bool:
    is_a_part = node.parent is not None and node.parent.key == "allOf"
    return lacks(node, *_ITEMS_ELSEWHERE) and not is_a_part and node.key not in ("not", "if")


def _limits(node: Node) -> Iterator[Finding]:
    written = node.mapping
    if "enum" in written:
        yield from wrong_choices([(c, c.value) for c in node["enum"]], written.get("type"))
    if isinstance(written.get("pattern"), str):
        yield from _pattern(node["pattern"])
    for low, high in _RANGES:
        if is_number(least := written.get(low)) and is_number(most := written.get(high)):
            flags = (written.get("exclusiveMinimum"), written.get("exclusiveMaximum"))
            is_open = low.endswith("imum") and ("exclusive" in low + high or True in flags)
            if written[low] > written[high] or (least == most and is_open):
                yield empty_range(node[low], node[high])
                return


def _pattern(node: Node) -> Iterator[Finding]:
    usable, error = usable_pattern(node.text), python_error(node.text)
    if usable is None:
        message = "`pattern` is not a valid regular expression" + (f": {error}" if error else "")
        yield Finding(node, message, "correct it, using JavaScript syntax", rule=PATTERN)
    elif usable != node.text:
        message, fix = "strict validators reject this pattern", edits.replace_value(node, usable)
        yield Finding(node, message, f"write `{usable}`, which means the same", fix, rule=PATTERN)
    elif error:
        message = f"tools written in Python cannot read this pattern: {error}"
        help = "use only simple classes and groups, as in [A-Za-z] and (...)"
        is_ecma = re.search(r"\\[pPuk][{<]|\(\?<|\[\^?\]|\\c[A-Z]", node.text)
        severity = Severity.WARNING if is_ecma else None
        yield Finding(node, message, help, None, severity, PATTERN, code="not-in-python")
    elif re.fullmatch(r"/\^.*/[gimsu]*|/.*\$/[gimsu]*", node.text):
        message, help = "the slashes are a part of this pattern, so nothing matches", "remove them"
        fix = edits.replace_value(node, node.text[1:-1]) if node.text.endswith("/") else None
        yield Finding(node, message, help, fix, Severity.WARNING, PATTERN)
