"""MCP calls a second to one HTTP backend, and the gateway under a crowd. All on loopback."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from statistics import median

from harness import AITOOL, medians, report

from support.local_projects import PYTHON, eventually, write_project
from support.paths import write_tree
from support.serving import CROWD_CODE, crowd, serving

CALLS, CLIENTS = 1000, 20
BACKEND = """import sys, uvicorn
async def app(scope, receive, send):
    body = (await receive())["body"]
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})
uvicorn.run(app, port=int(sys.argv[1]), log_level="error", lifespan="off", timeout_keep_alive=600)
"""
# At its fastest: no sessions, no event stream, no log.
PEER = """import json, sys
from fastmcp import FastMCP
FastMCP.from_openapi(json.load(open(sys.argv[2]))).run(
    "http", host="127.0.0.1", port=int(sys.argv[1]), stateless_http=True, json_response=True,
    show_banner=False, log_level="error",
)
"""
STDIO_PEER = """import json, sys
from fastmcp import FastMCP
FastMCP.from_openapi(json.load(open(sys.argv[1]))).run(show_banner=False, log_level="error")
"""


def run(scratch):
    os.environ |= {"FASTMCP_CHECK_FOR_UPDATES": "off", "NO_PROXY": "127.0.0.1"}
    os.environ["AITOOL_CACHE_DIR"] = str(scratch / "cache")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # As installed: with bytecode.
    with _script(BACKEND) as backend:
        for methods in (1, 100):
            root = write_tree(scratch / str(methods), {"toolset.yaml": _api(backend, methods)})
            with serving(root) as ours, _script(PEER, root / "toolset.yaml") as peer:
                for version in ("2026-07-28", "2025-11-25"):
                    times = medians([partial(_load, p, version) for p in (ours.port, peer)], 5)
                    work = f"`serve`, {CALLS:,} MCP calls, methods: {methods}, protocol {version}"
                    rates = " against ".join(f"{CALLS / seconds:.0f}" for seconds in times)
                    report(work, *times, "FastMCP", f"{rates} calls a second")
            _compare_stdio(root, methods)

    text = [{"name": "text", "type": "string"}]
    root = write_project(scratch / "crowd", {"f": PYTHON}, {"f/index.py": CROWD_CODE}, text)
    with serving(root, "--local") as served:
        outcome = crowd(served, calls=10_000, clients=50)
    early, late = outcome.megabytes[2], outcome.megabytes[-1]
    assert outcome.mixed == 0 and outcome.failed <= 1 and late < early * 1.05, outcome
    note = f"0 mixed up, {outcome.failed} failed; {early:.1f} MB early, {late:.1f} MB at the end"
    report("`serve --local`, 10,000 calls, 50 clients, a worker killed", outcome.seconds, note=note)


def _compare_stdio(root, methods):
    ours = [AITOOL, "serve", "--stdio", "-C", root]
    peer = [sys.executable, "-c", STDIO_PEER, root / "toolset.yaml"]
    rounds = [[_over_stdio(command) for command in (ours, peer)] for _ in range(8)][1:]
    for part, work in enumerate(("start to the first result", f"{CALLS:,} calls, one at a time")):
        times = [median(pair[side][part] for pair in rounds) for side in (0, 1)]
        report(f"`serve --stdio`, {work}, methods: {methods}", *times, "FastMCP")


def _over_stdio(command):
    """Seconds to the first result, and for the calls after it."""
    began = time.perf_counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **pipes) as server:

        def send(method, **rest):
            server.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **rest}).encode())
            server.stdin.write(b"\n")
            server.stdin.flush()
            return json.loads(server.stdout.readline()) if "id" in rest else None

        hello = {"protocolVersion": "2025-11-25", "capabilities": {}}
        send("initialize", id=0, params=hello | {"clientInfo": {"name": "bare", "version": "1"}})
        send("notifications/initialized")
        ends = []
        for number in range(CALLS + 1):
            arguments = {"text": "你好", "count": number}
            reply = send("tools/call", id=number + 1, params={"name": "m0", "arguments": arguments})
            assert reply["result"]["structuredContent"] == arguments, reply
            ends.append(time.perf_counter())
        server.kill()
    return ends[0] - began, ends[-1] - ends[0]


def _api(port, methods):
    fields = {"text": {"type": "string"}, "count": {"type": "integer", "minimum": 0}}
    schema = {"type": "object", "properties": fields, "required": ["text"]}
    content = {"application/json": {"schema": schema}}
    operation = {
        "requestBody": {"required": True, "content": content},
        "responses": {"200": {"description": "The same.", "content": content}},
    }
    paths = {f"/m{n}": {"post": {"operationId": f"m{n}"} | operation} for n in range(methods)}
    servers = [{"url": f"http://127.0.0.1:{port}"}]
    info = {"title": "echo", "version": "1"}
    return json.dumps({"openapi": "3.0.3", "info": info, "servers": servers, "paths": paths})


@contextmanager
def _script(source, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([sys.executable, "-c", source, str(port), *arguments]) as process:
        try:
            eventually(is_listening)
            yield port
        finally:
            process.kill()


def _load(port, version):
    """The official client takes longer over a call than either server, so this one is bare."""
    meta = {
        "io.modelcontextprotocol/protocolVersion": version,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    head = (
        f"POST /mcp HTTP/1.1\r\nhost: 127.0.0.1:{port}\r\ncontent-type: application/json\r\n"
        f"accept: application/json, text/event-stream\r\nmcp-protocol-version: {version}\r\n"
        "mcp-method: tools/call\r\nmcp-name: m0\r\ncontent-length: "
    )

    async def client(numbers):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for number in numbers:
            arguments = {"text": "你好", "count": number}
            params = {"name": "m0", "arguments": arguments}
            params |= {"_meta": meta} if version > "2026" else {}
            body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
            writer.write(f"{head}{len(body)}\r\n\r\n{body}".encode())
            headers = await reader.readuntil(b"\r\n\r\n")
            length = int(headers.lower().partition(b"content-length:")[2].split()[0])
            reply = json.loads(await reader.readexactly(length))
            assert reply["result"]["structuredContent"] == arguments, reply
        writer.close()

    async def clients():
        async with asyncio.timeout(120):
            await asyncio.gather(*(client(range(n, CALLS, CLIENTS)) for n in range(CLIENTS)))

    began = time.perf_counter()
    asyncio.run(clients())
    return time.perf_counter() - began
