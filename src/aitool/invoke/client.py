"""The client that calls a tool. The command line and programs both use it."""

import math
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

from aitool.errors import AitoolError, ArgumentError
from aitool.invoke.arguments.check import Checker
from aitool.invoke.arguments.values import as_json
from aitool.invoke.dotenv_hints import hint_for
from aitool.invoke.errors import CallFailed, FunctionError, failure_of, mask_error
from aitool.invoke.gateway_contract import unwrap, unwrap_file
from aitool.invoke.pace import Pace, Turn
from aitool.invoke.request.body import with_files_as_text
from aitool.invoke.request.builder import RequestBuilder
from aitool.invoke.request.parts import RequestParts
from aitool.invoke.result import Result
from aitool.invoke.router import DryRouter, Router, closed_error
from aitool.invoke.routes import Route
from aitool.invoke.targets import BareFunction, Deployed, Local, Target
from aitool.model import HttpBinding, Method, Tool
from aitool.net.flow import Flow, Step
from aitool.net.runner import AnyTransport, Runner
from aitool.project.runtimes import SERVER_SECONDS, response_seconds
from aitool.secrets import Secrets

if TYPE_CHECKING:
    from aitool.invoke.batch import Batch
    from aitool.invoke.dry_run import Preview
    from aitool.invoke.fc.tasks import Task

Arguments = Mapping[str, Any] | bytes | None
"""Only a `BareFunction` accepts bytes, which are sent unchanged."""


