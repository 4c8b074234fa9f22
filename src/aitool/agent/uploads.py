"""Files in a model's arguments. JSON has no bytes, so a file comes as base64 or a data: URL."""

from base64 import b64encode
from collections.abc import Mapping
from typing import Any

from aitool.documents import KeyPath
from aitool.documents.limits import MAX_DEPTH
from aitool.errors import ArgumentError
from aitool.invoke.request.body import body_of, raw_arguments
from aitool.invoke.request.upload import Upload
from aitool.model import Method
from aitool.net.data_urls import decode_file, is_data_url
from aitool.net.media_types import FORMS, essence
from aitool.schema.shape import Shape
from aitool.schema.walk import Schema, map_subschemas, subschemas

_EXAMPLE = "data:image/png;name=photo.png;base64,..."
_AS_BASE64 = "Give the file's content in base64."
_AS_UPLOAD = f"Give the file's content in base64, or with its name and type as {_EXAMPLE}"
_ABOUT_BYTES = ("format", "minLength", "maxLength", "pattern", "default", "example", "examples")


def describe_files(method: Method, schemas: Mapping[str, Schema], marks: Schema) -> Schema:
    """Say in the inlined schemas of arguments that files are base64, in words and with `marks`."""

    def described(schema: Schema, is_upload: bool) -> Schema:
        schema = map_subschemas(schema, lambda inner: described(inner, is_upload))
        shape = Shape([{k: v for k, v in schema.items() if not k.endswith("Of")}], {})
        is_upload = is_upload or shape.is_data_url
        is_bytes = shape.is_file if is_upload else schema.get("format") == "binary"
        if not is_bytes or shape.is_base64 or shape.kinds - {"string", "null"}:
            return schema
        text = f"{schema.get('description', '')} {_AS_UPLOAD if is_upload else _AS_BASE64}"
        kept = {key: value for key, value in schema.items() if key not in _ABOUT_BYTES}
        return {"type": "string"} | kept | marks | {"description": text.lstrip()}

    raw = raw_arguments(method)
    return {name: described(schema, name in raw) for name, schema in schemas.items()}


class FileDecoder:
    """Decodes the files that one method uploads. Inside JSON, a file stays base64."""

    def __init__(self, method: Method) -> None:
        self._name = method.name
        self._shape = method.shape
        self._raw = raw_arguments(method)
        body = body_of(method)
        is_whole_form = body and body.whole and essence(body.media_type) in FORMS
        self._keys_to_part = 2 if is_whole_form else 1
        self._has_files = _mentions_file(method.input_schema())

    def decode(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return self._decoded(arguments, self._shape, ()) if self._has_files else arguments

    def _decoded(self, value: Any, shape: Shape, path: KeyPath) -> Any:
        if len(path) > MAX_DEPTH or not shape.parts:
            return value
        if isinstance(value, dict):
            return {k: self._decoded(v, shape.field(k), (*path, k)) for k, v in value.items()}
        if isinstance(value, list):
            return [self._decoded(item, shape.item, (*path, i)) for i, item in enumerate(value)]
        if not (isinstance(value, str) and shape.is_file):
            return value
        if shape.is_data_url or (self._is_part(path) and not shape.is_base64):
            return self._file(value, path)
        if is_data_url(value) and (shape.is_base64 or shape.is_binary):
            return b64encode(self._file(value, path)).decode()
        return value

    def _is_part(self, path: KeyPath) -> bool:
        """Whether the value is a whole body, a field of a multipart form, or an item of one."""
        rest = path[self._keys_to_part :]
        return path[0] in self._raw and (not rest or (len(rest) == 1 and isinstance(rest[0], int)))

    def _file(self, text: str, path: KeyPath) -> Upload:
        try:
            return Upload(*decode_file(text))
        except ValueError:
            from aitool.invoke.arguments.explain import place_name

            raise ArgumentError(
                f"cannot call `{self._name}`: {place_name(path)} is a file, "
                "and its value is not valid base64",
                help="give the content, not a path or a link: as base64 with its = padding, "
                f"as {_EXAMPLE}, or for text as data:text/plain;name=note.txt,TEXT",
            ) from None


def _mentions_file(schema: Schema) -> bool:
    own = {key: schema[key] for key in schema if key == "format" or key.startswith("content")}
    return Shape([own], {}).is_file or any(_mentions_file(s) for _, s in subschemas(schema))
