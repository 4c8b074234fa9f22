"""Rules for files that cannot be read or parsed."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby

from aitool import lazy
from aitool.documents import Document, DocumentError, Node, Place, Source, Span
from aitool.documents.edits import Edit
from aitool.documents.full_width import corrections, error_for
from aitool.errors import ProjectError
from aitool.lint.finding import Finding, Severity
from aitool.lint.rule import check, declare
from aitool.lint.rules.fields import NUMBER_AS_TEXT
from aitool.project import Project
from aitool.project.config import read_config

_COLOR = lazy.regex(
    r"#(?<=[ \t]#)(?:(?:[0-9a-fA-F]{3}){1,2}|[0-9a-fA-F]{8})(?=[ \t]*(?:[\r\n]|$| #))"
)
_SPACES = lazy.regex(r"[ \t]*")

declare(
    "syntax",
    Severity.ERROR,
    """The file is not valid YAML or JSON according to js-yaml, the parser that `s` uses.

    Bad:
        # s.yaml
        edition: 3.0.0
        name: Weather: today
    Good:
        # s.yaml
        edition: 3.0.0
        name: "Weather: today"
    """,
)
FULL_WIDTH = declare(
    "full-width",
    Severity.WARNING,
    """A full-width character or a no-break space is where YAML syntax was meant.

    A Chinese input method types such colons, commas, brackets, quotes, dashes and spaces, and YAML
    reads them as text. `--fix` writes the ASCII ones. Descriptions and other prose are left alone.
    To keep such a character in another value, put the value in ASCII quotes.

    Bad:
        # s.yaml
        edition: 3.0.0
        name: “demo”
    Good:
        # s.yaml
        edition: 3.0.0
        name: "demo"
    """,
)
declare(
    "duplicate-key",
    Severity.ERROR,
    """An object has the same key twice, which `s` rejects.

    Bad:
        # s.yaml
        edition: 3.0.0
        name: one
        name: two
    Good:
        # s.yaml
        edition: 3.0.0
        name: two
    """,
)
declare(
    "second-document",
    Severity.ERROR,
    """A `---` starts a second document, which `s` rejects even when it is empty.

    `--fix` removes the `---` if nothing follows it.

    Bad:
        # s.yaml
        edition: 3.0.0
        ---
    Good:
        # s.yaml
        edition: 3.0.0
    """,
)
declare(
    "unreadable-file",
    Severity.ERROR,
    """The file cannot be opened, or is not UTF-8.

    `s` would garble Chinese text that is saved as GBK. A byte order mark and CRLF are fine.
    An OpenAPI document in JSON may also be UTF-16, as Windows PowerShell's `>` writes it.
    """,
)
declare(
    "over-limit",
    Severity.ERROR,
    """The file is too large, nests too deeply, or its aliases or variables expand too far.

    A file may have 16 MB, 100 levels and 1,000,000 values with its aliases expanded. s.yaml may
    have 100,000 values with its variables expanded, through at most 50 levels and references.
    """,
)
BAD_IGNORE = declare(
    "unknown-rule",
    Severity.WARNING,
    """An ignore comment, or `.aitool.yaml`, names a rule that does not exist.

    Bad:
        # .aitool.yaml
        ignore: [unknown-keys]
    Good:
        # .aitool.yaml
        ignore: [unknown-key]
    """,
)
declare(
    "invalid-choice",
    Severity.ERROR,
    """`.aitool.yaml` names a method, tag or argument that the tool lacks, or contains a secret.

    Bad:
        # .aitool.yaml
        offer: {methods: [no_such_method]}
    Good:
        # .aitool.yaml
        offer: {methods: ["*"]}
    """,
)
declare(
    "internal-error",
    Severity.ERROR,
    """A check crashed, so the project is not fully checked. The other checks still ran.""",
)


def as_finding(error: DocumentError) -> Finding:
    fix = None
    source, span = error.place
    if error.kind == "second-document" and source.text[span.start :].strip() == "---":
        fix = Edit(source, Span(span.start, len(source.text)), "")
    return Finding(error.place, error.cause, error.help, fix, rule=error.kind)


@check
def invalid_choices(project: Project) -> Iterator[Finding]:
    if (config := read_config(project.root)).choice:
        from aitool.agent.choice import file_errors

        with suppress(ProjectError, DocumentError):  # Other rules say why the tool does not load.
            yield from map(as_finding, file_errors(project.tool(), config))


@check
def unreadable_files(project: Project) -> Iterator[Finding]:
    for failure in project.failures:
        finding, source = as_finding(failure), failure.place.source
        line = source.position(failure.place.span.start)[0]
        for other in _full_width(source) if failure.kind == "syntax" else ():
            if source.position(other.place.span.start)[0] == line:
                finding = other._replace(rule=finding.rule)
            else:
                yield other
        yield finding


@check
def invalid_yaml(document: Document) -> Iterator[Finding]:
    yield from map(as_finding, document.problems)
    if not document.is_json:
        yield from _full_width(document.source)
        yield from _unquoted_colors(document)


def _full_width(source: Source) -> Iterator[Finding]:
    for _, group in groupby(corrections(source), lambda edit: source.position(edit.span.start)[0]):
        fix = tuple(group)
        yield as_finding(error_for(fix[0]))._replace(fix=fix, code=FULL_WIDTH)


def unquoted_color(node: Node) -> Place | None:
    """Find the `#FF0000` that YAML took for a comment, leaving this value empty."""
    if node.value is not None or not node.exists or node.place.text:
        return None
    source, span = node.place
    spaces = _SPACES.match(source.text, span.end)
    color = spaces and spaces[0] and _COLOR.match(source.text, spaces.end())
    return source.place(*color.span()) if color else None


def _unquoted_colors(document: Document) -> Iterator[Finding]:
    for node in document.root.walk() if _COLOR.search(document.text) else ():
        if place := unquoted_color(node):
            message = "without quotes, `#` starts a comment, so this value is empty"
            fix = Edit(*place, f'"{place.text}"')
            yield Finding(place, message, "put it in quotes", fix, rule=NUMBER_AS_TEXT)
