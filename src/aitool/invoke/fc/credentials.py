"""Alibaba Cloud keys, and the settings from which temporary keys can be obtained."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from aitool.documents.scalars import as_text
from aitool.invoke.errors import CredentialsError


@dataclass(frozen=True)
class Credentials:
    """A key that can sign requests."""

    source: str
    """Where it was found, for messages."""
    key_id: str = field(repr=False)
    secret: str = field(repr=False)
    token: str = field(default="", repr=False)
    account_id: str = ""
    region: str = ""
    expires: float = math.inf
    """In seconds since the epoch."""


CredentialsProvider = Callable[[], Credentials]


class OidcToken(NamedTuple):
    provider_arn: str
    path: str


@dataclass(frozen=True)
class CredentialsUri:
    """A server that returns temporary keys."""

    uri: str = field(repr=False)


@dataclass(frozen=True)
class Role:
    """A RAM role, and the identity that may assume it."""

    arn: str
    caller: "Credentials | OidcToken | CredentialsUri | Role"
    session_name: str = ""
    seconds: int = 0
    policy: str = ""
    external_id: str = field(default="", repr=False)
    sts_host: str = ""


class Account(NamedTuple):
    """The account that the user's settings name. Finding it needs no network."""

    source: str
    """Where it was found, for messages."""
    key: Credentials | Role | CredentialsUri | None
    """None for a profile in a mode that only `s` supports."""
    id: str = ""
    """Empty if the settings do not tell."""
    region: str = ""
    alias: str = ""
    """The name by which `s` finds the same key, if there is one."""


def checked_key(source: str, key_id: Any, secret: Any, token: Any = None) -> Credentials:
    """Build a key from its id, secret and token, which must be valid in a header."""
    texts = ["" if v is None else as_text(v).strip() for v in (key_id, secret, token)]
    found = Credentials(source, texts[0], texts[1], texts[2])
    if not (found.key_id and found.secret):
        message = f"the AccessKey ID or secret is missing from {source}"
        raise CredentialsError(message, help="set both")
    if not re.fullmatch(r"[!-~]+", found.key_id + found.secret + found.token):
        message = f"the key in {source} contains a space or an invalid character"
        raise CredentialsError(message, help="copy it again")
    return found


def unsupported_type(source: str, kind: str = "") -> CredentialsError:
    named = f"the credential type {kind}, which" if kind else "a credential type that"
    return CredentialsError(
        f"{source} uses {named} is not supported",
        help="use an AccessKey, an STS token, a RAM role, OIDC or a credentials URI",
        code="unsupported-credentials",
    )
