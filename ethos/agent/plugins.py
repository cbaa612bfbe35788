"""Loading `plugins/*.py`, and the small API that they are given."""

import re
import sys
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from inspect import iscoroutinefunction
from pathlib import Path
from traceback import walk_tb
from types import ModuleType
from typing import TYPE_CHECKING, Any, Protocol, overload

from msgspec import Struct

from ethos.errors import EthosError, FileError
from ethos.library.library import Library
from ethos.personality.model import BUILTIN_TOOLS, HAND_OVER, Personality

if TYPE_CHECKING:
    from ethos.tools.base import Tool


class CommandContext(Protocol):
    """What a plugin's slash command can do."""

    def print(self, text: str) -> None:
        """Show text to the user. The model does not see it."""

    def spawn(self, personality: str, task: str) -> None:
        """Start a detached sub-agent, as `/spawn` does."""


class PluginCommand(Struct, frozen=True):
    description: str
    run: Callable[[CommandContext, str], Awaitable[None] | None]


class Plugin:
    """The `ethos` in `register(ethos)`."""

    def __init__(self) -> None:
        self._tools: dict[str, Tool] = {}
        self._commands: dict[str, PluginCommand] = {}
        self._personalities: list[tuple[str, str, Mapping[str, Any], Mapping[str, Any], Any]] = []

    @overload
    def tool[F: Callable[..., Any]](self, function: F, /, *, writes: bool) -> F: ...

    @overload
    def tool[F: Callable[..., Any]](self, /, *, writes: bool) -> Callable[[F], F]: ...

    def tool(self, function: Callable[..., Any] | None = None, /, *, writes: bool | None = None) -> Callable[..., Any]:
        """Offer a typed function as a tool. One that writes is available only where `write` is true."""
        from ethos.tools.base import plain_tool  # noqa: PLC0415 - With it comes asyncio, which a listing does without.

        if not isinstance(writes, bool):
            raise EthosError("Say whether the tool changes anything: @ethos.tool(writes=False), or writes=True.")
        if function is None:
            return partial(self.tool, writes=writes)
        if function.__name__ in (*BUILTIN_TOOLS, HAND_OVER) or not re.fullmatch(
            r"\w{1,64}", function.__name__, re.ASCII
        ):
            raise EthosError(f"A tool cannot be named {function.__name__}.")
        self._tools[function.__name__] = plain_tool(function, writes)
        return function

    def command[F: Callable[..., Any]](self, name: str, description: str = "") -> Callable[[F], F]:
        """Run `function(context, arguments)` for `/name arguments`."""
        if not (isinstance(name, str) and isinstance(description, str) and re.fullmatch(r"/?[\w:-]+", name)):
            raise EthosError(
                'A command is added with @ethos.command("name", "What it does"), and its name is one word.'
            )

        def add(function: F) -> F:
            self._commands[name.lstrip("/").lower()] = PluginCommand(description, function)
            return function

        return add

    def personality(
        self,
        id: str,
        identity: str,
        *,
        config: Mapping[str, Any] | None = None,
        toolset: Mapping[str, Any] | list[str] | None = None,
        modes: Mapping[str, Any] | list[Mapping[str, Any]] | None = None,
    ) -> None:
        """Add a personality. The arguments hold what the files of those names would."""
        toolset = toolset if isinstance(toolset, Mapping) else {"tools": toolset}
        self._personalities.append((id, identity, {"name": id, **(config or {})}, toolset, modes or {}))


class Plugins:
    """All that the plugins added. One that fails adds nothing."""

    def __init__(self, library: Library) -> None:
        self.problems: list[EthosError] = []
        self.files = frozenset(library.plugin_files())
        plugins: dict[Path, Plugin] = {}
        for path in library.plugin_files():
            try:
                plugins[path] = _register(path)
            except (Exception, SystemExit) as error:
                self.problems.append(_failure(path, error))
        # A personality may name any plugin's tool, so when one plugin drops out the others are checked again.
        while failed := self._define(library, plugins):
            del plugins[failed]
        self.tools = {name: tool for plugin in plugins.values() for name, tool in plugin._tools.items()}
        self.commands = {name: command for plugin in plugins.values() for name, command in plugin._commands.items()}

    def _define(self, library: Library, plugins: dict[Path, Plugin]) -> Path | None:
        """Give the library the personalities, or return the first plugin that has a bad one."""
        tools = list(dict.fromkeys(name for plugin in plugins.values() for name in plugin._tools))
        library.extend(tools, [])
        personalities: list[Personality] = []
        for path, plugin in plugins.items():
            try:
                personalities += [library.define(*fields, str(path)) for fields in plugin._personalities]
            except Exception as error:
                self.problems.append(_failure(path, error))
                return path
        library.extend(tools, personalities)
        return None


def _register(path: Path) -> Plugin:
    # Not imported, as a __pycache__ would change a trusted project, and could hold other code than was shown.
    module = sys.modules[f"ethos_plugin_{path.stem}"] = ModuleType(f"ethos_plugin_{path.stem}")
    module.__file__ = str(path)
    exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    if not hasattr(module, "register"):
        raise EthosError("It defines no register(ethos).")
    if iscoroutinefunction(module.register):
        raise EthosError("register cannot be async, though its tools and commands can.")
    plugin = Plugin()
    module.register(plugin)
    return plugin


def _failure(path: Path, error: BaseException) -> FileError:
    lines = [line for frame, line in walk_tb(error.__traceback__) if frame.f_code.co_filename == str(path)]
    line = lines[-1] if lines else getattr(error, "lineno", None)
    cause = str(error) if isinstance(error, EthosError) else f"{type(error).__name__}: {error}"
    return FileError(path, line, f"This plugin was skipped. {cause.removeprefix(f'{path}: ')}")
