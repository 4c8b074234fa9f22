import contextlib
import random

import pytest

import aitool
from aitool.invoke.arguments.parse import parse_json, parse_words
from support.samples import AWKWARD, random_data, random_text


@pytest.mark.parametrize(
    ("words", "sent"),
    [
        (["zip=007"], {"zip": "007"}),
        (["zip=true"], {"zip": "true"}),
        (["zip=a=b:=c"], {"zip": "a=b:=c"}),
        (["zip=@home"], {"zip": "@home"}),
        (["zip="], {"zip": ""}),
        (["zip:=null"], {}),
        (["mode:=null"], {}),
        (["count=007", "ratio=-.5", "loud=False"], {"count": 7, "ratio": -0.5, "loud": False}),
        (["count=3.0", "ratio=1e-300"], {"count": 3, "ratio": 1e-300}),
        (["ids=1", "ids=2"], {"ids": [1, 2]}),
        (["ids=1"], {"ids": [1]}),
        (["ids="], {"ids": []}),
        (["ids=[1, 12345678901234567890123]"], {"ids": [1, 12345678901234567890123]}),
        (['meta={"a": "你"}', "mode=fancy"], {"meta": {"a": "你"}, "mode": "fancy"}),
        (["--data", '{"text": "old", "count": 2}'], {"count": 2}),
    ],
)
def test_values_get_their_declared_type(greet, words, sent):
    assert greet("text=你好", *words).json == {"text": "你好", "mode": "plain"} | sent


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "`text` is missing"),
        (["txet=a"], "no argument `txet`; did you mean `text`?\n  help"),
        (["text=a", "count=many"], '`count` must be an integer, not "many"'),
        (["text=a", "count=1.5"], "`count` must be an integer, not 1.5"),
        (["text=a", "count=10"], "`count` must be at most 9, not 10"),
        (["text=a", "ratio=nan"], "`ratio` must be a number"),
        (["text=a", "ratio=1e999"], "`ratio` must be a number"),
        (["text=a", "mode=fancyy"], 'did you mean "fancy"?'),
        (["text=a", "ids=1", "ids=x"], "`ids[1]` must be an integer"),
        (["text=a", "ids=1,2"], "ids=A ids=B"),
        (["text:=5"], "`text` must be a string, not 5"),
        (["text=a", "text=b"], "`text` is given 2 times"),
        (["text=hello", "world"], "argument 2 is not name=value"),
        (["text＝a"], "full-width"),
        (['{"text": "a"}'], "put --data before it"),
        (["text=\udcc4\udce3"], "UTF-8"),
        (["--data", "{text: a}"], "use --data @FILE"),
        (["--data", '{"text"："a"}'], "ASCII forms"),
        (["--data", '{"text": "a", "text": "b"}'], "`text` appears twice"),
        (["--data", '{"text": "a", "ratio": NaN}'], "NaN"),
        (["--data", "{}\n{}"], "use --batch"),
        (["--data", "```json\n{}\n```"], "Markdown fence"),
        (["ids:=@\0"], "cannot read"),
        (["--data", "[1]"], "not a JSON object"),
        (["--data", "s.yaml"], "--data @s.yaml"),
        (["--data", "@none.json"], "cannot read none.json"),
        (["--data", "[" * 100_000], "nested more than 100"),
        (["text=a", "meta:=" + '{"a":' * 200 + "1" + "}" * 200], "nested more than 100"),
        (["--wait"], "--wait needs --async or --status"),
        (["--batch", "x", "--status", "t"], "cannot be used with"),
    ],
)
def test_what_is_wrong_is_explained_and_never_sent(greet, fc, words, said):
    outcome = greet(*words)
    assert (outcome.code, outcome.out, fc.received) == (2, "", [])
    assert said in outcome.err


def test_all_faults_come_at_once(greet):
    assert greet("count=0", "loud=maybe").err.count("\n  - ") == 3


def test_an_unknown_method_gets_a_suggestion(invoke, spec1):
    spec1()
    assert "did you mean `greet`?" in invoke("great", "--local").err


@pytest.mark.parametrize("words", [["key=hunter2"], ['key:=["hunter2"]'], ['key:="hunter2']])
def test_a_wrong_secret_is_not_shown(greet, spec1, words):
    spec1("  - {name: key, type: secret-input, enum: [other]}\n")
    outcome = greet("text=a", *words)
    assert outcome.code == 2
    assert "`key`" in outcome.err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_data_files_as_people_save_them(greet, tmp_path, encoding):
    content = '{\r\n\t"text": "你好"\r\n}\r\n\r\n'.encode(encoding)
    (tmp_path / "参数 1.json").write_bytes(content)
    assert greet("--data", "@参数 1.json").json["text"] == "你好"
    assert greet("--data", "-", stdin=content).json["text"] == "你好"
    assert greet("text=a", "meta:=@参数 1.json").json["meta"] == {"text": "你好"}


