"""Deploys a gateway after the functions that it calls, checks it and records it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from aitool.build.cloud import OPTIONS_VARIABLE, LiveFunction
from aitool.build.gateway import check
from aitool.build.gateway.design import TRIGGER, GatewayDesign
from aitool.build.gateway.options import GatewayRequest, gateway_url, keep_token
from aitool.build.gateway.package import PYTHON, Note, write_package
from aitool.build.last_action import exact_props
from aitool.build.site import Site, SiteFunction
from aitool.build.workspace import drafted, reserved
from aitool.errors import AitoolError, ProjectError
from aitool.phrases import first_few
from aitool.project.record import (
    GATEWAY_TOKEN_VARIABLE,
    RecordedGateway,
    store_gateway_token,
)
from aitool.project.triggers import http_triggers, json_object
from aitool.serve.manifest import DOCUMENT_FILE, MANIFEST_FILE, encrypted

_VARIABLE_WORDS = {GATEWAY_TOKEN_VARIABLE: "the token", OPTIONS_VARIABLE: "its options"}


class GatewayRollout:
    """Creating it reads the account and changes nothing. `absent` are undeployed resources."""

    def __init__(
        self, site: Site, request: GatewayRequest, absent: Collection[str], *, take_over: bool
    ) -> None:
        self._site, self._request = site, request
        self._domain = request.custom_domain()
        self.function = SiteFunction(site.gateway_place, is_gateway=True)
        self.before = site.read([self.function]).get(self.function.address)
        self._refuse_overwriting(take_over)
        # Nothing is taken from a function that is no gateway, least of all its role.
        own = self.before if self.before and self.before.is_gateway else None
        self.design = GatewayDesign(site, request, own, absent)
        self.function.methods = list(self.design.methods)
        self.settings = list(self._changed_settings(self.before)) if self.before else []
        """The settings that change."""
        self.after: LiveFunction | None = None
        self.url = ""
        self.faults: list[str] = []
        self.said: list[str] = []
        """The output of `s`."""
        self._hide_secrets()
        self.design.warnings += filter(None, [self.design.service.offer.size_warning()])

    @property
    def has_new_code(self) -> bool:
        return not self.before or self.before.stamp != self.design.stamp

    @property
    def is_taken_over(self) -> bool:
        return bool(self.before) and self._site.gateway != self.function.address

    @property
    def is_needed(self) -> bool:
        return self.has_new_code or bool(self.settings) or self._request.is_explicit

    @contextmanager
    def packaged(self, note: Note) -> Iterator[None]:
        """Build the code first, so that a failure to do so leaves the account as it was."""
        root = self._site.plan.project.root
        with reserved(root, "gateway") as self._folder:
            if self.is_needed:
                self._package(note)
            yield

    def run(self, note: Note) -> int:
        """Deploy it if it differs, then check it. Return the exit code of `s`."""
        site, code = self._site, None
        try:
            code = self._run_s(note) if self.is_needed else 0
        finally:
            self._read_and_record()
        if not self.after:
            self.faults.append("it does not exist")
        elif self.after.stamp != self.design.stamp or any(self._changed_props(self.after)):
            self.faults.append("it was not updated")
        elif code:
            self.faults.append("`s` failed")
        else:
            self.faults += map(site.secrets.mask, self._faults_from_outside(self.after))
        return code

    def to_json(self) -> dict[str, Any]:
        action = "update" if self.before else "create"
        state = {"action": action, "deployed": not self.faults, "url": self.url or None}
        return self.function.to_json() | state

    def _refuse_overwriting(self, take_over: bool) -> None:
        site, address = self._site, self.function.address
        if any(function.address == address for function in site.declared):
            message = f"s.yaml already has a function {address}, which is the gateway's name"
            raise ProjectError(message, help="choose another with --gateway-name")
        if self.before and site.gateway != address and not take_over:
            raise ProjectError(
                f"{address} exists, and is not the gateway of this deployment",
                help="choose another name with --gateway-name, or pass --take-over to overwrite it",
                code="environment-clash",
            )

    def _changed_settings(self, live: LiveFunction) -> Iterator[str]:
        yield from self._changed_props(live)
        if self.is_taken_over:
            yield "its owner"
        if self._domain:
            yield "the domain"
        offered = self._site.plan.gateway.methods if self._site.plan.gateway else ()
        if dropped := [name for name in offered if name not in self.design.methods]:
            yield f"no longer offers {first_few(dropped)}"

    def _changed_props(self, live: LiveFunction) -> Iterator[str]:
        props, deployed = self.design.props, live.variables
        wanted = props["environmentVariables"]
        for name in dict.fromkeys([*wanted, *deployed]):
            if wanted.get(name) != deployed.get(name):
                yield _VARIABLE_WORDS.get(name, name)
        yield from (k for k in ("runtime", "role") if props[k] != (live.config.get(k) or ""))
        command = json_object(live.config.get("customRuntimeConfig")).get("command")
        if command != props["customRuntimeConfig"]["command"]:
            yield "its command"
        if props.get("logConfig") == "auto" and not live.log_config:
            yield "logConfig"
        if not any(trigger.auth_type == "anonymous" for trigger in http_triggers(live.triggers)):
            yield "its trigger"

    def _hide_secrets(self) -> None:
        secrets = self._site.secrets
        variables = self.design.props["environmentVariables"]
        secrets.hide({text: False for name, text in variables.items() if name != OPTIONS_VARIABLE})
        secrets.add_keys(self.design.token, self.design.key)
        if certificate := (self._domain or {}).get("certConfig"):
            secrets.hide({certificate["privateKey"]: True})

    def _package(self, note: Note) -> None:
        with drafted(self._folder) as draft:
            if not write_package(draft / "code", self._site.plan.project.root, note):
                self.design.warnings.append(
                    f"Python {PYTHON} was not found, so the gateway has no bytecode and takes "
                    f"about three times as long to start; install it, and run "
                    "`aitool deploy --gateway` again"
                )
            design, code = self.design, draft / "code"
            (code / MANIFEST_FILE).write_bytes(design.manifest.encrypt(design.key))
            (code / DOCUMENT_FILE).write_bytes(encrypted(design.document, design.key))

    def _run_s(self, note: Note) -> int:
        design = self.design
        note(f"Uploading the gateway to {self.function.address}.")
        public = {"code": str(self._folder / "code"), "runtime": design.props["runtime"]}
        private = design.props | {"triggers": [TRIGGER], "description": "MCP and OpenAPI gateway"}
        private |= {"customDomain": self._domain} if self._domain else {}
        actions, variables = exact_props("function", private, design.stamp)
        return self._site.run_alone(
            self.function.address,
            {"props": public, "actions": actions},
            ["deploy", "-y"],
            lambda line, _: self.said.append(line),
            variables,
        )

    def _faults_from_outside(self, live: LiveFunction) -> Iterator[str]:
        try:
            own = self._site.cloud.trigger_url(self.function.address, live).rstrip("/")
        except AitoolError as error:
            yield error.message
            return
        for url in dict.fromkeys((own, self.url)):
            if fault := check.find_fault(url, self.design.token, self.design.methods):
                yield fault

    def _read_and_record(self) -> None:
        site, address = self._site, self.function.address
        try:
            self.after = site.read([self.function]).get(address)
        except AitoolError as error:
            error.message = f"the gateway's state is unknown after the deploy: {error.message}"
            error.help, error.exit_code = "run `aitool info` to see what is deployed", 1
            raise
        if not (self.after and self.after.is_gateway):
            return
        self.url = gateway_url(self.after)
        if self.after.stamp == self.design.stamp:
            if (old := site.plan.gateway) and old.url != self.url:
                store_gateway_token(site.plan.project.root, old.url, None)
            offered, pinned = self.function.methods, self.design.pinned
            site.plan.record_gateway(RecordedGateway(*address, self.url, offered, pinned))
        keep_token(site.plan, self.after)
