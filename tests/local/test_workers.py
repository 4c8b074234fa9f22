import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from aitool.errors import AitoolError
from aitool.invoke.local.pool import MOST_INSTANCES
from support.local_projects import PYTHON, eventually, is_gone, write_project
from support.platforms import not_on_windows
from support.stopping import INTERRUPTIBLE, posix_signal, send

# An event with `mark` writes the ids of its processes there, then waits for the file `until`.
WORKER = """import json, os, subprocess, sys, time
def handler(event, context):
    order = json.loads(event or "{}")
    if "exit" in order:
        os._exit(order["exit"])
    pids = [os.getpid()]
    if order.get("spawn"):
        nap = [sys.executable, "-c", "import time; time.sleep(100)"]
        for detached in {False, sys.platform == "linux"}:
            pids.append(subprocess.Popen(nap, start_new_session=detached).pid)
    if "mark" in order:
        with open(order["mark"] + ".tmp", "w") as file:
            json.dump(pids, file)
        os.rename(order["mark"] + ".tmp", order["mark"])
        while not os.path.exists(order.get("until", "never")):
            time.sleep(0.01)
    return {"pid": os.getpid(), "pids": pids, "version": 1, "n": order.get("n")}
"""


def order(**fields):
    return json.dumps(fields, default=str).encode()


def marked(path):
    eventually(path.exists)
    return json.loads(path.read_bytes())


@pytest.mark.slow
def test_a_worker_stays_warm_until_its_files_change(run):
    running = run(PYTHON, {"f/index.py": WORKER, "common-util/shared.py": ""})
    first = running.invoke().json()["pid"]
    assert running.invoke().json()["pid"] == first
    (running.root / "common-util/shared.py").write_bytes(b"# changed")
    second = running.invoke().json()["pid"]
    assert second != first and is_gone(first)
    (running.root / "f/index.py").write_bytes(b"def handler(:")
    assert running.invoke().json()["errorType"] == "SyntaxError"
    (running.root / "f/index.py").write_bytes(WORKER.replace('": 1', '": 22').encode())
    assert running.invoke().json()["version"] == 22


@pytest.mark.slow
def test_a_call_in_flight_outlives_a_crash_and_a_reload_beside_it(run, tmp_path):
    running = run(PYTHON, {"f/index.py": WORKER})
    with ThreadPoolExecutor() as threads:
        slow = threads.submit(running.invoke, order(mark=tmp_path / "a", until=tmp_path / "go"))
        marked(tmp_path / "a")
        crashed = running.invoke(order(exit=7)).json()
        (running.root / "f/index.py").write_bytes(WORKER.replace('": 1', '": 22').encode())
        reloaded = running.invoke().json()
        (tmp_path / "go").touch()
    assert "exited with code 7" in crashed["errorMessage"]
    assert (slow.result().json()["version"], reloaded["version"]) == (1, 22)


def test_calls_run_side_by_side_up_to_the_limit_and_keep_their_replies(run, tmp_path):
    running = run(PYTHON, {"f/index.py": WORKER})
    marks = [tmp_path / f"{n}.mark" for n in range(3 * MOST_INSTANCES)]
    orders = [order(n=n, mark=mark, until=tmp_path / "go") for n, mark in enumerate(marks)]
    with ThreadPoolExecutor(len(orders)) as threads:
        replies = threads.map(running.invoke, orders)
        eventually(lambda: sum(mark.exists() for mark in marks) == MOST_INSTANCES)
        (tmp_path / "go").touch()
    results = [reply.json() for reply in replies]
    assert [result["n"] for result in results] == list(range(len(orders)))
    assert len({result["pid"] for result in results}) == MOST_INSTANCES


@pytest.mark.slow
def test_a_timeout_ends_the_function_and_all_that_it_started(run, tmp_path):
    running = run(PYTHON | {"timeout": 2}, {"f/index.py": WORKER})
    pids = eventually(lambda: running.invoke(order(spawn=True)).json().get("pids"))
    response = running.invoke(order(mark=tmp_path / "mark"))
    assert response.json()["errorMessage"] == "f timed out after 2 s"
    eventually(lambda: all(map(is_gone, pids)))


def test_closing_ends_a_call_in_flight_and_removes_the_copy(run, tmp_path, monkeypatch):
    monkeypatch.setenv("AITOOL_CACHE_DIR", str(tmp_path / "cache"))
    running = run(PYTHON, {"f/index.py": WORKER})
    with ThreadPoolExecutor() as threads:
        call = threads.submit(running.invoke, order(mark=tmp_path / "mark", spawn=True))
        pids = marked(tmp_path / "mark")
        running.runtime.close()
    assert call.result().headers["x-fc-error-type"]
    eventually(lambda: all(map(is_gone, pids)))
    assert not list((tmp_path / "cache/runs").iterdir())
    with pytest.raises(AitoolError, match="closed"):
        running.invoke()


@pytest.mark.parametrize("name", ["SIGINT", posix_signal("SIGTERM"), "SIGKILL"])
@pytest.mark.slow
def test_nothing_outlives_aitool(run, tmp_path, monkeypatch, name):
    monkeypatch.setenv("AITOOL_CACHE_DIR", str(tmp_path / "cache"))
    parameters = [{"name": "mark", "type": "string"}, {"name": "spawn", "type": "boolean"}]
    root = write_project(tmp_path / "tool", {"f": PYTHON}, {"f/index.py": WORKER}, parameters)
    command = [sys.executable, "-m", "aitool", "invoke", "f", "--local", "spawn=true"]
    with subprocess.Popen(
        [*command, f"mark={tmp_path / 'mark'}"],
        cwd=root,
        stderr=subprocess.PIPE,
        **INTERRUPTIBLE,
    ) as process:
        try:
            pids = marked(tmp_path / "mark")
        finally:
            send(process, name)
        assert b"Traceback" not in process.communicate(timeout=30)[1]
    eventually(lambda: all(map(is_gone, pids)))
    later = run(PYTHON, {"f/index.py": WORKER})
    later.invoke()
    later.runtime.close()
    assert not list(Path(tmp_path, "cache/runs").iterdir())


@not_on_windows("has job objects in place of the keeper process")
def test_a_worker_ends_even_if_its_keeper_was_killed(run):
    running = run(PYTHON, {"f/index.py": WORKER})
    pid = running.invoke().json()["pid"]
    keeper = psutil.Process(pid).parent()
    assert keeper.ppid() == os.getpid()
    keeper.kill()
    eventually(lambda: running.invoke().json()["pid"] != pid)
    eventually(lambda: is_gone(pid))
