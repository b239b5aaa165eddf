"""The private view that one command works in, and the change set that it leaves."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from safe_agent.core.errors import UserError
from safe_agent.core.messages import Record
from safe_agent.workspace.changes import Change, ChangeSet
from safe_agent.workspace.comparison import Comparison
from safe_agent.workspace.entries import agrees, copy, is_folder, is_within, look, remove, stamp
from safe_agent.workspace.masks import Mask, folder_mode
from safe_agent.workspace.paths import Location, PathPolicy
from safe_agent.workspace.roles import Roles
from safe_agent.workspace.secrets import SecretIndex


class View(Record):
    """With `lowers`, an overlay to mount at `target`. Without, `upper` is a private copy to bind there."""

    target: Path
    upper: Path
    work: Path | None = None
    lowers: tuple[Path, ...] = ()  # topmost first


class Stage:
    def __init__(self, paths: PathPolicy, roles: Roles) -> None:
        self.views: list[View] = []
        self._paths, self._roles = paths, roles
        self._folder = paths.scratch.fresh("stage")
        self._started = self._folder.stat().st_ctime_ns  # by the clock that stamps the user's files
        self._overlays: list[tuple[View, Path | None]] = []
        self._copies: list[tuple[Path, Path, bool]] = []
        self._hidden: set[Path] = set()
        self._notes: list[str] = []
        self._packed_refs = stamp(look(paths.common_dir / "packed-refs"))
        self._index = self._folder / "index"
        self._first_index: int | None = None
        with suppress(OSError):  # git replaces the file, so an open one keeps what the command started from
            self._first_index = os.open(paths.git_dir / "index", os.O_RDONLY | os.O_NONBLOCK)

    def add_overlay(self, real: Path, hidden: Sequence[Path], mask: Path | None, caches: Path | None) -> None:
        upper, work = (self._folder / f"{name}{len(self.views)}" for name in ("upper", "work"))
        work.mkdir()
        upper.mkdir()
        upper.chmod(folder_mode(real))
        view = View(real, upper, work, tuple(filter(None, (mask, caches, real))))
        self._overlays.append((view, mask))
        self._hidden.update(hidden)
        self._add(view)

    def add_outside(self, named: Sequence[Path]) -> None:
        """Show the outside paths that a command names, and nothing beside them."""
        places = {_first_missing(place.path) for place in map(self._paths.locate, named) if _shown(place)}
        for path in sorted(places):
            if any(is_within(path, view.target) for view, _ in self._overlays):
                continue
            if is_folder(look(path)):
                self._add_folder(path)
            elif self._paths.zone(path.parent) == "outside" and len(path.parts) > 2:
                self._add_copy(path, self._stand_in(path.parent) / path.name)
            elif path.is_file():  # a stand-in for its folder would hide the system's files, or /tmp
                place = self._folder / f"file{len(self.views)}"
                self._add_copy(path, place)
                self._add(View(path, place))
            else:
                self._add_folder(path.parent)

    def untouched(self) -> bool:
        """Whether the command wrote nothing at all, so that `collect` is instant."""
        return not self._copies and not any(os.listdir(view.upper) for view, _ in self._overlays)

    def collect(self) -> ChangeSet:
        """Call it once every process has ended. The change set takes over the staged files."""
        try:
            return self._collect()
        except BaseException as error:
            self.drop()
            if isinstance(error, RecursionError):
                raise UserError("The command nested folders too deeply, so nothing was kept.") from error
            raise
        finally:
            self._close_index()

    def drop(self) -> None:
        self._close_index()
        remove(self._folder)

    def _collect(self) -> ChangeSet:
        found = Comparison(self._paths, self._roles, self._started, self._hidden)
        for view, mask in self._overlays:
            found.overlay(view.target, view.upper, mask)
        for real, staged, existed in self._copies:
            found.single(real, staged, existed)
        self._settle_git(found)
        changes = ChangeSet(self._paths, found.changes, folder=self._folder)
        changes.conflicts, changes.caches, changes.touched = found.conflicts, found.caches, found.touched
        changes.notes = self._notes
        for paths, note in (
            (found.kept, "Secrets are hidden from commands and stay where they are"),
            (found.skipped, "Sockets, pipes and devices do not last beyond the command"),
        ):
            if paths:
                changes.notes.append(f"{note}: {self._paths.names(paths)}")
        return changes

    def _settle_git(self, found: Comparison) -> None:
        """A shell prompt's `git status` rewrites the index all the time, which is no edit of the user's."""
        index, common = self._paths.git_dir / "index", self._paths.common_dir
        if index in found.conflicts and self._first_index is not None:
            with open(self._first_index, "rb", closefd=False) as file:
                self._index.write_bytes(file.read())
            first = self._roles.entry(index, self._index, "git")
            change = next(change for change in found.changes if change.path == index)
            if agrees(first, change.before) or agrees(first, change.after):
                found.conflicts.remove(index)
            if agrees(first, change.after):
                found.changes.remove(change)
        if self._packed_refs != stamp(look(common / "packed-refs")):  # refs may have moved in there
            found.conflicts += (change.path for change in found.changes if _is_ref(change, common))

    def _add(self, view: View) -> None:
        self.views = sorted([*self.views, view], key=lambda view: view.target.parts)

    def _add_folder(self, folder: Path) -> None:
        try:
            if is_within(self._paths.scratch.path, folder) or is_within(self._paths.home, folder):
                raise UserError(f"{folder} is too wide to show to a command. Name a part of it, or use ls.")
            hidden = SecretIndex(self._paths, [folder], watched=False).hidden()
        except UserError as error:
            self._notes.append(str(error))
            return
        if folder not in hidden:
            self.add_overlay(folder, hidden, Mask(folder, self._paths).layer(hidden), None)

    def _stand_in(self, folder: Path) -> Path:
        """An empty folder in the place of a real one, so that a file in it can be made or replaced."""
        if view := next((view for view in self.views if view.target == folder), None):
            return view.upper
        upper = self._folder / f"copy{len(self.views)}"
        upper.mkdir()
        self._add(View(folder, upper))
        return upper

    def _add_copy(self, real: Path, place: Path) -> None:
        if existed := real.is_file():
            copy(real, place)
        if existed or not os.path.lexists(real):
            self._copies.append((real, place, existed))

    def _close_index(self) -> None:
        if self._first_index is not None:
            os.close(self._first_index)
            self._first_index = None


def _shown(place: Location) -> bool:
    kernel = place.path.parts[1:2] in (("dev",), ("proc",), ("sys",))
    return place.zone in ("outside", "system") and not kernel and (place.exposed or not place.secret)


def _first_missing(path: Path) -> Path:
    """The path itself, or the topmost folder that would have to be made for it."""
    while not os.path.lexists(path.parent):
        path = path.parent
    return path


def _is_ref(change: Change, common: Path) -> bool:
    return is_within(change.path, common / "refs") and not change.only_folders
