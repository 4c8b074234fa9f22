"""Finds and reads case files. schemas/cases.schema.json describes the same form for editors."""

import math
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from aitool import lazy
from aitool.documents import Document, DocumentError, Node, Source, read
from aitool.documents.limits import MAX_BYTES
from aitool.net.json_codec import read_json
from aitool.project.cases.case import Case, stand_in
from aitool.project.cases.matchers import MATCHERS, MISSING, is_number
from aitool.project.discovery import (
    DEPLOYMENT_NAMES,
    DESCRIPTION_NAMES,
    PUBLISH_NAMES,
    files_at,
    is_source,
)
from aitool.schema.messages import value_words
from aitool.schema.walk import JSON_TYPES
from aitool.spelling import closest, suggest

FOLDER = "tests"
FILES_FOLDER = "files"
SCHEMA_NAME = "cases.schema.json"
KEYS = ("name", "prompt", "method", "arguments", "accept", "result", "error", "drafted_by")
ERROR_KEYS = ("type", "status", "message", "body")

_JSON_DECIMAL = lazy.regex(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_OPERANDS = {
    "text": "a string",
    "file": "a path",
    "pattern": "a regular expression",
    "number": "a number",
    "length": "an integer or a matcher",
    "type": "one of " + ", ".join(JSON_TYPES),
    "list": "a list with at least one item",
    "true": "`true`",
    "digest": "64 hexadecimal digits",
}


class CaseFile:
    """A file's valid `cases`, and the `problems` of the file and of its other cases."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.cases: list[Case] = []
        self.problems: list[DocumentError] = []
        self.document: Document | None = None
        try:
            self.document = read(path)
        except DocumentError as error:
            self.problems.append(error)
            self.source: Source = error.place.source
            return
        self.source = self.document.source
        self.problems += self.document.problems
        root = self.document.root
        if not root["cases"].exists:
            self._report("missing-key", root, "the file has no `cases`", "start it with `cases:`")
            return
        self._check_keys(root, ("cases",))
        self._is_kind(root["cases"], list | None, "a list", "start each case with `- `")
        for node in root["cases"]:
            known = len(self.problems)
            if self._is_kind(node, dict, "an object", "write `- method: NAME`"):
                case = self._case(node)
                self.cases += [case] if len(self.problems) == known else []

    def _case(self, node: Node) -> Case:
        self._check_keys(node, KEYS)
        method, arguments, accept = node["method"], node["arguments"], node["accept"]
        for key in ("name", "prompt", "method", "drafted_by"):
            self._is_kind(node[key], str | None, "a string", "put it in quotes")
        for mapping in (arguments, accept):
            self._is_kind(mapping, dict | None, "an object", "write `{name: value}`")
        case = Case(
            node,
            method.value,
            node["name"].text,
            node["prompt"].text.strip(),
            {k: self._argument(v) for k, v in arguments.items()} if arguments.exists else None,
            {key: self._expected(inner) for key, inner in accept.items()},
            self._expected(node["result"]) if node["result"].exists else MISSING,
            self._error(node["error"]) if node["error"].exists else None,
            node["drafted_by"].text,
        )
        if not method.exists:
            if not any(closest(key, KEYS) == "method" for key in node.mapping):
                help = "name the method, or write `method: null` if a model should call nothing"
                self._report("missing-key", node, "this case has no `method`", help)
        elif method.value is None:
            if not case.prompt:
                cause = "a case with `method: null` needs a `prompt`"
                self._report("missing-key", method, cause, "add one, or name the method")
            for key in ("arguments", "accept", "result", "error"):
                if node[key].exists:
                    cause = f"a case with `method: null` makes no call, so it cannot have `{key}`"
                    self._report("invalid-value", node[key], cause, "remove it, or name the method")
        elif node["result"].exists and node["error"].exists:
            cause = "a case cannot have both `result` and `error`"
            self._report("invalid-value", node["error"], cause, "remove one of them")
        return case

    def _error(self, node: Node) -> dict[str, Any]:
        value = node.value
        if value is True:
            return {}
        if isinstance(value, str) and value:
            return {"message": {"$contains": value}}
        if type(value) is int:
            return {"status": value}
        if not isinstance(value, dict):
            cause = "`error` must be a part of the message, an HTTP status, an object or `true`"
            self._report("wrong-type", node, cause, "remove it if the call should succeed")
        self._check_keys(node, ERROR_KEYS)
        expected = {key: self._expected(v) for key, v in node.items() if key in ERROR_KEYS}
        if text := node["message"].text:
            expected["message"] = {"$contains": text}
        return expected

    def _argument(self, node: Node) -> Any:
        if kind := stand_in(node.value):
            if kind != "$exactly":
                self._is_kind(node[kind], str, "a string", "put it in quotes")
            return {kind: self._literal(node[kind])}
        if isinstance(node.value, dict):
            if node.value and node.value.keys() <= MATCHERS.keys():
                self._report(
                    "invalid-value",
                    node,
                    "`arguments` takes values, not matchers",
                    "put the matcher under `accept`; to send this object, wrap it in `$exactly`",
                )
            return {key: self._argument(inner) for key, inner in node.items()}
        if isinstance(node.value, list):
            return [self._argument(item) for item in node]
        return self._literal(node)

    def _expected(self, node: Node) -> Any:
        if isinstance(node.value, list):
            return [self._expected(item) for item in node]
        if not isinstance(node.value, dict):
            return self._literal(node)
        expected = {}
        for key, inner in node.items():
            if key in MATCHERS:
                self._check_operand(inner, MATCHERS[key])
            elif key.startswith("$") and (meant := closest(key, MATCHERS, 0.8)):
                cause = f"there is no matcher `{key}`"
                self._report("invalid-value", inner, cause, f"did you mean `{meant}`?")
            expected[key] = self._literal(inner) if key == "$exactly" else self._expected(inner)
        if "$within" in expected and "$near" not in expected:
            cause = "`$within` needs `$near`"
            self._report("missing-key", node, cause, "write `{$near: 3.14, $within: 0.01}`")
        return expected

    def _check_operand(self, node: Node, kind: str) -> None:
        value = node.value
        is_valid = {
            "value": value != "",
            "literal": True,
            "number": is_number(value),
            "length": type(value) is int or bool(node.mapping),
            "type": value in JSON_TYPES,
            "list": isinstance(value, list) and bool(value),
            "true": value is True,
            "digest": bool(re.fullmatch("[0-9a-fA-F]{64}", node.text)),
        }.get(kind, bool(node.text))
        if not is_valid:
            cause = f"`{node.key}` takes {_OPERANDS.get(kind, 'a value that is not empty')}"
            needs_quotes = kind in ("text", "pattern", "file", "type") and not node.text
            help = "put it in quotes" if needs_quotes else "correct its value"
            self._report("wrong-type", node, cause, help)
        elif kind == "pattern":
            try:
                re.compile(value)
            except (re.error, RecursionError, OverflowError) as error:
                cause = f"this is not a valid regular expression: {error}"
                self._report("invalid-value", node, cause, "to find plain text, use `$contains`")

    def _literal(self, node: Node) -> Any:
        """Copy a value. A decimal keeps its digits, as it does in `invoke`."""
        value = node.value
        if isinstance(value, dict):
            return {key: self._literal(inner) for key, inner in node.items()}
        if isinstance(value, list):
            return [self._literal(item) for item in node]
        if isinstance(value, float) and not math.isfinite(value):
            self._report("invalid-value", node, "JSON has no such number", "use a finite number")
        elif is_number(value) and _JSON_DECIMAL.fullmatch(digits := node.place.text):
            with suppress(ValueError):  # YAML has rounded a tiny number to 0.
                return read_json(digits)
        elif not isinstance(value, str | int | float | None):
            self._report("wrong-type", node, "this value is not JSON", "remove its tag")
        return value

    def _check_keys(self, node: Node, known: Collection[str]) -> None:
        for key, inner in node.items():
            if key not in known and not key.startswith("x-"):
                cause = f"unknown key `{key}`"
                error = DocumentError("unknown-key", inner.key_place, cause, suggest(key, known))
                self.problems.append(error)

    def _is_kind(self, node: Node, kind: Any, words: str, help: str) -> bool:
        if not (fits := isinstance(node.value, kind)):
            subject = f"`{node.key}`" if isinstance(node.key, str) else "a case"
            cause = f"{subject} must be {words}, but it is {value_words(node.value)}"
            self._report("wrong-type", node, cause, help)
        return fits

    def _report(self, kind: str, node: Node, cause: str, help: str) -> None:
        place = node.key_place if isinstance(node.value, dict | list | None) else node.place
        self.problems.append(DocumentError(kind, place, cause, help))


def yaml_files(folder: Path) -> list[Path]:
    """List the YAML files in `folder` and below, except hidden ones and the cases' own files."""
    found: list[Path] = []
    for here, folders, names in os.walk(folder):
        folders[:] = sorted(
            name
            for name in folders
            if is_source(name) and name != FILES_FOLDER and not files_at(Path(here, name))
        )
        wanted = (n for n in sorted(names) if n.lower().endswith((".yaml", ".yml")) and n[0] != ".")
        found += filter(os.path.isfile, (Path(here, name) for name in wanted))
    return found


def file_for(method: str) -> str:
    """Name the file for a method's cases, from the project's root."""
    name = f"{method}.yaml"
    # Under a name such as publish.yaml, the folder would be taken for a project.
    is_taken = name.lower() in (*PUBLISH_NAMES, *DEPLOYMENT_NAMES, *DESCRIPTION_NAMES)
    return f"{FOLDER}/{method}-cases.yaml" if is_taken else f"{FOLDER}/{name}"


def case_files(folder: Path) -> Iterator[CaseFile]:
    """Read the case files in `folder`. YAML files of other test tools are left out."""
    return filter(None, map(read_if_cases, yaml_files(folder)))


def read_if_cases(path: Path) -> CaseFile | None:
    """Read the file if it links to our schema, or if one of its cases has our keys."""
    content = b""
    with suppress(OSError), path.open("rb") as stream:
        content = stream.read(MAX_BYTES).replace(b"\0", b"")  # UTF-16 then gets its own error.
    if SCHEMA_NAME.encode() in content.partition(b"\n")[0]:
        return CaseFile(path)
    if not (b"cases" in content and b"method" in content):
        return None
    file = CaseFile(path)
    if file.document and isinstance(file.document.root["cases"].value, list):
        is_ours = any(map(_looks_like_case, file.document.root["cases"]))
    else:
        marks = (rb"^\W{0,4}cases", rb"\bmethod", rb"\b(?:prompt|arguments|result)")
        colon = rb"[\"']?\s*(?::|\xef\xbc\x9a)"
        is_ours = all(re.search(mark + colon, content, re.MULTILINE) for mark in marks)
    return file if is_ours else None


def _looks_like_case(node: Node) -> bool:
    keys = [key for key in node.mapping if not key.startswith("x-")]
    meant = [key if key in KEYS else closest(key, KEYS) for key in keys]
    return "method" in meant and (all(meant) or not {"prompt", "arguments"}.isdisjoint(keys))


def file_problems(case: Case, root: Path) -> Iterator[DocumentError]:
    """Check each `$file`. It must be near, as a case must not send just any file to a server."""
    folders = [os.path.realpath(folder) for folder in (root, case.path.parent)]
    for node in case.files():
        path = case.path.parent / node.text
        if not os.path.isfile(path):
            cause = f"the file {node.text} does not exist"
            help = "write its path from the folder of this file, with / between folders"
            yield DocumentError("case-file", node.place, cause, help)
        elif not any(map(path.resolve().is_relative_to, folders)):
            cause = f"the file {node.text} is outside the project"
            yield DocumentError("case-file", node.place, cause, f"copy it into {FOLDER}/")
