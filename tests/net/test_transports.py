"""`Client` and `DashScope` share one HTTP stack, so each case runs through both."""

import asyncio
import gzip
import json
import socket
import threading
import time
from contextlib import contextmanager

import httpx
import pytest

import aitool
from aitool.dashscope import DashScope, NetworkError, ReplyError, StreamError
from aitool.net import flow
from support.fake_dashscope import text_event
from support.fake_fc import KEY_VARIABLES, Server

FAILURES = (aitool.NoReplyError, NetworkError)


def body(text):
    return json.dumps({"output": {"text": text, "finish_reason": "stop"}}).encode()


def hello(_):
    return httpx.Response(200, content=body("hello"), headers={"content-type": "application/json"})


async def async_hello(request):
    await asyncio.sleep(0)
    return hello(request)


def streamed_hello(_):
    packed = gzip.compress(body("hello"))
    pieces = iter([packed[:9], packed[9:]])
    return httpx.Response(200, content=pieces, headers={"content-encoding": "gzip"})


@pytest.fixture(params=["blocking", "asyncio"])
def mode(request):
    return request.param


@pytest.fixture(params=["Client", "DashScope"])
def connect(request, mode):
    """Returns a function that sends a text to a URL, and returns the text of the response."""
    clients = []
    with asyncio.Runner() as runner:

        def make(url, **options):
            if request.param == "Client":
                client = aitool.Client(aitool.BareFunction("f"), aitool.Url(url), **options)
            else:
                client = DashScope("key", base_url=f"{url}/api/v1", max_retries=0, **options)
            clients.append(client)

            def run(name, *arguments):
                if mode == "blocking":
                    return getattr(client, name)(*arguments)
                return runner.run(getattr(client, f"a{name}")(*arguments))

            if request.param == "Client":
                return lambda text="a": run("call", "f", {"text": text}).value["output"]["text"]
            return lambda text="a": run("chat", text).text

        yield make
        for client in clients:
            runner.run(client.aclose())


@contextmanager
def raw_server(*pieces, pause=0.0):
    """Answers the first bytes of each connection with `pieces`, and then closes it."""

    def serve():
        try:
            while True:
                with listener.accept()[0] as connection:
                    connection.recv(65536)
                    for piece in pieces:
                        connection.sendall(piece)
                        time.sleep(pause)
        except OSError:
            return

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


TRANSPORTS = {
    "built-in": lambda: None,
    "real": httpx.HTTPTransport,
    "mock": lambda: httpx.MockTransport(hello),
    "mock stream": lambda: httpx.MockTransport(streamed_hello),
    "async real": httpx.AsyncHTTPTransport,
    "async mock": lambda: httpx.MockTransport(async_hello),
}


@pytest.mark.filterwarnings("ignore:coroutine 'async_hello' was never awaited")
@pytest.mark.parametrize("kind", TRANSPORTS)
def test_any_httpx_transport_works(connect, mode, kind):
    with Server(hello) as server:
        ask = connect(server.url, transport=TRANSPORTS[kind]())
        if mode == "blocking" and kind.startswith("async"):
            with pytest.raises((aitool.AitoolError, TypeError), match="async"):
                ask()
            assert not server.received
        else:
            assert [ask(), ask()] == ["hello", "hello"]
            assert len(server.received) == (0 if "mock" in kind else 2)
            assert len({request.client_port for request in server.received}) <= 1


def test_a_trigger_lookup_uses_the_async_transport_once(tmp_path, monkeypatch):
    for name, value in KEY_VARIABLES.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "s.yaml").write_text(
        "edition: 3.0.0\nname: demo\nresources:\n  web:\n    component: fc3\n    props: "
        "{region: cn-hangzhou, functionName: web, runtime: custom, code: ./code}\n"
    )
    paths = {"/x": {"get": {"operationId": "op"}}}
    document = {"openapi": "3.0.3", "info": {"title": "api", "version": "1"}, "paths": paths}
    (tmp_path / "code").mkdir()
    (tmp_path / "code/toolset.yaml").write_text(json.dumps({"name": "api", "schema": document}))
    seen = []

    async def handler(request):
        seen.append(request.url.path.rpartition("/")[2])
        await asyncio.sleep(0.01)
        trigger = {"triggerType": "http", "httpTrigger": {"urlInternet": "https://a.fcapp.run"}}
        return httpx.Response(200, json={"triggers": [trigger]})

    async def main():
        transport = httpx.MockTransport(handler)
        async with aitool.Client(aitool.load(tmp_path), transport=transport) as client:
            await asyncio.gather(*(client.acall("op") for _ in range(5)))

    asyncio.run(main())
    assert seen == ["triggers", *"xxxxx"]


