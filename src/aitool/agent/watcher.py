"""Notices that a project's files have changed, so that `--local` follows its author's edits."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from aitool.documents import DocumentError
from aitool.errors import AitoolError
from aitool.files import file_stamp
from aitool.model import Tool
from aitool.project import Project
from aitool.project.config import WRONG_NAMES, config_paths
from aitool.project.discovery import DESCRIPTION_NAMES

T = TypeVar("T")
Stamps = dict[Path, tuple[int, int] | None]


class Watcher:
    """Loads projects, and loads them again after a change. `log` is told what happened."""

    def __init__(self, read: Callable[[], Sequence[Project]], log: Callable[[str], None]) -> None:
        self._read = read
        self._log = log
        self._loaded: Stamps = {}

    def load(self) -> list[Tool]:
        self._loaded = self.stamps()  # Before reading, so that a save in between is not missed.
        projects = self._read()
        try:
            return list({(t.root, t.name): t for t in (p.tool() for p in projects)}.values())
        finally:
            self._watch(*(path for project in projects for path in _files(project)))

    def stamps(self) -> Stamps:
        return {path: file_stamp(path) for path in self._loaded}

    def has_changed(self) -> bool:
        return self.stamps() != self._loaded

    def reload(self, build: Callable[[list[Tool]], T]) -> T | None:
        """Build something from the new files. If they are broken, say so and return None."""
        try:
            built = build(self.load())
        except (AitoolError, OSError) as error:
            if isinstance(error, DocumentError):
                self._watch(error.place.source.path)
            self._log(f"the project has an error, so its last good version stays in use: {error}")
            return None
        self._log("reloaded the project")
        return built

    def _watch(self, *paths: Path) -> None:
        self._loaded |= {path: file_stamp(path) for path in paths if path not in self._loaded}


def _files(project: Project) -> Iterator[Path]:
    """Yield the files that were read, and those that would be read if they existed."""
    yield from (document.path for document in (*project.documents, *project.referenced_documents))
    yield from (failure.place.source.path for failure in project.failures)
    yield from config_paths(project.root)
    yield from (project.root / name for name in WRONG_NAMES)
    folders = (project.root, project.files.source_folder)
    yield from (folder / ".env" for folder in (Path.cwd(), *folders))
    code = (function.code for function in project.functions.values() if function.code)
    yield from (folder / name for folder in (*folders, *code) for name in DESCRIPTION_NAMES)
