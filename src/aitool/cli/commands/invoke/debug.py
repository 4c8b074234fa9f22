"""The terminal's side of `invoke --debug`: reads the commands that pdb asks for."""

import sys
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property
from queue import Empty, SimpleQueue
from typing import TypeVar

from aitool.cli import console
from aitool.net.runner import in_thread
from aitool.signals import WAKE_SECONDS

T = TypeVar("T")


class DebugTerminal:
    """Prompts on the main thread, so that Ctrl-C ends the prompt and restores the terminal."""

    def __init__(self) -> None:
        self._questions: SimpleQueue[tuple[str, Future[str | None]] | None] = SimpleQueue()

    def ask(self, prompt: str) -> str | None:
        """Wait for the user's line, on any other thread. None means the end of input."""
        answer: Future[str | None] = Future()
        self._questions.put((prompt, answer))
        return answer.result()

    def run(self, call: Callable[[], T]) -> T:
        """Make the call on another thread, and prompt for it until it ends."""
        outcome = in_thread(call)
        outcome.add_done_callback(lambda _: self._questions.put(None))
        while not outcome.done():
            with suppress(Empty):
                if question := self._questions.get(timeout=WAKE_SECONDS):
                    self._answer(*question)
        return outcome.result()

    def _answer(self, prompt: str, answer: Future[str | None]) -> None:
        line = None
        try:
            with suppress(EOFError):
                line = self._read(console.printable(prompt))
        finally:
            answer.set_result(line)

    @cached_property
    def _read(self) -> Callable[[str], str]:
        if not console.is_interactive():
            return lambda _: input()
        from prompt_toolkit import PromptSession
        from prompt_toolkit.output import create_output

        return PromptSession[str](output=create_output(sys.stderr)).prompt
