"""The secrets that OpenAPI's security schemes require.

A project's files name both the schemes and the server, so they must not also choose the secret.
Each secret's variable therefore names the only host that it may go to, and is read from the
process's own environment: a project's `.env` could copy any other variable into it.
"""

import os
import re
from base64 import b64encode
from collections.abc import Mapping
from typing import Any, NamedTuple

import httpx

from aitool import lazy
from aitool.invoke.errors import CredentialsError
from aitool.invoke.request.parts import RequestParts
from aitool.invoke.request.styles import escape
from aitool.model import HttpBinding
from aitool.secrets import Secrets

TOKEN_VARIABLE = "AITOOL_TOKEN"
"""Sent to a host that the caller or Function Compute names, never to one that a project names."""

_HOST = lazy.regex(r"[a-z0-9]+(?:(?:\.|-+)[a-z0-9]+)*")


class AuthField(NamedTuple):
    """A secret, and where in a request it goes."""

    location: str
    name: str
    value: str

    def add_to(self, parts: RequestParts) -> None:
        if self.location == "query":
            name = escape(self.name)
            parts.query = [pair for pair in parts.query if pair[0] != name]
            parts.query.append((name, escape(self.value)))
        elif self.location == "cookie":
            parts.add_cookie(f"{self.name}={self.value}")
        else:
            parts.headers[self.name.lower()] = self.value


def read_secret(variable: str, secrets: Secrets) -> str:
    """Read a secret from the environment. Return an empty string if it is not set."""
    value = os.environ.get(variable, "").strip()
    if not value.isprintable():
        message = f"{variable} contains a line break or another unprintable character"
        raise CredentialsError(message, help="set it to only the secret")
    secrets.add_keys(value)
    if ":" in value:  # An error may quote the password of `user:password` alone.
        secrets.add_private({value: True, value.partition(":")[2]: False})
    return value


def bearer(token: str) -> AuthField:
    return AuthField("header", "authorization", f"Bearer {token.removeprefix('Bearer ')}")


def basic(user_and_password: str) -> AuthField:
    encoded = b64encode(user_and_password.encode()).decode()
    return AuthField("header", "authorization", f"Basic {encoded}")


def scheme_auth(
    binding: HttpBinding, server: httpx.URL, secrets: Secrets
) -> tuple[list[AuthField], str]:
    """Return the first security alternative whose secrets are all set, and advice for a 401."""
    wanted = []
    for alternative in filter(None, binding.security):
        variables = [variable_for(name, server) for name in alternative]
        values = [read_secret(variable, secrets) for variable in variables]
        if all(values):
            auth_fields = list(map(_auth_field, alternative.values(), values))
            secrets.add_keys(*(auth.value.rpartition(" ")[2] for auth in auth_fields))
            return auth_fields, f"check {' and '.join(variables)}"
        hints = (" (as user:password)" if _is_basic(s) else "" for s in alternative.values())
        wanted.append(" and ".join(v + hint for v, hint in zip(variables, hints, strict=True)))
    return [], f"set {', or '.join(wanted)} in the environment" if wanted else ""


def variable_for(scheme: str, server: httpx.URL) -> str:
    """Name the variable of a secret. A dot is `_` and a hyphen `__`, so no two hosts share one."""
    host = "localhost" if server.host == "::1" else server.raw_host.decode()
    if not _HOST.fullmatch(host):
        raise CredentialsError(
            f"the host {host} cannot be part of a secret's variable name",
            help="use a host name with only letters, digits, dots and hyphens",
        )
    label = re.sub("[^A-Za-z0-9]", "", scheme) or scheme.encode().hex()
    return f"AITOOL_SECRET_{label}_{host.replace('-', '__').replace('.', '_')}".upper()


def _auth_field(scheme: Mapping[str, Any], secret: str) -> AuthField:
    if scheme.get("type") == "apiKey":
        return AuthField(str(scheme.get("in")), str(scheme.get("name")), secret)
    if _is_basic(scheme):
        return basic(secret)
    kind = str(scheme.get("scheme") or "bearer")
    # OAuth 2 and OpenID Connect take a token that the user already has.
    if kind.lower() == "bearer":
        return bearer(secret)
    return AuthField("header", "authorization", f"{kind} {secret}")


def _is_basic(scheme: Mapping[str, Any]) -> bool:
    return str(scheme.get("scheme", scheme.get("type"))).lower() == "basic"
