"""Decides which account to use, as `s` does, without using the network."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from aitool.documents import read
from aitool.documents.scalars import as_text
from aitool.errors import AitoolError
from aitool.invoke.errors import CredentialsError
from aitool.invoke.fc import sdk_settings
from aitool.invoke.fc.credentials import Account, checked_key
from aitool.project.environment import exact_value, ignored_account_file, is_ci, s_home
from aitool.spelling import suggest

_Variables = Mapping[str, str]

S_VARIABLES = ("AccountID", "AccessKeyID", "AccessKeySecret")
S_VARIABLES_ALIAS = "$system_environment_access"
"""What `s` calls the key in those variables."""
CI_ALIAS_VARIABLE = "serverless_devs_access_cicd_alias_name"
ALIAS_SUFFIX = "_serverless_devs_key"
_ALIYUN_CLI_ALIAS = "${aliyun-cli}"


def find_account(
    variables: _Variables, *, chosen: str | None, written: str | None, has_project: bool = True
) -> Account:
    """Find the account to use. `chosen` is the caller's alias, and `written` the project's.

    With a project, this is the account that `s deploy` would use. Without one, variables
    that were set for the SDKs come first.
    """
    found = (
        (None if has_project or chosen else sdk_settings.from_variables(variables))
        or (_chosen(variables, chosen) if chosen else _preferred_by_s(variables, written))
        or sdk_settings.from_variables(variables)
        or sdk_settings.from_cli(variables, exact_value(variables, "ALIBABA_CLOUD_PROFILE"))
        or sdk_settings.from_ini_file(variables)
        or sdk_settings.from_uri_variable(variables)
    )
    if found is None:
        key_id, secret, _ = sdk_settings.KEY_VARIABLES
        help = f"run `s config add`, or set {key_id} and {secret}"
        if path := ignored_account_file(variables):
            help += f" (they are not read from {path}, which is not part of a project)"
        message = "no Alibaba Cloud credentials were found"
        raise CredentialsError(message, help=help, code="no-credentials")
    return found._replace(id=found.id or exact_value(variables, "ALIBABA_CLOUD_ACCOUNT_ID"))


def known_account_id(alias: str) -> str | None:
    """Return the id of an alias's account, to choose a recorded deployment with.

    An error is left for the moment when a call needs the key.
    """
    with suppress(AitoolError):
        return find_account(os.environ, chosen=alias, written=None).id
    return None


def _preferred_by_s(variables: _Variables, written: str | None) -> Account | None:
    if found := _s_variables(variables):
        _check_written(variables, written, found)
        return found
    if name := _ci_alias(variables):
        return _required_alias(variables, name)
    aliases = _aliases(variables)
    marked = (n for n, entry in aliases.items() if _decrypted(entry.get("__default")) == "true")
    name = written or next(marked, "default")
    if name in ("default", _ALIYUN_CLI_ALIAS):
        return _alias(variables, name)
    # If `s` is not set up at all, as on a server, a missing alias of the project is ignored.
    return _required_alias(variables, name) if aliases else _named(variables, name)


def _check_written(variables: _Variables, name: str | None, rival: Account) -> None:
    """Refuse variables of one account if the project names an alias that is in another."""
    meant = None
    with suppress(AitoolError):  # The variables may stand in for an alias that is broken.
        meant = _named(variables, name) if name and name != "default" else None
    if meant and meant.id and meant.id != rival.id:
        theirs = _with_id(rival.source, rival)
        raise CredentialsError(
            f"the project's `access: {name}` contradicts {theirs}, which `s` would use instead",
            help=f"to use {_with_id(f'`{name}`', meant)}, unset {', '.join(S_VARIABLES)}, also "
            f"in .env; to use {theirs}, pass --access with an alias of that account",
            code="conflicting-credentials",
        )


def _chosen(variables: _Variables, name: str) -> Account:
    """Find the caller's alias, unless `s` would prefer variables that name another account."""
    if rival := _s_variables(variables):
        names = ", ".join(S_VARIABLES)
    elif (ci_alias := _ci_alias(variables)) not in ("", name):
        names = CI_ALIAS_VARIABLE
        rival = _alias(variables, ci_alias) or Account(f"the alias `{ci_alias}` of `s`", None)
    else:
        return _required_alias(variables, name)
    found = _named(variables, name)
    if found and found.id and found.id == rival.id:
        return found
    theirs = _with_id(rival.source, rival)
    raise CredentialsError(
        f"--access {name} contradicts {theirs}, which `s` would use instead",
        help=f"to use {_with_id(f'`{name}`', found)}, unset {names}; "
        f"to use {theirs}, remove --access",
        code="conflicting-credentials",
    )


