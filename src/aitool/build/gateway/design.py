"""What the gateway of a deployment should be: its offer, its secrets and its function's props."""

import hmac
import os
import secrets
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import httpx
from cryptography.fernet import Fernet

from aitool.agent.api_keys import in_words
from aitool.agent.choice import Choice
from aitool.agent.settings import Presets, covered_keys
from aitool.build.cloud import OPTIONS_VARIABLE, LiveFunction
from aitool.build.gateway.options import (
    GatewayRequest,
    KeptOptions,
    kept_options,
)
from aitool.build.gateway.package import COMMAND, PORT, RUNTIME, source_digest
from aitool.build.gateway.role import checked_role, least_policy, missing_role
from aitool.build.site import Site
from aitool.build.stamp import Stamp, owner_of, project_of
from aitool.errors import AitoolError, ArgumentError, ProjectError
from aitool.export.gateway import gateway_document
from aitool.invoke.errors import CredentialsError
from aitool.invoke.request.auth import TOKEN_VARIABLE, read_secret, variable_for
from aitool.invoke.targets import Deployed
from aitool.model import HttpBinding, Method
from aitool.net.json_codec import write_json
from aitool.net.urls import is_loopback
from aitool.project.environment import exact_value
from aitool.project.record import GATEWAY_TOKEN_VARIABLE, Address, given_gateway_token
from aitool.project.runtimes import (
    MAX_FUNCTION_SECONDS,
    SERVER_SECONDS,
    response_seconds,
)
from aitool.project.triggers import declared_trigger
from aitool.serve.access import check_token
from aitool.serve.manifest import KEY_VARIABLE, Manifest
from aitool.serve.service import Service

_MAX_VARIABLES_BYTES = 4096
_TUNABLE = {"memorySize": 512, "cpu": 0.5, "diskSize": 512, "instanceConcurrency": 50}
"""With their defaults. A change that was made in the console is kept."""
_KEPT = ("logConfig", "vpcConfig", "internetAccess")
TRIGGER = {
    "triggerName": "http",
    "triggerType": "http",
    # Agent platforms cannot sign requests. The server checks the token itself.
    "triggerConfig": {"authType": "anonymous", "methods": ["GET", "POST", "DELETE"]},
}


