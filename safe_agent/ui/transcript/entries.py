"""The pieces of a transcript. Each keeps its lines only while it is on screen."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING

from safe_agent.core.text import shorten
from safe_agent.ui.draw.painter import BLANK, Lines, Painter

if TYPE_CHECKING:
    from safe_agent.ui.draw.markdown import Document

EXPAND_HINT = "ctrl+o expands"

_FOLDED_PROMPT = 12  # lines
_LONGEST_TEXT = 100_000  # characters


class Entry(ABC):
    compact = False  # no blank line stands between two compact entries
    margin = 0  # added only to the lines on screen, because a streaming reply may have thousands
    toggled = False  # by a click: it shows the opposite of what `ctrl+o` chose
    _stamp: tuple[Painter, int, bool] | None = None
    _lines: Lines = []

    @abstractmethod
    def draw(self, paint: Painter, width: int, expanded: bool) -> Lines: ...

    def lines(self, paint: Painter, width: int, expanded: bool) -> Lines:
        stamp = (paint, width, expanded != self.toggled)
        if stamp != self._stamp:
            self._stamp, self._lines = stamp, self.draw(*stamp)
        return self._lines

    def changed(self) -> None:
        self._stamp, self._lines = None, []

    def left_screen(self) -> None:
        self.changed()


class Drawn(Entry):
    """Whatever never changes and does not fold."""

    def __init__(self, draw: Callable[[Painter, int], Lines]) -> None:
        self._draw = draw

    def draw(self, paint: Painter, width: int, expanded: bool) -> Lines:
        return self._draw(paint, width)


class Prompt(Entry):
    def __init__(self, text: str) -> None:
        self._text = text

    def draw(self, paint: Painter, width: int, expanded: bool) -> Lines:
        text = shorten(self._text, _LONGEST_TEXT) if expanded else self._text[: _FOLDED_PROMPT * width * 2]
        lines = paint.wrap(width, text, first=("› ", "heading"))
        if not expanded and len(lines) > _FOLDED_PROMPT:
            lines[_FOLDED_PROMPT - 1 :] = [paint.row(width, (f"  … {EXPAND_HINT}", "muted"))]
        return paint.fill(lines, width, "surface")


class Speech(Entry):
    """A model's reply, and the reasoning before it."""

    margin = 2

    def __init__(self, text: str = "", reasoning: str = "") -> None:
        self.text, self.reasoning = text, reasoning
        self.streaming = False
        self._document: Document | None = None

    def settle(self, text: str, reasoning: str) -> None:
        if not text.startswith(self.text):
            self._document = None
        self.text, self.reasoning, self.streaming = text, reasoning, False
        self.changed()

    def left_screen(self) -> None:
        self._document = None
        super().left_screen()

    def draw(self, paint: Painter, width: int, expanded: bool) -> Lines:
        from safe_agent.ui.draw.markdown import Document

        document = self._document
        if document is None or (document.paint, document.width) != (paint, width):
            document = self._document = Document(paint, width)
        thought, words = self._thought(paint, width, expanded), document.lines(self.text, self.streaming)
        return [*thought, BLANK, *words] if thought and words else thought + words

    def _thought(self, paint: Painter, width: int, expanded: bool) -> Lines:
        reasoning = self.reasoning.strip()
        if not reasoning:
            return []
        if expanded:
            return paint.wrap(width, (shorten(reasoning, _LONGEST_TEXT), "thought"))
        if self.streaming and not self.text:
            return paint.wrap(width, (" ".join(reasoning.rsplit("\n", 3)[-3:])[-2000:], "thought"))[-3:]
        return [paint.row(width, (f"Thought: {' '.join(reasoning[:500].split())}", "thought"))]
