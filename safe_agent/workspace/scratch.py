"""A session's private folders. They go when it ends, or at the next start if it was killed."""

import fcntl
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path

from safe_agent.core.errors import UserError
from safe_agent.core.storage import locked, private_folder
from safe_agent.workspace.entries import is_within, listing, remove


class Scratch:
    def __init__(self, state: Path, root: Path) -> None:
        self._all = state / "scratch"
        if is_within(state, root) and not is_within(Path.home(), root):
            # An overlay's layers cannot lie inside one another.
            self._all = Path("/var/tmp").resolve() / f"safe-agent-{os.getuid()}"
        self.path = self._all / os.urandom(4).hex()
        self._claim: int | None = None
        self._numbers = count()
        self._guard = threading.Lock()
        self._remover = ThreadPoolExecutor(1)

    def folder(self, name: str) -> Path:
        with self._guard:
            if self._claim is None:
                if private_folder(self._all).lstat().st_uid != os.getuid():
                    raise UserError(f"{self._all} belongs to another user. Remove it and start again.")
                with locked(self._all / "sweep"):
                    self._claim = os.open(private_folder(self.path), os.O_RDONLY)
                    fcntl.flock(self._claim, fcntl.LOCK_EX)  # the kernel frees it however we end
        return private_folder(self.path / name)

    def fresh(self, kind: str) -> Path:
        return self.folder(f"{kind}-{next(self._numbers)}")

    def throw_away(self, folder: Path | None) -> None:
        """In the background: removing an overlay's folders takes as long as a small landing."""
        if folder:
            with suppress(RuntimeError):  # closed, so it is gone already
                self._remover.submit(remove, folder)

    def sweep(self) -> None:
        """Remove the folders of sessions that are no longer running."""
        self.folder("")
        with locked(self._all / "sweep"):
            stale = [Path(item.path) for item in listing(self._all) if _abandoned(item)]
        for folder in stale:
            remove(folder)

    def close(self) -> None:
        self._remover.shutdown()
        with self._guard:
            if self._claim is not None:
                remove(self.path)
                os.close(self._claim)
                self._claim = None


def _abandoned(item: os.DirEntry[str]) -> bool:
    with suppress(OSError):
        folder = os.open(item.path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        finally:
            os.close(folder)
    return False
