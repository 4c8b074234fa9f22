"""Long work shows in a terminal that it goes on, and leaves nothing of that behind."""

import json
import os
import re
import shlex

import pytest

from support.local_projects import NODE, PYTHON, write_project
from support.paths import needs_node, write_tree
from support.real_s import S, without_network
from support.scaffolds import scaffold
from support.stand_in_fc3 import cloud, put_on_path, real_s  # noqa: F401
from support.terminal import in_terminal, lines_left

pytestmark = [
    pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal"),
    pytest.mark.slow,
]
SECONDS = re.compile(r"\d+ s: ")


@pytest.mark.usefixtures("real_s")
def test_a_deploy_and_a_removal(cli, tmp_path, monkeypatch):
    demo = scaffold(cli, tmp_path / "demo")
    s = shlex.join([*without_network(), S])
    put_on_path(monkeypatch, "s", f'sleep 1.5; echo "a line of s"; exec {s} "$@"')
    code, shown = in_terminal(demo, "", "deploy")
    assert code == 0 and "1 s: deploying" in shown
    assert "a line of s" in lines_left(shown) and not any(map(SECONDS.search, lines_left(shown)))

    piped = cli("deploy", cwd=demo)
    assert piped.code == 0 and "s: deploying" not in piped.out + piped.err

    code, shown = in_terminal(demo, "y\n", "remove")
    assert code == 0 and "1 s: removing" in shown
    assert lines_left(shown)[-2].endswith("Removed demo-echo in cn-hangzhou")
    assert not any(map(SECONDS.search, lines_left(shown)))


def test_sync_of_code_that_loads_slowly(tmp_path):
    code = "import time\ntime.sleep(1.5)\ndef run(text: str): ...\n"
    root = write_project(tmp_path, {"f": PYTHON}, {"f/index.py": code})
    code, shown = in_terminal(root, "", "sync")
    assert code == 0 and "1 s: loading the code" in shown
    assert "Updated f/tool-spec.yaml" in lines_left(shown)


@needs_node
def test_the_bar_of_test_names_an_install(tmp_path, monkeypatch):
    monkeypatch.setenv("AITOOL_CACHE_DIR", str(tmp_path / "cache"))
    put_on_path(monkeypatch, "npm", "echo 'fetching [bold]a'; sleep 2")
    files = {
        "f/index.js": "exports.handler = async () => 1",
        "f/package.json": json.dumps({"dependencies": {"a": "1"}}),
    }
    root = write_project(tmp_path / "tool", {"f": NODE}, files)
    write_tree(root, {"tests/f.yaml": "cases: [{method: f, result: 1}]"})
    code, shown = in_terminal(root, "", "test")
    assert code == 0 and re.search(r"0/1[^\r]* s: fetching \[bold\]a", shown)
