"""The record of a project's deployments, and the choice of the one that a command means."""

import json
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from aitool.documents import Node, read
from aitool.errors import ProjectError
from aitool.files import shown, write_atomic
from aitool.project.discovery import DEPLOYMENT_NAMES

WORK_FOLDER = ".aitool"
"""The folder in a project's root for the files that aitool generates."""
FORMAT = 2
GATEWAY_TOKEN_VARIABLE = "AITOOL_SERVE_TOKEN"
_FILE = Path(WORK_FOLDER, "deployment.json")
_TOKENS = Path(WORK_FOLDER, "gateway-tokens.json")


class Address(NamedTuple):
    """What identifies a function within an account."""

    region: str
    name: str

    def __str__(self) -> str:
        return f"{self.name} in {self.region}"


@dataclass
class RecordedFunction:
    """A function that was seen to exist after a deploy."""

    resource: str
    region: str
    name: str
    methods: list[str] = field(default_factory=list)
    pinned: bool = False
    """The resource has a new name or region, but is not deployed there yet. Calls go here."""

    @property
    def address(self) -> Address:
        return Address(self.region, self.name)


@dataclass
class RecordedGateway:
    """The gateway that was seen to exist after a deploy."""

    region: str
    name: str
    url: str
    """Without /mcp or /openapi.json. Empty if its trigger could not be created."""
    methods: list[str] = field(default_factory=list)
    """What it offers, by the names that a model calls them."""
    pinned: list[str] = field(default_factory=list)
    """The arguments that it sets itself, as `NAME` or `METHOD.NAME`."""

    @property
    def address(self) -> Address:
        return Address(self.region, self.name)


@dataclass
class RecordedDeployment:
    """The project as deployed to one environment of one account."""

    env: str | None = None
    account: str | None = None
    """None in an entry from format 1, which also lists no functions."""
    access: str | None = None
    """The alias that was given with --access."""
    params: dict[str, str] = field(default_factory=dict)
    """The given parameters, and defaults that name a function or region. Never a secret."""
    defaulted: list[str] = field(default_factory=list)
    """Which of `params` were defaults, and so follow publish.yaml at the next deploy."""
    secrets: list[str] = field(default_factory=list)
    """The names of the secret parameters that were given."""
    suffix: str | None = None
    functions: list[RecordedFunction] = field(default_factory=list)
    gateway: RecordedGateway | None = None
    file: str | None = None
    """The name of the file that was deployed instead of s.yaml."""

    def is_in(self, account: str | None, access: str | None) -> bool:
        """Whether it is in that account. Where an account is unknown, the alias stands for it."""
        return self.account == account if self.account and account else self.access == access

    def choice(self, with_access: bool) -> str:
        """Say how to ask for it on the command line."""
        flags = f"--env {self.env}" if self.env else "--env="
        flags += f" --access {self.access}" if self.access and with_access else ""
        return f"`{flags}` (account {self.account})" if self.account else f"`{flags}`"


@dataclass
class Record:
    suffix: str | None = None
    """What `${default-suffix}` becomes in a deployment that has none yet."""
    deployments: list[RecordedDeployment] = field(default_factory=list)

    def of_file(self, path: Path | None) -> "Record":
        """Keep the deployments of one s.yaml.

        Older entries do not name their file. So a file with another name starts from the inputs
        of an entry without one, but not from its functions if they may be those of s.yaml.
        """
        name = file_key(path)
        found = [entry for entry in self.deployments if entry.file == name]
        for entry in (entry for entry in self.deployments if name and not entry.file):
            if not any(o.env == entry.env and o.is_in(entry.account, entry.access) for o in found):
                inputs = replace(entry, functions=[], gateway=None)
                found.append(entry if is_main_file(path) else inputs)
        return Record(self.suffix, found)

    def choose(
        self,
        env: str | None,
        access: str | None,
        account: str | None,
        *,
        to_deploy: bool = False,
        default_account: str | None = None,
    ) -> RecordedDeployment | None:
        """Return the deployment that a command means. Every command decides this here.

        `env` and `access` are the flags, and an empty `env` asks for no environment. `account`
        is the account in use, if it is known. Without flags, a deployment that was made without
        them is meant, or else the only one. A command that builds or deploys never takes an
        environment or an alias from the record: production must be asked for.
        `default_account` chooses among deployments that differ in nothing but their account.
        """
        found = self.deployments
        unnamed = [entry for entry in found if entry.env is None]
        if env is None and any(to_deploy or entry.is_in(account, access) for entry in unnamed):
            env = ""
        if to_deploy and env is None:
            if len({entry.env for entry in found}) > 1:
                raise _ambiguous(found, to_deploy)
            env = ""
        if env is not None:
            found = [entry for entry in found if (entry.env or "") == env]
        same = [entry for entry in found if entry.is_in(account, access)]
        if not (same or to_deploy):
            # These may be in the account too: nothing shows that they are not.
            found = [entry for entry in found if not (account and entry.account)]
            same = [entry for entry in found if not (access and entry.access and entry.account)]
        elif not (to_deploy or access or account) and env is None:
            same = found
        is_tie = len(same) > 1 and {(e.env, e.access) for e in same} == {(same[0].env, None)}
        if is_tie and default_account:
            same = [entry for entry in same if entry.account == default_account]
        if len(same) > 1:
            raise _ambiguous(same, to_deploy)
        return same[0] if same else None


