"""Asking a self-hosted server about the model that it runs."""

from typing import TYPE_CHECKING, Any

from msgspec import Struct

from ethos.library.settings import Feature

if TYPE_CHECKING:
    from ethos.providers.connection import Connection

OLLAMA_DEFAULT_WINDOW = 4096
OLLAMA_LOAD_SECONDS = 300.0


class Facts(Struct, frozen=True):
    window: int | None = None
    lacks: tuple[Feature, ...] = ()
    cuts_silently: bool = False  # It drops the start of a prompt that is too long, and says nothing.


async def probe(connection: Connection, provider: str, name: str) -> Facts:
    if provider != "ollama":
        props = await connection.look_up("/props")
        llama, template = props.get("default_generation_settings"), props.get("chat_template_caps")
        if isinstance(llama, dict) and (window := _count(llama.get("n_ctx"))):
            no_tools = isinstance(template, dict) and template.get("supports_tools") is False
            return Facts(window, ("tools",) if no_tools else ())
    shown = await connection.look_up("/api/show", {"model": name})
    if provider != "ollama" and "capabilities" not in shown:
        return Facts()
    needs: dict[Feature, str] = {"effort": "thinking", "images": "vision", "tools": "tools"}
    capabilities = shown.get("capabilities")
    lacks = tuple(feature for feature, need in needs.items() if capabilities and need not in capabilities)
    if shown.get("remote_host"):  # A cloud model is never loaded here.
        return Facts(None, lacks)
    # Only a loaded model tells the context that it really got, and a request with no prompt loads it.
    if not (window := await _loaded_window(connection, name)) and shown:
        await connection.look_up("/api/generate", {"model": name, "stream": False}, OLLAMA_LOAD_SECONDS)
        window = await _loaded_window(connection, name)
    return Facts(window or (OLLAMA_DEFAULT_WINDOW if shown else None), lacks, cuts_silently=True)


async def _loaded_window(connection: Connection, name: str) -> int | None:
    for loaded in (await connection.look_up("/api/ps")).get("models") or ():
        if isinstance(loaded, dict) and str(loaded.get("name")).lower() in (name.lower(), f"{name.lower()}:latest"):
            return _count(loaded.get("context_length"))
    return None


def _count(value: Any) -> int | None:
    return value if isinstance(value, int) and value > 0 else None
