"""What a server offers and returns: several projects, headers, limits, and changed files."""

import asyncio
import json
import os
import socket
import subprocess
import threading
from contextlib import closing, contextmanager

import httpx
import pytest
from mcp import Client, StdioServerParameters

from support.fake_dashscope import Server, as_json
from support.local_projects import PYTHON, eventually, write_project
from support.paths import write_tree
from support.serving import SERVE, serving, write_api

pytestmark = pytest.mark.slow
CODE = "import json\ndef handler(event, context): return json.loads(event)\n"
TEXT = [{"name": "text", "type": "string"}]
LINK = '<https://a.example/?page=2&access_token=abcdef123456>; rel="next"'
MASKED = {"link": LINK.replace("abcdef123456", "***"), "x-total-count": "61"}


@pytest.fixture(autouse=True)
def direct(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


def get(name, **more):
    reply = {"description": "OK", "content": {"application/json": {"schema": {"type": "array"}}}}
    return {"get": {"operationId": name, "responses": {"200": reply}} | more}


@pytest.fixture
def local(tmp_path):
    return write_project(tmp_path / "code", {"f": PYTHON}, {"f/index.py": CODE}, TEXT)


def test_an_api_beside_local_code_with_headers_titles_and_a_cut(cli, tmp_path, local):
    headers = {"link": LINK, "x-total-count": "61", "set-cookie": "id=1"}
    with closing(Server(lambda _: as_json(list(range(100)), **headers))) as api:
        paths = {"/items": get("items", summary="List items"), "/reset": get("reset")}
        shop = write_api(tmp_path / "shop", api.origin, paths)
        assert cli("invoke", "items", "-C", shop, "--json").json["headers"] == MASKED
        assert cli("invoke", "items", "-C", shop, "--local").code == 2
        words = ("--local", "--method", "f", "--method", "it*", "--max-result", "50")
        with serving(local, "-C", str(shop), *words) as served:
            assert httpx.post(f"{served.url}/f", json={"text": "a"}, timeout=60).is_success
            assert httpx.post(f"{served.url}/reset").status_code == 404
            assert list(httpx.get(f"{served.url}/openapi.json").json()["paths"]) == ["/f", "/items"]
            reply = httpx.post(f"{served.url}/items")
            assert reply.json() == {"headers": MASKED, "result": list(range(100))}
            assert reply.headers["link"] == MASKED["link"] and "set-cookie" not in reply.headers

            async def ask():
                async with Client(f"{served.url}/mcp") as client:
                    return (await client.list_tools()).tools[1], await client.call_tool("items")

            tool, result = asyncio.run(ask())
    assert tool.title == "List items" and tool.annotations.read_only_hint
    assert "[cut: only the first 50 of 390" in result.content[0].text
    assert json.dumps(MASKED) in result.content[1].text and "61" in result.structured_content["cut"]


def test_an_api_inside_a_project_with_code_is_called_at_its_own_server(cli, local):
    with closing(Server(lambda _: as_json([1]))) as api:
        write_api(local / "shop", api.origin, {"/items": get("items")})
        assert cli("invoke", "items", "-C", local, "--local").json == [1]


def test_a_huge_wrong_argument_gets_its_first_error(tmp_path):
    numbers = {"type": "array", "items": {"type": "integer"}}
    paths = {"/a": get("a", parameters=[{"name": "ids", "in": "query", "schema": numbers}])}
    with serving(write_api(tmp_path, "https://a.example", paths)) as served:
        reply = httpx.post(f"{served.url}/a", json={"ids": ["x"] * 500_000}, timeout=60)
    assert reply.status_code == 400 and "`ids[0]`" in reply.text and "`ids[1]`" not in reply.text


def test_a_missing_key_is_named_at_the_start_and_has_a_place_in_the_export(cli, tmp_path):
    shop = write_api(tmp_path, "https://a.example", {"/a": get("a", security=[{"key": []}])})
    document = json.loads((shop / "toolset.yaml").read_text(encoding="utf-8"))
    document["components"] = {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}}
    write_tree(shop, {"toolset.yaml": json.dumps(document)})
    variable = "AITOOL_SECRET_KEY_A_EXAMPLE"
    with serving(shop) as served:
        assert variable in served.log
    assert list(cli("export", "mcp", "-C", shop).json["mcpServers"]["shop"]["env"]) == [variable]
    assert variable in cli("export", "mcp", "-C", shop, "--set", "Authorization=x").err


