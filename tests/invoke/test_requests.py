"""Requests against OpenAPI's own table of styles, as a server receives them."""

import email
import email.policy
import json
import random
from urllib.parse import unquote

import httpx
import pytest

import aitool
from support.samples import random_text
from support.serving import serving

LIST, OBJECT = ["blue", "black"], {"R": 100, "G": 200}
TEXT = {"type": "string"}
FILE = {"type": "string", "format": "binary"}


def parameter(name, place, schema=None, **more):
    return {"name": name, "in": place, "schema": schema or {}, **more}


def body(schema, media_type="application/json", required=True, **more):
    return {"required": required, "content": {media_type: {"schema": schema, **more}}}


def fields(**properties):
    return {"type": "object", "properties": properties}


@pytest.fixture
def sent(api, server):
    def call(arguments, *parameters, route="/x", top=None, **operation):
        operation = {"operationId": "op", "parameters": parameters, **operation}
        tool = aitool.load(api({route: {"post": operation}}, **top or {}))
        with aitool.Client(tool, aitool.Url(server.url)) as client:
            client.call("op", arguments)
        return server.received[-1]

    return call


@pytest.mark.parametrize(
    ("style", "explode", "expected"),
    [
        ("simple", False, ["blue", "blue,black", "R,100,G,200"]),
        ("simple", True, ["blue", "blue,black", "R=100,G=200"]),
        ("label", False, [".blue", ".blue,black", ".R,100,G,200"]),
        ("label", True, [".blue", ".blue.black", ".R=100.G=200"]),
        ("matrix", False, [";c=blue", ";c=blue,black", ";c=R,100,G,200"]),
        ("matrix", True, [";c=blue", ";c=blue;c=black", ";R=100;G=200"]),
    ],
)
def test_path_styles(sent, style, explode, expected):
    declared = parameter("c", "path", style=style, explode=explode)
    targets = [sent({"c": v}, declared, route="/x/{c}").target for v in ("blue", LIST, OBJECT)]
    assert targets == [f"/x/{text}" for text in expected]


@pytest.mark.parametrize(
    ("options", "value", "query"),
    [
        ({}, LIST, "?c=blue&c=black"),
        ({}, OBJECT, "?R=100&G=200"),
        ({}, "", "?c="),
        ({}, [], ""),
        ({}, None, ""),
        ({}, [True, 0, 2.0], "?c=true&c=0&c=2"),
        ({}, "a b+&=#/你", "?c=a%20b%2B%26%3D%23%2F%E4%BD%A0"),
        ({"allowReserved": True}, "a/b:c&d#", "?c=a/b:c%26d%23"),
        ({"explode": False}, ["a,b", "c"], "?c=a%2Cb,c"),
        ({"explode": False}, [], ""),
        ({"explode": False}, OBJECT, "?c=R,100,G,200"),
        ({"style": "spaceDelimited"}, LIST, "?c=blue%20black"),
        ({"style": "pipeDelimited"}, LIST, "?c=blue%7Cblack"),
        ({"style": "pipeDelimited", "explode": True}, LIST, "?c=blue&c=black"),
        ({"style": "deepObject"}, {"R": 1, "a": {"b": 2}}, "?c%5BR%5D=1&c%5Ba%5D%5Bb%5D=2"),
        (
            {"content": {"application/json": {"schema": {}}}},
            {"a": [1]},
            "?c=%7B%22a%22%3A%5B1%5D%7D",
        ),
    ],
)
def test_query_styles(sent, options, value, query):
    assert sent({"c": value}, parameter("c", "query", **options)).target == f"/x{query}"


def test_headers_and_cookies(sent):
    request = sent(
        {"X-A": LIST, "X-B": OBJECT, "Host": "other", "id": "a; admin=1", "tag": "eA=="},
        *(parameter("X-A", "header"), parameter("X-B", "header", explode=True)),
        *(parameter("X-Unused", "header"), parameter("Host", "header")),
        *(parameter("id", "cookie"), parameter("tag", "cookie")),
    )
    assert request.headers["x-a"] == "blue,black"
    assert request.headers["x-b"] == "R=100,G=200"
    assert request.headers["cookie"] == "id=a%3B%20admin=1; tag=eA=="
    assert request.headers["host"].startswith("127.0.0.1:")
    assert "x-unused" not in request.headers


