"""`aitool eval`, against the fake DashScope. AITOOL_TEST_MODEL_URL adds a real model."""

import itertools
import json
import os
import threading
import time

import pytest

import aitool
from aitool.dashscope import DashScope
from aitool.testing import evaluate
from support.fake_dashscope import Say, refusal
from support.paths import ROOT, write_tree

MODEL_URL = os.environ.get("AITOOL_TEST_MODEL_URL")
THREE = """
- {prompt: one, method: echo, arguments: {text: a}}
- {prompt: two, method: other, arguments: {text: b}}
- {prompt: three, method: null}
"""
RIGHT = {
    "one": Say(calls=[("echo", {"text": "a"})]),
    "two": Say(calls=[("other", {"text": "b"})]),
    "three": "No tool fits.",
}


def prompt_of(seen):
    content = seen.messages[-1]["content"]
    return content if isinstance(content, str) else content[0]["text"]


def answer(service, replies):
    service.otherwise = lambda seen: replies[prompt_of(seen)]


@pytest.mark.parametrize("root", ["url", "compatible_url"])
def test_it_offers_the_tools_of_chat_and_runs_none(cli, sample, service, root):
    write_tree(sample.root, {"echo/index.py": f"open({str(sample.root / 'ran')!r}, 'w')"})
    sample.cases(THREE)
    answer(service, RIGHT)
    url = getattr(service, root)
    done = cli("eval", "--json", "--base-url", url, "-s", "Be brief.", "-O", "temperature=0")
    assert (done.code, len(service.seen)) == (0, 3)
    (model,) = done.json["models"]
    assert (model["score"], model["usage"]["input_tokens"]) == (1, 30)
    assert cli("chat", "three", "--base-url", url).code == 0
    first, *_, chat = service.seen
    assert first.parameters["tools"] == chat.parameters["tools"]
    assert (first.parameters["temperature"], first.messages[0]["role"]) == (0, "system")
    assert not (sample.root / "ran").exists()


@pytest.mark.parametrize(
    ("case", "given", "verdict"),
    [
        ("arguments: {text: '5', count: 2}", {"text": 5, "count": "2"}, "correct"),
        ("arguments: {text: a}", {"text": "a", "unit": "day", "count": None}, "correct"),
        ("arguments: {text: a, unit: day}", {"text": "a"}, "correct"),
        ("arguments: {text: a, api_key: {$secret: api_key}}", {"text": "a"}, "correct"),
        ("name: any valid arguments", {"text": "z", "count": 9}, "correct"),
        ("arguments: {text: a}, accept: {text: {$contains: a}}", {"text": "ab"}, "correct"),
        ("arguments: {text: a}, accept: {count: {$any: true}}", {"text": "a"}, "correct"),
        ("accept: {unit: {$absent: true}}", {"text": "a"}, "correct"),
        ("accept: {unit: {$absent: true}}", {"text": "a", "unit": "week"}, "wrong-arguments"),
        ("accept: {count: {$min: 3}}", {"text": "a", "count": 2}, "wrong-arguments"),
        ("arguments: {text: a}", {"text": "a", "count": 9}, "wrong-arguments"),
        ("arguments: {text: a, unit: week}", {"text": "a"}, "wrong-arguments"),
        (
            "arguments: {text: a, data: {x: 1}}",
            {"text": "a", "data": {"x": 1, "y": 2}},
            "wrong-arguments",
        ),
        ("arguments: {text: a}", {"text": "a", "api_key": "guess"}, "wrong-arguments"),
        ("name: invalid", {"count": 1}, "wrong-arguments"),
        ("name: not JSON", '{"text": ', "wrong-arguments"),
    ],
)
def test_arguments_are_compared_as_chat_would_send_them(sample, service, case, given, verdict):
    sample.cases(f"- {{prompt: one, method: echo, {case}}}")
    service.say(Say(calls=[("echo", given)]))
    with DashScope() as client:
        (attempt,) = evaluate(aitool.load(sample.root), client).attempts
    assert (attempt.verdict, attempt.chosen) == (verdict, "echo")


