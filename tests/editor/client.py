"""An editor, made of the package's own client, that runs the installed command."""

import asyncio
import os
from contextlib import asynccontextmanager

import acp
from acp import schema

from tests.harness import COMMAND, PATIENCE


class Editor:
    def __init__(self):
        self.updates, self.asked = [], []
        self.answers = []  # An option's id, None for cancelled, or an exception. With none left, it waits.

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append(tool_call)
        if not self.answers:
            await asyncio.Future()
        if isinstance(answer := self.answers.pop(0), Exception):
            raise answer
        outcome = schema.AllowedOutcome(outcome="selected", option_id=answer) if answer else {"outcome": "cancelled"}
        return schema.RequestPermissionResponse(outcome=outcome)

    async def start(self, folder, *servers):
        opened = await self.agent.new_session(cwd=str(folder), mcp_servers=list(servers))
        self.id = opened.session_id
        return opened

    async def say(self, text, *blocks):
        return (
            await self.agent.prompt(session_id=self.id, prompt=[schema.TextContentBlock(text=text), *blocks])
        ).stop_reason

    async def choose(self, id, value):
        answer = await self.agent.set_config_option(config_id=id, session_id=self.id, value=value)
        return {option.id: option.current_value for option in answer.config_options}

    async def end_input(self):
        self.process.stdin.close()

    def of(self, kind):
        return [update for update in self.updates if update.session_update == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(update.content.text for update in self.of(kind))


@asynccontextmanager
async def editor(*flags):
    client = Editor()
    spawned = acp.spawn_agent_process(
        client, COMMAND, "acp", *flags, env=dict(os.environ), cwd="/", transport_kwargs={"stderr": None}
    )
    async with asyncio.timeout(2 * PATIENCE), spawned as (client.agent, client.process):
        await client.agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
        yield client
