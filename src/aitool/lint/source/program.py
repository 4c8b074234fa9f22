"""The files that a function loads, found by following its imports as its runtime would."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from aitool.documents import DocumentError, Source, read_source
from aitool.lint.source.module import (
    MAX_FILE_BYTES,
    MAX_FILES,
    MAX_TOTAL_BYTES,
    Import,
    Module,
    Spot,
    Version,
    When,
    text_of,
    unknown_module,
)
from aitool.lint.source.packages import (
    Packages,
    node_packages,
    package_of,
    python_packages,
    read_manifest,
)
from aitool.lint.source.versions import NODE_MODULES, is_standard_module

_JS_ENDINGS = ("", ".js", ".json", ".node", "/package.json", "/index.js", "/index.json")


class CodeLayout(NamedTuple):
    """Where a function's code is, and what runs it."""

    language: str
    version: Version | None
    folder: Path
    shared: Path | None
    """common-util, if its modules are copied into the function."""
    search_path: tuple[Path, ...]
    """Where Python may look for a module."""


@dataclass(eq=False)
class Unit:
    """A file as one function loads it."""

    source: Source
    module: Module
    when: When = When.NEVER
    is_script: bool = False
    error: DocumentError | None = None
    """Why it could not be read."""

    @property
    def path(self) -> Path:
        return self.source.path


class Link(NamedTuple):
    """An import, and what it leads to."""

    unit: Unit
    written: Import
    target: Unit | None
    is_local: bool
    """It names something among the function's own files, whether or not that exists."""
    is_found: bool

    @property
    def when(self) -> When:
        return max(self.unit.when, self.written.spot.when)


