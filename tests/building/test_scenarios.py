"""A deployment's life through the real `s`. A test with `fc3` also runs against the real fc3."""

import json
import shutil

import pytest

import aitool
from support.fake_account import ACCOUNTS
from support.paths import write_tree
from support.platforms import needs_pty
from support.scaffolds import edit, snapshot, text_of
from support.terminal import in_terminal

pytestmark = pytest.mark.slow
LOGS = {"project": "audit", "logstore": "calls"}


def add_props(folder, text):
    edit(folder / "src/s.yaml", "      triggers:\n", f"      {text}\n      triggers:\n")


def states(cli, folder, *options):
    functions = cli("info", "--json", *options, cwd=folder).json["functions"]
    return {function["function"]: function["state"] for function in functions}


def target(folder, method="echo", **choices):
    function = aitool.load(folder, **choices).method(method).binding.function
    return function.name, function.region


def fresh_checkout(folder):
    shutil.rmtree(folder / ".aitool")


def test_in_ci_a_change_is_deployed_or_fails(cli, demo, fc3, cloud, monkeypatch):
    monkeypatch.setenv("CI", "true")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    first = cli("deploy", "--json", cwd=demo)
    assert first.code == 0, first.err
    assert (
        "account 1234567890123456" in first.err and "create demo-echo in cn-hangzhou" in first.err
    )
    assert first.json["functions"][0]["urls"] == ["https://demo-echo.fcapp.run"]
    assert "common_util.py" in cloud.get("demo-echo")["files"]

    fresh_checkout(demo)
    assert states(cli, demo / "src/echo") == {"demo-echo": "current"}
    edit(demo / "src/s.yaml", "timeout: 60", "timeout: 30")
    edit(demo / "src/echo/index.py", "\n", "\n\n")
    info = cli("info", "--check", cwd=demo)
    assert info.code == 1 and "differs from the source: code, timeout" in info.out
    refused = cli("deploy", cwd=demo)
    assert refused.code == 2 and "--yes" in refused.err and "code, timeout" in refused.err
    assert cloud.get("demo-echo")["timeout"] == 60
    assert not (demo / ".aitool/deployment.json").exists()
    assert cli("deploy", "--", "-y", cwd=demo).code == 0
    assert cloud.get("demo-echo")["timeout"] == 30
    assert cli("info", "--check", cwd=demo).code == 0


@needs_pty
def test_in_a_terminal_a_change_and_a_removal_are_confirmed(cli, demo, fc3, cloud, monkeypatch):
    monkeypatch.setenv("PIN", "hush-old")
    add_props(demo, """environmentVariables: {PIN: "${env('PIN')}"}""")
    assert in_terminal(demo, "", "deploy")[0] == 0
    monkeypatch.setenv("PIN", "hush-new")
    code, shown = in_terminal(demo, "n\n", "deploy")
    assert code == 1 and "environmentVariables.PIN" in shown and "Nothing was deployed" in shown
    assert cloud.get("demo-echo")["environmentVariables"] == {"PIN": "hush-old"}
    code, shown = in_terminal(demo, "y\n", "deploy")
    assert code == 0 and "hush" not in shown
    assert cloud.get("demo-echo")["environmentVariables"] == {"PIN": "hush-new"}
    assert in_terminal(demo, "\n", "remove")[0] == 1 and cloud.names() == ["demo-echo"]
    assert in_terminal(demo, "y\n", "remove")[0] == 0 and cloud.names() == []
    assert json.loads(text_of(demo / ".aitool/deployment.json"))["deployments"] == []


def test_a_component_that_does_nothing_is_noticed(cli, demo, real_s, monkeypatch):
    cli("deploy", cwd=demo)
    edit(demo / "src/echo/index.py", "\n", "\n\n")
    monkeypatch.setenv("FAKE_FC3_DOES_NOTHING", "1")
    outcome = cli("deploy", cwd=demo)
    assert outcome.code == 1 and "is not deployed: it was not updated" in outcome.err


def test_one_method_and_a_partial_failure(cli, demo, fc3, cloud):
    cli("add", "greet", cwd=demo)
    assert cli("deploy", "greet", cwd=demo).code == 0
    assert states(cli, demo) == {"demo-echo": "missing", "demo-greet": "current"}
    cloud.lock("new-greet")
    failed = cli("deploy", "--param", "prefix=new", cwd=demo)
    assert failed.code == 101 and "new-greet in cn-hangzhou is not deployed" in failed.err
    assert cloud.names() == ["demo-greet", "new-echo"]
    assert [target(demo, method)[0] for method in ("echo", "greet")] == ["new-echo", "demo-greet"]
    cloud.lock()
    done = cli("deploy", "greet", cwd=demo)
    assert done.code == 0 and "`aitool remove demo-greet`" in done.err
    assert target(demo, "greet")[0] == "new-greet"


