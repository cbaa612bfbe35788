"""Having Linux say which folders changed, so that a look at a large workspace lists only those."""

import os
from pathlib import Path

from inotify_simple import INotify, flags

_NAMES = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
_EVENTS = _NAMES | flags.MODIFY | flags.CLOSE_WRITE | flags.ATTRIB | flags.ONLYDIR | flags.DONT_FOLLOW
_LOST = flags.Q_OVERFLOW | flags.UNMOUNT
# On others, such as a network's or a virtual machine's share, a change can come from outside this kernel.
_LOCAL = (b"ext2", b"ext3", b"ext4", b"xfs", b"btrfs", b"zfs", b"f2fs", b"bcachefs", b"tmpfs", b"overlay")


class Notifier:
    def __init__(self) -> None:
        mounts = [line.split() for line in Path("/proc/self/mountinfo").read_bytes().splitlines()]
        others = (words[2].split(b":") for words in mounts if words[words.index(b"-") + 1] not in _LOCAL)
        self._silent = {os.makedev(int(major), int(minor)) for major, minor in others}
        self._inotify = INotify(nonblocking=True)
        self._folders: dict[int, str] = {}

    def watch(self, folder: str, device: int) -> bool:
        """Whether its changes will be told from now on."""
        try:
            self._folders[self._inotify.add_watch(folder, _EVENTS)] = folder
        except OSError:  # Such as past the user's limit of watches.
            return False
        return device not in self._silent

    def news(self) -> dict[str, bool] | None:
        """The folders that changed, each with whether it is another folder by now. None if that could be any."""
        changed: dict[str, bool] = {}
        created, lost = set(), False
        for event in self._inotify.read(timeout=0):
            lost |= bool(event.mask & _LOST)
            if not (folder := self._folders.get(event.wd)):
                continue
            changed.setdefault(folder, False)
            if event.mask & flags.IGNORED:
                changed[self._folders.pop(event.wd)] = True
            elif event.mask & flags.ISDIR and event.mask & _NAMES:
                changed[f"{folder}/{event.name}"] = True
            elif event.mask & flags.CREATE:
                created.add((folder, event.name))
            elif event.mask & flags.DELETE and not event.name.endswith(".lock"):
                # It may have been a hard link, through which a file in any other folder was changed.
                lost |= (folder, event.name) in created
        return None if lost else changed

    def close(self) -> None:
        self._inotify.close()
