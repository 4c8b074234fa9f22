"""Reading a JavaScript file: its imports, exports, names and environment variables."""

import re
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache

import tree_sitter
import tree_sitter_javascript
from tree_sitter import Node as Syntax

from aitool.documents import Span
from aitool.lint.source import javascript_syntax
from aitool.lint.source.javascript_arguments import Declarations
from aitool.lint.source.javascript_nodes import FUNCTIONS, entries, field, parts, string, text, walk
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
from aitool.lint.source.versions import COMMONJS_NAMES, NODE_GLOBALS

_OTHER_HOSTS = {
    "window",
    "document",
    "self",
    "define",
    "location",
    "addEventListener",
    "Deno",
    "Bun",
}
"""A file that names one of these also has code for a browser, whose globals are not known."""
_EXPORTS = ("exports", "module.exports")
_TESTS = {"||", "??", "&&", "==", "===", "!=", "!==", "<", ">", "<=", ">="}


@cache
def _language() -> tree_sitter.Language:
    return tree_sitter.Language(tree_sitter_javascript.language())


@lru_cache(maxsize=128)  # Shared code is in every function.
def read_javascript(code: str, format: str, version: Version | None) -> Module:
    """`format` is `commonjs` or `module` if the extension or package.json says so, else empty."""
    try:
        return JavaScriptModule(code, format, version)
    except RecursionError:
        return unknown_module()