def test_an_orphan_is_named_until_it_is_removed(cli, demo, fc3, cloud):
    for name in ("a-stranger", "b-stranger"):
        cloud.put(name, description="made by hand")
    before = text_of(demo / "src/s.yaml")
    cli("add", "greet", cwd=demo)
    assert cli("deploy", cwd=demo).code == 0
    write_tree(demo, {"src/s.yaml": before})
    shutil.rmtree(demo / "src/greet")
    cloud.denied.add("ListFunctions")
    assert states(cli, demo) == {"demo-echo": "current", "demo-greet": "orphan"}
    cloud.denied.clear()
    fresh_checkout(demo)
    outcome = cli("deploy", cwd=demo)
    assert outcome.code == 0 and "`aitool remove demo-greet`" in outcome.err
    assert "stranger" not in outcome.err

    assert cli("remove", "demo-greet", cwd=demo).code == 2
    cloud.lock("demo-greet")
    refused = cli("remove", "demo-greet", "--yes", cwd=demo)
    assert refused.code == 1 and "still exists" in refused.err and "said no" in refused.err
    cloud.lock()
    removed = cli("remove", "demo-greet", "--yes", "--json", cwd=demo).json["removed"]
    assert [function["function"] for function in removed] == ["demo-greet"]
    assert cloud.names() == ["a-stranger", "b-stranger", "demo-echo"]
    assert states(cli, demo) == {"demo-echo": "current"}


def test_remove_leaves_what_its_flags_do_not_mean(cli, demo, real_s, cloud, monkeypatch):
    cli("deploy", cwd=demo)
    for names in ((), ("echo",)):
        assert cli("remove", *names, "--yes", "--param", "prefix=other", cwd=demo).code == 1
    assert cli("remove", "--yes", "--env", "staging", cwd=demo).code == 1
    monkeypatch.delenv("FC_CLIENT_CUSTOM_ENDPOINT")
    assert states(cli, demo, "--endpoint", cloud.url) == {"demo-echo": "current"}


def test_a_fresh_checkout_finds_the_suffix(cli, demo, fc3, cloud):
    edit(demo / "publish.yaml", "default: demo", "default: demo-${default-suffix}")
    assert cli("deploy", cwd=demo).code == 0
    [name] = cloud.names()
    fresh_checkout(demo)
    assert states(cli, demo) == {name: "current"}
    assert cli("build", cwd=demo).code == cli("deploy", cwd=demo).code == 0
    assert cloud.names() == [name] == [target(demo)[0]]

    fresh_checkout(demo)
    cloud.put(name, description="")  # It may be somebody else's.
    outcome = cli("deploy", "--yes", cwd=demo)
    assert outcome.code == 2 and f"--param prefix={name.removesuffix('-echo')}" in outcome.err


def test_logs_and_a_log_configuration_from_the_console(cli, demo, fc3, cloud):
    assert "run `aitool deploy`" in cli("logs", cwd=demo).err
    cli("deploy", cwd=demo)
    off = cli("logs", "echo", cwd=demo)
    assert off.code == 1 and "add `logConfig: auto`" in off.err
    cloud.put("demo-echo", logConfig=LOGS)
    kept = cli("deploy", cwd=demo)
    assert kept.code == 0 and "logs to audit/calls" in kept.err
    assert cloud.get("demo-echo")["logConfig"] == LOGS
    cloud.put("demo-echo", vpcConfig={"vpcId": "vpc-1"})
    assert "vpcConfig (removed)" in cli("deploy", cwd=demo).err
    add_props(demo, 'logConfig: {project: "", logstore: ""}')
    assert cli("deploy", "--yes", cwd=demo).code == 0
    assert not cloud.get("demo-echo")["logConfig"]["project"]


