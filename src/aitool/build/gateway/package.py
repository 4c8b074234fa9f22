"""The gateway's code: this aitool and its libraries, for Python 3.12 on Linux, with bytecode."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from aitool.build.workspace import drafted, remove_folder
from aitool.errors import AitoolError
from aitool.files import cache_folder, locked
from aitool.installation import PACKAGE, installed_versions, requirement_of
from aitool.project.installer import uv_install, without_credentials
from aitool.project.runtimes import runtime_of

RUNTIME = "custom.debian11"
PYTHON = str(runtime_of(RUNTIME).python)
PORT = 9000
COMMAND = [f"/var/fc/lang/python{PYTHON}/bin/python3", "-S", "/code", "0.0.0.0", str(PORT)]
"""With -S, the packages that come with the runtime cannot replace ours."""
Note = Callable[[str], None]

_LIBRARIES = ("cryptography", "h11", "httpx", "jsonschema-rs", "mcp", "starlette", "uvicorn")
_UNUSED_PACKAGES = (
    *("attr", "attrs", "httpcore2", "jsonschema", "jsonschema_specifications", "jwt"),
    *("referencing", "rpds", "cffi", "pycparser", "bin"),
)
"""Only MCP's client and cffi's compiler use these."""
_TARGET = (f"--python-version={PYTHON}.4", "--python-platform=x86_64-manylinux_2_31")
_OWN_PARTS = ("agent", "documents", "invoke", "net", "project", "schema", "serve")
_UNUSED_FILES = ("*.pyi", "*.pyx", "*.pxd", "*.c", "*.h", "py.typed", "RECORD", "sboms", ".lock")
_DOWNLOAD_SECONDS = 90
_MAIN = """\
import sys
from pathlib import Path

from aitool.serve.startup import starting_up

with starting_up():
    from aitool.serve.hosted import serve_hosted

serve_hosted(Path(__file__).parent, sys.argv[1], int(sys.argv[2]))
"""


def source_digest() -> str:
    """Identify the part of aitool that a gateway runs, also in an editable installation."""
    digest = hashlib.sha256(_MAIN.encode())
    for path in _own_files():
        digest.update(path.as_posix().encode() + (PACKAGE / path).read_bytes().replace(b"\r", b""))
    return digest.hexdigest()


def write_package(folder: Path, project: Path, note: Note) -> bool:
    """Fill the new `folder` with all but the manifest. Return whether it has bytecode."""
    requirements = list(map(requirement_of, _LIBRARIES))
    compiler = find_compiler(project, note)
    libraries = cached_libraries(requirements, _UNUSED_PACKAGES, project, compiler, note)
    shutil.copytree(libraries, folder, copy_function=_link_or_copy)
    for path in _own_files():
        (folder / "aitool" / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(PACKAGE / path, folder / "aitool" / path)
    (folder / "__main__.py").write_bytes(_MAIN.encode())
    if compiler:
        _compile(compiler, folder / "aitool", "/code/aitool")
    return compiler is not None


def cached_libraries(
    requirements: Sequence[str],
    unused: Sequence[str],
    project: Path,
    compiler: str | None,
    note: Note,
) -> Path:
    """Install libraries for Function Compute, in the versions that are installed here, once."""
    versions = installed_versions(requirements)
    recipe = json.dumps([requirements, versions, _TARGET, _UNUSED_FILES, unused, bool(compiler)])
    folder = cache_folder("gateway") / hashlib.sha256(recipe.encode()).hexdigest()[:16]
    with locked(folder.with_suffix(".lock")):
        if not folder.is_dir():
            note("Installing the gateway's libraries; later deploys reuse them.")
            with drafted(folder) as draft:
                _install(requirements, versions, project, draft)
                site = draft / "site"
                files = [path for pattern in _UNUSED_FILES for path in site.rglob(pattern)]
                for path in (*files, *(site / name for name in unused)):
                    remove_folder(path)
                if compiler:
                    _compile(compiler, site, "/code")
    return folder / "site"


def find_compiler(project: Path, note: Note) -> str | None:
    """Find a Python that writes the runtime's bytecode. If there is none, uv downloads one."""
    if sys.implementation.cache_tag == f"cpython-{PYTHON.replace('.', '')}":
        return sys.executable
    (uv, *_), variables = uv_install(Path(sys.executable), project, "")
    own = variables | {"UV_PYTHON_INSTALL_DIR": str(cache_folder("python"))}
    find = [uv, "python", "find", "--system", "--no-project", f"cpython@{PYTHON}"]
    for environment in (variables, own):
        if found := _output(find, environment):
            return found
    if variables.get("UV_PYTHON_DOWNLOADS") == "never":
        return None
    note(f"Downloading Python {PYTHON} into aitool's cache, to compile the gateway.")
    _output([uv, "python", "install", "--no-bin", "--no-registry", PYTHON], own)
    return _output(find, own)


def _own_files() -> Iterator[Path]:
    paths = (path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py"))
    return (
        p for p in sorted(paths, key=Path.as_posix) if len(p.parts) == 1 or p.parts[0] in _OWN_PARTS
    )


def _install(requirements: Sequence[str], versions: list[str], project: Path, draft: Path) -> None:
    text = "\n".join([*requirements, "-c constraints.txt"])
    (draft / "requirements.txt").write_text(text, encoding="utf-8")
    (draft / "constraints.txt").write_text("\n".join(versions), encoding="utf-8")
    arguments, variables = uv_install(Path(sys.executable), project, text)
    options = ["--target=site", "--only-binary=:all:", "--link-mode=copy", *_TARGET]
    done = _run([*arguments, *options], variables | {"UV_COMPILE_BYTECODE": "0"}, draft)
    if done.returncode:
        raise AitoolError(
            f"the gateway's libraries could not be installed for Python {PYTHON} on Linux:\n"
            + without_credentials(done.stderr.strip()),
            help="check the network and the mirror in pip's settings; nothing was deployed",
        )


def _compile(python: str, folder: Path, deployed_at: str) -> None:
    """Write bytecode that is never checked, since a zip does not keep exact times."""
    options = ["-q", "-j0", "--invalidation-mode=unchecked-hash", "-d", deployed_at]
    done = _run([python, "-I", "-m", "compileall", *options, str(folder)], dict(os.environ))
    # A library may have a file for another version of Python, which is never imported.
    if done.returncode and not any(folder.rglob("*.pyc")):
        raise AitoolError(
            f"{python} could not compile the gateway:\n{(done.stdout + done.stderr)[-800:]}",
            help="check the free space, and that this Python works; nothing was deployed",
        )


def _run(
    command: list[str],
    variables: dict[str, str],
    folder: Path | None = None,
    timeout: float | None = None,
) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        command,
        cwd=folder,
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=timeout,
    )


def _output(command: list[str], variables: dict[str, str]) -> str | None:
    with suppress(subprocess.TimeoutExpired):
        done = _run(command, variables, timeout=_DOWNLOAD_SECONDS)
        return None if done.returncode else done.stdout.strip()
    return None


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)
