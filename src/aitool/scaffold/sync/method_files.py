"""Updates the data of spec 1's tool-spec.yaml from what the code declares."""

from typing import Any

from aitool.documents import Node
from aitool.model import language_code
from aitool.phrases import has_chinese
from aitool.project.method_file import read_argument
from aitool.project.openapi.references import References
from aitool.project.openapi.schemas import Schemas
from aitool.scaffold.rewriting import same
from aitool.scaffold.starter_texts import is_starter
from aitool.scaffold.sync.merging import (
    Resolve,
    in_old_order,
    is_bare_object,
    is_file,
    merged_schema,
    same_words,
    says_nothing,
    with_renames,
)
from aitool.schema.walk import Schema

Data = dict[str, Any]

_STRUCTURE = ("options", "enum", "min", "max", "multiple", "items", "properties", "input_schema")
_BOUNDS = {"minimum": "min", "maximum": "max"}


class MethodFile:
    """`outdated` names the texts in other languages whose original has changed."""

    def __init__(self, root: Node, references: References, resolve: Resolve) -> None:
        self._root = root
        self._schemas = Schemas(references)
        self._resolve = resolve
        self.outdated: dict[str, None] = {}

    def updated(self, description: str, arguments: Schema, result: Schema) -> Data:
        data = dict(self._root.mapping)
        old = self._root["description"]
        if description and old.value and old.mapping.keys().isdisjoint(("human", "llm")):
            data["description"] = self._with_text(old.value, description)
        elif description:
            data["description"] = self._with_texts(old.mapping, "human", "llm", description)
        if (parameters := self._parameters(arguments)) or data.get("parameters"):
            data["parameters"] = parameters
        if is_file(result):
            data.pop("output_schema", None)
        elif data.get("output_schema") or not (says_nothing(result) or is_bare_object(result)):
            data["output_schema"] = merged_schema(data.get("output_schema"), result, self._resolve)
        return data

    def _parameters(self, arguments: Schema) -> list[Data]:
        nodes = {str(node["name"].value): node for node in self._root["parameters"]}
        read = {name: read_argument(node, self._schemas) for name, node in nodes.items()}
        wanted = arguments["properties"]
        olds = {}
        for name, argument in read.items():
            texts = argument.description.by_language.values()
            new_texts = (schema.get("description") for schema in wanted.values())
            text = next((t for t in new_texts if t in texts), argument.description.get())
            olds[name] = argument.schema | {"description": text}
        if arguments.get("additionalProperties"):  # **kwargs takes any that are described.
            names = [*wanted, *(name for name in nodes if name not in wanted)]
        else:
            names = with_renames(olds, wanted)
        parameters = []
        for name in in_old_order(nodes, names):
            old_name = getattr(name, "old", name)
            parameter = dict(nodes[old_name].mapping) if old_name in nodes else {}
            if name in wanted:
                schema = read[old_name].schema if parameter else {}
                is_required = name in arguments.get("required", ())
                parameter = self._parameter(parameter, schema, name, wanted[name], is_required)
            parameters.append(parameter)
        return parameters

    def _parameter(
        self, old: Data, old_schema: Schema, name: str, wanted: Schema, is_required: bool
    ) -> Data:
        schema = {k: v for k, v in wanted.items() if k not in ("description", "default")}
        before = {key: value for key, value in old_schema.items() if key != "default"}
        new: Data = {"name": name}
        if old and (says_nothing(schema) or same(merged_schema(before, schema), before)):
            new |= {key: old[key] for key in ("type", *_STRUCTURE) if key in old}
        else:
            new |= type_keys(schema, old, self._resolve)
        if is_required or "required" in old or not old:
            new["required"] = is_required
        is_setting = old.get("form") in ("form", "schema")
        if "default" in wanted:
            is_same = "default" in old and same(old_schema.get("default"), wanted["default"])
            new["default"] = old["default"] if is_same else wanted["default"]
        elif "default" in old and (is_setting or says_nothing(schema) or old["default"] is None):
            new["default"] = old["default"]
        new |= {k: v for k, v in old.items() if k not in (*new, *_STRUCTURE, "default")}
        if text := wanted.get("description"):
            is_short = "description" in old and "human_description" not in old
            human = "description" if is_short else "human_description"
            new = self._with_texts(new, human, "llm_description", text, name)
        return new

    def _with_texts(self, owner: Data, human: str, llm: str, text: str, name: str = "") -> Data:
        """Set the text for people. The model's text follows only if it was the same."""
        before, for_model = owner.get(human), owner.get(llm)
        result = owner | {human: self._with_text(before, text, name)}
        if not (before or for_model) or same(before, for_model):
            result[llm] = result[human]
        elif same_words(_text_like(before, text), _text_like(for_model, text)):
            result[llm] = self._with_text(for_model, text, name)
        return result

    def _with_text(self, old: Any, text: str, name: str = "") -> Any:
        """Set the text of the argument `name`, or of the method."""
        if isinstance(old, str) and old:
            return old if same_words(old, text) else text
        texts = old if isinstance(old, dict) else {}
        if any(same_words(value, text) for value in texts.values()):
            return old
        locale = _locale(texts, text)
        texts = {key: words for key, words in texts.items() if not is_starter(words, name)}
        if others := ", ".join(key for key in texts if key != locale and texts[key]):
            self.outdated[f"`{name}` ({others})" if name else f"the description ({others})"] = None
        return texts | {locale: text}


