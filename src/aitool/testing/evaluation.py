"""Gives each case's prompt to a model, and scores its choice. No tool is run."""

import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from aitool.agent.arguments import ArgumentNames
from aitool.agent.toolset import AgentTool
from aitool.chat.toolbox import Toolbox
from aitool.dashscope.chat_protocol import parse_arguments
from aitool.dashscope.client import DashScope
from aitool.dashscope.errors import DashScopeError
from aitool.dashscope.messages import ToolCall
from aitool.dashscope.models import default_model
from aitool.dashscope.results import Reply
from aitool.errors import AitoolError, ArgumentError, ProjectError
from aitool.invoke.arguments.cases import CaseChecker
from aitool.invoke.batch import Batch
from aitool.model import Tool
from aitool.project.cases.case import Case, stand_in
from aitool.project.cases.matchers import MATCHERS, Comparison
from aitool.schema.redact import hide_secrets
from aitool.secrets import Secrets, masked
from aitool.testing.asking import CONCURRENCY, Asker
from aitool.testing.scores import Attempt, Evaluation, ModelScore
from aitool.testing.suite import Suite, load_cases

MAX_REQUESTS = 100_000

_LONGEST_TEXT = 200
_CUT_OFF = {
    "length": ("the reply was cut off by the token limit", "raise max_tokens"),
    "content_filter": ("the reply was stopped by content moderation", "reword the prompt"),
}


class _Task(NamedTuple):
    """A case, with the tool that it expects."""

    case: Case
    tool: AgentTool | None


def evaluate(
    cases: Suite | Tool,
    client: DashScope,
    models: str | Iterable[str] = (),
    *,
    toolbox: Toolbox | None = None,
    repeat: int = 1,
    concurrency: int = CONCURRENCY,
    per_minute: float | None = None,
    on_start: Callable[[int], None] | None = None,
    on_attempt: Callable[[Attempt], None] | None = None,
    **options: Any,
) -> Evaluation:
    """Ask each model each prompt `repeat` times. `options`, such as `system`, go to the chat.

    `toolbox` holds the tools to offer; cases for other methods are left out. `on_start` gets the
    number of requests. A failed request is reported in its attempt, never raised.
    """
    began = time.perf_counter()
    suite = load_cases(cases) if isinstance(cases, Tool) else cases
    toolbox = toolbox or Toolbox(suite.tool)
    tasks = _tasks(suite, toolbox)
    names = [models] if isinstance(models, str) else list(dict.fromkeys(models))
    if "tools" in options or "functions" in options:
        raise ArgumentError("the tools come from the project", help="remove that option")
    options["tools"] = [function.declaration() for function in toolbox.functions]
    askers = [Asker(client, name, options, per_minute) for name in names or [default_model("CHAT")]]
    total = len(tasks) * repeat * len(askers)
    if not (0 < total <= MAX_REQUESTS and concurrency > 0):
        raise ArgumentError(
            f"cannot send {total:,} requests, {concurrency} at a time",
            help=f"a run has 1 to {MAX_REQUESTS:,} requests; change the repeat or the concurrency",
        )

    def attempt(job: tuple[_Task, Asker]) -> Attempt:
        (case, tool), asker = job
        made = Attempt(case, asker.model, tool.declared.name if tool else None)
        try:
            reply = asker.ask(case.prompt)
        except DashScopeError as error:
            made.verdict, made.error = "error", error
        else:
            _judge(made, reply, tool, toolbox)
        return made

    if on_start:
        on_start(total)
    attempts: dict[str, list[Attempt]] = {asker.model: [] for asker in askers}
    jobs = ((task, asker) for task in tasks for _ in range(repeat) for asker in askers)
    try:
        with Batch(attempt, jobs, concurrency) as batch:
            for outcome in batch:
                if isinstance(outcome, AitoolError):
                    raise outcome
                attempts[outcome.model].append(outcome)
                if on_attempt:
                    on_attempt(outcome)
    finally:
        for asker in askers:
            asker.stop()
    scores = [ModelScore(*entry) for entry in attempts.items()]
    asked, offered = (
        [task.case for task in tasks],
        {t.declared.name for t in toolbox.tools.values()},
    )
    unasked = [name for name in suite.methods_without(asked) if name in offered]
    return Evaluation(asked, unasked, scores, time.perf_counter() - began)


