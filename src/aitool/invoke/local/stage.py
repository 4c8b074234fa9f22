"""One version of a function's code, copied out of the project and made ready to start."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from aitool.errors import AitoolError
from aitool.files import cache_folder, find_program, locked, remove_abandoned, shown, try_lock
from aitool.invoke.dotenv_hints import dotenv_hints
from aitool.invoke.local import dependencies, versions
from aitool.invoke.local.debugging import Debugger
from aitool.invoke.local.dependencies import link_folder
from aitool.invoke.local.environment import declared_variables, name_of, platform_variables
from aitool.invoke.local.process import Log, Process, describe_exit, with_preload
from aitool.invoke.local.sources import Listing, copy_files
from aitool.invoke.targets import Local
from aitool.model import FcFunction
from aitool.project import Inputs, function_code, open_project
from aitool.project.installer import without_credentials
from aitool.project.runtimes import runtime_of
from aitool.secrets import Secrets

_CODE = re.compile(r"(?<![\w./~}$)-])(?<!:/)/code(?![\w.-])")
_INTERPRETER = re.compile(
    r"(?<![\w./-])(?:/var/fc/lang/[\w.]+|/opt/[\w.]+|/usr|/usr/local)/bin/"
    r"(?=(?:python[\d.]*|node|npm|npx)(?![\w-]))"
)
_QUIET_INSTALL_SECONDS = 1


@dataclass
class StageOptions:
    """What the stages of one tool share."""

    target: Local = field(default_factory=Local)
    variables: Mapping[str, str] = field(default_factory=dict)
    """The project's, with those of its `.env`."""
    warned: set[str] = field(default_factory=set)


