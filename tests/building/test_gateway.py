"""`deploy --gateway` through the real `s`. The fake account runs the code that was uploaded."""

import asyncio
import json
import os
import re
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest

import aitool
from aitool.agent.choice import Choice
from aitool.build.gateway import package
from aitool.build.gateway.role import least_policy
from aitool.export.gateway import gateway_document
from aitool.serve.manifest import MANIFEST_FILE, Manifest, read_manifest
from support.fake_account import MAIN
from support.fake_runtime import FakeRuntime, role_headers
from support.paths import write_tree
from support.platforms import is_private
from support.scaffolds import edit, scaffold, skip_without_registry, snapshot
from support.serving import write_api

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("offline")]
ROLE = f"acs:ram::{MAIN}:role/tools"
WITH_ROLE = ("--gateway", "--role", ROLE)
API_SECRET = "sk-${x}-<%=1+1%>-4f9a7c"
SECRET_VARIABLE = "AITOOL_SECRET_KEY_127_0_0_1"


@pytest.fixture
def python312(tmp_path, monkeypatch):
    if not (found := package.find_compiler(tmp_path, print)):
        pytest.skip("needs Python 3.12")
    monkeypatch.setattr(FakeRuntime, "python", (found, "-S"))


@pytest.fixture
def api(tmp_path, monkeypatch):
    """An imported API with a key. Its server answers with the request's path and key."""

    class Echo(BaseHTTPRequestHandler):
        def do_GET(self):
            data = json.dumps({"path": self.path, "has_key": self.headers["x-key"] == API_SECRET})
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(data.encode())

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Echo)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    owner = {"name": "owner", "in": "path", "required": True}
    owner["schema"] = {"type": "string", "example": "bot"}
    common = {"parameters": [owner], "responses": {"200": {"description": "Done."}}}
    verbs = {
        verb: {"operationId": name, "summary": f"{name} of an owner."} | common
        for verb, name in (("get", "listRepos"), ("delete", "deleteRepos"))
    }
    root = write_api(
        tmp_path / "shop", f"http://127.0.0.1:{server.server_port}", {"/{owner}": verbs}
    )
    document = json.loads((root / "toolset.yaml").read_text(encoding="utf-8"))
    scheme = {"type": "apiKey", "in": "header", "name": "x-key"}
    document |= {"security": [{"key": []}], "components": {"securitySchemes": {"key": scheme}}}
    monkeypatch.setenv(SECRET_VARIABLE, API_SECRET)
    yield write_tree(root, {"toolset.yaml": json.dumps(document), ".env": "OTHER=from-dotenv"})
    server.shutdown()
    server.server_close()


class Caller:
    def __init__(self, cli, folder, *options):
        gateway = cli("info", "--json", "--show-token", *options, cwd=folder).json["gateway"]
        self.url, self.token, self.state = gateway["url"], gateway["token"], gateway["state"]
        self.headers = {"authorization": f"Bearer {self.token}"}

    def post(self, method, arguments, **headers):
        url, headers = f"{self.url}/{method}", self.headers | headers
        return httpx.post(url, json=arguments, headers=headers, trust_env=False, timeout=60)

    def document(self, **headers):
        url, headers = f"{self.url}/openapi.json", self.headers | headers
        return httpx.get(url, headers=headers, trust_env=False, timeout=60).json()

    def over_mcp(self, method, arguments):
        import httpx2
        from mcp import Client
        from mcp.client.streamable_http import streamable_http_client

        async def call():
            async with httpx2.AsyncClient(headers=self.headers, trust_env=False) as http:
                link = streamable_http_client(f"{self.url}/mcp", http_client=http)
                async with Client(link) as client:
                    return (await client.call_tool(method, arguments)).structured_content

        return asyncio.run(call())


def deploy(cli, folder, *options):
    outcome = cli("deploy", *options, cwd=folder)
    assert outcome.code == 0, outcome.err
    return outcome


