"""Explaining a failed JSON Schema keyword in terms of what to change in the file.

Our schemas may add `patternErrorMessage` and `x-help` for the wording; `x-severity`, a mapping
from keyword to severity, for limits that are not certain; and `x-aliases`, a mapping from what
people write to the key or choice that they mean.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from aitool.documents import Node, edits
from aitool.documents.scalars import YES_OR_NO, as_text, plain_value
from aitool.lint.finding import Finding, Severity
from aitool.lint.rules.fields import (
    INVALID_VALUE,
    MISSING_KEY,
    NUMBER_AS_TEXT,
    TEXT_FOR_NUMBER,
    UNKNOWN_KEY,
    WRONG_TYPE,
)
from aitool.lint.wording import is_private, label, literal, quote
from aitool.project.settings import Setting
from aitool.schema.messages import DEMANDS, type_words, value_words
from aitool.schema.walk import Schema, types_of, undeclared_keys
from aitool.spelling import closest, is_slip, same_letters, suggest


def explain(keyword: str, schema: Schema, at: Node | Setting) -> Iterator[Finding]:
    """Explain why `at` fails `keyword` of `schema`."""
    severity = schema.get("x-severity", {}).get(keyword)
    for finding in _explain(keyword, schema, at):
        yield finding._replace(level=finding.level or (severity and Severity(severity)))


def _explain(keyword: str, schema: Schema, at: Node | Setting) -> Iterator[Finding]:
    if keyword == "required":
        yield from _missing_keys(schema, at)
    elif keyword in ("additionalProperties", "unevaluatedProperties"):
        yield from _unknown_keys(schema, at)
    elif keyword == "type":
        yield _wrong_type(schema, at)
    elif keyword in ("enum", "const"):
        yield _wrong_choice(schema["enum"] if keyword == "enum" else [schema["const"]], schema, at)
    else:
        message, help = _other(keyword, schema, at)
        yield Finding(at, message, schema.get("x-help", help), rule=INVALID_VALUE)


def _meant(key: str, schema: Schema, at: Node | Setting) -> str | None:
    absent = [name for name in schema.get("properties", {}) if name not in at.value]
    return closest(schema.get("x-aliases", {}).get(key, key), absent)


def _missing_keys(schema: Schema, at: Node | Setting) -> Iterator[Finding]:
    is_closed = False in (schema.get("additionalProperties"), schema.get("unevaluatedProperties"))
    unknown = undeclared_keys(schema, at.value) if is_closed else ()
    # An extension such as `x-type` is not reported as a misspelling.
    misspelled = {_meant(key, schema, at) for key in unknown if not key.startswith("x-")}
    for key in schema["required"]:
        if key not in at.value and key not in misspelled:
            about = schema.get("properties", {}).get(key, {})
            purpose = about.get("description", "") if isinstance(about, dict) else ""
            purpose = purpose.partition(". ")[0].rstrip(".")
            help = f"add `{key}`" + (f": {purpose[0].lower()}{purpose[1:]}" if purpose else "")
            yield Finding(at, f"{label(at)} has no `{key}`", help, rule=MISSING_KEY, key=key)


def _unknown_keys(schema: Schema, at: Node | Setting) -> Iterator[Finding]:
    meanings = {key: _meant(key, schema, at) for key in undeclared_keys(schema, at.value)}
    claims = Counter(meanings.values())
    for key, meant in meanings.items():
        child = at[key]
        node = child.node if isinstance(child, Setting) else child
        if node.exists and node.place.text.startswith("&"):
            continue  # The key exists only to hold an anchor.
        message = f"`{key}` is not a valid key of {label(at)}"
        if meant is None:
            help = schema.get("x-help", "remove it, or check its spelling and indentation")
            yield Finding(node.key_place, message, help, rule=UNKNOWN_KEY)
            continue
        is_certain = is_slip(key, meant)
        is_fixable = is_certain and node.key == key and claims[meant] == 1
        fix = edits.rename_key(node, meant) if is_fixable else None
        severity = Severity.ERROR if is_certain or meant in schema.get("required", ()) else None
        help = f"did you mean `{meant}`?"
        yield Finding(node.key_place, message, help, fix, severity, UNKNOWN_KEY, key=meant)


def _wrong_type(schema: Schema, at: Node | Setting) -> Finding:
    wanted = [name for name in types_of(schema) if name != "null"] or ["null"]
    node = at.origin if isinstance(at, Setting) else at
    must = f"{label(at)} must be {type_words(wanted)}"
    if isinstance(at, Setting) and (not at.is_known or (at.text and "env(" in node.text)):
        help = "wrap it in json(), as in ${json(env('NAME'))}"
        return Finding(
            node, f"{must}, but this expression always returns a string", help, rule=TEXT_FOR_NUMBER
        )
    value, is_as_written = at.value, at.value == node.value
    if "string" in wanted and "object" not in wanted and isinstance(value, bool | int | float):
        return number_as_text(at)
    typed = _as_wanted(value, wanted)
    if typed is not None:
        loses_digits = not isinstance(typed, bool) and re.match(r"[-+]?0\d|.{16}", value)
        is_safe = is_as_written and (not loses_digits or str(typed) == value)
        fix = edits.replace_value(node, typed) if is_safe else None
        help = "remove the quotes" if plain_value(value) == typed else f"write {literal(typed)}"
        return Finding(node, f"{must}, but {quote(at)} is a string", help, fix, rule=WRONG_TYPE)
    if "array" in wanted and isinstance(value, str) and value:
        is_one_item = is_as_written and not re.search(r"[,，\s]", value)
        items = schema.get("items", {})
        fits = is_one_item and isinstance(items, dict) and items.get("type", "string") == "string"
        fix = edits.replace_value(node, [value]) if fits else None
        help = "write each item on a line of its own, after `- `"
        return Finding(at, f"{must}, not a string", help, fix, rule=WRONG_TYPE)
    if value is None:
        return Finding(at, f"{must}, but is empty", "give it a value", rule=WRONG_TYPE)
    help = schema.get("x-help", f"write it as {type_words(wanted)}")
    found = (
        quote(at) if isinstance(value, str | float) and not is_private(at) else value_words(value)
    )
    return Finding(at, f"{must}, not {found}", help, rule=WRONG_TYPE)


def number_as_text(at: Node | Setting) -> Finding:
    """Report a value that should be a string, but that YAML read as a number, boolean or date."""
    node = at.origin if isinstance(at, Setting) else at
    span = node.written.span
    written = node.document.text[span.start : span.end]
    if at.value != node.value or node.written.style != "plain":
        message = f"{label(at)} must be a string, not {value_words(at.value)}"
        return Finding(at, message, "put it in quotes, or use str()", rule=NUMBER_AS_TEXT)
    is_changed = node.is_date or as_text(at.value) != written or len(written) > 15
    reading = "a date" if node.is_date else value_words(at.value)
    if is_changed and not node.is_date and not is_private(at):
        reading = f"{value_words(at.value)}, {literal(at.value)}" if len(written) <= 15 else reading
    return Finding(
        node,
        f"{label(at)} must be a string, but without quotes it is read as {reading}",
        "put it in quotes",
        edits.replace_value(node, written),
        Severity.ERROR if is_changed else None,
        NUMBER_AS_TEXT,
    )


def _as_wanted(value: Any, wanted: list[str]) -> Any:
    """Convert a string to the number or boolean that the schema expects, if possible."""
    if not isinstance(value, str):
        return None
    if "boolean" in wanted:
        return YES_OR_NO.get(value.lower())
    typed = plain_value(value)
    kinds = (int, float) if "number" in wanted else (int,) if "integer" in wanted else ()
    return typed if type(typed) in kinds else None


def _wrong_choice(choices: list[Any], schema: Schema, at: Node | Setting) -> Finding:
    names = {as_text(choice): choice for choice in choices if choice is not None}
    node = at.origin if isinstance(at, Setting) else at
    text = "" if is_private(at) or isinstance(at.value, dict | list) else as_text(at.value)
    meant = closest(schema.get("x-aliases", {}).get(text.lower(), text), names) if text else None
    is_certain = meant is not None and same_letters(text, meant) and at.value == node.value
    message = f"{label(at)} cannot be {quote(at, otherwise='this value')}"
    if "enum" in schema.get("x-severity", ()):
        message = f"{quote(at)} is not a known {label(at)}"
    return Finding(
        at,
        message,
        schema["x-help"] if "x-help" in schema and not meant else suggest(meant or text, names),
        edits.replace_value(node, names[meant or ""]) if is_certain else None,
        Severity.ERROR if meant and is_slip(text, meant) else None,
        INVALID_VALUE,
    )


def _other(keyword: str, schema: Schema, at: Node | Setting) -> tuple[str, str]:
    name = label(at)
    if keyword in ("minLength", "minItems", "minProperties") and not at.value:
        return f"{name} is empty", "give it a value"
    if keyword == "pattern":
        wanted = schema.get("patternErrorMessage", f"must match the pattern {schema['pattern']}")
        found = "" if is_private(at) else f", not {quote(at)}"
        return f"{name} {wanted}{found}", "correct it"
    if keyword == "uniqueItems":
        return f"{name} has a duplicate item", "remove the duplicate"
    if keyword in DEMANDS:
        is_shown = isinstance(at.value, int | float) and not is_private(at)
        found = f", not {at.value}" if is_shown else ""
        return f"{name} must {DEMANDS[keyword].format(schema[keyword])}{found}", "change it"
    if keyword == "format":
        return f"{name} must be a valid {schema['format']}", "correct it"
    return f"{name} is not allowed here", "remove it"
