"""What the tests of long conversations share."""

import json

from ethos.history.log import Log
from tests.server import call, say

PLANNER = "Plan: {prompt: Only plan., write: false}\nExecute: {prompt: Build it.}"


def resume(ethos, session, **options):
    """Close a session, and open its log again as a new process would."""
    path = session.log.path
    session.close()
    return ethos.session(log=Log.resume(path), **options)


def logs(ethos):
    return sorted((ethos.home / "sessions").glob("*.jsonl"))


def is_summary(request):
    return request.system.startswith("You summarise")


def does(name, /, **arguments):
    return say(calls=[call(name, **arguments)], reasoning=True)


def extends(request, previous):
    """Whether all that the previous request held is here, byte for byte and in the same place."""
    before, after = (json.loads(one.raw) for one in (previous, request))
    key = "input" if request.api == "responses" else "messages"
    after[key] = after[key][: len(before[key])]
    return json.dumps(before) == json.dumps(after)


def add_wait_tool(ethos):
    """`wait` never returns, and leaves a line in `waits` each time that it starts."""
    ethos.write(
        "plugins/wait.py",
        '''
        import asyncio

        def register(ethos):
            @ethos.tool(writes=False)
            async def wait() -> str:
                """Wait."""
                with open("waits", "a") as file:
                    file.write("started\\n")
                await asyncio.Event().wait()
        ''',
    )
    return ethos.file("waits")
