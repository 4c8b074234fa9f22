import json
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

import aitool
from support.paths import write_tree
from support.platforms import is_private
from support.scaffolds import edit, scaffold, snapshot, text_of
from support.stand_in_fc3 import put_on_path
from support.stopping import INTERRUPTIBLE, posix_signal, send

ENVIRONMENTS = """\
environments:
  - name: prod
    overlays:
      resources:
        echo: {functionName: echo-prod}
"""


@pytest.fixture
def idle_s(monkeypatch, real_s):
    """An `s` that deploys nothing: it prints its arguments, and exits as it is told to."""
    code = "import os, sys; print(*sys.argv[1:], sep=chr(10)); sys.exit(int(os.getenv('EXIT', 0)))"
    script = 'printf "%s\\n" "$@"; exit "${EXIT:-0}"'
    put_on_path(monkeypatch, "s", script, f'"{sys.executable}" -c "{code}" %*')


def where(folder):
    function = aitool.load(folder).method("echo").binding.function
    return function.name, function.region


def test_real_s_gets_the_props_and_invoke_finds_them(cli, demo, real_s):
    before = snapshot(demo)
    params = ("--param", "region=cn-beijing", "--param", "prefix=mine")
    outcome = cli("deploy", *params, "--", "--use-local", "-o", "json", "--silent", cwd=demo)
    assert outcome.code == 0, outcome.out + outcome.err
    assert outcome.json["functionName"] == "mine-echo"
    deployed = real_s.deployed("echo")
    assert (deployed.props["functionName"], deployed.props["region"]) == where(demo)
    assert where(demo) == ("mine-echo", "cn-beijing")
    assert "--use-local" in deployed.args and "common_util.py" in deployed.zipped
    assert snapshot(demo) == before


