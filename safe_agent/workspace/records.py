"""The stored landings, kept in memory so that one more costs the same as the first."""

import os
import threading
from collections import Counter
from pathlib import Path

from safe_agent.core.storage import private_folder
from safe_agent.workspace import journal
from safe_agent.workspace.entries import Entry, look
from safe_agent.workspace.journal import Header

Origins = dict[Path, tuple[Entry | None, Entry]]


class Records:
    def __init__(self, store: Path) -> None:
        self.sizes: Counter[str] = Counter()  # by turn, as of the last call of `headers`
        self._store, self._lock = store, threading.RLock()
        self._stamp: object = None
        self._headers: dict[str, Header] = {}
        self._origins: Origins = {}
        self._untraced: list[str] = []

    def headers(self, reread: bool = False) -> dict[str, Header]:
        """Oldest first. Other running copies add and remove records too."""
        with self._lock:
            if (stamp := self._current_stamp()) != self._stamp or reread:
                names = set(filter(str.isdigit, os.listdir(private_folder(self._store))))
                if not names >= self._headers.keys():
                    self._headers, self._origins, self._untraced, self.sizes = {}, {}, [], Counter()
                for name in sorted(names - self._headers.keys()):
                    self._read(name)
                self._stamp = stamp
            return self._headers

    def added(self, name: str) -> None:
        """For the holder of the history's lock, who knows that nothing else has changed."""
        with self._lock:
            self._read(name)
            self._stamp = self._current_stamp()

    def origins(self) -> Origins:
        """For each file that the agent wrote last: what it began from, even elsewhere, and what it wrote."""
        with self._lock:
            headers = self.headers()
            for name in self._untraced:
                if headers[name].state == "landed":
                    self._trace(name, headers[name].direct)
            self._untraced = []
            return self._origins

    def _current_stamp(self) -> object:
        status = look(self._store)
        return (status.st_ctime_ns, status.st_nlink, status.st_size) if status else ()

    def _read(self, name: str) -> None:
        if name not in self._headers and (header := journal.read_header(self._store / name)):
            self._headers[name] = header
            self.sizes[header.turn] += header.size
            self._untraced.append(name)

    def _trace(self, name: str, direct: bool) -> None:
        changes = [c for c in journal.read_changes(self._store / name) if c.role in ("work", "secret")]
        began: dict[Path, Entry | None] = {}
        moved: dict[str, Entry | None] = {}
        for change in changes:
            origin, written = self._origins.pop(change.path, (change.before, change.before))
            began[change.path] = origin if written == change.before else change.before
            if change.before and change.before.size and began[change.path]:
                moved[change.before.mark] = began[change.path]
        for change in changes:
            if change.after and not direct:  # else it may be the user's own
                self._origins[change.path] = (moved.get(change.after.mark, began[change.path]), change.after)
