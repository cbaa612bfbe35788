"""The slash commands that change who is active."""

from collections.abc import Collection, Mapping

from ethos.agent.role import base_model, split_target
from ethos.errors import EthosError, UsageError
from ethos.events import Choice, Pick, Progress, Shown, nobody
from ethos.personality.model import Personality, Scene
from ethos.providers.models import TIERS
from ethos.session import listings
from ethos.session.choosing import choices
from ethos.session.commands.forms import command
from ethos.session.session import Session
from ethos.threads import in_background


def targets(session: Session) -> dict[str, str]:
    return listings.targets_of(session.library.personalities.all())


async def _load_all(session: Session) -> dict[str, Personality | EthosError]:
    """In a thread, as thousands take seconds, in which the spinner must turn and Ctrl-C work."""
    return await in_background(session.library.personalities.all)


def _modes(session: Session) -> dict[str, str]:
    return {
        mode.name: mode.description for mode in session.library.personalities.get(session.role.personality.id).modes
    }


def _scenes(session: Session) -> dict[str, str]:
    return {name: _about(scene) for name, scene in session.library.scenes().items()}


def _models(session: Session) -> dict[str, str]:
    return dict.fromkeys(TIERS, "") | session.library.settings().models


@command("/personality [ID...] [--fresh]", "Switch identity, tools, memory and model", targets)
async def personality(session: Session, id: str, fresh: bool) -> None:
    target = id or await _pick_personality(session)
    if target is None and fresh:
        raise UsageError("Say who starts afresh: /personality ID --fresh")
    if target is None:
        await personalities.run(session)
    elif target:
        if not session.library.personalities.exists(split_target(target.lower())[0]):
            await _load_all(session)  # It will be looked for among the display names.
        session.switch(target, fresh=fresh)
        session.announce(" The conversation starts afresh, and /undo stops here." if fresh else "")


@command("/personality list", "List the personalities")
async def personalities(session: Session) -> None:
    session.emit(Shown(listings.personalities(await _load_all(session), session.role.personality.id)))


@command("/mode [NAME...]", "Change mode", _modes)
async def mode(session: Session, name: str) -> None:
    if not (rows := _modes(session)):
        raise UsageError(f"{session.role.personality.id} has no modes. They go in a modes.yaml in its folder.")
    if name := name or await _pick_or_list(session, "Mode", rows, session.role.mode.name):
        session.set_mode(name)
        session.announce()


@command("/scene [NAME...]", "Lay a scene over the personality", _scenes)
async def scene(session: Session, name: str) -> None:
    if not name:
        scenes = session.library.scenes()
        closed = {name for name, scene in scenes.items() if not (isinstance(scene, Scene) and session.can_enter(scene))}
        name = await _pick_or_list(session, "Scene", _scenes(session), session.role.scene.name, closed)
    if name:
        session.set_scene(name)
        session.announce()


@command("/model [MODEL...]", "Choose the model", _models)
async def model(session: Session, model: str) -> None:
    if not model and session.ask is not nobody:
        await _pick_model(session)
    elif not model:
        session.emit(Shown(f"The model is {session.role.model}. /model [provider/]model[@effort] changes it."))
    elif model.startswith("-") or (" " in model and not model.lower().endswith(".gguf")):
        raise UsageError("A model has no spaces in it, and is no flag: /model [provider/]model[@effort]")
    else:
        session.set_model(model)
        session.announce()


async def _pick_personality(session: Session) -> str | None:
    found = await _load_all(session)
    names = {id: one.name for id, one in found.items() if isinstance(one, Personality)}
    current = session.role.label if session.role.personality.modes else session.role.personality.id
    return await _pick(session, "Personality", listings.targets_of(found), current, names=names)


async def _pick_model(session: Session) -> None:
    runtime, current = session.runtime, session.role.model
    session.emit(Progress("Asking for the models"))
    base = base_model(session.shared.active, session.library.settings(), runtime.found_model)
    rows, remarks = await choices(runtime, base, current)
    session.warn(*remarks)
    if picked := await _pick_or_list(session, "Model", rows, current.id):
        session.set_model(picked)
        session.announce()


def _about(scene: Scene | EthosError) -> str:
    if isinstance(scene, EthosError):
        return f"broken: {scene}"
    return scene.mode.description if scene.interlude.strip() else f"(no interlude: start-only) {scene.mode.description}"


async def _pick(
    session: Session,
    title: str,
    rows: Mapping[str, str],
    current: str,
    dimmed: Collection[str] = (),
    names: Mapping[str, str] | None = None,
) -> str | None:
    """The chosen row. "" if the user backed out, and None if there is nobody to ask."""
    labels = _labels(rows, current).split("\n")
    offered = tuple(
        Choice(row, label, row in dimmed, (names or {}).get(row, "")) for row, label in zip(rows, labels, strict=True)
    )
    return picked.text if (picked := await session.ask(Pick(title, offered, current))) else None


async def _pick_or_list(
    session: Session, title: str, rows: Mapping[str, str], current: str, dimmed: Collection[str] = ()
) -> str:
    if (picked := await _pick(session, title, rows, current, dimmed)) is None:
        session.emit(Shown(_labels(rows, current)))
    return picked or ""


def _labels(rows: Mapping[str, str], current: str) -> str:
    return listings.table([(f"{name}{' *' if name == current else ''}", about) for name, about in rows.items()])
