"""What safe-agent itself says in the transcript: notices, replies to commands, and the end of a turn."""

from __future__ import annotations

from typing import TYPE_CHECKING

from safe_agent import __version__
from safe_agent.core.events import Notice, TurnEnded
from safe_agent.core.text import count
from safe_agent.ui.draw.code import change_lines
from safe_agent.ui.draw.painter import BLANK, Lines, Painter
from safe_agent.ui.draw.question import file_lines

if TYPE_CHECKING:
    from safe_agent.commands.base import Reply

_NOTICE_MARKS = {"info": ("· ", "muted"), "warning": ("! ", "warning"), "error": ("✗ ", "error")}
_LISTED_CHANGES = 4


def welcome_lines(folder: str, paint: Painter, width: int) -> Lines:
    return [
        paint.row(width, "  ", ("safe-agent", "heading"), (f" {__version__}  {folder}", "muted")),
        paint.row(width, ("  / commands · @ files · ! shell · shift+tab mode · /help", "muted")),
    ]


def notice_lines(notice: Notice, paint: Painter, width: int) -> Lines:
    mark, style = _NOTICE_MARKS[notice.level]
    return paint.wrap(width, (notice.text, style), first=(mark, style))


def ending_lines(ended: TurnEnded, paint: Painter, width: int) -> Lines:
    lines = [paint.row(width, ("■ Interrupted", "warning"))] if ended.status == "interrupted" else []
    if ended.changes:
        title = (count(len(ended.changes), "change"), "bold")
        lines.append(paint.row(width, "  ", title, (" · /diff to review · /undo to take back", "muted")))
        lines += paint.indent(change_lines(paint, width - 2, ended.changes, _LISTED_CHANGES), "  ")
    return lines


def reply_lines(reply: Reply, paint: Painter, width: int) -> Lines:
    from safe_agent.ui.draw.markdown import Document
    from safe_agent.ui.draw.tables import table_lines

    width -= 2
    parts = [
        paint.wrap(width, (reply.text, "error" if reply.failed else "")) if reply.text else [],
        table_lines(paint, width, [list(map(paint.text, row)) for row in reply.rows]) if reply.rows else [],
        Document(paint, width).lines(reply.markdown),
        [line for diff in reply.diffs for line in file_lines(paint, width, [diff], 0)],
    ]
    lines = [line for part in parts if part for line in (BLANK, *part)][1:]
    return paint.indent(lines, ("✗ ", "error") if reply.failed else "  ")
