"""The methods of projects as functions for a chat, and the approval of their calls."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self

from aitool.agent.choice import Choice, matches, matching
from aitool.agent.offer import Offer
from aitool.agent.toolset import AgentTool, is_for_model
from aitool.dashscope.messages import MEDIA_TYPES, Media, ToolCall
from aitool.dashscope.tools import Function
from aitool.errors import AitoolError, ArgumentError
from aitool.invoke.targets import Target
from aitool.model import Argument, Tool
from aitool.net.media_types import essence

if TYPE_CHECKING:
    from aitool.agent.watcher import Watcher

_PICTURES = {kind: suffix for suffix, kind in MEDIA_TYPES.items() if kind.startswith("image/")}
Decision = Literal["once", "always", "no"]


class Toolbox:
    """Give its `functions` to a chat. Nothing starts or connects before the first call.

    `choice` limits the methods and pins arguments; the default is that of `.aitool.yaml`.
    """

    def __init__(
        self,
        tools: Tool | Sequence[Tool],
        target: Target | None = None,
        *,
        choice: Choice | None = None,
        language: str | None = None,
        on_log: Callable[[str], None] | None = None,
        watcher: "Watcher | None" = None,
    ) -> None:
        self._build = partial(Offer, target=target, choice=choice, language=language, on_log=on_log)
        self._watcher = watcher
        self._use(self._build([tools] if isinstance(tools, Tool) else tools))
        self.fatal_error: AitoolError | None = None
        """An error that the model cannot fix, such as missing credentials. It ends the turn."""
        self.has_sent = False
        """Whether any call has been sent, and so may have had effects."""

    def refresh(self) -> None:
        """Load the projects again if the watcher has seen a change. No call may be running."""
        watcher = self._watcher
        if watcher and watcher.has_changed() and (offer := watcher.reload(self._build)):
            self.offer.close()
            self._use(offer)

    def _use(self, offer: Offer) -> None:
        self.offer = offer
        self.tools = offer.tools
        self.functions = [
            Function(name, tool.description, tool.parameters, partial(self._call, tool), tool.check)
            for name, tool in self.tools.items()
        ]

    def close(self) -> None:
        self.offer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, tool: AgentTool, /, **arguments: Any) -> str | Media:
        try:
            result = tool.call(arguments)
        except AitoolError as error:
            if not is_for_model(error):
                self.fatal_error = error
            if error.exit_code == 1:
                self.has_sent = True
            raise
        self.has_sent = True
        kind = essence(result.raw.content_type)
        if isinstance(result.value, bytes) and result.value and kind in _PICTURES:
            return Media.image(result.value, tool.name + _PICTURES[kind])
        return result.message(None)  # The chat cuts it, at its own limit.


class Person(Protocol):
    def choose(self, call: ToolCall, tool: AgentTool) -> Decision: ...
    def supply(self, argument: Argument, tool: AgentTool) -> str: ...
    def tell(self, error: AitoolError) -> None: ...


class Approval:
    """Asks a person to approve calls and to give missing settings. Without one, it raises.

    `allow` has the names or patterns of methods that need no approval. A GET is no exception,
    since it too can change data, or carry it away.
    """

    def __init__(
        self,
        toolbox: Toolbox,
        person: Person | None,
        *,
        yes: bool = False,
        allow: Sequence[str] = (),
    ) -> None:
        self._toolbox = toolbox
        self._person = person
        matching({name: tool.declared for name, tool in toolbox.tools.items()}, allow, "--allow")
        self._patterns = ["*"] if yes else allow
        self._allowed: set[str] = set()

    def __call__(self, call: ToolCall) -> bool:
        tool = self._toolbox.tools[call.name]
        is_listed = any(matches(pattern, call.name, tool.declared) for pattern in self._patterns)
        if not (is_listed or call.name in self._allowed):
            if self._person is None:
                raise AitoolError(
                    f"the model wants to call `{call.name}`, "
                    "and there is no terminal to ask for approval",
                    help=f"pass --allow {call.name} to allow this method, or --yes to allow all",
                )
            choice = self._person.choose(call, tool)
            if choice == "no":
                return False
            if choice == "always":
                self._allowed.add(call.name)
        presets = tool.toolset.presets
        while self._person and (missing := presets.missing(tool.declared)):
            if not (text := self._person.supply(missing[0], tool)):
                return False
            try:
                presets.set_text(tool.declared, missing[0], text)
            except ArgumentError as error:
                self._person.tell(error)  # If the turn ended, a retyped secret would be sent.
            else:
                presets.mask_in(tool.toolset.client.secrets)
        presets.require(tool.declared)
        return True
