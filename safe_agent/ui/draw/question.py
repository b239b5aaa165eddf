"""What a question shows: the command, why it is asked, the rules that it would save, and the diffs."""

from collections.abc import Sequence
from itertools import pairwise

from safe_agent.core.text import count
from safe_agent.core.verdicts import Question
from safe_agent.ui.draw.code import change_lines, change_text, diff_lines
from safe_agent.ui.draw.painter import BLANK, Lines, Painter

_TALL_SUBJECT = 4  # lines
_LISTED_FILES = 5


def facts_lines(paint: Painter, width: int, question: Question) -> Lines:
    """What must have been in sight before a yes counts."""
    subject = _subject_lines(paint, width, question)
    reasons: Lines = []
    for reason, routine in dict.fromkeys((verdict.reason, verdict.routine) for verdict in question.reasons):
        mark, style = ("· ", "muted") if routine else ("! ", "warning")
        reasons += paint.wrap(width, (reason, style), first=(mark, style))
    return reasons + subject if len(subject) > _TALL_SUBJECT else subject + reasons


def _subject_lines(paint: Painter, width: int, question: Question) -> Lines:
    """Whole, with the risky spans marked. A line that the screen had to break goes on after an arrow."""
    subject = question.subject
    if not subject or [subject] == [diff.change.path for diff in question.diffs]:
        return []  # the heading of the diff names the file
    spans = [verdict.span for verdict in question.reasons if verdict.span]
    cuts = sorted({0, len(subject), *(edge for span in spans for edge in span)})
    parts = [
        (subject[start:end], "risky" if any(low <= start < high for low, high in spans) else "bold")
        for start, end in pairwise(cuts)
    ]
    source = paint.text(*parts).split("\n")
    broken = ("↳ " if question.caller else "  ", "muted")  # without a caller the subject is our own prose
    return [line for text in source for line in paint.wrap(width, text, first="  ", rest=broken)]


def file_lines(paint: Painter, width: int, question: Question, index: int) -> Lines:
    """The files around the chosen one, and its diff."""
    diffs = question.diffs
    if not diffs:
        return []
    if len(diffs) == 1:
        listing = change_lines(paint, width - 2, [diffs[0].change], 1)
        return [*paint.indent(listing, "  "), *diff_lines(paint, width, diffs[0].text)]
    start = max(0, min(index - _LISTED_FILES // 2, len(diffs) - _LISTED_FILES))
    lines = [BLANK, paint.row(width, (f"  File {index + 1} of {len(diffs):,}{_tally(question)}", "muted"))]
    for number, diff in enumerate(diffs[start : start + _LISTED_FILES], start):
        marker = ("▸ ", "heading") if number == index else "  "
        lines += paint.wrap(width, change_text(paint, diff.change), first=marker)
    return lines + diff_lines(paint, width, diffs[index].text)


def _tally(question: Question) -> str:
    """Deletions are told even where the list has no room for them."""
    deleted = sum(diff.change.kind == "deleted" for diff in question.diffs)
    return f" · {count(deleted, 'deletion')}" if deleted else ""


def rules_lines(paint: Painter, width: int, grants: Sequence[str]) -> Lines:
    if not grants:
        return []
    rules = [part for grant in grants for part in ("  ", (grant, "accent"))]
    return paint.wrap(width, ("Session and project answers save:", "muted"), *rules, first="  ")
