"""`aitool export`: where calls go, what is written, and what never is."""

import json

import pytest

from aitool import AitoolError
from aitool.documents import read
from aitool.export.exporting import export
from aitool.export.formats import FORMATS
from aitool.lint import validate
from support.linting import SPEC_2, planted
from support.paths import write_tree

URL = "https://tools.example.com"
OBJECT = {"type": "object", "properties": {"a": {"type": "string", "description": "A."}}}


def with_trigger(root, settings):
    return planted(root, "s.yaml", "authType: function", settings)


def test_openai_is_an_array_of_function_tools_in_the_chosen_language(cli, spec_1):
    run = cli("export", "openai", "--language", "zh", cwd=spec_1)
    [tool] = run.json
    assert tool["function"]["name"] == "echo"
    assert tool["function"]["parameters"] == {
        "type": "object",
        "properties": {
            "text": {"type": "string", "description": "文本。"},
            "config": {"type": "string", "enum": ["split", "keep"], "description": "How."},
            "self": {
                "type": "number",
                "minimum": 1,
                "maximum": 5,
                "default": 2,
                "description": "N.",
            },
        },
        "required": ["text"],
    }
    assert "echo (tone): it is a setting" in run.err and "echo (pass): it is a secret" in run.err


@pytest.mark.parametrize("name", ["openapi", "dify", "coze", "bailian", "appbuilder"])
def test_what_a_platform_cannot_call_points_to_the_gateway(cli, spec_1, tmp_path, name):
    signed = write_tree(tmp_path / "signed", SPEC_2)
    closed = with_trigger(
        tmp_path / "closed", "authType: anonymous\n            disableURLInternet: true"
    )
    for project, options, cause in (
        (spec_1, (), "spec 1"),
        (spec_1, ("--server", "https://echo-abc.cn-hangzhou.fcapp.run"), "spec 1"),
        (signed, (), "cannot sign"),
        (signed, ("--server", URL), "cannot sign"),
        (closed, ("--server", URL), "disableURLInternet"),
    ):
        run = cli("export", name, *options, cwd=project)
        assert (run.code, run.out) == (2, "")
        assert cause in run.err and "aitool serve" in run.err and "--gateway" in run.err
        assert cli("export", name, "--gateway", URL, cwd=project).code == 0


def test_a_functions_own_url_is_not_an_mcp_server(cli, spec_1):
    url = "https://echo-abc.cn-hangzhou.fcapp.run"
    run = cli("export", "mcp", "--server", url, cwd=spec_1)
    assert run.code == 2 and "is not an MCP server" in run.err
    assert f"{url}/mcp" in cli("export", "mcp", "--gateway", url, cwd=spec_1).out


def test_the_server_of_spec_1_is_its_gateway(cli, spec_1):
    run = cli("export", "openapi", "--server", f"{URL}/openapi.json", cwd=spec_1)
    assert run.json["servers"] == [{"url": URL}] and "describes the gateway" in run.err
    assert run.json["paths"]["/echo"]["post"]["security"] == [{"token": []}]
    local = cli("export", "openapi", "--server", "http://127.0.0.1:8000", cwd=spec_1)
    assert "components" not in local.json


def test_an_open_trigger_is_exported_directly_once_its_url_is_given(cli, tmp_path):
    project = with_trigger(tmp_path / "open", "authType: anonymous")
    run = cli("export", "dify", cwd=project)
    assert run.code == 2 and "--server" in run.err
    run = cli("export", "dify", "--server", URL + "/", cwd=project)
    assert (run.json["servers"], run.err) == ([{"url": URL}], "")


@pytest.mark.parametrize(
    ("settings", "key", "value"),
    [
        (
            "bearer\n            authConfig: "
            "{opaqueTokenConfig: {tokens: [{tokenData: t0ps3cret}]}}",
            "Authorization",
            "Bearer <your key>",
        ),
        (
            "jwt\n            authConfig: {tokenLookup: 'header:X-Id:Token '}",
            "X-Id",
            "Token <your key>",
        ),
        (
            "basic\n            authConfig: {password: t0ps3cret}",
            "Authorization",
            "Basic <your key>",
        ),
    ],
)
def test_a_trigger_that_takes_a_token_gets_a_placeholder(cli, tmp_path, settings, key, value):
    project = with_trigger(tmp_path / "token", f"authType: {settings}")
    run = cli("export", "coze", "--server", URL, cwd=project)
    payload = json.loads(run.json["manifest"]["auth"]["payload"])
    assert payload == {"location": "header", "key": key, "service_token": value}
    assert "t0ps3cret" not in run.out + run.err


