"""The widget that shows a viewport, and lets the mouse scroll, expand and select."""

from collections.abc import Callable
from itertools import takewhile

from rich.cells import cell_len
from rich.style import Style
from textual import events
from textual.geometry import Region
from textual.selection import Selection
from textual.strip import Strip
from textual.widget import Widget

from safe_agent.ui.transcript.viewport import Place, Row, Viewport

_LINES_PER_ENTRY = 1 << 24  # makes one number of a place, so that a selection stays put while text streams
_WHEEL_LINES = 3


class TranscriptView(Widget):
    def __init__(self, viewport: Viewport, redraw: Callable[[], None]) -> None:
        super().__init__()
        self._viewport, self._redraw = viewport, redraw
        self._rows: list[Row] = []
        self._base = Style()

    def update(self) -> None:
        if self.size:
            self._viewport.width, self._viewport.height = self.size
            rows = self._viewport.rows()
            if rows != self._rows:
                self._rows = rows
                self.refresh()

    def render_lines(self, crop: Region) -> list[Strip]:
        self._base = self.rich_style  # too slow to work out for each line
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        if y >= len(self._rows):
            return Strip.blank(self.size.width, self._base)
        place, line = self._rows[y]
        selection = self.text_selection
        if selection and selection.start and (span := selection.get_span(_number(place))):
            start, end = (_cells(line, characters) for characters in span)
            chosen = line.crop(start, end).apply_style(Style(reverse=True))
            line = Strip.join([line.crop(0, start), chosen, line.crop(end)])
        line = line.adjust_cell_length(self.size.width).apply_style(self._base)
        return line.apply_offsets(0, _number(place))

    def get_selection(self, selection: Selection) -> tuple[str, str] | None:
        if not selection.start or not self._rows:
            return None
        last = selection.end.y if selection.end else _number(self._rows[-1][0])
        rows = self._viewport.forwards(divmod(selection.start.y, _LINES_PER_ENTRY))
        lines = []
        for place, line in takewhile(lambda row: _number(row[0]) <= last, rows):
            start, end = selection.get_span(_number(place)) or (0, 0)
            lines.append(line.text[start : None if end < 0 else end].rstrip())
        return "\n".join(lines), "\n"

    def selection_updated(self, selection: Selection | None) -> None:
        self.refresh()

    def on_resize(self) -> None:
        self._redraw()

    def on_mouse_scroll_up(self) -> None:
        self._viewport.scroll(-_WHEEL_LINES)
        self._redraw()

    def on_mouse_scroll_down(self) -> None:
        self._viewport.scroll(_WHEEL_LINES)
        self._redraw()

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()  # Textual would select the whole session on a double click
        if event.y < len(self._rows) and not self.text_selection:
            self._viewport.top = self._rows[0][0]  # what was clicked stays under the pointer
            self._viewport.toggle(self._rows[event.y][0][0])
            self._redraw()


def _number(place: Place) -> int:
    return place[0] * _LINES_PER_ENTRY + place[1]


def _cells(line: Strip, characters: int) -> int:
    return line.cell_length if characters < 0 else cell_len(line.text[:characters])
