"""The speed of a batch: when a server asks one call to wait, all of them wait."""

import time
from collections.abc import Callable

from aitool.invoke.errors import CallFailed, NoReplyError
from aitool.invoke.result import Result
from aitool.net.flow import Flow, Step
from aitool.net.retry_after import retry_after_seconds

_LONGEST_PAUSE = 3600.0
_WAKE_SECONDS = 0.2
_CALLS_PER_STEP = 20
"""After a pause, the width grows by one each time that so many calls were not throttled."""


def requested_pause(result: Result) -> float:
    """Return the seconds that a response asks the caller to wait, or 0."""
    seconds = retry_after_seconds(result.headers) or 0
    return min(max(seconds, (result.number_in("x-acs-retry-after") or 0) / 1000), _LONGEST_PAUSE)


def stopped_error(may_have_run: bool) -> CallFailed:
    if may_have_run:
        return NoReplyError("the batch was stopped during this call", help="it may have run")
    error = CallFailed("the batch was stopped before this call ran", help="it is safe to repeat")
    error.may_have_run = False
    return error


class Pace:
    """What the calls of one batch share. `on_pause` gets the length of each new pause."""

    def __init__(self, width: int, on_pause: Callable[[float], None] = lambda _: None) -> None:
        self.width = self._full_width = width
        """How many calls should run at once."""
        self.started_at = time.monotonic()
        self.paused_until = 0.0
        self.is_stopped = False
        self._on_pause = on_pause
        self._unthrottled = 0

    def notice(self, result: Result) -> None:
        if result.status in (429, 503) and (seconds := requested_pause(result)):
            if (now := time.monotonic()) >= self.paused_until:
                self.width = max(self.width // 2, 1)
                self._on_pause(seconds)
            self.paused_until = max(self.paused_until, now + seconds)
            self._unthrottled = 0
        elif self.width < self._full_width:
            steps, self._unthrottled = divmod(self._unthrottled + 1, _CALLS_PER_STEP)
            self.width += steps

    def stop(self) -> None:
        self.is_stopped = True


class Turn:
    """One call of a batch. `on_change` is told, before anything is sent, that it may run."""

    def __init__(self, pace: Pace, on_change: Callable[[bool], None] = lambda _: None) -> None:
        self.pace = pace
        self.may_have_run = False
        self._on_change = on_change

    def wait(self) -> Flow[None]:
        """Wait until an attempt may be sent."""
        while not self.pace.is_stopped:
            if (left := self.pace.paused_until - time.monotonic()) <= 0:
                return
            yield Step("sleep", min(left, _WAKE_SECONDS))
        raise stopped_error(False)

    def begin(self) -> None:
        """Note that an attempt is sent now. Any thread may call this."""
        self.may_have_run = True  # First, so that a batch that stops at this moment waits for it.
        try:
            if self.pace.is_stopped:
                raise stopped_error(False)
            self._on_change(True)
        except BaseException:
            self.may_have_run = False
            raise

    def take_back(self) -> None:
        """Note that the attempt did not reach the tool's code."""
        if self.may_have_run:
            self.may_have_run = False
            self._on_change(False)
