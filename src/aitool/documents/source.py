"""A file's text, positions in it, and errors at those positions."""

import json
import os
import re
import stat
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from aitool.documents.limits import ADVICE, MAX_BYTES
from aitool.errors import ProjectError
from aitool.files import shown

BOM = "\ufeff"

_UNSAVED: ContextVar[Mapping[Path, str] | None] = ContextVar("unsaved", default=None)


class Span(NamedTuple):
    """Character offsets into a text."""

    start: int
    end: int


class Source:
    """The text of a file exactly as saved, without its byte order mark."""

    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.bom = BOM if text.startswith(BOM) else ""
        self.text = text.removeprefix(BOM)

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer(r"\r\n?|\n", self.text))]

    @cached_property
    def newline(self) -> str:
        match = re.search(r"\r\n?|\n", self.text)
        return match[0] if match else "\n"

    def position(self, offset: int) -> tuple[int, int]:
        """Return the line and column, both counted from 1."""
        line = bisect_right(self.line_starts, offset)
        return line, offset - self.line_starts[line - 1] + 1

    def line_span(self, number: int) -> Span:
        """Return the span of a line, without its line ending."""
        starts = self.line_starts
        start = starts[number - 1]
        end = starts[number] if number < len(starts) else len(self.text)
        while end > start and self.text[end - 1] in "\r\n":
            end -= 1
        return Span(start, end)

    def line(self, number: int) -> str:
        return self.text[slice(*self.line_span(number))]

    def place(self, start: int = 0, end: int | None = None) -> "Place":
        return Place(self, Span(start, start if end is None else end))


class Place(NamedTuple):
    source: Source
    span: Span

    @property
    def text(self) -> str:
        return self.source.text[self.span.start : self.span.end]

    def __str__(self) -> str:
        line, column = self.source.position(self.span.start)
        return f"{shown(self.source.path)}:{line}:{column}"


class DocumentError(ProjectError):
    """An error at a place in a file. `kind` is the id of the lint rule that reports it."""

    def __init__(self, kind: str, place: Place, cause: str, help: str) -> None:
        super().__init__(f"{place}: {cause}", help=help)
        self.kind = kind
        self.place = place
        self.cause = cause


@contextmanager
def unsaved(texts: Mapping[Path, str]) -> Iterator[None]:
    """Read these texts in place of their files, to try changes before writing any."""
    token = _UNSAVED.set(texts)
    try:
        yield
    finally:
        _UNSAVED.reset(token)


def _can_be_read(path: Path, mode: int) -> bool:
    """Whether it is a file, or a shell's /dev/fd/N. Any other pipe could block forever."""
    if stat.S_ISFIFO(mode):
        return path.is_relative_to("/dev") or path.is_relative_to("/proc")
    return not (stat.S_ISDIR(mode) or stat.S_ISCHR(mode))


def read_source(path: Path, *, as_json: bool = False) -> Source:
    """Read a UTF-8 file or, with `as_json`, one in any encoding that `json.loads` takes."""
    if (text := (_UNSAVED.get() or {}).get(path)) is not None:
        return Source(path, text)

    def unreadable(kind: str, cause: str, help: str) -> DocumentError:
        return DocumentError(kind, Source(path, "").place(), cause, help)

    try:
        status = os.stat(path)
        if not _can_be_read(path, status.st_mode):
            raise unreadable(
                "unreadable-file", "this is not a file", "give the path of a regular file"
            )
        with open(path, "rb") as file:
            # `read` allocates all that it is asked for. A pipe has no size.
            content = file.read(-1 if 0 < status.st_size <= MAX_BYTES else MAX_BYTES + 1)
    except OSError as error:
        cause = f"cannot read the file: {error.strerror}"
        raise unreadable("unreadable-file", cause, "check its name and permissions") from error
    if len(content) > MAX_BYTES:
        raise unreadable("over-limit", f"the file is larger than {MAX_BYTES >> 20} MB", ADVICE)
    encoding = json.detect_encoding(content).removesuffix("-sig") if as_json else "utf-8"
    try:
        return Source(path, content.decode(encoding))
    except UnicodeDecodeError as error:
        before = Source(path, content[: error.start].decode(encoding, "ignore"))
        raise DocumentError(
            "unreadable-file",
            before.place(len(before.text)),
            "the file is not UTF-8; it may have been saved as GBK or UTF-16",
            "save it as UTF-8",
        ) from None


class Written(NamedTuple):
    """How one value is written."""

    span: Span
    key: Span | None
    style: str
    """`plain`, `quoted` or `literal` for a scalar; `block` or `flow` for a collection; `alias`."""


class Layout(Protocol):
    def root(self) -> Written: ...

    def child(self, container: Any, at: Written, key: str | int) -> Written | None:
        """How `container[key]` is written, given how `container` is."""
