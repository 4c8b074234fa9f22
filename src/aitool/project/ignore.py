"""Which files `s` puts in a zip, given .signore or .fcignore. Nothing is excluded by default.

The patterns look like git's, but ignore case, keep trailing spaces, and match `name/` only
beside the ignore file.
"""

import os
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from aitool import lazy
from aitool.documents import Place, Source, Span, read_source

_GLOB_PIECE = lazy.regex(r"\*\*/|\*\*$|\*+|\?|\[[^\]/]+\]|\{[^{}/]*,[^{}/]*\}|\\.|.", re.DOTALL)
_STAR = "[^/]*"
_MAX_DOUBLE_STARS = 3


class _Pattern(NamedTuple):
    regex: re.Pattern[str]
    includes: bool
    span: Span


class _IgnoreFile(NamedTuple):
    base: int
    """The length of the path of its folder."""
    source: Source
    patterns: tuple[_Pattern, ...]
    """In reverse order, because the last match wins."""


def shipped_files(
    folder: Path, ignore_name: str, skip: Callable[[str], bool] | None = None
) -> Iterator[Path]:
    """List the files in the zip. Linked folders and `skip` folders are listed, but not entered."""
    pending: list[tuple[str, tuple[_IgnoreFile, ...]]] = [(os.path.join(folder, ""), ())]
    while pending:
        here, files = pending.pop()
        try:
            with os.scandir(here) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except (OSError, ValueError):
            continue
        if any(entry.name == ignore_name and entry.is_file() for entry in entries):
            files += (_read(here, ignore_name),)
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            path = entry.path.replace(os.sep, "/") + ("/" if is_folder else "")
            if _excluding(path, files):
                continue
            if not is_folder or (skip and skip(entry.name)):
                yield Path(entry.path)
            else:
                pending.append((os.path.join(entry.path, ""), files))


def excluded_by(
    folder: Path, ignore_name: str, path: Path, is_folder: bool = False
) -> Place | None:
    """Return the line that excludes `path` from the zip of `folder`, if there is one."""
    parts = path.relative_to(folder).parts if path.is_relative_to(folder) else ()
    here = os.path.join(folder, "").replace(os.sep, "/")
    files: tuple[_IgnoreFile, ...] = ()
    for count, part in enumerate(parts, 1):
        if os.path.isfile(here + ignore_name):
            files += (_read(here, ignore_name),)
        here += part + ("/" if is_folder or count < len(parts) else "")
        if place := _excluding(here, files):
            return place
    return None


def _excluding(path: str, files: tuple[_IgnoreFile, ...]) -> Place | None:
    for base, source, patterns in reversed(files):
        for regex, includes, span in patterns:
            if regex.fullmatch(path, base):
                return None if includes else Place(source, span)
    return None


def _read(folder: str, name: str) -> _IgnoreFile:
    source = read_source(Path(folder + name))
    return _IgnoreFile(len(folder), source, _patterns(source.text))


@lru_cache(maxsize=64)
def _patterns(text: str) -> tuple[_Pattern, ...]:
    return tuple(
        _Pattern(_compile(line.removeprefix("!")), line.startswith("!"), Span(*match.span()))
        for match in reversed(list(re.finditer(r"[^\r\n]+", text)))
        if (line := match[0]).strip()[:1] not in ("", "#") and line.count("**") <= _MAX_DOUBLE_STARS
    )


def _compile(glob: str) -> re.Pattern[str]:
    anywhere = "" if "/" in glob else "(?:.*/)?"
    body = "".join(map(_translate, _GLOB_PIECE.findall(glob.removeprefix("./").lstrip("/"))))
    if body.count(_STAR) > 1:
        # Between two stars the first match is as good as any, which avoids backtracking.
        first, *middle, last = body.split(_STAR)
        steps = (_STAR + part if ".*" in part else f"(?>{_STAR}?{part})" for part in middle)
        body = first + "".join(steps) + _STAR + last
    return re.compile(f"{anywhere}{body}/?", re.IGNORECASE | re.DOTALL)


def _translate(piece: str) -> str:
    if piece[0] == "*":
        return {"**/": "(?:.*/)?", "**": ".*"}.get(piece, _STAR)
    if piece == "?":
        return "[^/]"
    if piece[0] == "[" and len(piece) > 2:
        negated = piece[1] in "!^" and len(piece) > 3
        members = re.findall(r"(.)(?:-(.))?", piece[1 + negated : -1], re.DOTALL)
        ranges = (f"{re.escape(a)}-{re.escape(max(a, b))}" for a, b in members)
        return f"[{'^' * negated}{''.join(ranges)}]"
    if piece[0] == "{" and len(piece) > 2:
        return f"(?:{'|'.join(map(re.escape, piece[1:-1].split(',')))})"
    return re.escape(piece[-1])
