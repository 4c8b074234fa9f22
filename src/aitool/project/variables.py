"""Resolves the `${...}` of s.yaml as `s` does. A value that cannot be resolved is unknown."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from aitool import lazy
from aitool.documents import DocumentError, Node, Place, Source, Span, parse, read_source
from aitool.documents.limits import MAX_DEPTH
from aitool.documents.scalars import as_text
from aitool.model import Unknown
from aitool.project import expressions
from aitool.project.expressions import JAVASCRIPT
from aitool.project.settings import Setting, from_value
from aitool.spelling import closest, is_slip, same_letters, suggest

MAX_SIZE = 100_000
"""The most values in the expanded s.yaml. 100 characters of text count as one."""

_CALL = lazy.regex(r"([^()]*)\((.*)\)([^()]*)", re.DOTALL)
_QUOTED = lazy.regex(r"""'[^']+'|"[^"]+\"""")
_AT_RUN_TIME = lazy.regex(r"(resources\.[^.]+\.(output|info)|components\.[^.]+|self|shared)\.")
_OPERATOR = lazy.regex(r"[|?+*<>=&!]|\s-\s")
_FUNCTIONS = ("env", "env.init", "config", "secret", "file", "path", "json", "yaml", "str")
_CREDENTIAL_FIELDS = ("AccountID", "AccessKeyID", "AccessKeySecret", "SecurityToken")
_ABSENT_FROM_S = ("parseInt", "parseFloat", "Number", "String", "JSON.parse", "base64")


