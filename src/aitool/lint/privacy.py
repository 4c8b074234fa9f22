"""Which values of a project's files a report may show.

A secret can have any name, so this goes by place. In s.yaml and the files merged into it, only
the values of known, harmless keys are shown. A misspelled key or wrong indentation therefore
hides more, never less.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, Literal

from aitool import lazy
from aitool.documents import Source
from aitool.documents.scalars import as_text
from aitool.documents.scanning import Entry, Value
from aitool.lint.finding import Privacy
from aitool.lint.rules.secrets import secret_defaults
from aitool.lint.wording import PRIVATE_KEYS
from aitool.project import Project, discovery
from aitool.project.deployment import Deployment
from aitool.project.settings import Setting
from aitool.secrets import SHORTEST_REPORTED, marks_secret, may_name_secret
from aitool.spelling import closest, is_slip

FileKind = Literal["deployment", "publish", "description"]
Visibility = Literal["shown", "hidden", "if marked"]
"""With `if marked`, a value is shown only by a finding or a fix that is about it."""

_TOP_KEYS: tuple[tuple[FileKind, str], ...] = (
    ("description", "openapi|swagger|identity"),
    ("deployment", "edition|resources|services|vars|template|environments"),
    ("publish", "Edition|Parameters"),
)
_IN_A_DEPLOYMENT = lazy.regex(
    r"""\A(?![\s\S]*"(?:openapi|swagger|identity)")"""
    r"""[\s\S]*?\b(?:props|overlays|vars|environmentVariables)["']?\s*[:：]"""
)
"""For a base file of any name, whose top keys are misspelled or in JSON."""
_HOLD_NAMES = {"resources", "services", "template", "components", "flow", "actions"}
"""The user chooses the keys directly under these."""
_MORE_KEYS = ("services", "environments", "overlays", "components", "service", "function", "<<")
_SAMPLES = {"default", "value", "example", "examples", "enum", "const"}
_PROGRAM = lazy.regex(
    r"""["']?(?:[\w./-]+\.(?:py|[mc]?js|sh)|/var/fc/[\w./-]+|python[\d.]*|node|npm)["']?"""
)
_VARIABLE = lazy.regex(r"\bvars\.([\w-]+)")


def visibility(kind: FileKind, value: Value, text: str, privacy: Privacy) -> Visibility:
    keys = value.entry.keys
    if kind == "deployment":
        # An alias can put a value anywhere, and `NAME=value` is a variable in the wrong place.
        is_remark = text[0] == "#" and not re.search(r"[!-~]{4}", text)
        if (value.is_loose and not is_remark) or re.match(r"&|[\w-]+=", text):
            return "hidden"
        if keys[-1:] in (["command"], ["args"]) and _PROGRAM.fullmatch(text):
            keys.pop()
        return "shown" if _is_public(keys, privacy.variables) else "hidden"
    name = _owner_of_default(keys) if kind == "publish" else None
    if name not in (None, "region", *privacy.parameters):
        return "hidden"
    return _in_description(value, keys)


def privacy_of(project: Project) -> Privacy:
    defaults = secret_defaults(project)
    secrets = {text for node in defaults for text in (node.text, node.place.text.strip("\"'"))}
    privacy = Privacy(tuple(sorted(secrets)))
    declared = frozenset(project.parameters.declared)
    if not (deployment := project.deployment):
        return privacy if project.failures else privacy._replace(parameters=declared)
    variables = _public_variables(deployment)
    leaves = (*_leaves(deployment.written), *_leaves(deployment.settings))
    private = [leaf for keys, leaf in leaves if not _is_public(keys, variables)]
    texts = {as_text(leaf.value) for leaf in private if isinstance(leaf.value, str | int | float)}
    return privacy._replace(
        private=tuple(t for t in texts if len(t) >= SHORTEST_REPORTED and not is_known_key(t)),
        variables=variables,
        parameters=declared - {name for leaf in private for name in leaf.params},
    )


def is_code(source: Source) -> bool:
    return source.path.suffix in (".py", ".js", ".cjs", ".mjs")


def file_kind(source: Source) -> FileKind:
    name = source.path.name
    if name in discovery.DESCRIPTION_NAMES:
        return "description"
    if name in discovery.PUBLISH_NAMES:
        return "publish"
    if name in discovery.DEPLOYMENT_NAMES or name == "env.yaml":
        return "deployment"
    found = (k for k, keys in _TOP_KEYS if re.search(rf"(?m)^(?:{keys})\s*[:：]", source.text))
    return next(found, "deployment" if _IN_A_DEPLOYMENT.search(source.text) else "description")


def is_known_key(word: str) -> bool:
    return word in _known_keys()


