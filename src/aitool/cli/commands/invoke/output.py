"""What `aitool invoke` prints."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import typer

from aitool.cli import console
from aitool.errors import AitoolError, CallError
from aitool.files import shown, write_atomic
from aitool.invoke.arguments.values import as_base64, as_word
from aitool.invoke.client import Arguments, Client
from aitool.invoke.errors import CallFailed, FunctionError, NoReplyError, PlatformError
from aitool.invoke.result import Result
from aitool.net.json_codec import write_json

if TYPE_CHECKING:
    from aitool.invoke.dry_run import Preview
    from aitool.invoke.fc.tasks import Task

Outcome: TypeAlias = "Result | Task | Preview | BaseException"
T = TypeVar("T")


class Printer:
    def __init__(self, as_json: bool, with_details: bool, output: Path | None) -> None:
        self._as_json = as_json
        self._with_details = with_details
        self._output = output
        if output:
            check_new_file(output)

    def log(self, line: str) -> None:
        console.note(line.rstrip("\n"), "dim")

    def preview(self, preview: "Preview") -> None:
        if self._as_json:
            console.out_json(record(preview))
        else:
            console.out(str(preview))
            if preview.key_source:
                console.note(f"signed with the key from {preview.key_source}", "dim")
        for warning in preview.warnings:
            console.warn(warning)

    def call(self, make: Callable[[], Result]) -> None:
        result = self._attempt(make)
        with _not_lost(result):
            if self._output:
                write_atomic(self._output, result.body)
                console.note(f"saved {len(result.body):,} bytes to {shown(self._output)}")
            if self._as_json:
                _print_json(record(result))
            elif not self._output:
                _print_result(result)
        for name, value in () if self._as_json else result.needed_headers.items():
            console.note(f"{name}: {value}", "dim")
        for warning in _warnings(result):
            console.warn(warning)
        if self._with_details or (result.request_id and sys.stdout.isatty()):
            _print_details(result)

    def queue(
        self, client: Client, name: str, arguments: Arguments, task_id: str | None, wait: bool
    ) -> None:
        task = self._attempt(lambda: client.start(name, arguments, task_id=task_id))
        if wait and (queued_id := task.id):
            console.note(f"queued as task {queued_id}; Ctrl-C stops waiting, but not the task")
            self.task(lambda: _wait(client, name, queued_id), queued=task)
            return
        self.task(lambda: task)
        if wait:
            raise CallError(
                "the call is queued, but the function keeps no task to wait for",
                help="set `asyncTask: true` in its asyncInvokeConfig, and deploy it again",
            )

    def task(self, find: Callable[[], "Task"], queued: "Task | None" = None) -> None:
        task = self._attempt(find, is_call=False, queued=queued)
        with _not_lost(task):
            if self._as_json:
                _print_json(record(task))
            else:
                fields = record(task)["task"].items()
                lines = (f"{k.replace('_', ' ')}: {as_word(v)}" for k, v in fields if v is not None)
                console.out_now("\n".join(lines))
        if task.has_failed:
            raise typer.Exit(1)

    def _attempt(
        self, make: Callable[[], T], is_call: bool = True, queued: "Task | None" = None
    ) -> T:
        try:
            return make()
        except CallFailed as failure:
            if self._as_json:
                with _not_lost(failure):
                    _print_json((record(queued) if queued else {}) | record(failure))
            if isinstance(failure, FunctionError) and failure.trace:
                console.note(failure.trace)
            console.report(failure)
            if failure.result:
                _print_details(failure.result)
            raise typer.Exit(failure.exit_code) from None
        except KeyboardInterrupt:
            if is_call:
                console.note("interrupted; the call may have run, and was not repeated")
            raise


def _wait(client: Client, name: str, task_id: str) -> "Task":
    """Wait for a call that was just queued. Whatever fails now, the call itself was sent."""
    try:
        return client.task(name, task_id, wait=True)
    except AitoolError as error:
        if error.code == "still-running":
            raise
        failure = error if isinstance(error, PlatformError) else NoReplyError(error.message)
        advice = f"the call is queued, so do not repeat it; check it with --status {task_id}"
        failure.help = "; ".join(filter(None, (error.help, advice)))
        raise failure from None


def record(outcome: Outcome) -> dict[str, Any]:
    """Return the JSON form, for `--json` and for each line of a batch."""
    if isinstance(outcome, Result):
        value = outcome.exact
        content = {"base64": as_base64(value)} if isinstance(value, bytes) else {"result": value}
        return {"ok": True, **content, **_metadata(outcome), "warnings": _warnings(outcome)}

    from aitool.invoke.dry_run import Preview
    from aitool.invoke.fc.tasks import Task

    if isinstance(outcome, Task):
        task = asdict(outcome)
        task["value"] = task.pop("exact")
        return {"ok": not outcome.has_failed, "task": task}
    if isinstance(outcome, Preview):
        return {"ok": True, "request": asdict(outcome)}
    error: dict[str, Any] = {"type": type(outcome).__name__, "message": str(outcome)}
    if isinstance(outcome, AitoolError):
        error |= {"message": outcome.message, "help": outcome.help}
    error["may_have_run"] = isinstance(outcome, CallFailed) and outcome.may_have_run
    if isinstance(outcome, FunctionError):
        error |= {"code": outcome.error_type, "trace": outcome.trace}
    if isinstance(outcome, PlatformError):
        error["code"] = outcome.code
    reply = outcome.result if isinstance(outcome, CallFailed) else None
    return {"ok": False, "error": error, **(_metadata(reply) if reply else {})}


def record_line(entry: dict[str, Any]) -> str:
    # Some readers treat these two characters as line breaks.
    text = write_json(entry).replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
    return console.printable(text)


def rescue(records: list[str], error: OSError | AitoolError) -> None:
    """Print records that could not be saved: to stdout, or to stderr if that fails too."""
    place = "stderr, above"
    if isinstance(error, OSError):
        cause = f"cannot write to stdout: {error.strerror}"
    else:
        cause = error.message
        with suppress(OSError):
            for text in records:
                console.out_now(text)
            place = "stdout"
    if place != "stdout":
        console.abandon(sys.stdout)
    advice = f"the records that were not saved are on {place}; do not repeat those calls"
    with suppress(OSError):
        for text in records if place != "stdout" else ():
            console.note(text)
        console.report(AitoolError(cause, help=advice if records else "free some space"))


@contextmanager
def _not_lost(outcome: Outcome) -> Iterator[None]:
    """Rescue the outcome of a call if writing it fails. The call may be unsafe to repeat."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (OSError, AitoolError) as error:
        rescue([record_line(record(outcome))], error)
        raise typer.Exit(1) from None


