"""Reading a Python file: its imports, names and environment variables."""

import ast
import builtins
import re
from collections.abc import Callable, Iterable
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from aitool import lazy
from aitool.documents import Source, Span
from aitool.lint.source import python_syntax
from aitool.lint.source.module import (
    Import,
    Mention,
    Module,
    Need,
    Scope,
    Signature,
    Spot,
    Version,
    When,
    is_logging,
    unknown_module,
)
from aitool.lint.source.python_arguments import Hints
from aitool.lint.source.versions import PYTHON_BUILTINS

_BUILTINS = {*dir(builtins), "exit", "quit", "help", "reveal_type", "get_ipython"} - {
    "_",
    *PYTHON_BUILTINS,
}
_OTHER_PYTHONS = {
    *("unicode", "basestring", "long", "xrange", "raw_input", "unichr", "reload", "file"),
    *("buffer", "execfile", "WindowsError"),
}
"""Conditional code may use these, for Python 2 or Windows."""
_ABOUT_THE_PLATFORM = lazy.regex(r"TYPE_CHECKING|version|platform|os\.name|\b_?PY_?\d|^(False|0)$")
_CAUGHT = {"Exception", "BaseException", "ImportError", "ModuleNotFoundError", "KeyError"}
_CAUGHT |= {"LookupError", "AttributeError", "SyntaxError"}
_MAKES_NAMES = {"globals", "exec", "global_enum", "_convert_"}
_ENVIRONMENT = {"os.environ", "environ"}
_GETTERS = {"os.getenv", "getenv", "os.environ.get", "environ.get"}

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


@lru_cache(maxsize=128)  # Shared code is in every function.
def read_python(text: str, version: Version | None) -> Module:
    source = Source(Path(), text)
    try:
        tree, problem = python_syntax.parse(source, version)
        if tree:
            return PythonModule(source, tree, version)
    except (RecursionError, MemoryError, ValueError):
        problem = None
    module = unknown_module()
    module.syntax = problem
    return module


def _dotted(node: ast.AST) -> str:
    """Return `a.b.c` for such an expression. Any other part of it is left empty."""
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _string(node: ast.AST) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


