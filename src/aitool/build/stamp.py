"""The stamp that a deploy adds to each function's description.

It lets any checkout tell whose function it is and what it was made from, without a record.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from aitool.project import Project
from aitool.project.discovery import is_source
from aitool.project.function_code import EXCLUDED_NAMES
from aitool.project.ignore import shipped_files
from aitool.project.record import file_key
from aitool.project.settings import Setting

MAX_DESCRIPTION = 256
_STAMP = re.compile(
    r" ?\[aitool (gateway )?(?:(\w{8})\.)?(\w{8})\.(\w{8})\.(\w{8})(?: ([^\]]+))?\]$"
)
_BLOCK_BYTES = 1024 * 1024
_SKIPPED = EXCLUDED_NAMES | {".DS_Store"}


class Stamp(NamedTuple):
    project: str | None
    """A digest of the project's name and its file's name. None in a stamp of three digests."""
    owner: str
    """A digest of the project's name, and of the inputs that name its functions and regions."""
    code: str
    settings: str
    """A digest of the props, without any private value."""
    env: str | None
    is_gateway: bool = False

    def __str__(self) -> str:
        env = f" {self.env}" if self.env else ""
        kind = "gateway " if self.is_gateway else ""
        digests = filter(None, (self.project, self.owner, self.code, self.settings))
        return f"[aitool {kind}{'.'.join(digests)}{env}]"


def read_stamp(description: Any) -> Stamp | None:
    found = _STAMP.search(description) if isinstance(description, str) else None
    return found and Stamp(found[2], found[3], found[4], found[5], found[6], bool(found[1]))


def without_stamp(description: str) -> str:
    return _STAMP.sub("", description)


class SourceStamps:
    """The stamps of a project's source. Code that several functions share is read once."""

    def __init__(self, project: Project) -> None:
        self._project, self._whose = project, (project_of(project), owner_of(project))
        self._digests: dict[tuple[Path, bool], list[tuple[str, str]]] = {}

    def of(self, resource: str) -> Stamp:
        deployment = self._project.deployment
        assert deployment
        function = deployment.functions[resource]
        files: list[tuple[str, str]] = []
        for top in filter(None, (function.code, function.shared_code)):
            key = top, top == function.code and _is_built(self._project, resource, top)
            if key not in self._digests:
                self._digests[key] = list(_code_digests(self._project, *key))
            files += self._digests[key]
        settings = _digest(_public(deployment.props[resource]))
        return Stamp(*self._whose, _digest(files), settings, deployment.environment_name)


def project_of(project: Project) -> str:
    """Tell apart two projects, and two files of one project, whatever their inputs are."""
    if not (deployment := project.deployment):
        return owner_of(project)
    name = deployment.written["name"].text or deployment.settings["name"].text
    return _digest([name, file_key(project.files.deployment)])


def owner_of(project: Project, props: tuple[str, ...] = ("functionName", "region")) -> str:
    """Tell apart two copies of a project in one account, such as those of two `prefix` values."""
    if not (deployment := project.deployment):
        return _digest(project.tool().name)
    names = [deployment.props[key][prop] for key in deployment.functions for prop in props]
    params = {p: str(project.parameters.value(p)) for name in names for p in name.params}
    variables = {
        variable: value
        for variable, value in deployment.variables_read.items()
        if any(name.private and value in name.text for name in names)
    }
    return _digest([deployment.settings["name"].text, params, variables])


def _public(setting: Setting) -> Any:
    if isinstance(setting.children, dict):
        return {key: _public(child) for key, child in setting.items()}
    if isinstance(setting.children, list):
        return list(map(_public, setting))
    return setting.value if setting.is_known and not setting.private else None


def _code_digests(project: Project, top: Path, is_built: bool) -> Iterator[tuple[str, str]]:
    if is_built:
        paths, top = list(_sources(project, top)), project.files.source_folder
    else:
        paths = [top] if top.is_file() else list(_files(top, ()))
    for path in sorted(paths, key=Path.as_posix):
        yield path.relative_to(top).as_posix(), _file_digest(path)


def _file_digest(path: Path) -> str:
    """Read CRLF as LF, since git changes it on Windows. In a script, it decides whether it runs."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        start = file.peek()
        is_exact = start.startswith(b"#!") or path.suffix == ".sh" or b"\0" in start[:512]
        while block := file.read(_BLOCK_BYTES):
            block += file.read(1) if block.endswith(b"\r") else b""
            digest.update(block if is_exact else block.replace(b"\r\n", b"\n"))
    return digest.hexdigest()


def _is_built(project: Project, resource: str, code: Path) -> bool:
    """Whether an action makes the code. What an earlier local build left there says nothing."""
    assert project.deployment
    if not code.exists():
        return True
    owners = (project.deployment.settings, project.deployment.resources[resource])
    if not any(step["run"].is_set for owner in owners for step in owner["actions"]["pre-deploy"]):
        return False
    parts = code.relative_to(project.root).parts if code.is_relative_to(project.root) else ()
    return any(map(_is_output, parts))


def _is_output(folder_name: str) -> bool:
    return folder_name in ("out", "bin") or not is_source(folder_name)


def _sources(project: Project, code: Path) -> Iterator[Path]:
    """List what an action may build `code` from: the files in the folder of s.yaml."""
    for path in shipped_files(project.root, ".gitignore", _is_output):
        is_input = path.is_relative_to(project.files.source_folder) and path.name not in _SKIPPED
        if is_input and not path.is_relative_to(code) and os.path.isfile(path):
            yield path


def _files(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """List the source files, following links. Installed packages differ between machines."""
    skipped = _SKIPPED | ({"node_modules"} if (folder / "package.json").is_file() else set())
    for path in shipped_files(folder, ".fcignore", skipped.__contains__):
        if path.name in skipped:
            continue
        if os.path.isfile(path):
            yield path
        elif os.path.isdir(path) and path.resolve() not in above:
            yield from _files(path, (*above, path.resolve()))


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:8]
