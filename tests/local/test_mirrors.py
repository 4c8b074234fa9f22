"""`--local` and the scaffolds' plugin install from the same places as the user's pip."""

import ast
import base64
import json
import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from aitool.installation import TEMPLATES
from aitool.project.installer import PIP_TO_UV, pip_config, plugin_variables
from support.paths import needs_node, write_tree
from support.platforms import IS_WINDOWS, needs_sh
from support.scaffolds import edit, scaffold
from support.wheels import wheel

pytestmark = pytest.mark.slow
LOGIN = "mirroruser:s3cretword"
SETTINGS = "AppData/Roaming" if IS_WINDOWS else ".config"
PIP_CONF, LEGACY_PIP = ("pip.ini", "pip") if IS_WINDOWS else ("pip.conf", ".pip")
USER_PIP = f"{SETTINGS}/pip"


class Index(SimpleHTTPRequestHandler):
    def send_head(self):
        if self.headers["Authorization"] == f"Basic {base64.b64encode(LOGIN.encode()).decode()}":
            return super().send_head()
        return self.send_error(401)

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """The URL of the indexes /old and /new, which have versions 1 and 2 of `sample`."""
    for name in list(os.environ):
        if name.startswith(("PIP_", "UV_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path / "system"))
    if IS_WINDOWS:  # An older pip asks the system for AppData, which a test cannot move.
        monkeypatch.delenv("WIN_PD_OVERRIDE_APPDATA")
        monkeypatch.setenv("PIP_CONFIG_FILE", str(Path.home() / USER_PIP / PIP_CONF))
    monkeypatch.setenv("AITOOL_CACHE_DIR", str(tmp_path / "cache"))
    for name, version in (("old", "1"), ("new", "2")):
        files = {"sample.py": f"NAME = '{name}'"}
        wheel(tmp_path / "www" / name / "sample", "sample", version=version, files=files)
    handler = partial(Index, directory=tmp_path / "www")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://{LOGIN}@127.0.0.1:{server.server_port}"
        server.shutdown()


def run_plugin(folder, variables):
    inputs = {"resource": {"name": "echo"}, "props": {"code": "echo", "runtime": "python3.10"}}
    script = f"require('./pre-deploy.cjs')({json.dumps(inputs)}, [], console)"
    options = {"cwd": folder / "src", "env": os.environ | variables, "encoding": "utf-8"}
    done = subprocess.run([shutil.which("node"), "-e", script], capture_output=True, **options)
    module = folder / "src/.deploy/echo/sample.py"
    return done.stderr if done.returncode else module.read_text(encoding="utf-8").split("'")[1]


@pytest.fixture(params=["local", pytest.param("plugin", marks=needs_node)])
def install(request, cli, tmp_path):
    """Returns the name of the index that `sample` came from, or the error."""
    folder = scaffold(cli, tmp_path / "demo")
    edit(folder / "src/echo/index.py", '"text": text', '"text": __import__("sample").NAME')

    def run(requirements="sample"):
        write_tree(folder, {"src/echo/requirements.txt": requirements})
        if request.param == "plugin":
            return run_plugin(folder, plugin_variables())
        outcome = cli("invoke", "echo", "text=a", "--local", cwd=folder)
        return outcome.err if outcome.code else outcome.json["text"]

    return run


def pip_conf(text, folder=USER_PIP):
    write_tree(Path.home() / folder, {PIP_CONF: text})


def test_the_mirror_in_pip_conf(mirror, install):
    text = f"[global]\nindex-url = {mirror}/new\n[install]\nindex_url = {mirror}/old\n"
    pip_conf(f"{text}trusted-host = 127.0.0.1\ntimeout = 6.5", LEGACY_PIP)
    assert install() == "old"


def test_a_variable_beats_pip_conf(mirror, install, monkeypatch):
    pip_conf(f"[install]\nindex-url = {mirror}/new")
    monkeypatch.setenv("PIP_INDEX_URL", f"{mirror}/old")
    assert install() == "old"


def test_the_best_version_of_all_indexes(mirror, install):
    pip_conf(f"[global]\nindex-url = {mirror}/new\nextra-index-url =\n {mirror}/x\n {mirror}/old")
    assert install() == "new"


def test_folders_of_wheels_of_which_one_is_missing(mirror, install, tmp_path):
    links = f"{tmp_path}/missing {tmp_path}/www/old/sample"
    pip_conf(f"[global]\nindex-url = {mirror}/new\nno-index = yes\nfind-links = {links}")
    assert install() == "old"


@pytest.mark.parametrize("place", ["variable", "user", "project", "requirements"])
def test_a_setting_for_uv_wins(mirror, install, monkeypatch, tmp_path, place):
    pip_conf(f"[global]\nindex-url = {mirror}/new")
    own = f"{mirror}/old"
    if place == "variable":
        monkeypatch.setenv("UV_INDEX_URL", own)
    elif place == "user":
        write_tree(
            Path.home() / SETTINGS, {"uv/uv.toml": f'[[index]]\nurl = "{own}"\ndefault = true'}
        )
    elif place == "project":
        write_tree(tmp_path / "demo", {"uv.toml": f'index-url = "{own}"'})
    assert install(f"-i {own}\nsample" if place == "requirements" else "sample") == "old"


def test_an_error_shows_no_credentials(mirror, install):
    pip_conf(f"[global]\nindex-url = {mirror}/old")
    error = install(f"absent @ {mirror}/absent-1-py3-none-any.whl?token=t0kenvalue")
    assert "absent" in error
    assert not any(word in error for word in (*LOGIN.split(":"), "t0kenvalue"))


@needs_node
@needs_sh
def test_without_uv_the_plugin_gets_it_from_the_mirror(mirror, cli, tmp_path):
    own = plugin_variables()
    launcher = f"#!python\nimport os, sys\nos.execv({own['AITOOL_UV']!r}, sys.argv)"
    folder = write_tree(scaffold(cli, tmp_path / "demo"), {"src/echo/requirements.txt": "sample"})
    pip_conf(f"[global]\nindex-url = {mirror}/old")
    write_tree(tmp_path, {"bin/python3": f'#!/bin/sh\nexec "{own["AITOOL_PYTHON"]}" "$@"'})
    (tmp_path / "bin/python3").chmod(0o755)
    only_python = {"PATH": str(tmp_path / "bin"), "AITOOL_UV": "", "AITOOL_PYTHON": ""}
    assert "install uv, and deploy again" in run_plugin(folder, only_python)
    wheel(tmp_path / "www/old/uv", "uv", files={"uv-1.0.data/scripts/uv": launcher})
    assert run_plugin(folder, only_python) == "old"


@needs_node
def test_the_plugin_has_the_same_table():
    text = (TEMPLATES / "deployment/pre-deploy.cjs").read_text(encoding="utf-8")
    script = f"{text}\nconsole.log(JSON.stringify(PIP_TO_UV))"
    rows = json.loads(subprocess.check_output(["node", "-"], input=script.encode()))
    assert tuple(map(tuple, rows)) == PIP_TO_UV


@pytest.mark.parametrize("chosen", [None, "chosen.conf", "missing.conf", os.devnull])
def test_settings_are_read_as_pip_reads_them(mirror, tmp_path, monkeypatch, chosen):
    places = [f"~/{LEGACY_PIP}", f"~/{USER_PIP}", tmp_path / "system/pip"]
    for n, place in enumerate(places):
        text = f"[global]\nIndex_URL = {n}%41\nkey-{n}: a # b\n; c\n[install]\n--x =\n  a\n  {n}\n"
        write_tree(Path(place).expanduser(), {PIP_CONF: text.replace("\n", "\r\n")})
    write_tree(tmp_path, {"chosen.conf": "[global]\nindex-url = chosen"})
    monkeypatch.delenv("PIP_CONFIG_FILE", raising=False)
    if chosen:
        monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / chosen))
    monkeypatch.setenv("PIP_DEFAULT_TIMEOUT", "5")

    def pip(*words):
        return subprocess.check_output([sys.executable, "-m", "pip", *words], text=True)

    # A recent pip lists the values of all files, in the order of their names.
    listed = {}
    for key, value in (line.split("=", 1) for line in pip("config", "list").splitlines()):
        listed.setdefault(key, []).append(ast.literal_eval(value))
    ours = pip_config()
    assert ours.keys() == listed.keys() and all(ours[key] in listed[key] for key in ours)
    if "global.index-url" in ours:  # Only the help shows which file wins.
        assert f"(default{ours['global.index-url']})" in "".join(pip("install", "--help").split())
