"""The one queue through which every agent of a conversation asks the user."""

from msgspec.structs import replace

from ethos.agent.waiting import Queue
from ethos.events import Answer, Approval, Ask, Question


class Approvals:
    def __init__(self, ask: Ask, *, yes: bool, yes_on_host: bool) -> None:
        self._ask = ask
        self._yes, self._yes_on_host = yes, yes and yes_on_host
        self._always: set[tuple[str, str, bool, str]] = set()
        self.queue = Queue()

    async def approve(self, approval: Approval, on_host: bool, asker: str) -> Answer:
        """A no carries its reason, in words for the model."""
        key = approval.tool, approval.scope, on_host, asker
        if (self._yes_on_host if on_host else self._yes) or key in self._always:
            return Answer(True)
        async with self.queue.place(approval.who):
            if key in self._always:  # Given while this one waited.
                return Answer(True)
            answer = await self._ask(approval)
        if not answer:
            flags = "--yes --no-sandbox" if on_host else "--yes"
            return Answer(
                False, f"This needs a yes ({approval.reason}), and nobody is there to ask. {flags} would give it."
            )
        if answer.yes and answer.always:
            self._always.add(key)
        return answer if answer.yes else replace(answer, text=f"The user said no. {answer.text}".strip())

    async def answer(self, question: Question) -> Answer:
        async with self.queue.place(question.who):
            answer = await self._ask(question)
        return answer or Answer(False, "Nobody is there to ask. Decide for yourself, and say what you assumed.")
