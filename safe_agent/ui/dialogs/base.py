"""What a dialog is, and the stack of those that are open."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from textual.events import Key

from safe_agent.ui.draw.painter import Lines, Painter

T = TypeVar("T")


class Dialog(ABC, Generic[T]):
    def __init__(self) -> None:
        self.outcome: asyncio.Future[T] = asyncio.get_running_loop().create_future()

    @abstractmethod
    def draw(self, paint: Painter, width: int, height: int) -> Lines:
        """At most `height` lines."""

    @abstractmethod
    def press(self, key: Key) -> bool:
        """Whether the key was used. If not, it goes to the draft."""

    @abstractmethod
    def paste(self, text: str) -> bool: ...

    @abstractmethod
    def dismiss(self) -> None:
        """End with the outcome that does nothing."""

    @property
    def settled(self) -> bool:
        """False while its looks will change without a key."""
        return True

    def scroll(self, lines: int) -> None:
        self.press(Key("down" if lines > 0 else "up", None))

    def give_back(self) -> str:
        """What it took for a choice, which has turned out to be the start of the draft."""
        return ""

    def draft_emptied(self) -> None:
        return

    def uncovered(self) -> None:
        """Another dialog was in front of this one until now."""
        return

    def finish(self, outcome: T) -> None:
        if not self.outcome.done():
            self.outcome.set_result(outcome)


class Dialogs:
    def __init__(self, redraw: Callable[[], None]) -> None:
        self._open: list[Dialog[Any]] = []
        self._redraw = redraw

    @property
    def front(self) -> Dialog[Any] | None:
        return next((dialog for dialog in reversed(self._open) if not dialog.outcome.done()), None)

    async def show(self, dialog: Dialog[T]) -> T:
        """Cancelling this withdraws the dialog."""
        self._open.append(dialog)
        self._redraw()
        try:
            return await dialog.outcome
        finally:
            self._open.remove(dialog)
            if self.front:
                self.front.uncovered()
            self._redraw()
