"""Rules for every file that a function imports. The code is read, never run.

A finding is an error only if the function is sure to fail, as it starts or at every call.
"""

import re
from collections.abc import Iterator
from itertools import islice

from aitool.documents import Span
from aitool.files import shown
from aitool.lint.finding import Finding, Severity
from aitool.lint.rule import Code, check, declare
from aitool.lint.rules.code.entry import Loaded, load
from aitool.lint.rules.code.methods import check_methods
from aitool.lint.rules.code.variables import check_variables
from aitool.lint.source import versions
from aitool.lint.source.module import Version, When
from aitool.lint.source.packages import is_in_runtime, package_for, package_of, python_packages
from aitool.lint.source.program import Link, Unit
from aitool.spelling import closest, is_slip

_MAX_NAMES = 20
"""More undefined names than this in one file have a common cause."""

SYNTAX = declare(
    "code-syntax",
    Severity.ERROR,
    """A Python or JavaScript file that the function imports has a syntax error.

    The rules for code follow imports from the handler or the start command, into common-util too.
    They skip installed packages and files over 256 kB, and stop after 300 files or 4 MB. They give
    an error only where the function is sure to fail, and otherwise a warning. For
    JavaScript, an error needs `node` on the PATH to confirm it.

    Bad:
        # code/app.py
        def run(text)
            return text
    Good:
        # code/app.py
        def run(text):
            return text
    """,
)
UNDEFINED = declare(
    "undefined-name",
    Severity.ERROR,
    """The code uses a name that it neither defines nor imports.

    Bad:
        # code/app.py
        EMPTY = json.dumps({})
    Good:
        # code/app.py
        import json
        EMPTY = json.dumps({})
    """,
)
MISSING = declare(
    "missing-import",
    Severity.ERROR,
    """The code imports a file of the project that does not exist, or a name that the file lacks.

    Upper and lower case differ on Function Compute, even if they do not on your computer.

    Bad:
        # code/app.py
        from limits import LONGEST
        # code/limits.py
        LIMIT = 1
    Good:
        # code/app.py
        from limits import LIMIT
        # code/limits.py
        LIMIT = 1
    """,
)
UNLISTED = declare(
    "unlisted-package",
    Severity.WARNING,
    """The code imports a package that the function's requirements.txt or package.json lacks.

    Nothing is reported where the package may come from elsewhere: a layer, an action, the runtime,
    or a listed package whose dependencies are not known. aitool knows those of common packages,
    and reads package-lock.json. An import under `if` or `try` counts as optional.

    Bad:
        # code/app.py
        import yaml
    Good:
        # code/app.py
        import yaml
        # code/requirements.txt
        PyYAML
    """,
)
VERSION = declare(
    "runtime-version",
    Severity.ERROR,
    """The code uses syntax or a standard module that the runtime's Python or Node.js lacks.

    The result does not depend on the Python that runs aitool.

    Bad:
        # code/app.py
        import tomllib
    Good:
        # code/app.py
        import json
    """,
)


@check
def code_files(code: Code) -> Iterator[Finding]:
    if not (loaded := load(code)):
        return
    program = loaded.program
    for unit in program.units.values():
        yield from _syntax(loaded, unit)
        yield from islice(_undefined(loaded, unit), _MAX_NAMES)
    for link in program.links:
        if link.is_local:
            yield from _local_import(loaded, link)
        elif not link.is_found and link.when < When.MAYBE:
            yield from _outside_import(code, loaded, link)
    yield from _circular_imports(loaded)
    yield from check_variables(code, loaded)
    yield from check_methods(code, loaded)


def _finding(rule: str, unit: Unit, span: Span, message: str, help: str, is_sure: bool) -> Finding:
    level = Severity.ERROR if is_sure else Severity.WARNING
    return Finding(unit.source.place(*span), message, help, level=level, rule=rule)


def _fails_to_start(loaded: Loaded, *when: When) -> bool:
    return max(when) is When.LOAD and not (loaded.is_built or loaded.has_options)


def _syntax(loaded: Loaded, unit: Unit) -> Iterator[Finding]:
    if error := unit.error:
        yield Finding(error.place, error.cause, error.help, level=Severity.WARNING, rule=error.kind)
    if problem := unit.module.syntax:
        if problem.is_too_new and unit.when > When.CALL:
            return
        rule = VERSION if problem.is_too_new else SYNTAX
        is_sure = problem.is_certain and _fails_to_start(loaded, unit.when)
        yield _finding(rule, unit, problem.span, problem.message, problem.help, is_sure)


