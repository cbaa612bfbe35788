"""Loading `plugins/*.py`, and the small API that they are given."""

import re
import sys
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from msgspec import Struct

from ethos.errors import EthosError, FileError
from ethos.personality.library import Library
from ethos.personality.model import BUILTIN_TOOLS, Personality

if TYPE_CHECKING:
    from ethos.tools.base import Tool

Function = TypeVar("Function", bound=Callable[..., Any])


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
        self._personalities: list[tuple[str, str, Mapping[str, Any], Mapping[str, Any], Mapping[str, Any]]] = []

    def tool(self, *, writes: bool) -> Callable[[Function], Function]:
        """Offer a typed function as a tool. One that writes is available only where `write` is true."""
        from ethos.tools.base import tool

        def add(function: Function) -> Function:
            if function.__name__ in BUILTIN_TOOLS or not re.fullmatch(r"\w{1,64}", function.__name__, re.ASCII):
                raise EthosError(f"A tool cannot be named {function.__name__}.")
            self._tools[function.__name__] = tool(writes=writes)(function)
            return function

        return add

    def command(self, name: str, description: str = "") -> Callable[[Function], Function]:
        """Run `function(context, arguments)` for `/name arguments`."""

        def add(function: Function) -> Function:
            self._commands[name.lstrip("/").lower()] = PluginCommand(description, function)
            return function

        return add

    def personality(
        self,
        id: str,
        identity: str,
        *,
        config: Mapping[str, Any] | None = None,
        toolset: Mapping[str, Any] | None = None,
        modes: Mapping[str, Any] | None = None,
    ) -> None:
        """Add a personality. The arguments hold what the files of those names would."""
        self._personalities.append((id, identity, {"name": id, **(config or {})}, toolset or {}, modes or {}))


class Plugins:
    """All that the plugins added. One that fails adds nothing."""

    def __init__(self, library: Library) -> None:
        self.tools: dict[str, Tool] = {}
        self.commands: dict[str, PluginCommand] = {}
        self.problems: list[EthosError] = []
        personalities: list[Personality] = []
        for path in library.plugin_files():
            try:
                plugin = _register(path)
                library.extend([*self.tools, *plugin._tools], personalities)
                personalities += [library.define(*fields, str(path)) for fields in plugin._personalities]
            except (Exception, SystemExit) as error:
                self.problems.append(_failure(path, error))
            else:
                self.tools |= plugin._tools
                self.commands |= plugin._commands
        library.extend(list(self.tools), personalities)


def _register(path: Path) -> Plugin:
    # Not imported, as a __pycache__ would change a trusted project, and could hold other code than was shown.
    module = sys.modules[f"ethos_plugin_{path.stem}"] = ModuleType(f"ethos_plugin_{path.stem}")
    module.__file__ = str(path)
    exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    if not hasattr(module, "register"):
        raise EthosError("It defines no register(ethos).")
    plugin = Plugin()
    module.register(plugin)
    return plugin


def _failure(path: Path, error: BaseException) -> FileError:
    from traceback import extract_tb

    lines = [frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == str(path)]
    line = lines[-1] if lines else getattr(error, "lineno", None)
    cause = str(error) if isinstance(error, EthosError) else f"{type(error).__name__}: {error}"
    return FileError(path, line, f"This plugin was skipped. {cause}")
