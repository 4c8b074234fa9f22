"""The asyncio side of the runner and of the transports. Blocking code never imports it."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import copy_context
from typing import Any

import h11
import httpx

from aitool.net.flow import Flow, T
from aitool.net.transports import Http11, TransportPool, address_of, as_httpx_error, tls_context

_BUFFER_BYTES = 32 * 1024
_MAX_UNREAD_BYTES = 1024 * 1024


class LoopState:
    """The resources of a runner that belong to one event loop."""

    def __init__(self, concurrency: int | None) -> None:
        self.limit = asyncio.Semaphore(concurrency) if concurrency else nullcontext()
        self.threads = ThreadPoolExecutor(concurrency)
        self.pool = TransportPool(AsyncioTransport, httpx.AsyncHTTPTransport)

    async def close(self) -> None:
        self.threads.shutdown(wait=False)
        for transport in self.pool.drain():
            await transport.aclose()


class AsyncSteps:
    """Performs the steps of one flow on the event loop. A blocking transport runs in a thread."""

    _chunks: AsyncIterator[bytes] | Iterator[bytes]

    def __init__(
        self,
        state: LoopState,
        transport: Any,
        run: Callable[[Flow[Any]], Coroutine[Any, Any, Any]],
    ) -> None:
        self._state = state
        self._transport = transport
        self._run = run
        self._borrowed: tuple[httpx.URL, Any] | None = None
        self._response: httpx.Response | None = None
        self._tasks: set[asyncio.Task[Any]] = set()

    async def send(self, request: httpx.Request) -> httpx.Response:
        await self._release()
        if (transport := self._transport) is None:
            transport = self._state.pool.take(request.url)
            self._borrowed = request.url, transport
        if isinstance(transport, httpx.AsyncBaseTransport):
            response = await transport.handle_async_request(request)
        else:
            response = await self.offload(lambda: transport.handle_request(request))
        self._response, response.request = response, request
        is_async = isinstance(response.stream, httpx.AsyncByteStream)
        self._chunks = response.aiter_bytes() if is_async else response.iter_bytes()
        return response

    async def read(self, _: None) -> Any:
        if isinstance(chunks := self._chunks, Iterator):
            chunk = await self.offload(lambda: next(chunks, None))
        else:
            chunk = await anext(chunks, None)
        if chunk is None:
            await self._release()
        return chunk

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def call(self, function: Callable[[], Any]) -> Any:
        value = function()
        return await value if inspect.isawaitable(value) else value

    async def offload(self, function: Callable[[], Any]) -> Any:
        loop = asyncio.get_running_loop()
        value = await loop.run_in_executor(self._state.threads, copy_context().run, function)
        return await self.call(lambda: value)

    async def spawn(self, flow: Flow[Any]) -> asyncio.Task[Any]:
        self._tasks.add(task := asyncio.create_task(self._run(flow)))
        return task

    async def join(self, task: asyncio.Task[Any]) -> Any:
        self._tasks.discard(task)
        return await task

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._release()

    async def _release(self) -> None:
        response, self._response = self._response, None
        if response and isinstance(response.stream, httpx.AsyncByteStream):
            await response.aclose()
        elif response:
            response.close()
        if self._borrowed:
            self._state.pool.give_back(*self._borrowed)
            self._borrowed = None


class AsyncioTransport(httpx.AsyncBaseTransport):
    """An asyncio connection to one origin, for one request at a time."""

    _connection: "_AsyncConnection | None" = None

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        timeouts = request.extensions["timeout"]
        if not (self._connection and self._connection.is_reusable()):
            await self.aclose()
            self._connection = await _connect(request.url, timeouts["connect"])
        try:
            head = await self._connection.start(request, timeouts["read"])
        except BaseException as error:
            await self.aclose()
            raise as_httpx_error(error) from None
        headers = head.headers.raw_items()
        return httpx.Response(head.status_code, headers=headers, stream=self._connection)

    async def aclose(self) -> None:
        if self._connection:
            self._connection.socket.abort()
        self._connection = None


class _AsyncConnection(asyncio.BufferedProtocol, httpx.AsyncByteStream):
    """Passes the bytes that arrive to the parser, and streams the current response's body."""

    socket: asyncio.Transport

    def __init__(self) -> None:
        self._http = Http11()
        # Without a buffer of its own, asyncio allocates 256 KB for each read.
        self._buffer = memoryview(bytearray(_BUFFER_BYTES))
        self._changed = asyncio.Event()
        self._timeout: float | None = None
        self._error: Exception | None = None
        self._can_write = True
        self._unread = 0

    def is_reusable(self) -> bool:
        is_open = not self.socket.is_closing() and self._unread <= _MAX_UNREAD_BYTES
        return is_open and self._http.is_reusable(self.socket.get_extra_info("socket"))

    async def start(self, request: httpx.Request, timeout: float) -> h11.Response:
        """Send the request, and return the head of the response."""
        self._timeout = timeout
        for packet in self._http.packets(request):
            # A server that rejects a body stops reading it, and its response says why.
            while not (self._can_write or self._http.parser.trailing_data[0]):
                await self._wait()
            if self.socket.is_closing():
                break
            self.socket.write(packet)
        return await self._receive(self._http.head)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while data := await self._receive(self._http.body):
            yield data

    async def aclose(self) -> None:
        if self._http.finish() and self._can_write:
            self._read_on()  # The end of a large response may have arrived in one burst.
        else:
            self.socket.abort()

    def connection_made(self, transport: Any) -> None:
        self.socket = transport

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        self._http.parser.receive_data(bytes(self._buffer[:nbytes]))
        self._unread += nbytes
        if self._unread > _MAX_UNREAD_BYTES:
            self.socket.pause_reading()
        self._changed.set()

    def connection_lost(self, error: Exception | None) -> None:
        self._error = error
        if error is None:
            self._http.parser.receive_data(b"")
        self.resume_writing()

    def pause_writing(self) -> None:
        self._can_write = False

    def resume_writing(self) -> None:
        self._can_write = True
        self._changed.set()

    async def _receive(self, parse: Callable[[], T | None]) -> T:
        while (parsed := parse()) is None:
            if self._error:
                raise httpx.ReadError(str(self._error))
            await self._wait()
        return parsed

    def _read_on(self) -> None:
        """Note that all that arrived has been parsed, and accept more."""
        self._unread = 0
        if not self.socket.is_closing():
            self.socket.resume_reading()

    async def _wait(self) -> None:
        self._changed.clear()
        self._read_on()
        try:
            async with asyncio.timeout(self._timeout):
                await self._changed.wait()
        except TimeoutError:
            raise httpx.ReadTimeout("") from None


async def _connect(url: httpx.URL, timeout: float) -> _AsyncConnection:
    loop = asyncio.get_running_loop()
    options: dict[str, Any] = {"ssl": tls_context(True) if url.scheme == "https" else None}
    if isinstance(loop, asyncio.BaseEventLoop):  # uvloop cannot try IPv4 and IPv6 in parallel.
        options["happy_eyeballs_delay"] = 0.25
    try:
        async with asyncio.timeout(timeout):
            opened = await loop.create_connection(_AsyncConnection, *address_of(url), **options)
    except (OSError, UnicodeError) as error:
        raise httpx.ConnectError(str(error)) from None
    return opened[1]
