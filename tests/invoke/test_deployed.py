import json
import subprocess
import sys
import threading

import httpx
import pytest

import aitool
from support.fake_fc import DROP, KEY_ID, SECRET, STS_ID, STS_SECRET, STS_TOKEN, refusal
from support.stopping import INTERRUPTIBLE, send

GREETING = {"mode": "plain", "text": "a"}


def crash(payload):
    body = {"errorType": "KeyError", "errorMessage": payload.decode(), "stackTrace": ["at one\n"]}
    return httpx.Response(200, json=body, headers={"x-fc-error-type": "UnhandledInvocationError"})


@pytest.fixture
def sts(monkeypatch, fc):
    monkeypatch.setenv("ALIBABA_CLOUD_ACCESS_KEY_ID", STS_ID)
    monkeypatch.setenv("ALIBABA_CLOUD_ACCESS_KEY_SECRET", STS_SECRET)
    monkeypatch.setenv("ALIBABA_CLOUD_SECURITY_TOKEN", STS_TOKEN)


def test_json_form_has_the_request_id_and_duration(greet, sts):
    answer = greet("text=a", "--json").json
    assert answer.pop("request_id").startswith("1-")
    facts = {"status": 200, "content_type": "application/octet-stream", "duration_ms": 12}
    assert answer == {"ok": True, "result": GREETING, "warnings": [], **facts}


def test_log_tail_goes_to_stderr_even_when_cut_inside_a_character(greet, fc):
    fc.log += ["好" * 2000, "end"]
    assert greet("text=a").err == ""
    outcome = greet("text=a", "--logs")
    assert outcome.json == GREETING
    assert "好\nend\nrequest id 1-" in outcome.err
    assert "12 ms, 9.5 MB" in outcome.err


def test_qualifier(greet, fc):
    assert "check --qualifier" in greet("text=a", "--qualifier", "prod").err
    fc.add("demo-greet", qualifiers=("prod",))
    assert greet("text=a", "--qualifier", "prod").json == GREETING


@pytest.mark.parametrize("name", ["svc$fn", "a?x=1/b"])
def test_a_function_by_name_needs_no_project(invoke, fc, name):
    fc.add(name)
    call = (name, "--function", "--endpoint", fc.url)
    assert invoke(*call, "a=1", "b:=1").json == {"a": "1", "b": 1}
    assert invoke(*call, "--data", "HELLO!").out == "HELLO!"


def test_a_function_error_is_a_failure_with_its_trace(greet, fc, spec1):
    spec1("  - {name: key, type: secret-input}\n")
    fc.add("demo-greet", crash)
    outcome = greet("text=a", "key=hunter2")
    assert (outcome.code, outcome.out) == (1, "")
    assert outcome.err.startswith("at one\nerror: `greet` (function `demo-greet` at 127.0.0.1")
    assert 'failed: KeyError: {"mode":"plain","text":"a","key":"***"}' in outcome.err
    error = greet("text=a", "--json").json["error"]
    assert (error["type"], error["code"], error["trace"]) == ("FunctionError", "KeyError", "at one")
    assert fc.functions["demo-greet"].runs == 2


def test_a_throttled_call_is_signed_anew_and_runs_once(greet, fc):
    fc.faults += [lambda _: refusal(429, "ResourceThrottled", "slow down")] * 3
    assert greet("text=a").json == GREETING
    assert (len(fc.received), fc.functions["demo-greet"].runs) == (4, 1)


def test_throttling_that_lasts_is_reported(greet, fc):
    fc.faults += [lambda _: refusal(429, "ResourceThrottled", "slow down")] * 20
    outcome = greet("text=a", "--json")
    assert (outcome.code, outcome.json["error"]["may_have_run"]) == (1, False)
    assert "concurrency limit" in outcome.err
    assert len(fc.received) == 6


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (httpx.Response(502, html="<html><h1>502 Bad Gateway</h1></html>"), ": 502 Bad Gateway\n"),
        (httpx.Response(503, text="<E><Code>Busy</Code></E>"), "HTTP 503 Busy"),
        (
            httpx.Response(200, content=b"{", headers={"content-length": "9"}),
            "before the response was complete",
        ),
        (DROP, "before the response was complete"),
    ],
)
def test_a_call_that_may_have_run_is_not_repeated(greet, fc, sts, reply, said):
    fc.faults.append(lambda _: reply)
    outcome = greet("text=a")
    assert (outcome.code, outcome.out, len(fc.received)) == (1, "", 1)
    assert said in outcome.err
    assert "may have run" in outcome.err


