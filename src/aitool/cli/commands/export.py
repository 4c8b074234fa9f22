"""`aitool export`"""

import sys
from typing import Annotated

from typer import Argument, Option

from aitool.cli import console
from aitool.cli.choice_options import ChoiceOptions
from aitool.cli.options import (
    LanguageOption,
    ProjectOptions,
    TargetOptions,
    parse_params,
)


def command(
    format: Annotated[
        str,
        Argument(
            metavar="FORMAT",
            help="openai, openapi, mcp, dify, coze, bailian, appbuilder or spring-ai.",
        ),
    ],
    server: Annotated[
        str | None,
        Option(metavar="URL", help="The tool's URL; for spec 1 and MCP, the gateway's URL."),
    ] = None,
    gateway: Annotated[
        str | None, Option(metavar="URL", help="Describe `aitool serve` at this URL.")
    ] = None,
    output: Annotated[
        str | None, Option("-o", "--output", metavar="PATH", help="Write to this file or folder.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Let -o replace files.")] = False,
    language: LanguageOption = None,
    as_json: Annotated[
        bool, Option("--json", help="Print the files, names and losses as one JSON object.")
    ] = False,
    *,
    choice: ChoiceOptions,
    target: TargetOptions,
    source: ProjectOptions,
) -> None:
    """Export the tool to an agent platform.

    Anything that the platform does not support is listed on stderr. Without a URL, mcp and
    spring-ai write an `aitool serve --stdio` command, with --local and the other target options.
    """
    from aitool.agent.settings import by_key
    from aitool.export.exporting import export
    from aitool.export.output import as_data, as_text, loss_lines, save
    from aitool.files import shown

    result = export(
        format,
        source.project or ".",
        server=server,
        gateway=gateway,
        language=language,
        methods=choice.method or (),
        tags=choice.tag or (),
        read_only=choice.read_only,
        settings=by_key(choice.settings or ()),
        target=target.choose(),
        params=parse_params(source.param),
        env=source.env,
    )
    written = save(result, output, force=force) if output and output != "-" else []
    if as_json:
        console.out_json(as_data(result))
    elif not written:
        text = as_text(result, indent=2 if sys.stdout.isatty() else None)
        console.out(text.removesuffix("\n"))
    for line in loss_lines(result):
        console.warn(line)
    for line in (*result.notes, *(f"Wrote {shown(path)}" for path in written)):
        console.note(line)
