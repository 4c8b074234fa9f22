"""The signals that ask a program to stop."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")

WAKE_SECONDS = 0.2
"""The longest that the main thread waits at a time. Windows notices Ctrl-C only between waits."""


@contextmanager
def on_stop_signals(handle: Callable[[int], None]) -> Iterator[None]:
    """Pass each signal's number to `handle` until the block ends, instead of stopping.

    A signal that is ignored, as under nohup, stays ignored. Only the main thread gets signals.
    """
    with ExitStack() as stack:
        for name in _NAMES if threading.current_thread() is threading.main_thread() else ():
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) not in (signal.SIG_IGN, None):
                before = signal.signal(number, lambda received, _: handle(received))
                stack.callback(signal.signal, number, before)
        yield