def test_a_functions_own_429_is_not_repeated(greet, fc):
    function = fc.add("demo-greet", lambda _: refusal(429, "Throttling", "from an API it calls"))
    error = greet("text=a", "--json").json["error"]
    assert (function.runs, error["type"], error["may_have_run"]) == (1, "StatusError", True)


def test_a_timeout_is_not_repeated(greet, fc):
    fc.faults.append(fc.hang)
    outcome = greet("text=a", "--timeout", "0.5")
    assert "timed out after 0.5 s" in outcome.err
    assert (outcome.code, fc.functions["demo-greet"].runs) == (1, 0)


def test_ctrl_c_ends_the_wait_and_repeats_nothing(greet, fc, tmp_path):
    arrived = threading.Event()
    fc.faults.append(lambda request: arrived.set() or fc.hang(request))
    command = [sys.executable, "-m", "aitool", "invoke", "greet", "text=a", "--endpoint", fc.url]
    options = {"stderr": subprocess.PIPE, "text": True} | INTERRUPTIBLE
    with subprocess.Popen(command, cwd=tmp_path, **options) as process:
        assert arrived.wait(60)
        send(process, "SIGINT")
        said = process.communicate(timeout=60)[1]
    assert (process.returncode, len(fc.received)) == (130, 1)
    assert said.strip() == "interrupted; the call may have run, and was not repeated"


def test_no_connection_is_tried_again_and_means_nothing_ran(spec1, keys):
    attempts = []

    def refuse(request):
        attempts.append(request)
        raise httpx.ConnectError("refused")

    client = aitool.Client(aitool.load(spec1()), transport=httpx.MockTransport(refuse))
    with pytest.raises(aitool.UnreachableError) as caught:
        client.call("greet", {"text": "a"})
    assert (len(attempts), caught.value.may_have_run, caught.value.exit_code) == (3, False, 2)
    assert attempts[0].extensions["timeout"]["read"] > 30  # The function's own timeout.


def test_refusals_are_explained(greet, fc, sts):
    fc.keys[STS_ID] = ("another", STS_TOKEN)
    said = greet("text=a").err
    assert "secret does not match the AccessKey ID; the key came from the ALIBABA" in said
    assert "x-acs-security-token:***" in said
    fc.keys[STS_ID] = (STS_SECRET, "newer")
    assert "STS token is invalid or has expired" in greet("text=a").err
    fc.keys[STS_ID], fc.clock_offset = (STS_SECRET, STS_TOKEN), 3600
    assert "clock is off by 60 minutes" in greet("text=a").err
    fc.clock_offset, fc.functions = 0, {}
    assert "not deployed in this account and region: run `aitool deploy`" in greet("text=a").err


def test_async_calls_and_their_tasks(greet, fc):
    task = greet("text=a", "--async", "--task-id", "job-1", "--json").json["task"]
    assert (task["id"], task["status"], json.loads(fc.received[0].body)) == (
        *("job-1", "Accepted"),
        GREETING,
    )
    assert greet("--status", "job-1").out == "id: job-1\nstatus: Running\n"
    assert greet("--status", "job-1", "--json").json["task"]["value"] == GREETING
    assert "id is in use" in greet("text=a", "--async", "--task-id", "job-1").err
    assert greet("text=a", "--async", "--task-id", "1").code == 2
    assert "status: Succeeded" in greet("text=a", "--async", "--wait").out
    fc.add("demo-greet", crash)
    assert greet("text=a", "--async", "--wait").code == 1
    fc.add("demo-greet", keeps_tasks=False)
    assert "keeps no task to wait for" in greet("text=a", "--async", "--wait").err


def test_waiting_for_a_task_ends_at_the_timeout(greet, fc):
    fc.faults += [lambda _: httpx.Response(200, json={"status": "Running"})] * 100
    outcome = greet("--status", "t", "--wait", "--timeout", "0.05")
    assert (outcome.code, "still Running after 0.05 s" in outcome.err) == (1, True)


@pytest.mark.parametrize("cause", ["denied", "dropped", "unreachable", "no key", "timeout"])
def test_a_failed_wait_says_that_the_call_is_queued(greet, fc, monkeypatch, cause):
    def no_key(_):
        raise aitool.CredentialsError("the key has expired")

    def accept(request):
        response = fc._invoke(fc.functions["demo-greet"], request)
        if cause == "unreachable":
            fc.__exit__()
            response.headers["connection"] = "close"
        if cause == "no key":
            monkeypatch.setattr("aitool.invoke.fc.keyring.Keyring._at_hand", no_key)
        return response

    answers = {"denied": refusal(403, "AccessDenied", "no"), "dropped": DROP}
    answer = answers.get(cause, httpx.Response(200, json={"status": "Running"}))
    fc.faults += [accept, *[lambda _: answer] * 100]
    limit = ("--timeout", "0.5") if cause == "timeout" else ()
    outcome = greet("text=a", "--async", "--task-id", "job", "--wait", "--json", *limit)
    assert (outcome.code, outcome.json["ok"], outcome.json["task"]["id"]) == (1, False, "job")
    assert outcome.json["error"]["may_have_run"] is True
    assert outcome.err.count("--status job") == 1 and "nothing was sent" not in outcome.err


