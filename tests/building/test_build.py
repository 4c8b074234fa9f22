import itertools
import json
import os
import subprocess
import sys

import pytest

import aitool
from aitool.build.workspace import reserved
from aitool.documents import read
from aitool.project.ignore import shipped_files
from support.paths import needs_git, needs_node, write_tree
from support.platforms import needs_full_disk, needs_links
from support.scaffolds import (
    KINDS,
    edit,
    run_on_full_disk,
    run_until_killed,
    scaffold,
    snapshot,
    text_of,
)

HANDLER = "def handler(event, context):\n    return event\n"
CALL = {
    "python": [sys.executable, "-Bc", 'import index; print(index.handler(b\'{"text": "a"}\', 0))'],
    "nodejs": ["node", "-e", "require('./index').handler('{\"text\": \"a\"}').then(console.log)"],
}


def declare(folder, parameter, *lines):
    """Add a parameter to a scaffold, and `lines` to the props of its function."""
    edit(folder / "publish.yaml", "    prefix:\n", f"    {parameter}\n    prefix:\n")
    added = "".join(f"      {line}\n" for line in lines)
    edit(folder / "src/s.yaml", "      timeout: 60\n", f"      timeout: 60\n{added}")


def built_props(folder):
    return read(folder / ".aitool/build/s.yaml").data["resources"]["echo"]["props"]


def plain_project(folder, code="./echo", more=""):
    props = "region: cn-beijing, functionName: echo, runtime: python3.10, handler: index.handler"
    resource = f"  echo:\n    component: fc3\n    props: {{{props}, code: {code}}}\n{more}"
    write_tree(folder / code, {"index.py": HANDLER})
    return write_tree(folder, {"s.yaml": f"edition: 3.0.0\nresources:\n{resource}"})


@pytest.mark.parametrize(("spec", "runtime"), KINDS)
def test_renders_a_valid_instance_and_leaves_the_source(cli, tmp_path, spec, runtime):
    folder = scaffold(cli, tmp_path / "我的 tool", spec, runtime)
    before = snapshot(folder)
    outcome = cli("build", "--param", "region=cn-beijing", cwd=folder)
    assert (outcome.code, outcome.out) == (0, ".aitool/build\n")
    assert snapshot(folder) == before
    build = folder / ".aitool/build"
    assert aitool.load(build).method("echo").binding.function.region == "cn-beijing"
    assert cli("validate", build, "--format", "json").json["findings"] == []
    assert cli("validate", folder, "--format", "json").json["summary"]["projects"] == 1


@pytest.mark.parametrize("runtime", ["python", pytest.param("nodejs", marks=needs_node)])
def test_each_function_runs_with_nothing_but_its_own_folder(cli, tmp_path, runtime):
    folder = scaffold(cli, tmp_path / "demo", 1, runtime)
    cli("build", cwd=folder)
    alone = (folder / ".aitool/build/echo").rename(tmp_path / "alone")
    assert json.loads(subprocess.check_output(CALL[runtime], cwd=alone)) == {"text": "a"}


def test_other_projects_get_common_util_by_name_and_by_path(cli, tmp_path):
    shared = {"text/__init__.py": "new", "README.md": "a", ".env": "KEY=1"}
    write_tree(plain_project(tmp_path) / "common-util", shared)
    write_tree(tmp_path / "echo", {"common-util/stale.py": ""})
    assert cli("build").code == 0
    files = {name for name, data in snapshot(tmp_path / ".aitool/build/echo").items() if data}
    by_path = {"common-util/text/__init__.py", "common-util/README.md"}
    assert files == {"index.py", "text/__init__.py", *by_path}
    assert not (tmp_path / ".aitool/build/echo/common-util/stale.py").exists()


def test_shared_code_never_replaces_a_functions_own_file(cli, tmp_path):
    write_tree(plain_project(tmp_path), {"common-util/index.py": "other"})
    outcome = cli("build", "--ignore", "shared-code-clash")
    assert outcome.code == 2
    assert "common-util/index.py would overwrite echo/index.py" in outcome.err


def test_a_shared_package_may_join_the_functions_own_but_not_replace_its_files(cli, tmp_path):
    files = {"common-util/text/cut.py": "shared", "echo/text/wrap.py": "own"}
    assert cli("build", cwd=write_tree(plain_project(tmp_path), files)).code == 0
    write_tree(tmp_path, {"echo/text/cut.py": "own"})
    assert "text/cut.py would overwrite echo/text/cut.py" in cli("build").err


