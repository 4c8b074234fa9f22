"""A turn that ends early, or meets another chat, loses no record of its calls."""

import json
import signal
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from aitool.chat import Conversation
from aitool.dashscope import DashScope
from aitool.errors import AitoolError
from support.fake_dashscope import Say, Server, as_json, refusal
from support.local_projects import eventually
from support.locks import needs_flock, refuse_locks
from support.platforms import needs_full_disk
from support.serving import write_api
from support.stopping import INTERRUPTIBLE, posix_signal, send

ORDER, LIST = Say(calls=[("order", {})]), Say(calls=[("list", {})])
CHAT = [sys.executable, "-m", "aitool", "chat", "go"]


@pytest.fixture
def api(tmp_path):
    with closing(Server(lambda _: as_json({"id": 42}))) as server:
        operations = {
            f"/{name}": {"post": {"operationId": name, "responses": {"200": {}}}}
            for name in ("order", "list")
        }
        write_api(tmp_path, server.origin, operations)
        yield server


@pytest.mark.parametrize(
    ("words", "then", "cause"),
    [
        ("--allow order", LIST, "no terminal"),
        ("--yes --max-rounds 1", LIST, "after 1 round"),
        ("--yes", refusal(400, "InvalidParameter", "too long"), "too long"),
    ],
)
def test_a_failure_after_a_call_exits_1_and_lists_it(cli, service, api, words, then, cause):
    service.say(ORDER, then)
    done = cli("chat", "go", "--json", *words.split())
    assert done.code == 1 and "asking again may repeat" in done.err and len(api.seen) == 1
    assert [(call["name"], call["result"]) for call in done.json["calls"]] == [
        ("order", '{"id": 42}')
    ]
    assert cause in done.json["error"]["message"]


@pytest.mark.slow
@needs_full_disk
def test_an_answer_that_cannot_be_written_after_a_call_exits_1(service, api, tmp_path):
    service.say(ORDER)
    with open("/dev/full", "wb") as full:
        pipes = {"stdin": subprocess.DEVNULL, "stdout": full, "stderr": subprocess.PIPE}
        done = subprocess.run([*CHAT, "-y", "--json"], cwd=tmp_path, **pipes)
    assert done.returncode == 1 and b"No space left" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["SIGINT", "SIGKILL", posix_signal("SIGTERM"), posix_signal("SIGHUP")]
)
def test_a_stopped_chat_has_saved_its_calls(cli, service, api, tmp_path, name):
    over = threading.Event()
    api.answer = lambda seen: (seen.target == "/list" and over.wait(60), as_json({"id": 42}))[1]
    service.say(ORDER, LIST)
    command = [*CHAT, "-y", "--json", "--save", "c.json"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, **pipes, **INTERRUPTIBLE) as chat:
        try:
            eventually(lambda: len(api.seen) == 2)
            send(chat, name)
            printed = chat.communicate(timeout=30)[0]
        finally:
            over.set()
    if name != "SIGKILL":
        assert chat.returncode == 128 + getattr(signal, name)
        assert [call["ok"] for call in json.loads(printed)["calls"]] == [True, False]
    assert cli("chat", "And?", "--resume", "c.json").code == 0
    ordered, listed = (m["content"] for m in service.seen[-1].messages if m["role"] == "tool")
    assert "42" in str(ordered) and "may have run" in str(listed)
    assert not list(tmp_path.glob(".c.json*"))


def test_a_second_chat_on_a_file_is_refused_before_it_asks(cli, service, tmp_path):
    saved = tmp_path / "c.json"
    with DashScope() as client:
        idle = Conversation(client)
        idle.save_to(saved)
        turn = Conversation(client, resume=saved).ask("one")
        next(turn)
        done = cli("chat", "two", "--resume", saved)
        assert done.code == 2 and "another chat is using c.json" in done.err
        list(turn)
        for stale in (lambda: list(idle.ask("three")), lambda: idle.save_to(saved)):
            with pytest.raises(AitoolError, match="has changed since"):
                stale()
        idle.remove_if_empty()
        assert len(service.seen) == 1
        assert len(Conversation(client, resume=saved).transcript.messages) == 2
        idle.save_to(tmp_path / "new.json")
        assert list(idle.ask("three"))[-1].text == "Hello!"


@needs_flock
def test_a_file_system_without_locks_takes_a_saved_chat(cli, service, tmp_path, monkeypatch):
    refuse_locks(monkeypatch)
    saved = tmp_path / "c.json"
    for option in ("--save", "--resume"):
        done = cli("chat", "hi", option, str(saved))
        assert done.code == 0, done.err
    assert len(json.loads(saved.read_text(encoding="utf-8"))["messages"]) == 4
