"""What the scaffolds' plugin installs while the real `s` deploys, from packages on this disk."""

import shutil
from pathlib import Path

import pytest

from support.paths import write_tree
from support.scaffolds import edit, scaffold
from support.wheels import wheel

BACKEND = """
import shutil
def build_wheel(folder, config_settings=None, metadata_directory=None):
    shutil.copy("pure-1.0-py3-none-any.whl", folder)
    return "pure-1.0-py3-none-any.whl"
"""
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


def sdist(folder, name, tag="py3-none-any", version="1.0"):
    backend = BACKEND.replace("pure-1.0-py3-none-any", f"{name}-{version}-{tag}")
    files = {"pyproject.toml": PYPROJECT, "backend.py": backend}
    source = write_tree(folder / f"{name}-{version}", files)
    wheel(source, name, tag, version=version)
    shutil.make_archive(source, "gztar", folder, source.name)
    shutil.rmtree(source)


def project(cli, tmp_path, requirement, spec=1):
    """With the packages in `tmp_path` as the only ones there are."""
    folder = scaffold(cli, tmp_path / "demo", spec)
    requirements = f"\ufeff--no-index\r\n--find-links {tmp_path.as_uri()}\r\n{requirement}\r\n"
    next(folder.glob("src/*/requirements.txt")).write_bytes(requirements.encode())
    return folder


def deploy(cli, *wishes):
    return cli("deploy", cwd=project(cli, *wishes))


@pytest.mark.parametrize(("spec", "resource"), [(1, "echo"), (2, "demo")])
@pytest.mark.slow
def test_packages_suit_function_compute_and_not_this_machine(cli, tmp_path, real_s, spec, resource):
    wanted = "cp310-cp310-manylinux_2_17_x86_64"
    needs = ['backport; python_version < "3.11"', 'absent; python_version >= "3.11"']
    for tag in (wanted, "cp311-cp311-manylinux_2_17_x86_64", "cp310-cp310-manylinux_2_34_x86_64"):
        wheel(tmp_path, "native", tag, needs)
    wheel(tmp_path, "backport")
    outcome = deploy(cli, tmp_path, "native", spec)
    assert outcome.code == 0, outcome.out + outcome.err
    zipped = real_s.deployed(resource).zipped
    assert zipped["native.py"] == wanted.encode() and "backport.py" in zipped


@pytest.mark.slow
def test_a_package_that_comes_as_source_only(cli, tmp_path, real_s):
    sdist(tmp_path, "pure")
    outcome = deploy(cli, tmp_path, "pure")
    assert outcome.code == 0, outcome.out + outcome.err
    assert "pure.py" in real_s.deployed("echo").zipped


@pytest.mark.slow
def test_the_error_names_the_package_that_is_missing(cli, tmp_path, real_s):
    sdist(tmp_path, "pure")
    outcome = deploy(cli, tmp_path, "pure\nzz-absent")
    assert outcome.code != 0 and "zz-absent" in outcome.out + outcome.err


@pytest.mark.slow
def test_code_compiled_here_is_never_shipped(cli, tmp_path, real_s):
    sdist(tmp_path, "native", "py3-none-linux_x86_64", "2.0")
    outcome = deploy(cli, tmp_path, "native")
    assert outcome.code != 0 and "native" in outcome.out + outcome.err
    assert not (real_s.home / "deployed").exists()
    wheel(tmp_path, "native", tag := "cp310-cp310-manylinux_2_17_x86_64")
    outcome = cli("deploy", cwd=tmp_path / "demo")
    assert outcome.code == 0, outcome.out + outcome.err
    assert real_s.deployed("echo").zipped["native.py"] == tag.encode()


@pytest.mark.slow
def test_what_this_machine_has_installed_gives_way(cli, tmp_path, real_s):
    wheel(tmp_path, "native")
    left = {
        "native.py": "for macOS",
        "native-0.9.dist-info/RECORD": "native.py,,\n",
        "venv/pyvenv.cfg": "",
    }
    write_tree(tmp_path / "demo/src/echo", left)
    outcome = deploy(cli, tmp_path, "native")
    assert outcome.code == 0, outcome.out + outcome.err
    zipped = real_s.deployed("echo").zipped
    assert zipped["native.py"] == b"py3-none-any" and "venv/pyvenv.cfg" not in zipped


@pytest.mark.slow
def test_packages_suit_a_python_from_a_layer(cli, tmp_path, real_s):
    for python in ("cp310", "cp312"):
        wheel(tmp_path, "native", f"{python}-{python}-manylinux_2_17_x86_64")
    folder = project(cli, tmp_path, "native", 2)
    edit(folder / "src/s.yaml", "/var/fc/lang/python3.10/bin", "/opt/python3.12/bin")
    outcome = cli("deploy", cwd=folder)
    assert outcome.code == 0, outcome.out + outcome.err
    assert real_s.deployed("demo").zipped["native.py"].startswith(b"cp312")


@pytest.mark.slow
def test_s_alone_refuses_a_shared_package_that_clashes(cli, tmp_path, real_s):
    files = {"common-util/text/cut.py": "shared", "echo/text/cut.py": "own"}
    cli("build", cwd=scaffold(cli, tmp_path / "demo"))
    done = real_s.run("deploy", cwd=write_tree(tmp_path / "demo/.aitool/build", files))
    assert (
        done.returncode
        and f"{Path('common-util/text/cut.py')} would overwrite" in done.stdout + done.stderr
    )


@pytest.mark.slow
def test_npm_installs_afresh_beside_common_util(cli, tmp_path, real_s):
    folder = scaffold(cli, tmp_path / "demo", 1, "nodejs")
    files = {
        "lib/package.json": '{"name": "lib", "version": "1.0.0"}',
        "lib/index.js": "// lib",
        "echo/package.json": '{"dependencies": {"lib": "file:../lib"}}',
        "echo/node_modules/for-macos/index.js": "",
    }
    outcome = cli("deploy", cwd=write_tree(folder / "src", files))
    assert outcome.code == 0, outcome.out + outcome.err
    zipped = real_s.deployed("echo").zipped
    assert zipped["node_modules/lib/index.js"] == b"// lib"
    assert zipped["package.json"] == files["echo/package.json"].encode()
    assert "node_modules/common-util.js" in zipped
    assert "node_modules/for-macos/index.js" not in zipped


@pytest.mark.slow
def test_a_failed_install_deploys_nothing(cli, tmp_path, real_s):
    outcome = deploy(cli, tmp_path, "not-there")
    assert outcome.code != 0 and "not-there" in outcome.out + outcome.err
    assert not (real_s.home / "deployed").exists()


@pytest.mark.slow
def test_common_util_outlives_a_projects_own_npm_action(cli, tmp_path, real_s):
    folder = scaffold(cli, tmp_path / "demo", 1, "nodejs")
    own = "run: npm install --offline --no-audit\n          path: ./echo"
    edit(folder / "src/s.yaml", "plugin: ./pre-deploy.cjs", own)
    outcome = cli("deploy", cwd=folder)
    assert outcome.code == 0, outcome.out + outcome.err
    assert "node_modules/common-util.js" in real_s.deployed("echo").zipped


@pytest.mark.slow
def test_s_alone_stops_at_a_failed_plugin_with_an_output_format(cli, tmp_path, real_s):
    source = scaffold(cli, tmp_path / "demo", 1, "nodejs") / "src"
    write_tree(source, {"echo/package.json": "{broken"})
    done = real_s.run("deploy", "-y", "-o", "json", cwd=source)
    assert done.returncode == 101 and "pre-action failed" in done.stdout + done.stderr
    assert not (real_s.home / "deployed").exists()
