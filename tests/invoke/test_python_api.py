import asyncio
import re
import subprocess
import sys
import threading

import httpx
import pytest

import aitool
from aitool.net import flow
from support.fake_fc import DROP, refusal
from support.paths import ROOT


@pytest.fixture
def client(spec1, fc):
    fc.add("demo-greet")
    target = aitool.Deployed(endpoint=fc.url)
    with aitool.Client(aitool.load(spec1()), target, concurrency=5) as made:
        yield made


def run(client, work):
    async def main():
        async with client:
            return await work()

    return asyncio.run(main())


def test_import_loads_no_feature_and_every_name_resolves():
    code = (
        "import sys, aitool; print(*(m for m in sys.modules if m.startswith(('aitool', 'httpx'))))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert sorted(loaded.split()) == ["aitool", "aitool.lazy"]
    assert all(getattr(aitool, name) for name in aitool.__all__)


def test_many_acalls_share_a_bounded_number_of_connections(client, fc):
    fc.faults.append(lambda _: refusal(429, "ResourceThrottled", "slow down"))
    texts = list(map(str, range(100)))
    results = run(
        client, lambda: asyncio.gather(*(client.acall("greet", {"text": t}) for t in texts))
    )
    assert [result.value["text"] for result in results] == texts
    assert len({request.client_port for request in fc.received}) <= 5
    assert fc.functions["demo-greet"].runs == 100


def test_acall_fails_as_call_does(client, fc):
    fc.faults += [lambda _: DROP] * 2
    with pytest.raises(aitool.NoReplyError):
        client.call("greet", {"text": "a"})
    with pytest.raises(aitool.NoReplyError):
        run(client, lambda: client.acall("greet", {"text": "a"}))
    assert len(fc.received) == 2


def test_a_cancelled_call_frees_its_turn_and_is_not_repeated(client, fc):
    arrived = threading.Semaphore(0)
    fc.faults += [lambda request: arrived.release() or fc.hang(request)] * 5

    async def work():
        for _ in range(5):
            call = asyncio.create_task(client.acall("greet", {"text": "a"}))
            assert await asyncio.to_thread(arrived.acquire, timeout=60)
            call.cancel()
        return await client.acall("greet", {"text": "b"})

    assert run(client, work).value["text"] == "b"
    assert len(fc.received) == 6


def test_tasks_with_asyncio(client):
    async def work():
        task = await client.astart("greet", {"text": "a"})
        return await client.atask("greet", task.id, wait=True)

    assert run(client, work).value["text"] == "a"


@pytest.mark.parametrize(
    "arguments",
    [
        ["text"],
        b"{}",
        {"text": object()},
        {"text": "a", 1: 2},
        {"text": "a", "meta": {"n": float("nan")}},
        {"text": "a", "meta": {"n": {1, 2}}},
        {"text": "a", "ratio": float("inf")},
    ],
)
def test_what_json_cannot_carry_is_an_argument_error(client, fc, arguments):
    with pytest.raises(aitool.ArgumentError):
        client.call("greet", arguments)
    assert not fc.received


def test_a_closed_client_sends_nothing(client, fc):
    client.close()
    with pytest.raises(aitool.AitoolError, match="closed"):
        client.call("greet", {"text": "a"})
    assert not fc.received


def test_a_reply_has_a_size_limit(client, monkeypatch):
    monkeypatch.setattr(flow, "MAX_RESPONSE_BYTES", 10)
    with pytest.raises(aitool.NoReplyError, match="larger than"):
        client.call("greet", {"text": "a"})


@pytest.mark.parametrize(
    ("content_type", "body", "value"),
    [
        ("application/problem+json", b"\xef\xbb\xbf[1]", [1]),
        ("application/json", b"{oops", "{oops"),
        ("text/plain", b"12", "12"),
        ("text/html; charset=GBK", "你".encode("gbk"), "你"),
        ("image/png", b"12", b"12"),
        ("application/octet-stream", b"\xff", b"\xff"),
    ],
)
def test_a_replys_value_follows_its_media_type(api, content_type, body, value):
    reply = httpx.Response(200, content=body, headers={"content-type": content_type})
    tool = aitool.load(api({"/x": {"get": {"operationId": "op"}}}))
    mock = httpx.MockTransport(lambda _: reply)
    result = aitool.Client(tool, aitool.Url("localhost"), transport=mock).call("op")
    assert (result.value, result.body) == (value, body)


@pytest.mark.parametrize(
    ("given", "path"),
    [
        ("", "/greet"),
        ("/tools/", "/tools/greet"),
        ("/invoke", "/invoke"),
        ("/mcp", "/greet"),
        ("/tools/openapi.json", "/tools/greet"),
    ],
)
def test_where_url_posts_an_event(invoke, spec1, server, monkeypatch, given, path):
    spec1()
    monkeypatch.setenv("AITOOL_TOKEN", "hunter2")
    wrapped = {"x-aitool-wrapped": "result"}
    server.answer = lambda _: httpx.Response(200, json={"result": ["你"]}, headers=wrapped)
    assert invoke("greet", "text=a", "--url", server.host + given).json == ["你"]
    (request,) = server.received
    assert (request.target, request.headers["authorization"]) == (path, "Bearer hunter2")


@pytest.mark.parametrize(("value", "content"), [("你\r\n", "你\r\n".encode()), ("12", b'"12"')])
def test_text_comes_out_of_the_gateways_wrapper_unchanged(spec1, value, content):
    reply = httpx.Response(200, json={"result": value}, headers={"x-aitool-wrapped": "result"})
    mock = httpx.MockTransport(lambda _: reply)
    client = aitool.Client(aitool.load(spec1()), aitool.Url("localhost"), transport=mock)
    result = client.call("greet", {"text": "a"})
    assert (result.value, result.body) == (value, content)


def test_a_json_string_reaches_a_pipe_unchanged(invoke, spec1, server):
    spec1()
    server.answer = lambda _: httpx.Response(200, json="a\r\nb\x1b[0m")
    assert invoke("greet", "text=a", "--url", server.url).out == "a\r\nb\x1b[0m\n"


@pytest.mark.parametrize("target", ["local", aitool.Local])
def test_what_is_no_target_is_refused(spec1, target):
    with pytest.raises(aitool.AitoolError, match="is not a target"):
        aitool.Client(aitool.load(spec1()), target)


@pytest.mark.parametrize("url", ["", "ftp://a", "http://", "http://a:99999", "http://me:hunter2@a"])
def test_an_unusable_url_is_refused(invoke, spec1, url):
    spec1()
    outcome = invoke("greet", "text=a", "--url", url, "--dry-run")
    assert (outcome.code, outcome.err[:12]) == (2, "error: --url")


def test_the_examples_of_the_manual_run(cli, capfd):
    cli("init", "my-tool", "--spec", 1)
    page = (ROOT / "docs/python-api.md").read_text(encoding="utf-8")
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, {})
    assert capfd.readouterr().out.splitlines()[1:] == [
        "{'text': '你好'}",
        "[{'text': 'a'}, {'text': 'b'}, {'text': 'c'}]",
        "{'text': 'a'}",
        "cannot call `echo`: `text` must be a string, not 1",
        "{'text': 'c'}",
    ]
