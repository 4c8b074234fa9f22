"""Whether a method only reads, judged by its HTTP verb and by the words that name it.

A doubtful method counts as one that writes: it is then left out or asked about, which is harmless.
"""

import re
from itertools import pairwise

from aitool import lazy
from aitool.model import HttpBinding, Method
from aitool.names import words_of

_VERBS = """
    activate add approve assign cancel clear create deactivate del delete destroy disable edit
    enable erase execute generate insert install invite invoke kill login logoff logout modify
    publish purge reboot refresh register reject remove rename reset restart restore revoke rm
    save send shutdown signin signout signup submit subscribe terminate truncate unassign unban
    unbind unblock unfollow uninstall unlink unlock unpublish unregister unstar unsubscribe
    update upsert wipe withdraw
"""
_VERBS_OR_NOUNS = """
    accept ack apply archive authorize ban bind block buy callback cancellation change charge
    checkout clean cleanup clone close confirm consume copy decrement deploy dequeue do drop
    enqueue exec flush follow fork grant import incr increment init join leave like lock mark
    merge migrate move notify off on open pause pay pop post purchase push put rebuild recharge
    redeem refund reindex reload renew resend resume retry revert rollback rotate run set share
    star start stop switch sync toggle transfer trigger turn upgrade upload verify vote write
"""
_ALWAYS, _AT_AN_END = frozenset(_VERBS.split()), frozenset(_VERBS_OR_NOUNS.split())
_READING = frozenset(("get", "list", "find", "search", "query", "read", "describe", "count"))
_JOINED = lazy.regex(
    "(?:cancel|create|delete|disable|enable|insert|modify|remove|reset|save|send|submit|update)"
    "(?!(?:s|l?e?d|ted|e?rs?|l?ing|lations?)$)"
)
"""A verb that is joined to its object, as in `sendsms`. `sender` and `updates` are nouns."""
_CHINESE = lazy.regex(
    "删除|移除|清空|清除|新增|添加|创建|修改|更新|编辑|保存|发送|提交|取消|登录|退出|注销|重置"
)
_COMMAND_ARGUMENTS = ("action", "act", "op", "operation", "cmd", "command", "method", "_method")


def only_reads(method: Method) -> bool:
    """Whether it is a GET or a HEAD whose name, route and commands have no verb that writes."""
    binding = method.binding
    if not (isinstance(binding, HttpBinding) and binding.verb in ("GET", "HEAD")):
        return False
    route = re.sub(r"\{[^}]*\}|\.(?:do|action|php|aspx?|jsp|json|html?)\b", "", binding.path)
    segments = [segment for segment in route.split("/") if words_of(segment)] or [""]
    if _has_verb(route) or _is_command(method.name) or _is_command(segments[-1]):
        return False
    # In an RPC API, such as `GET /?Action=DeleteInstance`, an argument says what happens.
    for argument in method.arguments:
        if argument.name.lower() in _COMMAND_ARGUMENTS:
            choices = method.shape.field(argument.name).choices
            if not choices or any(_is_command(str(choice)) for choice in choices):
                return False
    return True


def _is_command(name: str) -> bool:
    """Whether a name has a verb that writes. `startJob` has one, and `getWorkflowRun` has not."""
    words = words_of(name)
    ends = words[:1] + (words[-1:] if _READING.isdisjoint(words) else [])
    return _has_verb(name) or not _AT_AN_END.isdisjoint(ends)


def _has_verb(text: str) -> bool:
    words = words_of(text)
    pairs = map("".join, pairwise(words))  # As in `log-out`.
    is_listed = not _ALWAYS.isdisjoint((*words, *pairs))
    return is_listed or any(map(_JOINED.match, words)) or bool(_CHINESE.search(text))