def test_logs_come_through_s_without_secrets(cli, demo, real_s, cloud):
    cloud.put("demo-echo", logConfig=LOGS, environmentVariables={"PIN": "hush-hush"})
    recent = cli("logs", "--since", "2h", "--json", "--request-id", "r-1", cwd=demo / "src/echo")
    lines = [json.loads(line)["line"] for line in recent.out.splitlines()]
    assert "the code printed ***" in lines
    assert any(line.startswith("demo-echo --start-time 2") and "r-1" in line for line in lines)
    assert "demo-echo --tail" in cli("logs", "echo", "-f", cwd=demo).out
    assert cli("logs", "--since", "soon", cwd=demo).code == 2


@pytest.mark.parametrize("how", ["skipped", "allowed to fail", "no action"])
def test_no_function_is_shipped_without_its_dependencies(cli, demo, fc3, cloud, how):
    write_tree(demo, {"src/echo/requirements.txt": "--no-index\nnot-there\n"})
    words = ["--", "--skip-actions"] if how == "skipped" else []
    if how != "skipped":
        step = "run: exit 3" if how != "no action" else "run: exit 0"
        edit(demo / "src/s.yaml", "allow_failure: false", "allow_failure: true")
        edit(demo / "src/s.yaml", "plugin: ./pre-deploy.cjs", step)
    outcome = cli("deploy", *words, cwd=demo)
    assert outcome.code != 0 and cloud.names() == []
    assert "the packages of requirements.txt are not installed" in outcome.out + outcome.err
    if how == "skipped":
        assert cli("deploy", "--ignore", "dependencies", *words, cwd=demo).code == 0


@pytest.mark.parametrize(
    ("content", "is_refused"),
    [
        ("requests==2.32.3\r\n".encode("utf-16"), True),
        (b"-r more/base.txt\n", True),
        (b"./more  # ours; not on an index\n", True),
        (b"-r more/none.txt\n--no-index\ncolorama \\\n  ; os_name == 'nt'\n", False),
    ],
)
def test_requirements_are_seen_in_every_form(cli, demo, real_s, cloud, content, is_refused):
    write_tree(demo / "src/echo/more", {"base.txt": "requests\n", "none.txt": "# None yet.\n"})
    (demo / "src/echo/requirements.txt").write_bytes(content)
    outcome = cli("deploy", "--", "--skip-actions", cwd=demo)
    assert ("are not installed" in outcome.out + outcome.err) == is_refused
    assert cloud.names() == ([] if is_refused else ["demo-echo"])


def test_a_trigger_that_s_yaml_lacks_is_named(cli, demo, fc3, cloud):
    assert cli("deploy", cwd=demo).code == 0
    [own] = cloud.get("demo-echo")["triggers"]
    cloud.put("demo-echo", triggers=[own, own | {"triggerName": "open"}])
    info = cli("info", "--check", cwd=demo)
    assert info.code == 1 and "differs from the source: trigger open (not in s.yaml)" in info.out
    outcome = cli("deploy", cwd=demo)
    assert outcome.code == 0 and "the trigger `open` of demo-echo" in outcome.err


@pytest.mark.parametrize("output", ["dist", "out"])
def test_code_that_an_action_builds_is_compared_by_its_source(cli, demo, real_s, output):
    copy = f"require('fs').cpSync('echo', '{output}', {{recursive: true}})"
    write_tree(demo, {"src/make.cjs": copy, ".gitignore": "out/\n"})
    edit(demo / "src/s.yaml", "plugin: ./pre-deploy.cjs", "run: node make.cjs")
    edit(demo / "src/s.yaml", "code: ./echo", f"code: ./{output}")
    outcome = cli("deploy", cwd=demo)
    assert outcome.code == 0, outcome.err
    for _ in ("without an earlier local build", "with one"):
        assert states(cli, demo) == {"demo-echo": "current"}
        shutil.copytree(demo / "src/echo", demo / "src" / output, dirs_exist_ok=True)
    edit(demo / "src/echo/index.py", "\n", "\n\n")
    assert states(cli, demo) == {"demo-echo": "changed"}


def test_a_fresh_checkout_does_not_blank_a_secret(cli, demo, real_s, cloud):
    edit(demo / "publish.yaml", "    prefix:\n", "    token: {type: secret}\n    prefix:\n")
    add_props(demo, 'environmentVariables: {A: "Bearer {{ token }}"}')
    assert cli("deploy", "--param", "token=hush-hush", cwd=demo).code == 0
    fresh_checkout(demo)
    assert states(cli, demo) == {"demo-echo": "current"}
    refused = cli("deploy", "--yes", cwd=demo)
    assert refused.code == 2 and "--param token=VALUE" in refused.err
    assert cloud.get("demo-echo")["environmentVariables"] == {"A": "Bearer hush-hush"}
    assert cli("deploy", "--yes", "--param", "token=", cwd=demo).code == 0
    fresh_checkout(demo)
    assert cli("deploy", cwd=demo).code == 0


