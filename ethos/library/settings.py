"""The values of `config.yaml`."""

from typing import Literal

from msgspec import Struct

from ethos.library.mcp_settings import McpServer

Api = Literal["anthropic", "responses", "chat"]


class ProviderSettings(Struct, frozen=True):
    api: Api | None = None
    base_url: str = ""
    api_key: str = ""
    api_key_env: str = ""
    context_window: int | None = None
    model: str = ""  # Its default.


class Settings(Struct, frozen=True):
    model: str = ""
    personality: str = "default"
    scene: str = ""
    budget: float | None = None
    models: dict[str, str] = {}
    providers: dict[str, ProviderSettings] = {}
    search_url: str = ""
    mcp_servers: dict[str, McpServer] = {}
