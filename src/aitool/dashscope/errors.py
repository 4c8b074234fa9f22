"""The client's errors, and how the service's error responses map to them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from aitool.errors import AitoolError, CallError

if TYPE_CHECKING:
    from aitool.dashscope.embeddings import PartialEmbeddings
    from aitool.dashscope.messages import Message


class SettingsError(AitoolError):
    """The key, region, workspace or URL is missing or malformed. Nothing was sent."""


class DashScopeError(CallError):
    """A request failed. `code`, `status` and `request_id` are empty if they are unknown."""

    partial: "PartialEmbeddings | None" = None
    """From `embed`: the vectors that had arrived."""

    def __init__(
        self, reason: str, *, code: str = "", status: int = 0, request_id: str = "", help: str = ""
    ) -> None:
        marks = (code, status and f"HTTP {status}", request_id and f"request {request_id}")
        details = ", ".join(mark for mark in marks if mark)
        super().__init__(f"{reason} [{details}]" if details else reason, help=help, code=code)
        self.reason = reason
        self.status = status
        self.request_id = request_id


class InvalidRequestError(DashScopeError):
    """The service rejected a parameter, a message or the model's name."""


class AuthenticationError(DashScopeError):
    """The key is invalid, or belongs to another region."""


class AccessDeniedError(DashScopeError):
    """The account may not use this model, or not in this way."""


class QuotaError(DashScopeError):
    """A bill is unpaid or the free quota is used up. Waiting does not help."""


class RateLimitError(DashScopeError):
    """The rate limit for requests or tokens was exceeded."""


class ModerationError(DashScopeError):
    """The input or the output did not pass content moderation."""


class ServerError(DashScopeError):
    """The service failed."""


class NetworkError(DashScopeError):
    """The connection failed or timed out."""

    never_sent = False


class ReplyError(DashScopeError):
    """The response is malformed, incomplete or over a limit."""


class StreamError(ReplyError):
    """A stream ended before the model had finished."""


class RoundLimitError(DashScopeError):
    """The model kept calling functions. `messages` is the conversation so far."""

    messages: "tuple[Message, ...]" = ()


class TaskError(DashScopeError):
    """A task failed, was cancelled or is unknown."""

    task_id = ""


class TaskTimeoutError(TaskError):
    """Waiting for a task timed out. The task is still running."""


_UNPAID = ("arrearage", "overdue", "notpurchased", "freetieronly")
_MODEL_HELP = "check the model's name; it may be retired, or not offered in this region"


def reported_error(
    body: Any, status: int, request_id: str = "", *, is_dashscope: bool = True
) -> DashScopeError | None:
    """Return the error that a response or a stream event reports, if any."""
    fields = body if isinstance(body, dict) else {}
    inner = fields.get("error")
    if 200 <= status < 300 and not (inner or fields.get("code")):
        return None
    request_id = str(fields.get("request_id") or request_id)
    if isinstance(inner, Mapping):
        fields = dict(inner)
    code = str(fields.get("code") or "")
    detail = fields.get("message") or inner or fields.get("detail") or body or "no reason was given"
    reason = " ".join(str(detail)[:1000].split())
    kind, help = _kind(status, code.lower().replace("_", ""), reason.lower())
    if code == "insufficient_quota" and not is_dashscope:
        # For DashScope this is the limit on tokens a minute. Elsewhere the credit is used up.
        kind, help = QuotaError, "check the account's balance and quota"
    return kind(reason, code=code, status=status, request_id=request_id, help=help)


def _kind(status: int, code: str, reason: str) -> tuple[type[DashScopeError], str]:
    if "datainspection" in code:
        return ModerationError, "reword the request"
    if any(word in code for word in _UNPAID) or "free allocated quota" in reason:
        return QuotaError, "check the account's balance and quota in the Model Studio console"
    if status == 401 or code == "invalidapikey":
        return AuthenticationError, "check the API key"
    if status == 403 or "accessdenied" in code:
        return AccessDeniedError, "check that the account and the workspace may use this model"
    if status == 429 or code.startswith(("throttling", "limit", "insufficientquota")):
        return RateLimitError, "wait a minute, then try again"
    if code == "modelnotfound" or "model not exist" in reason:
        return InvalidRequestError, _MODEL_HELP
    if reason.startswith("url error"):
        return InvalidRequestError, "check that the model supports this kind of input and request"
    if 300 <= status < 400 or (status in (404, 405) and not code):
        return InvalidRequestError, "check the base URL, with its /api/v1 or /v1, and the protocol"
    if 400 <= status < 500 or code.startswith("invalid"):
        return InvalidRequestError, "correct the request"
    return ServerError, "try again later"


MALFORMED = (LookupError, TypeError, AttributeError, ValueError, RecursionError)
"""What parsing a malformed response raises."""


@contextmanager
def reading_reply(request_id: str = "") -> Iterator[None]:
    """Turn the errors from parsing a malformed response into a `ReplyError`."""
    try:
        yield
    except MALFORMED as error:
        raise malformed_reply(error, request_id) from error


def malformed_reply(error: Exception, request_id: str) -> ReplyError:
    return ReplyError(
        f"the response has an unexpected format ({type(error).__name__}: {error!s:.200})",
        request_id=request_id,
        help="check the base URL and the protocol",
    )