def test_models_side_by_side_with_confusions_and_steadiness(cli, sample, service):
    sample.cases(THREE)
    turns = itertools.cycle([RIGHT["one"], Say(calls=[("echo", {"text": "b"})])])
    weak = {"two": RIGHT["one"], "three": RIGHT["three"]}

    def reply(seen):
        replies = RIGHT if seen.body["model"] == "strong" else weak
        return replies.get(prompt_of(seen)) or next(turns)

    service.otherwise = reply
    words = ("eval", "-m", "strong", "-m", "weak", "--repeat", "2")
    done = cli(*words)
    assert done.code == 1 and "weak is below the minimum score of 100%" in done.err
    assert done.out.rpartition("\n\n")[0] == (
        "tests/cases.yaml:2: missed echo: one\n"
        '  weak (1 of 2): text: expected "a", got "b"\n'
        "\n"
        "tests/cases.yaml:3: missed other: two\n"
        "  weak (2 of 2): called `echo`\n"
        "\n"
        "Confused methods, and their descriptions:\n"
        "  echo instead of other: 2 times\n"
        "    other/tool-spec.yaml:6:3: other\n"
        "    echo/tool-spec.yaml:1:48: echo\n"
        "Methods that got wrong arguments:\n"
        "  echo/tool-spec.yaml:1:48: echo, 1 time\n"
        "\n"
        "Model   Score  Correct  Method  Arguments  Steady  Errors  Tokens in  Tokens out\n"
        "strong   100%      6/6    100%       100%    100%       0         60          30\n"
        "weak      50%      3/6   66.6%        50%   66.6%       0         60          30"
    )
    assert [cli(*words, "--min-score", x).code for x in ("0.5", "0.51", "50")] == [0, 1, 2]


def test_a_missing_an_unwanted_and_an_extra_call_are_misses(cli, sample, service):
    sample.cases(THREE)
    both = Say(calls=[*RIGHT["one"].calls, *RIGHT["two"].calls])
    answer(service, {"one": "I cannot.", "two": both, "three": Say(calls=[("invented", {})])})
    report = cli("eval", "--json").json
    verdicts = [case["attempts"][0]["verdict"] for case in report["cases"]]
    assert verdicts == ["wrong-method", "extra-calls", "wrong-method"]
    pairs = [(c["expected"], c["chosen"]) for c in report["confusions"]]
    assert pairs == [("echo", None), (None, "invented")]


@pytest.mark.parametrize(
    "failure", [refusal(500, "InternalError", "It broke."), Say("Let me", finish="length")]
)
def test_a_failed_request_is_not_a_miss_and_not_a_pass(cli, sample, service, failure):
    sample.cases(THREE)
    answer(service, RIGHT | {"two": failure})
    done = cli("eval", "--json", "--min-score", "0")
    (model,) = done.json["models"]
    assert (done.code, model["score"], model["scored"], model["errors"]) == (1, 1, 2, 1)
    assert done.json["confusions"] == []
    assert "Errors, which are not scored:" in cli("eval").out


def test_a_bad_key_stops_the_run_and_no_server_is_exit_2(cli, sample, service, monkeypatch, pauses):
    sample.cases(THREE)
    monkeypatch.setenv("DASHSCOPE_API_KEY", "sk-wrong-0123456789")
    done = cli("eval", "--repeat", "100")
    assert done.code == 1 and len(service.seen) <= 8
    assert done.out.count("Invalid API-key") == 1 and "missed" not in done.out
    service.close()
    assert cli("eval").code == 2


def test_a_rate_limit_is_waited_out(cli, sample, service, pauses):
    sample.cases(THREE)
    answer(service, RIGHT)
    service.faults.extend([refusal(429, "Throttling.RateQuota", "Too many.", retry_after="3")] * 9)
    done = cli("eval", "--json")
    assert (done.code, len(service.seen)) == (0, 12) and min(pauses) >= 3
    service.before = lambda seen: refusal(429, "Throttling.RateQuota", "Too many.")
    done = cli("eval", "--repeat", "50")
    assert done.code == 1 and done.out.count("did not recover") == 1 and "missed" not in done.out


