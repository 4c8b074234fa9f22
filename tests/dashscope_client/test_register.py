"""`aitool register bailian`, against a server that checks what Bailian's reference describes."""

import asyncio
import json

import httpx
import pytest

from aitool.dashscope import DashScope, tasks
from aitool.dashscope.mcp_services.registration import RemoteServer
from aitool.project import record
from support.fake_bailian import KEY, FakeBailian, refusal, reply
from support.fake_dashscope import pauses  # noqa: F401
from support.fake_fc import DROP
from support.scaffolds import scaffold

GATEWAY = "https://tools.example.com"
URL, OTHER_URL = f"{GATEWAY}/mcp", "https://other.example.com/path-key-0001/mcp"
TOKEN, OLD_TOKEN = "dummy-gateway-token-0001", "dummy-gateway-token-0000"
API = """\
openapi: 3.0.1
info: {title: weather, description: 查天气, version: "1"}
servers: [{url: "https://api.example.com"}]
paths:
  /echo:
    get: {operationId: echo, responses: {"200": {description: OK}}}
"""


def config(url=URL, token=TOKEN, **headers):
    return {"url": url, "headers": {**headers, "Authorization": f"Bearer {token}"}}


def lost(response):
    """A fault in which the work is done, and `response` is sent in place of its result."""
    return lambda work: work() and response


@pytest.fixture
def bailian(monkeypatch, pauses):  # noqa: F811
    real = tasks.backoff
    monkeypatch.setattr(tasks, "backoff", lambda timeout: real(0.001, 0.001, timeout=timeout))
    with FakeBailian() as server:
        server.servers = {URL: TOKEN, OTHER_URL: OLD_TOKEN}
        monkeypatch.setenv("DASHSCOPE_BASE_URL", f"{server.url}/api/v1")
        monkeypatch.setenv("DASHSCOPE_API_KEY", KEY)
        yield server


@pytest.fixture
def register(cli, tmp_path, monkeypatch):
    (tmp_path / "toolset.yaml").write_text(API, encoding="utf-8")
    monkeypatch.setenv("AITOOL_SERVE_TOKEN", TOKEN)

    def run(*arguments, gateway=GATEWAY):
        result = cli(
            "register", "bailian", *(("--gateway", gateway) if gateway else ()), *arguments
        )
        for secret in (KEY, TOKEN, OLD_TOKEN, "path-key-0001"):
            assert secret not in result.out + result.err
        return result

    return run


def test_creates_the_service_once(bailian, register):
    first = register()
    (service,) = bailian.services.values()
    assert first.code == 0, first
    assert first.out.startswith(f"Created the MCP service weather ({service['mcp_code']})\n")
    assert (service["description"], service["mcp_config"]) == ("查天气", config())
    code = service["mcp_code"]
    assert register("--json", gateway=URL).json == {
        "action": "none",
        "name": "weather",
        "code": code,
        "status": "ACTIVATED",
        "url": URL,
        "tools": ["echo"],
        "endpoint": f"{bailian.url}/api/v1/mcps/{code}/mcp",
        "console_url": f"https://console.example.com/{code}",
        "error": None,
    }
    assert bailian.changes == ["create"]


def test_finds_the_service_on_the_last_page_and_changes_its_text_without_a_stop(bailian, register):
    for number in range(250):
        bailian.add(f"weather-{number}", config(OTHER_URL))
    bailian.add("weather", config(), status="DELETED")
    bailian.add("weather", config(OTHER_URL))["type"] = "OFFICIAL"
    service = bailian.add("weather", config())
    assert register("--json").json["action"] == "update"
    assert (bailian.changes, service["description"]) == (["update"], "查天气")


@pytest.mark.parametrize("total", [1, 10_001])
def test_an_incomplete_list_creates_nothing(bailian, register, total):
    bailian.faults["list"] = lambda work: reply({"items": [], "total": total})
    result = register()
    assert (result.code, bailian.changes) == (1, [])
    assert "incomplete-list" in result.err