@pytest.mark.parametrize(
    ("written", "given", "expected"),
    [
        ("https://a.example.com/v1/", None, "https://a.example.com/v1"),
        ("https://a.example.com/v1", URL, f"{URL}/v1"),
        ("/v2", URL, f"{URL}/v2"),
        ("<endpoint>/v2", URL, f"{URL}/v2"),
        ("https://a.example.com/v1", f"{URL}/v3", f"{URL}/v3"),
    ],
)
def test_the_base_path_is_kept_unless_the_server_has_one(cli, api, written, given, expected):
    path = api({"servers": [{"url": written}]}, a={})
    run = cli("export", "dify", "-C", path, *(("--server", given) if given else ()))
    assert run.json["servers"] == [{"url": expected}]


@pytest.mark.parametrize("name", FORMATS)
def test_no_secret_is_written(cli, api, spec_1, name):
    key = "sk-" + "a1" * 16
    fields = {
        "password": {"type": "string", "default": "hidden-1", "example": "hidden-2"},
        "pin": {"type": "string", "format": "password", "default": "hidden-3"},
        "login": OBJECT | {"default": {"a": "x", "api_key": "hidden-4"}},
        "note": {"type": "string", "description": f"Try {key}.", "examples": [key]},
    }
    header = {"name": "X-Api-Key", "in": "header", "required": True}
    scheme = {"type": "apiKey", "in": "query", "name": "k", "x-default": "hidden-5"}
    path = api(
        {"components": {"securitySchemes": {"k": scheme}}, "security": [{"k": []}]},
        a={
            "description": f"Use {key}.",
            "parameters": [header | {"schema": {"type": "string", "enum": ["hidden-6"]}}],
            "body": {"type": "object", "properties": fields},
        },
    )
    for run in (cli("export", name, "-C", path), cli("export", name, "--gateway", URL, cwd=spec_1)):
        assert run.code == 0
        assert not [word for word in (key, "hidden-", "hunter2") if word in run.out + run.err]


@pytest.mark.parametrize("name", FORMATS)
def test_a_description_does_not_repeat_the_value_of_a_secret(cli, api, name):
    header = {"name": "X-Api-Key", "in": "header", "required": True}
    header["schema"] = {"type": "string", "enum": ["hidden-1"], "description": "Is hidden-1."}
    fields = {
        "client_secret": {"type": "string", "default": "hidden-2", "description": "Or hidden-2."},
        "pin": {"type": "string", "format": "password", "example": "hidden-3"},
        "key": {"type": "string", "enum": ["h264-1080", "h264-720p"]},
    }
    body = {"type": "object", "properties": fields}
    path = api(
        {"info": {"title": "Shop", "version": "1", "description": "Log in with hidden-2."}},
        a={"description": "Try hidden-3 and h264-1080.", "parameters": [header], "body": body},
    )
    run = cli("export", name, "-C", path)
    assert run.code == 0 and "hidden-" not in run.out + run.err
    assert name in ("mcp", "spring-ai") or "Try *** and h264-1080." in run.out


@pytest.mark.parametrize(
    "url", ["https://me:hidden@a.example.com", f"{URL}?key=hidden", "ftp://tools", "https://a:b"]
)
def test_a_url_that_could_hold_a_secret_is_refused_and_not_repeated(cli, api, url):
    for run in (
        cli("export", "dify", "-C", api(a={}), "--server", url),
        cli("export", "mcp", "-C", api(a={}), "--url", url),
        cli("export", "openapi", "-C", api({"servers": [{"url": url}]}, a={})),
    ):
        assert (run.code, run.out) == (2, "") and "hidden" not in run.err


def test_a_secret_parameter_reaches_no_configuration(cli, tmp_path):
    declared = "    pin: {type: secret}\n    region:\n"
    project = planted(tmp_path / "p", "publish.yaml", "    region:\n", declared)
    options = ("--param", "pin=hidden-value", "--param", "region=cn-beijing")
    run = cli("export", "mcp", *options, cwd=project)
    assert run.json["mcpServers"]["demo"]["args"][-2:] == ["--param", "region=cn-beijing"]
    assert "hidden-value" not in run.out + run.err and "--param pin is a secret" in run.err
    toolset = project / "src/code/toolset.yaml"
    text = toolset.read_text(encoding="utf-8").replace("The text to repeat.", "Say {{ pin }}.")
    toolset.rename(toolset.with_suffix(".yaml.stpl")).write_text(text, encoding="utf-8")
    run = cli("export", "openai", *options, cwd=project)
    assert run.code == 2 and "hidden-value" not in run.out + run.err


