"""Evaluates the subset of JavaScript that is common in `{{ }}` and `${ }`, without running it.

Anything outside that subset is `Unknown`. None represents both null and undefined.
"""

import operator
from collections.abc import Callable
from typing import Any, Protocol

from aitool import lazy
from aitool.documents.scalars import as_text, plain_value
from aitool.model import Unknown

_TOKEN = lazy.regex(
    r"""\s*(\d+(?:\.\d+)?|[^\W\d][\w$]*|\$[\w$]*|'[^'\\]*'|"[^"\\]*"|[=!]==?|[<>]=?|&&|\|\||\S)"""
)
_NAME = lazy.regex(r"(?:[^\W\d]|\$)[\w$]*")
_LITERALS = {"true": True, "false": False, "null": None, "undefined": None}
_BY_PRECEDENCE = (("||",), ("&&",), ("==", "===", "!=", "!=="), ("<", ">", "<=", ">="), ("+", "-"))
_ON_NUMBERS = {
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "+": operator.add,
    "-": operator.sub,
}
_TEXT_METHODS: dict[str, Callable[[str], str]] = {
    "toUpperCase": str.upper,
    "toLowerCase": str.lower,
    "trim": str.strip,
}
_MAX_TOKENS = 100

JAVASCRIPT = Unknown("it needs JavaScript, which aitool does not run")

_Lazy = Callable[[], Any]


class ExpressionScope(Protocol):
    def lookup(self, path: list[str]) -> Any: ...

    def call(self, name: str, arguments: list[Any]) -> Any: ...


class _Unsupported(Exception):
    pass


def evaluate(text: str, scope: ExpressionScope) -> Any:
    tokens = _TOKEN.findall(text.strip())
    if len(tokens) > _MAX_TOKENS or tokens.count("(") + tokens.count("?") > 20:
        return JAVASCRIPT
    try:
        return _Parser(tokens, scope).whole()()
    except _Unsupported:
        return JAVASCRIPT


def names_in(text: str) -> list[str]:
    """List the variables that an expression reads, without members, functions and filters."""
    tokens = ["", *_TOKEN.findall(text.strip()), ""]
    return [
        token
        for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False)
        if _NAME.fullmatch(token)
        and token not in _LITERALS
        and before not in (".", "|")
        and after != "("
    ]


def is_truthy(value: Any) -> bool:
    return isinstance(value, list | dict) or bool(value)


class _Parser:
    """Parses to closures, so that the side of `||` or `?:` that is not taken is never evaluated."""

    def __init__(self, tokens: list[str], scope: ExpressionScope) -> None:
        self._tokens = ["", *reversed(tokens)]
        self._scope = scope

    def whole(self) -> _Lazy:
        result = self._conditional()
        self._expect("")
        return result

    def _conditional(self) -> _Lazy:
        condition = self._binary(0)
        if not self._accept("?"):
            return condition
        then = self._conditional()
        self._expect(":")
        otherwise = self._conditional()
        return _chain(condition, lambda value: then() if is_truthy(value) else otherwise())

    def _binary(self, level: int) -> _Lazy:
        if level == len(_BY_PRECEDENCE):
            return self._operand()
        left = self._binary(level + 1)
        while symbol := self._accept(*_BY_PRECEDENCE[level]):
            left = _operation(symbol, left, self._binary(level + 1))
        return left

    def _operand(self) -> _Lazy:
        if self._accept("!"):
            return _chain(self._operand(), lambda value: not is_truthy(value))
        operand = self._primary()
        while self._accept("."):
            operand = _text_method(operand, self._take(), self._arguments())
        return operand

    def _primary(self) -> _Lazy:
        token = self._take()
        if token == "(":
            inner = self._conditional()
            self._expect(")")
            return inner
        if token in _LITERALS:
            return lambda: _LITERALS[token]
        if token[0] in "0123456789":
            return lambda: plain_value(token)
        if token[0] in "'\"" and len(token) > 1:
            return lambda: token[1:-1]
        if not _NAME.fullmatch(token):
            raise _Unsupported
        path = [token]
        while self._tokens[-1] == "." and self._tokens[-2] not in _TEXT_METHODS:
            self._take()
            path.append(self._take())
        if self._tokens[-1] != "(":
            return lambda: self._scope.lookup(path)
        arguments = self._arguments()
        return lambda: self._scope.call(".".join(path), [argument() for argument in arguments])

    def _arguments(self) -> list[_Lazy]:
        self._expect("(")
        arguments: list[_Lazy] = []
        while not self._accept(")"):
            if arguments:
                self._expect(",")
            arguments.append(self._conditional())
        return arguments

    def _take(self) -> str:
        if len(self._tokens) == 1:
            raise _Unsupported
        return self._tokens.pop()

    def _accept(self, *symbols: str) -> str:
        return self._take() if self._tokens[-1] in symbols else ""

    def _expect(self, symbol: str) -> None:
        if self._tokens.pop() != symbol:
            raise _Unsupported


def _chain(operand: _Lazy, step: Callable[[Any], Any]) -> _Lazy:
    return lambda: value if isinstance(value := operand(), Unknown) else step(value)


def _text_method(operand: _Lazy, name: str, arguments: list[_Lazy]) -> _Lazy:
    if name not in _TEXT_METHODS or arguments:
        raise _Unsupported
    return _chain(operand, lambda v: _TEXT_METHODS[name](v) if isinstance(v, str) else JAVASCRIPT)


def _operation(symbol: str, left: _Lazy, right: _Lazy) -> _Lazy:
    if symbol in ("||", "&&"):
        return _chain(left, lambda v: v if is_truthy(v) == (symbol == "||") else right())
    return _chain(left, lambda a: _chain(right, lambda b: _combine(symbol, a, b))())


def _combine(symbol: str, left: Any, right: Any) -> Any:
    if isinstance(left, list | dict) or isinstance(right, list | dict):
        return JAVASCRIPT
    numbers = type(left) in (int, float) and type(right) in (int, float)
    if symbol[0] in "=!":
        same_type = numbers or type(left) is type(right)
        if not same_type and len(symbol) == 2 and left is not None and right is not None:
            return JAVASCRIPT  # Loose equality converts types.
        return (same_type and left == right) == (symbol[0] == "=")
    if symbol == "+" and (isinstance(left, str) or isinstance(right, str)):
        return JAVASCRIPT if None in (left, right) else as_text(left) + as_text(right)
    return _ON_NUMBERS[symbol](left, right) if numbers else JAVASCRIPT
