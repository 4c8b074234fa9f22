"""`aitool chat`"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from aitool.cli import console
from aitool.cli.choice_options import ChoiceOptions, ProjectsOption
from aitool.cli.model_options import (
    ExtraOption,
    ModelOption,
    ProtocolOption,
    ServerOptions,
    SystemOption,
    ThinkingOption,
    as_typed,
    parse_options,
)
from aitool.cli.options import (
    EnvOption,
    JsonOption,
    LanguageOption,
    ParamOption,
    ProjectOptions,
    TargetOptions,
)
from aitool.errors import AitoolError, CallError

if TYPE_CHECKING:
    from aitool.agent.watcher import Watcher
    from aitool.chat.toolbox import Toolbox
    from aitool.model import Tool


def command(
    prompt: Annotated[
        list[str] | None,
        Argument(
            metavar="PROMPT", help="One question, sent after any stdin. Add - to wait for stdin."
        ),
    ] = None,
    model: ModelOption = None,
    system: SystemOption = None,
    file: Annotated[
        list[str] | None,
        Option("-f", "--file", metavar="PATH", help="Attach a file or URL. Can be repeated."),
    ] = None,
    yes: Annotated[bool, Option("-y", "--yes", help="Allow every call without asking.")] = False,
    allow: Annotated[
        list[str] | None,
        Option(
            "--allow",
            metavar="METHOD",
            help="Allow a method, or a pattern such as 'get_*', without asking. Can be repeated.",
        ),
    ] = None,
    save: Annotated[
        Path | None, Option("--save", metavar="FILE", help="Save the conversation to a new file.")
    ] = None,
    resume: Annotated[
        Path | None, Option("--resume", metavar="FILE", help="Continue a saved conversation.")
    ] = None,
    as_json: JsonOption = False,
    thinking: ThinkingOption = None,
    option: ExtraOption = None,
    max_rounds: Annotated[
        int | None,
        Option(
            "--max-rounds",
            metavar="N",
            min=1,
            help="Maximum rounds of calls in a turn (default: 10).",
        ),
    ] = None,
    project: ProjectsOption = None,
    no_tools: Annotated[bool, Option("--no-tools", help="Plain chat, even in a project.")] = False,
    param: ParamOption = None,
    env: EnvOption = None,
    language: LanguageOption = None,
    protocol: ProtocolOption = None,
    *,
    choice: ChoiceOptions,
    target: TargetOptions,
    server: ServerOptions,
) -> None:
    """Chat with Qwen, which can call the project's methods."""
    from aitool.chat.attachments import attachment
    from aitool.chat.conversation import Conversation
    from aitool.cli.commands.chat.piped import piped_text
    from aitool.cli.commands.chat.view import TerminalUser, show_log, show_turn

    needed = bool(allow) or choice != ChoiceOptions() or target != TargetOptions()
    tools, watcher = ([], None) if no_tools else _tools(project, param, env, target, needed)
    with ExitStack() as stack:
        stack.enter_context(_unwinding_on_signals())
        client = stack.enter_context(server.connect(protocol))
        options = parse_options(
            option, (client.stream, Conversation), enable_thinking=thinking, max_rounds=max_rounds
        )
        toolbox = None
        if tools:
            from aitool.chat.toolbox import Approval, Toolbox

            toolbox = Toolbox(
                tools,
                target.choose(),
                choice=choice.choose(),
                language=language,
                on_log=show_log if target.local else None,
                watcher=watcher if target.local else None,
            )
            stack.enter_context(_failing_after_calls(toolbox))
            stack.enter_context(toolbox)
            if warning := toolbox.offer.size_warning():
                console.warn(warning)
            person = TerminalUser() if console.is_interactive() else None
            options["approve"] = Approval(toolbox, person, yes=yes, allow=allow or ())
        system = system and as_typed(system)
        chat = Conversation(client, toolbox, model=model, system=system, resume=resume, **options)
        chat.attachments += map(attachment, file or ())
        typed, dash = _split_prompt(prompt or [])
        piped = stack.enter_context(piped_text(asked_for=dash, needed=not typed.strip()))
        question = [text for text in (piped, as_typed(typed)) if text.strip()]
        if not (question or console.is_interactive()):
            raise AitoolError("the prompt is missing", help="pass it as an argument or on stdin")
        if save:
            chat.save_to(save)
            stack.callback(chat.remove_if_empty)
        if question:
            show_turn(chat, question, as_json)
        else:
            from aitool.cli.commands.chat.terminal import converse

            converse(chat, as_json)


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Let SIGTERM and SIGHUP save the turn and stop local functions, as Ctrl-C does."""
    from signal import SIGINT

    from aitool.signals import on_stop_signals

    received: list[int] = []

    def stop(number: int) -> None:
        if number == SIGINT:
            raise KeyboardInterrupt
        received.append(number)
        if len(received) == 1:  # A closed terminal sends two, and the second would stop the save.
            raise SystemExit

    try:
        with on_stop_signals(stop):
            yield
    finally:
        if received:  # Also if a write to the closed terminal has failed since.
            raise SystemExit(128 + received[0])


@contextmanager
def _failing_after_calls(toolbox: "Toolbox") -> Iterator[None]:
    """Make any failure after a call exit with 1, because 2 says that a second try is safe."""
    try:
        yield
        sys.stdout.flush()
    except (AitoolError, OSError) as error:
        if not toolbox.has_sent or isinstance(error, BrokenPipeError):
            raise
        try:
            sys.stdout.flush()
        except OSError:
            console.abandon(sys.stdout)
        cause = error if isinstance(error, AitoolError) else AitoolError(str(error))
        warning = "calls were already sent, and asking again may repeat them"
        help = "; ".join(filter(None, (cause.help, warning)))
        raise CallError(cause.message, help=help, code=cause.code) from error


def _split_prompt(words: list[str]) -> tuple[str, bool]:
    """Return the prompt, and whether a `-` at its start or end asks for stdin."""
    if words[-1:] == ["-"]:
        return " ".join(words[:-1]), True
    if words[:1] == ["-"]:
        return " ".join(words[1:]), True
    return " ".join(words), False


def _tools(
    folders: list[Path] | None,
    params: list[str] | None,
    env: str | None,
    target: TargetOptions,
    needed: bool,
) -> tuple[list["Tool"], "Watcher | None"]:
    """Load the projects. Having none is an error only if an option needs one."""
    from aitool.project.discovery import descriptions_in, files_above

    here = Path.cwd()

    def load() -> tuple[list["Tool"], "Watcher"]:
        from aitool.agent.watcher import Watcher

        chosen = target.choose()
        sources = [ProjectOptions(folder, params, env) for folder in folders or [here]]
        watcher = Watcher(lambda: [source.read(chosen) for source in sources], console.note)
        return watcher.load(), watcher

    if folders or needed or params or env:
        return load()
    try:
        return load() if files_above(here) or descriptions_in(here) else ([], None)
    except AitoolError as error:
        error.help = "; ".join(filter(None, (error.help, "or pass --no-tools for plain chat")))
        raise