def file_key(path: Path | None) -> str | None:
    """Name a file that is deployed instead of s.yaml. Some systems ignore the case of names."""
    return path.name.lower() if path and path.name.lower() not in DEPLOYMENT_NAMES else None


def is_main_file(path: Path | None) -> bool:
    """Whether this is s.yaml, or there is no s.yaml beside it."""
    if not (path and file_key(path)):
        return True
    return not any(path.with_name(name).is_file() for name in DEPLOYMENT_NAMES)


def _ambiguous(entries: list[RecordedDeployment], to_deploy: bool) -> ProjectError:
    environments = {entry.env for entry in entries}
    has_twins = len(environments) < len(entries)
    choices = ", ".join(entry.choice(to_deploy or has_twins) for entry in entries)
    if has_twins:
        choices += (
            "; choose the account with --access ALIAS, "
            "or set AccountID or ALIBABA_CLOUD_ACCOUNT_ID together with its key"
        )
    elif to_deploy and None not in environments:
        choices += "; `--env=` deploys without an environment"
    return ProjectError(
        f"the project has {len(entries)} deployments, and the command does not say which is meant",
        help=f"pass one of: {choices}",
        code="ambiguous-deployment",
    )


def read_record(root: Path) -> Record:
    path = root / _FILE
    if not path.is_file():
        return Record()
    stored = read(path).root
    if stored["format"].value == 1:
        entry = _deployment(stored)
        # A build stored only the suffix.
        is_deployed = entry != RecordedDeployment(suffix=entry.suffix)
        return Record(entry.suffix, [entry] if is_deployed else [])
    if stored["format"].value != FORMAT:
        raise ProjectError(
            f"{shown(path)} has a format that this version of aitool does not support",
            help="upgrade aitool, or delete the file and pass --param again",
        )
    return Record(stored["suffix"].text or None, list(map(_deployment, stored["deployments"])))


def _deployment(stored: Node) -> RecordedDeployment:
    return RecordedDeployment(
        env=stored["env"].text or None,
        account=stored["account"].text or None,
        access=stored["access"].text or None,
        params={name: value.text for name, value in stored["params"].items()},
        defaulted=[name.text for name in stored["defaulted"]],
        secrets=[name.text for name in stored["secrets"]],
        suffix=stored["suffix"].text or None,
        functions=[
            RecordedFunction(
                resource=function["resource"].text,
                region=function["region"].text,
                name=function["name"].text,
                methods=[method.text for method in function["methods"]],
                pinned=function["pinned"].value is True,
            )
            for function in stored["functions"]
        ],
        gateway=_gateway(stored["gateway"]) if stored["gateway"].mapping else None,
        file=stored["file"].text or None,
    )


def _gateway(stored: Node) -> RecordedGateway:
    return RecordedGateway(
        region=stored["region"].text,
        name=stored["name"].text,
        url=stored["url"].text,
        methods=[method.text for method in stored["methods"]],
        pinned=[key.text for key in stored["pinned"]],
    )


def write_record(root: Path, record: Record) -> None:
    """Store the record, for its owner alone."""
    _write_private(root / _FILE, {"format": FORMAT, **asdict(record)})


def _write_private(path: Path, content: object) -> None:
    if path.exists():
        path.chmod(0o600)  # `write_atomic` keeps the permissions of a file that exists.
    write_atomic(path, json.dumps(content, ensure_ascii=False, indent=2) + "\n", private=True)


@dataclass(frozen=True)
class DeployedGateway:
    """How to reach the gateway of a deployment, and what it offers."""

    url: str
    token: str | None = field(repr=False)
    """None if it is neither stored in this checkout nor in the environment."""
    methods: tuple[str, ...]
    pinned: tuple[str, ...]


def deployed_gateway(root: Path, deployment: RecordedDeployment) -> DeployedGateway | None:
    """Look up the gateway of `aitool deploy --gateway`, without a connection.

    For an open project, the arguments are `project.root` and `project.recorded`.
    """
    if not ((gateway := deployment.gateway) and gateway.url):
        return None
    token = _read_tokens(root).get(gateway.url) or given_gateway_token()
    return DeployedGateway(gateway.url, token, tuple(gateway.methods), tuple(gateway.pinned))


def given_gateway_token() -> str | None:
    return os.environ.get(GATEWAY_TOKEN_VARIABLE, "").strip() or None


def store_gateway_token(root: Path, url: str, token: str | None) -> None:
    """Store the token of the gateway at `url`, for its owner alone. None forgets it."""
    path, before = root / _TOKENS, _read_tokens(root)
    tokens = {key: value for key, value in (before | {url: token}).items() if value}
    if tokens != before:
        _write_private(path, tokens)


def _read_tokens(root: Path) -> dict[str, str]:
    path = root / _TOKENS
    return {url: token.text for url, token in read(path).root.items()} if path.is_file() else {}
