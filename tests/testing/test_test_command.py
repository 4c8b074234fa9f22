"""`aitool test`, on functions that really run and on servers on loopback."""

import base64
import json
import re
from xml.etree import ElementTree

import pytest

import aitool
from aitool.testing import load_cases, run_tests
from support.fake_dashscope import Raw, Server, as_json
from support.local_projects import is_gone, web, write_project
from support.paths import write_tree
from support.platforms import needs_sh

pytestmark = pytest.mark.slow

MIXED = """
- {method: echo, arguments: {text: a}, result: {text: a, unit: day}}
- name: wrong <count>
  method: echo
  arguments: {text: "b\\e", count: 2}
  result: {count: 3}
- {method: echo, arguments: {text: c, fail: 没有库存}, error: 没有库存}
- {method: echo, arguments: {txet: d}}
- {prompt: Only for a model., method: echo, arguments: {text: never}}
"""


def statuses(done):
    return [case["status"] for case in done.json["cases"]]


def test_a_failure_shows_its_line_the_difference_and_the_log(cli, sample):
    sample.cases(MIXED)
    done = cli("test")
    assert (done.code, done.err) == (1, "")
    assert re.sub(r"\(\d+\.\d+ s\)|(?<=help: it takes).*", "", done.out) == (
        "tests/cases.yaml:3: failed echo: wrong <count>\n"
        "  result.count: expected 3, got 2\n"
        "  log:\n"
        "    | working on b\\u001b\n"
        "\n"
        "tests/cases.yaml:8: error echo\n"
        "  cannot call `echo`: there is no argument `txet`; did you mean `text`?\n"
        "  help: it takes\n"
        "\n"
        "Methods without a case: other\n"
        "2 passed, 1 failed, 1 could not run, 1 only for eval \n"
    )


def test_json_and_junit(cli, sample):
    sample.cases(MIXED)
    done = cli("test", "--format", "json")
    assert statuses(done) == ["passed", "failed", "passed", "error"]
    mismatch = {"path": ["result", "count"], "expected": "3", "actual": "2"}
    assert done.json["cases"][1]["mismatches"] == [mismatch]
    assert (done.json["ok"], done.json["untested_methods"]) == (False, ["other"])
    root = ElementTree.fromstring(cli("test", "--format", "junit").out.encode())
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["4", "1", "1"]
    names = [case.get("name") for case in root.iter("testcase")]
    assert names == ["echo", "echo: wrong <count>", "echo (2)", "echo (3)"]
    assert "working on b" in root.find(".//failure").text


def test_the_output_schema_is_strict(cli, sample):
    sample.cases("- {method: other, arguments: {text: a}, result: {text: a}}")
    done = cli("test")
    assert done.code == 1 and "declared schema: `count` is missing" in done.out


def test_expected_errors(cli, sample):
    sample.cases("""
    - {method: echo, arguments: {text: a, fail: x}, error: {type: ValueError}}
    - {method: echo, arguments: {text: a, fail: x}, error: true}
    - {method: echo, arguments: {text: a, count: 0}, error: {type: ArgumentError, message: least}}
    - {method: echo, arguments: {text: a, fail: x}, error: echo}
    - {method: echo, arguments: {text: a}, error: true}
    - {method: echo, arguments: {text: a}, error: {type: ArgumentError}}
    - {method: echo, arguments: {text: a, fail: x}, result: {}}
    - {method: echo, arguments: {text: a, count: 0}, error: true}
    """)
    done = cli("test", "--format", "json")
    assert statuses(done) == ["passed"] * 3 + ["failed"] * 4 + ["error"]
    assert "index.py" in done.json["cases"][6]["error"]["trace"]
    assert "type: ArgumentError" in done.json["cases"][7]["error"]["help"]


def test_cases_run_side_by_side_on_warm_instances_with_their_own_logs(sample):
    line = "- {{method: echo, arguments: {{text: '{}', wait: 0.05}}, result: 0}}\n"
    sample.cases("".join(map(line.format, [*range(12), *["pid"] * 12])))
    results = run_tests(aitool.load(sample.root), concurrency=3).results
    assert [r.log for r in results[:12]] == [[f"working on {n}"] for n in range(12)]
    assert len({r.mismatches[0].actual for r in results[12:]}) in (2, 3)


def test_files_and_secrets(cli, sample, monkeypatch):
    write_tree(sample.root, {"tests/a.txt": "内容", ".env": "AITOOL_SET_PIN=from-dot-env\n"})
    (sample.root / "tests/a.png").write_bytes(b"\x89PNG\x00\x01")
    monkeypatch.setenv("AITOOL_SET_API_KEY", "k-0123456789")
    sample.cases("""
    - {method: echo, arguments: {text: a, upload: {$file: a.txt}}, result: {upload: {$file: a.txt}}}
    - {method: echo, arguments: {text: bytes}, result: {$file: a.png}}
    - {method: echo, arguments: {text: {$secret: pin}}, result: {text: {$length: 12}}}
    - {method: echo, arguments: {text: {$secret: pin}}, result: [api_key]}
    - {method: echo, arguments: {text: {$secret: unset}}}
    - {method: echo, arguments: {text: a, upload: {$file: missing.txt}}}
    """)
    done = cli("test", "--format", "json")
    assert statuses(done) == ["passed"] * 3 + ["failed", "error", "error"]
    assert "api_key" in done.json["cases"][3]["mismatches"][0]["actual"]
    assert "k-0123456789" not in done.out and "from-dot-env" not in done.out
    assert done.json["cases"][4]["error"]["help"] == "set AITOOL_SET_UNSET"


