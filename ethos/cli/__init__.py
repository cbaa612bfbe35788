"""The `ethos` command. Each command imports only what it needs."""

import atexit
import gc
import io
import os
import sys
from contextlib import suppress

from ethos.lazy import AT_START


def main() -> None:
    try:
        _run()
    except SystemExit as end:
        if isinstance(end.code, int) and _may_skip_the_teardown():
            atexit._run_exitfuncs()
            with suppress(OSError, ValueError):  # Output that cannot be written is left for Python to report.
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(end.code)
        raise


def _may_skip_the_teardown() -> bool:
    """Freeing every module takes 20 ms. Only a plugin may count on it, for a file that it left open.

    And Python would wait for every thread pool, such as the one that an interrupted web search left running.
    """
    threads = sys.modules.get("ethos.threads")
    return bool(threads and threads.still_working()) or not any(
        name.startswith("ethos_plugin_") for name in sys.modules
    )


def _run() -> None:
    # Start-up makes many objects and little garbage. Collection resumes once the imports are done.
    gc.disable()
    AT_START.begin()
    from ethos.cli.running import at_a_terminal, converse, exit_interrupted
    from ethos.errors import EthosError

    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # The caller closed it.
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A locale that lacks a character must not end the chat.
    try:
        if sys.argv[1:] or "_ETHOS_COMPLETE" in os.environ or not at_a_terminal():
            from ethos.cli.root import ethos

            ethos(prog_name="ethos")
        else:
            converse()  # There is nothing to parse, and click would take a tenth of the time to the prompt.
            sys.exit(0)
    except KeyboardInterrupt:
        exit_interrupted()
    except (EthosError, OSError) as error:
        from ethos.text import printable

        with suppress(OSError):
            print(printable(f"ethos: {error}"), file=sys.stderr, flush=True)
        if isinstance(error, OSError):
            atexit._run_exitfuncs()
            os._exit(1)  # The output itself may be what failed, and an ordinary exit would try to flush it again.
        sys.exit(error.exit_code)
    finally:
        gc.freeze()  # Or the exit would walk every object that the SDK's import made.
