"""The overlay layer that hides secrets from commands."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path

from safe_agent.workspace import git_logins
from safe_agent.workspace.entries import look, stamp
from safe_agent.workspace.git import blob_contents, by_repository, find_git_dirs, indexed_blobs
from safe_agent.workspace.paths import PathPolicy

OPAQUE = "user.overlay.opaque"


def mirror_folders(real: Path, layer: Path, inner: Path) -> None:
    """Make the layer's folders down to `inner`. An overlay shows their modes, so they are the real ones."""
    for name in inner.relative_to(real).parts:
        real, layer = real / name, layer / name
        if not layer.is_dir():
            layer.mkdir()
            layer.chmod(folder_mode(real))


def folder_mode(real: Path) -> int:
    status = look(real)
    return stat.S_IMODE(status.st_mode) | 0o700 if status else 0o755


class Mask:
    """An untracked secret is absent. A tracked one shows the index's version, or git would see it deleted."""

    def __init__(self, folder: Path, paths: PathPolicy) -> None:
        self._folder, self._root, self._paths = folder, paths.root, paths
        self._configs: dict[Path, bytes] = {}  # of git, without their logins
        self._secrets: Sequence[Path] = ()
        self._watched: list[Path] = []
        self._parents: list[Path] = []
        self._stamps: list[str] | None = None
        self._tracked: dict[Path, tuple[Path, str, str]] = {}
        self._built: object = None
        self._layer: Path | None = None

    def layer(self, secrets: Sequence[Path]) -> Path | None:
        """A layer is never changed, because a running job may have it mounted."""
        if not secrets:
            return None
        if secrets != self._secrets or self._stamps != [stamp(look(path)) for path in self._watched]:
            self._look_up(secrets)
        wanted = (secrets, self._tracked, self._configs, [folder_mode(folder) for folder in self._parents])
        if wanted != self._built:
            self._layer, self._built = self._build(), wanted
        return self._layer

    def _look_up(self, secrets: Sequence[Path]) -> None:
        groups = by_repository(secrets)
        above = {folder for path in secrets for folder in path.parents}
        self._secrets, self._parents = secrets, sorted(f for f in above if f.is_relative_to(self._folder))
        named = [path for path in secrets if self._paths.is_git_config(path)]
        self._watched = [*named, *(find_git_dirs(tree)[0] / "index" for tree in {*groups, self._folder})]
        self._stamps = [stamp(look(path)) for path in self._watched]
        configs = (path for path in named if self._paths.secret(path) == git_logins.REASON)
        self._configs = {path: git_logins.without_logins(path) for path in configs}
        self._tracked = {
            path: (tree, *facts)
            for tree, members in groups.items()
            for path, facts in indexed_blobs(tree, members, self._root).items()
        }

    def _build(self) -> Path:
        layer = self._paths.scratch.fresh("mask")
        holders = {folder for path in self._tracked for folder in path.parents}
        done: set[Path] = set()
        for path in self._secrets:
            if not done.isdisjoint(path.parents):
                continue
            done.add(path)
            place = layer / path.relative_to(self._folder)
            mirror_folders(self._folder, layer, path if path in holders else path.parent)
            if path in holders:
                os.setxattr(place, OPAQUE, b"y")
            elif path in self._configs:
                place.write_bytes(self._configs[path])
                place.chmod(stat.S_IMODE(status.st_mode) if (status := look(path)) else 0o600)
            elif path not in self._tracked:
                os.mknod(place, stat.S_IFCHR, 0)
        contents = {
            tree: blob_contents(
                tree, [blob for at, _, blob in self._tracked.values() if at == tree], self._root
            )
            for tree in {tree for tree, _, _ in self._tracked.values()}
        }
        for path, (tree, mode, blob) in self._tracked.items():
            mirror_folders(self._folder, layer, path.parent)
            place, data = layer / path.relative_to(self._folder), contents[tree].get(blob, b"")
            if mode == "120000" and data:
                place.symlink_to(os.fsdecode(data))
            else:
                place.write_bytes(data)
                place.chmod(0o755 if mode == "100755" else 0o644)
        return layer
