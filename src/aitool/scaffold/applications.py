"""Finds out, by reading only, which files make up a web application and how it starts."""

import os
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from aitool.build.git import ignored_by_git
from aitool.documents import read, read_source
from aitool.errors import AitoolError
from aitool.files import find_program, shown
from aitool.phrases import first_few
from aitool.project.function_code import EXCLUDED_NAMES
from aitool.project.ignore import shipped_files
from aitool.secrets import is_secret_file, may_be_key_file

PORT = 9000
_MAX_FILES = 10_000
_MAX_BYTES = 100 * 2**20
_MANIFESTS = ("requirements.txt", "pyproject.toml", "package.json", "Pipfile", "setup.py")
# Dependencies that only another tool can list: the file, and the text that shows them.
_OTHER_LISTS = {
    "pyproject.toml": rb"\[tool\.poetry\b|\bdynamic\s*=\s*\[[^]]*[\"']dependencies",
    "Pipfile": rb"\[packages]",
    "setup.py": rb"install_requires",
    "setup.cfg": rb"install_requires",
    "environment.yml": rb"dependencies:",
}
_USUAL_ENTRIES = tuple(
    f"{folder}{stem}.{extension}"
    for extension in ("py", "js", "mjs")
    for folder in ("", "app/", "src/")
    for stem in ("main", "app", "server", "index", "api")
)
_FRAMEWORKS = {
    **dict.fromkeys(("FastAPI", "Starlette", "Litestar", "Quart"), "uvicorn"),
    **dict.fromkeys(("Flask", "APIFlask", "Bottle"), "waitress"),
}
_CREATION = re.compile(
    rf"^(\w+)(?: *:[^=\n]+)? *= *(?:\w+\.)?({'|'.join(_FRAMEWORKS)}|create_app)\(", re.MULTILINE
)
_FIXED_PORT = re.compile(r"(?:\.listen\(\s*|\b(?:port|PORT)\s*[=:]\s*)(\d{2,5})\b")


@dataclass
class WebApplication:
    root: Path
    language: str
    files: dict[str, bytes]
    command: list[str]
    port: int = PORT
    variables: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def find_application(given: str, destination: Path) -> WebApplication:
    """Read the application at `given`: a folder, a file, or `FILE:VARIABLE`."""
    text, variable = re.fullmatch(r"(?s)(.*?)(?::([A-Za-z_]\w*))?", given).groups()  # type: ignore[union-attr]
    path = Path(os.path.abspath(os.path.expanduser(text)))
    if not path.exists():
        raise AitoolError(f"{text} was not found", help="give the application's folder or file")
    entry, root = (_entry_in(path), path) if path.is_dir() else (path, _root_of(path))
    if entry.suffix not in (".py", ".js", ".mjs", ".cjs"):
        raise AitoolError(
            f"{shown(entry)} is not a Python or JavaScript file",
            help="give the file that creates the application; compile TypeScript first",
        )
    app = WebApplication(root, "python" if entry.suffix == ".py" else "nodejs", {}, [])
    _read_files(app, destination)
    name = entry.relative_to(root).as_posix()
    if name not in app.files:
        raise AitoolError(
            f"{shown(entry)} is not copied, because .gitignore excludes it or it is behind a link",
            help="copy the application to a folder without that rule, and give that folder",
        )
    source = read_source(entry).text
    if app.language == "python":
        _start_python(app, entry, source, variable)
    else:
        _start_script(app, ["node", name], source)
    return app


def _entry_in(folder: Path) -> Path:
    names = list(_USUAL_ENTRIES)
    if (folder / "package.json").is_file():
        manifest = read(folder / "package.json").root
        started = re.findall(r"^node (\S+\.[cm]?js)$", manifest["scripts"]["start"].text)
        names[:0] = [*started, *filter(None, [manifest["main"].text])]
    paths = (Path(os.path.abspath(folder / name)) for name in names)
    found = [path for path in paths if path.is_file() and path.is_relative_to(folder)]
    creators = (p for p in found if p.suffix != ".py" or _CREATION.search(read_source(p).text))
    if entry := next(creators, None):
        return entry
    raise AitoolError(
        f"no application was found in {shown(folder)}",
        help="give the file that creates it, as in --from-app api/main.py or api/main.py:app",
    )


def _import_root(entry: Path) -> Path:
    return next(folder for folder in entry.parents if not (folder / "__init__.py").exists())


def _root_of(entry: Path) -> Path:
    """Return the nearest folder that lists dependencies, just above the file's package."""
    start = _import_root(entry)
    for folder in (start, start.parent):
        if any((folder / name).is_file() for name in _MANIFESTS) and folder != Path.home():
            return folder
        if (folder / ".git").exists():
            break
    return start


def _read_files(app: WebApplication, destination: Path) -> None:
    left_out, size = [], 0
    for path in _candidates(app.root, destination):
        name = path.relative_to(app.root).as_posix()
        if not path.is_file() or is_secret_file(path.name) or path.name == ".npmrc":
            left_out.append(name)
            continue
        if (size := size + path.stat().st_size) > _MAX_BYTES or len(app.files) >= _MAX_FILES:
            raise AitoolError(
                f"{shown(app.root)} has more than {_MAX_FILES:,} files or {_MAX_BYTES >> 20} MB",
                help="move the application to a folder of its own, or list the rest in .gitignore",
            )
        content = path.read_bytes()
        if may_be_key_file(path.name) and b"PRIVATE KEY" in content:
            left_out.append(name)
        else:
            app.files[name] = content
    if left_out:
        app.notes.append(f"secrets and linked folders were not copied: {first_few(left_out)}")


