"""One line of input inside a dialog: a search, a note, an address or a key."""

from textual.events import Key

from safe_agent.ui.dialogs.base import Dialog
from safe_agent.ui.draw.painter import Lines, Painter

_LONGEST = 4000


class Field:
    def __init__(self, hint: str, text: str = "", secret: bool = False) -> None:
        self.text, self._hint, self._secret = text, hint, secret

    def press(self, key: Key) -> None:
        if key.key == "backspace":
            self.text = self.text[:-1]
        elif key.key in ("ctrl+w", "alt+backspace"):
            self.text = "".join(self.text.rstrip().rpartition(" ")[:2])
        elif key.key == "ctrl+u":
            self.text = ""
        elif key.is_printable and key.character:
            self.text = (self.text + key.character)[:_LONGEST]

    def paste(self, text: str) -> None:
        self.text = (self.text + " ".join(text.split()))[:_LONGEST]

    def draw(self, paint: Painter, width: int) -> Lines:
        shown = "•" * min(len(self.text), 40) if self._secret else self.text
        hint = ("" if self.text else self._hint, "muted")
        return paint.wrap(width - 1, shown, ("▏", "accent"), hint, first=("› ", "heading"))[-3:]


class FieldDialog(Dialog[str | None]):
    def __init__(self, title: str, explanation: str, field: Field) -> None:
        super().__init__()
        self._title, self._explanation, self._field = title, explanation, field

    def draw(self, paint: Painter, width: int, height: int) -> Lines:
        lines = [
            paint.rule(width, (self._title, "heading")),
            *paint.wrap(width, self._explanation, first="  "),
            *self._field.draw(paint, width),
            paint.row(width, ("  enter goes on · esc goes back", "muted")),
        ]
        return lines[-height:]

    def press(self, key: Key) -> bool:
        if key.key == "enter":
            self.finish(self._field.text.strip())
        else:
            self._field.press(key)
        return True

    def paste(self, text: str) -> bool:
        self._field.paste(text)
        return True

    def dismiss(self) -> None:
        self.finish(None)
