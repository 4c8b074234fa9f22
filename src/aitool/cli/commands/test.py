"""`aitool test`"""

import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from aitool.cli import console
from aitool.cli.case_options import FilterOption, PathsArgument, load_suite
from aitool.cli.options import (
    CallTimeoutOption,
    ProjectOptions,
    SetOption,
    SignOption,
    TargetOptions,
)
from aitool.cli.progress import ProgressBar
from aitool.errors import AitoolError

if TYPE_CHECKING:
    from aitool.invoke.targets import Target


class ResultsFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    JUNIT = "junit"


def command(
    paths: PathsArgument = None,
    texts: FilterOption = None,
    output: Annotated[
        ResultsFormat, Option("--format", help="How to print the results.")
    ] = ResultsFormat.TEXT,
    deployed: Annotated[
        bool, Option("--deployed", help="Call the deployed tool, not the code on this machine.")
    ] = False,
    sign: SignOption = False,
    concurrency: Annotated[
        int,
        Option("--concurrency", min=1, max=64, metavar="N", help="Cases at once; 1 is in order."),
    ] = 4,
    timeout: CallTimeoutOption = None,
    settings: SetOption = None,
    *,
    target: TargetOptions,
    source: ProjectOptions,
) -> None:
    """Run the project's cases on this machine, or on a target that you name."""
    from aitool.agent.settings import by_key
    from aitool.invoke.targets import Local
    from aitool.testing import run_reports
    from aitool.testing.runner import run_tests

    chosen = _target(target, source, deployed, sign)
    suite = load_suite(source, chosen, paths, texts)
    with ProgressBar() as bar:
        bar.start(sum(case.is_test for case in suite.cases))
        report = run_tests(
            suite,
            Local(on_progress=bar.describe) if isinstance(chosen, Local) else chosen,
            settings=by_key(settings or ()),
            concurrency=concurrency,
            timeout=timeout,
            on_result=lambda result: bar.advance(result.status == "passed"),
        )
    if output is ResultsFormat.JSON:
        console.out_json(run_reports.as_json(report))
    elif output is ResultsFormat.JUNIT:
        console.out(run_reports.as_junit(report))
    else:
        print(run_reports.as_text(report, lambda text, s: console.paint(text, s, sys.stdout)))
    raise Exit(report.exit_code)


def _target(options: TargetOptions, source: ProjectOptions, deployed: bool, sign: bool) -> "Target":
    """Choose the code on this machine, unless an option names another target."""
    from aitool.invoke.targets import Deployed, Local, Url

    chosen = options.choose()
    if deployed and not isinstance(chosen, Deployed):
        message = f"--deployed cannot be combined with {'--local' if options.local else '--url'}"
        raise AitoolError(message, help="they choose different targets; remove one of them")
    if sign:
        if not isinstance(chosen, Url):
            raise AitoolError("--sign needs --url", help="add --url")
        return Url(chosen.url, signed=True)
    return chosen if deployed or source.env or options != TargetOptions() else Local()
