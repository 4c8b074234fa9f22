"""What the blocking and the asyncio connections must both do."""

import asyncio
import datetime
import gzip
import ipaddress
import socket
import ssl

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import aitool
from aitool.net.transports import tls_context
from support.fake_fc import Server


@pytest.fixture(params=["call", "acall", "uvloop"])
def connect(request, spec1):
    """Gives a function that calls `greet` at a URL, always through the same client."""
    clients = []
    loops = pytest.importorskip("uvloop") if request.param == "uvloop" else asyncio
    with asyncio.Runner(loop_factory=loops.new_event_loop) as runner:

        def make(url, **options):
            clients.append(
                client := aitool.Client(aitool.load(spec1()), aitool.Url(url), **options)
            )
            if request.param == "call":
                return lambda text="a": client.call("greet", {"text": text})
            return lambda text="a": runner.run(client.acall("greet", {"text": text}))

        yield make
        for client in clients:
            runner.run(client.aclose())


@pytest.fixture
def certificate(tmp_path):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(address, False).sign(key, hashes.SHA256())
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    path = tmp_path / "test.pem"
    private = key.private_bytes(pem, form, serialization.NoEncryption())
    path.write_bytes(signed.public_bytes(pem) + private)
    tls_context.cache_clear()
    yield path
    tls_context.cache_clear()


def test_tls_is_verified_and_reused(connect, certificate, monkeypatch):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    with Server(lambda request: httpx.Response(200, content=request.body), context) as server:
        with pytest.raises(aitool.UnreachableError, match="CERTIFICATE_VERIFY_FAILED"):
            connect(f"https://{server.host}")()
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        tls_context.cache_clear()
        call, large = connect(f"https://{server.host}"), "你" * 1_000_000
        assert [call(text).value["text"] for text in ("a", large, "b")] == ["a", large, "b"]
        assert len({request.client_port for request in server.received}) == 1


def test_a_reply_that_ends_in_a_burst_leaves_the_connection_usable(connect, server, monkeypatch):
    monkeypatch.setattr("aitool.net.asyncio_io._MAX_UNREAD_BYTES", 1)
    call = connect(server.url)
    assert (call().status, call().status) == (200, 200)
    assert len({request.client_port for request in server.received}) == 1


def test_a_connection_that_the_server_closed_is_not_used_again(connect, server):
    call = connect(server.url)
    call()
    server.received[0].connection.shutdown(socket.SHUT_RDWR)
    server.answer = lambda _: httpx.Response(200, headers={"connection": "close"})
    assert (call().status, call().status, len(server.received)) == (200, 200, 3)


def test_a_closed_port_and_a_silent_server(connect, server):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(aitool.UnreachableError):
            connect(f"127.0.0.1:{unused.getsockname()[1]}")()
    server.answer = server.hang
    with pytest.raises(aitool.NoReplyError, match=r"timed out after 0\.3 s"):
        connect(server.url, timeout=0.3)()


def test_a_compressed_reply_is_unpacked(connect, server):
    reply = httpx.Response(200, content=gzip.compress(b"[1]"))
    reply.headers["content-encoding"] = "gzip"
    server.answer = lambda _: reply
    assert connect(server.url)().value == [1]


def test_a_proxy_from_the_environment_is_used_but_not_for_loopback(connect, server, monkeypatch):
    with Server() as proxy:
        for name, value in {"http_proxy": proxy.url, "no_proxy": "", "NO_PROXY": ""}.items():
            monkeypatch.setenv(name, value)
        connect(server.url)()
        assert not proxy.received
        call = connect("http://tool.invalid")
        call(), call()
        assert [request.target for request in proxy.received] == ["http://tool.invalid/greet"] * 2


def test_what_follows_a_reply_is_not_taken_for_the_next(connect, server):
    def answer(request):
        head = b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n"
        request.connection.sendall(head % len(request.body) + request.body + head % 1 + b"0")
        return server.hang(request)

    server.answer = answer
    call = connect(server.url)
    assert [call(text).value["text"] for text in "ab"] == ["a", "b"]


@pytest.mark.parametrize("name", ["missing.pem", "s.yaml", "code"])
def test_an_unusable_certificate_file_is_named(connect, server, tmp_path, monkeypatch, name):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / name))
    tls_context.cache_clear()
    with pytest.raises(aitool.AitoolError, match=f"in SSL_CERT_FILE .*{name}") as caught:
        connect(f"https://{server.host}")()
    assert caught.value.exit_code == 2
