"""Which third-party packages a function has: those that it lists, and those that come with them."""

import json
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from aitool import lazy
from aitool.lint.source import known_packages
from aitool.lint.source.module import text_of

_REQUIREMENT = lazy.regex(r"([A-Za-z0-9][\w.-]*)\s*(\[[^\]]*\])?\s*(?:[<>=!~;@(]|--|\\|$)")
_INCLUDE = lazy.regex(r"(?:-r|--requirement)[ =]*(\S+)")
_HARMLESS_OPTION = lazy.regex(r"-[icf]|--(?!editable)")
_MAX_REQUIREMENT_FILES = 20

# Alibaba Cloud's SDKs and some helpers are part of the built-in runtimes.
_IN_PYTHON_RUNTIME = lazy.regex(
    r"oss2|tablestore|fc2|mns|datahub|aliyun\w*|alibabacloud_\w+|Tea|pip|setuptools|pkg_resources"
)
_IN_NODE_RUNTIME = lazy.regex(
    r"ali-(oss|mns)|aliyun-sdk|@alicloud/.*|tablestore|co|gm|opencv|body|raw-body"
)


class Packages(NamedTuple):
    manifest: str
    """The name of the file that lists them."""
    names: frozenset[str]
    """What can be imported. Python's names are in lower case."""
    is_complete: bool
    """Whether nothing else can be."""
    for_development: frozenset[str] = frozenset()


def is_in_runtime(language: str, name: str) -> bool:
    pattern = _IN_PYTHON_RUNTIME if language == "python" else _IN_NODE_RUNTIME
    return pattern.fullmatch(name) is not None


def python_packages(folder: Path, also: Iterable[str] = ()) -> Packages:
    listed, is_complete = set(also), True
    files = [folder / "requirements.txt"]
    for path in files:
        text = text_of(path)
        is_complete &= text is not None or (path is files[0] and not path.exists())
        for line in filter(None, map(str.strip, re.sub(r"(^|\s)#.*", "", text or "").splitlines())):
            if (include := _INCLUDE.match(line)) and len(files) < _MAX_REQUIREMENT_FILES:
                files.append(path.parent / include[1])
            elif requirement := _REQUIREMENT.match(line):
                name = re.sub(r"[-_.]+", "_", requirement[1]).lower()
                listed |= {name, name + (requirement[2] or "")}
            elif include or not _HARMLESS_OPTION.match(line):
                is_complete = False
    others = ("pyproject.toml", "Pipfile", "setup.py")
    is_complete &= not any((folder / name).exists() for name in others)
    needs, modules = _table(known_packages.PYTHON), _table(known_packages.IMPORT_NAMES)
    names = (m.lower() for name in _closure(listed, needs) for m in modules.get(name, [name]))
    return Packages("requirements.txt", frozenset(names), is_complete and listed <= needs.keys())


def package_for(module: str) -> str | None:
    """Return the name to list for a Python module, if it is a well-known one."""
    modules = _table(known_packages.IMPORT_NAMES)
    owners = [name for name, provided in modules.items() if module in provided]
    owners += {module.lower()} & _table(known_packages.PYTHON).keys()
    return owners[0].replace("_", "-") if owners else None


def package_of(specifier: str) -> str:
    """Return the npm package that an import such as `@scope/name/file` is from."""
    return "/".join(specifier.split("/")[: 1 + specifier.startswith("@")])


def node_packages(folder: Path) -> Packages:
    manifest = read_manifest(folder / "package.json")
    sections = ("dependencies", "optionalDependencies", "peerDependencies")
    listed = {name for section in sections for name in _keys(manifest, section)}
    needs = _table(known_packages.NODE)
    names, is_complete = _closure(listed, needs), listed <= needs.keys()
    locked = _keys(read_manifest(folder / "package-lock.json"), "packages")
    hoisted = {k.removeprefix("node_modules/") for k, v in locked.items() if not _is_dev(v)}
    if locked and listed <= hoisted:
        names, is_complete = hoisted, True
    is_complete &= manifest is not None and "workspaces" not in manifest
    own = {str(manifest["name"])} if manifest and {"name", "exports"} <= manifest.keys() else set()
    development = frozenset(_keys(manifest, "devDependencies"))
    return Packages("package.json", frozenset(names | own), is_complete, development)


def read_manifest(path: Path) -> dict[str, Any] | None:
    """Read a JSON object. A missing file counts as empty; None means that it is not valid."""
    try:
        value = json.loads(text_of(path) or "{}")
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _is_dev(entry: Any) -> bool:
    return isinstance(entry, dict) and entry.get("dev") is True


def _keys(manifest: dict[str, Any] | None, section: str) -> dict[str, Any]:
    value = (manifest or {}).get(section)
    return value if isinstance(value, dict) else {}


@cache
def _table(text: str) -> dict[str, list[str]]:
    rows = (line.partition(":") for line in text.replace("\n    ", " ").strip().splitlines())
    return {name: values.split() for name, _, values in rows}


def _closure(names: set[str], needs: dict[str, list[str]]) -> set[str]:
    found = list(names)
    for name in found:
        found += [needed for needed in needs.get(name, ()) if needed not in found]
    return set(found)
