"""`aitool eval`"""

import os
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from aitool.cli.case_options import (
    FilterOption,
    PathsArgument,
    load_suite,
    with_project_of,
)
from aitool.cli.choice_options import ChoiceOptions
from aitool.cli.model_options import (
    ExtraOption,
    ProtocolOption,
    ServerOptions,
    SystemOption,
    ThinkingOption,
    as_typed,
    parse_options,
)
from aitool.cli.options import JsonOption, LanguageOption, ProjectOptions
from aitool.cli.progress import ProgressBar
from aitool.errors import AitoolError


def command(
    paths: PathsArgument = None,
    models: Annotated[
        list[str] | None,
        Option("-m", "--model", metavar="NAME", help="The model. Repeat it to compare several."),
    ] = None,
    texts: FilterOption = None,
    repeat: Annotated[
        int, Option("--repeat", min=1, metavar="N", help="Ask each prompt N times.")
    ] = 1,
    min_score: Annotated[
        float, Option("--min-score", metavar="X", help="Fail below this score, from 0 to 1.")
    ] = 1.0,
    suggest: Annotated[
        bool, Option("--suggest", help="Let the model draft cases, for you to review.")
    ] = False,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="With --suggest: write them to a new file."),
    ] = None,
    system: SystemOption = None,
    thinking: ThinkingOption = None,
    option: ExtraOption = None,
    concurrency: Annotated[
        int, Option("--concurrency", min=1, max=64, metavar="N", help="Requests at once.")
    ] = 8,
    per_minute: Annotated[
        float | None,
        Option("--rpm", metavar="N", help="At most N requests a minute to each model."),
    ] = None,
    language: LanguageOption = None,
    protocol: ProtocolOption = None,
    as_json: JsonOption = False,
    *,
    choice: ChoiceOptions,
    source: ProjectOptions,
    server: ServerOptions,
) -> None:
    """Score how well a model chooses the methods and their arguments. No tool is run."""
    from aitool.chat.toolbox import Toolbox
    from aitool.cli.commands.eval.output import show_drafts, show_scores
    from aitool.dashscope.client import DashScope
    from aitool.invoke.targets import Local
    from aitool.testing.drafting import draft_cases
    from aitool.testing.evaluation import evaluate

    if not 0 <= min_score <= 1:
        raise AitoolError("--min-score must be from 0 to 1", help="for 90%, write 0.9")
    if output and not suggest:
        raise AitoolError("--output needs --suggest", help="to save the scores, redirect --json")
    if suggest and (texts or repeat != 1 or min_score != 1 or len(models or ()) > 1):
        message = "--suggest takes one model, and no --filter, --repeat or --min-score"
        raise AitoolError(message, help="remove them; it scores nothing")
    if output and os.path.lexists(output):
        raise AitoolError(f"{output} already exists", help="remove it, or choose another name")
    options = parse_options(
        option,
        (DashScope.chat, evaluate, draft_cases),
        enable_thinking=thinking,
        system=system and as_typed(system),
    )
    options |= {"concurrency": concurrency, "per_minute": per_minute}
    located = with_project_of(source, paths)
    # Nothing is called, so it does not matter which deployment is meant.
    suite = None if suggest else load_suite(source, Local(), paths, texts)
    tool = suite.tool if suite else located.load(Local())
    toolbox = Toolbox(tool, choice=choice.choose(), language=language)
    with server.connect(protocol) as client, ProgressBar() as bar:
        if suite:
            evaluation = evaluate(
                suite,
                client,
                models or (),
                toolbox=toolbox,
                repeat=repeat,
                on_start=bar.start,
                on_attempt=lambda attempt: bar.advance(attempt.verdict == "correct"),
                **options,
            )
        else:
            bar.start(len(toolbox.tools) + 1)
            drafts = draft_cases(toolbox, client, *models or (), on_method=bar.advance, **options)
    if suite:
        raise Exit(show_scores(evaluation, located.project or Path(), min_score, as_json))
    raise Exit(show_drafts(drafts, output, tool.root, as_json))
