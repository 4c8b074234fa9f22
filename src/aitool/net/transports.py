"""httpx transports that hold one HTTP/1.1 connection each, and the pool that lends them out.

httpx's own transports treat surplus bytes after a response as the start of the next response,
and their shared pool is slow under load. They are still used for requests through a proxy.
"""

import os
import select
import socket
import ssl
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any, cast
from urllib.request import getproxies, proxy_bypass

import h11
import httpx

from aitool.errors import AitoolError
from aitool.net.flow import T
from aitool.net.urls import is_loopback

_PACKET_BYTES = 64 * 1024
_MAX_HEADER_BYTES = 100 * 1024
_IDLE_SECONDS = 4.0
"""Many servers close a connection after 5 idle seconds, and a call sent just then is lost."""


class TransportPool:
    """Lends one transport to each request in flight. Safe to share between threads."""

    def __init__(self, direct: Callable[[], Any], proxied: Callable[..., Any]) -> None:
        self._direct = direct
        self._proxied = proxied
        self._idle: dict[tuple[str, bytes], list[Any]] = defaultdict(list)

    def take(self, url: httpx.URL) -> Any:
        with suppress(IndexError):
            return self._idle[url.scheme, url.netloc].pop()
        if (proxy := _proxy_for(url)) is None:
            return self._direct()
        limits = httpx.Limits(keepalive_expiry=_IDLE_SECONDS)
        return self._proxied(verify=tls_context(url.scheme == "https"), proxy=proxy, limits=limits)

    def give_back(self, url: httpx.URL, transport: Any) -> None:
        self._idle[url.scheme, url.netloc].append(transport)

    def drain(self) -> Iterator[Any]:
        """Remove the idle transports, for the caller to close."""
        for idle in list(self._idle.values()):
            with suppress(IndexError):
                while True:
                    yield idle.pop()


class Http11:
    """The protocol state of one connection, without any I/O."""

    def __init__(self) -> None:
        self.parser = h11.Connection(h11.CLIENT, _MAX_HEADER_BYTES)
        self._expiry = 0.0
        self._error: httpx.RemoteProtocolError | None = None

    def packets(self, request: httpx.Request) -> Iterator[bytes]:
        """Encode a request. A small one is a single packet, and so a single system call."""
        encode, target = self.parser.send, request.url.raw_path
        data = encode(
            h11.Request(method=request.method, target=target, headers=request.headers.raw)
        )
        for chunk in cast(httpx.SyncByteStream, request.stream):
            for start in range(0, len(chunk), _PACKET_BYTES):
                if len(data) >= _PACKET_BYTES:
                    yield data
                    data = b""
                data += encode(h11.Data(chunk[start : start + _PACKET_BYTES]))
        yield data + encode(h11.EndOfMessage())

    def head(self) -> h11.Response | None:
        """Return the head of the response. None means that more input is needed."""
        try:
            while isinstance(event := self.parser.next_event(), h11.InformationalResponse):
                pass
        except h11.RemoteProtocolError as error:
            raise self._translate(error) from None
        return event if isinstance(event, h11.Response) else None

    def body(self) -> bytes | None:
        """Return the body bytes that have arrived: None if there are none yet, empty at the end."""
        pieces = []
        if self.parser.their_state is h11.SEND_BODY:
            try:
                while isinstance(event := self.parser.next_event(), h11.Data):
                    pieces.append(event.data)
            except h11.RemoteProtocolError as error:
                self._error = self._translate(error)
        if data := b"".join(pieces):  # What came before an error is passed on first.
            return data
        if self._error:
            raise self._error
        return None if self.parser.their_state is h11.SEND_BODY else b""

    def finish(self) -> bool:
        """End an exchange, and return whether the connection can stay open."""
        if self.parser.our_state is not h11.DONE or self.parser.their_state is not h11.DONE:
            return False
        self.parser.start_next_cycle()
        self._expiry = time.monotonic() + _IDLE_SECONDS
        return True

    def is_reusable(self, sock: Any) -> bool:
        """Whether the idle connection is recent, still open, and has received no surplus bytes."""
        if time.monotonic() > self._expiry or any(self.parser.trailing_data):
            return False
        if not hasattr(select, "poll"):
            return not select.select([sock], [], [], 0)[0]
        poller = select.poll()
        poller.register(sock, select.POLLIN)
        return not poller.poll(0)

    def _translate(self, error: h11.RemoteProtocolError) -> httpx.RemoteProtocolError:
        is_closed = self.parser.trailing_data[1]
        cause = "the server closed it before the response was complete" if is_closed else error
        return httpx.RemoteProtocolError(str(cause))


