"""As much of an agent as a tool needs, and the gate's steps without the gate."""

import asyncio

from ethos.personality.rights import Access
from ethos.tools.base import ToolError


class ToolContext:
    """`answer` is what the user says to every question; `asked` collects the questions."""

    mode = "engineer/Plan"
    read_outside_content = False

    def __init__(self, places, *, answer=False, search_url="", skills=(), urls=(), **access):
        self.access = Access(**{"workspace": places.workspace, "home": places.home, "write": True} | access)
        self.answer, self.search_url, self.skills, self.urls = answer, search_url, skills, urls
        self.seen = {}
        self.asked = []

    def knows_url(self, url):
        return url in self.urls

    async def approve(self, tool, review):
        self.asked.append(review)
        if not self.answer:
            raise ToolError("The user said no.")

    async def acall(self, tool, /, **arguments):
        arguments = tool.parse(arguments)
        review = await tool.review(self, arguments)
        if review.reason:
            await self.approve(tool.spec.name, review)
            assert await tool.review(self, arguments) == review
        return await tool.run(self, arguments)

    def call(self, tool, /, **arguments):
        return asyncio.run(self.acall(tool, **arguments))

    def review(self, tool, /, **arguments):
        return asyncio.run(tool.review(self, tool.parse(arguments)))
