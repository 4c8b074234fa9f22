"""In a tree, one broken project hides no other."""

import os

import pytest

from aitool.errors import ProjectError
from aitool.lint import api, validate
from support.linting import PUBLISH, SPEC_2, planted
from support.paths import write_tree
from support.platforms import not_on_windows

OTHER = ("z/src/s.yaml", "invalid-value")


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tree(tmp_path / "a", SPEC_2)
    planted(tmp_path / "z", "s.yaml", "timeout: 30", "timeout: 0")
    return tmp_path


def rules(**options):
    return [(finding.path, finding.rule) for finding in validate(**options).findings]


@pytest.mark.parametrize("others", [{}, {"z/src/env.yaml": "environments: [{name: dev}]"}])
def test_an_environment_that_only_some_have(tree, others):
    prod = "environments: [{name: prod, overlays: {components: {fc3: {memorySize: 1}}}}]"
    write_tree(tree, {"a/src/env.yaml": prod, **others})
    assert set(rules(env="prod")) == {("a/src/env.yaml", "invalid-value"), OTHER}
    with pytest.raises(ProjectError, match="no environment `prd`") as error:
        validate(env="prd")
    assert error.value.help == "did you mean `prod`?"


def test_a_parameter_that_does_not_fit_one(tree):
    publish = f"{PUBLISH}    wait: {{type: integer, default: '3'}}\n"
    planted(tree / "a", "s.yaml", "30", "{{ wait }}", SPEC_2 | {"publish.yaml": publish})
    assert rules(params={"wait": "long"}) == [("a/publish.yaml", "wrong-type"), OTHER]


@not_on_windows("has no named pipes among its files")
def test_a_named_pipe_is_not_waited_for(tree):
    (tree / "a/src/code/toolset.yaml").unlink()
    for name in ("toolset.yaml", "requirements.txt"):
        os.mkfifo(tree / "a/src/code" / name)
    assert rules() == [("a/src/code/toolset.yaml", "unreadable-file"), OTHER]


@pytest.mark.parametrize(
    ("error", "rule"),
    [(PermissionError(13, "Permission denied"), "unreadable-file"), (KeyError(), "internal-error")],
)
def test_a_project_that_cannot_be_opened(tree, monkeypatch, error, rule):
    def open_project(start, inputs, real=api.open_project):
        if start.name == "a":
            raise error
        return real(start, inputs)

    monkeypatch.setattr(api, "open_project", open_project)
    assert rules() == [("a", rule), OTHER]


def test_a_folder_that_cannot_be_listed_is_named(tree, monkeypatch):
    def scandir(path, real=os.scandir):
        if os.path.basename(path) == "a":
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    assert rules() == [("a", "unreadable-file"), OTHER]


def test_a_code_path_that_no_system_takes(tree):
    planted(tree / "a", "s.yaml", "./code", r'"a\0b"')
    assert rules() == [("a/src/s.yaml", "missing-code"), OTHER]


def test_one_project_without_those_below_it(tree):
    write_tree(tree, SPEC_2)
    assert rules() == [OTHER]
    assert rules(nested=False) == []
