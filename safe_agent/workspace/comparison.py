"""Turning what a command left in a private layer into changes to the real folder."""

import os
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from safe_agent.core.messages import Record
from safe_agent.workspace import git_logins
from safe_agent.workspace.caches import is_opaque
from safe_agent.workspace.changes import Change, Role
from safe_agent.workspace.entries import (
    Entry,
    agrees,
    is_folder,
    is_within,
    listing,
    look,
    read_entry,
    read_tree,
    walk,
)
from safe_agent.workspace.paths import PathPolicy
from safe_agent.workspace.roles import Roles
from safe_agent.workspace.tables import is_cache

_PRIVILEGES = stat.S_ISUID | stat.S_ISGID
_UNWANTED_ATTRIBUTES = ("user.overlay.", "security.capability")


class _Place(Record):
    real: Path
    staged: Path
    shown: Path | None  # what the mask showed there
    present: bool = True  # whether the real parent is a folder, and not missing or a link
    veiled: bool = False  # a hidden secret, or inside one
    generated: Path | None = None
    cached: bool = False  # inside a real tool cache


class Comparison:
    def __init__(self, paths: PathPolicy, roles: Roles, started: int, hidden: Collection[Path]) -> None:
        self.changes: list[Change] = []
        self.conflicts: list[Path] = []
        self.caches: list[tuple[Path, Path | None]] = []
        self.touched: list[tuple[Path, int]] = []
        self.kept: list[Path] = []  # hidden secrets that the command would have deleted
        self.skipped: list[Path] = []  # sockets, pipes and devices
        self._paths, self._roles, self._started, self._hidden = paths, roles, started, hidden
        self._holding = {folder for path in hidden for folder in path.parents}

    def overlay(self, real: Path, upper: Path, mask: Path | None) -> None:
        self._children(_Place(real, upper, mask), whole=False, present=True)

    def single(self, real: Path, staged: Path, existed: bool) -> None:
        """A private copy of one path."""
        if look(staged):
            self._put(_Place(real, staged, None), whole=True)
        elif existed:
            self._remove(_Place(real, staged, None))

    def _inner(self, outer: _Place, name: str, present: bool) -> _Place:
        real = outer.real / name
        return _Place(
            real,
            outer.staged / name,
            outer.shown and outer.shown / name,
            present,
            outer.veiled or real in self._hidden,
            outer.generated,
            outer.cached or is_cache(outer.real.name, name),
        )

    def _children(self, place: _Place, whole: bool, present: bool) -> None:
        """`whole` means that the staged folder lists everything, and not only what changed."""
        names = sorted(item.name for item in listing(place.staged))
        if whole and present:
            for name in sorted({item.name for item in listing(place.real)} - set(names)):
                self._remove(self._inner(place, name, present))
        for name in names:
            self._put(self._inner(place, name, present), whole)

    def _put(self, place: _Place, whole: bool) -> None:
        status = place.staged.lstat()
        if stat.S_ISCHR(status.st_mode) and not status.st_rdev:  # a whiteout
            self._remove(place)
        elif place.cached:
            if self._in_project(place.real) and not place.veiled:
                self.caches.append((place.real, place.staged))
        elif not _make_harmless(str(place.staged), status, keep_marks=True):
            self.skipped.append(place.real)
        elif stat.S_ISDIR(status.st_mode):
            self._put_folder(self._classified(place), whole or is_opaque(place.staged))
        else:
            self._put_file(place, status)

    def _put_folder(self, place: _Place, whole: bool) -> None:
        real = look(place.real) if place.present else None
        if self._as_tree(place) and (whole or not is_folder(real)):
            self._put_tree(place, real)
            return
        role, group = self._role(place)
        before = self._before(place, real, role)
        after = read_entry(place.staged)
        if real and is_folder(real) and before and after:
            # The layers' own folders are always open to us, and a newer mode is the user's.
            unchanged = place.veiled or after.mode == before.mode | 0o700 or self._is_newer(real)
            after = before if unchanged else after
        if before != after and not (role == "object" and before):
            self._add(place, real, before, after, role, group)
        self._children(place, whole, is_folder(real))

    def _put_tree(self, place: _Place, real: os.stat_result | None) -> None:
        _make_harmless(str(place.staged), place.staged.lstat())
        for item in walk(place.staged):
            if not _make_harmless(item.path, item.stat(follow_symlinks=False)):
                os.unlink(item.path)
        before = read_tree(place.real) if is_folder(real) else self._before(place, real, "generated")
        after = read_tree(place.staged)
        if before != after:
            self._add(place, real, before, after, "generated", place.generated)

    def _put_file(self, place: _Place, status: os.stat_result) -> None:
        role, group = self._role(place)
        real = look(place.real) if place.present else None
        if group == self._paths.common_dir and (place.real.suffix == ".lock" or (role == "object" and real)):
            return  # a lock that a killed git left, or an object that is there already
        after = self._roles.entry(place.real, place.staged, role)
        if place.veiled and place.shown and read_entry(place.shown) == after:
            return
        if place.veiled and stat.S_ISREG(status.st_mode) and self._holds_login(place.real):
            git_logins.put_logins_back(place.real, place.staged)
            place, role, group = replace(place, veiled=False), "git", self._paths.common_dir
            after = self._roles.entry(place.real, place.staged, role)
        before = self._before(place, real, role)
        if agrees(before, after) and not place.veiled:
            if (
                role == "work"
                and real
                and real.st_mtime_ns != status.st_mtime_ns
                and not self._is_newer(real)
            ):
                self.touched.append((place.real, status.st_mtime_ns))
            return
        if is_folder(real):
            if self._remove(place):
                before = real = None
            else:
                role = "secret"  # it cannot take the place of a folder that a secret stays in
        _make_harmless(str(place.staged), status)
        self._add(place, real, before, after, role, group)

    def _remove(self, place: _Place) -> bool:
        """Returns whether the path will be gone."""
        if place.cached and self._in_project(place.real) and is_cache(*place.real.parts[-2:]):
            self.caches.append((place.real, None))
        real = look(place.real) if place.present else None
        if real is None:
            return True
        if place.veiled:
            self.kept.append(place.real)
            return False
        if is_folder(real):
            place = self._classified(place)
        role, group = self._role(place)
        if role == "object" or not (is_folder(real) or _is_file_or_link(real)):
            return False
        if is_folder(real) and self._as_tree(place):
            self._add(place, real, read_tree(place.real), None, role, group)
            return True
        if is_folder(real) and not self._empty(place):
            return False
        self._add(place, real, self._before(place, real, role), None, role, group)
        return True

    def _empty(self, place: _Place) -> bool:
        names = sorted(item.name for item in listing(place.real))
        gone = [self._remove(self._inner(place, name, True)) for name in names]
        return all(gone)

    def _add(
        self,
        place: _Place,
        real: os.stat_result | None,
        before: Entry | None,
        after: Entry | None,
        role: Role,
        group: Path | None,
    ) -> None:
        old, new = place.real if before else None, place.staged if after else None
        change = Change(place.real, before, after, old, new, role, group)
        if real and self._is_newer(real) and not change.only_folders and role != "quiet":
            self.conflicts.append(place.real)
        self.changes.append(change)

    def _before(self, place: _Place, real: os.stat_result | None, role: Role) -> Entry | None:
        return real and self._roles.entry(place.real, place.real, role)

    def _role(self, place: _Place) -> tuple[Role, Path | None]:
        if place.veiled:
            return "secret", None
        if place.cached and self._in_project(place.real):
            return "quiet", None
        return self._roles.of(place.real, place.generated)

    def _classified(self, place: _Place) -> _Place:
        if place.generated or not self._roles.is_generated(place.real):
            return place
        return replace(place, generated=place.real)

    def _as_tree(self, place: _Place) -> bool:
        """Build output moves as whole folders, which is what makes a large install land quickly."""
        return bool(place.generated) and not place.veiled and place.real not in self._holding

    def _holds_login(self, path: Path) -> bool:
        return is_within(path, self._paths.common_dir) and self._paths.secret(path) == git_logins.REASON

    def _is_newer(self, real: os.stat_result) -> bool:
        return real.st_ctime_ns > self._started

    def _in_project(self, path: Path) -> bool:
        return is_within(path, self._paths.root) and not self._paths.too_wide


def _is_file_or_link(status: os.stat_result) -> bool:
    return stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)


def _make_harmless(path: str, status: os.stat_result, keep_marks: bool = False) -> bool:
    """Take privileges and the overlay's marks off what is staged. False for what can never land."""
    if stat.S_ISLNK(status.st_mode):
        return True
    mode = stat.S_IMODE(status.st_mode)
    if stat.S_ISDIR(status.st_mode):
        wanted = mode | 0o700
    elif stat.S_ISREG(status.st_mode):
        wanted = mode & ~_PRIVILEGES | 0o400
    else:
        return False
    if wanted != mode:
        os.chmod(path, wanted)
    if not keep_marks:
        with suppress(OSError):
            if names := [name for name in os.listxattr(path) if name.startswith(_UNWANTED_ATTRIBUTES)]:
                os.chmod(path, wanted | 0o200)
                for name in names:
                    with suppress(OSError):
                        os.removexattr(path, name)
                os.chmod(path, wanted)
    return True