def test_the_life_of_a_gateway(cli, demo, fc3, cloud):
    refused = cli("deploy", "--gateway", cwd=demo)
    assert (refused.code, cloud.names()) == (2, [])
    assert f'"acs:fc:cn-hangzhou:{MAIN}:functions/demo-echo"' in refused.err
    assert f"--role acs:ram::{MAIN}:role/demo-gateway" in refused.err

    first = deploy(cli, demo, *WITH_ROLE, "--json")
    caller = Caller(cli, demo)
    assert first.json["gateway"]["url"] == caller.url and f"{caller.url}/mcp" in first.err
    assert caller.state == "current" and cloud.invocations == []
    assert caller.token not in first.out + first.err + cli("info", "--json", cwd=demo).out
    assert cli("info", "--show-token", cwd=demo).out == f"{caller.token}\n"
    holders = [
        name for name, data in snapshot(demo, ()).items() if caller.token.encode() in (data or b"")
    ]
    assert holders == [".aitool/gateway-tokens.json"]
    assert is_private(demo / holders[0])
    assert "dummy" not in cloud.get("demo-gateway")["environmentVariables"].values()
    assert caller.over_mcp("echo", {"text": "你好"}) == {"text": "你好"}
    assert cloud.invocations == [("demo-echo", "STS.at-start", {"text": "你好"})]
    assert caller.post("echo", {"text": "x"}, authorization="Bearer wrong").status_code == 401
    served = caller.document(host="tools.example.com")["servers"]
    assert served == [{"url": "https://tools.example.com"}]
    assert f"url: {caller.url}" in cli("export", "dify", cwd=demo).out.replace('"', "")

    shutil.rmtree(demo / ".aitool")  # As in CI: no record, no token, and no options.
    assert cli("add", "greet", cwd=demo).code == 0
    assert Caller(cli, demo).state == "changed"
    again = deploy(cli, demo)
    assert "role must also allow" in again.err and "no longer in s.yaml" not in again.err
    assert set(caller.document()["paths"]) == {"/echo", "/greet"}
    assert cloud.get("demo-gateway")["role"] == ROLE

    assert cli("remove", "-y", cwd=demo).code == 0
    assert cloud.names() == [] and "Bearer" not in cli("export", "mcp", cwd=demo).out
    assert caller.token not in (demo / holders[0]).read_text(encoding="utf-8")


def test_each_call_uses_the_key_of_its_own_request(cli, demo, real_s, cloud, monkeypatch):
    write_tree(demo, {"src/.env": "DB_PASSWORD=hunter2-4f9a7c"})
    variables = "environmentVariables: {DB_PASSWORD: \"${env('DB_PASSWORD')}\"}"
    edit(demo / "src/s.yaml", "      triggers:\n", f"      {variables}\n      triggers:\n")
    monkeypatch.delenv("FC_CLIENT_CUSTOM_ENDPOINT")
    deploy(cli, demo, *WITH_ROLE, "--endpoint", cloud.url)
    caller = Caller(cli, demo, "--endpoint", cloud.url)
    stranger = role_headers("STS.stranger") | {"authorization": ""}
    assert caller.post("echo", {"text": "x"}, **stranger).status_code == 401

    def call(number):
        headers = role_headers(f"STS.{number}") if number % 2 else {}
        return caller.post("echo", {"text": str(number)}, **headers).status_code

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(call, range(24))) == {200}
    keys = {int(event["text"]): key for _, key, event in cloud.invocations}
    assert keys == {n: f"STS.{n}" if n % 2 else "STS.at-start" for n in range(24)}
    cloud.runtimes[MAIN, "demo-gateway"].added_headers = role_headers("STS.renewed")
    assert caller.over_mcp("echo", {"text": "is hunter2-4f9a7c"}) == {"text": "is ***"}
    assert cloud.invocations[-1][1] == "STS.renewed"


def test_an_imported_api_keeps_its_choice_and_secrets(cli, api, fc3, cloud, monkeypatch):
    first = deploy(cli, api, "--gateway", "--read-only", "--set", "owner=${bot}")
    caller = Caller(cli, api)
    expected = {"path": "/%24%7Bbot%7D", "has_key": True}
    assert caller.over_mcp("listRepos", {}) == expected
    assert caller.post("deleteRepos", {}).status_code == 404
    assert caller.post("listRepos", {"owner": "admin"}).status_code == 400
    shipped = b"".join(filter(None, snapshot(cloud.code("shop-gateway"), ()).values())).decode()
    for text in (shipped, first.out + first.err):
        assert not any(word in text for word in ("4f9a7c", "from-dotenv", caller.token))
    exported = cli("export", "openapi", cwd=api).json
    assert list(exported["paths"]) == ["/listRepos"] and '"owner"' not in json.dumps(exported)
    assert "Up to date" in deploy(cli, api).err

    shutil.rmtree(api / ".aitool")
    monkeypatch.delenv(SECRET_VARIABLE)
    cloud.put("shop-gateway", memorySize=1024)
    assert "keeps --read-only --set owner" in deploy(cli, api, "--gateway").err
    assert caller.post("listRepos", {}).json() == {"result": expected}
    assert cloud.get("shop-gateway")["memorySize"] == 1024

    wider = ("--gateway", "--reset-choice", "--rotate-token")
    assert cli("deploy", *wider, cwd=api).code == 2
    deploy(cli, api, *wider, "-y")
    assert caller.post("listRepos", {"owner": "a"}).status_code == 401
    assert set(Caller(cli, api).document()["paths"]) == {"/listRepos", "/deleteRepos"}


