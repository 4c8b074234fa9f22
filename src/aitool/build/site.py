"""One deployment of a project: its account, the functions that it should have, and those it has."""

import json
import re
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from aitool.build.cloud import OPTIONS_VARIABLE, Cloud, LiveFunction
from aitool.build.masking import PrivateValues
from aitool.build.ownership import Ownership
from aitool.build.plan import BuildPlan
from aitool.build.serverless_devs import Output, ServerlessDevs
from aitool.build.stamp import SourceStamps, Stamp
from aitool.documents.scalars import as_text
from aitool.errors import AitoolError, ArgumentError
from aitool.invoke.fc.account import find_account
from aitool.invoke.fc.credentials import Account
from aitool.invoke.fc.handover import hand_over
from aitool.invoke.fc.sts import fetch_key
from aitool.net.json_codec import strings_in
from aitool.net.urls import parse_url
from aitool.project import Inputs, Project
from aitool.project.deployment import Deployment
from aitool.project.record import Address, Record, RecordedDeployment, RecordedFunction
from aitool.project.settings import Setting
from aitool.project.triggers import json_object
from aitool.secrets import is_secret_name
from aitool.spelling import suggest

_ENDPOINT_VARIABLE = "FC_CLIENT_CUSTOM_ENDPOINT"
_DEFAULT_REGION = "cn-hangzhou"
_PRIVATE_PROPS = ("environmentVariables", "customRuntimeConfig", "customContainerConfig")


@dataclass
class SiteFunction:
    """A function of the deployment. It need not serve a method."""

    address: Address
    resource: str = ""
    methods: list[str] = field(default_factory=list)
    is_orphan: bool = False
    """s.yaml no longer has it under this name and region."""
    is_recorded: bool = True
    """False for an orphan that is known only by its stamp."""
    is_pinned: bool = False
    """An orphan that still gets the calls, because its successor is not deployed yet."""
    is_gateway: bool = False

    def to_json(self) -> dict[str, Any]:
        return {
            "function": self.address.name,
            "region": self.address.region,
            "resource": self.resource or None,
            "methods": self.methods,
        }

    def to_record(self) -> RecordedFunction:
        return RecordedFunction(self.resource, *self.address, self.methods, self.is_pinned)


def declared_functions(project: Project) -> list[SiteFunction]:
    """List the functions of s.yaml whose name and region are known before a deploy."""
    methods: dict[str, list[str]] = {}
    with suppress(AitoolError):  # A project can be deployed without descriptions.
        for method in project.tool().methods:
            if function := method.binding.function:
                methods.setdefault(function.resource, []).append(method.name)
    return [
        SiteFunction(Address(function.region, function.name), resource, methods.get(resource, []))
        for resource, function in project.functions.items()
        if function.name and function.region
    ]


class GatewayPlace(NamedTuple):
    """Whether a command asks for a gateway, and where it says that the gateway is."""

    is_wanted: bool = False
    region: str | None = None
    name: str | None = None

    def fits(self, address: Address) -> bool:
        return Address(self.region or address.region, self.name or address.name) == address


