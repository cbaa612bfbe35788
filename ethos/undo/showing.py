"""One change to one file, as the user reads it."""

import stat
from pathlib import Path

from ethos.decoding import decode, is_binary
from ethos.diffs import diff
from ethos.masking import Mask
from ethos.text import megabytes
from ethos.undo.store import Store
from ethos.undo.versions import Span, digest_of, mode_of

DIFF_FILE_BYTES = 10 * 1024**2


def show_change(store: Store, name: str, span: Span, mask: Mask) -> str:
    before, after = (version if digest_of(version) else "" for version in span)
    span = before, after
    if digest_of(before) == digest_of(after):
        return f"{name}: mode {stat.S_IMODE(mode_of(before)):o} became {stat.S_IMODE(mode_of(after)):o}"
    sizes = [store.size(version) if version else 0 for version in span]
    if all(size is not None and size <= DIFF_FILE_BYTES for size in sizes):
        old, new = (store.read(version) or b"" if version else b"" for version in span)
        if not any(is_binary(decode(content[:16384])) for content in (old, new)):
            for content in (old, new):  # An earlier process may have been the last to see this version.
                mask.meet(Path(name), content)
            shown = diff(name, old if before else None, new)
            return shown if after else shown.replace(f"\n+++ {name}", "\n+++ /dev/null", 1)
    old_size, new_size = ("not stored" if size is None else megabytes(size) for size in sizes)
    change = (
        f"created, {new_size}"
        if not before
        else f"removed, {old_size}"
        if not after
        else f"{old_size} became {new_size}"
    )
    return f"{name}: {change}"