class GatewayDesign:
    """Combines the source, the command's options, and what the `live` gateway remembers.

    The methods of the functions in `absent` are not offered.
    """

    def __init__(
        self,
        site: Site,
        request: GatewayRequest,
        live: LiveFunction | None,
        absent: Collection[str] = (),
    ) -> None:
        self._site, self._request, self._live = site, request, live
        self._deployed = live.variables if live else {}
        self._account = site.plan.account or ""
        self._tool = site.plan.project.tool()
        self._urls: dict[Address, list[httpx.URL]] = {}
        self.warnings: list[str] = []
        self.options, self.reused = self._options()
        methods, tags = self.options.methods, self.options.tags
        flags = Choice(
            None if methods is None else tuple(methods),
            None if tags is None else tuple(tags),
            self.options.read_only,
            values=self.options.values,
        )
        try:
            choice = flags.with_file(self._tool)
            chosen = choice.choose(self._tool)
            self._presets = Presets(
                self._tool, choice.given, chosen.values(), from_environment=False
            )
        except ArgumentError as error:
            if self.reused:
                error.help += "; --reset-choice forgets the options of earlier deploys"
            raise
        self.methods = {
            name: method
            for name, method in chosen.items()
            if not (method.binding.function and method.binding.function.resource in absent)
        }
        """What it offers, by the names that a model calls them."""
        if not self.methods:
            raise ProjectError(
                "the gateway would offer no method", help="deploy the function of a chosen method"
            )
        if left_out := [name for name in chosen if name not in self.methods]:
            self.warnings.append(f"the gateway leaves out {', '.join(left_out)}: not deployed")
        self._choice = replace(choice, methods=tuple(self.methods), tags=None)
        self.pinned = sorted(choice.given)
        self.policy = least_policy(self.methods.values(), self._account)
        self._functions = [m.binding.function for m in self.methods.values() if m.binding.function]
        self.resources = {function.resource for function in self._functions}
        self.key = self._deployed.get(KEY_VARIABLE) or Fernet.generate_key().decode()

    @cached_property
    def manifest(self) -> Manifest:
        addresses = {Address(f.region or "", f.name or "") for f in self._functions}
        if not all(map(all, addresses)):
            raise ProjectError(
                "the gateway must know the name and region of each function before the deploy",
                help="write them in s.yaml without values that only `s` can work out",
            )
        endpoint, *others = set(map(self._site.cloud.endpoint, addresses)) or {None}
        if others:
            message = "the functions have different endpoints, and a gateway can use only one"
            raise ProjectError(message, help="pass --endpoint")
        private = {v: known for f in self._functions for v, known in f.private.items()}
        language = self.options.language
        return Manifest(self._tool, self._choice, language, self._account, endpoint, private)

    @cached_property
    def code_digest(self) -> str:
        """Covers the descriptions, the offer and aitool itself. It needs no secret of s.yaml."""
        public = replace(self.manifest, private={})
        return self._digest(source_digest() + public.to_json() + self.document)

    @cached_property
    def stamp(self) -> Stamp:
        plan, settings = self._site.plan, self._digest(write_json(sorted(self.manifest.private)))
        whose = project_of(plan.project), owner_of(plan.project)
        return Stamp(*whose, self.code_digest, settings, plan.env, is_gateway=True)

    @cached_property
    def token(self) -> str:
        given = given_gateway_token()
        if given and self._request.rotate_token:
            raise AitoolError(
                f"--rotate-token makes a new token, but {GATEWAY_TOKEN_VARIABLE} gives one",
                help="unset the variable; or put the new token in it, and remove --rotate-token",
            )
        kept = None if self._request.rotate_token else self._deployed.get(GATEWAY_TOKEN_VARIABLE)
        check_token(token := given or kept or secrets.token_hex(24))
        return token

    @cached_property
    def props(self) -> dict[str, Any]:
        """The function's props, except its place, code and description. They hold secrets."""
        config = self._live.config if self._live else {}
        waits = [response_seconds(f.timeout) for f in self._functions]
        props = {
            "runtime": RUNTIME,
            "customRuntimeConfig": {"command": COMMAND, "port": PORT},
            # Longer than the server waits for a call, so that the caller gets its message.
            "timeout": min(max([SERVER_SECONDS, *waits]) + 10, MAX_FUNCTION_SECONDS),
            "role": self._role(),
            "environmentVariables": self._variables(),
            **{name: config.get(name) or default for name, default in _TUNABLE.items()},
            **{name: config[name] for name in _KEPT if config.get(name) is not None},
        }
        if self._request.logs and not (self._live and self._live.log_config):
            props["logConfig"] = "auto"
        return props

    @cached_property
    def service(self) -> Service:
        """What the deployed server will offer. No call is made through it."""
        language = self.options.language
        return Service(
            self._tool,
            Deployed(),
            choice=self._choice,
            language=language,
            timeout=None,
            log=self._warn,
        )

    @cached_property
    def document(self) -> str:
        """The text of /openapi.json, except for its server."""
        tool, language = self.service.project, self.options.language
        document = gateway_document(tool, "/", language=language, secured=True)
        return write_json(document, compact=True, ensure_ascii=True)

    def _options(self) -> tuple[KeptOptions, list[str]]:
        """Return the options, and those of the choice that come from an earlier deploy."""
        request, given = self._request, self._request.choice or Choice()
        try:
            kept = kept_options(self._live)
        except AitoolError:
            if not request.reset_choice:
                raise
            kept = KeptOptions()
        if request.reset_choice:
            kept = KeptOptions(language=kept.language, domain=kept.domain)
        names = {"methods": given.methods, "tags": given.tags}
        new: dict[str, Any] = {k: v and list(v) for k, v in names.items() if any(names.values())}
        new |= {} if given.read_only is None else {"read_only": given.read_only}
        values = dict(self._values(given))
        covered = covered_keys(self._tool, values)
        earlier = {key: value for key, value in kept.values.items() if key not in covered}
        reused = replace(kept, **dict.fromkeys(new), values=earlier).words()
        for name in ("language", "domain"):
            if (text := getattr(request, name)) is not None:
                new[name] = text.lower() or None
        return replace(kept, **new, values=earlier | values), reused

    def _values(self, choice: Choice) -> Iterator[tuple[str, Any]]:
        """Read the words of --set here, where any file that they name is."""
        for key, given in choice.given.items():
            presets = Presets(self._tool, {key: given}, from_environment=False)
            found = [value for values in presets.values.values() for value in values.values()]
            try:
                write_json(found)
            except TypeError:
                message = f"the gateway cannot pin `{key}`, which is a file"
                raise ArgumentError(message, help="let the caller pass it") from None
            # The text, where methods give it different types: each converts it again.
            is_uniform = all(write_json(value) == write_json(found[0]) for value in found)
            yield key, None if given.is_bare else found[0] if is_uniform else given.text

    def _role(self) -> str:
        if self._request.role:
            return checked_role(self._request.role, self._account)
        role = self._live.config.get("role") if self._live and self._request.role is None else ""
        if self.policy and not role:
            raise missing_role(self.policy, self._site.gateway_place.name, self._account)
        return str(role or "")

    def _variables(self) -> dict[str, str]:
        variables = {
            GATEWAY_TOKEN_VARIABLE: self.token,
            KEY_VARIABLE: self.key,
            OPTIONS_VARIABLE: self.options.to_variable(),
        }
        for method in self.methods.values():
            variables |= self._settings(method)
            if isinstance(method.binding, HttpBinding):
                variables |= self._secrets(method, method.binding)
        size = sum(len(f"{name}={value}".encode()) for name, value in variables.items())
        if size > _MAX_VARIABLES_BYTES:
            raise AitoolError(
                f"the gateway's options and secrets have {size:,} bytes, "
                f"and Function Compute allows {_MAX_VARIABLES_BYTES:,}",
                help="move --method, --tag and the values that are no secret to .aitool.yaml",
            )
        return variables

    def _settings(self, method: Method) -> dict[str, str]:
        """Find the variables of a method's settings, here or else in the deployed gateway."""
        presets, found = self._presets, {}
        own = self._tool.variables_for(method)
        for argument in presets.hidden(method):
            name = presets.variable(method, argument)
            if argument.name not in presets.values[method.name] and (
                text := exact_value(own, name) or self._deployed.get(name)
            ):
                presets.set_text(method, argument, text)
                found[name] = text
        self._site.secrets.hide(dict.fromkeys(presets.secrets, True))
        for argument in presets.missing(method):
            variable = presets.variable(method, argument)
            raise AitoolError(
                f"the gateway could not call `{method.name}`: `{argument.name}` has no value",
                help=f"set {variable}, or pass --set {argument.name}=VALUE",
            )
        return found

    def _secrets(self, method: Method, binding: HttpBinding) -> dict[str, str]:
        """Find the secrets that an HTTP call needs, here or else in the deployed gateway."""
        if binding.function:
            return self._secrets_of_function(method, binding)
        if binding.own_server is None:
            raise ProjectError(
                f"`{method.name}` has no function, and its `servers` have no absolute URL",
                help="write the API's URL in `servers`",
            )
        server = httpx.URL(binding.own_server)
        if is_loopback(server.host):
            self._warn(f"on Function Compute, the server {server.host} is not this machine")
        wanted = [[variable_for(name, server) for name in names] for names in binding.security]
        complete = [names for names in wanted if names and all(map(self._secret, names))]
        if wanted and all(wanted) and not complete:
            raise CredentialsError(
                f"the gateway needs a secret to call `{method.name}` at {server.host}",
                help=f"set {in_words(wanted)} in the environment",
            )
        if complete and server.scheme != "https" and not is_loopback(server.host):
            raise CredentialsError(
                f"the gateway would send a secret to {server.host} unencrypted",
                help="change the server to https",
            )
        # A secret that is given now replaces another kind that was deployed before.
        complete.sort(key=lambda names: not any(map(os.environ.get, names)))
        return {name: self._secret(name) for name in (complete[0] if complete else ())}

    def _secrets_of_function(self, method: Method, binding: HttpBinding) -> dict[str, str]:
        assert binding.function
        address = Address(binding.function.region or "", binding.function.name or "")
        schemes = [name for names in binding.security for name in names]
        if schemes and address not in self._urls:
            live = self._site.cloud.read([address]).get(address)
            self._urls[address] = list(map(httpx.URL, live.urls if live else ()))
        wanted = [variable_for(name, url) for name in schemes for url in self._urls[address]]
        if schemes and all(binding.security) and not any(map(self._secret, wanted)):
            # The variables are named after the function's URL, which a first deploy creates.
            variables = " or ".join(wanted) or "the variable that the next deploy names"
            self._warn(f"the gateway has no secret for `{schemes[0]}`; deploy it in {variables}")
        trigger = declared_trigger(binding.function)
        if trigger and trigger.auth_type in ("basic", "jwt"):
            if not self._secret(TOKEN_VARIABLE):
                raise CredentialsError(
                    f"the gateway needs a secret for the {trigger.auth_type} trigger of "
                    f"`{method.name}`",
                    help=f"put it in {TOKEN_VARIABLE}",
                )
            wanted.append(TOKEN_VARIABLE)
        return {name: value for name in wanted if (value := self._secret(name))}

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def _secret(self, variable: str) -> str:
        return read_secret(variable, self._site.secrets) or self._deployed.get(variable, "")

    def _digest(self, text: str) -> str:
        """Keyed, so that the stamp tells nothing about a secret in `text`."""
        return hmac.new(self.key.encode(), text.encode(errors="replace"), "sha256").hexdigest()[:8]