class Site:
    """What `deploy`, `info`, `logs` and `remove` work on."""

    def __init__(
        self,
        start: Path,
        inputs: Inputs,
        endpoint: str | None,
        *,
        as_deployed: bool,
        gateway: GatewayPlace = GatewayPlace(),  # noqa: B008 (it is a tuple)
    ) -> None:
        def may_be_hosted(record: Record) -> bool:
            return as_deployed or gateway.is_wanted or any(d.gateway for d in record.deployments)

        self._accounts: dict[Account, str] = {}
        self.plan = BuildPlan(
            start, inputs, self._find_account, as_deployed=as_deployed, may_be_hosted=may_be_hosted
        )
        self._wanted = gateway
        self._cannot_list = False
        self.secrets = PrivateValues()
        if endpoint:
            parse_url(endpoint, "--endpoint")
        self._endpoint = endpoint
        self._has_params = bool(inputs.params)
        self._hide_own_values()

    @property
    def deployment(self) -> Deployment:
        return self.plan.deployment

    @property
    def where(self) -> str:
        env = f"environment {self.plan.env}" if self.plan.env else "no environment"
        return f"account {self.plan.account} ({self.account.source}), {env}"

    def to_json(self) -> dict[str, Any]:
        return {"account": self.plan.account, "env": self.plan.env, "access": self.plan.access}

    @cached_property
    def cloud(self) -> Cloud:
        key = fetch_key(self.account, self.secrets)
        self.secrets.add_keys(key.key_id, key.secret, key.token)
        own = {
            Address(function.region or "", function.name or ""): url
            for name, function in self.deployment.functions.items()
            if (url := self.deployment.props[name]["endpoint"].text)
        }
        default = self._endpoint or self.deployment.variables.get(_ENDPOINT_VARIABLE)
        return Cloud(key, self.secrets, default, {} if self._endpoint else own)

    @cached_property
    def declared(self) -> list[SiteFunction]:
        return declared_functions(self.plan.project)

    def functions_of(self, entry: RecordedDeployment | None) -> list[RecordedFunction]:
        """List a recorded deployment's functions. Format 1 has only the inputs that name them."""
        if entry is None or entry.account:
            return entry.functions if entry else []
        derived = declared_functions(self.plan.as_recorded(entry))
        return entry.functions or [function.to_record() for function in derived]

    def orphans(self) -> list[SiteFunction]:
        """List the functions that were deployed for this project and are no longer in s.yaml."""
        declared = {function.address for function in self.declared}
        found = {
            f.address: SiteFunction(
                f.address,
                f.resource,
                f.methods,
                is_orphan=True,
                is_pinned=f.pinned and not self._has_params,
            )
            for f in self.functions_of(self.plan.last)
        }
        for address, stamp in self._stamps.items():
            if self.ownership.owns(stamp):
                found.setdefault(address, SiteFunction(address, is_orphan=True, is_recorded=False))
        current = {*declared, self.gateway}
        return [function for address, function in found.items() if address not in current]

    @cached_property
    def source_stamps(self) -> SourceStamps:
        return SourceStamps(self.plan.project)

    @cached_property
    def ownership(self) -> Ownership:
        declared = {function.address for function in self.declared}
        return Ownership(self.plan.project, self.plan.env, declared, self._stamps)

    @cached_property
    def gateway(self) -> Address | None:
        """Where the deployment's gateway is, if it has one. Any checkout finds it by its stamp."""
        declared = {function.address for function in self.declared}
        # A gateway whose stamp was deleted belongs to the functions in the record.
        is_as_recorded = all(f.address in declared for f in self.functions_of(self.plan.last))
        own = [
            address
            for address, stamp in self._gateways.items()
            if (self.ownership.owns(stamp) if stamp else is_as_recorded)
        ]
        if self.plan.gateway and self.plan.gateway.address in own:
            own = [self.plan.gateway.address]
        if own and not any(map(self._wanted.fits, own)):
            raise AitoolError(
                f"the deployment already has the gateway {own[0]}",
                help="remove --gateway-name and --gateway-region; "
                "or, for a new URL, first run `aitool remove gateway`",
            )
        return next(filter(self._wanted.fits, own), None)

    @cached_property
    def foreign_gateway(self) -> Address | None:
        """Another owner's gateway that stands in the place of this deployment's own."""
        places = {self._new_gateway(), self.plan.gateway and self.plan.gateway.address}
        found = (
            address
            for address, stamp in self._gateways.items()
            if address in places or (stamp and self.ownership.shares_functions(stamp))
        )
        return None if self.gateway else next(filter(self._wanted.fits, found), None)

    @property
    def gateway_place(self) -> Address:
        """Where a deploy puts the gateway. It never moves, since callers know its URL."""
        return self.gateway or self.foreign_gateway or self._new_gateway()

    def run_alone(
        self,
        address: Address,
        resource: Mapping[str, Any],
        words: list[str],
        output: Output,
        variables: Mapping[str, str] | None = None,
    ) -> int:
        """Run a command of fc3 on one function, which `resource` describes further.

        It gets an s.yaml of its own, so it needs no build and no secret, and works for an orphan.
        """
        deployment = self.deployment
        props = {"region": address.region, "functionName": address.name}
        if endpoint := self.cloud.endpoint(address):
            props["endpoint"] = endpoint
        own = [function.resource for function in self.declared if function.address == address]
        like = next(iter([*own, *deployment.functions]), "")
        component = deployment.resources[like]["component"].text or "fc3"
        if component.startswith("."):
            component = str(deployment.folder / component)
        function = {**resource, "component": component, "props": props | resource["props"]}
        content = {"edition": "3.0.0", "name": "aitool", "resources": {"function": function}}
        s, access = self.s(output, variables)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "s.yaml").write_text(json.dumps(content), encoding="utf-8")
            return s.run([words[0], *access, *words[1:]], Path(folder), ["function"])

    def read(self, functions: Iterable[SiteFunction]) -> dict[Address, LiveFunction]:
        """Read those functions that exist. From then on, their private values are masked too."""
        found = self.cloud.read(function.address for function in functions)
        leaves = (leaf for props in self.deployment.props.values() for leaf in props.walk())
        public = {as_text(leaf.value) for leaf in leaves if not (leaf.private or leaf.children)}
        for live in found.values():
            configs = (json_object(json_object(t).get("triggerConfig")) for t in live.triggers)
            private = [live.config.get(key) for key in _PRIVATE_PROPS]
            if live.is_gateway:  # Of its options, only the values of --set may be secrets.
                options = json_object(live.variables.get(OPTIONS_VARIABLE))
                private = [live.variables | {OPTIONS_VARIABLE: ""}, options.get("values")]
            private += (json_object(config.get("authConfig")) for config in configs)
            self.secrets.hide(dict.fromkeys(set(strings_in(private)) - public - {""}, False))
        return found

    def is_known(self, setting: Setting) -> bool:
        """Whether the value is known here. A secret is not, unless it was given again."""
        return setting.is_known and not any(n in self.plan.missing_secrets for n in setting.params)

    def s(
        self, output: Output, more: Mapping[str, str] | None = None
    ) -> tuple[ServerlessDevs, list[str]]:
        """Return `s` as it runs in this account, and the arguments that choose the account."""
        secrets = dict(self.plan.project.parameters.secret_variables.values())
        endpoint = {_ENDPOINT_VARIABLE: self._endpoint} if self._endpoint else {}
        # .env values and secret parameters are not in the build, so they go in the environment.
        handed = hand_over(self.account, {**self.deployment.variables, **secrets, **endpoint})
        self.secrets.add_keys(*handed.secrets)
        variables = handed.variables | dict(more or {})
        return ServerlessDevs(variables, self.secrets, output), handed.arguments

    def _new_gateway(self) -> Address:
        """Name a gateway like the functions: after their parameters, or else the project."""
        plan, wanted = self.plan, self._wanted
        recorded = plan.gateway
        regions = [
            wanted.region,
            recorded.region if recorded else None,
            *(function.address.region for function in self.declared),
            self.deployment.variables.get("ALIBABA_CLOUD_REGION_ID"),
            self.account.region,
        ]
        region = next(filter(None, regions), _DEFAULT_REGION)
        if wanted.name is not None and not re.fullmatch(r"[A-Za-z_][\w-]{0,63}", wanted.name, re.A):
            help = "use up to 64 letters, digits, _ and -, and start with a letter"
            raise AitoolError("--gateway-name is not a valid function name", help=help)
        if name := wanted.name or (recorded.name if recorded else None):
            return Address(region, name)
        parameters = plan.project.parameters
        used = sorted(n for n in plan.naming_params("functionName") if not parameters.is_hidden(n))
        title = self.deployment.settings["name"].text if plan.project.deployment else ""
        base = "-".join(as_text(parameters.value(n)) for n in used) or title or _title(plan.project)
        base += f"-{Path(plan.file).stem}" if plan.file else ""
        end = "-".join(["gateway", *re.findall(r"\w+", plan.env or "", re.A)])[:40]
        start = "-".join(re.findall(r"[A-Za-z0-9_]+", base)).lstrip("0123456789-") or "aitool"
        return Address(region, f"{start[: 63 - len(end)]}-{end}")

    @cached_property
    def _stamps(self) -> dict[Address, Stamp]:
        """The stamps of all functions in the regions that this deployment uses."""
        found: dict[Address, Stamp | None] = {}
        for region in {self._new_gateway().region, *(f.address.region for f in self.declared)}:
            try:
                found |= self.cloud.stamps(region)
            except AitoolError as error:
                if error.code != "AccessDenied":
                    raise
                self._cannot_list = True  # Such a key still has the record.
        return {address: stamp for address, stamp in found.items() if stamp}

    @cached_property
    def _gateways(self) -> dict[Address, Stamp | None]:
        """The gateways of any owner: first the recorded one, then the one with the usual name."""
        default, stamps = self._new_gateway(), dict(self._stamps)
        if self._cannot_list:
            with suppress(AitoolError):  # The key may be limited to the functions of s.yaml.
                stamps |= {a: f.stamp for a, f in self.cloud.read([default]).items() if f.stamp}
        recorded = self.cloud.read([self.plan.gateway.address] if self.plan.gateway else [])
        found = {address: live.stamp for address, live in recorded.items() if live.is_gateway}
        listed = sorted(stamps, key=lambda address: (address != default, address))
        return found | {
            address: stamps[address] for address in listed if stamps[address].is_gateway
        }

    def _find_account(self, deployment: Deployment, access: str | None) -> str:
        self.account = find_account(deployment.variables, chosen=access, written=deployment.access)
        if self.account not in self._accounts:
            found = self.account.id or hand_over(self.account, deployment.variables).account_id
            self._accounts[self.account] = found
        return self._accounts[self.account]

    def _hide_own_values(self) -> None:
        deployment = self.deployment
        names = {part for f in deployment.functions.values() for part in (f.name, f.region) if part}
        for name, value in deployment.variables_read.items():
            if is_secret_name(name) or not any(value in part for part in names):
                self.secrets.hide({value: is_secret_name(name)})
        for _, value in self.plan.project.parameters.secret_variables.values():
            self.secrets.hide({value: True})
        for name, function in deployment.functions.items():
            self.secrets.hide({v: known for v, known in function.private.items() if known})
            for key in (*_PRIVATE_PROPS, "triggers"):
                leaves = (leaf for leaf in deployment.props[name][key].walk() if leaf.private)
                texts = {leaf.text for leaf in leaves if not any(leaf.text in n for n in names)}
                self.secrets.hide(dict.fromkeys(texts, False))
        # An action may print a variable that s.yaml does not read.
        variables = deployment.variables
        self.secrets.hide({variables[n]: False for n in variables if _is_secret_variable(n)})


