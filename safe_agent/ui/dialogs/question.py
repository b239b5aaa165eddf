"""A question of the gates, and the rules that keep a key meant for something else from answering it.

Only Enter answers. It counts once the keyboard has been still for a moment with the question on screen, never
while the user is writing a draft, and as a yes only after the whole command has been in sight.
"""

import time
from typing import NamedTuple

from textual.events import Key

from safe_agent.core.text import count
from safe_agent.core.verdicts import Answer, Question
from safe_agent.ui.dialogs.base import Dialog
from safe_agent.ui.dialogs.field import Field
from safe_agent.ui.draw.painter import Lines, Painter, Part
from safe_agent.ui.draw.question import facts_lines, file_lines, rules_lines

QUIET_SECONDS = 0.4

_COLUMN = 29
_ANSWER_ROWS = 3


class _Offer(NamedTuple):
    label: str
    answer: Answer | None  # None opens the note


_WITH_GRANTS = (
    _Offer("Allow once", Answer(True)),
    _Offer("Allow for this session", Answer(True, "session")),
    _Offer("Allow in this project", Answer(True, "project")),
    _Offer("Deny once", Answer(False)),
    _Offer("Deny for this session", Answer(False, "session")),
    _Offer("Deny in this project", Answer(False, "project")),
)
_PLAIN = (_Offer("Yes", Answer(True)), _Offer("No", Answer(False)))


class QuestionDialog(Dialog[Answer]):
    def __init__(self, question: Question, drafting: bool) -> None:
        super().__init__()
        self.question = question
        self.drafting = drafting  # keys go to the draft until the user turns to the question
        self._offers = list(_WITH_GRANTS if question.grants else _PLAIN)
        if question.caller:
            self._offers.append(_Offer("Deny with a note" if question.grants else "No, with a note", None))
        ordinary = question.reasons and all(reason.routine for reason in question.reasons)
        self._index = [offer.answer for offer in self._offers].index(Answer(bool(ordinary)))
        self._note: Field | None = None
        self._file = self._top = 0
        self._page = 1
        self._facts_in_sight = False
        self._quiet_since: float | None = None  # None until it is on screen

    def uncovered(self) -> None:
        self._quiet_since = None

    def dismiss(self) -> None:
        self.finish(Answer(False))

    def close_note(self) -> bool:
        was_open, self._note = self._note is not None, None
        return was_open

    def scroll(self, lines: int) -> None:
        self._top = max(self._top + lines, 0)

    def paste(self, text: str) -> bool:
        if self._note:
            self._note.paste(text)
        else:
            self.drafting = True
        return self._note is not None

    def press(self, key: Key) -> bool:
        if self._note:
            if key.key == "enter":
                self.finish(Answer(False, note=self._note.text.strip()))
            self._note.press(key)
            return True
        if key.key in ("pageup", "pagedown"):
            self.scroll(self._page if key.key == "pagedown" else -self._page)
            return True
        if self._settled_at(key.time):
            if key.key == "tab":
                self.drafting = not self.drafting
                return True
            if not self.drafting and self._steer(key.key):
                return True
        if self._quiet_since is not None:
            self._quiet_since = max(self._quiet_since, key.time)
        self.drafting = self.drafting or key.is_printable
        return not self.drafting or key.key in ("enter", "tab")

    @property
    def settled(self) -> bool:
        return self._settled_at(time.monotonic())

    def _settled_at(self, moment: float) -> bool:
        return self._quiet_since is not None and moment >= self._quiet_since + QUIET_SECONDS

    def _steer(self, key: str) -> bool:
        if key == "enter":
            self._confirm()
        elif key in ("up", "down"):
            self._index = (self._index + (1 if key == "down" else -1)) % len(self._offers)
        elif key in ("left", "right") and self.question.diffs:
            self._file = (self._file + (1 if key == "right" else -1)) % len(self.question.diffs)
            self._top = 0
        elif key in ("home", "end"):
            self._top = 0 if key == "home" else 1 << 30
        elif key in [str(number + 1) for number in range(len(self._offers))]:
            self._index = int(key) - 1
        else:
            return False
        return True

    def _confirm(self) -> None:
        answer = self._offers[self._index].answer
        if answer is None:
            self._note = Field("tell the model what to do instead")
        elif answer.allowed and not self._facts_in_sight:
            self.scroll(self._page)
        else:
            self.finish(answer)

    def draw(self, paint: Painter, width: int, height: int) -> Lines:
        question = self.question
        self._quiet_since = self._quiet_since or time.monotonic()
        facts = paint.cached((question, width), lambda: facts_lines(paint, width, question))
        rules = rules_lines(paint, width, question.grants)
        if len(rules) > _ANSWER_ROWS:  # too many to keep beside the answers, so they scroll with the rest
            facts, rules = facts + rules, []
        file = paint.cached(
            (question, width, self._file), lambda: file_lines(paint, width, question, self._file)
        )
        answers = self._note.draw(paint, width) if self._note else self._answers(paint, width)
        footer = [*answers, *rules, paint.row(width, "  ", self._hint())]
        body = facts + file
        room = max(height - len(footer) - 2, 1)
        self._page = max(room - 1, 1)
        self._top = min(self._top, max(len(body) - room, 0))
        self._facts_in_sight = self._facts_in_sight or self._top + room >= len(facts)
        above, below = self._top, len(body) - self._top - room
        asker = question.caller.partition("agent:")[2]
        title = [(question.title, "caution"), (f"  asked by {asker}" if asker else "", "muted")]
        return [
            paint.rule(width, *title, right=f"↑ {count(above, 'line')}" if above else "", style="warning"),
            *body[self._top : self._top + room],
            paint.rule(width, right=f"↓ {count(below, 'more line')} · pgdn" if below > 0 else ""),
            *footer,
        ]

    def _answers(self, paint: Painter, width: int) -> Lines:
        cells: list[Part] = []
        for index, offer in enumerate(self._offers):
            label = f"{index + 1} {offer.label}"
            marker = "❯" if index == self._index else " "
            if self.drafting or not self.settled:
                cells.append(paint.text((f"{marker} {label} ", "muted")))
            elif index == self._index:
                cells.append(paint.text((marker, "heading"), (f" {label} ", "chosen")))
            else:
                cells.append(paint.text("  ", (f"{index + 1} ", "muted"), f"{offer.label} "))
        rows = _ANSWER_ROWS if self.question.grants else 1
        rows = rows if width >= 78 else len(cells)
        padded = [paint.text(cell) for cell in cells]
        for cell in padded[: -rows if rows == 1 else 2 * rows]:
            cell.pad_right(_COLUMN - cell.cell_len - 1 if rows == _ANSWER_ROWS else 2)
        return [paint.row(width, *padded[row::rows]) for row in range(rows)]

    def _hint(self) -> Part:
        escape = "esc stops the turn" if self.question.caller else "esc declines"
        if self._note:
            return "enter denies · esc goes back", "muted"
        if self.drafting:
            return f"Your typing goes to the draft · tab to answer · {escape}", "warning"
        files = "←→ files · " if len(self.question.diffs) > 1 else ""
        answer = self._offers[self._index].answer
        enter = (
            "enter shows the rest"
            if answer and answer.allowed and not self._facts_in_sight
            else "enter answers"
        )
        return f"↑↓ or 1-{len(self._offers)} choose · {enter} · {files}{escape}", "muted"
