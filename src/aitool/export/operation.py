"""A method as one HTTP operation, which a platform then adapts to its limits."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from aitool.agent.definitions import arguments_schema, function_description
from aitool.export.auth import Key, Security
from aitool.model import Argument, HttpBinding, Method, success_codes
from aitool.net.media_types import essence
from aitool.schema.inline import Inliner
from aitool.schema.openapi30 import downgraded
from aitool.schema.remarks import LEFT_OUT, Effect, Part, Remarks
from aitool.schema.walk import Schema


@dataclass
class ExportedOperation:
    """An operation with inlined OpenAPI 3.0 schemas, which are copies and may be changed."""

    name: str
    method: Method
    binding: HttpBinding
    description: str
    arguments: dict[str, Schema]
    required: set[str]
    """Includes the required fields of an optional body."""
    other_arguments: Schema | bool
    remarks: Remarks
    result: Schema | None = None
    server: str = ""
    security: Security = ()
    key: Key | None = None
    """The key to send, on a platform that has one key for a whole tool."""
    is_left_out: bool = False

    @property
    def fields(self) -> dict[str, str]:
        """The arguments that are fields of the body, and the name of each field."""
        written = self.binding.body.fields if self.binding.body else {}
        return {name: field for name, field in written.items() if name in self.arguments}

    @property
    def media_type(self) -> str:
        """The body's media type, without parameters."""
        return essence(self.binding.body.media_type) if self.binding.body else ""

    @property
    def status(self) -> str:
        """The status of a successful response."""
        return min(success_codes(self.binding.statuses), default="200").upper()

    def leave_out(
        self, effect: Effect, problem: str, part: Part = "method", keyword: str = ""
    ) -> None:
        self.is_left_out = True
        self.remarks.on(part).lost(effect, problem, LEFT_OUT, keyword)

    def refuse(self, name: str, effect: Effect, problem: str, keyword: str = "") -> None:
        """Drop an argument. If the service requires it, leave the method out."""
        remedy = "drops the argument"
        if name in self.required:
            if name in self.fields and self.binding.body and not self.binding.body.required:
                remedy = "drops the optional body"
                self.drop_body()
            else:
                remedy, self.is_left_out = LEFT_OUT, True
        self.arguments.pop(name, None)
        self.remarks.on("argument", name).lost(effect, problem, remedy, keyword)

    def refuse_body(self, effect: Effect, problem: str) -> None:
        if self.binding.body and self.binding.body.required:
            self.leave_out(effect, problem, "body")
        else:
            self.remarks.on("body").lost(effect, problem, "drops the optional body")
        self.drop_body()

    def drop_body(self) -> None:
        kept = {parameter.argument for parameter in self.binding.parameters}
        self.arguments = {name: s for name, s in self.arguments.items() if name in kept}
        self.binding = replace(self.binding, body=None)


def draft_operation(
    name: str,
    method: Method,
    binding: HttpBinding,
    arguments: Iterable[Argument],
    language: str | None,
    inliner: Inliner,
    remarks: Remarks,
) -> ExportedOperation:
    """Build the request side of an operation. The caller adds the result and the server."""
    schema = arguments_schema(method, arguments, language, inliner, remarks)
    schema = downgraded(schema, remarks.on("argument"))
    return ExportedOperation(
        name,
        method,
        binding,
        function_description(method, language),
        schema["properties"],
        set(schema.get("required", ())),
        schema.get("additionalProperties", False),
        remarks,
    )


def result_schema(method: Method, inliner: Inliner, remarks: Remarks) -> Schema:
    place = remarks.on("result")
    return downgraded(inliner.inline(method.output or {}, method.definitions, place), place)
