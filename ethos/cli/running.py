"""Running a command to its end. Nothing here needs click."""

import sys
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from ethos.agent.runtime import Runtime
    from ethos.session.opening import Launch


def at_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def converse(launch: Launch | None = None, first: str = "") -> None:
    """The chat at a terminal."""
    from ethos.places import Places
    from ethos.session.opening import Launch
    from ethos.session.options import Options
    from ethos.terminal.repl import Repl

    drive(lambda: Repl().run(launch or Launch(Places.find(), Options()), first))


def exit_interrupted() -> NoReturn:
    print("\nInterrupted.", file=sys.stderr)
    sys.exit(130)


def drive[T](work: Callable[[], Awaitable[T]], runtime: Runtime | None = None) -> T:
    """Run to the end, and stop what was started however it ends: with a closed terminal or a TERM too."""
    import asyncio
    import signal

    from ethos.threads import Unawaited

    async def main() -> T:
        task = asyncio.current_task()
        assert task
        asyncio.get_running_loop().set_default_executor(Unawaited())
        for number in (signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        try:
            return await work()
        finally:
            if runtime:
                await runtime.aclose()

    try:
        return asyncio.run(main())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
