"""The `ethos` command. Only click is imported until a command needs more."""

import atexit
import gc
import io
import os
import sys
from contextlib import suppress


def main() -> None:
    try:
        _run()
    except SystemExit as end:
        # Python waits for every thread pool, such as the one that an interrupted web search left running.
        if (threads := sys.modules.get("ethos.threads")) and threads.still_working() and isinstance(end.code, int):
            atexit._run_exitfuncs()
            for stream in (sys.stdout, sys.stderr):
                with suppress(OSError, ValueError):
                    stream.flush()
            os._exit(end.code)
        raise


def _run() -> None:
    # Start-up makes many objects and little garbage. Collection resumes once the imports are done.
    gc.disable()
    from ethos.cli.root import ethos
    from ethos.errors import EthosError

    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # The caller closed it.
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A locale that lacks a character must not end the chat.
    try:
        ethos(prog_name="ethos")
    except (EthosError, OSError) as error:
        from ethos.text import printable

        with suppress(OSError):
            print(printable(f"ethos: {error}"), file=sys.stderr, flush=True)
        if isinstance(error, OSError):
            os._exit(1)  # The output itself may be what failed, and an ordinary exit would try to flush it again.
        sys.exit(error.exit_code)
    finally:
        gc.freeze()  # Or the exit would walk every object that the SDK's import made.
