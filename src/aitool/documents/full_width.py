"""Finds punctuation and spaces of a Chinese input method where YAML or JSON syntax was meant.

It reads the text line by line, because such a file may not parse. Prose is left alone.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from aitool import lazy
from aitool.documents.edits import Edit
from aitool.documents.scanning import QUOTED
from aitool.documents.source import DocumentError, Source, Span
from aitool.documents.writing import inline

_SPACES = "\u3000\xa0\u2002\u2003\u2009\u202f"
_DASHES = "－—–−"
_SUSPECT = lazy.regex(f"[{_SPACES}{_DASHES}：，、“”‘’＂＇【】［］｛｝（）＄｜]")
_ASCII = str.maketrans("：，、【】［］｛｝（）＄“”＂‘’＇｜", ":,,[][]{}()$'''" + "'''|")
_CURLY = r"""[“”＂][^“”＂"\r\n]*+[“”＂"]|"[^“”＂"\r\n]*+[”＂]|[‘’＇][^‘’＇'\r\n]*+[‘’＇']"""
_SPACE = lazy.regex(rf"[ \t{_SPACES}]*")
_DASH = lazy.regex(rf"(?:-(?=\s|$)|[{_DASHES}]{{1,2}}(?![\d{_DASHES}]))[ \t{_SPACES}]*")
_KEY = lazy.regex(
    rf"({QUOTED}|{_CURLY}|[\w$/<][\w$/<>{{}}.*+@-]*+)([ {_SPACES}]*(?::(?=\s|$)|：)[ \t{_SPACES}]*)"
)
_FLOW_KEY = lazy.regex(
    rf"({QUOTED}|{_CURLY}|[\w$/][\w$/.+-]*+(?!:\S))([ {_SPACES}]*[:：][ \t{_SPACES}]*)"
)
_FLOW_QUOTE = lazy.regex(rf"(?:{QUOTED}|({_CURLY}))(?=\s*(?:[,，、\]}}】］｝#]|$))", re.MULTILINE)
_FLOW_TEXT = lazy.regex(r"(?:\$\{[^{}\n]*\}|\{\{[^{}\n]*\}\}|[^,，、\[\]{}】］｝\r\n])*+")
_NEXT_KEY = lazy.regex(r"""\s*["'“‘]?[A-Za-z$][\w$-]*["'”’]?(:\s|：)""", re.ASCII)
_WHOLE_QUOTE = lazy.regex(rf"({_CURLY})\s*(?:(?<=\s)#.*)?")
_VARIABLE = lazy.regex(
    r"[$＄][{｛]\s*(?:(?:vars|this|resources)\.[\w.-]+"
    r"|(?:env|config|secret|file|path)[(（][\w\s./,，'‘’“”-]*[)）])\s*[}｝]|｛｛[\w ]+｝｝",
    re.ASCII,
)
_PROSE = lazy.regex(
    r"(?i).*(?:description|summary|title|label|statement|disclaimer)|desc|help|placeholder|human"
    r"|llm|examples?|pattern|run|payload|(?:en|zh|ja|pt)(?:[_-][a-z]+)?"
)
_PLAIN_PROSE = lazy.regex(
    r"(?m)^ *(?:[Dd]escription|summary|title|Disclaimer|PrivacyStatement|zh_CN): [\w\"'].*"
)
"""Most Chinese files have such characters on these lines only, and need no closer look."""
_INSIDE_PROSE = lazy.regex(r"human|llm|(?:en|zh|ja|pt)(?:[_-][A-Za-z]+)?")
_LISTS_OF_TEXT = {
    *("enum", "options", "required", "tags", "methods", "command", "args", "layers", "schemes"),
    *("consumes", "produces", "Provider", "Tags", "vSwitchIds", "entrypoint", "ignore"),
}
_LISTS = {*_LISTS_OF_TEXT, "parameters", "servers", "security", "triggers", "type", "Authorities"}
_KEYS_OF_AN_ITEM = {"name", "value", "label", "Key", "Value"}


class _Open(NamedTuple):
    column: int
    key: str
    has_text: bool


def corrections(source: Source) -> list[Edit]:
    """List the edits that put ASCII in place of such characters, in file order."""
    if source.text.isascii() or not _SUSPECT.search(_PLAIN_PROSE.sub("", source.text)):
        return []
    return _Scanner(source).scan()


def error_for(correction: Edit) -> DocumentError:
    """Describe the first character that one of `corrections` replaces."""
    source = correction.source
    found = _SUSPECT.search(source.text, *correction.span)
    assert found
    if (character := found[0]).isspace():
        cause = f"a full-width or no-break space (U+{ord(character):04X}) is read as text"
        help = "write an ordinary space"
    else:
        cause = f"the full-width `{character}` is read as text, not as punctuation"
        help = "write the ASCII character, or put the value in ASCII quotes if it is text"
    return DocumentError("full-width", source.place(*found.span()), cause, help)


class _Scanner:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._text = source.text
        self._edits: list[Edit] = []
        self._open = [_Open(-1, "", False)]
        self._done = 0

    def scan(self) -> list[Edit]:
        for number in range(1, len(self._source.line_starts) + 1):
            start, end = self._source.line_span(number)
            if start >= self._done:
                self._line(start, end)
        return self._edits

    def _put(self, start: int, end: int, text: str) -> None:
        if _SUSPECT.search(self._text, start, end) and self._text[start:end] != text:
            self._edits.append(Edit(self._source, Span(start, end), text))

    def _after_spaces(self, start: int, end: int) -> int:
        spaces = _SPACE.match(self._text, start, end)
        return spaces.end() if spaces else start

    def _line(self, start: int, end: int) -> None:
        text, last = self._text, self._open[-1]
        at = self._after_spaces(start, end)
        column = self._column(text[start:at])
        is_blank = at == end or text[at] == "#"
        if last.has_text and column > last.column:
            if (
                not is_blank
                and len(text[start:at]) - len(text[start:at].lstrip(" ")) <= last.column
            ):
                self._put(start, at, " " * column)
            return
        if is_blank:
            self._put(start, at, " " * column if at < end else "")
            return
        while self._open[-1].column >= column + bool(_DASH.match(text, at) and self._open[-1].key):
            self._open.pop()
        owner = next((entry.key for entry in reversed(self._open) if entry.key), "")
        is_field = len(self._open) > 1 and self._open[-2].key == "properties"
        in_prose = bool(_PROSE.fullmatch(owner)) and not is_field
        indent, content, is_item = Span(start, at), at, False
        if in_prose and not self._is_structure(at, end, owner):
            self._open[-1] = self._open[-1]._replace(has_text=True)
            return
        self._put(*indent, " " * column)
        while dash := _DASH.match(text, at, end):
            self._put(at, dash.end(), "- ")
            self._open.append(_Open(column, "", False))
            column += len(dash[0]) if dash[0].isascii() else 2
            content = at = dash.end()
            is_item = True
        key = _KEY.match(text, content, end)
        if key and ("：" not in key[2] or self._may_be_key(key, owner, is_item)):
            owner = self._key(key, ": " if key.end() < end else ":")
            self._open.append(_Open(column, owner, False))
            at = key.end()
        has_text = self._value(at, end, owner)
        if has_text and len(self._open) > 1:
            self._open[-1] = self._open[-1]._replace(has_text=True)

    def _column(self, indent: str) -> int:
        """An ideographic space looks like two spaces. It is one where only that lines up."""
        wide, columns = len(indent) + indent.count("\u3000"), [e.column for e in self._open]
        opens_block = wide > columns[-1] and not self._open[-1].has_text
        is_narrow = len(indent) in columns and wide not in columns and not opens_block
        return len(indent) if is_narrow and not _PROSE.fullmatch(self._open[-1].key) else wide

    def _is_structure(self, at: int, end: int, owner: str) -> bool:
        """Whether a line under a key for prose is a key or an item, rather than the prose."""
        if key := _KEY.match(self._text, at, end):
            return "：" not in key[2] or bool(_INSIDE_PROSE.fullmatch(key[1]))
        return self._text.startswith("- ", at) and not owner.startswith("example")

    def _may_be_key(self, key: re.Match[str], owner: str, is_item: bool) -> bool:
        """Whether `word：` starts an entry. In a list it can also be text, as `A：good` is."""
        if key.string[key.end() :][:200].partition("\n")[0].partition(" ")[0].endswith(":"):
            return False  # The full-width colon is inside a key that has its own colon.
        if is_item and (owner in _LISTS_OF_TEXT or owner == "default" or _PROSE.fullmatch(owner)):
            return key[1] in _KEYS_OF_AN_ITEM
        return key[1].isascii() or not is_item

    def _key(self, key: re.Match[str], colon: str) -> str:
        if re.fullmatch(_CURLY, key[1]) and not re.fullmatch(QUOTED, key[1]):
            self._quote(*key.span(1))
        self._put(*key.span(2), colon)
        return key[1].strip("\"'“”‘’")

    def _quote(self, start: int, end: int) -> None:
        self._put(start, end, inline(self._text[start + 1 : end - 1], quoted=True))

    def _value(self, at: int, end: int, key: str) -> bool:
        """Correct the value of `key`, and return whether it is a scalar."""
        written = self._text[at:end]
        if re.fullmatch(r"(&\S+\s*)?(#.*)?|---\s*", written):
            return False
        if _opens_flow(written, key):
            self._flow(at, key)
            return False
        if re.fullmatch(r"｜[+-]?\s*", written):
            self._put(at, at + 1, "|")
        elif _PROSE.fullmatch(key) or written.isascii():
            pass
        elif (quote := _WHOLE_QUOTE.fullmatch(written)) and not re.match(QUOTED, written):
            self._quote(at, at + quote.end(1))
        else:
            for variable in _VARIABLE.finditer(written) if written[0] != "'" else ():
                self._put(at + variable.start(), at + variable.end(), variable[0].translate(_ASCII))
            gap = re.search(r"(?<!\s)\s++(#.*)?$", written)
            if gap and not (gap[1] and re.match(r"""["'].*["']\s*$""", written)):
                self._put(
                    at + gap.start(), at + gap.start(1) if gap[1] else end, " " * bool(gap[1])
                )
        return True

    def _flow(self, at: int, key: str) -> None:
        """Correct a `[...]` or `{...}`, which may span lines."""
        text, edits_before = self._text, len(self._edits)
        brackets: list[tuple[str, str]] = []  # Each open one, and the key that it belongs to.
        expects_key = False
        while at < len(text):
            character = text[at].translate(_ASCII)
            if text[at].isspace():
                self._put(at, at + 1, " ")
                at += 1
            elif character == "#":
                at = self._source.line_span(self._source.position(at)[0]).end
            elif character in "[{" and (not brackets or _opens_flow(text[at : at + 400], key)):
                self._put(at, at + 1, character)
                brackets.append((text[at], key))
                expects_key, at = character == "{", at + 1
            elif character in "]}":
                self._put(at, at + 1, character)
                key, at = brackets.pop()[1], at + 1
                if not brackets:
                    self._done = at
                    return
            elif character == ",":
                self._put(at, at + 1, "," if text[at + 1 : at + 2].isspace() else ", ")
                expects_key, key, at = brackets[-1][0] in "{｛", brackets[-1][1], at + 1
            elif expects_key and (entry := _FLOW_KEY.match(text, at)):
                key, expects_key, at = self._key(entry, ": "), False, entry.end()
            else:
                at = self._flow_scalar(at, key, brackets[-1][0])
        del self._edits[edits_before:]  # It is never closed, so its meaning is not known.
        self._done = at

    def _flow_scalar(self, start: int, key: str, bracket: str) -> int:
        text, is_prose = self._text, bool(_PROSE.fullmatch(key))
        if quote := _FLOW_QUOTE.match(text, start):
            if quote[1] and (not is_prose or self._source.path.suffix == ".json"):
                self._quote(*quote.span())
            return quote.end()
        for stop in _stops(text, start):
            mark, so_far = text[stop : stop + 1], text[max(start, stop - 400) : stop]
            if mark.isascii():
                break
            if mark in "】］｝":
                if _is_balanced(so_far) and (bracket not in "[{" or _ends_line(text, stop + 1)):
                    break
            elif bracket in "{｛":
                following = _NEXT_KEY.match(text, stop + 1)
                if following and mark == "，" and not (is_prose and following[1] == "："):
                    break
            elif not is_prose and _is_balanced(so_far):
                break
        return max(stop, start + 1)


def _stops(text: str, at: int) -> Iterator[int]:
    """Yield each offset at which an unquoted scalar inside brackets may end."""
    while match := _FLOW_TEXT.match(text, at):
        yield match.end()
        at = match.end() + 1


def _is_balanced(text: str) -> bool:
    return sum(map(text.count, "（(【［｛“《")) <= sum(map(text.count, "）)】］｝”》"))


def _ends_line(text: str, at: int) -> bool:
    return not text[at : at + 400].partition("\n")[0].partition(" #")[0].strip()


def _opens_flow(written: str, key: str) -> bool:
    """Whether a value is a collection. `【Notice】` is text, unless the key takes a list."""
    if written[0] in "[{":
        return not written.startswith("{{")
    if written[0] == "｛":
        return not _PROSE.fullmatch(key) and bool(re.match(r"｛\s*(｝|$|[^\s｛｝]+[:：])", written))
    return (
        written[0] in "【［" and key in _LISTS and not re.match(r".[^】］\]]*[】］\]]\w", written)
    )