def test_a_file_outside_the_project_is_not_sent(cli, sample, tmp_path_factory):
    outside = write_tree(tmp_path_factory.mktemp("other"), {"a.txt": "x"}) / "a.txt"
    sample.cases(f"- {{method: echo, arguments: {{text: a, upload: {{$file: '{outside}'}}}}}}")
    done = cli("test")
    assert done.code == 2 and "outside the project" in done.out


def test_choosing_cases(cli, sample, tmp_path_factory):
    path = sample.cases(MIXED)
    sample.cases("- {name: Smoke, method: echo, arguments: {text: a}}", "more.yml")
    write_tree(sample.root, {"tests/data.yaml": "rows: [1]\n"})
    done = cli("test", "-k", "smoke")
    assert done.code == 0 and done.out.startswith("1 passed")
    assert "tests/data.yaml is not a case file" in done.err
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    assert len(statuses(cli("test", path, "--format", "json", cwd=elsewhere))) == 4
    assert len(statuses(cli("test", sample.root, "--format", "json", cwd=elsewhere))) == 5
    assert len(statuses(cli("test", "--format", "json", cwd=sample.root / "echo"))) == 5


@pytest.mark.parametrize(
    ("cases", "words", "said"),
    [
        (None, (), "no case was found in tests"),
        ("[]", (), "no case was found"),
        (MIXED, ("-k", "nothing"), "no case has `nothing`"),
        (MIXED, ("tests/gone.yaml",), "does not exist"),
        ("- {prompt: Hi, method: echo}", (), "only for `eval`"),
        ("- {method: echo, reslt: 1}", (), "tests/cases.yaml:2:20: unknown key"),
        (MIXED, ("--deployed", "--local"), "cannot be combined"),
    ],
)
def test_nothing_to_run_is_a_failure(cli, sample, cases, words, said):
    if cases:
        sample.cases(cases)
    done = cli("test", *words)
    assert (done.code, done.out) == (2, "") and said in done.err


def test_a_deployed_tool_is_called_only_when_it_is_named(cli, sample, monkeypatch):
    log = base64.b64encode(b"from the cloud").decode()
    headers = {"x_fc_log_result": log, "x_fc_request_id": "1-a", "x_fc_invocation_duration": "1"}
    server = Server(lambda seen: as_json({"text": "old"}, **headers))
    for name in ("ALIBABA_CLOUD_ACCESS_KEY_ID", "ALIBABA_CLOUD_ACCESS_KEY_SECRET"):
        monkeypatch.setenv(name, "dummy-value")
    monkeypatch.setenv("FC_CLIENT_CUSTOM_ENDPOINT", server.origin)
    sample.cases("- {method: echo, arguments: {text: a}, result: {text: a}}")
    assert (cli("test").code, server.seen) == (0, [])
    done = cli("test", "--endpoint", server.origin, "--format", "json")
    server.close()
    assert done.code == 1 and server.seen[0].headers["x-fc-log-type"] == "Tail"
    assert [done.json["cases"][0][key] for key in ("log", "request_id")] == [
        ["from the cloud"],
        "1-a",
    ]


def test_http_errors_and_a_server_that_is_gone(cli, sample):
    def answer(seen):
        lost = seen.body["text"] == "lost"
        return Raw([], hang_up=True) if lost else as_json({"detail": "没有"}, 404)

    server = Server(answer)
    sample.cases("""
    - {method: echo, arguments: {text: a}, error: 404}
    - {method: echo, arguments: {text: a}, error: {message: 没有, body: {detail: 没有}}}
    - {method: echo, arguments: {text: a}, error: 400}
    - {method: echo, arguments: {text: lost}, error: true}
    """)
    done = cli("test", "--url", server.origin, "--format", "json")
    server.close()
    assert (done.code, statuses(done)) == (1, ["passed", "passed", "failed", "error"])
    done = cli("test", "--url", server.origin, "--concurrency", "1")
    assert done.code == 2 and "3 more cases could not run for this reason" in done.out


SERVER = """
import http.server, json
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        print("got", json.loads(body)["text"], flush=True)
        self.send_response(200); self.send_header("content-length", str(len(body)))
        self.end_headers(); self.wfile.write(body)
    def log_message(self, *_): pass
http.server.HTTPServer(("0.0.0.0", 9000), Handler).serve_forever()
"""


