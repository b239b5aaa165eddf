"""The session's sandbox: what contains commands, and whether that was proved to work."""

import asyncio
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from safe_agent.core.errors import UserError
from safe_agent.core.programs import find_program
from safe_agent.core.project import Project
from safe_agent.sandbox.backend import Backend, Launch, SetupFailed
from safe_agent.sandbox.environment import clean_environment
from safe_agent.sandbox.jobs import Jobs
from safe_agent.sandbox.ports import Forward, Ports
from safe_agent.sandbox.views import live_view
from safe_agent.workspace.workspace import Workspace

_SCRIPTED_DELAY = 0.25  # seconds; lets the first model request go first. A command does not wait for it.


class Sandbox:
    def __init__(self, project: Project, workspace: Workspace) -> None:
        self._project, self._workspace = project, workspace
        self._settings = settings = project.settings.sandbox
        self.problem = ""  # why there is no containment, and the fix
        self.stages = settings.mode != "off" and sys.platform == "linux"  # until the probe knows better
        self.why_direct = "" if self.stages else "there are no overlay mounts"
        self.bash = find_program("bash", project.root) or "/bin/bash"
        self.jobs, self.ports = Jobs(), Ports()
        if settings.mode == "off":  # the gates must know from the first call
            project.state.containment = "off"
        self._backend: Backend | None = None
        self._closed = False
        self._starting: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None

    def start(self) -> None:
        """Begin the probe in the background. It sets `state.containment`. After a failure, it tries again."""
        if self._starting and self._starting.done() and not self._backend:
            self._starting, self.problem = None, ""
        delay = 0 if self._project.state.interactive else _SCRIPTED_DELAY
        self._timer = asyncio.get_running_loop().call_later(delay, self._begin)

    def retry(self) -> None:
        """After a failed probe, whose cause may have passed. `problem` stays until one succeeds."""
        if self.problem and self._starting and self._starting.done() and not self._closed:
            self._starting = asyncio.create_task(self._start())

    async def ready(self) -> None:
        """Wait for the probe. Afterwards `problem` says whether it failed."""
        await asyncio.shield(self._begin())

    async def backend(self) -> Backend:
        """Raises `UserError` with the fix if there is no containment."""
        await self.ready()
        if self._backend is None:
            raise UserError(f"Commands cannot run. {self.problem}")
        await self._workspace.ready()
        return self._backend

    async def contain(
        self,
        argv: Sequence[str],
        env: Mapping[str, str] | None = None,
        *,
        network: bool = False,
        readable: Sequence[Path] = (),
    ) -> Launch:
        """How to start a helper, such as an MCP server, with the live project read-only and secrets hidden.

        `network` gives it the machine's own network. Raises `UserError` if there is no containment.
        """
        backend = await self.backend()
        located = (self._workspace.paths.locate(path) for path in readable)
        outside = [place.path for place in located if place.zone == "outside" and not place.secret]
        view = await asyncio.to_thread(live_view, self._workspace, outside)
        base = clean_environment(self._settings.env, own_proxy=network or not backend.contains)
        return backend.launch(argv, base | dict(env or {}), view, network)

    async def close(self) -> None:
        """End every command and job."""
        self._closed = True
        if self._timer:
            self._timer.cancel()
        if self._starting:
            await asyncio.wait([self._starting])
        await self.jobs.close()
        self.ports.close()
        if backend := self._backend:
            self._backend, self.problem = None, "The session has ended."
            await backend.close()

    def _begin(self) -> asyncio.Task[None]:
        """Once, and again if the back end has died."""
        if self._starting is None or (self._starting.done() and self._backend and not self._backend.alive):
            self._starting = asyncio.create_task(self._start())
        return self._starting

    async def _start(self) -> None:
        forwards = list(self.ports.forwards.values()) or [
            *(Forward(name, port, "publish") for name, port in self._settings.publish.items()),
            *(Forward(name, port, "service") for name, port in self._settings.services.items()),
        ]
        try:
            backend = self._backend or await asyncio.to_thread(self._choose)
            self._backend = None
            await self._prove(backend)
            self._backend, self.problem = backend, ""
            for forward in forwards:
                self.ports.open(backend, forward)
        except Exception as error:  # whatever went wrong, the answer is no commands
            self.problem = (
                str(error) if isinstance(error, UserError) else f"The sandbox failed to start: {error}"
            )
        self._project.state.containment = self._backend.name if self._backend else "none"
        self._project.state.changed()

    def _choose(self) -> Backend:
        from safe_agent.sandbox.surroundings import Surroundings

        temp = self._workspace.paths.temp
        if self._settings.mode == "off":
            from safe_agent.sandbox.uncontained import Uncontained

            return Uncontained(temp)
        if sys.platform == "darwin":
            from safe_agent.sandbox.seatbelt import Seatbelt

            return Seatbelt(Surroundings(self._project, temp), lambda: self.ports.forwards)
        from safe_agent.sandbox.bubblewrap import Bubblewrap
        from safe_agent.sandbox.diagnosis import MISSING

        if not (program := find_program("bwrap", self._project.root)):
            raise UserError(MISSING)
        surroundings = Surroundings(self._project, temp)
        return Bubblewrap(program, surroundings, self._workspace.scratch)

    async def _prove(self, backend: Backend) -> None:
        from safe_agent.sandbox.probe import probe

        paths, fresh = self._workspace.paths, self._workspace.scratch.fresh
        try:
            await backend.start()
            try:
                if self.stages:
                    project = fresh("empty") if paths.too_wide else paths.root
                    try:
                        await probe(backend, self.bash, fresh("probe"), project)
                    except SetupFailed:  # one mishap must not cost the whole session its staging
                        await probe(backend, self.bash, fresh("probe"), project)
                elif backend.contains:
                    await probe(backend, self.bash, fresh("probe"), None)
            except SetupFailed as error:  # perhaps only the overlay is at fault
                await probe(backend, self.bash, fresh("probe"), None)
                self.stages, self.why_direct = False, str(error)
        except (UserError, OSError) as error:
            from safe_agent.sandbox.diagnosis import diagnose

            await backend.close()
            raise UserError(diagnose(str(error), find_program("bwrap", paths.root) or "bwrap")) from error
