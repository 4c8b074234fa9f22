"""The warm instances of one function: started on demand, replaced when its files change."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aitool.errors import AitoolError
from aitool.invoke.local.environment import name_of
from aitool.invoke.local.process import Log
from aitool.invoke.local.sources import Listing, list_files
from aitool.invoke.local.stage import Stage, StageOptions
from aitool.invoke.local.worker import Worker, WorkerFailure
from aitool.model import FcFunction

MOST_INSTANCES = 8
_MAX_STARTING = 4
_MAX_FILES_CHECKED_PER_CALL = 200
"""A function with more files is checked for changes less often."""


class WorkerPool:
    def __init__(
        self, function: FcFunction, kind: type[Worker], log: Log | None, options: StageOptions
    ) -> None:
        self._options = options
        self._function = function
        self._kind = kind
        self._log = log
        self._closed = threading.Event()
        self._staging = threading.Lock()
        self._checked_at = self._next_check = 0.0
        # Guards the fields below.
        self._changed = threading.Condition()
        self._stages: list[Stage] = []
        """The last is current; the others still have calls to finish."""
        self._calls: dict[Worker, int] = {}
        self._starting: set[Worker] = set()

    @contextmanager
    def worker(self, asked_at: float) -> Iterator[Worker]:
        """Lend an instance whose code is no older than the monotonic time `asked_at`."""
        self._refresh(asked_at)
        worker, is_new = self._take()
        try:
            if is_new:
                self._start(worker)
            yield worker
        except WorkerFailure:
            raise
        except BaseException:
            worker.is_broken = True  # A late response must not be read by the next call.
            raise
        finally:
            with self._changed:
                self._calls[worker] -= 1
                self._changed.notify()
            self._clean_up()

    def close(self) -> None:
        self._closed.set()
        with self._staging, self._changed:
            self._changed.notify_all()
            workers = list(self._calls)
        for worker in workers:
            if hasattr(worker, "process"):
                worker.process.stop()
        with self._changed:
            self._changed.wait_for(lambda: not any(self._calls.values()), 5)
        self._clean_up()

    def _refresh(self, asked_at: float) -> None:
        with self._staging:
            self._check_open()
            if asked_at < max(self._checked_at, self._next_check):
                return
            began = time.monotonic()
            folders = (self._function.code, self._function.shared_code)
            files: dict[Path, Listing] = {path: list_files(path) for path in folders if path}
            if not self._stages or files != self._stages[-1].files:
                stage = Stage(self._function, files, self._log, self._closed, self._options)
                with self._changed:
                    self._stages.append(stage)
            count = sum(map(len, files.values()))
            self._checked_at = began
            self._next_check = (
                began + min(count / 2000, 2) if count > _MAX_FILES_CHECKED_PER_CALL else 0
            )

    def _take(self) -> tuple[Worker, bool]:
        while True:
            self._clean_up()
            with self._changed:
                self._check_open()
                ready = [w for w in self._calls if w not in self._starting and self._is_usable(w)]
                worker = min(ready, key=self._calls.__getitem__, default=None)
                # Calls share an instance, and so its crashes, only when the pool is full.
                is_full = self._is_full()
                if worker and self._calls[worker] < (worker.capacity if is_full else 1):
                    self._calls[worker] += 1
                    return worker, False
                # The first instance shows whether a second can run beside it.
                if not is_full and len(self._starting) < (_MAX_STARTING if ready else 1):
                    worker = self._kind(self._stages[-1])
                    self._calls[worker] = 1
                    self._starting.add(worker)
                    return worker, True
                self._changed.wait(0.5)

    def _is_full(self) -> bool:
        return len(self._calls) >= MOST_INSTANCES or any(w.is_exclusive for w in self._calls)

    def _start(self, worker: Worker) -> None:
        try:
            if worker.stage.debugger:
                worker.stage.debugger.check_port()
            worker.start()
        except BaseException:
            worker.is_broken = True
            raise
        finally:
            with self._changed:
                self._starting.remove(worker)
                self._changed.notify_all()

    def _is_usable(self, worker: Worker) -> bool:
        is_current = worker.stage is self._stages[-1] and not self._closed.is_set()
        return is_current and not worker.is_broken and worker.process.is_running

    def _clean_up(self) -> None:
        """Stop idle workers that cannot be used again, and remove unused copies of the code."""
        with self._changed:
            unusable = [w for w, calls in self._calls.items() if not (calls or self._is_usable(w))]
            for worker in unusable:
                worker.stop()
                del self._calls[worker]
                self._changed.notify_all()
            for stage in self._stages[: None if self._closed.is_set() else -1]:
                if not any(worker.stage is stage for worker in self._calls):
                    self._stages.remove(stage)
                    stage.remove()

    def _check_open(self) -> None:
        if self._closed.is_set():
            raise AitoolError(f"{name_of(self._function)} was not called: its runtime is closed")
