"""For a command that runs on the real files: their content before it, and what it changed."""

import os
import stat
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from safe_agent.core.project import Project
from safe_agent.workspace import tables
from safe_agent.workspace.changes import Change, ChangeSet, Role
from safe_agent.workspace.entries import Entry, agrees, is_folder, is_within, listing, read_tree
from safe_agent.workspace.git import existing_objects
from safe_agent.workspace.paths import PathPolicy
from safe_agent.workspace.roles import Roles
from safe_agent.workspace.scratch import Scratch

_CLOCK_TICK = 10**7  # nanoseconds within which two changes may get one time stamp

_Listing = dict[str, os.stat_result | None]  # None: a regenerable folder, whose inside is not followed


class Checkpoint:
    def __init__(
        self, project: Project, paths: PathPolicy, roles: Roles, scratch: Scratch, outside: Sequence[Path]
    ) -> None:
        from safe_agent.workspace.copies import Copies  # sqlite3 is slow to import

        self._paths, self._roles = paths, roles
        named = (place for place in map(paths.locate, outside) if place.zone in ("outside", "system"))
        narrow = (place.path for place in named if not place.secret and not is_within(paths.home, place.path))
        self._roots = [*paths.project_folders, *narrow]
        self._own = {str(folder) for folder in (project.home.config, project.home.state, project.home.cache)}
        self._before = self._list()
        files = [(path, status) for path, status in self._before.items() if status and not is_folder(status)]
        self._copies = Copies(project.folder / "checkpoint")
        try:
            self._copies.keep(files, project.settings.undo.max_megabytes << 20)
        except BaseException:
            self._copies.close()
            raise
        newest = max((status.st_ctime_ns for _, status in files), default=0)
        if abs(time.time_ns() - newest) < _CLOCK_TICK:
            time.sleep(_CLOCK_TICK / 1e9)
        self._head = existing_objects(paths.root, ["HEAD"])[0] if paths.git_dir.is_dir() else ""
        self._folder = scratch.fresh("direct")
        self._started = self._folder.stat().st_ctime_ns

    def collect(self) -> ChangeSet:
        with closing(self._copies):
            before, after, folder = self._before, self._list(), self._folder
            changed = {
                path for path in before.keys() | after.keys() if _mark(before, path) != _mark(after, path)
            }
            # A folder that git has begun or ceased to ignore is listed on one side only.
            for half in [p for p in changed if p in before and p in after and None in (before[p], after[p])]:
                if all(status is None or is_folder(status) for status in (before[half], after[half])):
                    changed = {path for path in changed if not is_within(path, half)}
            gone = {p for p in changed if p not in after or is_folder(before.get(p)) > is_folder(after[p])}
            ordered = (*sorted(gone, reverse=True), *sorted(changed - gone))
            changes = [change for path in ordered if (change := self._change(path, after, folder))]
            found = ChangeSet(self._paths, changes, folder=folder, direct=True)
            found.head, found.started = self._head, self._started
            return found

    def _list(self) -> _Listing:
        found: _Listing = {}
        waiting = [str(root) for root in self._roots]
        while waiting:
            path = waiting.pop()
            with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                status = os.lstat(path)
                if stat.S_IFMT(status.st_mode) in (stat.S_IFREG, stat.S_IFLNK):
                    found[path] = status
                elif stat.S_ISDIR(status.st_mode) and path not in self._own:
                    name = os.path.basename(path)
                    if self._is_skipped(path, name):
                        found[path] = None
                    elif name != "objects" or self._roles.of(Path(path), None)[0] != "object":
                        found[path] = status
                        waiting += (it.path for it in listing(path) if not tables.is_cache(name, it.name))
        return found

    def _is_skipped(self, path: str, name: str) -> bool:
        """Without git, nothing says that a folder named `build` or `out` is not the user's own work."""
        if not tables.is_generated_name(name):
            return False
        sure = name not in tables.OFTEN_GENERATED or self._paths.git_dir.is_dir()
        return sure and self._roles.is_generated(Path(path))

    def _change(self, text: str, after: _Listing, folder: Path) -> Change | None:
        path, earlier = Path(text), self._before.get(text)
        role, group = self._roles.of(path, None)
        if role == "git" and path.suffix == ".lock":
            return None
        before, old = self._earlier(path, earlier, role, folder) if earlier else (None, None)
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

    def _earlier(
        self, path: Path, status: os.stat_result, role: Role, folder: Path
    ) -> tuple[Entry | None, Path | None]:
        mode, old = stat.S_IMODE(status.st_mode), folder / os.urandom(8).hex()
        if is_folder(status):
            return Entry("folder", mode & 0o777, files=0), None
        if self._copies.restore(status, old):
            return self._roles.entry(path, old, role), old
        return Entry("file", mode, status.st_size, f"@{status.st_mtime_ns}"), None


def _mark(listed: _Listing, path: str) -> object:
    status = listed.get(path)
    if status is None:
        return path in listed
    return status.st_mode if is_folder(status) else (status.st_ino, status.st_ctime_ns, status.st_size)