def test_a_deploy_that_s_cannot_do_has_an_error_of_its_own(cli, demo, real_s, monkeypatch):
    add_props(demo, """environmentVariables: {A: "${env('API_KEY')}"}""")
    monkeypatch.setenv("API_KEY", "hush-hush")
    assert cli("deploy", cwd=demo).code == 0
    edit(demo / "src/s.yaml", "plugin: ./pre-deploy.cjs", "run: exit 3")
    failed = cli("deploy", cwd=demo)
    assert failed.code == 101 and "`s deploy` failed (exit 101)" in failed.err
    monkeypatch.setenv("API_KEY", "")
    unset = cli("deploy", "--yes", cwd=demo)
    assert (unset.code, unset.out) == (2, "") and "API_KEY is not set" in unset.err


def test_no_environment_wins_over_the_default_of_s(cli, demo, fc3, cloud):
    stored = json.dumps([{"project": "demo", "default": "production"}])
    write_tree(fc3.home, {".s/cache/default-env.json": stored})
    outcome = cli("deploy", "--env=", cwd=demo)
    assert (outcome.code, cloud.names()) == (0, ["demo-echo"]), outcome.err
    assert cli("deploy", cwd=demo).code == 0
    assert (target(demo, env="")[0], target(demo)[0]) == ("demo-echo", "demo-echo-production")
    assert cli("remove", "--env=", "--yes", cwd=demo).code == 0
    assert cloud.names() == ["demo-echo-production"]


@pytest.mark.parametrize("option", ["-o", "--output-format"])
def test_an_output_format_does_not_hide_a_failed_action(cli, demo, fc3, cloud, option):
    edit(demo / "src/s.yaml", "plugin: ./pre-deploy.cjs", "run: exit 3")
    edit(demo / "src/s.yaml", "allow_failure: false", "")  # As in an older project.
    outcome = cli("deploy", "--", option, "json", cwd=demo)
    assert (outcome.code, cloud.names()) == (101, [])


def test_secrets_arrive_whole_and_unseen(cli, demo, fc3, cloud, monkeypatch, tmp_path):
    declared = "    dbPassword: {type: string}\n    prefix:\n"
    edit(demo / "publish.yaml", "    prefix:\n", declared)
    edit(demo / "src/s.yaml", "vars:\n", "vars:\n  c: ${env('C')}\n")
    variables = """A: "${env('A')}", B: "${env('B')}", C: "x ${vars.c}", D: "{{ dbPassword }}\""""
    add_props(demo, f"environmentVariables: {{{variables}}}")
    write_tree(demo, {"src/echo/settings.txt.stpl": "{{ dbPassword }}"})
    rounds = [
        ("zq<%=1+1%>zq", 'zq\n"it\'s": zq\n\n  zq $& \\n\n', "${zq}", "zq${x}<%=2%>'\""),
        ("zq", "zq 密码\nzq: zq", " zq # " + "zq zq " * 30, "zq\nzq"),
    ]
    for a, b, c, d in rounds:
        for name, value in zip("ABC", (a, b, c), strict=True):
            monkeypatch.setenv(name, value)
        more = ["--", "--output-file", tmp_path / "result.txt"] if a == "zq" else []
        outcome = cli("deploy", "--yes", "--param", f"dbPassword={d}", *more, cwd=demo)
        assert outcome.code == 0, outcome.out + outcome.err
        expected = {"A": a, "B": b, "C": f"x {c}", "D": d}
        assert cloud.get("demo-echo")["environmentVariables"] == expected
        assert "zq" not in outcome.out + outcome.err
        left = snapshot(tmp_path, without=()) | snapshot(fc3.home / ".s", without=())
        assert [name for name, data in left.items() if data and b"zq" in data] == []
    assert "demo-echo" in text_of(tmp_path / "result.txt")


def test_a_value_that_cannot_arrive_whole_stops_the_deploy(cli, demo, real_s, cloud):
    add_props(demo, """environmentVariables: {A: "${env('A')}"}""")
    cut = cli("deploy", cwd=write_tree(demo, {".env": "A=Ab3#xY9\n"}))
    assert cut.code != 0 and "write A='...'" in cut.err and "xY9" not in cut.err
    edit(demo / "src/s.yaml", "env('A')", "file('a.txt')")
    evaluated = cli("deploy", cwd=write_tree(demo, {"src/a.txt": "hush<%=1%>"}))
    assert evaluated.code == 2 and "${env('NAME')}" in evaluated.err
    assert "hush" not in evaluated.err and cloud.names() == []


