"""prompt_toolkit's defaults, cut to what Ethos uses."""

from functools import cache

from prompt_toolkit.application import application
from prompt_toolkit.key_binding import DynamicKeyBindings, KeyBindings, KeyBindingsBase, defaults
from prompt_toolkit.layout import Layout
from prompt_toolkit.styles import DummyStyle


def trim_defaults() -> None:
    """No prompt here has a vi mode or highlights code. All share one set of editing keys, made on first use."""
    vars(defaults).update(load_vi_bindings=KeyBindings, load_vi_search_bindings=KeyBindings)
    vars(application).update(
        default_pygments_style=DummyStyle, load_key_bindings=lambda: DynamicKeyBindings(editing_keys)
    )


def remember_windows(layout: Layout) -> None:
    """For a layout that gains and loses none from now on. Each key and each frame would walk all of it again."""
    windows = list(layout.find_all_windows())
    vars(layout).update(find_all_windows=lambda: iter(windows))


@cache
def editing_keys() -> KeyBindingsBase:
    return defaults.load_key_bindings()
