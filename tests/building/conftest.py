import sys

import pytest

from aitool.build.gateway import check, package
from support.fake_account import ACCOUNTS
from support.paths import write_tree
from support.real_s import access_file
from support.scaffolds import scaffold
from support.stand_in_fc3 import cloud, fc3, real_s  # noqa: F401


@pytest.fixture
def demo(cli, tmp_path):
    return scaffold(cli, tmp_path / "demo")


@pytest.fixture
def offline(monkeypatch, request, tmp_path):
    """Most tests leave out the libraries, which the Python that runs the gateway has."""
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    monkeypatch.setattr(check, "PATIENCE_SECONDS", 0)
    if "python312" not in request.fixturenames:
        (empty := tmp_path / "no-libraries").mkdir()
        monkeypatch.setattr(package, "cached_libraries", lambda *_: empty)
        monkeypatch.setattr(package, "find_compiler", lambda *_: sys.executable)
        monkeypatch.setattr(package, "_compile", lambda *_: None)


@pytest.fixture
def aliases(real_s, monkeypatch):  # noqa: F811
    """`default` and `work` are keys of one account, and `test` is in another."""
    keys = {"default": "dummy", "work": "dummy", "test": "other-key"}
    stored = {
        alias: {"AccountID": ACCOUNTS[key], "AccessKeyID": key, "AccessKeySecret": "dummy"}
        for alias, key in keys.items()
    }
    write_tree(real_s.home, access_file(stored))
    for name in stored["default"]:
        monkeypatch.delenv(name)
