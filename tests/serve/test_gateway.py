import asyncio
import base64
import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
from openapi_spec_validator import validate

from aitool.invoke.local.pool import MOST_INSTANCES
from support.fake_fc import KEY_VARIABLES, FakeFc
from support.local_projects import PYTHON, eventually, is_gone, write_project
from support.serving import CROWD_CODE, crowd, serving
from support.stopping import send

pytestmark = pytest.mark.slow

TEXT = [{"name": "text", "type": "string"}]


@pytest.fixture
def web(servers):
    with httpx.Client(base_url=servers[1].url, trust_env=False, timeout=60) as client:
        yield client


def test_a_declared_object_comes_as_it_is_and_all_else_wrapped(web, servers):
    fixed = {"text": "你好", "key": "***"}  # The function got it, and quotes it back.
    assert web.post("/typed", json={"text": "你好"}).json() == fixed | {"size": 2}
    assert web.post("/plain", json={"text": "你好"}).json() == {"result": fixed | {"size": 3}}
    assert json.loads(web.post("/typed/text", json={"text": "a"}).json()["result"])["text"] == "a"
    binary = web.post("/plain", json={"text": "bytes"}).json()
    assert (base64.b64decode(binary["result"]), binary["encoding"]) == (b"\xff\0", "base64")
    assert web.post("/typed", json={"text": "half"}).json() == {"text": "\ufffd"}
    listed = web.post(f"{servers[2].url}/get_item", json={"id": 7})
    assert listed.json() == {"result": ["/items/7", None]}


def test_invoke_reads_the_gateway_as_it_reads_the_function(cli, projects, servers):
    outcome = cli("invoke", "plain", "text=half", "--url", servers[1].url, cwd=projects[1])
    assert (outcome.code, outcome.json) == (0, {"text": "\ufffd"}), outcome.err


def test_bytes_come_through_the_gateway_intact(cli, projects, servers, tmp_path):
    words = ("plain", "text=bytes", "--url", servers[1].url, "-o", tmp_path / "reply")
    assert cli("invoke", *words, cwd=projects[1]).code == 0
    assert (tmp_path / "reply").read_bytes() == b"\xff\0"


@pytest.mark.parametrize("spec", [1, 2])
def test_the_document_is_valid_and_shows_no_setting(web, servers, spec):
    response = web.get(f"{servers[spec].url}/openapi.json")
    validate(response.json())
    assert response.json()["servers"] == [{"url": servers[spec].url}]
    assert len(response.json()["paths"]) == 2
    assert '"key"' not in response.text and '"size"' not in response.text


def test_an_independent_openapi_client_calls_through_it(web, servers, monkeypatch):
    monkeypatch.setenv("FASTMCP_CHECK_FOR_UPDATES", "off")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    from fastmcp import Client, FastMCP

    async def call():
        async with Client(FastMCP.from_openapi(web.get("/openapi.json").json())) as client:
            return await client.call_tool("typed", {"text": "你好"})

    assert asyncio.run(call()).structured_content["text"] == "你好"


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("/typed", b"", 400, "`text` is missing"),
        ("/typed", b'{"text": [5]}', 400, "text"),
        ("/typed", b'{"text": "refuse"}', 400, "BadArguments: try another"),
        ("/typed", b'{"text": "a", "key": "mine"}', 400, "is a setting"),
        ("/typed", b'{"text": "a", "size": 9}', 400, "is a setting"),
        ("/typed", b"[1]", 400, "JSON object"),
        ("/typed", b'{"text": NaN}', 400, "not JSON"),
        ("/typed", '{"text": "你好"}'.encode("gbk"), 400, "UTF-8"),
        ("/typed", b"[" * 100_000, 400, "not JSON"),
        ("/typd", b"{}", 404, "did you mean `typed`"),
        ("/typed", b'{"text": "raise"}', 502, "ValueError: no good, ***"),
        ("/typed", b'{"text": "exit"}', 502, "exited with code 9"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_failure_says_why(web, path, body, status, words):
    response = web.post(path, content=body)
    assert response.status_code == status
    assert words in response.json()["error"]["message"]
    assert web.post("/typed", content=b'\xef\xbb\xbf{"text": "next"}').json()["text"] == "next"


def test_the_trace_goes_to_the_operator_alone(web, servers):
    assert "index.py" not in web.post("/plain", json={"text": "raise"}).text
    assert "index.py" in servers[1].log and "printed raise" in servers[1].log
    assert "hush-hush" not in servers[1].log


def test_a_method_takes_only_post(web):
    response = web.get("/typed")
    assert (response.status_code, response.headers["allow"]) == (405, "POST")


@pytest.mark.parametrize("path", ["/typed", "/mcp"])
@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_over_the_limit_is_refused(web, path, chunked):
    body = b" " * (2**20 + 1)
    assert web.post(path, content=iter([body]) if chunked else body).status_code == 413


def test_a_method_that_hangs_holds_up_no_other(web, servers, tmp_path):
    waiting = {"text": f"wait:{tmp_path / 'go'}"}
    with ThreadPoolExecutor(70) as threads:
        try:
            calls = [threads.submit(web.post, "/plain", json=waiting) for _ in range(70)]
            eventually(lambda: servers[1].log.count(waiting["text"]) == MOST_INSTANCES)
            assert web.post("/typed", json={"text": "quick"}).json()["text"] == "quick"
        finally:
            (tmp_path / "go").touch()
    assert {call.result().status_code for call in calls} == {200}


def test_a_crowd_a_killed_worker_a_reload_and_a_clean_end(tmp_path):
    root = write_project(tmp_path, {"f": PYTHON}, {"f/index.py": CROWD_CODE}, TEXT)
    with serving(root, "--local") as served:
        outcome = crowd(served, calls=600, clients=20)
        assert outcome.mixed == 0 and outcome.right >= 599
        (root / "f/index.py").write_bytes(b"handler = lambda e, c: 'new'")
        assert httpx.post(f"{served.url}/f", trust_env=False, timeout=60).json() == {
            "result": "new"
        }
        children = [p.pid for p in psutil.Process(served.process.pid).children(recursive=True)]
        send(served.process, "SIGINT")
        served.process.wait(60)
        assert "Traceback" not in served.log
    eventually(lambda: all(map(is_gone, children)))


def test_a_deployed_tool_is_called_with_signed_requests(projects):
    with FakeFc() as fc:
        fc.add("typed")
        with serving(projects[1], "--endpoint", fc.url, env=KEY_VARIABLES) as served:
            client = httpx.Client(base_url=served.url, trust_env=False, timeout=60)
            with client:
                assert client.post("/typed", json={"text": "你"}).json() == {
                    "text": "你",
                    "size": 1,
                }
                absent = client.post("/plain", json={"text": "a"}).json()["error"]
    assert absent["type"] == "not_called" and "FunctionNotFound" in absent["message"]
