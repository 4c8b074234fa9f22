"""`aitool invoke --batch`: JSON Lines in, and one JSON line out for each.

The calls share one event loop, since threads would spend their time passing the interpreter on.
"""

import asyncio
import json
import sys
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import typer

from aitool.cli import console
from aitool.cli.commands.invoke.batch_input import BatchInput, InputLine
from aitool.cli.commands.invoke.input import as_arguments
from aitool.cli.commands.invoke.output import Outcome, check_new_file, record, record_line, rescue
from aitool.cli.progress import ProgressBar
from aitool.errors import AitoolError, ArgumentError, CallError
from aitool.files import shown
from aitool.invoke.arguments.parse import parse_json
from aitool.invoke.arguments.values import within_limit
from aitool.invoke.batch import AHEAD_PER_WORKER
from aitool.invoke.client import Arguments, Client
from aitool.invoke.errors import CallFailed, UnreachableError, fails_every_call
from aitool.invoke.journal import BatchJob, Journal, job_of
from aitool.invoke.pace import Pace, Turn, stopped_error
from aitool.invoke.targets import Target, destination
from aitool.net.runner import in_thread
from aitool.signals import on_stop_signals

_GRACE_SECONDS = 2.0
"""How long running calls get after a signal. A second signal ends the wait."""
_OUTAGE_SECONDS = 30.0
"""How long a line waits for a server that other lines have reached."""
_PRINT_SECONDS = 0.01
_MAX_UNPRINTED = 1024 * 1024

Groups = Iterator[list[InputLine]]


def run_batch(
    client: Client,
    target: Target,
    name: str,
    common: Arguments,
    file: str,
    output: Path | None,
    *,
    queued: bool,
    dry_run: bool,
    resume: bool,
) -> None:
    """Call the method once for each line. A line's arguments override those in `common`."""
    method = client.method(name)
    base = common if isinstance(common, dict) else {}

    async def call(line: InputLine, turn: Turn) -> Outcome:
        origin = f"line {line.number}"
        value = parse_json(within_limit(line.content, origin), origin)
        arguments = base | as_arguments(method, value, origin)
        if dry_run:
            return client.preview(name, arguments, queued=queued)
        return await client.acall_in_turn(name, arguments, turn, queued=queued)

    source = BatchInput(file)
    has_bar = sys.stderr.isatty() and bool(output or not sys.stdout.isatty())
    count, checksum = source.measure() if output or has_bar else (None, None)
    groups, journal = source.required_groups(), None
    with ExitStack() as stack:
        if output:
            job = job_of(
                [method.name, base, queued, dry_run], destination(client.tool, method, target)
            )
            journal, groups = _open_journal(stack, output, job, checksum, groups, resume)
        bar = stack.enter_context(ProgressBar(shows_time_left=True))
        if has_bar:
            bar.start(count)
        run = _Run(call, client.concurrency, journal, bar.show)

        async def run_and_close() -> None:
            async with client:
                await run.run(groups)

        with on_stop_signals(run.interrupt):
            asyncio.run(run_and_close())
    run.report()


def _open_journal(
    stack: ExitStack,
    output: Path,
    job: BatchJob,
    checksum: int | None,
    groups: Groups,
    resume: bool,
) -> tuple[Journal, Groups]:
    """Open the output. Returns its journal, and the lines that have no record yet."""
    if not (resume and output.is_file()):
        if output.is_file() and Journal(output, job, checksum).can_resume:
            advice = "add --resume to continue its batch, or choose another name"
            raise AitoolError(f"{shown(output)} already exists", help=advice)
        check_new_file(output)
    journal = stack.enter_context(Journal(output, job, checksum))
    if resume:
        journal.load()
        groups = _unfinished(groups, journal)
    journal.open()
    return journal, groups


def _unfinished(groups: Groups, journal: Journal) -> Groups:
    """Skip the lines that have a record, after checking all that an earlier run has read."""
    left: list[InputLine] = []
    reached, last = (0, 0), 0
    while last < max(journal.read[0], journal.last_line) and (group := next(groups, None)):
        last = group[-1].number
        left += (line for line in group if line.number > journal.last_line)
        read = ((line.number, line.checksum) for line in group if line.number <= journal.read[0])
        reached = max(read, default=reached)
    if reached != journal.read or (journal.is_finished and (left or next(groups, None))):
        raise journal.refusal("the input has changed")
    return chain([left] if left else [], groups)


@dataclass(slots=True)
class _Entry:
    number: int
    turn: Turn
    text: str | None = None
    is_ok: bool = False

    def settle(self, outcome: Outcome) -> None:
        fields = {"line": self.number, **record(outcome)}
        self.text, self.is_ok = record_line(fields), bool(fields["ok"])


