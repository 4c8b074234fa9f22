"""A batch's output file, and the journal beside it that lets a killed batch continue.

The journal has one entry on each line, and is written before whatever the entry announces:

    batch FORMAT OPTIONS INPUT [FILES TARGET]
                             the checksums of `BatchJob` and, unless it is a pipe, of the input
    read LINE CHECKSUM       the input was read up to this line
    sent LINE                the call may have run
    unsent LINE              it did not run after all
    held LINE RECORD         a record that waits for earlier lines
    stopped LINE             the output's records after this line are provisional
    resumed 0                they were removed
    finished LINE CHECKSUM   every line has its record
"""

import hashlib
import json
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from aitool.errors import AitoolError
from aitool.files import lock_if_possible, shown
from aitool.invoke.arguments.values import content_of
from aitool.net.json_codec import write_json

_FORMAT = "1"
_UNKNOWN = "-"


class BatchJob(NamedTuple):
    """Checksums of what must be the same when a batch is resumed."""

    options: str
    files: str
    target: str


def job_of(options: Any, target: Any) -> BatchJob:
    """Both are JSON values, except that `options` has a `Path` for each file."""
    files = hashlib.sha256()

    def add_file(path: Path) -> str:
        files.update(hashlib.sha256(content_of(path)).digest())
        return str(path)

    def checksum(value: Any) -> str:
        text = write_json(value, default=add_file, sort_keys=True)
        return hashlib.sha256(text.encode(errors="replace")).hexdigest()

    return BatchJob(checksum(options), files.hexdigest()[:8], checksum(target)[:8])


class _AppendedFile:
    """A file that grows by whole lines. Nothing is buffered, so a kill loses nothing."""

    def __init__(self, path: Path, size: int, mode: int) -> None:
        self._path = path
        opener = lambda name, flags: os.open(name, flags, mode)  # noqa: E731
        self._file = open(path, "ab", buffering=0, opener=opener)  # noqa: SIM115
        self._writing = threading.Lock()
        self.cut(size)

    def append(self, line: str) -> None:
        content = f"{line}\n".encode(errors="backslashreplace")
        with self._writing:
            try:
                rest = memoryview(content)
                while rest:
                    rest = rest[self._file.write(rest) :]
            except OSError as error:
                with suppress(OSError):
                    self.cut(self.size)
                message = f"cannot write {shown(self._path)}: {error.strerror}"
                raise AitoolError(message, help="free some space", code="not-saved") from None
            self.size += len(content)

    def cut(self, size: int) -> None:
        self._file.truncate(size)
        self.size = size

    def close(self) -> None:
        self._file.close()


