"""Runs many calls at once, and returns their outcomes in input order."""

import threading
from collections.abc import Callable, Iterable, Iterator
from queue import Empty, SimpleQueue
from typing import Any, Generic, Self, TypeVar

from aitool.errors import ArgumentError, CallError
from aitool.invoke.pace import stopped_error
from aitool.signals import WAKE_SECONDS

T = TypeVar("T")

_INPUT_ERRORS = (ArgumentError, CallError)
_NO_INPUT = object()
AHEAD_PER_WORKER = 32
"""How many outcomes may wait behind a slow call. This limits memory use."""


class _Slot(Generic[T]):
    def __init__(self, item: Any) -> None:
        self.item = item
        self.outcome: T | BaseException = stopped_error(True)
        self.busy = threading.Lock()
        self.busy.acquire()


class Batch(Generic[T]):
    """Yields one result or error for each input. Use it in a `with` block.

    Only an error that affects every input, such as a missing key, is raised. Worker threads read
    `inputs`, one at a time, and never far ahead of the consumer.
    """

    def __init__(
        self,
        call: Callable[[Any], T],
        inputs: Iterable[Any],
        concurrency: int,
        on_stop: Callable[[], None] = lambda: None,
    ) -> None:
        self._on_stop = on_stop
        self._call = call
        self._inputs = iter(inputs)
        self._workers_left = concurrency
        self._capacity = threading.Semaphore(concurrency * AHEAD_PER_WORKER)
        self._reading = threading.Lock()
        self._admitting = threading.Lock()
        self._slots: SimpleQueue[_Slot[T] | None] = SimpleQueue()
        self._head: _Slot[T] | None = None
        self._is_stopped = False
        self._has_started = False

    def __iter__(self) -> Iterator[T | ArgumentError | CallError]:
        return (outcome for _, outcome in self.with_inputs())

    def with_inputs(self) -> Iterator[tuple[Any, T | ArgumentError | CallError]]:
        if not self._has_started:
            self._has_started = True
            self._start_worker()
        try:
            while slot := self._next_finished():
                outcome = slot.outcome
                if isinstance(outcome, BaseException) and not isinstance(outcome, _INPUT_ERRORS):
                    raise outcome
                yield slot.item, outcome
                self._head = None
                self._capacity.release()
        finally:
            self._abandon()

    def stop(self) -> list[tuple[Any, T | BaseException]]:
        """Start no more calls. Returns each input that was started, with its outcome so far.

        The list begins with the input that was yielded last, unless the next one was requested.
        """
        self._abandon()
        slots, self._head = [self._head], None
        while not self._slots.empty():
            slots.append(self._slots.get())
        return [(slot.item, slot.outcome) for slot in slots if slot and slot.item is not _NO_INPUT]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._abandon()

    def _abandon(self) -> None:
        self._stop_starting()
        self._on_stop()

    def _next_finished(self) -> _Slot[T] | None:
        while self._head is None:
            if self._is_stopped and self._slots.empty():
                return None
            try:
                self._head = self._slots.get(timeout=WAKE_SECONDS)
            except Empty:
                continue
        while not self._head.busy.acquire(timeout=WAKE_SECONDS):
            pass
        self._head.busy.release()
        return self._head

    def _stop_starting(self) -> None:
        with self._admitting:
            if not self._is_stopped:
                self._is_stopped = True
                self._slots.put(None)  # Wakes the consumer.
                self._capacity.release()

    def _start_worker(self) -> None:
        # A daemon thread, so that Ctrl-C does not wait for a slow call or for more input.
        self._workers_left -= 1
        threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        while slot := self._next_job():
            try:
                slot.outcome = self._call(slot.item)
            except BaseException as error:
                slot.outcome = error
                if not isinstance(error, _INPUT_ERRORS):
                    self._stop_starting()
            slot.busy.release()

    def _next_job(self) -> _Slot[T] | None:
        with self._reading:
            if self._is_stopped or not self._capacity.acquire() or self._is_stopped:
                return None
            slot: _Slot[T] = _Slot(_NO_INPUT)
            try:
                slot.item = next(self._inputs)
            except BaseException as error:
                if not isinstance(error, StopIteration):
                    slot.outcome = error
                    slot.busy.release()
                    self._slots.put(slot)
                self._stop_starting()
                return None
            with self._admitting:
                if self._is_stopped:
                    return None
                self._slots.put(slot)
            if self._workers_left:
                try:
                    self._start_worker()
                except RuntimeError:  # The system allows no more threads; use the ones we have.
                    self._workers_left = 0
            return slot
