"""Reads a streamed response, and yields its text as it arrives."""

from contextlib import suppress

from aitool.dashscope.chat_protocol import Assembler
from aitool.dashscope.errors import (
    MALFORMED,
    DashScopeError,
    NetworkError,
    ReplyError,
    StreamError,
    malformed_reply,
)
from aitool.dashscope.interceptors import Request, Response
from aitool.dashscope.results import TextDelta, ThinkingDelta
from aitool.dashscope.session import ApiSession, network_errors
from aitool.dashscope.sse import EventReader, ServerEvent
from aitool.net.flow import Flow, Transfer


class Stream:
    """A streamed response. Once its first event is accepted, the request is never retried."""

    def __init__(self, session: ApiSession, request: Request, transfer: Transfer) -> None:
        parameters = (request.body or {}).get("parameters") or {}
        self._assembler = Assembler(cumulative=parameters.get("incremental_output") is False)
        self._session = session
        self._request = request
        self._transfer = transfer
        self._header_id = transfer.response.headers.get("x-request-id", "")
        self._reader = EventReader()
        self._waiting: list[ServerEvent] = []
        self._ended = False

    @classmethod
    def open(cls, session: ApiSession, request: Request, transfer: Transfer) -> Flow["Stream"]:
        stream = cls(session, request, transfer)
        if not transfer.response.is_success:
            yield from session.json_body(transfer)
        first = b""
        while not (stream._waiting or stream._ended):
            chunk = yield from transfer.read()
            first += chunk if chunk and len(first) < 2**20 else b""
            stream._take(chunk)
        if not stream._waiting and first.lstrip().startswith((b"{", b"<")):
            # Some servers and proxies do not stream, or send a JSON error with HTTP 200.
            stream._waiting = [(200, first.decode("utf-8", "replace"))]
        for status, data in stream._waiting[:1]:
            # Raise an error now, while a retry is still safe. `read` reports malformed data.
            with suppress(ReplyError):
                session.checked(data, status, stream._header_id)
        return stream

    def read(self) -> Flow[Response]:
        try:
            with network_errors():
                while True:
                    deltas: list[TextDelta | ThinkingDelta] = []
                    try:
                        self._add(deltas)
                    except DashScopeError:
                        yield from deltas  # This text arrived before the error.
                        raise
                    yield from deltas
                    if self._ended:
                        break
                    self._take((yield from self._transfer.read()))
        except NetworkError as error:
            if not self._assembler.finish_reason:
                raise self._cut_off(error.reason) from error
        if not self._assembler.finish_reason:
            raise self._cut_off("the server closed it")
        return Response(self._request, self._transfer.response.headers, self._assembler.body())

    def _take(self, chunk: bytes | None) -> None:
        if chunk is None:
            self._waiting, self._ended = self._reader.finish(), True
        else:
            self._waiting = self._reader.feed(chunk)

    def _add(self, deltas: list[TextDelta | ThinkingDelta]) -> None:
        for status, data in self._waiting:
            if data == "[DONE]":
                # DashScope's connection is read to its end, so that it can be used again.
                if self._session.settings.native_url is None:
                    self._ended = True
                    return
                continue
            try:
                event = self._session.checked(data, status, self._header_id)
            except ReplyError:
                if self._ended and data.startswith(("{", "[")):
                    return  # The last event was cut short, which `read` reports if it matters.
                raise
            try:
                self._assembler.add(event, deltas)
            except MALFORMED as error:
                raise malformed_reply(error, self._request_id) from error

    @property
    def _request_id(self) -> str:
        return self._header_id or self._assembler.request_id

    def _cut_off(self, cause: str) -> StreamError:
        return StreamError(
            f"the stream was cut off before the model had finished: {cause}",
            request_id=self._request_id,
            help="ask again; the part that arrived may have been billed",
        )
