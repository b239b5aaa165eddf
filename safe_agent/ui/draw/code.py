"""Highlighted code and coloured diffs."""

import re
from collections.abc import Sequence
from functools import partial

from rich.text import Text

from safe_agent.core.messages import ChangeSummary
from safe_agent.ui.draw.painter import Lines, Painter

_CHUNK = 80  # lines highlighted at a time, so that a growing block costs the same in each frame
_LONGEST_HIGHLIGHTED = 20_000  # characters; some lexers are slow on minified code
_TOKEN_STYLES = (
    ("Token.Comment", "muted"),
    ("Token.Keyword", "keyword"),
    ("Token.Operator.Word", "keyword"),
    ("Token.Literal.String", "string"),
    ("Token.Literal.Number", "number"),
    ("Token.Generic.Inserted", "success"),
    ("Token.Generic.Deleted", "error"),
    *((f"Token.Name.{kind}", "name") for kind in ("Function", "Class", "Builtin", "Decorator", "Tag")),
)
_CHANGE_MARKS = {"created": ("+", "success"), "modified": ("~", "warning"), "deleted": ("-", "error")}
_DIFF_STYLES = {"+": ("success", "added"), "-": ("error", "removed")}


def code_lines(paint: Painter, width: int, code: str, language: str) -> Lines:
    def draw(chunk: str) -> Lines:
        return paint.wrap(width, _highlight(paint, chunk, language))

    source = code.removesuffix("\n").split("\n")
    chunks = ("\n".join(source[start : start + _CHUNK]) for start in range(0, len(source), _CHUNK))
    return [line for chunk in chunks for line in paint.cached((chunk, language, width), partial(draw, chunk))]


def _highlight(paint: Painter, code: str, language: str) -> Text:
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    text = paint.text(code)
    if not language or len(code) > _LONGEST_HIGHLIGHTED:
        return text
    try:
        lexer = get_lexer_by_name(language)
    except ClassNotFound:
        return text
    # The lexer only colours spans of the text, so it cannot drop or change any of it.
    for start, token, value in lexer.get_tokens_unprocessed(text.plain + "\n"):
        kind = str(token)
        if style := next((style for prefix, style in _TOKEN_STYLES if kind.startswith(prefix)), ""):
            text.stylize(style, start, start + len(value))
    return text


def change_text(paint: Painter, change: ChangeSummary) -> Text:
    mark, style = _CHANGE_MARKS[change.kind]
    note = change.note if change.kind == "modified" else f"{change.kind} {change.note}"
    return paint.text((f"{mark} ", style), (change.path, "bold"), (f"  {note}".rstrip(), "muted"))


def change_lines(paint: Painter, width: int, changes: Sequence[ChangeSummary], limit: int) -> Lines:
    shown = changes if len(changes) <= limit + 1 else changes[:limit]
    lines = [line for change in shown for line in paint.wrap(width, change_text(paint, change))]
    if rest := len(changes) - len(shown):
        lines.append(paint.row(width, (f"… and {rest:,} more", "muted")))
    return lines


def diff_lines(paint: Painter, width: int, diff: str, numbered: bool = True) -> Lines:
    """The hunks of one file, with line numbers in place of their headers."""
    lines: Lines = []
    old = new = 0
    in_hunk = False
    for line in diff.removesuffix("\n").split("\n") if diff else ():
        if header := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
            old, new = int(header[1]), int(header[2])
            lines += [paint.row(width, ("   ⋮", "muted"))] if in_hunk else []
            in_hunk = True
        elif in_hunk and line.startswith(("+", "-", " ")):
            sign = line[0]
            colour, background = _DIFF_STYLES.get(sign, ("", ""))
            number = f"{old if sign == '-' else new:>4} " if numbered else ""
            gutter = paint.text((number, "muted"), (f"{sign} ", colour))
            wrapped = paint.wrap(width, (line[1:].removesuffix("\r"), colour), first=gutter)
            lines += paint.fill(wrapped, width, background) if background else wrapped
            old, new = old + (sign != "+"), new + (sign != "-")
        elif in_hunk or not line.startswith(("--- ", "+++ ")):
            lines += paint.wrap(width, (line, "muted"), first="     ")
    return lines
