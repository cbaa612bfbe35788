"""What a tool is, and what it is given for one call."""

import inspect
from annotationlib import Format
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, get_type_hints

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ethos.errors import EthosError
from ethos.history.messages import Image
from ethos.personality.model import Skill
from ethos.personality.rights import Access
from ethos.providers.request import ToolSpec
from ethos.sandbox.policy import Address
from ethos.sandbox.spare import Spare
from ethos.threads import in_background

if TYPE_CHECKING:  # Plugins load this file before the first prompt.
    from ethos.sandbox.background import Process


class ToolError(EthosError):
    """The call was refused or failed. The model reads the message, so it says what to do instead."""


class Output(Struct, frozen=True):
    text: str
    shown: str = ""  # What the user should see of it, such as a diff.
    images: tuple[Image, ...] = ()
    failed: bool = False


class Action(Struct, frozen=True):
    """What a call will do, worked out before it does anything. The user approves this, and this is what runs."""

    run: Callable[[], Awaitable[Output | str]]  # It holds the very path, content or command that was checked.
    detail: str = ""  # The diff or the command, whole: an approval shows it.
    reason: str = ""  # Why this needs a yes in any mode. Empty if it does not.
    scope: str | None = ""  # What "always" covers, as words after the tool's name: "under /etc". None if never.
    on_host: bool = False  # It runs outside the sandbox.
    online: bool = False  # It can reach the network.
    changes: tuple[Path, ...] | None = ()  # The files that it may change, for undo. None if that cannot be known.

    def says_the_same(self, other: Action) -> bool:
        return replace(self, run=other.run) == other


class Context(Protocol):
    """The calling agent, as far as a tool may know it."""

    @property
    def access(self) -> Access: ...

    @property
    def mode(self) -> str:
        """The limits in force, for refusals: "engineer/Plan"."""

    @property
    def search_url(self) -> str: ...

    @property
    def skills(self) -> tuple[Skill, ...]: ...

    @property
    def read_outside_content(self) -> bool:
        """Whether web or MCP content is in view."""

    def saw(self, path: Path, content: bytes, partly: bool = False) -> None:
        """The model now knows this version of the file."""

    def is_stale(self, path: Path, content: bytes, whole: bool) -> bool:
        """Whether the model may know only an older version than this. `whole` is for a write that replaces all."""

    def knows_url(self, url: str) -> bool:
        """Whether exactly this URL came from the user or stood in a successful web result."""

    async def room(self, wanted: int) -> int:
        """How many characters the result may have without being cut. A note on how to go on fits beside them."""

    def output(self) -> AbstractContextManager[Callable[[str], None]]:
        """A way to show the user what the call prints while it runs."""

    def printed(self) -> str:
        """All that was given to `output`, up to the size that can be saved."""

    def has_tool(self, name: str) -> bool: ...

    def start(self, command: str, access: Access, network: bool, on_host: bool) -> Process:
        """Run it in the background."""

    @property
    def processes(self) -> list[Process]:
        """Those whose output it may read."""

    def may_stop(self, process: Process) -> bool: ...

    def heard_of(self, process: Process) -> None:
        """The result says how it ended, so no notice needs to."""

    @property
    def spare(self) -> Spare: ...

    def servers(self) -> tuple[Address, ...]:
        """Where its commands may connect without the network."""

    async def approve(self, detail: str, reason: str, scope: str) -> None:
        """Ask in the middle of a call, as after a redirect. Raises ToolError on a no."""

    async def question(self, question: str, options: list[str]) -> str: ...

    async def spawn(self, target: str, task: str) -> str: ...

    def hand_over(self) -> tuple[str, Callable[[], Awaitable[str]]]:
        """Who would take the work over and with which rights, in words for the user, and what makes it so."""

    @property
    def keeps_to_project(self) -> bool:
        """Whether `recall` leaves out the conversations of other projects."""

    async def recall(self, query: str, everywhere: bool) -> str: ...

    async def read_notes(self, query: str) -> str: ...

    def remember(self, content: str, replaces: str, pin: bool | None) -> bool:
        """False if the memory already held that."""


