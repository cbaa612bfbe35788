"""The agent loop. The chat, `ethos run`, sub-agents and jobs all run this one."""

import asyncio
from collections.abc import Sequence

from ethos.agent.briefing import brief
from ethos.agent.gate import run_call
from ethos.agent.shared import begin_turn
from ethos.agent.step import next_reply
from ethos.agent.turn import Agent
from ethos.errors import LimitError
from ethos.events import Replied
from ethos.history.entries import Notice
from ethos.history.messages import Call, User
from ethos.limits import STEPS_PER_TURN


async def run_turn(agent: Agent, message: User, attachments: Sequence[str] = ()) -> str:
    """Answer one message, calling tools for as long as the model asks for them. Returns the last reply's text."""
    role = agent.role
    hooks = role.personality if role.personality.worker else role.scene
    before, after = hooks.before_each, hooks.after_each

    agent.tally.task = agent.tally.task or asyncio.current_task()
    agent.tally.read_outside_content |= begin_turn(agent.log)
    brief(agent)
    _notify(agent, before.turn, *attachments, before.user_prompt)
    agent.log.append(User(agent.scrub(message.text), message.images))
    _notify(agent, after.user_prompt)

    for _ in range(STEPS_PER_TURN):
        _notify(agent, before.assistant_prompt)
        completion = await next_reply(agent)
        reply = completion.reply
        final = not reply.calls and completion.stop != "paused"
        agent.emit(Replied(reply.text, final, who=agent.who))
        await _run_calls(agent, reply.calls)
        _notify(agent, after.assistant_prompt)
        if final:
            _notify(agent, after.turn)
            if completion.stop == "length":
                raise LimitError("The reply was cut off at the model's output limit. Ask it to go on.")
            if completion.stop == "refusal" or not reply.text:
                agent.info(
                    "The model declined to answer." if completion.stop == "refusal" else "The reply was empty.", True
                )
            return reply.text
        if completion.stop == "paused" and not reply.calls:
            _notify(agent, "Go on.")
    raise LimitError(f"Stopped after {STEPS_PER_TURN} steps in one turn. Send a message to go on.")


async def _run_calls(agent: Agent, calls: list[Call]) -> None:
    waiting = iter(calls)

    async def work() -> None:
        for call in waiting:
            await run_call(agent, call)

    width = min(agent.turn.rights.tool_concurrency, len(calls))
    if width <= 1:
        return await work()
    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(width):
                group.create_task(work())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


def _notify(agent: Agent, *texts: str) -> None:
    if any(texts):
        agent.log.append(*(Notice(agent.scrub(text.strip())) for text in texts if text.strip()))
