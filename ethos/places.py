"""Where Ethos keeps and finds things."""

import os
from pathlib import Path

from msgspec import Struct

BUILTIN = Path(__file__).resolve().parent / "builtin"
# A wheel carries the personalities inside the package; a checkout has them at its top level.
_PACKAGED = BUILTIN / "personalities"
BUILTIN_PERSONALITIES = _PACKAGED if _PACKAGED.is_dir() else BUILTIN.parent.parent / "personalities"


class Places(Struct, frozen=True):
    """Both paths are absolute, with symlinks resolved. The home need not exist yet."""

    home: Path
    workspace: Path
    home_link: Path | None = None  # The symlink by which the user names the home, if it is one.

    @classmethod
    def find(cls, workspace: Path = Path(), home: Path | None = None) -> Places:
        """The only code that looks at the current directory. From here on, the workspace is passed along."""
        home = (home or Path(os.environ.get("ETHOS_HOME") or "~/.ethos")).expanduser().absolute()
        return cls(home.resolve(), workspace.resolve(), home if home.is_symlink() else None)

    @property
    def project(self) -> Path:
        return self.workspace / ".ethos"