@pytest.mark.parametrize("value", ["a\r\nX-Admin: 1", "a\nb", "a\0"])
def test_an_argument_cannot_add_a_header(sent, server, value):
    with pytest.raises(aitool.ArgumentError, match="line break"):
        sent({"h": value}, parameter("h", "header"))
    assert not server.received


@pytest.mark.parametrize("value", ["", ".", "..", "../admin", "..\\x", "..;", "me", "7/keys", "7/"])
def test_an_argument_cannot_change_the_route(api, server, value):
    routes = ("/users/{id}", "/users/me", "/users/{id}/keys", "/users/{id}/")
    tool = aitool.load(api({r: {"get": {"operationId": f"m{i}"}} for i, r in enumerate(routes)}))
    with pytest.raises(aitool.ArgumentError):
        aitool.Client(tool, aitool.Url(server.url)).call("m0", {"id": value})
    assert not server.received


def test_any_text_arrives_as_itself(api, server):
    declared = [parameter("p", "path"), parameter("q", "query")]
    tool = aitool.load(api({"/x/{p}/y": {"get": {"operationId": "op", "parameters": declared}}}))
    seeded = random.Random(2)
    with aitool.Client(tool, aitool.Url(server.url)) as client:
        for _ in range(200):
            text = "%2F" + random_text(seeded)
            client.call("op", {"p": text, "q": text})
            request = server.received[-1]
            assert [unquote(part) for part in request.path.split("/")] == ["", "x", text, "y"]
            assert request.query == [("q", text)]


def test_path_level_parameters_and_a_name_in_both_query_and_body(api, server, invoke):
    operation = {"operationId": "update a pet", "requestBody": body(fields(id=TEXT, name=TEXT))}
    shared = [parameter("id", "query", {"type": "integer"})]
    api({"/pets": {"parameters": shared, "put": operation}}, servers=[{"url": f"{server.url}/v1/"}])
    for name in ("update a pet", "update_a_pet"):
        assert invoke(name, "id=1", "body_id=2").code == 0
        request = server.received.pop()
        assert (request.verb, request.target) == ("PUT", "/v1/pets?id=1")
        assert request.body == b'{"id":"2"}'


@pytest.mark.parametrize(
    ("written", "given", "path"),
    [
        ("<endpoint>", "", "/x"),
        ("<endpoint>/v1", "/", "/v1/x"),
        ("/v1", "", "/v1/x"),
        ("https://api.invalid/v1", "", "/v1/x"),
        ("https://api.invalid/v1", "/v2/?k=1", "/v2/x?k=1"),
    ],
)
def test_url_keeps_the_base_path_unless_it_has_its_own(api, server, invoke, written, given, path):
    api({"/x": {"get": {"operationId": "op"}}}, servers=[{"url": written}])
    invoke("op", "--url", server.url + given)
    assert server.received[0].target == path


def test_json_bodies(sent):
    node = {"$ref": "#/components/schemas/Node"}
    schemas = {"Node": fields(n={"type": "integer"}, kids={"type": "array", "items": node})}
    top = {"components": {"schemas": schemas}}
    tree = {"kids": [{"kids": [{"n": 1, "kids": []}]}], "more": "你"}
    both = body({"allOf": [node, fields(more=TEXT, unused=TEXT | {"default": "x"})]})
    assert json.loads(sent(tree, requestBody=both, top=top).body) == tree
    with pytest.raises(aitool.ArgumentError, match=r"`kids\[0\].kids\[0\].n` must be an integer"):
        sent({"kids": [{"kids": [{"n": "1"}]}]}, requestBody=both, top=top)
    assert sent({"body": []}, requestBody=body({"type": "array"})).body == b"[]"
    either = body({"oneOf": [TEXT, fields(a=TEXT)]})
    assert sent({"body": "a"}, requestBody=either).body == b'"a"'
    nullable = body(fields(a=TEXT | {"nullable": True}, b=TEXT))
    assert sent({"a": None, "b": None}, requestBody=nullable).body == b'{"a":null}'
    assert sent({}, requestBody=body(fields(a=TEXT))).body == b"{}"
    nothing = sent({}, requestBody=body(fields(a=TEXT), required=False))
    assert (nothing.body, nothing.headers.get("content-type")) == (b"", None)


def test_a_list_given_as_data_is_the_array_body(api, server, invoke):
    api({"/x": {"post": {"operationId": "op", "requestBody": body({"type": "array"})}}})
    invoke("op", "--data", "[1, 2]", "--url", server.url)
    assert server.received[0].body == b"[1,2]"