def test_surplus_bytes_are_not_taken_for_the_next_response(connect):
    def framed(text):
        return b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%b" % (len(body(text)), body(text))

    def answer(request):
        request.connection.sendall(framed(str(len(server.received))) + framed("surplus"))
        return server.hang(request)

    with Server(answer) as server:
        ask = connect(server.url)
        assert [ask(), ask()] == ["1", "2"]


@pytest.mark.parametrize(
    "response",
    [
        b"HTTP/1.1 200 OK\r\n\r\n" + body("hi"),
        b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.0 200 OK\r\n\r\n" + body("hi"),
        b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n"
        % (len(body("hi")), body("hi")),
    ],
)
def test_each_way_to_frame_a_response(connect, response):
    with raw_server(response[:20], response[20:]) as url:
        assert connect(url)() == "hi"


@pytest.mark.parametrize(
    "response", [b"", b"not HTTP\r\n\r\n", b"HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{}"]
)
def test_an_incomplete_response_is_a_failure(connect, response):
    with raw_server(response) as url, pytest.raises(FAILURES, match="may have run"):
        connect(url)()


def test_large_bodies_in_both_directions(connect):
    large = "x" * 5_000_000
    with Server(lambda _: httpx.Response(200, content=body(large))) as server:
        ask = connect(server.url)
        assert ask(large) == ask() == large
        assert large.encode() in server.received[0].body


def test_the_size_limit(connect, monkeypatch):
    monkeypatch.setattr(flow, "MAX_RESPONSE_BYTES", 10)
    with Server(hello) as server, pytest.raises((*FAILURES, ReplyError), match="larger than"):
        connect(server.url)()
    assert len(server.received) == 1


def test_a_silent_server_times_out_and_is_not_asked_again(connect):
    with Server() as server:
        server.answer = server.hang
        with pytest.raises(FAILURES, match=r"timed out after 0\.2 s"):
            connect(server.url, timeout=0.2)()
        assert len(server.received) == 1


def test_a_call_has_an_overall_deadline():
    with (
        raw_server(b"HTTP/1.1 200 OK\r\n\r\n", *[b"x"] * 100, pause=0.02) as url,
        aitool.Client(aitool.BareFunction("f"), aitool.Url(url), timeout=0.2) as client,
        pytest.raises(aitool.NoReplyError, match="timed out"),
    ):
        client.call("f")


def test_a_proxy_from_the_environment_is_used(connect, monkeypatch):
    with Server(hello) as proxy:
        for name, value in {"http_proxy": proxy.url, "no_proxy": "", "NO_PROXY": ""}.items():
            monkeypatch.setenv(name, value)
        assert connect("http://tool.invalid")() == "hello"
        assert proxy.received[0].target.startswith("http://tool.invalid/")


@pytest.mark.parametrize(("end", "cause"), [(b"zz\r\n", "chunk header"), (b"9\r\nda", "closed it")])
def test_events_that_arrive_with_an_error_are_passed_on_first(mode, end, cause):
    chunks = (b"%x\r\n%b\r\n" % (len(event), event) for event in map(text_event, "abc"))
    response = b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n" + b"".join(chunks) + end
    seen = []

    async def read(client):
        async with client:
            async for event in client.astream("hi"):
                seen.append(event.text)

    with (
        raw_server(response) as url,
        DashScope("key", base_url=f"{url}/api/v1", max_retries=0) as client,
        pytest.raises(StreamError, match=cause),
    ):
        if mode == "asyncio":
            asyncio.run(read(client))
        else:
            seen.extend(event.text for event in client.stream("hi"))
    assert seen == ["a", "b", "c"]
