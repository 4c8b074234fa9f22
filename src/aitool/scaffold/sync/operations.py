"""Updates the data of spec 2's OpenAPI document: from `run` functions, or from an application."""

import json
import re
from collections import Counter
from collections.abc import Collection
from copy import copy
from typing import TYPE_CHECKING, Any

from aitool.names import FUNCTION_NAMES, unique_name
from aitool.phrases import first_few
from aitool.project.openapi.structure import VERBS
from aitool.scaffold.sync.merging import (
    Fallback,
    Resolve,
    in_old_order,
    is_file,
    merged_schema,
    merged_value,
    same_words,
    says_nothing,
)
from aitool.scaffold.sync.routes import LEFT_OUT, RouteChoice, operations_in, with_moves
from aitool.schema.openapi30 import downgraded
from aitool.schema.remarks import Remarks
from aitool.schema.walk import Schema

if TYPE_CHECKING:
    from aitool.scaffold.sync.schemas import ConfiguredValues

Data = dict[str, Any]

_JSON, _BYTES = "application/json", "application/octet-stream"
_FROM_CODE = ("parameters", "requestBody", "required", "content", "schema", "style", "explode")
# An application decides these keys too. The hints of `run` cannot always state them.
_FROM_APPLICATION = ("security", "deprecated", "readOnly", "writeOnly", "format")
_REFERENCE = re.compile(r'"#/components/([^/"]+)/([^/"]+)')


def run_operation(
    name: str, description: str, arguments: Schema, result: Schema, version: str = "3.0"
) -> Data:
    """Build the operation for a `run` function that a scaffold's server calls."""

    def content(schema: Schema) -> Data:
        return {_JSON: {"schema": downgraded(schema, Remarks()) if version == "3.0" else schema}}

    operation: Data = {"operationId": Fallback(name)} | _texts(description)
    if arguments["properties"]:
        body = {key: value for key, value in arguments.items() if key != "additionalProperties"}
        operation["requestBody"] = {"required": True, "content": content(body)}
    reply: Data = {"description": Fallback("The result."), "content": content(result)}
    if is_file(result):
        reply["description"] = result.get("description") or Fallback("The file.")
        reply["content"] = {_BYTES: {"schema": {"type": "string", "format": "binary"}}}
    return operation | {"responses": {"200": reply}}


def _texts(docstring: str) -> Data:
    """Split a docstring. Its `description` repeats the summary, which shows where it came from."""
    summary, _, details = docstring.partition("\n\n")
    whole = f"{summary}\n\n{details.strip()}" if details.strip() else ""
    return {key: text for key, text in (("summary", summary), ("description", whole)) if text}


def _whole_text(operation: Data) -> str:
    summary, details = (str(operation.get(key) or "") for key in ("summary", "description"))
    return details if details.startswith(summary) else summary + details


def _merged_operation(
    old: Data, new: Data, resolve: Resolve, decided: Collection[str] = ()
) -> Data:
    """Merge an operation, whose summary and description may be the parts of one docstring."""
    is_docstring = str(old.get("description")).startswith(f"{old.get('summary')}\n\n")
    if same_words(_whole_text(old), _whole_text(new)):
        texts = ("summary", "description")
        new = {k: old[k] if k in texts else v for k, v in new.items() if k in old or k not in texts}
    elif is_docstring and "summary" in new and not isinstance(new["summary"], Fallback):
        old = {key: value for key, value in old.items() if key != "description"}
    return dict(merged_part(old, new, resolve, "", decided))


def updated_operation(old: Any, new: Data, is_open: bool, resolve: Resolve) -> Data:
    """Merge the operation of a `run` function. With `is_open`, it takes any described argument."""
    old = old if isinstance(old, dict) else {}
    new = new | {key: old[key] for key in ("parameters",) if key in old}
    if is_open and (body := resolve(old.get("requestBody"))):
        new["requestBody"] = _with_others(new.get("requestBody"), body, resolve)
    return _merged_operation(old, new, resolve) if old else new


