"""`invoke --local --debug` and `--debug-port`, with the protocols that editors use."""

import json
import os
import socket
import subprocess
import sys

import psutil
import pytest

import aitool
from support.debug_clients import read_with_debugpy, read_with_inspector
from support.local_projects import NODE, PYTHON, eventually, is_gone, web, write_project
from support.paths import needs_node
from support.platforms import IS_WINDOWS, IS_WINE
from support.stopping import INTERRUPTIBLE, send

pytestmark = pytest.mark.slow
HANDLER = """\
import time

def handler(event, context):
    count = 20
    print("unfinished line", end="")
    try:
        breakpoint()
    except BaseException:
        print("went on after quit")
    time.sleep(count / 10 - 2)
    return {"count": count}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


@pytest.fixture
def start(tmp_path):
    """Start `aitool invoke`, and return it and its processes once it waits for a debugger."""
    started = []

    def run(folder, *words):
        command = [sys.executable, "-m", "aitool", "invoke", *map(str, words), "--local"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | INTERRUPTIBLE
        started.append(process := subprocess.Popen(command, cwd=folder, encoding="utf-8", **pipes))
        seen = ""
        while "waiting for" not in seen and "-> " not in seen:
            seen += (line := process.stderr.readline())
            if not line and "could not be installed" in seen:
                pytest.skip("needs a package registry")
            assert line, seen
        return process, psutil.Process(process.pid).children(recursive=True)

    yield run
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def paused(tmp_path):
    return write_project(tmp_path, {"f": PYTHON | {"timeout": 1}}, {"f/index.py": HANDLER})


def test_pdb_reads_and_changes_a_variable_and_the_timeout_waits(cli, paused):
    outcome = cli("invoke", "f", "--local", "--debug", stdin="p count + 1\n!count = 33\nc\n")
    assert (outcome.code, outcome.json) == (0, {"count": 33})
    assert f"> {os.path.normcase(paused / 'f' / 'index.py')}(" in outcome.err  # As pdb writes it.
    assert "\n21\n" in outcome.err
    assert (paused / "f/index.py").read_text(encoding="utf-8") == HANDLER


@pytest.mark.parametrize("typed", ["q\n", "exit\n", ""])
def test_quitting_stops_the_function(cli, paused, typed):
    outcome = cli("invoke", "f", "--local", "--debug", stdin=typed)
    assert (outcome.code, outcome.out) == (1, "")
    assert "f was stopped in the debugger" in outcome.err
    assert "went on" not in outcome.err


@pytest.mark.parametrize("props", [PYTHON, web("python3", "index.py")])
def test_pdb_works_while_the_code_is_still_loading(cli, tmp_path, props):
    code = "word = 'early'\nimport pdb; pdb.set_trace()\nprint('went', 'on')\n"
    write_project(tmp_path, {"f": props}, {"f/index.py": code})
    outcome = cli("invoke", "f", "--local", "--debug", stdin="p word.upper()\nq\n")
    assert outcome.code == 1
    assert "f was stopped in the debugger" in outcome.err
    assert "'EARLY'" in outcome.err
    assert "went on" not in outcome.err


@pytest.mark.parametrize("editor", [False, True])
def test_ctrl_c_leaves_no_process(start, paused, editor):
    options = ("--debug-port", free_port()) if editor else ("--debug",)
    process, children = start(paused, "f", *options)
    send(process, "SIGINT")
    if IS_WINDOWS:  # There a read from a pipe goes on until Ctrl-C has ended the writer too.
        process.stdin.close()
    assert process.wait(30) == 130
    assert children
    eventually(lambda: all(is_gone(child.pid) for child in children))


def test_a_program_can_answer_pdb(paused):
    commands, log = iter(["p count", "c"]), []
    target = aitool.Local(debug_prompt=lambda prompt: log.append(prompt) or next(commands))
    with aitool.Client(aitool.load(paused), target, on_log=log.append) as client:
        assert client.call("f").value == {"count": 20}
    assert log[-3:] == ["(Pdb) ", "20", "(Pdb) "]


@pytest.mark.parametrize("runtime", ["python", pytest.param("nodejs", marks=needs_node)])
@pytest.mark.parametrize("spec", [1, 2])
def test_an_editor_stops_in_the_projects_own_file(cli, start, tmp_path, spec, runtime):
    folder = tmp_path / "我的 tool"
    assert cli("init", folder, "--name", "demo", "--spec", spec, "--runtime", runtime).code == 0
    suffix = ".py" if runtime == "python" else ".js"
    file = folder / ("src/echo/index" if spec == 1 else "src/code/methods/echo")
    file = file.with_suffix(suffix)
    lines = file.read_text(encoding="utf-8").splitlines()
    line = next(n for n, text in enumerate(lines, 1) if "return {" in text)
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    port = free_port()
    process, children = start(folder, "echo", "text=hi", "--debug-port", port)
    if not IS_WINE:  # There psutil finds no sockets for these processes.
        sockets = [s for child in children for s in child.net_connections() if s.status == "LISTEN"]
        assert {s.laddr.ip for s in sockets} == {"127.0.0.1"}
    read = read_with_debugpy if runtime == "python" else read_with_inspector
    name = "text" if runtime == "python" else "arguments[0].text"
    assert read(port, file, line, name) == (str(file), "HI")
    assert json.loads(process.communicate(timeout=60)[0]) == {"text": "hi"}
    eventually(lambda: all(is_gone(child.pid) for child in children))
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


SERVER = """\
import http.server

