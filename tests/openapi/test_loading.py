"""OpenAPI and Swagger documents as methods."""
# ruff: noqa: E501

import random

import jsonschema_rs
import pytest

import aitool
from aitool.documents.writing import block
from aitool.errors import ProjectError
from aitool.model import HttpParameter
from support.mutating import DOCUMENTS, library, mutated
from support.paths import write_tree

TEXT = {"type": "string"}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def body(schema):
    return {"required": True, "content": {"application/json": {"schema": schema}}}


@pytest.fixture
def load(tmp_path):
    def load_operation(operation, route="/do", schemas=None, version="3.0.1"):
        document = {"openapi": version, "paths": {route: {"post": operation}}}
        text = block(document | {"components": {"schemas": schemas or {}}})
        return aitool.load(write_tree(tmp_path, {"api.yaml": text}) / "api.yaml").methods[0]

    return load_operation


def required(method):
    return {argument.name: argument.required for argument in method.arguments}


def accepts(method, **arguments):
    return jsonschema_rs.is_valid(method.input_schema(), arguments)


def test_swagger_becomes_the_same_kind_of_methods():
    listing, adding, cover = aitool.load(DOCUMENTS / "library-2.0.yaml").methods
    assert listing.binding.servers == ("https://example.com/v1", "http://example.com/v1")
    assert listing.binding.security == ({"basic": {"type": "http", "scheme": "basic"}},)
    assert listing.binding.parameters[1:3] == (
        HttpParameter("ids", "ids", "query", "form", explode=False),
        HttpParameter("genres", "genres", "query", "form", explode=True),
    )
    assert listing.arguments[0].schema == {"type": "integer", "maximum": 50, "default": 20}
    assert listing.output_schema()["$defs"]["Book"]["required"] == ["title"]
    assert required(adding) == {"title": True, "year": False, "sequel": False}
    assert accepts(adding, title="a", year=None, sequel={"title": "b"})
    assert not accepts(adding, title="a", sequel={})
    assert cover.binding.body.media_type == "multipart/form-data"
    assert required(cover) == {"id": True, "image": True, "caption": False}
    assert cover.arguments[1].schema["format"] == "binary"


def test_one_way_fields_are_required_only_their_way(load):
    fields = {"id": TEXT | {"readOnly": True}, "password": TEXT | {"writeOnly": True}}
    schemas = {
        "User": {"required": ["id", "password"], "properties": fields},
        "Team": {"properties": {"lead": ref("User")}},
    }
    operation = {"requestBody": body(ref("Team")), "responses": {"200": body(ref("Team"))}}
    method = load(operation, schemas=schemas)
    assert accepts(method, lead={"password": "a"})
    assert not accepts(method, lead={})
    assert jsonschema_rs.is_valid(method.output_schema(), {"lead": {"id": "a"}})
    assert not jsonschema_rs.is_valid(method.output_schema(), {"lead": {}})


def test_fields_beside_a_reference_join_its_own(load):
    schema = ref("A") | {"properties": {"b": TEXT}, "required": ["b"]}
    schemas = {"A": {"properties": {"a": TEXT}, "required": ["a"]}}
    method = load({"requestBody": body(schema)}, schemas=schemas, version="3.1.0")
    assert required(method) == {"a": True, "b": True}


def test_clashing_names_all_get_an_argument(load):
    places = [("id", "query"), ("id", "header"), ("body_id", "query"), ("query_id", "query")]
    parameters = [{"name": name, "in": location} for name, location in places]
    parameters.append({"name": "id", "in": "path"})
    operation = {"parameters": parameters, "requestBody": body({"properties": {"id": TEXT}})}
    method = load(operation, "/do/{id}")
    assert list(required(method)) == [
        *("id", "query_id_2", "header_id", "body_id", "query_id", "body_id_2")
    ]
    assert method.binding.body.fields == {"body_id_2": "id"}


def test_an_authorization_header_is_a_credential_and_no_argument(load):
    method = load({"parameters": [{"name": "Authorization", "in": "header", "required": True}]})
    assert method.arguments == ()
    assert [list(choice) for choice in method.binding.security] == [["Authorization"]]


@pytest.mark.parametrize(
    ("pattern", "fits", "does_not"),
    [
        (r"^[\w-.]+$", "a-b.c", "a b"),
        (r"^{\d}$", "{1}", "1"),
        (r"^a\_b\:$", "a_b:", "ab"),
        (r"^(?<x>a)\k<x>$", "aa", "ab"),
        (r"^[\u4e00-\u9fa5]{2}$", "你好", "ab"),
    ],
)
def test_patterns_mean_what_they_do_in_javascript(load, pattern, fits, does_not):
    method = load({"requestBody": body({"properties": {"a": TEXT | {"pattern": pattern}}})})
    assert accepts(method, a=fits)
    assert not accepts(method, a=does_not)


