"""`aitool` itself, before the name of a command."""

from typing import Annotated, Any

from typer import Exit, Option

from aitool import __version__
from aitool.cli import console
from aitool.cli.quick import QuickGroup


class RootGroup(QuickGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise PipeClosed from None


class PipeClosed(Exception):
    """Typer would turn a BrokenPipeError into exit code 1, which here means a failed call."""


def _show_version(wanted: bool) -> None:
    if wanted:
        console.out(f"aitool {__version__}")
        raise Exit


def root(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Scaffold, check, run and ship Serverless Devs AITool projects."""
