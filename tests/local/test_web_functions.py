import os
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import aitool
from aitool.errors import AitoolError
from aitool.invoke.local import LocalRuntime
from support.local_projects import web
from support.paths import needs_node
from support.platforms import needs_port_owners

PYTHON_SERVER = """import json, os, sys, time
from http.server import *
class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        if body == "crash": os._exit(3)
        self.send_response(404 if body == "fail" else 200)
        if body == "fail": self.send_header("x-fc-status", "404")
        self.end_headers()
        while body == "trickle":
            self.wfile.write(b" ")
            time.sleep(0.05)
        self.wfile.write(json.dumps({
            "path": self.path, "body": body, "headers": dict(self.headers), "pid": os.getpid(),
            "address": self.server.socket.getsockname(), "args": sys.argv[1:],
        }).encode())
ThreadingHTTPServer(("0.0.0.0", PORT), Handler).serve_forever()
"""
NODE_SERVER = """const server = require('http').createServer((request, response) =>
  response.end(JSON.stringify({path: request.url, address: Object.values(server.address())})));
server.listen(PORT);
"""
needs_shell = pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")


@pytest.fixture
def taken_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        yield holder.getsockname()[1]


def python_server(run, **props):
    source = PYTHON_SERVER.replace("PORT", "int(os.environ['FC_SERVER_PORT'])")
    return run(web("python3", "app.py", **props), {"f/app.py": source})


@pytest.mark.parametrize(
    "command",
    [
        ("python3", "app.py"),
        ("/var/fc/lang/python3.10/bin/python3", "-u", "/code/app.py"),
        pytest.param(("/var/fc/lang/nodejs20/bin/node", "/code/app.js"), marks=needs_node),
        pytest.param(("npm", "run", "start"), marks=needs_node),
        pytest.param(("bash", "-c", "cd /code && exec python3 /code/app.py"), marks=needs_shell),
        ("python3", "-I", "app.py"),
        pytest.param(("sh", "-c", "export PYTHONPATH=/code; python3 app.py"), marks=needs_shell),
        *(
            pytest.param(("sh", "-c", f"{setting} node app.js"), marks=[needs_shell, needs_node])
            for setting in ("export NODE_OPTIONS='--no-warnings';", "cd . && NODE_OPTIONS=")
        ),
        pytest.param(("bash", "bootstrap"), marks=needs_shell),
        pytest.param(("./bootstrap",), marks=needs_shell),
        pytest.param((), marks=needs_shell),
    ],
    ids=" ".join,
)
def test_a_hard_coded_port_moves_to_a_free_one_on_loopback(run, taken_port, command):
    files = {
        "f/app.py": PYTHON_SERVER.replace("PORT", str(taken_port)),
        "f/app.js": NODE_SERVER.replace("PORT", str(taken_port)),
        "f/sitecustomize.py": "",
        "f/package.json": '{"scripts": {"start": "node app.js"}}',
        "f/bootstrap": "#!/bin/bash\n/var/fc/lang/python3.10/bin/python3 /code/app.py\n",
    }
    seen = run(web(*command, port=taken_port), files).send("POST", "/a%2Fb?c=%E4%BD%A0").json()
    assert seen["path"] == "/a%2Fb?c=%E4%BD%A0"
    assert seen["address"][0] == "127.0.0.1" and taken_port not in seen["address"]


@needs_port_owners
@pytest.mark.slow
def test_a_server_that_cannot_be_moved_runs_alone_on_its_declared_port(run):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
    source = PYTHON_SERVER.replace("PORT", str(port)).replace("0.0.0.0", "127.0.0.1")
    running = run(web("python3", "-S", "app.py", port=port), {"f/app.py": source})
    with ThreadPoolExecutor(4) as threads:
        replies = list(threads.map(lambda _: running.send("POST").json(), range(4)))
    assert {(r["pid"], r["address"][1]) for r in replies} == {(replies[0]["pid"], port)}
    assert sum("other machines may be able to call it" in line for line in running.log) == 1


