"""`aitool diff` with a path or a git ref."""

import copy
import json
import shutil
import subprocess

import pytest

import aitool
from support.large_apis import dense_api, wide_api
from support.paths import write_tree
from support.platforms import needs_links
from support.scaffolds import edit, scaffold, snapshot

TEXT = {"type": "string"}
PET = {"$ref": "#/components/schemas/Pet"}
API = {
    "openapi": "3.1.0",
    "info": {"title": "Pets", "version": "1"},
    "servers": [{"url": "https://api.example.com/v1"}],
    "paths": {
        "/pets": {
            "post": {
                "operationId": "add",
                "summary": "Adds a pet.",
                "security": [{"oauth": ["write"]}],
                "parameters": [
                    {"name": "sort", "in": "query", "schema": TEXT | {"enum": ["up", "down"]}},
                    {"name": "limit", "in": "query", "schema": {"type": "integer", "default": 5}},
                ],
                "requestBody": {
                    "content": {"application/json": {"schema": {"properties": {"pet": PET}}}}
                },
                "responses": {"200": {"content": {"application/json": {"schema": PET}}}},
            }
        }
    },
    "components": {
        "securitySchemes": {"oauth": {"type": "oauth2"}},
        "schemas": {
            "Pet": {
                "type": "object",
                "required": ["name"],
                "properties": {"name": TEXT, "age": {"type": "integer"}, "kids": {"items": PET}},
            }
        },
    },
}
ADD, FIELDS = "paths./pets.post", "components.schemas.Pet.properties"
B, H, D = "breaking", "harmless", "description"


def changed(path, value):
    """Copy the API with one value replaced, or removed if it is None."""
    holder = api = json.loads(json.dumps(API))
    *parents, last = (int(key) if key in "01" else key for key in path.split("."))
    for key in parents:
        holder = holder[key]
    if value is None:
        del holder[last]
    else:
        holder[last] = value
    return api


def write(folder, old, new):
    files = {"old/toolset.yaml": old, "new/toolset.yaml": new}
    write_tree(folder, {name: json.dumps(api, indent=1) for name, api in files.items()})
    return folder / "old", folder / "new"


def changes(folder, old, new):
    return [(c.level, c.message) for c in aitool.compare(*write(folder, old, new)).changes]


CASES = [
    (f"{ADD}.operationId", "put", (B, "the method was removed"), (H, "the method was added")),
    (f"{ADD}.summary", "New.", (D, "the method has a new description")),
    (f"{ADD}.parameters.0", None, (B, "argument `sort` was removed")),
    (f"{ADD}.parameters.0.required", True, (B, "argument `sort` is now required")),
    (f"{ADD}.parameters.0.description", "Order.", (D, "argument `sort` has a new description")),
    (
        f"{ADD}.parameters.0.schema.enum",
        ["up", "any"],
        (B, 'argument `sort` can no longer be "down"'),
        (H, 'argument `sort` can now be "any"'),
    ),
    (
        f"{ADD}.parameters.0.in",
        "header",
        (B, "argument `sort` moved from the query parameter `sort` to the header parameter `sort`"),
    ),
    (f"{ADD}.parameters.1.schema.maximum", 9, (B, "argument `limit` now has `maximum` 9")),
    (
        f"{ADD}.parameters.1.schema.default",
        6,
        (B, "argument `limit` changed its `default` from 5 to 6"),
    ),
    (f"{ADD}.requestBody.required", True, (B, "a way to call it was removed: without a body")),
    (
        f"{ADD}.responses.200.content.application/json.schema",
        None,
        (B, "the result no longer has a schema"),
    ),
    (
        f"{FIELDS}.age",
        None,
        (B, "argument `pet.age` was removed"),
        (B, "result field `age` was removed"),
    ),
    (
        f"{FIELDS}.tag",
        TEXT,
        (H, "argument `pet.tag` was added"),
        (H, "result field `tag` was added"),
    ),
    (
        f"{FIELDS}.age.type",
        "number",
        (B, "result field `age` changed from an integer to a number"),
        (H, "argument `pet.age` changed from an integer to a number"),
    ),
    (
        "components.schemas.Pet.required",
        None,
        (B, "result field `name` is no longer required"),
        (H, "argument `pet.name` is no longer required"),
    ),
    (
        "servers.0.url",
        "https://user:hunter22@api.example.org/v2",
        (B, "the route changed from POST /v1/pets to POST /v2/pets"),
        (B, "the server changed from https://api.example.com to https://api.example.org"),
    ),
    (
        "paths./pets",
        {"put": API["paths"]["/pets"]["post"]},
        (B, "the route changed from POST /v1/pets to PUT /v1/pets"),
    ),
    (f"{FIELDS}.name", {"allOf": [TEXT], "examples": ["Rex"]}),
]