class Journal:
    """Use it in a `with` block: `load` to resume, then `open`. Only `open` changes files."""

    def __init__(self, output: Path, job: BatchJob, checksum: int | None) -> None:
        self.output = output
        self._path = output.with_name(f".{output.name}.resume")
        self._job = job
        self._input = _UNKNOWN if checksum is None else str(checksum)
        self._files = ExitStack()
        self._header_size = self._journal_size = self._output_size = 0
        self._provisional_after: int | None = None
        self._is_needed = False
        self._sent: set[int] = set()
        """The lines that may have run. Kept only until the files are known to be needed."""
        self.last_line = self.total = self.failed = 0
        """What the output held when it was loaded."""
        self.read = (0, 0)
        """The last line that an earlier run read, and the input's checksum up to there."""
        self.started: dict[int, str | None] = {}
        """The later lines that must not be sent again, each with its record if that was kept."""
        self.is_finished = False

    def __enter__(self) -> Self:
        self.output.parent.mkdir(parents=True, exist_ok=True)
        path = self._path.with_suffix(".lock")
        if not (lock := lock_if_possible(path)):
            message = f"another batch is writing {shown(self.output)}"
            raise AitoolError(message, help="wait until it ends")
        self._files.callback(_remove, path)
        self._files.enter_context(lock)
        return self

    def __exit__(self, *_: object) -> None:
        self._files.close()

    @property
    def can_resume(self) -> bool:
        return self._path.exists() and self.output.exists()

    def load(self) -> None:
        """Read what earlier runs did. If there were none, the batch starts at its first line."""
        if not self.can_resume:
            if os.path.lexists(self.output):
                raise self.refusal(f"its journal, {shown(self._path)}, is missing")
            if self._path.exists() and any(e[0] in ("sent", "finished") for e in self._entries()):
                raise self.refusal("it was removed or renamed")
            self._journal_size = 0
            return
        self._is_needed = True
        try:
            self._load_marks()
            self._load_output()
            self._load_started()
        except (ValueError, LookupError, TypeError):
            raise self.refusal("it or its journal was edited or damaged") from None

    def refusal(self, cause: str) -> AitoolError:
        return AitoolError(
            f"cannot resume {shown(self.output)}: {cause}",
            help="nothing was sent; undo that, or omit --resume and choose a new --output",
        )

    def open(self) -> None:
        self._files.callback(self._remove_if_unused)
        self._journal = _AppendedFile(self._path, self._journal_size, 0o600)
        self._files.callback(self._journal.close)
        if not self._journal_size:
            options, files, target = self._job
            self._journal.append(f"batch {_FORMAT} {options} {self._input} {files} {target}")
            self._header_size = self._journal.size
        self._records = _AppendedFile(self.output, self._output_size, 0o666)
        self._files.callback(self._records.close)
        if self._provisional_after is not None:
            self._journal.append("resumed 0")

    def write(self, record: str) -> None:
        self._records.append(record)
        self._is_needed = True

    def note_read(self, number: int, checksum: int) -> None:
        self._journal.append(f"read {number} {checksum}")

    def note_sent(self, number: int, may_have_run: bool) -> None:
        self._journal.append(f"{'sent' if may_have_run else 'unsent'} {number}")
        if not self._is_needed:
            (self._sent.add if may_have_run else self._sent.discard)(number)

    def note_held(self, number: int, record: str) -> None:
        self._journal.append(f"held {number} {record}")

    def note_stopped(self, last_line: int) -> None:
        self._journal.append(f"stopped {last_line}")

    def note_finished(self, number: int, checksum: int) -> None:
        self._is_needed = True
        self._journal.cut(self._header_size)
        with suppress(AitoolError):  # The output alone shows that no line is left.
            self._journal.append(f"finished {number} {checksum}")

    def _remove_if_unused(self) -> None:
        if not (self._is_needed or self._sent):
            _remove(self.output)
            _remove(self._path)

    def _entries(self) -> Iterator[list[str]]:
        self._journal_size = 0
        for line in _whole_lines(self._path):
            self._journal_size += len(line)
            yield line[:-1].decode(errors="replace").split(" ", 2)

    def _load_marks(self) -> None:
        header = next(_whole_lines(self._path), b"")
        self._header_size = len(header)
        _, version, options, checksum, *others = header.decode().split()
        if version != _FORMAT:
            raise self.refusal("another version of aitool wrote its journal")
        if options != self._job.options:
            raise self.refusal("the method, its arguments, --async or --dry-run have changed")
        files, target = others or self._job[1:]
        if files != self._job.files:
            raise self.refusal("a file that the arguments name has changed")
        if target != self._job.target:
            raise self.refusal("its calls went to another target")
        if _UNKNOWN not in (checksum, self._input) and checksum != self._input:
            raise self.refusal("the input has changed")
        for kind, number, *rest in self._entries():
            if kind in ("read", "finished"):
                self.read = max(self.read, (int(number), int(rest[0])))
                self.is_finished = kind == "finished"
            elif kind in ("stopped", "resumed"):
                self._provisional_after = int(number) if kind == "stopped" else None

    def _load_output(self) -> None:
        for line in _whole_lines(self.output):
            record = json.loads(line)
            if self._provisional_after is not None and record["line"] > self._provisional_after:
                break
            if record["line"] <= self.last_line:
                raise ValueError("the records are out of order")
            self.last_line = record["line"]
            self.total += 1
            self.failed += not record["ok"]
            self._output_size += len(line)
        if self.is_finished and self.last_line != self.read[0]:
            raise ValueError("records are missing")

    def _load_started(self) -> None:
        for kind, number, *rest in self._entries():
            if kind in ("sent", "held") and int(number) > self.last_line:
                self.started[int(number)] = rest[0] if rest else None
            elif kind == "unsent":
                self.started.pop(int(number), None)


def _whole_lines(path: Path) -> Iterator[bytes]:
    """Yield the lines of a file, except a last one that a kill cut short."""
    with path.open("rb") as file:
        yield from (line for line in file if line.endswith(b"\n"))


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
