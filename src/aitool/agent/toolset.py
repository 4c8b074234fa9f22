"""The one adapter that offers methods to a model. Chat, serve and LangChain are built on it.

`Toolset` chooses the methods. `AgentTool.method` is what a model sees of one, `AgentTool.check`
converts and checks a model's arguments, and `AgentResult` is what the model gets back.
The client is imported on first use, so a chat starts without loading it.
"""

import re
import sys
import threading
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from aitool.agent.arguments import ArgumentNames, with_declared_types
from aitool.agent.choice import Choice
from aitool.agent.definitions import arguments_schema, function_description
from aitool.agent.settings import Presets
from aitool.documents import limits
from aitool.errors import AitoolError, ArgumentError, CallError
from aitool.invoke.targets import Deployed, Target
from aitool.model import Method, Tool
from aitool.net.json_codec import read_json, write_json
from aitool.net.media_types import essence
from aitool.schema.inline import Inliner
from aitool.schema.remarks import Remarks
from aitool.schema.walk import Schema
from aitool.secrets import Secrets, masked

if TYPE_CHECKING:
    from aitool.agent.uploads import FileDecoder
    from aitool.invoke.arguments.check import Checker
    from aitool.invoke.client import Client
    from aitool.invoke.result import Result

MAX_RESULT = 100_000
"""The most characters of a result that a model gets: about 30,000 tokens of JSON."""
_QUICK_VALUES = 2000
_MOST_CONVERTED = 100_000
_LONGEST_TITLE = 80
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")

_MAX_RESULT_DEPTH = 90
"""On Windows, pydantic cannot write an MCP message that is nested over 98 levels deep."""


class Toolset:
    """The methods of one project as `tools`, by the names that a model calls them.

    Give it a `Client`, or a `Tool` with a target and the options for the client that it creates.
    """

    def __init__(
        self,
        source: "Tool | Client",
        target: Target | None = None,
        *,
        choice: Choice | None = None,
        language: str | None = None,
        **client_options: Any,
    ) -> None:
        self.project = project = source if isinstance(source, Tool) else source.tool
        self._client = None if isinstance(source, Tool) else source
        if self._client and target is not None:
            raise AitoolError("a Client already has a target", help="leave out `target`")
        self.target, self._client_options = target or Deployed(), client_options
        self._lock = threading.Lock()
        self.choice = (choice or Choice()).with_file(project)
        chosen = self.choice.choose(project)
        self.language = language
        self.presets = Presets(project, self.choice.given, chosen.values())
        if self._client:
            self.presets.mask_in(self._client.secrets)
        self.inliner = Inliner(len(chosen))
        self.tools = {name: AgentTool(self, name, method) for name, method in chosen.items()}

    @property
    def client(self) -> "Client":
        with self._lock:
            if self._client is None:
                from aitool.invoke.client import Client

                self._client = Client(self.project, self.target, **self._client_options)
                self.presets.mask_in(self._client.secrets)
            return self._client

    def close(self) -> None:
        if self._client:
            self._client.close()

    async def aclose(self) -> None:
        if self._client:
            await self._client.aclose()


