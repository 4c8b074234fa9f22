"""Gives a function the values that its type hints promise, and describes those hints as schemas.

A Python scaffold has a copy of this file, so it needs only the standard library of Python 3.10.
pydantic is imported only for a hint that needs it.
"""

import base64
import dataclasses
import enum
import inspect
import json
import keyword
import math
import operator
import re
import sys
import threading
import types
import typing
from collections import abc
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin
from urllib.parse import quote, unquote, unquote_to_bytes
from uuid import UUID

__all__ = ["BadArguments", "File", "Limits"]

_Schema = dict[str, Any]
_NOTHING: Any = inspect.Parameter.empty
_FILE = {"type": "string", "format": "data-url"}
_LOOP_LOCK = threading.Lock()


class BadArguments(ValueError):
    """The caller's error. Over HTTP, the response has status 400 and this message."""


class File(bytes):
    """The bytes of a file, with its media type and its name: an argument or a result."""

    media_type: str
    name: str

    def __new__(cls, content: bytes, media_type: str = "", name: str = "") -> "File":
        file = super().__new__(cls, content)
        if name and not media_type:
            import mimetypes

            media_type = mimetypes.guess_type(name)[0] or ""
        file.media_type, file.name = media_type or "application/octet-stream", name
        return file

    @property
    def headers(self) -> dict[str, str]:
        """The headers of an HTTP response that is this file."""
        named = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(self.name, safe='')}"}
        return {"Content-Type": self.media_type} | (named if self.name else {})

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> Any:
        from pydantic_core import core_schema

        as_text = core_schema.plain_serializer_function_ser_schema(to_json, when_used="json")
        return core_schema.no_info_plain_validator_function(_file, serialization=as_text)

    @classmethod
    def __get_pydantic_json_schema__(cls, *_: Any) -> _Schema:
        return dict(_FILE)


@dataclasses.dataclass(frozen=True)
class Limits:
    """The allowed range of a value, as in `Annotated[int, Limits(ge=1, le=14)]`."""

    ge: float | None = None
    gt: float | None = None
    le: float | None = None
    lt: float | None = None
    min_length: int | None = None
    max_length: int | None = None
    pattern: str | None = None

    # With these two, it also works inside a pydantic model.
    __is_annotated_types_grouped_metadata__ = True

    def __iter__(self) -> Iterator[Any]:
        import pydantic

        yield from pydantic.Field(**dataclasses.asdict(self)).metadata


# Each limit's keyword in a schema, its test, and the words for a value that fails the test.
_LIMITS: dict[str, tuple[str, Callable[[Any, Any], Any], str]] = {
    "ge": ("minimum", operator.ge, "be at least"),
    "gt": ("exclusiveMinimum", operator.gt, "be more than"),
    "le": ("maximum", operator.le, "be at most"),
    "lt": ("exclusiveMaximum", operator.lt, "be less than"),
    "min_length": ("minLength", lambda v, n: len(v) >= n, "have a length of at least"),
    "max_length": ("maxLength", lambda v, n: len(v) <= n, "have a length of at most"),
    "pattern": ("pattern", lambda v, pattern: re.search(pattern, v), "match"),
}


class _ExactFloat(float):
    """A JSON number that keeps its digits, so that a `Decimal` gets 19.90 exactly."""

    def __init__(self, digits: str) -> None:
        self.digits = digits

    def __str__(self) -> str:
        return self.digits


