"""Shows one turn: the model's text on stdout; thinking, calls, questions and tokens on stderr."""

import sys
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any, TextIO

from aitool.chat.commands import usage_text
from aitool.chat.conversation import MAY_HAVE_RUN, Conversation
from aitool.cli import console
from aitool.cli.console import show_status
from aitool.dashscope.chat_protocol import parse_arguments
from aitool.dashscope.messages import Message, ToolCall
from aitool.dashscope.results import (
    Answer,
    Event,
    Reply,
    TextDelta,
    ThinkingDelta,
    ToolResult,
    ToolStart,
)
from aitool.dashscope.tools import PICTURE_NOTE
from aitool.errors import AitoolError
from aitool.net.json_codec import write_json
from aitool.phrases import clipped

if TYPE_CHECKING:
    from aitool.agent.toolset import AgentTool
    from aitool.chat.toolbox import Decision
    from aitool.cli.commands.chat.markdown import LiveMarkdown
    from aitool.model import Argument

_MAX_LINE = 400
_RESUMED_TURNS = 3
_MAX_RESUMED = 2000
_CHOICES: dict[str, "Decision"] = {
    **dict.fromkeys(("o", "once", "y", "yes", "是"), "once"),
    **dict.fromkeys(("a", "always"), "always"),
    **dict.fromkeys(("n", "no", "否", ""), "no"),
}


def show_turn(conversation: Conversation, question: Sequence[str], as_json: bool) -> None:
    view = _View(conversation.transcript.model, as_json)
    try:
        with closing(view), closing(conversation.ask(*question)) as events:
            for event in events:
                view.show(event)
    except AitoolError as error:
        view.show_unfinished(error)
        raise
    except (KeyboardInterrupt, SystemExit):
        view.show_unfinished(AitoolError("the turn was interrupted", code="interrupted"))
        raise


def show_last_turns(messages: Sequence[Message]) -> None:
    """Remind the person where a resumed conversation stopped."""
    starts = [
        position
        for position, message in enumerate(messages)
        if message.role == "user" and not message.text.startswith(PICTURE_NOTE)
    ]
    if len(starts) > _RESUMED_TURNS:
        console.note(f"(the last {_RESUMED_TURNS} of {len(starts)} turns)", "dim")
    for position in range(min(starts[-_RESUMED_TURNS:], default=0), len(messages)):
        message = messages[position]
        if position in starts:
            # The question comes after any attached text.
            texts = [part for part in message.parts if isinstance(part, str)]
            names = [f"[{media.name or media.kind}]" for media in message.media]
            console.note(_brief(" ".join([">", *names, *texts[-1:]])), "bold")
        elif message.role == "assistant":
            if text := message.text.strip():
                console.note(clipped(text, _MAX_RESUMED))
            for call in message.tool_calls:
                console.note(_brief(f"-> {_call_text(call)}"), "cyan")


def show_log(line: str) -> None:
    show_status("")
    console.note(f"   | {line}", "dim")


def _call_text(call: ToolCall) -> str:
    """Format a call on one line, with the arguments that the function will get."""
    return f"{call.name} {write_json(_arguments(call))}"


class TerminalUser:
    """Asks the person at the terminal while a turn runs."""

    def choose(self, call: ToolCall, tool: "AgentTool") -> "Decision":
        console.note(f"{tool.toolset.project.name}: {_call_text(call)}", "yellow")
        while True:
            answer = _ask(f"Run {call.name}? [o]nce, [a]lways, [N]o: ").lower()
            if answer in _CHOICES:
                return _CHOICES[answer]

    def supply(self, argument: "Argument", tool: "AgentTool") -> str:
        about = argument.description.get().strip().partition("\n")[0]
        question = f"{tool.method.name} needs `{argument.name}`{about and f' ({about})'}: "
        if not argument.secret:
            return _ask(question)
        from getpass import getpass

        try:
            return getpass(console.printable(question)).strip()
        except EOFError:  # Ctrl-D declines, as at the other questions.
            console.note("")
            return ""

    def tell(self, error: AitoolError) -> None:
        console.report(error)


def _ask(question: str) -> str:
    # Keys that were pressed before the question appeared must not answer it.
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
    sys.stderr.write(console.paint(question, "bold", sys.stderr))
    sys.stderr.flush()
    return sys.stdin.readline().strip()


