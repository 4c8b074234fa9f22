"""Whether a version of Python accepts a file, whichever version runs aitool.

This Python's parser decides where it can. Ruff, which knows the grammar of every version, is
started only for a file that the parser rejects or may judge too kindly.
"""

import ast
import json
import sys
import warnings

from aitool import lazy
from aitool.documents import Source, Span
from aitool.lint.source.module import SyntaxProblem, Version

_OWN = sys.version_info[:2]
_OLDEST, _NEWEST = (3, 7), (3, 14)
# The parser's `feature_version` lets these through: the f-strings of 3.12, and `x[*y]` of 3.11.
_NEW_F_STRING = lazy.regex(
    r"""\b[rR]?[fF][rR]?(["'])(?:(?!\1)[^\n]){0,400}?\{(?:(?!\1)[^{}\n]){0,400}(?:\1|[\\#\n])"""
    r"""|\b[rR]?[fF][rR]?(?:\"\"\"|''')"""
)
_STAR_INDEX = lazy.regex(r"[\w\])]\[\*|\*\w+: \*")


def parse(
    source: Source, version: Version | None
) -> tuple[ast.Module | None, SyntaxProblem | None]:
    """Return the tree, or the first problem. Neither, if only a later Python can read the file."""
    target = min(max(version or _NEWEST, _OLDEST), _NEWEST)
    with warnings.catch_warnings(action="ignore"):
        try:
            tree = ast.parse(source.text, feature_version=(3, min(target, _OWN)[1]))
        except SyntaxError as error:
            return None, _judged(source, _from_python(source, error), target, version)
        try:
            compile(tree, "", "exec", dont_inherit=True)  # Finds `await` outside `async def`.
        except SyntaxError as error:
            return None, _from_python(source, error)
    is_doubtful = (target < (3, 12) <= _OWN and _NEW_F_STRING.search(source.text)) or (
        target < (3, 11) and _STAR_INDEX.search(source.text)
    )
    if is_doubtful and (found := _ask_ruff(source, target)) and _ask_ruff(source, _NEWEST) == []:
        return None, _too_new(found[0])
    return tree, None


def _judged(
    source: Source, own: SyntaxProblem, target: Version, version: Version | None
) -> SyntaxProblem | None:
    found = _ask_ruff(source, target)
    if not found:
        is_wrong = found is None or (target <= _OWN and not _parses(source))
        return own._replace(is_certain=False) if is_wrong else None
    if (in_newest := _ask_ruff(source, _NEWEST)) == []:
        return _too_new(found[0])
    # Python words it better, unless it stopped at valid syntax that is too new for it.
    problem = own if _ask_ruff(source, min(target, _OWN)) == in_newest else found[0]
    return problem._replace(is_certain=version == target)


def _parses(source: Source) -> bool:
    try:
        return bool(ast.parse(source.text))
    except SyntaxError:
        return False


def _too_new(problem: SyntaxProblem) -> SyntaxProblem:
    return problem._replace(help="rewrite it, or choose a later runtime", is_too_new=True)


def _from_python(source: Source, error: SyntaxError) -> SyntaxProblem:
    return SyntaxProblem(_span(source, error.lineno or 1, error.offset or 1), error.msg)


def _span(source: Source, line: int, column: int) -> Span:
    start, end = source.line_span(min(line, len(source.line_starts)))
    at = min(start + max(column - 1, 0), end)
    return Span(at, at)


def _ask_ruff(source: Source, target: Version) -> list[SyntaxProblem] | None:
    """List the syntax errors for one version. None if ruff could not be run."""
    import subprocess

    from ruff import find_ruff_bin  # type: ignore[import-untyped]

    options = f"--isolated --no-cache --select E902 --target-version py3{target[1]}"
    try:
        command = [find_ruff_bin(), "check", *options.split(), "--output-format", "json", "-"]
        done = subprocess.run(command, input=source.text.encode(), capture_output=True, timeout=20)
        found = json.loads(done.stdout)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    return [
        SyntaxProblem(_span(source, at["row"], at["column"]), text[:1].lower() + text[1:])
        for at, text in ((entry["location"], entry["message"]) for entry in found)
    ]
