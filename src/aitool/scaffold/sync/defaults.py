"""Finds, by reading the code, the defaults that it computes.

Such a default may differ in another environment or on another day, so no description states it.
"""

import ast
import re
import threading
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import tree_sitter
import tree_sitter_javascript
from tree_sitter import Node as Syntax

from aitool.invoke.local.sources import list_files
from aitool.lint.source.javascript_nodes import entries, field, parts, string, text, walk
from aitool.model import FcFunction
from aitool.project.function_code import served_files

_PARSING = threading.Lock()  # The filters of `warnings` are shared by all threads.
_SCAFFOLDS_OWN = ("type_hints", "typed-call")
_PURE = {"Decimal", "decimal", "timedelta", "math", "frozenset", "set", "tuple", "list", "dict"}
# These declare a field. Its default, if it has one, is their first argument or `default=`.
_DECLARING = re.compile(r"[Ff]ield|Query|Body|Header|Cookie|Form")
_WITHOUT_DEFAULT = re.compile(r"Depends|Path|File|mapped_column|Column|[Rr]elationship")


def plain_name(name: str) -> str:
    """Reduce a name so that `page_size`, `pageSize` and `page-size` are equal."""
    return re.sub("[-_]", "", name).lower()


def computed_defaults(
    function: FcFunction, method: str = "", *, with_javascript: bool = False
) -> set[str]:
    """Return the plain names with a computed default. `method` is a file's stem in methods/."""
    folders = [folder for folder in (function.code, function.shared_code) if folder]
    files = {folder / name for folder in folders for name in list_files(folder)}
    if method:
        files -= {path for path in served_files(folders[0], ".*") if path.stem != method}
    files = {path for path in files if path.stem not in _SCAFFOLDS_OWN}
    names = set(_in_python([path for path in files if path.suffix == ".py"]))
    if with_javascript:
        names.update(_in_javascript([p for p in files if p.suffix in (".js", ".cjs", ".mjs")]))
    return {plain_name(name) for name in names} - {""}


def _in_python(files: list[Path]) -> Iterator[str]:
    trees = []
    with _PARSING, warnings.catch_warnings(action="ignore"):
        for path in files:
            with suppress(SyntaxError, ValueError, RecursionError):
                trees.append(ast.parse(path.read_bytes()))
    constants = _python_constants(trees)
    for tree in trees:
        for name, default in _python_defaults(tree):
            names, values = [name], [default]
            if isinstance(default, ast.Call):
                called = ast.unparse(default.func).rpartition(".")[2]
                given = {keyword.arg: keyword.value for keyword in default.keywords}
                if _WITHOUT_DEFAULT.fullmatch(called):
                    continue
                if _DECLARING.fullmatch(called):
                    values = [*default.args[:1], *filter(None, [given.get("default")])]
                    aliases = (value for key, value in given.items() if "alias" in str(key))
                    names += [str(a.value) for a in aliases if isinstance(a, ast.Constant)]
            if not all(_is_fixed(value, constants) for value in values):
                yield from names


def _python_defaults(tree: ast.Module) -> Iterator[tuple[str, ast.expr]]:
    """Yield each parameter and each field of a class that has a default."""
    for node in ast.walk(tree):
        if isinstance(node, ast.arguments):
            pairs = [
                *zip(reversed(node.args), reversed(node.defaults), strict=False),
                *zip(node.kwonlyargs, node.kw_defaults, strict=True),
            ]
            yield from ((argument.arg, value) for argument, value in pairs if value)
        for line in node.body if isinstance(node, ast.ClassDef) else ():
            if isinstance(line, ast.AnnAssign) and line.value:
                yield ast.unparse(line.target), line.value


def _python_constants(trees: list[ast.Module]) -> set[str]:
    """Find the enums, and the names to which the top of a file gives only fixed values."""
    found, changed = set(_PURE), set()
    values: dict[str, list[ast.expr]] = defaultdict(list)
    for line in (line for tree in trees for line in tree.body):
        if isinstance(line, ast.ClassDef):
            if any(ast.unparse(base).endswith("Enum") for base in line.bases):
                found.add(line.name)
        elif isinstance(line, ast.FunctionDef | ast.AsyncFunctionDef):
            changed |= {n for g in ast.walk(line) if isinstance(g, ast.Global) for n in g.names}
        else:
            names = (node for node in ast.walk(line) if isinstance(node, ast.Name))
            for name in (node.id for node in names if isinstance(node.ctx, ast.Store)):
                if isinstance(line, ast.Assign | ast.AnnAssign) and line.value:
                    values[name].append(line.value)
                else:  # Under a condition, for example.
                    changed.add(name)
    while more := {
        name
        for name in values.keys() - found - changed
        if all(_is_fixed(value, found) for value in values[name])
    }:
        found |= more
    return found


def _is_fixed(value: ast.expr, constants: set[str]) -> bool:
    # An entry of a constant dict may have been replaced.
    return not any(
        isinstance(node, ast.Subscript) or (isinstance(node, ast.Name) and node.id not in constants)
        for node in ast.walk(value)
    )


def _in_javascript(files: list[Path]) -> Iterator[str]:
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_javascript.language()))
    nodes = [node for path in files for node in walk(parser.parse(path.read_bytes()).root_node)]
    bound: dict[str, list[Syntax]] = defaultdict(list)
    for node in nodes:
        if node.type in ("variable_declarator", "function_declaration"):
            bound[text(field(node, "name"))].append(node)
    for node in nodes:
        for key, value, _ in entries(node) if node.type == "object" else ():
            if not all(_is_fixed_javascript(d, bound) for d in _javascript_defaults(value, bound)):
                yield string(key) or text(key)


def _javascript_defaults(schema: Syntax, bound: dict[str, list[Syntax]]) -> Iterator[Syntax]:
    """Yield the values of a schema's own `.default()` or `default:`, not those of its fields."""
    pending, seen = [schema], set()
    for node in pending:
        if node.type == "object":
            yield from (v for k, v, _ in entries(node) if (string(k) or text(k)) == "default")
            pending += [part for part in parts(node) if part.type == "spread_element"]
            continue
        if text(field(field(node, "function"), "property")) in ("default", "prefault"):
            yield from parts(field(node, "arguments"))
        if _is_variable(node) and text(node) not in seen:
            seen.add(text(node))
            pending += bound.get(text(node), ())
        pending += parts(node)


def _is_fixed_javascript(value: Syntax, bound: dict[str, list[Syntax]]) -> bool:
    pending, seen = [value], set()
    for name in (text(n) for node in pending for n in walk(node) if _is_variable(n)):
        if name not in seen:
            seen.add(name)
            declared = bound.get(name, [])
            if not declared or any(text(field(d.parent, "kind")) != "const" for d in declared):
                return False
            pending += declared
    return True


def _is_variable(node: Syntax) -> bool:
    return node.type in ("identifier", "shorthand_property_identifier")