@pytest.mark.parametrize("url", [URL, GATEWAY])
def test_a_new_token_is_set_while_disabled_and_other_headers_stay(bailian, register, url):
    headers = {"X-Team": "a", "authorization": f"Bearer {OLD_TOKEN}"}
    service = bailian.add("weather", {"url": url, "headers": headers})
    assert register().code == 0
    assert bailian.changes == ["disable", "update"]
    assert service["mcp_config"] == config(**{"X-Team": "a"})
    assert service["server_status"] == "ACTIVATED"


@pytest.mark.parametrize("status", ["INACTIVE", "ACTIVATE_FAILED"])
def test_a_service_that_is_off_is_activated(bailian, register, status):
    service = bailian.add("weather", config(), status)
    assert register().code == 0
    assert (bailian.changes, service["server_status"]) == (["update"], "ACTIVATED")


UNRELATED = [
    ("HTTP", config(OTHER_URL, OLD_TOKEN, **{"X-Key": "theirs"})),
    ("HTTP", config(OTHER_URL)),
    ("STDIO", {"command": "npx", "args": ["weather"]}),
]


@pytest.mark.parametrize(("kind", "saved"), [*UNRELATED, ("HTTP", None)])
def test_an_unrelated_service_is_replaced_only_on_request(bailian, register, kind, saved):
    service = bailian.add("weather", saved, type=kind)
    refused = register()
    assert (refused.code, bailian.changes) == (1, [])
    assert "name-taken" in refused.err
    assert register("--force", "--json").json["action"] == "replace"
    assert (service["server_type"], service["mcp_config"]) == ("HTTP", config())


def test_among_services_of_one_name_only_the_url_decides(bailian, register):
    for _ in range(2):
        bailian.add("weather", config(OTHER_URL))
    assert "ambiguous-name" in register("--force").err
    own = bailian.add("weather", config(), description="查天气")
    assert register("--json").json["code"] == own["mcp_code"]
    assert bailian.changes == []


def test_a_failed_activation_is_a_failure_with_its_reason(bailian, register):
    bailian.servers.clear()
    result = register("--json")
    assert (result.code, result.json["status"]) == (1, "ACTIVATE_FAILED")
    assert result.json["error"]["code"] == "activation-failed"
    assert "连接失败" in result.err
    bailian.servers[URL] = TOKEN
    assert (register().code, len(bailian.services)) == (0, 1)


@pytest.mark.parametrize(("servers", "code"), [({URL: TOKEN}, 0), ({}, 1)])
def test_waits_for_the_outcome(bailian, register, servers, code):
    bailian.servers, bailian.slow_polls = servers, 3
    result = register()
    assert (result.code, bailian.operations.count("details")) == (code, 3)
    assert ("see https://console.example.com/" in result.err) == bool(code)


def test_after_a_timeout_the_next_run_goes_on_waiting(bailian, register):
    bailian.slow_polls = 3
    result = register("--timeout", "0", "--json")
    assert (result.code, result.json["error"]["code"]) == (1, "still-activating")
    assert (register().code, bailian.changes) == (0, ["create"])


def test_a_token_that_the_gateway_refuses_is_a_failure(bailian, register):
    bailian.servers[URL] = OLD_TOKEN
    result = register()
    assert result.code == 1
    assert "cannot list the tools" in result.err
    assert "401 for Bearer ***" in result.err


def test_a_wrong_token_does_not_break_a_working_service(bailian, register):
    bailian.servers[URL] = OLD_TOKEN
    service = bailian.add("weather", config(token=OLD_TOKEN))
    result = register()
    assert (result.code, service["server_status"]) == (1, "ACTIVATED")
    assert service["mcp_config"] == config(token=OLD_TOKEN)
    assert "runs with its previous configuration" in result.err


