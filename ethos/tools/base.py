"""What a tool is, and what it is given for one call."""

import inspect
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, Protocol, get_type_hints

import msgspec
from msgspec import Struct

from ethos.errors import EthosError
from ethos.files import Stamp
from ethos.history.messages import Image
from ethos.personality.model import Skill
from ethos.personality.rights import Access
from ethos.providers.request import ToolSpec
from ethos.threads import in_background


class ToolError(EthosError):
    """The call was refused or failed. The model reads the message, so it says what to do instead."""


class Output(Struct, frozen=True):
    text: str
    shown: str = ""  # What the user should see of it, such as a diff.
    images: tuple[Image, ...] = ()
    failed: bool = False


class Review(Struct, frozen=True):
    """What a call is about to do, worked out before it does anything."""

    detail: str = ""  # The diff or the command, whole: an approval shows it.
    reason: str = ""  # Why this needs a yes in any mode. Empty if it does not.
    scope: str = ""  # What "always" covers for this tool, as words that follow its name: "under /etc".
    on_host: bool = False  # It runs outside the sandbox.
    changes: tuple[Path, ...] | None = ()  # The files that it may change, for undo. None if that cannot be known.


class Context(Protocol):
    """The calling agent, as far as a tool may know it."""

    @property
    def access(self) -> Access: ...

    @property
    def mode(self) -> str:
        """The limits in force, for refusals: "engineer/Plan"."""

    @property
    def seen(self) -> dict[Path, Stamp]:
        """Each file as it was when this agent last read or wrote it."""

    @property
    def search_url(self) -> str: ...

    @property
    def skills(self) -> tuple[Skill, ...]: ...

    @property
    def read_outside_content(self) -> bool:
        """Whether this turn has read web or MCP content."""

    def knows_url(self, url: str) -> bool:
        """Whether exactly this URL came from the user or stood in a successful web result."""

    async def approve(self, tool: str, review: Review) -> None:
        """Ask in the middle of a call, as after a redirect. Raises ToolError on a no."""

    async def question(self, question: str, options: list[str]) -> str: ...

    async def spawn(self, target: str, task: str) -> str: ...

    def recall(self, query: str) -> str: ...

    def remember(self, content: str, replaces: str) -> None: ...


Arguments = dict[str, Any]


class Tool(Struct, frozen=True):
    """The gate calls `parse`, then `review`, asks if it must, and then calls `run`. Each may raise ToolError."""

    spec: ToolSpec
    parse: Callable[[Arguments], Arguments]
    review: Callable[[Context, Arguments], Awaitable[Review]]
    run: Callable[[Context, Arguments], Awaitable[Output]]
    writes: bool = False  # It changes things beyond the checks of Ethos, so it is offered only with `write: true`.
    asks: bool = False  # It asks in every mode.
    outside: bool = False  # Its results are web or MCP content.


def tool(
    *, review: Callable[..., Awaitable[Review]] | None = None, writes: bool = False, outside: bool = False
) -> Callable[[Callable[..., Any]], Tool]:
    """Make a tool of a typed function. The model reads its docstring; its signature is the schema.

    A parameter typed `Context` is filled in by Ethos. `review` takes the context and the same arguments, defaults
    included. A function that is not async runs in a thread.
    """

    def build(function: Callable[..., Any]) -> Tool:
        hints = get_type_hints(function, include_extras=True)
        context_names = [name for name, hint in hints.items() if hint is Context]
        fields: list[Any] = [
            (name, hints.get(name, str), *([] if parameter.default is parameter.empty else [parameter.default]))
            for name, parameter in inspect.signature(function).parameters.items()
            if name not in context_names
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

        async def check(context: Context, arguments: Arguments) -> Review:
            return await review(context, **arguments) if review else Review(changes=None if writes else ())

        async def run(context: Context, arguments: Arguments) -> Output:
            arguments = arguments | dict.fromkeys(context_names, context)
            if inspect.iscoroutinefunction(function):
                output = await function(**arguments)
            else:
                output = await in_background(lambda: function(**arguments))
            return output if isinstance(output, Output) else Output("" if output is None else str(output))

        spec = ToolSpec(function.__name__, " ".join((function.__doc__ or "").split()), _schema(shape))
        return Tool(spec, parse, check, run, writes=writes, outside=outside)

    return build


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
