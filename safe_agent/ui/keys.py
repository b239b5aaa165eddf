"""Where each key goes: to the dialog in front, the completions, the session or the editor."""

import asyncio
from collections.abc import Awaitable, Callable

from textual.events import Key

from safe_agent.ui.dialogs.menu import Option, Picker
from safe_agent.ui.dialogs.question import QuestionDialog
from safe_agent.ui.editor.completion import Completions
from safe_agent.ui.editor.widget import Editor
from safe_agent.ui.scene import Scene, Terminal
from safe_agent.ui.session import Session

_MODE_KEYS = ("shift+tab", "ctrl+shift+m")
_QUIT_HINT = "ctrl+c again quits"
_COMPLETION_WAIT = 1  # seconds that Tab and Enter wait for completions that are still being looked for


class Keys:
    def __init__(
        self,
        scene: Scene,
        session: Session,
        editor: Editor,
        terminal: Terminal,
        edit_outside: Callable[[], Awaitable[None]],
    ) -> None:
        self._scene, self._session, self._editor, self._terminal = scene, session, editor, terminal
        self._edit_outside = edit_outside
        self.completions: Completions | None = None
        self._completing: asyncio.Task[None] | None = None
        self._cycling = asyncio.Lock()

    def paste(self, text: str) -> None:
        dialog = self._scene.dialogs.front
        if not (dialog and dialog.paste(text)):
            self._editor.paste((dialog.give_back() if dialog else "") + text)
            self._close_completions()

    async def press(self, key: Key) -> None:
        scene, dialog = self._scene, self._scene.dialogs.front
        hint, scene.hint = scene.hint, ""
        if key.key == "escape":
            self._escape()
        elif key.key == "ctrl+c":
            self._control_c(again=hint == _QUIT_HINT)
        elif key.key in _MODE_KEYS:
            self._cycle_mode()
        elif key.key == "ctrl+o":
            self._expand()
        elif key.key in ("shift+pageup", "shift+pagedown"):
            self._page(key.key)
        elif dialog:
            if not dialog.press(key):
                if start := dialog.give_back():
                    self._editor.write(start)
                await self._editor.press(key)
                self._close_completions()
                if not self._editor.text:
                    dialog.draft_emptied()
        elif not (await self._complete(key.key) or await self._act(key.key)):
            before = self._editor.before_cursor
            await self._editor.press(key)
            if self._editor.before_cursor != before:
                self._find_completions()

    async def _act(self, key: str) -> bool:
        editor, viewport = self._editor, self._scene.viewport
        match key:
            case "enter" if editor.before_cursor.endswith("\\"):
                editor.write("\n", replacing=1)
            case "enter":
                self._send()
            case "up" if editor.navigator.is_first_wrapped_line(editor.cursor_location):
                self._recall(1)
            case "down" if editor.navigator.is_last_wrapped_line(editor.cursor_location):
                self._recall(-1)
            case "pageup" | "pagedown":
                self._page(key)
            case "ctrl+home":
                viewport.top = (0, 0)
            case "ctrl+end" | "end" if viewport.top:
                viewport.top = None
            case "ctrl+r":
                self._session.chore(self._search_history())
            case "ctrl+g":
                await self._edit_outside()
            case "ctrl+d" if not editor.text:
                self._terminal.leave()
            case _:
                return False
        return True

    def _send(self) -> None:
        self._close_completions()
        if line := self._editor.take().strip():
            self._session.send(line)

    def _escape(self) -> bool:
        """Close the nearest thing, or else interrupt. False if there was nothing to do."""
        dialog = self._scene.dialogs.front
        if isinstance(dialog, QuestionDialog) and dialog.close_note():
            return True
        if dialog:
            if isinstance(dialog, QuestionDialog) and dialog.question.caller:
                self._session.interrupt()
            dialog.dismiss()
        elif self.completions:
            self._close_completions()
        else:
            return self._session.interrupt()
        return True

    def _control_c(self, again: bool) -> None:
        if again:
            self._terminal.leave()
        elif not self._escape():
            self._editor.put("")
        self._scene.hint = _QUIT_HINT

    def _cycle_mode(self) -> None:
        async def cycle() -> None:
            async with self._cycling:
                await self._session.ready.wait()
                from safe_agent.commands.permissions import cycle_mode

                if self._session.runtime:
                    self._scene.hint = (await cycle_mode(self._session.runtime)).text
                    self._terminal.redraw()

        dialog = self._scene.dialogs.front
        if not (dialog and self._cycling.locked()):
            self._session.chore(cycle())
        elif isinstance(dialog, QuestionDialog) and not dialog.question.caller:
            dialog.dismiss()  # the key goes on past yolo's confirmation

    def _expand(self) -> None:
        viewport = self._scene.viewport
        viewport.expanded = not viewport.expanded
        viewport.top = viewport.top and (viewport.top[0], 0)
        for entry in viewport.entries:
            entry.toggled = False

    def _page(self, key: str) -> None:
        viewport = self._scene.viewport
        page = max(viewport.height - 2, 1)
        viewport.scroll(page if key.endswith("down") else -page)

    def _recall(self, steps_back: int) -> None:
        self._close_completions()
        if steps_back > 0 and self._session.queued and not self._editor.text:
            self._session.unqueue()
        elif (line := self._session.history.step(self._editor.draft, steps_back)) is not None:
            self._editor.put(line)

    async def _search_history(self) -> None:
        options = [
            Option(" ".join(line[:500].split()), line) for line in reversed(self._session.history.lines)
        ]
        if line := await self._scene.dialogs.show(Picker("History", options)):
            self._editor.put(line)

    async def _complete(self, key: str) -> bool:
        if key in ("tab", "enter") and self._completing:
            patience = _COMPLETION_WAIT if self._session.ready.is_set() else 0
            _, late = await asyncio.wait([self._completing], timeout=patience)
            if late:
                self._close_completions()
            if self._scene.dialogs.front:  # a question opened meanwhile
                return True
        if self.completions is None:
            return False
        menu, typed, on_enter = self.completions
        if key == "tab" or (key == "enter" and (on_enter or menu.moved)):
            self._editor.write(menu.selected.value, replacing=len(typed))
            self._close_completions()
            if key == "tab":
                self._find_completions()
            return key == "tab" or typed.startswith("@")  # otherwise Enter goes on to send the line
        return menu.move(key)

    def _find_completions(self) -> None:
        async def find() -> None:
            await self._session.ready.wait()
            completer = self._session.completer
            found = await completer.complete(self._editor.before_cursor) if completer else None
            found = found if found and found.menu.options else None
            if found or self.completions:
                self.completions = found
                self._terminal.redraw()

        if self._completing:
            self._completing.cancel()
        self._completing = self._session.chore(find())

    def _close_completions(self) -> None:
        if self._completing:
            self._completing.cancel()
        self.completions = self._completing = None