def type_keys(schema: Schema, old: Data, resolve: Resolve = lambda value: value) -> Data:
    """Write a parameter's type: in the standard's own keys, or else in `input_schema`."""
    kind = schema.get("type")
    rest = {key: value for key, value in schema.items() if key != "type"}
    if rest == {"format": "data-url"}:
        return {"type": "file"}
    if rest == {"items": {"type": "string", "format": "data-url"}}:
        return {"type": "files"}
    new: Data = {"type": kind if isinstance(kind, str) else "any"}
    is_secret = str(old.get("type")).startswith("secret") or rest.get("format") == "password"
    if kind == "string" and is_secret:
        new["type"] = "secret-input"
        rest = {key: rest[key] for key in rest.keys() - {"format", "writeOnly"}}
    if kind in ("string", "integer", "number") and "enum" in rest and not old.get("enum"):
        new["options"] = _options(old.get("options"), rest.pop("enum"))
        new["type"] = "select" if new["type"] == "string" else new["type"]
    elif "enum" in rest and isinstance(old.get("enum"), list):
        new["enum"] = in_old_order(old["enum"], rest.pop("enum"))
    new |= {key: rest.pop(bound) for bound, key in _BOUNDS.items() if bound in rest}
    if old.get("input_schema") or rest.keys() - {"items"} or isinstance(kind, list):
        nested = {key: old[key] for key in ("items", "properties") if key in old}
        before = old.get("input_schema") or nested
        new["input_schema"] = merged_schema(before, schema, resolve)
    elif rest:
        new["items"] = merged_schema(old.get("items"), rest["items"], resolve)
    return new


def _locale(texts: Data, text: str) -> str:
    """Choose the key for a text from code, which is taken to be Chinese or English."""
    is_chinese = has_chinese(text)
    keys = {language_code(key): key for key in reversed(texts)}
    if is_chinese and "zh" not in keys and has_chinese(str(texts.get(keys.get("en", "")))):
        return keys["en"]
    return keys.get("zh", "zh_CN") if is_chinese else keys.get("en", "en_US")


def _text_like(old: Any, text: str) -> Any:
    return old.get(_locale(old, text)) if isinstance(old, dict) else old


def _options(old: Any, values: list[Any]) -> list[Any]:
    listed = old if isinstance(old, list) else []
    known = {str(o.get("value") if isinstance(o, dict) else o): o for o in listed}
    by_text = {str(value): value for value in values}
    return [known.get(text, {"value": by_text[text]}) for text in in_old_order(known, by_text)]