def _title(project: Project) -> str:
    with suppress(AitoolError):
        return project.tool().name
    return project.root.name


def _is_secret_variable(name: str) -> bool:
    return is_secret_name(name) and name not in ("PWD", "OLDPWD")


def pick(functions: list[SiteFunction], names: Iterable[str]) -> list[SiteFunction]:
    """Return the functions that the names mean: a method, a resource, a function or `gateway`.

    An orphan answers to its old method and resource only if no current function does.
    """
    by_name: dict[str, list[SiteFunction]] = {}
    for function in sorted(functions, key=lambda function: function.is_orphan):
        methods = () if function.is_gateway else function.methods
        for name in {function.address.name, function.resource, *methods} - {""}:
            others = by_name.setdefault(name, [])
            if not (others and function.is_orphan and not others[0].is_orphan):
                others.append(function)
        by_name[f"{function.address.region}/{function.address.name}"] = [function]
    if gateways := [function for function in functions if function.is_gateway]:
        by_name.setdefault("gateway", gateways)
    chosen = []
    for name in names:
        if name not in by_name:
            known = sorted(name for name in by_name if "/" not in name)
            message = f"the deployment has no method or function `{name}`"
            raise ArgumentError(message, help=suggest(name, known))
        chosen += by_name[name]
    return [function for function in functions if function in chosen]