def test_a_given_token_logs_and_a_domain(cli, api, real_s, cloud, monkeypatch):
    monkeypatch.setenv("AITOOL_SERVE_TOKEN", "given-token-0123456789")
    monkeypatch.setenv("HTTPS_PROXY", cloud.url)  # It refuses, so the domain is never contacted.
    for name in ("NO_PROXY", "no_proxy", "https_proxy"):
        monkeypatch.delenv(name, raising=False)
    key = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkq\n-----END PRIVATE KEY-----"
    write_tree(api, {"a.crt": "-----BEGIN CERTIFICATE-----\r\n", "a.key": key})
    domain = ("--domain", "Tools.example.test", "--certificate", "a.crt", "--private-key", "a.key")
    outcome = cli("deploy", "--gateway", "--gateway-logs", "--env", "staging", *domain, cwd=api)
    assert outcome.code == 1 and "tools.example.test" in outcome.err.partition("not ready")[2]
    sent = real_s.deployed("function").props["customDomain"]
    assert (sent["protocol"], sent["certConfig"]["privateKey"]) == ("HTTPS", key)
    caller = Caller(cli, api)
    assert (caller.url, caller.token) == ("https://tools.example.test", "given-token-0123456789")
    assert not (api / ".aitool/gateway-tokens.json").exists()
    assert caller.url in cli("export", "mcp", "--env", "staging", cwd=api).out
    logs = cli("logs", "gateway", cwd=api)
    assert "shop-gateway-staging" in logs.out and caller.token not in logs.out
    assert cli("remove", "gateway", "-y", "--env", "staging", cwd=api).code == 0
    removed = json.loads((cloud.folder / "removed").read_text(encoding="utf-8"))
    assert removed["customDomain"]["domainName"] == "tools.example.test"


def test_only_deployed_functions_are_offered(cli, demo, real_s, cloud):
    assert cli("add", "greet", cwd=demo).code == 0
    assert "leaves out greet" in deploy(cli, demo, "echo", *WITH_ROLE).err
    before = cloud.get("demo-gateway")
    cloud.lock("demo-greet")
    assert cli("deploy", cwd=demo).code == 101 and cloud.get("demo-gateway") == before

    cloud.path("demo-gateway").unlink()
    assert cli("info", "--json", cwd=demo).json["gateway"]["state"] == "missing"
    assert "is gone" in deploy(cli, demo, "echo").err
    assert "Bearer" not in cli("export", "mcp", cwd=demo).out


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        ("raise SystemExit('no such library')", "no such library"),
        (
            "from aitool.serve import access\naccess.Access.check = lambda *_: None\n",
            "without the token HTTP 200, instead of 401",
        ),
    ],
)
def test_a_gateway_that_is_broken_or_open_fails_the_deploy(
    cli, api, real_s, monkeypatch, code, fault
):
    monkeypatch.setattr(package, "_MAIN", f"{code}\n{package._MAIN}")
    outcome = cli("deploy", "--gateway", "--json", cwd=api)
    assert outcome.code == 1 and fault in outcome.err and not outcome.json["gateway"]["deployed"]


