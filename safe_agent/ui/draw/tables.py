"""Tables whose cells wrap, so that nothing in them is cut off."""

from collections.abc import Sequence

from rich.segment import Segment
from rich.table import Table
from rich.text import Text
from textual.strip import Strip

from safe_agent.ui.draw.painter import Lines, Painter


def table_lines(paint: Painter, width: int, rows: Sequence[Sequence[Text]]) -> Lines:
    """The first row is the header."""
    table = Table(box=None, pad_edge=False, header_style="heading")
    for heading in rows[0]:
        table.add_column(heading, overflow="fold")
    for row in rows[1:]:
        table.add_row(*row)
    segments = paint.console.render(table, paint.console.options.update_width(max(width, 1)))
    return [Strip(line) for line in Segment.split_lines(segments)]
