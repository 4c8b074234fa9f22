"""Makes calls side by side, so that each call has a log of its own."""

import re
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from aitool.invoke.client import Client
from aitool.invoke.local.environment import setting
from aitool.invoke.result import Result
from aitool.invoke.targets import Local, Target
from aitool.model import FcFunction, Method, Tool

_LOG_LINES = 50
_LATE_LOG_SECONDS = 0.03
_MOVABLE_SERVER = re.compile(r"python|node|npm|uvicorn|gunicorn|flask")


class Lane:
    """A client, and what its function has printed since the current call began."""

    def __init__(self, tool: Tool, target: Target, timeout: float | None, width: int) -> None:
        self._is_local = isinstance(target, Local)
        self._lines: deque[str] = deque(maxlen=_LOG_LINES)
        self.client = Client(
            tool, target, on_log=self._lines.append, timeout=timeout, concurrency=width
        )

    def begin(self) -> None:
        self._lines.clear()

    def log(self, method: Method, response: Result | None) -> list[str]:
        """Return the end of the last call's log, with secrets masked."""
        if not self._is_local:
            return response.log_lines()[-_LOG_LINES:] if response else []
        if (function := method.binding.function) and function.is_web:
            time.sleep(_LATE_LOG_SECONDS)  # A server's output can arrive after its response.
        return list(self._lines.copy())


class Lanes:
    """The clients of one run.

    A remote response brings its log along, so one client serves all calls. A local log is a stream
    without marks, so each call borrows a client, and with it a warm instance, for itself.
    """

    def __init__(self, tool: Tool, target: Target, timeout: float | None, width: int) -> None:
        self._new = partial(Lane, tool, target, timeout, width)
        self._is_local = isinstance(target, Local)
        self._all = [self._new()]
        self._idle: dict[str, list[Lane]] = defaultdict(list)
        self._is_closed = False
        self._lock = threading.Lock()
        self._fixed_port = threading.Lock()

    @contextmanager
    def lane(self, method: Method) -> Iterator[Lane]:
        function = method.binding.function
        if not (self._is_local and function):
            yield self._all[0]
        elif _may_need_its_port(function):
            with self._fixed_port, self._borrowed(function) as lane:
                yield lane
        else:
            with self._borrowed(function) as lane:
                yield lane

    def retire(self, resource: str) -> None:
        """Stop the instances of a function that gets no more calls."""
        with self._lock:
            lanes = self._idle.pop(resource, [])
            self._all = [lane for lane in self._all if lane not in lanes]
        for lane in lanes:
            lane.client.close()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for lane in self._all:
            lane.client.close()

    @contextmanager
    def _borrowed(self, function: FcFunction) -> Iterator[Lane]:
        with self._lock:
            idle = self._idle[function.resource]
            if idle or self._is_closed:
                lane = idle.pop() if idle else self._all[0]
            else:
                self._all.append(lane := self._new())
        lane.begin()
        try:
            yield lane
        finally:
            idle.append(lane)


def _may_need_its_port(function: FcFunction) -> bool:
    """Whether a second instance may fail to start. Only Python and Node.js servers are moved."""
    command = setting(function, "customRuntimeConfig", "command", default=[""]) or [""]
    return function.is_web and not _MOVABLE_SERVER.search(str(command[0]).rpartition("/")[2])
