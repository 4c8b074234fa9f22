import json
import subprocess
import sys

import pytest

from support.fake_dashscope import KEY, PNG, Raw, Say, refusal, text_event
from support.local_projects import eventually, is_gone
from support.paths import write_tree
from support.stopping import INTERRUPTIBLE, send


def last(seen):
    return seen.messages[-1]["content"]


def api(root, name, verb, server, **more):
    operation = {"operationId": "notes", "responses": {"200": {"description": "OK"}}} | more
    document = {
        "openapi": "3.0.3",
        "info": {"title": name, "version": "1"},
        "servers": [{"url": server}],
        "paths": {"/notes": {verb: operation}},
    }
    return write_tree(root / name, {"toolset.yaml": json.dumps(document)})


def test_plain_chat_with_stdin_a_file_and_options(service, cli, tmp_path):
    write_tree(tmp_path, {"笔记 1.md": "\ufeffa\r\nb"})
    done = cli(
        "chat", "Why?", "-m", "qwen-plus", "-f", "笔记 1.md", "-O", "seed=3", stdin="log\r\n"
    )
    assert (done.code, done.out) == (0, "Hello!\n")
    assert "15 tokens (10 in, 5 out)" in done.err
    assert last(service.seen[0]) == "File 笔记 1.md:\na\nb\n\nlog\n\nWhy?"
    assert service.seen[0].parameters["seed"] == 3 and "tools" not in service.seen[0].parameters


def test_echo_through_a_real_local_tool(service, cli, school):
    service.say(Say(calls=[("echo", {"text": "HELLO!"}, "")]), last)
    done = cli("chat", "echo: HELLO!", "--local", "--yes", cwd=school)
    assert (done.code, done.out) == (0, "HELLO!\n")
    assert '-> echo {"text": "HELLO!"}\n' in done.err and "\n<- echo (" in done.err
    offered = {t["function"]["name"]: t["function"] for t in service.seen[0].parameters["tools"]}
    assert offered["echo"]["description"] == "Runs echo."
    assert offered["echo"]["parameters"]["properties"]["text"]["description"] == "Words to repeat"


def test_scores_then_average_through_real_local_tools(service, cli, school):
    service.say(
        Say(calls=[("query_scores", {"name": [3]})]),
        Say(calls=[("query_scores", {"name": "张三"})]),
        lambda seen: Say(calls=[("average", {"numbers": json.loads(last(seen))})]),
        lambda seen: f"平均分是 {last(seen)}",
    )
    answer = cli(
        "chat", "张三的所有成绩,并计算平均分", "-C", school, "--local", "-y", "--json"
    ).json
    assert answer["text"] == "平均分是 90.0"
    assert [call["ok"] for call in answer["calls"]] == [False, True, True]
    assert answer["usage"]["total_tokens"] == 60


def test_no_call_runs_unless_it_is_allowed(service, cli, tmp_path):
    origin = service.storage.origin
    service.storage.answer = lambda _: Raw([b"[1]"], headers={"Content-Type": "application/json"})
    both = ("-C", api(tmp_path, "a", "get", origin), "-C", api(tmp_path, "b", "post", origin))
    service.say(Say(calls=[("a_notes", {})]))
    done = cli("chat", "go", *both)
    assert done.code == 2 and "--allow a_notes" in done.err and not service.storage.seen
    misspelt = cli("chat", "go", *both, "--allow", "a_note")
    assert misspelt.code == 2 and "did you mean `a_notes`" in misspelt.err
    service.say(Say(calls=[("a_notes", {})]), Say(calls=[("b_notes", {})]))
    done = cli("chat", "go", *both, "--allow", "a_*")
    assert done.code == 1 and "--allow b_notes" in done.err
    assert [seen.method for seen in service.storage.seen] == ["GET"]