def test_the_work_folder_is_ignored_even_without_the_scaffolds_rules(cli, tmp_path):
    cli("build", cwd=plain_project(tmp_path, code="."))
    cli("build")
    assert not (tmp_path / ".aitool/build/.aitool").exists()
    assert text_of(tmp_path / ".aitool/.gitignore") == "*\n"
    for rules in (".signore", ".fcignore"):
        assert {path.name for path in shipped_files(tmp_path, rules)} == {"s.yaml", "index.py"}


def test_an_error_stops_it_and_keeps_the_last_build(cli, tmp_path):
    folder = scaffold(cli, tmp_path / "demo")
    cli("build", cwd=folder)
    edit(folder / "src/s.yaml", "python3.10", "python3.11")
    outcome = cli("build", "--json", cwd=folder)
    assert (outcome.code, outcome.out) == (1, "") and "src/s.yaml:17" in outcome.err
    assert built_props(folder)["runtime"] == "python3.10"


@pytest.mark.parametrize("options", [(), pytest.param(("--registry",), marks=needs_git)])
def test_errors_of_other_projects_inside_it_do_not_stop_it(cli, tmp_path, options):
    others = {"examples/old/s.yaml": "edition: [", "tests/data/toolset.yaml": "schema: ["}
    folder = write_tree(scaffold(cli, tmp_path / "demo"), others)
    assert cli("build", *options, cwd=folder).code == 0
    edit(folder / "src/echo/tool-spec.yaml", "type: string", "type: strnig")
    assert cli("build", *options, cwd=folder).code == 1


def test_nothing_stale_reaches_the_next_build(cli, tmp_path):
    folder = scaffold(cli, tmp_path / "demo")
    source = write_tree(folder / "src/data", {"gone": "a", "edited": "a", "touched": "a"})
    built = folder / ".aitool/build/data"
    cli("build", cwd=folder)
    (source / "gone").unlink()
    times = (source / "edited").stat()
    write_tree(source, {"edited": "b"})
    os.utime(source / "edited", ns=(times.st_atime_ns, times.st_mtime_ns))
    write_tree(built, {"touched": "c", "added": "c"})
    cli("build", cwd=folder)
    assert snapshot(built) == snapshot(source) == {"edited": b"b", "touched": b"a"}


@pytest.mark.parametrize("value", ['a: "b" # 天气', "it's", "x\nrole: admin", "[1]", "{{ a }}"])
@pytest.mark.parametrize("written", ["{{ note }}", "'{{ note }}'"])
def test_values_stay_text(cli, tmp_path, value, written):
    folder = scaffold(cli, tmp_path / "demo")
    declare(folder, "note: {type: string, default: none}", f"description: {written}")
    outcome = cli("build", "--param", f"note={value}", cwd=folder)
    assert outcome.code == 0, outcome.err
    assert built_props(folder)["description"] == value


@pytest.mark.parametrize(
    ("param", "said"),
    [
        ("regoin=cn-beijing", "did you mean `region`"),
        ("region=cn-beijng", "did you mean `cn-beijing`"),
        ("prefix=a b", "prefix"),
    ],
)
def test_a_wrong_parameter_builds_nothing(cli, tmp_path, param, said):
    folder = scaffold(cli, tmp_path / "demo")
    outcome = cli("build", "--param", param, cwd=folder)
    assert outcome.code == 2 and said in outcome.err
    assert not (folder / ".aitool/build").exists()


def test_only_an_optional_parameter_may_have_no_value(cli, tmp_path):
    folder = scaffold(cli, tmp_path / "demo")
    declare(folder, "note: {type: string}", "description: 'a{{ note }}{{if note}}!{{/if}}'")
    assert cli("build", cwd=folder).code == 0
    assert built_props(folder)["description"] == "a"
    edit(folder / "publish.yaml", "    - prefix\n", "    - prefix\n    - note\n")
    outcome = cli("build", cwd=folder)
    assert (
        outcome.code == 2 and "src/s.yaml:21:22" in outcome.err and "--param note=" in outcome.err
    )


@pytest.mark.parametrize(
    "written", ["{{ prefix | shout }}", "<% print(prefix) %>", "{{each prefix}}a{{/each}}"]
)
def test_refuses_to_guess_what_javascript_would_give(cli, tmp_path, written):
    folder = scaffold(cli, tmp_path / "demo")
    edit(folder / "src/s.yaml", "name: demo", f"name: 'a{written}'")
    outcome = cli("build", cwd=folder)
    assert outcome.code != 0 and "src/s.yaml:3:9" in outcome.err


