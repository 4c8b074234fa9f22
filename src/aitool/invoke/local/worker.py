"""The base of event and web workers: a process, a timeout, and FC's error format."""

import socket
import time
import uuid
from abc import ABC, abstractmethod
from typing import Any

import httpx

from aitool.invoke.local.debugging import NO_TIMEOUT
from aitool.invoke.local.environment import name_of
from aitool.invoke.local.process import Process, describe_exit
from aitool.invoke.local.stage import Stage
from aitool.signals import WAKE_SECONDS

MAX_RESPONSE_BYTES = 64 * 1024**2
_DEFAULT_TIMEOUT = 60


class WorkerFailure(Exception):
    """The function failed, in a way that FC reports with `x-fc-error-type`."""

    def __init__(
        self, kind: str, message: str, trace: list[str] | None = None, handled: bool = False
    ) -> None:
        self.body = {"errorMessage": message, "errorType": kind, "stackTrace": trace or []}
        self.header = "HandledInvocationError" if handled else "UnhandledInvocationError"


class ReplyTooLarge(Exception):
    """The function's response is larger than `MAX_RESPONSE_BYTES`."""


class DeadlineSocket(socket.socket):
    """A socket that times out at a fixed time, even if data is still arriving slowly."""

    deadline = 0.0

    def recv_into(self, *args: Any, **kwargs: Any) -> int:
        while (left := self.deadline - time.monotonic()) > 0:
            self.settimeout(min(left, WAKE_SECONDS))
            try:
                return super().recv_into(*args, **kwargs)
            except TimeoutError:
                continue
        raise TimeoutError

    def allow(self, seconds: float) -> None:
        self.deadline = time.monotonic() + seconds
        self.settimeout(seconds)


class Worker(ABC):
    """One instance of a function."""

    process: Process
    capacity = 1
    """The maximum number of concurrent calls."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.timeout = max(stage.function.timeout or _DEFAULT_TIMEOUT, 1)
        self.is_broken = False
        self.is_exclusive = stage.debugger is not None
        """No second instance can run beside it."""

    @abstractmethod
    def start(self) -> None:
        """Start the process, and wait until it is ready for calls."""

    @abstractmethod
    def invoke(self, payload: bytes, request_id: str) -> httpx.Response: ...

    @abstractmethod
    def send(self, request: httpx.Request, request_id: str) -> httpx.Response: ...

    def stop(self) -> None:
        if hasattr(self, "process"):
            self.process.stop()

    def allowed(self, seconds: float) -> float:
        """Return how long to wait. Under a debugger, the function may be paused for any time."""
        return NO_TIMEOUT if self.stage.debugger else seconds

    def quit_failure(self) -> WorkerFailure | None:
        """Return the failure to report if the user has quit pdb. Stop the process first."""
        if not (self.stage.debugger and self.stage.debugger.has_quit):
            return None
        name = name_of(self.stage.function)
        return WorkerFailure("DebuggerQuit", f"{name} was stopped in the debugger")

    def to_failure(self, error: Exception, seconds: float) -> WorkerFailure:
        """Convert a connection error to a failure, and mark the worker as unusable."""
        self.is_broken = True
        name = name_of(self.stage.function)
        if isinstance(error, TimeoutError):
            return WorkerFailure("FunctionTimeout", f"{name} timed out after {seconds:g} s")
        if isinstance(error, ReplyTooLarge):
            return WorkerFailure("ReplyTooLarge", f"{name} returned more than the limit of 64 MB")
        if self.process.wait(0.5):
            cause = f"{name} {describe_exit(self.process.stop())} during the call"
            return self.quit_failure() or WorkerFailure("ProcessExited", cause)
        return WorkerFailure(
            "ConnectionLost", f"{name} closed the connection before the response was complete"
        )


def new_request_id() -> str:
    return f"1-{uuid.uuid4()}"


def caller_headers(request: httpx.Request) -> list[tuple[bytes, bytes]]:
    """Return the request headers that FC forwards to a function."""
    dropped = (b"x-fc-", b"connection", b"keep-alive", b"transfer-encoding", b"content-length")
    return [(k, v) for k, v in request.headers.raw if not k.lower().startswith(dropped)]
