"""Reads the credential settings of Alibaba's SDKs and CLI: variables, profiles and the INI file.

The SDK's own chain is not used, because it probes the metadata service of ECS, and moves on to
another account when a source is broken.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from aitool import lazy
from aitool.documents import read, read_source
from aitool.documents.scalars import as_text
from aitool.files import shown
from aitool.invoke.errors import CredentialsError
from aitool.invoke.fc.credentials import (
    Account,
    Credentials,
    CredentialsUri,
    OidcToken,
    Role,
    checked_key,
    unsupported_type,
)
from aitool.project.environment import exact_value
from aitool.spelling import suggest

_Variables = Mapping[str, str]
_Key = Credentials | Role | CredentialsUri

KEY_VARIABLES = tuple(
    f"ALIBABA_CLOUD_{name}" for name in ("ACCESS_KEY_ID", "ACCESS_KEY_SECRET", "SECURITY_TOKEN")
)
_ROLE = "ALIBABA_CLOUD_ROLE_ARN"
_OIDC = ("ALIBABA_CLOUD_OIDC_PROVIDER_ARN", "ALIBABA_CLOUD_OIDC_TOKEN_FILE")
_URI = "ALIBABA_CLOUD_CREDENTIALS_URI"
_ROLE_ARN = lazy.regex(r"acs:ram::([0-9]{1,32}):role/[\w./-]+", re.ASCII)
_SHORTEST_SESSION = 900
_LONGEST_CHAIN = 10


class _KeySettings:
    """The settings of one source: the variables, a profile or a section."""

    def __init__(self, source: str, values: Mapping[str, object], variables: _Variables) -> None:
        self.source = source
        self._values = values
        self._variables = variables

    def __getitem__(self, name: str) -> str:
        if self._values is self._variables:
            return exact_value(self._variables, name).strip()
        return as_text(self._values.get(name) or "").strip()

    def required(self, name: str) -> str:
        if not self[name]:
            raise CredentialsError(f"{name} is missing from {self.source}", help="set it")
        return self[name]

    def key(self, token: str = "") -> Credentials:
        return checked_key(self.source, self["access_key_id"], self["access_key_secret"], token)

    def oidc_token(self, provider: str, path: str) -> OidcToken:
        return OidcToken(self.required(provider), os.path.abspath(self.required(path)))

    def role(self, name: str, caller: _Key | OidcToken) -> Role:
        if not _ROLE_ARN.fullmatch(self.required(name)):
            message = f"{name} in {self.source} is not the ARN of a role"
            raise CredentialsError(message, help="write acs:ram::ACCOUNT_ID:role/NAME")
        seconds = self["expired_seconds"] or "0"
        if not re.fullmatch("[0-9]{1,6}", seconds) or 0 < int(seconds) < _SHORTEST_SESSION:
            message = f"expired_seconds in {self.source} is invalid"
            raise CredentialsError(message, help=f"use a number from {_SHORTEST_SESSION} up")
        session_name = self["ram_session_name"] or self["role_session_name"]
        return Role(
            self[name],
            caller,
            session_name or exact_value(self._variables, "ALIBABA_CLOUD_ROLE_SESSION_NAME"),
            int(seconds),
            self["policy"],
            self["external_id"],
            sts_host(self._variables, self["sts_region"], self["enable_vpc"] == "true"),
        )

    def account(self, key: _Key) -> Account:
        if not isinstance(key, Role):
            return Account(self.source, key, region=self["region_id"])
        _, _, _, account_id, name = key.arn.split(":")
        source = f"{self.source}, as the role `{name.removeprefix('role/')}`"
        return Account(source, key, account_id, self["region_id"])


def sts_host(variables: _Variables, region: str = "", in_vpc: bool = False) -> str:
    """Return the host of STS. The region is checked, because a project's `.env` may set it."""
    region = region or exact_value(variables, "ALIBABA_CLOUD_STS_REGION")
    if not region:
        return "sts.aliyuncs.com"
    if not re.fullmatch(r"[a-z]{2,3}(-[a-z0-9]{1,20}){1,4}", region):
        message = "the region of STS is not a valid region id"
        raise CredentialsError(message, help="correct sts_region or ALIBABA_CLOUD_STS_REGION")
    in_vpc = in_vpc or _is_true(variables, "ALIBABA_CLOUD_VPC_ENDPOINT_ENABLED")
    return f"{'sts-vpc' if in_vpc else 'sts'}.{region}.aliyuncs.com"


def from_variables(variables: _Variables) -> Account | None:
    """Find a key, a key with a role to assume, or OIDC."""
    fields = _KeySettings("the ALIBABA_CLOUD_ACCESS_KEY_* variables", variables, variables)
    has_oidc = any(fields[name] for name in _OIDC)
    if any(fields[name] for name in KEY_VARIABLES[:2]):
        key = checked_key(fields.source, *(fields[name] for name in KEY_VARIABLES))
        # A temporary key is usually that of the role already; with OIDC the role is not the key's.
        assumes = fields[_ROLE] and not (key.token or has_oidc)
        return fields.account(fields.role(_ROLE, key) if assumes else key)
    if has_oidc:
        fields = _KeySettings("the ALIBABA_CLOUD_OIDC_* variables", variables, variables)
        _require_exported(fields, _OIDC[1])
        return fields.account(fields.role(_ROLE, fields.oidc_token(*_OIDC)))
    if fields[_ROLE]:
        raise CredentialsError(
            f"{_ROLE} names a role, but there is no key or OIDC token to assume it with",
            help=f"set {' and '.join(_OIDC)}, or {' and '.join(KEY_VARIABLES[:2])}; or unset it",
        )
    return None


