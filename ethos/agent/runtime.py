"""What Ethos has in one workspace, whichever conversation it is holding: files, tools, model clients and servers."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ethos.agent.plugins import Plugins
from ethos.agent.role import find_model, find_target
from ethos.errors import EthosError, UsageError, attempt
from ethos.history.entries import Active
from ethos.library.boundary import leads_out
from ethos.library.library import Library
from ethos.library.mcp_settings import McpServer
from ethos.library.settings import Settings
from ethos.memory.scopes import Memories
from ethos.personality.model import Mode, Personality
from ethos.personality.rights import Access, matches
from ethos.places import Places
from ethos.providers.discovery import discover
from ethos.providers.keys import key_mask
from ethos.providers.models import DEFAULT_MODELS
from ethos.sandbox.paths import unreadable

# A seam for start-up: the first prompt needs none of these, so each is imported when it is first made.
if TYPE_CHECKING:
    from ethos.providers.client import Clients
    from ethos.sandbox.background import Process, Processes
    from ethos.tools.base import Tool
    from ethos.tools.mcp import McpServers
    from ethos.undo.snapshots import Snapshots


class Runtime:
    def __init__(
        self,
        places: Places,
        *,
        no_sandbox: bool = False,
        own_process: bool = False,
        servers: Mapping[str, McpServer] | None = None,
    ) -> None:
        self.places = places
        self.no_sandbox, self._own_process = no_sandbox, own_process
        self.library = Library(places, servers)
        self.memories = Memories(self.library, places.home, self.remark)
        self.remarks: list[str] = []
        self.on_remark: Callable[[str], None] = lambda _: None
        self.plugins = Plugins(self.library)
        self.found_model = ""  # The base model, if neither a flag nor the settings name one.
        self.offered_trust = ""  # The last account of an untrusted project that the user was shown.
        self._scratch = False

    @classmethod
    def for_command(
        cls, places: Places, no_sandbox: bool = False, servers: Mapping[str, McpServer] | None = None
    ) -> Runtime:
        """The `ethos` command has the process to itself. Inside another program, Ethos leaves the SDKs as they are."""
        with redirect_stdout(sys.stderr):  # Plugins load here, and may print.
            return cls(places, no_sandbox=no_sandbox, own_process=True, servers=servers)

    def loading_problems(self) -> list[str]:
        """What did not load, for where there is nobody to ask."""
        trust = self.library.trust
        return [*([trust.reminder] if trust.pending() else []), *map(str, self.plugins.problems)]

    def remark(self, text: str) -> None:
        """Tell the user once, however often and by whichever agent it comes up."""
        if text not in self.remarks:
            self.remarks.append(text)
            self.on_remark(text)

    def remark_on_links(self, personality: Personality) -> None:
        refused = self.library.refused_links(personality)
        refused += [
            f"A link leads {path} out of the workspace, so it opens nothing. Put the real path under `read`."
            for path in personality.toolset.read or ()
            if leads_out(Path(path), self.places.workspace)
        ]
        for text in refused:
            self.remark(text)

    def load_plugins(self) -> None:
        self.plugins = Plugins(self.library)

    def drop_lapsed_plugins(self) -> None:
        """A project's plugins go when its trust does, though their code is already loaded."""
        if self.plugins.files and not self.plugins.files.issubset(self.library.plugin_files()):
            self.load_plugins()

    def scratch(self, places: Places) -> Runtime:
        """The same definitions, clients and servers, at work in other places. They close with the original."""
        twin = copy(self)
        twin.places, twin.library, twin.memories = (
            places,
            self.library.scratch(places),
            Memories(self.library, places.home, self.remark),
        )
        twin.clients, twin.servers, twin._scratch = self.clients, self.servers, True
        for name in ("snapshots", "processes"):
            vars(twin).pop(name, None)
        return twin

    def with_identity(self, id: str, identity: str) -> Runtime:
        """For tests of an edit to ETHOS.md that is not yet written."""
        twin = self.scratch(self.places)
        twin.library = twin.library.with_identity(id, identity)
        return twin

    def has_model(self, flag: str = "", target: str = "", stored: Active | None = None) -> bool:
        """Whether there is a base model. Only if nothing names one is one looked for."""
        settings = self.library.settings()
        if flag or settings.model or (stored and stored.base):
            return True
        own = find_target(self.library, target or settings.personality)[0].model
        self.found_model = discover(settings, stored.model if stored else own if "/" in own else "") or ""
        return bool(self.found_model)

    def model_problem(self, personality: Personality) -> EthosError | None:
        """Why the model that a personality names is no model, whatever keys there are."""
        settings = self.library.settings()
        found = attempt(find_model, personality.model, settings.model or DEFAULT_MODELS["anthropic"], settings)
        return UsageError(f"The model of {personality.id}: {found}") if isinstance(found, EthosError) else None

    @cached_property
    def clients(self) -> Clients:
        from ethos.providers.client import Clients  # noqa: PLC0415

        return Clients(self.library.settings, self.places.workspace, own_process=self._own_process)

    @cached_property
    def servers(self) -> McpServers:
        from ethos.tools.mcp import McpServers  # noqa: PLC0415

        return McpServers(self.places.workspace)

    @cached_property
    def snapshots(self) -> Snapshots:
        from ethos.undo.snapshots import Snapshots  # noqa: PLC0415

        return Snapshots(self.places.home, self.places.workspace, self.private_paths())

    @property
    def has_snapshots(self) -> bool:
        """False while nothing has needed undo, which then need not be imported."""
        return "snapshots" in vars(self)

    @cached_property
    def processes(self) -> Processes:
        from ethos.sandbox.background import Processes  # noqa: PLC0415

        return Processes()

    @property
    def started(self) -> Sequence[Process]:
        """The background processes, those that have lately ended too."""
        return tuple(vars(self).get("processes", ()))

    @property
    def running_processes(self) -> int:
        return sum(process.running for process in self.started)

    def private_paths(self) -> tuple[Path, ...]:
        """What no model may be shown, by whatever road."""
        return unreadable(Access(self.places.workspace, self.places.home, write=False, hidden=self.library.hidden()))

    def is_private(self, path: Path) -> bool:
        return any(map(path.resolve().is_relative_to, self.private_paths()))

    def added_tools(self, settings: Settings) -> dict[str, Tool]:
        """Those of the plugins, and of the servers that the settings still name."""
        tools = self.plugins.tools
        if self._scratch:  # Nothing holds a plugin's writing to the scratch workspace.
            tools = {name: replace(tool, asks=tool.writes) for name, tool in tools.items()}
        if enabled := {name for name, server in settings.mcp_servers.items() if not server.disabled}:
            return tools | {name: tool for name, tool in self.servers.tools.items() if tool.server in enabled}
        return tools

    async def start_servers(self, personality: Personality) -> list[str]:
        """Start the MCP servers that this personality can use. Returns what went wrong."""
        enabled = self._enabled_servers()
        if "servers" in vars(self):
            self.servers.keep(enabled)
        if not (wanted := {name: server for name, server in enabled.items() if _uses(personality.toolset, name)}):
            return []
        return await self.servers.start(wanted, key_mask(self.library.settings(), self.places.workspace))

    async def restart_server(self, name: str) -> None:
        if not (server := self._enabled_servers().get(name)):
            raise UsageError(f"The MCP server {name} is disabled. Remove `disabled` from its settings.")
        await self.servers.restart(name, server, key_mask(self.library.settings(), self.places.workspace))

    def _enabled_servers(self) -> dict[str, McpServer]:
        servers = self.library.settings().mcp_servers
        unseen = self.library.trust.unseen_variables() if servers else {}
        return {name: replace(one, unseen=unseen.get(name, ())) for name, one in servers.items() if not one.disabled}

    async def aclose(self) -> None:
        if self.started:
            await self.processes.aclose()
        if self.has_snapshots:
            self.snapshots.close()
        for name in () if self._scratch else ("servers", "clients"):
            if made := vars(self).get(name):
                await made.aclose()


def _uses(toolset: Mode, server: str) -> bool:
    """Whether the toolset could allow a tool of this server, judged before its tools are known."""
    prefix = f"{server}_"
    if matches(f"{prefix}\0", toolset.disable):
        return False
    return any(pattern.startswith(prefix) or matches(f"{prefix}\0", [pattern]) for pattern in toolset.tools or ())