def test_a_call_with_a_query_string_is_refused(tmp_path):
    limit = {"name": "limit", "in": "query", "schema": {"type": "integer"}}
    with closing(Server(lambda _: as_json([]))) as api:
        shop = write_api(tmp_path, api.origin, {"/a": get("a", parameters=[limit])})
        with serving(shop) as served:
            for route in ("a", "a/text"):
                reply = httpx.post(f"{served.url}/{route}?limit=5", json={}, timeout=60)
                assert (reply.status_code, reply.json()["error"]["type"]) == (400, "bad_arguments")
            assert httpx.get(f"{served.url}/openapi.json?v=2", timeout=60).is_success
        assert not api.seen


@pytest.mark.parametrize("has_code", [True, False])
def test_a_token_in_dotenv_does_not_leave_the_server_open(tmp_path, local, has_code):
    project = local if has_code else write_api(tmp_path / "api", "http://a.test", {"/a": get("a")})
    write_tree(project, {".env": f"AITOOL_SERVE_TOKEN={'a' * 20}"})
    command = [*SERVE, "-C", project, "--port", "0", "--url", "http://127.0.0.1:1"]
    done = subprocess.run(command, capture_output=True, timeout=60)
    assert done.returncode == 2 and b"AITOOL_SERVE_TOKEN is in .env" in done.stderr
    with serving(project, *command[-2:], env={"AITOOL_SERVE_TOKEN": "b" * 20}) as served:
        assert httpx.get(f"{served.url}/openapi.json").status_code == 401


def rename_argument(project):
    path = project / "f/tool-spec.yaml"
    path.write_text(path.read_text(encoding="utf-8").replace('"text"', '"word"'), encoding="utf-8")


def test_a_change_is_picked_up_and_a_broken_file_is_not(local):
    def status(**arguments):
        return httpx.post(f"{served.url}/f", json=arguments, timeout=60).status_code

    async def change_and_listen():
        async with Client(f"{served.url}/mcp") as client, asyncio.timeout(30):
            async with client.listen(tools_list_changed=True) as changes:
                rename_argument(local)
                await anext(aiter(changes))
            return (await client.list_tools()).tools[0].input_schema["properties"]

    good = (local / "s.yaml").read_bytes()
    with serving(local, "--local") as served:
        assert (status(text="a"), status(word="a")) == (200, 400)
        assert list(asyncio.run(change_and_listen())) == ["word"]
        assert '"word"' in httpx.get(f"{served.url}/openapi.json").text
        write_tree(local, {"s.yaml": "resources: ["})
        eventually(lambda: "last good version" in served.log, 30)
        assert (status(text="a"), status(word="a")) == (400, 200)
        write_tree(local, {"s.yaml": good})
        eventually(lambda: served.log.count("reloaded") == 2, 30)
        assert status(word="a") == 200


def test_an_older_client_on_stdio_is_told_of_a_change(local):
    command = [*SERVE, "-C", local, "--local", "--stdio"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as server, closing_after(60, server):

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
            return "id" in message and json.loads(server.stdout.readline())["result"]

        about = {"capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        hello = send(id=1, method="initialize", params={"protocolVersion": "2025-06-18"} | about)
        assert hello["capabilities"]["tools"]["listChanged"]
        send(method="notifications/initialized")
        send(id=2, method="tools/list")
        rename_argument(local)
        assert json.loads(server.stdout.readline())["method"] == "notifications/tools/list_changed"


@contextmanager
def closing_after(seconds, process):
    timer = threading.Timer(seconds, process.kill)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


@pytest.mark.parametrize("over", ["http", "stdio"])
def test_a_cancelled_call_stops_waiting(tmp_path, over):
    def hang_up_is_seen():
        connection, _ = api.accept()
        with connection:
            connection.settimeout(20)
            connection.recv(65536)
            loop.call_soon_threadsafe(call.cancel)
            return connection.recv(1) == b""

    async def run(address):
        nonlocal loop, call
        async with Client(address) as client:
            loop, call = asyncio.get_running_loop(), asyncio.create_task(client.call_tool("a"))
            assert await asyncio.to_thread(hang_up_is_seen)

    loop = call = None
    with socket.create_server(("127.0.0.1", 0)) as api:
        api.settimeout(60)
        shop = write_api(tmp_path, f"http://127.0.0.1:{api.getsockname()[1]}", {"/a": get("a")})
        if over == "stdio":
            arguments = [*SERVE[1:], "--stdio", "-C", str(shop)]
            asyncio.run(
                run(StdioServerParameters(command=SERVE[0], args=arguments, env=os.environ))
            )
        else:
            with serving(shop) as served:
                asyncio.run(run(f"{served.url}/mcp"))
