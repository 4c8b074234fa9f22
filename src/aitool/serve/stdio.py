"""MCP on standard input and output.

The SDK's default files send every read, write and flush to a worker thread and wait for it, which
takes a third of a short call. These have one thread each, which passes lines through a queue.
"""

import asyncio
import os
import sys
import threading
from contextlib import closing, suppress
from importlib.util import find_spec
from queue import SimpleQueue
from typing import Any

import anyio
from mcp.server.lowlevel import NotificationOptions
from mcp.server.stdio import stdio_server

from aitool.net.runner import in_thread
from aitool.serve.mcp_server import exact_arguments, mcp_server
from aitool.serve.service import Service

_LINES_AHEAD = 8
_MAX_WAITING = 1024


def serve_stdio(service: Service) -> None:
    """Serve until the input ends. Whatever else is written to stdout goes to stderr."""
    changes = NotificationOptions(tools_changed=service.watcher is not None)

    async def serve(stdout: _Output) -> None:
        stdin = _Input()
        server = mcp_server(service, stdin.calls)
        async with service.running(), stdio_server(stdin, stdout) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options(changes))

    with closing(_Output()) as stdout:
        anyio.run(serve, stdout, backend_options={"use_uvloop": bool(find_spec("uvloop"))})


class _Input(anyio.AsyncFile[str]):
    """Standard input. It keeps the arguments of calls by request id, with exact decimals."""

    def __init__(self) -> None:
        descriptor = os.dup(sys.stdin.fileno())
        # The SDK refuses a line with an escaped, invalid byte.
        file = open(descriptor, encoding="utf-8", errors="surrogateescape")  # noqa: SIM115
        super().__init__(file)
        # On Windows, other code that touches stdin would wait behind the thread's read.
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), sys.stdin.fileno())
        self.calls: dict[Any, Any] = {}
        self._loop = asyncio.get_running_loop()
        self._lines: asyncio.Queue[str] = asyncio.Queue()
        self._room = threading.Semaphore(_LINES_AHEAD)
        self._reading = in_thread(self._read_all)
        self._reading.add_done_callback(lambda _: self._pass_on(""))

    async def readline(self) -> str:
        if not (line := await self._lines.get()):
            self._reading.result()
        self._room.release()
        if len(self.calls) > _MAX_WAITING:  # The SDK has refused these, so they are never taken.
            self.calls.clear()
        self.calls.update(exact_arguments(line))
        return line

    def _read_all(self) -> None:
        with self.wrapped as file:
            for line in file:
                self._room.acquire()
                self._pass_on(line.removeprefix("\ufeff"))  # .NET may start with a BOM.

    def _pass_on(self, line: str) -> None:
        with suppress(RuntimeError):  # The loop has ended.
            self._loop.call_soon_threadsafe(self._lines.put_nowait, line)


class _Output(anyio.AsyncFile[str]):
    """Standard output. A client that is slow to read it does not hold up the running calls."""

    def __init__(self) -> None:
        descriptor = os.dup(sys.stdout.fileno())
        super().__init__(open(descriptor, "w", encoding="utf-8", newline="\n"))  # noqa: SIM115
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        self._lines: SimpleQueue[str | None] = SimpleQueue()
        self._writing = in_thread(self._write_all)

    async def write(self, line: Any) -> int:
        if self._writing.done():
            self._writing.result()
        self._lines.put(line)
        return len(line)

    async def flush(self) -> None:
        """The thread flushes each line."""

    def close(self) -> None:
        """Wait until all is written, or raise the error that prevented it."""
        self._lines.put(None)
        self._writing.result()

    def _write_all(self) -> None:
        try:
            with self.wrapped as file:
                for line in iter(self._lines.get, None):
                    file.write(line)
                    file.flush()
        except OSError as error:  # Windows calls a closed pipe an invalid argument.
            raise BrokenPipeError(*error.args) from None