def test_mistakes_stop_before_anything_is_deployed(cli, demo, api, real_s, cloud, monkeypatch):
    cloud.put("taken", description="Someone else's.")
    for folder, options, cause in [
        (demo, ("--role", ROLE), "add --gateway"),
        (demo, ("--gateway", "--role", "auto"), "not the ARN"),
        (demo, ("--gateway", "--role", "acs:ram::42:role/x"), "in account 42"),
        (demo, (*WITH_ROLE, "--gateway-name", "demo-echo"), "s.yaml already has"),
        (api, (), "deploy --gateway"),
        (api, ("--gateway", "--gateway-name", "taken", "-y"), "not the gateway"),
        (api, ("--gateway", "--gateway-name", "a/b"), "not a valid function name"),
        (api, ("--gateway", "--method", "nothing"), "matches no method"),
        (api, ("--gateway", "--set", "owner"), "set AITOOL_SET_OWNER"),
        (api, ("--gateway", "--set", f"owner={'x' * 5000}"), "allows 4,096"),
        (api, ("--gateway", "--domain", "https://a.example"), "not a valid domain"),
        (api, ("--gateway", "--certificate", "toolset.yaml"), "pass all three"),
    ]:
        outcome = cli("deploy", *options, cwd=folder)
        assert outcome.code == 2 and cause in outcome.err, outcome.err
    monkeypatch.setenv("AITOOL_SERVE_TOKEN", "short")
    assert "16 or more" in cli("deploy", "--gateway", cwd=api).err
    monkeypatch.delenv("AITOOL_SERVE_TOKEN")
    monkeypatch.delenv(SECRET_VARIABLE)
    assert SECRET_VARIABLE in cli("deploy", "--gateway", cwd=api).err
    assert cloud.names() == ["taken"]


@pytest.mark.skipif(sys.platform != "linux", reason="runs libraries that are built for Linux")
def test_the_package_runs_alone_on_python_312(cli, api, real_s, cloud, python312):
    outcome = cli("deploy", "--gateway", cwd=api)
    skip_without_registry(outcome)
    assert outcome.code == 0, outcome.err
    caller, code = Caller(cli, api), cloud.code("shop-gateway")
    assert caller.over_mcp("listRepos", {"owner": "a"}) == {"path": "/a", "has_key": True}
    assert caller.post("listRepos", {"owner": []}).status_code == 400
    assert set(caller.document()["paths"]) == {"/listRepos", "/deleteRepos"}
    sources = [path for path in code.rglob("*.py") if path != code / "__main__.py"]
    compiled = (p.parent / "__pycache__" / f"{p.stem}.cpython-312.pyc" for p in sources)
    assert all(map(Path.is_file, compiled)) and not (code / "aitool/cli").exists()


def test_the_package_has_every_module_of_ours_that_it_imports(tmp_path):
    package.write_package(tmp_path / "code", tmp_path, print)
    texts = (path.read_text(encoding="utf-8") for path in tmp_path.glob("code/aitool/*/**/*.py"))
    used = {name for text in texts for name in re.findall(r"^ *from aitool\.(\w+)", text, re.M)}
    assert used <= {path.stem for path in (tmp_path / "code/aitool").iterdir()}


def test_the_policy_of_spec_2_allows_finding_the_trigger(cli, tmp_path):
    folder = scaffold(cli, tmp_path / "web", 2)

    def actions():
        return [s["Action"] for s in least_policy(aitool.load(folder).methods, MAIN)["Statement"]]

    assert actions() == ["fc:InvokeFunction", "fc:ListTriggers"]
    edit(folder / "src/s.yaml", "authType: function", "authType: anonymous")
    assert actions() == ["fc:ListTriggers"]


def test_a_manifest_holds_the_whole_model(tmp_path):
    from cryptography.fernet import Fernet

    node = {"$ref": "#/components/schemas/Node"}
    fields = {"children": {"type": "array", "items": node}, "class": {"maximum": 19.90}}
    content = {"application/json": {"schema": node}}
    operation = {
        "operationId": "树",
        "requestBody": {"content": content},
        "responses": {"200": {"description": "It.", "content": content}},
    }
    document = {"openapi": "3.0.3", "info": {"title": "t", "version": "1"}}
    document |= {"paths": {"/n": {"post": operation}}}
    document |= {"components": {"schemas": {"Node": {"type": "object", "properties": fields}}}}
    tool = aitool.load(write_tree(tmp_path / "t", {"toolset.yaml": json.dumps(document)}))
    key, choice = Fernet.generate_key().decode(), Choice(("树",), values={"class": 1})
    (tmp_path / MANIFEST_FILE).write_bytes(Manifest(tool, choice).encrypt(key))
    read = read_manifest(tmp_path, key, os.environ)
    assert read.choice == choice and read.tool.methods[0].binding == tool.methods[0].binding
    assert gateway_document(read.tool, "/") == gateway_document(tool, "/")
