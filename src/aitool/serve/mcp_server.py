"""The methods as MCP tools, built on the official SDK."""

from contextlib import suppress
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp.shared.exceptions import MCPError

from aitool.agent.toolset import AgentResult, AgentTool
from aitool.invoke.gateway_contract import wrapped_schema, wraps_result
from aitool.net.json_codec import map_decimals, read_json
from aitool.net.media_types import BYTES, essence
from aitool.schema.inline import Inliner
from aitool.schema.remarks import Remarks
from aitool.schema.walk import Schema
from aitool.serve.access import Refusal
from aitool.serve.output_schema import outline
from aitool.serve.service import Service, as_object

BODY_KEY = "aitool.body"
"""Where the gateway puts a request's body in the ASGI scope."""


def exact_arguments(message: str | bytes) -> dict[Any, Any]:
    """Read a call's arguments again, by its id, because the SDK rounds decimals."""
    with suppress(ValueError, RecursionError, LookupError, TypeError):
        request = read_json(message)
        return {request["id"]: request["params"]["arguments"]}
    return {}


def mcp_server(service: Service, recorded: dict[Any, Any] | None = None) -> Server[Any]:
    project, handlers = service.project, _Handlers(service, {} if recorded is None else recorded)
    server: Server[Any] = Server(
        project.name,
        version=project.version or "0.0.0",
        instructions=project.description or None,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_subscriptions_listen=ListenHandler(handlers.changes) if service.watcher else None,
        # No argument is sent in a header. Without this, the SDK lists all tools on each call.
        get_tool_input_schema=lambda _: None,
    )
    server.middleware.clear()  # It only adds tracing, and no exporter is set up.
    return server


class _Handlers:
    def __init__(self, service: Service, recorded: dict[Any, Any]) -> None:
        self._service = service
        self._recorded = recorded
        self._listed: list[types.Tool] | None = None
        self._stdio_session: ServerSession | None = None
        self.changes = InMemorySubscriptionBus()
        service.on_change.append(self._announce_change)

    async def list_tools(
        self, context: ServerRequestContext[Any], _params: object
    ) -> types.ListToolsResult:
        # Before the 2026 protocol, only stdio has a connection on which to announce a change.
        if context.request is None and context.protocol_version < "2026":
            self._stdio_session = context.session
        if self._listed is None:
            self._listed = _definitions(self._service.tools)
        return types.ListToolsResult(tools=self._listed)

    async def _announce_change(self) -> None:
        self._listed = None
        await self.changes.publish(ToolsListChanged())
        if self._stdio_session:
            await self._stdio_session.send_tool_list_changed()

    async def call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        arguments = self._arguments(context, params.arguments or {})
        try:
            tool = self._service.tool(params.name)
            result = (await self._service.call(tool, arguments)).readable()
        except Refusal as refusal:
            if refusal.kind == "unknown_method":
                raise MCPError(types.INVALID_PARAMS, str(refusal)) from None
            return types.CallToolResult(content=[_text(str(refusal))], is_error=True)
        text, note = result.cut(self._service.max_result), result.header_note
        content = [_content(tool, result, text), *([_text(note)] if note else [])]
        if text == result.content:
            structured = _structured(tool, result)
        else:  # Some clients give the model only the structured content.
            structured = (
                {"cut": "\n".join(filter(None, (note, text)))} if tool.method.output else None
            )
        return types.CallToolResult(content=content, structured_content=structured)

    def _arguments(self, context: ServerRequestContext[Any], rounded: dict[str, Any]) -> Any:
        request = context.request
        calls = self._recorded if request is None else exact_arguments(request.scope[BODY_KEY])
        exact = calls.pop(context.request_id, None)
        return exact if exact == rounded else rounded


def _definitions(tools: dict[str, AgentTool]) -> list[types.Tool]:
    read_only, inliner = types.ToolAnnotations(read_only_hint=True), Inliner(len(tools))
    return [
        types.Tool(
            name=name,
            title=tool.title,
            description=tool.description,
            input_schema=tool.parameters,
            output_schema=_output_schema(tool, inliner),
            annotations=read_only if tool.is_read_only else None,
        )
        for name, tool in tools.items()
    ]


def _output_schema(tool: AgentTool, inliner: Inliner) -> Schema | None:
    method = tool.method
    if not method.output:
        return None
    inlined = inliner.inline(method.output, method.definitions, Remarks().on("result"))
    # Clients older than the 2026 protocol accept only objects.
    schema = outline(inlined)
    return wrapped_schema(schema) if wraps_result(method) else {"type": "object"} | schema


def _structured(tool: AgentTool, result: AgentResult) -> Any:
    """Return the structured content. With an output schema, clients insist on an object."""
    if not tool.method.output:
        return map_decimals(result.value, float) if isinstance(result.value, dict) else None
    return {} if result.is_empty else map_decimals(as_object(tool, result)[0], float)


def _text(text: str) -> types.TextContent:
    return types.TextContent(text=text.encode("utf-8", "replace").decode("utf-8"))


def _content(tool: AgentTool, result: AgentResult, text: str) -> types.ContentBlock:
    if not (isinstance(result.value, bytes) and result.value):
        return _text(text)
    kind, data = essence(result.raw.content_type) or BYTES, result.text
    if kind.startswith("image/"):
        return types.ImageContent(data=data, mime_type=kind)
    if kind.startswith("audio/"):
        return types.AudioContent(data=data, mime_type=kind)
    blob = types.BlobResourceContents(uri=f"aitool://{tool.name}/result", mime_type=kind, blob=data)
    return types.EmbeddedResource(resource=blob)
