"""Homes and workspaces of a given size."""

import subprocess
from itertools import count
from pathlib import Path

from bench.programs import Program, write
from ethos.history.entries import Active, Begin, Spent
from ethos.history.log import Log
from ethos.history.messages import Reply, Text, Usage, User

SENTENCE = "We walked along the river and talked about what the next few days would bring. "  # 16 tokens.
NEEDLE = "needle"
_numbers = count()


def personalities(ethos: Program, how_many: int, toolset: str = "[read_file, grep]") -> None:
    """Their ids are p0, p1 and so on."""
    for number in range(how_many):
        folder = ethos.home / f".ethos/personalities/p{number}"
        write(folder / "ETHOS.md", f"I am number {number}. {SENTENCE * 5}")
        write(folder / "config.yaml", f"name: Number {number}\ndescription: One of many\n")
        write(folder / "toolset.yaml", toolset)


def conversation(ethos: Program, messages: int, personality: str = "default") -> None:
    """Stored as the workspace's latest, which `--continue` opens."""
    log = Log(ethos.workspace, folder := ethos.home / ".ethos/sessions")
    log.path = folder / f"{log.id}{next(_numbers)}.jsonl"  # Ids are not meant for a thousand logs a second.
    log.append(Active(personality, scene="Default"))
    for _ in range(messages // 2):
        log.append(
            Begin(), User(SENTENCE), Spent(personality, "bench/mock", Usage(99, 32)), Reply((Text(SENTENCE * 2),))
        )
    log.save()
    log.close()


def memory(ethos: Program, notes: int) -> None:
    write(ethos.home / ".ethos/MEMORY.md", "".join(f"- Note {number}: {SENTENCE}\n" for number in range(notes)))


def agent_files(folder: Path, how_many: int) -> Path:
    """In Claude Code's format."""
    for number in range(how_many):
        head = f"name: agent-{number}\ndescription: Reviews one thing\ntools: Read, Grep, Bash\nmodel: sonnet"
        write(folder / f"agent-{number}.md", f"---\n{head}\n---\n{SENTENCE * 20}\n")
    return folder


def repository(folder: Path, files: int) -> Path:
    """Committed to git, a hundred files to a folder. One file has NEEDLE in its name and in its text."""
    for number in range(files - 1):
        write(folder / f"src/{number // 100}/module_{number}.py", f"# {number}\n" + f"# {SENTENCE}\n" * 10)
    write(folder / f"src/0/{NEEDLE}.py", f"{NEEDLE} = 1\n")
    settings = ("user.name=Bench", "user.email=bench@example.com", "gc.auto=0", "maintenance.auto=false")
    git = ["git", *(word for setting in settings for word in ("-c", setting))]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Files", "--no-gpg-sign", "--no-verify"]):
        subprocess.run([*git, *arguments], cwd=folder, check=True)
    return folder
