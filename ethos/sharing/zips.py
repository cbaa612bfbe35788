"""Reading and making zips."""

import io
import stat
import zipfile
import zlib
from pathlib import Path

from ethos.errors import FileError
from ethos.sharing.trees import MOST_BYTES, Files, Tree, mode_of, too_large


def read_zip(path: Path) -> Tree:
    if path.stat().st_size > MOST_BYTES:
        raise too_large()
    tree = Tree()
    try:
        with zipfile.ZipFile(path) as archive:
            entries = [one for one in archive.infolist() if not one.filename.endswith("/")]
            for entry in [one for one in entries if tree.admit(one.filename.removeprefix("./"), one.file_size)]:
                name = entry.filename.removeprefix("./")
                if stat.S_ISLNK(entry.external_attr >> 16):
                    tree.links.append(name)
                # Python unpacks the other methods without a bound, whatever size the entry claims.
                elif entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or entry.flag_bits & 1:
                    raise FileError(path, None, "It is encrypted, or not packed with deflate. Unpack it first.")
                else:
                    with archive.open(entry) as file:
                        tree.files[name] = file.read(entry.file_size + 1)
    except zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError:
        raise FileError(path, None, "This is not a whole zip. Fetch it again.") from None
    return tree


def zipped(folder: str, files: Files) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in sorted(files.items()):
            entry = zipfile.ZipInfo(f"{folder}/{name}")
            entry.external_attr = (stat.S_IFREG | mode_of(content) | 0o044) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
