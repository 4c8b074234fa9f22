"""The inputs of a build: the project, the account, and the values of its placeholders."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from aitool.documents import DocumentError, Source, parse
from aitool.documents.scalars import as_text
from aitool.errors import AitoolError, ProjectError
from aitool.project import Inputs, Project, open_project
from aitool.project.deployment import Deployment
from aitool.project.discovery import DEPLOYMENT_NAMES
from aitool.project.parameters import BUILT_IN, SUFFIX
from aitool.project.record import (
    Record,
    RecordedDeployment,
    RecordedFunction,
    RecordedGateway,
    file_key,
    is_main_file,
    read_record,
    write_record,
)
from aitool.spelling import suggest

AccountFinder = Callable[[Deployment, str | None], str | None]
"""Gives the account for an s.yaml and the alias that the user chose."""


def known_account(deployment: Deployment, access: str | None) -> str | None:
    """Return the account if the settings name it. A build needs no credentials."""
    from aitool.invoke.fc.account import find_account

    with suppress(AitoolError):
        return find_account(deployment.variables, chosen=access, written=deployment.access).id
    return None


class BuildPlan:
    """Chooses parameters, reusing those of the deployment to the same environment and account.

    With `as_deployed` it describes a deployment that exists, instead of the next one.
    A project without s.yaml can have only a gateway. `may_be_hosted` decides, from the record,
    whether such a project is accepted.
    """

    def __init__(
        self,
        start: Path,
        inputs: Inputs,
        find_account: AccountFinder,
        *,
        as_deployed: bool = False,
        may_be_hosted: Callable[[Record], bool] = lambda _: False,
    ) -> None:
        self._start = start
        given = inputs.params
        self.project = found = open_project(start, inputs)
        self.access = inputs.access or (
            given.get(BUILT_IN) if BUILT_IN in found.placeholder_names else None
        )
        given_access = self.access
        self.file = file_key(found.files.deployment)
        self.record = record = read_record(found.root).of_file(found.files.deployment)
        """The deployments of this s.yaml, before the command."""
        is_hosted = not found.files.deployment and may_be_hosted(record)
        self._empty = _empty_deployment(found) if is_hosted else None
        env = self.deployment.environment_name or inputs.env
        if as_deployed:
            account = find_account(self.deployment, self.access) if self.access else None
            meant = replace(inputs, as_deployed=True, access=self.access, account=account)
            if not self.access and len(record.deployments) > 1:
                with suppress(AitoolError):  # The record may have an alias that works.
                    meant.default_account = find_account(self.deployment, None)
            self.project = open_project(start, meant)
            env = (self.project.inputs.env if is_hosted else self.deployment.environment_name) or ""
            self.access = self.project.inputs.access
        self.has_recorded_access = self.access != given_access
        """The alias comes from the record, and not from the command."""
        self.env = env or None
        self.names_no_env = inputs.env == ""
        """The command has `--env=`."""
        self.account = find_account(self.deployment, self.access) or None
        self.last = record.choose(env, self.access, self.account, to_deploy=True)
        """The record of this deployment, if it has been deployed from this folder."""
        last = self.last or RecordedDeployment()
        self._defaults = {n: node["default"].value for n, node in found.parameters.declared.items()}
        self.reused_params = last.params if as_deployed else _reused_params(last, found, given)
        self.params = {**self.reused_params, **given}
        for name, value in (given if as_deployed else self.params).items():
            _check_allowed(found, name, value)
        self.suffixed = [
            name
            for name, default in self._defaults.items()
            if isinstance(default, str) and SUFFIX in default and name not in self.params
        ]
        self.has_new_suffix = bool(self.suffixed and not (last.suffix or record.suffix))
        self.suffix = os.urandom(2).hex() if self.has_new_suffix else last.suffix or record.suffix
        self.project = self.with_suffix(self.suffix)

    @property
    def deployment(self) -> Deployment:
        if self._empty:
            return self._empty
        if not self.project.files.deployment:
            raise ProjectError(
                "the project has no s.yaml, so there is nothing to deploy",
                help="host it as an MCP server with `aitool deploy --gateway`, "
                "or publish it with `aitool build --registry`",
            )
        if not self.project.deployment:
            raise self.project.failures[0]
        return self.project.deployment

    @property
    def gateway(self) -> RecordedGateway | None:
        """The gateway in the record of this deployment."""
        return self.last.gateway if self.last else None

    @property
    def checked_path(self) -> Path:
        """The path to validate: the project root, or s.yaml if it has a custom name."""
        path = self.project.files.deployment
        return path if path and path.name not in DEPLOYMENT_NAMES else self.project.root

    @property
    def entry(self) -> RecordedDeployment:
        """The deployment with this plan's inputs, and the functions that it has so far."""
        entry = RecordedDeployment(self.env or "", self.account, self.access, self.params)
        return replace(
            entry, suffix=self.suffix, functions=self.last.functions if self.last else []
        )

    @property
    def other_accounts(self) -> list[RecordedDeployment]:
        """The entries of a named environment that the record has only in other accounts."""
        is_new = self.env and not self.last
        return [entry for entry in self.record.deployments if is_new and entry.env == self.env]

    @cached_property
    def missing_secrets(self) -> list[str]:
        """The secret parameters that were not given, and that a deploy may have had a value for."""
        parameters, last = self.project.parameters, self.last
        return [
            name
            for name in sorted(self.project.parameter_names() - self.params.keys())
            if parameters.is_hidden(name)
            if not last or name in last.secrets or parameters.value(name) == ""
        ]

    def with_suffix(self, suffix: str | None) -> Project:
        """Read the project with this plan's inputs, and `suffix` for `${default-suffix}`."""
        parameters = self.project.parameters
        # An optional parameter without a default is empty, as after an empty answer to `s init`.
        blank = {
            name: ""
            for name, node in parameters.declared.items()
            if name not in parameters.required and node["required"].value is not True
            if self._defaults[name] is None
        }
        defaults = blank | {BUILT_IN: self.access or ""}
        config = {"AccountID": self.account} if self.account else {}
        env = self.env or ""  # The default of `s` has been considered already.
        inputs = Inputs(self.params, env, defaults=defaults, suffix=suffix, config=config)
        return open_project(self._start, inputs)

    def as_recorded(self, entry: RecordedDeployment) -> Project:
        """Read the project with the inputs of a recorded deployment."""
        inputs = Inputs(entry.params, entry.env or "", suffix=entry.suffix, env_may_be_absent=True)
        return open_project(self._start, inputs)

    def adopt_suffix(self, suffix: str) -> None:
        self.suffix, self.has_new_suffix, self.project = suffix, False, self.with_suffix(suffix)

    def save_suffix(self) -> None:
        """Store a new name suffix now, so that a failed deploy is retried with the same names."""
        if not self.has_new_suffix:
            return
        now = read_record(self.project.root)
        if now.suffix:
            raise ProjectError(
                "another build has just chosen the function names", help="run the command again"
            )
        self._write(replace(now, suffix=self.suffix))

    def naming_params(self, *props: str) -> set[str]:
        """The parameters that go into these props of any function."""
        settings = (self.deployment.props[key] for key in self.deployment.functions)
        return {name for setting in settings for prop in props for name in setting[prop].params}

    def record_deployment(self, functions: list[RecordedFunction]) -> None:
        """Store this plan's inputs, and the functions that exist."""
        parameters = self.project.parameters
        # A default that is edited later must not change which function `invoke` calls.
        defaulted = sorted(
            name
            for name in self.naming_params("functionName", "region") - self.params.keys()
            if isinstance(self._defaults.get(name), str | int) and not parameters.is_hidden(name)
        )
        params = {name: as_text(parameters.value(name)) for name in defaulted} | self.params
        entry = RecordedDeployment(
            self.env, self.account, self.access, params, defaulted, [], self.suffix, functions
        )
        self._store(replace(entry, gateway=self.gateway))

    def record_gateway(self, gateway: RecordedGateway | None) -> None:
        if self._empty or not self.last:
            self.record_deployment([])
        assert self.last
        self._store(replace(self.last, gateway=gateway))

    def record_what_is_left(
        self, functions: list[RecordedFunction], gateway: RecordedGateway | None
    ) -> None:
        """A deployment of which nothing is left is forgotten."""
        if self.last:
            entry = replace(self.last, functions=functions, gateway=gateway)
            self._store(entry if functions or gateway else None)

    def _store(self, entry: RecordedDeployment | None) -> None:
        record = read_record(self.project.root)
        entry = entry and replace(entry, file=self.file)
        is_main = is_main_file(self.project.files.deployment)

        def is_replaced(other: RecordedDeployment) -> bool:
            # An entry of format 1 stays, because all files of the project have shared it.
            is_own = other.file == self.file or (is_main and other.account and not other.file)
            return bool(is_own and other.env == self.env and other.is_in(self.account, self.access))

        record.deployments = [other for other in record.deployments if not is_replaced(other)]
        taken = {function.address for function in entry.functions} if entry else set()
        taken |= {entry.gateway.address} if entry and entry.gateway else set()
        for other in [*record.deployments]:
            if (other.functions or other.gateway) and other.is_in(self.account, self.access):
                other.functions = [f for f in other.functions if f.address not in taken]
                if other.gateway and other.gateway.address in taken:
                    other.gateway = None
                if not (other.functions or other.gateway):
                    record.deployments.remove(other)
        record.deployments += [entry] if entry else []
        self._write(record)
        self.last = entry

    def _write(self, record: Record) -> None:
        """Write the record, with only the names of secrets. Format 1 held some in clear."""
        is_hidden = self.project.parameters.is_hidden
        for entry in record.deployments:
            given = {name for name, value in entry.params.items() if value and is_hidden(name)}
            entry.secrets = sorted(given.union(entry.secrets))
            entry.params = {n: value for n, value in entry.params.items() if not is_hidden(n)}
        write_record(self.project.root, record)


