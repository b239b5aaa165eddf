"""One server's life: starting it, offering its approved tools, and starting it again after it died."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from safe_agent.core.errors import UserError
from safe_agent.core.events import Notice
from safe_agent.core.messages import ToolSpec
from safe_agent.core.programs import trusted_path
from safe_agent.core.project import Project
from safe_agent.core.protocols import Emit
from safe_agent.core.settings.mcp import McpServer
from safe_agent.core.text import count, shorten
from safe_agent.sandbox.backend import Launch
from safe_agent.sandbox.sandbox import Sandbox
from safe_agent.tools.base import Outcome
from safe_agent.tools.mcp.definitions import Definition, expanded
from safe_agent.tools.mcp.pins import Pins
from safe_agent.tools.mcp.tool import Json, McpTool

if TYPE_CHECKING:
    from safe_agent.tools.mcp.session import Session

_START_SECONDS = 60


class Server:
    def __init__(self, definition: Definition, project: Project, sandbox: Sandbox, emit: Emit) -> None:
        self.definition, self.name = definition, definition.name
        self.offered: list[ToolSpec] = []
        self.held: dict[str, str] = {}  # why each of the offered tools waits for approval
        self.tools: dict[str, McpTool] = {}
        self.problem = ""
        self._project, self._sandbox, self._emit = project, sandbox, emit
        self._pins = Pins(project.folder if definition.project_file else project.home.state, self.name)
        self._session: Session | None = None
        self._task: asyncio.Task[None] | None = None
        self._launched, self._started, self._stale = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._stop: Callable[[], object] = lambda: None
        self._waited = False

    @property
    def state(self) -> str:
        return "failed" if self.problem else "connected" if self._session else "starting"

    def start(self) -> None:
        self.problem = ""
        self._started.clear()
        self._task = asyncio.create_task(self._live())
        self._stop = self._task.cancel

    async def stop(self) -> None:
        if self._task:
            self._stop()
            await asyncio.wait([self._task])

    async def settled(self) -> None:
        """Wait once for the start, unless this server has just kept a run waiting in vain."""
        waited, self._waited = self._waited, True
        if waited or self._started.is_set():
            return
        with suppress(UserError, OSError):
            if not self._pins.was_silent():
                await self._launched.wait()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._started.wait(), self.definition.settings.wait)
            if not self._started.is_set():
                self._emit(Notice(f"MCP server {self.name} is still starting. Going on without it."))
                self._pins.set_silent(True)

    def approve(self, tools: Sequence[ToolSpec]) -> None:
        self._pins.approve(tools)
        self._offer(self.offered, self._pins.held_back(self.offered))

    async def _call(self, tool: ToolSpec, arguments: Json, show: Callable[[str], None]) -> Outcome:
        from safe_agent.tools.mcp.session import Disconnected

        if self.problem:
            await self.stop()
            self.start()
        await self._started.wait()
        if not self._session:
            raise UserError(f"MCP server {self.name} is not running. {self.problem}")
        if tool not in self.offered or tool.name in self.held:
            raise UserError(
                "This tool has changed or gone, so it was not called. The user can see why in /mcp."
            )
        try:
            return await self._session.call(tool.name, arguments, self.definition.settings.timeout, show)
        except Disconnected:
            self.problem = self.problem or "It stopped during a call."
            raise

    async def _live(self) -> None:
        errors, settings = bytearray(), self.definition.settings
        try:
            settings = expanded(settings)
            await asyncio.to_thread(import_module, "safe_agent.tools.mcp.session")
            launch = await self._launch(settings) if settings.command else None
            self._launched.set()
            await self._converse(settings, launch, errors)
        except Exception as error:
            self.problem = _explain(error, errors, settings)
            self._emit(Notice(f"MCP server {self.name} is not available. {self.problem}", "warning"))
        finally:
            self._session = None
            self._launched.set()
            self._started.set()

    async def _converse(self, settings: McpServer, launch: Launch | None, errors: bytearray) -> None:
        import anyio

        from safe_agent.tools.mcp.session import connect

        # The SDK shields its clean-up from anyio's cancellation only: asyncio's would leak the process.
        with anyio.CancelScope() as scope, anyio.fail_after(_START_SECONDS) as starting:
            self._stop = scope.cancel
            async with connect(settings, launch, errors, self._stale.set) as session:
                while True:
                    self._stale.clear()
                    offered = await session.tools()
                    self._offer(offered, await asyncio.to_thread(self._pins.held_back, offered))
                    self._pins.set_silent(False)
                    self._session, starting.deadline = session, float("inf")
                    self._started.set()
                    await self._stale.wait()

    def _offer(self, offered: list[ToolSpec], held: dict[str, str]) -> None:
        if held.keys() - self.held.keys():
            text = (
                f"MCP server {self.name}: {count(len(held), 'tool')} held back. See /mcp approve {self.name}."
            )
            self._emit(Notice(text, "warning"))
        self.offered, self.held = offered, held
        tools = (McpTool(self.name, tool, self._call) for tool in offered if tool.name not in held)
        self.tools = {tool.name: tool for tool in tools}

    async def _launch(self, settings: McpServer) -> Launch:
        argv, root = (settings.command, *settings.args), self._project.root
        if not settings.contained:
            return Launch(argv, {"PATH": trusted_path(root)} | settings.env, root / settings.cwd)
        readable = [root / path for path in settings.readable]
        if not self.definition.project_file:
            readable += _program_files(argv)
        return await self._sandbox.contain(argv, settings.env, network=settings.network, readable=readable)


def _program_files(argv: Sequence[str]) -> Iterator[Path]:
    """The files that the user's own command line names, and the virtual environment of its program."""
    yield from (Path(word) for word in argv if os.path.isabs(word) and os.path.isfile(word))
    environment = Path(argv[0]).parent.parent
    if environment.is_absolute() and (environment / "pyvenv.cfg").is_file():
        python = (environment / "bin" / "python").resolve()
        yield from (environment, python.parent, python.parent.parent / "lib")  # bin holds links on the way


def _explain(error: BaseException, errors: bytearray, settings: McpServer) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, UserError):
        return str(error)
    cause = f"no answer in {_START_SECONDS} s" if isinstance(error, TimeoutError) else str(error)
    text = f"{(cause or type(error).__name__).splitlines()[0].rstrip('.')}."
    if lines := errors.decode(errors="replace").strip().splitlines():
        text += f" It wrote: {' | '.join(lines[-3:])}"
    for value in (settings.url.partition("?")[2], *settings.env.values(), *settings.headers.values()):
        text = text.replace(value.split()[-1], "[hidden]") if len(value.strip()) > 7 else text
    if settings.command and settings.contained:
        text = f"{shorten(text, 600)} (It runs contained: the `network` and `readable` settings widen that.)"
    return shorten(text, 800)
