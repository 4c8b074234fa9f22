"""Installs a function's dependencies once, into a cache folder named by their hash."""

import codecs
import hashlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Mapping
from pathlib import Path

from aitool.errors import AitoolError
from aitool.files import cache_folder, find_program, locked, write_atomic
from aitool.invoke.local.process import PRELOAD_HOOK
from aitool.invoke.local.sources import NPM_FILES
from aitool.invoke.local.versions import can_run
from aitool.project.installer import uv_install

# Before Python 3.12, the first call is not thread-safe, and installs run in several threads.
sysconfig.get_config_vars()

Run = Callable[[list[str], Path, Mapping[str, str]], None]
"""Runs an installer in a folder with these variables, and raises if it fails."""

_DEBUGPY = "debugpy>=1.8,<2"
_INCLUDED = re.compile(rb"^\s*(?:-r|-c|--requirement|--constraint)[ =]*(\S+)", re.MULTILINE)
_LOCAL_REQUIREMENT = re.compile(rb"^\s*(?:-e\s*)?(?:\.|\S+\.whl\b|\S.*file:)", re.MULTILINE)
_LOCAL_PACKAGE = re.compile(rb'"(?:file:|workspaces")')


def python_environment(code: Path, source: Path, version: str | None, state: str, run: Run) -> Path:
    """Install requirements.txt into its own virtual environment, and return its bin folder.

    `code` is a copy of `source`. `state` changes with the code; it matters only when a
    requirement is a local path.
    """
    requirements = _requirements(code / "requirements.txt", set())
    own = f"{sys.version_info.major}.{sys.version_info.minor}"
    is_wanted = version != own and can_run(version)
    matching = find_program(f"python{version}") if is_wanted else None
    programs = "Scripts" if sys.platform == "win32" else "bin"
    python = Path(programs, "python.exe" if sys.platform == "win32" else "python")

    def install(folder: Path) -> None:
        _create_environment(folder, matching)
        for packages in folder.glob("[Ll]ib/**/site-packages"):
            write_atomic(packages / "zz-aitool.pth", PRELOAD_HOOK)  # Named to be read last.
        if sys.platform == "win32":
            shutil.copy(folder / python, folder / programs / "python3.exe")
        if re.search(rb"^\s*[^#\s]", requirements, re.MULTILINE):
            uv = uv_install(folder / python, source, requirements.decode("utf-8", "replace"))
            # An editable install would point into the copy, which is temporary.
            run([*uv.arguments, "--no-editable"], code, uv.variables)

    local = state if _LOCAL_REQUIREMENT.search(requirements) else ""
    identity = (sys.base_prefix, sys.version, matching, requirements, local, PRELOAD_HOOK)
    return _install_once("python", identity, install, python) / programs


def installed_debugpy(programs: Path, source: Path, run: Run) -> Path:
    """Return a cached folder with debugpy, for the Python in `programs` but not installed in it."""
    python = programs / ("python.exe" if sys.platform == "win32" else "python")

    def install(folder: Path) -> None:
        write_atomic(folder / "requirements.txt", _DEBUGPY)
        uv = uv_install(python, source, _DEBUGPY)
        run([*uv.arguments, "--target", str(folder)], folder, uv.variables)

    return _install_once("debugpy", (python.resolve(), _DEBUGPY), install, Path("debugpy"))


def installed_node_modules(code: Path, node: str, state: str, run: Run) -> Path:
    """Return a cached node_modules with the dependencies of package.json."""
    manifests = [(code / name).read_bytes() for name in NPM_FILES if (code / name).is_file()]

    def install(folder: Path) -> None:
        npm = find_program("npm")
        if not npm:
            raise AitoolError(
                "package.json lists dependencies, but npm is not on PATH",
                help="install Node.js with npm",
            )
        options = ["--omit=dev", "--install-links", "--no-audit", "--no-fund"]
        if sys.platform != "win32" and not _has_symbolic_links(code.parent):
            options.append("--no-bin-links")
        run([npm, "install", *options], code, os.environ)
        (code / "node_modules").mkdir(exist_ok=True)
        _replace_links(code / "node_modules")
        folder.mkdir()
        (code / "node_modules").rename(folder / "node_modules")

    local = state if _LOCAL_PACKAGE.search(manifests[0]) else ""
    # Native modules are built for one release of Node.js.
    identity = (node, os.stat(node).st_size, manifests, local)
    return _install_once("node", identity, install, Path("node_modules")) / "node_modules"


