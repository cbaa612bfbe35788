"""The child process behind a `local/` model. It reads one line of orders, and answers with its address."""

import json
import os
import sys
import threading


def main() -> None:
    orders = json.loads(sys.stdin.readline())
    threading.Thread(target=_exit_with_parent).start()
    answer = os.dup(1)
    os.dup2(2, 1)  # Whatever llama.cpp prints goes to the log.
    try:
        import xllamacpp  # noqa: PLC0415 - It prints as it loads.

        params = xllamacpp.CommonParams()
        params.model.path = orders["path"]
        params.n_ctx = orders["window"]
        params.hostnames = ["127.0.0.1"]
        params.api_keys = [orders["key"]]
        params.use_jinja = True
        params.ui = False
        params.cache_ram_mib = 2048  # For the prompts of other personalities, so that switching back is quick.
        params.verbosity = 1  # Errors only.
        server = xllamacpp.Server(params)
        os.write(answer, f"{server.listening_address}\n".encode())
        threading.Event().wait()
    except Exception as error:
        print(f"error: {error}", file=sys.stderr, flush=True)
        os._exit(1)


def _exit_with_parent() -> None:
    """The pipe closes when Ethos ends, even if it is killed."""
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main()
