import sys

if not sys.flags.safe_path:
    del sys.path[0]  # The workspace, where the agent could write a module that Ethos has yet to import.

from ethos.cli import main

main()
