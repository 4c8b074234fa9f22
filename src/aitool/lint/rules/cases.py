"""Rules for the cases in tests/*.yaml."""

from collections.abc import Iterator
from typing import Any

from aitool.documents import Document, DocumentError, Node
from aitool.errors import ArgumentError, ProjectError
from aitool.lint.finding import Finding, Severity
from aitool.lint.rule import check, declare
from aitool.lint.rules.files import as_finding
from aitool.lint.rules.secrets import cloud_keys
from aitool.model import Tool
from aitool.project import Project
from aitool.project.cases.case import Case
from aitool.project.cases.matchers import MATCHERS
from aitool.project.cases.reading import file_problems
from aitool.project.config import read_config
from aitool.schema.shape import Shape
from aitool.spelling import closest

declare(
    "case-unknown-method",
    Severity.ERROR,
    """A case names a method that the tool does not have.

    Bad:
        # ./tests/echo.yaml
        cases:
          - {method: eco, arguments: {text: hello}}
    Good:
        # ./tests/echo.yaml
        cases:
          - {method: echo, arguments: {text: hello}}
    """,
)
declare(
    "case-arguments",
    Severity.ERROR,
    """A case's arguments do not match its method's schema, so its call cannot be made.

    To test that they are refused, write `error: {type: ArgumentError}`.

    Bad:
        # ./tests/echo.yaml
        cases:
          - {method: echo, arguments: {txt: hello}}
    Good:
        # ./tests/echo.yaml
        cases:
          - {method: echo, arguments: {text: hello}}
    """,
)
RESULT_FIELD = declare(
    "case-result-field",
    Severity.WARNING,
    """A case expects a field that the output schema does not declare, though it has a similar one.

    Bad:
        # ./tests/echo.yaml
        cases:
          - {method: echo, arguments: {text: hello}, result: {txt: hello}}
    Good:
        # ./tests/echo.yaml
        cases:
          - {method: echo, arguments: {text: hello}, result: {text: hello}}
    """,
)
declare(
    "case-file",
    Severity.ERROR,
    """A case's `$file` does not exist, or lies outside the project.

    Bad:
        # ./tests/echo.yaml
        cases:
          - {method: echo, arguments: {text: hello}, result: {$file: hello.json}}
    Good:
        # ./tests/echo.yaml
        cases:
          - {method: echo, arguments: {text: hello}, result: {$file: hello.json}}
        # ./tests/hello.json
        {"text": "hello"}
    """,
)


@check
def case_files(project: Project) -> Iterator[Finding]:
    for file in project.case_files:
        # `test` refuses the file, so an unknown key is an error here.
        yield from (as_finding(p)._replace(level=Severity.ERROR) for p in file.problems)
        yield from _written_keys(file.document) if file.document else ()
    cases = [case for file in project.case_files for case in file.cases if case.method is not None]
    for case in cases:
        yield from map(as_finding, file_problems(case, project.root))
    names = {case.method or "" for case in cases}
    try:
        tool = project.tool(check_params=False, needed=names) if cases else None
        if tool and not names <= {method.name for method in tool.methods}:
            tool = project.tool(check_params=False)  # For aliases and suggestions.
    except ProjectError:
        return  # Other rules say why there are no methods.
    if tool:
        yield from _against_methods(cases, tool)


def _against_methods(cases: list[Case], tool: Tool) -> Iterator[Finding]:
    from aitool.invoke.arguments.cases import CaseChecker

    if pinned := read_config(tool.root).choice.get("set", ()):
        from aitool.agent.settings import covered_keys

        pinned = covered_keys(tool, pinned)
    checker = CaseChecker(pinned)
    for case in cases:
        try:
            method = case.method_in(tool)
            yield from _misspelt(case.node["result"], method.shape.member(method.output))
            checker.check(case, method)
        except DocumentError as error:
            yield as_finding(error)
        except (ProjectError, ArgumentError):
            continue  # The method's own schema is invalid, which other rules report.


def _misspelt(expected: Node, shape: Shape) -> Iterator[Finding]:
    for index, item in enumerate(expected):
        yield from _misspelt(item, shape.item_at(index))
    for key, inner in expected.items() if shape.parts else ():
        if key in shape.field_names:
            yield from _misspelt(inner, shape.field(key))
        elif key not in MATCHERS and not _may_be_absent(inner.value):
            others = (name for name in shape.field_names if name not in expected.mapping)
            if meant := closest(key, others):
                message = f"the output schema has no field `{key}`"
                help = f"did you mean `{meant}`?"
                yield Finding(inner.key_place, message, help, rule=RESULT_FIELD)


def _may_be_absent(expected: Any) -> bool:
    return isinstance(expected, dict) and not expected.keys().isdisjoint(("$absent", "$any"))


def _written_keys(document: Document) -> Iterator[Finding]:
    """Report cloud keys only, because made-up passwords and tokens are normal in tests."""
    help = "revoke it, write `{$secret: NAME}`, and set AITOOL_SET_NAME"
    for node in cloud_keys(document):
        yield Finding(node, "this is a secret, written into the file", help, rule="secret-in-yaml")
