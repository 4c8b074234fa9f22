"""Arguments whose values the operator sets. A model neither sees nor fills them."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from aitool.agent.api_keys import in_words, key_variables
from aitool.agent.arguments import with_declared_types
from aitool.errors import AitoolError, ArgumentError
from aitool.model import Argument, HttpBinding, Method, Tool
from aitool.net.json_codec import read_json, strings_in, write_json
from aitool.project.environment import exact_value
from aitool.schema.redact import hide_secrets
from aitool.secrets import Secrets, find_secret, is_secret_name
from aitool.spelling import suggest

GivenSettings = Sequence[str] | Mapping[str, Any]
"""Words as `--set` takes them, or values by key."""


class Given(NamedTuple):
    """What the operator gave for one key: a value, or the rest of a word such as `=5`."""

    value: Any = None
    word: str = ""

    @property
    def is_bare(self) -> bool:
        """Whether it has no value, which then comes from the environment."""
        return self.value is None and not self.word

    @property
    def as_word(self) -> str:
        return self.word if self.value is None else f":={write_json(self.value)}"

    @property
    def text(self) -> str:
        """The value as a variable would hold it."""
        is_json, text = self.as_word.startswith(":"), self.as_word.partition("=")[2]
        with suppress(ValueError):
            if is_json and isinstance(value := read_json(text), str):
                return value
        return text


def variable_of(name: str) -> str:
    return "AITOOL_SET_" + re.sub(r"\W", "_", name).upper()


def split_word(word: str) -> tuple[str, str]:
    """Split `NAME=VALUE`, `NAME:=VALUE` or a bare `NAME` into the name and the rest."""
    if not (match := re.fullmatch(r"([^=]+?)(:?=.*|)", word, re.DOTALL)):
        raise _not_a_setting()
    return match[1], match[2]


def by_key(settings: GivenSettings) -> dict[str, Given]:
    if isinstance(settings, Mapping):
        return {key: v if isinstance(v, Given) else Given(v) for key, v in settings.items()}
    return {key: Given(word=rest) for key, rest in map(split_word, settings)}


def setting_keys(tool: Tool) -> Collection[str]:
    """List the keys that can be set: `NAME` and `METHOD.NAME`."""
    pairs = ((method.name, a.name) for method in tool.methods for a in method.arguments)
    return dict.fromkeys(key for method, name in pairs for key in (name, f"{method}.{name}"))


def pinned_by(method: Method, key: str) -> list[Argument]:
    """List the arguments that a key pins: by their own names, and by their names in a request."""
    names = {key, key.removeprefix(f"{method.name}.")}
    found = set(names)
    if isinstance(binding := method.binding, HttpBinding):
        headers = {name.lower() for name in names}
        for p in binding.parameters:
            if p.name.lower() in headers if p.location == "header" else p.name in names:
                found.add(p.argument)
        fields = binding.body.fields if binding.body else {}
        found.update(argument for argument, field in fields.items() if field in names)
    return [argument for argument in method.arguments if argument.name in found]


def body_with(method: Method, key: str) -> str | None:
    """Name the argument that is a whole body, if the key names a field of it or of its items."""
    body = method.binding.body if isinstance(method.binding, HttpBinding) else None
    if not (body and body.whole):
        return None
    shape, name = method.shape.field(body.whole), key.removeprefix(f"{method.name}.")
    fields = (outer.field(name) for outer in (shape, shape.item) if name in outer.field_names)
    is_sent = any(not any(part.get("readOnly") for part in field.parts) for field in fields)
    return body.whole if is_sent else None


def covered_keys(tool: Tool, keys: Collection[str]) -> set[str]:
    """Return the keys that `keys` replace: a new `owner` also replaces each `METHOD.owner`."""
    covered = set(keys)
    for method in tool.methods:
        for key in keys:
            for argument in pinned_by(method, key):
                covered.add(f"{method.name}.{argument.name}")
                if not key.startswith(f"{method.name}."):
                    covered.add(argument.name)
    return covered


def check_key(tool: Tool, key: str) -> None:
    if key not in (known := setting_keys(tool)):
        message = f"cannot set `{key}`: it is not an argument of {tool.name}"
        help = suggest(key, known)
        if is_secret_name(key) and (needs := key_variables(tool.methods, None)):
            help = f"for the API's own key, set {in_words(needs[0])} in the environment"
        raise ArgumentError(message, help=help)


def is_secret_setting(tool: Tool, key: str, given: Given) -> bool:
    """Whether the value is a secret or contains one, by its argument or by its form."""
    if given.is_bare:
        return False
    values = [given.text]
    with suppress(ValueError, RecursionError):
        values.append(read_json(given.text))
    pairs = ((method, argument) for method in tool.methods for argument in pinned_by(method, key))
    return any(_secrets_in(m, a.name, value) for m, a in pairs for value in values)


def _secrets_in(method: Method, name: str, value: Any) -> list[str]:
    found: list[str] = []
    if value is not None:
        hide_secrets({name: value}, method.shape, found.append)
    return found + ([value] if isinstance(value, str) and find_secret(value) else [])


def missing_setting(method: Method, argument: Argument, variable: str) -> AitoolError:
    return AitoolError(
        f"cannot call `{method.name}`: the required setting `{argument.name}` is missing",
        help=f"set {variable} or pass --set {argument.name}=VALUE, and start again",
    )


def _not_a_setting() -> ArgumentError:
    # The word is not quoted, as it may be a secret that lacks its name.
    return ArgumentError("--set takes NAME=VALUE", help="for example, --set language=zh")


class Presets:
    """The settings of a tool's methods: from `METHOD.NAME`, then `NAME`, then the environment.

    `methods` are those that a model is offered. None of them may have a way around a pin.
    """

    def __init__(
        self,
        tool: Tool,
        settings: GivenSettings = (),
        methods: Iterable[Method] | None = None,
        *,
        from_environment: bool = True,
    ) -> None:
        self.values: dict[str, dict[str, Any]] = {}
        self.secrets: list[str] = []
        self.variables: dict[str, str] = {}
        """The variables that gave a value, and their texts."""
        self._private: set[str] = set()
        self._hidden: dict[str, dict[str, Argument]] = {}
        self._keys: dict[tuple[str, str], str] = {}
        given = by_key(settings)
        for key in given:
            if given[key].is_bare and key not in setting_keys(tool):
                raise _not_a_setting()
            check_key(tool, key)
        for method in tool.methods if methods is None else methods:
            self.values[method.name], self._hidden[method.name] = {}, {}
            variables = tool.variables_for(method)
            pins = _pins(method, given)
            for argument in method.arguments:
                if argument.is_setting or argument.name in pins:
                    key = pins.get(argument.name, argument.name)
                    self._keys[method.name, argument.name] = key
                    self._add(
                        method, argument, given.get(key), variables if from_environment else {}
                    )
            for key in () if methods is None else given:
                if (body := body_with(method, key)) and body not in self._hidden[method.name]:
                    raise ArgumentError(
                        f"cannot pin `{key}`: `{method.name}` takes it inside `{body}`, "
                        "where a model could change it",
                        help=f"leave `{method.name}` out with --method, --tag or --read-only, "
                        f"pin `{method.name}.{body}`, or pin METHOD.NAME for the other methods",
                    )

    def _add(
        self, method: Method, argument: Argument, given: Given | None, variables: Mapping[str, str]
    ) -> None:
        name = argument.name
        self._hidden[method.name][name] = argument
        if given and given.word:
            self._parse(method, argument, given.word)
        elif given and given.value is not None:
            self._store(
                method, argument, with_declared_types(given.value, method.shape.field(name))
            )
        elif text := exact_value(variables, variable := self.variable(method, argument)):
            self.set_text(method, argument, text)
            self.variables[variable] = text
        elif given:  # A call without the value that was meant to limit it could do more.
            schema = {key: value for key, value in argument.schema.items() if key != "default"}
            self._hidden[method.name][name] = replace(argument, required=True, schema=schema)
        else:
            self.secrets += _secrets_in(method, name, argument.schema.get("default"))

    def variable(self, method: Method, argument: Argument) -> str:
        """Name the variable that gives a setting its value."""
        return variable_of(self._keys[method.name, argument.name])

    def hidden(self, method: Method) -> list[Argument]:
        return list(self._hidden[method.name].values())

    def set_text(self, method: Method, argument: Argument, text: str) -> None:
        """Set a value from a variable or a person. It is converted, checked and kept private."""
        try:
            self._parse(method, argument, f"={text}")
        except ArgumentError:
            # An error quotes the value of any argument but a secret.
            self._parse(method, replace(argument, secret=True), f"={text}")
            raise
        self._private.update((text, *strings_in(self.values[method.name][argument.name])))

    def mask_in(self, secrets: Secrets) -> None:
        """Add the secrets, and the private values, which are masked only in errors and logs."""
        secrets.add_keys(*self.secrets)
        secrets.add_private(dict.fromkeys((*self._private, *self.secrets), False))

    def visible(self, method: Method) -> Method:
        """Return the method without its settings."""
        return method.without(self._hidden[method.name])

    def missing(self, method: Method) -> list[Argument]:
        """List the required settings that have neither a value nor a default."""
        values = self._with_defaults(method)
        return [
            a for a in self._hidden[method.name].values() if a.required and a.name not in values
        ]

    def require(self, method: Method) -> dict[str, Any]:
        """Return the values to send, or raise an error that names a missing setting."""
        if missing := self.missing(method):
            raise missing_setting(method, missing[0], self.variable(method, missing[0]))
        return self._with_defaults(method)

    def strip(self, method: Method, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Return a caller's arguments without settings. Trying to change one is an error."""
        hidden = self._hidden[method.name]
        for name, argument in hidden.items():
            # A client that knows the method sends its defaults, which is not a choice.
            # A secret is not compared, or a caller could test guesses.
            pinned = self.values[method.name].get(name)
            same = None if argument.secret or _secrets_in(method, name, pinned) else pinned
            default = argument.schema.get("default") if argument.is_setting else None
            if arguments.get(name) not in (None, default, same):
                message = f"`{name}` is a setting, which only the operator can change"
                raise ArgumentError(message, help="leave it out")
        return {name: value for name, value in arguments.items() if name not in hidden}

    def _with_defaults(self, method: Method) -> dict[str, Any]:
        required = (a for a in self._hidden[method.name].values() if a.required)
        defaults = {a.name: a.schema["default"] for a in required if "default" in a.schema}
        return defaults | self.values[method.name]

    def _parse(self, method: Method, argument: Argument, rest: str) -> None:
        from aitool.invoke.arguments.parse import parse_words

        parsed = parse_words(_only(method, argument), [argument.name + rest])
        self._store(method, argument, parsed[argument.name])

    def _store(self, method: Method, argument: Argument, value: Any) -> None:
        from aitool.invoke.arguments.check import Checker

        Checker(_only(method, argument), Secrets()).arguments({argument.name: value})
        self.values[method.name][argument.name] = value
        self.secrets += _secrets_in(method, argument.name, value)


def _pins(method: Method, keys: Collection[str]) -> dict[str, str]:
    """Map each pinned argument to its key. Its own name wins, and then `METHOD.NAME`."""
    prefix = f"{method.name}."
    ranked = sorted(
        (key in (a.name, prefix + a.name), key.startswith(prefix), key, a.name)
        for key in keys
        for a in pinned_by(method, key)
    )
    return {name: key for *_, key, name in ranked}


def _only(method: Method, argument: Argument) -> Method:
    return replace(method, arguments=(replace(argument, required_with=()),))