def parse_arguments(text: str | bytes) -> dict[str, Any]:
    """Read the JSON object of a request."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text.strip() or "{}", parse_float=_ExactFloat), dict):
            return value
    raise BadArguments("the arguments must be a JSON object")


def call(run: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    """Call `run`, which may be async. Returns a `File`, or values that JSON can hold."""
    result = run(**_parameters_of(run).convert(arguments))
    if inspect.iscoroutine(result):
        import asyncio

        with _LOOP_LOCK:
            loop = _event_loop()
        result = asyncio.run_coroutine_threadsafe(result, loop).result()
    if isinstance(result, bytes | bytearray):
        return result if isinstance(result, File) else File(bytes(result))
    return to_json(result)


@cache
def _event_loop() -> Any:
    """Start the one loop of all calls. A client that they share works only on its first loop."""
    import asyncio

    def serve() -> None:
        while True:
            with suppress(SystemExit, KeyboardInterrupt):  # The call that raised it gets it.
                loop.run_forever()

    loop = asyncio.new_event_loop()
    threading.Thread(target=serve, daemon=True).start()
    return loop


def to_json(value: Any) -> Any:
    """Convert a result to values that JSON can hold. A file inside it becomes a data: URL."""
    if isinstance(value, enum.Enum):
        return to_json(value.value)
    if value is None or isinstance(value, str | int | float):
        return None if isinstance(value, float) and not math.isfinite(value) else value
    if isinstance(value, abc.Mapping):
        return {to_json(key): to_json(inner) for key, inner in value.items()}
    if isinstance(value, bytes | bytearray):
        file = value if isinstance(value, File) else File(bytes(value))
        name = f";name={quote(file.name, safe='')}" if file.name else ""
        return f"data:{file.media_type}{name};base64,{base64.b64encode(file).decode()}"
    if isinstance(value, abc.Sequence | abc.Set | abc.Iterator):
        return [to_json(item) for item in value]
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal | UUID):
        return str(value)
    if dataclasses.is_dataclass(value) and not _is_pydantic(type(value)):
        return {f.name: to_json(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers.
        return to_json(value.tolist())
    with suppress(ImportError):
        import pydantic_core

        return to_json(pydantic_core.to_jsonable_python(value, by_alias=True))
    raise TypeError(f"a result cannot contain a {type(value).__name__}, which has no JSON form")


class _Member(NamedTuple):
    """A parameter of a function, or a field of a class."""

    name: str
    hint: Any
    is_required: bool
    default: Any = _NOTHING


class TypedParameters:
    """The parameters of one function. `from_` stands for the argument `from`."""

    def __init__(self, run: Callable[..., Any]) -> None:
        self._run = run
        self._signature = inspect.signature(run)
        self._members: dict[str, _Member] = {}
        self.takes_others = False
        for name, parameter in self._signature.parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                self.takes_others = True
                continue
            if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL):
                raise TypeError(f"`{name}` is {parameter.kind.description}")
            key = name[:-1] if name.endswith("_") and keyword.iskeyword(name[:-1]) else name
            hint, default = self._resolved(parameter.annotation), parameter.default
            self._members[key] = _member(name, hint, default)

    def convert(self, arguments: abc.Mapping[str, Any]) -> dict[str, Any]:
        """Return the keyword arguments for the function, or raise `BadArguments`."""
        try:
            return _convert_members(self._members, arguments, "", self.takes_others)
        except RecursionError:
            raise BadArguments("the arguments are nested too deeply") from None

    def input_schema(self) -> _Schema:
        """The schema of the arguments. Each `description` of an object is a whole docstring."""
        writer = _SchemaWriter("validation")
        schema = writer.members(self._members, inspect.getdoc(self._run))
        return writer.whole(schema | {"additionalProperties": self.takes_others})

    def output_schema(self) -> _Schema:
        writer = _SchemaWriter("serialization")
        return writer.whole(writer.schema(self._resolved(self._signature.return_annotation)))

    def _resolved(self, hint: Any) -> Any:
        if hint is _NOTHING:
            return Any
        target = inspect.unwrap(getattr(self._run, "func", self._run))
        module = inspect.getmodule(target)
        names = getattr(target, "__globals__", vars(module) if module else {})
        holder = types.SimpleNamespace(__annotations__={"hint": hint})
        return typing.get_type_hints(holder, names, include_extras=True)["hint"]


_parameters_of = cache(TypedParameters)


def _is_field(default: Any) -> bool:
    return type(default).__name__ == "FieldInfo"


def _member(name: str, hint: Any, default: Any) -> _Member:
    if _is_field(default):  # days: int = pydantic.Field(3, ge=1)
        return _Member(name, Annotated[hint, default], default.is_required(), default)
    return _Member(name, hint, default is _NOTHING, default)


@cache
def _members_of(kind: type) -> dict[str, _Member] | None:
    """The fields of a dataclass or a TypedDict."""
    if not (dataclasses.is_dataclass(kind) or hasattr(kind, "__required_keys__")):
        return None
    hints = typing.get_type_hints(kind, localns={kind.__name__: kind}, include_extras=True)
    members = {}
    for field in dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ():
        default = _NOTHING if field.default is dataclasses.MISSING else field.default
        member = _member(field.name, hints[field.name], default)
        is_optional = field.default_factory is not dataclasses.MISSING or not field.init
        members[field.name] = member._replace(is_required=False) if is_optional else member
    for name, hint in hints.items() if hasattr(kind, "__required_keys__") else ():
        mark = getattr(get_origin(hint), "_name", None)
        is_listed = name in getattr(kind, "__required_keys__", ()) and mark != "NotRequired"
        members[name] = _Member(name, hint, is_listed or mark == "Required")
    return members


def _split(hint: Any) -> tuple[Any, list[Any]]:
    """Remove what only wraps a type. Returns the type and the notes of `Annotated`."""
    origin = get_origin(hint)
    if origin is Annotated:
        bare, notes = _split(get_args(hint)[0])
        return bare, [*notes, *get_args(hint)[1:]]
    if getattr(origin, "_name", None) in ("Required", "NotRequired", "ReadOnly"):
        return _split(get_args(hint)[0])
    if hasattr(hint, "__supertype__"):
        return _split(hint.__supertype__)
    return type(None) if hint is None else hint, []


def _is_pydantic(thing: Any) -> bool:
    if isinstance(thing, type):
        return hasattr(thing, "__pydantic_core_schema__")
    package = type(thing).__module__.partition(".")[0]
    return package in ("pydantic", "annotated_types")


@cache
def _adapter(hint: Any) -> Any:
    try:
        import pydantic

        return pydantic.TypeAdapter(hint)
    except (ImportError, TypeError, RuntimeError):
        raise TypeError(f"the hint {getattr(hint, '__name__', hint)} has no JSON form") from None


def _limits(notes: list[Any]) -> Iterator[tuple[str, Any]]:
    for note in notes:
        if isinstance(note, Limits):
            yield from ((name, n) for name, n in vars(note).items() if n is not None)


def _form(bare: Any, notes: list[Any]) -> tuple[str, Any]:
    """Classify a hint, so that its schema and its conversion agree."""
    origin, inner = get_origin(bare) or bare, get_args(bare)
    if any(map(_is_pydantic, notes)) or (isinstance(bare, type) and _is_pydantic(bare)):
        # A field's name and default mean nothing to an adapter.
        parts = [part for note in notes for part in getattr(note, "metadata", [note])]
        for note in notes:
            if isinstance(tag := getattr(note, "discriminator", None), str):
                parts.insert(0, sys.modules["pydantic"].Discriminator(tag))
        if any(map(_is_pydantic, parts)) or _is_pydantic(bare):
            return "pydantic", Annotated[(bare, *parts)] if parts else bare
    if bare is Any or bare is object:
        return "any", None
    if origin in (typing.Union, types.UnionType):
        return "union", inner
    if origin is Literal:
        return "choice", inner
    if isinstance(bare, enum.EnumMeta):
        return "choice", list(bare)
    if origin in _SCALARS:
        return "scalar", _SCALARS[origin]
    if origin is tuple and inner and inner[-1] is not ...:
        return "tuple", inner
    if origin in _LISTS:
        return "list", (_LISTS[origin], inner[0] if inner else Any)
    if origin in (dict, abc.Mapping, abc.MutableMapping):
        return "mapping", inner or (str, Any)
    if isinstance(origin, type) and not inner and (members := _members_of(origin)) is not None:
        return "class", members
    return "pydantic", bare


def _convert(hint: Any, value: Any, place: str) -> Any:
    bare, notes = _split(hint)
    form, detail = _form(bare, notes)
    if form == "pydantic":
        return _convert_with_pydantic(_adapter(detail), value, place)
    converted = _convert_bare(bare, form, detail, value, place)
    for name, limit in _limits(notes) if converted is not None else ():
        is_exact = isinstance(converted, Decimal) and isinstance(limit, float)
        if not _LIMITS[name][1](converted, Decimal(str(limit)) if is_exact else limit):
            raise _wrong(place, f"{_LIMITS[name][2]} {limit}")
    return converted


def _convert_bare(bare: Any, form: str, detail: Any, value: Any, place: str) -> Any:
    if form == "any":
        return _with_floats(value)
    if form == "union":
        return _convert_union(detail, value, place)
    if form == "scalar":
        try:
            return detail.read(value)
        except (ValueError, TypeError, ArithmeticError):
            raise _wrong(place, f"be {detail.words}") from None
    if form == "choice":
        for choice in detail:
            plain = to_json(choice)
            is_same = plain == value and isinstance(plain, bool) == isinstance(value, bool)
            if is_same or (not isinstance(plain, str) and json.dumps(plain) == value):
                return choice
        raise _wrong(place, f"be one of {json.dumps(to_json(detail), ensure_ascii=False)}")
    if form == "tuple":
        if not isinstance(value, list) or len(value) != len(detail):
            raise _wrong(place, f"be a list of {len(detail)} items")
        return tuple(_convert(detail[i], item, f"{place}[{i}]") for i, item in enumerate(value))
    if form == "list":
        if not isinstance(value, list):
            raise _wrong(place, "be a list")
        items = [_convert(detail[1], item, f"{place}[{i}]") for i, item in enumerate(value)]
        try:
            return detail[0](items)
        except TypeError:
            raise _wrong(place, "be a list of simple values") from None
    if not isinstance(value, dict):
        raise _wrong(place, "be an object")
    if form == "mapping":
        pairs = ((key, inner, f"{place}.{key}") for key, inner in value.items())
        return {_convert(detail[0], k, at): _convert(detail[1], v, at) for k, v, at in pairs}
    given = _convert_members(_settable(bare, detail), value, f"{place}.")
    try:
        return bare(**given)
    except ValueError as error:  # From __post_init__.
        raise BadArguments(f"'{place}' is invalid: {error}") from None


def _settable(kind: Any, members: dict[str, _Member]) -> dict[str, _Member]:
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    computed = {field.name for field in fields if not field.init}
    return {name: member for name, member in members.items() if name not in computed}


def _convert_members(
    members: dict[str, _Member], given: abc.Mapping[str, Any], prefix: str, is_open: bool = False
) -> dict[str, Any]:
    values = {key: _with_floats(value) for key, value in given.items() if key not in members}
    faults = [f"there is no argument '{prefix}{key:.80}'" for key in values if not is_open]
    for key, (name, hint, is_required, default) in members.items():
        if key in given:
            try:
                values[name] = _convert(hint, given[key], prefix + key)
                continue
            except BadArguments as error:
                # Models often send null for an optional argument that they leave out.
                if is_required or given[key] is not None:
                    faults.append(str(error))
        elif is_required:
            faults.append(f"missing a required argument: '{prefix}{key}'")
        if not is_required and default is not _NOTHING:
            is_field = _is_field(default)
            values[name] = default.get_default(call_default_factory=True) if is_field else default
    if faults:
        raise BadArguments("; ".join(faults[:10]))
    return values


def _convert_union(hints: tuple[Any, ...], value: Any, place: str) -> Any:
    if value is None and type(None) in hints:
        return None
    faults = []
    # The value's own type goes first, so that "1" stays text for `int | str`.
    own = float if isinstance(value, float) else type(value)
    for hint in sorted(hints, key=lambda hint: _split(hint)[0] is not own):
        try:
            return _convert(hint, value, place)
        except BadArguments as error:
            faults += [str(error)] * (hint is not type(None))
    raise BadArguments(", or ".join(dict.fromkeys(faults)))


def _convert_with_pydantic(adapter: Any, value: Any, place: str) -> Any:
    import pydantic

    try:
        return adapter.validate_python(_with_floats(value, _for_pydantic))
    except pydantic.ValidationError as error:
        faults = ((".".join(map(str, (place, *e["loc"]))), e["msg"]) for e in error.errors()[:10])
        raise BadArguments("; ".join(f"'{at}' is invalid: {why}" for at, why in faults)) from None


def _for_pydantic(number: float) -> float:
    # Through a float, an `int` field would get a neighbour of a large whole number.
    is_large = 2**53 < abs(number) < math.inf
    return _integer(number) if is_large and (exact := _decimal(number)) == int(exact) else number


def _plain_float(number: float) -> float:
    return float(number) if isinstance(number, _ExactFloat) else number


def _with_floats(value: Any, change: Callable[[float], float] = _plain_float) -> Any:
    if isinstance(value, dict):
        return {key: _with_floats(inner, change) for key, inner in value.items()}
    if isinstance(value, list):
        return [_with_floats(item, change) for item in value]
    return change(value) if isinstance(value, float) else value


def _wrong(place: str, need: str) -> BadArguments:
    return BadArguments(f"'{place}' must {need}")


def _only(kind: type) -> Callable[[Any], Any]:
    def read(value: Any) -> Any:
        if not isinstance(value, kind):
            raise TypeError
        return value

    return read


def _decimal(value: Any) -> Decimal:
    """Read a number. In a URL's query it comes as text."""
    if not isinstance(value, int | float | str) or not math.isfinite(number := Decimal(str(value))):
        raise ValueError
    return number