class JavaScriptModule(Module):
    def __init__(self, code: str, format: str, version: Version | None) -> None:
        super().__init__()
        self._code, self._bytes = code, code.encode()
        parser = tree_sitter.Parser(_language())
        self._root = parser.parse(self._bytes).root_node
        if self._root.has_error and (version is None or version < (22,)):
            # These accept `assert {type: "json"}`, unlike the grammar and a later local Node.js.
            modern = re.sub(rb"\bassert(?=\s*\{)", b"with  ", self._bytes)
            self._root = parser.parse(modern).root_node
        self._loads: list[tuple[str, Syntax, Spot]] = []
        self._attributes: list[tuple[str, Syntax, Spot]] = []
        self._lookups: list[tuple[str, Syntax, Syntax, Spot]] = []
        self._values: dict[str, Syntax] = {}
        self._exported: dict[str, Syntax] = {}
        self._tested: set[str] = set()
        self._declaration: Syntax | None = None
        self._has_unknown_exports = self._is_dynamic = False
        self._doubts = javascript_syntax.Doubts(code, self._root, self._span)
        statements = (n for n in parts(self._root) if n.type.endswith("port_statement"))
        first = next(statements, None)
        self.is_esm = format == "module" or (first is not None and not format)
        if self._root.has_error:
            self.changes = unknown_module().changes
        else:
            self._visit_children(self._root, Spot(self.top))
            self._resolve_names()
        self.syntax = self._doubts.problem(format, first, self.is_esm, version)

    def signature(self, name: str) -> Signature | None:
        values = {k: node for k, node in self._values.items() if self.top.names.get(k) == 1}
        declarations = Declarations(values, self._exported, self._span)
        return declarations.signature(name, self._declaration)

    def _span(self, node: Syntax) -> Span:
        start, end = node.start_byte, node.end_byte
        if len(self._bytes) == len(self._code):
            return Span(start, end)
        before = len(self._bytes[:start].decode(errors="ignore"))
        return Span(before, before + len(text(node)))

    def _mention(self, node: Syntax, spot: Spot) -> Mention:
        return Mention(string(node) or text(node), self._span(node), spot)

    def _resolve_names(self) -> None:
        free = [load for load in self._loads if not load[2].scope.home_of(load[0])]
        if not self._has_unknown_exports:
            self.exports = set(self._exported)
        if not self._is_dynamic and _OTHER_HOSTS.isdisjoint(name for name, _, _ in free):
            # The grammar reads the `await` of `await (f)(x)` as a name.
            known = {"await", *self._tested, *(() if self.is_esm else COMMONJS_NAMES)}
            self.undefined = [
                self._mention(node, spot)
                for name, node, spot in free
                if name not in known and NODE_GLOBALS.get(name) != (0,)
            ]
        aliases = self._aliases()
        for base, node, spot in self._attributes:
            home = spot.scope.home_of(base) if base in aliases else None
            if home and home.names[base] == 1:
                self.members[base].append(self._mention(node, spot))
        for lookup in self._lookups:
            self._follow_lookup(*lookup)

    # Each `_on_X` visits the nodes of type X.

    def _visit(self, node: Syntax | None, spot: Spot) -> None:
        if node is not None:
            getattr(self, f"_on_{node.type}", self._visit_children)(node, spot)

    def _visit_children(self, node: Syntax, spot: Spot) -> None:
        for child in node.named_children:
            self._visit(child, spot)

    def _on_identifier(self, node: Syntax, spot: Spot) -> None:
        name = text(node)
        self._loads.append((name, node, spot))
        self._use(spot, name)
        self._is_dynamic |= name == "eval"
        self._has_unknown_exports |= name in ("exports", "module")
        if name in ("global", "globalThis"):
            self.changes.add("globals")

    _on_shorthand_property_identifier = _on_identifier

    def _on_this(self, node: Syntax, spot: Spot) -> None:
        self._has_unknown_exports |= spot.scope is self.top

    def _on_with_statement(self, node: Syntax, spot: Spot) -> None:
        self._is_dynamic = True

    def _on_jsx_element(self, node: Syntax, spot: Spot) -> None:
        self._doubts.add(node)

    _on_jsx_self_closing_element = _on_jsx_element

    def _bind(self, pattern: Syntax | None, spot: Spot) -> None:
        """Bind the names of a pattern, and visit its default values."""
        if pattern is None:
            return
        if pattern.type in ("identifier", "shorthand_property_identifier_pattern"):
            spot.scope.names[text(pattern)] += 1
        elif pattern.type == "pair_pattern":
            self._visit(field(pattern, "key"), spot)
            self._bind(field(pattern, "value"), spot)
        elif pattern.type.endswith("assignment_pattern"):
            self._bind(field(pattern, "left"), spot)
            self._visit(field(pattern, "right"), spot.at_most(When.MAYBE))
        elif pattern.type.endswith(("_pattern", "_parameters")):
            for part in parts(pattern):
                self._bind(part, spot)
        else:
            self._visit(pattern, spot)

    def _on_statement_block(self, node: Syntax, spot: Spot) -> None:
        self._doubts.check_block(node)
        self._visit_children(node, spot)

    def _on_variable_declarator(self, node: Syntax, spot: Spot) -> None:
        name, value = field(node, "name"), field(node, "value")
        self._bind(name, spot)
        if name and value and spot.scope is self.top and name.type == "identifier":
            self._values[text(name)] = value
            spot = spot._replace(owner=text(name)) if value.type in FUNCTIONS else spot
        if name and text(value) == "process.env":
            for key, target, default in entries(name):
                self._lookups += [] if default else [(text(key), key, target, spot)]
        self._visit(value, spot)

    def _on_function_declaration(self, node: Syntax, spot: Spot) -> None:
        inner = spot.at_most(When.CALL)._replace(scope=Scope(spot.scope))
        name = field(node, "name")
        if node.type.endswith("declaration"):
            self._bind(name, spot)
            if spot.scope is self.top:
                self._values[text(name)] = node
                inner = inner._replace(owner=text(name))
        elif name and name.type == "identifier":
            self._bind(name, inner)
        if node.type.startswith("class"):
            for part in parts(node):
                self._visit(None if part == name else part, inner)
        else:
            self._bind(field(node, "parameters") or field(node, "parameter"), inner)
            self._visit(field(node, "body"), inner)

    _on_function_expression = _on_arrow_function = _on_method_definition = _on_function_declaration
    _on_generator_function = _on_generator_function_declaration = _on_function_declaration
    _on_class = _on_class_declaration = _on_function_declaration

    def _on_await_expression(self, node: Syntax, spot: Spot) -> None:
        self._doubts.check_await(node, self.is_esm)
        self._visit_children(node, spot)

    def _on_if_statement(self, node: Syntax, spot: Spot) -> None:
        test, *branches = parts(node)
        self._visit(test, spot)
        condition = text(test)
        if re.fullmatch(r"\(require\.main ===? module\)", condition):
            self._visit(branches.pop(0), spot._replace(is_main=True))
        is_probe = re.search(r"typeof |process\.(version|platform)", condition)
        for branch in branches:
            self._visit(branch, spot.at_most(When.NEVER if is_probe else When.MAYBE))

    _on_ternary_expression = _on_switch_statement = _on_if_statement

    def _on_binary_expression(self, node: Syntax, spot: Spot) -> None:
        left, right, operator = field(node, "left"), field(node, "right"), field(node, "operator")
        if text(operator) == "in" and text(right) == "process.env" and left:
            self.variables.append((self._mention(left, spot), "optional"))
        self._visit(left, spot)
        is_lazy = text(operator) in ("&&", "||", "??")
        self._visit(right, spot.at_most(When.MAYBE) if is_lazy else spot)

    def _on_unary_expression(self, node: Syntax, spot: Spot) -> None:
        if text(field(node, "operator")) == "typeof":
            self._tested.add(text(field(node, "argument")))
        self._visit_children(node, spot)

    def _on_try_statement(self, node: Syntax, spot: Spot) -> None:
        # A long block wraps a function's whole work, and makes nothing in it optional.
        body = field(node, "body")
        is_long = spot.when is When.CALL and len(parts(body)) > 2
        is_guard = not is_long or re.search(r"\b(require|import)\(", text(body))
        caught = spot.at_most(When.MAYBE)
        for part in parts(node):
            self._visit(
                part, caught if field(node, "handler") and (is_guard or part != body) else spot
            )

    def _on_catch_clause(self, node: Syntax, spot: Spot) -> None:
        self._bind(field(node, "parameter"), spot)
        self._visit(field(node, "body"), spot)

    def _on_for_in_statement(self, node: Syntax, spot: Spot) -> None:
        self._bind(field(node, "left"), spot)
        self._visit(field(node, "right"), spot)
        self._visit(field(node, "body"), spot.at_most(When.CALL))

    def _on_for_statement(self, node: Syntax, spot: Spot) -> None:
        self._visit_children(node, spot.at_most(When.CALL))  # It may run zero times.

    _on_while_statement = _on_for_statement

    def _on_member_expression(self, node: Syntax, spot: Spot) -> None:
        base, key = field(node, "object"), field(node, "property") or field(node, "index")
        assert base and key
        name = text(key) if node.type == "member_expression" else string(key)
        self._use(spot, name)
        if base.type == "identifier" and name:
            self._attributes.append((text(base), key, spot))
            if (text(base), name) == ("module", "paths") or name == "_initPaths":
                self.changes.add("path")
            elif name == "loadEnvFile":
                self.changes.add("variables")
        elif name and _short_text(base) == "process.env":
            self._lookups.append((name, key, node, spot))
        self._visit_children(node, spot)

    _on_subscript_expression = _on_member_expression

    def _on_assignment_expression(self, node: Syntax, spot: Spot) -> None:
        left, value = field(node, "left"), field(node, "right")
        assert left and value
        base, key = text(field(left, "object")), field(left, "property")
        if text(left) == "module.exports" and value.type == "object":
            self._export_object(value, spot)
            return
        if text(left) == "module.exports" and self._is_plain_function(value):
            self._exported.update(
                dict.fromkeys(("call", "apply", "bind", "name", "prototype"), value)
            )
            self._visit(value, spot)
            return
        if base in _EXPORTS and key:
            self._export(text(key), value, spot)
            return
        if base == "process.env":
            name = text(key) or string(field(left, "index"))
            self.variables.append((Mention(name, self._span(left), spot), "set"))
            if not name:
                self.changes.add("variables")
        elif left.type == "identifier":  # Outside strict mode, this can create a global.
            (spot.scope.home_of(text(left)) or self.top).names[text(left)] += 1
            self._has_unknown_exports |= text(left) == "exports"
        else:
            self.assigned.add(text(key))
            self._bind(left, spot)
        self._visit(value, spot)

    def _on_augmented_assignment_expression(self, node: Syntax, spot: Spot) -> None:
        if text(field(node, "left")).startswith("process.env"):
            self._on_assignment_expression(node, spot)
        else:
            self._visit_children(node, spot)

    def _is_plain_function(self, node: Syntax) -> bool:
        """Whether this is a function to which the file adds no properties."""
        if node.type != "identifier":
            return node.type in FUNCTIONS
        is_function = self._values.get(text(node), node).type in FUNCTIONS
        name = re.escape(text(node))
        extended = rf"\b{name}[.[]|[(=,] ?{name}[,)]|\w = module\.exports"
        return is_function and not re.search(extended, self._code)

    def _export(self, name: str, value: Syntax, spot: Spot) -> None:
        self._exported[name] = value
        is_lazy = value.type in FUNCTIONS or value.type.endswith("identifier")
        self._visit(value, spot._replace(owner=name) if is_lazy and not spot.owner else spot)

    def _export_object(self, node: Syntax, spot: Spot) -> None:
        listed = list(entries(node))
        for key, value, _ in listed:
            self._export(string(key) or text(key), value, spot)
        if len(listed) < len(parts(node)):
            self._has_unknown_exports = True
            self._visit_children(node, spot)

    def _on_export_statement(self, node: Syntax, spot: Spot) -> None:
        source, declaration = field(node, "source"), field(node, "declaration")
        specifiers = [
            s for part in parts(node) if part.type == "export_clause" for s in parts(part)
        ]
        for specifier in specifiers:
            name, alias = specifier.children[0], text(specifier.children[-1]).strip("'\"")
            self._exported[alias] = name
            self._visit(None if source else name, spot._replace(owner=alias))
        if source:
            names = tuple(self._mention(s.children[0], spot) for s in specifiers)
            self.imports.append(Import(string(source), self._span(source), spot, names))
            self._has_unknown_exports |= not specifiers
        self._visit(declaration or field(node, "value"), spot)
        if any(child.type == "default" for child in node.children):
            self._exported["default"] = node
        elif declaration:
            targets = filter(None, (field(d, "name") for d in (declaration, *parts(declaration))))
            declared = (n for target in targets for n in walk(target) if "identifier" in n.type)
            self._exported.update((text(name), name) for name in declared)

    def _on_import_statement(self, node: Syntax, spot: Spot) -> None:
        source, names, alias = field(node, "source"), [], ""
        assert source
        clauses = [c for part in parts(node) if part.type == "import_clause" for c in parts(part)]
        for clause in clauses:
            if clause.type == "identifier":
                names.append(Mention("default", self._span(clause), spot))
                self._bind(clause, spot)
            elif clause.type == "namespace_import":
                alias = text(parts(clause)[0])
                self._bind(parts(clause)[0], spot)
            else:
                for specifier in parts(clause):
                    names.append(self._mention(specifier.children[0], spot))
                    self._bind(parts(specifier)[-1], spot)
        self._add(Import(string(source), self._span(source), spot, tuple(names), alias), clauses)

    def _add(self, found: Import, is_used: object) -> None:
        self.imports.append(found)
        if not is_used:
            self.changes.add("globals")

    def _on_call_expression(self, node: Syntax, spot: Spot) -> None:
        function, given = field(node, "function"), parts(field(node, "arguments"))
        assert function
        callee = _short_text(function)
        if callee in ("require", "import") and given and string(given[0]):
            if callee == "import" or spot.scope.home_of(callee) in (None, self.top):
                when = When.CALL if callee == "import" else When.LOAD
                self._add_call(node, given[0], spot.at_most(when), callee)
        elif callee.rpartition(".")[2] == "answer" and given[1:] and given[1].type == "identifier":
            if spot.scope.home_of(text(given[1])) in (None, self.top):
                self.answered = self._mention(given[1], spot)
                self._declaration = given[2] if given[2:] else None
        elif callee == "Object.assign" and given and text(given[0]) == "process.env":
            self.changes.add("variables")
        self._visit_children(node, spot)

    def _add_call(self, call: Syntax, source: Syntax, spot: Spot, callee: str) -> None:
        parent = call.parent
        assert parent
        target = field(parent, "name") if parent.type == "variable_declarator" else None
        names = [key for key, _, default in entries(target) if not default]
        if parent.type == "member_expression" and callee == "require":
            names = parts(parent)[-1:]
        elif callee == "import" and parent.type != "await_expression":
            spot = spot.at_most(When.MAYBE)  # The promise may have a `catch`.
        alias = text(target) if target and target.type == "identifier" else ""
        taken = tuple(self._mention(name, spot) for name in names)
        found = Import(string(source), self._span(source), spot, taken, alias, callee == "import")
        self._add(found, parent.type != "expression_statement")

    @cached_property
    def _loads_by_name(self) -> dict[tuple[str, Scope | None], list[tuple[Syntax, Spot]]]:
        found: dict[tuple[str, Scope | None], list[tuple[Syntax, Spot]]] = {}
        for name, node, spot in self._loads:
            found.setdefault((name, spot.scope.home_of(name)), []).append((node, spot))
        return found

    def _follow_lookup(self, name: str, key: Syntax, node: Syntax, spot: Spot) -> None:
        """Note what happens to the value of `process.env.NAME`, which may be undefined."""
        uses, parent = [(node, spot)], node.parent
        is_stored = parent is not None and parent.type == "variable_declarator"
        if is_stored or "identifier" in node.type:
            alias = text(field(parent, "name") if is_stored else node)
            is_plain = spot.scope.names.get(alias) == 1
            uses = self._loads_by_name.get((alias, spot.scope), []) if is_plain else []
        for use, where in uses:
            if need := _need(use):
                self.variables.append(
                    (Mention(name, self._span(key), where.at_most(spot.when)), need)
                )


