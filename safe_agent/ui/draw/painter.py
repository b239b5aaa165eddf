"""Styled lines in a theme's colours. Every character on screen passes `Painter.text`, and none is markup."""

from collections.abc import Callable, Hashable

from rich.console import Console
from rich.style import Style
from rich.text import Text
from rich.theme import Theme
from textual.cache import LRUCache
from textual.strip import Strip

from safe_agent.core.text import visible
from safe_agent.core.themes import Colours

Part = str | tuple[str, str] | Text  # plain, with a style's name, or made by `Painter.text` before
Lines = list[Strip]

BLANK = Strip([], 0)

_NARROWEST = 4
_LONGEST_ROW = 2000  # characters; more than any screen shows


class Painter:
    """Holds nothing but the theme and a bounded cache, so a change of theme is a new painter."""

    def __init__(self, colours: Colours) -> None:
        self.colours = colours
        styles = {role: Style(color=colour) for role, colour in colours.items()}
        styles |= {role: Style(bgcolor=colours[role]) for role in ("surface", "added", "removed")}
        for role in ("muted", "border"):
            if colours[role] == colours["foreground"] == "default":
                styles[role] = Style(dim=True)
        # Each of these also shows without colour.
        styles["heading"] = styles["accent"] + Style(bold=True)
        styles["chosen"] = styles["accent"] + Style(bold=True, reverse=True)
        styles["risky"] = styles["error"] + Style(bold=True, underline=True)
        styles["alarm"] = styles["error"] + Style(bold=True)
        styles["caution"] = styles["warning"] + Style(bold=True)
        styles["thought"] = styles["muted"] + Style(italic=True)
        self.console = Console(theme=Theme(styles, inherit=False), color_system="truecolor")
        self._cache: LRUCache[Hashable, Lines] = LRUCache(64)

    def text(self, *parts: Part) -> Text:
        text = Text()
        for part in parts:
            if isinstance(part, Text):
                text.append_text(part)
            elif isinstance(part, str):
                text.append(visible(part))
            else:
                text.append(visible(part[0]), part[1])
        return text

    def row(self, width: int, *parts: Part, right: Part = "") -> Strip:
        """One line, cut with an ellipsis to leave room for `right`."""
        text, end = self.text(*parts), self.text(right)
        if len(text) > _LONGEST_ROW:
            text.right_crop(len(text) - _LONGEST_ROW)
        text.plain = text.plain.replace("\n", " ").replace("\t", " ")
        room = width - end.cell_len - 1 if end else width
        text.truncate(max(room, 1), overflow="ellipsis", pad=bool(end))
        return self._strip(self.text(text, " ", end) if end else text)

    def wrap(self, width: int, *parts: Part, first: Part = "", rest: Part | None = None) -> Lines:
        """All of the text, over as many lines as it takes, after a prefix for the first and for the rest."""
        head = self._strip(self.text(first))
        tail = self._strip(self.text(" " * head.cell_length if rest is None else rest))
        room = max(width - head.cell_length, _NARROWEST)
        wrapped = self.text(*parts).wrap(self.console, room, overflow="fold", tab_size=4)
        return [Strip.join([tail if i else head, self._strip(line)]) for i, line in enumerate(wrapped)]

    def indent(self, lines: Lines, first: Part, rest: Part | None = None) -> Lines:
        head = self._strip(self.text(first))
        tail = self._strip(self.text(" " * head.cell_length if rest is None else rest))
        return [Strip.join([tail if i else head, line]) for i, line in enumerate(lines)]

    def fill(self, lines: Lines, width: int, style: str) -> Lines:
        """On a background that reaches the right edge."""
        background = self.console.get_style(style)
        return [line.extend_cell_length(width).apply_style(background) for line in lines]

    def rule(self, width: int, *title: Part, right: str = "", style: str = "border") -> Strip:
        start = self.text(("─ ", style), *title, " ") if title else Text()
        end = self.text((f" {right} ", "caution"), ("─", style)) if right else Text()
        start.truncate(max(width - end.cell_len - 1, 1), overflow="ellipsis")
        return self.row(width, start, ("─" * (width - start.cell_len - end.cell_len), style), end)

    def cached(self, key: Hashable, draw: Callable[[], Lines]) -> Lines:
        lines = self._cache.get(key)
        if lines is None:
            lines = self._cache[key] = draw()
        return lines

    def _strip(self, text: Text) -> Strip:
        return Strip(text.render(self.console, end=""))