@pytest.mark.parametrize(("kind", "saved"), UNRELATED)
def test_a_failed_replacement_is_undone(bailian, register, kind, saved):
    del bailian.servers[URL]
    service = bailian.add("weather", saved, type=kind)
    before = dict(service)
    assert register("--force").code == 1
    assert {key: service[key] for key in before} == before


@pytest.mark.parametrize("response", [refusal(400, "InvalidParameter"), DROP])
def test_an_update_that_did_not_happen_enables_the_service_again(bailian, register, response):
    service = bailian.add("weather", config(token=OLD_TOKEN))
    bailian.faults["update"] = lambda work: response
    assert register().code == 1
    assert bailian.changes == ["disable", "update", "enable"]
    assert service["server_status"] == "ACTIVATED"


def test_says_so_if_the_service_stays_off(bailian, register):
    bailian.add("weather", config(token=OLD_TOKEN))
    bailian.faults["update"] = bailian.faults["enable"] = lambda work: refusal(409, "McpServerBusy")
    assert "the service may be off" in register().err
    assert register().code == 0


UNCLEAR = [
    DROP,
    refusal(500, "InternalError"),
    refusal(503, "McpUpstreamThrottled"),
    httpx.Response(504, text=f"<html>{TOKEN}</html>"),
    httpx.Response(201, text=f"Created {TOKEN}"),
    reply({}),
]


@pytest.mark.parametrize("response", UNCLEAR)
@pytest.mark.parametrize("operation", ["create", "disable", "update"])
def test_a_change_whose_response_is_lost_is_not_repeated(bailian, register, operation, response):
    if operation != "create":
        bailian.add("weather", config(token=OLD_TOKEN))
    bailian.faults[operation] = lost(response)
    assert register().code == 0
    assert bailian.changes.count(operation) == 1
    assert [service["mcp_config"] for service in bailian.services.values()] == [config()]


@pytest.mark.parametrize("response", UNCLEAR)
def test_a_creation_that_cannot_be_confirmed_is_not_repeated(bailian, register, response):
    bailian.faults["create"] = lambda work: response
    result = register()
    assert (result.code, bailian.changes) == (1, ["create"])
    assert "may have been made" in result.err


def test_reads_and_throttled_changes_are_tried_again(bailian, register):
    bailian.faults["list"] = lambda work: refusal(502, "McpUpstreamError")
    bailian.faults["create"] = lambda work: httpx.Response(429, json={"code": "Throttling"})
    assert (register().code, len(bailian.services)) == (0, 1)


def test_a_check_that_cannot_be_made_is_only_a_warning(bailian, register, monkeypatch):
    monkeypatch.setenv("DASHSCOPE_MAX_RETRIES", "0")
    bailian.faults["tools"] = lambda work: DROP
    result = register("--json")
    assert (result.code, result.json["tools"]) == (0, None)
    assert "warning:" in result.err


def test_a_refusal_shows_its_reason_and_request(bailian, register):
    bailian.faults["create"] = lambda work: refusal(403, "AccessDenied", f"不允许 {TOKEN} {KEY}")
    result = register()
    assert result.code == 1
    assert "不允许 *** *** [AccessDenied, HTTP 403, request req-2]" in result.err
    assert "address is public" in result.err


def test_the_dry_run_shows_what_a_real_run_sends(bailian, register):
    shown = register("--dry-run", "--json", "--workspace", "ws-1").json
    assert bailian.received == []
    register("--workspace", "ws-1")
    (sent,) = (request for request in bailian.received if request.verb == shown["method"])
    assert shown["url"] == bailian.url + sent.target
    assert shown["body"] == json.loads(sent.body.decode().replace(TOKEN, "***"))
    for name, value in shown["headers"].items():
        assert value == sent.headers[name.lower()].replace(KEY, "***")


