"""Personality, mode, scene and model as four lists, for a front end that keeps them on the screen."""

from ethos.agent.role import base_model
from ethos.errors import UsageError, suggest
from ethos.personality.definition import find_mode
from ethos.personality.model import Personality, Scene
from ethos.providers.models import TIERS
from ethos.session.session import Session

ONLY_MODE = "default"  # That of a personality with no modes, as a list cannot be empty.


def selections(session: Session) -> dict[str, tuple[str, dict[str, str]]]:
    """For each, the value now, and all values with what they mean. No provider is asked for its models."""
    library, role, settings = session.library, session.role, session.library.settings()
    personalities = library.personalities.all().items()
    scenes = {name: one for name, one in library.scenes().items() if isinstance(one, Scene) and session.can_enter(one)}
    base = base_model(session.shared.active, settings, session.runtime.found_model)
    found = {
        "personality": (
            role.personality.id,
            {id: one.description or one.name for id, one in personalities if isinstance(one, Personality)},
        ),
        "mode": (role.mode.name or ONLY_MODE, {mode.name: mode.description for mode in role.personality.modes}),
        "scene": (role.scene.name, {name: scene.mode.description for name, scene in scenes.items()}),
        "model": (str(role.model), dict.fromkeys(filter(None, (base, *TIERS)), "") | settings.models),
    }
    return {id: (now, rows if now in rows else {now: ""} | rows) for id, (now, rows) in found.items()}


def select(session: Session, id: str, value: str) -> None:
    now = selections(session)
    if id not in now:
        raise UsageError(f"There is no option {id}.{suggest(id, now)}")
    if not value.strip():
        raise UsageError(f"Name the {id}.")
    if value == now[id][0]:
        return
    if id == "personality":
        session.switch(value)
    elif id == "mode":
        session.set_mode(find_mode(session.role.personality, value).name)
    elif id == "scene":
        session.set_scene(value)
    else:
        session.set_model(value)
    session.log.save()
