"""Reads `.aitool.yaml`: the rules to ignore, and what a model is offered."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from aitool import lazy
from aitool.documents import Document, DocumentError, Node, read, read_source
from aitool.documents.scalars import as_text, plain_value
from aitool.files import shown
from aitool.spelling import closest, suggest

CONFIG_FILE = ".aitool.yaml"
_SECTIONS = {"offer": ("methods", "tags", "read-only", "set"), "effects": ("reads", "writes")}
KEYS = ("ignore", *_SECTIONS)
_CHOOSES = lazy.regex(
    r"(?m)^[^\w#\r\n]*+(offer|effects|methods|tags|read-only|set|reads|writes)(?![\w-])"
)
WRONG_NAMES = (".aitool.yml", "aitool.yaml", f"{CONFIG_FILE}.txt", f"src/{CONFIG_FILE}")


@dataclass
class Config:
    """The parsed file. Without one, every field is empty."""

    root: Node | None = None
    choice: dict[str, Any] = field(default_factory=dict)
    """The valid entries of `offer` and `effects`, by key."""
    errors: list[DocumentError] = field(default_factory=list)
    """Errors that could change what is offered. A mistake in `ignore` is not one."""

    def node(self, key: str) -> Node:
        """Find one of the keys of `choice` in the file."""
        assert self.root
        return next(self.root[name][key] for name, keys in _SECTIONS.items() if key in keys)


def config_paths(project: Path) -> list[Path]:
    """List the places where the file may be, the nearest first."""
    return [folder / CONFIG_FILE for folder in (project, *project.parents)]


def read_config(project: Path) -> Config:
    """Read the nearest file, in the project's root or in a folder above it."""
    try:
        _reject_misnamed(project)
        if (path := next(filter(os.path.isfile, config_paths(project)), None)) is None:
            return Config()
        document = read(path)
    except DocumentError as error:
        return Config(errors=[error])
    config = Config(document.root)
    chooses = _CHOOSES.search(document.text)
    if chooses and (typed := _full_width(document)):
        return Config(document.root, errors=[typed])
    for name, section in document.root.items():
        try:
            if name in _SECTIONS:
                config.choice |= _read_section(section, _SECTIONS[name])
            elif name != "ignore":
                _reject_misplaced(name, section)
        except DocumentError as error:
            config.errors.append(error)
    if chooses or config.choice:
        config.errors += document.problems
    if chooses and not config.errors and document.root.mapping.keys().isdisjoint(_SECTIONS):
        place = document.source.place(*chooses.span(1))
        cause = f"`{chooses[1]}` is not read here, so every method would be offered"
        help = "write `offer:` at the start of a line, and its keys indented below it"
        config.errors.append(DocumentError("unknown-key", place, cause, help))
    return config


def _reject_misnamed(project: Path) -> None:
    """Refuse a file that was meant to limit the offer. Ignoring it would offer everything."""
    for name in WRONG_NAMES:
        if os.path.isfile(os.path.join(project, name)):
            source = read_source(project / name)
            if found := re.search(rf"(?m)^(?:{'|'.join(_SECTIONS)})\b", source.text):
                cause = "aitool does not read this file, so every method would be offered"
                help = f"move it to {shown(project / CONFIG_FILE)}"
                raise DocumentError("invalid-choice", source.place(*found.span()), cause, help)


def _full_width(document: Document) -> DocumentError | None:
    from aitool.documents.full_width import corrections, error_for  # Few projects need it.

    return next(map(error_for, corrections(document.source)), None)


def _reject_misplaced(name: str, node: Node) -> None:
    """Refuse a key that was meant to limit the offer. Ignoring it would offer everything."""
    helps = {section: f"did you mean `{section}`?" for section in _SECTIONS}
    helps |= {k: f"write `{k}` below `{s}:`" for s, keys in _SECTIONS.items() for k in keys}
    meant = closest(name.partition("：")[0], helps)
    if meant or not node.mapping.keys().isdisjoint(helps):
        help = helps[meant] if meant else suggest(name, KEYS)
        raise DocumentError("unknown-key", node.key_place, f"`{name}` is not a valid key", help)


def _read_section(section: Node, keys: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(section.value, dict | None):
        raise _wrong_type(section, "a mapping", f"its keys are {', '.join(keys)}")
    found = {}
    for key, node in section.items():
        if key not in keys:
            cause = f"`{key}` is not a valid key of `{section.key}`"
            raise DocumentError("unknown-key", node.key_place, cause, suggest(key, keys))
        found[key] = {"read-only": _flag, "set": _values}.get(key, _names)(node)
    return found


def _flag(node: Node) -> Any:
    if not isinstance(node.value, bool):
        raise _wrong_type(node, "true or false", "to name methods, use `effects: {reads: [...]}`")
    return node.value


def _values(node: Node) -> Any:
    if not isinstance(node.value, dict | None):
        raise _wrong_type(node, "a mapping", "write `set: {owner: bot}`")
    for value in node.walk():
        if re.match(r"\$\{\s*(?:env|secret)\b", value.text):
            cause = f"`${{...}}` is not evaluated in {CONFIG_FILE}"
            help = "remove this entry, and give the value in the variable AITOOL_SET_NAME"
            raise DocumentError("invalid-choice", value.place, cause, help)
    return {key: _as_written(value) for key, value in node.items()}


def _as_written(node: Node) -> Any:
    """Keep `007` and `1.10` as text. Where a number is needed, they are converted later."""
    span = node.written.span
    written = node.document.text[span.start : span.end]
    is_number = type(node.value) in (int, float) and plain_value(written) == node.value
    return written if is_number and written != as_text(node.value) else node.value


def _names(node: Node) -> Any:
    names = [_as_written(item) for item in (node if isinstance(node.value, list) else [node])]
    if not all(isinstance(name, str | int) for name in names):
        raise _wrong_type(node, "a list of names", f"write `{node.key}: [NAME]`, or remove it")
    return tuple(map(as_text, names))


def _wrong_type(node: Node, wanted: str, help: str) -> DocumentError:
    return DocumentError("wrong-type", node.key_place, f"`{node.key}` must be {wanted}", help)
