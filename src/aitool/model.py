"""The one model that every feature reads: a Tool, its Methods, and what each is bound to.

All schemas here are JSON Schema 2020-12, whichever dialect the files use. They are shared
between methods, so copy one before changing it.
"""

import os
import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from aitool.errors import ArgumentError
from aitool.names import model_names
from aitool.schema.shape import Shape
from aitool.schema.walk import Schema, with_definitions
from aitool.spelling import suggest

Location = Literal["path", "query", "header", "cookie"]

DEPLOYED_URL = "<endpoint>"
"""The server URL that stands for wherever the tool is deployed."""


@dataclass
class Unknown:
    """A value that cannot be known offline, such as `${config('AccountID')}`."""

    reason: str
    is_text: bool = False
    """Whatever the value turns out to be, it is a string."""


def language_code(locale: str) -> str:
    """Normalise a locale: `zh_CN` and `zh-Hans` give `zh`, and `zh_TW` gives `zh-hant`."""
    language, _, variant = locale.lower().replace("-", "_").partition("_")
    return "zh-hant" if variant in ("hant", "tw", "hk") else language


@dataclass
class Text:
    """One description in several languages, keyed `en`, `zh`, ... or `""` when unmarked."""

    by_language: Mapping[str, str] = field(default_factory=dict)

    def get(self, language: str | None = None) -> str:
        """Return the text in `language`, or else the best available one."""
        for key in (language_code(language or ""), "", "en", *self.by_language):
            if key in self.by_language:
                return self.by_language[key]
        return ""

    def __bool__(self) -> bool:
        return bool(self.by_language)


@dataclass
class FcFunction:
    """An fc3 resource of s.yaml. A value that is missing, or unknown offline, is None."""

    resource: str
    props: Mapping[str, Any] = field(repr=False)
    """The props that the component receives. Any value may be `Unknown`, or a secret."""
    code: Path | None = None
    """The local folder or file that `props.code` names."""
    shared_code: Path | None = None
    """The project's `common-util` folder, if it has one."""
    private: Mapping[str, bool] = field(default_factory=dict, repr=False)
    """Values that its code gets from outside s.yaml, and whether each is known to be a secret."""

    @property
    def name(self) -> str | None:
        return self._text("functionName")

    @property
    def region(self) -> str | None:
        return self._text("region")

    @property
    def runtime(self) -> str | None:
        return self._text("runtime")

    @property
    def handler(self) -> str | None:
        return self._text("handler")

    @property
    def timeout(self) -> int | None:
        """The timeout in seconds. FC's default is 3."""
        seconds = self.props.get("timeout", 3)
        return seconds if isinstance(seconds, int) else None

    @property
    def is_web(self) -> bool:
        """Whether it runs as an HTTP server, on a custom runtime or in a container."""
        return (self.runtime or "").startswith("custom")

    def _text(self, key: str) -> str | None:
        value = self.props.get(key)
        return value if isinstance(value, str) else None


@dataclass
class EventBinding:
    """Sends the arguments to the method's own function, as one JSON object."""

    function: FcFunction | None
    """None when s.yaml has no function for the method."""


@dataclass
class HttpParameter:
    """Where one argument goes in a request, with OpenAPI's defaults filled in."""

    argument: str
    name: str
    location: Location
    style: str
    explode: bool
    allow_reserved: bool = False
    media_type: str | None = None
    """Set when the parameter has `content` in place of a style."""


@dataclass
class HttpBody:
    """How arguments make up a request body: one for each field, or one for the whole."""

    media_type: str
    required: bool
    fields: Mapping[str, str] = field(default_factory=dict)
    """Argument name to field name. They differ when a parameter has the field's name."""
    whole: str | None = None
    """The argument that is the body itself: an array, a `oneOf`, bytes or a free-form object."""
    encoding: Mapping[str, Any] = field(default_factory=dict)
    """OpenAPI's encoding objects for forms, by field name."""


@dataclass
class HttpBinding:
    """Sends the arguments as an HTTP request, as an OpenAPI operation describes it."""

    function: FcFunction | None
    """None for a tool that is metadata only."""
    verb: str
    """In upper case."""
    path: str
    parameters: tuple[HttpParameter, ...] = ()
    body: HttpBody | None = None
    servers: tuple[str, ...] = ()
    """URLs with their variables' defaults filled in; may be relative or hold `DEPLOYED_URL`."""
    security: tuple[Mapping[str, Mapping[str, Any]], ...] = ()
    """Alternatives. Each maps the names of the schemes that it needs to their OpenAPI objects."""
    reply_types: tuple[str, ...] = ()
    """The media types of the successful response."""
    statuses: tuple[str, ...] = ()
    """The keys of `responses`, such as `200`, `4XX` and `default`."""

    @property
    def base_path(self) -> str:
        """The path between the host and `path`, such as `/v1`. May be empty."""
        deployed = (url for url in self.servers if DEPLOYED_URL in url)
        server = next(deployed, self.servers[0] if self.servers else "")
        path = re.sub(rf"^([^/]*//[^/]*|{DEPLOYED_URL}|\.(?=/|$))|[?#].*", "", server).strip("/")
        return f"/{path}" if path else ""

    @property
    def own_server(self) -> str | None:
        """The first absolute URL in `servers`, in its HTTPS form if that is also listed."""
        whole = [url for url in self.servers if re.match(r"(?i)https?://[^{}<>]+$", url)]
        secure = re.sub("^http:", "https:", whole[0]) if whole else None
        return secure if secure in whole else next(iter(whole), None)


