import json
import os
import random
import re
import subprocess

import pytest

import aitool
from aitool.documents import read
from aitool.project.ignore import shipped_files
from support.paths import write_tree
from support.platforms import needs_sh
from support.real_s import RealS, needs_s
from support.scaffolds import KINDS, RUNNABLE, scaffold, skip_without_registry, snapshot, text_of

AWKWARD = [
    '天气: "查询" #1',
    "it's {{ 1 }} ${env('HOME')} <%= 1 %> [[ name ]] [% if %]",
    "007",
    "true",
    "- a\\b/c",
]


@pytest.mark.parametrize(("spec", "runtime"), KINDS)
def test_has_no_finding_at_all(cli, tmp_path, spec, runtime):
    scaffold(cli, tmp_path / "我的 tool", spec, runtime)
    outcome = cli("validate", "我的 tool", "--strict", "--format", "json")
    assert (outcome.code, outcome.json["findings"]) == (0, [])


@pytest.mark.parametrize(("spec", "runtime"), RUNNABLE)
def test_echo_answers(cli, tmp_path, spec, runtime):
    folder = scaffold(cli, tmp_path / "my tool", spec, runtime)
    before = snapshot(folder, without=())
    outcome = cli("invoke", "echo", "text=你好", "--local", cwd=folder)
    skip_without_registry(outcome)
    assert (outcome.code, outcome.json) == (0, {"text": "你好"})
    assert snapshot(folder, without=()) == before


