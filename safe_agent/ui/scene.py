"""Everything that is on screen, as data. This is the front end that the runtime talks to."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from safe_agent.core import events
from safe_agent.core.messages import Message, ToolCall
from safe_agent.core.project import Project
from safe_agent.core.verdicts import Answer, Question
from safe_agent.ui.dialogs.base import Dialogs
from safe_agent.ui.dialogs.question import QuestionDialog
from safe_agent.ui.draw.painter import Painter
from safe_agent.ui.transcript.feed import Feed
from safe_agent.ui.transcript.viewport import Viewport


class Terminal(Protocol):
    """What the rest of the TUI needs from the app."""

    @property
    def draft(self) -> str: ...

    def redraw(self) -> None:
        """Soon, and once however often it is called."""

    def bell(self) -> None: ...

    def restore(self, texts: list[str]) -> None:
        """Put input that was never sent back in front of the draft."""

    async def copy(self, text: str) -> None: ...

    def leave(self, code: int = 0, message: str = "") -> None: ...


class Scene:
    def __init__(self, project: Project, terminal: Terminal, paint: Painter) -> None:
        self.project, self._terminal = project, terminal
        self.feed = Feed(_short_path(project.cwd))
        self.viewport = Viewport(self.feed.entries, paint)
        self.dialogs = Dialogs(terminal.redraw)
        self.activity = ""
        self.hint = ""  # shown until the next key
        self.messages: Callable[[], list[Message]] = list  # these two are set once there is a runtime
        self.title: Callable[[ToolCall], str] = lambda call: ""

    def emit(self, event: events.Event) -> None:
        if isinstance(event, events.Activity):
            self.activity = event.text
        elif isinstance(event, events.ConversationReplaced):
            self.feed.restart(self.messages(), self.title)
            self.viewport.top = None
        else:
            self.feed.take(event)
        self._terminal.redraw()

    async def ask(self, question: Question) -> Answer:
        if self.project.settings.ui.bell:
            self._terminal.bell()
        return await self.dialogs.show(QuestionDialog(question, drafting=bool(self._terminal.draft)))


def _short_path(path: Path) -> str:
    home = Path.home()
    return str("~" / path.relative_to(home)) if path.is_relative_to(home) else str(path)