class Program:
    """Code counts only if it runs: a function that is never or only sometimes used is left out."""

    def __init__(self, layout: CodeLayout) -> None:
        self.layout = layout
        self.units: dict[Path, Unit] = {}
        self.links: list[Link] = []
        self._script: Path | None = None
        self._listings: dict[Path, frozenset[str]] = {}
        self._formats: dict[Path, str] = {}
        self._bytes_left = MAX_TOTAL_BYTES
        self._named = {""}
        self._waiting: dict[str, list[Unit]] = defaultdict(list)
        self._pending: list[tuple[Unit, str]] = []
        self._imports: dict[tuple[Unit, str], list[Import]] = defaultdict(list)
        self._loads: dict[Unit, list[tuple[Unit, When]]] = defaultdict(list)

    def follow(self, entries: list[Path], called: Iterable[str], script: Path | None) -> None:
        """Read these files and all that they import. The runtime calls the functions `called`."""
        self._script = script
        self._named.update(called)
        roots = [self._unit(path) for path in entries]
        while self._pending:
            self._enter(*self._pending.pop())
        for when in (When.LOAD, When.CALL, When.MAYBE):
            self._spread(roots, when)

    def may_run(self, unit: Unit, spot: Spot) -> bool:
        is_skipped = spot.when is When.NEVER or (spot.is_main and not unit.is_script)
        return spot.owner in self._named and not is_skipped

    @cached_property
    def changes(self) -> set[str]:
        return {change for unit in self.units.values() for change in unit.module.changes}

    @cached_property
    def assigned(self) -> set[str]:
        return {name for unit in self.units.values() for name in unit.module.assigned}

    @cached_property
    def packages(self) -> Packages:
        folder = self.layout.folder
        return (
            python_packages(folder) if self.layout.language == "python" else node_packages(folder)
        )

    def listing(self, folder: Path) -> frozenset[str]:
        """List a folder. Names are compared with this, as Linux tells upper from lower case."""
        if folder not in self._listings:
            try:
                self._listings[folder] = frozenset(os.listdir(folder))
            except (OSError, ValueError):
                self._listings[folder] = frozenset()
        return self._listings[folder]

    def _enter(self, unit: Unit, owner: str) -> None:
        """Follow the names and imports of one top-level function, or of the top level itself."""
        for name in unit.module.uses.get(owner, set()) - self._named:
            self._named.add(name)
            self._pending += [(waiting, name) for waiting in self._waiting.pop(name, ())]
        follow = self._follow_python if self.layout.language == "python" else self._follow_node
        for written in self._imports.pop((unit, owner), ()):
            if self.may_run(unit, written.spot):
                self.links.append(follow(unit, written))

    def _spread(self, roots: list[Unit], when: When) -> None:
        pending, seen = list(roots), set(roots)
        for unit in pending:
            unit.when = min(unit.when, when)
            reached = {target for target, how in self._loads[unit] if how <= when} - seen
            seen |= reached
            pending += reached

    def _load(self, unit: Unit, written: Import, path: Path) -> Unit:
        target = self._unit(path)
        self._loads[unit].append((target, written.spot.when))
        return target

    def _unit(self, path: Path) -> Unit:
        if path not in self.units:
            unit = self.units[path] = self.read(path)
            unit.is_script = path == self._script
            for written in unit.module.imports:
                self._imports[unit, written.spot.owner].append(written)
            for owner in sorted({*unit.module.uses, *(i.spot.owner for i in unit.module.imports)}):
                if owner in self._named:
                    self._pending.append((unit, owner))
                else:
                    self._waiting[owner].append(unit)
        return self.units[path]

    def read(self, path: Path) -> Unit:
        skipped = Unit(Source(path, ""), unknown_module())
        is_source = path.suffix not in (".so", ".pyc") and os.path.isfile(path)
        size = os.path.getsize(path) if is_source else MAX_FILE_BYTES + 1
        if size > min(MAX_FILE_BYTES, self._bytes_left) or len(self.units) >= MAX_FILES:
            return skipped
        self._bytes_left -= size
        try:
            source = read_source(path)
        except DocumentError as error:
            names_encoding = re.search(r"#.*coding[:=]\s*(?!utf)\w", error.place.source.text, re.I)
            skipped.error = None if names_encoding or path.suffix != ".py" else error
            return skipped
        if self.layout.language == "python":
            from aitool.lint.source.python import read_python

            return Unit(source, read_python(source.text, self.layout.version))
        from aitool.lint.source.javascript import read_javascript

        return Unit(source, read_javascript(source.text, self._format(path), self.layout.version))

    def _format(self, path: Path) -> str:
        if path.suffix != ".js":
            return "module" if path.suffix == ".mjs" else "commonjs"
        return self._format_in(path.parent)

    def _format_in(self, folder: Path) -> str:
        if folder == self.layout.shared:  # Its package.json is not copied.
            return ""
        if folder not in self._formats:
            if "package.json" in self.listing(folder):
                format = str((read_manifest(folder / "package.json") or {}).get("type", ""))
            else:
                is_top = folder in (self.layout.folder, folder.parent)
                format = "" if is_top else self._format_in(folder.parent)
            self._formats[folder] = format
        return self._formats[folder]

    @cached_property
    def installed(self) -> set[str]:
        """The Python modules that pip has put into the code folder. They are not read."""
        found: set[str] = set()
        for folder in self.layout.search_path:
            for name in self.listing(folder):
                if name.endswith((".dist-info", ".egg-info")):
                    record = text_of(folder / name / "RECORD")
                    listed = record or text_of(folder / name / "top_level.txt") or ""
                    found.update(re.findall(r"(?m)^\w+", listed))
        return found

    def _follow_python(self, unit: Unit, written: Import) -> Link:
        name = written.module.lstrip(".")
        level, words = len(written.module) - len(name), name.split(".") if name else []
        folders = list(self.layout.search_path)
        if level:
            folders = self._merged(unit.path.parents[min(level, len(unit.path.parents)) - 1])
            if self.layout.folder.is_relative_to(folders[-1]):
                return Link(unit, written, None, is_local=True, is_found=False)  # Not a package.
        elif is_standard_module(words[0], self.layout.version):
            # Whether a file of the same name hides it depends on what the runtime has loaded.
            own = (words[0], f"{words[0]}.py")
            is_own = any(not self.listing(folder).isdisjoint(own) for folder in folders)
            return Link(unit, written, None, is_local=False, is_found=is_own)
        elif words[0] in self.installed or self._may_be_package(words[0]):
            return Link(unit, written, None, is_local=False, is_found=True)
        target, is_local = None, bool(level)
        if level and not words:
            files = (f / "__init__.py" for f in folders if "__init__.py" in self.listing(f))
            target = next((self._load(unit, written, file) for file in files), None)
        for index, word in enumerate(words):
            if target and target.module.exports is None:
                return Link(unit, written, None, is_local, is_found=True)
            file, folders = self._python_module(folders, word)
            if not (file or folders):
                return Link(unit, written, None, is_local, is_found=False)
            # A folder without __init__.py gives way to an installed package of the same name.
            is_local |= bool(file) or (index == 0 and self._is_only_local(word, folders))
            target = self._load(unit, written, file) if file else None
        names = []
        for mention in written.names:
            file, inner = self._python_module(folders, mention.name)
            if file:
                self._load(unit, written, file)
            elif not inner:
                names.append(mention)
        # The attributes of a package include its submodules.
        written = written._replace(names=tuple(names), alias="" if folders else written.alias)
        return Link(unit, written, target, is_local, is_found=is_local)

    def _may_be_package(self, name: str) -> bool:
        """If the code starts in a subfolder, a file such as web/jwt.py may not hide a package."""
        is_guessed = len({*self.layout.search_path} - {self.layout.shared}) > 1
        return is_guessed and name.lower() in self.packages.names

    def _is_only_local(self, name: str, folders: list[Path]) -> bool:
        has_code = any(n.endswith(".py") for folder in folders for n in self.listing(folder))
        return has_code and name.lower() not in self.packages.names

    def _merged(self, folder: Path) -> list[Path]:
        """Return the folders that become one when common-util is copied into the function."""
        homes = list(filter(None, (self.layout.shared, self.layout.folder)))
        inside = next((folder.relative_to(h) for h in homes if folder.is_relative_to(h)), None)
        return [folder] if inside is None else [home / inside for home in homes]

    def _python_module(self, folders: list[Path], name: str) -> tuple[Path | None, list[Path]]:
        """Return a module's file, and the folders of its submodules."""
        inner = [f / name for f in folders if name in self.listing(f) and os.path.isdir(f / name)]
        for package in inner:
            if "__init__.py" in self.listing(package):
                return package / "__init__.py", inner
        for folder in folders:
            if f"{name}.py" in self.listing(folder):
                return folder / f"{name}.py", []
        compiled = (f"{name}.so", f"{name}.pyc", f"{name}.cpython-", f"{name}.abi3.")
        files = (f / file for f in folders for file in self.listing(f) if file.startswith(compiled))
        return next(files, None), inner

    def _follow_node(self, unit: Unit, written: Import) -> Link:
        name, shared = written.module, self.layout.shared
        if name in (".", "..") or name.startswith(("./", "../")):
            base = unit.path.parent
        elif name in NODE_MODULES or name.startswith("node:"):
            return Link(unit, written, None, is_local=False, is_found=False)
        elif shared and self._has_module(shared, name.partition("/")[0]):
            base = shared
        else:
            folders = (*unit.path.parents[: -len(self.layout.folder.parts)], self.layout.folder)
            stores = (f / "node_modules" for f in folders if "node_modules" in self.listing(f))
            scope, _, package = package_of(name).rpartition("/")
            is_found = any(self._has_module(store / scope, package) for store in stores)
            return Link(unit, written, None, is_local=False, is_found=is_found)
        path = Path(os.path.normpath(base / name))
        home = shared if shared and base.is_relative_to(shared) else self.layout.folder
        is_inside = ".." not in name or path.is_relative_to(home)
        if "node_modules" in name or (home == shared and not is_inside):
            return Link(unit, written, None, is_local=True, is_found=True)
        is_exact = written.is_static and (base != shared or "/" in name)
        endings = ("",) if is_exact else _JS_ENDINGS[4:] if name[-1] in "./" else _JS_ENDINGS
        files = (file for file in self._js_files(path, endings) if os.path.isfile(file))
        file = next(files, None) if is_inside else None
        is_code = file and file.suffix in (".js", ".cjs", ".mjs")
        target = self._load(unit, written, file) if file and is_code else None
        return Link(unit, written, target, is_local=True, is_found=bool(file))

    def _has_module(self, folder: Path, name: str) -> bool:
        return any(name + ending in self.listing(folder) for ending in _JS_ENDINGS[:4])

    def _js_files(self, path: Path, endings: tuple[str, ...]) -> Iterator[Path]:
        beside = self.listing(path.parent)
        for ending in endings:
            if ending[1:] in self.listing(path) if "/" in ending else path.name + ending in beside:
                yield Path(f"{path}{ending}")
