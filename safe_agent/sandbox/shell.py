"""The four ways to run a command line: staged, direct, on the host, and in the background."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from safe_agent.core.effects import Effect
from safe_agent.core.messages import Record
from safe_agent.core.project import Project
from safe_agent.sandbox.backend import Backend, View
from safe_agent.sandbox.environment import clean_environment
from safe_agent.sandbox.execution import Execution
from safe_agent.sandbox.hints import hints
from safe_agent.sandbox.jobs import BackgroundJob
from safe_agent.sandbox.output import Output
from safe_agent.sandbox.renames import COPY_FAILED, after_copying, folders_to_copy
from safe_agent.sandbox.sandbox import Sandbox
from safe_agent.sandbox.uncontained import Uncontained
from safe_agent.sandbox.views import live_view, secret_identities, working_folder
from safe_agent.workspace.changes import ChangeSet
from safe_agent.workspace.paths import printable
from safe_agent.workspace.workspace import Workspace

_MOST_REPEATS = 2
_KILLED = 137  # the exit code after SIGKILL, as when memory runs out


class Order(Record):
    """A command line that the gates have let through."""

    command: str
    seconds: float
    read_only: bool  # as the parser proved
    reads: Sequence[Path]  # real paths outside the project
    writes: Sequence[Path]
    request: Callable[[Effect], Awaitable[str]]
    progress: Callable[[str], None]
    copied: Sequence[Path] = ()  # folders to replace by private copies first


class Result(Record):
    text: str
    failed: bool
    changes: ChangeSet | None = None


class Shell:
    def __init__(self, project: Project, workspace: Workspace, sandbox: Sandbox) -> None:
        self._project, self._workspace, self._sandbox = project, workspace, sandbox

    async def staged(self, order: Order) -> Result:
        """On a private view of the project. Nothing lands here: the result holds the change set."""
        backend, workspace, ports = await self._sandbox.backend(), self._workspace, self._sandbox.ports
        outside, reached = [*order.reads, *order.writes], ports.service_connections
        repeats = 0 if order.read_only else _MOST_REPEATS
        while True:
            stage = await asyncio.to_thread(workspace.stage, outside) if outside else workspace.stage()
            try:
                run = await self._finish(order, backend, View(working_folder(workspace), stage.views))
            except BaseException:
                stage.drop()
                raise
            output, failed = run.output.text(), run.ended.result() != 0
            if (
                run.killed
                or run.ended.result() in (None, _KILLED)
                or (order.copied and output.endswith(COPY_FAILED))
            ):
                await asyncio.to_thread(stage.drop)  # it may be half written, or hold git's lock
                return self._result(run, order, notes=["What it changed was discarded."])
            offline = not run.egress.used and reached == ports.service_connections
            folders = offline and repeats and folders_to_copy(output, failed, order.copied, workspace.paths)
            if not folders:
                changes = stage.collect() if stage.untouched() else await asyncio.to_thread(stage.collect)
                return self._result(run, order, changes)
            await asyncio.to_thread(stage.drop)
            order.progress("Running it again on a private copy, where folders can be renamed.\n")
            order, repeats = replace(order, copied=folders), repeats - 1

    async def direct(self, order: Order, host_environment: Mapping[str, str] | None = None) -> Result:
        """On the real project, behind a checkpoint. With `host_environment` it is not contained either."""
        backend, workspace = await self._sandbox.backend(), self._workspace
        if host_environment is not None:
            backend = Uncontained(workspace.paths.temp)
        view, notes = View(workspace.paths.cwd), []
        if backend.contains:
            writable = () if order.read_only else (*workspace.paths.project_folders, *order.writes)
            view = await asyncio.to_thread(live_view, workspace, order.reads, writable)
        if backend.own_network:  # it mounts, and only what exists can be mounted
            missing = (path for path in order.writes if not path.exists())
            notes = [f"{path} could not be written: create it with `write` first." for path in missing]
        if order.read_only and backend.contains:  # the walls make sure of it, and not only the parser
            return self._result(await self._finish(order, backend, view, host_environment), order)
        point = await asyncio.to_thread(workspace.checkpoint, order.writes, backend.contains)
        collecting = None
        try:
            run = await self._finish(order, backend, view, host_environment)
            changes = await asyncio.shield(
                collecting := asyncio.create_task(asyncio.to_thread(point.collect))
            )
        except asyncio.CancelledError:  # it has happened, so undo must know of it
            workspace.land(await (collecting or asyncio.to_thread(point.collect)))
            raise
        if changes and order.read_only and self._project.state.mode == "read-only":
            # A review would take back what is far more likely the user's own save than this line's doing.
            notes.append(f"Changed while it ran: {workspace.paths.names([c.path for c in changes.changes])}")
            await asyncio.to_thread(workspace.land, changes)
            return self._result(run, order, notes=notes)
        return self._result(run, order, changes, notes)

    async def background(self, order: Order, writes_live: bool) -> BackgroundJob:
        backend, workspace, jobs = await self._sandbox.backend(), self._workspace, self._sandbox.jobs
        jobs.make_room()

        if not backend.contains:
            return jobs.add(
                order.command, self._start(order, backend, View(workspace.paths.cwd)), writes_live
            )
        frozen = writes_live or self._project.state.mode == "read-only"
        unasked = [] if frozen else await asyncio.to_thread(workspace.regenerable_folders)
        writable = (*workspace.paths.project_folders, *order.writes) if writes_live else unasked
        masked, protected = secret_identities(workspace), set(workspace.protected_paths())
        view = await asyncio.to_thread(live_view, workspace, order.reads, writable)
        job = jobs.add(order.command, self._start(order, backend, view), writes_live)

        def objection() -> str:
            if unasked and (planted := workspace.set_aside(unasked, protected)):
                return f"the protected {workspace.paths.names(planted)} appeared, and was renamed"
            new = [path for path, _ in secret_identities(workspace) - masked]
            return f"it could have read the new {workspace.paths.names(new)}. Start it again" if new else ""

        jobs.guard(job, objection)
        return job

    def _start(
        self, order: Order, backend: Backend, view: View, host: Mapping[str, str] | None = None
    ) -> Execution:
        settings, temp = self._project.settings.sandbox, self._workspace.paths.temp
        private_tmp = sys.platform == "linux" and settings.mode != "off"
        # A host command's output may hold credentials, so no copy is left where commands could read it.
        output = Output() if host else Output(temp, "/tmp" if private_tmp else str(temp))
        env = host or clean_environment(settings.env, own_proxy=not backend.contains)
        argv = after_copying(order.copied, (self._sandbox.bash, "--norc", "-c", order.command, "bash"))
        return Execution(backend, argv, env, view, output, order.request, settings.private_addresses)

    async def _finish(
        self, order: Order, backend: Backend, view: View, host: Mapping[str, str] | None = None
    ) -> Execution:
        run = self._start(order, backend, view, host)
        run.progress = order.progress
        try:
            await run.wait(order.seconds)
        finally:
            await run.stop()
        return run

    def _result(
        self,
        run: Execution,
        order: Order,
        changes: ChangeSet | None = None,
        notes: Sequence[str] = (),
    ) -> Result:
        code, text = run.ended.result(), run.output.text()
        lines = [*run.egress.failures, *notes, *(changes.notes if changes is not None else ())]
        if lost := ", ".join(map(printable, run.process.lost[:5])):
            lines.append(f"Not kept: {lost}. An outside path is written only if the command line names it.")
        if run.killed:
            lines.insert(
                0, f"Stopped after {order.seconds:g} s. Give a longer timeout, or use background=true."
            )
        elif code is None:
            lines.insert(0, "The sandbox could not be set up, or was killed.")
        elif code:
            found = hints(text, self._workspace.paths) if run.contained else []
            lines = [f"Exit code {code}", *lines, *(f"Sandbox: {hint}." for hint in found)]
        text = "\n".join([text, *(f"[{line}]" for line in lines)]).strip("\n")
        return Result(text or "(no output)", code != 0, changes)