class _Run:
    """Starts the calls, and writes their records in order: to the journal's file, or to stdout."""

    def __init__(
        self,
        call: Callable[[InputLine, Turn], Awaitable[Outcome]],
        concurrency: int,
        journal: Journal | None,
        advance: Callable[[int, int], None],
    ) -> None:
        self._call = call
        self._journal = journal
        self._advance = advance
        self._pace = Pace(concurrency, _announce_pause)
        self._capacity = concurrency * AHEAD_PER_WORKER
        self._waiting: deque[_Entry] = deque()
        self._running: dict[asyncio.Task[None], _Entry] = {}
        self._changed = asyncio.Event()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._stdout = _Stdout(self._wake)
        self._read = journal.read if journal else (0, 0)
        self._last_line, self._total, self._failed = (
            (journal.last_line, journal.total, journal.failed) if journal else (0, 0, 0)
        )
        self._earlier = self._total
        self._has_sent = False
        self._error: Exception | None = None
        self._unsaved: list[str] = []
        self._signal = 0
        self._deadline: float | None = None

    def interrupt(self, number: int) -> None:
        """Handle a signal. This may run between any two statements, so it only sets flags."""
        self._deadline = time.monotonic() + (0 if self._signal else _GRACE_SECONDS)
        self._signal = self._signal or number
        self._pace.stop()
        self._wake()

    async def run(self, groups: Groups) -> None:
        self._loop = asyncio.get_running_loop()
        try:
            await self._start_calls(groups)
        except Exception as error:
            self._fail(error)
        while self._should_wait():
            await self._change()
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)
        if self._pace.is_stopped:
            self._write_provisional()
        elif self._journal:
            self._journal.note_finished(*self._read)

    def report(self) -> None:
        """Say how the batch ended, and exit with its code."""
        error = self._error
        if isinstance(unwritable := self._stdout.close(), BrokenPipeError):
            raise unwritable
        if unwritable:
            rescue(list(self._stdout.lines), unwritable)
        if isinstance(error, AitoolError) and error.code == "not-saved":
            rescue(self._unsaved, error)
        elif isinstance(error, AitoolError | OSError) and (self._has_sent or self._total):
            console.report(error if isinstance(error, AitoolError) else AitoolError(str(error)))
        elif error:
            raise error
        summary = f"{self._total - self._failed:,} succeeded, {self._failed:,} failed"
        summary += f"; {self._earlier:,} of them in an earlier run" if self._earlier else ""
        if self._pace.is_stopped:
            reason = "interrupted" if self._signal else "stopped"
            summary += f"\n{reason}; no line after line {self._last_line} was sent"
            summary += "; add --resume to continue" if self._journal else ""
        try:
            console.note(summary)
        except OSError:  # The terminal was closed, or its disk is full too.
            console.abandon(sys.stderr)
        if self._signal:
            raise typer.Exit(128 + self._signal)
        if self._failed or error or unwritable:
            raise typer.Exit(1)

    async def _start_calls(self, groups: Groups) -> None:
        while not self._is_stopped():
            reading = in_thread(partial(next, groups, None))
            reading.add_done_callback(lambda _: self._wake())
            while not (reading.done() or self._is_stopped()):
                await self._change()
            if self._is_stopped() or not (group := reading.result()):
                return
            self._read = group[-1].number, group[-1].checksum
            if self._journal:
                self._journal.note_read(*self._read)
            for line in group:
                while not (self._is_stopped() or self._has_room()):
                    await self._change()
                if self._is_stopped():
                    return
                self._start(line)

    def _is_stopped(self) -> bool:
        if self._stdout.error:
            self._pace.stop()
        return self._pace.is_stopped

    def _has_room(self) -> bool:
        has_slot = len(self._running) < self._pace.width and len(self._waiting) < self._capacity
        return has_slot and not self._stdout.is_behind

    def _should_wait(self) -> bool:
        if not self._is_stopped():
            return bool(self._running)
        is_late = self._deadline is not None and time.monotonic() >= self._deadline
        if is_late or isinstance(self._stdout.error, BrokenPipeError):
            return False
        return any(entry.turn.may_have_run for entry in self._running.values())

    async def _change(self) -> None:
        """Wait for a call to end, for input or for a signal. Once stopped, only briefly."""
        if self._pace.is_stopped:
            await asyncio.sleep(0.02)
        else:
            await self._changed.wait()
            self._changed.clear()

    def _wake(self) -> None:
        if self._loop:
            with suppress(RuntimeError):  # The loop has ended.
                self._loop.call_soon_threadsafe(self._changed.set)

    def _start(self, line: InputLine) -> None:
        entry = _Entry(line.number, Turn(self._pace, partial(self._note_sent, line.number)))
        self._waiting.append(entry)
        if not (self._journal and line.number in self._journal.started):
            self._running[asyncio.create_task(self._run_one(line, entry))] = entry
            return
        self._earlier += 1
        if text := self._journal.started.pop(line.number):
            entry.text, entry.is_ok = text, json.loads(text)["ok"]
        else:
            entry.settle(stopped_error(True))
        self._write_ready()

    def _note_sent(self, number: int, may_have_run: bool) -> None:
        if self._journal:
            self._journal.note_sent(number, may_have_run)

    async def _run_one(self, line: InputLine, entry: _Entry) -> None:
        try:
            try:
                entry.settle(await self._call_through_outage(line, entry.turn))
            except (ArgumentError, CallError) as error:
                if isinstance(error, CallFailed) and not error.may_have_run:
                    entry.turn.take_back()
                if self._pace.is_stopped and not entry.turn.may_have_run:
                    return  # Without a final record, --resume takes this line again.
                if isinstance(error, CallFailed) and fails_every_call(error):
                    raise
                entry.settle(error)
            except AitoolError:  # It could not run, and neither can any other line.
                entry.turn.take_back()
                raise
            self._has_sent |= entry.turn.may_have_run
            self._write_ready()
            if self._journal and entry.text and entry.number > self._last_line:
                self._journal.note_held(entry.number, entry.text)
        except Exception as error:
            self._fail(error)
        finally:
            self._has_sent |= entry.turn.may_have_run
            if task := asyncio.current_task():
                del self._running[task]
            self._changed.set()

    async def _call_through_outage(self, line: InputLine, turn: Turn) -> Outcome:
        """Repeat a call that found no server. Nothing was sent, so it cannot run twice."""
        deadline = None
        while True:
            try:
                return await self._call(line, turn)
            except UnreachableError:
                turn.take_back()
                deadline = deadline or time.monotonic() + _OUTAGE_SECONDS
                others = (entry.turn.may_have_run for entry in self._running.values())
                if not (self._has_sent or any(others)) or time.monotonic() >= deadline:
                    raise
            await asyncio.sleep(1)

    def _write_ready(self) -> None:
        while self._waiting and self._waiting[0].text and not self._is_full():
            try:
                self._write(self._waiting[0])
            except AitoolError as error:
                self._fail(error)
            else:
                self._waiting.popleft()

    def _write(self, entry: _Entry) -> None:
        assert entry.text
        if self._is_full():
            self._unsaved.append(entry.text)
        else:
            (self._journal or self._stdout).write(entry.text)
        self._last_line = entry.number
        self._total += 1
        self._failed += not entry.is_ok
        self._advance(self._total, self._failed)

    def _write_provisional(self) -> None:
        """Give each line up to the last one that was sent a record, with what is known of it."""
        entries = self._waiting
        while entries and not (entries[-1].text or entries[-1].turn.may_have_run):
            entries.pop()
        if not entries or (self._error and not (self._has_sent or self._total)):
            return
        try:
            if self._journal:
                self._journal.note_stopped(self._last_line)
        except AitoolError as error:
            self._fail(error)
        for entry in entries:
            if not entry.text:
                entry.settle(stopped_error(entry.turn.may_have_run))
            try:
                self._write(entry)
            except AitoolError as error:
                self._fail(error)
                self._write(entry)

    def _is_full(self) -> bool:
        return isinstance(self._error, AitoolError) and self._error.code == "not-saved"

    def _fail(self, error: Exception) -> None:
        if not self._error or (isinstance(error, AitoolError) and error.code == "not-saved"):
            self._error = error
        self._pace.stop()


