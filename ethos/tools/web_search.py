"""Searching the web, through SearXNG or ddgs."""

import httpx2
import msgspec
from msgspec import Struct

from ethos.hosts import route_to
from ethos.text import one_line
from ethos.threads import in_background
from ethos.tools.base import ToolError
from ethos.tools.web_fetch import body_of, deadline

SEARCH_RESULTS = 8


class _Hit(Struct, frozen=True):
    url: str = ""
    title: str | None = None
    content: str | None = None


class _Hits(Struct, frozen=True):
    results: list[_Hit]


async def search(server: str, query: str) -> str:
    async with deadline("The search"):
        hits = await (_searxng(server, query) if server else in_background(lambda: _ddgs(query)))
    # The query is never repeated: a URL in this text may be fetched unasked, and the model wrote the query.
    found = [f"{one_line(hit.title or '', 200)}\n{hit.url}\n{one_line(hit.content or '', 500)}" for hit in hits]
    return "\n\n".join(found[:SEARCH_RESULTS]) or "No results."


async def _searxng(server: str, query: str) -> list[_Hit]:
    url = server.rstrip("/").removesuffix("/search") + "/search"
    async with (
        httpx2.AsyncClient(timeout=None, follow_redirects=True, **route_to(url)) as client,
        client.stream("GET", url, params={"q": query, "format": "json"}) as response,
    ):
        try:
            return msgspec.json.decode(await body_of(response), type=_Hits).results
        except msgspec.DecodeError:
            raise ToolError(
                f"The search server sent no results (HTTP {response.status_code}). "
                "searchUrl must name a SearXNG server that has json in search.formats."
            ) from None


def _ddgs(query: str) -> list[_Hit]:
    from ddgs import DDGS  # noqa: PLC0415 - Slow to import.
    from ddgs.exceptions import DDGSException  # noqa: PLC0415

    try:
        rows = DDGS().text(query, max_results=SEARCH_RESULTS)
    except DDGSException as error:
        raise ToolError(f"The search failed: {one_line(str(error), 200)} Try other words, or later.") from None
    return [_Hit(row.get("href", ""), row.get("title"), row.get("body")) for row in rows]
