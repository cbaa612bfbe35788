"""The tools that search the web and fetch a page. The HTTP library is slow to import, so it waits for a call."""

from functools import partial

from ethos.tools.base import Action, Context, ToolError, tool


@tool(outside=True)
async def web_search(context: Context, query: str) -> Action:
    """Search the web."""
    from ethos.tools.web_search import search  # noqa: PLC0415

    if not query.strip():
        raise ToolError("The query is empty.")
    return Action(partial(search, context.search_url, query))


@tool(outside=True)
async def web_fetch(context: Context, url: str) -> Action:
    """Fetch a web page as Markdown."""
    from ethos.tools.web_fetch import prepare_fetch  # noqa: PLC0415

    return prepare_fetch(context, url)