def test_remote_mcp_entries(cli, spec_1):
    entry = {"url": f"{URL}/x/mcp", "headers": {"Authorization": "Bearer <your key>"}}
    options = ("--server", f"{URL}/x/mcp", "-C", spec_1)
    assert cli("export", "mcp", *options).json["mcpServers"]["sample"] == entry | {
        "type": "streamable-http"
    }
    bailian = cli("export", "bailian", *options).json["mcp"]["mcpServers"]["sample"]
    assert bailian == entry | {"type": "streamableHttp"}
    assert cli("export", "Spring_AI", *options, "-o", spec_1 / "application.yml").code == 0
    assert read(spec_1 / "application.yml").data["spring"]["ai"]["mcp"]["client"] == {
        "request-timeout": "180s",
        "streamable-http": {"connections": {"sample": {"url": URL, "endpoint": "/x/mcp"}}},
    }


def test_files_are_written_in_the_form_that_their_name_asks_for(cli, api, tmp_path):
    source = ("-C", api(a={"body": OBJECT, "description": "是: no\n# yes"}))
    printed = cli("export", "coze", *source).json
    assert cli("export", "coze", *source, "-o", "plugin").out == ""
    assert {p.stem: read(p).data for p in (tmp_path / "plugin").iterdir()} == printed
    assert cli("export", "dify", *source, "-o", "新 建/a.yaml").code == 0
    assert read(tmp_path / "新 建/a.yaml").data == cli("export", "dify", *source).json
    assert (tmp_path / "新 建/a.yaml").read_text(encoding="utf-8").startswith("openapi:")


def test_nothing_is_overwritten_unasked(cli, api, tmp_path):
    write_tree(tmp_path, {"out/manifest.json": "mine"})
    command = ("export", "coze", "-C", api(a={}), "-o", "out")
    run = cli(*command)
    assert run.code == 2 and "--force" in run.err
    assert [p.read_bytes() for p in (tmp_path / "out").iterdir()] == [b"mine"]
    assert (cli(*command, "--force").code, cli(*command).code) == (0, 0)


def test_json_form_holds_what_stderr_reports(cli, api):
    path = api(**{"a.b": {}, "gone": {"verb": "delete"}})
    run = cli("export", "bailian", "-C", path, "--json")
    assert run.json["methods"] == {"a.b": "a_b"}
    assert run.json["left_out"] == {"gone": "Bailian cannot send DELETE"}
    assert [loss["remedy"] for loss in run.json["losses"]] == ["calls it `a_b`"]
    assert "warning: gone is left out: Bailian cannot send DELETE\n" in run.err


def test_methods_are_chosen_by_name_or_tag_under_the_same_names(cli, api):
    path = api(**{"a.b": {}, "a b": {}, "c": {"tags": ["x"]}})
    everything = cli("export", "openai", "-C", path, "--json").json["methods"]
    chosen = cli("export", "openai", "-C", path, "--json", "--method", "a.b", "--tag", "x")
    assert chosen.json["methods"] == {name: everything[name] for name in ("a.b", "c")}


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        ("cose", "did you mean `coze`?"),
        ("langchain", "langchain_tools"),
        ("qwen", "`openai`"),
        ("openai --tag y", "no tag `y`"),
        ("mcp --method a --gateway tools.example.com", "the server decides"),
        ("dify --local", "aitool serve"),
        (f"dify --server {URL} --gateway {URL}", "either"),
    ],
)
def test_usage_errors_say_what_to_do(cli, api, words, hint):
    run = cli("export", *words.split(), "-C", api(a={}, b={}))
    assert (run.code, run.out) == (2, "") and hint in run.err


def with_triggers(root, **auth_types):
    """One HTTP trigger for each qualifier, in order."""
    project = write_tree(root, SPEC_2)
    data = read(project / "src/s.yaml").data
    [resource] = data["resources"].values()
    [trigger] = resource["props"]["triggers"]
    resource["props"]["triggers"] = [
        trigger
        | {"triggerName": qualifier, "qualifier": qualifier}
        | {"triggerConfig": trigger["triggerConfig"] | {"authType": auth_type}}
        for qualifier, auth_type in auth_types.items()
    ]
    return write_tree(project, {"src/s.yaml": json.dumps(data, indent=1)})


@pytest.mark.parametrize(
    ("auth_types", "problem"),
    [
        ({"prod": "anonymous", "LATEST": "function"}, "cannot sign"),
        ({"prod": "anonymous", "test": "function"}, "cannot sign"),
        ({"prod": "anonymous", "test": "bearer"}, "none has the qualifier LATEST"),
    ],
)
def test_an_open_trigger_does_not_hide_a_closed_one(cli, tmp_path, auth_types, problem):
    project = with_triggers(tmp_path / "p", **auth_types)
    run = cli("export", "dify", "--server", URL, cwd=project)
    assert (run.code, run.out) == (2, "") and problem in run.err
    [finding] = [f for f in validate(project, targets=["dify"]).findings if problem in f.message]
    line = (project / "src/s.yaml").read_text(encoding="utf-8").splitlines()[finding.line - 1]
    assert f'"authType": "{list(auth_types.values())[1]}"' in line


