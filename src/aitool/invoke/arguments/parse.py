"""Parses arguments: `name=value`, `name:=json`, `name@=file`, and JSON in files."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from aitool import lazy
from aitool.documents import limits
from aitool.documents.scalars import YES_OR_NO
from aitool.errors import ArgumentError
from aitool.invoke.arguments.values import content_of, exact_number, text_of
from aitool.invoke.request.body import body_of, raw_arguments
from aitool.model import Method
from aitool.net.json_codec import parse_decimal, read_json
from aitool.schema.shape import Shape

_EXACT, _FROM_FILE = ":", "@"
"""The signs that may stand before the `=`."""
_BOOLEANS = YES_OR_NO | {"1": True, "0": False}
_INTEGER = lazy.regex(r"[+-]?[0-9]{1,400}")
_NUMBER = lazy.regex(r"(?:\+|(-))?(?=\.?[0-9])([0-9]*+)(?:\.([0-9]*+))?([eE][+-]?[0-9]+)?")


def parse_words(method: Method, words: Iterable[str]) -> dict[str, Any]:
    """Convert each value to the type that the method declares. If that fails, it stays text."""
    shape = method.shape
    names = shape.field_names
    given: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for position, word in enumerate(words, 1):
        name, equals, text = word.partition("=")
        sign = name[-1] if name.endswith((_EXACT, _FROM_FILE)) and name not in names else ""
        name = name.removesuffix(sign)
        if not (name and equals):
            raise _not_a_pair(word, position, names)
        given[name].append((text, sign))
    return {name: _value(method, name, shape.field(name), given[name]) for name in given}


def parse_json(content: bytes | str, origin: str) -> Any:
    """Parse JSON. `origin` names its source in errors, which never quote the content."""
    try:
        text = content.removeprefix("\ufeff") if isinstance(content, str) else content
        return read_json(text, object_pairs_hook=_unique)
    except UnicodeDecodeError:
        message = f"{origin} is not UTF-8 or UTF-16; it may have been saved as GBK"
        raise ArgumentError(message, help="save it as UTF-8") from None
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if error.lineno > 1 else ""
        cause = f"{error.msg.removesuffix(' at').lower()} at {line}column {error.colno}"
        help = _json_advice(error.doc, error.pos)
    except RecursionError:
        cause, help = limits.TOO_DEEP, "flatten it"
    except ValueError as error:
        cause, help = str(error).partition(";")[0], "correct it"
    raise ArgumentError(f"{origin} is not valid JSON: {cause}", help=help)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) != len(pairs):
        seen = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key `{key[:60]}` appears twice")
            seen.add(key)
    return found


def _json_advice(text: str, offset: int) -> str:
    if not text.strip():
        return "it is empty; write {} for no arguments"
    if "\0" in text:
        return "it may have been saved as UTF-16; save it as UTF-8"
    if text.lstrip().startswith("```"):
        return "remove the Markdown fence around it"
    if text[:offset].rstrip().endswith("}") and text.startswith("{", offset):
        return "give one object; for many, use --batch with LF or CRLF after each"
    if not text[offset : offset + 1].isascii():
        return "write quotes, colons, commas and spaces in their ASCII forms"
    if '"' not in text:
        return "names and text need double quotes; if your shell removes them, use --data @FILE"
    return "JSON allows only double quotes, no comments and no trailing commas"


def _not_a_pair(word: str, position: int, names: list[str]) -> ArgumentError:
    # The word is not quoted, as it may be half of a secret that contains a space.
    if word.lstrip().startswith(("{", "'{", "@")):
        help = "to give all arguments as JSON, put --data before it"
    elif "＝" in word:
        help = "it has a full-width ＝; write the ASCII ="
    else:
        example = word if word in names else next(iter(names), "name")
        help = f'write {example}=VALUE, with no spaces around =, or {example}="two words"'
    return ArgumentError(f"argument {position} is not name=value or name:=json", help=help)


def _value(method: Method, name: str, shape: Shape, texts: list[tuple[str, str]]) -> Any:
    kinds = shape.kinds
    if len(texts) == 1:
        text, sign = texts[0]
        if text.startswith("@") and not sign and _is_raw_body(method, name, shape):
            return _path(text)
        is_single = "array" not in kinds or "string" in kinds
        if sign == _FROM_FILE:
            return (
                _one(name, text, sign, shape) if is_single else [_one(name, text, sign, shape.item)]
            )
        if sign or is_single or _is_list(text, shape):
            return _one(name, text, sign, shape)
        if not text or (text == "null" and "null" in kinds):
            return None if text else []
        if "," in text and shape.item.kinds and not shape.item.kinds & {"string", "object"}:
            raise ArgumentError(
                f"`{name}` is a list, and commas do not separate its items",
                help=f"write {name}=A {name}=B, or {name}=[A,B]",
            )
    elif kinds and "array" not in kinds:
        raise ArgumentError(f"`{name}` is given {len(texts)} times", help="it takes one value")
    return [_one(name, text, sign, shape.item) for text, sign in texts]


def _is_list(text: str, shape: Shape) -> bool:
    """Whether `text` is a JSON list. `[draft] title` is not: it is a single item."""
    word = text.strip()
    return word.startswith("[") and (word.endswith("]") or "string" not in shape.item.kinds)


def _one(name: str, text: str, sign: str, shape: Shape) -> Any:
    if sign == _FROM_FILE:
        if not text:
            raise ArgumentError(f"`{name}@=` names no file", help=f"write {name}@=FILE")
        path = _path(f"@{text}")
        return path if shape.is_file else convert_text(name, text_of(path), shape)
    is_literal = sign == _EXACT
    if is_literal and text.startswith("@"):
        return parse_json(content_of(_path(text)), text[1:])
    if is_literal:
        return parse_json(text, f"the value of `{name}`")
    if shape.is_file and text.startswith("@"):
        return _path(text)
    if shape.is_file and os.path.isfile(text):
        raise ArgumentError(
            f"`{name}` takes a file's content, but only the file's name would be sent",
            help=f"write {name}=@{text}",
        )
    return convert_text(name, text, shape)


def convert_text(name: str, text: str, shape: Shape) -> Any:
    """Convert text to the one type that `shape` leaves. Any other text stays as it is.

    No file is read. Raises `ArgumentError` if a list or an object is not valid JSON.
    """
    choices = shape.choices
    if text in choices:
        return text
    for choice in choices:
        if not isinstance(choice, str) and text == json.dumps(choice):
            return choice
    kinds, word = shape.kinds, text.strip()
    if "string" in kinds or not kinds:
        return text
    if kinds & {"integer", "number"} and _INTEGER.fullmatch(word):
        return int(word)
    if kinds & {"integer", "number"} and (match := _NUMBER.fullmatch(word)):
        sign, whole, fraction, exponent = match.groups("")
        digits = f"{sign}{whole.lstrip('0') or 0}{fraction and '.'}{fraction}{exponent}"
        with suppress(ValueError):
            return exact_number(parse_decimal(digits), kinds)
    if "boolean" in kinds and word.lower() in _BOOLEANS:
        return _BOOLEANS[word.lower()]
    if "null" in kinds and word == "null":
        return None
    if kinds & {"array", "object"} and word.startswith(("[", "{")):
        return parse_json(text, f"the value of `{name}`")
    return text


def _is_raw_body(method: Method, name: str, shape: Shape) -> bool:
    """Whether the argument is a whole text body, such as XML or CSV, that `@FILE` may give."""
    is_whole = (body := body_of(method)) is not None and body.whole == name
    return is_whole and name in raw_arguments(method) and "string" in shape.kinds


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text[1:]))