def _public_variables(deployment: Deployment) -> frozenset[str]:
    uses: dict[str, list[list[str]]] = {}
    for node in (node for document in deployment.documents for node in document.root.walk()):
        for name in _VARIABLE.findall(node.text):
            uses.setdefault(name, []).append([key for key in node.path if isinstance(key, str)])
    public = frozenset(uses)
    while True:  # A variable that feeds a private one is private too.
        kept = frozenset(n for n in public if all(_is_public(keys, public) for keys in uses[n]))
        if kept == public:
            return public
        public = kept


def _leaves(
    setting: Setting, keys: tuple[str, ...] = ()
) -> Iterator[tuple[Sequence[str], Setting]]:
    if setting.children is None:
        yield keys, setting
    for item in setting:
        yield from _leaves(item, keys)
    for key, child in setting.items():
        yield from _leaves(child, (*keys, key))


def _is_public(keys: Sequence[str], variables: frozenset[str]) -> bool:
    """Whether the value under these keys of s.yaml may be shown."""
    if keys and keys[0] == "vars":
        if len(keys) < 2 or not (keys[1] in variables or keys[1] == "region"):
            return False
        keys = keys[2:]
    elif len(keys) > 1 and keys[-2] in _HOLD_NAMES and "flow" not in keys:
        return _is_public_key(keys[-1])  # No resource is a scalar, so this is something else.
    if len(keys) > 1 and keys[-2] == "props" and not closest(keys[-1], _props()):
        return False  # It may be a variable that is not indented far enough.
    is_name = False
    for key in keys:
        if key in PRIVATE_KEYS or not (is_name or _is_public_key(key)):
            return False
        is_name = not is_name and key in _HOLD_NAMES
    return True


@lru_cache(maxsize=1024)
def _is_public_key(key: str) -> bool:
    meant = key if is_known_key(key) else closest(key, _known_keys())
    if meant is None or key.isupper() or meant in PRIVATE_KEYS or meant == "vars":
        return False
    return is_slip(key, meant) and not may_name_secret(meant)


def _schema() -> Any:
    from aitool.lint.schema_errors.bundled import bundled_schema  # Descriptions do not need it.

    return bundled_schema("s")


@cache
def _props() -> tuple[str, ...]:
    return (*_schema()["definitions"]["fc3"]["properties"], "codeUri")


@cache
def _known_keys() -> tuple[str, ...]:
    def keys_in(schema: Any) -> Iterator[str]:
        if isinstance(schema, dict):
            yield from schema.get("properties", ())
            yield from schema.get("x-aliases", ())
        for inner in schema.values() if isinstance(schema, dict) else schema:
            if isinstance(inner, dict | list):
                yield from keys_in(inner)

    return tuple(dict.fromkeys((*keys_in(_schema()), *_MORE_KEYS, "codeUri")))


def _owner_of_default(keys: list[str]) -> str | None:
    """Return the parameter whose default, or misspelled default, is under these keys."""
    for index, key in enumerate(keys):
        if closest(key, ("default",)):
            return keys[index - 1] if index else ""
    return None


def _in_description(value: Value, keys: list[str]) -> Visibility:
    around = list(value.entry.lineage())
    samples = [entry for entry in around if _is_sample(entry)]
    if any(entry.has_text and may_name_secret(entry.key) for entry in around):
        return "hidden"
    if keys and (may_name_secret(keys[-1]) or "headers" in keys[-2:]):
        return "hidden"
    if not {"environmentVariables", "authConfig", "set"}.isdisjoint(keys[-2:]):
        return "hidden"
    if samples and any(map(_holds_secret, around)):
        return "hidden"
    is_data = any(entry.key != "enum" for entry in samples) or any(k[:2] == "x-" for k in keys)
    is_data |= any(map(may_name_secret, keys))
    return "if marked" if is_data or value.is_loose or "url" in keys[-1:] else "shown"


def _is_sample(entry: Entry) -> bool:
    is_name = entry.parent and entry.parent.key in ("properties", "responses")
    return not is_name and _is_sample_key(entry.key)


@lru_cache(maxsize=1024)
def _is_sample_key(key: str) -> bool:
    return key in _SAMPLES or is_slip(key, "default")


def _holds_secret(entry: Entry) -> bool:
    """Whether this is a field whose sample values may be credentials."""
    if may_name_secret(entry.key) or entry.key == "headers":
        return True
    fields = entry.fields
    is_for_person = fields.get("form") == "form" and fields.get("type") == "string"
    is_header = fields.get("in") in ("header", "cookie")
    return is_header or is_for_person or any(marks_secret(*field) for field in fields.items())
