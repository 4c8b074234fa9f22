"""Requests for platforms that have one flat list of arguments and no parameter styles.

An argument that the platform would send incorrectly is narrowed or dropped.
"""

from dataclasses import dataclass, replace

from aitool.export.operation import ExportedOperation
from aitool.export.simple_schemas import schema_as_text, typed_argument, typed_result, with_note
from aitool.model import HttpBinding, HttpParameter
from aitool.names import unique_name
from aitool.net.media_types import FORMS, JSON, is_json
from aitool.schema.remarks import Effect, Remarks
from aitool.schema.walk import Schema

FORM, MULTIPART = FORMS
SPREAD = "declares each field as a parameter"


@dataclass(frozen=True)
class Sender:
    """What a platform can put into a request."""

    title: str
    media_types: tuple[str, ...] = (JSON, FORM)
    locations: tuple[str, ...] = ("path", "query", "header")
    verbs_without_body: tuple[str, ...] = ("GET", "HEAD", "OPTIONS")
    repeats_query: bool = False
    """It sends a list as `tag=a&tag=b`."""
    unsupported: Effect = "rejected"
    """The effect of a body, parameter or type that it does not support."""

    def flatten(self, op: ExportedOperation) -> None:
        """Give each argument one type, and make each parameter and form field a simple value."""
        self._body(op)
        for parameter in op.binding.parameters:
            self._spread_query(op, parameter)
        for name, schema in op.arguments.items():
            remarks = op.remarks.on("argument", name)
            op.arguments[name] = typed_argument(schema, remarks, self.title, self.unsupported)
        for parameter in op.binding.parameters:
            if parameter.argument in op.arguments:
                self._parameter(op, parameter)
        plain = tuple(map(_in_default_style, op.binding.parameters))
        op.binding = replace(op.binding, parameters=plain)
        for name in op.fields if op.media_type in FORMS else ():
            if name in op.arguments and not is_file(op.arguments[name]):
                self._as_one_value(op, name, "a form")
        self._distinct_names(op)

    def _body(self, op: ExportedOperation) -> None:
        if not (body := op.binding.body):
            return
        verb = op.binding.verb
        if verb in ("GET", "HEAD") and op.arguments.get(body.whole or "") == {"type": "object"}:
            op.drop_body()  # Coze's editor writes such an empty body into every GET.
        elif op.media_type not in self.media_types:
            op.refuse_body(self.unsupported, f"{self.title} cannot send {op.media_type}")
        elif verb in self.verbs_without_body:
            op.refuse_body("hidden", f"{self.title} cannot send a body with {verb}")
        else:
            body = replace(body, media_type=op.media_type, encoding={})
            op.binding = replace(op.binding, body=body)
            if body.whole:
                self._spread(op, body.whole)
            elif op.other_arguments is not False:
                problem = f"{self.title} sends only declared fields"
                op.remarks.on("body").lost("hidden", problem, "drops the other fields")
        op.other_arguments = False

    def _spread(self, op: ExportedOperation, whole: str) -> None:
        """Split a body that is one argument, such as a `oneOf` of objects, into its fields."""
        schema = typed_argument(op.arguments[whole], Remarks(), self.title, self.unsupported)
        if not (schema.get("properties") and op.binding.body):
            problem = f"{self.title} sends only a body that is an object with declared fields"
            is_object = op.arguments[whole].get("type") == "object"
            op.refuse_body("hidden" if is_object else self.unsupported, problem)
            return
        if "type" not in op.arguments.pop(whole):
            problem = f"{self.title} needs a body of `type: object`"
            op.remarks.on("body").lost(self.unsupported, problem, "merges its alternatives")
        fields = {}
        for field, inner in schema["properties"].items():
            name = unique_name(field, op.arguments)
            fields[name], op.arguments[name] = field, inner
            op.required.discard(name)
            if field in schema.get("required", ()):
                op.required.add(name)
        body = replace(op.binding.body, fields=fields, whole=None)
        op.binding = replace(op.binding, body=body)

    def _spread_query(self, op: ExportedOperation, parameter: HttpParameter) -> None:
        """Split an object in the query, such as Spring's `pageable`, into what is really sent."""
        schema = op.arguments.get(parameter.argument, {})
        if not can_spread(parameter, schema):
            return
        is_deep = parameter.style == "deepObject"
        parameters = [other for other in op.binding.parameters if other is not parameter]
        is_required = parameter.argument in op.required
        del op.arguments[parameter.argument]
        op.required.discard(parameter.argument)
        for field, inner in schema["properties"].items():
            name = unique_name(field, {*op.arguments, *wire_names(op.binding)})
            op.arguments[name] = inner
            if is_required and field in schema.get("required", ()):
                op.required.add(name)
            sent = f"{parameter.name}[{field}]" if is_deep else field
            parameters.append(
                replace(parameter, argument=name, name=sent, style="form", explode=True)
            )
        op.binding = replace(op.binding, parameters=tuple(parameters))
        problem = f"{self.title} cannot send an object in the query"
        remarks = op.remarks.on("argument", parameter.argument)
        remarks.repaired(self.unsupported, problem, SPREAD)

    def _parameter(self, op: ExportedOperation, parameter: HttpParameter) -> None:
        name, schema = parameter.argument, op.arguments[parameter.argument]
        if parameter.location not in self.locations:
            op.refuse(name, "hidden", f"{self.title} cannot send a {parameter.location}", "in")
        elif not parameter.name:
            op.refuse(name, self.unsupported, f"{self.title} needs a name for each parameter")
        elif parameter.media_type:
            text: Schema = {"type": "string", "description": schema.get("description", "")}
            is_encoded = is_json(parameter.media_type)
            op.arguments[name] = with_note(text, schema_as_text(schema)) if is_encoded else text
            problem = f"{self.title} reads a parameter's `schema`, but not its `content`"
            remarks = op.remarks.on("argument", name)
            remarks.repaired(self.unsupported, problem, "declares it as text", "content")
        elif parameter.style in ("label", "matrix"):
            op.refuse(name, "hidden", f"{self.title} does not support `style`", "style")
        else:
            is_repeated = parameter.location == "query" and parameter.explode
            is_list = schema["type"] == "array" and _is_scalar(schema["items"])
            if not (self.repeats_query and is_repeated and is_list):
                self._as_one_value(op, name, f"the {parameter.location}")

    def _as_one_value(self, op: ExportedOperation, name: str, where: str) -> None:
        """Replace a list with one item, which is sent like a list of one in every style."""
        schema = op.arguments[name]
        if _is_scalar(schema):
            return
        if schema["type"] == "object" or not _is_scalar(schema["items"]):
            effect = (
                "hidden" if where == "a form" or schema["type"] == "array" else self.unsupported
            )
            op.refuse(name, effect, f"{self.title} cannot send nested values in {where}")
            return
        effect = self.unsupported if where == "the path" else "hidden"
        problem = f"{self.title} cannot send a list in {where} in the form that the service needs"
        if schema.get("minItems", 0) > 1:
            op.refuse(name, effect, problem)
            return
        described = {"description": schema["description"]} if "description" in schema else {}
        op.arguments[name] = with_note(schema["items"] | described, "Give one value only.")
        op.remarks.on("argument", name).lost(effect, problem, "declares a single value instead")

    def _distinct_names(self, op: ExportedOperation) -> None:
        owners: dict[str, str] = {}
        names = wire_names(op.binding)
        for name in sorted(op.arguments, key=lambda name: name not in op.required):
            if owners.setdefault(names[name], name) != name and name in op.arguments:
                problem = f"{self.title} allows only one `{names[name]}` among the arguments"
                op.refuse(name, "hidden", problem)