def _short_text(node: Syntax) -> str:
    """Return a short node's text. Reading every link of a long chain would take quadratic time."""
    return text(node) if node.end_byte - node.start_byte < 40 else ""


def _need(node: Syntax) -> Need | None:
    around = list(_expressions_around(node))
    if not around:
        return None
    parent = around[0]
    operator = text(field(parent, "operator"))
    if parent.type == "unary_expression":
        statement = around[1].parent if around[1:] else None
        is_test = operator == "!" and statement and statement.type == "if_statement"
        body = text(field(statement, "consequence")) if is_test else ""
        return "demanded" if re.match(r"\{?\s*throw\b", body) else "optional"
    is_test = parent.type in ("parenthesized_expression", "ternary_expression")
    if is_test or operator in _TESTS or field(parent, "optional_chain"):
        return "optional"
    if any(text(field(outer, "operator")) in _TESTS for outer in around):
        return "optional"  # As in `Number(process.env.PORT) || 9000`.
    calls = (field(n, "function") or field(n, "constructor") for n in around)
    callee = text(next(filter(None, calls), None))
    if is_logging(callee) or callee == "Boolean":
        return None
    if parent.type in ("template_substitution", "member_expression") or operator == "+":
        return "needed"
    return "passed" if callee else None


def _expressions_around(node: Syntax) -> Iterator[Syntax]:
    parent = node.parent
    while parent and not parent.type.endswith(("statement", "declarator", "program")):
        yield parent
        parent = parent.parent