def _undefined(loaded: Loaded, unit: Unit) -> Iterator[Finding]:
    program, seen = loaded.program, set()
    version, is_python = program.layout.version, program.layout.language == "python"
    added = versions.PYTHON_BUILTINS if is_python else versions.NODE_GLOBALS
    may_be_global = "globals" in program.changes
    for name, span, spot in sorted(unit.module.undefined, key=lambda found: found.spot.when):
        if spot.when is When.NEVER or name in seen:
            continue
        if may_be_global and (name in program.assigned or name == "_"):
            continue
        beside = program.listing(unit.path.parent) if unit.path.name == "__init__.py" else ()
        if name in beside or f"{name}.py" in beside:
            continue  # Importing a submodule also gives its package that name.
        seen.add(name)
        is_sure = program.may_run(unit, spot) and _fails_to_start(loaded, unit.when, spot.when)
        is_run = unit is loaded.start and span == getattr(unit.module.answered, "span", None)
        is_sure = (is_sure or (is_run and not loaded.is_built)) and not may_be_global
        if name in added:
            if version and version < added[name] and not may_be_global:
                message = f"{versions.as_words(version)} has no `{name}`"
                help = f"it was added in {versions.as_words(added[name])}; choose a later runtime"
                yield _finding(VERSION, unit, span, message, help, is_sure)
        else:
            help = _help_for_name(name, spot.scope.names, unit, is_python)
            yield _finding(UNDEFINED, unit, span, f"`{name}` is not defined", help, is_sure)


def _help_for_name(name: str, local: dict[str, int], unit: Unit, is_python: bool) -> str:
    if name in (versions.PYTHON_MODULES if is_python else versions.NODE_MODULES):
        return "import the module"
    if name in versions.COMMONJS_NAMES and not is_python:
        return "this file is an ES module; use `import`, `export` and `import.meta`"
    meant = closest(name, (*local, *unit.module.top.names))
    return f"did you mean `{meant}`?" if meant else "define it, or import it"


def _local_import(loaded: Loaded, link: Link) -> Iterator[Finding]:
    unit, written, target, program = link.unit, link.written, link.target, loaded.program
    if link.when >= When.MAYBE or (loaded.is_built and not target):
        return
    is_python = program.layout.language == "python"
    # Installed packages may add to a Python package that has no __init__.py.
    is_closed = not is_python or (program.packages.is_complete and not loaded.has_more_modules)
    is_sure = _fails_to_start(loaded, link.when)
    if not link.is_found:
        message = f"the function has no file for `{written.module}`"
        help = "check the name and its case; only the code folder and common-util are deployed"
        if written.is_static and not is_python and not re.search(r"\.\w+$", written.module):
            help = "`import` needs the whole file name, with its extension"
        elif is_python and written.module.startswith("."):
            help = "check the name; a file at the top of the code folder is imported without a dot"
        yield _finding(MISSING, unit, written.span, message, help, is_sure and is_closed)
        return
    exports = target.module.exports if target else set() if is_python and is_closed else None
    if exports is None:
        return
    is_esm = target is not None and target.module.is_esm
    members = unit.module.members.get(written.alias, ())
    used = [m for m in members if m.spot.when < When.MAYBE and program.may_run(unit, m.spot)]
    for mention in (*written.names, *used):
        name = mention.name
        if name in exports or name in program.assigned or _is_implicit(name, is_esm):
            continue
        where = target.path.name if target else f"`{written.module}`"
        message = f"{where} does not {'define' if is_python else 'export'} `{name}`"
        meant = closest(name, sorted(exports), 0.6)
        help = f"did you mean `{meant}`?" if meant else "add it there, or correct the name"
        stops = written.is_static and mention in written.names
        yield _finding(MISSING, unit, mention.span, message, help, is_sure and stops)


def _circular_imports(loaded: Loaded) -> Iterator[Finding]:
    """Load the files in Python's order, and find a name that is imported before it exists."""
    links: dict[Unit, list[Link]] = {unit: [] for unit in loaded.program.units.values()}
    for link in loaded.program.links:
        if link.target and link.written.spot.when is When.LOAD:
            links[link.unit].append(link)
    paused_at: dict[Unit, int | None] = {}

    def run(unit: Unit) -> Iterator[Finding]:
        for link in links[unit]:
            assert link.target
            paused_at[unit] = link.written.span.start
            if link.target not in paused_at:
                yield from run(link.target)
            reached, other = paused_at[link.target], link.target
            for name, span, _ in link.written.names:
                if reached is not None and other.module.defined_at(name) > reached:
                    message = f"circular import: {other.path.name} has not defined `{name}` yet"
                    help = "move it to a third file, or import it inside the function"
                    yield _finding(MISSING, unit, span, message, help, False)
        paused_at[unit] = None

    for unit in (loaded.start, *(loaded.methods or {}).values()):
        if unit not in paused_at and not unit.is_script:
            yield from run(unit)
        elif unit.is_script:  # It runs as __main__, so importing it loads it a second time.
            for target in filter(None, (link.target for link in links[unit])):
                yield from () if target in paused_at else run(target)


