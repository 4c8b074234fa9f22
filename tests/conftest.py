import io
import json
import os
import sys
from dataclasses import dataclass

import pytest

from aitool.cli.main import run
from support.dependency_cache import shared_dependencies  # noqa: F401

ACCOUNT_VARIABLES = (
    *("ALIBABA_CLOUD_", "ALIBABACLOUD_", "DASHSCOPE_", "AITOOL_"),
    *("AccountID", "AccessKey", "serverless_devs_access"),
)


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def no_real_accounts(monkeypatch, tmp_path_factory):
    """No test sees the keys or settings of whoever runs it."""
    for name in list(os.environ):
        if name.startswith(ACCOUNT_VARIABLES) or name.endswith("_serverless_devs_key"):
            monkeypatch.delenv(name)
    home = str(tmp_path_factory.mktemp("home"))
    for name in ("HOME", "USERPROFILE", "serverless_devs_config_home"):
        monkeypatch.setenv(name, home)
    for name, part in (("APPDATA", "Roaming"), ("LOCAL_APPDATA", "Local")):
        for variable in (name.replace("_", ""), f"WIN_PD_OVERRIDE_{name}"):
            monkeypatch.setenv(variable, os.path.join(home, "AppData", part))
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def cli(capfd, monkeypatch, tmp_path):
    """Run `aitool ...` in this process, in `tmp_path` unless `cwd` says otherwise."""

    def run_command(*arguments, cwd=tmp_path, stdin=""):
        monkeypatch.chdir(cwd)
        data = stdin.encode("utf-8") if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data), encoding="utf-8"))
        capfd.readouterr()
        code = run([str(argument) for argument in arguments])
        return Outcome(code, *capfd.readouterr())

    return run_command