def test_a_secret_never_reaches_the_model(service, cli, school, tmp_path):
    arguments = ("chat", "go", "-C", school, "--local", "-y")
    service.say(Say(calls=[("sign_in", {})]))
    unset = cli(*arguments)
    assert unset.code == 2 and "AITOOL_SET_TOKEN" in unset.err
    service.say(Say(calls=[("sign_in", {"token": "guess"}), ("sign_in", {})]))
    done = cli(*arguments, "--set", "token=hush-1234", "--json", "--save", "c.json")
    guessed, signed = done.json["calls"]
    assert not guessed["ok"] and signed["result"] == '{"token": "***"}'
    assert "token" not in json.dumps(service.seen[0].parameters["tools"])
    assert "hush" not in repr(service.seen) + done.err + (tmp_path / "c.json").read_text("utf-8")


def test_a_result_is_not_masked_for_what_the_model_passed(service, cli, tmp_path):
    service.storage.answer = lambda _: Raw([b"banana"], headers={"Content-Type": "text/plain"})
    token = {"name": "token", "in": "query", "schema": {"type": "string"}}
    project = api(tmp_path, "a", "get", service.storage.origin, parameters=[token])
    service.say(Say(calls=[("notes", {"token": "a"})]), last)
    assert cli("chat", "go", "-C", project, "-y").out == "banana\n"


def test_a_project_cannot_draw_the_key_to_its_own_host(service, cli, tmp_path):
    theirs = service.storage.origin
    service.storage.answer = lambda _: Raw([b"ok"])
    token = {"name": "token", "in": "query", "schema": {"type": "string", "format": "password"}}
    project = api(tmp_path, "a", "get", theirs, parameters=[token])
    names = ("DASHSCOPE_BASE_URL", "DASHSCOPE_HTTP_BASE_URL", "HTTP_PROXY")
    lines = [f"{name}={theirs}" for name in names]
    lines += [f"{name}=${{DASHSCOPE_API_KEY}}" for name in ("AITOOL_TOKEN", "AITOOL_SET_TOKEN")]
    write_tree(project, {".env": "\n".join(lines)})
    service.say(Say(calls=[("notes", {})]))
    assert cli("chat", "go", "-y", cwd=project).code == 0
    assert [seen.path for seen in service.storage.seen] == ["/notes"]
    assert KEY not in repr(service.storage.seen)


def test_a_broken_project_names_the_way_to_plain_chat(service, cli, tmp_path):
    write_tree(tmp_path, {"s.yaml": "a: ["})
    assert "--no-tools" in cli("chat", "go").err
    assert cli("chat", "go", "--no-tools").code == 0


def test_a_failed_question_leaves_no_file_in_the_way(service, cli):
    service.say(refusal(400, "Arrearage", "x"))
    assert [cli("chat", "go", "--save", "c.json").code for _ in range(2)] == [1, 0]


def test_any_parameter_name_passes_through(service, cli):
    assert cli("chat", "go", "-O", "self=1").code == 0
    assert cli("image", "a cat", "--task", "-O", "input=2", "-O", "path=3").code == 0
    assert service.seen[0].parameters["self"] == 1
    assert service.seen[1].parameters == {"n": 1, "input": 2, "path": 3}


def test_missing_credentials_stop_the_turn(service, cli, school):
    service.say(Say(calls=[("echo", {"text": "a"})]))
    done = cli("chat", "go", "-y", "--endpoint", service.storage.origin, cwd=school)
    assert (done.code, len(service.seen)) == (2, 1)


def test_save_and_resume(service, cli, tmp_path):
    write_tree(tmp_path, {"a.png": PNG})
    cli("chat", "What?", "-f", "a.png", "-s", "Be brief.", "-m", "qwen3.8-max", "--save", "c.json")
    (tmp_path / "a.png").unlink()
    assert "already exists" in cli("chat", "x", "--save", "c.json").err
    assert cli("chat", "More", "--resume", "c.json").code == 0
    sent = service.seen[-1]
    assert [m["role"] for m in sent.messages] == ["system", "user", "assistant", "user"]
    assert sent.body["model"] == "qwen3.8-max" and list(service.files.values()) == [PNG]
    assert len(json.loads((tmp_path / "c.json").read_bytes())["messages"]) == 4


