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

    @classmethod
    def find(cls, workspace: Path | None = None, home: Path | None = None) -> "Places":
        home = home or Path(os.environ.get("ETHOS_HOME") or "~/.ethos")
        return cls(home.expanduser().resolve(), (workspace or Path.cwd()).resolve())

    @property
    def project(self) -> Path:
        return self.workspace / ".ethos"
