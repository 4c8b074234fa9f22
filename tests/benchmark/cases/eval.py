"""`eval` against promptfoo: the same prompts, tools and checks, on an instant mock model."""

import json

from harness import AITOOL, Command, compare, python
from peers import PEERS, from_npm

import aitool
from aitool.chat.toolbox import Toolbox
from aitool.documents.writing import block
from support.fake_dashscope import FakeDashScope, Say

CASES = 100
CONCURRENCY = 8
PROMPTFOO = "promptfoo@0.121.20"  # Later versions need Node.js 22.
QUIET = ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")
EVALUATE = """
from aitool.dashscope import DashScope
from aitool.testing import evaluate
with DashScope(base_url={url!r}) as client:
    assert evaluate(aitool.load(), client, ["mock"], concurrency={concurrency}).passes(1)
"""
CHECK = """
const [call, ...more] = output.tool_calls ?? output;
const { text } = JSON.parse(call.function.arguments);
return !more.length && call.function.name === "echo" && text === context.vars.text;
"""


def echo(seen):
    return Say(calls=[("echo", {"text": seen.messages[-1]["content"].removeprefix("Echo ")})])


def write_cases(project, texts):
    cases = [{"prompt": f"Echo {t}", "method": "echo", "arguments": {"text": t}} for t in texts]
    (project / "tests/echo.yaml").write_text(block({"cases": cases}), encoding="utf-8")


def run(scratch):
    # Its 700 packages stay apart from the `s` and the MCP client that the tests use.
    promptfoo = from_npm("promptfoo", PROMPTFOO, PEERS / "promptfoo")
    project = scratch / "demo"
    Command([AITOOL, "init", project])()
    texts = [f"line {number}" for number in range(CASES)]
    write_cases(project, texts)

    model = FakeDashScope()
    model.otherwise = echo
    tools = [function.declaration() for function in Toolbox(aitool.load(project)).functions]
    settings = {"apiBaseUrl": model.foreign_url, "apiKey": "dummy", "tools": tools}
    config = {
        "prompts": ["Echo {{text}}"],
        "providers": [{"id": "openai:chat:mock", "config": settings}],
        "defaultTest": {"assert": [{"type": "javascript", "value": CHECK}]},
        "tests": [{"vars": {"text": text}} for text in texts],
    }
    (scratch / "promptfooconfig.json").write_text(json.dumps(config), encoding="utf-8")
    env = {f"PROMPTFOO_DISABLE_{name}": "1" for name in QUIET} | {"HOME": str(scratch)}
    lean = ("--no-cache", "--no-write", "--no-table", "--no-progress-bar")
    # With telemetry off, it still reports that fact. The mock refuses to be a proxy for it.
    proxy = dict.fromkeys(("https_proxy", "HTTPS_PROXY"), model.api.origin)
    peer = Command([promptfoo, "eval", "-j", CONCURRENCY, *lean], scratch, env | proxy)
    words = ("-m", "mock", "--base-url", model.foreign_url, "--concurrency", CONCURRENCY)
    ours = Command([AITOOL, "eval", *words], project, env)
    code = EVALUATE.format(url=model.foreign_url, concurrency=CONCURRENCY)
    from_python = python(code, project, env)
    try:
        for command in (ours, from_python, peer):
            model.seen.clear()
            command()
            assert len(model.seen) == CASES, "each must ask once for each case"
        compare(f"eval, {CASES} cases, instant model", ours, peer, "promptfoo", runs=5)
        compare("`evaluate`, the same", from_python, peer, "promptfoo", runs=5)
        for count in (10 * CASES, 100 * CASES):
            model.seen.clear()
            write_cases(project, [f"line {number}" for number in range(count)])
            compare(f"eval, {count:,} cases", ours, runs=1)
    finally:
        model.close()
