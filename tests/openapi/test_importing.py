"""`aitool init --from-openapi`."""

import random

import pytest

import aitool
from aitool.documents import read
from aitool.documents.writing import block
from aitool.errors import AitoolError
from aitool.lint import validate
from aitool.project.openapi.validator import document_faults
from aitool.scaffold.importing import import_openapi
from support.mutating import DOCUMENTS, library, mutated
from support.paths import SHARED, needs_shared, write_tree

LIBRARY = DOCUMENTS / "library-3.0.yaml"


def document_of(folder):
    return read(folder / "src/toolset.yaml").data["schema"]


def imported(root, data, **options):
    write_tree(root, {"api.yaml": block(data)})
    return import_openapi(root / "api.yaml", root / "tool", **options)


def calls(path):
    return [
        (m.binding, {a.name: a.required for a in m.arguments}) for m in aitool.load(path).methods
    ]


@pytest.mark.parametrize("version", ["2.0", "3.0", "3.1", "3.2"])
def test_the_tool_is_sound_and_makes_the_same_calls(cli, tmp_path, version):
    write_tree(tmp_path, {"my api.yaml": block(library(version))})
    assert cli("init", "books", "--from-openapi", "my api.yaml").code == 0
    assert cli("validate", "--strict", "books").code == 0
    assert calls(tmp_path / "books") == calls(tmp_path / "my api.yaml")


def test_only_the_chosen_operations_and_what_they_need_are_kept(tmp_path):
    result = import_openapi(LIBRARY, tmp_path / "a", operations=["listBooks"], tags=["loans"])
    assert result.methods == ["listBooks", "lendBook"]
    import_openapi(LIBRARY, tmp_path / "b", tags=["loans"], server="https://example.org/v2/")
    document = document_of(tmp_path / "b")
    assert list(document["components"]) == ["responses", "securitySchemes"]
    assert document["tags"] == [{"name": "loans"}]
    assert document["servers"] == [{"url": "https://example.org/v2"}]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"operations": ["listBook"]}, "did you mean `listBooks`?"),
        ({"tags": ["zebra"]}, "use one of: books, loans"),
        ({"server": "https://me:hunter2@example.com"}, "with no password"),
    ],
)
def test_a_wrong_option_writes_nothing(tmp_path, options, words):
    with pytest.raises(AitoolError) as raised:
        import_openapi(LIBRARY, tmp_path / "tool", **options)
    assert words in str(raised.value)
    assert "hunter2" not in str(raised.value)
    assert not (tmp_path / "tool").exists()


def test_files_are_bundled_and_keep_their_names_apart(tmp_path):
    fields = {"a": {"$ref": "a/item.yaml"}, "b": {"$ref": "b/item.yaml"}}
    body = {"content": {"application/json": {"schema": {"properties": fields}}}}
    paths = {"/a": {"post": {"requestBody": body}}}
    files = {"a/item.yaml": "enum: [a]", "b/item.yaml": "items: {$ref: ./item.yaml}"}
    imported(write_tree(tmp_path, files), {"openapi": "3.0.1", "paths": paths})
    assert document_of(tmp_path / "tool")["components"]["schemas"] == {
        "item": {"enum": ["a"]},
        "item_2": {"items": {"$ref": "#/components/schemas/item_2"}},
    }


def test_names_are_made_legal_and_unique(tmp_path):
    ids = {"/a": "find pet", "/b": "find_pet", "/c": "查询", "/d": "x" * 80, "/e/{id}": None}
    paths = {route: {"get": {"operationId": id} if id else {}} for route, id in ids.items()}
    result = imported(tmp_path, {"openapi": "3.0.1", "paths": paths})
    assert result.methods[:3] + result.methods[4:] == [
        "find_pet_2",
        "find_pet",
        "get_c",
        "get_e_id",
    ]
    assert not validate(tmp_path / "tool").has_errors


def test_harmless_faults_are_mended_and_told(tmp_path):
    data = library("3.0")
    data["components"]["parameters"]["Limit"]["schema"] |= {"default": "all", "step": 5}
    data["components"]["responses"]["Failure"] = {}
    data["components"]["schemas"]["Item"]["properties"]["id"] = {"type": ["integer", "null"]}
    data["info"]["version"] = 2
    notes = "\n".join(imported(tmp_path, data).notes)
    assert "`x-default`" in notes
    assert "`x-step`" in notes
    item = document_of(tmp_path / "tool")["components"]["schemas"]["Item"]
    assert item["properties"]["id"] == {"type": "integer", "nullable": True}
    assert not validate(tmp_path / "tool").has_errors


def test_a_fault_that_would_change_a_call_is_an_error_only_for_an_operation_asked_for(tmp_path):
    data = library("3.0")
    data["paths"]["/books"]["get"]["parameters"][1]["style"] = "commas"
    with pytest.raises(AitoolError, match="`style` cannot be `commas`"):
        imported(tmp_path, data, operations=["listBooks", "lendBook"])
    assert imported(tmp_path, data, tags=["loans"]).methods == ["lendBook"]


BROKEN_PARAMETERS = [
    {"name": "a", "in": "query", "style": "commas", "schema": {"type": "string"}},
    {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}},
    {"name": "a", "in": "query", "schema": {"$ref": "#/components/schemas/Gone"}},
    {"name": "a", "in": "nowhere"},
    {"in": "query"},
]


