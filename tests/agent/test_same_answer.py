"""One project and one server, called through chat, MCP, the gateway and LangChain."""

import asyncio
import base64
import copy
import json
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from langchain_core.utils.function_calling import convert_to_openai_tool
from mcp import Client

import aitool
from aitool.export.exporting import export
from support.fake_dashscope import Raw, Say, Server, as_json
from support.paths import write_tree
from support.serving import serving

pytestmark = pytest.mark.slow

SETTINGS = {"AITOOL_SET_PIN": "open/sesame 1", "AITOOL_SET_CODE": "23"}
IMAGE = b"\x89PNG" + bytes(600_000)


def answer(seen):
    query = {name: value for name, (value,) in parse_qs(urlsplit(seen.target).query).items()}
    return {
        "echo": as_json({"url": seen.target, "query": query, "total": 1234}),
        "text": Raw([f"{query['pin']} 1234".encode()], 200, {"Content-Type": "text/plain"}),
        "half": as_json(["\ud83d"]),
        "cut": Raw([b'["open/sesame 1 \xe4\xb8"]'], 200, {"Content-Type": "application/json"}),
        "mislabelled": Raw([IMAGE], 200, {"Content-Type": "text/html"}),
        "image": Raw([IMAGE], 200, {"Content-Type": "image/png"}),
        "empty": Raw([]),
        "fail": as_json({"message": f"bad pin {query['pin']}"}, 400),
    }[query["kind"]]


def parameter(name, **schema):
    return {"name": name, "in": "query", "required": True, "schema": {"type": "string"} | schema}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """It has enough methods, and a large enough reference, for schemas to be shortened."""
    server = Server(answer)
    secrets = [parameter(name, format="password") for name in ("pin", "code")]
    secrets.append(parameter("salt", format="password", default="default-salt"))
    done = {"responses": {"200": {"description": "Done."}}}
    look = {"operationId": "look up", "summary": "Looks up.", **done}
    paths = {"/look": {"get": look | {"parameters": [parameter("kind"), *secrets]}}}
    fields = {"properties": {"note": {"$ref": "#/components/schemas/Note"}}}
    body = {"requestBody": {"content": {"application/json": {"schema": fields}}}}
    paths |= {f"/m{n}": {"post": {"operationId": f"m{n}", **body, **done}} for n in range(51)}
    note = {"type": "object", "properties": {f"f{n}": {"type": "string"} for n in range(600)}}
    document = {
        "openapi": "3.0.3",
        "info": {"title": "shop", "version": "1"},
        "servers": [{"url": server.origin}],
        "paths": paths,
        "components": {"schemas": {"Note": note}},
    }
    yield write_tree(tmp_path_factory.mktemp("shop"), {"toolset.yaml": json.dumps(document)})
    server.close()


@pytest.fixture(scope="module")
def served(project):
    env = SETTINGS | {"AITOOL_SERVE_TOKEN": "", "NO_PROXY": "127.0.0.1"}
    with serving(project, env=env) as server:
        yield server


@pytest.fixture
def tools(project, monkeypatch):
    for name, value in SETTINGS.items():
        monkeypatch.setenv(name, value)
    with aitool.langchain_tools(project) as made:
        yield made


def over_mcp(served, request):
    async def run():
        async with Client(f"{served.url}/mcp") as client:
            return await request(client)

    return asyncio.run(run())


