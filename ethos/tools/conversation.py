"""The tools that reach back into the conversation: memory, the user and sub-agents."""

from functools import partial

from ethos.tools.base import Action, Context, ToolError, tool


@tool()
async def memory_read(context: Context, query: str = "") -> Action:
    """Read your long-term notes, or those that match a query."""
    return Action(partial(context.read_notes, query))


@tool()
async def recall(context: Context, query: str, everywhere: bool = False) -> Action:
    """Search notes and past conversations. `everywhere` adds other projects."""
    wider = everywhere and context.keeps_to_project
    reason = "this searches the conversations of your other projects too" if wider else ""
    return Action(partial(context.recall, query, everywhere), query, reason, "in every project" if wider else "")


@tool()
async def memory_write(context: Context, content: str, replaces: str = "", pin: bool | None = None) -> Action:
    """Save one short, lasting fact for later conversations. To correct a note, quote it in `replaces`.
    `pin` keeps it always in view."""
    if not content.strip() and not replaces.strip():
        raise ToolError("The note is empty.")

    async def save() -> str:
        return "Saved." if context.remember(content, replaces, pin) else "Saved already."

    # A note is read as part of every later system text, which is where a page would like to put its orders.
    reason = "this conversation has read web or MCP content" if context.read_outside_content else ""
    detail = f"{content}\n(replaces: {replaces})" if replaces else content
    return Action(save, f"{detail}\n(pinned)" if pin else detail, reason)


@tool()
async def question(context: Context, question: str, options: list[str] | None = None) -> Action:
    """Ask the user something that you cannot find out. Put the option that you recommend first."""
    return Action(partial(context.question, question, options or []))


@tool()
async def spawn(context: Context, personality: str, task: str) -> Action:
    """Hand a task to a sub-agent and get its answer. It sees nothing of this conversation, so the task must stand
    alone. `personality` is an id or id/mode from:"""
    if not task.strip():
        raise ToolError("The task is empty.")
    return Action(partial(context.spawn, personality, task))


@tool()
async def hand_over(context: Context, plan: str) -> Action:
    """Show the user your finished plan, whole, in Markdown. On a yes the mode changes and you carry it out."""
    if not plan.strip():
        raise ToolError("The plan is empty.")
    target, switch = context.hand_over()
    return Action(switch, plan, target, scope=None)