def _integer(value: Any) -> int:
    if (number := _decimal(value)) != number.to_integral_value():
        raise ValueError
    return int(number)


def _boolean(value: Any) -> bool:
    if value not in ("true", "false") and not isinstance(value, bool):
        raise ValueError
    return value in (True, "true")


def _moment(kind: Any, pattern: str) -> Callable[[Any], Any]:
    """Read the same forms on each version of Python. 3.10 knows no `Z` and few fractions."""

    def read(value: Any) -> Any:
        if not re.fullmatch(pattern, value, re.ASCII):
            raise ValueError
        text = re.sub(r"\.(\d+)", lambda match: f".{match[1]:0<6.6}", value)
        return kind.fromisoformat(re.sub("[Zz]$", "+00:00", text))

    return read


def _file(value: Any) -> File:
    """Read a data: URL, or plain base64."""
    if isinstance(value, bytes):
        return value if isinstance(value, File) else File(value)
    if not isinstance(value, str):
        raise ValueError("a file must be a data: URL or base64")
    head, _, data = value.partition(",") if value[:5].lower() == "data:" else ("", "", value)
    media_type, *options = head[5:].split(";")
    named = {key.strip().lower(): text for key, _, text in (o.partition("=") for o in options)}
    content = unquote_to_bytes(data)
    if "base64" in named or not head:
        content = base64.b64decode(content.translate(None, b"\r\n"), b"-_", validate=True)
    # The function may use the name as a path, so folders are removed.
    name = re.split(r"[/\\:]", unquote(named.get("name", "")))[-1]
    name = "".join(filter(str.isprintable, name))
    is_type = re.fullmatch(r"[\w.+-]+/[\w.+-]+", media_type, re.ASCII)
    return File(content, media_type if is_type else "", name if name.strip(". ") else "")


