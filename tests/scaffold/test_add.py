import difflib
import json
import shutil

import pytest

import aitool
from aitool.documents import read
from support.paths import SHARED, needs_shared, write_tree
from support.scaffolds import (
    KINDS,
    RUNNABLE,
    edit,
    scaffold,
    skip_without_registry,
    snapshot,
    text_of,
)

WEATHER = (
    *("get-weather", "--description", '查询天气: "今天" {{ x }} ${y}'),
    *("--optional", "days:integer=How many days, from 1", "--arg", "city=城市: 如 #杭州"),
    *("--optional", "tags:string[]"),
)
METHOD = "identity: {name: old, author: me}\ndescription: An old method.\n"
RESOURCE = "{component: fc3, props: {region: cn-beijing, functionName: old, code: ./old}}"
API = "openapi: 3.0.3\ninfo: {title: t, version: '1'}\nservers: [{url: 'https://example.com'}]\n"


def only_added(before, after):
    """The lines that were added; fails if any other changed."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    steps = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    assert {step[0] for step in steps} == {"equal", "insert"}
    return [line for kind, _, _, a, b in steps if kind == "insert" for line in new[a:b]]


def instance(tmp_path, s_yaml):
    return write_tree(
        tmp_path, {"s.yaml": f"edition: 3.0.0\n{s_yaml}", "old/tool-spec.yaml": METHOD}
    )


@pytest.mark.parametrize(("spec", "runtime"), RUNNABLE)
@pytest.mark.slow
def test_the_new_method_runs(cli, tmp_path, spec, runtime):
    folder = scaffold(cli, tmp_path / "demo", spec, runtime)
    assert cli("add", *WEATHER, cwd=folder / "src").code == 0
    assert cli("add", "class", "--arg", "from", "--arg", "default:boolean", cwd=folder).code == 0
    outcome = cli("invoke", "get-weather", "city=杭州", "days=2", "--local", cwd=folder)
    skip_without_registry(outcome)
    assert outcome.json == {"city": "杭州", "days": 2} and "warning" not in outcome.err
    outcome = cli("invoke", "class", "from=a", "default=true", "--local", cwd=folder)
    assert outcome.json == {"from": "a", "default": True}


@pytest.mark.parametrize(("spec", "runtime"), KINDS)
def test_the_project_still_has_no_finding(cli, tmp_path, spec, runtime):
    folder = scaffold(cli, tmp_path / ("long-name-" * 5), spec, runtime)
    for arguments in (WEATHER, ["plain"], ["null"], ["dist"], ["m" * 64], ["m" * 63 + "n"]):
        assert cli("add", *arguments, cwd=folder).code == 0
    assert cli("validate", "--format", "json", cwd=folder).json["findings"] == []
    method = aitool.load(folder).method("get-weather")
    assert method.description.get() == WEATHER[2]
    assert method.input_schema()["required"] == ["city"]
    assert method.input_schema()["properties"]["city"]["description"] == "城市: 如 #杭州"
    assert method.input_schema()["properties"]["tags"]["items"] == {"type": "string"}


@pytest.mark.parametrize(("spec", "name"), [(1, "src/s.yaml"), (2, "src/code/toolset.yaml")])
def test_keeps_comments_bom_and_line_ends(cli, tmp_path, spec, name):
    path = scaffold(cli, tmp_path / "demo", spec) / name
    own = "\n" + " " * 10 + "# 属于上一项\n"
    before = "\ufeff" + (text_of(path) + own + "\n# The end\nx-last:   'a'\n").replace("\n", "\r\n")
    path.write_bytes(before.encode())
    outcome = cli("add", "greet", "--json", cwd=tmp_path / "demo")
    assert outcome.json["edited"] == [name]
    after = text_of(path)
    assert all(line.endswith("\r\n") for line in only_added(before, after))
    assert after.index("属于上一项") < after.index("greet") < after.index("# The end")


def test_an_instance_follows_its_edited_neighbours(cli, tmp_path):
    package = scaffold(cli, tmp_path / "demo")
    edit(package / "src/s.yaml", "python3.10", "python3.12")
    edit(package / "src/common-util/common_util.py", "import json", "import json  # mine")
    cli("build", "--param", "region=cn-beijing", cwd=package)
    folder = shutil.move(package / ".aitool/build", tmp_path / "instance")
    assert cli("add", "greet", cwd=folder).code == 0
    function = aitool.load(folder).method("greet").binding.function
    assert (function.name, function.region) == ("demo-greet", "cn-beijing")
    assert function.runtime == "python3.12"
    assert "# mine" in text_of(folder / "common-util/common_util.py")
    assert "$schema=../.schemas/tool-spec" in text_of(folder / "greet/tool-spec.yaml")


def test_spec_1_mixes_languages(cli, tmp_path):
    folder = scaffold(cli, tmp_path / "demo")
    created = cli("add", "greet", "--runtime", "nodejs", "--json", cwd=folder).json["created"]
    assert {"src/greet/index.js", "src/common-util/common-util.js"} <= set(created)
    assert cli("validate", "--strict", cwd=folder).code == 0


@pytest.mark.parametrize(
    "s_yaml",
    [
        f"resources:\n    old: {RESOURCE}",
        f"resources: {{old: {RESOURCE}}}\n",
        f"resources:\n  old: &old {RESOURCE}\n  copy: {{component: other, props: *old}}\n",
        f"resources:\n  old: {RESOURCE}\n  other:\n    props:\n      text: |\n        a\n\nx: x\n",
        f"resources:\n  old: {RESOURCE}\n...\n",
        "resources: {} # none yet\n",
        "resources:\nname: x\n",
        "name: x\n",
    ],
)
def test_any_layout_of_s_yaml(cli, tmp_path, s_yaml):
    before = read(instance(tmp_path, s_yaml) / "s.yaml").data
    outcome = cli("add", "greet")
    assert outcome.code == 0, outcome.err
    after = read(tmp_path / "s.yaml").data
    assert after["resources"].pop("greet")["props"]["code"] == "./greet"
    assert after == before | {"resources": before.get("resources") or {}}


def test_indents_as_the_file_does(cli, tmp_path):
    cli("add", "greet", cwd=instance(tmp_path, f"resources:\n    old: {RESOURCE}\n"))
    text = text_of(tmp_path / "s.yaml")
    assert "\n    greet:\n        component: fc3\n" in text
    assert "\n                - triggerName: http\n                  triggerType: http\n" in text


def test_joins_the_flow_that_would_otherwise_skip_it(cli, tmp_path):
    flow = "flow:\n  deploy:\n    - [old]\n"
    cli("add", "greet", cwd=instance(tmp_path, f"{flow}resources:\n  old: {RESOURCE}\n"))
    assert read(tmp_path / "s.yaml").data["flow"] == {"deploy": [["old"], ["greet"]]}


@pytest.mark.parametrize("default", ["true", "false"])
def test_stays_out_of_an_if_block(cli, tmp_path, default):
    folder = scaffold(cli, tmp_path / "demo")
    extra = f"    extra:\n      type: boolean\n      default: {default}\n    prefix:\n"
    edit(folder / "publish.yaml", "    prefix:\n", extra)
    with (folder / "src/s.yaml").open("a", encoding="utf-8") as file:
        file.write("{{if extra}}\n  site:\n    component: oss\n    props: {a: b}\n{{/if}}\n")
    assert cli("add", "greet", cwd=folder).code == 0
    for extra in ("true", "false"):
        function = aitool.load(folder, params={"extra": extra}).method("greet").binding.function
        assert function.name == "demo-greet"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("toolset.yaml", f"{API}paths: {{}}\n"),
        ("toolset.yaml", API),
        ("toolset.yaml", "swagger: '2.0'\ninfo: {title: t, version: '1'}\nhost: a.cn\npaths:\n"),
        ("tool-spec.json", json.dumps({"openapi": "3.1.0", "paths": {"/a": {}}}, indent=2)),
    ],
)
def test_a_tool_with_metadata_only_gets_a_description(cli, tmp_path, name, text):
    write_tree(tmp_path, {name: text})
    outcome = cli("add", "greet", "--arg", "who")
    assert outcome.code == 0 and "must serve POST /greet" in outcome.err
    assert [a.name for a in aitool.load(tmp_path).method("greet").arguments] == ["who"]
    assert list(snapshot(tmp_path)) == [name]


def test_a_server_of_the_users_own_is_left_alone_and_its_trigger_opened(cli, tmp_path):
    folder = scaffold(cli, tmp_path / "demo", 2)
    (folder / "src/code/app.py").write_text("mine", encoding="utf-8")
    edit(folder / "src/s.yaml", "              - POST\n", "")
    outcome = cli("add", "greet", "--json", cwd=folder).json
    assert outcome["created"] == [] and len(outcome["notes"]) == 2
    assert text_of(folder / "src/s.yaml").endswith("- GET\n              - POST\n")


def test_asks_which_of_several_toolsets(cli, tmp_path):
    files = {"s.yaml": "edition: 3.0.0\n", "a/toolset.yaml": API, "b/toolset.yaml": API}
    assert "2 toolsets" in cli("add", "greet", cwd=write_tree(tmp_path, files)).err
    assert cli("add", "greet", "-C", "b", "--json").json["edited"] == ["b/toolset.yaml"]


@needs_shared
@pytest.mark.parametrize("spec", ["spec-1", "spec-2"])
def test_the_proposals_projects(cli, tmp_path, spec):
    files = {name: data for name, data in snapshot(SHARED / "proposal" / spec).items() if data}
    write_tree(tmp_path, files)
    known = {f["message"] for f in cli("validate", "--format", "json").json["findings"]}
    (edited,) = cli("add", "greet", "--json").json["edited"]
    only_added(files[edited].decode() + "\n", text_of(tmp_path / edited) + "\n")
    findings = cli("validate", "--format", "json").json["findings"]
    assert [f for f in findings if f["severity"] == "error" and f["message"] not in known] == []
    function = aitool.load(tmp_path).method("greet").binding.function
    assert (function.name, function.runtime) in [("greet", "nodejs20"), ("csdn", "custom")]


@pytest.mark.parametrize(
    ("spec", "arguments", "said"),
    [
        (1, ["Echo"], "already has the method `echo`"),
        (2, ["echo"], "already has the method `echo`"),
        (1, ["../up"], "is not a valid method name"),
        (1, ["天气"], "is not a valid method name"),
        (1, ["aux"], "Windows"),
        (1, ["common-util"], "common-util is reserved"),
        (1, ["taken"], "src/taken already exists"),
        (2, ["taken"], "methods/taken.py already exists"),
        (2, ["invoke"], "/invoke is reserved by Function Compute"),
        (2, ["a", "--runtime", "nodejs"], "one python server"),
        (1, ["a", "--arg", "n:interger"], "did you mean `integer`"),
        (1, ["a", "--arg", "n", "--optional", "n"], "twice"),
        (1, ["a", "--arg", "a b"], "is not a valid argument name"),
        (1, [], "missing argument METHOD"),
    ],
)
def test_a_refusal_changes_nothing(cli, tmp_path, spec, arguments, said):
    folder = scaffold(cli, tmp_path / "demo", spec)
    write_tree(folder / "src", {"taken/notes.txt": "mine", "code/methods/taken.py": "mine"})
    before = snapshot(folder, without=())
    outcome = cli("add", *arguments, cwd=folder)
    assert outcome.code == 2 and said in outcome.err
    assert snapshot(folder, without=()) == before


@pytest.mark.parametrize(
    ("s_yaml", "said"),
    [
        (f"all: &all\n  old: {RESOURCE}\nresources: *all\n", "s.yaml:4:1: cannot add"),
        (f"resources: &all\n  old: {RESOURCE}\nvars: *all\n", "without changing something else"),
        (f"resources:\n  greet: {RESOURCE}\n", "already a resource `greet`"),
        ("resources: [a]\n", "cannot add"),
        ("resources:\n\told: 1\n", "s.yaml:3"),
    ],
)
def test_what_cannot_be_edited_safely_is_left(cli, tmp_path, s_yaml, said):
    before = snapshot(instance(tmp_path, s_yaml), without=())
    outcome = cli("add", "greet")
    assert outcome.code == 2 and said in outcome.err
    assert snapshot(tmp_path, without=()) == before


@pytest.mark.parametrize("name", ["deploy", "info", "logs"])
def test_no_resource_is_named_like_a_command_of_s(cli, tmp_path, name):
    folder = scaffold(cli, tmp_path / "demo")
    before = snapshot(folder)
    outcome = cli("add", name, cwd=folder)
    assert outcome.code == 2 and "is a command of `s`" in outcome.err
    assert snapshot(folder) == before
    # The methods of spec 2 are not resources, but the tool is one.
    web = scaffold(cli, tmp_path / name, 2)
    assert cli("add", name, cwd=web).code == 0
    function = aitool.load(web).method(name).binding.function
    assert (function.resource, function.name) == (f"{name}-tool", name)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("echo",), "already has the method"),
        (("a b",), "`a b`"),
        (("new", "--arg", "day:dat"), "unknown type"),
        (("new", "-C", ".."), "no project"),
    ],
)
def test_a_mistake_shows_before_the_description_is_asked_for(
    cli, tmp_path, monkeypatch, arguments, said
):
    folder = scaffold(cli, tmp_path / "demo")
    monkeypatch.setattr("aitool.cli.console.is_interactive", lambda: True)
    outcome = cli("add", *arguments, cwd=folder, stdin="A long text.\n")
    assert outcome.code == 2 and said in outcome.err and "What it does" not in outcome.err


@pytest.mark.slow
def test_a_mistyped_date_gets_no_trace_of_the_conversion(cli, tmp_path):
    folder = scaffold(cli, tmp_path / "demo")
    cli("add", "book", "--arg", "day:date", cwd=folder)
    outcome = cli("invoke", "book", "day=2027/1/2", "--local", cwd=folder)
    assert outcome.code == 1 and "'day' must be a date" in outcome.err
    assert "type_hints.py" not in outcome.err