class _Stdout:
    """Prints in a thread, so that a slow reader cannot make the running calls time out."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self.lines: deque[str] = deque()
        """The records that are not printed yet."""
        self.error: OSError | None = None
        self._on_change = on_change
        self._added = self._printed = 0
        self._has_work = threading.Event()
        self._is_closed = threading.Event()
        self._thread = threading.Thread(target=self._print, daemon=True)
        self._thread.start()

    @property
    def is_behind(self) -> bool:
        return self._added - self._printed > _MAX_UNPRINTED

    def write(self, text: str) -> None:
        self.lines.append(text)
        self._added += len(text)
        if not self._has_work.is_set():
            self._has_work.set()

    def close(self) -> OSError | None:
        self._is_closed.set()
        self._has_work.set()
        self._thread.join()
        return self.error

    def _print(self) -> None:
        while not self.error and (self.lines or not self._is_closed.is_set()):
            self._has_work.wait()
            self._has_work.clear()
            try:
                if lines := self.lines.copy():
                    console.out_now("\n".join(lines))
                for _ in lines:
                    self._printed += len(self.lines.popleft())
            except OSError as error:
                self.error = error
            self._on_change()
            if not self.is_behind:
                self._is_closed.wait(_PRINT_SECONDS)
            if self._is_closed.is_set():
                self._has_work.set()


def _announce_pause(seconds: float) -> None:
    if seconds >= 1:
        with suppress(OSError):
            console.note(f"the server asks for a pause: waiting {seconds:.0f} s", "dim")
