"""Applying fixes in memory, in rounds, because one fix can reveal the next problem."""

import os
import stat
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path

from aitool.documents import Source, edits, free_documents, unsaved
from aitool.lint.finding import Change, Finding
from aitool.lint.rules.files import FULL_WIDTH
from aitool.project import Project

Linted = tuple[Project, list[Finding]]

_MAX_ROUNDS = 10


def apply_fixes(lint: Callable[[], Linted]) -> tuple[Linted, list[Change]]:
    """Return the project and its findings after the fixes, and the changed files."""
    linted = lint()
    originals: dict[Path, str] = {}
    texts: dict[Path, str] = {}
    for _ in range(_MAX_ROUNDS):
        errors, chosen = len(linted[0].errors), _edits(linted[1])
        attempt = texts | {source.path: edits.apply(source, own) for source, own in chosen.items()}
        if attempt == texts:
            break
        del linted  # A large project takes much memory, so only one copy is kept.
        free_documents(sum(map(len, attempt.values())))
        with unsaved(attempt):
            linted = lint()
        if len(linted[0].errors) > errors:
            with unsaved(texts):
                linted = lint()
            break
        originals = {source.path: source.bom + source.text for source in chosen} | originals
        texts = attempt
    changes = [Change(path, originals[path], text) for path, text in texts.items()]
    return linted, changes


def without_read_only_fixes(findings: list[Finding]) -> list[Finding]:
    """Drop fixes to read-only files. An atomic write would bypass their permissions."""

    @cache
    def is_writable(path: Path) -> bool:
        return os.access(path, os.W_OK) and bool(path.stat().st_mode & stat.S_IWUSR)

    note = "--fix would correct it, but the file is read-only"
    return [
        finding
        if not finding.fix or is_writable(finding.edits[0].source.path)
        else finding._replace(fix=(), help=f"{finding.help} ({note})")
        for finding in findings
    ]


def _edits(findings: list[Finding]) -> dict[Source, list[edits.Edit]]:
    """Choose fixes that do not overlap. The others wait for the next round."""
    sources: dict[Path, Source] = {}  # A file that is reached twice is edited once.
    claimed: dict[Path, set[int]] = defaultdict(set)
    chosen: dict[Source, list[edits.Edit]] = defaultdict(list)
    # Other findings may only be the result of wrong punctuation, so that is corrected first.
    for finding in [f for f in findings if f.code == FULL_WIDTH and f.fix] or findings:
        if all(claimed[edit.source.path].isdisjoint(_offsets(edit)) for edit in finding.edits):
            for edit in finding.edits:
                claimed[edit.source.path].update(_offsets(edit))
                chosen[sources.setdefault(edit.source.path, edit.source)].append(edit)
    return chosen


def _offsets(edit: edits.Edit) -> range:
    start, end = edit.span
    return range(start, max(end, start + 1))