def test_json_as_powershell_writes_it_is_read(greet, tmp_path):
    (tmp_path / "a.json").write_bytes('{"text": "你好"}\r\n'.encode("utf-16"))
    assert greet("-d", "@a.json").json["text"] == "你好"
    assert greet("text=a", "meta:=@a.json").json["meta"] == {"text": "你好"}


def test_a_bare_function_gets_such_json_as_utf8(invoke, greet, fc):
    words = ("demo-greet", "--function", "--endpoint", fc.url, "-d", "-")
    invoke(*words, stdin='{"a": "你"}'.encode("utf-16"))
    invoke(*words, stdin=b"\xff\xfe\x01")
    assert [request.body for request in fc.received] == ['{"a": "你"}'.encode(), b"\xff\xfe\x01"]


def test_another_encoding_is_named(greet):
    assert "save it as UTF-8" in greet("-d", "-", stdin='{"text": "你好"}'.encode("gbk")).err


def test_alternatives_are_explained_by_the_nearest_one(invoke, api):
    def pet(kind, field):
        properties = {"kind": {"enum": [kind]}, field: {"type": "integer"}}
        return {"type": "object", "required": ["kind", field], "properties": properties}

    schema = {"oneOf": [pet("cat", "lives"), pet("dog", "tricks")]}
    body = {"required": True, "content": {"application/json": {"schema": schema}}}
    api({"/pets": {"post": {"operationId": "add", "requestBody": body}}})
    assert ": `body.tricks` is missing\n" in invoke("add", 'body={"kind": "dog"}').err
    assert "`body` must be an object, not 1" in invoke("add", "body:=1").err
    assert "`body` matches none of its alternatives" in invoke("add", 'body={"kind": "x"}').err


def test_a_fault_deep_in_recursive_alternatives_is_found_without_trying_them_all(invoke, api):
    node = {"$ref": "#/components/schemas/Node"}
    kinds = [
        {"properties": {"a": {"enum": [n]}, "b": node, "c": {"type": "integer"}}} for n in range(6)
    ]
    body = {"content": {"application/json": {"schema": node}}}
    operation = {"operationId": "find", "requestBody": body}
    api({"/x": {"post": operation}}, components={"schemas": {"Node": {"oneOf": kinds}}})
    value = '{"a": 1, "b": ' * 7 + '{"a": 2, "c": "x"}' + "}" * 7
    assert f"`body{'.b' * 7}.c` must be an integer" in invoke("find", f"body={value}").err


def test_a_schema_that_many_references_lead_to_is_explained_once(invoke, api):
    def twice(n):
        return {"allOf": [{"$ref": f"#/components/schemas/S{n}"}] * 2}

    schemas = {f"S{n}": twice(n + 1) for n in range(20)} | {"S20": {"type": "integer"}}
    declared = [{"name": "n", "in": "query", "schema": twice(0)}]
    api(
        {"/x": {"get": {"operationId": "op", "parameters": declared}}},
        components={"schemas": schemas},
    )
    assert ': `n` must be an integer, not "x"\n' in invoke("op", "n=x").err


def test_any_words_give_arguments_or_an_argument_error(spec1):
    client = aitool.Client(aitool.load(spec1()), aitool.Local())
    method, seeded = client.method("greet"), random.Random(1)
    names = [argument.name for argument in method.arguments] + list(AWKWARD)
    for _ in range(2000):
        text = random_text(seeded)
        assert parse_words(method, [f"text={text}"]) == {"text": text}
        word = seeded.choice(names) + seeded.choice(["=", ":=", ""]) + text
        with contextlib.suppress(aitool.ArgumentError):
            client.check("greet", parse_words(method, ["text=a", word]))
        with contextlib.suppress(aitool.ArgumentError):
            client.check("greet", {seeded.choice(names): random_data(seeded)})
        with contextlib.suppress(aitool.ArgumentError):
            parse_json(text, "it")


def test_a_tilde_in_a_path_is_the_home_folder(greet, cli, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (elsewhere := tmp_path / "elsewhere").mkdir()
    assert greet("text=~/a", "-C", "~", "--output=~/r.json", cwd=elsewhere).code == 0
    assert '"~/a"' in (tmp_path / "r.json").read_text(encoding="utf-8")
    assert cli("validate", "~", cwd=elsewhere).code == cli("validate").code != 2
    assert greet("--batch", "~no-such-user/in.jsonl").code == 2
    assert not any(elsewhere.iterdir())
