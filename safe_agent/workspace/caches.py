"""The private layer in which tool caches last from one command to the next."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from safe_agent.workspace.entries import is_folder, is_within, listing, look, remove, walk
from safe_agent.workspace.masks import OPAQUE, folder_mode, mirror_folders
from safe_agent.workspace.scratch import Scratch
from safe_agent.workspace.tables import is_cache


def is_opaque(folder: str | Path) -> bool:
    """Whether an overlay's folder replaces the one beneath it instead of adding to it."""
    try:
        return os.getxattr(folder, OPAQUE, follow_symlinks=False) == b"y"
    except OSError:
        return False


class CacheLayer:
    def __init__(self, root: Path, scratch: Scratch) -> None:
        self._root, self._scratch = root, scratch
        self._layer: Path | None = None
        self._kept: dict[str, int] = {}  # each cache's real path, and when we last wrote to our copy

    def layer(self, changed: set[str] | None) -> Path | None:
        """The layer, rid of whatever would shadow the user's newer files in the `changed` real folders."""
        if self._layer is None:
            return None
        if changed is None:
            folders = {str(folder) for cache in self._kept for folder in Path(cache).parents}
            changed = {*self._kept, *(folder for folder in folders if is_within(folder, self._root))}
        for folder in sorted(changed):
            self._check(Path(folder), self._layer)
        return self._layer

    def keep(self, caches: Iterable[tuple[Path, Path | None]]) -> None:
        """Take over what a command wrote. A cache is only ever a help, so one that fails is dropped."""
        for real, staged in caches:
            with suppress(OSError):
                self._layer = self._layer or self._scratch.folder("caches")
                self._keep(real, staged, self._layer)

    def _keep(self, real: Path, staged: Path | None, layer: Path) -> None:
        if staged and is_folder(look(real.parent)):
            with suppress(OSError):
                mirror_folders(self._root, layer, real.parent)
                _merge(staged, layer / real.relative_to(self._root))
                os.utime(layer)
                self._kept[str(real)] = layer.stat().st_ctime_ns
                return
        self._drop(real, layer)

    def _check(self, folder: Path, layer: Path) -> None:
        if not is_within(folder, self._root):
            return
        if cache := next((path for path in (folder, *folder.parents) if str(path) in self._kept), None):
            if self._is_stale(folder, cache, layer):
                self._drop(cache, layer)
            return
        for item in listing(layer / folder.relative_to(self._root)):
            real = folder / item.name
            if is_cache(folder.name, item.name):
                if self._is_stale(real, real, layer):
                    self._drop(real, layer)
            elif not is_folder(look(real)):
                self._drop(real, layer)
            else:
                os.chmod(item.path, folder_mode(real))

    def _is_stale(self, real: Path, cache: Path, layer: Path) -> bool:
        """Whether the user's own copy of `real`, or of anything that ours has in it, is newer."""
        since, status = self._kept.get(str(cache), 0), look(real)
        if status is None or status.st_ctime_ns > since:
            return status is not None
        ours = walk(layer / real.relative_to(self._root))
        theirs = (look(f"{self._root}{item.path[len(str(layer)) :]}") for item in ours)
        return any(status and status.st_ctime_ns > since for status in theirs)

    def _drop(self, real: Path, layer: Path) -> None:
        place = layer / real.relative_to(self._root)
        if os.path.lexists(place):
            remove(place)
            self._kept = {cache: time for cache, time in self._kept.items() if not is_within(cache, real)}


def _merge(staged: Path, place: Path) -> None:
    if is_folder(look(staged)) and is_folder(look(place)) and not is_opaque(staged):
        with suppress(OSError):
            place.chmod(folder_mode(place))
        for item in listing(staged):
            _merge(Path(item.path), place / item.name)
    else:
        remove(place)
        staged.rename(place)
