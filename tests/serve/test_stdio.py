"""`serve --stdio` with clients that read late, or not at all."""

import codecs
import json
import subprocess
from contextlib import suppress

import httpx
import pytest

from support.fake_fc import Server
from support.local_projects import eventually
from support.serving import SERVE, write_api

pytestmark = pytest.mark.slow

ABOUT = {"capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
BODY = {"content": {"application/json": {"schema": {"properties": {"text": {"type": "string"}}}}}}
PATHS = {"/echo": {"post": {"operationId": "echo", "requestBody": BODY}}}


@pytest.fixture
def backend():
    with Server(lambda request: httpx.Response(200, json=json.loads(request.body))) as server:
        yield server


@pytest.fixture
def server(backend, tmp_path):
    command = [*SERVE, "--stdio", "-C", write_api(tmp_path, backend.url, PATHS)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as process:
        process.stdin.write(codecs.BOM_UTF8)  # As a .NET client does.
        send(process, id=0, method="initialize", params={"protocolVersion": "2025-06-18"} | ABOUT)
        assert "result" in json.loads(process.stdout.readline())
        send(process, method="notifications/initialized")
        yield process
        process.kill()
        with suppress(OSError):  # A line may still be in the buffer.
            process.stdin.close()


def send(server, **message):
    line = json.dumps({"jsonrpc": "2.0"} | message, ensure_ascii=False)
    server.stdin.write(f"{line}\r\n".encode())
    server.stdin.flush()


def test_calls_run_while_the_client_does_not_read(server, backend):
    texts = {number: f"你好\u2028{number}" * 5000 for number in range(1, 41)}
    for number, text in texts.items():
        params = {"name": "echo", "arguments": {"text": text}}
        send(server, id=number, method="tools/call", params=params)
    eventually(lambda: len(backend.received) == len(texts), 60)
    replies = (json.loads(server.stdout.readline()) for _ in texts)
    assert {r["id"]: r["result"]["structuredContent"]["text"] for r in replies} == texts
    assert server.communicate(timeout=60) == (b"", b"")
    assert server.returncode == 0


def test_arguments_that_are_not_utf_8_are_refused(server, backend):
    params = {"name": "echo", "arguments": {"text": "张三"}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    server.stdin.write(json.dumps(call, ensure_ascii=False).encode("gbk") + b"\n")
    server.stdin.flush()
    assert "error" in json.loads(server.stdout.readline()) and not backend.received


def test_a_closed_output_ends_the_server_without_a_traceback(server):
    server.stdout.close()

    def has_ended():
        with suppress(OSError):
            send(server, id=1, method="ping")
        return server.poll() is not None

    eventually(has_ended, 60)
    assert (server.returncode, server.stderr.read()) == (141, b"")