class AgentTool:
    """One method as a model sees and calls it."""

    def __init__(self, toolset: Toolset, name: str, declared: Method) -> None:
        self.toolset = toolset
        self.name = name
        self.declared = declared
        self._names = ArgumentNames(declared)
        self.method = self._names.offer(toolset.presets.visible(declared))

    def __deepcopy__(self, _: object) -> "AgentTool":
        return self  # A copy of a LangChain tool shares the client, which cannot be copied.

    @property
    def description(self) -> str:
        return function_description(self.method, self.toolset.language)

    @property
    def title(self) -> str | None:
        """A short name for people, if the author gave one."""
        title = " ".join(masked(self.method.title.get(self.toolset.language)).split())
        return title if 0 < len(title) <= _LONGEST_TITLE else None

    @property
    def is_read_only(self) -> bool:
        return self.toolset.choice.is_read_only(self.name, self.declared)

    @cached_property
    def parameters(self) -> Schema:
        """The schema of the arguments, without references, settings or secrets."""
        from aitool.agent.uploads import describe_files

        method, toolset = self.method, self.toolset
        schema = arguments_schema(
            method, method.arguments, toolset.language, toolset.inliner, Remarks()
        )
        marks = {"contentEncoding": "base64"}
        return schema | {"properties": describe_files(method, schema["properties"], marks)}

    def check(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Return a model's arguments with their types and files, or raise `ArgumentError`."""
        names = self._names
        given = names.to_aliases(
            self.toolset.presets.strip(self.declared, names.to_declared(arguments))
        )
        try:
            return self._checked(given)
        except ArgumentError:
            # Converting only now leaves valid arguments exactly as they are.
            if limits.excess(given, _MOST_CONVERTED):
                raise
        return self._checked(with_declared_types(given, self.method.shape))

    def call(self, arguments: Mapping[str, Any]) -> "AgentResult":
        client, complete = self._prepare(arguments)
        with self._errors_for_model():
            return AgentResult(client.call(self.declared.name, complete), client.secrets)

    async def acall(self, arguments: Mapping[str, Any]) -> "AgentResult":
        from aitool.schema.validate import is_larger

        if is_larger(arguments, _QUICK_VALUES):  # Other calls must not wait for this check.
            import asyncio

            client, complete = await asyncio.to_thread(self._prepare, arguments)
        else:
            client, complete = self._prepare(arguments)
        with self._errors_for_model():
            return AgentResult(await client.acall(self.declared.name, complete), client.secrets)

    def _checked(self, arguments: dict[str, Any]) -> dict[str, Any]:
        decoded = self._files.decode(arguments)
        self._checker.arguments(decoded)
        return decoded

    def _prepare(self, arguments: Mapping[str, Any]) -> tuple["Client", dict[str, Any]]:
        presets, client = self.toolset.presets, self.toolset.client
        passed = self._names.to_declared(self.check(arguments))
        return client, passed | presets.require(self.declared)

    @contextmanager
    def _errors_for_model(self) -> Iterator[None]:
        try:
            yield
        except ArgumentError as error:
            message, help = map(self._names.in_message, (error.message, error.help))
            raise ArgumentError(message, help=help, code=error.code) from None
        except CallError as error:
            from aitool.invoke.errors import CallFailed

            if isinstance(error, CallFailed) and error.result and error.result.needed_headers:
                error.help = "; ".join(filter(None, (error.help, _header_note(error.result))))
            raise

    @cached_property
    def _files(self) -> "FileDecoder":
        from aitool.agent.uploads import FileDecoder

        return FileDecoder(self.method)

    @cached_property
    def _checker(self) -> "Checker":
        """Knows only the visible arguments, so that its errors never name a setting."""
        from aitool.invoke.arguments.check import Checker

        return Checker(self.method, Secrets())


class AgentResult:
    """The result of a call, with the operator's secrets masked. `raw` is not masked."""

    def __init__(self, raw: "Result", secrets: Secrets) -> None:
        self.raw = raw
        self.warnings = [secrets.mask(warning) for warning in raw.warnings]
        self._secrets = secrets

    @cached_property
    def value(self) -> Any:
        """Parsed JSON with exact decimals, text or bytes. JSON that is too deep stays text."""
        if self._broken_text is not None:  # Its bytes are kept, but they may quote a secret too.
            text = self._secrets.mask_result(self.raw.body.decode(errors="surrogateescape"))
            return text.encode(errors="surrogateescape")
        is_too_deep = limits.excess(self.raw.value, sys.maxsize, _MAX_RESULT_DEPTH)
        return self._secrets.mask_result(self.raw.text if is_too_deep else _valid_unicode(self.raw))

    def readable(self) -> "AgentResult":
        """Return the result for a model, to which text with invalid bytes is still text."""
        if (text := self._broken_text) is None:
            return self
        headers = self.raw.headers | {"content-type": essence(self.raw.content_type)}
        return AgentResult(replace(self.raw, headers=headers, body=text.encode()), self._secrets)

    @cached_property
    def _broken_text(self) -> str | None:
        text = self.raw.lossy_text if self.raw.text is None else None
        # Some frameworks label any bytes as text.
        return None if text is None or "\0" in text else text

    @property
    def is_empty(self) -> bool:
        return not self.raw.body

    @property
    def text(self) -> str:
        """The whole value as a string: JSON, the text itself, or base64 for bytes."""
        value = self.value
        if isinstance(value, bytes):
            return b64encode(value).decode()
        return value if isinstance(value, str) else write_json(value)

    @property
    def header_note(self) -> str:
        """The headers that a model needs in order to go on, such as the next page."""
        return _header_note(self.raw)

    @cached_property
    def content(self) -> str:
        """The value for a model to read. Bytes and an empty response become a short note."""
        if self.value in ("", b""):
            return f"done: HTTP {self.raw.status}, with no content"
        if isinstance(self.value, bytes):
            return f"[{len(self.value):,} bytes of binary data]"
        return self.text

    def cut(self, most: int | None) -> str:
        """Return `content`, or its start with a note if it is longer than `most` characters."""
        text = self.content
        if not most or len(text) <= most:
            return text
        return (
            f"{text[:most]}\n[cut: only the first {most:,} of {len(text):,} characters are shown; "
            "the call succeeded; to see the rest, use smaller pages or a filter]"
        )

    def message(self, most: int | None = MAX_RESULT) -> str:
        """All that a model gets. The headers come first, so that no cut removes them."""
        return "\n".join(filter(None, (self.header_note, self.readable().cut(most))))


def is_for_model(error: AitoolError) -> bool:
    """Whether a model can act on the error. Missing credentials, for example, need a person."""
    return isinstance(error, ArgumentError | CallError)


def _header_note(result: "Result") -> str:
    headers = result.needed_headers
    return f"[response headers: {write_json(headers)}]" if headers else ""


def _valid_unicode(result: "Result") -> Any:
    """Replace lone surrogates, which clients reject. JavaScript makes them by cutting an emoji."""
    if isinstance(result.value, bytes) or not _SURROGATE.search(result.body):
        return result.exact
    text = write_json(result.exact)
    return read_json(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