def test_form_bodies(sent):
    schema = fields(a={}, b={}, c={}, d={}, e={})
    encoding = {"c": {"explode": False}, "e": {"style": "deepObject"}}
    form = body(schema, "application/x-www-form-urlencoded", encoding=encoding)
    request = sent(
        {"a": "x y&", "b": LIST, "c": LIST, "d": {"k": 1}, "e": {"k": 1}}, requestBody=form
    )
    assert request.headers["content-type"] == "application/x-www-form-urlencoded"
    assert request.body == b"a=x%20y%26&b=blue&b=black&c=blue,black&d=%7B%22k%22%3A1%7D&e%5Bk%5D=1"


def test_multipart_bodies_carry_files_intact(api, server, invoke, tmp_path):
    content = bytes(range(256))
    (tmp_path / "图 1.png").write_bytes(content)
    schema = fields(
        files={"type": "array", "items": FILE},
        note=TEXT,
        meta={"type": "object"},
        tags={"type": "array"},
    )
    api({"/x": {"post": {"operationId": "op", "requestBody": body(schema, "multipart/form-data")}}})
    words = ["files=@图 1.png", "files=raw", "note=@你", 'meta={"a":1}', "tags=a", "tags=b"]
    assert invoke("op", *words, "--url", server.url).code == 0
    request = server.received[0]
    head = f"Content-Type: {request.headers['content-type']}\r\n\r\n".encode()
    parts = email.message_from_bytes(head + request.body, policy=email.policy.HTTP).iter_parts()
    assert [
        (p.get_filename(), p.get_content_type(), p.get_payload(decode=True)) for p in parts
    ] == [
        ("图 1.png", "image/png", content),
        ("files", "application/octet-stream", b"raw"),
        (None, "text/plain", "@你".encode()),
        (None, "application/json", b'{"a":1}'),
        (None, "text/plain", b"a"),
        (None, "text/plain", b"b"),
    ]


def test_bytes_go_raw_or_as_base64_and_text_never_names_a_file(sent):
    raw = body(FILE, "application/pdf")
    assert sent({"body": b"\xff\0"}, requestBody=raw).body == b"\xff\0"
    assert sent({"body": "@toolset.yaml"}, requestBody=raw).body == b"@toolset.yaml"
    encoded = body(fields(a={"type": "string", "format": "byte"}))
    assert sent({"a": b"\xff\0"}, requestBody=encoded).body == b'{"a":"/wA="}'
    with pytest.raises(aitool.ArgumentError, match="`a` is not declared as a file"):
        sent({"a": b"hello"}, requestBody=body(fields(a=TEXT)))


def test_a_redirect_is_reported_and_not_followed(api, server, invoke):
    server.answer = lambda _: httpx.Response(307, headers={"location": f"{server.url}/y?t=1"})
    api({"/x": {"get": {"operationId": "op"}}})
    outcome = invoke("op", "--url", server.url)
    assert (outcome.code, len(server.received)) == (1, 1)
    assert f"redirects to {server.url}/y," in outcome.err


def test_a_cookie_header_joins_the_cookie_parameters(sent):
    declared = (parameter("sid", "cookie"), parameter("Cookie", "header"))
    assert sent({"sid": "a", "Cookie": "b=c"}, *declared).headers["cookie"] == "sid=a; b=c"


def test_a_variable_in_the_query_of_a_route_is_filled(sent):
    request = sent({"q": "中&x=1"}, parameter("q", "path"), route="/x?q={q}&v=2")
    assert request.query == [("q", "中&x=1"), ("v", "2")]


def test_allow_reserved_lets_escapes_through(sent):
    declared = parameter("r", "query", allowReserved=True)
    assert sent({"r": "a/%2F 5%"}, declared).target == "/x?r=a/%2F%205%25"


def test_a_number_in_a_url_has_no_exponent(sent):
    request = sent({"n": [1e-7, 2.0, 1e16, -0.5]}, parameter("n", "query", explode=False))
    assert request.target == "/x?n=0.0000001,2,10000000000000000,-0.5"


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("application/x-www-form-urlencoded", b"t=%D6%D0%20%E9F"),
        ("application/json", '{"t":"中 镕"}'.encode("gbk")),
        ("text/xml", "中 镕".encode("gbk")),
    ],
)
def test_a_body_is_written_in_its_declared_charset(sent, kind, expected):
    name, schema = ("body", TEXT) if kind == "text/xml" else ("t", fields(t=TEXT))
    declared = body(schema, f"{kind}; charset=GBK")
    assert sent({name: "中 镕"}, requestBody=declared).body == expected
    with pytest.raises(aitool.ArgumentError, match="cannot be encoded in gbk"):
        sent({name: "😀"}, requestBody=declared)


