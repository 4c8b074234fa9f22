"""A conversation that can always be continued, even after an interrupted turn."""

import os
from collections.abc import Generator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aitool.chat.transcript import Transcript
from aitool.dashscope.client import DashScope
from aitool.dashscope.errors import InvalidRequestError, ModerationError
from aitool.dashscope.messages import Message, Part, ToolCall
from aitool.dashscope.models import default_model
from aitool.dashscope.results import Event, Reply, TextDelta, ToolResult, ToolStart
from aitool.dashscope.tools import picture_messages
from aitool.errors import AitoolError, ArgumentError
from aitool.files import shown

if TYPE_CHECKING:
    from aitool.chat.saved_file import SavedFile
    from aitool.chat.toolbox import Toolbox

_NOT_RUN = "Error: the turn ended before this call ran"
MAY_HAVE_RUN = "Error: the turn ended while this call was in progress; it may have run"


class Conversation:
    """`resume` is a file to continue from and save to. `options` apply to every turn."""

    def __init__(
        self,
        /,
        client: DashScope,
        toolbox: "Toolbox | None" = None,
        *,
        model: str | None = None,
        system: str | None = None,
        resume: Path | None = None,
        **options: Any,
    ) -> None:
        self.toolbox = toolbox
        self._file = _saved_file(resume) if resume else None
        self.attachments: list[Part] = []
        """These are sent with the next question."""
        self.transcript = saved = Transcript.load(resume) if resume else Transcript("")
        saved.model = model or saved.model or default_model("CHAT")
        saved.system = saved.system if system is None else system
        self._client = client
        self._options = options

    @property
    def path(self) -> Path | None:
        """The file that it is saved to."""
        return self._file.path if self._file else None

    def save_to(self, path: Path) -> None:
        """Save now, and after every turn. No other file is overwritten."""
        is_own = self.path and os.path.realpath(path) == os.path.realpath(self.path)
        file = self._file if self._file and is_own else _saved_file(path)
        if os.path.lexists(path) and not is_own:
            raise AitoolError(
                f"{shown(path)} already exists",
                help="choose a new file, or continue that conversation with --resume FILE",
            )
        with file.held():
            file.write(self.transcript)
        self._file = file

    def remove_if_empty(self) -> None:
        """Delete the file if it has no messages, so that it does not block the next `--save`."""
        if self._file and not (self.transcript.messages or self._file.has_changed):
            self._file.path.unlink(missing_ok=True)

    def clear(self) -> None:
        """Start a new conversation. A saved file is not changed."""
        self.transcript = Transcript(self.transcript.model, self.transcript.system)
        self._file, self.attachments = None, []

    def ask(self, *parts: Part) -> Generator[Event, None, None]:
        """Yield the events of one turn. Close the generator to end the turn early."""
        with self._file.held() if self._file else nullcontext():
            yield from self._ask(parts)

    def _ask(self, parts: tuple[Part, ...]) -> Generator[Event, None, None]:
        saved, toolbox = self.transcript, self.toolbox
        if toolbox:
            toolbox.refresh()
        question = Message.user(*self.attachments, *parts)
        asked = [*saved.messages, question]
        events = self._client.stream(
            asked,
            model=saved.model,
            system=saved.system,
            functions=toolbox.functions if toolbox else (),
            **self._options,
        )
        turn = _Turn()

        def keep() -> None:
            # A question that got no response is dropped, so that it can be asked again.
            if messages := turn.completed():
                saved.messages, self.attachments = asked + messages, []
                if self._file:
                    self._file.write(saved)

        if toolbox:
            toolbox.fatal_error = None
        try:
            with closing(events):
                for event in events:
                    turn.record(event)
                    if isinstance(event, Reply):
                        saved.usage += event.usage
                    elif isinstance(event, ToolStart | ToolResult):
                        keep()  # The file has each call even if this process is killed.
                    yield event
                    if toolbox and toolbox.fatal_error and not turn.open_calls:
                        raise toolbox.fatal_error
        except (ArgumentError, InvalidRequestError, ModerationError) as error:
            # Otherwise every later question would be rejected too.
            if self.attachments and not turn.completed():
                self.attachments = []
                error.help = "; ".join(filter(None, (error.help, "the attachments were removed")))
            raise
        finally:
            keep()


def _saved_file(path: Path) -> "SavedFile":
    from aitool.chat.saved_file import SavedFile

    return SavedFile(path)


class _Turn:
    def __init__(self) -> None:
        self.open_calls: dict[ToolCall, str] = {}
        self._messages: list[Message] = []
        self._text: list[str] = []
        self._results: list[ToolResult] = []

    def record(self, event: Event) -> None:
        if isinstance(event, TextDelta):
            self._text.append(event.text)
        elif isinstance(event, Reply):
            # Pictures are kept only now that the model has accepted them.
            self._messages += picture_messages(self._results)
            self._text, self._results = [], []
            self.open_calls = dict.fromkeys(event.message.tool_calls, _NOT_RUN)
            if event.message.parts or self.open_calls:
                self._messages.append(event.message)
        elif isinstance(event, ToolStart):
            self.open_calls[event.call] = MAY_HAVE_RUN
        elif isinstance(event, ToolResult):
            self._messages.append(Message.tool(event.call, event.text))
            self._results.append(event)
            del self.open_calls[event.call]

    def completed(self) -> list[Message]:
        """Return the messages, with any partial text. The API requires a result for every call."""
        results = [Message.tool(call, text) for call, text in self.open_calls.items()]
        unfinished = [Message.assistant("".join(self._text))] if self._text else []
        return self._messages + results + unfinished
