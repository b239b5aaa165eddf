"""The Textual app. It joins the parts of the TUI to a terminal, and owns next to nothing itself."""

import asyncio
import gc
import os
import signal
import sys
import time
import traceback

from rich.text import Text
from textual import events
from textual.app import App

from safe_agent.core.errors import UserError
from safe_agent.core.events import Notice
from safe_agent.core.project import Project
from safe_agent.core.text import visible
from safe_agent.ui.colours import chosen_colours, textual_theme
from safe_agent.ui.draw.painter import Painter
from safe_agent.ui.editor.bursts import Bursts
from safe_agent.ui.editor.widget import Editor
from safe_agent.ui.keys import Keys
from safe_agent.ui.layout import CSS, MainScreen
from safe_agent.ui.scene import Scene
from safe_agent.ui.session import Build, Session

_FRAME_SECONDS = 1 / 30
_SPINNER_SECONDS = 0.1
_JOB_SECONDS = 1
_LONGEST_PAUSE = 0.4


class AgentApp(App[None], inherit_bindings=False):
    CSS = CSS
    ENABLE_COMMAND_PALETTE = False
    TITLE = "safe-agent"

    def __init__(self, project: Project, build: Build, first_line: str = "") -> None:
        super().__init__(ansi_color=True)
        self._project, self._first_line = project, first_line
        self.farewell = ""  # why the app could not start
        self._next_frame: asyncio.TimerHandle | None = None
        self._frame_time = self._frame_cost = 0.0
        colours, problem = chosen_colours(project)
        self.scene = Scene(project, self, Painter(colours))
        if problem:
            self.scene.feed.take(Notice(problem, "warning"))
        self._use_theme()
        self.session = Session(self.scene, self, build)

    def get_default_screen(self) -> MainScreen:
        self.editor = Editor()
        self._keys = Keys(self.scene, self.session, self.editor, self, self._edit_outside)
        self._bursts = Bursts(self._keys.paste, self._release_enter)
        self._main = MainScreen(self.scene, self.session, self.editor, self.redraw)
        return self._main

    def on_mount(self) -> None:
        self._draw()
        self.call_after_refresh(self.session.start, self._first_line)

    def on_resize(self) -> None:
        self.redraw()

    async def on_event(self, event: events.Event) -> None:
        """All input is handled here and in order, so focus never decides what a key means."""
        if isinstance(event, events.Key) and event.key == "ctrl+z":
            self.action_suspend_process()
        elif isinstance(event, events.Key):
            self.app_focus = True
            await self._press([event] if self.scene.dialogs.front else self._bursts.sort(event))
        elif isinstance(event, events.Paste):
            await self._press(self._bursts.release())
            self._keys.paste(event.text)
            self.redraw()
        else:
            await super().on_event(event)

    async def _press(self, keys: list[events.Key]) -> None:
        for key in keys:
            await self._keys.press(key)
        self.redraw()

    def _release_enter(self) -> None:
        self.call_later(lambda: self._press(self._bursts.release()))

    def on_text_selected(self) -> None:
        if text := self.screen.get_selected_text():
            self.session.chore(self.copy(text))

    @property
    def draft(self) -> str:
        return self.editor.text

    def restore(self, texts: list[str]) -> None:
        if texts and self.is_running:
            self.editor.put("\n".join(filter(None, [*texts, self.editor.draft])))

    async def copy(self, text: str) -> None:
        from safe_agent.ui.editor.outside import copy

        await copy(self, self._project, text)
        self.scene.hint = "Copied"
        self.redraw()

    def leave(self, code: int = 0, message: str = "") -> None:
        self.farewell = message
        self.exit(return_code=code)

    def redraw(self) -> None:
        self._draw_in(_FRAME_SECONDS - self._since_frame())

    def _since_frame(self) -> float:
        return time.monotonic() - self._frame_time

    def _draw_in(self, seconds: float) -> None:
        # Slow frames come less often, so that most of the time is always left for keys.
        seconds = max(seconds, min(4 * self._frame_cost, _LONGEST_PAUSE) - self._since_frame())
        loop = asyncio.get_running_loop()
        if self._next_frame is None or loop.time() + seconds < self._next_frame.when():
            if self._next_frame:
                self._next_frame.cancel()
            self._next_frame = loop.call_later(seconds, self.call_later, self._draw)

    def _draw(self) -> None:
        self._next_frame, self._frame_time = None, time.monotonic()
        if self._theme_setting != self._project.settings.ui.theme:
            self.scene.viewport.paint = Painter(chosen_colours(self._project)[0])
            self._use_theme()
        dialog = self.scene.dialogs.front
        if not dialog.settled if dialog else self.session.busy_since is not None:
            self._draw_in(_SPINNER_SECONDS)
        elif self.session.jobs:  # one may end by itself
            self._draw_in(_JOB_SECONDS)
        self._main.update(self._keys.completions)
        self._frame_cost = self._since_frame()

    def _use_theme(self) -> None:
        self._theme_setting = self._project.settings.ui.theme
        name = f"ours-{len(self.available_themes)}"  # a user's file name may not be a valid CSS class
        self.register_theme(textual_theme(name, self.scene.viewport.paint.colours))
        self.theme = name

    async def _edit_outside(self) -> None:
        """The agent goes on working meanwhile, and nothing is painted."""
        from safe_agent.ui.editor.outside import edit

        with self.batch_update(), self.suspend():
            try:
                self.editor.put(await edit(self._project, self.editor.draft))
            except (UserError, OSError) as error:
                self.scene.emit(Notice(str(error), "error"))

    def _fatal_error(self) -> None:
        """Textual's own report prints local variables, and one of them could be a key."""
        self.panic(Text(visible(traceback.format_exc())))


def run_tui(project: Project, build: Build, first_line: str = "") -> int:
    """`build` runs in a thread, once the editor is on screen."""
    return asyncio.run(_run(project, build, first_line))


async def _run(project: Project, build: Build, first_line: str) -> int:
    app = AgentApp(project, build, first_line)
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, _on_signal, app, number)
    app.session.chore(_shorten_collections(app.session))
    try:
        await app.run_async(mouse=project.settings.ui.mouse)
    finally:
        await app.session.close()
    runtime = app.session.runtime
    if app.farewell:
        print(f"safe-agent: {visible(app.farewell)}", file=sys.stderr)
    elif runtime and runtime.model is runtime.client and runtime.conversation.transcript:
        print(f"To go on with this session: safe-agent --resume {runtime.conversation.session.id}")
    return app.return_code or 0


async def _shorten_collections(session: Session) -> None:
    """Rare, large garbage collections suit the start. Afterwards each would hold up a key."""
    await session.ready.wait()
    gc.freeze()
    gc.set_threshold(2000)


def _on_signal(app: AgentApp, number: int) -> None:
    if number == signal.SIGHUP:  # writing to the lost terminal would fail, and leave Textual waiting
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, 1)
        os.dup2(nowhere, 2)
    app.leave(128 + number)