@pytest.mark.parametrize(
    "variables",
    [
        {"DASHSCOPE_WORKSPACE": "ws-1"},
        {"DASHSCOPE_BASE_URL": "https://ws-1.cn-beijing.maas.aliyuncs.com/compatible-mode/v1"},
        {
            "DASHSCOPE_WORKSPACE": "ws-1",
            "DASHSCOPE_BASE_URL": "https://dashscope.aliyuncs.com/compatible-mode/v1",
        },
    ],
)
def test_the_request_goes_to_the_host_of_the_workspace(register, monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    result = register("--dry-run")
    first = "POST https://ws-1.cn-beijing.maas.aliyuncs.com/api/v1/mcp/servers\n"
    assert (result.code, result.out[: len(first)]) == (0, first)
    assert "the API key is missing" in result.err


def test_a_missing_workspace_says_where_to_find_it(register):
    result = register("--dry-run")
    assert result.code == 2
    assert "top right of the Bailian console" in result.err


def test_another_server_gets_neither_the_key_nor_the_token(bailian, register, monkeypatch):
    monkeypatch.delenv("DASHSCOPE_BASE_URL")
    result = register("--base-url", f"{bailian.url}/api/v1")
    (request,) = bailian.received
    assert (result.code, request.body) == (1, b"")
    assert "authorization" not in request.headers
    assert "AITOOL_MODEL_API_KEY" in result.err


@pytest.mark.parametrize(
    ("gateway", "token", "arguments", "message"),
    [
        ("localhost:8000", TOKEN, (), "not a public address"),
        ("https://192.168.1.2", TOKEN, (), "not a public address"),
        ("http://tools.example.com", TOKEN, (), "unencrypted"),
        (f"{GATEWAY}?token={TOKEN}", TOKEN, (), "without a key"),
        (GATEWAY, "", (), "set AITOOL_SERVE_TOKEN"),
        (GATEWAY, f"Bearer {TOKEN}", (), "without the word Bearer"),
        (GATEWAY, TOKEN, ("--name", " "), "name is empty"),
    ],
)
def test_bad_input_sends_nothing(
    bailian, register, monkeypatch, gateway, token, arguments, message
):
    monkeypatch.setenv("AITOOL_SERVE_TOKEN", token)
    result = register(*arguments, gateway=gateway)
    assert (result.code, bailian.received) == (2, [])
    assert message in result.err


def test_each_deployed_gateway_gets_its_own_service(bailian, register, cli, tmp_path, monkeypatch):
    root = tmp_path / "demo"
    scaffold(cli, root)
    assert "aitool deploy --gateway" in register("-C", root, gateway=None).err
    urls = {"production": GATEWAY, "staging": OTHER_URL.removesuffix("/mcp")}
    deployments = [
        record.RecordedDeployment(env, "1", gateway=record.RecordedGateway("r", "f", url, ["echo"]))
        for env, url in urls.items()
    ]
    record.write_record(root, record.Record(None, deployments))
    record.store_gateway_token(root, urls["staging"], OLD_TOKEN)
    unsure = cli("register", "bailian", "--env", "staging", cwd=root)
    assert (unsure.code, bailian.received) == (2, []) and "run `aitool info`" in unsure.err
    assert cli("register", "bailian", "--env", "production", cwd=root).code == 0
    monkeypatch.delenv("AITOOL_SERVE_TOKEN")
    assert cli("register", "bailian", "--env", "staging", cwd=root).code == 0
    found = {service["server_name"]: service["mcp_config"] for service in bailian.services.values()}
    assert found == {"demo-production": config(), "demo-staging": config(OTHER_URL, OLD_TOKEN)}
    assert "--show-token" in register("-C", root, "--env", "production", gateway=None).err


def test_asyncio(bailian):
    async def main():
        async with DashScope() as client:
            return await client.aregister_mcp_service(RemoteServer("天气", "Text.", URL, TOKEN))

    result = asyncio.run(main())
    assert (result.service.name, result.tools) == ("天气", ("echo",))
    assert TOKEN not in repr(result)