class SocketTransport(httpx.BaseTransport):
    """A blocking connection to one origin, for one request at a time."""

    def __init__(self) -> None:
        self._socket: socket.socket | None = None
        self._http = Http11()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        timeouts = request.extensions["timeout"]
        if not (self._socket and self._http.is_reusable(self._socket)):
            self.close()
            self._socket, self._http = _connect(request.url, timeouts["connect"]), Http11()
        try:
            if self._socket.gettimeout() != timeouts["read"]:
                self._socket.settimeout(timeouts["read"])
            # A server that rejects a body stops reading it, and its response says why.
            with suppress(ConnectionError, ssl.SSLError):
                for packet in self._http.packets(request):
                    self._socket.sendall(packet)
            head = self._receive(self._http.head)
        except BaseException as error:
            self.close()
            raise as_httpx_error(error) from None
        headers = head.headers.raw_items()
        return httpx.Response(head.status_code, headers=headers, stream=_SyncBody(self))

    def read(self) -> bytes:
        return self._receive(self._http.body)

    def _receive(self, parse: Callable[[], T | None]) -> T:
        try:
            while (parsed := parse()) is None:
                assert self._socket
                self._http.parser.receive_data(self._socket.recv(_PACKET_BYTES))
        except OSError as error:
            raise as_httpx_error(error) from None
        return parsed

    def finish(self) -> None:
        if not self._http.finish():
            self.close()

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None


class _SyncBody(httpx.SyncByteStream):
    def __init__(self, transport: SocketTransport) -> None:
        self._transport = transport

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._transport.read, b"")

    def close(self) -> None:
        self._transport.finish()


def address_of(url: httpx.URL) -> tuple[str, int]:
    return url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)


def as_httpx_error(error: BaseException) -> BaseException:
    """Translate an error that occurred on an open connection."""
    if isinstance(error, h11.LocalProtocolError):
        return httpx.LocalProtocolError(str(error))
    if isinstance(error, TimeoutError):
        return httpx.ReadTimeout(str(error))
    return httpx.ReadError(str(error)) if isinstance(error, OSError) else error


@cache
def tls_context(with_certificates: bool) -> ssl.SSLContext:
    """Return the shared TLS settings. Certificates load slowly, so plain HTTP gets none."""
    if not with_certificates:
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        file = os.environ.get("SSL_CERT_FILE")
        place = f" in SSL_CERT_FILE ({file})" if file else ""
        raise AitoolError(
            f"cannot load the trusted certificates{place}: {error.strerror or error}",
            help="nothing was sent; set SSL_CERT_FILE to a file in PEM format, or unset it",
        ) from None


def _connect(url: httpx.URL, timeout: float) -> socket.socket:
    address = address_of(url)
    context = tls_context(True) if url.scheme == "https" else None
    try:
        sock = socket.create_connection(address, timeout)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        if context:
            return context.wrap_socket(sock, server_hostname=address[0])
    except (OSError, UnicodeError) as error:
        raise httpx.ConnectError(str(error)) from None
    return sock


def _proxy_for(url: httpx.URL) -> httpx.Proxy | None:
    """Return the proxy that the environment or the system sets for `url`."""
    proxies = {} if is_loopback(url.host) else getproxies()
    address = proxies.get(url.scheme) or proxies.get("all")
    if not address or proxy_bypass(url.netloc.decode()):
        return None
    try:
        return httpx.Proxy(address if "://" in address else f"http://{address}")
    except (ValueError, httpx.InvalidURL):
        raise AitoolError(
            "the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not a valid URL",
            help="write it as http://host:port or socks5://host:port",
        ) from None