class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        word = "main"
        self.send_response(200)
        self.end_headers()

http.server.HTTPServer(("0.0.0.0", 9000), Handler).serve_forever()
"""
MODULE = "export async function handler() {\n  const word = 'main';\n  return word;\n}\n"
NPM = {
    "f/package.json": '{"scripts": {"start": "node app.js"}}',
    "f/app.js": "const word = 'main';\nrequire('http').createServer((_, reply) => {\n"
    "  reply.end(word);\n}).listen(9000);\n",
}


@pytest.mark.parametrize(
    ("props", "files", "line"),
    [
        (web("python3", "app.py"), {"f/app.py": SERVER}, 6),
        pytest.param(NODE, {"f/index.mjs": MODULE}, 3, marks=needs_node),
        pytest.param(web("npm", "start"), NPM, 3, marks=needs_node),
    ],
)
def test_a_main_script_a_module_and_npm_start(start, tmp_path, props, files, line):
    file, port = write_project(tmp_path, {"f": props}, files) / list(files)[-1], free_port()
    process, _ = start(tmp_path, "f", "--debug-port", port)
    read = read_with_debugpy if file.suffix == ".py" else read_with_inspector
    assert read(port, file, line, "word") == (str(file), "MAIN")
    assert process.wait(60) == 0


@needs_node
def test_linked_packages_are_not_changed_and_a_busy_port_is_named(cli, tmp_path):
    files = {"f/index.mjs": MODULE, "f/node_modules/own/index.js": "1"}
    write_project(tmp_path, {"f": NODE}, files)
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        outcome = cli("invoke", "f", "--local", "--debug-port", port)
    assert outcome.code == 2
    assert f"cannot listen on port {port}" in outcome.err
    assert (tmp_path / "f/node_modules/own/index.js").read_text(encoding="utf-8") == "1"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--debug"], "--debug needs --local"),
        (["--debug-port", "5678"], "--debug-port needs --local"),
        (["--local", "--debug", "--batch", "-"], "--debug cannot be used with --batch"),
        (["--local", "--debug", "--timeout", "5"], "--debug cannot be used with --timeout"),
    ],
)
def test_options_that_do_not_go_with_debugging(cli, words, message):
    outcome = cli("invoke", "f", *words)
    assert outcome.code == 2
    assert message in outcome.err
