"""Doing several things at once, in ways that Ctrl-C can walk away from."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

_NAME = "in background"


def in_background[T](work: Callable[[], T]) -> asyncio.Future[T]:
    """Like `asyncio.to_thread`, but the process does not wait for the thread when it exits."""
    return asyncio.wrap_future(_start(work))


async def stoppable[T](work: Callable[[threading.Event], T]) -> T:
    """Run it in a thread, and tell it when nobody waits for it any more."""
    stop = threading.Event()
    try:
        return await in_background(lambda: work(stop))
    finally:
        stop.set()


class Unawaited(ThreadPoolExecutor):
    """A loop's default executor, in which libraries look up host names. Closing the loop does not wait for this one."""

    def submit[T](self, work: Callable[..., T], /, *arguments: Any, **named: Any) -> Future[T]:
        return _start(partial(work, *arguments, **named))


def still_working() -> bool:
    return any(thread.name == _NAME for thread in threading.enumerate())


def _start[T](work: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except SystemExit as error:  # Which asyncio would take for the process's own.
                future.set_exception(RuntimeError(f"It tried to exit with {error.code!r}."))
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, name=_NAME, daemon=True).start()
    return future


async def side_by_side(work: Callable[[], Coroutine[Any, Any, None]], width: int) -> None:
    """Run that many copies of the work. The first failure stops the others, and is raised as itself."""
    if width <= 1:
        return await work()
    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(width):
                group.create_task(work())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


async def to_the_end[T](work: Coroutine[Any, Any, T]) -> T:
    """For short work that must not be left half done. A cancellation takes effect when it is over."""
    task = asyncio.create_task(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task])
        raise
