"""How each program is set up, started and talked to. Each has a scratch home, a dummy key and one small file."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from msgspec import Struct

from bench.server import TITLE_MODEL, Exchange, Server
from bench.terminal import Terminal
from tests.server import Say

ETHOS = str(Path(sys.executable).with_name("ethos"))
APIS = {"chat": "Chat Completions", "responses": "Responses", "anthropic": "Messages"}
NOTE, NOTE_TEXT = "note.txt", "The quick brown fox."
_SHOW_CURSOR = "\x1b[?25h"
_ANSWER = Say(chunks=["Answered"])  # One chunk, since crush prints progress codes between chunks.
_numbers = count()


class Profile(Struct, frozen=True):
    command: list[str]
    files: dict[str, str]  # By their paths in the home.
    prompt: tuple[str, ...]  # What it prints, in order, when it is ready for input.
    chat: tuple[str, ...] = ()
    once: tuple[str, ...] = ()  # Goes before the message of a one-shot run.
    environment: dict[str, str] = {}
    prompts_again: bool = True  # False if its input box just stays on the screen.
    read_tool: str = "read_file"
    shell_tool: str = "run_shell"


def ethos(url: str, api: str = "chat") -> Profile:
    provider = {"api": api, "baseUrl": _base_url(url, api), "apiKey": "dummy"}
    config = {"model": "bench/mock", "providers": {"bench": provider}}
    prompt = (" memory", ">", _SHOW_CURSOR)  # The status line, the prompt, and the end of their drawing.
    return Profile([ETHOS], {".ethos/config.yaml": json.dumps(config)}, prompt, once=("run",))


def llm(command: list[str], url: str) -> Profile:
    models = [{"model_id": "mock", "model_name": "mock", "api_base": f"{url}/v1"}]
    files = {"llm/extra-openai-models.yaml": json.dumps(models)}
    return Profile(command, files, ("\n> ",), ("chat", "-m", "mock"), ("-m", "mock"), {"LLM_USER_PATH": "../llm"})


def crush(command: list[str], url: str) -> Profile:
    """Driven only by `crush run`, so it has no prompt."""
    ids = {"large": "mock", "small": TITLE_MODEL}
    models = [{"id": id, "name": id, "context_window": 1_000_000, "default_max_tokens": 4096} for id in ids.values()]
    config = {
        "providers": {
            "bench": {"type": "openai-compat", "base_url": f"{url}/v1", "api_key": "dummy", "models": models}
        },
        "models": {size: {"model": id, "provider": "bench"} for size, id in ids.items()},
        "options": {"disable_provider_auto_update": True, "disable_metrics": True},
    }
    return Profile(command, {".config/crush/crush.json": json.dumps(config)}, (), once=("run", "-q"))


def pi(command: list[str], url: str, api: str = "chat") -> Profile:
    models = [{"id": "mock", "contextWindow": 1_000_000}]
    its_api = {"chat": "openai-completions", "responses": "openai-responses", "anthropic": "anthropic-messages"}[api]
    provider = {"baseUrl": _base_url(url, api), "api": its_api, "apiKey": "dummy", "models": models}
    settings = {"defaultProvider": "bench", "defaultModel": "mock", "enableInstallTelemetry": False}
    files = {".pi/agent/models.json": json.dumps({"providers": {"bench": provider}})}
    files[".pi/agent/settings.json"] = json.dumps(settings)
    environment = {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"}
    prompt = ("mock", "\x1b]0;")  # It draws its box early, but refuses Enter until it has set the window's title.
    return Profile(
        command, files, prompt, (), ("-p",), environment, prompts_again=False, read_tool="read", shell_tool="bash"
    )


def _base_url(url: str, api: str) -> str:
    return url if api == "anthropic" else f"{url}/v1"


PEERS: dict[str, Callable[[list[str], str], Profile]] = {"llm": llm, "pi": pi, "crush": crush}


class Program:
    def __init__(self, profile: Profile, home: Path, server: Server, workspace: Path | None = None) -> None:
        self.profile, self.home, self.server = profile, home, server
        self.workspace = workspace or home / "work"
        for name, text in profile.files.items():
            write(home / name, text)
        write(self.workspace / NOTE, NOTE_TEXT)
        # Nothing else is passed on: no key, no proxy, and no setting that keeps Python from caching bytecode.
        self._environment = {"PATH": os.environ["PATH"], "HOME": str(home), "TERM": "xterm-256color", "LANG": "C.UTF-8"}
        self._environment |= profile.environment
        self.once()  # Fills the caches that a user's second start would find filled.

    def start(self, *command: str) -> Terminal:
        return Terminal(command, self._environment, self.workspace)

    def time(self, *command: str, expect: tuple[str, ...] = ()) -> float:
        """The seconds to the exit of any command, in this program's home and workspace."""
        with self.start(*command) as terminal:
            terminal.wait_for(*expect)
            return terminal.wait_for_exit() - terminal.started

    def run(self, *arguments: str, expect: tuple[str, ...] = ()) -> float:
        return self.time(*self.profile.command, *arguments, expect=expect)

    def once(self, *command: str) -> float:
        """The seconds to answer one message and exit, by this program or by another command."""
        self.server.script(_ANSWER)
        return self.time(*command or (*self.profile.command, *self.profile.once, "hi"), expect=("Answered",))

    def turn(self, *steps: Say) -> Turn:
        """A one-shot run in which the model takes these steps, then answers."""
        self.server.script(*steps, _ANSWER)
        started = time.monotonic()
        seconds = self.run(*self.profile.once, "hi", expect=("Answered",))
        return Turn(started, self.server.script(), started + seconds)

    @contextmanager
    def chat(self, *flags: str) -> Iterator[Chat]:
        with self.start(*self.profile.command, *self.profile.chat, *flags) as terminal:
            yield Chat(self, terminal)

    def ready(self, *flags: str) -> float:
        with self.chat(*flags) as chat:
            return chat.ready


class Turn(Struct, frozen=True):
    entered: float
    exchanges: list[Exchange]
    ended: float

    @property
    def wait(self) -> float:
        """From Enter to the request."""
        return self.exchanges[0].arrived - self.entered

    @property
    def gaps(self) -> list[float]:
        """From the end of each reply to the next request."""
        return [b.arrived - a.answered for a, b in zip(self.exchanges, self.exchanges[1:], strict=False)]

    @property
    def seconds(self) -> float:
        return self.ended - self.entered


class Chat:
    def __init__(self, program: Program, terminal: Terminal) -> None:
        self.terminal, self._profile, self._server = terminal, program.profile, program.server
        self.ready = terminal.wait_for(*self._profile.prompt) - terminal.started

    def turn(self, *steps: Say, text: str = "Go on", pause: float = 0.0, answer: Sequence[str] = ()) -> Turn:
        """Type a message, pause, and press Enter. The model takes these steps, then answers in these chunks."""
        word = f"Done{next(_numbers)}x"
        self._server.script(*steps, Say(chunks=[*answer, word]))
        entered = self._enter(text, pause)
        ended = self.terminal.wait_for(word, *self._profile.prompt if self._profile.prompts_again else ())
        return Turn(entered, self._server.script(), ended)

    def command(self, line: str, expect: str = "") -> float:
        """The seconds from Enter to the next prompt."""
        entered = self._enter(line)
        return self.terminal.wait_for(expect, *self._profile.prompt) - entered

    def _enter(self, text: str, pause: float = 0.0) -> float:
        self.terminal.type(text)
        self.terminal.pause(pause)
        self.terminal.settle()
        return self.terminal.type("\r")


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
