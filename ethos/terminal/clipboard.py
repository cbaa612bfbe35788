"""Putting text on the clipboard of the machine that the user sits at."""

import os
import subprocess
from base64 import b64encode
from contextlib import suppress
from pathlib import Path

from ethos.programs import find_program
from ethos.terminal.keyboard import Keyboard
from ethos.threads import in_background

# Each with the variable that shows that it has a clipboard to talk to.
_PROGRAMS = (
    ("HOME", "pbcopy"),
    ("WAYLAND_DISPLAY", "wl-copy"),
    ("DISPLAY", "xclip -selection clipboard"),
    ("DISPLAY", "xsel --clipboard --input"),
    ("TMUX", "tmux load-buffer -w -"),
)


async def copy(text: str, keyboard: Keyboard, workspace: Path) -> bool:
    """Returns whether a program took it. A terminal does not say whether it did."""
    data = text.encode(errors="replace")
    keyboard.send(f"\x1b]52;c;{b64encode(data).decode()}\x1b\\")  # This one also works over SSH.
    return await in_background(lambda: _run_program(data, workspace))


def _run_program(data: bytes, workspace: Path) -> bool:
    for variable, command in _PROGRAMS:
        name, *arguments = command.split()
        if os.environ.get(variable) and (program := find_program(name, workspace)):
            with suppress(OSError, subprocess.SubprocessError):
                quiet = subprocess.DEVNULL
                subprocess.run([program, *arguments], input=data, stdout=quiet, stderr=quiet, timeout=5, check=True)
                return True
    return False
