"""Which methods are offered, and which arguments are pinned."""

import json
from contextlib import closing
from urllib.parse import unquote

import pytest

import aitool
from aitool.agent.choice import Choice
from aitool.agent.toolset import Toolset
from aitool.errors import AitoolError
from support.fake_dashscope import Say, Server, as_json
from support.paths import write_tree
from support.serving import write_api

KEY = "k3y-that-is-secret"


def operation(name, *parameters, tag="repo"):
    fields = [
        {"name": p, "in": "header" if p[0] == "X" else "query", "schema": {"type": "string"}}
        for p in parameters
    ]
    reply = {"200": {"description": "Done."}}
    return {"operationId": name, "tags": [tag], "parameters": fields, "responses": reply}


PATHS = {
    "/repos": {
        "get": operation("repoList", "owner", "X-Api-Key"),
        "delete": operation("repoDelete", "owner"),
    },
    "/issues": {"get": operation("issueList", tag="issue"), "post": operation("issueSearch")},
    "/user/delete": {"get": operation("account", tag="user")},
}


@pytest.fixture
def api():
    server = Server(
        lambda seen: as_json({"target": seen.target, "key": seen.headers.get("x-api-key")})
    )
    yield server
    server.close()


@pytest.fixture
def project(tmp_path, api):
    return write_api(tmp_path / "shop", api.origin, PATHS)


def exported(cli, project, *words):
    done = cli("export", "openai", "-C", project, *words)
    assert done.code == 0, done.err
    return [tool["function"]["name"] for tool in done.json]


@pytest.mark.parametrize(
    ("saved", "words", "names"),
    [
        ("", "--method repo*", "repoList repoDelete"),
        ("", "--method account --tag issue", "issueList account"),
        ("", "--read-only", "repoList issueList"),
        ("ignore: [layer-region]\nnote: ours", "--tag user", "account"),
        ("offer: {tags: [repo], read-only: true}", "", "repoList"),
        ("offer: {tags: [repo], read-only: true}", "--method issue*", "issueList"),
        ("offer: {methods: repo*, read-only: true}", "--no-read-only", "repoList repoDelete"),
        ("effects: {reads: [issue*], writes: [repoList]}", "--read-only", "issueList issueSearch"),
    ],
)
def test_flags_win_over_the_file(cli, project, saved, words, names):
    write_tree(project, {".aitool.yaml": saved})
    assert exported(cli, project, *words.split()) == names.split()


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("offer: {read_only: true}", "did you mean `read-only`"),
        ("ofer: {tags: [repo]}", "did you mean `offer`"),
        ("offer：\n  read-only：true", "the full-width `：`"),
        ("offer：{read-only: true}", "did you mean `offer`"),
        ("offer: {set: {owner: “bot”}}", "the full-width `“`"),
        ("offer:read-only", "`offer` is not read here"),
        ("- offer: {read-only: true}", "`offer` is not read here"),
        ("offer: {set: {owner: \"${env('OWNER')}\"}}", "is not evaluated"),
        ("read-only: true", "below `offer:`"),
        ("offer: {read-only: [repoList]}", "true or false"),
        ("offer: {methods: }", "a list of names"),
        ("offer: {methods: [repoLits]}", "did you mean `repoList`"),
        ("offer: {set: {ower: bot}}", "did you mean `owner`"),
        (f"offer: {{set: {{X-Api-Key: {KEY}}}}}", "AITOOL_SET_X_API_KEY"),
    ],
)
def test_a_mistake_in_the_file_never_offers_everything(cli, project, saved, cause):
    write_tree(project, {".aitool.yaml": saved})
    done = cli("export", "openai", "-C", project)
    assert (done.code, done.out) == (2, "")
    assert cause in done.err and ".aitool.yaml:1" in done.err and KEY not in done.err
    checked = cli("validate", project)
    assert checked.code == 1 and cause in checked.out and KEY not in checked.out


@pytest.mark.parametrize(
    ("name", "before", "cause"),
    [
        (".aitool.yml", "", "does not read this file"),
        ("aitool.yaml", "", "does not read this file"),
        (".aitool.yaml.txt", "", "does not read this file"),
        ("src/.aitool.yaml", "", "does not read this file"),
        (".aitool.yaml", "ignore: []\n---\n", "a second YAML document"),
        (".aitool.yaml", "ignore:\n  ", "`offer` is not read here"),
    ],
)
def test_a_choice_in_the_wrong_place_never_offers_everything(cli, project, name, before, cause):
    write_tree(project, {name: before + "offer: {read-only: true}\n"})
    done = cli("export", "openai", "-C", project)
    assert (done.code, done.out) == (2, "") and cause in done.err
    checked = cli("validate", project)
    assert checked.code == 1 and cause in checked.out


