"""Emulates Function Compute: serves InvokeFunction and HTTP triggers from child processes."""

import atexit
import json
import threading
import time
from collections.abc import Callable

import httpx

from aitool.errors import AitoolError
from aitool.files import shown
from aitool.invoke.local.environment import name_of
from aitool.invoke.local.event_worker import EventWorker
from aitool.invoke.local.pool import WorkerPool
from aitool.invoke.local.process import Log
from aitool.invoke.local.stage import StageOptions
from aitool.invoke.local.web_worker import WebWorker
from aitool.invoke.local.worker import Worker, WorkerFailure, new_request_id
from aitool.invoke.pace import Turn
from aitool.invoke.targets import Local
from aitool.model import FcFunction, Tool
from aitool.project.runtimes import runtime_of

_NOT_LOCAL_HELP = "deploy it and call it there, or start it yourself and use --url"


class LocalRuntime:
    """Runs a tool's functions. Thread-safe. `on_log` gets each line that a function prints."""

    def __init__(
        self, tool: Tool, target: Local | None = None, *, on_log: Log | None = None
    ) -> None:
        self._options = StageOptions(target or Local(), tool.variables)
        self._name = tool.name
        self._log = on_log
        self._pools: dict[str, WorkerPool] = {}
        self._lock = threading.Lock()
        self._is_closed = False
        atexit.register(self.close)

    def invoke(
        self, function: FcFunction, payload: bytes, turn: Turn | None = None
    ) -> httpx.Response:
        """Call the function as InvokeFunction does."""
        return self._call(function, lambda worker, id: worker.invoke(payload, id), 200, turn)

    def send(
        self, function: FcFunction, request: httpx.Request, turn: Turn | None = None
    ) -> httpx.Response:
        """Call the function as its HTTP trigger does."""
        response = self._call(function, lambda worker, id: worker.send(request, id), 502, turn)
        response.request = request
        return response

    def close(self) -> None:
        """Stop all processes, including those that are handling a call."""
        with self._lock:
            self._is_closed = True
        atexit.unregister(self.close)
        for pool in self._pools.values():
            pool.close()

    def _call(
        self,
        function: FcFunction,
        call: Callable[[Worker, str], httpx.Response],
        failed: int,
        turn: Turn | None,
    ) -> httpx.Response:
        request_id = new_request_id()
        began = time.monotonic()
        try:
            # A batch keeps the code that it began with. Its own output may be in the code's folder.
            with self._pool(function).worker(turn.pace.started_at if turn else began) as worker:
                if turn:
                    turn.begin()
                began = time.monotonic()
                response = call(worker, request_id)
        except WorkerFailure as failure:
            headers = {"x-fc-error-type": failure.header, "content-type": "application/json"}
            response = httpx.Response(failed, headers=headers, content=json.dumps(failure.body))
        except OSError as error:
            raise AitoolError(
                f"{name_of(function)} could not be started: {error}",
                help="check permissions and free space, or set AITOOL_CACHE_DIR to another folder",
            ) from error
        response.headers["x-fc-request-id"] = request_id
        response.headers["x-fc-invocation-duration"] = f"{(time.monotonic() - began) * 1000:.0f}"
        return response

    def _pool(self, function: FcFunction) -> WorkerPool:
        with self._lock:
            if self._is_closed:
                raise AitoolError(f"the local runtime of {self._name} is closed")
            if function.resource not in self._pools:
                self._pools[function.resource] = WorkerPool(
                    function, _worker_class(function), self._log, self._options
                )
            return self._pools[function.resource]


def _worker_class(function: FcFunction) -> type[Worker]:
    name, runtime = name_of(function), function.runtime
    if runtime is None:
        raise AitoolError(f"the runtime of {name} is unknown", help="set `runtime` in s.yaml")
    known = runtime_of(runtime)
    if (
        known.is_container
        or known.language not in ("", "python", "nodejs")
        or known.python == "2.7"
    ):
        raise AitoolError(
            f"{name} has the runtime {runtime}, which cannot run locally: "
            "only Python 3, Node.js and custom runtimes can",
            help=_NOT_LOCAL_HELP,
        )
    if function.code is None:
        raise AitoolError(
            f"the `code` of {name} is not a folder on this machine", help=_NOT_LOCAL_HELP
        )
    if not function.code.exists():
        raise AitoolError(
            f"the code of {name} should be in {shown(function.code)}, which does not exist",
            help="correct `code` in s.yaml",
        )
    if function.is_web:
        return WebWorker
    if "." not in (function.handler or "").strip("."):
        raise AitoolError(
            f"{name} has no handler of the form FILE.FUNCTION",
            help="set `handler` in s.yaml, as in index.handler",
        )
    return EventWorker
