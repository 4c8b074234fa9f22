"""Unique names, and names that model APIs and platforms accept."""

import re
import zlib
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass
from typing import Protocol, TypeVar

from aitool import lazy


class _Named(Protocol):
    @property
    def name(self) -> str: ...


Named = TypeVar("Named", bound=_Named)

_WORD = lazy.regex(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def words_of(name: str) -> list[str]:
    """Split a name such as `getHTTPStatus` or `DB_PASSWORD` into words, in lower case."""
    return [word.lower() for word in _WORD.findall(name)]


def unique_name(name: str, taken: Container[str], number: int = 1) -> str:
    """Return `name`, or the first of `name_2`, `name_3`, ... after `number` that is free."""
    candidate = name
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


class NamePool:
    """Hands out distinct names. Stays fast when thousands of things want the same name."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._uses = Counter(taken)

    def claim(self, name: str) -> str:
        """Reserve and return `name`, or a numbered form of it."""
        claimed = unique_name(name, self._uses, self._uses[name])
        self._uses.update({name, claimed})
        return claimed


@dataclass(frozen=True)
class NameRule:
    """A rule for names: up to `length` ASCII letters, digits and `marks`."""

    marks: str
    length: int
    reserved: tuple[str, ...] = ()
    stem: str = "tool"
    """Starts the repaired form of a name that has no valid character."""

    def allows(self, name: str) -> bool:
        fits = 0 < len(name) <= self.length and name not in self.reserved
        return fits and self._cleaned(name) == name

    def repair(self, name: str, *, marked: bool = False) -> str:
        """Make `name` valid. A checksum is added if that loses a part of it."""
        cleaned = self._cleaned(name).strip("_")
        if name.isascii() and self.allows(cleaned) and not marked:
            return cleaned
        mark = f"_{zlib.crc32(name.encode('utf-8', 'replace')):08x}"[:7]
        return (cleaned[: self.length - len(mark)].rstrip("_") or self.stem) + mark

    def _cleaned(self, name: str) -> str:
        return re.sub(f"[^A-Za-z0-9{re.escape(self.marks)}]+", "_", name)

    def __str__(self) -> str:
        *kinds, last = "ASCII letters", "digits", *(f"`{mark}`" for mark in self.marks)
        return f"up to {self.length} {', '.join(kinds)} and {last}"


FUNCTION_NAMES = NameRule("_-", 64)
"""The function names that OpenAI and DashScope accept."""
SERVED_NAMES = NameRule(FUNCTION_NAMES.marks, FUNCTION_NAMES.length, reserved=("mcp",))
"""The names that the gateway can use as paths, where /mcp is reserved."""
ARGUMENT_NAMES = NameRule("_-.", 64, stem="arg")
"""The argument names that all model APIs accept. Claude's refuses a tool that has any other."""


def model_names(things: Iterable[Named], rule: NameRule = SERVED_NAMES) -> dict[str, Named]:
    """Key methods or arguments by valid, unique names, in order. A valid name is kept."""
    preferred = [(m.name if rule.allows(m.name) else rule.repair(m.name), m) for m in things]
    claims = Counter(name for name, _ in preferred)
    named: dict[str, Named] = {}
    for name, thing in preferred:
        if name != thing.name and claims[name] > 1:
            name = unique_name(rule.repair(thing.name, marked=True), claims)
            claims[name] = 1
        named[name] = thing
    return named
