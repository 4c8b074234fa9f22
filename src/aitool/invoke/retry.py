"""The retry policy for tool calls: a request is repeated only if it cannot have run."""

import random
from collections.abc import Callable

from aitool.invoke.errors import NoReplyError, UnreachableError, platform_code, unsendable_header
from aitool.invoke.pace import Turn, requested_pause
from aitool.invoke.request.parts import PreparedRequest, result_of
from aitool.invoke.result import Result
from aitool.net.flow import Flow, Step, Transfer, TransferError

_CONNECT_ATTEMPTS = 3
_THROTTLED_ATTEMPTS = 6
_FIRST_PAUSE = 0.2
_LONGEST_PAUSE = 10.0


def send(
    build: Callable[[], PreparedRequest],
    timeout: float,
    *,
    to_platform: bool = False,
    read_only: bool = False,
    turn: Turn | None = None,
) -> Flow[Result]:
    """Send a request. `build` is called for each attempt, because a signature is valid only once.

    Only Function Compute's own 429 is retried. From a trigger, a 429 may be the function's.
    """
    attempt = 0
    while True:
        attempt += 1
        if turn:
            yield from turn.wait()
            turn.begin()
        transfer, retry_after = Transfer(build().for_httpx(), timeout, is_total=True), 0.0
        try:
            response = yield from transfer.send()
            result = result_of(response, (yield from transfer.read_all()))
        except TransferError as error:
            if error.code == "invalid-header":
                raise unsendable_header() from None
            if not (read_only or error.code == "not-sent") or attempt >= _CONNECT_ATTEMPTS:
                raise _call_error(error, read_only) from None
        else:
            if turn:
                turn.pace.notice(result)
            if to_platform and result.status == 429 and platform_code(result):
                limit = _THROTTLED_ATTEMPTS
            else:
                limit = _CONNECT_ATTEMPTS if read_only and result.status >= 500 else 1
            if attempt >= limit:
                return result
            retry_after = requested_pause(result)
        if turn:
            turn.take_back()
        backoff = _FIRST_PAUSE * 2 ** (attempt - 1) * random.uniform(0.5, 1)
        yield Step("sleep", min(max(backoff, retry_after), _LONGEST_PAUSE))


def _call_error(error: TransferError, read_only: bool) -> UnreachableError | NoReplyError:
    if error.code == "not-sent":
        advice = "nothing was sent; check the URL, that the server is running, and any proxy"
        return UnreachableError(str(error), help=advice)
    advice = "the call may have run, so it was not repeated; check its effects before you retry"
    failure = NoReplyError(str(error), help="try again" if read_only else advice)
    failure.may_have_run = not read_only
    return failure
