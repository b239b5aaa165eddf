"""What a question shows: the command, why it is asked, the rules that it would save, and the diffs."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import PurePath

from textual.strip import Strip

from safe_agent.core.text import count
from safe_agent.core.verdicts import FileDiff, Question
from safe_agent.ui.draw.code import CHANGE_MARKS, change_text, diff_lines
from safe_agent.ui.draw.painter import Lines, Painter, Part

_TALL_SUBJECT = 4  # lines
_NAMED_FILES = 20


def facts_lines(paint: Painter, width: int, question: Question) -> Lines:
    """What must have been in sight before a yes counts."""
    subject = _subject_lines(paint, width, question)
    reasons: Lines = []
    for reason, routine in dict.fromkeys((verdict.reason, verdict.routine) for verdict in question.reasons):
        if not (routine and question.diffs):
            reasons += paint.wrap(width, (reason, "warning"), first=("! ", "warning"))
        elif len(question.diffs) > 1:  # a single diff says it all
            reasons.append(paint.row(width, (f"· {reason}", "muted")))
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


def file_lines(paint: Painter, width: int, diffs: Sequence[FileDiff], index: int) -> Lines:
    """The chosen file's diff, under a row of its neighbours."""
    if not diffs:
        return []
    tabs = [_tabs(paint, width, diffs, index)] if len(diffs) > 1 else []
    heading = paint.wrap(width, change_text(paint, diffs[index].change), first="  ")
    return tabs + heading + diff_lines(paint, width, diffs[index].text)


def _tabs(paint: Painter, width: int, diffs: Sequence[FileDiff], index: int) -> Strip:
    names: list[Part] = []
    start = max(index - 1, 0)
    for number, diff in enumerate(diffs[start : start + _NAMED_FILES], start):
        mark, style = CHANGE_MARKS[diff.change.kind]
        name = PurePath(diff.change.path).name
        names += ["  ", (f"{mark} ", style), (name, "chosen" if number == index else "muted")]
    deleted = sum(diff.change.kind == "deleted" for diff in diffs)  # told even where the row has no room
    tally = f" {count(deleted, 'deletion')} " if deleted else ""
    return paint.row(width, (f"  File {index + 1} of {len(diffs):,}", "bold"), *names, right=(tally, "error"))


def rules_lines(paint: Painter, width: int, question: Question) -> Lines:
    """What the answers for the session and the project would save."""
    if not question.grants:
        return []
    if not question.denials:
        return _saved_lines(paint, width, "2, 3, 5 and 6", question.grants)
    allows = _saved_lines(paint, width, "2 and 3", question.grants)
    return allows + _saved_lines(paint, width, "5 and 6", question.denials)


def _saved_lines(paint: Painter, width: int, answers: str, grants: Sequence[str]) -> Lines:
    rows = [paint.text((f"{answers} save:", "muted"))]
    for grant in grants:  # a rule is broken only if it is wider than the screen
        rule = paint.text((grant, "accent"))
        longer = paint.text(rows[-1], "  ", rule)
        rows[-1:] = [longer] if longer.cell_len <= width - 2 else [rows[-1], paint.text("  ", rule)]
    return [line for row in rows for line in paint.wrap(width, row, first="  ")]
