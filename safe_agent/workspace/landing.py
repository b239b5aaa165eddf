"""Applying changes to the real folders: all of them or none, whenever we are killed.

Each step is written to the journal before it is taken, and what it displaces is kept. Until the header is
written, recovery takes the steps back. After that it only tidies up. The caller holds the history's lock.
"""

import errno
import os
import shutil
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from safe_agent.core.errors import UserError
from safe_agent.workspace import journal
from safe_agent.workspace.changes import Change
from safe_agent.workspace.entries import (
    Entry,
    agrees,
    copy,
    duplicate,
    is_folder,
    look,
    pinned,
    read_tree,
    remove,
    set_folder_mode,
)
from safe_agent.workspace.journal import Header, Step
from safe_agent.workspace.recovery import recover
from safe_agent.workspace.roles import Roles

_LOCK_WAIT = 1.0
_LOCKED_BY_GIT = ("index", "HEAD", "config", "packed-refs", "shallow")


class Conflict(UserError):
    """Somebody else changed these paths."""

    def __init__(self, paths: Sequence[Path]) -> None:
        super().__init__(f"{paths[0]} was changed by somebody else.")
        self.paths = list(paths)


class Landing:
    """One use only. `unkept` are the paths whose old content is too large to keep."""

    def __init__(
        self,
        store: Path,
        roles: Roles,
        changes: Sequence[Change],
        unkept: Collection[Path] = (),
        name: str = "",
    ) -> None:
        self._name = name
        self._store, self._roles, self._changes, self._unkept = store, roles, changes, unkept
        self._folder = store / journal.PENDING
        self._changing = {change.path for change in changes}
        self._steps: list[Step] = []
        self._parked: dict[str, Path] = {}

    def apply(self, header: Header, overwrite: Collection[Path] = ()) -> None:
        """Raises `Conflict` unless each path is as its change expects, or is in `overwrite`."""
        self._folder.mkdir(mode=0o700)
        try:
            for path in dict.fromkeys(change.path for change in self._changes if self._git_locks(change)):
                self._lock(path)
            for change in self._changes:
                if change.role == "object":
                    self._add_object(change)
                else:
                    self._take(change, change.path in overwrite)
            self._commit(header)
        finally:
            recover(self._store, self._roles, self._name)

    def record(self, header: Header) -> None:
        """Store changes that have already happened, so that they can be undone like any others."""
        self._folder.mkdir(mode=0o700)
        try:
            for change in (change for change in self._changes if change.role != "object"):
                if change.old and change.path not in self._unkept:
                    shutil.move(change.old, self._folder / str(len(self._steps)))
                self._steps.append(_step(change, change.before))
            self._commit(header, steps=b"".join(map(journal.encode, self._steps)))
        except BaseException:
            remove(self._folder)
            raise
        recover(self._store, self._roles, self._name)

    def _append(self, name: str, line: bytes) -> None:
        with open(self._folder / name, "ab") as file:
            file.write(line)

    def _git_locks(self, change: Change) -> bool:
        if change.role != "git" or change.only_folders or not change.group or change.group in self._changing:
            return False
        parts = change.path.relative_to(change.group).parts
        own = (
            change.path.name in _LOCKED_BY_GIT and change.path.parent not in self._changing
        )  # as a worktree's
        return "logs" not in parts and ("refs" in parts[:-1] or own)

    def _lock(self, path: Path) -> None:
        """A link is made and labelled in one step, so recovery can tell our locks from git's."""
        lock, deadline = path.with_name(f"{path.name}.lock"), time.monotonic() + _LOCK_WAIT
        self._append(journal.LEFTOVERS, bytes(lock) + b"\0")
        with suppress(FileNotFoundError, NotADirectoryError), pinned(lock) as alias:
            while True:
                with suppress(FileExistsError):
                    return alias.symlink_to(journal.OUR_LOCK)
                if time.monotonic() > deadline:
                    raise UserError(f"git is busy: {lock} exists. If no git is running, delete that file.")
                time.sleep(0.02)

    def _near(self, path: Path) -> Path:
        """Where files wait if the store is on another file system: in a folder that stays as it is."""
        outer = next(folder for folder in path.parents if folder not in self._changing and folder.is_dir())
        near = outer / f".safe-agent-landing-{self._store.parent.name}"
        with pinned(near) as alias:
            if not look(alias):
                self._append(journal.LEFTOVERS, bytes(near) + b"\0")
                alias.mkdir(mode=0o700)
        return near

    def _add_object(self, change: Change) -> None:
        with pinned(change.path) as real:
            if change.new and not look(real):
                if is_folder(look(change.new)):
                    real.mkdir()
                else:
                    self._bring(change.new, change.path, real)

    def _take(self, change: Change, overwrite: bool) -> None:
        found, wanted = self._roles.observe(change.path, change.before, change.role), change.after
        if found == wanted or (agrees(found, wanted) and not agrees(found, change.before)):
            return
        if not agrees(found, change.before):
            if not overwrite:
                raise Conflict([change.path])
            if found and found.kind == "folder":
                found = read_tree(change.path)
        if wanted and not look(change.path.parent):  # the user has removed its folder
            folder = Entry("folder", 0o755, files=0)
            self._take(Change(change.path.parent, None, folder, role=change.role, group=change.group), False)
        step = _step(change, found)
        self._append(journal.STEPS, journal.encode(step))
        self._steps.append(step)
        with pinned(change.path) as real:
            owner = look(real)
            if found and not (wanted and found.kind == wanted.kind == "folder"):
                self._displace(step, real)
            if wanted and wanted.kind == "folder":
                if not is_folder(look(real)):
                    real.mkdir()
                set_folder_mode(real, wanted.mode)
            elif wanted and change.new:
                self._bring(change.new, change.path, real)
                if owner and owner.st_uid != os.geteuid():  # as when root works in a user's project
                    with suppress(OSError):
                        os.chown(real, owner.st_uid, owner.st_gid, follow_symlinks=False)

    def _displace(self, step: Step, real: Path) -> None:
        """Keep what is there. A file that a file replaces stays in place, so that it is never missing."""
        if step.before and step.before.kind == "folder":
            if not os.listdir(real):
                real.rmdir()
            elif step.after:
                raise UserError(f"{step.path} has other files in it now. Move them away first.")
            return
        name = str(len(self._steps) - 1)
        stays = not is_folder(look(real)) and step.after and step.after.kind in ("file", "link")
        keep: Callable[[Path, Path], None] = duplicate if stays else os.rename
        try:
            keep(real, self._folder / name)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            self._parked[name] = self._near(Path(step.path)) / name
            with pinned(self._parked[name]) as parked:
                keep(real, parked)

    def _bring(self, source: Path, path: Path, real: Path) -> None:
        """A file's source stays where it is, so that taking the step back loses nothing."""
        waiting = self._folder / "incoming"
        try:
            if is_folder(look(source)):
                os.rename(source, real)
            else:
                duplicate(source, waiting)
                os.rename(waiting, real)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            with pinned(self._near(path) / waiting.name) as beside:
                copy(source, beside)
                os.rename(beside, real)
        finally:
            waiting.unlink(missing_ok=True)

    def _commit(self, header: Header, steps: bytes = b"") -> None:
        size, dropped = 0, []
        for name, step in ((str(number), step) for number, step in enumerate(self._steps)):
            if self._unkept and Path(step.path) in self._unkept:
                dropped.append(self._folder / name)
            elif step.before:
                if name in self._parked:
                    copy(self._parked[name], self._folder / name)
                size += step.before.size
        draft = self._folder / "draft"
        draft.write_bytes(journal.encode(replace(header, size=size)))
        draft.rename(self._folder / journal.HEADER)
        if steps:  # only now, because recovery would take them back without a header
            self._append(journal.STEPS, steps)
        for kept in dropped:
            remove(kept)


def _step(change: Change, found: Entry | None) -> Step:
    source = str(change.new) if change.after and change.after.kind == "tree" else ""
    return Step(str(change.path), found, change.after, change.role, str(change.group or ""), source)
