"""Progress in a terminal: a bar for many calls, and a line for one long step."""

import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, ParamSpec, Self

from aitool.cli import console

if TYPE_CHECKING:
    from rich.progress import Progress

_Arguments = ParamSpec("_Arguments")
_LONGEST_DESCRIPTION = 40


class Activity:
    """Shows in a terminal how long a step has run, from its first second until it ends."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._has_ended = threading.Event()
        self._screen = threading.Lock()
        self._is_shown = False

    def above(self, write: Callable[_Arguments, None]) -> Callable[_Arguments, None]:
        """Wrap a function that prints, so that its lines do not mix with this one."""

        def write_above(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> None:
            with self._screen:
                self._clear()
                write(*arguments, **options)

        return write_above

    def __enter__(self) -> Self:
        if console.has_colour(sys.stderr):
            threading.Thread(target=self._count, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._has_ended.set()
        with self._screen, suppress(OSError):  # After SIGHUP the terminal is gone.
            self._clear()

    def _count(self) -> None:
        began = time.monotonic()
        while not self._has_ended.wait(1):
            with self._screen, suppress(OSError):
                if not self._has_ended.is_set():
                    self._is_shown = True
                    console.show_status(f"{time.monotonic() - began:.0f} s: {self._text}")

    def _clear(self) -> None:
        if self._is_shown:
            self._is_shown = False
            console.show_status("")


class ProgressBar:
    """Shows in a terminal how many items are done, and how many of them failed."""

    def __init__(self, *, shows_time_left: bool = False) -> None:
        self._shows_time_left = shows_time_left
        self._bar: Progress | None = None
        self._done = self._failed = 0

    def start(self, total: int | None) -> None:
        if not sys.stderr.isatty():
            return
        from rich import progress
        from rich.console import Console

        clock = (
            progress.TimeRemainingColumn if self._shows_time_left else progress.TimeElapsedColumn
        )
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TextColumn("{task.fields[failed]} failed"),
            clock(),
            progress.TextColumn("{task.description}", style="dim", markup=False),
            console=Console(stderr=True),
            redirect_stdout=False,
            transient=True,
        )
        self._task = self._bar.add_task("", total=total, failed=0)
        self._bar.start()

    def describe(self, text: str) -> None:
        """Say beside the bar what holds it up, such as an install. Empty text clears that."""
        if self._bar:
            line = " ".join(console.printable(text).split())
            self._bar.update(self._task, description=line[:_LONGEST_DESCRIPTION])

    def advance(self, passed: bool) -> None:
        self.show(self._done + 1, self._failed + (not passed))

    def show(self, done: int, failed: int) -> None:
        self._done, self._failed = done, failed
        if self._bar:
            self._bar.update(self._task, completed=done, failed=failed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            with suppress(OSError):  # After SIGHUP the terminal is gone.
                self._bar.stop()
