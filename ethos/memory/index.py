"""The search index: a private cache that can be deleted at any time."""

import shutil
from pathlib import Path


def discard(home: Path) -> None:
    """Delete every file of the index. A search that is running goes on with the file that it has open."""
    shutil.rmtree(home / "cache" / "recall", ignore_errors=True)
