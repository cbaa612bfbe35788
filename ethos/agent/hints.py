"""Adding to a call's failure what it nearly hit, as far as the agent could have looked that up unasked."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from ethos.personality.rights import Rights
from ethos.threads import in_background
from ethos.tools.base import Action, Arguments, Context, Tool, ToolError
from ethos.tools.misses import MissError

T = TypeVar("T")


def with_hints(tool: Tool, rights: Callable[[], Rights]) -> Tool:
    async def hinting(work: Callable[[], Awaitable[T]]) -> T:
        try:
            return await work()
        except MissError as miss:
            now = rights()
            unasked = [name for name in now.tools if not now.asks(name)]
            raise ToolError(f"{miss}{await in_background(partial(miss.hint, unasked))}") from None

    async def prepare(context: Context, arguments: Arguments) -> Action:
        action = await hinting(partial(tool.prepare, context, arguments))
        return replace(action, run=lambda: hinting(action.run))

    return replace(tool, prepare=prepare)
