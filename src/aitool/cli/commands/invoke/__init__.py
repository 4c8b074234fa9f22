"""`aitool invoke`"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from aitool.cli.commands.invoke.usage import InvokeCommand, check_not_options
from aitool.cli.options import (
    CallTimeoutOption,
    JsonOption,
    ProjectOptions,
    SignOption,
    TargetOptions,
)
from aitool.errors import AitoolError

COMMAND_CLASS = InvokeCommand

_NOT_WITH = {
    "--function": ("--local", "--url", "--project", "--param", "--env"),
    "--batch": ("--status", "--task-id", "--wait"),
    "--status": ("arguments", "--data", "--async", "--dry-run", "--output"),
    "--async": ("--logs",),
    "--save-case": ("--function", "--async", "--status", "--batch", "--dry-run"),
    "--debug": ("--batch", "--dry-run", "--timeout", "--save-case"),
    "--debug-port": ("--batch", "--dry-run", "--timeout", "--save-case"),
}
_ONLY_WITH = {
    "--wait": ("--async", "--status"),
    "--task-id": ("--async",),
    "--sign": ("--url",),
    "--concurrency": ("--batch",),
    "--resume": ("--batch",),
    "--debug": ("--local",),
    "--debug-port": ("--local",),
}
_BATCH_CONCURRENCY = 8


def command(
    method: Annotated[
        str, Argument(metavar="METHOD", help="The method. With --help, show its arguments.")
    ],
    words: Annotated[
        list[str] | None,
        Argument(
            metavar="NAME=VALUE",
            help="Arguments. VALUE gets the type that the method declares; NAME:=JSON is exact; "
            "NAME@=FILE reads text from a file.",
        ),
    ] = None,
    data: Annotated[
        str | None,
        Option("-d", "--data", metavar="JSON|@FILE|-", help="All arguments, as a JSON object."),
    ] = None,
    sign: SignOption = False,
    function: Annotated[
        bool, Option("--function", help="METHOD is a deployed function's name. No project is read.")
    ] = False,
    queued: Annotated[
        bool, Option("--async", help="Queue the call on Function Compute, and print its task.")
    ] = False,
    task_id: Annotated[
        str | None, Option("--task-id", metavar="ID", help="With --async: the new task's id.")
    ] = None,
    status: Annotated[
        str | None, Option("--status", metavar="ID", help="Show the status of a queued task.")
    ] = None,
    wait: Annotated[bool, Option("--wait", help="Wait until the task has ended.")] = False,
    batch: Annotated[
        str | None,
        Option("--batch", metavar="FILE|-", help="One call for each line of a JSON Lines file."),
    ] = None,
    concurrency: Annotated[
        int | None,
        Option(
            "--concurrency",
            min=1,
            max=512,
            metavar="N",
            help=f"With --batch: concurrent calls. Default: {_BATCH_CONCURRENCY}.",
        ),
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="With --batch and --output: continue a stopped batch.")
    ] = False,
    timeout: CallTimeoutOption = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the request, with secrets masked. Do not send it.")
    ] = False,
    logs: Annotated[
        bool, Option("--logs", help="Show the end of the log, the request id and the duration.")
    ] = False,
    debug: Annotated[
        bool, Option("--debug", help="With --local: stop at breakpoints, and never time out.")
    ] = False,
    debug_port: Annotated[
        int | None,
        Option(
            "--debug-port",
            min=1,
            max=65535,
            metavar="PORT",
            help="As --debug, but first wait for an editor to attach on this port.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="Save the response to a new file."),
    ] = None,
    save_case: Annotated[
        bool, Option("--save-case", help="Add the call and its result to tests/, without secrets.")
    ] = False,
    as_json: JsonOption = False,
    *,
    target: TargetOptions,
    source: ProjectOptions,
) -> None:
    """Call a method on its deployed function, on this machine (--local), or at --url."""
    from aitool.cli.commands.invoke.input import read_arguments
    from aitool.cli.commands.invoke.output import Printer
    from aitool.invoke.client import Client
    from aitool.invoke.targets import BareFunction, Local, Url

    given = _check_combination(
        {
            "arguments": words,
            "--data": data,
            **{f"--{name}": value for name, value in (vars(target) | vars(source)).items()},
            "--sign": sign,
            "--function": function,
            "--async": queued,
            "--task-id": task_id,
            "--status": status,
            "--wait": wait,
            "--batch": batch,
            "--concurrency": concurrency,
            "--resume": resume,
            "--dry-run": dry_run,
            "--logs": logs,
            "--timeout": timeout,
            "--debug": debug,
            "--debug-port": debug_port,
            "--output": output,
            "--save-case": save_case,
        }
    )
    if output and batch is None and (queued or dry_run):
        message = f"{'--async' if queued else '--dry-run'} has no response for --output to save"
        raise AitoolError(message, help="remove one of them")
    if resume and not output:
        raise AitoolError("--resume needs --output", help="name the file of the stopped batch")
    if data in ("-", "@-") and batch == "-":
        raise AitoolError("--data and --batch cannot both read stdin", help="use a file for one")
    chosen = target.choose()
    chosen = Url(target.url, signed=True) if sign and target.url else chosen
    terminal = None
    if isinstance(chosen, Local) and debug_port:
        chosen = replace(chosen, debug_port=debug_port)
    elif isinstance(chosen, Local) and debug:
        from aitool.cli.commands.invoke.debug import DebugTerminal

        terminal = DebugTerminal()
        chosen = replace(chosen, debug_prompt=terminal.ask)
    tool = BareFunction(method) if function else source.load(chosen)
    printer = Printer(as_json, logs, output if batch is None else None)
    with Client(
        tool,
        chosen,
        on_log=printer.log if target.local or logs else None,
        timeout=timeout,
        concurrency=concurrency or _BATCH_CONCURRENCY,
    ) as client:
        is_raw = function and not words and batch is None
        arguments = read_arguments(client.method(method), words or [], data, is_raw)
        if isinstance(arguments, dict) and batch is None and status is None:
            check_not_options(client.method(method), arguments, given)
        if batch is not None:
            from aitool.cli.commands.invoke.batch import run_batch

            run_batch(
                client,
                chosen,
                method,
                arguments,
                batch,
                output,
                queued=queued,
                dry_run=dry_run,
                resume=resume,
            )
        elif dry_run:
            printer.preview(client.preview(method, arguments, queued=queued, task_id=task_id))
        elif status is not None:
            printer.task(lambda: client.task(method, status, wait=wait))
        elif queued:
            printer.queue(client, method, arguments, task_id, wait)
        elif save_case:
            from aitool.cli.commands.invoke.save_case import call_and_save

            call_and_save(client, method, arguments, printer)
        elif terminal:
            printer.call(lambda: terminal.run(lambda: client.call(method, arguments)))
        else:
            printer.call(lambda: client.call(method, arguments))


def _check_combination(values: dict[str, object]) -> set[str]:
    """Return the options that are given. Raise if they do not go together."""
    given = {name for name, value in values.items() if value not in (None, False, [], ())}
    for name in sorted(given):
        if others := [other for other in _NOT_WITH.get(name, ()) if other in given]:
            raise AitoolError(f"{name} cannot be used with {others[0]}", help="remove one of them")
        if name in _ONLY_WITH and not given.intersection(needed := _ONLY_WITH[name]):
            raise AitoolError(f"{name} needs {' or '.join(needed)}", help=f"add {needed[0]}")
    return given