def declare_result(op: ExportedOperation, title: str, through_gateway: bool) -> None:
    """Declare the result for a platform that keeps only the fields that have a declared type."""
    remarks = op.remarks.on("result")
    if through_gateway:
        from aitool.export.gateway import ask_for_text

        losses = Remarks()
        op.result = typed_result(op.result or {}, losses, title)
        if losses.found:
            ask_for_text(op)
            problem = f"{title} keeps only result fields that are declared with one type"
            remarks.repaired("advice", problem, "asks the gateway for the result as text")
    elif op.result and op.result != {"type": "object"}:
        op.result = typed_result(op.result, remarks, title)
    else:
        op.result = None
        problem = f"the result declares no fields, so {title} shows the model nothing"
        remarks.lost("hidden", problem, "cannot change that")


def wire_names(binding: HttpBinding) -> dict[str, str]:
    """Return the name that each argument has in the request."""
    fields = binding.body.fields if binding.body else {}
    return {**fields, **{parameter.argument: parameter.name for parameter in binding.parameters}}


def can_spread(parameter: HttpParameter, schema: Schema) -> bool:
    """Whether a parameter is an object whose fields are sent as separate query parameters."""
    is_spread = parameter.style == "deepObject" or (parameter.style == "form" and parameter.explode)
    is_object = schema.get("type") == "object" and bool(schema.get("properties"))
    return parameter.location == "query" and not parameter.media_type and is_spread and is_object


def is_file(schema: Schema) -> bool:
    return bool(schema.get("items", schema).get("format") == "binary")


def _in_default_style(parameter: HttpParameter) -> HttpParameter:
    style = "form" if parameter.location in ("query", "cookie") else "simple"
    return replace(parameter, style=style, explode=style == "form", media_type=None)


def _is_scalar(schema: Schema) -> bool:
    return schema["type"] not in ("array", "object")
