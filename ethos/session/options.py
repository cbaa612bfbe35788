"""The command line's choices, and who is active at the start because of them."""

from msgspec import Struct
from msgspec.structs import replace

from ethos.agent.role import choose, find_target, load_role, split_target
from ethos.agent.runtime import Runtime
from ethos.errors import UsageError
from ethos.history.entries import Active


class Options(Struct, frozen=True):
    """The command line's choices. What is empty comes from the resumed conversation or the settings."""

    personality: str = ""
    scene: str = ""
    model: str = ""
    budget: float | None = None
    yes: bool = False
    save: bool = True


def first_choice(runtime: Runtime, options: Options, stored: Active | None) -> Active:
    """Flags win over a resumed conversation, and that over the settings."""
    library = runtime.library
    active = stored or Active("")
    if stored and not _still_resolves(runtime, stored):
        active = replace(active, reference=stored.model)
    if options.personality:
        active = choose(active, *find_target(library, options.personality))
    elif not stored:  # By id only: a default that is gone must not pass to whoever has that name.
        id, mode = split_target(library.settings().personality)
        active = choose(active, library.personalities.get(id), mode)
    if options.model:
        active = replace(active, base=options.model, reference="", chosen="")
    budget = active.budget if options.budget is None else options.budget
    return replace(active, scene=options.scene or active.scene or library.default_scene(), budget=budget)


def _still_resolves(runtime: Runtime, stored: Active) -> bool:
    """Whether the stored reference means the same model, at the same effort, under today's settings."""
    try:
        return str(load_role(runtime.library, stored, runtime.found_model).model) == stored.model
    except UsageError:
        return False