def test_a_files_name_is_not_uploaded_as_its_content(api, server, invoke, tmp_path):
    declared = body(fields(photo=FILE), "multipart/form-data")
    api({"/x": {"post": {"operationId": "op", "requestBody": declared}}})
    (tmp_path / "a.png").write_bytes(b"PNG")
    outcome = invoke("op", "photo=a.png", "--url", server.url)
    assert (outcome.code, server.received) == (2, [])
    assert "write photo=@a.png" in outcome.err


def replying(server, status, content=b"", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    server.answer = lambda _: httpx.Response(status, content=content, headers=headers)


@pytest.mark.parametrize(
    ("label", "charset", "name"),
    [("gb2312", "gbk", "陶喆"), ('"GBK"', "gb18030", "刘䶮"), ("us-ascii", "utf-8", "é")],
)
def test_text_is_read_in_the_charset_that_servers_mean(api, server, invoke, label, charset, name):
    api({"/x": {"get": {"operationId": "op"}}})
    content = f'["{name}"]'.encode(charset)
    replying(server, 200, content, content_type=f"application/json; charset={label}")
    assert invoke("op", "--url", server.url, "--json").json["result"] == [name]


@pytest.mark.parametrize("kind", ["application/json", "text/plain; charset=nonsense"])
def test_invalid_text_keeps_its_bytes_and_is_still_readable(api, server, invoke, kind):
    tool = aitool.load(api({"/x": {"get": {"operationId": "op"}}}))
    replying(server, 200, b'"ab\xe4\xb8"', content_type=kind)
    record = invoke("op", "--url", server.url, "--json").json
    assert record["base64"] == "ImFi5Lgi" and "not valid in its charset" in record["warnings"][0]
    with aitool.Client(tool, aitool.Url(server.url)) as client:
        assert client.call("op").lossy_text == '"ab\ufffd"'
        replying(server, 200, b"\xff", content_type="image/png")
        assert client.call("op").lossy_text is None
    replying(server, 400, b"no such user \xe4\xb8", content_type=kind)
    assert "no such user" in invoke("op", "--url", server.url).err


@pytest.mark.parametrize(
    ("verb", "declared", "status", "said"),
    [
        ("post", ["303"], 303, None),
        ("post", ["201", "303"], 303, None),
        ("get", ["302", "404"], 302, None),
        ("post", ["3XX"], 302, None),
        ("delete", ["204", "307"], 307, "pass that URL with --url"),
        ("get", ["200", "302"], 302, "pass that URL with --url"),
        ("post", ["200"], 303, "may have run"),
        ("post", ["303"], 302, "may have run"),
    ],
)
def test_a_redirect_can_be_the_result(api, server, invoke, verb, declared, status, said):
    responses = {code: {"description": ""} for code in declared}
    api({"/x": {verb: {"operationId": "op", "responses": responses}}})
    replying(server, status, location="/orders/42")
    outcome = invoke("op", "--url", server.url, "--json")
    assert (outcome.code, len(server.received)) == (1 if said else 0, 1)
    assert outcome.json["headers"] == {"location": "/orders/42"}
    assert said in outcome.err if said else outcome.err == ""


@pytest.mark.parametrize("value", [[], None])
@pytest.mark.parametrize(
    "place",
    ["query", "header", "cookie", "application/x-www-form-urlencoded", "multipart/form-data"],
)
def test_a_required_value_is_never_left_out(sent, server, place, value):
    ids = {"type": "array", "items": TEXT, "nullable": True}

    def call(required):
        if "/" not in place:
            return sent({"ids": value}, parameter("ids", place, ids, required=required))
        schema = fields(ids=ids) | ({"required": ["ids"]} if required else {})
        return sent({"ids": value}, requestBody=body(schema, place))

    with pytest.raises(aitool.ArgumentError, match="`ids` is required, but an empty"):
        call(True)
    assert not server.received
    assert call(False).target == "/x"


def test_a_required_object_may_be_empty_only_if_it_groups_parameters(sent):
    group = parameter("page", "query", fields(size=TEXT), required=True)
    assert sent({"page": {}}, group).target == "/x"
    with pytest.raises(aitool.ArgumentError, match="`page` is required"):
        sent({"page": {}}, group | {"style": "deepObject", "explode": True})


def test_required_values_that_are_sent_although_they_are_false(sent):
    schema = fields(a=TEXT, b={"type": "integer"}, c={"type": "object"}) | {"required": [*"abc"]}
    form = body(schema, "application/x-www-form-urlencoded")
    query = parameter("q", "query", TEXT, required=True)
    got = sent({"q": "", "a": "", "b": 0, "c": {}}, query, requestBody=form)
    assert (got.target, got.body) == ("/x?q=", b"a=&b=0&c=%7B%7D")


@pytest.mark.slow
def test_a_call_through_a_gateway_makes_the_same_request(api, server, invoke, tmp_path):
    places = [parameter("page[size]", "query", TEXT), parameter("X-Mode", "header", TEXT)]
    upload = fields(file=FILE, note=FILE, more={"type": "array", "items": FILE})
    operations = {
        "search": {"parameters": places, "requestBody": body(fields(q=TEXT))},
        "upload": {"requestBody": body(upload, "multipart/form-data")},
        "raw": {"requestBody": body(FILE, "application/octet-stream")},
        "text": {"requestBody": body(TEXT, "text/plain")},
    }
    paths = {f"/{name}": {"post": {"operationId": name, **op}} for name, op in operations.items()}
    root = api(
        paths | {"/pets": {"get": {"operationId": "list pets"}}}, servers=[{"url": server.url}]
    )
    (tmp_path / "a.png").write_bytes(b"\xff\0")
    (tmp_path / "a.txt").write_text("你好", encoding="utf-8")
    replying(server, 200, b"[1.50]", content_type="application/json", x_total_count="7")

    def seen(*words):
        record, got = invoke(*words, "--json").json, server.received.pop()
        boundary = got.headers.get("content-type", "").partition("boundary=")[2].encode()
        content = got.body.replace(boundary, b"")
        return record["result"], record["headers"], got.target, got.headers.get("x-mode"), content

    with serving(root) as gateway:
        for outside_the_body in ("page[size]=5", "X-Mode=a"):
            refused = invoke("search", "q=a", outside_the_body, "--url", gateway.url)
            assert refused.code == 1 and "/mcp URL" in refused.err and not server.received
        for words in (
            ("list pets",),
            ("search", "q=a", "page[size]=5", "X-Mode=b"),
            ("upload", "file=@a.png", 'note:="abcd"', "more=@a.png", "more=@a.txt"),
            ("raw", "body=@a.png"),
            ("text", "body=@a.txt"),
        ):
            assert seen(*words, "--url", f"{gateway.url}/mcp") == seen(*words)
        assert seen("search", "q=a", "--url", gateway.url) == seen("search", "q=a")


def test_an_api_whose_own_path_ends_like_a_gateways(api, server, invoke):
    api({"/x": {"get": {"operationId": "op"}}}, servers=[{"url": "/v1/mcp"}])
    invoke("op", "--url", f"{server.url}/v1/mcp")
    assert [(got.verb, got.target) for got in server.received] == [("GET", "/v1/mcp/x")]


@pytest.mark.parametrize(
    "options", ['{"api_key": "hunter2"}', '{"a": [{"b": {"password": "hunter2"}}]}']
)
def test_a_secret_in_a_free_form_object_is_masked(api, server, invoke, options):
    schema = fields(options={"type": "object"}, small={"type": "integer"})
    api({"/x": {"post": {"operationId": "op", "requestBody": body(schema)}}})
    server.answer = lambda got: httpx.Response(400, text=f"invalid: {got.body.decode()}")
    assert '"***"' in invoke("op", f"options:={options}", "--url", server.url).err
    outcome = invoke("op", f"small:={options}", "--url", server.url)
    assert outcome.code == 2 and "`small`" in outcome.err


def test_a_basic_password_is_masked_when_it_is_quoted_alone(api, server, invoke, monkeypatch):
    schemes = {"securitySchemes": {"b": {"type": "http", "scheme": "basic"}}}
    api({"/x": {"get": {"operationId": "op"}}}, components=schemes, security=[{"b": []}])
    monkeypatch.setenv("AITOOL_SECRET_B_127_0_0_1", "admin:hunter2")
    server.answer = lambda _: httpx.Response(401, text="wrong password hunter2 of admin")
    assert "wrong password *** of admin" in invoke("op", "--url", server.url).err