def references(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the start, end and expression of each `${...}`. An unclosed one is plain text."""
    start = text.find("${")
    while start >= 0 and (end := text.find("}", start)) >= 0:
        yield start, end + 1, text[start + 2 : end]
        start = text.find("${", end)


def place_of(node: Node, text: str) -> Place:
    """Find `text` inside a scalar. Falls back to the place of the whole scalar."""
    place = node.place
    if (offset := place.text.find(text)) < 0:
        return place
    start = place.span.start + offset
    return Place(place.source, Span(start, start + len(text)))


@dataclass
class VariableScope:
    """The names that a path can start with. Their values are resolved on first use."""

    roots: dict[str, Setting]
    inner: Mapping[int, "VariableScope"] = field(default_factory=dict)
    """By id: settings that have a scope of their own, as each resource does."""
    is_open: bool = False
    """A path that is not found here may still be valid for `s`."""


class Resolver:
    def __init__(self, functions: "Functions", problems: list[DocumentError]) -> None:
        self._functions = functions
        self._problems = problems
        self._done: dict[int, tuple[Setting, Setting]] = {}
        self._in_progress: set[int] = set()
        self.operands: set[Setting] = set()
        """The settings that were used inside strings and expressions."""

    def resolve(self, setting: Setting, scope: VariableScope) -> Setting:
        if setting.final:
            return setting
        if id(setting) in self._done:
            return self._done[id(setting)][1]
        if id(setting) in self._in_progress:
            cause = "it depends on itself, so `s` leaves the ${...} text in the value"
            raise Unresolvable(
                cause, "replace one reference in the cycle with a value", "variable-cycle"
            )
        if len(self._in_progress) > MAX_DEPTH // 2:
            raise self._limit_error(setting)
        self._in_progress.add(id(setting))
        try:
            result = self._resolve(setting, scope.inner.get(id(setting), scope))
        finally:
            self._in_progress.discard(id(setting))
        if result.size > MAX_SIZE or result.depth > MAX_DEPTH:
            raise self._limit_error(setting)
        self._done[id(setting)] = (setting, result)
        return result

    def _resolve(self, setting: Setting, scope: VariableScope) -> Setting:
        if isinstance(setting.children, dict):
            return setting.with_entries({k: self.resolve(s, scope) for k, s in setting.items()})
        if isinstance(setting.children, list):
            return Setting(setting.node, children=[self.resolve(s, scope) for s in setting])
        text, node = setting.text, setting.node
        if "<%" in text:
            return Setting(node, JAVASCRIPT)
        parts: list[Setting] = []
        done = 0
        for start, end, expression in references(text):
            result = self._evaluate(setting, expression, scope)
            if end - start == len(text):
                return result.set_at(node)
            parts += [Setting(node, text[done:start]), result]
            self.operands.add(result)
            done = end
        if sum(part.size for part in parts) > MAX_SIZE:
            raise self._limit_error(setting)
        return _joined(setting, [*parts, Setting(node, text[done:])])

    def _evaluate(self, setting: Setting, expression: str, scope: VariableScope) -> Setting:
        try:
            if "(" not in expression:
                return self._path(setting.node, expression.lstrip(), scope)
            reader = _TrackingScope(self, self._functions, setting, scope)
            value = expressions.evaluate(_with_bare_argument_quoted(expression), reader)
            return from_value(setting.node, value, reader.private, reader.params)
        except Unresolvable as error:
            written = f"${{{expression}}}"
            cause = f"{'this' if setting.private else written} cannot be resolved: {error.cause}"
            place = place_of(setting.node, written)
            self._problems.append(DocumentError(error.kind, place, cause, error.help))
            return Setting(setting.node, Unknown(cause, error.is_text), private=error.is_text)

    def _path(self, node: Node, text: str, scope: VariableScope) -> Setting:
        if _AT_RUN_TIME.match(text):
            return Setting(node, Unknown(f"${{{text}}} is known only during a deployment"))
        if text == "aliyun-cli" and node.key == "access":
            return Setting(node, Unknown("it names the profile of the aliyun CLI"))
        if text == "cwd":
            return Setting(node, str(node.document.path.parent), private=True)
        found = self.find(node, text.split("."), scope)
        if found.is_set:
            return found
        if scope.is_open:
            return Setting(node, JAVASCRIPT)
        raise Unresolvable(*self._why_not_found(node, text, scope))

    def find(self, node: Node, path: list[str], scope: VariableScope) -> Setting:
        setting = scope.roots.get(path[0]) or Setting(node)
        for key in path[1:]:
            scope = scope.inner.get(id(setting), scope)
            if setting.children is None:
                setting = self.resolve(setting, scope)
            is_index = isinstance(setting.children, list) and key.isdecimal() and len(key) < 9
            setting = setting[int(key) if is_index else key]
        return self.resolve(setting, scope)

    def _why_not_found(self, node: Node, text: str, scope: VariableScope) -> tuple[str, str]:
        path = text.split(".")
        if "[" in text:
            return "brackets do not work in a path", "write list.0 or map.key"
        if _OPERATOR.search(text):
            return "operators work only next to a call such as env()", "put the value in `vars`"
        if text != text.rstrip():
            return "the space before `}` becomes part of the name", "remove the space"
        if path[0] == "env" and len(path) == 2:
            return "this is the older syntax", f"write ${{env('{path[1]}')}}"
        if path[0] in ("this", "resources") and path[0] not in scope.roots:
            return f"`{path[0]}` exists only inside a resource", "use a value from `vars`"
        if path[:2] == ["this", "output"]:
            return "`this.output` does not work", "write ${resources.NAME.output...}"
        if same_letters(text, "default-suffix"):
            return (
                "${default-suffix} works only in a default of publish.yaml",
                "use a {{ }} placeholder here",
            )
        if text == node.key and text.endswith("PATH"):
            return "shell variables are not expanded here", "write the full value"
        if path[0] not in scope.roots:
            return f"`{path[0]}` is not defined", self._suggest_root(path, scope)
        length = 2
        while length < len(path) and self.find(node, path[:length], scope).is_set:
            length += 1
        parent = scope.roots[path[0]].at(tuple(path[1 : length - 1]))
        names = [name for name, child in parent.items() if child.is_set]
        name, where = path[min(length, len(path)) - 1], ".".join(path[: length - 1])
        help = suggest(name, names) if names else f"define it under `{where}`"
        return f"`{where}` has no value for `{name}`", help

    def _suggest_root(self, path: list[str], scope: VariableScope) -> str:
        for root in ("vars", "resources"):
            if root in scope.roots and scope.roots[root][path[0]].is_set:
                return f"write ${{{root}.{'.'.join(path)}}}"
        if len(path) == 1:
            return f"write ${{env('{path[0]}')}}, or ${path[0]} to leave it to the shell"
        return suggest(path[0], scope.roots)

    def _limit_error(self, setting: Setting) -> DocumentError:
        cause = f"variables expand to more than {MAX_SIZE:,} values, or are nested too deeply"
        return DocumentError("over-limit", setting.node.key_place, cause, "use fewer references")


class _TrackingScope:
    """The scope of one expression. It tracks which parameters and secrets were used."""

    def __init__(
        self, resolver: Resolver, functions: "Functions", setting: Setting, scope: VariableScope
    ) -> None:
        self._resolver = resolver
        self._functions = functions
        self._node = setting.node
        self._scope = scope
        self.private = setting.private
        self.params = setting.params

    def lookup(self, path: list[str]) -> Any:
        if path[0] not in self._scope.roots:
            return None if len(path) == 1 and path[0] != "cwd" else JAVASCRIPT
        found = self._resolver.find(self._node, path, self._scope)
        self._resolver.operands.add(found)
        self.private |= found.private
        self.params += found.params
        return found.value

    def call(self, name: str, arguments: list[Any]) -> Any:
        value, private = self._functions.call(name, arguments, self._node.document.path.parent)
        self.private |= private
        return value


def _with_bare_argument_quoted(expression: str) -> str:
    """Quote a call's unquoted argument, which `s` reads as one string."""
    call = _CALL.fullmatch(expression)
    if not call or call[1].strip() == "str":
        return expression
    if _QUOTED.search(call[2]):
        return re.sub(r"\benv\(\s*(\w+)\s*,", r"env('\1',", expression)
    return f'{call[1]}("{call[2]}"){call[3]}'


def _joined(setting: Setting, parts: list[Setting]) -> Setting:
    unknown = next((part.value for part in parts if not part.is_known), None)
    return Setting(
        setting.node,
        Unknown(unknown.reason, True) if unknown else "".join(as_text(p.value) for p in parts),
        private=setting.private or any(part.private for part in parts),
        params=setting.params + tuple(name for part in parts for name in part.params),
    )


class Unresolvable(Exception):
    """An expression cannot be resolved. `kind` is the id of the lint rule that reports it."""

    def __init__(self, cause: str, help: str, kind: str = "unresolved-variable") -> None:
        self.cause = cause
        self.help = help
        self.kind = kind
        self.is_text = kind == "unset-variable"


class Functions:
    """The functions that `${...}` can call. Each returns a value and whether it is private."""

    def __init__(
        self, variables: Mapping[str, str], config: Mapping[str, str], secrets: Mapping[str, str]
    ) -> None:
        """`secrets` are the variables that a build makes of secret parameters."""
        self._secrets = secrets
        self._variables = variables
        self._config = config
        self.variables_read: dict[str, str] = {}

    def call(self, name: str, arguments: list[Any], folder: Path) -> tuple[Any, bool]:
        if name in _ABSENT_FROM_S:
            help = "for a number or other data from text, use json(...)"
            raise Unresolvable(f"`s` has no function {name}()", help)
        if name not in _FUNCTIONS:
            if "." not in name and (meant := closest(name, _FUNCTIONS, 0.65)):
                raise Unresolvable(f"`s` has no function {name}()", f"did you mean {meant}()?")
            return JAVASCRIPT, False
        first = arguments[0] if arguments else None
        if isinstance(first, Unknown):
            return Unknown(first.reason, name not in ("json", "yaml", "env.init")), True
        if first is None:
            raise Unresolvable(f"{name}() has no argument", "put its argument in quotes")
        text = as_text(first)
        if name == "env":
            return self._env(text, arguments[1:])
        for known in _CREDENTIAL_FIELDS if name == "config" else ():
            if text != known and is_slip(text, known):
                raise Unresolvable("a credential has no such field", f"did you mean `{known}`?")
        if name in ("config", "secret"):
            stored = Unknown(f"{name}('{text}') is stored by `s`", is_text=True)
            return (self._config.get(text, stored) if name == "config" else stored), True
        if name in ("file", "path"):
            return _file(name, folder, text), True
        if name == "env.init":
            return _number(text), False
        return (text if name == "str" else _data(name, text)), False

    def _env(self, name: str, defaults: list[Any]) -> tuple[Any, bool]:
        if value := self._secrets.get(name) or self._variables.get(name):
            self.variables_read[name] = value
            return value, True
        if defaults and defaults[0] is not None:
            return defaults[0], False
        if defaults or "," in name:
            raise Unresolvable("the default value is invalid", "write env('NAME', 'default')")
        help = "set it where you deploy, or in .env, or give a default: env('NAME', 'default')"
        raise Unresolvable(f"{name} is not set here", help, "unset-variable")


def _file(function: str, folder: Path, name: str) -> str:
    path = Path(os.path.abspath(folder / name))
    if not os.path.exists(path):
        raise Unresolvable("the file does not exist", "give a path relative to this file")
    if function == "path":
        return str(path) + (os.sep if name.endswith("/") else "")
    if not path.is_file():
        raise Unresolvable("that is not a file", "name a text file")
    try:
        return read_source(path).text
    except DocumentError as error:
        raise Unresolvable(error.cause, error.help) from None


def _number(text: str) -> int:
    if not (digits := re.match(r"\s*-?\d{1,18}", text)):
        raise Unresolvable("env.init() gives NaN for a name", "write json(env('NAME'))")
    return int(digits[0])


def _data(function: str, text: str) -> Any:
    try:
        return parse(Source(Path(f"value.{function}"), text)).data
    except DocumentError:
        raise Unresolvable(f"the text is not valid {function.upper()}", "correct it") from None