def _with_id(words: str, account: Account | None) -> str:
    return f"{words} (account {account.id})" if account and account.id.isdigit() else words


def _s_variables(variables: _Variables) -> Account | None:
    defined = [name for name in S_VARIABLES if name in variables]
    # `s` ignores an id alone, or a key alone. The project may have them for its own code.
    if len(defined) < 2 or "AccountID" not in defined:
        return None
    values = account_id, key_id, secret = [exact_value(variables, name) for name in S_VARIABLES]
    if not any(values):
        return None
    if not all(values):
        empty = S_VARIABLES[values.index("")]
        raise CredentialsError(
            f"{empty} is empty or not set, but other credential variables of `s` are set",
            help=f"set all of {', '.join(S_VARIABLES)}, or none; in CI, check the secrets",
        )
    source = "the AccessKeyID variables of `s`"
    key = checked_key(source, key_id, secret)
    return Account(source, key, account_id.strip(), alias=S_VARIABLES_ALIAS)


def _ci_alias(variables: _Variables) -> str:
    return exact_value(variables, CI_ALIAS_VARIABLE) if is_ci(variables) else ""


def _required_alias(variables: _Variables, name: str) -> Account:
    if found := _named(variables, name):
        return found
    aliases = _aliases(variables)
    help = suggest(name, aliases) if aliases else "add it with `s config add`, or use another"
    raise CredentialsError(f"`s` has no credential alias `{name}`", help=help)


def _named(variables: _Variables, name: str) -> Account | None:
    return _alias(variables, name) or sdk_settings.from_cli(variables, name, optional=True)


def _alias(variables: _Variables, name: str) -> Account | None:
    if name == _ALIYUN_CLI_ALIAS:
        try:
            return sdk_settings.from_cli(variables, None)
        except CredentialsError as error:
            if error.code != "unsupported-credentials":
                raise
            return Account("the aliyun CLI's current profile", None, alias=name)
    # Windows lists the names of variables in upper case, so this one is looked up directly.
    if name.endswith(ALIAS_SUFFIX) and name in variables:
        entry = _json_alias(exact_value(variables, name))
    elif (stored := _aliases(variables).get(name)) is not None:
        entry = stored
    else:
        return None
    source = f"the alias `{name}` of `s`"
    fields = ("AccessKeyID", "AccessKeySecret", "SecurityToken")
    key = checked_key(source, *(_decrypted(entry.get(field)) for field in fields))
    account_id = as_text(_decrypted(entry.get("AccountID")) or "").strip()
    return Account(source, key, account_id, alias=name if account_id else "")


def _aliases(variables: _Variables) -> dict[str, Mapping[str, Any]]:
    folder = s_home(variables)
    paths = [path for name in ("access.yaml", "access.yml") if (path := folder / name).is_file()]
    aliases: dict[str, Mapping[str, Any]] = {
        name: entry.mapping for path in paths[:1] for name, entry in read(path).root.items()
    }
    return aliases | {n: _json_alias(variables[n]) for n in variables if n.endswith(ALIAS_SUFFIX)}


def _json_alias(text: str) -> Mapping[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        return {}  # It is reported as incomplete if it is the one in use.


def _decrypted(value: Any) -> Any:
    """Decrypt a value that `s` stored in OpenSSL's salted format, with a public passphrase."""
    if not (isinstance(value, str) and value.startswith("U2FsdGVkX1")):
        return value
    from base64 import b64decode
    from hashlib import md5

    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
    from cryptography.hazmat.primitives.padding import PKCS7

    try:
        raw = b64decode(value)
        material = block = b""
        while len(material) < 48:
            block = md5(block + b"SecretKey123" + raw[8:16], usedforsecurity=False).digest()
            material += block
        cipher = Cipher(algorithms.AES(material[:32]), modes.CBC(material[32:])).decryptor()
        unpadder = PKCS7(128).unpadder()
        padded = cipher.update(raw[16:]) + cipher.finalize()
        return (unpadder.update(padded) + unpadder.finalize()).decode("utf-8")
    except ValueError:
        return value