def test_invoke_function_arrives_as_fc_sends_it(run):
    running = python_server(run)
    seen = running.invoke(b"payload").json()
    assert (seen["path"], seen["body"]) == ("/invoke", "payload")
    assert seen["headers"]["content-type"] == "application/octet-stream"
    assert seen["headers"]["x-fc-control-path"] == "/invoke"
    failed = running.invoke(b"fail")
    assert failed.status_code == 200 and failed.headers["x-fc-error-type"]
    assert running.send("POST", content=b"fail").status_code == 404


def test_a_crash_is_reported_and_the_next_call_gets_a_new_server(run):
    running = python_server(run)
    response = running.send("POST", content=b"crash")
    assert response.status_code == 502 and response.headers["x-fc-error-type"]
    assert running.send("POST").status_code == 200


@pytest.mark.slow
def test_a_reply_that_trickles_still_times_out(run):
    response = python_server(run, timeout=1).send("POST", content=b"trickle")
    assert response.json()["errorType"] == "FunctionTimeout"


def test_the_health_check_decides_when_it_is_ready(run):
    source = """import os
from http.server import *
checks = []
class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        checks.append(self.path)
        self.send_response(200 if len(checks) >= 3 else 503)
        self.end_headers()
        self.wfile.write(" ".join(checks).encode())
HTTPServer(("127.0.0.1", int(os.environ["FC_SERVER_PORT"])), Handler).serve_forever()
"""
    props = web("python3", "app.py")
    props["customRuntimeConfig"]["healthCheckConfig"] = {"httpGetUrl": "/ready"}
    running = run(props, {"f/app.py": source})
    assert running.send().text == "/ready /ready /ready /"
    assert "listen on 0.0.0.0" in running.log[0]


def test_a_server_that_ends_early_shows_its_trace(run):
    running = run(web("python3", "app.py", layers=["a"]), {"f/app.py": "import from_a_layer"})
    with pytest.raises(AitoolError, match="exited with code 1 before it was ready") as caught:
        running.send()
    assert f"f{os.sep}app.py" in "".join(running.log) and "layers" in caught.value.help
    unlogged = LocalRuntime(aitool.load(running.root))
    with closing(unlogged), pytest.raises(AitoolError, match="from_a_layer"):
        unlogged.invoke(running.function, b"")


@pytest.mark.slow
@needs_port_owners
def test_a_server_on_another_port_is_named(run, monkeypatch):
    monkeypatch.setattr("aitool.invoke.local.web_worker._WRONG_PORT_SECONDS", 0)
    source = PYTHON_SERVER.replace('"0.0.0.0", PORT', '"127.0.0.1", 0')
    with pytest.raises(AitoolError, match=r"listens on port \d+, but FC expects 9000"):
        run(web("python3", "app.py"), {"f/app.py": source}).send()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (("no-such-program",), "`no-such-program`, which was not found"),
        (("python3", "${config('AccountID')}"), "command of f cannot be resolved"),
        ((), "bootstrap"),
    ],
)
def test_a_command_that_cannot_run_says_why(run, command, message):
    with pytest.raises(AitoolError, match=message):
        run(web(*command), {}).send()


@needs_shell
@pytest.mark.parametrize("cache", ["cache", "my 缓存"])
@pytest.mark.parametrize("command", [(), ("bash", "-ec")], ids=["bootstrap", "bash"])
@pytest.mark.slow
def test_code_is_mapped_however_a_shell_quotes_it(run, monkeypatch, tmp_path, cache, command):
    monkeypatch.setenv("AITOOL_CACHE_DIR", str(tmp_path / cache))
    script = """# It's quoted.\ncd /\nexec python3 /code/app.py '/code/a b' "/code/c d" /code"""
    files = {"f/app.py": PYTHON_SERVER.replace("PORT", "9000"), "f/bootstrap": script}
    running = run(web(*command, script) if command else web(), files)
    single, double, code = running.send("POST").json()["args"]
    assert code.startswith(os.path.realpath(tmp_path / cache))
    assert (single, double) == (f"{code}/a b", f"{code}/c d")


def test_a_header_name_that_http_forbids_is_refused(run):
    with pytest.raises(aitool.ProjectError, match="characters that HTTP does not allow"):
        python_server(run).send("POST", headers={"x-名".encode(): b"a"})
