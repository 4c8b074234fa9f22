"""Finds the files that make up a project."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

Kind = Literal["publish", "deployment", "method", "toolset", "openapi"]

PUBLISH_NAMES = ("publish.yaml", "publish.yml")
DEPLOYMENT_NAMES = ("s.yaml", "s.yml")
TEMPLATE_SUFFIX = ".stpl"
DESCRIPTION_NAMES = tuple(
    f"{stem}.{extension}{template}"
    for stem in ("tool-spec", "toolset")
    for extension in ("yaml", "yml", "json")
    for template in ("", TEMPLATE_SUFFIX)
)
_NOT_SOURCE = {
    "node_modules",
    "__pycache__",
    "site-packages",
    "venv",
    "vendor",
    "build",
    "dist",
    "target",
}


class Files(NamedTuple):
    """A project's main files. A package has `publish`, and an instance only `deployment`."""

    root: Path
    publish: Path | None = None
    deployment: Path | None = None
    description: Path | None = None
    """Set when the project is this one description file."""

    @property
    def source_folder(self) -> Path:
        """The folder of s.yaml, which `s init` copies."""
        if self.deployment:
            return self.deployment.parent
        return self.root / "src" if self.publish else self.root


def kind_of(data: Any) -> Kind | None:
    """Identify a file by its top-level keys."""
    if not isinstance(data, dict):
        return None
    marks: tuple[tuple[Kind, tuple[str, ...]], ...] = (
        ("openapi", ("openapi", "swagger")),
        ("method", ("identity",)),
        ("toolset", ("schema",)),
        ("publish", ("Edition", "Type", "Provider", "Parameters")),
        ("deployment", ("edition", "resources")),
    )
    return next((kind for kind, keys in marks if not data.keys().isdisjoint(keys)), None)


def files_at(folder: Path) -> Files | None:
    """Find the package or instance whose root or `src` is `folder`."""
    if publish := _first(folder, PUBLISH_NAMES):
        deployment = _first(folder / "src", DEPLOYMENT_NAMES) or _first(folder, DEPLOYMENT_NAMES)
        return Files(folder, publish, deployment)
    deployment = _first(folder, DEPLOYMENT_NAMES)
    if folder.name == "src" and (publish := _first(folder.parent, PUBLISH_NAMES)):
        return Files(folder.parent, publish, deployment)
    return Files(folder, None, deployment) if deployment else None


def files_above(folder: Path) -> Files | None:
    return next(filter(None, map(files_at, (folder, *folder.parents))), None)


def descriptions_in(folder: Path) -> list[Path]:
    present = set(_names(folder))
    return [folder / name for name in DESCRIPTION_NAMES if name in present]


def description_paths(files: Files, code_folders: Iterable[Path]) -> list[Path]:
    """Find descriptions next to the code or s.yaml, or in a subfolder that is not a project."""
    if files.description:
        return [files.description]
    folders = [*code_folders, files.source_folder, files.root]
    if files.publish or files.deployment:
        folders += (f for f in source_folders(files.source_folder) if not files_at(f))
    return [path for folder in dict.fromkeys(folders) for path in descriptions_in(folder)]


def source_folders(folder: Path) -> Iterator[Path]:
    """Yield the subfolders, except hidden ones, dependencies and build output."""
    for name in sorted(_names(folder)):
        if is_source(name) and os.path.isdir(os.path.join(folder, name)):
            yield folder / name


def is_source(folder_name: str) -> bool:
    return folder_name[0] != "." and folder_name not in _NOT_SOURCE


def _first(folder: Path, names: tuple[str, ...]) -> Path | None:
    found = (name for name in names if os.path.isfile(os.path.join(folder, name)))
    return next((folder / name for name in found), None)


def _names(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except (OSError, ValueError):
        return []
