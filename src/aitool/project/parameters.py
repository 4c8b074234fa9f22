"""A package's parameters: the user's inputs, and the defaults of publish.yaml."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from aitool.documents import Document, DocumentError, Node
from aitool.documents.scalars import plain_value
from aitool.errors import ProjectError
from aitool.model import Unknown
from aitool.project.expressions import JAVASCRIPT
from aitool.secrets import is_secret_name
from aitool.spelling import suggest

SUFFIX = "${default-suffix}"
BUILT_IN = "access"
PYTHON_TYPES = {"boolean": (bool,), "integer": (int,), "int": (int,), "number": (int, float)}
"""The Python types of each parameter type that is not a string."""


@dataclass
class Inputs:
    """The choices that decide how a project's templates are filled in."""

    params: Mapping[str, str] = field(default_factory=dict)
    """Values for placeholders, as a person typed them. They stay text in the YAML."""
    env: str | None = None
    """The environment of env.yaml. An empty name asks for the deployment without one."""
    as_deployed: bool = False
    """Take missing values from the record of the deployment that is meant."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Replacements for the defaults of publish.yaml, pasted into the YAML as `s init` does."""
    suffix: str | None = None
    """What `${default-suffix}` becomes."""
    config: Mapping[str, str] = field(default_factory=dict)
    """What `${config(...)}` reads."""
    env_may_be_absent: bool = False
    """A project without the environment `env` is read as it is."""
    access: str | None = None
    """The credential alias that the user chose."""
    account: str | None = None
    """The account of that alias, if it is known."""
    default_account: str | None = None
    """The account that is used without an alias, if the caller has looked it up."""
    runs_elsewhere: bool = False
    """No deployed function is called, so it is no error if several deployments could be meant."""


class Parameters:
    """The value of each parameter: the one given, or else its default."""

    def __init__(self, publish: Document | None, inputs: Inputs) -> None:
        self._inputs = inputs
        self.declared: dict[str, Node] = {}
        self.keeps_types = False
        self.required: set[str] = set()
        if publish:
            self.declared = dict(publish.root["Parameters"]["properties"].items())
            self.keeps_types = publish.root["Parameters"]["jsonParse"].value is True
            self.required = {name.text for name in publish.root["Parameters"]["required"]}

    def value(self, name: str) -> Any:
        if name in self._inputs.params:
            return self._typed(name, self._inputs.params[name])
        default = self._inputs.defaults.get(name)
        if default is None and name in self.declared:
            default = self.declared[name]["default"].value
        if isinstance(default, str) and SUFFIX in default:
            suffix = self._inputs.suffix
            default = None if suffix is None else default.replace(SUFFIX, suffix, 1)
        if default is None or (default == "" and name in self.required):
            return Unknown(f"{{{{ {name} }}}} has no value; pass --param {name}=VALUE")
        return default

    def is_given(self, name: str) -> bool:
        return name in self._inputs.params

    def is_secret(self, name: str) -> bool:
        """Whether publish.yaml declares the parameter as secret."""
        declared = self.declared.get(name)
        return declared is not None and (
            declared["type"].value == "secret" or declared["sensitive"].value in (True, "true")
        )

    def may_be_secret(self, name: str) -> bool:
        """Whether the value must be hidden: it is declared secret, or has a secret's name."""
        return self.is_secret(name) or is_secret_name(name)

    def is_hidden(self, name: str) -> bool:
        """Whether the value is never stored. A number or a choice is hidden only if declared so."""
        declared = self.declared.get(name)
        is_plain = declared and (declared["type"].text in PYTHON_TYPES or declared["enum"].exists)
        return self.is_secret(name) if is_plain else self.may_be_secret(name)

    @property
    def secret_variables(self) -> dict[str, tuple[str, str]]:
        """For each given secret: the environment variable that passes it to `s`, and its value."""
        return {
            name: (f"AITOOL_PARAM_{re.sub(r'[^A-Za-z0-9]', '_', name)}", value)
            for name, value in self._inputs.params.items()
            if value and self.is_hidden(name) and isinstance(self.value(name), str)
        }

    def needs_quoting(self, names: Iterable[str], value: Any) -> bool:
        """Whether a value made of these parameters must not be pasted into the YAML as it is."""
        return self.keeps_types or (isinstance(value, str) and any(map(self.is_given, names)))

    def lookup(self, path: list[str]) -> Any:
        value = self.value(path[0])
        for key in path[1:]:
            if isinstance(value, Unknown):
                break
            value = value.get(key, JAVASCRIPT) if isinstance(value, dict) else JAVASCRIPT
        return value

    def call(self, name: str, arguments: list[Any]) -> Any:
        return JAVASCRIPT

    def _typed(self, name: str, text: str) -> Any:
        kind = self.declared[name]["type"].text if name in self.declared else ""
        if kind not in PYTHON_TYPES:
            return text
        if type(value := plain_value(text)) not in PYTHON_TYPES[kind]:
            help = "give true or false" if kind == "boolean" else "give a number"
            cause = f"--param {name} must be of type {kind}"
            raise DocumentError("wrong-type", self.declared[name]["type"].place, cause, help)
        return value


def check_given(given: Iterable[str], known: set[str]) -> None:
    """Reject an unknown --param, which would otherwise be ignored silently."""
    for name in given:
        if name not in known and name != BUILT_IN:
            help = suggest(name, sorted(known)) if known else "there are no placeholders to fill"
            raise ProjectError(f"the project has no parameter `{name}`", help=help)