class _View:
    def __init__(self, model: str, as_json: bool) -> None:
        self._model = model
        self._as_json = as_json
        self._start = time.perf_counter()
        self._replies: list[Reply] = []
        self._calls: dict[ToolCall, ToolResult] = {}
        """The calls of a turn that has no answer yet."""
        self._writer: _Plain | LiveMarkdown | None = None
        self._writing: type | None = None
        self._shows = {TextDelta: not as_json, ThinkingDelta: sys.stderr.isatty()}
        show_status(f"waiting for {model}")

    def show(self, event: Event) -> None:
        if type(event) is TextDelta or type(event) is ThinkingDelta:
            if self._shows[type(event)]:
                self._write(event)
            return
        self.close()
        if isinstance(event, Reply):
            self._replies.append(event)
        elif isinstance(event, ToolStart):
            self._calls[event.call] = ToolResult(event.call, MAY_HAVE_RUN, ok=False)
            console.note(_brief(f"-> {_call_text(event.call)}"), "cyan")
        elif isinstance(event, ToolResult):
            self._result(event)
        elif isinstance(event, Answer):
            self._calls.clear()
            self._answer(event)

    def show_unfinished(self, error: AitoolError) -> None:
        """Give a script the calls of a turn that ended early, so that it does not repeat them."""
        if self._as_json and self._calls:
            so_far = Answer((), tuple(self._replies), tuple(self._calls.values()))
            cause = {"code": error.code, "message": error.message, "help": error.help}
            with suppress(OSError):  # It must not hide the error.
                console.out_json(_as_json(so_far, self._model, []) | {"error": cause})

    def close(self) -> None:
        writer, self._writer, self._writing = self._writer, None, None
        if writer:
            writer.close()
        show_status("")

    def _write(self, delta: TextDelta | ThinkingDelta) -> None:
        if self._writer is None or self._writing is not type(delta):
            self.close()
            self._writing = type(delta)
            self._writer = _writer_for(delta)
        self._writer.write(delta.text)

    def _result(self, result: ToolResult) -> None:
        took = f"({result.seconds:.2f} s)"
        if result.call not in self._calls:
            console.note(_brief(f"-> {_call_text(result.call)}"), "cyan")
            took = "(not run)"
        self._calls[result.call] = result
        line = _brief(f"<- {result.call.name} {took} {result.text}")
        console.note(line, "green" if result.ok else "red")
        show_status("waiting")

    def _answer(self, answer: Answer) -> None:
        seconds = time.perf_counter() - self._start
        urls = [str(media.source) for media in answer.messages[-1].media]
        if self._as_json:
            console.out_json(_as_json(answer, self._model, urls))
        for url in () if self._as_json else urls:
            console.out(url)
        if answer.finish_reason == "length":
            console.warn("the answer is incomplete, because it reached the token limit")
        elif not (answer.text or urls):
            console.warn(f"the model gave no answer (finish reason: {answer.finish_reason})")
        console.note(f"{self._model}: {usage_text(answer.usage)}, {seconds:.1f} s", "dim")


class _Plain:
    def __init__(self, stream: TextIO, style: str = "") -> None:
        self._stream = stream
        self._style = style
        self._last = "\n"

    def write(self, text: str) -> None:
        # A CR is held back, in case the next piece starts with LF.
        whole = ("\r" + text if self._last == "\r" else text).removesuffix("\r")
        self._last = text[-1]
        self._stream.write(console.paint(whole, self._style, self._stream))
        self._stream.flush()

    def close(self) -> None:
        if self._last != "\n":
            self.write("\n")


def _writer_for(first: TextDelta | ThinkingDelta) -> "_Plain | LiveMarkdown":
    if isinstance(first, ThinkingDelta):
        return _Plain(sys.stderr, "dim")
    if not console.has_colour(sys.stdout):
        return _Plain(sys.stdout)
    show_status(first.text)  # On screen while rich loads.
    from aitool.cli.commands.chat.markdown import LiveMarkdown

    show_status("")
    return LiveMarkdown()


def _as_json(answer: Answer, model: str, urls: list[str]) -> dict[str, Any]:
    calls = [
        {
            "name": result.call.name,
            "arguments": _arguments(result.call),
            "ok": result.ok,
            "result": result.text,
            "seconds": round(result.seconds, 3),
        }
        for result in answer.results
    ]
    return {
        "text": answer.text,
        "thinking": answer.thinking,
        "media": urls,
        "finish_reason": answer.finish_reason,
        "calls": calls,
        "model": model,
        "usage": answer.usage._asdict(),
        "request_id": answer.request_id,
    }


def _arguments(call: ToolCall) -> dict[str, Any] | str:
    try:
        return parse_arguments(call.arguments)
    except ValueError:
        return call.arguments


def _brief(text: str) -> str:
    """Shorten text to one line, so that a result cannot look like a message from aitool."""
    line = text[:_MAX_LINE].replace("\r\n", "\n").replace("\n", "\\n")
    return f"{line}..." if len(text) > _MAX_LINE else line