def test_references_to_other_files_are_relative_to_each(tmp_path):
    files = {
        "toolset.yaml": "name: a\nschema:\n  openapi: 3.0.1\n  paths: {/a: {$ref: 路 径/a.yaml}}",
        "路 径/a.yaml": block({"post": {"requestBody": body({"$ref": "../types.json#/Tree"})}}),
        "types.json": '{"Tree": {"properties": {"leaf": {"$ref": "#/Leaf"}}}, "Leaf": {"enum": [1]}}',
    }
    (method,) = aitool.load(write_tree(tmp_path, files)).methods
    assert accepts(method, leaf=1)
    assert not accepts(method, leaf=2)


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ("{$ref: gone.yaml}", "there is no such file"),
        ("{psot: {responses: {}}}", "`psot` is not an HTTP method"),
        ("{post: {requestBody: {$ref: '#/gone'}}}", "there is no `gone`"),
        ("{post: {requestbody: {}}}", "`requestbody` is not a valid key here"),
        ("{post: {requestBody: {schema: {}}}}", "has no `content`"),
        ("{post: {requestBody: {content: {a/json: {schema: {$ref: 'https://a.invalid'}}}}}}", "remote"),
        ("{get: {parameters: [{$ref: '#/paths/~1a/get/parameters/0'}]}}", "it is circular"),
        ("{post: {requestBody: {content: {a/json: {schema: {propertis: {}}}}}}}", "`propertis` is not"),
        ("{get: {parameters: {name: a, in: query}}}", "must be a list"),
        ("{get: {parameters: [{in: query}]}}", "has no `name`"),
        ("{get: {parameters: [{name: a, in: body}]}}", "`in` must be one of"),
        ("{get: {parameters: [{name: a, in: path}]}}", "has no `{a}`"),
    ],
)  # fmt: skip
def test_what_would_lose_a_method_or_an_argument_is_refused_with_its_place(tmp_path, item, cause):
    write_tree(tmp_path, {"api.yaml": f"openapi: 3.0.1\npaths:\n  /a: {item}\n"})
    with pytest.raises(ProjectError, match=r"api\.yaml:3:\d+: ") as raised:
        aitool.load(tmp_path / "api.yaml")
    assert cause in raised.value.message


def test_a_broken_reference_in_a_reply_only_leaves_it_unchecked(load):
    assert load({"responses": {"200": body(ref("Gone"))}}).output_schema() == {}


def test_long_and_shared_chains_of_references_stay_as_small_as_the_file(load):
    schemas = {f"A{i}": {"allOf": [ref(f"A{i + 1}")] * 2} for i in range(2000)}
    schemas |= {"A2000": ref("B0")} | {f"B{i}": ref(f"B{i + 1}") for i in range(2000)}
    schemas["B2000"] = {"properties": {"a": TEXT}}
    assert required(load({"requestBody": body(ref("A0"))}, schemas=schemas)) == {"a": False}


@pytest.mark.parametrize("version", ["2.0", "3.0", "3.1"])
@pytest.mark.slow
def test_any_document_is_refused_or_gives_schemas_that_compile(tmp_path, version):
    rng, path, compiled = random.Random(version), tmp_path / "api.yaml", 0
    for _ in range(100):
        data = library(version)
        for _ in range(3):
            data, _ = mutated(data, rng)
        path.write_text(block(data), encoding="utf-8")
        try:
            methods = aitool.load(path).methods
        except ProjectError:
            continue
        for method in methods:
            jsonschema_rs.Draft202012Validator(method.input_schema(), offline=True)
            jsonschema_rs.Draft202012Validator(method.output_schema() or {}, offline=True)
            compiled += 1
    assert compiled > 50


@pytest.mark.parametrize("items", ["{$ref: '#/definitions/S'}", "[{$ref: '#/definitions/S'}]"])
def test_a_reference_in_the_items_of_a_swagger_parameter(cli, tmp_path, items):
    text = """
swagger: "2.0"
definitions: {S: {enum: [a, b]}}
paths: {/a: {get: {parameters: [{name: s, in: query, type: array, items: ITEMS}]}}}
"""
    (tmp_path / "toolset.yaml").write_text(text.replace("ITEMS", items), encoding="utf-8")
    assert "array of a | b" in cli("list").out


@pytest.mark.parametrize(
    ("location", "schema", "given", "query"),
    [
        ("query", TEXT, ["query_2=a"], "?query=b&=a"),
        ("query", {"type": "object"}, ['query_2:={"page":2}'], "?query=b&page=2"),
        ("header", TEXT, [], "?query=b"),
        ("cookie", TEXT, [], "?query=b"),
    ],
)
def test_a_parameter_may_have_an_empty_name(cli, load, location, schema, given, query):
    nameless = {"name": "", "in": location, "schema": schema}
    parameters = [{"name": "query", "in": "query", "schema": TEXT}, nameless]
    method = load({"parameters": parameters, "servers": [{"url": "https://api.example.com"}]})
    assert list(required(method)) == ["query", "query_2"][: 1 + len(given)]
    run = cli("invoke", "do", "query=b", *given, "-C", "api.yaml", "--dry-run")
    assert f"https://api.example.com/do{query}" in run.out.split()


@pytest.mark.parametrize(
    ("parameter", "names"),
    [
        ({"in": "body", "schema": {"properties": {"a": TEXT}}}, ["a"]),
        ({"in": "formData", **TEXT}, [""]),
        ({"in": "query", **TEXT}, ["query"]),
    ],
)
def test_a_parameter_of_swagger_may_have_an_empty_name(tmp_path, parameter, names):
    paths = {"/do": {"post": {"parameters": [{"name": "", **parameter}]}}}
    write_tree(tmp_path, {"api.yaml": block({"swagger": "2.0", "paths": paths})})
    assert list(required(aitool.load(tmp_path / "api.yaml").methods[0])) == names
