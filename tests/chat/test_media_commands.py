import json
import signal
import subprocess
import sys
import threading
from subprocess import PIPE

import pytest

from support.fake_dashscope import PNG, pauses, refusal, vector_of  # noqa: F401
from support.stopping import INTERRUPTIBLE, posix_signal, send

OLDER = ("-m", "wan2.2-t2i-flash")


def test_embed_lines_in_order(service, cli):
    texts = [f"行 {i}" for i in range(45)]
    done = cli("embed", stdin="\ufeff" + " \r".join(texts) + "\r\n\r\n")
    rows = [json.loads(line) for line in done.out.splitlines()]
    assert rows == [{"input": text, "embedding": vector_of(text)} for text in texts]
    assert cli("embed", "a", "--query", "--json").json["usage"]["total_tokens"] == 1
    assert cli("embed").code == cli("embed", "\udcd6\udcd0").code == 2
    mixed = cli("embed", "a", "-", "d", "--json", stdin="b\nc").json["embeddings"]
    assert [row["input"] for row in mixed] == ["a", "b", "c", "d"]


def test_images_are_saved_and_overwrite_nothing(service, cli, tmp_path):
    done = cli("image", "a cat", "-n", 2, "-o", "猫 1/cat.png")
    assert done.out.splitlines() == ["猫 1/cat.png", "猫 1/cat-2.png"]
    assert (tmp_path / "猫 1/cat-2.png").read_bytes() == PNG
    assert cli("image", "a cat", "-o", "猫 1/cat.png").code == 2
    assert cli("image", "a cat", "-o", "out", "--no-wait").code == 2
    assert len(service.seen) == 1


def test_partial_failure_keeps_the_rest(service, cli):
    service.failed_images = 1
    done = cli("image", "a cat", "-n", 2, "--json", *OLDER)
    assert done.code == 1 and done.err.startswith("task task-1: PENDING\n")
    assert (done.json["images"][0]["path"], len(done.json["failures"])) == ("task-1.png", 1)


def test_tasks_by_id(service, cli):
    assert cli("image", "a cat", "--no-wait").out == "task-1\n"
    assert cli("task", "wait", "task-1", "-o", "out").out == "out/task-1.png\n"
    service.statuses = ["PENDING"]
    cli("image", "a cat", "--no-wait", *OLDER)
    assert cli("task", "status", "task-2", "--json").json["status"] == "PENDING"
    assert cli("task", "wait", "task-2", "--timeout", 0).code == 1
    assert cli("task", "cancel", "task-2").out == "CANCELED\n"
    assert cli("task", "status", "other").code == 1


TEXTS = [f"text {i}" for i in range(80)]


def printed(out, options):
    rows = json.loads(out)["embeddings"] if options else list(map(json.loads, out.splitlines()))
    assert all(row["embedding"] == vector_of(row["input"]) for row in rows)
    assert all(TEXTS[row.get("index", n)] == row["input"] for n, row in enumerate(rows))
    return [row["input"] for row in rows]


def test_embed_says_that_it_waits(service, cli, pauses):  # noqa: F811
    service.faults.extend([refusal(429, "Throttling.RateQuota", "x")] * 7)
    done = cli("embed", "text 0")
    assert (done.code, printed(done.out, ())) == (0, ["text 0"])
    assert "the rate limit was reached; waiting" in done.err


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_embed_prints_what_was_paid_for_after_a_failure(service, cli, options):
    together = threading.Barrier(4, timeout=60)

    def fail_second(seen):
        together.wait()
        return refusal(400, "Arrearage", "x") if b'"text 20"' in seen.content else None

    service.before = fail_second
    done = cli("embed", *TEXTS, *options)
    assert (done.code, printed(done.out, options)) == (1, TEXTS[:20] + TEXTS[40:])
    assert "printed 60 of 80 vectors" in done.err and "number 21" in done.err
    if options:
        assert [row["input"] for row in done.json["missing"]] == TEXTS[20:40]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"), [("SIGINT", ("--json",)), posix_signal("SIGTERM", ())]
)
def test_embed_prints_what_was_paid_for_after_a_signal(service, name, options):
    together, signalled = threading.Barrier(5, timeout=60), threading.Event()

    def hold(seen):
        together.wait()
        if b'"text 0"' in seen.content:
            return refusal(429, "Throttling", "x", Retry_After="100")
        assert signalled.wait(60)
        return None

    service.before = hold
    command = [sys.executable, "-m", "aitool", "embed", *TEXTS, *options]
    pipes = {"stdout": PIPE, "stderr": PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, **pipes, **INTERRUPTIBLE) as process:
        together.wait()
        assert "waiting" in process.stderr.readline()
        send(process, name)
        assert "stopping" in process.stderr.readline()
        signalled.set()
        out, _ = process.communicate(timeout=60)
    number = getattr(signal, name)
    assert (process.returncode, printed(out, options)) == (128 + number, TEXTS[20:])


def test_another_server_does_not_get_the_dashscope_key(service, cli, monkeypatch):
    assert cli("embed", "a", "--base-url", service.foreign_url).code == 0
    monkeypatch.setenv("AITOOL_MODEL_API_KEY", "its-own")
    assert cli("embed", "a", "--base-url", service.foreign_url).code == 0
    assert [seen.headers.get("authorization") for seen in service.seen] == [None, "Bearer its-own"]
