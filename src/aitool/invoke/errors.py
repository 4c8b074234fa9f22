"""The errors of a call, and which of them a response stands for."""

import json
import re
import time
from collections.abc import Callable
from typing import Any

from aitool.errors import AitoolError, CallError, ProjectError
from aitool.invoke.result import LOG_HEADER, Result
from aitool.model import HttpBinding, success_codes
from aitool.net.json_codec import read_json, write_json
from aitool.net.media_types import response_charset
from aitool.phrases import clipped
from aitool.secrets import Secrets


class CredentialsError(AitoolError):
    """A key or token is missing or invalid. Nothing was sent."""


def unsendable_header() -> ProjectError:
    """Replace an HTTP library's error, which quotes the header and may show a secret."""
    message = "a header's name or value contains characters that HTTP does not allow"
    return ProjectError(message, help="nothing was sent; check the description")


class CallFailed(CallError):
    """The base class of all failed calls."""

    may_have_run = True
    """False only when it is certain that the tool's code was not reached."""
    result: Result | None = None
    """The response, if there was one."""


class FunctionError(CallFailed):
    """The function raised an exception, crashed or timed out."""

    error_type = ""
    trace = ""


class StatusError(CallFailed):
    """The tool answered with an HTTP status that is not a success."""


class PlatformError(CallFailed):
    """Function Compute itself rejected the request, or failed."""


class NoReplyError(CallFailed):
    """The request was sent, but no complete response arrived."""


class UnreachableError(CallFailed):
    """No connection could be made, so nothing was sent."""

    exit_code = 2
    may_have_run = False


Mask = Callable[[str], str]

_LONGEST_QUOTE = 600
_ALLOWED_SKEW = 15 * 60
_MAY_HAVE_RUN = "the call may have run, so it was not repeated"
_ADVICE_BY_CODE = {
    "FunctionNotFound": "it is not deployed in this account and region: run `aitool deploy`, "
    "or check --region, --access and --param",
    "AliasNotFound": "the function has no such alias: check --qualifier",
    "VersionNotFound": "the function has no such version: check --qualifier",
    "Signature": "the AccessKey secret does not match the AccessKey ID",
    "InvalidAccessKey": "the AccessKey ID is unknown or disabled",
    "SecurityToken": "the STS token is invalid or has expired: get a new one",
    "AccessDenied": "the key is valid but is missing a permission: grant it fc:InvokeFunction, "
    "fc:ListTriggers and fc:GetAsyncTask in RAM",
    "EntityTooLarge": "the payload limit is 32 MB, or 128 KB for an asynchronous call",
    "AlreadyExists": "the task id is in use, so nothing was queued: --status shows that task",
    "AsyncTask": "check the task id; the function needs `asyncTask: true` in its asyncInvokeConfig",
}


def failure_of(
    result: Result,
    subject: str,
    secrets: Secrets,
    *,
    from_platform: bool = False,
    auth_advice: str = "",
    operation: HttpBinding | None = None,
) -> CallFailed | None:
    """Return the error for a failed response. `auth_advice` is the help for a 401 or 403."""
    failure: CallFailed
    mask = secrets.mask
    if result.headers.get("x-fc-error-type"):
        failure = _function_error(result, subject, mask)
    elif 200 <= result.status < 300 or (operation and _is_declared_result(result, operation)):
        return None
    elif not _has_run(result) and (from_platform or (result.request_id and platform_code(result))):
        failure = _platform_error(result, subject, mask, auth_advice)
    else:
        failure = StatusError(
            f"{subject} returned HTTP {result.status}{_quote(result.lossy_text, mask)}",
            help=mask(_status_advice(result, auth_advice, operation.verb if operation else "POST")),
        )
    headers = {name: _masked_header(name, value, mask) for name, value in result.headers.items()}
    failure.result = Result(result.status, headers, _masked_body(result, secrets))
    failure.result.needed_headers = result.needed_headers  # These are masked already.
    return failure


def _is_declared_result(result: Result, operation: HttpBinding) -> bool:
    """Whether a redirect is the answer itself. Beside a 2xx, only a 303 says that the call ran."""
    declared = {status.upper() for status in operation.statuses}
    if result.status // 100 != 3 or declared.isdisjoint((str(result.status), "3XX")):
        return False
    return result.status == 303 or not success_codes(declared)


def fails_every_call(error: CallFailed) -> bool:
    """Whether the call did not run, for a cause that its arguments cannot change."""
    if error.may_have_run:
        return False
    status = error.result.status if error.result else None
    is_about_the_key = re.search("Signature|AccessKey|SecurityToken|RequiredHeader", error.code)
    return status is None or status in (401, 403, 404) or status >= 500 or bool(is_about_the_key)


def mask_error(error: AitoolError, mask: Mask) -> None:
    """Mask an error that may quote a function's output, as that of a failed start does."""
    message, help = mask(error.message), mask(error.help)
    if (message, help) != (error.message, error.help):
        error.message, error.help, error.args = message, help, (message,)
        error.__cause__ = error.__context__ = None


def _masked_header(name: str, value: str, mask: Mask) -> str:
    # The log is masked for every result, and the other two describe the body.
    return value if name in (LOG_HEADER, "content-type", "content-length") else mask(value)


