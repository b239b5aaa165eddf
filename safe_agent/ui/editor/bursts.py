"""Some terminals, and tmux's plain `paste-buffer`, paste by typing. That must not send the first line."""

import asyncio
from collections.abc import Callable

from textual.events import Key

GAP_SECONDS = 0.008  # nobody types this fast
_AS_TEXT = {"enter": "\n", "tab": "\t"}


class Bursts:
    """An Enter that comes hard on the heels of a key is held for a moment, in case more text follows."""

    def __init__(self, write: Callable[[str], None], wake: Callable[[], None]) -> None:
        self._write, self._wake = write, wake
        self._last = 0.0
        self._held: Key | None = None
        self._pasting = False

    def sort(self, key: Key) -> list[Key]:
        """The keys to act on now."""
        in_burst, self._last = key.time - self._last < GAP_SECONDS, key.time
        is_text = key.is_printable or key.key in _AS_TEXT
        self._pasting = in_burst and is_text and (self._pasting or self._held is not None)
        if self._pasting:
            self._write("\n" * len(self.release()) + _AS_TEXT.get(key.key, key.character or ""))
            return []
        if in_burst and key.key == "enter":
            self._held = key
            asyncio.get_running_loop().call_later(2 * GAP_SECONDS, self._wake)
            return []
        return [*self.release(), key]

    def release(self) -> list[Key]:
        held, self._held = self._held, None
        return [held] if held else []
