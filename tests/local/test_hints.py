"""What a local run says about versions, `.env` and a long install."""

import json
import subprocess
import sys

import pytest

import aitool
from support.local_projects import NODE, PYTHON, web, write_project
from support.paths import needs_node
from support.stand_in_fc3 import put_on_path

pytestmark = pytest.mark.slow
OWN = f"{sys.version_info.major}.{sys.version_info.minor}"
ANSWER = "def handler(event, context):\n    return 1\n"
SERVER = (
    "import http.server as h\nh.HTTPServer(('', 9000), h.BaseHTTPRequestHandler).serve_forever()"
)
DOTENV = "WEATHER_KEY=hunter2\nDECLARED=yes\nUNUSED=1\nALIBABA_CLOUD_ACCESS_KEY_ID=hunter2\n"
HINT = "add `WEATHER_KEY: ${env('WEATHER_KEY')}` to the environmentVariables of f in s.yaml"


def log_of(root, *methods):
    log = []
    with aitool.Client(aitool.load(root), aitool.Local(), on_log=log.append) as client:
        for method in methods:
            client.call(method)
    return log


def test_another_python_is_named_once_for_all_functions(tmp_path):
    props = PYTHON | {"runtime": "python3.99"}
    write_project(tmp_path, {"f": props, "g": props}, {"f/index.py": ANSWER, "g/index.py": ANSWER})
    assert log_of(tmp_path, "f", "g", "f") == [
        f"note: this runs on Python {OWN}, but the deployed function has 3.99; "
        "to use that, put python3.99 on PATH"
    ]


def test_the_runtimes_own_python_needs_no_note(tmp_path):
    write_project(tmp_path, {"f": PYTHON | {"runtime": f"python{OWN}"}}, {"f/index.py": ANSWER})
    assert log_of(tmp_path, "f") == []


def test_a_custom_runtime_has_the_version_on_its_path(cli, tmp_path):
    variables = {"PATH": "/var/fc/lang/python3.98/bin:/usr/bin"}
    props = web("python3", "app.py", environmentVariables=variables)
    write_project(tmp_path, {"f": props}, {"f/app.py": SERVER})
    err = cli("invoke", "f", "--local").err
    assert "the deployed function has 3.98" in err
    assert "Node.js" not in err


@needs_node
def test_node_is_compared_by_its_major_version(tmp_path):
    own = subprocess.check_output(["node", "-v"], encoding="utf-8")[1:].split(".")[0]
    functions = {"f": NODE | {"runtime": f"nodejs{own}"}, "g": NODE | {"runtime": "nodejs99"}}
    code = "exports.handler = async () => 1"
    write_project(tmp_path, functions, {"f/index.js": code, "g/index.js": code})
    assert log_of(tmp_path, "f") == []
    assert log_of(tmp_path, "g") == [
        f"note: this runs on Node.js {own}, but the deployed function has 99"
    ]


READ_IN_PYTHON = """\
import os, subprocess, sys
def handler(event, context):
    os.environ["LATE"] = "set"
    names = ["WEATHER_KEY", "WEATHER_KEY", "DECLARED", "ALIBABA_CLOUD_ACCESS_KEY_ID"]
    child = subprocess.check_output([sys.executable, "-c", "import os; print(os.getenv('LATE'))"])
    return [*map(os.getenv, names), child.decode().strip()]
"""
READ_IN_NODE = """\
exports.handler = async () => {
  process.env.LATE = 'set';
  const names = ['WEATHER_KEY', 'WEATHER_KEY', 'DECLARED', 'ALIBABA_CLOUD_ACCESS_KEY_ID'];
  const child = require('child_process').execFileSync(process.execPath, ['-p', 'process.env.LATE']);
  return [...names.map((name) => process.env[name]), String(child).trim()];
};
"""


@pytest.mark.parametrize(
    ("props", "files"),
    [
        (PYTHON, {"f/index.py": READ_IN_PYTHON}),
        pytest.param(NODE, {"f/index.js": READ_IN_NODE}, marks=needs_node),
    ],
)
def test_only_a_variable_that_is_read_and_missing_gets_a_hint(cli, tmp_path, props, files):
    props = props | {"environmentVariables": {"DECLARED": "${env('DECLARED')}"}}
    write_project(tmp_path, {"f": props}, files | {".env": DOTENV})
    outcome = cli("invoke", "f", "--local")
    assert outcome.json == [None, None, "yes", None, "set"]
    assert outcome.err.count("is in .env") == outcome.err.count(HINT) == 1
    assert "hunter2" not in outcome.err


def test_without_a_log_the_error_has_the_hint(tmp_path):
    code = "import os\ndef handler(event, context):\n    return os.environ['WEATHER_KEY']\n"
    write_project(tmp_path, {"f": PYTHON}, {"f/index.py": code, ".env": DOTENV})
    client = aitool.Client(aitool.load(tmp_path), aitool.Local())
    with client, pytest.raises(aitool.FunctionError) as raised:
        client.call("f")
    assert HINT in raised.value.help


@needs_node
def test_a_long_install_reports_progress_and_then_clears_it(tmp_path, monkeypatch):
    monkeypatch.setenv("AITOOL_CACHE_DIR", str(tmp_path / "cache"))
    code = "import time; print('fetching http://me:hunter2@127.0.0.1/a'); time.sleep(2)"
    npm = f'"{sys.executable}" -u -c "{code}"'
    put_on_path(monkeypatch, "npm", npm, npm)
    files = {
        "f/index.js": "exports.handler = async () => 1",
        "f/package.json": json.dumps({"dependencies": {"a": "1"}}),
    }
    states = []
    tool = aitool.load(write_project(tmp_path / "tool", {"f": NODE}, files))
    with aitool.Client(tool, aitool.Local(on_progress=states.append)) as client:
        client.call("f")
    assert " s: fetching http://" in states[-2]
    assert states[-1] == ""
    assert "hunter2" not in "".join(states)
