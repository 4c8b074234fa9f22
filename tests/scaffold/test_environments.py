"""A scaffold's staging and production have functions of their own, with no editing."""

import json

import pytest

from aitool.project import Inputs, open_project
from support.real_s import RealS, needs_s
from support.scaffolds import KINDS, RUNNABLE, edit, scaffold, skip_without_registry

ENVIRONMENTS = {None: "", "staging": "-staging", "production": "-production"}


def function_names(folder, env=None, **params):
    functions = open_project(folder, Inputs(params=params, env=env)).functions
    return [function.name for function in functions.values()]


@pytest.mark.parametrize(("spec", "runtime"), KINDS)
def test_each_environment_has_its_own_functions(cli, tmp_path, spec, runtime):
    folder = scaffold(cli, tmp_path / "demo", spec, runtime)
    assert cli("add", "greet", cwd=folder).code == 0
    plain = ["demo-echo", "demo-greet"] if spec == 1 else ["demo"]
    for env, suffix in ENVIRONMENTS.items():
        assert function_names(folder, env) == [name + suffix for name in plain]
        options = ["--env", env] if env else []
        outcome = cli("validate", "--strict", "--format", "json", *options, cwd=folder)
        assert outcome.json["findings"] == []


@pytest.mark.parametrize(("spec", "runtime"), RUNNABLE)
def test_an_environment_runs_locally(cli, tmp_path, spec, runtime):
    folder = scaffold(cli, tmp_path / "demo", spec, runtime)
    outcome = cli("invoke", "echo", "text=a", "--local", "--env", "staging", cwd=folder)
    skip_without_registry(outcome)
    assert outcome.json == {"text": "a"}


def test_the_longest_names_leave_room_for_the_environment(cli, tmp_path):
    folder = scaffold(cli, tmp_path / "demo")
    for name in ("a" * 64, "a" * 63 + "b"):
        assert cli("add", name, cwd=folder).code == 0
    names = function_names(folder, "production", prefix="p" * 32)
    assert len(set(names)) == 3 and max(map(len, names)) == 64


def test_add_follows_a_project_with_the_prefix_in_vars_and_no_environments(cli, tmp_path):
    folder = scaffold(cli, tmp_path / "demo")
    (folder / "src/env.yaml").unlink()
    edit(folder / "src/s.yaml", '"{{ prefix }}-echo"', "${vars.prefix}-echo")
    edit(folder / "src/s.yaml", "vars:\n", 'vars:\n  prefix: "{{ prefix }}"\n')
    assert cli("add", "a" * 31, cwd=folder).code == 0
    assert function_names(folder) == ["demo-echo", "demo-" + "a" * 31]


@needs_s
@pytest.mark.slow
@pytest.mark.parametrize("spec", [1, 2])
def test_s_alone_gives_the_same_names(cli, tmp_path, monkeypatch, spec):
    cli("add", "greet", cwd=scaffold(cli, tmp_path / "demo", spec))
    monkeypatch.chdir(tmp_path)  # `s` renames the folder, which Windows refuses while it is in use.
    s, out = RealS(tmp_path / "home"), tmp_path / "out"
    s.run("init", "--uri", "demo", "-d", "out", "--parameters", '{"prefix": "p"}', cwd=tmp_path)
    assert cli("add", "later", cwd=out).code == 0
    done = s.run("preview", "--env", "staging", "-o", "json", "--silent", cwd=out)
    names = [r["props"]["functionName"] for r in json.loads(done.stdout)["resources"].values()]
    plain = ["p-echo", "p-greet", "p-later"] if spec == 1 else ["p"]
    assert names == [f"{name}-staging" for name in plain] == function_names(out, "staging")


def test_a_project_without_environments_is_told_how_to_get_them(cli, tmp_path):
    folder = scaffold(cli, tmp_path / "demo", 1, "python")
    (folder / "src/env.yaml").unlink()
    outcome = cli("list", "--env", "staging", cwd=folder)
    assert outcome.code == 2
    assert "there is no environment `staging`" in outcome.err and "create that file" in outcome.err