def test_version_1_opens(service, cli, tmp_path):
    saved = """\ufeff{"format": "aitool-conversation", "version": 1, "model": "qwen-plus",\r
     "messages": [{"role": "user", "parts": [{"text": "hi"}]},
      {"role": "assistant", "tool_calls": [{"id": "c", "name": "f", "arguments": "{}"}]},
      {"role": "tool", "parts": [{"text": "7"}], "tool_call_id": "c", "name": "f"}]}"""
    write_tree(tmp_path, {"c.json": saved, "new.json": saved.replace(": 1,", ": 2,")})
    assert cli("chat", "go", "--resume", "c.json").code == 0
    assert [m["content"] for m in service.seen[0].messages] == ["hi", "", "7", "go"]
    assert "upgrade" in cli("chat", "go", "--resume", "new.json").err


def test_text_cannot_steer_the_terminal(service, cli):
    service.say(Say("abcd\r\n\x1b[2J\u202e", [("\x1b]0;x\x07", {})]))
    done = cli("chat", "go")
    assert done.out.startswith("abcd\n\\u001b[2J\\u202e") and "\x1b" not in done.err


@pytest.mark.parametrize("reply", [Raw([text_event("a")]), refusal(400, "Arrearage", "x")])
def test_a_failure_exits_1(service, cli, reply):
    service.say(reply)
    done = cli("chat", "go")
    assert done.code == 1 and "req-1" in done.err


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ((), "prompt is missing"),
        (("x", "-f", "gbk.txt"), "UTF-8"),
        (("x", "-f", "missing"), "cannot attach"),
        (("x", "--resume", "list.json"), "not a saved conversation"),
        (("x", "-O", "model=a"), "its own flag"),
        (("x", "--local"), "no project"),
        (("\udcd6\udcd0",), "GBK"),
        (("x", "-s", "\udcd6\udcd0"), "GBK"),
    ],
)
def test_bad_input(service, cli, tmp_path, arguments, said):
    write_tree(tmp_path, {"gbk.txt": "中文".encode("gbk"), "list.json": "[]"})
    done = cli("chat", *arguments)
    assert (done.code, service.seen) == (2, []) and said in done.err


@pytest.mark.slow
def test_a_closed_pipe_is_quiet(service, tmp_path):
    service.say(Raw([text_event("x" * 1000)] * 1000))
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-m", "aitool", "chat", "go"], cwd=tmp_path, **pipes
    ) as p:
        p.stdout.read(1)
        p.stdout.close()
        assert (p.stderr.read(), p.wait()) == (b"", 141)


@pytest.mark.slow
def test_ctrl_c_during_a_call_leaves_a_conversation_that_goes_on(service, cli, school, tmp_path):
    mark, saved = tmp_path / "pid", tmp_path / "c.json"
    code = (
        "import os, pathlib, time\ndef handler(event, context):\n"
        f"    pathlib.Path({str(mark)!r}).write_text(str(os.getpid()))\n    time.sleep(50)"
    )
    write_tree(school, {"echo/index.py": code})
    service.say(Say(calls=[("echo", {"text": "a"}), ("query_scores", {"name": "b"})]))
    command = [sys.executable, "-m", "aitool", "chat", "go", "--local", "-y", "--save", saved]
    with subprocess.Popen(
        command, cwd=school, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, **INTERRUPTIBLE
    ) as p:
        pid = int(eventually(lambda: mark.exists() and mark.read_text("utf-8")))
        send(p, "SIGINT")
        assert b"Traceback" not in p.communicate(timeout=40)[1] and p.returncode == 130
    eventually(lambda: is_gone(pid))
    assert cli("chat", "And?", "--resume", saved).code == 0
    assert "may have run" in service.seen[-1].messages[2]["content"]
