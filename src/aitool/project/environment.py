"""The environment as `s` sees it: variables, `.env` files and its stored settings."""

import os
import re
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from aitool import lazy
from aitool.documents import DocumentError, Source, read, read_source
from aitool.errors import ProjectError
from aitool.files import shown

_QUOTES = "'`\""
_QUOTED = "|".join(rf"{q}(?:\\{q}|[^{q}])*{q}" for q in _QUOTES)
_ENTRY = lazy.regex(
    r"^[ \t]*(?:export[ \t]+)?(?P<name>[\w.-]+)(?:[ \t]*=|:[ \t])[ \t]*"
    rf"(?P<value>{_QUOTED}|[^#\n]*)[ \t]*(?P<comment>#.*)?$",
    re.MULTILINE | re.ASCII,
)
_VARIABLE = lazy.regex(r"(?<!\\)\$\{?(\w+)(?::-([^}\\$]*))?\}?", re.ASCII)
_LAST_DOLLAR = lazy.regex(r".*(?<!\\)(?=\$)", re.DOTALL)
_MEANT_REFERENCE = lazy.regex(
    r"\\\$|\$\{(?P<braced>[A-Za-z_]\w*)(?::-(?P<default>(?:[^}\\$]|\$\w++|\$\{\w+\})*+))?\}"
    r"|\$(?P<bare>[A-Za-z]\w*|_\w+)",
    re.ASCII,
)
_MAX_EXPANSIONS = 100
_MAX_LENGTH = 1 << 20
_CI_NAMES = lazy.regex(
    r"(CLOUDSHELL|PIPELINE|GITHUB|GITLAB|JENKINS).*|SERVERLESS_CD|SERVERLESS_DEVS_CICD"
)
_ACCOUNT_NAMES = (
    r"AccountID|AccessKey(ID|Secret)|SecurityToken|.*serverless_devs.*"
    r"|(ALIBABA_?CLOUD|ALICLOUD)_.*"
)
# These choose the account, or the servers, files and code that `s` trusts with it.
_STEERING_NAMES = (
    rf"{_ACCOUNT_NAMES}|FC_.*ENDPOINT|FC_REGION|FC_ACCOUNT_ID|BUILD_IMAGE_ENV"
    r"|HOME|USERPROFILE|(HTTPS?|ALL|NO)_PROXY|NODE_(OPTIONS|PATH|EXTRA_CA_CERTS|TLS_.*)"
)


class Variables(Mapping[str, str]):
    """The process's variables over those of `.env` files.

    `get` marks a variable as used by the project. Indexing and copying do not.
    """

    def __init__(self) -> None:
        self._values = ChainMap(os.environ)
        self.problems: dict[str, DocumentError] = {}
        self.used: dict[str, None] = {}
        self.foreign: dict[str, Path] = {}
        """The variables that come from a `.env` outside the project."""
        self.ignored: dict[str, Path] = {}
        """Those that such a file was not allowed to set."""

    def __getitem__(self, name: str) -> str:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def get(self, name: str, default: Any = None) -> Any:
        self.used[name] = None
        return self._values.get(name, default)

    def add(self, values: dict[str, str], problems: Mapping[str, DocumentError]) -> None:
        """Add variables that are not set yet."""
        self.problems |= {n: p for n, p in problems.items() if n in values and n not in self}
        self._values.maps.append(values)

    @property
    def added(self) -> list[str]:
        """The names that `.env` files set."""
        return list(ChainMap(*self._values.maps[1:]))

    def add_files(self, folders: Iterable[Path]) -> None:
        for path in dict.fromkeys(folder / ".env" for folder in folders):
            if os.path.isfile(path):
                self.add(*_read_dotenv(read_source(path), self._values, self.problems))


def environment(folders: Iterable[Path]) -> Variables:
    """Combine the process's variables and each folder's `.env`. The first definition wins.

    The first folder is the current one, and the others are the project's. If it is outside
    them, its `.env` has no part in the variables that choose the account or the endpoint.
    """
    current, *own = folders
    variables, path = Variables(), current / ".env"
    if not os.path.isfile(path) or any(_is_within(current, folder) for folder in own):
        variables.add_files([current, *own])
        return variables
    trusted = Variables()
    trusted.add_files(own)
    variables.add({name: trusted[name] for name in trusted if _steers(name)}, trusted.problems)
    values, problems = _read_dotenv(read_source(path), dict(variables), variables.problems)
    variables.ignored = {name: path for name in values if _steers(name)}
    allowed = {name: value for name, value in values.items() if not _steers(name)}
    variables.foreign = {name: path for name in allowed if name not in variables}
    variables.add(allowed, problems)
    variables.add_files(own)
    return variables