Arguments = dict[str, Any]


class Tool(Struct, frozen=True):
    """The gate calls `prepare`, asks if it must, and runs the action. Either half may raise ToolError."""

    spec: ToolSpec
    prepare: Callable[[Context, Arguments], Awaitable[Action]]
    writes: bool = False  # It changes things beyond the checks of Ethos, so it is offered only with `write: true`.
    asks: bool = False  # It asks in every mode.
    outside: bool = False  # Its results are web or MCP content.
    server: str = ""  # The MCP server that offers it.
    instructions: str = ""  # What that server says about all its tools.


def tool(*, outside: bool = False) -> Callable[[Callable[..., Awaitable[Action]]], Tool]:
    """Make a tool of a function that checks a call and says what it will do.

    The model reads its docstring. Its parameters after the context are the schema.
    """

    def build(function: Callable[..., Awaitable[Action]]) -> Tool:
        spec, parse = _describe(function, skip=1)
        return Tool(spec, lambda context, arguments: function(context, **parse(arguments)), outside=outside)

    return build


def plain_tool(function: Callable[..., Any], writes: bool) -> Tool:
    """Make a tool of a function that simply does its work, as a plugin's does. If not async, it runs in a thread."""
    spec, parse = _describe(function, skip=0)

    async def run(work: Callable[[], Any]) -> str:
        output = await (work() if inspect.iscoroutinefunction(function) else in_background(work))
        return "" if output is None else str(output)

    async def prepare(_: Context, arguments: Arguments) -> Action:
        return Action(partial(run, partial(function, **parse(arguments))), changes=None if writes else ())

    return Tool(spec, prepare, writes=writes)


def _describe(function: Callable[..., Any], skip: int) -> tuple[ToolSpec, Callable[[Arguments], Arguments]]:
    """What the model is told of a function, and what checks the arguments that it sends."""
    # A name may exist only for a type checker, which does no harm in the return type.
    hints = get_type_hints(function, include_extras=True, format=Format.FORWARDREF)
    parameters = list(inspect.signature(function, annotation_format=Format.FORWARDREF).parameters.items())[skip:]
    fields: list[Any] = [
        (name, hints.get(name, str), *([] if parameter.default is parameter.empty else [parameter.default]))
        for name, parameter in parameters
    ]
    shape = msgspec.defstruct(function.__name__, fields, kw_only=True, forbid_unknown_fields=True)

    def parse(arguments: Arguments) -> Arguments:
        # Models send null for what they mean to leave out, and "5" for 5.
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            return msgspec.structs.asdict(msgspec.convert(given, shape, strict=False))
        except msgspec.ValidationError as error:
            names = ", ".join(shape.__struct_fields__) or "none"
            raise ToolError(f"Bad arguments: {error}. The parameters are: {names}.") from None

    return ToolSpec(function.__name__, " ".join((function.__doc__ or "").split()), _schema(shape)), parse


def _schema(shape: type[Struct]) -> dict[str, Any]:
    """The JSON schema without what only costs tokens: titles, empty defaults and the null of an optional field."""
    definitions = msgspec.json.schema(shape)["$defs"]
    whole = definitions.pop(shape.__name__)
    properties = {}
    for name, field in whole["properties"].items():
        if len(kinds := [kind for kind in field.get("anyOf", ()) if kind != {"type": "null"}]) == 1:
            field = {key: value for key, value in field.items() if key != "anyOf"} | kinds[0]
        if "enum" in field and all(isinstance(choice, str) for choice in field["enum"]):
            field["type"] = "string"
        properties[name] = {key: value for key, value in field.items() if key != "default" or value}
    schema = {"type": "object", "properties": properties, "required": whole["required"]}
    return schema | {"$defs": definitions} if definitions else schema
