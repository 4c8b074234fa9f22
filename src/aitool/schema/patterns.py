"""Converting regular expressions to the forms that our validator and JavaScript accept."""

import re
from functools import lru_cache
from itertools import pairwise

from aitool import lazy

_TOKEN = lazy.regex(
    r"\\[pPu]\{[^{}]*\}|\\.|\{\d+(?:,\d*)?\}|\[\^?(?:\\.|[^\]\\])*\]|.",
    re.DOTALL,
)
_IN_CLASS = lazy.regex(r"\\[pPu]\{[^{}]*\}|\\.|.", re.DOTALL)
_SETS = ("\\d", "\\D", "\\s", "\\S", "\\w", "\\W")
_ESCAPABLE = frozenset("^$\\.*+?()[]{}|/-")
_MAX_LENGTH = 20_000

_ESCAPE = r"\\[pPux]\{[^{}]*\}|\\u[0-9A-Fa-f]{4}|\\x[0-9A-Fa-f]{2}|\\."
_PIECE = lazy.regex(
    rf"(?P<set>\[\^?(?:\\.|[^\]\\])*\])|(?P<count>(?:[*+?]|\{{\d+(?:,\d*)?\}})\??)"
    rf"|(?P<group>\((?:\?(?:[:=!]|<[=!]|P?<\w+>)?)?)|{_ESCAPE}|.",
    re.DOTALL,
)
_SET_ITEM = lazy.regex(rf"{_ESCAPE}|.", re.DOTALL)
_ANCHORS = {"^": "^", "$": "$", "\\A": "^", "\\z": "$", "\\Z": "$", "\\b": "\\b", "\\B": "\\B"}
_CONTROLS = {"\\t": 9, "\\n": 10, "\\v": 11, "\\f": 12, "\\r": 13}
_CATEGORY = lazy.regex(
    "L[ultmo]?|M[nce]?|N[dlo]?|P[cdseifo]?|S[mcko]?|Z[slp]?|C[cfson]?"
    "|Letter|Number|Alphabetic|Lowercase|Uppercase|White_Space|ASCII|Emoji"
)
_SCRIPT = lazy.regex(
    "(?:Script=|sc=|Is)?(Han|Latin|Greek|Cyrillic|Arabic|Hebrew|Hiragana|Katakana|Hangul|Thai)"
)


@lru_cache(maxsize=4096)
def usable_pattern(pattern: str) -> str | None:
    """Return `pattern` or its strict equivalent, or None if it is invalid."""
    if len(pattern) > _MAX_LENGTH:
        return None
    if _compiles(pattern):
        return pattern
    if re.search(r"(?<!\\)\{(,\d+|\d+,\s+\d+)\}", pattern):
        return None  # It is meant as a count, but JavaScript would match it literally.
    strict = "".join(map(_strict, _TOKEN.findall(pattern)))
    return strict if _compiles(strict) else None


def _compiles(pattern: str) -> bool:
    import jsonschema_rs  # Imported late, because most tools have no pattern.

    try:
        jsonschema_rs.Draft202012Validator({"pattern": pattern})
    except ValueError:
        return False
    return True


def _strict(token: str) -> str:
    if token in ("{", "}", "]"):
        return "\\" + token
    if token == "\\Z":
        return "$"
    if token[0] != "[" or len(token) == 1:
        return _unescaped(token)
    items = _IN_CLASS.findall(token[1:-1])
    for index, item in enumerate(items):
        # In [\w-.] the dash is literal, because a range cannot start at a set.
        if item == "-" and any(near in _SETS for near in items[max(index - 1, 0) : index + 2]):
            items[index] = "\\-"
    return "[" + "".join(map(_unescaped, items)) + "]"


def _unescaped(token: str) -> str:
    """Remove a needless escape: JavaScript reads `\\_` as `_`."""
    is_escape = len(token) == 2 and token[0] == "\\"
    is_needless = is_escape and token[1] not in _ESCAPABLE
    return token[1] if is_needless and not (token.isascii() and token[1].isalnum()) else token


@lru_cache(maxsize=4096)
def javascript_pattern(pattern: str) -> str | None:
    """Rewrite a pattern for JavaScript's unicode mode, in which MCP clients compile it.

    Returns None for anything that is not known to be valid there, and to mean the same.
    """
    try:
        return _for_javascript(pattern)
    except ValueError:
        return None


def _for_javascript(pattern: str) -> str:
    pieces: list[str] = []
    open_groups: list[str] = []
    can_repeat = False
    for match in _PIECE.finditer(pattern):
        piece = match[0]
        if match["count"]:
            bounds = [int(number) for number in re.findall(r"\d+", piece)]
            _require(can_repeat and piece.isascii() and bounds == sorted(bounds))
            can_repeat = False
        elif match["group"]:
            _require(piece != "(?")  # Flags, atomic groups and comments.
            piece = "(" if piece.endswith(">") else piece
            open_groups.append(piece)
            can_repeat = False
        elif piece == ")":
            _require(bool(open_groups))
            can_repeat = open_groups.pop() in ("(", "(?:")
        elif piece == "|" or piece in _ANCHORS:
            piece, can_repeat = _ANCHORS.get(piece, piece), False
        else:
            _require(piece not in ("[", "{"))
            piece = _set(piece) if match["set"] else _atom(_strict(piece))[0]
            piece, can_repeat = "-" if piece == "\\-" else piece, True
        pieces.append(piece)
    _require(not open_groups)
    return "".join(pieces)


def _set(written: str) -> str:
    start = "[^" if written.startswith("[^") else "["
    items = _SET_ITEM.findall(written[len(start) : -1])
    # Other engines read these as nested sets, and as operations on sets.
    is_operation = any(a == b and a in "&~-" for a, b in pairwise(items))
    _require(bool(items) and "[" not in items and not is_operation)
    atoms, text, index = [_atom(item) for item in items], start, 0
    while index < len(items):
        first, low = atoms[index]
        if items[index + 1 : index + 2] == ["-"] and index + 2 < len(items):
            last, high = atoms[index + 2]
            is_range = low is not None and high is not None
            _require(not is_range or (low or 0) <= (high or 0))
            text += first + ("-" if is_range else "\\-") + last
            index += 3
        else:
            text += first
            index += 1
    return text + "]"


def _atom(token: str) -> tuple[str, int | None]:
    """Return a character or an escape for JavaScript, and its code point if it has just one."""
    if token in _SETS or token in _CONTROLS:
        return token, _CONTROLS.get(token)
    if len(token) == 1:
        _require(token != "\\")
        return token, ord(token)
    kind, rest = token[1], token[2:].strip("{}")
    if kind in "pP":
        script = _SCRIPT.fullmatch(rest)
        _require(bool(script or _CATEGORY.fullmatch(rest)))
        return f"\\{kind}{{Script={script[1]}}}" if script else token, None
    if kind in "ux":
        _require(bool(re.fullmatch("[0-9A-Fa-f]+", rest)))
        code = int(rest, 16)
        _require(code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF)
        return f"\\u{{{rest}}}" if "{" in token else token, code
    _require(not (kind.isascii() and kind.isalnum()))
    return _unescaped(token), ord(kind)


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("the pattern is not portable")
