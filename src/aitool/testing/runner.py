"""Makes each case's call, and checks what comes back."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from aitool.agent.choice import Choice
from aitool.agent.settings import Given, Presets, covered_keys, variable_of
from aitool.documents import DocumentError, KeyPath
from aitool.errors import AitoolError, ArgumentError, ProjectError
from aitool.invoke.arguments.cases import CaseChecker
from aitool.invoke.arguments.parse import convert_text
from aitool.invoke.batch import Batch
from aitool.invoke.errors import CallFailed, FunctionError, StatusError
from aitool.invoke.result import Result
from aitool.invoke.targets import Local, Target
from aitool.model import HttpBinding, Method, Tool
from aitool.net.json_codec import strings_in
from aitool.project.cases.case import REFUSED, Case, filled
from aitool.project.cases.matchers import MISSING, Comparison, Mismatch
from aitool.project.cases.reading import file_problems
from aitool.project.environment import exact_value
from aitool.schema.redact import hide_secrets
from aitool.secrets import Secrets, masked
from aitool.testing.lanes import Lane, Lanes
from aitool.testing.suite import Suite, load_cases

CONCURRENCY = 4
_BROKEN_CODE = {
    *("SyntaxError", "IndentationError", "TabError", "NameError", "ReferenceError"),
    *("ImportError", "ModuleNotFoundError", "InitializationError", "BadResponse"),
    *("FunctionTimeout", "ProcessExited", "ConnectionLost", "ReplyTooLarge"),
    "UnhandledInvocationError",  # Function Compute names no exception for a timeout or a crash.
}


@dataclass
class CaseResult:
    """The outcome of one case. Its texts have their secrets masked."""

    case: Case
    status: Literal["passed", "failed", "error"] = "passed"
    """`failed`: the tool gave a wrong answer. `error`: it was not called, or did not answer."""
    mismatches: list[Mismatch] = field(default_factory=list)
    """Their paths start with `result` or `error`."""
    problems: list[str] = field(default_factory=list)
    """How the result differs from the output schema, or that an expected error did not occur."""
    error: AitoolError | None = None
    log: list[str] = field(default_factory=list)
    request_id: str | None = None
    seconds: float = 0.0
    was_sent: bool = False


@dataclass
class SuiteReport:
    """The results of `run_tests`, in the order of the cases."""

    suite: Suite
    results: list[CaseResult]
    seconds: float

    @property
    def passed(self) -> bool:
        return all(result.status == "passed" for result in self.results)

    @property
    def exit_code(self) -> int:
        """0 if all passed, 2 if no case could run, else 1."""
        has_run = any(r.was_sent or r.status != "error" for r in self.results)
        return 0 if self.passed else 1 if has_run else 2

    @property
    def skipped(self) -> list[Case]:
        """The cases that are only for `eval`."""
        return [case for case in self.suite.cases if not case.is_test]

    @property
    def untested(self) -> list[str]:
        """The methods without a case. Empty if only some of the cases were chosen."""
        return self.suite.methods_without(result.case for result in self.results)

    def count(self, status: str) -> int:
        return sum(result.status == status for result in self.results)


def run_tests(
    cases: Suite | Tool,
    target: Target = Local(),  # noqa: B008 (it is frozen)
    *,
    settings: Mapping[str, Any] | None = None,
    concurrency: int = CONCURRENCY,
    timeout: float | None = None,
    on_result: Callable[[CaseResult], None] | None = None,
) -> SuiteReport:
    """Run the cases, `concurrency` at a time. A failed case is reported, never raised."""
    began = time.perf_counter()
    suite = load_cases(cases) if isinstance(cases, Tool) else cases
    if not (tests := [case for case in suite.cases if case.is_test]):
        raise ProjectError(
            "no case has a `result` or an `error`; those that were found are only for `eval`",
            help="add `result:` with the fields that the call should return",
            code="no-cases",
        )
    pinned = Choice(values=settings or {}).with_file(suite.tool).given
    results: list[CaseResult] = []
    last_calls = _last_calls(suite.tool, tests)
    with closing(Lanes(suite.tool, target, timeout, concurrency)) as lanes:
        tester = _Tester(suite.tool, pinned, lanes)
        with Batch(tester.run, tests, concurrency) as batch:
            for result in batch:
                assert isinstance(result, CaseResult), "errors become results"
                if resource := last_calls.get(len(results)):
                    lanes.retire(resource)  # Results come in order, so its other calls are done.
                results.append(result)
                if on_result:
                    on_result(result)
    return SuiteReport(suite, results, time.perf_counter() - began)


def _last_calls(tool: Tool, cases: list[Case]) -> dict[int, str]:
    """Map the index of each function's last case to that function's resource."""
    last = {}
    for index, case in enumerate(cases):
        with suppress(AitoolError):  # Running the case reports it.
            if function := case.method_in(tool).binding.function:
                last[function.resource] = index
    return {index: resource for resource, index in last.items()}


class _Tester:
    def __init__(self, tool: Tool, pinned: Mapping[str, Given], lanes: Lanes) -> None:
        self._tool = tool
        self._presets = Presets(tool, pinned)
        self._lanes = lanes
        self._checker = CaseChecker(covered_keys(tool, pinned))
        self._broken: dict[str, AitoolError] = {}
        """Why a method cannot be called at all. Trying again could take a minute for each case."""

    def run(self, case: Case) -> CaseResult:
        result, began = CaseResult(case), time.perf_counter()
        try:
            method = case.method_in(self._tool)
            for problem in file_problems(case, self._tool.root):
                raise problem
            self._checker.check(case, method)
            with self._lanes.lane(method) as lane:
                self._call(result, method, lane)
        except AitoolError as error:
            result.status, result.error = "error", error
        result.seconds = time.perf_counter() - began
        return result

    def _call(self, result: CaseResult, method: Method, lane: Lane) -> None:
        secrets, response = lane.client.secrets, None
        arguments = self._arguments(result.case, method, secrets)
        if result.case.expects_refusal:
            try:
                lane.client.check(method.name, arguments)
                result.problems.append("the arguments should be refused, but they are valid")
                result.status = "failed"
            except ArgumentError as refusal:
                _check_error(result, refusal, secrets)
            return
        try:
            if method.name in self._broken:
                result.status, result.error = "error", self._broken[method.name]
                return
            response = lane.client.call(method.name, arguments)
        except (FunctionError, StatusError) as failure:
            result.was_sent, response = True, failure.result
            _check_error(result, failure, secrets)
            if result.case.error == {} and (breakdown := _breakdown(failure, method)):
                result.status, result.error = "failed", failure
                advice = f"to expect it, write `error: {{{breakdown}}}`"
                result.problems.append(f"this may mean that the tool is broken; {advice}")
        except AitoolError as error:
            result.status, result.error = "error", error
            if isinstance(error, CallFailed):
                result.was_sent, response = error.exit_code == 1, error.result
            if not (result.was_sent or isinstance(error, ArgumentError)):
                self._broken[method.name] = error
        else:
            result.was_sent = True
            _check_response(result, method, response, secrets)
        result.request_id = response.request_id if response else None
        if result.status != "passed":
            result.log = [masked(line) for line in lane.log(method, response)]

    def _arguments(self, case: Case, method: Method, secrets: Secrets) -> dict[str, Any]:
        """Add the case's files and secrets, and the settings that it does not give."""
        variables = self._tool.variables_for(method)
        settings = self._presets.values[method.name]

        def fill(kind: str, text: str, path: KeyPath) -> Any:
            if kind == "$file":
                return case.path.parent / text
            if path == (text,) and text in settings:
                return settings[text]
            if not (value := exact_value(variables, variable_of(text))):
                place = case.node["arguments"].at(path).place
                cause = f"the secret `{text}` has no value"
                raise DocumentError("case-arguments", place, cause, f"set {variable_of(text)}")
            secrets.add_keys(value)
            shape = method.shape
            for key in path:
                shape = shape.field(key) if isinstance(key, str) else shape.item_at(key)
            return convert_text(text, value, shape)

        self._presets.mask_in(secrets)
        given: dict[str, Any] = filled(case.arguments or {}, fill)
        if case.expects_refusal:
            return settings | given
        missing = self._presets.missing(method)
        if unset := next((a for a in missing if a.name not in given), None):
            variable = self._presets.variable(method, unset)
            raise AitoolError(
                f"cannot call `{method.name}`: the required setting `{unset.name}` is missing",
                help=f"set {variable}, or pass --set {unset.name}=VALUE",
            )
        return (settings if missing else self._presets.require(method)) | given