def test_renders_stpl_files_and_the_base_file(cli, tmp_path):
    folder = scaffold(cli, tmp_path / "demo")
    declare(folder, "note: {type: string, default: none}")
    edit(folder / "src/s.yaml", "vars:", "extend: base.yaml\nvars:")
    files = {
        "base.yaml": "vars:\n  note: {{ note }}\n",
        "echo/note.txt.stpl": "[{{ note }}\r\n",
        "echo/note.json.stpl": '{"note": "{{ note }}"}',
        "echo/page.html": "{{ note }}",
    }
    write_tree(folder / "src", files)
    assert cli("build", "--param", 'note=a: "b"', cwd=folder).code == 0
    build = folder / ".aitool/build"
    assert read(build / "base.yaml").data == {"vars": {"note": 'a: "b"'}}
    assert text_of(build / "echo/note.txt") == '[a: "b"\r\n'
    assert json.loads(text_of(build / "echo/note.json")) == {"note": 'a: "b"'}
    assert text_of(build / "echo/page.html") == "{{ note }}"
    assert list(build.rglob("*.stpl")) == []


def test_paths_that_leave_the_project_still_lead_there(cli, tmp_path):
    more = "vars:\n  text: ${file('../note.txt')}\n  missing: ../none\n"
    folder = plain_project(write_tree(tmp_path, {"note.txt": "a"}) / "app", "../lib", more)
    assert cli("build", cwd=folder).code == 0
    built = read(folder / ".aitool/build/s.yaml").data
    assert built_props(folder)["code"] == "../../../lib"
    assert built["vars"] == {"text": "${file('../../../note.txt')}", "missing": "../none"}


@needs_links
def test_links_and_modes_survive_and_nothing_is_written_through_a_link(cli, tmp_path):
    folder = scaffold(cli, tmp_path / "demo")
    source = folder / "src"
    (source / "s.yaml").rename(tmp_path / "real.yaml")
    (source / "s.yaml").symlink_to(tmp_path / "real.yaml")
    (source / "echo").rename(source / ".real")
    (source / "echo").symlink_to(source / ".real")
    (source / "loop").symlink_to(".")
    (source / "common-util/loop").symlink_to("..")
    (source / "echo/index.py").chmod(0o555)
    before = text_of(tmp_path / "real.yaml"), os.listdir(source / ".real")
    for _ in range(2):
        assert cli("build", cwd=folder).code == 0
    assert (text_of(tmp_path / "real.yaml"), os.listdir(source / ".real")) == before
    assert os.access(folder / ".aitool/build/echo/index.py", os.X_OK)
    assert (folder / ".aitool/build/echo/common_util.py").is_file()


def test_a_tool_with_metadata_only_has_nothing_to_build(cli, tmp_path):
    write_tree(tmp_path, {"toolset.yaml": "openapi: 3.0.3\npaths: {}\n"})
    outcome = cli("build")
    assert outcome.code == 2 and "nothing to deploy" in outcome.err


def test_does_not_replace_a_build_that_is_in_use(cli, tmp_path):
    folder = scaffold(cli, tmp_path / "demo")
    with reserved(folder, "build"):
        assert "another build or deploy" in cli("build", cwd=folder).err
    assert cli("build", cwd=folder).code == 0


@needs_full_disk
@pytest.mark.parametrize("options", [(), ("--registry",)])
def test_a_full_disk_keeps_the_last_build(cli, tmp_path, options):
    folder = scaffold(cli, tmp_path / "demo")
    cli("build", *options, cwd=folder)
    write_tree(folder, {"src/large.txt": "x" * 5000})
    before = snapshot(folder, without=())
    done = run_on_full_disk(4000, folder, "build", *options)
    assert done.returncode == 2 and "free space" in done.stderr
    assert snapshot(folder, without=()) == before


@pytest.mark.slow
def test_a_kill_leaves_a_whole_build_or_none(cli, tmp_path):
    folder = scaffold(cli, tmp_path / "demo")
    cli("build", cwd=folder)
    source, work = snapshot(folder), snapshot(folder / ".aitool")
    whole = snapshot(folder / ".aitool/build")
    for step in itertools.count(1, 4):
        if not run_until_killed(step, folder, "build"):
            break
        assert snapshot(folder / ".aitool/build") in (whole, {})
        assert snapshot(folder) == source
    assert step > 1 and snapshot(folder / ".aitool") == work