class PythonModule(Module):
    def __init__(self, source: Source, tree: ast.Module, version: Version | None) -> None:
        super().__init__()
        self._source, self._tree = source, tree
        self._loads: list[tuple[ast.Name, Spot]] = []
        self._attributes: list[tuple[ast.Name, ast.Attribute, Spot]] = []
        self._lookups: list[tuple[str, ast.Call, Spot]] = []
        self._is_dynamic = False
        self._delays_hints = version is None or version >= (3, 14)
        self._visit_all(tree.body, Spot(self.top))
        if not (self._is_dynamic or "__getattr__" in self.top.names):
            self.exports = set(self.top.names)
        self._resolve_names()
        for name, call, spot in self._lookups:
            self._follow_lookup(name, call, spot)

    def signature(self, name: str) -> Signature | None:
        return Hints(self._definitions, self._span).signature(name)

    def defined_at(self, name: str) -> int:
        node = self._definitions.get(name)
        return self._span(node).start if isinstance(node, ast.stmt | ast.expr) else 0

    def takes_two_arguments(self, name: str) -> bool:
        function = self._definitions.get(name)
        if not isinstance(function, ast.FunctionDef) or function.decorator_list:
            return True
        given = function.args
        count = len(given.posonlyargs) + len(given.args)
        return count - len(given.defaults) <= 2 and (count >= 2 or given.vararg is not None)

    @cached_property
    def _definitions(self) -> dict[str, ast.AST]:
        """The top-level functions, classes and values whose names are bound only once."""
        found: dict[str, ast.AST] = {}
        for node in self._tree.body:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                found[node.name] = node
            elif isinstance(node, ast.Assign):
                found[_dotted(node.targets[0])] = node.value
        return {name: node for name, node in found.items() if self.top.names.get(name) == 1}

    def _span(self, node: ast.expr | ast.stmt | ast.arg | ast.alias, name: str = "") -> Span:
        """Return where a node is or, given a name, where that first occurs in it."""

        def offset(line: int, utf8_column: int) -> int:
            start = self._source.line_starts[line - 1]
            before = self._source.text[start : start + utf8_column].encode()[:utf8_column]
            return start + len(before.decode(errors="ignore"))

        start = offset(node.lineno, node.col_offset)
        end = offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        if name and (at := self._source.text.find(f" {name}", start, end)) >= 0:
            return Span(at + 1, at + 1 + len(name))
        return Span(start, end)

    def _resolve_names(self) -> None:
        for node, spot in () if self._is_dynamic else self._loads:
            name = node.id
            if name in _BUILTINS or name.startswith("__") or spot.scope.home_of(name):
                continue
            if name not in _OTHER_PYTHONS or spot.when < When.MAYBE:
                self.undefined.append(Mention(name, self._span(node), spot))
        aliases = self._aliases()
        for base, member, spot in self._attributes:
            home = spot.scope.home_of(base.id) if base.id in aliases else None
            if home and home.names[base.id] == 1:
                end = self._span(member).end
                self.members[base.id].append(
                    Mention(member.attr, Span(end - len(member.attr), end), spot)
                )

    # Each `_on_X` visits the nodes of class X.

    def _visit(self, node: ast.AST, spot: Spot) -> None:
        _visitor(type(node).__name__)(self, node, spot)

    def _visit_children(self, node: ast.AST, spot: Spot) -> None:
        self._visit_all(ast.iter_child_nodes(node), spot)

    def _visit_all(self, nodes: Iterable[ast.AST], spot: Spot) -> None:
        for node in nodes:
            _visitor(type(node).__name__)(self, node, spot)

    def _on_Name(self, node: ast.Name, spot: Spot) -> None:
        if isinstance(node.ctx, ast.Load):
            self._loads.append((node, spot))
            self._use(spot, node.id)
        else:
            spot.scope.names[node.id] += 1

    def _on_Constant(self, node: ast.Constant, spot: Spot) -> None:
        pass

    def _on_Global(self, node: ast.Global, spot: Spot) -> None:
        for name in node.names:
            self.top.names[name] += 1

    def _on_Attribute(self, node: ast.Attribute, spot: Spot) -> None:
        self._use(spot, node.attr)
        if isinstance(node.ctx, ast.Store):
            self.assigned.add(node.attr)
        elif isinstance(node.value, ast.Name):
            self._attributes.append((node.value, node, spot))
        if node.attr in ("path", "meta_path", "modules") and _dotted(node.value) == "sys":
            self.changes.add("path")
            self._is_dynamic |= node.attr == "modules"
        self._visit(node.value, spot)

    def _on_Import(self, node: ast.Import, spot: Spot) -> None:
        for alias in node.names:
            spot.scope.names[alias.asname or alias.name.partition(".")[0]] += 1
            self._add(Import(alias.name, self._span(alias), spot, (), alias.asname or alias.name))

    def _on_ImportFrom(self, node: ast.ImportFrom, spot: Spot) -> None:
        module = "." * node.level + (node.module or "")
        for alias in node.names:
            spot.scope.names[alias.asname or alias.name] += 1
            if alias.asname:
                self._use(spot._replace(owner=alias.asname), alias.name)
            self._is_dynamic |= alias.name == "*"
            self._delays_hints |= (module, alias.name) == ("__future__", "annotations")
            if (module, alias.name) == ("sys", "path"):
                self.changes.add("path")
        names = (Mention(a.name, self._span(a), spot) for a in node.names if a.name != "*")
        self._add(Import(module, self._span(node, module), spot, tuple(names)))

    def _add(self, found: Import) -> None:
        self.imports.append(found)
        if found.module in ("site", "pip"):
            self.changes.add("path")
        elif found.module in ("builtins", "gettext"):
            self.changes.add("globals")

    def _on_FunctionDef(self, node: _Function, spot: Spot) -> None:
        self._bind_type_parameters(node, spot)
        given = node.args
        inner = spot.at_most(When.CALL)._replace(scope=Scope(spot.scope))
        self._visit_all([*given.defaults, *filter(None, given.kw_defaults)], spot)
        named = (*given.posonlyargs, *given.args, *given.kwonlyargs, given.vararg, given.kwarg)
        for parameter in filter(None, named):
            inner.scope.names[parameter.arg] += 1
            self._visit_hint(parameter.annotation, spot)
        if isinstance(node, ast.Lambda):
            self._visit(node.body, inner)
            return
        self._visit_hint(node.returns, spot)
        self._visit_all(node.decorator_list, spot)
        spot.scope.names[node.name] += 1
        if spot.scope is self.top and not node.decorator_list:  # A decorator may register it.
            inner = inner._replace(owner=node.name)
        self._visit_all(node.body, inner)

    _on_AsyncFunctionDef = _on_Lambda = _on_FunctionDef

    def _on_ClassDef(self, node: ast.ClassDef, spot: Spot) -> None:
        self._bind_type_parameters(node, spot)
        spot.scope.names[node.name] += 1
        self._visit_all(
            [*node.decorator_list, *node.bases, *(k.value for k in node.keywords)], spot
        )
        # A metaclass may supply names, and the methods of a class run only if it is used.
        inner = spot.at_most(When.NEVER if node.keywords else When.LOAD)
        inner = inner._replace(scope=Scope(spot.scope))
        in_method = inner._replace(when=spot.when, owner=spot.owner or node.name)
        for statement in node.body:
            is_method = isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef)
            self._visit(statement, in_method if is_method else inner)

    def _bind_type_parameters(self, node: ast.AST, spot: Spot) -> None:
        for parameter in getattr(node, "type_params", ()):
            spot.scope.names[parameter.name] += 1

    def _on_TypeAlias(self, node: ast.AST, spot: Spot) -> None:
        self._bind_type_parameters(node, spot)
        self._visit_children(node, spot.at_most(When.MAYBE))

    def _on_AnnAssign(self, node: ast.AnnAssign, spot: Spot) -> None:
        self._visit_hint(node.annotation, spot)
        self._visit_all([node.target, *filter(None, [node.value])], spot)

    def _visit_hint(self, hint: ast.expr | None, spot: Spot) -> None:
        if hint:
            self._visit(hint, spot.at_most(When.MAYBE if self._delays_hints else When.LOAD))

    def _on_If(self, node: ast.If, spot: Spot) -> None:
        self._visit(node.test, spot)
        test = self._source.text[slice(*self._span(node.test))]
        branch = spot.at_most(When.NEVER if _ABOUT_THE_PLATFORM.search(test) else When.MAYBE)
        is_main = re.fullmatch(r"""__name__ *== *["']__main__["']""", test)
        self._visit_all(node.body, spot._replace(is_main=True) if is_main else branch)
        self._visit_all(node.orelse, branch)

    def _on_IfExp(self, node: ast.IfExp, spot: Spot) -> None:
        self._visit(node.test, spot)
        self._visit_all([node.body, node.orelse], spot.at_most(When.MAYBE))

    def _on_BoolOp(self, node: ast.BoolOp, spot: Spot) -> None:
        self._visit(node.values[0], spot)
        self._visit_all(node.values[1:], spot.at_most(When.MAYBE))

    def _on_For(self, node: ast.AST, spot: Spot) -> None:
        self._visit_children(node, spot.at_most(When.CALL))  # It may run zero times.

    _on_While = _on_GeneratorExp = _on_ListComp = _on_SetComp = _on_DictComp = _on_Assert = _on_For

    def _on_match_case(self, node: ast.match_case, spot: Spot) -> None:
        for pattern in ast.walk(node.pattern):
            if name := getattr(pattern, "name", None) or getattr(pattern, "rest", None):
                spot.scope.names[name] += 1
        self._visit_children(node, spot.at_most(When.MAYBE))

    def _on_Try(self, node: ast.Try, spot: Spot) -> None:
        caught = [handler.type or ast.Name("BaseException") for handler in node.handlers]
        body = spot if _only_reports(node) else _guarded(spot, caught)
        self._visit_all([*node.body, *node.orelse], body)
        for handler in node.handlers:
            if handler.name:
                spot.scope.names[handler.name] += 1
            self._visit_children(handler, body.at_most(When.MAYBE))
        self._visit_all(node.finalbody, spot)

    _on_TryStar = _on_Try

    def _on_With(self, node: ast.With, spot: Spot) -> None:
        managers = [item.context_expr for item in node.items]
        calls = (m for m in managers if isinstance(m, ast.Call))
        caught = [a for call in calls if _dotted(call.func).endswith("suppress") for a in call.args]
        self._visit_children(node, _guarded(spot.at_most(When.CALL), caught))

    def _on_Subscript(self, node: ast.Subscript, spot: Spot) -> None:
        if _dotted(node.value) in _ENVIRONMENT:
            self._note(node.slice, spot, "needed" if isinstance(node.ctx, ast.Load) else "set")
        self._visit_all([node.value, node.slice], spot)

    def _on_Compare(self, node: ast.Compare, spot: Spot) -> None:
        if _dotted(node.comparators[0]) in _ENVIRONMENT:
            self._note(node.left, spot, "demanded" if self._is_demanded(node) else "optional")
        self._visit_children(node, spot)

    def _on_Call(self, node: ast.Call, spot: Spot) -> None:
        callee = _dotted(node.func)
        base, _, last = callee.rpartition(".")
        first = node.args[0] if node.args else node
        self._is_dynamic |= last in _MAKES_NAMES or (
            last in ("locals", "vars") and spot.scope is self.top
        )
        if callee in _GETTERS and len(node.args) == 1 and not node.keywords and _string(first):
            self._lookups.append((_string(first), node, spot))
        elif callee in _GETTERS or callee == "os.environ.pop":
            self._note(first, spot, "optional")
        elif base in _ENVIRONMENT and last in ("setdefault", "update"):
            self._note(first, spot, "set")
        elif last in ("hasattr", "setattr") and len(node.args) > 1:
            self.assigned.add(_string(node.args[1]))
        elif last == "answer" and len(node.args) > 1:
            run = _dotted(node.args[1])
            if spot.scope.home_of(run) in (None, self.top):
                self.answered = Mention(run, self._span(node.args[1]), spot)
        self._visit_children(node, spot)

    def _note(self, key: ast.expr, spot: Spot, need: Need) -> None:
        if name := _string(key):
            self.variables.append((Mention(name, self._span(key), spot), need))
        elif need == "set":
            self.changes.add("variables")

    @cached_property
    def _parents(self) -> dict[ast.AST, ast.AST]:
        nodes = ast.walk(self._tree)
        return {child: node for node in nodes for child in ast.iter_child_nodes(node)}

    @cached_property
    def _loads_by_name(self) -> dict[tuple[str, Scope | None], list[tuple[ast.expr, Spot]]]:
        found: dict[tuple[str, Scope | None], list[tuple[ast.expr, Spot]]] = {}
        for node, spot in self._loads:
            found.setdefault((node.id, spot.scope.home_of(node.id)), []).append((node, spot))
        return found

    def _follow_lookup(self, name: str, call: ast.Call, spot: Spot) -> None:
        """Note what happens to the result of `os.getenv(name)`, which may be None."""
        uses: list[tuple[ast.expr, Spot]] = [(call, spot)]
        if isinstance(parent := self._parents[call], ast.Assign):
            alias = _dotted(parent.targets[0])
            is_plain = spot.scope.names.get(alias) == 1
            uses = self._loads_by_name.get((alias, spot.scope), []) if is_plain else []
        for node, where in uses:
            if need := self._need(node):
                mention = Mention(name, self._span(call.args[0]), where.at_most(spot.when))
                self.variables.append((mention, need))

    def _need(self, node: ast.expr) -> Need | None:
        parent = self._parents[node]
        if self._is_demanded(node):
            return "demanded"
        if isinstance(parent, ast.BoolOp | ast.Compare | ast.UnaryOp):
            return "optional"
        if getattr(parent, "test", None) is node:
            return "optional"
        call: ast.AST | None = parent
        while call and not isinstance(call, ast.Call | ast.stmt):
            call = self._parents.get(call)
        callee = _dotted(call.func) if isinstance(call, ast.Call) else ""
        if is_logging(callee):
            return None
        if callee == "bool":
            return "optional"
        if isinstance(parent, ast.FormattedValue | ast.BinOp | ast.Attribute):
            return "needed"
        return "needed" if callee in ("int", "float") else "passed" if callee else None

    def _is_demanded(self, node: ast.expr) -> bool:
        """Whether this is the value in `if not value: raise`, or in another form of that."""
        parent = self._parents[node]
        test = parent if isinstance(parent, ast.UnaryOp | ast.Compare) else node
        if isinstance(test, ast.Compare):
            is_none = ast.unparse(test.comparators[0]) == "None" and isinstance(test.ops[0], ast.Is)
            is_negative = is_none or (test is node and isinstance(test.ops[0], ast.NotIn))
        else:
            is_negative = test is not node
        statement = self._parents[test]
        if isinstance(statement, ast.If) and is_negative:
            return len(statement.body) <= 2 and isinstance(statement.body[-1], ast.Raise)
        return isinstance(parent, ast.Assert) and parent.test is node


@cache
def _visitor(kind: str) -> Callable[[PythonModule, Any, Spot], None]:
    is_leaf = not getattr(ast, kind)._fields  # Such as an operator.
    default = PythonModule._on_Constant if is_leaf else PythonModule._visit_children
    return getattr(PythonModule, f"_on_{kind}", default)


def _only_reports(node: ast.Try) -> bool:
    """Whether this wraps a function's whole work, to turn any failure into an error message."""
    last = node.handlers[-1] if len(node.handlers) == 1 else None
    if not (last and last.name and last.type and _dotted(last.type) == "Exception"):
        return False
    has_import = any(isinstance(inner, ast.Import | ast.ImportFrom) for inner in ast.walk(node))
    return len(node.body) > 2 and isinstance(last.body[-1], ast.Return) and not has_import


def _guarded(spot: Spot, caught: list[ast.expr]) -> Spot:
    """Return the spot of code whose exceptions of these classes are caught."""
    names = {_dotted(node) for classes in caught for node in ast.walk(classes)}
    if "NameError" in names:
        return spot.at_most(When.NEVER)
    return spot.at_most(When.MAYBE if names & _CAUGHT else When.CALL if names else When.LOAD)