def _is_within(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _steers(name: str) -> bool:
    return bool(re.fullmatch(_STEERING_NAMES, name, re.IGNORECASE))


def dotenv_names(variables: Mapping[str, str]) -> list[str]:
    """List the variables of the project's `.env` files, except those meant for `s` or aitool."""
    if not isinstance(variables, Variables):
        return []
    own = (name for name in variables.added if name not in variables.foreign)
    return [name for name in own if not (_steers(name) or name.startswith("AITOOL_"))]


def value_problems(variables: Mapping[str, str]) -> list[DocumentError]:
    """List the `.env` values that the project has used and that would not arrive exactly."""
    if not isinstance(variables, Variables):
        return []
    found = (variables.problems.get(name) for name in list(variables.used))
    return list(dict.fromkeys(filter(None, found)))


def check_values(variables: Mapping[str, str]) -> None:
    """Raise the first of `value_problems`."""
    for problem in value_problems(variables):
        raise problem


def exact_value(variables: Mapping[str, str], name: str) -> str:
    """Return a variable, or empty text if it is not set. Raises if `.env` has damaged it."""
    if isinstance(variables, Variables) and name in variables.problems:
        raise variables.problems[name]
    return variables.get(name, "")


def check_own(variables: Mapping[str, str], alias: str) -> None:
    """Refuse a credential alias that s.yaml has read from a `.env` outside the project."""
    if not isinstance(variables, Variables):
        return
    for name, path in variables.foreign.items():
        if name in variables.used and variables[name] and variables[name] in alias:
            raise ProjectError(
                f"{name} in {shown(path)} would choose the account, "
                "but that file is not part of the project",
                help=f"export {name}, or set it in the project's .env and run the command there",
            )


def ignored_account_file(variables: Mapping[str, str]) -> str:
    """Name the `.env` outside the project whose credentials were ignored, if there is one."""
    ignored = variables.ignored if isinstance(variables, Variables) else {}
    found = (p for name, p in ignored.items() if re.fullmatch(_ACCOUNT_NAMES, name, re.IGNORECASE))
    return next(map(shown, found), "")


def is_ci(variables: Mapping[str, str]) -> bool:
    """Whether `s` would take this for CI. It does not look at the variable `CI`."""
    foreign = variables.foreign if isinstance(variables, Variables) else {}
    names = (name for name in variables if name not in foreign)
    is_app_center = variables.get("BUILD_IMAGE_ENV") == "fc-backend"
    return is_app_center or any(map(_CI_NAMES.fullmatch, names))


def _read_dotenv(
    source: Source, already_set: Mapping[str, str], known: Mapping[str, DocumentError]
) -> tuple[dict[str, str], dict[str, DocumentError]]:
    """Return a `.env` file's values, and a problem for each that is not what its line means.

    `known` has the problems of the variables that are already set.
    `$NAME` and `${NAME:-default}` are expanded, even in quotes; `\\$` is a dollar sign.
    """
    source = Source(source.path, re.sub(r"\r\n?", "\n", source.text))
    entries = {entry["name"]: entry for entry in _ENTRY.finditer(source.text)}
    values = {name: _unquoted(entry["value"].strip()) for name, entry in entries.items()}
    problems: dict[str, DocumentError] = {}
    for name, value in values.items():
        for _ in range(_MAX_EXPANSIONS):
            dollar = _LAST_DOLLAR.match(value)
            if not (used := dollar and _VARIABLE.match(value, dollar.end())):
                break
            found = already_set.get(used[1], values.get(used[1])) or used[2] or ""
            value = (value[: used.start()] + found + value[used.end() :])[: _MAX_LENGTH + 1]
        if len(value) > _MAX_LENGTH:
            cause = f"{name} is too large when expanded"
            raise DocumentError("over-limit", source.place(), cause, "write a dollar sign as \\$")
        if used:
            cause = f"{name} refers to itself, or has more than {_MAX_EXPANSIONS} references"
            help = "write the value in place of the reference, and a dollar sign as \\$"
            place = source.place(entries[name].start())
            problems[name], value = DocumentError("inexact-value", place, cause, help), ""
        values[name] = value.replace("\\$", "$")
    visible = ChainMap(cast("dict[str, str]", already_set), values)
    problems = {name: problem for name, problem in problems.items() if name not in already_set}
    users: dict[str, list[str]] = {}
    for name, entry in entries.items():
        if name in already_set or name in problems:
            continue
        references: list[str] = []
        if fault := _fault(entry, values[name], visible, references):
            problems[name] = DocumentError("inexact-value", source.place(entry.start()), *fault)
        for other in references:
            users.setdefault(other, []).append(name)
    # A value that is built from a damaged one is damaged too.
    damaged = [*known.items(), *problems.items()]
    for name, problem in damaged:
        for user in users.pop(name, ()):
            damaged.append((user, problems.setdefault(user, problem)))
    return values, problems


def _quote_of(value: str) -> str:
    return value[0] if len(value) > 1 and value[0] in _QUOTES and value[0] == value[-1] else ""


def _unquoted(value: str) -> str:
    inner = value[1:-1] if _quote_of(value) else value
    return inner.replace("\\n", "\n").replace("\\r", "\r") if value[:1] == '"' else inner


def _fault(
    entry: re.Match[str], value: str, visible: Mapping[str, str], references: list[str]
) -> tuple[str, str] | None:
    """Return why `value` is not what the line seems to mean, and what to write instead."""
    name, written, comment = entry["name"], entry["value"].strip(), entry["comment"] or ""
    quote = _quote_of(written)
    is_attached = comment and not entry.string[entry.start("comment") - 1].isspace()
    whole = entry.string[entry.start("value") : entry.end()].strip()
    if is_attached or (comment and not quote and _quote_of(whole)):
        help = f"{_spelling(name, _unquoted(whole))}; or put a space before a comment"
        return f"`s` cuts the value of {name} at its `#`", help
    text = _unquoted(written)
    if quote and "\\" + quote in text:
        help = _spelling(name, text.replace("\\" + quote, quote))
        cause = f"`s` keeps the backslash before a quote in the value of {name}"
        return cause, f"remove that backslash, and {help}"
    if "\\\\$" in text:
        cause = f"the backslashes before a `$` in the value of {name} are ambiguous"
        return cause, f"keep one, for a dollar sign; or {_spelling(name, text)}"
    if _meant(text, quote == "'", visible, references) == value:
        return None
    if any("$" in visible.get(other, "") for other in references):
        cause = f"{name} refers to a value with a `$`, which `s` expands again"
        return cause, "write that value in place of the reference, with \\$ for each $"
    spelling = _spelling(name, text.replace("\\$", "$"))
    cause = f"`s` takes a `$` in the value of {name} for the start of a reference"
    return cause, f"{spelling}; write a deliberate reference as ${{OTHER}}"


def _meant(text: str, is_literal: bool, visible: Mapping[str, str], references: list[str]) -> str:
    """Expand only the references that are clearly deliberate, and add their names to the list."""

    def expand(match: re.Match[str]) -> str:
        name = match["braced"] or match["bare"]
        if not name:
            return "$"
        if match["bare"] and (name not in visible or (is_literal and match[0] != text)):
            return match[0]
        if len(references) > _MAX_EXPANSIONS:
            return ""
        references.append(name)
        return visible.get(name) or _meant(match["default"] or "", False, visible, references)

    return _MEANT_REFERENCE.sub(expand, text)


def _spelling(name: str, value: str) -> str:
    """Say how to write a value so that it arrives exactly, without showing it."""
    quotes = _QUOTES.replace('"', "") if re.search(r"\\[nr]", value) else _QUOTES
    quote = next((q for q in quotes if q not in value), "")
    export = f"remove the line and export {name} in the shell"
    if not quote or value.endswith("\\") or "\\$" in value:
        return export
    write = f"write {name}={quote}...{quote}"
    # `s` expands the file once for each time that it loads it, so no spelling of `$` suits it.
    return f"{write} with \\$ for each $ (to run `s` yourself, {export})" if "$" in value else write


def s_home(variables: Mapping[str, str]) -> Path:
    """Return the folder where `s` keeps its credentials, settings and logs."""
    home = exact_value(variables, "serverless_devs_config_home") or str(Path.home())
    if os.path.isfile(settings := Path(home, ".s/config/s.json")):
        with suppress(DocumentError):
            workspace = read(settings).root["workspace"].text
            return Path(workspace.replace("~", home, 1)) if workspace else Path(home, ".s")
    system = next(filter(_CI_NAMES.fullmatch, variables), "")
    return Path(home, ".cache/.s" if system.startswith("PIPELINE") else ".s")  # Alibaba Cloud Flow.


def sdk_account(variables: Mapping[str, str]) -> str | None:
    """Return the account that the SDK's variables name, unless an alias of `s` may come first."""
    if any(os.path.isfile(s_home(variables) / name) for name in ("access.yaml", "access.yml")):
        return None
    role = re.match(r"acs:ram::(\d+):", variables.get("ALIBABA_CLOUD_ROLE_ARN", ""))
    return role[1] if role else variables.get("ALIBABA_CLOUD_ACCOUNT_ID")


def default_environment(project_name: str, variables: Mapping[str, str]) -> str | None:
    """Return the environment that `s env default` stored for a project."""
    path = s_home(variables) / "cache/default-env.json"
    stored = read(path).root if os.path.isfile(path) else ()
    return next((e["default"].text for e in stored if e["project"].text == project_name), None)