def _print_json(value: Any) -> None:
    console.out_now(console.json_text(value))


def _warnings(result: Result) -> list[str]:
    if result.text is None and result.lossy_text is not None:
        return [
            *result.warnings,
            "the response is not valid in its charset, so it is kept as bytes",
        ]
    return result.warnings


def _metadata(result: Result) -> dict[str, Any]:
    return {
        "status": result.status,
        "content_type": result.content_type,
        "request_id": result.request_id,
        "duration_ms": result.duration_ms,
        **({"headers": result.needed_headers} if result.needed_headers else {}),
    }


def _print_result(result: Result) -> None:
    """Print JSON formatted. Write anything else to a pipe or a file unchanged."""
    value = result.exact
    if isinstance(value, dict | list):
        _print_json(value)
    elif isinstance(value, str) and value != result.text:
        if sys.stdout.isatty():
            console.out(value)
        else:
            console.write_now(f"{value}\n".encode(errors="backslashreplace"))
    elif not sys.stdout.isatty():
        console.write_now(result.body)
    elif result.text is None:
        _save_binary(result)
    elif result.text:
        console.out(result.text.removesuffix("\n"))


def _save_binary(result: Result) -> None:
    """Save a binary response, which a terminal cannot show. The call may be unsafe to repeat."""
    import mimetypes

    suffix = mimetypes.guess_extension(result.content_type.partition(";")[0]) or ".bin"
    path = Path(f"reply-{os.urandom(4).hex()}{suffix}")
    write_atomic(path, result.body)
    console.note(f"the response is binary: saved {len(result.body):,} bytes to {path}")


def _print_details(result: Result) -> None:
    details = [
        f"request id {result.request_id}" if result.request_id else "",
        f"{result.duration_ms:g} ms" if result.duration_ms is not None else "",
        f"{result.memory_mb:g} MB" if result.memory_mb is not None else "",
    ]
    if any(details):
        console.note(", ".join(filter(None, details)), "dim")


def check_new_file(path: Path) -> None:
    """Check the output path before the call, so that the response is not lost."""
    if str(path) == "-":
        raise AitoolError("--output takes a file name", help="omit it to write to stdout")
    if os.path.lexists(path):
        raise AitoolError(f"{shown(path)} already exists", help="remove it, or choose another name")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise AitoolError(f"cannot write {shown(path)}", help="choose a writable folder")
