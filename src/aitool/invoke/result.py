"""The result of a call."""

import json
import math
import re
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from aitool import lazy
from aitool.net.json_codec import read_json
from aitool.net.media_types import BYTES, essence, response_charset

_TEXT_ENDINGS = ("json", "xml", "yaml", "javascript", "x-www-form-urlencoded")
LOG_HEADER = "x-fc-log-result"
_LOG_BYTES = 4000
_UNLABELLED = ("", BYTES)
_NEEDED_HEADER = lazy.regex(
    r"location|operation-location|retry-after|content-range|(x-)?(wp-|ms-)?"
    r"(total(-?(count|pages|items|records|results))?|has-?more|(per-?)?page(-?(count|size))?"
    r"|(next|prev)(-?(page|cursor|marker|link|offset))?|(next-page|continuation)-token"
    r"|continuation|cursor|pagination(-[a-z-]+)?)"
)
_PAGE_LINK = lazy.regex(r"""rel=["']?(next|prev|first|last)""", re.IGNORECASE)
_LONGEST_HEADER = 2000


@dataclass
class Result:
    """One response, read in full."""

    status: int
    headers: dict[str, str] = field(repr=False)
    """Names are in lower case."""
    body: bytes
    warnings: list[str] = field(default_factory=list)
    """How the response differs from the method's declared schema."""
    needed_headers: dict[str, str] = field(default_factory=dict, repr=False, compare=False)
    """The headers that say how to go on, such as the next page and the total. Masked."""

    @cached_property
    def value(self) -> Any:
        """Parsed JSON, else `str` for text, else `bytes`."""
        if self.text is None:
            return self.body
        if self._media_type.endswith("json") or self._media_type in _UNLABELLED:
            return self.json_or_text()
        return self.text

    @property
    def exact(self) -> Any:
        """Like `value`, but each float remembers its digits, for `write_json` and as an argument.

        Some libraries refuse such a subclass of float, so `value` has none.
        """
        if isinstance(self.value, dict | list | float):
            with suppress(ValueError, RecursionError):
                return read_json((self.text or "").removeprefix("\ufeff"))
        return self.value

    @cached_property
    def text(self) -> str | None:
        """The body as text, or None if it is binary."""
        kind = self._media_type
        if not (b"\0" not in self.body if kind in _UNLABELLED else _is_text(kind)):
            return None
        try:
            return self.body.decode(response_charset(self.content_type))
        except (ValueError, LookupError):
            return None

    @property
    def lossy_text(self) -> str | None:
        """Like `text`, but a body that is declared as text has its invalid bytes replaced."""
        if self.text is not None or not _is_text(self._media_type):
            return self.text
        try:
            return self.body.decode(response_charset(self.content_type), "replace")
        except (ValueError, LookupError):
            return self.body.decode(errors="replace")

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "")

    @property
    def request_id(self) -> str | None:
        return self.headers.get("x-fc-request-id")

    @property
    def duration_ms(self) -> float | None:
        """How long the function ran, as Function Compute measured it."""
        return self.number_in("x-fc-invocation-duration")

    @property
    def memory_mb(self) -> float | None:
        return self.number_in("x-fc-max-memory-usage")

    def log_lines(self) -> list[str]:
        """Return the end of the function's log. It may start in the middle of a line."""
        return self._log.decode("utf-8", "replace").splitlines()

    def find_needed_headers(self, mask: Callable[[str], str]) -> None:
        self.needed_headers = {
            name: mask(value)
            for name, value in self.headers.items()
            if 0 < len(value) <= _LONGEST_HEADER
            and (_PAGE_LINK.search(value) if name == "link" else _NEEDED_HEADER.fullmatch(name))
        }

    def mask_log(self, mask: Callable[[str], str]) -> None:
        if log := self._log:
            # A log that was cut may start with the end of a secret, which no mask would find.
            log = re.sub(rb"^[!-~]+", b"...", log) if len(log) >= _LOG_BYTES else log
            masked = mask(log.decode("utf-8", "replace"))
            self.headers[LOG_HEADER] = b64encode(masked.encode()).decode()

    @property
    def _log(self) -> bytes:
        try:
            return b64decode(self.headers.get(LOG_HEADER, ""))
        except ValueError:
            return b""

    def json_or_text(self) -> Any:
        """Parse the text as JSON, whatever its media type. Return the text if that fails."""
        try:
            return _read_json((self.text or "").removeprefix("\ufeff"))
        except (ValueError, RecursionError):
            return self.text

    def number_in(self, header: str) -> float | None:
        try:
            return finite(self.headers.get(header, ""))
        except ValueError:
            return None

    @property
    def _media_type(self) -> str:
        return essence(self.content_type)


def _is_text(media_type: str) -> bool:
    return media_type.startswith("text/") or media_type.endswith(_TEXT_ENDINGS)


def finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("NaN and infinite numbers are not allowed")
    return number


_read_json = json.JSONDecoder(parse_float=finite, parse_constant=finite).decode
"""Like `json.loads`, but rejects NaN and infinity, which cannot be written as JSON again."""