@dataclass
class Argument:
    """One input of a method."""

    name: str
    schema: Schema
    """May refer to the method's `definitions`."""
    required: bool = False
    description: Text = field(default_factory=Text)
    model_description: Text = field(default_factory=Text)
    """Falls back to `description`."""
    set_by_person: bool = False
    """Dify's `form: form`: a setting, which a model neither sees nor fills."""
    secret: bool = False
    required_with: tuple[str, ...] = ()
    """The arguments needed with it: the required fields of its optional body."""

    @property
    def is_setting(self) -> bool:
        """Whether a person gives it, and never a model."""
        return self.set_by_person or self.secret


@dataclass
class Method:
    """One thing that an agent can call."""

    name: str
    binding: EventBinding | HttpBinding
    arguments: tuple[Argument, ...] = ()
    description: Text = field(default_factory=Text)
    model_description: Text = field(default_factory=Text)
    """Falls back to `description`."""
    output: Schema | None = None
    """May refer to `definitions`; `output_schema()` is self-contained."""
    other_arguments: Schema | bool = False
    """The schema of undeclared arguments, which go into the body."""
    definitions: Mapping[str, Schema] = field(default_factory=dict, repr=False)
    """What `{"$ref": "#/$defs/NAME"}` means in this method's schemas. May be recursive."""
    tags: tuple[str, ...] = ()
    title: Text = field(default_factory=Text)
    """A short name for people: the `label` of spec 1, or an operation's `summary`."""
    other_outputs: Mapping[str, Schema | None] = field(default_factory=dict)
    """`output` is for the lowest success status. These are for the others, such as `202`."""

    @property
    def shape(self) -> Shape:
        """The shape of the arguments object."""
        properties = {
            a.name: a.schema | {"format": "password"} if a.secret else a.schema
            for a in self.arguments
        }
        whole = {"properties": properties, "additionalProperties": self.other_arguments}
        return Shape([whole], self.definitions)

    def without(self, names: Container[str]) -> "Method":
        """Return the method without these arguments."""
        arguments = (
            replace(a, required_with=tuple(n for n in a.required_with if n not in names))
            for a in self.arguments
            if a.name not in names
        )
        return replace(self, arguments=tuple(arguments))

    def input_schema(self, language: str | None = None) -> Schema:
        """The schema of the arguments object, with the `$defs` that it needs."""
        properties = {}
        for argument in self.arguments:
            text = argument.description.get(language)
            properties[argument.name] = argument.schema | ({"description": text} if text else {})
        schema: Schema = {"type": "object", "properties": properties}
        if together := {a.name: list(a.required_with) for a in self.arguments if a.required_with}:
            schema["dependentRequired"] = together
        if required := [a.name for a in self.arguments if a.required]:
            schema["required"] = required
        schema["additionalProperties"] = self.other_arguments
        return with_definitions(schema, self.definitions)

    def output_schema(self) -> Schema | None:
        """The schema of a successful JSON response, if one is declared."""
        return None if self.output is None else with_definitions(self.output, self.definitions)


@dataclass
class Tool:
    """A project of either spec, with what is needed to call and export it."""

    name: str
    methods: tuple[Method, ...]
    root: Path
    """The folder of publish.yaml in a package, else of s.yaml, else of the description."""
    description: str = ""
    version: str = ""
    author: str = ""
    access: str | None = None
    """The credential alias that s.yaml or its environment names."""
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The environment as `s` would see it: the process's own, over the `.env` files."""

    def method(self, name: str) -> Method:
        """Find a method by its name, or by the alias that models and the gateway use."""
        if found := self._by_name.get(name) or self.aliases.get(name):
            return found
        message = f"{self.name} has no method `{name}`"
        raise ArgumentError(message, help=suggest(name, self._by_name))

    def alias_of(self, method: Method) -> str:
        """Return the name under which models and the gateway know a method."""
        return self._alias_by_name[method.name]

    def variables_for(self, method: Method) -> Mapping[str, str]:
        """Return the variables that may give a method's settings and secrets their values."""
        # A .env can copy any variable, so it is not read for a server that the project names.
        return self.variables if method.binding.function else os.environ

    @cached_property
    def has_code(self) -> bool:
        """Whether any method has a function. A project that only imports an API has none."""
        return any(method.binding.function for method in self.methods)

    @cached_property
    def aliases(self) -> dict[str, Method]:
        """The methods by the names under which models and the gateway know them."""
        return model_names(self.methods)

    @cached_property
    def _alias_by_name(self) -> dict[str, str]:
        return {method.name: alias for alias, method in self.aliases.items()}

    @cached_property
    def _by_name(self) -> dict[str, Method]:
        return {method.name: method for method in self.methods}


def success_codes(statuses: Iterable[str]) -> list[str]:
    return sorted(code for code in statuses if code.startswith("2"))