class Client:
    """Calls the methods of one tool on one target. Safe to share between threads and tasks.

    `on_log` gets each line that the function prints: as it happens for `Local`, and the last
    4 KB after a deployed spec 1 call. `timeout` is how many seconds to wait for a response; the
    default is longer than the function may run. At most `concurrency` calls run at once.
    `transport` is an httpx transport that replaces the built-in ones.
    """

    def __init__(
        self,
        tool: Tool,
        target: Target = Deployed(),  # noqa: B008 (it is frozen)
        *,
        on_log: Callable[[str], None] | None = None,
        timeout: float | None = None,
        concurrency: int = 64,
        transport: AnyTransport | None = None,
    ) -> None:
        if not isinstance(target, Target):
            message = f"a {type(target).__name__} is not a target"
            raise AitoolError(message, help="pass Deployed(), Local() or Url(url)")
        if concurrency < 1:
            raise AitoolError(
                "the concurrency must be 1 or more", help="omit it to use the default"
            )
        if not (timeout is None or 0 < timeout <= 10**6):
            message = "the timeout must be more than 0 and at most 1,000,000 seconds"
            raise AitoolError(message, help="omit it to wait as long as the function may run")
        self.tool = tool
        self.concurrency = concurrency
        self._target = target
        self._timeout = timeout
        self.secrets = secrets = Secrets()
        for function in filter(None, (method.binding.function for method in tool.methods)):
            secrets.add_private(function.private)
        self._on_log = (lambda line: on_log(secrets.mask(line))) if on_log else None
        self._runner = Runner(transport, concurrency)
        self._router = Router(tool, target, secrets, self._on_log, timeout)
        self._prepared: dict[str, _Prepared] = {}
        self._preparing = threading.Lock()

    def method(self, name: str) -> Method:
        """Find a method by its name, or by the alias that models and the gateway use."""
        return self._prepare(name).method

    def check(self, name: str, arguments: Arguments = None) -> None:
        """Check the arguments without making a call. Raises `ArgumentError`."""
        self._request_parts(self._prepare(name), arguments)

    def call(self, name: str, arguments: Arguments = None) -> Result:
        """Run a method and return its result. A failure is raised, never returned."""
        return self._runner.run(self._call(name, arguments), limited=True)

    async def acall(self, name: str, arguments: Arguments = None) -> Result:
        return await self._runner.arun(self._call(name, arguments), limited=True)

    def call_many(self, name: str, inputs: Iterable[Arguments]) -> "Batch[Result]":
        """Call once for each input, several at a time. Yields each result or error, in order."""
        from aitool.invoke.batch import Batch

        pace = Pace(self.concurrency)

        def call(arguments: Arguments) -> Result:
            return self._runner.run(self._call(name, arguments, Turn(pace)), limited=True)

        return Batch(call, inputs, self.concurrency, on_stop=pace.stop)

    async def acall_in_turn(
        self, name: str, arguments: Arguments, turn: Turn, *, queued: bool = False
    ) -> "Result | Task":
        """Make one call of a batch, whose own `Pace` limits the concurrency."""
        if queued:
            return await self._runner.arun(self._start(name, arguments, None, turn))
        return await self._runner.arun(self._call(name, arguments, turn))

    def start(
        self, name: str, arguments: Arguments = None, *, task_id: str | None = None
    ) -> "Task":
        """Queue a call on Function Compute, and return without waiting for its result."""
        return self._runner.run(self._start(name, arguments, task_id), limited=True)

    async def astart(
        self, name: str, arguments: Arguments = None, *, task_id: str | None = None
    ) -> "Task":
        return await self._runner.arun(self._start(name, arguments, task_id), limited=True)

    def task(self, name: str, task_id: str, *, wait: bool = False) -> "Task":
        """Get the status of a queued call. `wait` waits for its end, up to the timeout."""
        return self._runner.run(self._task(name, task_id, wait))

    async def atask(self, name: str, task_id: str, *, wait: bool = False) -> "Task":
        return await self._runner.arun(self._task(name, task_id, wait))

    def preview(
        self,
        name: str,
        arguments: Arguments = None,
        *,
        queued: bool = False,
        task_id: str | None = None,
    ) -> "Preview":
        """Show the request that `call` (or `start`, if `queued`) would send, secrets masked.

        Nothing is sent, so a trigger is taken from s.yaml, and a missing key is only a warning.
        """
        from aitool.invoke.dry_run import preview_of

        prepared = self._prepare(name)
        parts = self._request_parts(prepared, arguments, masked=True)
        router = prepared.dry_router or DryRouter(self.tool, self._target, self.secrets)
        prepared.dry_router = router
        if queued:
            parts.headers |= _task_headers(router, prepared.method, task_id)
        route = self._runner.run(router.route(prepared.method))
        return preview_of(route.request(parts), route.signer, self.secrets, router.warnings)

    def close(self) -> None:
        """Close the connections, and stop the processes of a local target."""
        self._router.close()
        self._runner.close()

    async def aclose(self) -> None:
        import asyncio

        try:
            await asyncio.to_thread(self.close)
        finally:
            await self._runner.aclose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _call(self, name: str, arguments: Arguments, turn: Turn | None = None) -> Flow[Result]:
        prepared = self._prepare(name)
        result = yield from self._deliver(prepared, self._request_parts(prepared, arguments), turn)
        if result.status >= 300:
            return result  # A declared redirect, which the output's schema does not describe.
        if prepared.builder:
            result = unwrap(result)  # An operation's own request can match a gateway's route.
        elif not prepared.operation and (file := unwrap_file(result)) is not result:
            prepared.checker.check_file(file)
            return file
        prepared.checker.check_result(result)
        result.warnings = list(map(self.secrets.mask, result.warnings))
        return result

    def _start(
        self, name: str, arguments: Arguments, task_id: str | None, turn: Turn | None = None
    ) -> Flow["Task"]:
        from aitool.invoke.fc import tasks

        prepared = self._prepare(name)
        parts = self._request_parts(prepared, arguments)
        parts.headers |= yield Step(
            "offload", lambda: _task_headers(self._router, prepared.method, task_id)
        )
        return tasks.accepted((yield from self._deliver(prepared, parts, turn)), task_id)

    def _task(self, name: str, task_id: str, wait: bool) -> Flow["Task"]:
        from aitool.invoke.fc import tasks

        api = yield Step("offload", lambda: self._router.api(self.method(name)))
        timeout = (self._timeout or math.inf) if wait else None
        return (yield from tasks.watch(api, task_id, timeout, self.secrets))

    def _deliver(
        self, prepared: "_Prepared", parts: RequestParts, turn: Turn | None
    ) -> Flow[Result]:
        route = prepared.route or (yield from self._router.route(prepared.method))
        prepared.route, parts.turn = route, turn
        if self._router.is_closed:
            raise closed_error()
        try:
            result = yield from route.deliver(parts, self._timeout or prepared.timeout)
        except AitoolError as error:
            mask_error(error, self.secrets.mask)
            raise
        result.mask_log(self.secrets.mask)
        result.find_needed_headers(self.secrets.mask)
        if self._on_log and route.is_platform:
            for line in result.log_lines():
                self._on_log(line)
        if failure := failure_of(
            result,
            f"`{prepared.method.name}`{route.place}",
            self.secrets,
            from_platform=route.is_platform,
            auth_advice=route.auth_advice,
            operation=prepared.operation,
        ):
            failure.help = self._dotenv_hint(prepared.method, failure) or failure.help
            raise failure
        return result

    def _dotenv_hint(self, method: Method, failure: CallFailed) -> str:
        function = method.binding.function
        is_logged = isinstance(self._target, Local) and self._on_log  # The log has the hint.
        if is_logged or not (function and isinstance(failure, FunctionError)):
            return ""
        return hint_for(failure.message, function, self.tool.variables)

    def _request_parts(
        self, prepared: "_Prepared", given: Arguments, masked: bool = False
    ) -> RequestParts:
        if isinstance(given, bytes) and isinstance(self.tool, BareFunction):
            return RequestParts("POST", "", body=given)
        arguments = prepared.checker.arguments({} if given is None else given)
        if masked:
            arguments = prepared.checker.masked(arguments)
        try:
            if prepared.builder:
                return prepared.builder.build(arguments)
            if prepared.operation:
                arguments = with_files_as_text(prepared.method, arguments)
            return RequestParts("POST", "", body=as_json(arguments).encode())
        except (ValueError, TypeError) as error:
            cause, help = "a value that is not valid JSON", "use JSON values and finite numbers"
            if isinstance(error, UnicodeError):
                cause, help = "text that is not valid Unicode", "encode text as UTF-8"
            raise ArgumentError(
                f"cannot call `{prepared.method.name}`: an argument contains {cause}", help=help
            ) from None

    def _prepare(self, name: str) -> "_Prepared":
        if name not in self._prepared:
            with self._preparing:
                if name not in self._prepared:
                    self._prepared[name] = _Prepared(self.tool, name, self.secrets, self._router)
        return self._prepared[name]


class _Prepared:
    """The state that all calls to one method share."""

    def __init__(self, tool: Tool, name: str, secrets: Secrets, router: Router) -> None:
        self.method = method = tool.method(name)
        self.checker = Checker(method, secrets)
        binding, function = method.binding, method.binding.function
        self.operation = binding if isinstance(binding, HttpBinding) else None
        self.builder = (
            RequestBuilder(method, self.operation, tool.methods)
            if self.operation and not router.is_gateway_for(self.operation)
            else None
        )
        self.route: Route | None = None
        self.dry_router: DryRouter | None = None
        self.timeout = response_seconds(function.timeout) if function else SERVER_SECONDS


def _task_headers(router: Router, method: Method, task_id: str | None) -> dict[str, str]:
    from aitool.invoke.fc import tasks

    router.api(method)  # Raises unless the method runs on a deployed function.
    return tasks.task_headers(task_id)
