"""Reading and stopping background jobs."""

from collections.abc import Sequence
from typing import Literal

from safe_agent.core.effects import Effect
from safe_agent.core.errors import UserError
from safe_agent.sandbox.sandbox import Sandbox
from safe_agent.tools.base import Arguments, Outcome, Running, Tool


class JobArguments(Arguments):
    id: int = 0
    action: Literal["output", "wait", "stop", "list"] = "output"


class Job(Tool[JobArguments]):
    name = "job"
    description = "Read a background job's new output, wait for it, stop it, or list jobs."
    arguments = JobArguments

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox

    def title(self, arguments: JobArguments) -> str:
        return f"{arguments.action} {arguments.id or ''}".strip()

    def plan(self, arguments: JobArguments) -> Sequence[Effect]:
        return ()

    async def run(self, arguments: JobArguments, running: Running) -> Outcome:
        raise UserError("There are no jobs.")
