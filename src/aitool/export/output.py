"""An export as text, and as files."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from aitool.documents.writing import block
from aitool.errors import AitoolError
from aitool.export.exporting import Export
from aitool.files import shown, write_atomic

_YAML = (".yaml", ".yml")
_MAX_FIELDS = 8


def as_text(export: Export, suffix: str = "", *, indent: int | None = 2) -> str:
    """Render the export as YAML or JSON, by `suffix`. Several files become one object."""
    if len(export.files) > 1:
        content = {Path(name).stem: data for name, data in export.files.items()}
    else:
        [(name, content)] = export.files.items()
        suffix = suffix if suffix in (".json", *_YAML) else Path(name).suffix
    return _serialized(content, suffix, indent)


def save(export: Export, path: str, *, force: bool = False) -> list[Path]:
    """Write the export into a folder or one file. Every file is checked before any is written."""
    target = Path(os.path.expanduser(path))
    is_folder = target.is_dir() or path.endswith(("/", os.sep))
    if is_folder or (len(export.files) > 1 and not target.suffix):
        texts = {target / n: _serialized(data, Path(n).suffix) for n, data in export.files.items()}
    else:
        texts = {target: as_text(export, target.suffix.lower())}
    contents = {file: text.encode("utf-8", "backslashreplace") for file, text in texts.items()}
    for file, content in contents.items():
        if file.exists() and not file.is_file():
            raise AitoolError(
                f"{shown(file)} is not a regular file", help="pass another path to -o"
            )
        if not force and file.exists() and file.read_bytes() != content:
            raise AitoolError(f"{shown(file)} already exists", help="pass --force to replace it")
    for file, content in contents.items():
        write_atomic(file, content)
    return list(contents)


def _serialized(content: Any, suffix: str, indent: int | None = 2) -> str:
    if isinstance(content, str):
        return content
    if suffix in _YAML:
        return block(content)
    return json.dumps(content, ensure_ascii=False, check_circular=False, indent=indent) + "\n"


def loss_lines(export: Export) -> Iterator[str]:
    """Yield the methods that are left out, then a line for each kind of loss."""
    by_reason: dict[str, list[str]] = {}
    for method, reason in export.left_out.items():
        by_reason.setdefault(reason, []).append(method)
    for reason, names in by_reason.items():
        if len(names) > _MAX_FIELDS:
            yield f"{len(names)} methods are left out{_listed(names)}: {reason}"
        else:
            yield from (f"{name} is left out: {reason}" for name in names)
    kinds: dict[tuple[str, str], dict[str, list[str]]] = {}
    renamed = Counter(loss.problem for loss in export.losses if loss.part == "name")
    for problem, count in renamed.items():
        if count > _MAX_FIELDS:
            yield f"{count} methods: {problem}; the export renames them, and --json has the names"
    for loss in (loss for loss in export.losses if renamed[loss.problem] <= _MAX_FIELDS):
        fields = kinds.setdefault((loss.problem, loss.remedy), {}).setdefault(loss.method, [])
        if loss.fields:
            fields.append(f"result.{loss.field}" if loss.part == "result" else loss.field)
    for (problem, remedy), methods in kinds.items():
        places = ", ".join(method + _listed(fields) for method, fields in methods.items())
        yield f"{places}{': ' if places else ''}{problem}; the export {remedy}"


def as_data(export: Export) -> dict[str, Any]:
    return {
        "format": export.format,
        "files": export.files,
        "methods": export.methods,
        "left_out": export.left_out,
        "losses": [
            {"method": loss.method or None, "part": loss.part, "field": loss.field or None}
            | {"problem": loss.problem, "remedy": loss.remedy}
            for loss in export.losses
        ],
        "notes": export.notes,
    }


def _listed(fields: Iterable[str]) -> str:
    names = list(dict.fromkeys(fields))
    if len(names) > _MAX_FIELDS:
        names[_MAX_FIELDS:] = [f"and {len(names) - _MAX_FIELDS} more; see --json"]
    return f" ({', '.join(names)})" if names else ""
