"""References are written out within the stated limits, and nothing valid becomes invalid."""

import json
import random

import jsonschema
import pytest

import aitool
from aitool.export.exporting import export
from aitool.schema import inline as inlining
from aitool.schema.inline import Inliner
from aitool.schema.remarks import Remarks
from support.large_apis import dense_api
from support.platform_rules import check_export


def written(tmp_path, document):
    path = tmp_path / "api.json"
    path.write_text(json.dumps(document), encoding="utf-8")
    return path


def parameters(result):
    return [tool["function"]["parameters"] for tool in result.files["tools.json"]]


def test_a_schema_that_contains_itself_is_written_out_once(api):
    node = {"$ref": "#/components/schemas/Node"}
    tree = {"type": "object", "properties": {"children": {"type": "array", "items": node}}}
    body = {"type": "object", "properties": {"root": node}}
    result = export("openai", api({"components": {"schemas": {"Node": tree}}}, a={"body": body}))
    root = parameters(result)[0]["properties"]["root"]
    assert root["properties"]["children"] == {"type": "array", "items": {"type": "object"}}
    assert [loss.field for loss in result.losses] == ["root.children[]"]


@pytest.mark.parametrize(("count", "limit"), [(12, 50_000), (60, 10_000)])
def test_dense_references_stop_at_the_limit_and_keep_the_nearest_fields(tmp_path, count, limit):
    result = export("openai", written(tmp_path, dense_api(count)))
    for schema in parameters(result):
        assert len(json.dumps(schema)) < limit + 1000
        assert all("id" in schema["properties"][f"to{n}"]["properties"] for n in range(10))
    assert {loss.method for loss in result.losses if "limit" in loss.problem} == set(result.methods)


def test_the_whole_export_has_a_limit_too(tmp_path, monkeypatch):
    monkeypatch.setattr(inlining, "MAX_ADDED_IN_ALL", 100_000)
    result = export("openai", written(tmp_path, dense_api(40)))
    assert len(result.methods) == 40 and len(json.dumps(parameters(result))) < 140_000


@pytest.mark.parametrize("name", ["openai", "openapi", "dify", "coze", "bailian", "appbuilder"])
@pytest.mark.parametrize("keyword", ["properties", "allOf", "anyOf"])
def test_a_long_chain_that_doubles_at_each_link_ends(api, name, keyword):
    schemas = {"S200": {"type": "object", "properties": {"end": {"type": "string"}}}}
    for n in range(200):
        link = {"$ref": f"#/components/schemas/S{n + 1}"}
        parts = {"a": link, "b": link} if keyword == "properties" else [link, link]
        schemas[f"S{n}"] = {"type": "object", keyword: parts}
    top = {"type": "object", "properties": {"x": {"$ref": "#/components/schemas/S0"}}}
    result = export(name, api({"components": {"schemas": schemas}}, a={"body": top, "reply": top}))
    check_export(result, ["a"])
    assert any("limit" in loss.problem for loss in result.losses)


def random_schema(chance, depth):
    def inner():
        return random_schema(chance, depth - 1)

    leaves = [{"type": "null"}, {"type": "string"}, {"const": 1}, {"enum": [1, "a"]}, {}]
    if not depth:
        return chance.choice(
            [*leaves, {"type": "integer", "minimum": 1}, {"$ref": "#/components/schemas/S"}]
        )
    return chance.choice(
        [
            lambda: {chance.choice(("allOf", "anyOf", "oneOf")): [inner(), inner()]},
            lambda: {"anyOf": [inner(), {"type": "null"}]},
            lambda: {"not": inner()},
            lambda: {"type": "array", "items": inner()},
            lambda: {
                "type": "object",
                "properties": {"a": inner()},
                "additionalProperties": inner(),
            },
            lambda: {
                "type": "object",
                "patternProperties": {"a": inner()},
                "additionalProperties": False,
            },
        ]
    )()


@pytest.mark.parametrize("seed", range(6))
def test_whatever_fits_the_source_fits_the_inlined_schema(api, seed):
    chance = random.Random(seed)
    plain = [None, 0, 1, "a", "b", [], {}]
    values = [*plain, *([v] for v in plain), *({k: v} for k in "ab" for v in plain)]
    shared = {"type": "array", "items": {"$ref": "#/components/schemas/S"}}
    replies = {f"op{n}": {"reply": random_schema(chance, chance.randint(1, 3))} for n in range(60)}
    for method in aitool.load(api({"components": {"schemas": {"S": shared}}}, **replies)).methods:
        source = jsonschema.Draft202012Validator(method.output_schema())
        inlined = Inliner().inline(method.output, method.definitions, Remarks().on("result"))
        for value in filter(source.is_valid, values):
            jsonschema.Draft202012Validator(inlined).validate(value)


def test_a_text_that_many_methods_share_is_refused_past_the_limit(cli, api):
    shared = {"type": "object", "properties": {"a": {"type": "string", "title": "x" * 300_000}}}
    operations = {f"op{n}": {"body": {"$ref": "#/components/schemas/S"}} for n in range(100)}
    path = api({"components": {"schemas": {"S": shared}}}, **operations)
    run = cli("export", "openai", "-C", path)
    assert (run.code, run.out) == (2, "") and "20,000,000 characters" in run.err
    assert len(cli("export", "openai", "-C", path, "--method", "op7").json) == 1
    assert "internal-error" not in cli("validate", path, "--target", "openai").out


def test_a_shared_result_is_inlined_for_each_place_as_if_it_were_used_only_there():
    def to(name):
        return {"$ref": f"#/$defs/{name}"}

    definitions = {
        "Text": {"type": "string", "default": "hunter2", "not": {"const": ""}},
        "Pair": {"properties": {"value": to("Text")}},
        "Hen": {"properties": {"egg": to("Egg")}},
        "Egg": {"properties": {"hen": to("Hen")}},
        "Nest": {"properties": {"egg": to("Egg")}},
    }
    marked = {"properties": {"value": {"format": "password"}}}
    uses = [
        *({"properties": {name: to("Text")}} for name in ("word", "password", "label")),
        {"properties": {"word": to("Text") | {"format": "password"}}},
        *({"anyOf": [to("Pair"), other]} for other in ({"type": "integer"}, marked)),
        *map(to, ("Pair", "Nest", "Hen", "Egg", "Nest")),
    ]

    def inlined(inliner, index):
        remarks = Remarks().about(f"op{index}").on("result")
        return inliner.inline(uses[index], definitions, remarks), remarks.found

    alone = [inlined(Inliner(), index) for index in range(len(uses))]
    shown = [index for index, (schema, _) in enumerate(alone) if "hunter2" in json.dumps(schema)]
    assert shown == [0, 2, 4, 6]
    for seed in range(10):
        inliner = Inliner()
        for index in random.Random(seed).sample(range(len(uses)), len(uses)):
            assert inlined(inliner, index) == alone[index]