def _empty_deployment(project: Project) -> Deployment:
    """Stand in for a missing s.yaml. It has no resources, but the project's variables."""
    path = project.root / DEPLOYMENT_NAMES[0]
    document = parse(Source(path, "resources: {}"))
    return Deployment(path, project.root, lambda _: document, project.parameters, Inputs())


def _reused_params(
    last: RecordedDeployment, project: Project, given: Mapping[str, str]
) -> dict[str, str]:
    """Return the last deployment's parameters. Raise if one of its secrets is missing."""
    not_given = project.parameter_names() - {*given, *last.defaulted}
    if missing := sorted(not_given.intersection(last.secrets)):
        raise missing_secret(missing[0])
    return {name: value for name, value in last.params.items() if name in not_given}


def missing_secret(name: str) -> ProjectError:
    return ProjectError(
        f"the last deployment used the secret `{name}`, which is never stored",
        help=f"pass --param {name}=VALUE again, or --param {name}= to remove it",
    )


def _check_allowed(project: Project, name: str, value: str) -> None:
    """Check a value against the parameter's `enum` and `pattern`, as `s init` does."""
    if not (declared := project.parameters.declared.get(name)):
        return
    choices = [as_text(choice.value) for choice in declared["enum"]]
    if choices and value not in choices:
        help = "see its enum" if project.parameters.is_hidden(name) else suggest(value, choices)
        cause = f"--param {name} is not one of the allowed values"
        raise DocumentError("syntax", declared["enum"].key_place, cause, help)
    if (pattern := declared["pattern"]).text:
        import jsonschema_rs  # Reads regular expressions as JavaScript does.

        with suppress(ValueError):  # validate reports an invalid pattern.
            if not jsonschema_rs.is_valid({"pattern": pattern.text}, value):
                cause = f"--param {name} does not match {pattern.text}"
                raise DocumentError("syntax", pattern.place, cause, "pass a matching value")
