"""Browsing diffs file by file: inside a question, or on their own after a command such as `/diff`."""

from collections.abc import Sequence

from textual.events import Key

from safe_agent.core.text import count
from safe_agent.core.verdicts import FileDiff
from safe_agent.ui.dialogs.base import Dialog
from safe_agent.ui.draw.painter import Lines, Painter, Part
from safe_agent.ui.draw.question import file_lines


class Pager:
    """A window on some opening lines and the diff of one file, which says how much is out of sight."""

    def __init__(self, diffs: Sequence[FileDiff]) -> None:
        self._diffs = diffs
        self.opening_seen = False  # whether its last line has been on screen
        self._file = self._top = self._opening_height = 0
        self._page = 1

    def scroll(self, lines: int) -> None:
        self._top = max(self._top + lines, 0)

    def press(self, key: str) -> bool:
        if key in ("pageup", "pagedown"):
            self.scroll(self._page if key == "pagedown" else -self._page)
        elif key in ("home", "end"):
            self._top = 0 if key == "home" else 1 << 30
        elif key in ("left", "right") and self._diffs:
            self._file = (self._file + (1 if key == "right" else -1)) % len(self._diffs)
            self._top = self._opening_height if self.opening_seen else 0
        else:
            return False
        return True

    def draw(self, paint: Painter, width: int, height: int, title: Part, opening: Lines) -> Lines:
        key = (self, width, self._file)
        body = opening + paint.cached(key, lambda: file_lines(paint, width, self._diffs, self._file))
        room = max(height - 2, 1)
        self._page, self._opening_height = max(room - 1, 1), len(opening)
        above = self._top = min(self._top, max(len(body) - room, 0))
        below = len(body) - above - room
        self.opening_seen = self.opening_seen or above + room >= len(opening)
        return [
            paint.rule(width, title, right=f"↑ {count(above, 'line')}" if above else "", style="warning"),
            *body[above : above + room],
            paint.rule(width, right=f"↓ {count(below, 'more line')} · pgdn" if below > 0 else ""),
        ]


class DiffBrowser(Dialog[None]):
    def __init__(self, title: str, diffs: Sequence[FileDiff]) -> None:
        super().__init__()
        self._title, self._pager = title, Pager(diffs)

    def draw(self, paint: Painter, width: int, height: int) -> Lines:
        lines = self._pager.draw(paint, width, height - 1, (self._title, "caution"), [])
        return [*lines, paint.row(width, ("  ←→ files · ↑↓ pgup pgdn scroll · esc closes", "muted"))]

    def scroll(self, lines: int) -> None:
        self._pager.scroll(lines)

    def press(self, key: Key) -> bool:
        if key.key in ("up", "down"):
            self.scroll(1 if key.key == "down" else -1)
        elif not self._pager.press(key.key):
            self.dismiss()
        return not key.is_printable  # the user has gone on to their next prompt

    def paste(self, text: str) -> bool:
        self.dismiss()
        return False

    def dismiss(self) -> None:
        self.finish(None)
