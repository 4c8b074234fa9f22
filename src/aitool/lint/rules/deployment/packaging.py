"""Rules for files that a function or a package needs, but that its zip would not contain."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from aitool import lazy
from aitool.lint.finding import Finding, Severity
from aitool.lint.rule import Code, Package, check, declare, rule
from aitool.lint.rules.deployment.actions import steps_before
from aitool.lint.rules.deployment.code import handler_file
from aitool.lint.rules.deployment.custom_runtime import start_files
from aitool.lint.source.module import text_of
from aitool.project.function_code import find_clashes
from aitool.project.ignore import excluded_by

_PIP_TARGET = lazy.regex(r"\bpip.*\s(?:-t|--target)[ =](\S+)")

IGNORED = declare(
    "ignored-file",
    Severity.ERROR,
    """.fcignore or .signore excludes a file that is needed.

    Bad:
        # code/.fcignore
        *.py
    Good:
        # code/.fcignore
        *.pyc
    """,
)


def _excluded(folder: Path, ignore_name: str, needed: list[Path | None]) -> Iterator[Finding]:
    for path in filter(None, needed):
        if line := excluded_by(folder, ignore_name, path, is_folder=not path.suffix):
            message = f"this pattern excludes {path.name} from the zip, but it is needed"
            yield Finding(line, message, "remove or narrow the pattern", rule=IGNORED)


@check
def ignored_code(code: Code) -> Iterator[Finding]:
    if not (folder := code.function.code) or not os.path.isfile(folder / ".fcignore"):
        return
    needed = [handler_file(code), *start_files(code)]
    for step in steps_before(code):
        if step["run"].private or "NODE_PATH" in code.props["environmentVariables"].node.mapping:
            continue  # The packages may go into a layer.
        place = code.deployment.folder / step["path"].text
        if target := _PIP_TARGET.search(step["run"].text):
            needed.append(Path(os.path.abspath(place / target[1])))
        elif re.search(r"npm (install|i|ci) .*(--production|--omit=dev)", step["run"].text):
            needed.append(Path(os.path.abspath(place / "node_modules")))
    yield from _excluded(folder, ".fcignore", needed)


@check
def ignored_project_files(package: Package) -> Iterator[Finding]:
    project = package.project
    needed = [project.files.deployment, *project.description_paths]
    yield from _excluded(project.root, ".signore", needed)


@rule("dependencies", Severity.WARNING)
def dependencies(code: Code) -> Iterator[Finding]:
    """The code needs something that will not be in its zip.

    `s deploy` installs nothing, and zips only the code folder. Packages put in `python/` are
    found only through PYTHONPATH. Only AITool projects are checked.

    Bad:
        # code/requirements.txt
        requests
    Good:
        # code/requirements.txt
        requests
        # s.yaml: resources.demo
        actions:
          pre-deploy: [{run: pip install -r requirements.txt -t ., path: ./code}]
    """
    folder, props = code.function.code, code.props
    if not (folder and code.project.description_paths) or props["layers"].is_set:
        return
    steps = steps_before(code)
    for step in steps:
        target = _PIP_TARGET.search(step["run"].text)
        into_python = target and Path(target[1]).name == "python"
        if into_python and not props["environmentVariables"]["PYTHONPATH"].is_set:
            help = "set the variable PYTHONPATH to /code/python"
            yield Finding(step["run"], "Python will not find the packages that this installs", help)
    if steps:
        return
    for manifest, entry, installed in (
        ("requirements.txt", r"(?m)^[ \t]*\w", ("python", "*.dist-info")),
        ("package.json", r'"dependencies"\s*:\s*\{\s*"', ("node_modules",)),
    ):
        has_entries = re.search(entry, text_of(folder / manifest) or "")
        if has_entries and not any(any(folder.glob(pattern)) for pattern in installed):
            help = "install them in a `pre-deploy` action, or run `s build` first"
            yield Finding(props["code"], f"nothing installs the packages of {manifest}", help)


@rule("shared-code-clash", Severity.ERROR)
def shared_code_clash(code: Code) -> Iterator[Finding]:
    """A file in common-util would overwrite a different file of the function.

    The modules of common-util are copied into each function, so `build` and `--local` refuse
    this. A function is not checked if one of its own actions copies common-util.

    Bad:
        # common-util/helper.py
        LIMIT = 1
        # code/helper.py
        LIMIT = 2
    Good:
        # common-util/helper.py
        LIMIT = 1
        # code/limits.py
        LIMIT = 2
    """
    for clash in find_clashes(code.deployment, code.function):
        error = clash.error()
        yield Finding(code.props["code"], error.message, error.help)
