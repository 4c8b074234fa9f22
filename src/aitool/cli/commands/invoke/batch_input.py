"""The input of `aitool invoke --batch`: JSON Lines from a file or from stdin."""

import codecs
import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, cast

from aitool.errors import ArgumentError
from aitool.invoke.arguments.values import MAX_INPUT_BYTES

_CHUNK_BYTES = 64 * 1024
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_ONE_A_LINE = "write one JSON object on each line"


class InputLine(NamedTuple):
    number: int
    content: bytes
    checksum: int
    """Of the input up to here. Its encoding and its line ends do not count."""


class BatchInput:
    """The input is never closed, because a thread may still be reading it at exit."""

    def __init__(self, file: str) -> None:
        if file == "-":
            stream: Any = cast(io.TextIOWrapper, sys.stdin).detach()
            source = stream if isinstance(stream, io.BufferedReader) else io.BufferedReader(stream)
        else:
            source = open(os.path.expanduser(file.removeprefix("@")), "rb")  # noqa: SIM115
        self._source = source
        start = source.peek(4)[:4096]
        self._is_utf16 = start.startswith(_UTF16_MARKS)
        text = start.decode("utf-16" if self._is_utf16 else "utf-8-sig", "replace")
        self._name = "stdin" if file == "-" else file
        _check_kind(self._name, text)

    def measure(self) -> tuple[int, int] | tuple[None, None]:
        """Return the number of lines and their checksum, unless the input is a pipe."""
        if not self._source.seekable() or self._source.isatty():
            return None, None
        start, count, checksum = self._source.tell(), 0, 0
        for group in self.groups():
            count, checksum = count + len(group), group[-1].checksum
        self._source.seek(start)
        return count, checksum

    def groups(self) -> Iterator[list[InputLine]]:
        """Yield the lines that are not blank, as many at a time as have arrived."""
        number = checksum = 0
        unfinished = bytearray()
        for chunk in self._chunks():
            first, *others = chunk.split(b"\n")
            unfinished += first[: MAX_INPUT_BYTES + 1 - len(unfinished)]
            if not others:
                continue
            lines, unfinished = [bytes(unfinished), *others[:-1]], bytearray(others[-1])
            group = []
            for line in lines:
                number += 1
                if len(line) <= MAX_INPUT_BYTES:
                    line = line.removeprefix(codecs.BOM_UTF8).rstrip(b" \t\r")
                if line:
                    checksum = zlib.crc32(line, zlib.crc32(b"\n%d " % number, checksum))
                    group.append(InputLine(number, line, checksum))
            if group:
                yield group

    def required_groups(self) -> Iterator[list[InputLine]]:
        """Like `groups`, but wait for the first line, and raise if there is none."""
        groups = self.groups()
        if not (first := next(groups, None)):
            raise ArgumentError(f"{self._name} is empty, so nothing was called", help=_ONE_A_LINE)
        return chain([first], groups)

    def _chunks(self) -> Iterator[bytes]:
        """Yield the input as UTF-8, and then a line end."""
        decoder = codecs.getincrementaldecoder("utf-16")("surrogatepass")
        for chunk in iter(partial(self._source.read1, _CHUNK_BYTES), b""):
            yield decoder.decode(chunk).encode(errors="surrogatepass") if self._is_utf16 else chunk
        yield decoder.getstate()[0] + b"\n"  # Half a character makes its line invalid.


def _check_kind(name: str, start: str) -> None:
    """Refuse a file of another kind as a whole, rather than line by line."""
    first, line_end, _ = start.lstrip().partition("\n")
    first = first.strip()
    if start.startswith("PK\3\4"):
        message = f"{name} is a spreadsheet or a zip file, not JSON Lines"
        raise ArgumentError(message, help=_ONE_A_LINE)
    if "\0" in start[:64]:
        raise ArgumentError(f"{name} is not UTF-8, or UTF-16 with a BOM", help="save it as UTF-8")
    if line_end and first in ("[", "{", "[{"):
        message = f"{name} is JSON over several lines, not JSON Lines"
        raise ArgumentError(message, help=f"{_ONE_A_LINE}, as `jq -c '.[]'` does")
    has_json = re.search(r"(?m)^\s*[\[{]", start)
    if first and not has_json and (re.search("[,;\t]", start) or re.search(r"(?i)\.[ct]sv$", name)):
        raise ArgumentError(
            f"{name} looks like CSV, not JSON Lines",
            help=f'{_ONE_A_LINE}, with the columns as names: {{"text": "hello"}}',
        )
