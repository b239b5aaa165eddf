"""What the user has sent in this project, for the up arrow and `ctrl+r`."""

from itertools import accumulate
from pathlib import Path

import msgspec

from safe_agent.core.storage import Store

_MOST_LINES = 1000
_MOST_CHARACTERS = 500_000


class _Stored(msgspec.Struct):
    lines: list[str] = []  # oldest first


class History:
    def __init__(self, folder: Path) -> None:
        self._store = Store(folder / "history.json", _Stored)
        self.lines: list[str] = []
        self._back = 0  # how many steps back the editor is
        self._draft = ""

    def load(self) -> None:
        self.lines[:0] = self._store.load().lines

    def add(self, line: str) -> None:
        self.lines, self._back = _with(self.lines, line), 0

    def save(self, redacted: str) -> None:
        with self._store.update() as stored:
            stored.lines = _with(stored.lines, redacted)

    def recalled(self, text: str) -> bool:
        """Whether the editor holds a line of the history, unchanged."""
        return self._back > 0 and text == self.lines[-self._back]

    def step(self, text: str, steps_back: int) -> str | None:
        """The line to show in place of `text`, or None at either end. The draft comes back last."""
        if not self.recalled(text):
            self._back, self._draft = 0, text
        if not 0 <= self._back + steps_back <= len(self.lines):
            return None
        self._back += steps_back
        return self.lines[-self._back] if self._back else self._draft


def _with(lines: list[str], line: str) -> list[str]:
    if len(line) > _MOST_CHARACTERS // 5:  # one huge paste must not push out everything else
        return lines
    newest_first = [line, *(other for other in reversed(lines) if other != line)][:_MOST_LINES]
    fitting = sum(total <= _MOST_CHARACTERS for total in accumulate(map(len, newest_first)))
    return newest_first[:fitting][::-1]
