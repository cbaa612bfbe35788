"""An agent as its tools see it."""

import asyncio
import re
from pathlib import Path

from ethos.agent.turn import Agent
from ethos.events import Answer, Approval, Question, Remembered
from ethos.files import Stamp
from ethos.history.entries import Entry, Noted
from ethos.history.messages import Result, User
from ethos.memory.notes import Memory
from ethos.personality.model import Skill
from ethos.personality.rights import Access
from ethos.providers.models import secret_variables
from ethos.tools.base import Review, ToolError

WEB_TOOLS = ("web_search", "web_fetch")


class ToolContext:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent

    @property
    def access(self) -> Access:
        agent = self._agent
        rights, places, library = agent.turn.rights, agent.runtime.places, agent.runtime.library
        protected, hidden = agent.tally.rule_paths = agent.tally.rule_paths or library.guarded()
        variables = secret_variables(agent.settings)
        return Access(
            places.workspace, places.home, rights.write, rights.network, rights.sandbox, protected, hidden, variables
        )

    @property
    def mode(self) -> str:
        return self._agent.role.limits

    @property
    def seen(self) -> dict[Path, Stamp]:
        return self._agent.seen

    @property
    def search_url(self) -> str:
        return self._agent.settings.search_url

    @property
    def skills(self) -> tuple[Skill, ...]:
        return self._agent.around.skills

    @property
    def read_outside_content(self) -> bool:
        return self._agent.tally.read_outside_content

    def knows_url(self, url: str) -> bool:
        # The whole URL must stand there: a model could spell out data by choosing among the beginnings of one.
        whole = re.compile(re.escape(url.removesuffix("/")) + r"""/?(?=[.,;:!?]*(?:[\s<>"'`)\]]|$))""")
        agent: Agent | None = self._agent
        while agent:
            # A sub-agent's first message is a task that a model wrote.
            if any(whole.search(_vouched_text(entry, not agent.parent)) for entry in reversed(agent.log.live)):
                return True
            agent = agent.parent
        return False

    async def approve(self, tool: str, review: Review) -> None:
        agent = self._agent
        approval = Approval(agent.who, tool, agent.scrub(review.detail), review.reason, review.scope)
        # An "always" given for another reason, or to another personality, does not answer this mode's own `ask`.
        asker = agent.role.limits if agent.turn.rights.asks(tool) else ""
        await self._require_yes(await agent.conversation.approvals.approve(approval, review.on_host, asker))

    async def question(self, question: str, options: list[str]) -> str:
        answer = await self._agent.conversation.approvals.answer(Question(self._agent.who, question, tuple(options)))
        await self._require_yes(answer)
        return answer.text

    async def spawn(self, target: str, task: str) -> str:
        from ethos.agent.children import spawn  # It runs the loop, which leads back here.

        return await spawn(self._agent, target, task)

    def recall(self, query: str) -> str:
        return self._memory.search(query)

    def remember(self, content: str, replaces: str) -> None:
        agent, memory = self._agent, self._memory
        edit = memory.write(agent.scrub(content), replaces)
        path = str(memory.path.relative_to(agent.runtime.places.home))
        agent.log.append(Noted(path, memory.scope, edit.added, edit.removed, edit.before, edit.after))
        if agent.log is not agent.conversation.log:
            agent.conversation.log.append(Noted(path, memory.scope, edit.added, edit.removed, job=agent.tally.job))
        scope = "global" if agent.role.personality.memory_scope == "global" else agent.role.personality.id
        agent.emit(Remembered(scope, edit.added, edit.removed, who=agent.who))

    async def _require_yes(self, answer: Answer) -> None:
        if answer.stop and (task := self._agent.tally.task):
            task.cancel()
            await asyncio.Future()  # The cancellation comes down to this call, and no other starts meanwhile.
        if not answer.yes:
            raise ToolError(f"Refused. {answer.text or 'The user did not answer.'}")

    @property
    def _memory(self) -> Memory:
        if not self._agent.memory:
            raise ToolError("A worker has no memory.")
        return self._agent.memory


def _vouched_text(entry: Entry, from_user: bool) -> str:
    if isinstance(entry, User) and from_user:
        return entry.text
    return entry.text if isinstance(entry, Result) and entry.tool in WEB_TOOLS and not entry.failed else ""