def _tasks(suite: Suite, toolbox: Toolbox) -> list[_Task]:
    """Check every case before the first request, since a wrong case would count as a miss."""
    offered = {tool.declared.name: tool for tool in toolbox.tools.values()}
    hidden = ((name, t.toolset.presets.hidden(t.declared)) for name, t in offered.items())
    checker = CaseChecker({f"{name}.{a.name}" for name, arguments in hidden for a in arguments})
    tasks = []
    for case in suite.cases:
        if case.prompt and case.method is None:
            tasks.append(_Task(case, None))
        elif case.prompt and not case.expects_refusal:
            method = case.method_in(suite.tool)
            if method.name in offered:
                checker.check(case, method)
                tasks.append(_Task(case, offered[method.name]))
    if not tasks:
        raise ProjectError(
            "no case has a `prompt` for a method that is offered",
            help="add `prompt:` to a case, or let a model draft some with `aitool eval --suggest`",
            code="no-cases",
        )
    return tasks


def _judge(attempt: Attempt, reply: Reply, tool: AgentTool | None, toolbox: Toolbox) -> None:
    def name_of(call: ToolCall) -> str:
        known = toolbox.tools.get(call.name)
        return known.declared.name if known else masked(call.name)[:_LONGEST_TEXT] or "(no name)"

    calls = reply.message.tool_calls
    attempt.usage = reply.usage
    attempt.text = " ".join(masked(reply.message.text).split())[:_LONGEST_TEXT]
    if reply.finish_reason in _CUT_OFF and not (calls and _is_complete(calls[0])):
        message, help = _CUT_OFF[reply.finish_reason]
        attempt.verdict, attempt.error = "error", DashScopeError(message, help=help)
        return
    right = next((call for call in calls if tool and toolbox.tools.get(call.name) is tool), None)
    attempt.chosen = name_of(right or calls[0]) if calls else None
    if tool is None or right is None:
        attempt.verdict = "wrong-method" if tool or calls else "correct"
    elif len(calls) > 1:
        others = ", ".join(f"`{name_of(call)}`" for call in calls if call is not right)
        attempt.verdict, attempt.problem = "extra-calls", f"it also called {others}"
    else:
        _judge_arguments(attempt, right, tool)
        if attempt.problem or attempt.mismatches:
            attempt.verdict = "wrong-arguments"


def _is_complete(call: ToolCall) -> bool:
    try:
        parse_arguments(call.arguments)
    except ValueError:
        return False
    return bool(call.arguments.strip())


def _judge_arguments(attempt: Attempt, call: ToolCall, tool: AgentTool) -> None:
    """Compare the call that `chat` would make with the one that the case describes."""
    case, names = attempt.case, ArgumentNames(tool.declared)
    try:
        given = names.to_declared(tool.check(parse_arguments(call.arguments)))
    except (ValueError, ArgumentError) as error:
        attempt.problem = masked(error.message if isinstance(error, AitoolError) else str(error))
        return
    secrets = Secrets()
    expected = {name: _as_expected(value) for name, value in (case.arguments or {}).items()}
    for arguments in (given, case.arguments or {}):
        hide_secrets(arguments, tool.declared.shape, secrets.add_argument)
    expected |= case.accept
    comparison = Comparison(case.path.parent, secrets.mask, closed=True)
    visible = {argument.name for argument in tool.method.arguments}
    for argument in tool.declared.arguments:
        name, default = argument.name, argument.schema.get("default")
        if names.alias(name) not in visible:
            expected.pop(name, None)
        elif not argument.required:
            # Leaving an argument out, null and its default all make the same call.
            is_left_out = name in case.accept and given.get(name) in (None, default)
            if is_left_out and not comparison.mismatches({name: expected[name]}, {}):
                given.pop(name, None)
                continue
            if name in expected and default is not None and given.get(name) is None:
                given[name] = default
            if expected.get(name) is None and given.get(name) in (None, default):
                expected.pop(name, None)
                given.pop(name, None)
    if case.arguments is None:
        given = {name: value for name, value in given.items() if name in expected}
    attempt.mismatches = comparison.mismatches(expected, given)


def _as_expected(value: Any) -> Any:
    """Turn an argument into what a model should give. It cannot know a file or a secret."""
    if kind := stand_in(value):
        return value if kind == "$exactly" else {"$any": True}
    if isinstance(value, dict):
        if not value.keys().isdisjoint(MATCHERS):
            return {"$exactly": value}
        return {key: _as_expected(inner) for key, inner in value.items()}
    return [_as_expected(item) for item in value] if isinstance(value, list) else value
