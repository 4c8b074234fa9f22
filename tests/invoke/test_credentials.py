"""Which key signs. Each source holds a key id that names it."""

import json
import os
import re
from pathlib import Path

import httpx
import pytest

import aitool
from aitool.project.environment import is_ci
from support.paths import write_tree
from support.real_s import RealS, needs_s

ALIASES = """\
default: {AccountID: '1', AccessKeyID: s-default, AccessKeySecret: hunter2}
work: {AccountID: '2', AccessKeyID: s-work, AccessKeySecret: hunter2, SecurityToken: t}
"""
PROFILES = {
    "current": "one",
    "profiles": [
        {"name": name, "mode": mode, "access_key_id": f"cli-{name}", "access_key_secret": "hunter2"}
        | {"sts_token": "t", "region_id": "cn-beijing"}
        for name, mode in (("one", "AK"), ("two", "StsToken"), ("role", "EcsRamRole"))
    ],
}
S_FILE = {".s/access.yaml": ALIASES}
CLI_FILE = {".aliyun/config.json": json.dumps(PROFILES)}
INI = "\ufeff[default]\r\ntype = access_key # x\r\naccess_key_id = ini#x\r\naccess_key_secret = 5%"
SDK = {"ALIBABA_CLOUD_ACCESS_KEY_ID": "sdk", "ALIBABA_CLOUD_ACCESS_KEY_SECRET": "hunter2"}
TRIO = {"AccountID": "3", "AccessKeyID": "trio", "AccessKeySecret": "hunter2"}
IN_CI = {"GITHUB_ACTIONS": "true"}
CI_ALIAS = {"serverless_devs_access_cicd_alias_name": "work"}


def signed_request(tool, access=None):
    seen = []
    mock = httpx.MockTransport(lambda request: seen.append(request) or httpx.Response(200))
    client = aitool.Client(tool, aitool.Deployed(access=access), transport=mock)
    client.call(tool.methods[0].name, {"text": "a"})
    return seen[0]


def key_of(request):
    key_id = re.search("Credential=([^,]+)", request.headers["authorization"])[1]
    return key_id + "+token" * ("x-acs-security-token" in request.headers)


@pytest.fixture
def machine(monkeypatch):
    for name in list(os.environ):
        if is_ci({name: os.environ[name]}):
            monkeypatch.delenv(name)

    def set_up(files, variables):
        write_tree(Path.home(), files)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return set_up


@pytest.mark.parametrize(
    ("files", "variables", "written", "chosen", "expected"),
    [
        (S_FILE, SDK | TRIO, "default", None, "trio"),
        (S_FILE, TRIO, "only-on-a-laptop", None, "trio"),
        (S_FILE, TRIO | {"AccountID": "2"}, "work", None, "trio"),
        (S_FILE, dict.fromkeys(TRIO, ""), "", None, "s-default"),
        (S_FILE, {"AccountID": "3"}, "", None, "s-default"),
        (S_FILE | CLI_FILE, SDK, "", None, "s-default"),
        (S_FILE, SDK, "work", None, "s-work+token"),
        (S_FILE, {}, "work", "default", "s-default"),
        (S_FILE, IN_CI | CI_ALIAS, "", None, "s-work+token"),
        ({}, {"a_serverless_devs_key": json.dumps(TRIO)}, "a_serverless_devs_key", None, "trio"),
        (S_FILE | CLI_FILE, {}, "${aliyun-cli}", None, "cli-one"),
        (S_FILE | CLI_FILE, {}, "", "two", "cli-two+token"),
        (S_FILE, CI_ALIAS, "default", None, "s-default"),
        (S_FILE, IN_CI | CI_ALIAS, "default", "work", "s-work+token"),
        (S_FILE, TRIO | {"AccountID": "2"}, "default", "work", "s-work+token"),
        (CLI_FILE, {}, "two", None, "cli-two+token"),
        (CLI_FILE, SDK, "default", None, "sdk"),
        ({}, SDK | {"ALIBABA_CLOUD_SECURITY_TOKEN": "t"}, "work", None, "sdk+token"),
        (CLI_FILE, {}, "", None, "cli-one"),
        (CLI_FILE, {"ALIBABA_CLOUD_PROFILE": "two"}, "", None, "cli-two+token"),
        ({".alibabacloud/credentials": INI}, {}, "", None, "ini"),
    ],
)
def test_the_order(spec1, machine, files, variables, written, chosen, expected):
    machine(files, variables)
    tool = aitool.load(spec1(top=f"access: {written}" * bool(written)))
    assert key_of(signed_request(tool, chosen)) == expected


