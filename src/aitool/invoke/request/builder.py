"""Builds the request of an OpenAPI operation from checked arguments."""

import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote, unquote

from aitool import lazy
from aitool.errors import ArgumentError
from aitool.invoke.arguments.values import as_json
from aitool.invoke.request import styles
from aitool.invoke.request.body import encode_body, omitted_error
from aitool.invoke.request.parts import RequestParts
from aitool.model import HttpBinding, HttpParameter, Method
from aitool.net.media_types import is_json
from aitool.project.openapi.api import TEMPLATE

# These follow from the URL and the body. As arguments they could reroute or split a request.
_COMPUTED_HEADERS = ("host", "content-length", "transfer-encoding", "connection", "upgrade")
_CONTROL = lazy.regex(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")


class RequestBuilder:
    """Builds the requests of one OpenAPI operation."""

    def __init__(self, method: Method, binding: HttpBinding, all_methods: Iterable[Method]) -> None:
        self._method = method
        self._binding = binding
        # Some descriptions tell operations apart with a query or a fragment in the path.
        route, _, fixed = binding.path.partition("#")[0].partition("?")
        self._route = "/" + route.removeprefix("/")
        in_query = {p.name for p in binding.parameters if p.location == "query"}
        pairs = (piece.partition("=")[::2] for piece in fixed.split("&") if piece)
        self._fixed_query = [pair for pair in pairs if unquote(pair[0]) not in in_query]
        start = self._route.partition("{")[0]
        self._similar_routes = [
            (other.name, other.binding.path.split("/"))
            for other in all_methods
            if isinstance(other.binding, HttpBinding)
            and other.binding.verb == binding.verb
            and other.binding.path.startswith(start)
            and other.binding.path != binding.path
        ]
        self._required = {argument.name for argument in method.arguments if argument.required}
        accepted = [kind for kind in binding.reply_types if is_json(kind)][:1]
        self._accept = " ".join((", ".join(accepted or binding.reply_types) or "*/*").split())

    def build(self, arguments: Mapping[str, Any]) -> RequestParts:
        parts = RequestParts(self._binding.verb, "", headers={"accept": self._accept})
        in_path = {}
        for parameter in self._binding.parameters:
            value = arguments.get(parameter.argument)
            if value is not None and parameter.media_type and is_json(parameter.media_type):
                value = as_json(value)
            if parameter.location == "path":
                in_path[parameter.name] = _segment(parameter, value)
                continue
            is_sent = value is not None and _place(parts, parameter, value)
            if not is_sent and parameter.argument in self._required:
                raise omitted_error(self._method, parameter.argument)
        parts.path = _filled(self._route, in_path)
        parts.query[:0] = [
            (_filled(name, in_path), _filled(value, in_path)) for name, value in self._fixed_query
        ]
        if in_path:
            self._check_route(unquote(parts.path).split("/"))
        if body := encode_body(self._method, self._binding, arguments):
            parts.headers["content-type"], parts.body = body
        return parts

    def _check_route(self, segments: list[str]) -> None:
        """Reject a path that would reach another route. Many servers unescape it before routing."""
        if any(step in (".", "..") for segment in segments for step in re.split(r"[\\;]", segment)):
            raise ArgumentError(
                f"cannot call `{self._method.name}`: a `.` or `..` would change its route",
                help="give the value without them",
            )
        own = self._route.split("/")
        for name, other in self._similar_routes:
            is_preferred = len(other) != len(own) or _wildcards(other) < _wildcards(own)
            if len(other) == len(segments) and is_preferred and all(map(_matches, other, segments)):
                raise ArgumentError(
                    f"cannot call `{self._method.name}`: these arguments produce the path of "
                    f"`{name}`, which would run instead",
                    help=f"call `{name}` if you mean that, or give other values",
                )


def _filled(template: str, in_path: Mapping[str, str]) -> str:
    return "".join(
        in_path.get(piece, "") if index % 2 else quote(piece, safe="/%:@!$&'()*+,;=")
        for index, piece in enumerate(TEMPLATE.split(template))
    )


def _wildcards(route: list[str]) -> list[tuple[bool, bool]]:
    """Rank a route as servers do: fixed text, then text with a variable, then a variable."""
    return [("{" in segment, bool(TEMPLATE.fullmatch(segment))) for segment in route]


def _matches(template: str, segment: str) -> bool:
    first, *fixed = TEMPLATE.split(template)[::2]
    if not fixed:
        return template == segment
    has_ends = segment.startswith(first) and segment.endswith(fixed[-1])
    return has_ends and all(text in segment for text in fixed)


def _segment(parameter: HttpParameter, value: Any) -> str:
    if not (text := styles.expand(parameter.name, value, parameter.style, parameter.explode)):
        raise ArgumentError(
            f"`{parameter.argument}` is part of the path, so it cannot be empty",
            help="give it a value",
        )
    return text


def _place(parts: RequestParts, parameter: HttpParameter, value: Any) -> bool:
    """Add a parameter to the request. Returns False if it is left out for being empty."""
    name, style, explode = parameter.name, parameter.style, parameter.explode
    if parameter.location == "query":
        escape = styles.escape_unreserved if parameter.allow_reserved else styles.escape
        pairs = list(styles.pairs(name, value, style, explode, escape))
        parts.query += pairs
        # Such an object only groups parameters, which may all be optional.
        return bool(pairs) or (explode and style == "form" and isinstance(value, dict))
    if parameter.location == "cookie":
        pairs = list(styles.pairs(name, value, "form", explode, _escape_cookie))
        for pair in pairs:
            parts.add_cookie("=".join(pair))
        return bool(pairs)
    if value in ([], (), {}):
        return False
    if name.lower() not in _COMPUTED_HEADERS:
        text = styles.expand(name, value, "simple", explode, str)
        if _CONTROL.search(text):
            raise ArgumentError(
                f"`{parameter.argument}` is sent as a header, so it cannot contain a line break or "
                "another control character",
                help="remove it",
            )
        if name.lower() == "cookie":
            parts.add_cookie(text.strip(" \t"))
        else:
            parts.headers[name.lower()] = text.strip(" \t")
    return True


def _escape_cookie(text: str) -> str:
    """Escape only what a cookie cannot contain, because most servers do not unescape cookies."""
    return quote(text, safe="!#$&'()*+/:<=>?@[]^`{|}")