class Stage:
    """A copy of the code, like FC's /code, so that a function never writes into the project."""

    def __init__(
        self,
        function: FcFunction,
        files: dict[Path, Listing],
        log: Log | None,
        closed: threading.Event,
        options: StageOptions | None = None,
    ) -> None:
        assert function.code
        self.function = function
        self.files = files
        self._source = function.code
        self._log = log
        self._closed = closed
        self._secrets = Secrets()
        self._secrets.add_private(function.private)
        self._scratch = Scratch()
        self._options = options = options or StageOptions()
        self.debugger = (
            Debugger(options.target, self._scratch.path) if options.target.is_debugging else None
        )
        hints = dotenv_hints(function, options.variables)
        self._hints = {name: f"warning: {hint}" for name, hint in hints.items()}
        self.code = self._scratch.path / "code"
        shared = function.shared_code
        self.shared = [self._scratch.path / shared.name] if shared else []
        self._originals = {
            self.code: self._source.parent if self._source.is_file() else self._source
        }
        try:
            modules = self._shared_modules()
            self._copy()
            programs = self._install(modules)
            self.variables = self._variables(programs)
            if folder := function_code.module_folder(function):
                self._originals |= function_code.copy_shared(modules, self.code / folder)
            if self._hints:
                self._preload("hints.cjs", "AITOOL_HINTS", self._hints)
            if self.debugger:
                self._prepare_debugger(self.debugger, programs)
        except BaseException:
            self.remove()
            raise

    def remove(self) -> None:
        self._scratch.remove()

    def check_open(self) -> None:
        if self._closed.is_set():
            raise AitoolError(f"{name_of(self.function)} was stopped during startup")

    def log(self, line: str) -> None:
        line, request = self.debugger.split(line) if self.debugger else (line, "")
        if line in self._hints.values():
            self.log_once(line)
        elif self._log and (line or not request):
            self._log(self.in_project(line))
        if self.debugger and request:
            self.debugger.answer(request)

    def unlogged_output(self, process: Process) -> str:
        """Return the last output for an error message, unless it was already logged."""
        return "" if self._log else f"\n{self.in_project(process.last_output)}".rstrip()

    def in_project(self, text: str) -> str:
        """Mask private values, and replace paths of the copy with those of the user's own files."""
        text = self._secrets.mask(text)
        if self._scratch.path.name not in text:
            return text
        for copy, original in reversed(self._originals.items()):
            text = text.replace(copy.as_uri(), str(original)).replace(str(copy), str(original))
        return text

    def localise(self, text: str, code: str | None = None) -> str:
        """Replace FC's paths, such as /code, with their local equivalents."""
        return _CODE.sub(lambda _: code or str(self.code), _INTERPRETER.sub("", text))

    def find_program(self, name: str) -> str:
        if re.fullmatch(r"python[\d.]*", name):
            name = "python"
        wanted = str(self.code / name) if "/" in name else name
        if found := find_program(wanted, self.variables["PATH"]):
            return found
        raise AitoolError(
            f"{name_of(self.function)} is started with `{self.in_project(name)}`, "
            "which was not found on this machine",
            help="install it, list it in requirements.txt or package.json, or correct s.yaml",
        )

    def log_once(self, line: str) -> None:
        """Log a line, unless another function or an earlier copy of the code already has."""
        if self._log and line not in self._options.warned:
            self._options.warned.add(line)
            self._log(line)

    def _preload(self, script: str, variable: str, settings: object) -> None:
        self.variables = with_preload(self.variables, script) | {variable: json.dumps(settings)}

    def _prepare_debugger(self, debugger: Debugger, programs: list[Path]) -> None:
        debugpy = None
        if self._options.target.debug_port and self._is_python():
            source = self._originals[self.code]
            debugpy = dependencies.installed_debugpy(programs[0], source, self._install_debugpy)
        self._preload("debug.cjs", "AITOOL_DEBUG", debugger.settings(debugpy))
        debugger.point_at(self._originals)

    def _install_debugpy(
        self, command: list[str], folder: Path, variables: Mapping[str, str]
    ) -> None:
        self.log("installing debugpy (cached for later runs)")
        if failure := self._run_installer(command, folder, variables):
            raise AitoolError(
                f"debugpy could not be installed: {failure}",
                help="check the settings of pip or uv; --debug alone needs no debugpy",
            )

    def _is_python(self) -> bool:
        """Whether Python may run the function. A custom runtime does not name its language."""
        if language := runtime_of(self.function.runtime).language:
            return language == "python"
        return any(name.endswith(".py") for name in self.files[self._source]) or any(
            self.code.glob("*.py")
        )

    def _copy(self) -> None:
        copy_files(self._source, self.files[self._source], self.code)
        (self._scratch.path / "home").mkdir()
        if shared := self.function.shared_code:
            copy_files(shared, self.files[shared], self.shared[0])
            # ES modules ignore NODE_PATH, but look for a node_modules in each folder above.
            link_folder(self._scratch.path / "node_modules", self.shared[0])
            for copy in (self.shared[0], self._scratch.path / "node_modules"):
                self._originals[copy] = shared
            if (old := self.code / shared.name).is_dir():
                shutil.rmtree(old)
                link_folder(old, self.shared[0])
                self._originals[old] = shared

    def _shared_modules(self) -> list[Path]:
        """List the modules of common-util to add. Raise if one clashes with the function's code."""
        function, shared = self.function, self.function.shared_code
        if not (shared and (folder := function_code.module_folder(function))):
            return []
        modules = function_code.shared_modules(shared)
        taken = [module for module in modules if (self._source / folder / module.name).exists()]
        # Only then do the actions in s.yaml matter.
        if taken and (deployment := open_project(shared.parent, Inputs()).deployment):
            for clash in function_code.find_clashes(deployment, function):
                raise clash.error()
        # Where an action copies common-util, old copies are replaced, but never the entry point.
        start = f"{function.handler} {function.props.get('customRuntimeConfig')}"
        entry_points = re.findall(r"[\w-]+", start)
        return [m for m in modules if not (m in taken and m.is_file() and m.stem in entry_points)]

    def _install(self, modules: list[Path]) -> list[Path]:
        """Install the dependencies, and return the folders of the function's programs."""
        runtime, state = runtime_of(self.function.runtime), repr(self.files)
        programs = []
        if runtime.language != "nodejs":
            source, version = self._originals[self.code], versions.deployed_python(self.function)
            python = dependencies.python_environment(self.code, source, version, state, self._run)
            programs.append(python)
            if self._is_python() and (
                text := versions.python_difference(self.function, python.parent)
            ):
                self.log_once(f"note: {text}")
        if runtime.language != "python" and (node := _find_node()):
            packages, target = self._source / "node_modules", self.code / "node_modules"
            if not target.exists():  # A zip may have brought its own.
                if dependencies.has_node_dependencies(self.code):
                    packages = dependencies.installed_node_modules(
                        self.code, node, state, self._run
                    )
                if packages.is_dir():
                    dependencies.link_packages(packages, target, {m.name for m in modules})
            programs.append(Path(node).parent)
            if text := versions.node_difference(self.function, node):
                self.log_once(f"note: {text}")
        (self.code / ".npmrc").unlink(missing_ok=True)  # Its tokens are for the installer.
        return programs

    def _run(self, command: list[str], folder: Path, variables: Mapping[str, str]) -> None:
        self.log(f"installing the dependencies of {name_of(self.function)} (cached for later runs)")
        if failure := self._run_installer(command, folder, variables):
            raise AitoolError(
                f"the dependencies of {shown(self._source)} could not be installed: {failure}",
                help="correct requirements.txt or package.json, or the settings of pip, uv or npm",
            )

    def _run_installer(
        self, command: list[str], folder: Path, variables: Mapping[str, str]
    ) -> str | None:
        """Run an installer and report its progress. If it fails, return the cause."""
        installer = Process(command, folder, variables, lambda _: None)
        progress, began = self._options.target.on_progress or (lambda _: None), time.monotonic()
        seconds = 0.0

        def output() -> str:
            return self.in_project(without_credentials(installer.last_output))

        try:
            while not installer.wait(0.1):
                self.check_open()
                if (seconds := time.monotonic() - began) >= _QUIET_INSTALL_SECONDS:
                    step = output().rpartition("\n")[2]
                    progress(f"{seconds:.0f} s: {step or 'installing'}")
        finally:
            code = installer.stop()
            if seconds >= _QUIET_INSTALL_SECONDS:
                progress("")
        return f"the installer {describe_exit(code)}\n{output()}" if code else None

    def _variables(self, programs: list[Path]) -> dict[str, str]:
        declared = declared_variables(self.function, lambda text: self.log(f"warning: {text}"))
        variables = platform_variables(self.function, self.code, self._scratch.path / "home")

        def search_path(name: str, first: list[Path], *last: object) -> str:
            own = [part for part in declared.pop(name, "").split(":") if _is_in_code(part)]
            return os.pathsep.join(map(str, [*first, *map(self.localise, own), *last]))

        variables["PATH"] = search_path("PATH", programs, os.environ.get("PATH", os.defpath))
        variables["PYTHONPATH"] = search_path("PYTHONPATH", self.shared)
        variables["NODE_PATH"] = search_path("NODE_PATH", self.shared, self.code / "node_modules")
        paths = {k: self.localise(value) for k, value in declared.items() if value.startswith("/")}
        return variables | declared | paths


def _is_in_code(path: str) -> bool:
    return bool(path) and (not path.startswith("/") or bool(_CODE.match(path)))


def _find_node() -> str | None:
    if not (node := find_program("node")):
        return None
    real = os.path.realpath(node)
    if not re.search(r"shim|volta|mise", node + real, re.IGNORECASE):
        return real if Path(real).stem == "node" else node
    # A version manager's shim needs the caller's home, which the function does not get.
    asked = subprocess.run(
        [node, "-p", "process.execPath"], stdin=subprocess.DEVNULL, capture_output=True
    )
    return asked.stdout.decode(sys.getfilesystemencoding()).strip() or None


class Scratch:
    """A private temporary folder. If its process is killed, the next one removes it."""

    def __init__(self) -> None:
        runs = cache_folder("runs")
        self.path = runs / os.urandom(6).hex()
        with locked(runs.with_suffix(".lock")):
            remove_abandoned(runs.iterdir())
            self.path.mkdir(0o700)
            self._lock = try_lock(self.path / "lock")

    def remove(self) -> None:
        if self._lock:
            self._lock.close()
        shutil.rmtree(self.path, ignore_errors=True)
