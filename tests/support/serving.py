"""`aitool serve` as a process of its own, and a crowd of clients for it."""

import http.client
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from support.paths import ROOT, write_tree
from support.platforms import IS_WINDOWS
from support.stopping import INTERRUPTIBLE, send

SERVE = [sys.executable, "-m", "aitool", "serve"]
_PEERS = ROOT / ".peers/node_modules"
needs_typescript_client = pytest.mark.skipif(
    not (shutil.which("node") and (_PEERS / "@modelcontextprotocol/sdk").is_dir()),
    reason="needs the npm package @modelcontextprotocol/sdk in .peers",
)


@dataclass
class Served:
    process: subprocess.Popen
    log_file: Path
    port: int = 0

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def log(self):
        return self.log_file.read_text(encoding="utf-8", errors="replace")


@contextmanager
def serving(root, *options, env=None):
    # On Windows, a process that is still ending may hold the log.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        with Path(folder, "log").open("wb") as log:
            command = [*SERVE, "-C", str(root), "--port", "0", *options]
            variables = os.environ | (env or {})
            process = subprocess.Popen(command, stderr=log, env=variables, **INTERRUPTIBLE)
        served, deadline = Served(process, Path(folder, "log")), time.monotonic() + 120
        try:
            while not (match := re.search(r":(\d+) until", served.log)):
                assert process.poll() is None and time.monotonic() < deadline, served.log
                time.sleep(0.02)
            served.port = int(match[1])
            yield served
        finally:
            try:
                if process.poll() is None:
                    send(process, "SIGINT" if IS_WINDOWS else "SIGTERM")
                process.wait(30)
            finally:
                process.kill()


class TypeScriptClient:
    """The official client. It has listed the tools, so it checks each result."""

    def __init__(self, process):
        self._process = process
        self.tools = {tool["name"]: tool for tool in self._ask(None)["tools"]}

    def call(self, name, arguments):
        return self._ask({"name": name, "arguments": arguments})

    def _ask(self, request):
        print(json.dumps(request), file=self._process.stdin, flush=True)
        answer = json.loads(self._process.stdout.readline())
        assert "thrown" not in answer, (request, answer)
        return answer


@contextmanager
def typescript_client(served):
    command = ["node", Path(__file__).with_name("mcp_client.cjs"), f"{served.url}/mcp"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, env=os.environ | {"NODE_PATH": str(_PEERS)}, **pipes) as process:
        try:
            yield TypeScriptClient(process)
        finally:
            process.kill()


def write_api(root, origin, paths):
    """Write a project that only describes the API at `origin`."""
    info = {"title": "shop", "version": "1"}
    document = {"openapi": "3.0.3", "info": info, "servers": [{"url": origin}], "paths": paths}
    return write_tree(root, {"toolset.yaml": json.dumps(document)})


CROWD_CODE = """import json, os
def handler(event, context):
    return {"text": json.loads(event)["text"], "pid": os.getpid()}
"""


@dataclass
class CrowdOutcome:
    right: int = 0
    mixed: int = 0
    failed: int = 0
    seconds: float = 0
    megabytes: tuple = ()
    """Of the server, after each tenth of the calls."""


def crowd(served, calls, clients, seconds=300):
    """Calls `f`, which runs CROWD_CODE, and kills one of its workers halfway."""
    server, deadline = psutil.Process(served.process.pid), time.monotonic() + seconds
    verdicts, memory = [], {}

    def client(first):
        with closing(http.client.HTTPConnection("127.0.0.1", served.port, timeout=60)) as line:
            for number in range(first, calls, clients):
                assert time.monotonic() < deadline
                text = f"第{number}"
                line.request("POST", "/f", json.dumps({"text": text}).encode())
                reply = line.getresponse()
                result = json.load(reply).get("result")
                if reply.status != 200:
                    verdicts.append("failed")
                    continue
                verdicts.append("right" if result["text"] == text else "mixed")
                if (tenth := len(verdicts) * 10 // calls) not in memory:
                    memory[tenth] = server.memory_info().rss / 2**20
                if tenth >= 5 and victims.setdefault("one", number) == number:
                    workers = {child.pid: child for child in server.children(recursive=True)}
                    workers[result["pid"]].kill()

    victims, began = {}, time.monotonic()
    with ThreadPoolExecutor(clients) as threads:
        list(threads.map(client, range(clients)))
    assert victims
    counts = map(verdicts.count, ("right", "mixed", "failed"))
    return CrowdOutcome(*counts, time.monotonic() - began, tuple(memory.values()))