def _masked_body(result: Result, secrets: Secrets) -> bytes:
    """Return the body without secrets. JSON stays valid, and a body with none stays the same."""
    charset = "utf-8" if result.text is None else response_charset(result.content_type)
    text = result.text or result.body.decode(errors="surrogateescape")
    try:
        value = read_json(text)
        hidden = secrets.mask_error(value)
        masked = text if hidden == value else write_json(hidden, ensure_ascii=True)
    except (ValueError, RecursionError):
        masked = secrets.mask(text)
    return result.body if masked == text else masked.encode(charset, "surrogateescape")


def platform_code(result: Result) -> str:
    """Return the error code of a response from Function Compute itself, else an empty string."""
    return "" if _has_run(result) else _field(result, "Code", "ErrorCode")


def _has_run(result: Result) -> bool:
    return "x-fc-invocation-duration" in result.headers


def _function_error(result: Result, subject: str, mask: Mask) -> FunctionError:
    kind = _field(result, "errorType")
    detail = ": ".join(filter(None, (kind, _field(result, "errorMessage")))) or result.text
    failure = FunctionError(f"{subject} failed{_quote(detail, mask)}")
    failure.error_type = mask(kind) or result.headers["x-fc-error-type"]
    body = result.json_or_text()
    failure.trace = mask(_trace(body.get("stackTrace"))) if isinstance(body, dict) else ""
    return failure


def _trace(frames: Any) -> str:
    """Format a stack trace, which is a string, a list of lines, or a list of lists."""
    if isinstance(frames, list):
        return "\n".join(map(_trace, frames))
    if isinstance(frames, str):
        return frames.rstrip()
    return "" if frames is None else json.dumps(frames, ensure_ascii=False)


def _platform_error(result: Result, subject: str, mask: Mask, auth_advice: str) -> PlatformError:
    code = _field(result, "Code", "code", "ErrorCode")
    detail = _field(result, "Message", "message", "ErrorMessage") or ("" if code else result.text)
    status = f"HTTP {result.status} {code}".rstrip()
    failure = PlatformError(
        f"Function Compute returned {status} for {subject}{_quote(detail, mask)}",
        help=_platform_advice(result, code, detail or "", auth_advice),
    )
    failure.code = code
    failure.may_have_run = not (code and 400 <= result.status < 500)
    return failure


def _platform_advice(result: Result, code: str, detail: str, auth_advice: str) -> str:
    if result.status == 429:
        return "the concurrency limit is reached: reduce --concurrency, or raise the limit"
    if result.status not in (400, 401, 403, 404, 409, 413):
        return _status_advice(result, auth_advice)
    if "MissingRequiredHeader" in code and "Date" in detail:
        return "this trigger requires a signature: add --sign, or remove --url"
    skew = _clock_skew(result)
    if re.search("Skew|TimeStamp", code, re.I) or (
        abs(skew) > _ALLOWED_SKEW and result.status != 404
    ):
        gap = f" by {abs(skew) / 60:.0f} minutes" if abs(skew) >= 60 else ""
        return f"this machine's clock is off{gap}, and a signature allows 15 minutes: correct it"
    advice = next((text for part, text in _ADVICE_BY_CODE.items() if part in code), "")
    is_about_the_caller = result.status in (401, 403) or code == "FunctionNotFound"
    return "; ".join(filter(None, (advice, auth_advice if is_about_the_caller else "")))


def _status_advice(result: Result, auth_advice: str, verb: str = "POST") -> str:
    if 300 <= result.status < 400:
        place = re.split("[?#]", result.headers.get("location", "another address"))[0]
        if result.status in (302, 303) and verb not in ("GET", "HEAD"):
            return f"it redirects to {place}; the call may have run, so check before you repeat it"
        return (
            f"it redirects to {place}, and redirects are never followed; pass that URL with --url"
        )
    if result.status in (401, 403):
        return auth_advice
    return _MAY_HAVE_RUN if result.status >= 500 else ""


def _clock_skew(result: Result) -> float:
    from email.utils import mktime_tz, parsedate_tz

    try:
        server_time = parsedate_tz(result.headers.get("date", ""))
        return time.time() - mktime_tz(server_time) if server_time else 0
    except (ValueError, OverflowError):
        return 0


def _field(result: Result, *names: str) -> str:
    """Return the first of `names` in an error body, which is JSON or XML."""
    body = result.json_or_text()
    for name in names:
        if isinstance(body, dict) and isinstance(body.get(name), str):
            return str(body[name])
        if isinstance(body, str) and (match := re.search(f"<{name}>([^<]*)<", body)):
            return _unescape(match[1])
    return ""


def _quote(text: str | None, mask: Mask) -> str:
    """Return the start of a server's message, on one line and without markup."""
    text = mask(text or "")[: 100 * _LONGEST_QUOTE]
    if text.lstrip().startswith("<"):
        text = mask(_unescape(re.sub(r"<[^<>]*>", " ", text)))
    line = clipped(" ".join(text.split()), _LONGEST_QUOTE)
    return f": {line}" if line else ""


def _unescape(markup: str) -> str:
    import html

    return html.unescape(markup)