@pytest.fixture
def call(project, served, tools, service, cli):
    """Call `look_up` in every way. Each gives whether it worked, and the text for the model."""

    def through_all(**arguments):
        service.say(Say(calls=[("look_up", arguments)]))
        (made,) = cli(
            "chat", "go", "-C", project, "-m", "qwen-plus", "--json", "--allow", "look up"
        ).json["calls"]
        told = service.seen[-1].messages[-1]["content"].removeprefix("Error: ")
        told = told.removeprefix("invalid arguments, so nothing ran: ")
        mcp = over_mcp(served, lambda client: client.call_tool("look_up", arguments))
        block = mcp.content[0]
        http = httpx.post(f"{served.url}/look_up/text", json=arguments, trust_env=False, timeout=60)
        body = http.json()
        request = {"type": "tool_call", "id": "1", "name": "look_up", "args": arguments}
        blocking, awaited = tools[0].invoke(request), asyncio.run(tools[0].ainvoke(request))
        return {
            "chat": (made["ok"], told),
            "mcp": (not mcp.is_error, block.text if block.type == "text" else block.data),
            "gateway": (http.is_success, body.get("error", {}).get("message") or body["result"]),
            "langchain": (blocking.status == "success", blocking.content),
            "async langchain": (awaited.status == "success", awaited.content),
        }

    return through_all


def test_a_long_secret_is_masked_and_a_short_one_damages_nothing(call):
    ((ok, text),) = set(call(kind="echo").values())
    assert ok and json.loads(text) == {
        "url": "/look?kind=echo&pin=***&code=23&salt=***",
        "query": {"kind": "echo", "pin": "***", "code": "23", "salt": "***"},
        "total": 1234,
    }


@pytest.mark.parametrize(("kind", "text"), [("text", "*** 1234"), ("half", '["\ufffd"]')])
def test_text_and_broken_surrogates(call, kind, text):
    assert set(call(kind=kind).values()) == {(True, text)}


def test_text_with_an_invalid_byte_is_text_for_a_model_and_bytes_for_a_program(call, served, tools):
    assert set(call(kind="cut").values()) == {(True, '["*** \ufffd"]')}
    body = httpx.post(f"{served.url}/look_up", json={"kind": "cut"}, timeout=60).json()
    assert base64.b64decode(body["result"]) == b'["*** \xe4\xb8"]'
    assert copy.deepcopy(tools[0]).invoke({"kind": "cut"}) == b'["*** \xe4\xb8"]'


def test_bytes_that_are_labelled_as_text_stay_bytes(tools):
    request = {"type": "tool_call", "id": "1", "name": "look_up", "args": {"kind": "mislabelled"}}
    assert tools[0].invoke(request).content == "[600,004 bytes of binary data]"


def test_bytes_are_a_note_unless_the_protocol_can_carry_them(call):
    answers = call(kind="image")
    data = (True, base64.b64encode(IMAGE).decode())
    assert answers.pop("mcp") == answers.pop("gateway") == data
    assert set(answers.values()) == {(True, "[600,004 bytes of binary data]")}


def test_an_empty_response_is_a_note_for_a_model(call):
    answers = call(kind="empty")
    assert answers.pop("gateway") == (True, "")
    assert set(answers.values()) == {(True, "done: HTTP 200, with no content")}


def test_a_failure_shows_no_secret(call):
    ((ok, text),) = set(call(kind="fail").values())
    assert not ok and "bad pin ***" in text


@pytest.mark.parametrize(
    ("arguments", "cause"), [({}, "`kind`"), ({"kind": "echo", "code": "1"}, "is a setting")]
)
def test_invalid_arguments_get_one_message_that_lists_no_setting(call, arguments, cause):
    answers = call(**arguments)
    ok, told = answers.pop("chat")  # It adds advice of its own.
    ((others_ok, text),) = set(answers.values())
    assert not (ok or others_ok) and text in told and cause in text and "pin" not in told


def test_every_definition_is_that_of_the_openai_export(project, served, tools, service, cli):
    exported = export("openai", project).files["tools.json"]
    assert list(exported[0]["function"]["parameters"]["properties"]) == ["kind"]
    assert cli("chat", "go", "-C", project).code == 0
    assert service.seen[0].parameters["tools"] == exported
    assert [convert_to_openai_tool(tool) for tool in tools] == exported
    listed = over_mcp(served, lambda client: client.list_tools()).tools
    assert [
        {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
        for tool in listed
    ] == [tool["function"] for tool in exported]
