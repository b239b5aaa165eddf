"""The runtime's life under the TUI: starting it, sending it the user's lines, interrupting and closing it."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from safe_agent.core.errors import UserError
from safe_agent.core.events import Notice
from safe_agent.core.messages import ToolCall
from safe_agent.core.protocols import Frontend
from safe_agent.core.text import visible
from safe_agent.ui.draw.code import lexer_for
from safe_agent.ui.editor.completion import Completer
from safe_agent.ui.editor.history import History
from safe_agent.ui.replies import present
from safe_agent.ui.scene import Scene, Terminal

if TYPE_CHECKING:
    from safe_agent.agent.runtime import Runtime

Build = Callable[[Frontend], "Runtime"]


class Session:
    def __init__(self, scene: Scene, terminal: Terminal, build: Build) -> None:
        self._scene, self._terminal, self._build = scene, terminal, build
        self.runtime: Runtime | None = None
        self._building: asyncio.Task[Runtime] | None = None
        self.completer: Completer | None = None
        self.history = History(scene.project.folder)
        self.ready = asyncio.Event()
        self._early: list[str] = []  # sent before the runtime was ready
        self._work: dict[asyncio.Task[None], float] = {}  # what Escape interrupts, and when it began
        self._chores: set[asyncio.Task[None]] = set()

    @property
    def queued(self) -> list[str]:
        return self._early + (self.runtime.conversation.queued if self.runtime else [])

    @property
    def jobs(self) -> int:
        return sum(job.running for job in self.runtime.sandbox.jobs.all.values()) if self.runtime else 0

    @property
    def busy_since(self) -> float | None:
        return min(self._work.values(), default=None)

    def start(self, first_line: str) -> None:
        self._early[:0] = [first_line] if first_line else []
        self.chore(self._start())

    def send(self, line: str) -> None:
        self.history.add(line)
        if line.lower() in ("/quit", "/exit"):
            self._terminal.leave()
        elif self.runtime and self.ready.is_set():
            self._begin(self.runtime, line)
        else:
            self._early.append(line)

    def interrupt(self) -> bool:
        """False if there was nothing to interrupt."""
        anything = bool(self._work or self.queued)
        self.unqueue()
        for task in self._work:
            if not task.cancelling():  # a second Escape must not cut short the cleaning up
                task.cancel()
        return anything

    def unqueue(self) -> None:
        texts, self._early = self._early, []
        self._terminal.restore(texts + (self.runtime.conversation.take_queued() if self.runtime else []))

    def chore(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run something in the background, until it ends or the app does."""
        task = asyncio.create_task(work)
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)
        task.add_done_callback(self._report)
        return task

    async def close(self) -> None:
        tasks = list(self._chores)
        for task in tasks:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if self._building:
            await asyncio.wait([self._building])  # a thread cannot be cancelled
            if not self._building.exception():
                await self._building.result().close()

    async def _start(self) -> None:
        try:
            runtime = await self._start_runtime()
        except Exception as error:
            self._terminal.leave(1, _explain(error))
            return
        from safe_agent.ui.welcome import prepare

        await asyncio.wait([self.chore(prepare(runtime, self._scene, self._terminal))])
        while self._early:  # each waits for the one before, unless that has become a turn to steer
            task = self._begin(runtime, self._early.pop(0))
            while self._early and not (task.done() or runtime.turns.busy):
                await asyncio.wait([task], timeout=0.02)
        self.ready.set()
        await asyncio.to_thread(_warm_up)

    async def _start_runtime(self) -> Runtime:
        def build() -> Runtime:
            runtime = self._build(self._scene)
            import_module("safe_agent.commands.registry").commands(runtime)
            return runtime

        self._building = asyncio.create_task(asyncio.to_thread(build))
        runtime = self.runtime = await asyncio.shield(self._building)
        self._scene.messages = lambda: list(runtime.conversation.transcript)
        self._scene.title = partial(_title, runtime)
        await runtime.start()
        self.completer = Completer(runtime)
        try:
            self.history.load()
        except (UserError, OSError) as error:
            self._scene.emit(Notice(str(error), "warning"))
        self._terminal.redraw()
        return runtime

    def _begin(self, runtime: Runtime, line: str) -> asyncio.Task[None]:
        with suppress(UserError, OSError):  # told at the start; the prompt matters more than its history
            self.history.save(runtime.redactor.redact(line))
        self._scene.viewport.top = None
        task = self.chore(self._run(runtime, line))
        self._work[task] = time.monotonic()
        task.add_done_callback(partial(self._ended, runtime))
        return task

    def _ended(self, runtime: Runtime, task: asyncio.Task[None]) -> None:
        del self._work[task]
        if not runtime.turns.busy and runtime.conversation.queued:  # the turn failed before it got to them
            self._terminal.restore(runtime.conversation.take_queued())
        self._terminal.redraw()

    async def _run(self, runtime: Runtime, line: str) -> None:
        from safe_agent.commands.registry import submit
        from safe_agent.ui.welcome import choose_model, lacks_model

        while line:
            if line.lower() == "/copy":
                await self._copy()
            elif line.lower() == "/setup":
                await choose_model(runtime, self._scene)
            elif lacks_model(runtime) and not line.startswith(("/", "!")):
                self._terminal.restore([line])
                self._scene.hint = "There is no model to send this to. /setup chooses one."
            elif reply := await submit(runtime, line):
                self._terminal.restore([reply.draft] if reply.draft else [])
                line = await present(self._scene, runtime.redactor.redact(line), reply)
                continue
            return

    async def _copy(self) -> None:
        if not self._scene.feed.last_reply:
            raise UserError("There is no reply to copy yet.")
        await self._terminal.copy(visible(self._scene.feed.last_reply))

    def _report(self, task: asyncio.Task[None]) -> None:
        """A fault in one command leaves the session usable."""
        if not task.cancelled() and (error := task.exception()):
            text = _explain(error)
            self._scene.emit(Notice(self.runtime.redactor.redact(text) if self.runtime else text, "error"))


def _warm_up() -> None:
    """So that the first reply does not hold up the keyboard."""
    import_module("safe_agent.ui.draw.markdown")
    for language in ("python", "bash"):
        lexer_for(language)


def _explain(error: BaseException) -> str:
    expected = isinstance(error, UserError | OSError)
    return (
        str(error) if expected else f"Something went wrong in safe-agent ({type(error).__name__}: {error})."
    )


def _title(runtime: Runtime, call: ToolCall) -> str:
    """Of a call in a resumed session, whose tool may be gone or whose arguments may be malformed."""
    try:
        tool = runtime.tools()[call.name]
        return runtime.redactor.redact(tool.title(tool.parse(call.arguments)))
    except (KeyError, UserError):
        return runtime.redactor.redact(call.arguments)[:200]