class _Scalar(NamedTuple):
    schema: _Schema
    words: str
    read: Callable[[Any], Any]


def _text(format: str, words: str, read: Callable[[Any], Any]) -> _Scalar:
    return _Scalar({"type": "string", "format": format}, words, read)


_DAY = r"\d{4}-\d\d-\d\d"
_CLOCK = r"\d\d:\d\d(:\d\d(\.\d+)?)?([Zz]|[+-]\d\d:\d\d)?"
_SCALARS: dict[Any, _Scalar] = {
    type(None): _Scalar({"type": "null"}, "null", _only(type(None))),
    str: _Scalar({"type": "string"}, "a string", _only(str)),
    bool: _Scalar({"type": "boolean"}, "true or false", _boolean),
    int: _Scalar({"type": "integer"}, "an integer", _integer),
    float: _Scalar({"type": "number"}, "a number", lambda value: float(_decimal(value))),
    Decimal: _Scalar({"type": "number"}, "a number", _decimal),
    date: _text("date", "a date such as 2027-01-31", _moment(date, _DAY)),
    time: _text("time", "a time such as 08:30:00", _moment(time, _CLOCK)),
    datetime: _text(
        "date-time",
        "a date and time such as 2027-01-31T08:30:00+08:00",
        _moment(datetime, f"{_DAY}([Tt ]{_CLOCK})?"),
    ),
    UUID: _text("uuid", "a UUID", lambda value: UUID(_only(str)(value))),
    **dict.fromkeys((bytes, File), _Scalar(_FILE, "a file, as a data: URL or base64", _file)),
}
_LISTS: dict[Any, type] = {
    **dict.fromkeys((list, abc.Sequence, abc.Collection, abc.Iterable, abc.Iterator), list),
    **{kind: kind for kind in (tuple, set, frozenset)},
    abc.Set: frozenset,
}
_JSON_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number"}


