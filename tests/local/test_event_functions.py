import base64
import json
import os
import zipfile

import pytest

from aitool.errors import AitoolError
from support.local_projects import NODE, PYTHON
from support.paths import needs_node
from support.platforms import needs_links

ECHO = "def handler(event, context):\n    return event\n"


def test_any_bytes_arrive_and_return_unchanged(run):
    running = run(PYTHON, {"f/index.py": ECHO})
    for payload in (b"", "你好".encode(), bytes(range(256)) * 20_000):
        assert running.invoke(payload).content == payload


def test_python_gets_a_context_and_its_prints_stay_out_of_the_result(run):
    code = """import logging, os, sys
def handler(event, context):
    print("一")
    os.system("echo two")
    logging.getLogger().info("three")
    sys.stderr.write("four")
    return [context.request_id, context.function.name, context.region, context.function.timeout]
"""
    running = run(PYTHON, {"f/index.py": code})
    response = running.invoke()
    assert response.json() == [response.headers["x-fc-request-id"], "f", "cn-hangzhou", 60]
    assert running.log == ["一", "two", "[INFO] three", "four"]


@needs_node
@pytest.mark.parametrize(
    ("file", "code"),
    [
        ("index.js", "exports.handler = async (e) => { LOG; return e; }"),
        ("index.js", "exports.handler = (e, c, done) => { LOG; return setImmediate(done, 0, e); }"),
        ("index.js", "exports.handler = async (e, c, done) => { LOG; done(null, e); }"),
        ("index.mjs", "await 1; export const handler = async (e) => { LOG; return e; }"),
        ("index.js", "export function handler(e, c) { c.logger.info('hi'); return e; }"),
    ],
)
def test_every_style_of_node_handler(run, file, code):
    files = {f"f/{file}": code.replace("LOG", "console.log('hi')")}
    if code.startswith("export "):
        files["f/package.json"] = '{"type": "module"}'
    running = run(NODE, files)
    payload = bytes(range(256)) * 2000
    assert running.invoke(payload).content == payload
    assert running.log == ["hi"]


@pytest.mark.parametrize(
    ("code", "kind", "place"),
    [
        ("def handler(e, c):\n    raise ValueError('坏')\n", "ValueError", "line 2"),
        ("def handler(e, c:\n", "SyntaxError", "line 1"),
        ("\n\nimport httpx\n", "ModuleNotFoundError", "line 3"),  # aitool's own, not the function's
    ],
)
def test_a_python_failure_points_into_the_project(run, code, kind, place):
    running = run(PYTHON, {"f/index.py": code})
    response = running.invoke()
    assert response.status_code == 200
    assert response.headers["x-fc-error-type"] == "UnhandledInvocationError"
    assert response.json()["errorType"] == kind
    assert f'{running.root / "f" / "index.py"}", {place}' in response.json()["stackTrace"][0]


def test_the_cause_of_a_python_failure_is_in_its_trace(run):
    code = "def handler(e, c):\n    try: {}['k']\n    except KeyError as x: raise OSError from x\n"
    trace = run(PYTHON, {"f/index.py": code}).invoke().json()["stackTrace"]
    assert "KeyError: 'k'" in trace


@needs_node
@pytest.mark.parametrize(
    ("body", "header"),
    [
        ("throw new RangeError('bad')", "Unhandled"),
        ("setTimeout(() => { throw new RangeError('bad'); })", "Unhandled"),
        ("Promise.reject(new RangeError('bad'))", "Unhandled"),
        ("done(new RangeError('bad'))", "Handled"),
    ],
)
def test_a_node_failure_points_into_the_project(run, body, header):
    code = f"exports.handler = (e, c, done) => {{ if (e.length) return done(null, e);\n{body}; }}"
    running = run(NODE, {"f/index.js": code})
    response = running.invoke()
    assert response.headers["x-fc-error-type"] == f"{header}InvocationError"
    assert (response.json()["errorType"], response.json()["errorMessage"]) == ("RangeError", "bad")
    assert f"{running.root / 'f' / 'index.js'}:2" in "".join(response.json()["stackTrace"])
    assert running.invoke(b"next").text == "next"


@needs_node
@pytest.mark.parametrize("file", ["index.js", "index.mjs"])
def test_a_node_syntax_error_has_its_line(run, file):
    running = run(NODE, {f"f/{file}": "\nconst handler = (;"})
    assert running.invoke().json()["stackTrace"][0] == f"{running.root / 'f' / file}:2"


def test_a_trigger_wraps_the_request_and_reads_the_reply(run):
    code = """import json
def handler(event, context):
    return {"statusCode": 201, "headers": {"X-Made": "yes"}, "body": event.decode()}
"""
    running = run(PYTHON, {"f/index.py": code})
    headers = {"x-api-key": "k", "x-fc-region": "forged"}
    response = running.send("PUT", "/a%20b?n=1&n=2", json={"t": "你"}, headers=headers)
    event = response.json()
    assert (response.status_code, response.headers["x-made"]) == (201, "yes")
    assert (event["rawPath"], event["queryParameters"]) == ("/a%20b", {"n": "1,2"})
    assert event["requestContext"]["http"]["method"] == "PUT"
    assert event["headers"]["X-Api-Key"] == "k" and "X-Fc-Region" not in event["headers"]
    assert json.loads(event["body"]) == {"t": "你"}
    binary = running.send("POST", content=b"\xff").json()
    assert binary["isBase64Encoded"] and base64.b64decode(binary["body"]) == b"\xff"


