"""Second names for git's objects, so that a command on the real files cannot take the history away."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from safe_agent.workspace.entries import listing, look, stamp
from safe_agent.workspace.git import blob_contents

_PASSING = ("tmp_", ".tmp-", "multi-pack-index")


class ObjectLinks:
    """They are hard links, which take no room. Across file systems there are none."""

    def __init__(self, folder: Path, common_dir: Path) -> None:
        self._kept, self._common = str(folder / ".git"), str(common_dir)
        self._folders: dict[str, tuple[str, set[str]]] = {}  # each one's stamp, and the names in it

    def keep(self, stores: Iterable[str]) -> None:
        """Before the command."""
        earlier, self._folders = self._folders, self._list(stores)
        for folder in earlier.keys() | self._folders.keys():
            if earlier.get(folder) != (now := self._folders.get(folder, ("", set()))):
                kept = self._kept + folder.removeprefix(self._common)
                os.makedirs(kept, mode=0o700, exist_ok=True)
                linked = set(os.listdir(kept))
                for name in linked - now[1]:
                    with suppress(OSError):
                        os.unlink(f"{kept}/{name}")
                for name in now[1] - linked:
                    with suppress(OSError):
                        os.link(f"{folder}/{name}", f"{kept}/{name}", follow_symlinks=False)

    def settle(self, stores: Iterable[str]) -> list[Path]:
        """After the command: put back what it removed, unless it repacked. Returns what it added."""
        now, nothing = self._list(stores), ("", set[str]())
        added = [
            Path(folder, name)
            for folder, (_, names) in now.items()
            for name in names - self._folders.get(folder, nothing)[1]
        ]
        repacked = {path.parents[1] for path in added if path.suffix == ".pack"}
        for folder, (_, names) in self._folders.items():
            missing = names - now.get(folder, nothing)[1]
            if missing and Path(folder).parent not in repacked and os.path.realpath(folder) == folder:
                for name in missing:
                    with suppress(OSError):
                        os.makedirs(folder, exist_ok=True)
                        os.link(f"{self._kept}{folder.removeprefix(self._common)}/{name}", f"{folder}/{name}")
        return added

    def read(self, blobs: Sequence[str], root: Path) -> dict[str, bytes]:
        """From the links alone, dressed as a repository."""
        os.makedirs(f"{self._kept}/refs", exist_ok=True)
        Path(self._kept, "HEAD").write_text("ref: refs/heads/none\n")
        return blob_contents(Path(self._kept).parent, blobs, root)

    def _list(self, stores: Iterable[str]) -> dict[str, tuple[str, set[str]]]:
        found = {}
        for item in (item for store in stores for item in listing(store)):
            if item.name != "info" and item.is_dir(follow_symlinks=False):
                current, known = stamp(look(item.path)), self._folders.get(item.path)
                if known is None or known[0] != current:
                    known = (
                        current,
                        {it.name for it in listing(item.path) if not it.name.startswith(_PASSING)},
                    )
                found[item.path] = known
        return found