def test_operations_that_cannot_be_repaired_are_left_out_by_name(tmp_path):
    paths = {f"/ok{n}": {"get": {"operationId": f"ok{n}"}} for n in range(3)}
    for n, parameter in enumerate(BROKEN_PARAMETERS):
        paths[f"/bad{n}"] = {"get": {"operationId": f"bad{n}", "parameters": [parameter]}}
    paths["/odd"] = {"psot": {"operationId": "misspelt"}, "get": {}}
    paths["/gone"] = {"$ref": "gone.yaml"}
    result = imported(tmp_path, {"openapi": "3.0.1", "paths": paths})
    assert result.methods == [m.name for m in aitool.load(tmp_path / "tool").methods]
    assert result.methods == ["ok0", "ok1", "ok2"]
    assert len(result.left_out) == len(BROKEN_PARAMETERS) + 3
    assert "`style` cannot be `commas`" in result.left_out["`bad0` (GET /bad0)"]
    assert "left out `bad1` (GET /bad1): the route /bad1 has no `{id}`" in result.notes


def test_an_api_of_which_nothing_is_left_is_refused(tmp_path):
    paths = {f"/{n}": {"get": {"parameters": [p]}} for n, p in enumerate(BROKEN_PARAMETERS)}
    with pytest.raises(AitoolError):
        imported(tmp_path, {"openapi": "3.0.1", "paths": paths})
    assert not (tmp_path / "tool").exists()


def test_a_broken_response_or_a_repeated_parameter_costs_no_operation(tmp_path):
    parameter = {"name": "a", "in": "query", "type": "string"}
    responses = {"200": {"description": "OK", "schema": {"$ref": "#/definitions/Map«a,b»"}}}
    paths = {"/a": {"get": {"parameters": [parameter, dict(parameter)], "responses": responses}}}
    assert imported(tmp_path, {"swagger": "2.0", "paths": paths}).methods == ["get_a"]


@pytest.mark.parametrize("version", ["2.0", "3.0"])
@pytest.mark.parametrize(
    ("route", "server", "url"),
    [
        ("/orders", "http://b.example.com", "http://b.example.com/mall/orders"),
        ("/orders", "http://b.example.com/v2", "http://b.example.com/v2/orders"),
        ("/mall/orders", None, "https://a.example.com/mall/orders"),
        ("/mall/orders", "http://b.example.com/", "http://b.example.com/mall/orders"),
        ("/mall/orders", "http://b.example.com/mall", "http://b.example.com/mall/orders"),
        ("/mallets", None, "https://a.example.com/mall/mallets"),
    ],
)
def test_the_base_path_is_sent_once(tmp_path, version, route, server, url):
    top = {"openapi": "3.0.1", "servers": [{"url": "https://a.example.com/mall"}]}
    if version == "2.0":
        top = {"swagger": "2.0", "host": "a.example.com", "basePath": "/mall"}
    imported(tmp_path, top | {"paths": {route: {"get": {}}}}, server=server)
    binding = aitool.load(tmp_path / "tool").methods[0].binding
    assert binding.servers[0] + binding.path == url


def test_tab_separated_lists_become_text(tmp_path):
    data = library("2.0")
    data["paths"]["/books"]["get"]["parameters"][1]["collectionFormat"] = "tsv"
    imported(tmp_path, data)
    ids = aitool.load(tmp_path / "tool").method("listBooks").arguments[1]
    assert ids.schema["type"] == "string"
    assert "tabs" in ids.description.get()


def test_the_last_check_opens_no_file(tmp_path):
    other = write_tree(tmp_path, {"a.json": "{}"}) / "a.json"
    document = library("3.0") | {"components": {"schemas": {"A": {"$ref": other.as_uri()}}}}
    assert "cannot be resolved" in next(document_faults(document))


@needs_shared
@pytest.mark.slow
def test_every_public_document_imports_without_a_new_error(tmp_path):
    paths = [p for p in (SHARED / "corpus/openapi").iterdir() if p.suffix in (".json", ".yaml")]
    assert paths
    for path in paths:
        result = import_openapi(path, tmp_path / path.stem)
        assert len(result.methods) == len(aitool.load(path).methods)
        findings = validate(tmp_path / path.stem).findings
        assert [f.rule for f in findings if f.severity == "error"] == []


@pytest.mark.parametrize("version", ["2.0", "3.0", "3.1"])
@pytest.mark.parametrize(
    ("written", "items"),
    [
        ({"type": "List"}, {}),
        ({"type": "array"}, {}),
        ({"type": "string[]"}, {"type": "string"}),
        ({"type": "Array[int]"}, {"type": "integer"}),
        ({"type": "Book[]"}, {}),
        ({"type": "list", "items": {"type": "boolean"}}, {"type": "boolean"}),
    ],
)
def test_every_array_gets_items(tmp_path, version, written, items):
    data = library(version)
    schemas = data["definitions"] if version == "2.0" else data["components"]["schemas"]
    next(iter(schemas.values()))["properties"]["odd"] = written
    imported(tmp_path, data)
    schemas = document_of(tmp_path / "tool")["components"]["schemas"].values()
    found = [s["properties"]["odd"] for s in schemas if "odd" in s.get("properties", ())]
    assert found == [{"type": "array", "items": items}]
    assert not validate(tmp_path / "tool").has_errors


@pytest.mark.parametrize("version", ["2.0", "3.0", "3.1", "3.2"])
@pytest.mark.slow
def test_what_is_imported_after_a_mistake_passes_openapi_spec_validator(tmp_path, version):
    rng, count = random.Random(version), 0
    for index in range(30):
        data, how = mutated(library(version), rng)
        try:
            imported(tmp_path / str(index), data)
        except AitoolError:
            continue
        count += 1
        assert list(document_faults(document_of(tmp_path / str(index) / "tool"))) == [], how
    assert count > 15
