"""A command changes only the functions, the gateway and the account that it means."""

import json
import re
import shutil

import pytest

import aitool
from support.fake_account import ACCOUNTS, MAIN
from support.paths import write_tree
from support.scaffolds import edit, scaffold, text_of

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("offline", "real_s")]
GATEWAY = ("--gateway", "--role", f"acs:ram::{MAIN}:role/tools")
OTHER = ACCOUNTS["other-key"]
RECORD = ".aitool/deployment.json"
OLD_OWNER = "fc41aa9b."
"""How the stamps of three digests begin in the scaffold `demo`."""
TEST_FILE = ("-C", "src/s.test.yaml")


@pytest.fixture
def run(cli, demo):
    def run(*words, code=0, cwd=demo):
        outcome = cli(*words, cwd=cwd)
        assert outcome.code == code, outcome.out + outcome.err
        return outcome

    return run


def fresh_checkout(folder):
    shutil.rmtree(folder / ".aitool")


def add_test_file(folder):
    text = text_of(folder / "src/s.yaml").replace("}}-echo", "}}-echo-test")
    write_tree(folder, {"src/s.test.yaml": text})


def forget_files(folder, cloud):
    """Turn the stamps and the record into those that do not say which file was deployed."""
    for name in cloud.names():
        old, count = re.subn(r"(\w{8}\.){2}(?=\w{8}\.)", OLD_OWNER, cloud.get(name)["description"])
        assert count == 1
        cloud.put(name, description=old)
    record = json.loads(text_of(folder / RECORD))
    for entry in record["deployments"]:
        del entry["file"]
    write_tree(folder, {RECORD: json.dumps(record)})


def region(path):
    return aitool.load(path).method("echo").binding.function.region


@pytest.mark.parametrize("is_old", [False, True])
def test_a_second_file_is_a_deployment_of_its_own(run, demo, cloud, is_old):
    add_test_file(demo)
    run("deploy", *GATEWAY)
    if is_old:
        forget_files(demo, cloud)
    before = cloud.get("demo-gateway")
    assert "warning" not in run("deploy", *TEST_FILE, "--param", "region=cn-beijing").err
    assert region(demo) == "cn-hangzhou" and region(demo / TEST_FILE[1]) == "cn-beijing"
    run("info", "--check")
    run("info", "--check", *TEST_FILE)
    assert "warning" not in run("remove", *TEST_FILE, "--yes").err
    assert cloud.names() == ["demo-echo", "demo-gateway"] and cloud.get("demo-gateway") == before


def test_a_second_file_does_not_overwrite_the_first(run, demo):
    shutil.copy(demo / "src/s.yaml", demo / TEST_FILE[1])
    run("deploy")
    assert "another project or file" in run("deploy", *TEST_FILE, "--yes", code=2).err


@pytest.mark.parametrize("file", ["s.yaml", "prod.yaml"])
@pytest.mark.parametrize("has_record", [True, False])
def test_stamps_and_records_that_name_no_file_are_still_ours(run, demo, cloud, file, has_record):
    (demo / "src/s.yaml").rename(demo / "src" / file)
    where = ("-C", f"src/{file}")
    run("deploy", *where, *GATEWAY, "--gateway-name", "demo-gateway")
    forget_files(demo, cloud)
    if not has_record:
        fresh_checkout(demo)
    run("info", "--check", *where)
    again = run("deploy", *where).err
    assert "update demo-gateway" in again and "warning" not in again
    assert len(json.loads(text_of(demo / RECORD))["deployments"]) == 1
    run("remove", "--yes", *where)
    assert cloud.names() == []


def test_a_record_of_format_1_serves_every_file(run, demo, cloud):
    add_test_file(demo)
    (demo / "src/s.yaml").rename(demo / "src/s.prod.yaml")
    write_tree(demo, {RECORD: '{"format": 1, "params": {"region": "cn-beijing"}}'})
    assert "create demo-echo-test in cn-beijing" in run("deploy", *TEST_FILE).err
    assert "create demo-echo in cn-beijing" in run("deploy", "-C", "src/s.prod.yaml").err
    run("remove", *TEST_FILE, "--yes")
    assert cloud.names() == ["demo-echo"]


@pytest.mark.parametrize("has_stamp", [True, False])
def test_a_trial_leaves_the_gateway_alone(run, cloud, has_stamp):
    run("deploy", *GATEWAY)
    if not has_stamp:
        cloud.put("demo-gateway", description="Edited in the console.")
    before, trial = cloud.get("demo-gateway"), ("--param", "prefix=trial", "--yes")
    run("remove", *trial, code=1)
    run("remove", "gateway", *trial, code=2)
    run("remove", "gateway", "--gateway-name", "old-gateway", "--yes", code=2)
    assert "stays as it is" in run("deploy", *trial).err
    assert "--take-over" in run("deploy", "--gateway", *trial, code=2).err
    run("info", "--show-token", code=1)
    run("remove", *trial)
    assert cloud.names() == ["demo-echo", "demo-gateway"] and cloud.get("demo-gateway") == before


def test_a_trial_in_another_region_leaves_the_gateway_alone(run, demo, cloud):
    # The fake account does not tell regions apart, so the function has to go.
    run("deploy", *GATEWAY)
    cloud.path("demo-echo").unlink()
    run("remove", "--param", "region=cn-beijing", "--yes", code=1)
    assert cloud.names() == ["demo-gateway"]


