"""A full disk or a kill leaves no damaged file, and the same command then finishes the job."""

import itertools
import os

import pytest

from support.platforms import needs_full_disk
from support.scaffolds import run_on_full_disk, run_until_killed, scaffold, snapshot


@needs_full_disk
@pytest.mark.parametrize("folder", [".", "new/deep"])
def test_init_on_a_full_disk(tmp_path, folder):
    done = run_on_full_disk(4000, tmp_path, "init", folder)
    assert done.returncode == 2 and "nothing was changed" in done.stderr
    assert os.listdir(tmp_path) == []


@needs_full_disk
@pytest.mark.parametrize(("spec", "room"), [(1, 0), (1, 1000), (2, 0), (2, 1000)])
def test_add_on_a_full_disk(cli, tmp_path, spec, room):
    """With some room, the new files fit and the edited one does not."""
    folder = scaffold(cli, tmp_path / "demo", spec)
    before = snapshot(folder, without=())
    done = run_on_full_disk(room, folder, "add", "greet")
    assert done.returncode == 2 and "free space" in done.stderr
    assert snapshot(folder, without=()) == before


def test_a_killed_init_leaves_no_half_of_a_new_folder(tmp_path):
    for step in itertools.count(0, 15):
        if not run_until_killed(step, tmp_path, "init", "demo"):
            break
        assert snapshot(tmp_path) == {}
    assert step > 0 and (tmp_path / "demo/publish.yaml").is_file()


@pytest.mark.slow
def test_a_killed_init_in_an_existing_folder_can_be_repeated(cli, tmp_path):
    expected = snapshot(scaffold(cli, tmp_path / "whole/demo"))
    were_partial = 0
    for step in itertools.count(0, 5):
        (folder := tmp_path / f"{step}/demo").mkdir(parents=True)
        if not run_until_killed(step, folder, "init", "."):
            break
        were_partial += bool(snapshot(folder))
        assert cli("init", ".", cwd=folder).code == 0
        assert snapshot(folder) == expected
    assert were_partial


@pytest.mark.parametrize("spec", [1, 2])
@pytest.mark.slow
def test_a_killed_add_can_be_repeated(cli, tmp_path, spec):
    whole = scaffold(cli, tmp_path / "whole/demo", spec)
    cli("add", "greet", cwd=whole)
    for step in itertools.count():
        folder = scaffold(cli, tmp_path / f"{step}/demo", spec)
        before = snapshot(folder)
        if not run_until_killed(step, folder, "add", "greet"):
            break
        assert before.items() <= snapshot(folder).items()
        assert cli("add", "greet", cwd=folder).code == 0
        assert snapshot(folder, (".aitool", ".s.yaml.", ".toolset.")) == snapshot(whole)
    assert step > 2
