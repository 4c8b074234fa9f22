"""The fixes as a unified diff, with secrets masked."""

from collections.abc import Callable, Iterator

from aitool.documents import Source, Span
from aitool.files import shown
from aitool.lint.excerpt import MaskedLines
from aitool.lint.finding import Change, Report

_WINDOW = 100
"""How far ahead to look for a common line. difflib would take quadratic time."""


def render(report: Report) -> str:
    return "\n".join(line for change in report.changes for line in _lines(change))


def _lines(change: Change) -> Iterator[str]:
    before, after = Source(change.path, change.before), Source(change.path, change.after)
    hunks = list(_hunks(_split(before), _split(after)))
    old = MaskedLines(before, (i + 1 for removed, _ in hunks for i in removed), change.privacy)
    new = MaskedLines(after, (i + 1 for _, added in hunks for i in added), change.privacy)
    yield from (f"{sign} {shown(change.path)}" for sign in ("---", "+++"))
    for removed, added in hunks:
        yield f"@@ -{_range(removed)} +{_range(added)} @@"
        is_removed, is_added = _differs(before, after, added), _differs(after, before, removed)
        yield from (f"-{old.line(index + 1, is_removed)}" for index in removed)
        yield from (f"+{new.line(index + 1, is_added)}" for index in added)


def _differs(source: Source, other: Source, lines: range) -> Callable[[Span], bool]:
    """Make a test of whether a value of `source` is changed, given the lines of the other side."""
    text = "\n".join(other.line(index + 1) for index in lines)
    return lambda span: source.text[span.start : span.end] not in text


def _hunks(before: list[str], after: list[str]) -> Iterator[tuple[range, range]]:
    i = j = 0
    while i < len(before) or j < len(after):
        if before[i : i + 1] == after[j : j + 1]:
            i, j = i + 1, j + 1
            continue
        removed, added = _first_change(before[i : i + _WINDOW], after[j : j + _WINDOW])
        yield range(i, i + removed), range(j, j + added)
        i, j = i + removed, j + added


def _first_change(before: list[str], after: list[str]) -> tuple[int, int]:
    """Count the lines of each list that come before the two agree again."""
    first = {line: index for index, line in reversed(list(enumerate(after)))}
    common = ((index, first[line]) for index, line in enumerate(before) if line in first)
    return min(common, key=max, default=(len(before), len(after)))


def _split(source: Source) -> list[str]:
    return [source.line(number + 1) for number in range(len(source.line_starts))]


def _range(lines: range) -> str:
    if len(lines) == 1:
        return str(lines.stop)
    return f"{lines.start + bool(lines)},{len(lines)}"
