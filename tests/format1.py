"""What commit ecf6dba stored. Never write these files again: they stand for what users have."""

import shutil
from hashlib import sha256

from tests.examples import ROOT

STORED = ROOT / "tests/format-1"
ID = "20270104-123218-933940aa"


def unpack(ethos):
    """Lay out the home and the workspace as that release left them. Returns the conversation's path."""
    shutil.copytree(STORED / "workspace", ethos.workspace, dirs_exist_ok=True)
    for file in ethos.workspace.rglob("*.txt"):
        file.chmod(0o644)  # Git does not keep modes.
    store = sha256(bytes(ethos.workspace)).hexdigest()[:16]
    shutil.copytree(STORED / "objects", ethos.home / "snapshots" / store / "objects")
    shutil.copy(STORED / "MEMORY.md", ethos.home)
    log = (STORED / f"sessions/{ID}.jsonl").read_text()
    return ethos.write(f"sessions/{ID}.jsonl", log.replace("/home/user/project", str(ethos.workspace)))
