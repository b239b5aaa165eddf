"""Highlighted code and coloured diffs."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from rich.text import Text

from safe_agent.core.messages import ChangeSummary
from safe_agent.ui.draw.painter import Lines, Painter

if TYPE_CHECKING:
    from pygments.lexer import Lexer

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
CHANGE_MARKS = {"created": ("+", "success"), "modified": ("~", "warning"), "deleted": ("-", "error")}
_DIFF_STYLES = {"+": ("success", "added"), "-": ("error", "removed")}


def code_lines(paint: Painter, width: int, code: str, language: str) -> Lines:
    def draw(chunk: str) -> Lines:
        return paint.wrap(width, _highlight(paint, chunk, language), first="  ")

    source = code.removesuffix("\n").split("\n")
    chunks = ("\n".join(source[start : start + _CHUNK]) for start in range(0, len(source), _CHUNK))
    return [line for chunk in chunks for line in paint.cached((chunk, language, width), partial(draw, chunk))]


@lru_cache(maxsize=64)
def lexer_for(language: str) -> Lexer | None:
    """Only pygments' own: searching for plug-ins is slow, and would run other people's code."""
    from pygments.lexers import get_all_lexers, get_lexer_by_name

    known = any(language.lower() in aliases for _, aliases, _, _ in get_all_lexers(plugins=False))
    return get_lexer_by_name(language) if known else None


def _highlight(paint: Painter, code: str, language: str) -> Text:
    text = paint.text(code)
    if len(code) > _LONGEST_HIGHLIGHTED or not (lexer := lexer_for(language)):
        return text
    # The lexer only colours spans of the text, so it cannot drop or change any of it.
    for start, token, value in lexer.get_tokens_unprocessed(text.plain + "\n"):
        kind = str(token)
        if style := next((style for prefix, style in _TOKEN_STYLES if kind.startswith(prefix)), ""):
            text.stylize(style, start, start + len(value))
    return text


def change_text(paint: Painter, change: ChangeSummary) -> Text:
    mark, style = CHANGE_MARKS[change.kind]
    note = change.note.removeprefix("+0 ").removesuffix(" -0")
    note = note if change.kind == "modified" else f"{change.kind} {note}"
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
    source = diff.removesuffix("\n").split("\n") if diff else []
    content = [
        line for line in source if line.startswith(("+", "-", " ")) and line[:4] not in ("--- ", "+++ ")
    ]
    line_end = "\r" if all(line.endswith("\r") for line in content) else ""  # shown where line ends differ
    partners = _partners(source)
    for index, line in enumerate(source):
        if header := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
            old, new = int(header[1]), int(header[2])
            lines += [paint.row(width, ("   ⋮", "muted"))] if in_hunk else []
            in_hunk = True
        elif in_hunk and line.startswith(("+", "-", " ")):
            sign = line[0]
            colour, background = _DIFF_STYLES.get(sign, ("", ""))
            number = f"{old if sign == '-' else new:>4} " if numbered else ""
            gutter = paint.text((number, "muted"), (f"{sign} ", colour))
            text = paint.text((line[1:].removesuffix(line_end), colour))
            if index in partners:
                other = paint.text(source[partners[index]][1:].removesuffix(line_end))
                text.stylize("reverse", *_differing(text.plain, other.plain))
            wrapped = paint.wrap(width, text, first=gutter)
            lines += paint.fill(wrapped, width, background) if background else wrapped
            old, new = old + (sign != "+"), new + (sign != "-")
        elif in_hunk or not line.startswith(("--- ", "+++ ")):
            lines += paint.wrap(width, (line, "muted"), first="     ")
    return lines


def _partners(source: Sequence[str]) -> dict[int, int]:
    """Where as many lines are added as were removed, the index of each one's counterpart."""
    partners: dict[int, int] = {}
    for run in re.finditer(r"(-+)(\+*)", "".join(line[:1] or " " for line in source)):
        if len(run[1]) == len(run[2]):
            for old, new in zip(range(*run.span(1)), range(*run.span(2)), strict=True):
                partners[old], partners[new] = new, old
    return partners


def _differing(line: str, other: str) -> tuple[int, int]:
    """The span between what the two begin and end with, unless that is most of the line."""
    start = _shared(line, other)
    end = len(line) - _shared(line[start:][::-1], other[start:][::-1])
    return (start, end) if end - start <= len(line.strip()) / 2 else (0, 0)


def _shared(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071 (these are no paths)