def _with_others(new: Data | None, old: Data, resolve: Resolve) -> Data:
    """Add to a request body the fields that only the old one has."""
    if new is None:
        return old
    before = resolve(old.get("content", {}).get(_JSON, {}).get("schema")) or {}
    schema = new["content"][_JSON]["schema"]
    own = schema["properties"]
    others = {name: s for name, s in before.get("properties", {}).items() if name not in own}
    schema = schema | {"properties": own | others}
    if required := [name for name in before.get("required", ()) if name in others]:
        schema["required"] = [*schema.get("required", ()), *required]
    return new | {"content": {_JSON: {"schema": schema}}}


def merged_part(
    old: Any, new: Any, resolve: Resolve, key: str = "", decided: Collection[str] = ()
) -> Any:
    """Merge any part of an operation. Its structure comes from the code, and the rest stays."""
    if key == "schema":
        return merged_schema(old, new, resolve, decided)
    if key == "parameters" and isinstance(old, list) and old is not new:
        olds, news = ({_parameter_key(resolve(p)): p for p in listed} for listed in (old, new))
        return [
            merged_part(olds.get(k), news[k], resolve, "", decided)
            for k in in_old_order(olds, news)
        ]
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return merged_value(old, new)
    if "$ref" in old and "$ref" not in new:
        result = merged_part(target := resolve(old), new, resolve, key, decided)
        return old if result == target else result
    if key == "content" and old and old.keys().isdisjoint(new) and _names_no_type(old, new):
        return old
    merged = {k: merged_part(old.get(k), inner, resolve, k, decided) for k, inner in new.items()}
    if key == "content":
        return merged
    if key == "responses":
        return merged | {k: v for k, v in old.items() if k not in new and not k.startswith("2")}
    return merged | {k: v for k, v in old.items() if k not in (*new, *_FROM_CODE, *decided)}


def _names_no_type(old: Data, new: Data) -> bool:
    """Whether the code leaves the media type open, so that one such as image/png stays."""
    if _BYTES in new:
        return _JSON not in old
    return all(says_nothing(media.get("schema", {})) for media in new.values())


def _parameter_key(parameter: Any) -> str:
    fields = parameter if isinstance(parameter, dict) else {}
    return f"{fields.get('in')} {fields.get('name', fields.get('$ref'))}"


