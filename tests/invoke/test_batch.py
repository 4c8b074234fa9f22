import itertools
import json
import subprocess
import sys
import threading

import httpx
import pytest

import aitool
from support.fake_fc import DROP
from support.stopping import INTERRUPTIBLE, send


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def lines(count):
    return "".join(f'{{"text": "{n}"}}\n' for n in range(count))


@pytest.fixture
def batch_process(greet, fc, tmp_path):
    command = [sys.executable, "-m", "aitool", "invoke", "greet", "--endpoint", fc.url]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | INTERRUPTIBLE
    command += ["--batch", "-", "--concurrency", "2"]
    with subprocess.Popen(command, cwd=tmp_path, text=True, bufsize=1, **pipes) as process:
        yield process
        process.kill()


def test_results_keep_their_order_over_a_few_reused_connections(greet, fc):
    together = threading.Barrier(4, timeout=60)

    def function(payload):
        if int(json.loads(payload)["text"]) < 4:
            together.wait()
        return httpx.Response(200, content=payload)

    fc.add("demo-greet", function)
    outcome = greet("count=2", "--batch", "-", "--concurrency", "4", stdin=lines(200))
    assert [r["result"] for r in records(outcome.out)] == [
        {"mode": "plain", "count": 2, "text": str(n)} for n in range(200)
    ]
    assert (outcome.code, outcome.err) == (0, "200 succeeded, 0 failed\n")
    assert len({request.client_port for request in fc.received}) == 4


def test_failing_lines_do_not_stop_the_rest(greet, fc, tmp_path):
    fc.add("demo-greet", lambda p: DROP if b"drop" in p else httpx.Response(200, content=p))
    content = '\ufeff{"text": "你\u2028"}\r\n\r\n{oops\r\n{}\r\n{"text": "drop"}\r\n'.encode()
    content += '{"text": "好"}\n'.encode("gbk") + b'{"text": "end"}'
    (tmp_path / "批 1.jsonl").write_bytes(content)
    assert greet("--batch", "批 1.jsonl", "-o", "out.jsonl").code == 1
    found = list(map(json.loads, (tmp_path / "out.jsonl").read_bytes().splitlines()))
    assert [(r["line"], r["ok"]) for r in found] == [
        *((1, True), (3, False), (4, False), (5, False), (6, False), (7, True))
    ]
    assert found[0]["result"]["text"] == "你\u2028"
    assert [r["error"]["may_have_run"] for r in found[1:5]] == [False, False, True, False]
    assert found[4]["error"]["help"] == "save it as UTF-8"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (lines(2).encode("utf-16-le"), "save it as UTF-8"),
        ("", "stdin is empty"),
        (" \r\n\r\n".encode("utf-16"), "stdin is empty"),
        ("text,count\r\na,1\r\n", "looks like CSV"),
        ("文本;数量\n好;1\n".encode("gbk"), "looks like CSV"),
        ("text\tcount\na\t1\n".encode("utf-16"), "looks like CSV"),
        (json.dumps([{"text": "a"}, {"text": "b"}], indent=0), "one JSON object on each line"),
    ],
)
def test_a_file_of_another_kind_is_refused_whole(greet, fc, content, said):
    outcome = greet("--batch", "-", stdin=content)
    assert (outcome.code, outcome.out, fc.received) == (2, "", [])
    assert said in outcome.err


def test_what_concerns_every_line_stops_the_batch(greet, monkeypatch, tmp_path):
    monkeypatch.delenv("ALIBABA_CLOUD_ACCESS_KEY_ID")
    outcome = greet("--batch", "-", stdin=lines(50))
    assert (outcome.code, outcome.out, outcome.err.count("error:")) == (2, "", 1)
    greet("--batch", "-", "-o", "out.jsonl", stdin=lines(50))
    assert not (tmp_path / "out.jsonl").exists()


def test_lines_can_be_queued_or_only_shown(greet, fc):
    assert all(
        "request" in r for r in records(greet("--batch", "-", "--dry-run", stdin=lines(3)).out)
    )
    assert not fc.received
    queued = records(greet("--batch", "-", "--async", stdin=lines(3)).out)
    assert len({r["task"]["id"] for r in queued}) == 3


@pytest.mark.slow
def test_results_come_as_lines_do_and_ctrl_c_accounts_for_each(batch_process, fc):
    both = threading.Barrier(3, timeout=60)

    def function(payload):
        if b"hang" in payload:
            both.wait()
            return fc.hang(None)
        return httpx.Response(200, content=payload)

    fc.add("demo-greet", function)
    batch_process.stdin.write(lines(1))
    assert json.loads(batch_process.stdout.readline())["ok"]
    batch_process.stdin.write('{"text": "hang"}\n{"text": "a"}\n{"text": "hang"}\n' + lines(5))
    both.wait()
    send(batch_process, "SIGINT")
    assert batch_process.wait(60) == 130
    rest = records(batch_process.stdout.read())
    assert [(r["line"], r["ok"]) for r in rest] == [(2, False), (3, True), (4, False)]
    assert rest[0]["error"]["may_have_run"]
    assert "no line after line 4 was sent" in batch_process.stderr.read()
    assert len(fc.received) == 4


def test_a_closed_pipe_ends_it_quietly_while_input_is_still_open(batch_process):
    batch_process.stdout.close()
    batch_process.stdin.write(lines(1))
    assert batch_process.wait(60) in (1, 141)
    assert batch_process.stderr.read() == ""


def test_endless_input_is_read_only_a_little_ahead(spec1):
    counter = itertools.count()
    mock = httpx.MockTransport(lambda request: httpx.Response(200, content=request.content))
    client = aitool.Client(
        aitool.load(spec1()), aitool.Url("localhost"), concurrency=2, transport=mock
    )
    with client.call_many("greet", ({"text": str(n)} for n in counter)) as batch:
        taken = [result.value["text"] for result in itertools.islice(batch, 500)]
    assert taken == [str(n) for n in range(500)]
    assert next(counter) <= 500 + 2 * 32


@pytest.mark.parametrize(("option", "key"), [("--async", "task"), ("--dry-run", "request")])
def test_tasks_and_dry_runs_can_be_saved(greet, tmp_path, option, key):
    assert greet("--batch", "-", option, "-o", "out.jsonl", stdin=lines(2)).code == 0
    saved = records((tmp_path / "out.jsonl").read_text(encoding="utf-8"))
    assert [key in record for record in saved] == [True, True]
    assert greet("text=a", option, "-o", "one.json").code == 2


def test_it_goes_on_with_the_threads_that_the_system_allows(monkeypatch):
    start, allowed = threading.Thread.start, [1, 2]

    def start_if_allowed(thread):
        if not allowed:
            raise RuntimeError("can't start new thread")
        allowed.pop()
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", start_if_allowed)
    assert list(aitool.Batch(str, range(50), 8)) == [str(n) for n in range(50)]
