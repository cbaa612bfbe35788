"""The built-in tools by name, in the order in which they are offered."""

from ethos.tools.conversation import hand_over, memory_read, memory_write, question, recall, spawn
from ethos.tools.files import edit_file, list_dir, read_file, write_file
from ethos.tools.process import process
from ethos.tools.search import find, grep
from ethos.tools.shell import run_shell
from ethos.tools.skill import skill
from ethos.tools.web import web_fetch, web_search

TOOLS = {
    tool.spec.name: tool
    for tool in (
        read_file, list_dir, find, grep, write_file, edit_file, run_shell, process,
        web_search, web_fetch, memory_read, memory_write, recall, question, spawn, skill, hand_over,
    )
}  # fmt: skip