@pytest.mark.parametrize("runtime", ["python", "nodejs"])
@pytest.mark.slow
def test_s_alone_ships_the_same_files(cli, tmp_path, real_s, runtime, monkeypatch):
    folder = scaffold(cli, tmp_path / "my demo", 1, runtime)
    cli("add", "greet", cwd=folder)
    write_tree(folder / "src/common-util", {"more/a.txt": "a", "README.md": "b"})
    assert cli("deploy", cwd=folder).code == 0
    through_aitool = [real_s.deployed(name).zipped for name in ("echo", "greet")]
    shutil.rmtree(real_s.home / "deployed")

    monkeypatch.chdir(tmp_path)  # `s` renames the folder, which Windows refuses while it is in use.
    given = json.dumps({"region": "cn-beijing"})
    real_s.run("init", "--uri", folder, "-d", "out", "--parameters", given, cwd=tmp_path)
    before = snapshot(tmp_path / "out")
    done = real_s.run("deploy", "-y", "-t", "out/s.yaml", cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    assert [real_s.deployed(name).zipped for name in ("echo", "greet")] == through_aitool
    shared = "common_util.py" if runtime == "python" else "node_modules/common-util.js"
    assert shared in through_aitool[1]
    assert snapshot(tmp_path / "out", without=(".deploy",)) == before


@pytest.mark.slow
def test_secrets_reach_s_and_no_file(cli, demo, real_s):
    secret = 'pa\'ss: "word" #1'
    edit(demo / "publish.yaml", "    prefix:\n", "    token: {type: secret}\n    prefix:\n")
    variables = "".join(f"        {name}: ${{env('{name}')}}\n" for name in "ABC")
    added = f"      environmentVariables:\n{variables}        D: Bearer {{{{ token }}}}\n"
    edit(demo / "src/s.yaml", "      triggers:\n", f"{added}      triggers:\n")
    dotenvs = {".env": "A=hush-1", "src/.env": "B=hush-2", "src/echo/.env": "C=hush-3"}
    outcome = cli("deploy", "--param", f"token={secret}", cwd=write_tree(demo, dotenvs))
    assert outcome.code == 0, outcome.out + outcome.err
    passed = real_s.deployed("echo").props["environmentVariables"]
    assert passed == {"A": "hush-1", "B": "hush-2", "C": "hush-3", "D": f"Bearer {secret}"}
    written = b"".join(filter(None, snapshot(demo / ".aitool", without=()).values()))
    for text in (written.decode(), outcome.out, outcome.err):
        assert "hush" not in text and "pa'ss" not in text


@pytest.mark.slow
def test_a_secret_is_neither_wiped_nor_shown_by_the_next_deploy(cli, demo, real_s):
    declared = "    token: {type: secret}\n    api_key: {type: string}\n"
    edit(demo / "publish.yaml", "    prefix:\n", f"{declared}    prefix:\n")
    added = '      environmentVariables: {A: "{{ token }}", B: "{{ api_key }}"}\n'
    edit(demo / "src/s.yaml", "      triggers:\n", f"{added}      triggers:\n")
    assert cli("deploy", "--param", "token=hush-1", "--param", "api_key=hush-2", cwd=demo).code == 0
    assert "hush" not in text_of(demo / ".aitool/deployment.json")
    for given, missing in (("token=hush-1", "api_key"), ("api_key=hush-2", "token")):
        forgotten = cli("deploy", "--param", given, cwd=demo)
        assert forgotten.code == 2 and f"--param {missing}=VALUE" in forgotten.err
    assert cli("info", "--check", cwd=demo).code == 0
    removed = cli("deploy", "-y", "--param", "token=", "--param", "api_key=hush-2", cwd=demo)
    assert real_s.deployed("echo").props["environmentVariables"] == {"A": "", "B": "hush-2"}
    assert "hush" not in removed.out + removed.err
    assert cli("build", "--param", "api_key=", cwd=demo).code == 0
    assert is_private(demo / ".aitool") and is_private(demo / ".aitool/deployment.json")


def test_a_failure_of_s_is_passed_on_and_not_recorded(cli, demo, real_s, cloud):
    cloud.lock("demo-echo")
    outcome = cli("deploy", "--param", "region=cn-beijing", cwd=demo)
    assert outcome.code == 101 and "the service said no" in outcome.out + outcome.err
    assert where(demo) == ("demo-echo", "cn-hangzhou")


@pytest.mark.slow
def test_an_environment_is_found_by_invoke_but_never_deployed_to_unasked(cli, demo, real_s):
    write_tree(demo, {"src/env.yaml": ENVIRONMENTS})
    assert cli("deploy", "--param", "region=cn-beijing", "--", "--env=prod", cwd=demo).code == 0
    assert real_s.deployed("echo").props["functionName"] == "echo-prod"
    assert where(demo) == ("echo-prod", "cn-beijing")
    assert cli("deploy", cwd=demo).code == 0
    assert real_s.deployed("echo").props["functionName"] == "demo-echo"
    assert where(demo) == ("demo-echo", "cn-hangzhou")


def test_the_default_environment_of_s_is_recorded(cli, demo, real_s):
    write_tree(demo, {"src/env.yaml": ENVIRONMENTS})
    stored = json.dumps([{"project": "demo", "default": "prod"}])
    write_tree(real_s.home, {".s/cache/default-env.json": stored})
    assert cli("deploy", cwd=demo).code == 0
    assert real_s.deployed("echo").props["functionName"] == where(demo)[0] == "echo-prod"


def test_the_access_placeholder_may_stay_empty(cli, demo, real_s):
    edit(demo / "src/s.yaml", "vars:", "access: '{{ access }}'\nvars:")
    assert cli("deploy", cwd=demo).code == 0
    assert aitool.load(demo).access is None


@pytest.mark.parametrize(
    "words", [("-a", "work", "--"), ("--", "-a", "work"), ("--", "--access=work")]
)
def test_arguments_are_passed_on(cli, demo, idle_s, aliases, words):
    outcome = cli("deploy", *words, "--tag", "a b", "-y", "--output-file", "out.json", cwd=demo)
    expected = ["--tag", "a b", "--output-file", str(demo / "out.json"), "--access", "work"]
    assert outcome.out.splitlines() == ["deploy", *expected, "-y"]
    assert outcome.code == 1 and "is not deployed: it does not exist" in outcome.err


@pytest.mark.slow
def test_a_redeploy_keeps_its_parameters_and_a_build_moves_nothing(cli, demo, real_s):
    cli("deploy", "--param", "region=cn-beijing", cwd=demo)
    assert cli("build", "--param", "region=cn-shanghai", "--param", "prefix=x", cwd=demo).code == 0
    assert cli("deploy", "--param", "prefix=y", "--", "--help", cwd=demo).code == 0
    assert where(demo) == ("demo-echo", "cn-beijing")
    assert "Using region=cn-beijing" in cli("deploy", cwd=demo).err
    assert where(demo) == ("demo-echo", "cn-beijing")


@pytest.mark.slow
def test_an_edited_default_counts_from_the_next_deploy(cli, demo, real_s):
    cli("deploy", cwd=demo)
    edit(demo / "publish.yaml", "default: cn-hangzhou", "default: cn-beijing")
    assert where(demo)[1] == "cn-hangzhou"
    cli("deploy", "--yes", cwd=demo)
    assert where(demo)[1] == "cn-beijing"


@pytest.mark.slow
def test_the_suffix_is_chosen_once(cli, demo, real_s, cloud):
    edit(demo / "publish.yaml", "default: demo", "default: demo-${default-suffix}")
    cloud.denied.add("GetFunction")
    failed = cli("deploy", cwd=demo)
    name = where(demo)[0]
    assert failed.code == 2 and f"prefix={name.removesuffix('-echo')}" in failed.err
    assert "grant the key fc:GetFunction" in failed.err
    cloud.denied.clear()
    for command in ("deploy", "build", "deploy"):
        assert cli(command, cwd=demo).code == 0
        assert where(demo)[0] == where(demo / ".aitool/build")[0] == name


def test_a_file_of_another_name_is_named_to_s(cli, demo, idle_s):
    (demo / "src/s.yaml").rename(demo / "src/other.yaml")
    outcome = cli("deploy", "-C", "src/other.yaml", cwd=demo)
    assert outcome.out.split() == ["deploy", "-t", "other.yaml", "-y"], outcome.err


@pytest.mark.parametrize(
    "words",
    [
        ("--", "-t", "x.yaml"),
        ("-a", "one", "--", "-a", "two"),
        ("--", "--env"),
        ("--", "--no-assume-yes"),
        ("ehco",),
        ("--", "-y", "ehco"),
    ],
)
def test_arguments_that_would_mislead_are_refused(cli, demo, idle_s, words):
    outcome = cli("deploy", *words, cwd=demo)
    assert (outcome.code, outcome.out) == (2, "")


def test_s_is_not_run_for_a_project_with_errors(cli, demo, idle_s):
    edit(demo / "src/s.yaml", "entry.handler", "index.missing")
    outcome = cli("deploy", cwd=demo)
    assert (outcome.code, outcome.out) == (1, "")


def test_says_how_to_install_s(cli, demo, monkeypatch):
    monkeypatch.setenv("PATH", str(demo))
    outcome = cli("deploy", cwd=demo)
    assert outcome.code == 2 and "npm install -g @serverless-devs/s" in outcome.err


@pytest.mark.parametrize("name", ["SIGINT", posix_signal("SIGTERM")])
def test_stopping_aitool_stops_s(demo, real_s, monkeypatch, name):
    code = "import os, time; print(os.getpid(), flush=True); time.sleep(60)"
    put_on_path(monkeypatch, "s", "echo $$; exec sleep 60", f'"{sys.executable}" -c "{code}"')
    command = [sys.executable, "-m", "aitool", "deploy", "--param", "prefix=x"]
    with subprocess.Popen(command, cwd=demo, stdout=subprocess.PIPE, **INTERRUPTIBLE) as process:
        s = int(process.stdout.readline())
        send(process, name)
        assert process.wait(30) == 128 + getattr(signal, name)
    assert not psutil.pid_exists(s)
    assert where(demo)[0] == "demo-echo"


def test_region_is_a_parameter(cli, demo):
    outcome = cli("deploy", "--region", "cn-beijing", cwd=demo)
    assert outcome.code == 2 and "pass --param region=cn-beijing" in outcome.err
    assert " --region" not in cli("deploy", "--help").out
