"""The project as the rest of the program meets it: stage a change, learn the facts, then land or discard."""

import asyncio
import errno
import os
import stat
import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from safe_agent.core.errors import UserError
from safe_agent.core.project import Project
from safe_agent.core.text import shorten
from safe_agent.workspace import tables
from safe_agent.workspace.caches import CacheLayer
from safe_agent.workspace.changes import Change, ChangeSet, Facts
from safe_agent.workspace.entries import (
    agrees,
    is_folder,
    is_within,
    look,
    open_file,
    pinned,
    read_entry,
    remove,
    walk,
)
from safe_agent.workspace.facts import Examiner
from safe_agent.workspace.git import existing_objects, run_git, split
from safe_agent.workspace.history import History
from safe_agent.workspace.landing import Conflict
from safe_agent.workspace.masks import Mask
from safe_agent.workspace.paths import PathPolicy
from safe_agent.workspace.roles import Roles
from safe_agent.workspace.scratch import Scratch
from safe_agent.workspace.secrets import SecretIndex
from safe_agent.workspace.staging import Stage

if TYPE_CHECKING:
    from safe_agent.workspace.checkpoint import Checkpoints

_DIFF_CHARACTERS = 100_000


class Workspace:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.scratch = Scratch(project.home.state, project.root)
        self.paths = paths = PathPolicy(project, self.scratch)
        self.secrets = SecretIndex(paths, paths.project_folders)
        paths.linked = self.secrets.linked
        self._roles = Roles(paths)
        self.history = History(project, paths, self._roles)
        self._examiner = Examiner(paths, self.history, self.secrets)
        self._masks = {folder: Mask(folder, paths) for folder in paths.project_folders}
        self._caches = CacheLayer(paths.root, self.scratch)
        self._checkpoints: Checkpoints | None = None
        self._approved: set[Path] = set()  # protected paths that have landed
        self._lock = threading.RLock()
        self._preparing: threading.Thread | None = None

    def start(self) -> list[str]:
        """Returns warnings. The search for secrets goes on in the background."""
        warnings = [self.history.recover()]
        if self.paths.too_wide:
            warnings.append(
                f"{self.paths.root} holds your home folder, so it does not count as a project: every path "
                "asks, and commands see only what they name. Start in a project's folder instead."
            )
        self._preparing = threading.Thread(target=self._prepare, daemon=True)
        self._preparing.start()
        return list(filter(None, warnings))

    async def ready(self) -> None:
        """Bring the secret index up to date without holding up the event loop."""
        if self.secrets.is_quick():
            self.secrets.refresh()
        else:
            await asyncio.to_thread(self.secrets.refresh)

    async def committed_secrets(self) -> list[str]:
        """A warning about the secrets that git's history shows to any command."""
        await self.ready()
        committed = await asyncio.to_thread(self.committed) if self.secrets.found() else []
        if not committed:
            return []
        return [
            f"Committed to git, so commands can read them in its history: {self.paths.names(committed)}. "
            "Their values are only redacted. See /secrets."
        ]

    def committed(self) -> list[Path]:
        """The secrets that are in the last commit, or staged for the next."""
        root = self.paths.root
        found = [path for path in self.secrets.found() if is_within(path, root)]
        if not found or not self.paths.git_dir.is_dir():
            return []
        blobs = existing_objects(root, [f"{at}:{p.relative_to(root)}" for p in found for at in ("HEAD", "")])
        return [path for number, path in enumerate(found) if any(blobs[2 * number : 2 * number + 2])]

    def close(self) -> None:
        self.secrets.close()
        if self._checkpoints:
            self._checkpoints.close()
        if self._preparing:
            self._preparing.join()
        self.scratch.close()

    def stage_file(self, path: Path, data: bytes, expected: bytes | None) -> ChangeSet:
        """The change that makes `path` hold `data`, if it still holds `expected` (None: if it is absent)."""
        place = self.paths.locate(path)
        if place.zone == "project" and not self.paths.root.is_dir():
            raise UserError(f"{self.paths.root} has been moved or deleted. Start again where it is now.")
        real, folder = place.path, self.scratch.fresh("file")
        try:
            before = self._roles.observe(real, None, "work")
            if before and before.kind != "file":
                raise UserError(f"{self.paths.names([real])} is not a regular file.")
            if before and not os.access(real, os.W_OK):
                raise UserError(f"{self.paths.names([real])} is read-only. Change its mode first.")
            if (_read(real) if before else None) != expected:
                raise self._meanwhile([real])
            staged = folder / "content"
            staged.write_bytes(data)
            if before:
                staged.chmod(before.mode & ~(stat.S_ISUID | stat.S_ISGID))
            (folder / "folder").mkdir()  # to learn the mode that the umask gives
            missing = [parent for parent in reversed(real.parents) if not look(parent)]
            wanted = [*((parent, folder / "folder") for parent in missing), (real, staged)]
            changes = []
            for target, content in wanted:
                role, group = ("quiet", None) if place.zone == "temp" else self._roles.of(target, None)
                role = "secret" if place.secret and target == real else "git" if role == "object" else role
                old = self._roles.entry(target, target, role) if before else None
                new = self._roles.entry(target, content, role)
                changes.append(Change(target, old, new, target if old else None, content, role, group))
        except BaseException:
            remove(folder)
            raise
        return ChangeSet(self.paths, changes if data != expected else (), folder=folder, by_tool=True)

    def stage(self, outside: Sequence[Path] = ()) -> Stage:
        """A private view for one command, of the project and of the outside paths that the gates allowed."""
        stage = Stage(self.paths, self._roles)
        try:
            with self._lock:
                hidden = self.secrets.hidden()
                for folder in self.paths.project_folders:
                    inside = [path for path in hidden if is_within(path, folder)]
                    caches = (
                        self._caches.layer(self.secrets.take_changed()) if folder == self.paths.root else None
                    )
                    stage.add_overlay(folder, inside, self._masks[folder].layer(inside), caches)
            stage.add_outside(outside)
        except BaseException:
            stage.drop()
            raise
        return stage

    def checkpoint(self, outside: Sequence[Path] = (), thorough: bool = False) -> "Checkpoints":
        """Before a command that runs on the real files. It may walk the project, so call it in a thread."""
        from safe_agent.workspace.checkpoint import Checkpoints  # sqlite3 is slow to import

        self._checkpoints = self._checkpoints or Checkpoints(
            self._project, self.paths, self._roles, self.protected_paths
        )
        self._examiner.pointed_at_before = self._examiner.pointed_at()
        return self._checkpoints.take(outside, thorough)

    def regenerable_folders(self) -> list[Path]:
        """The outermost ones that exist."""
        found: list[Path] = []
        for folder in sorted(self.secrets.folders(), key=lambda folder: folder.split("/")):
            named = tables.is_generated_name(os.path.basename(folder))
            if (
                named
                and not (found and is_within(folder, found[-1]))
                and self._roles.is_generated(Path(folder))
            ):
                found.append(Path(folder))
        return found

    def protected_paths(self) -> list[Path]:
        """The outermost ones that exist. Of a repository's git directory, only what makes git run code."""
        named = self.secrets.protected()
        nested = (p for p in named if p.name == ".git" and p.is_dir() and not self.paths.regenerable(p))
        git_dirs = {*self.paths.git_dirs, *(p for p in nested if not p.is_symlink())}
        named = [path for path in named if git_dirs.isdisjoint((path, *path.parents))]
        named += (p for p in self._examiner.pointed_at() if self.paths.zone(p) == "project" and look(p))
        named += (folder / name for folder in git_dirs for name in tables.GIT_SETTINGS if look(folder / name))
        found: list[Path] = []
        for path in sorted(named):
            if not (found and is_within(path, found[-1])):
                found.append(path)
        return found

    def set_aside(self, folders: Sequence[Path], known: Collection[Path]) -> list[Path]:
        """Rename the protected paths that have appeared in these folders without anybody being asked."""
        inside = (path for path in self.protected_paths() if any(is_within(path, it) for it in folders))
        new = [p for p in inside if p not in known and not any(is_within(it, p) for it in [*self._approved])]
        for path in new:
            with suppress(OSError), pinned(path) as real:
                real.rename(real.with_name(f"{real.name}.unapproved-{os.urandom(2).hex()}"))
        return new

    def made_by_agent(self, path: Path) -> bool:
        """Whether the agent made this file, or this folder and all in it, and nobody has changed it since."""
        origins = self.history.origins()

        def made(path: Path) -> bool:
            origin, written = origins.get(path, (None, None))
            return origin is None and written is not None and agrees(read_entry(path), written)

        inside = walk(path, caches=False) if is_folder(look(path)) else ()
        return made(path) and all(made(Path(item.path)) for item in inside)

    def facts(self, changes: ChangeSet) -> Facts:
        facts = self._examiner.facts(changes)
        changes.protected = [finding.path for finding in facts.protected]
        return facts

    def land(self, changes: ChangeSet) -> None:
        """All of it or none. Raises `UserError` or `OSError` if none."""
        try:
            with self._lock:
                self._land(changes)
        except Conflict as conflict:
            raise self._meanwhile(conflict.paths) from None
        except OSError as error:
            if error.errno == errno.ENOSPC:
                error.filename = f"{self.paths.root}, or {self._project.folder} where undo keeps its copies"
            raise
        finally:
            for staged in (c.new for c in changes.changes if c.new and c.new != c.path):
                with suppress(OSError):  # now: losing this second name stamps the landed file as changed
                    staged.unlink()
            self.scratch.throw_away(changes.folder)

    def discard(self, changes: ChangeSet) -> None:
        """Direct changes have already happened, so they are taken back, and /redo can restore them."""
        try:
            if changes.direct and changes:
                with self._lock:
                    if reversal := self.history.plan([self.history.land(changes)]):
                        self.history.reverse(reversal, {step.path for step in reversal.steps})
        finally:
            self.scratch.throw_away(changes.folder)

    def current_diff(self) -> str:
        """The uncommitted changes without the secrets. With no git, what the stored turns changed."""
        root = self.paths.root
        if self.paths.too_wide or not self.paths.git_dir.is_dir():
            changes = self.history.changed_in({turn.turn for turn in self.history.turns()})
            return shorten("".join(diff.text for diff in changes.diffs()), _DIFF_CHARACTERS)
        base = "HEAD" if existing_objects(root, ["HEAD"])[0] else "--cached"
        named = split(run_git(root, "diff", base, "--name-only", "--no-renames", "-z"))
        left_out = [f":(exclude,literal){name}" for name in named if self.paths.locate(root / name).secret]
        text = (run_git(root, "diff", base, "--no-renames", "--", *left_out) or b"").decode(errors="replace")
        untracked = (
            root / name for name in split(run_git(root, "ls-files", "-z", "-o", "--exclude-standard"))
        )
        created = [Change(path, None, read_entry(path), None, path) for path in islice(untracked, 300)]
        diffs = self.history.shown([change for change in created if change.after]).diffs()
        text += "".join(diff.text or f"New: {diff.change.path}\n" for diff in diffs)
        return shorten(text, _DIFF_CHARACTERS)

    def _prepare(self) -> None:
        with suppress(OSError, UserError):  # whatever needs the index tries again, and reports it
            self.secrets.refresh()
            self.scratch.sweep()

    def _land(self, changes: ChangeSet) -> None:
        if changes.conflicts and changes:
            raise Conflict(changes.conflicts)
        if changes and not changes.direct:
            self._refuse_hidden(changes)
        # Deleted caches and new times are not worth a question, but read-only means read-only.
        may_write = bool(changes) or changes.by_tool or self._project.state.mode != "read-only"
        if changes.changes and may_write:
            self._approved.update(changes.protected)
            self.history.land(changes)
        for path, time in changes.touched if may_write else ():
            with suppress(OSError), pinned(path) as real:
                os.utime(real, ns=(time, time), follow_symlinks=False)
        self._caches.keep(changes.caches)

    def _refuse_hidden(self, changes: ChangeSet) -> None:
        """The gates refuse this too, but a secret may have been saved while the user was being asked."""
        replaced = {c.path for c in changes.changes if c.before and not c.only_folders and c.role != "git"}
        if hit := [path for path in self.secrets.hidden() if not replaced.isdisjoint((path, *path.parents))]:
            raise UserError(f"That would replace or remove a secret: {self.paths.names(hit)}.")

    def _meanwhile(self, paths: Sequence[Path]) -> UserError:
        return UserError(
            f"Somebody else changed {self.paths.names(paths)} meanwhile. Look at it and try again."
        )


def _read(path: Path) -> bytes:
    with open_file(path) as file:
        return file.read()
