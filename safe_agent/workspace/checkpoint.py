"""For a command that runs on the real files: their content before it, and what it changed."""

import fcntl
import os
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from safe_agent.core.project import Project
from safe_agent.core.storage import private_folder
from safe_agent.workspace import tables
from safe_agent.workspace.changes import Change, ChangeSet, Role
from safe_agent.workspace.entries import (
    Entry,
    agrees,
    copy,
    is_within,
    listing,
    look,
    read_tree,
    remove,
    stamp,
)
from safe_agent.workspace.paths import PathPolicy
from safe_agent.workspace.roles import Roles

_CLOCK_TICK = 10**7  # nanoseconds within which two changes may get one time stamp

_Listing = dict[str, os.stat_result | None]  # None: a regenerable folder, whose inside is not followed


class Checkpoint:
    """The copies are named by each file's stamp and last between runs, so only changed files are copied."""

    def __init__(self, project: Project, paths: PathPolicy, roles: Roles, outside: Sequence[Path]) -> None:
        self._paths, self._roles = paths, roles
        self._copies = private_folder(project.folder / "checkpoint")
        self._staged = project.folder / "checkpoint" / f"changes-{os.urandom(4).hex()}"
        named = (place for place in map(paths.locate, outside) if place.zone in ("outside", "system"))
        narrow = (place.path for place in named if not place.secret and not is_within(paths.home, place.path))
        self._roots = [*paths.project_folders, *narrow]
        self._own = {str(folder) for folder in (project.home.config, project.home.state, project.home.cache)}
        self._claim = open(self._copies / "claim", "ab")  # noqa: SIM115
        fcntl.flock(self._claim, fcntl.LOCK_SH)
        try:
            self._before = self._list()
            self._keep(project.settings.undo.max_megabytes << 20)
        except BaseException:
            self._claim.close()
            raise

    def collect(self) -> ChangeSet:
        with self._claim:
            before, after = self._before, self._list()
            changed = [
                path for path in before.keys() | after.keys() if _mark(before, path) != _mark(after, path)
            ]
            gone = sorted(
                p for p in changed if _is_folder(before, p) > _is_folder(after, p) or p not in after
            )
            rest = sorted(set(changed) - set(gone))
            found = (self._change(path, after) for path in (*reversed(gone), *rest))
            # A folder that git has begun or ceased to ignore is listed on one side only.
            opaque = {p for p in changed if p in before and p in after and None in (before[p], after[p])}
            changes = [c for c in found if c and not any(is_within(c.path, folder) for folder in opaque)]
            return ChangeSet(self._paths, changes, folder=self._staged, direct=True)

    def _list(self) -> _Listing:
        return {path: status for root in self._roots for path, status in self._walk(str(root))}

    def _walk(self, root: str) -> Iterator[tuple[str, os.stat_result | None]]:
        waiting = [root]
        while waiting:
            path = waiting.pop()
            status, name = look(path), os.path.basename(path)
            if status is None or path in self._own:
                continue
            if not stat.S_ISDIR(status.st_mode):
                if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                    yield path, status
            elif self._is_skipped(path, name):
                yield path, None
            elif name != "objects" or self._roles.of(Path(path), None)[0] != "object":
                yield path, status
                waiting += (item.path for item in listing(path) if not tables.is_cache(name, item.name))

    def _is_skipped(self, path: str, name: str) -> bool:
        """Without git, nothing says that a folder named `build` or `out` is not the user's own work."""
        if not tables.is_generated_name(name):
            return False
        sure = name not in tables.OFTEN_GENERATED or self._paths.git_dir.is_dir()
        return sure and self._roles.is_generated(Path(path))

    def _keep(self, room: int) -> None:
        files = [(path, s) for path, s in self._before.items() if s and not stat.S_ISDIR(s.st_mode)]
        present, wanted = set(os.listdir(self._copies)), {"claim"}
        draft = self._copies / f"draft-{os.urandom(4).hex()}"
        for path, status in sorted(files, key=lambda file: file[1].st_size):
            if (room := room - status.st_size) < 0:
                break
            wanted.add(name := stamp(status))
            if name not in present:
                with suppress(FileNotFoundError, PermissionError):
                    copy(Path(path), draft)
                    draft.rename(self._copies / name)
        with suppress(BlockingIOError):  # another running copy is using them
            fcntl.flock(self._claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for name in present - wanted:
                if not name.startswith("changes-") or _is_old(self._copies / name):
                    remove(self._copies / name)
        fcntl.flock(self._claim, fcntl.LOCK_SH)
        if any(abs(time.time_ns() - status.st_ctime_ns) < _CLOCK_TICK for _, status in files):
            time.sleep(_CLOCK_TICK / 1e9)

    def _change(self, text: str, after: _Listing) -> Change | None:
        path, earlier = Path(text), self._before.get(text)
        if None in (self._before.get(text, True), after.get(text, True)):
            return self._generated_change(path, text in self._before, text in after)
        role, group = self._roles.of(path, None)
        if role == "git" and path.suffix == ".lock":
            return None
        before, old = self._earlier(path, earlier, role) if earlier else (None, None)
        now = self._roles.entry(path, path, role) if text in after else None
        if before == now or (now and now.listed and agrees(before, now)):
            return None
        if role == "work" and old and self._paths.locate(path).secret:
            role = "secret"
        return Change(path, before, now, old, path if now else None, role, group)

    def _earlier(self, path: Path, status: os.stat_result, role: Role) -> tuple[Entry | None, Path | None]:
        mode = stat.S_IMODE(status.st_mode)
        if stat.S_ISDIR(status.st_mode):
            return Entry("folder", mode & 0o777, files=0), None
        kept = self._copies / stamp(status)
        if not look(kept):
            return Entry("file", mode, status.st_size, f"@{status.st_mtime_ns}"), None
        # A copy of its own, which an undo can hand to the user without sharing it with later checkpoints.
        old = private_folder(self._staged) / os.urandom(8).hex()
        copy(kept, old)
        return self._roles.entry(path, old, role), old

    def _generated_change(self, path: Path, was_there: bool, is_there: bool) -> Change | None:
        if was_there == is_there:
            return None
        if was_there:
            return Change(path, Entry("tree", files=0), None, None, None, "generated", path)
        return Change(path, None, read_tree(path), None, path, "generated", path)


def _mark(listed: _Listing, path: str) -> object:
    status = listed.get(path)
    if status is None:
        return path in listed
    return status.st_mode if stat.S_ISDIR(status.st_mode) else stamp(status)


def _is_folder(listed: _Listing, path: str) -> bool:
    status = listed.get(path)
    return status is not None and stat.S_ISDIR(status.st_mode)


def _is_old(path: Path) -> bool:
    """Left by a session that was killed while it asked about the changes."""
    status = look(path)
    return status is not None and time.time() - status.st_mtime > 86_400