def _is_implicit(name: str, is_esm: bool) -> bool:
    is_inherited = name.startswith("__") or name in ("hasOwnProperty", "toString")
    return is_inherited or (name == "default" and not is_esm)


def _outside_import(code: Code, loaded: Loaded, link: Link) -> Iterator[Finding]:
    program, name = loaded.program, link.written.module
    language, version = program.layout.language, program.layout.version
    if language == "python":
        package = name.partition(".")[0]
        if package in versions.PYTHON_MODULES or package.startswith("_"):
            yield from _standard_python(loaded, link, version) if version else ()
            return
    else:
        since = versions.NODE_MODULES.get(
            name, versions.NODE_MODULES.get(name.removeprefix("node:"))
        )
        if since and version and version < since:
            message = f"{versions.as_words(version)} has no `{name}`"
            help = f"it needs {versions.as_words(since)}; choose a later runtime"
            yield _finding(VERSION, link.unit, link.written.span, message, help, False)
        package = package_of(name)
        if since or not re.fullmatch(r"(@[\w.-]+/)?[A-Za-z0-9][\w.-]*", package):
            return
    if _is_misspelt(loaded, package) or not _may_be_installed(code, loaded, package):
        yield _unlisted(loaded, link, package)


def _is_misspelt(loaded: Loaded, package: str) -> bool:
    """Whether the name is a typo for one of the function's files."""
    program = loaded.program
    if package.lower() in program.packages.names or loaded.has_more_modules or loaded.is_built:
        return False
    files = (name for folder in program.layout.search_path for name in program.listing(folder))
    stems = (name[:-3] for name in files if name.endswith((".py", ".js")))
    is_long = len(package) > 5  # Short names are alike by chance.
    return is_long and any(stem != package and is_slip(package, stem) for stem in stems)


def _may_be_installed(code: Code, loaded: Loaded, package: str) -> bool:
    program = loaded.program
    packages, language = program.packages, program.layout.language
    if loaded.has_more_modules or loaded.is_built or not packages.is_complete:
        return True
    if (package.lower() if language == "python" else package) in packages.names:
        return True
    if code.function.is_web:
        return False
    if language == "python" and not code.project.description_paths:
        # The runtime has what its SDKs need, but `--local` does not, so a tool must list it.
        with_sdks = python_packages(program.layout.folder, also=["oss2", "protobuf"])
        if package.lower() in with_sdks.names:
            return True
    return is_in_runtime(language, package) or code.function.runtime == "python3"


def _unlisted(loaded: Loaded, link: Link, package: str) -> Finding:
    program = loaded.program
    layout, packages = program.layout, program.packages
    message = f"`{package}` is not in {shown(layout.folder / packages.manifest)}"
    listed = package_for(package) if layout.language == "python" else package
    files = (name.partition(".")[0] for f in layout.search_path for name in program.listing(f))
    meant = closest(package, (*sorted(files), *sorted(packages.names)), 0.8)
    if package in packages.for_development:
        message, help = f"`{package}` is only in devDependencies", "move it to `dependencies`"
    elif meant and meant != package:
        help = f"did you mean `{meant}`?"
    elif meant and layout.language == "nodejs":
        help = f"for the file of that name, write `./{package}`"
    elif listed:
        help = f"add `{listed}` there"
    else:
        message += ", and is not a module of the function"
        help = "list the package that provides it, or correct the name"
    return _finding(UNLISTED, link.unit, link.written.span, message, help, False)


def _standard_python(loaded: Loaded, link: Link, version: Version) -> Iterator[Finding]:
    unit, written, program = link.unit, link.written, loaded.program
    members = unit.module.members.get(written.alias, ())
    named = ((f"{written.module}.{m.name}", m.span, m.spot) for m in (*written.names, *members))
    for name, span, spot in ((written.module, written.span, written.spot), *named):
        lack = versions.python_lacks(name, version)
        if not (lack and spot.when < When.MAYBE and program.may_run(unit, spot)):
            continue
        part, reason = lack
        if part.rpartition(".")[2] in program.assigned:
            continue
        is_sure = _fails_to_start(loaded, link.when, spot.when)
        if "." not in part:  # A package can bring a whole module back, as setuptools does.
            packages = program.packages
            if any(part in listed for listed in packages.names):
                return
            is_sure &= packages.is_complete and not loaded.has_more_modules
        message = f"{versions.as_words(version)} has no `{part}`"
        yield _finding(
            VERSION, unit, span, message, f"{reason}; use another module or runtime", is_sure
        )
        if name == written.module:
            return