class _SchemaWriter:
    """Writes JSON Schema 2020-12. `mode` is pydantic's word for arguments or for a result."""

    def __init__(self, mode: str) -> None:
        self._mode = mode
        self._is_result = mode == "serialization"
        self._definitions: dict[str, _Schema] = {}
        self._names: dict[type, str] = {}

    def whole(self, schema: _Schema) -> _Schema:
        return schema | {"$defs": self._definitions} if self._definitions else schema

    def members(self, members: dict[str, _Member], docstring: str | None) -> _Schema:
        properties = {}
        for key, (name, hint, _, default) in members.items():
            try:
                properties[key] = self.schema(hint) | self._default(default)
            except TypeError as error:
                raise TypeError(f"`{name}`: {error}") from None
        schema: _Schema = {"type": "object", "properties": properties}
        if required := [key for key, member in members.items() if member.is_required]:
            schema["required"] = required
        return schema | ({"description": docstring} if docstring else {})

    def schema(self, hint: Any) -> _Schema:
        bare, notes = _split(hint)
        form, detail = _form(bare, notes)
        schema = self._bare(bare, form, detail)
        for branch in schema.get("anyOf", [schema]) if form != "pydantic" else ():
            counted = {"array": "Items", "object": "Properties"}.get(branch.get("type"), "Length")
            is_limited = branch.get("type") != "null" and branch.get("format") != "data-url"
            for name, limit in _limits(notes) if is_limited else ():
                if isinstance(limit, int | float | str):
                    branch[_LIMITS[name][0].replace("Length", counted)] = limit
        for note in notes:
            if text := note if isinstance(note, str) else getattr(note, "description", None):
                schema["description"] = text
        return schema

    def _default(self, default: Any) -> _Schema:
        if _is_field(default):
            has_value = not (default.is_required() or default.default_factory)
            default = default.default if has_value else _NOTHING
        # A default such as date.today() would be out of date in a description.
        if self._is_result or default is _NOTHING or isinstance(default, date | UUID | bytes):
            return {}
        with suppress(TypeError, ValueError):
            is_number = isinstance(default, Decimal | float)
            value: Any = float(default) if is_number else to_json(default)
            value = sorted(value, key=str) if isinstance(default, abc.Set) else value
            return {"default": json.loads(json.dumps(value, allow_nan=False))}
        return {}

    def _bare(self, bare: Any, form: str, detail: Any) -> _Schema:
        if form == "scalar":
            return {"type": "string"} if bare is Decimal and self._is_result else {**detail.schema}
        if form == "union":
            return {"anyOf": [self.schema(hint) for hint in detail]}
        if form == "choice":
            kinds = {_JSON_TYPES.get(type(value)) for value in to_json(detail)}
            kind = kinds.pop() if len(kinds) == 1 else None
            return ({"type": kind} if kind else {}) | {"enum": to_json(detail)}
        if form == "tuple":
            size = {"minItems": len(detail), "maxItems": len(detail)}
            items = [self.schema(hint) for hint in detail]
            is_uniform = all(item == items[0] for item in items)
            listed = {"items": items[0]} if is_uniform else {"prefixItems": items}
            return {"type": "array", **listed, **size}
        if form == "list":
            return {"type": "array", "items": self.schema(detail[1])}
        if form == "mapping":
            values = self.schema(detail[1])
            return {"type": "object"} | ({"additionalProperties": values} if values else {})
        if form == "class":
            return self._class(bare, detail)
        return self._pydantic(detail) if form == "pydantic" else {}

    def _class(self, kind: type, members: dict[str, _Member]) -> _Schema:
        if kind not in self._names:
            name = self._names[kind] = self._reserve(kind.__name__)
            docstring = inspect.cleandoc(kind.__doc__ or "")
            is_generated = docstring.startswith(f"{kind.__name__}(")
            shown = members if self._is_result else _settable(kind, members)
            schema = self.members(shown, None if is_generated else docstring)
            if not self._is_result:
                schema["additionalProperties"] = False
            elif dataclasses.is_dataclass(kind) and members:
                schema["required"] = list(members)
            self._definitions[name] = schema
        return {"$ref": f"#/$defs/{self._names[kind]}"}

    def _pydantic(self, hint: Any) -> _Schema:
        # In a list, a model also gets a definition. Two hints may each have a model `Item`.
        prefix = f"m{len(self._definitions)}." if self._definitions else ""
        template = f"#/$defs/{prefix}{{model}}"
        _adapter(hint)
        try:
            listed = _adapter(list[hint]).json_schema(mode=self._mode, ref_template=template)
        except RuntimeError:
            raise TypeError(f"the hint {hint} has no JSON form") from None
        self._definitions |= {prefix + name: s for name, s in listed.get("$defs", {}).items()}
        return dict(listed["items"])

    def _reserve(self, name: str) -> str:
        while name in self._definitions:
            name += "_"
        self._definitions[name] = {}
        return name