@needs_s
@pytest.mark.parametrize(("spec", "runtime"), KINDS)
@pytest.mark.slow
def test_real_s_installs_and_verifies_it(cli, tmp_path, spec, runtime):
    scaffold(cli, tmp_path / "demo", spec, runtime, "--name", AWKWARD[spec - 1])
    s = RealS(tmp_path / "home")
    given = json.dumps({"region": "cn-beijing"})
    done = s.run("init", "--uri", "demo", "-d", "out", "--parameters", given, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    verified = s.run("verify", cwd=tmp_path / "out")
    assert verified.returncode == 0 and "passed" in verified.stdout, verified.stdout
    assert aitool.load(tmp_path / "out").method("echo").binding.function.region == "cn-beijing"
    assert len(list((tmp_path / "out").glob("*/.fcignore"))) == 1
    assert cli("validate", "out", "--format", "json").json["findings"] == []


@pytest.mark.parametrize("spec", [1, 2])
@pytest.mark.parametrize("text", AWKWARD)
def test_names_and_descriptions_stay_text(cli, tmp_path, spec, text):
    description = f"{text}\nsecond: line"
    options = (f"--name={text}", f"--description={description}", f"--author={text}")
    tool = aitool.load(scaffold(cli, tmp_path / "demo", spec, "python", *options))
    assert (tool.name, tool.description, tool.author) == (text, description, text)
    assert cli("validate", "demo", "--strict").code == 0


def test_any_name_gives_a_legal_function_name_of_its_own(cli, tmp_path):
    rng = random.Random(1)
    names = {"".join(rng.choices("天气搜索ab1 _-.:$", k=rng.choice([2, 9, 90]))) for _ in range(25)}
    seen = {}
    for index, name in enumerate(sorted(name for name in names if name.strip())):
        tool = aitool.load(scaffold(cli, tmp_path / str(index), 1, "python", f"--name={name}"))
        function = tool.method("echo").binding.function.name
        assert re.fullmatch(r"[A-Za-z_][\w-]{0,63}", function, re.ASCII)
        assert name.isascii() or seen.setdefault(function, name) == name


@pytest.mark.parametrize(("spec", "runtime"), KINDS)
def test_secrets_stay_out_of_every_package(cli, tmp_path, spec, runtime):
    folder = scaffold(cli, tmp_path / "demo", spec, runtime)
    code = folder / "src" / ("echo" if spec == 1 else "code")
    for place in (folder, folder / "src", code):
        write_tree(place, {".env": "leak", ".env.local": "leak", ".git/config": "leak"})
    write_tree(code, {"id.pem": "leak", "certifi/cacert.pem": "needed"})
    published = list(shipped_files(folder, ".signore"))
    deployed = list(shipped_files(code, ".fcignore"))
    assert [path for path in published + deployed if path.read_bytes() == b"leak"] == []
    assert code / "certifi/cacert.pem" in deployed


def test_declares_the_legal_statements(cli, tmp_path):
    folder = scaffold(cli, tmp_path / "demo", 1, "python", "--author", "示例公司")
    publish = read(folder / "publish.yaml").data
    assert publish["Type"] == "AITool" and publish["Disclaimer"] and publish["PrivacyStatement"]
    assert re.search(r"Copyright \(c\) \d{4} 示例公司", text_of(folder / "LICENSE"))


@pytest.mark.parametrize("spec", [1, 2])
def test_each_yaml_file_names_a_schema_in_the_project_that_it_fits(cli, tmp_path, spec):
    import jsonschema

    files = list(scaffold(cli, tmp_path / "demo", spec).rglob("*.yaml"))
    files.remove(tmp_path / "demo/src/env.yaml")  # It has no schema.
    assert len(files) == 4
    for path in files:
        link = re.match(r"# yaml-language-server: \$schema=(\S+)\n", text_of(path))[1]
        schema = json.loads(text_of(path.parent / link))
        assert path.match(schema["title"])
        assert not re.search(r'"\$ref": "[^#]', json.dumps(schema))
        jsonschema.validate(read(path).data, schema)


@needs_sh
@pytest.mark.parametrize("source", ["", "aitool", "git+https://example.com/a/b.git"])
def test_the_ci_step_installs_from_a_url_and_never_by_name(cli, tmp_path, source):
    workflow = read(scaffold(cli, tmp_path / "demo") / ".github/workflows/validate.yml").data
    install, check, *_ = (s["run"] for s in workflow["jobs"]["validate"]["steps"] if "run" in s)
    script = f'python() {{ echo "ran $*"; }}\n{install}'
    done = subprocess.run(
        ["sh", "-ec", script], env=os.environ | {"AITOOL_SOURCE": source}, capture_output=True
    )
    if "://" in source:
        assert (done.returncode, done.stdout.decode()) == (0, f"ran -m pip install {source}\n")
    else:
        assert done.returncode == 1 and b"Set the repository variable" in done.stdout
    assert cli(*check.split()[1:], cwd=tmp_path / "demo").code == 0


@pytest.mark.parametrize("name", ["README.md", ".gitignore", "src/s.yaml", "s.yaml", "src"])
def test_never_overwrites(cli, tmp_path, name):
    folder = write_tree(tmp_path / "demo", {name: "mine"})
    before = snapshot(folder, without=())
    outcome = cli("init", "demo")
    assert outcome.code == 2 and f"demo/{name}" in outcome.err
    assert snapshot(folder, without=()) == before


@pytest.mark.parametrize("inner", ["src", "src/echo"])
def test_refuses_a_folder_of_another_project(cli, tmp_path, inner):
    folder = scaffold(cli, tmp_path / "demo")
    before = snapshot(folder)
    outcome = cli("init", ".", cwd=folder / inner)
    assert outcome.code == 2 and "already belongs to a project" in outcome.err
    assert snapshot(folder) == before


def test_an_import_says_what_it_cannot_take_and_what_it_assumes(cli, tmp_path):
    assert "not a URL" in cli("init", "a", "--from-openapi", "https://example.com/api.json").err
    api = {"swagger": "2.0", "info": {"title": "A", "version": "1"}, "host": "a.test", "paths": {}}
    write_tree(tmp_path, {"api.json": json.dumps(api)})
    assert "has no `schemes`" in cli("init", "a", "--from-openapi", "api.json").err


@pytest.mark.parametrize("spec", [1, 2])
def test_refuses_a_second_run(cli, tmp_path, spec):
    before = snapshot(scaffold(cli, tmp_path / "demo"), without=())
    assert cli("init", "demo", "--spec", spec).code == 2
    assert snapshot(tmp_path / "demo", without=()) == before


def test_fills_the_current_folder_beside_other_files(cli, tmp_path):
    folder = write_tree(tmp_path / "clone", {".git/HEAD": "x", "notes.txt": "mine"})
    assert cli("init", ".", "--json", cwd=folder).json == {"path": ".", "methods": ["echo"]}
    assert aitool.load(folder).name == "clone"
    assert text_of(folder / "notes.txt") == "mine"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ((), "missing argument DIR"),
        (("demo", "--name", " "), "the name is empty"),
        (("demo", "--name", "a\nb"), "line break"),
        (("demo", "--description", "\udcc4"), "not UTF-8"),
        (("demo", "--spec", "3"), "--spec"),
        (("demo", "--tag", "pets"), "--from-openapi"),
        (("demo", "--from-openapi", "api.yaml", "--runtime", "python"), "no code"),
    ],
)
def test_bad_options_write_nothing(cli, tmp_path, arguments, said):
    outcome = cli("init", *arguments)
    assert outcome.code == 2 and said in outcome.err
    assert os.listdir(tmp_path) == []


def test_asks_in_a_terminal_for_what_no_flag_gives(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("aitool.cli.console.is_interactive", lambda: True)
    outcome = cli("init", "--runtime", "nodejs", "--json", stdin="demo\n3\n2\n\n查天气\n")
    assert "Answer 1 or 2." in outcome.err and "Runtime" not in outcome.err
    assert outcome.json["path"] == "demo"
    tool = aitool.load(tmp_path / "demo")
    assert (tool.name, tool.description) == ("demo", "查天气")
    assert (tmp_path / "demo/src/code/app.js").is_file()
    assert "Spec" not in cli("init", "quiet", "--yes").err