def test_each_environment_and_account_has_its_own_record(cli, demo, fc3, cloud, aliases):
    production = ("--env", "production", "--param", "region=cn-beijing", "--param", "prefix=p")
    assert cli("deploy", *production, "-a", "work", cwd=demo).code == 0
    assert target(demo) == ("p-echo-production", "cn-beijing")
    unnamed = cli("remove", "--yes", cwd=demo)
    assert unnamed.code == 2 and "pass --env production" in unnamed.err
    assert cloud.names() == ["p-echo-production"]
    assert cli("deploy", "--env", "staging", "-a", "test", cwd=demo).code == 0
    assert cloud.names(ACCOUNTS["other-key"]) == ["demo-echo-staging"]
    assert target(demo, env="staging") == ("demo-echo-staging", "cn-hangzhou")
    assert [aitool.load(demo, env=env).access for env in ("staging", "production")] == [
        "test",
        "work",
    ]
    assert states(cli, demo, "--env", "staging") == {"demo-echo-staging": "current"}
    assert states(cli, demo, "-a", "default") == {"p-echo-production": "current"}
    for command in (
        "invoke echo",
        "list",
        "export openai",
        "build",
        "deploy",
        "info",
        "logs",
        "remove",
    ):
        outcome = cli(*command.split(), cwd=demo)
        alias = " --access test" * (command in ("build", "deploy"))
        assert outcome.code == 2 and f"`--env staging{alias}`" in outcome.err, command
    staging = cli("invoke", "echo", "text=a", "--env", "staging", "--dry-run", cwd=demo).out
    assert f"{ACCOUNTS['other-key']}.cn-hangzhou" in staging and "demo-echo-staging" in staging
    same_account = cli("invoke", "echo", "text=a", "-a", "default", "--dry-run", cwd=demo).out
    assert f"{ACCOUNTS['dummy']}.cn-beijing" in same_account
    assert cli("invoke", "echo", "text=a", "--local", cwd=demo).code == 0

    assert cli("deploy", "--env", "production", "-a", "test", cwd=demo).code == 0
    assert target(demo, env="production", access="test") == ("demo-echo-production", "cn-hangzhou")
    again = cli("deploy", "--env", "production", cwd=demo)
    assert again.code == 0 and "update p-echo-production in cn-beijing" in again.err


def test_environments_do_not_overwrite_each_other(cli, demo, fc3, cloud):
    write_tree(demo, {"src/env.yaml": "environments: [{name: staging}, {name: production}]\n"})
    assert cli("deploy", "--env", "production", cwd=demo).code == 0
    for _ in ("with the record", "in a fresh checkout"):
        outcome = cli("deploy", "--env", "staging", "--yes", cwd=demo)
        assert outcome.code == 2 and "belongs to the environment `production`" in outcome.err
        assert cli("remove", "--env", "staging", "--yes", cwd=demo).code == 2
        fresh_checkout(demo)
    assert cli("deploy", "--env", "staging", "--take-over", cwd=demo).code == 0
    assert states(cli, demo) == {"demo-echo": "current"}


def test_resources_of_a_base_file_are_deployed_too(cli, demo, real_s, cloud):
    (demo / "src/env.yaml").unlink()
    (demo / "src/s.yaml").rename(demo / "src/base.yaml")
    write_tree(demo, {"src/s.yaml": "edition: 3.0.0\nname: demo\nextend: base.yaml\n"})
    outcome = cli("deploy", cwd=demo)
    assert outcome.code == 0, outcome.out + outcome.err
    assert "common_util.py" in cloud.get("demo-echo")["files"]
    assert "last_action" not in text_of(demo / ".aitool/build/s.yaml")


def test_a_secret_parameter_is_text_for_a_local_call_too(cli, demo):
    edit(demo / "publish.yaml", "    prefix:\n", "    token: {type: secret}\n    prefix:\n")
    add_props(demo, 'environmentVariables: {A: "x {{ token }}"}')
    secret = "a<%=1+1%>${x}'\"\nb"
    function = aitool.load(demo, params={"token": secret}).method("echo").binding.function
    assert function.props["environmentVariables"] == {"A": f"x {secret}"}
    assert function.private[secret] is True
