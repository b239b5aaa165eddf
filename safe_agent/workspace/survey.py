"""The status of every file below some folders, kept current by a watch where there can be one."""

import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from safe_agent.workspace import tables
from safe_agent.workspace.entries import listing
from safe_agent.workspace.paths import PathPolicy
from safe_agent.workspace.roles import Roles
from safe_agent.workspace.watch import Watch

Listing = dict[str, os.stat_result | None]  # None: a regenerable folder, whose inside is not followed


class Survey:
    def __init__(self, paths: PathPolicy, roles: Roles, roots: Sequence[Path], watched: bool) -> None:
        self.stores: set[str] = set()  # git's object stores, which are not followed either
        self._paths, self._roles, self._watched = paths, roles, watched
        self._roots, self._own = [str(root) for root in roots], set(map(str, paths.own_folders))
        self._watch: Watch | None = None
        self._found: Listing = {}
        self._inside: dict[str, set[str]] = {}
        # What can change without an event here: files with other names, and whether git ignores a folder.
        self._unwatchable: set[str] = set()

    def current(self, thorough: bool = False) -> Listing:
        """`thorough` looks at every file, for when a command may be trying to go unnoticed."""
        watch, self._watch = self._watch, None  # a failure below means a new walk
        events = watch.events() if watch and not watch.polled and not thorough else None
        if watch and events is not None:
            known = set(self._unwatchable)
            for folder in [path for path, moved in events.items() if moved]:
                self._forget(folder, watch)
            self._look_at((*events, *known, *self._roots), watch)
            if self._unwatchable <= known or all(p in self._inside for p in self._unwatchable - known):
                self._watch = watch
                return dict(self._found)
        if watch:
            watch.close()
        watch = Watch(self._paths.root, self._watched and not thorough, every_write=True)
        self._found, self._inside, self._unwatchable, self.stores = {}, {}, set(), set()
        self._look_at(self._roots, watch)
        self._watch = watch
        return dict(self._found)

    def close(self) -> None:
        if self._watch:
            self._watch.close()
            self._watch = None

    def _look_at(self, paths: Iterable[str], watch: Watch) -> None:
        waiting = []
        for path in paths:
            parent, name = os.path.split(path)
            if parent in self._inside and not tables.is_cache(os.path.basename(parent), name):
                self._inside[parent].add(path)
                waiting.append(path)
            elif path in self._roots:
                waiting.append(path)
        while waiting:
            path, mode = waiting.pop(), 0
            with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                mode = (status := os.lstat(path)).st_mode
            if stat.S_ISREG(mode) or stat.S_ISLNK(mode):
                self._found[path] = status
                if status.st_nlink > 1:
                    self._unwatchable.add(path)
            elif stat.S_ISDIR(mode) and path not in self._own:
                waiting += self._enter(path, status, watch)
            else:
                self._forget(path, watch)

    def _enter(self, folder: str, status: os.stat_result, watch: Watch) -> set[str]:
        """Returns what is in the folder, unless that is known already."""
        name = os.path.basename(folder)
        if name == "objects" and self._roles.of(Path(folder), None)[0] == "object":
            self.stores.add(folder)
            return set()
        if tables.is_generated_name(name):
            self._unwatchable.add(folder)
            # Without git, nothing says that a folder named `build` or `out` is not the user's own work.
            sure = name not in tables.OFTEN_GENERATED or self._paths.git_dir.is_dir()
            if sure and self._roles.is_generated(Path(folder)):
                self._forget(folder, watch)
                self._found[folder] = None
                return set()
        self._found[folder] = status
        if folder in self._inside:
            return set()
        watch.add(folder)
        self._inside[folder] = {item.path for item in listing(folder) if not tables.is_cache(name, item.name)}
        return self._inside[folder]

    def _forget(self, top: str, watch: Watch) -> None:
        waiting = [top]
        while waiting:
            self._found.pop(path := waiting.pop(), None)
            if path in self._inside:
                watch.drop(path)
                waiting += self._inside.pop(path)
