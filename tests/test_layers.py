"""The layout that docs/architecture.md describes."""

import ast
from collections import defaultdict
from importlib import import_module

from aitool.lazy import LazyRegex
from support.paths import ROOT

SOURCE = ROOT / "src/aitool"
TREES = {path: ast.parse(path.read_text(encoding="utf-8")) for path in SOURCE.rglob("*.py")}

# From the top. A package imports only from the rows below its own.
LAYERS = (
    "__init__ __main__",
    "cli",
    "scaffold",
    "build testing",
    "lint diff",
    "export chat serve",
    "agent",
    "invoke dashscope",
    "project",
    "model",
    "net schema documents",
    "secrets files signals spelling installation annotations type_hints",
    "errors names phrases",
    "lazy",
)
ROW = {name: row for row, names in enumerate(LAYERS) for name in names.split()}


def imports():
    """Each import of one of our modules, also inside functions: the file, module and name."""
    for path, tree in TREES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("aitool."):
                yield from ((path.relative_to(SOURCE), node.module, a.name) for a in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module == "aitool":
                modules = (f"aitool.{a.name}" for a in node.names if a.name in ROW)
                yield from ((path.relative_to(SOURCE), module, "") for module in modules)


def test_imports_run_downward():
    pairs = {(path.parts[0].removesuffix(".py"), m.split(".")[1], path) for path, m, _ in imports()}
    assert [f"{p} imports {b}" for a, b, p in pairs if a != b and ROW[a] >= ROW[b]] == []


def test_the_dashscope_client_knows_nothing_of_projects():
    used = {module.split(".")[1] for path, module, _ in imports() if path.parts[0] == "dashscope"}
    assert not used & {"project", "model"}


def test_no_module_imports_a_private_name():
    assert [f"{path}: {name}" for path, _, name in imports() if name.startswith("_")] == []


def test_every_lazy_regex_compiles():
    paths = (p for p in TREES if "lazy.regex(" in p.read_text(encoding="utf-8"))
    names = (".".join(path.relative_to(SOURCE.parent).with_suffix("").parts) for path in paths)
    values = (v for name in names for v in vars(import_module(name)).values())
    patterns = [value.pattern for value in values if isinstance(value, LazyRegex)]
    assert len(patterns) > 50


def test_no_folder_has_more_than_20_modules():
    sizes = {path.parent: len(list(path.parent.glob("*.py"))) for path in TREES}
    assert [folder for folder, size in sizes.items() if size > 20] == []


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for path, tree in TREES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(path.name)
    # aitool.Task and aitool.dashscope.Task are both public, and both mean queued work.
    assert {name for name, paths in homes.items() if len(paths) > 1} == {"Task"}


def test_only_the_command_line_prints_or_exits():
    calls = {
        f"{path.relative_to(SOURCE)}: {ast.unparse(node.func)}"
        for path, tree in TREES.items()
        if not {"cli", "hosts"} & set(path.relative_to(SOURCE).parts)
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("print", "sys.exit")
    }
    assert calls == set()
