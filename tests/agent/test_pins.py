"""A pin holds for each spelling of its argument, and a variable's value stays where it belongs."""

import json
from contextlib import closing

import pytest

import aitool
from aitool.errors import AitoolError
from support.fake_dashscope import Say, Server, as_json
from support.local_projects import PYTHON, write_project
from support.paths import write_tree
from support.serving import write_api

TEXT = {"type": "string"}
OWNED = {"type": "object", "properties": {"owner": TEXT, "title": TEXT}}
HOOK = "https://hooks.example/bot/7f3c9a1e-52bd-4c0e-9a77-0d1e2f3a4b5c"


def post(name, *parameters, body=None, schema=TEXT):
    places = (parameter.split() for parameter in parameters)
    listed = [{"in": where, "name": field, "schema": schema} for where, field in places]
    operation = {"operationId": name, "parameters": listed, "responses": {"200": {}}}
    content = {"requestBody": {"content": {"application/json": {"schema": body}}}} if body else {}
    return {"post": operation | content}


PATHS = {
    "/a": post("a", "header X-Tenant"),
    "/b": post("b", "header x-tenant", "query X-TENANT"),
    "/r/{owner}": post("put", "path owner", "query owner", body=OWNED),
}


@pytest.fixture
def api():
    with closing(Server(lambda _: as_json({}))) as server:
        yield server


def test_a_pin_holds_for_each_spelling(cli, service, api, tmp_path):
    shop = write_api(tmp_path, api.origin, PATHS)
    write_tree(shop, {".aitool.yaml": "offer: {set: {x-tenant: saved, put.body_owner: saved}}"})
    pins = ("-C", shop, "--set", "X-Tenant=mine", "--set", "owner=bot")
    others = [("b", {"x-tenant": "other"}), ("put", {"body_owner": "other"})]
    service.say(Say(calls=[*others, ("b", {})]), Say(calls=[("put", {})]))
    calls = cli("chat", "go", "-y", "--json", *pins).json["calls"]
    assert [call["ok"] for call in calls] == [False, False, True, True]
    tenant, put = api.seen
    assert tenant.headers["x-tenant"] == "mine"
    assert (put.target, json.loads(put.content)) == ("/r/bot?owner=bot", {"owner": "bot"})
    exported = cli("export", "openai", *pins).json
    offered = [list(tool["function"]["parameters"]["properties"]) for tool in exported]
    assert offered == [[], ["X-TENANT"], ["title"]]
    assert service.seen[0].parameters["tools"] == exported


def test_an_argument_can_have_its_own_pin_under_its_own_name(api, tmp_path):
    settings = {"body_owner": "new", "put.owner": "bot"}
    with aitool.langchain_tools(write_api(tmp_path, api.origin, PATHS), settings=settings) as tools:
        tools[2].invoke({})
    (put,) = api.seen
    assert (put.target, json.loads(put.content)) == ("/r/bot?owner=bot", {"owner": "new"})


@pytest.mark.parametrize("body", [{"oneOf": [OWNED, TEXT]}, {"type": "array", "items": OWNED}])
@pytest.mark.parametrize("command", ["chat go", "export openai", "serve --stdio"])
def test_a_pin_that_a_whole_body_would_undo_is_refused(cli, service, tmp_path, body, command):
    shop = write_api(tmp_path, "https://a.example", PATHS | {"/c": post("create", body=body)})
    done = cli(*command.split(), "-C", shop, "--set", "owner=bot")
    assert done.code == 2 and "`create` takes it inside `body`" in done.err


@pytest.mark.parametrize(
    "choice",
    [
        {"settings": {"owner": "bot"}, "methods": ["put"]},
        {"settings": {"owner": "bot", "create.body": []}},
        {"settings": {"put.owner": "bot"}},
    ],
)
def test_each_way_out_of_that_refusal_works(tmp_path, choice):
    paths = PATHS | {"/c": post("create", body={"type": "array", "items": OWNED})}
    with aitool.langchain_tools(write_api(tmp_path, "https://a.example", paths), **choice) as tools:
        assert [list(tool.args) for tool in tools if tool.name == "put"] == [["title"]]


def test_a_value_from_a_variable_is_masked_in_errors_only(api, tmp_path, monkeypatch):
    monkeypatch.setenv("AITOOL_SET_X_TENANT", HOOK)
    shop = write_api(tmp_path, api.origin, PATHS)
    with aitool.langchain_tools(shop, settings={"X-Tenant": None}) as tools:
        api.answer = lambda seen: as_json([seen.headers["x-tenant"]])
        assert tools[1].invoke({}) == [HOOK]
        api.answer = lambda _: as_json(f"no {HOOK}, no {HOOK[-36:]}", 400)
        with pytest.raises(AitoolError, match=r"no \*\*\*, no \*\*\*"):
            tools[1].invoke({})


@pytest.mark.parametrize("schema", [{"type": "integer"}, TEXT | {"pattern": "^a"}, {"enum": ["a"]}])
def test_an_invalid_value_from_a_variable_is_not_quoted(
    cli, service, tmp_path, monkeypatch, schema
):
    monkeypatch.setenv("AITOOL_SET_HOOK", HOOK)
    shop = write_api(tmp_path, "https://a.example", {"/a": post("a", "query hook", schema=schema)})
    done = cli("chat", "go", "-C", shop, "--set", "hook")
    assert done.code == 2 and "`hook`" in done.err and "hooks.example" not in done.err


def test_two_apis_do_not_share_a_variable(cli, service, api, tmp_path, monkeypatch):
    monkeypatch.setenv("AITOOL_SET_KEY", "key-of-a")
    both = []
    for name in "ab":
        paths = {f"/{name}": post(name, "query key", schema=TEXT | {"format": "password"})}
        both += "-C", write_api(tmp_path / name, api.origin, paths)
    done = cli("chat", "go", "-y", *both)
    assert done.code == 2 and "would get the value of AITOOL_SET_KEY" in done.err
    monkeypatch.setenv("AITOOL_SET_B_KEY", "key-of-b")
    service.say(Say(calls=[("a", {})]), Say(calls=[("b", {})]))
    assert cli("chat", "go", "-y", *both, "--set", "b.key").code == 0
    assert [seen.target for seen in api.seen] == ["/a?key=key-of-a", "/b?key=key-of-b"]


@pytest.mark.parametrize(
    ("folders", "cwd", "code"), [(".", ".", 2), ("a", "a", 2), ("a", ".", 0), ("ab", ".", 0)]
)
def test_two_projects_do_not_share_a_dotenv(cli, service, tmp_path, folders, cwd, code):
    both, key = [], [{"name": "key", "type": "secret-input"}]
    for name in "ab":
        project = write_project(tmp_path / name, {name: PYTHON}, {f"{name}/index.py": ""}, key)
        both += "-C", project
    write_tree(tmp_path, {f"{folder}/.env": "AITOOL_SET_KEY=hush-hush" for folder in folders})
    done = cli("chat", "go", "--local", *both, cwd=tmp_path / cwd)
    assert (done.code, "AITOOL_SET_KEY" in done.err) == (code, code == 2)
