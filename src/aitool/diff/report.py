"""The changes between two versions of a tool, and their text, JSON and GitHub forms."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from aitool.annotations import annotation
from aitool.phrases import one_line
from aitool.schema.compare import Level

LEVELS: tuple[Level, ...] = ("breaking", "harmless", "description")


@dataclass(frozen=True)
class ToolChange:
    """One change that callers can see."""

    level: Level
    method: str
    part: str
    """`method`, `argument` or `result`."""
    field: str
    """The path of an argument or result field, such as `filter.tags[]`. May be empty."""
    kind: str
    """What changed: `added`, `removed`, a schema keyword, or an aspect such as `route`."""
    message: str
    path: str | None = None
    """The file that describes the method now. None if the method was removed."""
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.method}: {self.message}"


@dataclass
class DiffReport:
    baseline: str
    """What the project was compared with."""
    changes: list[ToolChange]
    """Breaking changes come first."""

    @property
    def breaking(self) -> list[ToolChange]:
        return [change for change in self.changes if change.level == "breaking"]

    @property
    def counts(self) -> dict[Level, int]:
        counted = Counter(change.level for change in self.changes)
        return {level: counted[level] for level in LEVELS}

    @property
    def summary(self) -> str:
        if not self.changes:
            return f"Callers see no change from {self.baseline}."
        counts = ", ".join(f"{count} {level}" for level, count in self.counts.items())
        return f"Changes from {self.baseline}: {counts}."

    def to_json(self) -> dict[str, Any]:
        changes = [dict(vars(change)) for change in self.changes]
        return {"baseline": self.baseline, "changes": changes, "summary": self.counts}

    def to_github(self) -> str:
        lines = [
            annotation(
                "error" if change.level == "breaking" else "notice",
                str(change),
                file=change.path,
                line=change.line,
                title=f"{change.level} change",
            )
            for change in self.changes
        ]
        return "\n".join([*lines, one_line(self.summary)])
