"""Which lines of the transcript are on screen.

The position is a line of an entry, not a distance from the top. So only the entries on screen are ever drawn,
however long the session is, and text that streams in below cannot move what the user is reading.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

from rich.segment import Segment
from textual.strip import Strip

from safe_agent.ui.draw.painter import BLANK, Lines, Painter
from safe_agent.ui.transcript.entries import Entry

Place = tuple[int, int]  # the index of an entry, and of one of its lines
Row = tuple[Place, Strip]


class Viewport:
    def __init__(self, entries: Sequence[Entry], paint: Painter) -> None:
        self.entries, self.paint = entries, paint
        self.width, self.height = 80, 1
        self.expanded = False
        self.top: Place | None = None  # None follows the end
        self._drawn: set[Entry] = set()

    def rows(self) -> list[Row]:
        rows = list(islice(self.forwards(self.top), self.height + 1)) if self.top else []
        if len(rows) <= self.height:
            self.top = None
            rows = list(islice(self._backwards((len(self.entries), 0)), self.height))[::-1]
        del rows[self.height :]
        # The last entry may be streaming, and would be slow to draw again from its start.
        kept = {self.entries[index] for (index, _), _ in rows} | {self.entries[-1]}
        for entry in self._drawn - kept:
            entry.left_screen()
        self._drawn = kept
        return rows

    def scroll(self, lines: int) -> None:
        if rows := self.rows():
            start = rows[0][0]
            walk = (
                islice(self._backwards(start), -lines)
                if lines < 0
                else islice(self.forwards(start), lines + 1)
            )
            self.top = [start, *(place for place, _ in walk)][-1]

    def toggle(self, index: int) -> None:
        self.entries[index].toggled = not self.entries[index].toggled
        self.top = self.top and min(self.top, (index, 0))

    def forwards(self, start: Place) -> Iterator[Row]:
        for index in range(start[0], len(self.entries)):
            lines = self._lines(index)
            for line in range(start[1] if index == start[0] else 0, len(lines)):
                yield self._row(index, line, lines)

    def _backwards(self, end: Place) -> Iterator[Row]:
        for index in reversed(range(min(end[0] + 1, len(self.entries)))):
            lines = self._lines(index)
            for line in reversed(range(min(end[1], len(lines)) if index == end[0] else len(lines))):
                yield self._row(index, line, lines)

    def _row(self, index: int, line: int, lines: Lines) -> Row:
        margin = self.entries[index].margin
        return (index, line), Strip([Segment(" " * margin), *lines[line]]) if margin else lines[line]

    def _lines(self, index: int) -> Lines:
        entry = self.entries[index]
        self._drawn.add(entry)
        lines = entry.lines(self.paint, self.width - entry.margin, self.expanded)
        joined = index == 0 or (entry.compact and self.entries[index - 1].compact)
        return lines if joined or not lines else [BLANK, *lines]
