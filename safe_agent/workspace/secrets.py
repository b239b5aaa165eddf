"""Where the secrets in a set of folders are. One scan finds them, and a watch keeps that current."""

import os
import stat
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from safe_agent.core.errors import UserError
from safe_agent.core.messages import Record
from safe_agent.workspace import git_logins, tables
from safe_agent.workspace.entries import is_within, look, walk
from safe_agent.workspace.paths import OWN_STATE, PathPolicy
from safe_agent.workspace.watch import Watch

_UNLISTED = "a folder that cannot be searched for secrets"
_REDACTED_PER_FOLDER = 200
_FIRST_LOOK = 0.02  # seconds that `files` waits for a scan, which finds the topmost secrets first
_UNWATCHED_FOLDERS = 50_000


class _Note(Record):
    secret: str = ""
    protected: str = ""
    target: str = ""  # of a link, which passes both on
    itemised: bool = False
    logins: tuple[str, ...] = ()  # in git's settings, of which nothing else is to be redacted


_ITEMISED = _Note(itemised=True)  # a secret folder that is a root or partly exposed, so each file counts


class SecretIndex:
    def __init__(self, paths: PathPolicy, roots: Sequence[Path], watched: bool = True) -> None:
        self._paths, self._roots, self._watched = paths, [str(root) for root in roots], watched
        self._lock = threading.RLock()
        self._watch: Watch | None = None
        self._basis: object = None  # the rules and root folders that the scan was made for
        self._closed = False
        self._subfolders: dict[str, set[str]] = {}
        self._notes: dict[str, _Note] = {}
        self._inodes: dict[int, str] = {}
        self._events: dict[str, bool] = {}
        self._changed: set[str] | None = None
        self._hard_linked = False
        self._found: dict[Path, str] | None = None
        self._files: tuple[Path, ...] | None = None

    def files(self) -> Sequence[Path]:
        """The files whose values are redacted, exposed ones included. It does not wait for a long scan."""
        if not self._lock.acquire(timeout=_FIRST_LOOK):
            return self._expand(self._notes.copy())
        try:
            self.refresh(poll=False)
            if self._files is None:
                self._files = self._expand(self._notes)
            return self._files
        finally:
            self._lock.release()

    def found(self) -> dict[Path, str]:
        """Each secret file or folder, and what it is."""
        with self._lock:
            self.refresh()
            if self._found is None:
                notes = [(path, note) for path, note in self._notes.items() if note.secret]
                notes += [(note.target, note) for _, note in notes if self._covers(note.target)]
                self._found = {Path(path): note.secret for path, note in sorted(notes, key=lambda n: n[0])}
            return self._found

    def hidden(self) -> list[Path]:
        """The secrets that commands must not see."""
        return [path for path in self.found() if not self._paths.exposed(path)]

    def protected(self) -> list[Path]:
        with self._lock:
            self.refresh()
            named = [(path, note) for path, note in self._notes.items() if note.protected]
            targets = [note.target for _, note in named if self._covers(note.target)]
            return [Path(path) for path in sorted({*targets, *(path for path, _ in named)})]

    def guarded_links(self) -> dict[Path, str]:
        """The links with a secret or protected name, and why what they lead through is protected."""
        with self._lock:
            self.refresh(poll=False)
            links = ((Path(path), note) for path, note in self._notes.items() if note.target)
            return {path: note.protected or f"it leads to {note.secret}" for path, note in links}

    def folders(self) -> list[str]:
        with self._lock:
            self.refresh()
            return list(self._subfolders)

    def linked(self, real: Path) -> tuple[str, str]:
        """Why a path is secret, and why protected, because a link with such a name leads to it."""
        with self._lock:
            self.refresh(poll=False)
            notes = [note for note in self._notes.values() if note.target and is_within(real, note.target)]
            secret = next((note.secret for note in notes if note.secret), "")
            protected = next((note.protected for note in notes if note.protected), "")
            own = self._notes.get(str(real))
            return secret or (own.secret if own else self._same_file(str(real))), protected

    def take_changed(self) -> set[str] | None:
        """The folders in which something changed since the last call. None if that is not known."""
        with self._lock:
            changed, self._changed = self._changed, set()
            return None if self._watch is None or self._watch.polled else changed

    def is_quick(self) -> bool:
        """Whether `refresh` has so little to do that it needs no thread."""
        if not self._lock.acquire(blocking=False):
            return False
        try:
            if not self._read_events() or (self._watch and self._watch.polled):
                return False
            return len(self._events) < 200 and not any(self._events.values())
        finally:
            self._lock.release()

    def refresh(self, poll: bool = True) -> None:
        with self._lock:
            if not self._read_events() or not self._watch:
                self._rescan()
            else:
                if poll and self._watch.polled:
                    self._queue(self._polled(self._watch))
                events, self._events = self._events, {}
                if events:
                    self._update(events)
            if self._hard_linked:  # its other names may lie in folders that were already searched
                self._rescan()

    def close(self) -> None:
        self._closed = True
        with self._lock:
            if self._watch:
                self._watch.close()

    def _current_basis(self) -> object:
        return self._paths.version, [status and status.st_ino for status in map(look, self._roots)]

    def _read_events(self) -> bool:
        """False on any doubt that the index can be brought up to date from them."""
        events = self._watch.events() if self._watch and self._basis == self._current_basis() else None
        if events is None:
            self._basis = None
            return False
        self._queue(events)
        return True

    def _queue(self, events: dict[str, bool]) -> None:
        for path, moved in events.items():
            self._events[path] = self._events.get(path, False) or moved

    def _rescan(self) -> None:
        basis, self._basis = self._current_basis(), None
        if self._watch:
            self._watch.close()
        self._watch = Watch(self._paths.root, self._watched and not self._closed)
        self._subfolders, self._notes, self._events, self._changed = {}, {}, {}, None
        self._found = self._files = None
        for path in self._home_secrets:
            self._remember_inode(str(path))
        self._hard_linked = False
        self._notes = {root: _ITEMISED for root in self._roots if self._paths.secret(Path(root))}
        self._scan(self._roots)
        self._basis = basis

    def _polled(self, watch: Watch) -> dict[str, bool]:
        """What inotify would have said. Files that are judged by content may have been rewritten in place."""
        events = dict.fromkeys(self._notes.keys() - self._roots, False)
        for folder in watch.poll():
            known = self._subfolders.get(folder, set())
            with suppress(OSError):
                items = {item.path: item.is_dir(follow_symlinks=False) for item in os.scandir(folder)}
                events |= {path: is_dir != (path in known) for path, is_dir in items.items()}
                events |= dict.fromkeys(known - items.keys(), True)
        return events

    def _update(self, events: dict[str, bool]) -> None:
        before, basis, self._basis = dict(self._notes), self._basis, None  # a failure here means a new scan
        for path in [path for path, moved in events.items() if moved]:
            self._forget(path)
        fresh = []
        for path in events:
            parent, name = os.path.split(path)
            if parent not in self._subfolders:
                continue
            if self._changed is not None:
                self._changed.add(parent)
            self._notes.pop(path, None)
            with suppress(OSError):
                status = os.lstat(path)
                is_dir = stat.S_ISDIR(status.st_mode)
                notable = self._filter(parent)(name) or status.st_ino in self._inodes
                notable = notable or stat.S_ISLNK(status.st_mode)
                if self._examine(path, is_dir, bool(notable)) and path not in self._subfolders:
                    self._subfolders[parent].add(path)
                    fresh.append(path)
        self._scan(fresh)
        self._basis = basis
        if self._notes != before:
            self._found = self._files = None

    def _forget(self, folder: str) -> None:
        self._subfolders.get(os.path.dirname(folder), set()).discard(folder)
        waiting = [folder] if folder in self._subfolders else []
        if waiting:
            self._notes = {path: note for path, note in self._notes.items() if not is_within(path, folder)}
        while waiting and self._watch:
            gone = waiting.pop()
            self._watch.drop(gone)
            waiting += self._subfolders.pop(gone, ())

    def _scan(self, folders: Iterable[str]) -> None:
        waiting = deque(folders)
        while waiting and self._watch:
            if self._closed and self._watched:
                return
            if not self._watched and len(self._subfolders) > _UNWATCHED_FOLDERS:
                raise UserError(f"{self._roots[0]} is too large to search for secrets. Name a part of it.")
            folder = waiting.popleft()
            self._watch.add(folder)
            try:
                items = list(os.scandir(folder))
            except OSError as error:
                self._watch.drop(folder)
                if not isinstance(error, FileNotFoundError | NotADirectoryError):
                    self._notes[folder] = _Note(_UNLISTED)
                continue
            inner = self._subfolders[folder] = set()
            is_notable, links = self._filter(folder), tables.DEPENDENCIES.isdisjoint(folder.split("/"))
            for item in items:
                notable = bool(is_notable(item.name)) or item.inode() in self._inodes
                notable = notable or (links and item.is_symlink())
                is_dir = item.is_dir(follow_symlinks=False)
                if (notable or is_dir) and self._examine(item.path, is_dir, notable):
                    inner.add(item.path)
            waiting += inner
            if self._changed is not None:
                self._changed.add(folder)

    def _filter(self, folder: str) -> Callable[[str], object]:
        return bool if self._notes.get(folder) == _ITEMISED else self._paths.name_filter(folder)

    def _examine(self, path: str, is_dir: bool, notable: bool) -> bool:
        """Note what is special about a path. Returns whether it is a folder to look into."""
        if is_dir and path.endswith("/objects") and os.path.exists(f"{path}/pack"):
            return not (".git" in path.split("/") or Path(path).parent in self._paths.git_dirs)
        if not notable:
            return is_dir
        secret = self._paths.secret(Path(path)) or self._same_file(path)
        if secret and is_dir and any(is_within(chosen, path) for chosen in self._paths.choices.exposed):
            self._notes[path] = _ITEMISED
            return True
        target = os.path.realpath(path) if os.path.islink(path) else ""
        protected = self._paths.protection(Path(path), bool(target))
        if secret or protected or not target:  # a harmless file stays noted, to be read again when polling
            passes_on = target not in tables.HARMLESS_KERNEL_FILES and not is_within(self._paths.root, target)
            logins = git_logins.logins_in(Path(path)) if secret == git_logins.REASON else ()
            self._notes[path] = _Note(secret, protected, target if passes_on else "", logins=logins)
        if secret and not is_dir:
            self._remember_inode(path)
        return is_dir and not secret

    def _remember_inode(self, path: str) -> None:
        with suppress(OSError):
            status = os.stat(path)
            known = self._inodes.get(status.st_ino)
            remembered = known and os.path.exists(known) and os.path.samefile(known, path)
            if stat.S_ISREG(status.st_mode) and not remembered:
                self._inodes[status.st_ino] = path
                self._hard_linked |= status.st_nlink > 1

    def _same_file(self, path: str) -> str:
        with suppress(OSError):
            status = os.lstat(path)
            other = self._inodes.get(status.st_ino, path)
            if other != path and os.path.samestat(status, os.stat(other)) and self._paths.secret(Path(other)):
                return f"another name for {self._paths.names([Path(other)])}"
        return ""

    def _covers(self, path: str) -> bool:
        return any(path.startswith(f"{root}/") for root in self._roots) and os.path.lexists(path)

    @cached_property
    def _home_secrets(self) -> list[Path]:
        named = (path for pattern in tables.HOME_SECRETS for path in self._paths.home.glob(pattern))
        return [path for path in named if path.suffix != ".pub"]

    def _expand(self, notes: dict[str, _Note]) -> tuple[Path, ...]:
        files = list(self._home_secrets)
        for path, note in notes.items():
            if note.secret not in ("", OWN_STATE, git_logins.REASON):
                inside = (Path(item.path) for item in walk(path) if item.is_file())
                files += [Path(path)] if os.path.isfile(path) else islice(inside, _REDACTED_PER_FOLDER)
        if logins := [f'GIT_TOKEN="{value}"\n' for note in notes.values() for value in note.logins]:
            files.append(self._paths.scratch.fresh("logins") / "values")
            files[-1].write_bytes(os.fsencode("".join(logins)))
        return tuple(files)
