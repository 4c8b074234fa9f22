"""Remarks: what a platform would reject or hide in a tool, and what the export does about it.

The same remarks become the warnings of `export` and the findings of `validate --target`.
"""

import dataclasses
from collections.abc import Iterable
from typing import Literal, NamedTuple

Effect = Literal["rejected", "doubtful", "hidden", "advice"]
"""`doubtful` is a likely rejection that the platform's documentation does not confirm."""
Part = Literal["tool", "method", "name", "description", "argument", "body", "reply", "result"]

ITEM = "[]"
"""In a path of fields, any item of an array."""
LEFT_OUT = "leaves the method out"


def field_name(path: tuple[str, ...]) -> str:
    """Write a path of fields as text, such as `filter.tags[]`."""
    return ".".join(path).replace(f".{ITEM}", ITEM)


class Remark(NamedTuple):
    effect: Effect
    problem: str
    remedy: str
    """What the export does, worded to follow "the export"."""
    is_loss: bool
    """False if the remedy is complete, so the user needs no warning."""
    method: str
    part: Part
    fields: tuple[str, ...]
    """The path to a nested schema. For an argument, it starts with the argument's name."""
    keyword: str
    """The key that causes the problem, if there is one."""

    @property
    def field(self) -> str:
        return field_name(self.fields)

    @property
    def statement(self) -> str:
        """The problem, with the argument or field that has it."""
        noun = "result field" if self.part == "result" else "argument"
        return f"{noun} `{self.field}`: {self.problem}" if self.fields else self.problem


@dataclasses.dataclass(slots=True)
class Remarks:
    """Collects remarks about one place in a tool. Places derived from it share its list."""

    found: list[Remark] = dataclasses.field(default_factory=list)
    method: str = ""
    part: Part = "tool"
    fields: tuple[str, ...] = ()

    def about(self, method: str) -> "Remarks":
        return Remarks(self.found, method, "method")

    def on(self, part: Part, *fields: str) -> "Remarks":
        return Remarks(self.found, self.method, part, fields)

    def inside(self, field: str) -> "Remarks":
        return Remarks(self.found, self.method, self.part, (*self.fields, field))

    def repeat(self, found: Iterable[Remark], depth: int) -> None:
        """Record here what was found at and below another place, which had `depth` fields."""
        for remark in found:
            fields = (*self.fields, *remark.fields[depth:])
            self.found.append(remark._replace(method=self.method, part=self.part, fields=fields))

    def lost(self, effect: Effect, problem: str, remedy: str, keyword: str = "") -> None:
        """Record a problem whose remedy loses something."""
        place = self.method, self.part, self.fields, keyword
        self.found.append(Remark(effect, problem, remedy, True, *place))

    def repaired(self, effect: Effect, problem: str, remedy: str, keyword: str = "") -> None:
        """Record a problem whose remedy loses nothing."""
        place = self.method, self.part, self.fields, keyword
        self.found.append(Remark(effect, problem, remedy, False, *place))
