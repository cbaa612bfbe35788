"""Made-up exchanges that show a model how to use tools. A small one follows these far better than a description."""

from collections.abc import Collection

from ethos.history.messages import Call, Message, Reply, Result, Text, User


def _talk(said: str, answer: str) -> list[Message]:
    return [User(said), Reply((Text(answer),))]


def _use(said: str, tool: str, result: str, answer: str, **arguments: str) -> list[Message]:
    return [User(said), Reply((Call("", tool, arguments),)), Result("", tool, result), Reply((Text(answer),))]


# `make everyday ARGS=tuning` measures a change to these.
_EXCHANGES = (
    _talk("Good morning!", "Good morning! How can I help?"),
    _use(
        "What does plan.txt say?",
        "read_file",
        "1\tInvite Sam.\n2\tBake a pie.",
        "It says: Invite Sam. Bake a pie.",
        path="plan.txt",
    ),
    _use("What is in the lib folder?", "list_dir", "a.js\nb.js", "It has a.js and b.js.", path="lib"),
    _use("Which file mentions invoice?", "grep", "pay.md:4:the invoice", "pay.md, on line 4.", pattern="invoice"),
    _use(
        "Remember that I have two children.", "memory_write", "Saved.", "Noted.", content="The user has two children."
    ),
    _use("Run make test", "run_shell", "5 passed", "It printed: 5 passed.", command="make test"),
    _use(
        "I need a file memo.txt with the words Buy milk",
        "write_file",
        "Created memo.txt.",
        "I created memo.txt.",
        path="memo.txt",
        content="Buy milk\n",
    ),
    _talk("What is the largest planet?", "Jupiter."),
    _use(
        "Change red to green in a.css",
        "edit_file",
        "Changed a.css.",
        "I changed it.",
        path="a.css",
        old_text="red",
        new_text="green",
    ),
    _use(
        "Search my code for the name getUser.", "grep", "lib/b.js:9:getUser()", "It is in lib/b.js.", pattern="getUser"
    ),
    _use(
        "Write 'dist' to the file .dockerignore",
        "write_file",
        "Created .dockerignore.",
        "I wrote it.",
        path=".dockerignore",
        content="dist\n",
    ),
    _use("Run `du -h plan.txt`", "run_shell", "4.0K\tplan.txt", "It printed: 4.0K plan.txt.", command="du -h plan.txt"),
    _use(
        "Keep in mind from now on: I live in Lisbon.",
        "memory_write",
        "Saved.",
        "Noted.",
        content="The user lives in Lisbon.",
    ),
    _talk("Who wrote Hamlet?", "William Shakespeare."),
)


def examples(tools: Collection[str]) -> list[list[Message]]:
    """Those that need no other tools."""
    return [one for one in _EXCHANGES if all(said.tool in tools for said in one if isinstance(said, Result))]
