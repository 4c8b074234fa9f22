"""What callers see of each method, as plain data without secrets. Both sides take this form."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from aitool.model import HttpBinding, Method, Text, success_codes
from aitool.net.media_types import essence
from aitool.project import Inputs, Project, open_project
from aitool.project.openapi.source_map import Origin, origins
from aitool.project.triggers import declared_trigger
from aitool.schema.alternatives import value_key
from aitool.schema.compare import HIDDEN
from aitool.schema.redact import redacted
from aitool.schema.shape import Shape
from aitool.schema.walk import Schema, map_subschemas, subschemas, with_definitions
from aitool.secrets import find_secret, masked


@dataclass
class MethodContract:
    name: str
    resource: str | None
    texts: list[str]
    tags: list[str]
    facts: dict[str, str]
    """How it is reached, by aspect. A fact that cannot be known offline is left out."""
    offers: dict[str, list[str]]
    """What a caller may rely on, by aspect. Only losing an entry can break a caller."""
    security: list[list[str]]
    """The alternatives, each with all that it needs."""
    arguments: dict[str, dict[str, Any]]
    """For each: its `texts`, its `role`, and the `place` where it is sent."""
    input: Schema = field(default_factory=dict)
    output: Schema | None = None
    definitions: Mapping[str, Schema] = field(default_factory=dict, repr=False)
    other_outputs: dict[str, Schema | None] = field(default_factory=dict)
    """By status. `output` is for the lowest success status."""

    @property
    def outputs(self) -> dict[str, Schema | None]:
        """The schema of each success status that is known, the lowest first."""
        return {
            min(self.offers.get("success status", ()), default=""): self.output
        } | self.other_outputs


def open_version(start: Path, inputs: Inputs) -> Project:
    """Open a project without the parameters that are secret, or that it does not have."""
    project = open_project(start, inputs)
    known, is_hidden = project.parameter_names(), project.parameters.is_hidden
    params = {name: v for name, v in inputs.params.items() if name in known and not is_hidden(name)}
    return (
        project if params == inputs.params else open_project(start, replace(inputs, params=params))
    )


def read_contracts(project: Project) -> tuple[list[MethodContract], dict[str, Origin]]:
    """Describe each method, and say where it is written."""
    tool = project.tool()
    # A method may have been renamed because two files use its name, so go by the order.
    places = (origin for d in project.descriptions for origin in origins(d).values())
    found = {method.name: origin for method, origin in zip(tool.methods, places, strict=False)}
    contracts: dict[str, MethodContract] = {}
    groups: dict[int, list[Method]] = {}
    for method in tool.methods:
        function = method.binding.function
        contracts[method.name] = MethodContract(
            method.name,
            function.resource if function else None,
            _texts(method.description, method.model_description),
            list(method.tags),
            {"name for models": tool.alias_of(method), **dict(_facts(method, project))},
            dict(_offers(method)),
            _security(method, found.get(method.name)),
            _arguments(method),
        )
        groups.setdefault(id(method.definitions), []).append(method)
    for methods in groups.values():
        written = [
            s
            for method in methods
            for s in (_input(method), method.output, *method.other_outputs.values())
        ]
        schemas = [schema or {} for schema in written]
        whole = _without_secrets(with_definitions({"prefixItems": schemas}, methods[0].definitions))
        definitions, safe = whole.get("$defs", {}), iter(whole["prefixItems"])
        for method in methods:
            contract = contracts[method.name]
            contract.input, output, contract.definitions = next(safe), next(safe), definitions
            contract.output = None if method.output is None else output
            for status, schema in method.other_outputs.items():
                output = next(safe)
                contract.other_outputs[status] = None if schema is None else output
    return list(contracts.values()), found


def _texts(*texts: Text) -> list[str]:
    return sorted({masked(words) for text in texts for words in text.by_language.values()})


def _input(method: Method) -> Schema:
    schema: Schema = {"type": "object", "additionalProperties": method.other_arguments}
    schema["properties"] = {
        a.name: a.schema | {"format": "password"} if a.secret else a.schema
        for a in method.arguments
    }
    schema["required"] = [a.name for a in method.arguments if a.required]
    together = {a.name: list(a.required_with) for a in method.arguments if a.required_with}
    return schema | {"dependentRequired": together}


def _without_secrets(whole: Schema) -> Schema:
    """Drop values that may be secrets. A digest still shows when a dropped constraint changes."""

    def plain(schema: Schema) -> Schema:
        return {k: v for k, v in map_subschemas(schema, plain).items() if k != "examples"}

    source = plain(whole)
    result = redacted(source, {})
    pairs = [(source, result)]
    for before, after in pairs:
        if find_secret(after.get("pattern", "")):
            del after["pattern"]
        lost = {
            k: before[k] for k in ("enum", "const", "pattern") if k in before and k not in after
        }
        if lost:
            lost |= {"enum": sorted(map(value_key, lost["enum"]))} if "enum" in lost else {}
            after[HIDDEN] = _digest(value_key(lost))
        inner = dict(subschemas(after))
        pairs += ((schema, inner[keys]) for keys, schema in subschemas(before))
    return result


@lru_cache(maxsize=1024)
def _digest(text: str) -> str:
    """Slow and short, so that it does not give the text away."""
    return hashlib.pbkdf2_hmac("sha256", text.encode(), b"aitool diff", 5000, 4).hex()


def _facts(method: Method, project: Project) -> Iterator[tuple[str, str]]:
    binding, function = method.binding, method.binding.function
    if function and project.deployment:
        props = project.deployment.props[function.resource]
        for aspect, key in (("function", "functionName"), ("region", "region")):
            # A value from the environment is not in git, so two versions cannot be compared.
            if props[key].text and not props[key].private:
                yield aspect, props[key].text
    if not isinstance(binding, HttpBinding):
        yield "route", "an event for its function"
        return
    yield "route", masked(f"{binding.verb} {binding.base_path}{binding.path}")
    if not function and binding.own_server:
        yield "server", masked(re.sub(r"//(?:[^/]*@)?([^/?#]*).*", r"//\1", binding.own_server))
    if body := binding.body:
        yield "body type", essence(body.media_type)
    if (trigger := declared_trigger(function)) and isinstance(trigger.auth_type, str):
        yield "trigger authentication", trigger.auth_type


def _offers(method: Method) -> Iterator[tuple[str, list[str]]]:
    if not isinstance(binding := method.binding, HttpBinding):
        return
    yield "response type", list(map(essence, binding.reply_types))
    yield "success status", success_codes(binding.statuses)
    ways = [] if binding.body and binding.body.required else ["without a body"]
    if binding.function:
        trigger = declared_trigger(binding.function)
        verbs = trigger.config.get("methods") if trigger else []
        if trigger and (not isinstance(verbs, list) or binding.verb in verbs):
            ways += ["through the HTTP trigger"] + ["from the internet"] * (not trigger.is_internal)
    yield "way to call it", ways


def _security(method: Method, origin: Origin | None) -> list[list[str]]:
    if not isinstance(binding := method.binding, HttpBinding):
        return [[]]
    written = []
    if origin and origin.operation and (api := origin.description.api):
        own = origin.operation.node["security"]
        written = list(own if own.exists else api.root["security"])
    alternatives = []
    for index, schemes in enumerate(binding.security):
        needs = []
        for name, scheme in schemes.items():
            words = (str(scheme[k]).lower() for k in ("type", "scheme", "in") if k in scheme)
            key = str(scheme.get("name", ""))
            key = key.lower() if scheme.get("in") == "header" else key
            needs.append(f"`{name}` ({' '.join([*words, key]).strip()})")
            scopes = written[index][name] if index < len(written) else ()
            needs += (f"the scope `{scope.text}` of `{name}`" for scope in scopes)
        alternatives.append(sorted(map(masked, needs)))
    return alternatives or [[]]


def _arguments(method: Method) -> dict[str, dict[str, Any]]:
    places = dict(_places(method))
    return {
        a.name: {
            "texts": _texts(a.description, a.model_description),
            "role": "secret" if a.secret else "setting" if a.set_by_person else "argument",
            "place": places.get(a.name),
        }
        for a in method.arguments
    }


def _places(method: Method) -> Iterator[tuple[str, str]]:
    if not isinstance(binding := method.binding, HttpBinding):
        return
    schemas = {argument.name: argument.schema for argument in method.arguments}
    for p in binding.parameters:
        form = p.media_type or p.style
        kinds = Shape([schemas[p.argument]], method.definitions).kinds
        if not p.media_type and (not kinds or kinds & {"array", "object"}):
            form += ", exploded" if p.explode else ", not exploded"
        name = p.name.lower() if p.location == "header" else p.name
        detail = "" if form in ("form", "simple") else f" ({form})"
        yield p.argument, f"the {p.location} parameter `{name}`{detail}"
    if body := binding.body:
        for argument, name in body.fields.items():
            encoding = body.encoding.get(name)
            keys = ("contentType", "style", "explode") if isinstance(encoding, dict) else ()
            detail = ", ".join(
                f"{k} {body.encoding[name][k]}" for k in keys if k in body.encoding[name]
            )
            yield argument, f"the body field `{name}`" + (f" ({detail})" if detail else "")
        if body.whole:
            yield body.whole, "the whole body"