@pytest.mark.parametrize(
    "auth_types", [{"prod": "function", "LATEST": "bearer"}, {"a": "bearer", "b": "bearer"}]
)
def test_the_key_is_that_of_the_trigger_in_use(cli, tmp_path, auth_types):
    run = cli("export", "dify", "--server", URL, cwd=with_triggers(tmp_path / "p", **auth_types))
    assert run.json["components"]["securitySchemes"]["trigger"]["scheme"] == "bearer"


@pytest.mark.parametrize(
    ("typed", "url"), [("localhost:9000", "http://localhost:9000"), (" tools.example.com/", URL)]
)
def test_a_url_without_a_scheme_is_completed_as_invoke_does(cli, api, typed, url):
    source = ("-C", api({"servers": []}, a={}))
    [entry] = cli("export", "mcp", "--url", typed, *source).json["mcpServers"].values()
    assert entry["args"][-2:] == ["--url", url]
    for option in ("--server", "--gateway"):
        assert cli("export", "dify", option, typed, *source).json["servers"] == [{"url": url}]


def test_a_server_without_a_scheme_in_a_description_is_refused(cli, api):
    run = cli("export", "openapi", "-C", api({"servers": [{"url": "tools"}]}, a={}))
    assert (run.code, run.out) == (2, "") and "--server" in run.err


def test_only_openapi_can_do_without_an_absolute_server(cli, api):
    path = api({"servers": [{"url": "/v2"}]}, a={})
    assert cli("export", "openapi", "-C", path).json["servers"] == [{"url": "/v2"}]
    run = cli("export", "coze", "-C", path)
    assert run.code == 2 and "--server" in run.err


def test_a_language_that_no_description_has_is_mentioned(cli, spec_1):
    assert "marked as `fr`" in cli("export", "openai", "--language", "fr", cwd=spec_1).err


def test_the_python_api_takes_the_options_as_keywords(tmp_path):
    write_tree(tmp_path, SPEC_2)
    result = export("openai", tmp_path, methods=["echo"], tags=[], settings={"text": "fixed"})
    assert result.files["tools.json"][0]["function"]["parameters"]["properties"] == {}
    with pytest.raises(AitoolError, match="missing"):
        export("openai", tmp_path, methods=["missing"])


def test_settings_in_python_are_values_and_never_words_or_files(cli, api):
    fields = {"note": {"type": "string"}, "size": {"type": "integer"}}
    path = api(a={"body": {"type": "object", "properties": fields}})
    document = export("openapi", path, settings={"note": "@a=b", "a.size": 5}).files["openapi.json"]
    words = ("--set", 'note:="@a=b"', "--set", "a.size=5")
    assert document == cli("export", "openapi", "-C", path, *words).json
    body = document["paths"]["/a"]["post"]["requestBody"]["content"]["application/json"]
    assert [s["enum"] for s in body["schema"]["properties"].values()] == [["@a=b"], [5]]


def test_many_renamed_methods_are_one_warning(cli, api):
    path = api(**{f"a_name_that_is_too_long_for_coze_{n}": {} for n in range(12)})
    run = cli("export", "coze", "-C", path)
    assert run.err.count("allows only names") == 1 and "12 methods: Coze allows" in run.err
    assert len(cli("export", "coze", "-C", path, "--json").json["methods"]) == 12


@pytest.mark.parametrize("format", ["openapi", "dify", "coze"])
def test_only_openapi_keeps_a_parameter_without_a_name(api, format):
    parameters = [{"name": name, "in": "query", "schema": {"type": "string"}} for name in ("", "b")]
    document, *_ = export(format, api(a={"parameters": parameters})).files.values()
    names = [parameter["name"] for parameter in document["paths"]["/a"]["post"]["parameters"]]
    assert names == (["", "b"] if format == "openapi" else ["b"])


@pytest.mark.parametrize("format", ["openapi", "openai"])
def test_a_sample_session_cookie_is_not_exported(cli, tmp_path, format):
    cookies = [
        {"name": name, "in": "cookie", "schema": {"type": "string", "default": value}}
        for name, value in (("JSESSIONID", "wombat"), ("theme", "dark"))
    ]
    get = {"operationId": "a", "summary": "A.", "parameters": cookies, "responses": {}}
    api = {"openapi": "3.0.1", "info": {"title": "a", "version": "1"}, "paths": {"/": {"get": get}}}
    (tmp_path / "toolset.yaml").write_text(json.dumps(api), encoding="utf-8")
    done = cli("export", format)
    assert done.code == 0 and "dark" in done.out and "wombat" not in done.out
