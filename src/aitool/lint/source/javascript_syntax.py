"""Whether Node.js accepts a file.

tree-sitter's grammar differs from the language in a few corners. So what it objects to is only a
doubt, which `node --check` settles. That parses the text, and does not run it.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path

from tree_sitter import Node as Syntax

from aitool import lazy
from aitool.documents import Source, Span
from aitool.files import find_program
from aitool.lint.source.javascript_nodes import FUNCTIONS, entries, field, parts, text, walk
from aitool.lint.source.module import SyntaxProblem, Version
from aitool.lint.source.versions import NODE_SYNTAX, as_words

_REPORT = lazy.regex(r"(?ms)^\[stdin\]:(\d+)\r?\n[^\n]*\n([ \t]*).*^SyntaxError: ([^\r\n]*)")
_DETECTS_MODULES = (22,)


class Doubts:
    """Collects what may be a syntax error."""

    def __init__(self, code: str, root: Syntax, span: Callable[[Syntax], Span]) -> None:
        self._code, self._root, self._span = code, root, span
        self._found: list[Syntax] = []

    def add(self, node: Syntax) -> None:
        self._found.append(node)

    def check_await(self, node: Syntax, is_esm: bool) -> None:
        function = node.parent
        while function and function.type not in FUNCTIONS:
            function = function.parent
        if not (any(c.type == "async" for c in function.children) if function else is_esm):
            self.add(node)

    def check_block(self, block: Syntax) -> None:
        """Look for a name that one block declares twice."""
        given = parts(field(block.parent, "parameters"))
        seen = {text(value) for parameter in given for _, value, _ in entries(parameter)}
        seen.update(map(text, given))
        for statement in block.named_children:
            if statement.type == "lexical_declaration":
                for target in filter(None, (field(d, "name") for d in parts(statement))):
                    for name in [value for _, value, _ in entries(target)] or [target]:
                        if text(name) in seen:
                            self.add(name)
                        seen.add(text(name))

    def problem(
        self, format: str, first_esm: Syntax | None, is_esm: bool, version: Version | None
    ) -> SyntaxProblem | None:
        if first_esm and format != "module":
            is_detected = not format and (version is None or version >= _DETECTS_MODULES)
            if not is_detected:
                message = f"a CommonJS file cannot have an `{text(first_esm)[:6]}` statement"
                help = 'use `require` and `exports`, or set "type": "module" in package.json'
                return SyntaxProblem(self._span(first_esm), message, help, is_certain=bool(format))
        if self._root.has_error:
            self.add(_first_error(self._root))
        self.check_block(self._root)
        too_new = self._too_new(version) if version and not self._root.has_error else None
        return too_new or (self._settled(is_esm) if self._found else None)

    def _too_new(self, version: Version) -> SyntaxProblem | None:
        if version >= (16,) and not re.search(r"\busing \w+ =", self._code):
            return None
        for node in walk(self._root):
            if version < (since := NODE_SYNTAX.get(node.type, ())):
                message = f"{as_words(version)} lacks this syntax; it needs {as_words(since)}"
                help = "rewrite it, or choose a later runtime"
                return SyntaxProblem(self._span(node), message, help, is_too_new=True)
        return None

    def _settled(self, is_esm: bool) -> SyntaxProblem | None:
        import subprocess

        start = self._span(self._found[0]).start
        doubt = SyntaxProblem(Span(start, start), "this is not valid JavaScript", is_certain=False)
        if not (node := find_program("node")):
            return doubt
        command = [node, "--check", f"--input-type={'module' if is_esm else 'commonjs'}"]
        # NODE_OPTIONS can make Node.js load code.
        variables = {name: value for name, value in os.environ.items() if name != "NODE_OPTIONS"}
        try:
            done = subprocess.run(
                command, input=self._code.encode(), capture_output=True, env=variables, timeout=20
            )
        except (OSError, subprocess.TimeoutExpired):
            return doubt
        if not (report := _REPORT.search(done.stderr.decode(errors="replace"))):
            return doubt if done.returncode else None
        source = Source(Path(), self._code)
        start, end = source.line_span(min(int(report[1]), len(source.line_starts)))
        at = min(start + len(report[2]), end)
        return SyntaxProblem(Span(at, at), report[3][:1].lower() + report[3][1:])


def _first_error(node: Syntax) -> Syntax:
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    return node