def test_without_a_project_the_sdks_variables_come_first(machine, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    machine(S_FILE, SDK | {"ALIBABA_CLOUD_REGION_ID": "cn-beijing"})
    request = signed_request(aitool.BareFunction("f"))
    assert (key_of(request), request.url.host) == ("sdk", "fcv3.cn-beijing.aliyuncs.com")


@pytest.mark.parametrize(
    ("files", "variables", "written", "said"),
    [
        (S_FILE, SDK, "wrok", "did you mean `work`?"),
        (S_FILE, TRIO, "work", "`access: work` contradicts"),
        (S_FILE, TRIO | {"AccessKeySecret": ""}, "default", "AccessKeySecret is empty"),
        (S_FILE, {"AccountID": "3", "AccessKeySecret": "hunter2"}, "default", "AccessKeyID is"),
        (CLI_FILE, {"ALIBABA_CLOUD_ACCESS_KEY_ID": "a"}, "default", "secret is missing from"),
        (CLI_FILE, {"ALIBABA_CLOUD_PROFILE": "role"}, "default", "credential type EcsRamRole"),
        ({}, SDK | {"ALIBABA_CLOUD_ACCESS_KEY_ID": "a\nb"}, "default", "copy it again"),
        ({".alibabacloud/credentials.ini": "hunter2"}, {}, "default", "not a valid INI file"),
        ({".s/access.yaml": "a: [hunter2"}, {}, "default", "access.yaml"),
    ],
)
def test_no_other_account_is_guessed(invoke, spec1, machine, files, variables, written, said):
    machine(files, variables)
    spec1(top=f"access: {written}")
    outcome = invoke("greet", "text=a", "--dry-run")
    assert outcome.code == 2
    assert said in outcome.err


@pytest.mark.parametrize(
    ("variables", "choices"),
    [
        (TRIO, ("`default` (account 1), unset AccountID, AccessKeyID", "(account 3), remove")),
        (IN_CI | CI_ALIAS, ("unset serverless_devs_access_cicd", "(account 2), remove --access")),
    ],
)
def test_an_access_flag_that_s_would_ignore_is_refused(
    invoke, spec1, machine, server, variables, choices
):
    machine(S_FILE, variables)
    spec1()
    outcome = invoke("greet", "text=a", "--access", "default", "--endpoint", server.url)
    assert (outcome.code, server.received) == (2, [])
    assert all(choice in " ".join(outcome.err.split()) for choice in choices)


def test_the_aliyun_cli_alias_honours_the_variable_for_its_file(spec1, machine):
    moved = {"elsewhere.json": json.dumps(PROFILES | {"current": "two"})}
    machine(CLI_FILE | moved, {"ALIBABACLOUD_CONFIG": str(Path.home() / "elsewhere.json")})
    tool = aitool.load(spec1(top="access: ${aliyun-cli}"))
    assert key_of(signed_request(tool)) == "cli-two+token"
    (Path.home() / "elsewhere.json").unlink()
    with pytest.raises(aitool.AitoolError, match="ALIBABACLOUD_CONFIG names"):
        signed_request(tool)


def as_dotenv(variables):
    return "".join(f"{name}='{value}'\n" for name, value in variables.items())


@pytest.mark.parametrize(
    "variables",
    [
        TRIO,
        SDK,
        IN_CI | CI_ALIAS,
        {"serverless_devs_config_home": "other"},
        {"ALIBABA_CLOUD_PROFILE": "two"},
        {"ALIBABACLOUD_CONFIG": "other/config.json"},
        {"ALIBABA_CLOUD_ACCOUNT_ID": "9", "ALIBABA_CLOUD_REGION_ID": "us-east-1"},
    ],
)
@pytest.mark.parametrize("has_project", [True, False])
def test_an_unrelated_dotenv_chooses_nothing(
    spec1, machine, monkeypatch, tmp_path_factory, variables, has_project
):
    machine(CLI_FILE, {})
    monkeypatch.delenv("serverless_devs_config_home")
    files = {".env": as_dotenv(variables), "other/.s/access.yaml": ALIASES}
    files["other/config.json"] = json.dumps(PROFILES | {"current": "two"})
    monkeypatch.chdir(write_tree(tmp_path_factory.mktemp("unrelated"), files))
    tool = aitool.load(spec1()) if has_project else aitool.BareFunction("f")
    request = signed_request(tool)
    region = "cn-hangzhou" if has_project else "cn-beijing"
    assert (key_of(request), request.url.host) == ("cli-one", f"fcv3.{region}.aliyuncs.com")


def test_an_unrelated_dotenv_gives_only_values(spec1, monkeypatch, tmp_path_factory):
    theirs = "KEY=theirs\nNAME=theirs\nFC_CLIENT_CUSTOM_ENDPOINT=http://127.0.0.1:1\n"
    monkeypatch.chdir(write_tree(tmp_path_factory.mktemp("unrelated"), {".env": theirs}))
    ours = "KEY=ours\n" + as_dotenv(TRIO | {"AccessKeyID": "${KEY}"})
    tool = aitool.load(write_tree(spec1(name="\"${env('NAME')}\""), {".env": ours}))
    request = signed_request(tool)
    assert (key_of(request), request.url.path.split("/")[3]) == ("ours", "theirs")
    assert "FC_CLIENT_CUSTOM_ENDPOINT" not in tool.variables


def test_a_dotenv_in_a_folder_of_the_project_may_choose(spec1, monkeypatch):
    project = write_tree(spec1(), {"notes/.env": as_dotenv(TRIO)})
    monkeypatch.chdir(project / "notes")
    assert key_of(signed_request(aitool.load(project))) == "trio"


def test_ignored_keys_are_mentioned_when_there_are_no_others(invoke, tmp_path, server):
    write_tree(tmp_path, {".env": as_dotenv(SDK)})
    outcome = invoke("--function", "f", "--endpoint", server.url)
    assert (outcome.code, server.received) == (2, [])
    assert "not read from .env" in outcome.err


def test_a_key_that_dotenv_would_cut_is_not_sent(invoke, spec1, server):
    write_tree(spec1(), {".env": "AccountID=3\nAccessKeyID=a\nAccessKeySecret=hunter2#x\n"})
    outcome = invoke("greet", "text=a", "--endpoint", server.url)
    assert (outcome.code, server.received) == (2, [])
    assert "write AccessKeySecret='...'" in outcome.err


def test_without_a_key_a_call_is_refused_and_a_dry_run_warns(invoke, spec1, server):
    spec1()
    refused = invoke("greet", "text=a", "--endpoint", server.url)
    assert (refused.code, server.received) == (2, [])
    assert refused.err.startswith("error: no Alibaba Cloud credentials were found")
    shown = invoke("greet", "text=a", "--dry-run")
    assert shown.code == 0
    assert "authorization: ACS3-HMAC-SHA256 Credential=***," in shown.out
    assert shown.err.startswith("warning: a real call would fail: no Alibaba Cloud credentials")
    assert "signed with" not in shown.err


@needs_s
@pytest.mark.slow
def test_we_use_the_account_that_the_real_s_stored_and_would_use(spec1):
    component = """module.exports = class { async who(inputs) {
        const key = await inputs.getCredential();
        return {host: key.AccountID + '.cn-hangzhou.fc.aliyuncs.com'};
    } };"""
    s = RealS(Path.home(), component)
    for name in TRIO:
        del s.env[name]
    project = spec1()
    for alias, account in (("default", "1"), ("work", "2")):
        key = ("--AccessKeyID", f"s-{alias}", "--AccessKeySecret", "dummy", "--AccountID", account)
        s.run("config", "add", "-a", alias, *key, "-f", cwd=project)
    s.run("config", "default", "-a", "work", cwd=project)
    assert "s-work" not in (Path.home() / ".s/access.yaml").read_text(encoding="utf-8")
    for top in ("", "access: default"):
        request = signed_request(aitool.load(spec1(top=top)))
        theirs = json.loads(s.run("who", "-o", "json", "--silent", cwd=project).stdout)
        assert request.url.host == theirs["host"]
        assert key_of(request) == {"1": "s-default", "2": "s-work"}[request.url.host[0]]