class Application:
    """The document that an application wrote, made ready to merge."""

    def __init__(self, document: Data, private: "ConfiguredValues") -> None:
        self.document: Data = _without_secrets(document, private, "")
        self.notes: list[str] = []
        found = list(operations_in(self.document))
        names = [_function_name(*entry) for entry in found]
        counts = Counter(names)
        for (_, _, operation), name in zip(found, names, strict=True):
            given = operation.get("operationId")
            if not (given == name and FUNCTION_NAMES.allows(name)):
                chosen = str(given) if given and counts[name] > 1 else name
                operation["operationId"] = Fallback(FUNCTION_NAMES.repair(chosen))
            # FastAPI makes a summary of the function's name, which says less than its docstring.
            if given != name and operation.get("summary") == name.replace("_", " ").title():
                summary, gap, details = operation.get("description", "").partition("\n\n")
                texts = _texts(" ".join(summary.split()) + gap + details)
                operation |= {"summary": Fallback(operation["summary"])} | texts
                if "description" not in texts:
                    operation.pop("description", None)
            for reply in (operation.get("responses") or {}).values():
                if reply.get("description") == "Successful Response":
                    reply["description"] = Fallback(reply["description"])

    def merged_into(
        self, old: Data, chosen: Collection[str], resolve: Resolve
    ) -> tuple[Data, list[str]]:
        """Return the new document and its updated methods: those of `chosen`, or all."""
        choice = RouteChoice(old, self.document)
        old = with_moves(old, self.document, chosen, choice)
        olds = {(route, verb): operation for route, verb, operation in operations_in(old)}
        news = {(route, verb): operation for route, verb, operation in operations_in(self.document)}
        paths = {route: copy(item) for route, item in (old.get("paths") or {}).items()}
        names = []
        for (route, verb), operation in olds.items():
            is_gone = (route, verb) not in news or choice.leaves_out(route, verb)
            if is_gone and (not chosen or operation.get("operationId") in chosen):
                names.append(str(operation.get("operationId")))
                del paths[route][verb]
                if paths[route].keys().isdisjoint(VERBS):
                    del paths[route]
        taken = {str(o.get("operationId")) for _, _, o in operations_in({"paths": paths})}
        updated, waiting = [], []
        for (route, verb), operation in news.items():
            if before := olds.get((route, verb)):
                operation = _merged_operation(before, operation, resolve, _FROM_APPLICATION)
            elif operation["operationId"] in taken:
                operation = operation | {
                    "operationId": unique_name(operation["operationId"], taken)
                }
            name = operation["operationId"]
            if choice.leaves_out(route, verb) or (chosen and name not in chosen):
                continue
            if (route, verb) not in olds and not (chosen or choice.adds(operation)):
                waiting.append(f"{name} ({verb.upper()} {route})")
                continue
            shared = self.document["paths"][route].get("parameters")
            item = (paths.get(route) or {}) | ({"parameters": shared} if shared else {})
            paths[route] = item | {verb: operation}
            taken.add(name)
            names.append(name)
            updated.append(operation)
        self.notes = [f"`{entry}` in {LEFT_OUT} matches no route" for entry in choice.unmatched]
        if waiting:
            self.notes.append(
                f"not added: {first_few(waiting, 10)}; "
                f"to offer one, run `aitool sync NAME`, or else list it in {LEFT_OUT}"
            )
        new = old | {"paths": paths}
        if str(old.get("openapi"))[:3] != self.document["openapi"][:3]:
            new["openapi"] = self.document["openapi"]
        if "security" in self.document:
            new["security"] = self.document["security"]
        return self._with_components(old, new, updated, resolve), list(dict.fromkeys(names))

    def _with_components(self, old: Data, new: Data, updated: list[Data], resolve: Resolve) -> Data:
        """Merge the components that the operations use, and remove those they no longer use."""
        own = self.document.get("components") or {}
        components = {
            kind: dict(entries) if isinstance(entries, dict) else entries
            for kind, entries in (old.get("components") or {}).items()
        }
        schemes = [("securitySchemes", name) for name in own.get("securitySchemes", ())]
        for kind, name in (*_used(updated, own), *schemes):
            if name in own.get(kind, ()):
                entries = components[kind] = components.get(kind) or {}
                key = "schema" if kind == "schemas" else ""
                before = entries.get(name)
                entries[name] = merged_part(
                    before, own[kind][name], resolve, key, _FROM_APPLICATION
                )
        still_used = set(_used(new["paths"], components))
        for kind, name in _used(old.get("paths"), old.get("components") or {}):
            if (kind, name) not in still_used and name in (components.get(kind) or ()):
                del components[kind][name]
        components = {kind: entries for kind, entries in components.items() if entries}
        rest = {key: value for key, value in new.items() if key != "components"}
        return new | {"components": components} if components else rest


def _function_name(route: str, verb: str, operation: Data) -> str:
    """Return the operation's id, without the route and the verb that FastAPI appends to it."""
    given = str(operation.get("operationId") or "")
    ending = re.sub(r"\W", "_", f"{route}_{verb}")
    return given.removesuffix(ending) or "_".join(re.findall(r"\w+", f"{verb} {route}"))


def _used(start: Any, components: Data) -> list[tuple[str, str]]:
    """List the components that `start` refers to, directly or through others."""
    found = dict.fromkeys(_REFERENCE.findall(json.dumps(start, ensure_ascii=False)))
    pending = list(found)
    for kind, name in pending:
        target = json.dumps((components.get(kind) or {}).get(name), ensure_ascii=False)
        more = [pair for pair in dict.fromkeys(_REFERENCE.findall(target)) if pair not in found]
        found |= dict.fromkeys(more)
        pending += more
    return pending


def _without_secrets(value: Any, private: "ConfiguredValues", key: str) -> Any:
    if isinstance(value, list):
        return [_without_secrets(item, private, "") for item in value]
    if not isinstance(value, dict):
        return value
    if key == "schemas":
        return {k: private.removed_from(v) if isinstance(v, dict) else v for k, v in value.items()}
    result = {k: v if k == "schema" else _without_secrets(v, private, k) for k, v in value.items()}
    if isinstance(schema := value.get("schema"), dict):
        name = str(value.get("name", ""))
        # A parameter's own examples are judged like those of its schema.
        result = private.removed_from(result, name) | {"schema": private.removed_from(schema, name)}
    return result
