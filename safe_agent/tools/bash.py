"""The shell tool."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from safe_agent.core.effects import Effect, ReadPath, RunCommand, WritePath
from safe_agent.core.errors import UserError
from safe_agent.core.programs import trusted_path
from safe_agent.core.project import Project
from safe_agent.model.providers import KEY_VARIABLES
from safe_agent.sandbox.environment import UNATTENDED
from safe_agent.sandbox.sandbox import Sandbox
from safe_agent.sandbox.shell import Order, Shell
from safe_agent.shell.analysis import analyse
from safe_agent.tools.base import Arguments, Outcome, Running, Tool
from safe_agent.workspace.entries import is_within
from safe_agent.workspace.workspace import Workspace

_DEFAULT_SECONDS, _MOST_SECONDS = 120, 3600
_JOB_SECONDS = 1.5  # how long a new job is watched, to report one that fails at once
_LONGEST_COMMAND = 120_000  # bytes; Linux allows one argument 128 KiB
# Besides the providers that we know, litellm reads any NAME_API_KEY.
_PROVIDER_KEY = r".*_API_KEY|LITELLM_.*|AWS_BEARER_TOKEN_BEDROCK|AZURE_(OPENAI_)?AD_TOKEN"


class BashArguments(Arguments):
    command: str
    timeout: Annotated[float, Meta(description=f"seconds, default {_DEFAULT_SECONDS}")] = 0
    background: Annotated[bool, Meta(description="for servers and watchers; see job")] = False
    host: Annotated[bool, Meta(description="outside the sandbox, for gh, git push, docker; asks")] = False


class Bash(Tool[BashArguments]):
    name = "bash"
    description = (
        "Run bash in a sandbox, in the project. Changes are reviewed, then applied. No stdin; cd, variables "
        "and & processes end with the call; /tmp lasts. Secrets are hidden; other outside paths exist only "
        "if the command names them. New network hosts ask the user."
    )
    arguments = BashArguments

    def __init__(self, project: Project, workspace: Workspace, sandbox: Sandbox) -> None:
        self._project, self._paths, self._sandbox = project, workspace.paths, sandbox
        self._shell = Shell(project, workspace, sandbox)

    def title(self, arguments: BashArguments) -> str:
        return arguments.command

    def plan(self, arguments: BashArguments) -> Sequence[Effect]:
        command, cwd = arguments.command, self._project.cwd
        _validate(arguments)
        if self._sandbox.problem:  # before anybody is asked about it
            self._sandbox.retry()
            raise UserError(f"Commands cannot run. {self._sandbox.problem}")
        analysis = analyse(command, cwd)
        live = arguments.background and self._writes_live(command, analysis.writes)
        run = RunCommand(command, cwd, self._how(arguments), live)
        return (run, *map(ReadPath, analysis.reads), *map(WritePath, analysis.writes))

    async def run(self, arguments: BashArguments, running: Running) -> Outcome:
        await self._sandbox.ready()
        planned, *named = running.plan.effects
        assert isinstance(planned, RunCommand)
        how = self._how(arguments)
        if how != planned.how and await running.request(
            replace(planned, how=how)
        ):  # the probe came in between
            return Outcome("", failed=True)
        order = Order(
            arguments.command,
            arguments.timeout or (_JOB_SECONDS if arguments.background else _DEFAULT_SECONDS),
            analyse(arguments.command, planned.cwd).read_only,
            self._outside([effect.path for effect in named if isinstance(effect, ReadPath)], ("outside",)),
            self._outside(
                [effect.path for effect in named if isinstance(effect, WritePath)], ("outside", "system")
            ),
            running.request,
            running.progress,
        )
        if how == "background":
            return await self._start_job(order, planned)
        if how == "staged":
            result = await self._shell.staged(order)
        else:
            result = await self._shell.direct(order, self._host_environment() if how == "host" else None)
        return Outcome(result.text, result.failed, changes=result.changes)

    async def _start_job(self, order: Order, planned: RunCommand) -> Outcome:
        job = await self._shell.background(order, planned.writes_live)
        try:
            await job.execution.wait(min(order.seconds, _JOB_SECONDS))
        except BaseException:
            await job.execution.stop()
            raise
        output = job.take_output()
        if not job.running and self._sandbox.jobs.note_refused_write(job, output):
            live = replace(planned, writes_live=True)
            if not await order.request(live):
                return await self._start_job(order, live)
        apart = job.running and (await self._sandbox.backend()).own_network
        browser = ". To open its port in a browser, the user types `/jobs publish PORT`" if apart else ""
        return Outcome(f"{output}\n[Job {job.number} {job.status}{browser}]".lstrip(), failed=job.failed)

    def _how(self, arguments: BashArguments) -> Literal["staged", "direct", "host", "background"]:
        if arguments.host or arguments.background:
            return "host" if arguments.host else "background"
        return "staged" if self._sandbox.stages else "direct"

    def _writes_live(self, command: str, writes: Sequence[Path]) -> bool:
        if self._project.settings.sandbox.mode == "off":  # nothing holds the project read-only
            return True
        places = [place for place in map(self._paths.locate, writes) if not is_within(place.path, "/dev")]
        lasting = any(place.zone != "temp" and not self._paths.regenerable(place.path) for place in places)
        return lasting or command in self._sandbox.jobs.need_writes

    def _outside(self, named: Sequence[Path], zones: Sequence[str]) -> list[Path]:
        """The real paths to mount. The sandbox has a /dev and a /proc of its own."""
        places = (place for place in map(self._paths.locate, named) if place.zone in zones)
        wanted = (place.path for place in places if place.exposed or not place.secret)
        return list(dict.fromkeys(path for path in wanted if path.parts[1:2] not in (("dev",), ("proc",))))

    def _host_environment(self) -> dict[str, str]:
        """All of the user's, except model keys and the programs that a command could have planted."""
        kept = {
            name: value
            for name, value in os.environ.items()
            if name not in KEY_VARIABLES and not re.fullmatch(_PROVIDER_KEY, name)
        }
        return kept | UNATTENDED | {"PATH": trusted_path(self._project.root)}


def _validate(arguments: BashArguments) -> None:
    if not arguments.command.strip() or "\0" in arguments.command:
        raise UserError("Give a command, without NUL characters.")
    if len(arguments.command.encode()) > _LONGEST_COMMAND:
        raise UserError(f"A command may have {_LONGEST_COMMAND:,} bytes. Use `write` for long content.")
    if not 0 <= arguments.timeout <= _MOST_SECONDS:
        raise UserError(f"timeout is in seconds, at most {_MOST_SECONDS}. Use background=true for more.")
    if arguments.host and arguments.background:
        raise UserError("A host command cannot run in the background. Ask the user to start it.")
