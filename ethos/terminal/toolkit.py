"""prompt_toolkit's defaults, cut to what Ethos uses. Should it rename one, a prompt is only slower to open."""

from functools import cache

from prompt_toolkit.application import application
from prompt_toolkit.key_binding import DynamicKeyBindings, KeyBindings, KeyBindingsBase, defaults
from prompt_toolkit.layout import Layout
from prompt_toolkit.styles import DummyStyle


def trim_defaults() -> None:
    """No prompt here highlights code, and all can share one set of editing keys, which drawing does not need."""
    vars(application).update(
        default_pygments_style=DummyStyle, load_key_bindings=lambda: DynamicKeyBindings(editing_keys)
    )


def remember_windows(layout: Layout) -> None:
    """For a layout that stays as it is. Each key and each frame would walk all of it again."""
    vars(layout).update(find_all_windows=list(layout.find_all_windows()).__iter__)


@cache
def editing_keys() -> KeyBindingsBase:
    """Without the hundreds for vi mode, which no prompt here has."""
    vars(defaults).update(load_vi_bindings=KeyBindings, load_vi_search_bindings=KeyBindings)
    return defaults.load_key_bindings()
