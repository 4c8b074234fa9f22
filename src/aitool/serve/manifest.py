"""What a deployed gateway serves: written by `aitool deploy`, and read when an instance starts.

It holds the model of the tool, so the gateway needs none of the project's files. A description
may contain a key, so the file is encrypted, with a key that only the function's variables have.
"""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from typing import Any

from cryptography.fernet import Fernet

from aitool import model
from aitool.agent.choice import Choice
from aitool.model import FcFunction, Method, Tool
from aitool.net.json_codec import read_json, write_json
from aitool.schema.walk import with_definitions

MANIFEST_FILE = "manifest.bin"
DOCUMENT_FILE = "openapi.bin"
"""The OpenAPI document, encrypted too. To build it needs libraries that a gateway lacks."""
KEY_VARIABLE = "AITOOL_GATEWAY_KEY"
_SPECIAL = ("class", "definitions")


@dataclass
class Manifest:
    tool: Tool
    choice: Choice
    language: str | None = None
    account: str = ""
    endpoint: str | None = None
    private: Mapping[str, bool] = field(default_factory=dict, repr=False)
    """The private values of the functions, which are masked in results."""

    def to_json(self) -> str:
        """Write it without any prop of a function that a call does not need."""
        tool, encoder = self.tool, _Encoder()
        content = {
            "tool": {"name": tool.name, "description": tool.description, "version": tool.version},
            "methods": [encoder.encode(_portable(method)) for method in tool.methods],
            "values": encoder.values,
            "choice": self.choice.to_data(),
            "options": {key: getattr(self, key) for key in ("language", "account", "endpoint")},
            "private": dict(self.private),
        }
        return write_json(content, compact=True, ensure_ascii=True)

    def encrypt(self, key: str) -> bytes:
        return encrypted(self.to_json(), key)


def encrypted(text: str, key: str) -> bytes:
    return Fernet(key).encrypt(zlib.compress(text.encode()))


def read_encrypted(path: Path, key: str) -> Any:
    return read_json(zlib.decompress(Fernet(key).decrypt(path.read_bytes())))


def read_manifest(folder: Path, key: str, variables: Mapping[str, str]) -> Manifest:
    content = read_encrypted(folder / MANIFEST_FILE, key)
    methods = tuple(_decode(method, content["values"]) for method in content["methods"])
    for function in filter(None, (method.binding.function for method in methods)):
        function.private = content["private"]
    return Manifest(
        Tool(methods=methods, root=folder, variables=variables, **content["tool"]),
        Choice.from_data(content["choice"]),
        private=content["private"],
        **content["options"],
    )


def _portable(method: Method) -> Method:
    if function := method.binding.function:
        props = {"functionName": function.name, "region": function.region}
        function = FcFunction(function.resource, props | {"timeout": function.timeout})
    schemas = [*(a.schema for a in method.arguments), method.output, method.other_arguments]
    schemas += method.other_outputs.values()
    used = with_definitions(
        {"allOf": [s for s in schemas if isinstance(s, dict)]}, method.definitions
    )
    binding = replace(method.binding, function=function)
    return replace(method, binding=binding, definitions=used.get("$defs", {}))


class _Encoder:
    """Turns the model into JSON data. Each plain value is stored once, and named by its index."""

    def __init__(self) -> None:
        self.values: list[Any] = []
        self._by_text: dict[str, int] = {}
        self._by_identity: dict[int, tuple[Any, int]] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return list(map(self.encode, value))
        if not is_dataclass(value):
            return self._index(value)
        parts = {part.name: getattr(value, part.name) for part in fields(value)}
        shared = parts.pop("definitions", None)
        encoded = {name: self.encode(part) for name, part in parts.items()}
        if shared is not None:
            encoded["definitions"] = {name: self._index(schema) for name, schema in shared.items()}
        return {"class": type(value).__name__, **encoded}

    def _index(self, value: Any) -> int:
        if id(value) not in self._by_identity:
            index = self._by_text.setdefault(write_json(value), len(self.values))
            if index == len(self.values):
                self.values.append(value)
            self._by_identity[id(value)] = value, index  # Kept, so that its id is not reused.
        return self._by_identity[id(value)][1]


def _decode(data: Any, values: list[Any]) -> Any:
    if isinstance(data, int):
        return values[data]
    if isinstance(data, list):
        return tuple(_decode(item, values) for item in data)
    parts = {name: _decode(part, values) for name, part in data.items() if name not in _SPECIAL}
    if "definitions" in data:
        parts["definitions"] = {name: values[index] for name, index in data["definitions"].items()}
    return getattr(model, data["class"])(**parts)
