"""Batches that are killed, throttled or out of disk space. Signals and limits are real."""

import hashlib
import itertools
import json
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from email.utils import formatdate

import httpx
import pytest

import aitool
from aitool.invoke.pace import requested_pause
from aitool.net import asyncio_io
from support.fake_fc import refusal
from support.local_projects import PYTHON, eventually, write_project
from support.locks import needs_flock, refuse_locks
from support.paths import write_tree
from support.platforms import IS_WINDOWS, needs_full_disk
from support.stopping import INTERRUPTIBLE, posix_signal, send

pytestmark = pytest.mark.slow
TO_FILE = ("--batch", "in.jsonl", "-o", "out.jsonl")


def lines(count):
    return "".join(f'{{"text": "{n}"}}\n' for n in range(1, count + 1))


def records(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture
def saved(tmp_path):
    return lambda: records((tmp_path / "out.jsonl").read_text(encoding="utf-8"))


@pytest.fixture
def serve(greet, fc, tmp_path):
    """Writes the input. `special` may answer for a line. Returns how often each line ran."""

    def set_up(count, special=lambda number: None):
        (tmp_path / "in.jsonl").write_text(lines(count), encoding="utf-8")
        runs = []

        def function(payload):
            runs.append(number := int(json.loads(payload)["text"]))
            return special(number) or httpx.Response(200, content=payload)

        fc.add("demo-greet", function)
        return lambda: Counter(runs)

    return set_up


@pytest.fixture
def start(greet, fc, tmp_path):
    """Starts the command in a process, whose files may be limited to `room` bytes."""
    started = []

    def run(*words, room=None, **options):
        limit = f"import resource as r; r.setrlimit(r.RLIMIT_FSIZE, ({room}, {room}));"
        code = f"{limit if room else ''}from aitool.cli.main import main; main()"
        command = [sys.executable, "-B", "-c", code, "invoke", "greet", "--endpoint", fc.url]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | INTERRUPTIBLE | options
        started.append(subprocess.Popen([*command, *words], cwd=tmp_path, text=True, **pipes))
        return started[-1]

    yield run
    for process in started:
        with process:
            process.kill()


@pytest.mark.parametrize("name", ["SIGINT", *map(posix_signal, ("SIGTERM", "SIGHUP")), "SIGKILL"])
def test_a_kill_behind_a_slow_line_loses_no_reply(serve, start, greet, fc, saved, name):
    reached = threading.Barrier(3, timeout=60)

    def special(number):
        if number in (3, 40):
            reached.wait()
            return fc.hang(None)
        return None

    runs = serve(80, special)
    process = start(*TO_FILE, "--concurrency", "2")
    reached.wait()
    assert "another batch is writing" in greet(*TO_FILE, "--resume").err
    send(process, name)
    process.communicate(timeout=60)
    if name != "SIGKILL":
        assert process.returncode == 128 + getattr(signal, name)
        assert [r["line"] for r in saved()] == list(range(1, 41))
    assert "add --resume" in greet(*TO_FILE).err
    for earlier in (40, 80):
        outcome = greet(*TO_FILE, "--resume")
        summary = f"78 succeeded, 2 failed; {earlier} of them in an earlier run\n"
        assert (outcome.code, outcome.err) == (1, summary)
    assert runs() == Counter(range(1, 81))
    assert [r["line"] for r in saved()] == list(range(1, 81))
    assert {r["line"]: r["error"]["may_have_run"] for r in saved() if not r["ok"]} == {
        3: True,
        40: True,
    }
    assert all(r["result"]["text"] == str(r["line"]) for r in saved() if r["ok"])


def test_kills_at_any_moment_repeat_no_call(serve, start, greet, saved):
    names = ["SIGKILL", "SIGINT" if IS_WINDOWS else "SIGTERM", "SIGKILL", "SIGINT", "SIGKILL"]
    kills = dict(zip(range(30, 400, 90), names, strict=True))
    pick = random.Random(1)

    def special(number):
        time.sleep(pick.random() / 300)
        if number in kills:
            send(process, kills[number])

    runs = serve(450, special)
    for _ in kills:
        process = start(*TO_FILE, "--resume")
        process.communicate(timeout=60)
    greet(*TO_FILE, "--resume")
    assert set(runs().values()) == {1}
    assert [r["line"] for r in saved()] == list(range(1, 451))
    assert all(r["line"] in runs() if r["ok"] else r["error"]["may_have_run"] for r in saved())
    assert sum(not r["ok"] for r in saved()) <= 3 * 8


def test_a_line_that_was_only_throttled_runs_after_a_resume(serve, start, greet, fc, saved):
    def throttle(_):
        while len(fc.received) < 2:
            time.sleep(0.01)
        send(process, "SIGINT")
        return refusal(429, "ResourceThrottled", "wait", {"retry-after": "60"})

    runs = serve(30)
    fc.faults.append(throttle)
    process = start(*TO_FILE, "--concurrency", "2")
    process.communicate(timeout=30)
    assert greet(*TO_FILE, "--resume").code == 0
    assert (runs(), len(saved())) == (Counter(range(1, 31)), 30)


@pytest.mark.parametrize("is_finished", [False, True])
def test_a_changed_input_is_refused(serve, start, greet, saved, tmp_path, is_finished):
    runs = serve(20, lambda n: send(process, "SIGKILL") if n == 5 and not is_finished else None)
    process = start(*TO_FILE, "--concurrency", "1")
    process.communicate(timeout=60)
    before = runs(), saved()
    for changed in (lines(21), lines(19), lines(20).replace('"2"', '"22"'), "\n" + lines(20)):
        (tmp_path / "other.jsonl").write_text(changed, encoding="utf-8")
        outcome = greet("--batch", "other.jsonl", "-o", "out.jsonl", "--resume")
        assert (outcome.code, "the input has changed" in outcome.err) == (2, True)
    piped = start("--batch", "-", "-o", "out.jsonl", "--resume", stdin=subprocess.PIPE)
    assert "the input has changed" in piped.communicate(lines(20).replace("2", "3"))[1]
    assert "have changed" in greet("count=2", *TO_FILE, "--resume").err
    assert (runs(), saved()) == before
    (tmp_path / "in.jsonl").write_bytes(lines(20).replace("\n", "\r\n").encode("utf-16"))
    greet(*TO_FILE, "--resume")
    assert (runs(), len(saved())) == (Counter(range(1, 21)), 20)
    (tmp_path / "out.jsonl").unlink()
    assert "removed or renamed" in greet(*TO_FILE, "--resume").err


def test_a_429_pauses_every_line_and_is_not_repeated(serve, greet, fc, saved, tmp_path):
    times = {}

    def special(number):
        times[number] = time.monotonic()
        return httpx.Response(429, headers={"retry-after": "0.3"}) if number == 1 else None

    runs = serve(5, special)
    assert greet(*TO_FILE, "--concurrency", "1").code == 1
    assert (runs(), [r["status"] for r in saved()]) == (Counter(range(1, 6)), [429] + [200] * 4)
    assert times[2] - times[1] >= 0.3
    target = aitool.Deployed(endpoint=fc.url)
    with aitool.Client(aitool.load(tmp_path), target, concurrency=1) as client:
        list(client.call_many("greet", records(lines(2))))
    assert times[2] - times[1] >= 0.3


@pytest.mark.parametrize(
    ("value", "seconds"),
    [("7", 7), (formatdate(1_000_030, usegmt=True), 30), ("-1", 0), ("nan", 0), ("1e99", 3600)],
)
def test_the_forms_of_retry_after(value, seconds):
    headers = {"retry-after": value, "date": formatdate(1_000_000, usegmt=True)}
    assert requested_pause(aitool.Result(429, headers, b"")) == seconds


@needs_full_disk
@pytest.mark.parametrize("room", [130, 3000])
def test_a_full_disk_loses_no_reply_of_a_batch(serve, start, greet, saved, room):
    runs = serve(100)
    process = start(*TO_FILE, room=room)
    out, err = process.communicate(timeout=60)
    assert (process.returncode, "not saved are on stdout" in err) == (1, True)
    assert [r["line"] for r in saved() + records(out) if r["ok"]] == sorted(runs())
    assert 0 < len(runs()) < 100
    greet(*TO_FILE, "--resume")
    assert (runs(), len(saved())) == (Counter(range(1, 101)), 100)


@needs_full_disk
@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("words", [(), ("--json",), ("-o", "reply"), ("--batch", "in.jsonl")])
def test_a_full_disk_loses_no_reply(serve, start, tmp_path, monkeypatch, words, unbuffered):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    serve(1, lambda _: httpx.Response(200, json=["x" * 300]))
    with (tmp_path / "stdout").open("w", encoding="utf-8") as stdout:
        process = start("text=1", *words, room=100, stdout=stdout)
    err = process.communicate(timeout=60)[1]
    assert (process.returncode, json.loads(err.splitlines()[0])["result"]) == (1, ["x" * 300])


@pytest.mark.parametrize(
    ("status", "code"),
    [(403, "InvalidSecurityToken.Expired"), (400, "InvalidSecurityToken"), (404, "AliasNotFound")],
)
@pytest.mark.parametrize("good", [0, 10])
def test_an_outage_stops_the_batch_and_costs_no_line(serve, greet, fc, saved, status, code, good):
    runs = serve(200)
    fc.faults += [lambda request: fc._invoke(fc.functions["demo-greet"], request)] * good
    fc.faults += [lambda _: refusal(status, code, "no")] * 200
    outcome = greet(*TO_FILE)
    assert (outcome.code, outcome.err.count(code)) == (1, 1)
    assert len(fc.received) < 50
    fc.faults.clear()
    assert greet(*TO_FILE, *["--resume"] * bool(good)).code == 0
    assert (runs(), [r["line"] for r in saved()]) == (Counter(range(1, 201)), [*range(1, 201)])


def test_a_line_that_is_rejected_for_its_size_stops_nothing(serve, greet, fc, saved):
    serve(3)
    fc.faults.append(lambda _: refusal(413, "EntityTooLarge", "no"))
    greet(*TO_FILE, "--concurrency", "1")
    assert [r["ok"] for r in saved()] == [False, True, True]


def test_lines_that_found_no_server_are_resumed(serve, greet, saved, monkeypatch):
    async def refused(*_):
        raise httpx.ConnectError("refused")

    def special(number):
        if number == 3:
            outage.setattr("aitool.net.asyncio_io._connect", refused)
        return httpx.Response(200, headers={"connection": "close"})

    runs = serve(20, special)
    with monkeypatch.context() as outage:
        outage.setattr("aitool.cli.commands.invoke.batch._OUTAGE_SECONDS", 0.1)
        outcome = greet(*TO_FILE, "--concurrency", "1")
    assert (outcome.code, len(saved()), "add --resume" in outcome.err) == (1, 3, True)
    assert greet(*TO_FILE, "--resume").code == 0
    assert runs() == Counter(range(1, 21))


@pytest.mark.parametrize("is_finished", [False, True])
def test_another_target_is_refused(serve, greet, invoke, fc, server, spec1, is_finished):
    serve(5)
    if not is_finished:
        fc.faults += [lambda _: httpx.Response(200), lambda _: refusal(403, "AccessDenied", "no")]
    greet(*TO_FILE, "--concurrency", "1")
    sent = len(fc.received)
    for other in (("--url", server.url), ("--local",), ("--endpoint", fc.url, "--qualifier", "a")):
        outcome = invoke("greet", *other, *TO_FILE, "--resume")
        assert (outcome.code, "another target" in outcome.err) == (2, True)
    spec1(name="production")
    assert "another target" in greet(*TO_FILE, "--resume").err
    assert (len(fc.received), server.received) == (sent, [])


def test_a_changed_file_is_refused(serve, greet, spec1, tmp_path):
    serve(2)
    spec1("  - {name: photo, type: file}\n")
    for content, code in (("one", 0), ("one", 0), ("two", 2)):
        (tmp_path / "a.bin").write_text(content, encoding="utf-8")
        outcome = greet("photo=@a.bin", *TO_FILE, "--resume")
        assert outcome.code == code
    assert "a file that the arguments name has changed" in outcome.err


def test_a_journal_without_files_and_target_is_resumed(serve, greet, spec1, saved, tmp_path):
    runs = serve(3)
    spec1("  - {name: photo, type: file}\n")
    options = hashlib.sha256(b'["greet", {"photo": "a.bin"}, false, false]').hexdigest()
    journal = f"batch 1 {options} -\nsent 1\n"
    write_tree(tmp_path, {".out.jsonl.resume": journal, "out.jsonl": "", "a.bin": "one"})
    greet("photo=@a.bin", *TO_FILE, "--resume")
    assert (runs(), [r["ok"] for r in saved()]) == (Counter([2, 3]), [False, True, True])


TEXT = [{"name": "text", "type": "string"}]
WAITING = """import json, os, time
def handler(event, context):
    open(os.path.join({ran!r}, json.loads(event)["text"]), "x").close()
    while not os.path.exists({gate!r}):
        time.sleep(0.05)
"""


def test_lines_that_waited_for_a_local_instance_are_resumed(invoke, saved, tmp_path):
    (ran := tmp_path / "ran").mkdir()
    code = WAITING.format(ran=str(ran), gate=str(tmp_path / "gate"))
    write_project(tmp_path, {"f": PYTHON}, {"f/index.py": code, "in.jsonl": lines(30)}, TEXT)
    words = ("f", "--local", *TO_FILE, "--concurrency", "30")
    command = [sys.executable, "-m", "aitool", "invoke", *words]
    with subprocess.Popen(command, cwd=tmp_path, **INTERRUPTIBLE) as process:
        try:
            eventually(lambda: len([*ran.iterdir()]) == 8)
            send(process, "SIGINT")
            assert process.wait(60) == 130
        finally:
            process.kill()
    interrupted = {int(file.name) for file in ran.iterdir()}
    (tmp_path / "gate").touch()
    invoke(*words, "--resume")
    assert {r["line"] for r in saved() if not r["ok"]} == interrupted
    assert (len(interrupted), len([*ran.iterdir()])) == (8, 30)


def test_a_local_batch_keeps_its_instance_but_the_next_gets_new_code(invoke, tmp_path):
    code = "import os\ndef handler(event, context): return ['old', os.getpid()]\n"
    write_project(tmp_path, {"f": PYTHON}, {"f/index.py": code, "in.jsonl": lines(5)}, TEXT)
    invoke("f", "--local", "--batch", "in.jsonl", "-o", "f/out.jsonl", "--concurrency", "1")
    found = records((tmp_path / "f/out.jsonl").read_text(encoding="utf-8"))
    assert [r["result"] for r in found] == [found[0]["result"]] * 5
    with aitool.Client(aitool.load(tmp_path), aitool.Local()) as client:
        for version in ("old", "newer"):
            write_tree(tmp_path, {"f/index.py": code.replace("old", version)})
            assert [result.value[0] for result in client.call_many("f", [{}])] == [version]


def test_a_short_outage_neither_stops_the_batch_nor_costs_a_line(serve, greet, monkeypatch):
    async def flaky(*arguments):
        if 3 < next(attempts) < 9:
            raise httpx.ConnectError("refused")
        return await connect(*arguments)

    attempts, connect = itertools.count(1), asyncio_io._connect
    monkeypatch.setattr(asyncio_io, "_connect", flaky)
    runs = serve(6, lambda _: httpx.Response(200, headers={"connection": "close"}))
    outcome = greet("--batch", "in.jsonl", "--concurrency", "1")
    assert (outcome.code, runs()) == (0, Counter(range(1, 7)))


@needs_flock
def test_a_file_system_without_locks_takes_the_output(serve, greet, saved, monkeypatch):
    serve(2)
    refuse_locks(monkeypatch)
    assert (greet(*TO_FILE).code, len(saved())) == (0, 2)