@pytest.mark.parametrize(
    "command", [("python3", "app.py"), pytest.param(("sh", "-c", "python3 app.py"), marks=needs_sh)]
)
def test_each_case_of_a_server_has_its_own_log(tmp_path, command):
    cases = [{"method": "site", "arguments": {"text": str(n)}, "result": 0} for n in range(6)]
    files = {"site/app.py": SERVER, "tests/a.yaml": json.dumps({"cases": cases})}
    write_project(tmp_path, {"site": web(*command)}, files, [{"name": "text", "type": "string"}])
    report = run_tests(load_cases(aitool.load(tmp_path)))
    assert [result.log[-1] for result in report.results] == [f"got {n}" for n in range(6)]


def test_a_function_stops_after_its_last_case(sample):
    line = "- {{method: {}, arguments: {{text: pid}}, result: {{pid: 0}}}}\n"
    sample.cases("".join(map(line.format, ["echo", "other", "echo", "other", "other"])))
    pids, running = [], []

    def look(result):
        pids.append(int(result.mismatches[0].actual))
        running.append(not is_gone(pids[0]))

    run_tests(aitool.load(sample.root), concurrency=1, on_result=look)
    assert running == [True, True, False, False, False]
    assert pids[0] == pids[2] and pids[1] == pids[3] == pids[4]


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("def broken(:", "SyntaxError"),
        ("import no_such_module", "ModuleNotFoundError"),
        ("import os\ndef handler(event, context): os._exit(3)", "ProcessExited"),
    ],
)
def test_any_error_is_not_a_broken_function(cli, sample, code, kind):
    write_tree(sample.root, {"echo/index.py": code})
    sample.cases(f"""
    - {{method: echo, arguments: {{text: a}}, error: true}}
    - {{method: echo, arguments: {{text: a}}, error: {{type: {kind}}}}}
    """)
    done = cli("test", "--format", "json")
    assert statuses(done) == ["failed", "passed"]
    assert f"error: {{type: {kind}}}" in done.json["cases"][0]["problems"][0]


def reply(field):
    schema = {"type": "object", "required": [field]}
    return {"description": "", "content": {"application/json": {"schema": schema}}}


@pytest.mark.parametrize(
    ("status", "body", "expectation", "passes"),
    [
        *((status, {}, "error: true", False) for status in (302, 401, 404, 502)),
        *((status, {}, "error: true", True) for status in (400, 405, 500)),
        (202, {"job": 1}, "", True),
        (202, {"url": 1}, "", False),
        (200, {"job": 1}, "", False),
        (204, None, "", False),
        (205, None, "", True),
    ],
)
def test_a_response_is_judged_by_its_own_status(cli, tmp_path, status, body, expectation, passes):
    responses = {"200": reply("url"), "202": reply("job"), "205": {}, "405": {}}
    api = {
        "openapi": "3.0.1",
        "info": {"title": "a", "version": "1"},
        "paths": {"/a": {"post": {"operationId": "a", "responses": responses}}},
    }
    cases = f"cases: [{{method: a, arguments: {{}}, {expectation}}}]"
    write_tree(tmp_path, {"toolset.yaml": json.dumps(api), "tests/a.yaml": cases})
    server = Server(lambda seen: Raw([], status) if body is None else as_json(body, status))
    done = cli("test", "--url", server.origin, "--format", "json")
    server.close()
    assert statuses(done) == ["passed" if passes else "failed"]


def test_a_file_does_not_fit_a_schema_with_fields(cli, sample):
    file = {"result": "aGk=", "encoding": "base64", "type": "image/png"}
    write_tree(sample.root, {"other/index.py": f"def handler(event, context): return {file}"})
    sample.cases("- {method: other, arguments: {text: a}}")
    done = cli("test")
    assert done.code == 1 and "declared schema: it is a file" in done.out


def test_cases_in_subfolders_are_run_and_checked(cli, sample):
    sample.cases("- {method: echo, arguments: {text: a}}")
    sample.cases("- {method: echo, arguments: {text: a}, result: 1}", "files/data.yaml")
    inner = sample.cases("- {method: eco, arguments: {text: a}}", "orders/a.yaml")
    assert statuses(cli("test", "--format", "json")) == ["passed", "error"]
    for path in (sample.root, inner):
        assert "case-unknown-method" in cli("validate", path).out


def test_a_pin_also_fills_the_body_field_of_its_name(cli, tmp_path):
    owner = {"name": "owner", "in": "path", "required": True, "schema": {"type": "string"}}
    schema = {"required": ["owner"], "properties": {"owner": {"type": "string"}}}
    body = {"required": True, "content": {"application/json": {"schema": schema}}}
    post = {"operationId": "a", "parameters": [owner], "requestBody": body, "responses": {}}
    api = {"openapi": "3.0.1", "info": {"title": "a"}, "paths": {"/{owner}": {"post": post}}}
    files = {"tests/a.yaml": "cases: [{method: a}]", ".aitool.yaml": "offer: {set: {owner: bot}}"}
    write_tree(tmp_path, files | {"toolset.yaml": json.dumps(api)})
    server = Server(lambda seen: as_json({}))
    done = cli("test", "--url", server.origin)
    server.close()
    assert (done.code, [seen.body for seen in server.seen]) == (0, [{"owner": "bot"}])
    assert "case-arguments" not in cli("validate").out
