"""Runs flows, blocking or with asyncio, on httpx transports.

No httpx client is involved, so there are no cookies, no redirects and no log of each URL.
"""

import inspect
import os
import threading
import time
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterator
from contextlib import nullcontext, suppress
from contextvars import copy_context
from typing import TYPE_CHECKING, Any, cast

import httpx

from aitool.errors import AitoolError
from aitool.net.flow import Flow, Step, T
from aitool.net.transports import SocketTransport, TransportPool
from aitool.signals import WAKE_SECONDS

if TYPE_CHECKING:
    from concurrent.futures import Future

    from aitool.net.asyncio_io import LoopState

AnyTransport = httpx.BaseTransport | httpx.AsyncBaseTransport


class Runner:
    """Runs the flows of one client, and owns its connections. Threads and tasks may share it.

    `transport` replaces the built-in transports. At most `concurrency` flows that are marked
    as `limited` run at once in threads, and as many again on each event loop.
    """

    def __init__(self, transport: AnyTransport | None, concurrency: int | None = None) -> None:
        self._transport = transport
        self._concurrency = concurrency
        self._limit = threading.Semaphore(concurrency) if concurrency else nullcontext()
        self._pool = TransportPool(SocketTransport, httpx.HTTPTransport)
        self._loops: dict[Any, LoopState] = {}

    def run(self, flow: Flow[T], *, limited: bool = False) -> T:
        with self._limit if limited else nullcontext():
            return cast(T, deque(self.events(flow), maxlen=1).pop())

    async def arun(self, flow: Flow[T], *, limited: bool = False) -> T:
        async with self._loop_state().limit if limited else nullcontext():
            async for event in self.aevents(flow):
                last: T = event
        return last

    def events(self, flow: Flow[Any]) -> Generator[Any, None, None]:
        """Yield the events of `flow`, and then its result."""
        steps = _BlockingSteps(self._pool, self._transport, self.run)
        try:
            item = next(flow)
            while True:
                try:
                    if isinstance(item, Step):
                        outcome = getattr(steps, item.action)(item.argument)
                    else:
                        outcome = yield item
                except (Exception, KeyboardInterrupt) as error:
                    item = flow.throw(error)
                else:
                    item = flow.send(outcome)
        except StopIteration as end:
            result = end.value
        finally:
            flow.close()
            steps.close()
        yield result

    async def aevents(self, flow: Flow[Any]) -> AsyncGenerator[Any, None]:
        """Like `events`, with asyncio."""
        from asyncio import CancelledError

        from aitool.net.asyncio_io import AsyncSteps

        steps = AsyncSteps(self._loop_state(), self._transport, self.arun)
        try:
            item = next(flow)
            while True:
                try:
                    if isinstance(item, Step):
                        outcome = await getattr(steps, item.action)(item.argument)
                    else:
                        outcome = yield item
                except (Exception, CancelledError) as error:
                    item = flow.throw(error)
                else:
                    item = flow.send(outcome)
        except StopIteration as end:
            result = end.value
        finally:
            flow.close()
            await steps.close()
        yield result

    def close(self) -> None:
        for transport in (*self._pool.drain(), self._transport):
            if isinstance(transport, httpx.BaseTransport):
                transport.close()

    async def aclose(self) -> None:
        """Close the blocking connections, and those of the running event loop."""
        import asyncio

        self.close()
        if state := self._loops.pop(asyncio.get_running_loop(), None):
            await state.close()
        if isinstance(self._transport, httpx.AsyncBaseTransport):
            await self._transport.aclose()

    def _loop_state(self) -> "LoopState":
        import asyncio

        if (loop := asyncio.get_running_loop()) not in self._loops:
            from aitool.net.asyncio_io import LoopState

            for closed in [known for known in list(self._loops) if known.is_closed()]:
                self._loops.pop(closed, None)
            self._loops[loop] = LoopState(self._concurrency)
        return self._loops[loop]


class _BlockingSteps:
    """Performs the steps of one flow in the calling thread."""

    _chunks: Iterator[bytes]

    def __init__(
        self, pool: TransportPool, transport: AnyTransport | None, run: Callable[[Flow[Any]], Any]
    ) -> None:
        self._pool = pool
        self._transport = transport
        self._run = run
        self._borrowed: tuple[httpx.URL, Any] | None = None
        self._response: httpx.Response | None = None

    def send(self, request: httpx.Request) -> httpx.Response:
        self.close()
        if (transport := self._transport) is None:
            transport = self._pool.take(request.url)
            self._borrowed = request.url, transport
        if not isinstance(transport, httpx.BaseTransport):
            message = f"a blocking call cannot use the transport {type(transport).__name__}"
            raise AitoolError(message, help="use the async methods, or an httpx.BaseTransport")
        self._response = response = self._wait_for(lambda: transport.handle_request(request))
        response.request = request
        self._chunks = response.iter_bytes()
        return response

    def read(self, _: None) -> bytes | None:
        if (chunk := self._wait_for(lambda: next(self._chunks, None))) is None:
            self.close()
        return chunk

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def call(self, function: Callable[[], Any]) -> Any:
        value = function()
        if not inspect.isawaitable(value):
            return value
        import asyncio

        # This thread may already run an event loop, as in a notebook.
        return _result_of(in_thread(lambda: asyncio.run(_awaited(value))))

    offload = call

    def spawn(self, flow: Flow[T]) -> "Future[T]":
        return in_thread(lambda: self._run(flow))

    def join(self, future: "Future[T]") -> T:
        return _result_of(future)

    def close(self) -> None:
        if self._response:
            self._response.close()
        if self._borrowed:
            self._pool.give_back(*self._borrowed)
        self._response = self._borrowed = None

    def _wait_for(self, work: Callable[[], T]) -> T:
        """Do network I/O. On Windows a thread does it, because Ctrl-C cannot interrupt it."""
        is_main = threading.current_thread() is threading.main_thread()
        if os.name != "nt" or not is_main or not self._borrowed:
            return work()
        transport = self._borrowed[1]
        future = in_thread(work)
        try:
            return _result_of(future)
        except KeyboardInterrupt:
            # The thread may still use the connection, so no other request may get it.
            future.add_done_callback(lambda _: transport.close())
            self._response = self._borrowed = None
            raise


def _result_of(future: "Future[T]") -> T:
    while not future.done():
        with suppress(TimeoutError):
            future.exception(WAKE_SECONDS)
    return future.result()


async def _awaited(value: Awaitable[T]) -> T:
    return await value


def in_thread(work: Callable[[], T]) -> "Future[T]":
    """Run `work` in a daemon thread. With an executor, Ctrl-C would wait for the work to end."""
    from concurrent.futures import Future

    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    return future
