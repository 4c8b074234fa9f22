"""Asynchronous calls, which Function Compute queues as tasks."""

import re
import time
from dataclasses import dataclass, field
from typing import Any

from aitool.errors import ArgumentError
from aitool.invoke.errors import CallFailed, NoReplyError, UnreachableError
from aitool.invoke.fc.api import FunctionApi
from aitool.invoke.request.styles import escape
from aitool.invoke.result import Result
from aitool.net.flow import Flow, Step
from aitool.secrets import Secrets

_FINAL = ("Succeeded", "Failed", "Stopped", "Invalid", "Expired")
_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 5.0


@dataclass(frozen=True)
class Task:
    id: str | None
    """None when the function is not in task mode, and so keeps no status."""
    status: str
    """`Accepted` from `start`; then Function Compute's status, such as `Running` or `Failed`."""
    request_id: str | None = None
    error: str | None = None
    duration_ms: float | None = None
    value: Any = None
    """The function's return value, if Function Compute keeps it."""
    exact: Any = field(default=None, repr=False, compare=False)
    """The same value, as `Result.exact` gives it."""

    @property
    def is_final(self) -> bool:
        return self.status in _FINAL

    @property
    def has_failed(self) -> bool:
        return self.is_final and self.status != "Succeeded"


def task_headers(task_id: str | None) -> dict[str, str]:
    headers = {"x-fc-invocation-type": "Async"}
    if task_id is None:
        return headers
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,127}", task_id):
        raise ArgumentError(
            "a task id must be a letter or `_`, then up to 127 letters, digits, `_` and `-`",
            help="choose one such as report-2027-01",
        )
    return headers | {"x-fc-async-task-id": task_id}


def accepted(result: Result, task_id: str | None) -> Task:
    return Task(result.headers.get("x-fc-async-task-id") or task_id, "Accepted", result.request_id)


def watch(api: FunctionApi, task_id: str, timeout: float | None, secrets: Secrets) -> Flow[Task]:
    """Get a task's status. With a `timeout`, poll until the task ends."""
    if task_id.strip(".") == "":
        raise ArgumentError("the task id is not valid", help="use the id that --async printed")
    pause, began = _FIRST_PAUSE, time.monotonic()
    while True:
        try:
            found = yield from api.look_up(
                "GetAsyncTask", f"async-tasks/{escape(task_id)}", qualifier=api.qualifier
            )
        except CallFailed as failure:
            failure.may_have_run = True  # A failed lookup says nothing about the task.
            if isinstance(failure, UnreachableError | NoReplyError):
                failure.help = "check the connection and any proxy"
            elif failure.result and failure.result.status >= 500:
                failure.help = "look it up again later"
            raise
        payload = found.get("returnPayload")
        if payload and found.get("status") != "Succeeded":
            payload = secrets.mask(str(payload))
        result = Result(200, {}, str(payload).encode(errors="replace"))
        task = Task(
            task_id,
            str(found.get("status")),
            found.get("requestId"),
            secrets.mask(str(found.get("taskErrorMessage") or "")) or None,
            found.get("durationMs"),
            result.value if payload else None,
            result.exact if payload else None,
        )
        if task.is_final or timeout is None:
            return task
        if (left := began + timeout - time.monotonic()) <= 0:
            raise NoReplyError(
                f"the task {task_id} is still {task.status} after {timeout:g} s",
                help=f"it is not cancelled; check it again with --status {task_id}",
                code="still-running",
            )
        yield Step("sleep", min(pause, left))
        pause = min(pause * 1.5, _LONGEST_PAUSE)
