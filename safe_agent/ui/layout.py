"""The one screen: transcript, panel, editor and status, and what the panel holds at any moment."""

import time
from collections.abc import Callable

from textual import events
from textual.app import ComposeResult
from textual.containers import HorizontalGroup
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget

from safe_agent.ui.dialogs.question import QuestionDialog
from safe_agent.ui.draw.painter import BLANK, Lines, Painter
from safe_agent.ui.draw.status import progress_text, queued_lines, status_lines, task_lines
from safe_agent.ui.editor.completion import Completions
from safe_agent.ui.editor.widget import Editor
from safe_agent.ui.scene import Scene
from safe_agent.ui.session import Session
from safe_agent.ui.transcript.view import TranscriptView

CSS = """
Screen { background: $background; color: $foreground; overflow: hidden; }
TranscriptView { height: 1fr; }
Block { height: 1; }
#prompt { width: 2; }
Editor { height: auto; max-height: 30vh; padding: 0 1 0 0; background: $background; scrollbar-size: 0 0; }
Editor > .text-area--placeholder { color: $muted; text-style: $muted-style; }
Editor > .text-area--cursor, Editor > .text-area--selection {
    color: $foreground !important; background: $background !important; text-style: reverse !important;
}
"""

_COMPLETION_ROWS = 8
_DIALOG_SHARE = 0.8  # of a tall screen
_SMALL_SCREEN = 24  # rows, all but one of which a dialog may take


class Block(Widget):
    """Shows the lines that it is given."""

    ALLOW_SELECT = False

    def __init__(self, id: str, wheel: Callable[[int], None] = lambda lines: None) -> None:
        super().__init__(id=id)
        self._lines: Lines = [BLANK]
        self._wheel = wheel

    def show(self, lines: Lines) -> None:
        if lines != self._lines:
            self.styles.height = len(lines)
            self._lines = lines
            self.refresh()

    def render_line(self, y: int) -> Strip:
        line = self._lines[y] if y < len(self._lines) else BLANK
        return line.adjust_cell_length(self.size.width).apply_style(self.rich_style)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(-3)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(3)


class MainScreen(Screen[None]):
    AUTO_FOCUS = "Editor"

    def __init__(self, scene: Scene, session: Session, editor: Editor, redraw: Callable[[], None]) -> None:
        super().__init__()
        self._scene, self._session, self._editor, self._redraw = scene, session, editor, redraw
        self._transcript = TranscriptView(scene.viewport, redraw)
        self._panel, self._prompt, self._status = (
            Block("panel", self._wheel),
            Block("prompt"),
            Block("status"),
        )
        self._input = HorizontalGroup(self._prompt, editor)

    def compose(self) -> ComposeResult:
        yield from (self._transcript, self._panel, self._input, self._status)

    def update(self, completions: Completions | None) -> None:
        scene, editor, paint = self._scene, self._editor, self._scene.viewport.paint
        width, height = self.app.size
        dialog = scene.dialogs.front
        drafting = dialog is None or (isinstance(dialog, QuestionDialog) and dialog.drafting)
        status = [paint.rule(width), *status_lines(paint, width, scene.project.state, self._session.jobs)]
        editor.placeholder = "Type to steer the agent" if scene.feed.in_turn else "Ask for anything"
        self._transcript.update()
        if dialog:
            room = max(min(height, _SMALL_SCREEN) - 1, int(height * _DIALOG_SHARE)) - len(status)
            room -= max(editor.size.height, 1) + 1 if drafting else 0
            panel = dialog.draw(paint, width, room)
            panel = [BLANK] * (len(panel) < room) + panel + [paint.rule(width)] * drafting
        else:
            panel = self._panel_lines(paint, width, height, completions)
        self._panel.show(panel)
        self._prompt.show([paint.row(2, ("›", "caution" if editor.text.startswith("!") else "heading"))])
        self._status.show(status)
        if self._input.display != drafting:
            self._input.display = drafting
        if drafting and self.focused is not editor:
            self.set_focus(editor)

    def _panel_lines(self, paint: Painter, width: int, height: int, completions: Completions | None) -> Lines:
        scene, since = self._scene, self._session.busy_since
        note = "↓ more below · pgdn" if scene.viewport.top else ""
        if completions:
            rows = min(_COMPLETION_ROWS, height // 3)
            top = paint.rule(width, right=completions.menu.position(rows))
            return [top, *completions.menu.draw(paint, width, rows), paint.rule(width)]
        if since is not None:
            title = [progress_text(paint, scene.activity or scene.feed.doing, time.monotonic() - since)]
        else:
            title = [paint.text((f"{scene.activity}…", "accent"))] if scene.activity else []
        tasks = task_lines(
            paint, width, scene.project.state.saved.get("todos", ()), height // 6 if since else 0
        )
        queued = queued_lines(paint, width, self._session.queued)
        hint = paint.wrap(width, (scene.hint, "thought"), first="  ")  # also the gap below the transcript
        return [*hint, *tasks, *queued, paint.rule(width, *title, right=note)]

    def _wheel(self, lines: int) -> None:
        (self._scene.dialogs.front or self._scene.viewport).scroll(lines)
        self._redraw()
