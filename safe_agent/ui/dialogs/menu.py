"""A list with one row selected: the body of a picker, and the editor's completions."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from textual.events import Key

from safe_agent.ui.dialogs.base import Dialog
from safe_agent.ui.dialogs.field import Field
from safe_agent.ui.draw.painter import Lines, Painter

_MOVES = {"up": -1, "ctrl+p": -1, "down": 1, "ctrl+n": 1}
_PAGES = {"pageup": -8, "pagedown": 8}
_PICKER_ROWS = 12


class Option(NamedTuple):
    label: str
    value: str
    detail: str = ""


class Menu:
    def __init__(self, options: Sequence[Option]) -> None:
        self.options, self._index = options, 0
        self.moved = False

    @property
    def selected(self) -> Option:
        return self.options[self._index]

    def move(self, key: str) -> bool:
        if self.options and key in _MOVES:
            self._index = (self._index + _MOVES[key]) % len(self.options)
        elif self.options and key in _PAGES:
            self._index = max(0, min(self._index + _PAGES[key], len(self.options) - 1))
        else:
            return False
        self.moved = True
        return True

    def position(self, height: int) -> str:
        return f"{self._index + 1} of {len(self.options):,}" if len(self.options) > height else ""

    def draw(self, paint: Painter, width: int, height: int) -> Lines:
        start = max(0, min(self._index - height // 2, len(self.options) - height))
        shown = self.options[start : start + height]
        widest_detail = max((cell_len(option.detail) for option in shown), default=0)
        column = max((cell_len(option.label) for option in shown), default=0)
        column = min(column, width - 2 - (min(widest_detail + 2, width // 2) if widest_detail else 0))
        lines = []
        for index, option in enumerate(shown, start):
            fits = cell_len(option.label) <= column
            label = (
                set_cell_size(option.label, column) if fits else set_cell_size(option.label, column - 1) + "…"
            )
            name = (f"❯ {label}", "heading") if index == self._index else f"  {label}"
            lines.append(paint.row(width, name, (f"  {option.detail}" if option.detail else "", "muted")))
        return lines


class Picker(Dialog[str | None]):
    """Ends with the value of the chosen option."""

    def __init__(self, title: str, options: Sequence[Option], explanation: str = "") -> None:
        super().__init__()
        self._title, self._options, self._explanation = title, options, explanation
        self._search = Field("type to search · ↑↓ choose · enter picks · esc closes")
        self._menu = Menu(options)

    def draw(self, paint: Painter, width: int, height: int) -> Lines:
        search = self._search.draw(paint, width)
        explanation = paint.wrap(width, self._explanation, first="  ") if self._explanation else []
        explanation = explanation[: height // 2]
        room = max(min(height - 1 - len(search) - len(explanation), _PICKER_ROWS), 1)
        rows = self._menu.draw(paint, width, room) or [paint.row(width, ("  Nothing matches.", "muted"))]
        title = paint.rule(width, (self._title, "heading"), right=self._menu.position(room))
        return [title, *explanation, *rows, *search]

    def press(self, key: Key) -> bool:
        if key.key == "enter":
            if self._menu.options:
                self.finish(self._menu.selected.value)
        elif not self._menu.move(key.key):
            self._search.press(key)
            self._filter()
        return True

    def paste(self, text: str) -> bool:
        self._search.paste(text)
        self._filter()
        return True

    def dismiss(self) -> None:
        self.finish(None)

    def _filter(self) -> None:
        words = self._search.text.lower().split()
        texts = ((option, f"{option.label} {option.detail}".lower()) for option in self._options)
        self._menu = Menu([option for option, text in texts if all(word in text for word in words)])