def test_a_gateway_moves_to_other_functions_only_when_asked(run, cloud):
    run("deploy", *GATEWAY)
    run("deploy", "--gateway", "--gateway-region", "cn-beijing", "--yes", code=2)
    token, moved = run("info", "--show-token").out, ("--param", "prefix=new", "--take-over")
    assert "its owner" in run("deploy", *moved, code=2).err
    assert "functions/new-echo" in run("deploy", *moved, "--yes").err
    assert run("info", "--show-token").out == token


def test_a_function_of_another_project_is_kept(cli, run, demo, cloud, tmp_path):
    shop, prefix = scaffold(cli, tmp_path / "shop"), ("--param", "prefix=demo")
    run("deploy")
    assert "--take-over" in run("deploy", *prefix, "--yes", cwd=shop, code=2).err
    run("deploy", *prefix, "--take-over", cwd=shop)
    before = cloud.get("demo-echo")
    assert run("info", "--json").json["functions"][0]["state"] == "foreign"
    run("deploy", "--yes", code=2)
    run("remove", "--yes", code=1)
    run("remove", "echo", "--yes", code=2)
    assert cloud.get("demo-echo") == before
    run("remove", "demo-echo", "--yes")


def test_a_renamed_project_does_not_lose_its_gateway(run, demo, cloud):
    run("deploy", *GATEWAY, "--gateway-name", "front")
    fresh_checkout(demo)
    edit(demo / "src/s.yaml", "name: demo", "name: weather")
    assert "front in cn-hangzhou, the gateway, belongs" in run("info", "--check", code=1).out
    assert "front in cn-hangzhou" in run("remove", "--yes", code=1).err
    assert "renamed the project" in run("deploy", "--yes", code=2).err
    run("deploy", "--take-over", "--yes")
    assert run("info", "--check", "--json").json["gateway"]["function"] == "front"


def test_a_function_named_by_a_new_parameter_is_an_ordinary_change(run, demo):
    run("deploy", *GATEWAY)
    fresh_checkout(demo)
    run("add", "greet")
    edit(demo / "src/s.yaml", "}}-greet", "}}-greet-{{ region }}")
    assert "the gateway to 2 methods" in run("deploy").err
    run("info", "--check")


def test_one_method_does_not_publish_the_descriptions_of_another(run, demo, cloud):
    run("add", "greet")
    run("deploy", *GATEWAY)
    edit(demo / "src/greet/index.py", "\n", "\n\n")
    assert "Up to date: demo-gateway" in run("deploy", "echo").err
    before = cloud.get("demo-gateway")
    edit(demo / "src/greet/tool-spec.yaml", "name: text", "name: who")
    edit(demo / "src/greet/index.py", "def run(text", "def run(who")
    (demo / "tests/greet.yaml").unlink(missing_ok=True)
    assert "not deployed to demo-greet" in run("deploy", "echo").err
    run("deploy", "echo", "--gateway", "--yes", code=2)
    assert cloud.get("demo-gateway") == before


def test_one_method_of_several_in_a_function_is_not_removed(cli, run, cloud, tmp_path):
    web = scaffold(cli, tmp_path / "web", 2)
    run("add", "greet", cwd=web)
    [name] = {method.binding.function.name for method in aitool.load(web).methods}
    for names in (["echo", "greet"], [name]):
        cloud.put(name)
        assert "also serves echo" in run("remove", "greet", "--yes", cwd=web, code=2).err
        assert cloud.names() == [name]
        run("remove", *names, "--yes", cwd=web)


def test_a_repeated_removal_stays_in_its_account(run, cloud, aliases):
    run("deploy", "-a", "test")
    run("deploy")
    run("remove", "--yes")
    assert "pass --access test" in run("remove", "--yes", code=2).err
    assert (cloud.names(), cloud.names(OTHER)) == ([], ["demo-echo"])
    run("remove", "--yes", "-a", "test")


def test_a_forgotten_alias_does_not_create_a_second_production(run, cloud, aliases):
    run("deploy", "--env", "production", "-a", "test")
    assert "--access test" in run("deploy", "--env", "production", code=2).err
    assert cloud.names() == []
    run("deploy", "--env", "production", "--yes")
    run("deploy", "--env", "production")


def test_the_variables_of_the_sdk_choose_among_accounts(run, demo, cloud, monkeypatch):
    def use(key):
        monkeypatch.setenv("ALIBABA_CLOUD_ACCESS_KEY_ID", key)
        monkeypatch.setenv("ALIBABA_CLOUD_ACCESS_KEY_SECRET", "dummy")
        monkeypatch.setenv("ALIBABA_CLOUD_ACCOUNT_ID", ACCOUNTS[key])

    for name in ("AccountID", "AccessKeyID", "AccessKeySecret"):
        monkeypatch.delenv(name)
    regions = {"dummy": "cn-beijing", "other-key": "cn-shanghai"}
    for key, name in regions.items():
        use(key)
        run("deploy", "--param", f"region={name}")
    for key, name in regions.items():
        use(key)
        assert run("info", "--check", "--json").json["account"] == ACCOUNTS[key]
        assert f"{ACCOUNTS[key]}.{name}" in run("invoke", "echo", "text=a", "--dry-run").out
    run("remove", "--yes")
    assert (cloud.names(), cloud.names(OTHER)) == (["demo-echo"], [])


def test_a_checkout_with_crlf_has_the_same_code_unless_it_breaks_a_script(run, demo):
    code = demo / "src/echo/index.py"
    (script := code.with_name("start")).write_bytes(b"#!/bin/sh\n")
    run("deploy")
    for path, exit_code in ((code, 0), (script, 1)):
        path.write_bytes(re.sub(rb"\r?\n", b"\r\n", path.read_bytes()))
        run("info", "--check", code=exit_code)
