"""What one Ethos process has, whichever conversation it is holding: files, tools, model clients and servers."""

from copy import copy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ethos.agent.plugins import Plugins
from ethos.errors import EthosError, UsageError
from ethos.library.library import Library
from ethos.memory.scopes import Memories
from ethos.personality.model import Mode, Personality
from ethos.personality.rights import Access, matches
from ethos.places import Places
from ethos.providers.models import DEFAULT_MODELS, discover, resolve, secret_variables

# All of these are imported on first use, which is after the prompt is on the screen.
if TYPE_CHECKING:
    from ethos.agent.compose import Surroundings
    from ethos.history.entries import Active
    from ethos.providers.client import Clients
    from ethos.tools.mcp import McpServers
    from ethos.undo.snapshots import Snapshots


class Runtime:
    def __init__(self, places: Places, *, no_sandbox: bool = False) -> None:
        self.places = places
        self.no_sandbox = no_sandbox
        self.library = Library(places)
        self.memories = Memories(self.library, places.home)
        self.plugins = Plugins(self.library)
        self.found_model = ""  # The base model, if neither a flag nor the settings name one.
        self.offered_trust = ""  # The last account of an untrusted project that the user was shown.
        self._mcp: McpServers | None = None
        self._scratch = False

    def load_plugins(self) -> None:
        self.plugins = Plugins(self.library)

    def drop_lapsed_plugins(self) -> None:
        """A project's plugins go when its trust does, though their code is already loaded."""
        if self.plugins.files and not self.plugins.files.issubset(self.library.plugin_files()):
            self.load_plugins()

    def scratch(self, places: Places) -> "Runtime":
        """The same definitions, clients and servers, at work in other places. Only the original needs closing."""
        from ethos.tools.mcp import McpServers

        self._mcp = self._mcp or McpServers()
        twin = copy(self)
        twin.places, twin.library, twin.clients = places, self.library.scratch(places), self.clients
        twin.memories, twin._scratch = Memories(self.library, places.home), True
        vars(twin).pop("snapshots", None)
        return twin

    def find_model(self, flag: str = "", personality: str = "", stored: "Active | None" = None) -> bool:
        """Whether there is a base model. Only if nothing names one is one looked for."""
        settings = self.library.settings()
        if flag or settings.model or (stored and stored.base):
            return True
        own = self.library.personalities.get(personality.partition("/")[0] or settings.personality).model
        self.found_model = discover() or (stored.model if stored else own if "/" in own else "")
        return bool(self.found_model)

    def model_problem(self, personality: Personality) -> EthosError | None:
        """Why the model that a personality names is no model, whatever keys there are."""
        settings = self.library.settings()
        try:
            base = resolve(settings.model or DEFAULT_MODELS["anthropic"], settings, None)
            resolve(personality.model or str(base), settings, base)
        except EthosError as error:
            return UsageError(f"The model of {personality.id}: {error}")
        return None

    @cached_property
    def clients(self) -> "Clients":
        from ethos.providers.client import Clients

        return Clients(self.library.settings)

    @cached_property
    def snapshots(self) -> "Snapshots":
        from ethos.undo.snapshots import Snapshots

        return Snapshots(self.places.home / "snapshots", self.places.workspace, self.private_paths())

    def private_paths(self) -> tuple[Path, ...]:
        """What no model may be shown, by whatever road."""
        from ethos.sandbox.paths import unreadable

        return unreadable(Access(self.places.workspace, self.places.home, write=False, hidden=self.library.hidden()))

    def is_private(self, path: Path) -> bool:
        return any(map(path.resolve().is_relative_to, self.private_paths()))

    def surroundings(self, personality: Personality, date: str) -> "Surroundings":
        from ethos.agent.compose import Surroundings
        from ethos.sandbox import backend
        from ethos.tools.builtin import TOOLS

        servers = tuple(f"{name}_" for name in self.library.settings().mcp_servers)
        agents_md = self.places.workspace / "AGENTS.md"
        plugged = self.plugins.tools
        if self._scratch:  # Nothing holds a plugin's writing to the scratch workspace.
            plugged = {name: replace(tool, asks=tool.writes) for name, tool in plugged.items()}
        served = self._mcp.tools if self._mcp else {}
        return Surroundings(
            self.places.workspace,
            date,
            "" if agents_md.is_symlink() and self.is_private(agents_md) else self.library.instructions(),
            TOOLS | plugged | {name: tool for name, tool in served.items() if name.startswith(servers)},
            self.library.skills(personality) if matches("skill", personality.toolset.tools or ()) else (),
            self._peers(personality),
            has_sandbox=lambda: backend() is not None,
            no_sandbox=self.no_sandbox,
        )

    async def start_servers(self, personality: Personality) -> list[str]:
        """Start the MCP servers that this personality can use. Returns what went wrong."""
        settings = self.library.settings()
        wanted = {name: server for name, server in settings.mcp_servers.items() if _uses(personality.toolset, name)}
        if not wanted:
            return []
        if not self._mcp:
            from ethos.tools.mcp import McpServers

            self._mcp = McpServers()
        return await self._mcp.start(wanted, secret_variables(settings))

    async def aclose(self) -> None:
        if self._mcp:
            await self._mcp.aclose()
        if "clients" in vars(self):
            await self.clients.aclose()

    def _peers(self, personality: Personality) -> dict[str, Personality]:
        peers = {}
        for name in {name for level in (personality.toolset, *personality.modes) for name in level.spawn or ()}:
            try:
                peers[name] = self.library.personalities.get(name)
            except EthosError:
                continue  # A worker, which the scene knows; or broken, which `spawn` reports if it is asked for.
        return peers


def _uses(toolset: Mode, server: str) -> bool:
    """Whether the toolset could allow a tool of this server, judged before its tools are known."""
    prefix = f"{server}_"
    if matches(f"{prefix}\0", toolset.disable):
        return False
    return any(pattern.startswith(prefix) or matches(f"{prefix}\0", [pattern]) for pattern in toolset.tools or ())