def link_packages(source: Path, target: Path, copied: set[str]) -> None:
    """Link each package of a node_modules into `target`. Copy those that will be written to."""
    target.mkdir()
    for entry in source.iterdir():
        if entry.is_file():
            shutil.copy(entry, target)
        elif entry.is_dir() and entry.name in copied:
            shutil.copytree(entry, target / entry.name)
        elif entry.is_dir() and entry.name != ".cache":
            link_folder(target / entry.name, entry)


def has_node_dependencies(code: Path) -> bool:
    manifest = code / "package.json"
    listed = rb'"(?:dependencies|optionalDependencies)"\s*:\s*\{\s*"'
    return manifest.is_file() and bool(re.search(listed, manifest.read_bytes()))


def _replace_links(modules: Path) -> None:
    """Replace npm's links to local packages with copies, because their targets are temporary."""
    for package in (*modules.glob("[!.@]*"), *modules.glob("@*/*")):
        if (
            (target := package.resolve()) != package
            and target.is_dir()
            and target not in package.parents
        ):
            package.unlink()
            shutil.copytree(target, package)


def _install_once(
    kind: str, identity: object, install: Callable[[Path], None], expected: Path
) -> Path:
    digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:20]
    folder = cache_folder("dependencies") / f"{kind}-{digest}"
    with locked(folder.with_suffix(".lock")):
        if not ((folder / "complete").exists() and (folder / expected).exists()):
            shutil.rmtree(folder, ignore_errors=True)  # Left by an interrupted install.
            install(folder)
            (folder / "complete").touch()
    return folder


def _requirements(file: Path, seen: set[str]) -> bytes:
    """Read a requirements file together with the files that it includes."""
    if (real := os.path.realpath(file)) in seen or not os.path.isfile(real):
        return b""
    seen.add(real)
    text = file.read_bytes().removeprefix(codecs.BOM_UTF8)
    included = (file.parent / name.decode("utf-8", "replace") for name in _INCLUDED.findall(text))
    return b"\n".join([text, *(_requirements(other, seen) for other in included)])


def _create_environment(folder: Path, preferred: str | None) -> None:
    has_links = sys.platform != "win32" and _has_symbolic_links(folder.parent)

    def prepare() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        if not has_links:
            (folder / "lib64").mkdir(parents=True)  # Otherwise venv makes it a link.

    if preferred:
        prepare()
        options = ["--without-pip", *([] if has_links else ["--copies"])]
        command = [preferred, "-I", "-m", "venv", *options, str(folder)]
        # A version manager's shim is on PATH even when that version is not active.
        if subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0:
            return
    import venv

    prepare()
    venv.create(folder, symlinks=has_links)


def _has_symbolic_links(folder: Path) -> bool:
    link = folder / f"link-{os.urandom(4).hex()}"
    try:
        link.symlink_to("nowhere")
    except OSError:
        return False
    link.unlink()
    return True


def link_folder(link: Path, target: Path) -> None:
    """Link to a folder, or copy it on a drive that has no links, such as one with exFAT."""
    try:
        if sys.platform == "win32":
            import _winapi

            _winapi.CreateJunction(str(target), str(link))  # A symbolic link needs a privilege.
        else:
            link.symlink_to(target)
    except OSError:
        # A junction that failed leaves its empty folder behind.
        shutil.copytree(target, link, dirs_exist_ok=True)
