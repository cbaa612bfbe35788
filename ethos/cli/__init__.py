"""The `ethos` command. Only click is imported until a command needs more."""

import gc
import sys


def main() -> None:
    # Start-up makes many objects and little garbage. Collection resumes once the imports are done.
    gc.disable()
    from ethos.cli.root import ethos
    from ethos.errors import EthosError

    try:
        ethos(prog_name="ethos")
    except (EthosError, OSError) as error:
        from ethos.text import printable

        print(printable(f"ethos: {error}"), file=sys.stderr)
        sys.exit(getattr(error, "exit_code", 1))
    finally:
        gc.freeze()  # Or the exit would walk every object that the SDK's import made.