def _check_response(result: CaseResult, method: Method, response: Result, secrets: Secrets) -> None:
    case = result.case
    if case.error is not None:
        result.problems.append("the call should fail, but it succeeded")
    elif case.result is not MISSING:
        mismatches = _compare(case, case.result, response.exact, secrets, response.body)
        if mismatches and method.output:
            # Only the schema knows some secrets, such as a field with `format: password`.
            shape = method.shape.member(method.output)
            hide_secrets(response.value, shape, secrets.add_argument)
            mismatches = _compare(case, case.result, response.exact, secrets, response.body)
        result.mismatches = [m._replace(path=("result", *m.path)) for m in mismatches]
    result.problems += response.warnings
    result.status = "failed" if result.mismatches or result.problems else "passed"


def _check_error(result: CaseResult, error: AitoolError, secrets: Secrets) -> None:
    if (expected := result.case.error) is not None:
        mismatches = _compare(result.case, expected, error_fields(error), secrets)
        result.mismatches = [m._replace(path=("error", *m.path)) for m in mismatches]
    if expected is None or result.mismatches:
        result.status, result.error = "failed", error


def _breakdown(failure: FunctionError | StatusError, method: Method) -> str:
    """Name the kind of a failure that `error: true` does not match, as the method may not work."""
    if isinstance(failure, FunctionError):
        return f"type: {failure.error_type}" if failure.error_type in _BROKEN_CODE else ""
    assert failure.result
    status = failure.result.status
    is_declared = isinstance(method.binding, HttpBinding) and str(status) in method.binding.statuses
    is_from_outside = status < 400 or status in (401, 403, 502, 503, 504)
    return (
        f"status: {status}" if is_from_outside or (status in (404, 405) and not is_declared) else ""
    )


def _compare(
    case: Case, expected: Any, actual: Any, secrets: Secrets, body: bytes | None = None
) -> list[Mismatch]:
    try:
        return Comparison(case.path.parent, secrets.mask, body=body).mismatches(expected, actual)
    except OSError as error:
        message = f"{case.where}: cannot read {error.filename}: {error.strerror}"
        raise ProjectError(message, help="check its permissions") from None
    except RecursionError:
        message = f"{case.where}: the response is nested too deeply to be compared"
        raise ProjectError(message, help="return flatter data") from None


def error_fields(error: AitoolError) -> dict[str, Any]:
    """Describe a failed call as a case's `error` does, in the tool's own words."""
    if not (isinstance(error, CallFailed) and (response := error.result)):
        return {"type": REFUSED, "message": error.message}
    body = response.exact
    if isinstance(error, FunctionError):
        said = body.get("errorMessage") if isinstance(body, dict) else response.text
        return {"type": error.error_type, "message": f"{error.error_type}: {said}", "body": body}
    return {"status": response.status, "message": "\n".join(strings_in(body)), "body": body}
