"""Positions and excerpts for findings, with private values masked."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, lru_cache

from aitool import lazy
from aitool.documents import Place, Source, Span
from aitool.documents.scanning import values_on
from aitool.files import shown
from aitool.lint.finding import Finding, Privacy
from aitool.lint.privacy import file_kind, is_code, is_known_key, visibility
from aitool.lint.wording import LONGEST_QUOTE
from aitool.secrets import masked_message, masked_random_runs, stars

WIDEST_LINE = 400
"""Longer lines, as in minified JSON, are cut."""
_MARGIN = 1000
"""A description can be huge, and only the keys on nearby lines decide about its values."""
_MOST_MARKED_LINES = 200
_HUGE_LINE = 400_000

# Text that only names a value: a reference without a default, an alias, or a comment for aitool.
_NAMES_A_VALUE = lazy.regex(
    r"\$\{\s*(?:(?:vars|this|resources|env)\.[\w.\[\]-]+|[A-Z_]*PATH|default-suffix"
    r"""|(?:json\()?(?:env|config|secret|file|path)\(["']?[\w./-]*["']?\)\)?)\s*\}"""
    r"""|\{\{[\w\s./-]*\}\}|\$[A-Z_]*PATH\b|^["']?\$\{[A-Z_]+\}["']?$|^#\s*aitool:[\w\s,=\[\]-]*$"""
    r"""|^["']|["']$"""
)
_IN_ANY_VALUE = lazy.regex(
    r"""(\benv\(\s*["']?\w+["']?\s*,\s*["'])(?!\d{1,5}["'])([^"']*)|(\w\?)(?=[\w.-]{1,80}=)([^\s"'`]+)"""
)
_IN_CODE = lazy.regex(r"""(["'`“‘])((?:\\.|(?!\1).)*)(\1?)|(#|//)(.*)""")
"""A string, which may be unterminated, or a comment."""
_ONE_LINE_STRING = r""""(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'"""
# The group is a string or a comment that may span lines. The others may contain its opening mark.
_PYTHON_BLOCK = lazy.regex(rf"""(?s)(("{{3}}|'{{3}}).*?(?:\2|\Z))|#[^\n]*|{_ONE_LINE_STRING}""")
_NODE_BLOCK = lazy.regex(rf"(?s)(`(?:\\.|[^`])*+`?|/\*.*?(?:\*/|\Z))|//[^\n]*|{_ONE_LINE_STRING}")
_QUOTED_PART = lazy.regex(r"`[^`]*`|\$\{[^}]*\}|\$\w+")


def for_report(findings: list[Finding], privacy: Privacy) -> list[Finding]:
    """Give each finding a position and an excerpt, and drop its references to the files."""
    name_of = cache(shown)
    needed: dict[Source, set[int]] = defaultdict(set)
    for place in (finding.place for finding in findings):
        needed[place.source].update(_excerpt_lines(place), _quoted_lines(place))
    lines_of = {source: MaskedLines(source, needed[source], privacy) for source in needed}

    def located(finding: Finding) -> Finding:
        source, span = place = finding.place
        line, column = source.position(span.start)
        end = source.line_span(line).end
        lines = lines_of[source]

        def is_marked(value: Span) -> bool:
            # A syntax error may point into any value, without being about it.
            return not finding.rule.endswith("syntax") and value.start <= span.start < value.end

        hidden = lines.hidden_texts(_quoted_lines(place), span)
        elsewhere = [t for t in privacy.private if t[:LONGEST_QUOTE] not in place.text]
        return finding._replace(
            at=None,
            fix=None,
            used_at=None,
            message=_masked(_without(finding.message, hidden, elsewhere), privacy.secrets),
            help=_masked(_without(finding.help, hidden, []), privacy.secrets),
            path=name_of(source.path),
            line=line,
            column=column,
            width=max(min(span.end, end) - span.start, 1),
            excerpt=tuple(lines.line(number, is_marked) for number in _excerpt_lines(place)),
            fixable=bool(finding.fix),
        )

    return [located(finding) for finding in sorted(findings, key=lambda f: f.place.span)]


def _excerpt_lines(place: Place) -> range:
    source, line = place.source, place.source.position(place.span.start)[0]
    start, end = source.line_span(line)
    if not source.text or end - start > WIDEST_LINE or source.path.name == ".env":
        return range(0)
    # In code, the line before may be inside a string.
    return range(line if is_code(source) else max(line - 1, 1), line + 1)


def _quoted_lines(place: Place) -> range:
    """Return the lines whose values a message about `place` may quote."""
    source = place.source
    first, last = (source.position(offset)[0] for offset in place.span)
    start, end = source.line_span(first)
    if end - start > _HUGE_LINE and file_kind(source) == "description":
        return range(0)  # A huge minified file. Rules still hide what is declared secret.
    return range(first, min(last, first + _MOST_MARKED_LINES) + 1)


class MaskedLines:
    """Some lines of a file, with private values masked.

    Masking goes by text and indentation, so it also works on a file that does not parse. Each line
    keeps its length, so columns stay correct.
    """

    def __init__(self, source: Source, numbers: Iterable[int], privacy: Privacy) -> None:
        self._source = source
        self._privacy = privacy
        self._kind = file_kind(source)
        margin = _MARGIN if self._kind == "description" else len(source.line_starts)
        self._is_code = is_code(source)
        self._values = (
            {n: [] for n in numbers} if self._is_code else values_on(source, numbers, margin)
        )

    def line(self, number: int, is_marked: Callable[[Span], bool]) -> str:
        """Return a line, counted from 1. `is_marked` tells which values the report is about."""
        start, end = self._source.line_span(number)
        end = min(end, start + WIDEST_LINE)
        line = self._source.text[start:end]
        if self._is_code:
            line = _IN_CODE.sub(lambda text: _code_text(text, start, is_marked), line)
            # Either reading can be misled, such as by a quote in a regular expression.
            pairs = zip(line, self._without_blocks[start:end], strict=True)
            line = "".join("*" if other == "*" else own for own, other in pairs)
        for value in self._values[number]:
            if value.span.start >= end:
                break
            text = self._source.text[slice(*value.span)]
            how = visibility(self._kind, value, text, self._privacy)
            if how == "hidden" or (how == "if marked" and not is_marked(value.span)):
                first = value.span.start - start
                line = line[:first] + _starred(text) + line[first + len(text) :]
        line = _IN_ANY_VALUE.sub(_without_value, line[:WIDEST_LINE])
        return masked_random_runs(_masked(line, self._privacy.secrets))

    @cached_property
    def _without_blocks(self) -> str:
        """The code with the strings and comments masked that one line alone does not reveal."""
        pattern = _PYTHON_BLOCK if self._source.path.suffix == ".py" else _NODE_BLOCK
        return pattern.sub(lambda found: stars(found) if found[1] else found[0], self._source.text)

    def hidden_texts(self, numbers: range, marked: Span) -> list[str]:
        """List the private texts on these lines that a message about `marked` may quote."""
        source = self._source
        values = (value for number in numbers for value in self._values[number])
        texts = ((v, source.text[slice(*v.span)]) for v in values if _overlap(v.span, marked))
        return [
            part
            for value, text in texts
            if visibility(self._kind, value, text, self._privacy) == "hidden"
            for part in _NAMES_A_VALUE.split(text)
            if part
        ]


def _overlap(one: Span, other: Span) -> bool:
    return one.start < other.end and other.start < one.end


def _starred(text: str) -> str:
    def pieces() -> Iterator[str]:
        done = 0
        for kept in _NAMES_A_VALUE.finditer(text):
            yield "*" * (kept.start() - done) + kept[0]
            done = kept.end()
        yield "*" * (len(text) - done)

    return "".join(pieces())


def _code_text(text: re.Match[str], offset: int, is_marked: Callable[[Span], bool]) -> str:
    """Mask a string or a comment, unless it is the name that a finding is about."""
    inner = text[2] or text[5] or ""
    is_name = text[3] and re.fullmatch(r"[\w@:./-]*", inner)
    if is_name and is_marked(Span(offset + text.start(), offset + text.end())):
        return text[0]
    return (text[1] or text[4]) + "*" * len(inner) + (text[3] or "")


def _without_value(match: re.Match[str]) -> str:
    return (match[1] or match[3]).ljust(len(match[0]), "*")


def _without(message: str, hidden: list[str], private: list[str]) -> str:
    """Mask what a message quotes of `hidden`, even a part, and of `private`."""
    if not (hidden or private):
        return message
    words = {word for text in hidden for word in re.findall(r"\w+", text)} - {"env", "json"}
    starts = sorted((text[:LONGEST_QUOTE] for text in (*hidden, *private)), key=len, reverse=True)

    def hide(quoted: re.Match[str]) -> str:
        part = quoted[0]
        if is_known_key(part.strip("`")):
            return part
        for start in starts:
            part = part.replace(start, "***") if len(start) > 2 else part
        return re.sub(r"\w+", lambda word: "***" if word[0] in words else word[0], part)

    for start in starts:
        message = message.replace(start, "***") if "`" in start else message
    return _QUOTED_PART.sub(hide, message)


def _masked(text: str, secrets: tuple[str, ...]) -> str:
    return masked_message(_starts_of(secrets).sub(stars, text) if secrets else text)


@lru_cache(maxsize=1)
def _starts_of(secrets: tuple[str, ...]) -> re.Pattern[str]:
    """Match each secret, also where a message or an excerpt has cut it short."""
    starts = sorted({secret[:LONGEST_QUOTE] for secret in secrets}, key=len, reverse=True)
    return re.compile("(?:" + "|".join(map(re.escape, starts)) + r""")[^\s"'`,}]*""")
