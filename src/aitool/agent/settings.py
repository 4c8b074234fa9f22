"""Arguments whose values the operator sets. A model neither sees nor fills them."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from aitool.agent.api_keys import in_words, key_variables
from aitool.agent.arguments import with_declared_types
from aitool.errors import AitoolError, ArgumentError
from aitool.model import Argument, Method, Tool
from aitool.net.json_codec import read_json, write_json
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


def setting_keys(tool: Tool) -> dict[str, list[tuple[Method, Argument]]]:
    """Map each key that can be set, `NAME` or `METHOD.NAME`, to the arguments that it sets."""
    keys: dict[str, list[tuple[Method, Argument]]] = {}
    for method in tool.methods:
        for argument in method.arguments:
            for key in (argument.name, f"{method.name}.{argument.name}"):
                keys.setdefault(key, []).append((method, argument))
    return keys


def covered_keys(tool: Tool, keys: Collection[str]) -> set[str]:
    """Return the keys that `keys` replace: a new `owner` also replaces each `METHOD.owner`."""
    return {*keys, *(f"{method.name}.{key}" for method in tool.methods for key in keys)}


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
    pairs = setting_keys(tool).get(key, ())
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
    """The settings of a tool's methods: from `METHOD.NAME`, then `NAME`, then the environment."""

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
            for argument in method.arguments:
                if (key := f"{method.name}.{argument.name}") not in given:
                    key = argument.name
                if argument.is_setting or key in given:
                    self._keys[method.name, argument.name] = key
                    self._add(
                        method, argument, given.get(key), variables if from_environment else {}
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
        elif text := exact_value(variables, self.variable(method, argument)):
            self.set_text(method, argument, text)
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
        """Set a value from text, which is converted to the argument's type and checked."""
        self._parse(method, argument, f"={text}")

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


def _only(method: Method, argument: Argument) -> Method:
    return replace(method, arguments=(replace(argument, required_with=()),))
