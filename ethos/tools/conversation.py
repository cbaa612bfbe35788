"""The tools that reach back into the conversation: memory, the user and sub-agents."""

from ethos.tools.base import Context, Review, ToolError, tool


@tool()
async def memory_read(context: Context, query: str = "") -> str:
    """Read your long-term notes, or those that match a query."""
    return context.recall(query)


async def _review_note(context: Context, content: str, replaces: str) -> Review:
    if not content.strip() and not replaces.strip():
        raise ToolError("The note is empty.")
    # A note is read as part of every later system text, which is where a page would like to put its orders.
    reason = "this turn read web or MCP content" if context.read_outside_content else ""
    return Review(f"{content}\n(replaces: {replaces})" if replaces else content, reason)


@tool(review=_review_note)
async def memory_write(context: Context, content: str, replaces: str = "") -> str:
    """Save one short, lasting fact for later conversations. To correct a note, quote it in `replaces`."""
    context.remember(content, replaces)
    return "Saved."


@tool()
async def question(context: Context, question: str, options: list[str] | None = None) -> str:
    """Ask the user something that you cannot find out. Put the option that you recommend first."""
    return await context.question(question, options or [])


@tool()
async def spawn(context: Context, personality: str, task: str) -> str:
    """Hand a task to a sub-agent and get its answer. It sees nothing of this conversation, so the task must stand
    alone. `personality` is an id or id/mode from:"""
    if not task.strip():
        raise ToolError("The task is empty.")
    return await context.spawn(personality, task)
