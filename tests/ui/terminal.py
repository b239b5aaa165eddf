"""Drives the real app, on a real runtime, the way that a user at a terminal would."""

import asyncio
from contextlib import asynccontextmanager
from pathlib import Path

from textual import events

from safe_agent.agent.options import Options
from safe_agent.agent.runtime import Runtime
from safe_agent.core.project import Project
from safe_agent.core.settings import Settings
from safe_agent.core.state import State
from safe_agent.core.storage import Home
from safe_agent.ui.app import AgentApp
from safe_agent.ui.editor.bursts import GAP_SECONDS
from tests.support import ScriptedModel


class Terminal:
    def __init__(self, app, pilot, model):
        self.app, self.pilot, self.model = app, pilot, model
        self._last_press = 0

    @property
    def runtime(self):
        return self.app.session.runtime

    @property
    def draft(self):
        return self.app.editor.draft

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def text(self):
        return "\n".join(strip.text.rstrip() for strip in self.strips)

    def styled(self, test):
        """The text on screen whose style passes `test`."""
        return "".join(
            part.text for strip in self.strips for part in strip if part.style and test(part.style)
        )

    async def press(self, *keys):
        """Typed at a person's pace, but reaching a busy app all at once."""
        presses = [events.Key(key, key if len(key) == 1 else None) for key in keys]
        for press in presses:
            press.time = self._last_press = max(press.time, self._last_press + 2 * GAP_SECONDS)
        await self._post(presses)

    async def type(self, text):
        await self.press(*text)

    async def send(self, line):
        await self.press(*line, "enter")

    async def paste(self, text):
        await self._post([events.Paste(text)])

    async def until(self, condition):
        for _ in range(1000):
            if condition():
                return
            assert not self.app.farewell
            await asyncio.sleep(0.02)
        raise AssertionError(f"It never happened. The screen:\n{self.text}")

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.text for text in texts))

    async def loses(self, text):
        await self.until(lambda: text not in self.text)

    async def idle(self):
        await self.until(lambda: self.app.session.ready.is_set() and self.app.session.busy_since is None)
        await self.still()

    async def asked(self):
        """Wait until a dialog is open and takes answers."""
        dialogs = self.app.scene.dialogs
        await self.until(lambda: dialogs.front and dialogs.front.settled)
        await self.still()

    async def still(self):
        """Wait until what has happened is on screen."""
        for _ in range(2):
            self.app._draw()
            await self.pilot.pause(0.03)

    async def _post(self, messages):
        for message in messages:
            self.app.post_message(message)
        handled = asyncio.Event()
        if self.app.call_later(handled.set):
            await asyncio.wait_for(handled.wait(), 30)


def new_project(mode="ask", settings=None):
    return Project(Path.cwd(), Home(), settings or Settings(), State(mode, interactive=True))


@asynccontextmanager
async def open_tui(replies=(), *, mode="ask", settings=None, size=(80, 24), wait=True, hold=None, **options):
    """`replies` as for `ScriptedModel`, or a model, or None for the real client. `hold` delays the build."""
    project = new_project(mode, settings)
    model = ScriptedModel(replies) if isinstance(replies, list | tuple) else replies

    def build(frontend):
        if hold:
            hold.wait(30)
        return Runtime(project, frontend, Options(**options), model)

    app = AgentApp(project, build)
    try:
        async with app.run_test(size=size) as pilot:
            terminal = Terminal(app, pilot, model)
            if wait:
                await terminal.idle()
            yield terminal
    finally:
        await app.session.close()