def test_a_failed_lookup_does_not_invite_a_repeat(spec1, fc):
    fc.add("demo-greet")
    with aitool.Client(aitool.load(spec1()), aitool.Deployed(endpoint=fc.url)) as client:
        task = client.start("greet", {"text": "a"})
        fc.faults.append(lambda _: refusal(403, "AccessDenied", "no"))
        with pytest.raises(aitool.PlatformError) as caught:
            client.task("greet", task.id, wait=True)
    assert caught.value.may_have_run


def test_only_deployed_calls_can_be_queued(invoke, spec1):
    spec1()
    assert "need a deployed function" in invoke("greet", "text=a", "--async", "--local").err


def test_dry_run_shows_the_request_without_secrets(greet, fc, spec1, sts):
    spec1("  - {name: key, type: secret-input}\n")
    shown = greet("text=a", "key=hunter2", "--async", "--dry-run").out
    assert shown.startswith(f"POST {fc.url}/2023-03-30/functions/demo-greet/invocations\n")
    assert "x-fc-invocation-type: Async\n" in shown
    assert "Credential=***," in shown
    assert "Signature=***\n" in shown
    assert shown.endswith('\n\n{"mode":"plain","text":"a","key":"***"}\n')
    assert not fc.received


def test_a_reply_that_differs_from_its_schema_warns(greet, spec1):
    spec1("output_schema: {type: object, required: [id], properties: {text: {type: number}}}\n")
    outcome = greet("text=a")
    assert (outcome.code, outcome.json) == (0, GREETING)
    assert "declared schema: `id` is missing" in outcome.err
    assert "`text` must be a number (it is a string)" in outcome.err


@pytest.mark.parametrize("content", [bytes(range(256)), b"1.10", b"a\r\n\x1b[0m", b"NaN", b""])
def test_replies_that_are_not_json_objects_arrive_intact(greet, fc, tmp_path, content):
    fc.add("demo-greet", lambda _: httpx.Response(200, content=content))
    command = [sys.executable, "-m", "aitool", "invoke", "greet", "text=a", "--endpoint", fc.url]
    assert subprocess.check_output(command, cwd=tmp_path) == content
    assert greet("text=a", "-o", "out/reply").code == 0
    assert "already exists" in greet("text=a", "-o", "out/reply").err
    assert (tmp_path / "out/reply").read_bytes() == content
    assert fc.functions["demo-greet"].runs == 2


def test_declared_text_stays_text(greet, fc, spec1):
    spec1("output_schema: {type: string}\n")
    fc.add("demo-greet", lambda _: httpx.Response(200, content=b"12"))
    assert greet("text=a", "--json").json["result"] == "12"


def test_default_hosts(invoke, spec1, keys, monkeypatch):
    def host(*options):
        return invoke("greet", "text=a", "--dry-run", "--json", *options).json["request"]["url"]

    spec1()
    assert host().startswith("https://fcv3.cn-hangzhou.aliyuncs.com/")
    for name, value in {
        "AccountID": "123",
        "AccessKeyID": KEY_ID,
        "AccessKeySecret": SECRET,
    }.items():
        monkeypatch.setenv(name, value)
    assert host("--region", "cn-beijing").startswith("https://123.cn-beijing.fc.aliyuncs.com/")
    monkeypatch.setenv("AccountID", "other.invalid/")
    assert host().startswith("https://fcv3.cn-hangzhou.aliyuncs.com/")


def test_a_project_cannot_name_the_host_of_a_signed_request(invoke, spec1, keys):
    spec1(region="other.invalid/")
    assert "not a valid region id" in invoke("greet", "text=a", "--dry-run").err
    spec1(region="cn-beijing, endpoint: other.invalid")
    assert "other.invalid" not in invoke("greet", "text=a", "--dry-run").out


def test_an_unknown_function_name_gives_its_reason(invoke, spec1, keys):
    spec1(name="\"${env('NOT_SET_HERE')}\"")
    assert "NOT_SET_HERE" in invoke("greet", "text=a", "--dry-run").err
