"""The slash commands that change who is active: /personality, /mode, /scene and /model."""

from ethos.errors import EthosError, UsageError
from ethos.personality.model import Scene
from ethos.session import listings
from ethos.session.listings import Choice
from ethos.session.typed import Chat


async def personality(chat: Chat, arguments: str) -> None:
    session, words = chat.session, arguments.split()
    target = " ".join(word for word in words if word != "--fresh")
    if target.lower() == "list" or not (target or chat.dialogs):
        return chat.show(listings.personalities(session.library.personalities.all(), session.role.personality.id))
    current = session.role.label if session.role.personality.modes else session.role.personality.id
    if target := target or await _pick(chat, "Personality", listings.targets(session.library), current):
        session.switch(target, fresh="--fresh" in words)
        _announce(chat, " The conversation starts afresh, and /undo stops here." if "--fresh" in words else "")
    return None


async def mode(chat: Chat, name: str) -> None:
    session = chat.session
    active = session.library.personalities.get(session.role.personality.id)
    if not active.modes:
        raise UsageError(f"{active.id} has no modes. They go in a modes.yaml in its folder.")
    rows = {mode.name: mode.description for mode in active.modes}
    if name := name or await _pick(chat, "Mode", rows, session.role.mode.name):
        session.set_mode(name)
        _announce(chat)


async def scene(chat: Chat, name: str) -> None:
    session = chat.session
    if not name:
        scenes = session.library.scenes()
        closed = {name for name, scene in scenes.items() if not (isinstance(scene, Scene) and session.can_enter(scene))}
        rows = {name: _about(scene) for name, scene in scenes.items()}
        name = await _pick(chat, "Scene", rows, session.role.scene.name, closed)
    if name:
        session.set_scene(name)
        _announce(chat)


async def model(chat: Chat, reference: str) -> None:
    if not reference:
        return chat.show([f"The model is {chat.session.role.model}. /model [provider/]model[@effort] changes it."])
    if " " in reference and not reference.lower().endswith(".gguf"):
        raise UsageError("A model has no spaces in it: /model [provider/]model[@effort]")
    chat.session.set_model(reference)
    return _announce(chat)


def _about(scene: Scene | EthosError) -> str:
    if isinstance(scene, EthosError):
        return f"broken: {scene}"
    return scene.mode.description if scene.interlude.strip() else f"(no interlude: start-only) {scene.mode.description}"


async def _pick(chat: Chat, title: str, rows: dict[str, str], current: str, dimmed: set[str] | None = None) -> str:
    """The chosen row, or "". With nobody to ask, the rows are printed."""
    labels = listings.table([(f"{name}{' *' if name == current else ''}", about) for name, about in rows.items()])
    if not chat.dialogs:
        chat.show(labels)
        return ""
    choices = [Choice(name, label, name in (dimmed or ())) for name, label in zip(rows, labels, strict=True)]
    return await chat.dialogs.pick(title, choices, current) or ""


def _announce(chat: Chat, more: str = "") -> None:
    chat.screen.line(f"Now {' · '.join(listings.status(chat.session.role))}.{more}", "dim")