def _candidates(root: Path, destination: Path) -> list[Path]:
    unwanted = {*EXCLUDED_NAMES, "node_modules", ".github", ".mypy_cache", ".pytest_cache"}
    unwanted |= {path.parent.name for path in root.glob("*/pyvenv.cfg")}
    paths = []
    for path in shipped_files(root, ".gitignore", unwanted.__contains__):
        is_new_project = path.is_relative_to(destination) and not root.is_relative_to(destination)
        if path.name not in unwanted and not is_new_project:
            paths.append(path)
    # The rules of the folders above count too, and only git reads all rules as it means them.
    real = root.resolve()
    repository = next((f for f in (real, *real.parents) if (f / ".git").exists()), None)
    if not (repository or find_program("git")):
        return paths
    by_real = {real / path.relative_to(root): path for path in paths}
    ignored = ignored_by_git(repository or real, list(by_real))
    return [path for key, path in by_real.items() if key not in ignored]


def _start_python(app: WebApplication, entry: Path, source: str, variable: str | None) -> None:
    created = dict(_CREATION.findall(source))
    variable = variable or ("app" if "app" in created else next(iter(created), None))
    code = b"\n".join(content for name, content in app.files.items() if name.endswith(".py"))
    used = (name for name in _FRAMEWORKS if re.search(rb"\b%b\(" % name.encode(), code))
    framework = created.get(variable, "")
    framework = framework if framework in _FRAMEWORKS else next(used, "")
    if not (variable and framework):
        _start_script(app, ["python3", entry.relative_to(app.root).as_posix()], source)
        _list_requirements(app, [])
        return
    top = _import_root(entry)
    is_in_package = re.search(rf"^\s*(from|import) (\.|{re.escape(top.name)}\.)", source, re.M)
    if not top.is_relative_to(app.root):
        raise AitoolError(
            f"{shown(app.root)} is a Python package, which is imported from the folder above it",
            help=f"give its file, as in --from-app {shown(entry)}",
        )
    top = top.parent if is_in_package and top != app.root and top == entry.parent else top
    if top != app.root:
        app.variables["PYTHONPATH"] = f"/code/{top.relative_to(app.root).as_posix()}"
    module = ".".join(entry.relative_to(top).with_suffix("").parts).removesuffix(".__init__")
    server, target = _FRAMEWORKS[framework], f"{module}:{variable}"
    # Function Compute keeps its connections open.
    if server == "uvicorn":
        options = [target, "--host", "0.0.0.0", "--port", str(PORT), "--timeout-keep-alive=86400"]
    else:
        options = [f"--port={PORT}", "--threads=8", "--channel-timeout=86400", target]
    app.command = ["python3", "-m", server, *options]
    has_forms = framework == "FastAPI" and re.search(rb"\bUploadFile\b|\b(Form|File)\(", code)
    _list_requirements(app, [framework.lower(), server, *["python-multipart"] * bool(has_forms)])


def _start_script(app: WebApplication, command: list[str], source: str) -> None:
    app.command = command
    if fixed := _FIXED_PORT.search(source):
        app.port = int(fixed[1])
    app.variables["PORT"] = str(app.port)
    app.notes.append(
        f"the function runs `{' '.join(command)}`, which must listen on 0.0.0.0:{app.port}; "
        "if it does not, correct customRuntimeConfig in src/s.yaml"
    )


def _list_requirements(app: WebApplication, needed: list[str]) -> None:
    """Make the copy's requirements.txt list the application's dependencies, and its server."""
    if "requirements.txt" in app.files:
        text = read_source(app.root / "requirements.txt").text
    else:
        text = "".join(f"{line}\n" for line in _project_dependencies(app))
    listed = text + "".join(
        content.decode("utf-8", "replace")
        for name, content in app.files.items()
        if name.endswith(".txt") and name in text
    )
    listed = listed.lower().replace("_", "-")
    missing = [name for name in needed if not re.search(rf"^{name}(?![\w-])", listed, re.M)]
    if missing:
        text += "\n" * bool(text and not text.endswith("\n")) + "".join(f"{n}\n" for n in missing)
        app.notes.append(f"added {', '.join(missing)} to src/code/requirements.txt")
    if missing or "requirements.txt" not in app.files:
        app.files["requirements.txt"] = text.encode("utf-8")


def _project_dependencies(app: WebApplication) -> list[str]:
    path = app.root / "pyproject.toml"
    text = read_source(path).text if path.name in app.files else ""
    try:
        listed = tomllib.loads(text).get("project", {}).get("dependencies", [])
    except (tomllib.TOMLDecodeError, AttributeError) as error:
        raise AitoolError(f"{shown(path)} is invalid: {error}", help="correct it") from None
    for name, sign in () if listed else _OTHER_LISTS.items():
        if re.search(sign, app.files.get(name, b"")):
            raise AitoolError(
                f"the dependencies in {shown(app.root / name)} are in a form that is not supported",
                help="list them in a requirements.txt beside it, for example with "
                "`poetry export -o requirements.txt` or `pip freeze`",
            )
    return list(listed)