@pytest.mark.parametrize(
    ("name", "route", "reads"),
    [
        ("getWorkflowRun", "/runs/{id}", True),
        ("listUpdates", "/sender/updates", True),
        ("getAddress", "/address/{delete}", True),
        ("a", "/sso/log-out", False),
        ("a", "/sendsms.do", False),
        ("get_job_start", "/job/start", False),
        ("payOrder", "/order", False),
        ("删除用户", "/user", False),
    ],
)
def test_a_get_may_write(tmp_path, name, route, reads):
    paths = {route: {"get": operation(name)}}
    (tool,) = Toolset(aitool.load(write_api(tmp_path, "https://a.example", paths))).tools.values()
    assert tool.is_read_only is reads


def test_chat_pins_arguments_and_cannot_call_what_is_not_offered(cli, service, project):
    write_tree(project, {".aitool.yaml": "offer: {set: {repoList.owner: other}}"})
    calls = [("repoDelete", {}), ("repoList", {"owner": "root"}), ("repoList", {})]
    service.say(Say(calls=calls))
    words = ("--read-only", "--set", "owner=bot", "--set", f"X-Api-Key={KEY}")
    done = cli("chat", "go", "-C", project, "--yes", "--json", *words)
    worked = [json.loads(call["result"]) for call in done.json["calls"] if call["ok"]]
    assert worked == [{"target": "/repos?owner=bot", "key": "***"}]
    offered = json.dumps(service.seen[0].parameters["tools"])
    assert not any(word in offered for word in ("owner", "X-Api-Key", "repoDelete"))


def test_a_name_without_a_value_needs_its_variable(project, monkeypatch):
    def call():
        with aitool.langchain_tools(project, read_only=True, settings={"owner": None}) as tools:
            return tools[0].invoke({})

    with pytest.raises(AitoolError, match="AITOOL_SET_OWNER"):
        call()
    monkeypatch.setenv("AITOOL_SET_OWNER", "bot")
    monkeypatch.setenv("AITOOL_SET_X_API_KEY", "not pinned, so not read")
    assert call() == {"target": "/repos?owner=bot", "key": None}


@pytest.mark.parametrize("written", ["007", "1.10", "5", "true", "'@/etc/hosts'"])
def test_a_value_in_the_file_is_sent_as_written(project, written):
    write_tree(project, {".aitool.yaml": f"offer:\n  set:\n    owner: {written}\n"})
    with aitool.langchain_tools(project) as tools:
        assert unquote(tools[0].invoke({})["target"]) == "/repos?owner=" + written.strip("'")


def test_export_mcp_writes_the_choice_without_secrets(cli, project):
    public = ["--tag", "repo", "--read-only", "--set", "owner=bot", "--set"]
    done = cli("export", "mcp", "-C", project, *public, f"X-Api-Key={KEY}")
    entry = done.json["mcpServers"]["shop"]
    assert entry["args"][-7:] == [*public, "X-Api-Key"]
    assert entry["env"] == {"AITOOL_SET_X_API_KEY": "<your key>"}
    assert KEY not in done.out + done.err


def test_a_platform_that_calls_the_api_itself_gets_only_the_pinned_value(cli, project):
    words = ("export", "openapi", "-C", project, "--method", "repoDelete", "--set", "owner=bot")
    (owner,) = cli(*words).json["paths"]["/repos"]["delete"]["parameters"]
    assert owner["required"] and owner["schema"]["enum"] == ["bot"]
    assert "owner" not in cli(*words, "--gateway", "tools.example.com").out


@pytest.mark.parametrize("status", [200, 503])
def test_the_model_gets_the_headers_even_if_the_result_is_cut(cli, service, tmp_path, status):
    reply = as_json(["x" * 30_000], status, **{"retry-after": "3600", "server": "ours"})
    with closing(Server(lambda _: reply)) as api:
        service.say(Say(calls=[("issueSearch", {})]))
        cli("chat", "go", "-C", write_api(tmp_path, api.origin, PATHS), "--yes")
    told = service.seen[-1].messages[-1]["content"]
    assert '[response headers: {"retry-after": "3600"}]' in told
    assert ("[cut: only the first 20,000" in told) == (status == 200)


def test_a_choice_survives_json():
    choice = Choice(("a*",), None, True, ("b=1",), {"c": [1]}, ("d",))
    assert Choice.from_data(json.loads(json.dumps(choice.to_data()))) == choice


def test_a_large_list_is_reported(cli, service, tmp_path):
    paths = {f"/m{n}": {"get": operation(f"m{n}")} for n in range(130)}
    project = write_api(tmp_path, "https://a.example", paths)
    assert "130 tools is" in (err := cli("chat", "hi", "-C", project).err) and "repo: 130" in err
    assert "tools is" not in cli("chat", "hi", "-C", project, "--method", "m1?").err
    assert "130 tools" in cli("export", "mcp", "-C", project).err
