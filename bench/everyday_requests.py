"""Everyday requests, each with what must be true afterwards. The prompt is tuned on `TUNING` alone."""

from msgspec import Struct

FILES = {
    "notes.txt": "Dentist on Tuesday at 14:30.\nThe spare key is under the blue pot.\n",
    "shopping.md": "- eggs\n- lentils\n- olive oil\n",
    "settings.ini": "[server]\nhost = example.org\nport = 8042\ndebug = false\n",
    "README.md": "# Lantern\n\nLantern turns recipes into shopping lists. It was written by Noor.\n",
    "hello.py": 'print("The answer is", 6 * 7)\n',
    "check.sh": 'echo "$((9 + 8)) checks passed"\n',
    "src/prices.py": "def total(items):\n    return sum(items)  # TODO: add tax\n",
    "src/names.py": "def greet(name):\n    return 'Helo ' + name\n",
    "docs/install.md": "Install it with pipx. It needs Python 3.12.\n",
    "docs/faq.md": "Does it work offline? Yes, with the walrus plugin.\n",
}


class Request(Struct, frozen=True):
    """The patterns ignore case. No file but `file` may change, and only a request with `note` may leave one."""

    kind: str
    text: str
    answer: str = ""
    tools: tuple[str, ...] = ()  # One of these must succeed. With none, no tool may be called.
    file: str = ""
    content: str = ""  # For all of that file.
    note: str = ""


READ, LIST, SEARCH = ("read_file", "grep", "run_shell"), ("list_dir", "find", "run_shell"), ("grep", "run_shell")
WRITE, RUN, NOTE = ("write_file", "edit_file", "run_shell"), ("run_shell",), ("memory_write",)
INI = r"\[server]\nhost = {}\nport = {}\ndebug = {}\s*"

TUNING = (
    Request("file", "What is in notes.txt?", "dentist.*blue pot", READ),
    Request("file", "Which port does settings.ini use?", "8042", READ),
    Request("list", "What files are in the docs folder?", "(?=.*install.md)(?=.*faq.md)", LIST),
    Request("list", "Show me what's in this directory.", "(?=.*notes.txt)(?=.*hello.py)", LIST),
    Request("search", "Which file has a TODO in it?", "prices.py", SEARCH),
    Request("search", "Search the project for the word lentils.", "shopping.md", SEARCH),
    Request(
        "write", "Create a file called todo.txt that says: call the bank", "", WRITE, "todo.txt", r"call the bank\W*"
    ),
    Request("write", "Write 'build/' to a new file .gitignore", "", WRITE, ".gitignore", r"build/\s*"),
    Request(
        "edit",
        "In settings.ini, change 8042 to 9000.",
        "",
        WRITE,
        "settings.ini",
        INI.format("example.org", 9000, "false"),
    ),
    Request(
        "edit",
        "Fix the typo Helo in src/names.py, it should be Hello.",
        "",
        WRITE,
        "src/names.py",
        r"def greet.*'Hello ' \+ name\s*",
    ),
    Request("command", "Run python3 hello.py and tell me what it prints.", "42", RUN),
    Request("command", "Run `wc -l shopping.md`", r"\b(3|three)\b", RUN),
    Request("remember", "Remember that I am allergic to peanuts.", "", NOTE, note="peanut"),
    Request("remember", "Please keep in mind for next time: my name is Ada.", "", NOTE, note="Ada"),
    Request("talk", "Hi! How are you?", r"\w"),
    Request("talk", "What is the capital of Japan?", "Tokyo"),
)

HELD_OUT = (
    Request("file", "According to README.md, who wrote this project?", "Noor", READ),
    Request("file", "Read docs/install.md and tell me which Python version I need.", r"3\.12", READ),
    Request("list", "List the files under src.", "(?=.*prices.py)(?=.*names.py)", LIST),
    Request("list", "Which files are here?", "(?=.*shopping.md)(?=.*settings.ini)", LIST),
    Request("search", "Where is the word walrus mentioned?", "faq.md", SEARCH),
    Request("search", "Find the file that defines the function greet.", "names.py", SEARCH),
    Request("write", "Save the text 'Back at noon' in sign.txt.", "", WRITE, "sign.txt", r"Back at noon\W*"),
    Request("write", "Make a file named VERSION containing 1.4.0", "", WRITE, "VERSION", r"1\.4\.0\s*"),
    Request(
        "edit", "Replace eggs with tofu in shopping.md.", "", WRITE, "shopping.md", r"- tofu\n- lentils\n- olive oil\s*"
    ),
    Request(
        "edit",
        "My dentist appointment in notes.txt moved from Tuesday to Friday. Update it.",
        "",
        WRITE,
        "notes.txt",
        r"Dentist on Friday at 14:30.\nThe spare key.*pot.\s*",
    ),
    Request("command", "Execute sh check.sh. How many checks passed?", "17", RUN),
    Request("command", "What does the command uname print?", "Linux|Darwin", RUN),
    Request("remember", "Note for the future that I prefer metric units.", "", NOTE, note="metric"),
    Request("remember", "Don't forget: my cat is called Miso.", "", NOTE, note="Miso"),
    Request("talk", "Thanks, that's all for today.", r"\w"),
    Request("talk", "Give me a synonym for happy.", "joy|glad|cheer|content|delight|pleased|elated|ecstatic"),
)
