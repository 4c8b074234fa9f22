"""The entry point: picks the command, and turns errors into messages and exit codes.

Typer is imported only after `main` has set up the garbage collector.
"""

import errno
import gc
import io
import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from aitool.errors import AitoolError

if TYPE_CHECKING:
    from typer import Typer

# Each is a module of `commands` with a function `command`, or a tuple `SUBCOMMANDS`.
COMMANDS = (
    *("init", "add", "sync", "list", "validate", "explain", "invoke", "test"),
    *("eval", "build", "deploy", "diff", "info", "logs", "remove", "chat"),
    *("embed", "image", "task", "serve", "export", "register"),
)
_KEEP_OBJECTS = frozenset({"init", "list", "validate", "diff", "export"})
"""These commands keep nearly all that they create, to the end."""


class _WindowsOutput(io.FileIO):
    """Windows reports a write to a closed pipe as an invalid argument."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno == errno.EINVAL:
                raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from None
            raise


def main() -> None:
    # httpx otherwise imports its own command line, and with it click, rich and pygments.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    _prepare_streams()
    # Imports and parsed files create many objects and little garbage, so collect it rarely.
    keeps_objects = not _KEEP_OBJECTS.isdisjoint(sys.argv[1:2])
    gc.set_threshold(1_000_000 if keeps_objects else 100_000)
    code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(code)


def run(arguments: list[str]) -> int:
    """Run one command line and return its exit code."""
    from aitool.cli import console
    from aitool.cli.root import PipeClosed

    try:
        try:
            build_app(arguments)(arguments, prog_name="aitool")
        finally:
            sys.stdout.flush()
    except SystemExit as stop:
        return int(stop.code or 0)
    except AitoolError as error:
        console.report(error)
        return error.exit_code
    except (BrokenPipeError, PipeClosed):
        # The reader closed the pipe. Keep Python from failing again on its last flush.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        advice = "check the path, its permissions and the free space"
        console.report(AitoolError(f"{place}{error.strerror or error}", help=advice))
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def build_app(arguments: list[str]) -> "Typer":
    from typer import Typer

    from aitool.cli.options import with_groups
    from aitool.cli.quick import QuickCommand, QuickGroup
    from aitool.cli.root import RootGroup, root

    wanted = [name for name in arguments[:1] if name in COMMANDS]
    app = Typer(
        cls=RootGroup,
        add_completion=not wanted,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(root)
    for name in () if arguments == ["--version"] else wanted or COMMANDS:
        module = import_module(f"aitool.cli.commands.{name}")
        if hasattr(module, "SUBCOMMANDS"):
            group = Typer(cls=QuickGroup, no_args_is_help=True, help=module.__doc__)
            app.add_typer(group, name=name)
            for command in module.SUBCOMMANDS:
                group.command(cls=QuickCommand)(with_groups(command))
        else:
            parser = getattr(module, "COMMAND_CLASS", QuickCommand)
            app.command(name, cls=parser)(with_groups(module.command))
    return app


def _prepare_streams() -> None:
    """Write UTF-8 and LF to pipes. A terminal keeps its encoding, and escapes what it lacks."""
    if (
        sys.platform == "win32"
        and isinstance(sys.stdout, io.TextIOWrapper)
        and not sys.stdout.isatty()
    ):
        raw = _WindowsOutput(sys.stdout.fileno(), "w", closefd=False)
        sys.stdout = io.TextIOWrapper(
            io.BufferedWriter(raw), "utf-8", line_buffering=sys.stdout.write_through
        )
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
            if not stream.isatty():
                stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