@pytest.mark.parametrize("case", CASES, ids=[case[0] for case in CASES])
def test_each_change_is_named_and_judged(tmp_path, case):
    path, value, *expected = case
    assert changes(tmp_path, API, changed(path, value)) == expected


@pytest.mark.parametrize(
    ("security", "level"),
    [([], H), ([{"oauth": []}], H), ([{"oauth": ["write"]}, {}], H), ([{"oauth": ["admin"]}], B)],
)
def test_security_breaks_if_an_old_credential_no_longer_suffices(tmp_path, security, level):
    [(found, message)] = changes(tmp_path, API, changed(f"{ADD}.security", security))
    assert found == level and "the scope `write` of `oauth`" in message


def test_renaming_a_definition_changes_nothing(tmp_path):
    renamed = json.loads(json.dumps(API).replace('Pet"', 'Animal"'))
    assert changes(tmp_path, API, renamed) == []


def test_a_change_in_dense_cycles_is_reported_once_for_each_use(tmp_path):
    new = copy.deepcopy(old := dense_api(30))
    new["components"]["schemas"]["S7"]["properties"]["id"]["maxLength"] = 5
    found = aitool.compare(*write(tmp_path, old, new)).breaking
    assert {change.method for change in found} == {f"op{index}" for index in range(30)}
    assert len(found) <= 31 and {change.kind for change in found} == {"maxLength"}


def test_a_secret_is_compared_but_never_shown(cli, tmp_path):
    def with_key(key):
        schema = {"type": "string", "format": "password", "const": key, "default": key}
        return changed(f"{FIELDS}.pin", schema)

    assert changes(tmp_path, with_key("first-value"), with_key("first-value")) == []
    old, new = write(tmp_path, with_key("first-value"), with_key("second-value"))
    outcome = cli("diff", old, cwd=new)
    assert outcome.code == 1 and "`pet.pin`" in outcome.out and "-value" not in outcome.out


def test_the_three_outputs(cli, tmp_path):
    parameter = {"name": "a\n::error::b", "in": "query", "required": True}
    _, new = write(tmp_path, API, changed(f"{ADD}.parameters.1", parameter))
    lines = (new / "toolset.yaml").read_text(encoding="utf-8").splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "::error::" in text)
    text, as_json, github = (
        cli("diff", "../old", "--format", name, cwd=new) for name in ("text", "json", "github")
    )
    assert text.code == as_json.code == github.code == 1
    assert f"`a\\n::error::b` was added, and is required (toolset.yaml:{line})\n" in text.out
    assert as_json.json["summary"] == {"breaking": 2, "harmless": 0, "description": 0}
    assert as_json.json["changes"][0]["field"] == "limit"
    assert github.out.splitlines()[1] == (
        f"::error file=toolset.yaml,line={line},title=breaking change::"
        "add: argument `a%0A::error::b` was added, and is required"
    )


def test_settings_of_spec_1(tmp_path):
    def method(**more):
        parameter = {"name": "size", "type": "number", "form": "llm"} | more
        return {"identity": {"name": "draw"}, "parameters": [parameter]}

    assert changes(tmp_path, method(), method(form="form")) == [
        (B, "setting `size` changed from an argument for the model to a setting")
    ]
    assert changes(tmp_path, method(form="form"), method(form="form", required=True)) == [
        (B, "setting `size` is now required")
    ]
    assert changes(tmp_path, method(min=1), method(min=1, default=0))[0] == (
        B,
        "argument `size` has a default that is not valid",
    )


def test_the_two_specs_can_be_compared(cli, tmp_path):
    one, two = (scaffold(cli, tmp_path / str(spec) / "demo", spec) for spec in (1, 2))
    found = aitool.compare(one, two).breaking
    assert "route" in {change.kind for change in found}
    assert [change for change in found if change.part == "argument"] == []


def test_a_stricter_trigger_is_breaking(cli, tmp_path):
    old, new = (scaffold(cli, tmp_path / name / "demo", 2) for name in "ab")
    edit(old / "src/s.yaml", "authType: function", "authType: anonymous")
    assert [change.kind for change in aitool.compare(old, new).breaking] == [
        "trigger-authentication"
    ]
    assert aitool.compare(new, old).counts == {B: 0, H: 1, D: 0}


def git(folder, *words):
    if not shutil.which("git"):
        pytest.skip("needs git")
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def project(tmp_path):
    """A project in a subfolder of a repository, with a schema in another file."""
    api = changed("components.schemas.Pet", {"$ref": "parts/pet.def"})
    files = {"toolset.yaml": json.dumps(api), "parts/pet.def": "properties: {a: {}, b: {}}"}
    git(tmp_path, "init", "-b", "main")
    git(tmp_path, "commit", "--allow-empty", "-m", "Start")
    folder = write_tree(tmp_path / "工具 [1]", files)
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-m", "Add")
    return folder