@pytest.mark.parametrize(
    "reply", ['"x"', '200, "headers": 5', '200, "body": "a", "isBase64Encoded": True']
)
def test_a_malformed_trigger_reply_is_a_failure(run, reply):
    running = run(PYTHON, {"f/index.py": f'handler = lambda e, c: {{"statusCode": {reply}}}'})
    response = running.send()
    assert (response.status_code, response.json()["errorType"]) == (502, "BadResponse")


def test_the_function_sees_its_own_variables_and_none_of_the_callers_secrets(run, monkeypatch):
    monkeypatch.setenv("ALIBABA_CLOUD_ACCESS_KEY_SECRET", "caller-secret")
    monkeypatch.setenv("HTTPS_PROXY", "http://me:caller-secret@127.0.0.1:1")
    monkeypatch.setenv("GIVEN", "on purpose")
    variables = {
        "A": "${env('GIVEN')}",
        "N": 5,
        "DATA": "/code/data",
        "ID": "${config('AccountID')}",
    }
    code = """import os
handler = lambda e, c: [dict(os.environ), os.listdir(), os.listdir(os.environ["DATA"])]
"""
    files = {
        "f/index.py": code,
        "f/.fcignore": ".env",
        "f/.env": "K=v",
        "f/data/x": "",
        "f/.npmrc": "",
    }
    running = run(PYTHON | {"environmentVariables": variables}, files | {".env": "B=caller-secret"})
    response = running.invoke()
    seen, names, data = response.json()
    assert "caller-secret" not in response.text and "GIVEN" not in seen
    assert (seen["A"], seen["N"], seen["FC_FUNCTION_NAME"], data) == ("on purpose", "5", "f", ["x"])
    assert seen["HOME"] != os.environ["HOME"]
    assert not {".env", ".npmrc"} & set(names)
    assert "ID" not in seen and "ID is not set" in running.log[0]


def test_nothing_is_written_into_the_project(run):
    code = "import shared\ndef handler(e, c):\n    open('made', 'w').close()\n    return 'done'\n"
    running = run(PYTHON, {"f/index.py": code, "common-util/shared.py": ""})
    before = set(running.root.rglob("*"))
    assert running.invoke().text == "done"
    assert set(running.root.rglob("*")) == before


@pytest.mark.parametrize(
    ("props", "files"),
    [
        (PYTHON, {
            "f/index.py": "import util\nhandler = lambda e, c: util.age",
            "f/util.py": "age = 'stale'",
            "common-util/util.py": "age = 'fresh'",
            "common-util/index.py": "raise SystemExit",
        }),
        pytest.param(NODE, {
            "f/index.js": "exports.handler = async () => require('util2') + require('own')",
            "f/node_modules/util2.js": "module.exports = 'stale'",
            "f/node_modules/own/index.js": "module.exports = 'sh'",
            "common-util/util2.js": "module.exports = 'fre'",
        }, marks=needs_node),
        pytest.param(NODE, {
            "f/index.mjs": "import age from 'kit'; export const handler = async () => age",
            "common-util/kit/index.js": "module.exports = 'fresh'",
        }, marks=needs_node),
    ],
)  # fmt: skip
def test_shared_code_replaces_an_old_copy_made_by_an_action(run, props, files):
    actions = {"pre-deploy": [{"run": "./copy.sh common-util"}]}
    assert run(props, files, actions=actions).invoke().text == "fresh"


def test_the_initializer_runs_once(run):
    code = "runs = []\nsetup = lambda context: runs.append(1)\nhandler = lambda e, c: runs\n"
    hook = {"instanceLifecycleConfig": {"initializer": {"handler": "index.setup", "timeout": 60}}}
    running = run(PYTHON | hook, {"f/index.py": code})
    assert [running.invoke().json() for _ in range(2)] == [[1], [1]]


def test_code_as_one_file_as_a_zip_and_with_the_handler_in_a_folder(run):
    assert run(PYTHON | {"code": "./f/index.py"}, {"f/index.py": ECHO}).invoke(b"1").text == "1"
    nested = run(PYTHON | {"handler": "app/main.handler"}, {"f/app/main.py": "\ufeff" + ECHO})
    assert nested.invoke(b"2").text == "2"
    zipped = run(PYTHON | {"code": "./code.zip"}, {})
    with zipfile.ZipFile(zipped.root / "code.zip", "w") as archive:
        archive.writestr("index.py", ECHO)
    assert zipped.invoke(b"3").text == "3"


@needs_links
def test_links_are_followed_but_not_in_circles(run):
    code = "from lib import value\nhandler = lambda e, c: value.V"
    running = run(PYTHON, {"f/index.py": code, "elsewhere/value.py": "V = 'linked'"})
    links = {"f/lib": "elsewhere", "f/up": ".", "elsewhere/back": "f", "f/self": "f/self"}
    for link, target in links.items():
        (running.root / link).symlink_to(running.root / target)
    assert running.invoke().text == "linked"


@pytest.mark.parametrize(
    ("props", "message"),
    [
        ({"runtime": "java11"}, "java11, which cannot run locally"),
        ({"runtime": "python2.7"}, "python2.7, which cannot run locally"),
        ({"runtime": "custom-container"}, "custom-container, which cannot run locally"),
        ({"code": "./absent"}, "absent, which does not exist"),
        ({"code": {"ossBucketName": "b", "ossObjectName": "o"}}, "not a folder on this machine"),
        ({"handler": "handler"}, "FILE.FUNCTION"),
    ],
)
def test_what_cannot_run_says_why(run, props, message):
    with pytest.raises(AitoolError, match=message):
        run(PYTHON | props, {"f/index.py": ECHO}).invoke()
