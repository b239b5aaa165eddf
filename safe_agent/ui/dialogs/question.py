"""A question of the gates, and the rules that keep a key meant for something else from answering it.

Only Enter answers. It counts once the keyboard has been still for a moment with the question on screen, never
while the user is writing a draft, and as a yes only after the whole command has been in sight.
"""

import time
from typing import NamedTuple

from rich.text import Text
from textual.events import Key

from safe_agent.core.verdicts import Answer, Question
from safe_agent.ui.dialogs.base import Dialog
from safe_agent.ui.dialogs.diffs import Pager
from safe_agent.ui.dialogs.field import Field
from safe_agent.ui.draw.painter import Lines, Painter, Part
from safe_agent.ui.draw.question import facts_lines, rules_lines

QUIET_SECONDS = 0.4

_COLUMN = 28
_WIDE_ENOUGH = 77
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
        answers = [offer.answer for offer in self._offers]
        self._shortcuts = {str(index + 1): index for index in range(len(answers))}
        self._shortcuts |= {"y": answers.index(Answer(True)), "n": answers.index(Answer(False))}
        self._index = self._default = self._shortcuts["y" if ordinary else "n"]
        self._typed = ""  # shortcuts, which may yet be the start of a sentence
        self._note: Field | None = None
        self._pager = Pager(question.diffs)
        self._quiet_since: float | None = None  # None until it is on screen

    def uncovered(self) -> None:
        self._quiet_since = None

    def give_back(self) -> str:
        typed, self._typed = self._typed, ""
        self._index = self._default if typed else self._index
        return typed

    def draft_emptied(self) -> None:
        self.drafting = False

    def dismiss(self) -> None:
        self.finish(Answer(False))

    def close_note(self) -> bool:
        was_open, self._note = self._note is not None, None
        return was_open

    def scroll(self, lines: int) -> None:
        self._pager.scroll(lines)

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
            return self._pager.press(key.key)
        if self._settled_at(key.time):
            if key.key == "tab":
                self.drafting, self._typed = not self.drafting, ""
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
            self._typed = ""
        elif key in self._shortcuts:
            self._index, self._typed = self._shortcuts[key], self._typed + key
        else:
            return self._pager.press(key)
        return True

    def _confirm(self) -> None:
        answer = self._offers[self._index].answer
        self._typed = ""
        if answer is None:
            self._note = Field("tell the model what to do instead")
        elif answer.allowed and not self._pager.opening_seen:
            self._pager.press("pagedown")
        else:
            self.finish(answer)

    def draw(self, paint: Painter, width: int, height: int) -> Lines:
        question = self.question
        self._quiet_since = self._quiet_since or time.monotonic()
        facts = paint.cached((question, width), lambda: facts_lines(paint, width, question))
        rules = rules_lines(paint, width, question)
        if len(rules) > _ANSWER_ROWS:  # too many to keep beside the answers, so they scroll with the rest
            facts, rules = facts + rules, []
        answers = self._note.draw(paint, width) if self._note else self._answers(paint, width)
        asker = question.caller.partition("agent:")[2]
        title = paint.text((question.title, "caution"), (f"  asked by {asker}" if asker else "", "muted"))
        lines = self._pager.draw(paint, width, height - len(answers) - len(rules) - 1, title, facts)
        return [*lines, *answers, *rules, paint.row(width, "  ", *self._hint())]

    def _answers(self, paint: Painter, width: int) -> Lines:
        """In columns of allows and denials where they fit, else one under the other."""
        cells = [self._cell(paint, index) for index in range(len(self._offers))]
        if width < _WIDE_ENOUGH:
            return [paint.row(width, cell) for cell in cells]
        if not self.question.grants:
            return [paint.row(width, *(paint.text(cell, "  ") for cell in cells))]
        for cell in cells[:-1]:
            cell.pad_right(_COLUMN - cell.cell_len)
        return [paint.row(width, *cells[row::_ANSWER_ROWS]) for row in range(_ANSWER_ROWS)]

    def _cell(self, paint: Painter, index: int) -> Text:
        number, label, chosen = f" {index + 1} ", f"{self._offers[index].label} ", index == self._index
        if self.drafting or not self.settled:
            return paint.text((f"{'❯' if chosen else ' '}{number}{label}", "muted"))
        if chosen:
            return paint.text(("❯", "heading"), (number + label, "chosen"))
        return paint.text(" ", (number, "muted"), label)

    def _hint(self) -> list[Part]:
        """The next step comes first, and says what Enter would do."""
        escape = "esc stops the turn" if self.question.caller else "esc declines"
        if self._note:
            return [("enter denies · esc goes back", "muted")]
        if self.drafting:
            return [("tab to answer", "caution"), (f" · your typing goes to the draft · {escape}", "muted")]
        label, answer = self._offers[self._index]
        unseen = answer and answer.allowed and not self._pager.opening_seen
        step = f"enter: {'show the rest' if unseen else label.lower()}"
        files = "←→ files · " if len(self.question.diffs) > 1 else ""
        rest = f" · ↑↓ 1-{len(self._offers)} choose · {files}{escape}"
        return [(step, "heading" if self.settled else "muted"), (rest, "muted")]