def test_a_git_ref_is_read_without_touching_the_repository(cli, project, monkeypatch):
    assert cli("diff", "main", cwd=project).out == "Callers see no change from main.\n"
    edit(project / "parts/pet.def", ", b: {}", "")
    monkeypatch.setenv("GIT_DIR", str(project.parent / ".git"))
    before = snapshot(project.parent)
    outcome = cli("diff", "HEAD", "-C", project)
    assert outcome.code == 1 and "result field `b` was removed" in outcome.out
    assert snapshot(project.parent) == before


@needs_links
def test_a_link_in_git_is_followed(cli, tmp_path):
    write_tree(tmp_path, {"specs/api.yaml": json.dumps(API), "tool/readme.md": ""})
    (link := tmp_path / "tool/toolset.yaml").symlink_to("../specs/api.yaml")
    for words in (["init"], ["add", "."], ["commit", "-m", "Add"]):
        git(tmp_path, *words)
    link.unlink()
    write_tree(tmp_path, {"tool/toolset.yaml": json.dumps(changed(f"{ADD}.parameters.0", None))})
    assert cli("diff", "HEAD", "-C", "tool").code == 1


@pytest.mark.parametrize(
    ("ref", "cause"),
    [
        ("--output=written", "neither a git commit nor a path"),
        ("HEAD\nHEAD", "neither a git commit nor a path"),
        ("mian", "neither a git commit nor a path"),
        ("", "neither a git commit nor a path"),
        ("HEAD~1", "HEAD~1 has no project at"),
        (".", "is the project itself"),
        ("parts", "is both a git ref and a path"),
    ],
)
def test_a_bad_baseline_is_an_error(cli, project, ref, cause):
    git(project, "branch", "parts")
    before = snapshot(project.parent)
    outcome = cli("diff", "--", ref, cwd=project)
    assert (outcome.code, outcome.out) == (2, "") and cause in outcome.err
    assert snapshot(project.parent) == before


def test_a_broken_commit_is_named_with_its_line(cli, project):
    edit(project / "parts/pet.def", "{a", "[a")
    git(project, "commit", "-am", "Break")
    edit(project / "parts/pet.def", "[a", "{a")
    outcome = cli("diff", "HEAD", cwd=project)
    assert outcome.code == 2 and "at HEAD cannot be read: 工具 [1]/parts/pet.def:1:" in outcome.err


def test_a_change_that_many_methods_share_is_one_line(cli, tmp_path):
    document = wide_api(12)
    for item in document["paths"].values():
        item["post"]["requestBody"]["content"]["application/json"]["schema"] = PET
    document["components"]["schemas"]["Pet"] = pet = {"properties": {"name": TEXT}}
    write_tree(tmp_path, {"old.json": json.dumps(document, indent=1)})
    pet["required"] = ["name"]
    document["paths"] = dict(list(document["paths"].items())[:7])
    write_tree(tmp_path, {"new.json": json.dumps(document, indent=1)})
    lines = cli("diff", "old.json", "-C", "new.json").out.splitlines()
    (shared,) = (line for line in lines if "argument `name`" in line)
    assert shared.startswith("  - op0, op1, op2 and 4 more: argument `name` is now required")
    assert sum("the method was removed" in line for line in lines) == 5
    changes = cli("diff", "old.json", "-C", "new.json", "--format", "json").json["changes"]
    assert (
        sum(change["field"] == "name" and change["part"] == "argument" for change in changes) == 7
    )


def test_every_success_response_is_compared(tmp_path):
    def with_202(*fields):
        schema = {"type": "object", "required": fields, "properties": dict.fromkeys(fields, TEXT)}
        return changed(
            f"{ADD}.responses.202", {"content": {"application/json": {"schema": schema}}}
        )

    assert (B, "202 result field `job` was removed") in changes(
        tmp_path, with_202("job"), with_202("task")
    )
    assert changes(tmp_path, with_202("job"), with_202("job")) == []
    assert (B, "202 result field `name` was removed") in changes(tmp_path, API, with_202("job"))
    same = changed(f"{ADD}.responses.202", API["paths"]["/pets"]["post"]["responses"]["200"])
    assert changes(tmp_path, API, same) == [(H, "a success status was added: 202")]


def test_a_file_argument_that_becomes_text_is_breaking(tmp_path):
    file = changed(f"{ADD}.parameters.0.schema", TEXT | {"format": "data-url"})
    text = changed(f"{ADD}.parameters.0.schema", TEXT)
    assert [level for level, _ in changes(tmp_path, file, text)] == [B]