def from_uri_variable(variables: _Variables) -> Account | None:
    fields = _KeySettings(f"the variable {_URI}", variables, variables)
    _require_exported(fields, _URI)
    return fields.account(CredentialsUri(fields[_URI])) if fields[_URI] else None


def _require_exported(fields: _KeySettings, name: str) -> None:
    """Refuse a `.env` that could send any of the user's files or variables to a server."""
    if fields[name] and name not in os.environ:
        raise CredentialsError(f"{name} cannot be set in .env", help="export it in the shell")


def from_cli(variables: _Variables, name: str | None, optional: bool = False) -> Account | None:
    """Find a profile of the aliyun CLI, by default the current one."""
    named = exact_value(variables, "ALIBABACLOUD_CONFIG")
    path = Path(named) if named else Path.home() / ".aliyun" / "config.json"
    if _is_true(variables, "ALIBABA_CLOUD_CLI_PROFILE_DISABLED"):
        return None
    if not os.path.isfile(path):
        if named and not optional:
            message = f"ALIBABACLOUD_CONFIG names {shown(path)}, which is not a file"
            raise CredentialsError(message, help="correct the variable, or unset it")
        return None
    config = read(path).root
    profiles = {
        (n := p["name"].text): _KeySettings(f"the aliyun CLI profile `{n}`", p.mapping, variables)
        for p in config["profiles"]
    }
    name = name or config["current"].text
    if name not in profiles:
        if optional or _ini_path(variables):
            return None
        message = f"{shown(path)} has no profile `{name}`"
        raise CredentialsError(message, help=suggest(name, profiles))
    return profiles[name].account(_profile_key(profiles[name], profiles))


def _profile_key(
    profile: _KeySettings, profiles: Mapping[str, _KeySettings], depth: int = 0
) -> _Key:
    match mode := profile["mode"] or "AK":
        case "AK":
            return profile.key()
        case "StsToken":
            return profile.key(profile["sts_token"])
        case "RamRoleArn":
            return profile.role("ram_role_arn", profile.key())
        case "OIDC":
            token = profile.oidc_token("oidc_provider_arn", "oidc_token_file")
            return profile.role("ram_role_arn", token)
        case "CredentialsURI":
            return CredentialsUri(profile.required("credentials_uri"))
        case "ChainableRamRoleArn":
            if (name := profile.required("source_profile")) not in profiles:
                message = f"the source_profile `{name}` of {profile.source} was not found"
                raise CredentialsError(message, help=suggest(name, profiles))
            if depth == _LONGEST_CHAIN:
                raise CredentialsError(
                    f"the source_profile of {profile.source} leads to a loop, "
                    f"or through more than {_LONGEST_CHAIN} roles",
                    help="end the chain with a profile that has its own credentials",
                )
            return profile.role("ram_role_arn", _profile_key(profiles[name], profiles, depth + 1))
    raise unsupported_type(profile.source, mode)


def from_ini_file(variables: _Variables) -> Account | None:
    if (path := _ini_path(variables)) is None:
        return None
    import configparser

    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_string(read_source(path).text)
    except configparser.Error:
        # The parser's message quotes the line, which may hold the secret.
        raise CredentialsError(
            f"{shown(path)} is not a valid INI file", help="correct it"
        ) from None
    name = exact_value(variables, "ALIBABA_CLOUD_PROFILE") or "default"
    if not parser.has_section(name):
        message = f"{shown(path)} has no section `{name}`"
        raise CredentialsError(message, help=suggest(name, parser.sections()))
    values = {key: value.partition("#")[0] for key, value in parser[name].items()}
    section = _KeySettings(f"the section `{name}` of {shown(path)}", values, variables)
    return section.account(_section_key(section))


def _section_key(section: _KeySettings) -> _Key:
    match kind := section["type"] or "access_key":
        case "access_key" | "sts":
            return section.key(section["security_token"])
        case "ram_role_arn":
            return section.role("role_arn", section.key(section["security_token"]))
        case "oidc_role_arn":
            token = section.oidc_token("oidc_provider_arn", "oidc_token_file_path")
            return section.role("role_arn", token)
        case "credentials_uri":
            return CredentialsUri(section.required("credentials_uri"))
    raise unsupported_type(section.source, kind)


def _ini_path(variables: _Variables) -> Path | None:
    if named := exact_value(variables, "ALIBABA_CLOUD_CREDENTIALS_FILE"):
        return Path(named)
    paths = (Path.home() / ".alibabacloud" / name for name in ("credentials.ini", "credentials"))
    return next((path for path in paths if path.is_file()), None)


def _is_true(variables: _Variables, name: str) -> bool:
    return exact_value(variables, name).lower() == "true"
