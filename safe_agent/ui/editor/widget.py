"""The multi-line editor. A large paste stands in it as one short label."""

import re

from rich.text import Text
from textual.binding import Binding
from textual.events import Key
from textual.widgets import TextArea

from safe_agent.core.text import count, visible

_ACTIONS = {binding.key: binding.action for binding in Binding.make_bindings(TextArea.BINDINGS)} | {
    "alt+b": "cursor_word_left",
    "alt+f": "cursor_word_right",
    "alt+left": "cursor_word_left",
    "alt+right": "cursor_word_right",
    "alt+d": "delete_word_right",
    "ctrl+b": "cursor_left",
    "ctrl+f": "cursor_right",
    "ctrl+underscore": "undo",
    "shift+backspace": "delete_left",
}
_NEW_LINE_KEYS = ("ctrl+j", "shift+enter", "alt+enter")
_LARGE_LINES = 12
_LARGE_CHARACTERS = 2000
_LABEL = re.compile(r"\[paste \d+: [\d,]+ \w+\]")


class Editor(TextArea):
    def __init__(self) -> None:
        super().__init__(compact=True, highlight_cursor_line=False)
        self.cursor_blink = self.match_cursor_bracket = False
        self._pastes: dict[str, str] = {}

    @property
    def draft(self) -> str:
        """The text with its pastes in place."""
        return _LABEL.sub(lambda label: self._pastes.get(label[0], label[0]), self.text)

    @property
    def before_cursor(self) -> str:
        return self.get_text_range((0, 0), self.cursor_location)

    def take(self) -> str:
        draft = self.draft
        self._pastes.clear()
        self.load_text("")
        return draft

    def put(self, text: str) -> None:
        """Replace the draft, in a way that can be undone."""
        self.history.checkpoint()
        self.select_all()
        self.write(self._label(text) if len(text) > 10 * _LARGE_CHARACTERS else text)

    def write(self, text: str, replacing: int = 0) -> None:
        """At the cursor, in place of the selection or of the last `replacing` characters of its line."""
        (row, column), end = sorted(self.selection)
        self.replace(text, (row, column - replacing), end, maintain_selection_offset=False)

    def paste(self, text: str) -> None:
        text = text.replace("\r\n", "\n").replace("\r", "\n")  # tmux pastes line ends as carriage returns
        large = len(text) > _LARGE_CHARACTERS or text.count("\n") >= _LARGE_LINES
        self.write(self._label(text) if large else text)

    async def press(self, key: Key) -> None:
        """Textual would run a binding later than the characters typed after it. This keeps their order."""
        label = _LABEL.search(self.before_cursor.rpartition("\n")[2][-40:] if key.key == "backspace" else "")
        if key.key in _NEW_LINE_KEYS:
            self.write("\n")
        elif label and label.end() == len(label.string) and self.selection.is_empty:
            self.write("", replacing=len(label[0]))
        elif key.key in _ACTIONS:
            await self.run_action(_ACTIONS[key.key])
        elif key.is_printable and key.character:
            self.write(key.character)

    def get_line(self, line_index: int) -> Text:
        """One sign for each hidden character, because the cursor counts characters."""
        line = self.document.get_line(line_index)
        if visible(line) != line:
            line = "".join(character if visible(character) == character else "�" for character in line)
        return Text(line, end="", no_wrap=True)

    def _label(self, text: str) -> str:
        if text.lstrip().startswith("!"):  # it would run as a command, so it stays in sight
            return text
        lines = text.rstrip("\n").count("\n") + 1
        size = count(lines, "line") if lines > 1 else count(len(text), "character")
        label = f"[paste {len(self._pastes) + 1}: {size}]"
        self._pastes[label] = text
        return label
