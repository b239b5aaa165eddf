"""Noticing what changed in a set of folders: through inotify where that can be trusted, else by looking."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from safe_agent.workspace.entries import is_within, look, stamp

# inotify does not see what another machine, or a virtual machine's host, writes.
_REMOTE = ("nfs", "cifs", "smb", "9p", "fuse", "virtiofs", "vboxsf", "ceph", "lustre", "afs", "fakeowner")


class Watch:
    def __init__(self, root: Path, notified: bool, every_write: bool = False) -> None:
        self.polled: dict[str, str] = {}  # folders without a watch, and their stamps
        self._inotify: Any = None
        self._folders: dict[int, str] = {}
        self._numbers: dict[str, int] = {}
        if notified and sys.platform == "linux" and not _is_remote(root):
            from inotify_simple import INotify, flags

            self._flags = flags
            self._mask = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO | flags.CLOSE_WRITE
            self._mask |= flags.ATTRIB | flags.ONLYDIR | flags.DONT_FOLLOW
            self._mask |= flags.MODIFY if every_write else 0  # also to a file that stays open
            with suppress(OSError):  # the user's instances are used up
                self._inotify = INotify()

    def add(self, folder: str) -> None:
        """Call this before listing the folder, so that nothing falls between the two."""
        if self._inotify:
            with suppress(OSError):  # the user's watches are used up, or the folder is gone
                number = self._inotify.add_watch(folder, self._mask)
                self._folders[number], self._numbers[folder] = folder, number
                return
        self.polled[folder] = _stamp(folder)

    def drop(self, folder: str) -> None:
        self.polled.pop(folder, None)
        number = self._numbers.pop(folder, None)
        if number is not None and self._folders.get(number) == folder:
            del self._folders[number]
            with suppress(OSError):
                self._inotify.rm_watch(number)

    def events(self) -> dict[str, bool] | None:
        """The paths that changed, each with whether a folder came or went there. None if events were lost."""
        changed: dict[str, bool] = {}
        for number, mask, _, name in self._inotify.read(timeout=0) if self._inotify else ():
            if mask & (self._flags.Q_OVERFLOW | self._flags.UNMOUNT):
                return None
            top = number in self._folders and os.path.dirname(self._folders[number]) not in self._numbers
            if top and mask & self._flags.IGNORED:  # a new folder in its place may even get the same inode
                return None
            if name and number in self._folders:
                path = f"{self._folders[number]}/{name}"
                moved = bool(mask & self._flags.ISDIR and not mask & self._flags.ATTRIB)
                changed[path] = changed.get(path, False) or moved
        return changed

    def poll(self) -> list[str]:
        """The unwatched folders whose list of names may have changed."""
        now = {folder: _stamp(folder) for folder in self.polled}
        changed = [folder for folder, seen in self.polled.items() if now[folder] != seen]
        self.polled = now
        return changed

    def close(self) -> None:
        if self._inotify:
            self._inotify.close()
            self._inotify = None


def _stamp(folder: str) -> str:
    try:
        return stamp(look(folder))
    except OSError:
        return ""


def _is_remote(root: Path) -> bool:
    try:
        rows = [line.split() for line in os.fsdecode(Path("/proc/self/mounts").read_bytes()).splitlines()]
    except OSError:
        return True
    mounts = {row[1].replace("\\040", " "): row[2] for row in rows}
    nearest = max((point for point in mounts if is_within(root, point)), key=len, default="")
    return mounts.get(nearest, "").startswith(_REMOTE)
