"""Scaffolds for tests, and ways to look at and disturb what a command writes."""

import subprocess
import sys

import pytest

from support.paths import needs_node

KINDS = [(spec, runtime) for spec in (1, 2) for runtime in ("python", "nodejs")]
RUNNABLE = [pytest.param(*kind, marks=[needs_node] * (kind[1] == "nodejs")) for kind in KINDS]

# Dies, as if killed, just before the Nth thing that it does to the disk below a folder.
_KILLED = """
import os, sys
from aitool.cli.main import run
left, folder = int(sys.argv[1]), sys.argv[2]
def count(event, args):
    global left
    writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
    if (writes or event in ("os.rename", "os.mkdir")) and str(args[0]).startswith(folder):
        left -= 1
        if left < 0:
            os._exit(137)
sys.addaudithook(count)
sys.exit(run(sys.argv[3:]))
"""


def scaffold(cli, folder, spec=1, runtime="python", *options):
    outcome = cli("init", folder, "--spec", spec, "--runtime", runtime, *options)
    assert outcome.code == 0, outcome.err
    return folder


def snapshot(folder, without=(".aitool",)):
    """Every file's content, and every folder, but for those whose names start with `without`."""
    found = {path.relative_to(folder): path for path in folder.rglob("*")}
    return {
        name.as_posix(): path.read_bytes() if path.is_file() else None
        for name, path in found.items()
        if not any(part.startswith(without) for part in name.parts)
    }


def text_of(path):
    return path.read_bytes().decode("utf-8")


def edit(path, old, new):
    text = text_of(path)
    assert old in text
    path.write_bytes(text.replace(old, new, 1).encode("utf-8"))


def skip_without_registry(outcome):
    """Spec 2 installs Flask or Express."""
    if outcome.code == 2 and ("not be installed" in outcome.err or "npm is not on" in outcome.err):
        pytest.skip("needs a package registry")


def run_until_killed(step, folder, *arguments):
    """Whether the command was killed before it ended."""
    command = [sys.executable, "-c", _KILLED, str(step), str(folder), *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode in (0, 137), done.stderr
    return done.returncode == 137


def run_on_full_disk(room, folder, *arguments):
    """No file may grow beyond `room` bytes."""
    import resource

    return subprocess.run(
        [sys.executable, "-B", "-m", "aitool", *map(str, arguments)],
        cwd=folder,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
