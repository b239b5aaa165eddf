"""For a command that runs on the real files: their content before it, and what it changed."""

import os
import stat
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from safe_agent.core.project import Project
from safe_agent.workspace.changes import Change, ChangeSet, Role
from safe_agent.workspace.copies import Copies
from safe_agent.workspace.entries import Entry, agrees, is_folder, is_within, read_tree
from safe_agent.workspace.git import blob_contents, clean_blobs
from safe_agent.workspace.object_links import ObjectLinks
from safe_agent.workspace.paths import PathPolicy
from safe_agent.workspace.roles import Roles
from safe_agent.workspace.survey import Listing, Survey

_CLOCK_TICK = 0.01  # seconds within which two changes may get one time stamp
_FEW_FILES = 2000  # up to here, copying is quick and depends on nothing
_SMALL_FILE = 1 << 20


class Checkpoints:
    """One command at a time. What is learnt for one spares the next most of the work."""

    def __init__(
        self, project: Project, paths: PathPolicy, roles: Roles, protected: Callable[[], Sequence[Path]]
    ) -> None:
        self._project, self._paths, self._roles, self._protected = project, paths, roles, protected
        self._survey = Survey(paths, roles, paths.project_folders, watched=True)
        self._objects = ObjectLinks(paths.scratch.folder("objects"), paths.common_dir)
        self._in_git: dict[str, tuple[os.stat_result, str]] = {}  # files that need no copy, and their blobs
        self._copied: Listing = {}
        self._lock = threading.Lock()  # the thread of an interrupted call may still be at work

    def take(self, outside: Sequence[Path], thorough: bool) -> "Checkpoints":
        with self._lock:
            self._take(outside, thorough)
        time.sleep(_CLOCK_TICK)
        return self

    def _take(self, outside: Sequence[Path], thorough: bool) -> None:
        paths = self._paths
        named = (place for place in map(paths.locate, outside) if place.zone in ("outside", "system"))
        self._outside = [it.path for it in named if not it.secret and not is_within(paths.home, it.path)]
        self._thorough = thorough
        self._before = self._list()
        self._stores = set(self._survey.stores)
        self._objects.keep(self._stores)
        files = self._to_copy()
        self._copies = Copies(self._project.folder / "checkpoint")
        try:
            self._copies.keep(files, self._project.settings.undo.max_megabytes << 20)
        except BaseException:
            self._copies.close()
            raise

    def collect(self) -> ChangeSet:
        with self._lock, closing(self._copies):
            added = self._objects.settle(self._stores)
            before, after, folder = self._before, self._list(), self._paths.scratch.fresh("direct")
            touched = [path for path, status in after.items() if before.get(path, False) is not status]
            changed = {p for p in (*touched, *before.keys() - after) if _mark(before, p) != _mark(after, p)}
            for store in self._stores & after.keys():  # taken for plain files, since git's HEAD is gone
                changed = {path for path in changed if not is_within(path, store)}
            for skipped in [p for p in changed if None in (before.get(p, False), after.get(p, False))]:
                sides = [side[skipped] for side in (before, after) if skipped in side]
                if all(status is None or is_folder(status) for status in sides):
                    changed = {path for path in changed if not is_within(path, skipped)}
                    if len(sides) == 1:  # else git has only begun or ceased to ignore it
                        changed.add(skipped)
            gone = {p for p in changed if p not in after or is_folder(before.get(p)) > is_folder(after[p])}
            ordered = (*sorted(gone, reverse=True), *sorted(changed - gone))
            olds = {path: folder / str(number) for number, path in enumerate(ordered)}
            self._restore(olds)
            changes = [change for path in ordered if (change := self._change(path, after, olds[path]))]
            found = ChangeSet(self._paths, changes, folder=folder, direct=True)
            found.new_objects = added
            return found

    def close(self) -> None:
        with self._lock:
            self._survey.close()

    def _list(self) -> Listing:
        """What is protected is followed even in a regenerable folder or a tool cache."""
        found = self._survey.current(self._thorough)
        more = [*self._outside, *(path for path in self._protected() if str(path) not in found)]
        more += (Path(store, "info") for store in self._survey.stores)
        found.update(Survey(self._paths, self._roles, more, watched=False).current())
        return found

    def _to_copy(self) -> list[tuple[str, os.stat_result]]:
        listed = self._before
        self._in_git = held = {
            path: known
            for path, known in self._in_git.items()
            if (now := listed.get(path)) is known[0] or (now and _version(now) == _version(known[0]))
        }
        files = [(p, it) for p, it in listed.items() if p not in held and it and not is_folder(it)]
        fresh = sum(_mark(self._copied, path) != _version(status) for path, status in files)
        if fresh > _FEW_FILES and self._paths.git_dir.is_dir():
            clean = clean_blobs(self._paths.root)
            for path, status in files:  # git converts line ends and the like, which changes the size
                blob, size = clean.get(path, ("", -1))
                if size == status.st_size <= _SMALL_FILE and stat.S_ISREG(status.st_mode):
                    held[path] = (status, blob)
            files = [file for file in files if file[0] not in held]
        self._copied = dict(files)
        return files

    def _restore(self, places: dict[str, Path]) -> None:
        """Write out the earlier content of each path, where it was kept."""
        root = self._paths.root
        from_git = [self._in_git[path][1] for path in places if path in self._in_git]
        contents = blob_contents(root, from_git, root) if from_git else {}
        if len(contents) < len(set(from_git)):  # the repository itself is damaged
            contents |= self._objects.read(from_git, root)
        for path, place in places.items():
            status = self._before.get(path)
            if path in self._in_git and self._in_git[path][1] in contents:
                place.write_bytes(contents[self._in_git[path][1]])
            elif status and not is_folder(status):
                self._copies.restore(status, place)
            if status and stat.S_ISREG(status.st_mode) and place.exists():
                place.chmod(stat.S_IMODE(status.st_mode))
                os.utime(place, ns=(status.st_atime_ns, status.st_mtime_ns))

    def _change(self, text: str, after: Listing, kept: Path) -> Change | None:
        path, earlier = Path(text), self._before.get(text)
        role, group = self._roles.of(path, None)
        if role == "git" and path.suffix == ".lock":
            return None
        old = kept if os.path.lexists(kept) else None
        before = self._earlier(path, earlier, role, old) if earlier else None
        now = self._roles.entry(path, path, role) if after.get(text) else None
        if text in self._before and not earlier:
            before = Entry("tree", files=0)
        if text in after and not after[text]:
            now = read_tree(path)
        if before == now or (now and now.listed and agrees(before, now)):
            return None
        if all(entry is None or entry.kind == "tree" for entry in (before, now)):
            role, group = "generated", path
        elif role == "work" and old and self._paths.locate(path).secret:
            role = "secret"
        return Change(path, before, now, old, path if now else None, role, group)

    def _earlier(self, path: Path, status: os.stat_result, role: Role, old: Path | None) -> Entry | None:
        mode = stat.S_IMODE(status.st_mode)
        if is_folder(status):
            return Entry("folder", mode & 0o777, files=0)
        if old:
            return self._roles.entry(path, old, role)
        return Entry("file", mode, status.st_size, f"@{status.st_mtime_ns}")


def _version(status: os.stat_result) -> object:
    return status.st_ino, status.st_ctime_ns, status.st_size


def _mark(listed: Listing, path: str) -> object:
    status = listed.get(path)
    if status is None:
        return path in listed
    return status.st_mode if is_folder(status) else _version(status)
