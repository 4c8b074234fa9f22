"""A method that is about to be added, and its description in each spec."""

import json
import keyword
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from aitool.errors import AitoolError
from aitool.phrases import has_chinese
from aitool.scaffold import starter_texts
from aitool.scaffold.names import check_method_name, checked_text
from aitool.scaffold.sync.method_files import type_keys
from aitool.scaffold.sync.operations import run_operation
from aitool.spelling import suggest


class _Kind(NamedTuple):
    schema: dict[str, Any]
    hint: str
    sample: Any


_KINDS = {
    "string": _Kind({"type": "string"}, "str", "hello"),
    "integer": _Kind({"type": "integer"}, "int", 3),
    "number": _Kind({"type": "number"}, "float", 2.5),
    "boolean": _Kind({"type": "boolean"}, "bool", True),
    "date": _Kind({"type": "string", "format": "date"}, "date", "2027-01-31"),
    "file": _Kind({"type": "string", "format": "data-url"}, "File", "data:text/plain;base64,aGk="),
    "object": _Kind({"type": "object"}, "dict", {"a": 1}),
}
TYPES = (*_KINDS, *(f"{kind}[]" for kind in _KINDS))
_ARGUMENT_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")


class Field(NamedTuple):
    """An argument. `kind` is one of `TYPES`, or choices such as `asc|desc`."""

    name: str
    kind: str
    description: str
    required: bool = True
    chinese: str = ""

    @property
    def item_kind(self) -> str:
        return self.kind.removesuffix("[]")

    @property
    def schema(self) -> dict[str, Any]:
        item = dict(self._item.schema)
        return {"type": "array", "items": item} if self.kind.endswith("[]") else item

    @property
    def described(self) -> dict[str, Any]:
        return self.schema | {"description": self.description}

    @property
    def sample(self) -> Any:
        return [self._item.sample] if self.kind.endswith("[]") else self._item.sample

    @property
    def hint(self) -> str:
        """Its type in Python."""
        return f"list[{self._item.hint}]" if self.kind.endswith("[]") else self._item.hint

    @property
    def parameter(self) -> str:
        """Its name in Python."""
        return f"{self.name}_" if keyword.iskeyword(self.name) else self.name

    @property
    def _item(self) -> _Kind:
        if self.item_kind in _KINDS:
            return _KINDS[self.item_kind]
        choices = [choice.strip() for choice in self.item_kind.split("|")]
        hint = f"Literal{json.dumps(choices, ensure_ascii=False)}"
        return _Kind({"type": "string", "enum": choices}, hint, choices[0])


class Sketch(NamedTuple):
    name: str
    description: str
    arguments: tuple[Field, ...]
    chinese: str = ""
    has_result: bool = False
    """The result is known to have the fields of the arguments."""

    @property
    def required(self) -> list[str]:
        return [field.name for field in self.arguments if field.required]

    def method_file(self, author: str) -> dict[str, Any]:
        """Build spec 1's tool-spec.yaml."""
        label = {"en_US": self.name, "zh_CN": self.name}
        text = _by_language(self.description, self.chinese)
        parameters = [
            {
                "name": field.name,
                **type_keys(field.schema, {}),
                "required": field.required,
                "human_description": _by_language(field.description, field.chinese),
                "llm_description": _by_language(field.description, field.chinese),
            }
            for field in self.arguments
        ]
        return {
            "identity": {"name": self.name, "author": author, "label": label},
            "description": {"human": text, "llm": text},
            "parameters": parameters,
            **({"output_schema": self._schema()} if self.has_result else {}),
        }

    def path_item(self, *, swagger: bool = False, returns_object: bool = True) -> dict[str, Any]:
        """Build spec 2's path item for `/NAME`."""
        arguments = self._schema()
        result = arguments if self.has_result else {"type": "object"} if returns_object else {}
        operation = run_operation(self.name, self.description, arguments, result)
        if swagger:
            del operation["requestBody"]
            operation["consumes"] = operation["produces"] = ["application/json"]
            body = {"name": "body", "in": "body", "required": True, "schema": arguments}
            operation["parameters"] = [body]
            operation["responses"] = {"200": {"description": "The result.", "schema": result}}
        return {"post": operation}

    def _schema(self) -> dict[str, Any]:
        return {
            "type": "object",
            **({"required": self.required} if self.required else {}),
            "properties": {field.name: field.described for field in self.arguments},
        }


_TEXT = Field("text", "string", starter_texts.ECHO_ARGUMENT)
ECHO = Sketch(
    "echo",
    starter_texts.ECHO_METHOD,
    (_TEXT._replace(chinese=starter_texts.ECHO_ARGUMENT_CHINESE),),
    chinese=starter_texts.ECHO_METHOD_CHINESE,
    has_result=True,
)


def sketch(
    name: str, description: str | None, required: Iterable[str], optional: Iterable[str]
) -> Sketch:
    """Parse a method whose arguments are `NAME[:TYPE][=DESCRIPTION]`. The default is `text`."""
    check_method_name(name)
    fields = [_field(text, True) for text in required] + [_field(text, False) for text in optional]
    names: set[str] = set()
    for field in fields:
        if field.name in names:
            raise AitoolError(f"the argument `{field.name}` is given twice", help="remove one")
        names.add(field.name)
    if description is None:
        description = starter_texts.for_method(name)
    arguments = tuple(fields) or (_TEXT._replace(required=False),)
    return Sketch(name, checked_text(description, "description"), arguments)


def _field(text: str, required: bool) -> Field:
    head, _, description = text.partition("=")
    name, _, kind = (part.strip() for part in head.partition(":"))
    if not _ARGUMENT_NAME.fullmatch(name):
        raise AitoolError(
            f"`{name[:80]}` is not a valid argument name",
            help='use up to 64 letters, digits and `_`, as in --arg "days:integer=How many days."',
        )
    if name == "__debug__" or (name.endswith("_") and keyword.iskeyword(name[:-1])):
        raise AitoolError(f"the argument name `{name}` is reserved", help="choose another name")
    kind = kind or "string"
    if "|" in kind:
        choices = [choice.strip() for choice in kind.removesuffix("[]").split("|")]
        for choice in choices:
            checked_text(choice, f"choice of `{name}`", one_line=True)
        if len(set(choices)) < len(choices):
            raise AitoolError(f"`{name}` has the same choice twice", help="remove one")
    elif kind not in TYPES:
        help = suggest(kind, TYPES) if "," not in kind else 'separate choices with |, as in "a|b"'
        raise AitoolError(f"`{name}` has the unknown type `{kind}`", help=help)
    description = description.strip() or starter_texts.for_argument(name)
    return Field(name, kind, checked_text(description, f"description of `{name}`"), required)


def _by_language(text: str, chinese: str) -> dict[str, str]:
    if chinese:
        return {"en_US": text, "zh_CN": chinese}
    return {"zh_CN" if has_chinese(text) else "en_US": text}