def test_requests_run_in_parallel_and_rpm_spaces_them(cli, sample, service):
    sample.cases(THREE)
    answer(service, RIGHT)
    together = threading.Barrier(3, timeout=20)
    service.before = lambda seen: together.wait() and None
    assert cli("eval").code == 0
    service.before, began = lambda seen: None, time.monotonic()
    assert cli("eval", "--rpm", "600").code == 0
    assert time.monotonic() - began >= 0.2


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ("{prompt: a, method: ecko}", "did you mean `echo`?"),
        ("{prompt: a, method: echo, arguments: {text: a, count: 0}}", "at least 1"),
        ("{prompt: a, method: echo, accept: {txet: a}}", "no argument `txet`"),
        ("{method: echo, arguments: {text: a}}", "no case has a `prompt`"),
    ],
)
def test_a_wrong_case_costs_no_request(cli, sample, service, case, said):
    sample.cases(f"- {case}")
    done = cli("eval")
    assert (done.code, service.seen) == (2, []) and said in done.err


@pytest.mark.slow
def test_a_case_may_leave_out_a_pinned_argument(cli, sample, service):
    sample.cases("- {prompt: one, method: echo, arguments: {count: 2}, result: {text: pinned}}")
    write_tree(sample.root, {".aitool.yaml": "offer: {methods: [echo], set: {text: pinned}}\n"})
    service.say(Say(calls=[("echo", {"count": 2})]))
    done = cli("eval", "--json")
    assert (done.code, done.json["methods_without_prompt"]) == (0, [])
    assert (cli("test").code, cli("test", "--set", "text=other").code) == (0, 1)
    assert "case-arguments" not in cli("validate").out


def test_suggested_cases_are_valid_marked_and_never_run(cli, sample, service):
    def draft(seen):
        request = prompt_of(seen)
        name = next((n for n in ("echo", "other") if f"call `{n}`" in request), "none")
        items = [
            {"prompt": f"{name}: #1\n- x", "arguments": {"text": "no", "count": "2"}},
            {"prompt": f"{name}: #1\n- x", "arguments": {"text": "again"}},
            {"prompt": f"{name} 2", "arguments": {"made_up": 1}},
        ]
        return f"Here they are:\n```json\n{json.dumps(items)}\n```"

    service.otherwise = draft
    words = ("eval", "--suggest", "-m", "writer", "-o", "tests/drafts.yaml")
    done = cli(*words)
    assert done.code == 0 and "drafted 4 cases to review, discarded 5" in done.err
    text = (sample.root / "tests/drafts.yaml").read_text(encoding="utf-8")
    assert text.startswith("# A model wrote") and text.count("drafted_by: writer") == 4
    assert 'arguments: {text: "no", count: 2}' in text
    assert cli(*words[:4]).out == text
    assert "already exists" in cli(*words).err
    assert "only for `eval`" in cli("test").err
    service.otherwise = "No."
    assert "not yet reviewed: 4 cases" in cli("eval").out
    done = cli("eval", "--suggest")
    assert (done.code, done.out) == (1, "") and "no case for `echo`" in done.err


@pytest.mark.slow
def test_the_python_example_of_the_manual(cli, service, capfd):
    assert cli("init", "demo").code == 0
    service.otherwise = Say(calls=[("echo", {"text": "hello"})])
    page = (ROOT / "docs/testing.md").read_text(encoding="utf-8")
    exec(page.rpartition("```python\n")[2].partition("```")[0], {})
    assert capfd.readouterr().out == "demo/tests/echo.yaml:4 passed [] []\nTrue True 1.0 []\n"


@pytest.mark.skipif(not MODEL_URL, reason="set AITOOL_TEST_MODEL_URL to use a real model")
def test_a_real_model(cli, tmp_path):
    assert cli("init", "demo").code == 0
    case = """- {prompt: 'Echo the text "ping"', method: echo, arguments: {text: %s}}\n"""
    write_tree(tmp_path, {"demo/real.yaml": "cases:\n" + case % "ping" + case % "pong"})
    options = ("-O", "max_tokens=64", "-O", "parallel_tool_calls=false", "-O", "temperature=0")
    done = cli("eval", "demo/real.yaml", "--base-url", MODEL_URL, "--json", *options)
    verdicts = [case["attempts"][0]["verdict"] for case in done.json["cases"]]
    assert (done.code, verdicts) == (1, ["correct", "wrong-arguments"])
