"""The shell tool."""

from collections.abc import Sequence

from safe_agent.core.effects import Effect, ReadPath, RunCommand, WritePath
from safe_agent.core.errors import UserError
from safe_agent.core.project import Project
from safe_agent.sandbox.sandbox import Sandbox
from safe_agent.shell.analysis import analyse
from safe_agent.tools.base import Arguments, Outcome, Running, Tool
from safe_agent.workspace.workspace import Workspace


class BashArguments(Arguments):
    command: str
    timeout: float = 0
    background: bool = False
    host: bool = False


class Bash(Tool[BashArguments]):
    name = "bash"
    description = "Run a bash command in a sandbox."
    arguments = BashArguments

    def __init__(self, project: Project, workspace: Workspace, sandbox: Sandbox) -> None:
        self._project, self._workspace, self._sandbox = project, workspace, sandbox

    def title(self, arguments: BashArguments) -> str:
        return arguments.command

    def plan(self, arguments: BashArguments) -> Sequence[Effect]:
        cwd = self._project.cwd
        analysis = analyse(arguments.command, cwd)
        run = RunCommand(
            arguments.command,
            cwd,
            "host" if arguments.host else "background" if arguments.background else "staged",
        )
        return [run, *map(ReadPath, analysis.reads), *map(WritePath, analysis.writes)]

    async def run(self, arguments: BashArguments, running: Running) -> Outcome:
        raise UserError("The sandbox has not started.")
