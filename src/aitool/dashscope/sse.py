"""Server-sent events, with the comment in which DashScope gives each event's HTTP status."""

import re

from aitool import lazy
from aitool.dashscope.errors import ReplyError

MAX_EVENT_BYTES = 16 * 1024 * 1024

_DATA = lazy.regex(r"\ndata(?:: ?(.*)|$)", re.MULTILINE)
_STATUS = lazy.regex(r"\n: ?HTTP_STATUS/([0-9]{3})")
_IS_ERROR = lazy.regex(r"\nevent: ?error$", re.MULTILINE)

ServerEvent = tuple[int, str]
"""A status and the data."""


class EventReader:
    """Parses events from chunks of any size. Only CR and LF end a line; U+2028 is data."""

    def __init__(self) -> None:
        self._pending = bytearray()
        self._after_cr = False

    def feed(self, chunk: bytes) -> list[ServerEvent]:
        """Return the events that `chunk` completes."""
        if not chunk:
            return []
        ends_line_twice = self._after_cr and chunk.startswith(b"\n")
        self._after_cr = chunk.endswith(b"\r")
        chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        pending = self._pending
        searched = max(len(pending) - 1, 0)
        pending += chunk[1:] if ends_line_twice else chunk
        end = pending.rfind(b"\n\n", searched)
        if end < 0:
            if len(pending) > MAX_EVENT_BYTES:
                raise ReplyError(
                    f"an event of the stream is larger than {MAX_EVENT_BYTES >> 20} MB",
                    help="check the base URL and the protocol",
                )
            return []
        whole = pending[:end]
        del pending[: end + 2]
        return _events(whole)

    def finish(self) -> list[ServerEvent]:
        """Return a last event that has no blank line after it. It may be incomplete."""
        rest, self._pending = self._pending, bytearray()
        return _events(rest)


def _events(content: bytearray) -> list[ServerEvent]:
    found = []
    for block in content.decode("utf-8", "replace").split("\n\n"):
        block = "\n" + block.lstrip("\n\ufeff")
        if data := "\n".join(_DATA.findall(block)).strip():
            found.append((_status(block), data))
    return found


def _status(block: str) -> int:
    if stated := _STATUS.search(block):
        return int(stated[1])
    return 500 if _IS_ERROR.search(block) else 200
